#!/usr/bin/env python3
"""Compare the built-in compiler's registers and spills with ptxas's: compare.py GPUSIM [KERNELS.cu ...].

It needs nvcc and ptxas, and no GPU. Nothing is fitted to the kernels in held-out, which a language model wrote.
"""

import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# The first one's PTX serves for all.
CHIPS = ("sm_86", "sm_90")
CAPS = (None, 24, 32, 40, 64, 128)

# By kernel: registers, and bytes of spill stores and loads.
Figures = dict[str, tuple[int, int]]


def by_ptxas(ptx: Path, chip: str, cap: int | None) -> Figures:
    command = ["ptxas", f"-arch={chip}", "-v", ptx, "-o", ptx.with_suffix(".cubin")]
    command += [f"--maxrregcount={cap}"] if cap else []
    run = subprocess.run(command, capture_output=True, text=True)
    log = run.stderr
    if run.returncode:
        print(f"left out, as ptxas refuses it for {chip} with a cap of {cap}: {log.strip().splitlines()[-2:]}", file=sys.stderr)
        return {}
    found = re.findall(r"entry function '(\w+)'.*?(\d+) bytes spill stores, (\d+) bytes spill loads.*?Used (\d+) reg", log, re.S)
    return {kernel: (int(registers), int(stores) + int(loads)) for kernel, stores, loads, registers in found}


def by_gpusim(gpusim: str, ptx: Path, chip: str, cap: int | None) -> Figures:
    command = [gpusim, "inspect", ptx, "--config", chip, "--json", "--compiler", "builtin"]
    command += ["--max-registers", str(cap)] if cap else []
    kernels = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["kernels"]
    used = {kernel["name"]: kernel["registers"] for kernel in kernels}
    return {name: (r["per_thread"], r["spill_store_bytes"] + r["spill_load_bytes"]) for name, r in used.items()}


def summarise(pairs: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    close = sum(abs(ours - theirs) <= max(4, 0.15 * theirs) for (ours, _), (theirs, _) in pairs)
    spills = [(ours, theirs) for (_, ours), (_, theirs) in pairs]
    missed = sum(bool(theirs) and not ours for ours, theirs in spills)
    made_up = sum(bool(ours) and not theirs for ours, theirs in spills)
    print(f"\n{len(pairs)} cases; registers are within 15% or 4 in {close / len(pairs):.1%}")
    print(f"agrees on whether it spills in {1 - (missed + made_up) / len(pairs):.1%}: {missed} missed, {made_up} made up")
    for label, low, high in ("all", 0, float("inf")), ("up to 128 bytes", 0, 128), ("over 128 bytes", 128, float("inf")):
        if errors := [abs(ours / theirs - 1) for ours, theirs in spills if low < theirs <= high]:
            print(f"median error of ptxas's {len(errors)} spills, {label}: {statistics.median(errors):.1%}")


def main() -> None:
    sources = sys.argv[2:] or sorted(Path(__file__).with_name("held-out").glob("*.cu"))
    print(f"{'registers+spill bytes, gpusim/ptxas':42}" + "".join(f"{cap or 'no cap':>20}" for cap in CAPS))
    pairs = []
    for source in sources:
        with tempfile.TemporaryDirectory() as scratch:
            ptx = Path(scratch) / "kernels.ptx"
            subprocess.run(["nvcc", f"-arch={CHIPS[0]}", "-ptx", source, "-o", ptx], check=True)
            results = {
                chip: [(by_gpusim(sys.argv[1], ptx, chip, cap), by_ptxas(ptx, chip, cap)) for cap in CAPS] for chip in CHIPS
            }
        for kernel, chip in itertools.product(results[CHIPS[0]][0][0], CHIPS):
            row = [(ours[kernel], theirs.get(kernel)) for ours, theirs in results[chip]]
            cells = ("{}+{}/{}+{}".format(*ours, *theirs) if theirs else "refused" for ours, theirs in row)
            print(f"{kernel:35} {chip} " + "".join(f"{cell:>20}" for cell in cells))
            pairs += [pair for pair in row if pair[1]]
    summarise(pairs)


if __name__ == "__main__":
    main()
