#!/bin/sh
# The image's `wayfold`. Its kernels are built for classes of processor, since numba's own cache fits only
# the model that built it. numba also needs a cache that it may write, so they are copied to one.
set -eu
if [ -z "${NUMBA_CPU_NAME:-}" ]; then
  NUMBA_CPU_NAME=generic
  if ld.so --help | grep -q 'x86-64-v3 (supported'; then NUMBA_CPU_NAME=x86-64-v3; fi
fi
export NUMBA_CPU_NAME NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR="${TMPDIR:-/tmp}/wayfold-kernels"
built="$(dirname "$0")/../kernels/$NUMBA_CPU_NAME"
if [ -d "$built" ] && [ ! -d "$NUMBA_CACHE_DIR" ]; then cp -R "$built" "$NUMBA_CACHE_DIR"; fi
exec "$(dirname "$0")/../venv/bin/wayfold" "$@"
