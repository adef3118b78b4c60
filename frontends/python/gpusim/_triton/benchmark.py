"""`triton.testing`'s benchmarks, in simulated time. A simulation is the same each time, so one run is timed.

`do_bench_cudagraph` warms L2 first. `do_bench` clears it, and times a second call if the first did more than one
launch, or used torch's operators too.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from triton import testing

from .._activation import Activation, Moment, current
from ..errors import _warn
from .forwarding import call_do_bench, call_do_bench_cudagraph
from .versions import TRITON

_MODES = ("min", "max", "mean", "median", "all")


def install(activation: Activation) -> None:
    # The code is replaced, and not the name, as a program may have imported the function already.
    for name, stand_in in (("do_bench", call_do_bench), ("do_bench_cudagraph", call_do_bench_cudagraph)):
        activation.hooks.set(TRITON.find(testing, name, "fn"), "__code__", stand_in.__code__)
        if hasattr(testing, f"{name}_proton"):
            activation.hooks.set(getattr(testing, f"{name}_proton"), "__code__", stand_in.__code__)


def do_bench(
    fn: Callable[[], object],
    warmup: object = None,
    rep: object = None,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    """With L2 cleared, as Triton clears it."""
    activation, tensors = current(), list(grad_to_none or ())
    _check(return_mode)
    activation.device.clear_caches()
    start, end = _call(fn, tensors)
    # Work that only a first call does is hidden by a card's warm-up. A launch that is all of the call cannot be such.
    launches = end.clock.timed_launches - start.clock.timed_launches
    if launches > 1 or (launches and end.operators != start.operators):
        activation.device.clear_caches()
        start, end = _call(fn, tensors)
    return _result(start, end, quantiles, return_mode)


def do_bench_cudagraph(
    fn: Callable[[], object],
    rep: object = None,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    """With L2 as an earlier run has left it."""
    _check(return_mode)
    fn()
    return _result(*_call(fn, grad_to_none or ()), quantiles, return_mode)


def _check(mode: str) -> None:
    if mode not in _MODES:
        raise ValueError(f"return_mode must be one of {_MODES}, not {mode!r}")


def _call(fn: Callable[[], object], grad_to_none: Iterable[Any]) -> tuple[Moment, Moment]:
    for tensor in grad_to_none:
        tensor.grad = None
    activation = current()
    start = activation.now()
    fn()
    return start, activation.now()


def _result(start: Moment, end: Moment, quantiles: Sequence[float] | None, mode: str) -> float | list[float]:
    if end == start:
        _warn("a time is NaN, as no kernel was launched in it")
    milliseconds = float("nan") if end == start else current().milliseconds(start, end)
    if quantiles is not None and len(quantiles) != 1:
        return [milliseconds] * len(quantiles)
    return [milliseconds] if mode == "all" and quantiles is None else milliseconds
