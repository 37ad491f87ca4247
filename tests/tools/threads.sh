#!/bin/sh
# Starts a test program for `cargo xtask test`. Those that mostly wait for servers get more threads than a small
# machine has cores. The others compute, and `wasm` does so against deadlines.
case "${1##*/}" in
cluster-* | publishing-* | queries-* | registries-*)
    if [ "$(nproc)" -lt 4 ]; then
        export RUST_TEST_THREADS="${RUST_TEST_THREADS:-4}"
    fi
    ;;
esac
exec "$@"
