"""`torch.cuda`, for one simulated card whose work is done when it is submitted."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

import torch

from .._activation import Activation, Moment, current
from ..errors import UnsupportedError, _package_of
from .tensors import CARD, Side, put_on_card, side_named
from .versions import TORCH

_IDLE = (
    "init",
    "synchronize",
    "empty_cache",
    "set_stream",
    "reset_peak_memory_stats",
    "reset_max_memory_allocated",
    "ipc_collect",
)
_REFUSED = {
    "CUDAGraph": "CUDA graphs cannot be captured",
    "graph": "CUDA graphs cannot be captured",
    "make_graphed_callables": "CUDA graphs cannot be captured",
    "memory_allocated": "the card's memory is not counted",
    "max_memory_allocated": "the card's memory is not counted",
    "memory_reserved": "the card's memory is not counted",
    "max_memory_reserved": "the card's memory is not counted",
}


def install(activation: Activation) -> None:
    def serve(owner: object, name: str, stand_in: Callable[..., object]) -> None:
        real = getattr(owner, name, stand_in)

        def function(*args: Any, **kwargs: Any) -> Any:
            if not torch.compiler.is_dynamo_compiling() and _package_of(sys._getframe(1)) == "torch":
                # A CUDA build must not find the card that `gpusim exec` stands in for.
                return {"is_available": False, "device_count": 0}[name] if is_count else real(*args, **kwargs)
            return stand_in(*args, **kwargs)

        is_count, function.__name__ = name in ("is_available", "device_count"), name
        activation.hooks.set(owner, name, function)

    def chip() -> Any:
        return activation.device.config.properties

    def capability(device: object = None) -> tuple[int, int]:
        return divmod(activation.device.config.compute_capability, 10)

    stream = Stream()
    shared: dict[str, Callable[..., object]] = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_stream": lambda device=None: stream,
        **dict.fromkeys(("synchronize", "empty_cache", "set_stream"), _nothing),
    }
    of_cuda: dict[str, Callable[..., object]] = {
        **dict.fromkeys(_IDLE, _nothing),
        **shared,
        "is_initialized": lambda: True,
        "current_device": lambda: 0,
        "set_device": _select,
        "default_stream": lambda device=None: stream,
        "stream": lambda stream: nullcontext(),
        "is_current_stream_capturing": lambda: False,
        "get_device_name": lambda device=None: f"NVIDIA {activation.device.config.board}",
        "get_device_capability": capability,
        "get_device_properties": lambda device=None: _properties(activation),
        "mem_get_info": lambda device=None: (chip().dram_bytes, chip().dram_bytes),
        "manual_seed": torch.default_generator.manual_seed,
        "manual_seed_all": torch.default_generator.manual_seed,
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda new_state, device=None: torch.set_rng_state(new_state),
    }
    of_accelerator: dict[str, Callable[..., object]] = {
        **shared,
        "current_accelerator": lambda check_available=False: torch.device("cuda"),
        "current_device_index": lambda: 0,
        "set_device_index": _select,
    }
    of_nvtx: dict[str, Callable[..., object]] = {
        "range": lambda *_: nullcontext(),
        **dict.fromkeys(("range_push", "range_pop", "mark"), _nothing),
    }
    for owner, functions in ((torch.cuda, of_cuda), (torch.accelerator, of_accelerator), (torch.cuda.nvtx, of_nvtx)):
        for name, stand_in in functions.items():
            serve(owner, name, stand_in)
    for name, why in _REFUSED.items():
        if isinstance(refused := getattr(torch.cuda, name), type):
            # Python cannot undo a `__new__` that is given to a class with none.
            first = "__new__" if "__new__" in vars(refused) else "__init__"
            activation.hooks.set(refused, first, staticmethod(_refusal(name, why)))
        else:
            serve(torch.cuda, name, _refusal(name, why))
    for owner, name, kind in (
        (torch.cuda, "Event", Event),
        (torch.cuda, "Stream", Stream),
        (torch.cuda, "device", Selection),
    ):
        activation.hooks.set(owner, name, kind)
    # torch's autocast asks too.
    activation.hooks.set(
        torch.cuda, "is_bf16_supported", lambda including_emulation=True: including_emulation or capability()[0] >= 8
    )
    _install_generator(activation)
    _install_event(activation)
    _install_loading(activation)


def _nothing(*args: object, **kwargs: object) -> None:
    pass


def _select(device: object) -> None:
    if device != -1:
        side_named(device)


def _refusal(name: str, why: str) -> Callable[..., object]:
    def refuse(*args: object, **kwargs: object) -> None:
        raise UnsupportedError(f"torch.cuda.{name} is not served, as under gpusim {why}")

    return refuse


def _properties(activation: Activation) -> SimpleNamespace:
    config = activation.device.config
    chip, (major, minor) = config.properties, divmod(config.compute_capability, 10)
    return SimpleNamespace(
        name=f"NVIDIA {config.board}",
        major=major,
        minor=minor,
        total_memory=chip.dram_bytes,
        multi_processor_count=chip.sms,
        max_threads_per_multi_processor=chip.threads_per_sm,
        max_threads_per_block=chip.threads_per_block,
        regs_per_multiprocessor=chip.registers_per_sm,
        shared_memory_per_block=chip.default_shared_bytes_per_block,
        shared_memory_per_block_optin=chip.shared_bytes_per_block,
        shared_memory_per_multiprocessor=chip.shared_bytes_per_sm,
        L2_cache_size=chip.l2_bytes,
        clock_rate=round(chip.clock_mhz * 1000),
        memory_bus_width=chip.dram_bus_bits,
        warp_size=32,
        is_integrated=0,
        is_multi_gpu_board=0,
    )


class Selection(nullcontext[None]):
    """`with torch.cuda.device(...)`"""

    def __init__(self, device: object) -> None:
        super().__init__()
        _select(device)


class Event(torch.Event):  # type: ignore[misc]
    """It reads the simulated clock."""

    def __new__(cls, *args: object, **kwargs: object) -> Any:
        return super().__new__(cls, "cpu")

    def __init__(self, enable_timing: bool = False, *args: object, **kwargs: object) -> None:
        self._has_timing = enable_timing
        self._moment: Moment | None = None

    def record(self, stream: object = None) -> None:
        self._activation = current()
        self._moment = self._activation.now()

    def elapsed_time(self, end_event: Event) -> float:
        if not (self._has_timing and end_event._has_timing):
            raise ValueError("both events must be made with enable_timing=True")
        if self._moment is None or end_event._moment is None:
            raise ValueError("both events must be recorded first")
        if self._activation is not end_event._activation:
            raise ValueError("both events must be recorded on the same simulated device")
        return self._activation.milliseconds(self._moment, end_event._moment)

    def query(self) -> bool:
        return True

    wait = synchronize = _nothing


class Stream(torch.Stream):  # type: ignore[misc]
    cuda_stream, device, priority = 0, CARD, 0

    def __new__(cls, *args: object, **kwargs: object) -> Any:
        return super().__new__(cls, "cpu")

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def query(self) -> bool:
        return True

    def __enter__(self) -> Any:
        return self

    __exit__ = wait_event = wait_stream = synchronize = _nothing


def _install_generator(activation: Activation) -> None:
    real = torch.Generator

    class AnyGenerator(type(real)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

    class Generator(real, metaclass=AnyGenerator):  # type: ignore[misc,valid-type]
        def __new__(cls, device: object = "cpu") -> Any:
            return real("cpu" if side_named(device) is Side.CARD else device)

    activation.hooks.set(torch, "Generator", Generator)


def _install_event(activation: Activation) -> None:
    """`torch.Event` is of the card unless it names another device."""
    real = torch.Event

    class AnyEvent(type(real)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real) if cls is DeviceEvent else type.__instancecheck__(cls, instance)

    class DeviceEvent(real, metaclass=AnyEvent):  # type: ignore[misc,valid-type]
        def __new__(cls, *args: Any, **kwargs: Any) -> Any:
            if cls is not DeviceEvent:
                return real.__new__(cls, *args, **kwargs)
            device = args[0] if args else kwargs.get("device")
            is_cards = device is None or side_named(device) is Side.CARD
            return Event(kwargs.get("enable_timing", False)) if is_cards else real(*args, **kwargs)

    activation.hooks.set(torch, "Event", DeviceEvent)


def _install_loading(activation: Activation) -> None:
    restore = TORCH.find(torch.serialization, "default_restore_location", "storage", "location")

    def on_host(storage: object, location: str) -> Any:
        return put_on_card(storage) if location.startswith("cuda") else restore(storage, location)

    activation.hooks.set(torch.serialization, "default_restore_location", on_host)
