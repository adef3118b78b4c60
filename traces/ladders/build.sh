#!/bin/sh
# Rebuilds the PTX here. Needs nvcc 13.0; another version makes the recordings stale.
set -eu
cd "$(dirname "$0")"
for source in *.cu; do
  nvcc -std=c++17 -arch=sm_90 -lineinfo -ptx "$source"
  sed -i -E 's|^(\s*\.file\s+[0-9]+ ").*/|\1|' "${source%.cu}.ptx"
done
