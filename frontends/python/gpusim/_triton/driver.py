"""The driver, which tells Triton of the chip and loads its kernels."""

import sys
import threading
from typing import Any
from weakref import WeakSet

from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.backends.nvidia.compiler import get_ptxas
from triton.backends.nvidia.driver import ty_to_cpp
from triton.compiler.compiler import CompiledKernel
from triton.runtime import driver as drivers

from .. import _native
from .._activation import Activation
from ..errors import Error, UnsupportedError
from .benchmark import do_bench
from .launcher import Launcher, parameter_names
from .lines import with_users_lines
from .versions import TRITON

OLDEST_CAPABILITY = 75
_loading = threading.local()


def install(activation: Activation) -> None:
    init_handles = TRITON.find(CompiledKernel, "_init_handles", "self")
    loaded: WeakSet[Any] = WeakSet()

    def with_kernel_at_hand(kernel: Any) -> None:
        if TRITON.find(kernel, "module") is not None:
            return
        loaded.add(kernel)
        # `load_binary` is given only the cubin, which has no names of parameters or lines of PTX.
        _loading.kernel = kernel
        init_handles(kernel)

    def unload() -> None:
        """A kernel that is kept is loaded again on the device of its next launch, and no other driver is told to free it."""
        for kernel in loaded:
            kernel.module = kernel._run = None

    TRITON.find(drivers, "_active")
    activation.hooks.set(CompiledKernel, "_init_handles", with_kernel_at_hand)
    activation.hooks.set(drivers, "_active", Driver(activation))
    activation.hooks.callback(unload)


class Utilities:
    def __init__(self, activation: Activation) -> None:
        self._activation = activation

    def load_binary(self, name: str, cubin: bytes, shared: int, number: int) -> tuple[object, object, int, int, int]:
        """The module, the function, its registers, the words of its local memory, and its largest block."""
        kernel, device = _loading.kernel, self._activation.device._native
        metadata, text = kernel.metadata, kernel.asm.get("ptx")
        try:
            if text is None:
                raise UnsupportedError(f"Triton has kept no PTX of {name}; unset TRITON_STORE_BINARY_ONLY")
            flags = [
                "" if TRITON.find(metadata, "enable_fp_fusion") else "--fmad=false",
                "-O0" if knobs.nvidia.disable_ptxas_opt else "",
                getattr(metadata, "ptx_options", None) or "",
            ]
            names, ptxas = parameter_names(kernel.src, metadata), get_ptxas(metadata.target.arch).path
            module = device.load(_native.Ptx.generated(name, with_users_lines(text), names, ptxas, " ".join(flags)))
            compiled = device.compile(module, name, None)
        except Error as error:
            raise self._activation.failure(error) from None
        return module, compiled, compiled.registers, compiled.local_bytes // 4, compiled.max_threads

    def unload_module(self, module: object) -> None:
        """A module lasts as long as its device, whose summary shows its source."""

    def get_device_properties(self, number: object) -> dict[str, int]:
        chip = self._activation.device.config.properties
        return {
            "max_shared_mem": chip.shared_bytes_per_block,
            "max_num_regs": chip.registers_per_sm,
            "multiprocessor_count": chip.sms,
            "warpSize": 32,
            # Both are in kHz, and memory moves two words in each of its cycles.
            "sm_clock_rate": round(chip.clock_mhz * 1000),
            "mem_clock_rate": round(chip.dram_gb_per_s * 1e6 * 8 / chip.dram_bus_bits / 2),
            "mem_bus_width": chip.dram_bus_bits,
        }

    def set_printf_fifo_size(self, size: int) -> None:
        """What a kernel prints needs no buffer here."""


class DeviceZero(int):
    """Triton keeps its loaded kernels in a dict by the device's number, so each activation's 0 is another key."""

    key = 0

    def __hash__(self) -> int:
        return self.key


class Driver(DriverBase):  # type: ignore[misc]
    def __init__(self, activation: Activation) -> None:
        self._activation, self.utils, self._number = activation, Utilities(activation), DeviceZero()
        self._number.key = activation.number

    @classmethod
    def is_active(cls) -> bool:
        return True

    def launcher_cls(self, source: Any, metadata: Any) -> Launcher:
        return Launcher(self._activation, source, metadata)

    def get_current_target(self) -> Any:
        config = self._activation.device.config
        if config.compute_capability < OLDEST_CAPABILITY:
            raise UnsupportedError(f"Triton compiles for sm_{OLDEST_CAPABILITY} and later, and not for {config.name}")
        return GPUTarget("cuda", config.compute_capability, 32)

    def get_current_device(self) -> int:
        return self._number

    def set_current_device(self, number: object) -> None:
        """There is one."""

    def get_device_capability(self, number: object = None) -> tuple[int, int]:
        return divmod(self._activation.device.config.compute_capability, 10)

    def get_current_stream(self, number: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0)

    def get_device_interface(self) -> Any:
        return sys.modules["torch"].cuda

    def get_benchmarker(self) -> Any:
        return do_bench

    def get_empty_cache_for_benchmark(self) -> None:
        """L2 is cleared with no buffer."""

    def clear_cache(self, cache: object) -> None:
        self._activation.device.clear_caches()

    def map_python_to_cpp_type(self, kind: str) -> str:
        return str(ty_to_cpp(kind))
