#!/usr/bin/env python3
"""Compare `--sample` with the full run, on corpus launches made ten times larger. The argument is a gpusim binary.
With `--estimate` after it, that is compared, on further launches too."""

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
FOR_ESTIMATES = """
classic sgemm_naive       48,48    16,16 random:f32:768x768 random:f32:768x768 zeros:f32:768x768 i32:768
classic sgemm_tiled       64,64    16,16 random:f32:1M random:f32:1M zeros:f32:1M i32:1024
classic sgemm_blocked     20,20    16,16 random:f32:1280x1280 random:f32:1280x1280 zeros:f32:1280x1280 i32:1280
classic stencil_3d        16,64    32,8 random:f64:16M zeros:f64:16M i32:512 i32:64
classic bitonic_sort      2640     512  random:u32:1351680:0:4000000000
classic collatz           2560     256  random:u32:655360:1:100000 zeros:i32:655360
modern  softmax           5120     128  random:f32:20480000:-8:8 zeros:f32:20480000 i32:1000
modern  histogram         528      256  random:u8:128M:0:255 zeros:u32:256 i32:32M
modern  nbody             96       128  random:f32:49152 zeros:f32:49152 i32:12288
modern  blur              64,256   32,8 random:u8:4M:0:255 zeros:u8:4M i32:2048 i32:2
modern  gemm_wmma         64,16    32,4 random:f16:1M random:f16:1M zeros:f32:1M i32:1024
modern  dot               7        1024 fill:f32:128M:1 fill:f32:128M:1 zeros:f32:1 i32:32M
modern  async_copy        6        256  fill:f32:128M:1 zeros:f32:4096 i32:20000
"""


def timed(command: list) -> tuple[dict, float]:
    started = time.perf_counter()
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return report, time.perf_counter() - started


def main() -> None:
    print("| Kernel | Waves | Timed | Error | Stated uncertainty | Times faster |\n|---|--:|--:|--:|--:|--:|")
    flag = sys.argv[2] if len(sys.argv) > 2 else "--sample"
    launches = LAUNCHES.rstrip() + (FOR_ESTIMATES if flag == "--estimate" else "")
    for file, kernel, grid, block, *arguments in map(str.split, launches.strip().splitlines()):
        command = [sys.argv[1], "run", KERNELS / f"{file}.ptx", "--config", "sm_90", "--kernel", kernel, "--json"]
        command += ["--grid", grid, "--block", block, "--threads", "1", *(f"--arg={text}" for text in arguments)]
        command += ["--shared", "1024"] if kernel.startswith("reduce") else []
        (full, full_seconds), (report, seconds) = timed(command), timed([*command, flag])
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
