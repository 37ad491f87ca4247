apiVersion: v2
name: headcount
description: Counts the backends of every Service, steadies the count and publishes it
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
keywords: [service-discovery, endpointslice, registry]
