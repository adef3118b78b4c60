#!/usr/bin/env python3
"""Compare `--sample` with the full run, on corpus launches made ten times larger. The argument is a gpusim binary."""

import json
import subprocess
import sys
import time
from pathlib import Path

KERNELS = Path(__file__).resolve().parent.parent / "traces/kernels"
# File, kernel, grid, block, and the arguments.
LAUNCHES = """
classic saxpy             156250   256  i32:39999370 f32:2 ramp:f32:39999370 ramp:f32:39999370
classic transpose_naive   202,202  32,8 zeros:f32:6464x6464 ramp:f32:6464x6464 i32:6464
classic transpose_padded  202,202  32,8 zeros:f32:6464x6464 ramp:f32:6464x6464 i32:6464
classic stencil_2d        202,808  32,8 ramp:f32:6464x6464 zeros:f32:6464x6464 i32:6464
classic reduce_sequential 40960    256  ramp:i32:10M zeros:i32:40K
classic reduce_divergent  40960    256  ramp:i32:10M zeros:i32:40K
modern  scan              40960    512  random:i32:20M:0:100 zeros:i32:20M
modern  compact           40960    256  random:i32:10M:0:1000000 zeros:i32:10M zeros:i32:1
modern  black_scholes     40960    256  random:f32:10M:5:30 random:f32:10M:1:100 random:f32:10M:0.25:10 zeros:f32:10M
modern  trig_f64          20480    256  random:f64:5M:-100:100 zeros:f64:5M
modern  axpy_half2        81920    256  fill:f16:40M:1 fill:f16:40M:2
micro   copy_offset       163840   256  zeros:f32:41M ramp:f32:41M i32:1
micro   copy_float4       40960    256  zeros:f32:40M ramp:f32:40M
micro   gather            40960    256  zeros:f32:10M ramp:f32:8M random:i32:10M:0:8388607
micro   chain_fma         10560    256  random:f32:2703360 f32:0.75 i32:512
"""


def timed(command: list) -> tuple[dict, float]:
    started = time.perf_counter()
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return report, time.perf_counter() - started


def main() -> None:
    print("| Kernel | Waves | Timed | Error | Stated uncertainty | Times faster |\n|---|--:|--:|--:|--:|--:|")
    for file, kernel, grid, block, *arguments in map(str.split, LAUNCHES.strip().splitlines()):
        command = [sys.argv[1], "run", KERNELS / f"{file}.ptx", "--config", "sm_90", "--kernel", kernel, "--json"]
        command += ["--grid", grid, "--block", block, "--threads", "1", *(f"--arg={text}" for text in arguments)]
        command += ["--shared", "1024"] if kernel.startswith("reduce") else []
        (full, full_seconds), (report, seconds) = timed(command), timed([*command, "--sample"])
        blocks = report["grid_size"][0] * report["grid_size"][1]
        sampled = report.get("sampled", {"timed_blocks": blocks, "uncertainty_percent": 0})
        print(
            f"| `{kernel}` | {report['occupancy']['waves']:.0f} | {sampled['timed_blocks'] / blocks:.0%} "
            f"| {report['cycles'] / full['cycles'] - 1:+.1%} | {sampled['uncertainty_percent']:.1f}% "
            f"| {full_seconds / seconds:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
