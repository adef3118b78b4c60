"""Which tensors are meant to be on the card.

A storage is marked as the card's or the host's when an operator makes it, so that moving a tensor copies it exactly when it
would on a card. One that was made out of sight, as gradients are, is said to be on the card, and is copied by any move.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from enum import Enum
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device as default_device

from .._activation import Activation
from .._memory import view_of
from ..errors import ArgumentError, UnsupportedError, _package_of

CARD, CPU = torch.device("cuda", 0), torch.device("cpu")
AUTOCAST = torch._C.DispatchKey.AutocastCUDA
_MARK = "_gpusim_side"


class Side(Enum):
    HOST = "cpu"
    CARD = "cuda"


_TOLD = {
    "device": CARD,
    "is_cuda": True,
    "is_cpu": False,
    "get_device": 0,
}
"""What the program is told of a tensor on the card."""

_TAKE_DEVICES = (torch.device, torch._C._nn._parse_to)
_ALLOCATE = ("empty", "new_empty")


def check_number(number: int | None) -> None:
    if number not in (None, 0):
        raise ArgumentError(f"there is one simulated GPU, and none with the number {number}")


def side_named(device: object) -> Side | None:
    """None for any other device, and for what is no device."""
    if isinstance(device, bool) or not isinstance(device, str | int | torch.device):
        return None
    named = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if named.type == "cuda":
        check_number(named.index)
    return {"cuda": Side.CARD, "cpu": Side.HOST}.get(named.type)


def _storage(tensor: Any) -> Any:
    try:
        return (
            tensor.untyped_storage() if type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.is_cpu else None
        )
    except (RuntimeError, NotImplementedError):
        return None


def _side_of(storage: Any) -> Side | None:
    """Memory that torch has borrowed, as from NumPy, is the host's."""
    return getattr(storage, _MARK, None) or (None if storage is None or storage.resizable() else Side.HOST)


def put_on_card(storage: Any) -> Any:
    setattr(storage, _MARK, Side.CARD)
    return storage


def _storages(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, torch.Tensor):
            if (storage := _storage(value)) is not None:
                yield storage
        elif isinstance(value, list | tuple) and value and isinstance(value[0], torch.Tensor):
            yield from _storages(value)


def are_on_host(values: Any) -> bool:
    """Whether there are tensors among them, and all are the host's."""
    return {_side_of(storage) for storage in _storages(values)} == {Side.HOST}


def put_on_sides(outputs: Any, sides: list[Side | None], inputs: Any) -> None:
    """Marks the tensors that compiled code has made."""
    with torch._C.DisableTorchFunction():
        old = {id(storage): storage for storage in _storages(inputs)}
        for output, side in zip(outputs, sides, strict=True):
            for storage in _storages([output]):
                if side and id(storage) not in old:
                    setattr(storage, _MARK, side)


def without_autocast() -> Any:
    return torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(AUTOCAST))


def mode_on(activation: Activation | None) -> AbstractContextManager[object]:
    """A mode is off within a call that it handles, and within compiled code."""
    is_on = any(isinstance(mode, CudaOnHost) for mode in torch.overrides._get_current_function_mode_stack())
    return CudaOnHost(activation) if activation and not is_on else nullcontext()


