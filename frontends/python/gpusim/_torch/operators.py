"""The program's own operators, from `torch.library.custom_op` and `triton_op`, which is where its kernels are launched.

torch takes every tensor for the CPU's, so it would call an operator's CPU code in place of its code for the card.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

from torch._library import custom_ops

from .. import _activation
from .tensors import are_on_host, mode_on
from .versions import TORCH

Function = Callable[..., Any]

_functions: WeakKeyDictionary[Any, dict[str | None, Function]] = WeakKeyDictionary()
"""For each operator, the program's code by the type of device that it is for. None is for any."""


def install(activation: _activation.Activation) -> None:
    kind = TORCH.find(custom_ops, "CustomOpDef")
    register = TORCH.find(kind, "register_kernel", "self", "device_types", "fn")

    def register_by_side(operator: Any, device_types: Any, fn: Function | None = None, /) -> Any:
        if fn is None:
            return lambda fn: register_by_side(operator, device_types, fn)
        register(operator, device_types, fn)
        # `triton_op` wraps the program's function in one of torch's.
        module = getattr(fn, "__module__", None) or ""
        if module == "torch._library.triton" or not module.startswith("torch."):
            functions = _functions.setdefault(operator, {})
            names = [device_types] if device_types is None or isinstance(device_types, str) else device_types
            functions.update(dict.fromkeys(names, fn))
            if functions.keys() & {"cpu", "cuda"}:
                register(operator, "cpu", _by_side(functions, fn))
            elif None in functions:
                register(operator, None, _by_side(functions, fn))
        return fn

    activation.hooks.set(kind, "register_kernel", register_by_side)


def _by_side(functions: dict[str | None, Function], latest: Function) -> Function:
    """An operator outlasts the activation in which it was defined, so it looks for the current one."""

    @wraps(latest)
    def call(*args: Any, **kwargs: Any) -> Any:
        activation = _activation._current
        side = "cuda" if activation and not are_on_host([*args, *kwargs.values()]) else "cpu"
        function = functions.get(side) or functions.get(None) or functions.get("cpu") or functions["cuda"]
        with mode_on(activation):
            return function(*args, **kwargs)

    return call
