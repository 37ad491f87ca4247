apiVersion: v1
type: cli/v1
name: headcount
version: VERSION
runtime: extism/v1
config:
  usage: headcount check|why|services
  shortHelp: Check the Services of rendered manifests
  longHelp: |-
    Reads manifests from stdin, and says why a Service would have no backends.

      helm template . | helm headcount check
      helm template . | helm headcount why NAME
      helm template . | helm headcount services

    `helm headcount check --help` lists the flags.
runtimeConfig:
  memory:
    # 1 GiB, in pages of 64 KiB. Only what is used is taken.
    maxPages: 16384