class CudaOnHost(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, activation: Activation) -> None:
        from .tracing import call

        super().__init__()
        self._activation, self._traced = activation, call

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return self._traced(func, args, kwargs or {})
        frame = sys._getframe(1)
        # Other modes may have had the call first.
        while frame.f_code.co_name == "__torch_function__" and frame.f_back:
            frame = frame.f_back
        return self._call(func, args, dict(kwargs or {}), _package_of(frame))

    def _call(self, func: Any, args: Any, kwargs: dict[str, Any], caller: str) -> Any:
        name = getattr(func, "__name__", "")
        if name == "__get__":
            name = getattr(getattr(func.__self__, "fget", func.__self__), "__name__", "")
            if name not in _TOLD and name != "__cuda_array_interface__":
                return func(*args)
        if func in _TAKE_DEVICES:
            return func(*args, **kwargs)
        if name in _TOLD or name in ("data_ptr", "__cuda_array_interface__"):
            return self._ask(func, name, args[0], caller)
        if name == "record_stream":
            return None

        inputs = list(_storages([*args, *kwargs.values()]))
        func, args, target = _on_host(func, name, args, kwargs)
        sides = {_side_of(storage) for storage in inputs}
        with without_autocast() if sides == {Side.HOST} and torch.is_autocast_enabled("cuda") else nullcontext():
            result = func(*args, **kwargs)
        if target is Side.HOST and caller == "torch" and name != "cpu" and name != "to":
            # torch has been told that the card's tensors are on the CPU, and may mean to put this one with them.
            target = target if kwargs.get("device") is None else None
        if target and (made := _storage(result)) is not None:
            is_old = any(made is storage for storage in inputs) or _side_of(made) is not None
            if is_old and _side_of(made) is not target and "out" not in kwargs:
                result = result.clone()
        side = target or (Side.CARD if Side.CARD in sides else Side.HOST if sides == {Side.HOST} else None)
        new = [it for it in _storages([result]) if not any(it is storage for storage in inputs)]
        for storage in new:
            if side and not hasattr(storage, _MARK):
                setattr(storage, _MARK, side)
        is_in_place = name.endswith("_") and not name.endswith("__") and name != "requires_grad_"
        if (new and not name.startswith(_ALLOCATE)) or is_in_place or name.startswith("__i") or name == "__setitem__":
            self._activation.operators += name not in ("__int__", "__index__", "__iter__")
        return result

    def _ask(self, func: Any, name: str, tensor: Any, caller: str) -> Any:
        storage = _storage(tensor)
        # Triton looks only at an address's alignment, which is the same on both sides.
        is_internal = caller in ("torch", "gpusim") or (name == "data_ptr" and caller in ("triton", ""))
        # This one is asked by way of torch's own Python code.
        if (is_internal and name != "__cuda_array_interface__") or storage is None or _side_of(storage) is Side.HOST:
            return func(tensor)
        if name == "__cuda_array_interface__":
            raise UnsupportedError("under gpusim a tensor cannot be shared with another CUDA library; copy it by NumPy")
        if name == "data_ptr":
            return self._activation.device._expose(view_of(tensor)) if storage.nbytes() else 0
        return _TOLD[name]


def _on_host(func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any, Side | None]:
    """The same call with the CPU for the card, and the side that it asks for, if any. It changes `kwargs`."""
    if kwargs.get("pin_memory"):
        kwargs["pin_memory"] = False
    if name in ("cuda", "pin_memory"):
        side_named(args[1] if len(args) > 1 else kwargs.get("device"))
        for other in kwargs.keys() - {"memory_format"}:
            del kwargs[other]
        return (torch.Tensor.cpu, args[:1], Side.CARD) if name == "cuda" else (torch.clone, args[:1], Side.HOST)
    if name == "cpu":
        return func, args, Side.HOST
    if name in ("to", "type_as") and len(args) > 1:
        if isinstance(args[1], torch.Tensor):
            return func, args, _side_of(_storage(args[1]))
        if side := side_named(args[1]):
            return func, (args[0], CPU, *args[2:]), side
    if kwargs.get("device") is not None:
        side = side_named(kwargs["device"])
    elif func in default_device._device_constructors():
        # These keep a tensor where it is, unless a default device is set.
        keeps = name in ("as_tensor", "asarray", "tensor") and args and isinstance(args[0], torch.Tensor)
        side = side_named(default_device.CURRENT_DEVICE or (None if keeps else CPU))
        if side is Side.HOST:
            return func, args, side
    else:
        return func, args, None
    if side:
        kwargs["device"] = CPU
    return func, args, side
