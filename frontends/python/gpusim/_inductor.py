"""`torch.compile`'s kernels.

Inductor is told to write Triton for CPU tensors, and that their device has the simulated chip's sizes. Triton then compiles
for that chip. Each function here makes the changes to one of its modules, or of Dynamo's.

A graph with no tensor on the card runs as torch's own operators. In one with tensors on both sides, the CPU's part and
the copies are simulated as kernels too, and `autocast("cuda")` casts both sides.
"""

import importlib.util
import sys
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

from ._activation import Activation
from ._torch.versions import TORCH

_SETTINGS = {
    "cpu_backend": "triton",
    # Other processes would compile for no chip.
    "compile_threads": 1,
    "use_static_cuda_launcher": False,
    # These caches would mix one chip's choices with another's, and with a card's.
    "fx_graph_cache": False,
    "autotune_local_cache": False,
}


def install_tracing(dynamo: Any, activation: Activation) -> None:
    from ._torch import tracing

    tracing.install(dynamo, activation)


def install_config(config: Any, activation: Activation) -> None:
    for name, value in _SETTINGS.items():
        if hasattr(config, name) or name == "cpu_backend":
            activation.hooks.set(config, name, value)
    activation.hooks.callback(_forget_compiled_code)


def _forget_compiled_code() -> None:
    """Its kernels are of the device that is going."""
    if "torch._inductor.codecache" in sys.modules:
        sys.modules["torch"].compiler.reset()
        sys.modules["torch._inductor.utils"].clear_caches()


def install_decisions(compile_fx: Any, activation: Activation) -> None:
    """As for a card, kernels count on aligned inputs, which are copied if need be, and compute a value again sooner than store it."""

    def for_card(owner: Any, name: str, **others: object) -> Any:
        real = TORCH.find(owner, name)
        if "is_gpu" not in real.__code__.co_names:
            raise TORCH.error(f"decides on the alignment of inputs elsewhere than in {name}")
        scope = {**real.__globals__, "is_gpu": lambda device: True, **others}
        own = FunctionType(real.__code__, scope, name, real.__defaults__)
        own.__kwdefaults__ = real.__kwdefaults__
        activation.hooks.set(owner, name, own)
        return own

    graph, ir = (importlib.import_module(f"torch._inductor.{name}") for name in ("graph", "ir"))
    is_aligned = for_card(graph, "should_assume_input_aligned")
    for_card(compile_fx, "get_input_idxs_to_check", should_assume_input_aligned=is_aligned)
    TORCH.find(ir, "is_cpu")
    activation.hooks.set(ir, "is_cpu", lambda node: False)


def install_hints(hints: Any, activation: Activation) -> None:
    properties = TORCH.find(hints, "DeviceProperties")

    def create(device: Any) -> Any:
        TORCH.check("torch.compile")
        config = activation.device.config
        chip = config.properties
        return properties(
            type="cpu",
            index=None,
            multi_processor_count=chip.sms,
            cc=config.compute_capability,
            major=config.compute_capability // 10,
            regs_per_multiprocessor=chip.registers_per_sm,
            max_threads_per_multi_processor=chip.threads_per_sm,
            max_threads_per_block=chip.threads_per_block,
            warp_size=32,
        )

    TORCH.find(properties, "create", "device")
    activation.hooks.set(properties, "create", staticmethod(create))


def install_heuristics(heuristics: Any, activation: Activation) -> None:
    if not importlib.util.find_spec("triton"):
        return
    triton = importlib.import_module("triton")

    def benchmark(fn: Callable[[], object], **_: object) -> float:
        with activation.record(copies_all=False) as trials:
            fn()
        device = activation.device
        return 0.0 if device._native.is_functional else sum(device._time(trials)) / 1000

    for name in ("GPUTarget", "benchmarker"):
        TORCH.find(heuristics, name)
    helpers = TORCH.find(heuristics, "triton_helpers")
    TORCH.find(helpers, "set_driver_to_cpu")
    activation.hooks.set(heuristics, "GPUTarget", lambda *_: triton.runtime.driver.active.get_current_target())
    activation.hooks.set(heuristics, "benchmarker", SimpleNamespace(benchmark=benchmark))
    activation.hooks.set(helpers, "set_driver_to_cpu", lambda: None)
    # Inductor looks for the name before it writes Triton for the CPU. The backend itself takes no target.
    backend = SimpleNamespace(
        compiler=SimpleNamespace(supports_target=lambda target: False), driver=SimpleNamespace(is_active=lambda: False)
    )
    triton.backends.backends["cpu"] = backend
    activation.hooks.callback(triton.backends.backends.pop, "cpu")
