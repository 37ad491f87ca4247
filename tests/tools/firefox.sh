#!/bin/sh
# Starts the launcher $FIREFOX for web/test/page/browser.js. Unlike Chromium, Firefox would outlive a driver that is
# killed, and conda-forge's build does not look for libraries in its own environment.
export HOME="$TMPDIR" LD_LIBRARY_PATH="${FIREFOX%/*}/../tools/firefox/lib"
exec setpriv --pdeathsig KILL "$FIREFOX" "$@"
