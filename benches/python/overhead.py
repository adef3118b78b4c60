"""What a launch from Python costs beyond its simulation: one block that adds 32 numbers, of arrays of any size.

python benches/python/overhead.py
gpusim exec -- python benches/python/overhead.py --under-exec
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import gpusim
import numpy as np
import torch
import triton
import triton.language as tl

SAXPY = gpusim.Module(Path(__file__).parent.parent.parent / "examples" / "saxpy.ptx")
LAUNCHES = 500
SIZES = {"4 KB": 1 << 10, "4 GB": 1 << 30}


@triton.jit
def double(x: tl.tensor) -> None:
    offsets = tl.arange(0, 32)
    tl.store(x + offsets, 2 * tl.load(x + offsets))


def show(name: str, launch: Callable[[], object], launches: int = LAUNCHES) -> None:
    seconds = []
    for _ in range(launches):
        start = time.perf_counter()
        launch()
        seconds.append(time.perf_counter() - start)
    print(f"{name:40} {1000 * statistics.median(seconds):6.2f} ms")


def from_numpy(size: str) -> None:
    device, x = gpusim.Device(), np.zeros(SIZES[size], np.float32)
    show(f"Device.launch, {size}", lambda: device.launch(SAXPY, [32, 2.0, x, x], grid=1, block=32))
    show(f"gpusim.run, {size}", lambda: gpusim.run(SAXPY, [32, 2.0, x, x], grid=1, block=32), LAUNCHES // 10)


def from_triton(size: str) -> None:
    x = torch.empty(SIZES[size], device="cuda")
    show(f"Triton, {size}", lambda: double[(1,)](x))


if __name__ == "__main__":
    if "--under-exec" not in sys.argv:
        for size in SIZES:
            from_numpy(size)
        gpusim.activate()
    for size in SIZES:
        from_triton(size)
