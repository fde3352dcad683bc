#!/bin/sh
# Compile the kernels of the install in $1 for each class of processor that this machine can run.
set -eu
classes=generic
if ld.so --help | grep -q 'x86-64-v3 (supported'; then classes="$classes x86-64-v3"; fi
for class in $classes; do
  NUMBA_CPU_NAME=$class NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR="$1/kernels/$class" "$1/venv/bin/wayfold" compile
done
chmod -R a+rX "$1/kernels"
