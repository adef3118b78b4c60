"""Numba's kernels, as they would be written for a card."""

import numpy as np
from numba import cuda, float32

TILE = 16


@cuda.jit
def saxpy(a, x, y):
    i = cuda.grid(1)
    if i < x.size:
        y[i] += a * x[i]


@cuda.jit(lineinfo=True)
def product(a, b, c):
    left, right = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y, total = cuda.threadIdx.x, cuda.threadIdx.y, float32(0)
    for start in range(0, a.shape[1], TILE):
        left[y, x], right[y, x] = a[row, start + x], b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[row, column] = total


@cuda.jit
def histogram(values, counts):
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(counts, values[i] % counts.size, 1)


assert cuda.is_available() and cuda.get_current_device().compute_capability == (9, 0)
random = np.random.default_rng(0)

x, stream = random.integers(100, size=1000).astype(np.float32), cuda.stream()
on_card, y = cuda.to_device(x, stream), cuda.to_device(np.ones_like(x), stream)
start, end = cuda.event(), cuda.event()
start.record(stream)
saxpy[4, 256, stream](np.float32(2), on_card, y)
end.record(stream)
end.synchronize()
np.testing.assert_array_equal(y.copy_to_host(), 2 * x + 1)
print(f"saxpy took {1000 * cuda.event_elapsed_time(start, end):.2f}")

a, b = random.integers(9, size=(2, 32, 32)).astype(np.float32)
c = cuda.device_array_like(a)
product[(2, 2), (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), c)
np.testing.assert_array_equal(c.copy_to_host(), a @ b)

values, counts = cuda.pinned_array(500, np.int32), cuda.managed_array(8, np.int32)
values[:], counts[:] = random.integers(1000, size=500), 0
histogram[2, 64](cuda.to_device(values), counts)
cuda.synchronize()
np.testing.assert_array_equal(counts, np.bincount(values % 8))

assert cuda.reduce(lambda a, b: a + b)(x) == x.sum()
