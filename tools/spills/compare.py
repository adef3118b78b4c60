#!/usr/bin/env python3
"""Compare gpusim's spills with ptxas's: compare.py GPUSIM [KERNELS.cu]. Needs nvcc and ptxas, and no GPU."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

CAPS = (24, 32, 48, 64)


def by_ptxas(ptx: Path, cap: int) -> dict[str, int]:
    command = ["ptxas", "-arch=sm_90", "-v", f"--maxrregcount={cap}", ptx, "-o", ptx.with_suffix(".cubin")]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    found = re.findall(r"properties for (\w+)\s+\d+ bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads", log)
    return {kernel: int(stores) + int(loads) for kernel, stores, loads in found}


def by_gpusim(gpusim: str, ptx: Path, cap: int) -> dict[str, int]:
    command = [gpusim, "inspect", ptx, "--config", "sm_90", "--max-registers", str(cap), "--json"]
    command += ["--compiler", "builtin"]
    kernels = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["kernels"]
    return {k["name"]: k["registers"]["spill_store_bytes"] + k["registers"]["spill_load_bytes"] for k in kernels}


def main() -> None:
    source = sys.argv[2] if len(sys.argv) > 2 else Path(__file__).with_name("kernels.cu")
    with tempfile.TemporaryDirectory() as scratch:
        ptx = Path(scratch) / "kernels.ptx"
        subprocess.run(["nvcc", "-arch=sm_90", "-ptx", source, "-o", ptx], check=True)
        results = [(by_gpusim(sys.argv[1], ptx, cap), by_ptxas(ptx, cap)) for cap in CAPS]
    print(f"{'spill bytes, gpusim/ptxas':26}" + "".join(f"{cap:>12}" for cap in CAPS))
    pairs = []
    for kernel in results[0][0]:
        row = [(ours[kernel], theirs[kernel]) for ours, theirs in results]
        print(f"{kernel:26}" + "".join(f"{f'{ours}/{theirs}':>12}" for ours, theirs in row))
        pairs += row
    agreeing = sum(bool(ours) == bool(theirs) for ours, theirs in pairs)
    errors = [abs(ours / theirs - 1) for ours, theirs in pairs if theirs]
    print(f"\nagrees on whether it spills in {agreeing} of {len(pairs)} cases ({agreeing / len(pairs):.0%})")
    print(f"median error in spill bytes, where ptxas spills: {statistics.median(errors):.0%}")


if __name__ == "__main__":
    main()
