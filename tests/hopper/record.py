#!/usr/bin/env python3
"""Generates seeded launches of Hopper's instructions, runs them on a real GPU, and writes what they did.

The recording is xz-compressed JSON, one case a line. A case has the fields of `Case.to_json`, and then those of
`Gpu.run`. `contents` gives what its buffers hold at first.
"""

import argparse
import json
import lzma
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from case import Case, Json
from driver import DriverError, Gpu
from families import bulk, cluster, copies, maps, matrix, replace

TIMEOUT_SECONDS = 30

# Each family's generator, and its cases in the committed sample. A generator is also given the case's number, by which
# it can go through its forms in turn.
FAMILIES: dict[str, tuple[Callable[[Case, int], Case], int]] = {
    "encode": (maps.encode, 30),
    "tiled_load": (copies.tiled_load, 40),
    "tiled_store": (copies.tiled_store, 20),
    "tiled_reduce": (copies.tiled_reduce, 33),
    "tiled_multicast": (copies.tiled_multicast, 6),
    "im2col_load": (copies.im2col_load, 24),
    "im2col_store": (copies.im2col_store, 10),
    "bad_copy": (copies.bad_copy, 10),
    "replace": (replace.replace, 16),
    "bad_replace": (replace.bad_replace, 4),
    "bulk_copy": (bulk.copy, 12),
    "bulk_reduce": (bulk.reduce, len(bulk.REDUCTIONS)),
    "wgmma": (matrix.wgmma, 5 * len(matrix.WGMMA_TYPES)),
    "fp8_mma": (matrix.fp8_mma, 16),
    "setmaxnreg": (matrix.setmaxnreg, 3),
    "cluster": (cluster.cluster, 7 * len(cluster.KINDS)),
}


def generate(seed: int, scale: int, only: str) -> list[Json]:
    cases = []
    for family, (generator, count) in FAMILIES.items():
        for number in range(count * scale):
            if re.search(only, name := f"{family}/{number}"):
                cases.append(generator(Case(name, random.Random(f"{seed}/{name}")), number).to_json())
    return cases


def assemble(cases: Sequence[Json]) -> bool:
    """Gives each kernel to ptxas, and prints what it says."""
    is_valid = True
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "case.ptx")
        for ptx, name in {case["ptx"]: case["name"] for case in cases if case["ptx"]}.items():
            source.write_text(ptx)
            command = ["ptxas", "-arch=sm_90a", str(source), "-o", os.devnull]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.stderr:
                print(f"{name}: {result.stderr}", end="", flush=True)
            is_valid &= result.returncode == 0
    return is_valid


def run_until_fault(cases: Sequence[Json], with_hex: bool, results: Connection) -> None:
    gpu = Gpu()
    for case in cases:
        try:
            result = gpu.run(case, with_hex)
        except DriverError as error:
            result = {"outcome": "error", "reason": str(error)}
        results.send(result)
        if result["outcome"] in ("fault", "error"):
            return


def run(cases: Sequence[Json], with_hex: bool) -> list[Json]:
    """A fault spoils its process, so the cases run in a child, and those after a fault in another."""
    recorded: list[Json] = []
    context = multiprocessing.get_context("spawn")
    while len(recorded) < len(cases):
        rest = cases[len(recorded) :]
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=run_until_fault, args=(rest, with_hex, sender))
        child.start()
        for case in rest:
            result = receiver.recv() if receiver.poll(TIMEOUT_SECONDS) else {"outcome": "error", "reason": "no answer"}
            recorded.append({**case, **result})
            if result["outcome"] in ("fault", "error"):
                break
        child.kill()
        child.join()
    return recorded


def record(cases: Sequence[Json], with_hex: bool, jobs: int) -> list[Json]:
    with ThreadPoolExecutor(jobs) as pool:
        shares = list(pool.map(lambda job: run(cases[job::jobs], with_hex), range(jobs)))
    return [shares[index % jobs][index // jobs] for index in range(len(cases))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, nargs="?", help="the recording; with none, only ptxas checks the kernels")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=int, default=1, help="how many times the committed sample to generate")
    parser.add_argument("--only", default="", metavar="REGEX", help="the names of the cases to keep")
    parser.add_argument("--hex", action="store_true", help="also record the contents of the buffers that changed")
    parser.add_argument("--jobs", type=int, default=4, help="processes that share the GPU")
    options = parser.parse_args()
    cases = generate(options.seed, options.scale, options.only)
    if options.output is None:
        return 0 if assemble(cases) else 1
    recorded = record(cases, options.hex, options.jobs)
    with lzma.open(options.output, "wt") as file:
        file.writelines(json.dumps(case, separators=(",", ":")) + "\n" for case in recorded)
    errors = [case for case in recorded if case["outcome"] == "error"]
    for case in errors:
        print(f"{case['name']}: {case['reason']}")
    print(f"{len(recorded)} cases, {sum(case['outcome'] == 'fault' for case in recorded)} of which fault")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
