"""cuda-python's two levels: the driver's own calls, and cuda.core."""

import ctypes

import numpy as np
from cuda.bindings import driver, nvrtc
from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, Program, ProgramOptions, launch

SOURCE = """
extern "C" __global__ void NAME(float* x, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= a;
}
"""


def checked(results):
    assert results[0] == 0, results[0]
    return results[1] if len(results) == 2 else results[1:]


checked(driver.cuInit(0))
checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(checked(driver.cuDeviceGet(0))))))
program = checked(nvrtc.nvrtcCreateProgram(SOURCE.replace("NAME", "by_driver").encode(), b"scale.cu", 0, [], []))
checked(nvrtc.nvrtcCompileProgram(program, 1, [b"--gpu-architecture=compute_90"]))
ptx = b" " * checked(nvrtc.nvrtcGetPTXSize(program))
checked(nvrtc.nvrtcGetPTX(program, ptx))
kernel = checked(driver.cuModuleGetFunction(checked(driver.cuModuleLoadData(ptx)), b"by_driver"))
x = np.arange(300, dtype=np.float32)
on_card = checked(driver.cuMemAlloc(x.nbytes))
checked(driver.cuMemcpyHtoD(on_card, x.ctypes.data, x.nbytes))
arguments = (on_card, 2.0, 300), (None, ctypes.c_float, ctypes.c_int)
checked(driver.cuLaunchKernel(kernel, 3, 1, 1, 128, 1, 1, 0, 0, arguments, 0))
checked(driver.cuMemcpyDtoH(x.ctypes.data, on_card, x.nbytes))
np.testing.assert_array_equal(x, 2 * np.arange(300))

device = Device()
device.set_current()
stream = device.create_stream()
code = Program(SOURCE.replace("NAME", "by_core"), "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin")
pinned, buffer = LegacyPinnedMemoryResource().allocate(x.nbytes), device.allocate(x.nbytes, stream=stream)
seen = np.from_dlpack(pinned).view(np.float32)
seen[:] = x
buffer.copy_from(pinned, stream=stream)
launch(stream, LaunchConfig(grid=3, block=128), code.get_kernel("by_core"), buffer, np.float32(3), np.int32(300))
buffer.copy_to(pinned, stream=stream)
stream.sync()
np.testing.assert_array_equal(seen, 6 * np.arange(300))
