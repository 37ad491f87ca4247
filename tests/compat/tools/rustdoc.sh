#!/bin/sh
# rustdoc with its unstable JSON output. Setting this variable for all of cargo would rebuild the dependencies.
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json --cap-lints allow "$@"
