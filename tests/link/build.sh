#!/bin/sh
# Rebuilds the PTX here, with nvcc 13. The folders of its source files are left out.
set -eu
cd "$(dirname "$0")"
for name in caller callee; do
  nvcc -arch=sm_90 -rdc=true -lineinfo -ptx $name.cu -o $name.ptx
  sed -i '/^\s*\.file/s|".*/|"|' $name.ptx
done
