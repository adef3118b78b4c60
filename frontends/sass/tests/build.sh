#!/bin/sh
# Makes the listings again. It needs ptxas and nvdisasm. The sections for debuggers are left out, as they are never read.
set -eu
cd "$(dirname "$0")"

cubin=$(mktemp)
trap 'rm -f "$cubin"' EXIT
for chip in sm_75 sm_90; do
  ptxas -arch=$chip -lineinfo lookup.ptx -o "$cubin"
  nvdisasm -hex -gp "$cubin" | tr -s ' ' |
    awk '/^\/\/-----* \./ { skips = $2 ~ /debug/ } !skips && NF' >listings/$chip.sass
done
