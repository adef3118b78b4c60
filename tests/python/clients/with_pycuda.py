"""PyCUDA's own kernels, and those of its arrays."""

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import driver, gpuarray
from pycuda.compiler import SourceModule

module = SourceModule("""
__constant__ float offset;
__global__ void multiply(float* out, const float* a, const float* b) {
    out[threadIdx.x] = a[threadIdx.x] * b[threadIdx.x] + offset;
}
""")
a, b = np.random.default_rng(0).integers(50, size=(2, 400)).astype(np.float32)
out = np.zeros_like(a)
driver.memcpy_htod(module.get_global("offset")[0], np.float32(7))
module.get_function("multiply")(driver.Out(out), driver.In(a), driver.In(b), block=(400, 1, 1), grid=(1, 1))
np.testing.assert_array_equal(out, a * b + 7)

on_card = gpuarray.to_gpu(a)
np.testing.assert_array_equal((2 * on_card + gpuarray.to_gpu(b)).get(), 2 * a + b)
assert gpuarray.sum(on_card).get() == a.sum()
