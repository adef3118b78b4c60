#!/usr/bin/env python3
"""Measure how wall time and memory go with threads, the grid and idle cycles.

Usage: scaling.py GPUSIM [THREADS ...]
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT / "traces/h100/corpus"
REPEATS = 3


class Run(NamedTuple):
    seconds: float
    megabytes: float
    report: dict


def run_once(arguments: tuple) -> Run:
    started = time.perf_counter()
    command = [sys.argv[1], "run", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024, json.loads(output))


def fastest(*arguments) -> Run:
    return min((run_once(arguments) for _ in range(REPEATS)), key=lambda run: run.seconds)


def saxpy(blocks: int, elements: int) -> Run:
    buffer = f"--arg=zeros:f32:{elements}"
    launch = ["--grid", blocks, "--block", 256, f"--arg=i32:{256 * blocks}", "--arg=f32:2", buffer, buffer]
    return fastest(ROOT / "examples/saxpy.ptx", *launch)


def costs() -> None:
    print(f"chase_l2: {fastest(CORPUS / 'latency/chase_l2.launch.ron').seconds * 1000:.0f} ms")
    print(f"saxpy, 4 blocks: {saxpy(4, 1024).seconds * 1000:.0f} ms")
    print(f"the same in buffers of 8 GB: {saxpy(4, 2**31).megabytes:.0f} MB")
    for blocks in (4_000, 40_000, 400_000):
        run = saxpy(blocks, 256 * blocks)
        buffers = 2 * 4 * 256 * blocks / 2**20
        print(f"saxpy, {blocks} blocks: {run.seconds:.2f} s, {run.megabytes:.0f} MB with buffers of {buffers:.0f} MB")


def threads(counts: list[str]) -> None:
    gains = []
    for launch in sorted(CORPUS.glob("apps/*.launch.ron")):
        alone = fastest(launch, "--threads", 1)
        if alone.report["occupancy"]["waves"] * alone.report["occupancy"]["blocks_per_sm"] < 1:
            continue
        runs = [fastest(launch, "--threads", count) for count in counts]
        if any(run.report != alone.report for run in runs):
            sys.exit(f"{launch}: the reports differ")
        gains.append([alone.seconds / run.seconds for run in runs])
        figures = " ".join(f"{gain:5.2f}x" for gain in gains[-1])
        print(f"{launch.name.split('.')[0]:22} {alone.seconds:5.2f} s {figures} {runs[-1].megabytes:4.0f} MB", flush=True)
    for count, column in zip(counts, zip(*gains)):
        print(f"{count} threads: {statistics.geometric_mean(column):.2f}x, from {min(column):.2f} to {max(column):.2f}")


if __name__ == "__main__":
    costs()
    if sys.argv[2:]:
        threads(sys.argv[2:])
