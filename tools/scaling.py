#!/usr/bin/env python3
"""Measure how wall time and memory go with threads, the grid, idle cycles and the size of a trace.

Usage: scaling.py GPUSIM [THREADS ...]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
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
    command = [sys.argv[1], *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024, json.loads(output))


def fastest(*arguments) -> Run:
    return min((run_once(("run", *arguments)) for _ in range(REPEATS)), key=lambda run: run.seconds)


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
    for side in (4096, 8192):
        matrices = [f"--arg=zeros:f32:{side * side}"] * 3
        launch = ["--kernel=sgemm_blocked", f"--grid={side // 64},{side // 64}", "--block=16,16", *matrices, f"--arg=i32:{side}"]
        run = fastest(ROOT / "traces/kernels/classic.ptx", *launch, "--estimate", "--threads=2")
        print(f"an estimate of a product of {side} cubed: {run.seconds:.1f} s, {run.megabytes:.0f} MB")


def replay(blocks: int, turns: int) -> None:
    """An Accel-Sim trace in which each of a block's 8 warps goes round a loop of a load and three sums."""
    loop = "0000 ffffffff 1 R2 LDG.E 1 R4 4 1 {:#x} 4\n"
    loop += "".join(f"00{step}0 ffffffff 1 R3 FADD 2 R2 R3 0\n" for step in (1, 2, 3))
    with tempfile.NamedTemporaryFile("w", suffix=".traceg") as trace:
        trace.write(f"-kernel name = k\n-grid dim = ({blocks},1,1)\n-block dim = (256,1,1)\n")
        trace.write("-shmem = 0\n-nregs = 16\n-accelsim tracer version = 3\n")
        for block in range(blocks):
            trace.write(f"#BEGIN_TB\nthread block = {block},0,0\n")
            for warp in range(8):
                trace.write(f"warp = {warp}\ninsts = {4 * turns}\n")
                trace.writelines(loop.format(128 * ((turn * blocks + block) * 8 + warp)) for turn in range(turns))
            trace.write("#END_TB\n")
        trace.flush()
        run = run_once(("replay", trace.name))
        size = f"{trace.tell() / 2**20:.0f} MB"
        print(f"a trace of {size}, {blocks} blocks: {run.seconds:.1f} s, {run.megabytes:.0f} MB", flush=True)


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
    replay(blocks=1056, turns=800)
    replay(blocks=264_000, turns=3)
    if sys.argv[2:]:
        threads(sys.argv[2:])
