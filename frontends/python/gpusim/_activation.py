"""Standing in for the card that a Triton or torch program was written for."""

from __future__ import annotations

import atexit
import importlib.util
import itertools
import json
import math
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native, _settings
from ._hooks import Hooks
from .config import ConfigLike
from .device import Clock, Device
from .errors import Error, _warn

if TYPE_CHECKING:
    from typing_extensions import Unpack

_PARTS = {
    "torch": "_torch",
    "triton": "_triton",
    "torch._dynamo": "_inductor.tracing",
    "torch._inductor.config": "_inductor.config",
    "torch._inductor.compile_fx": "_inductor.decisions",
    "torch._inductor.runtime.hints": "_inductor.hints",
    "torch._inductor.runtime.triton_heuristics": "_inductor.heuristics",
}
"""For each module that needs changes, ours that makes them."""

_numbers = itertools.count()
_current: Activation | None = None
_of_exec: Activation | None = None


class Moment(NamedTuple):
    clock: Clock
    operators: int


class Recording(NamedTuple):
    """Launches that are kept as trials, and not run. `copies_all` is for arrays that may change before they are timed."""

    trials: list[_native.Trial]
    copies_all: bool


class Activation:
    """The device that stands in for a card, and the changes that lead to it."""

    def __init__(self, make_device: Callable[[], Device], outer: Activation | None) -> None:
        self._make_device, self.outer = make_device, outer
        self.number = next(_numbers)
        self.operators = 0
        """How many of torch's own have run."""
        self._operators_told = 0
        self._local = threading.local()

    @cached_property
    def device(self) -> Device:
        """It is made when it is first needed, so that a program may fork until then."""
        device = self._make_device()
        device._before_account = self._tell_operators
        return device

    def install(self) -> None:
        self.hooks = Hooks()
        try:
            for name, ours in _PARTS.items():
                self.hooks.once_imported(name, self._installer(ours))
        except BaseException:
            self.hooks.close()
            raise

    def _installer(self, ours: str) -> Callable[[Any], None]:
        path, _, part = ours.partition(".")
        function = f"install_{part}" if part else "install"
        return lambda module: getattr(importlib.import_module(f"gpusim.{path}"), function)(module, self)

    def _tell_operators(self) -> None:
        if self.operators > self._operators_told:
            self.device._native.count_untimed("torch's own operators", self.operators - self._operators_told)
            self._operators_told = self.operators

    def now(self) -> Moment:
        return Moment(self.device._clock, self.operators)

    def milliseconds(self, start: Moment, end: Moment) -> float:
        """The simulated time between two moments. It is NaN if it would leave out a launch, or all of the work."""
        timed, has_operators = end.clock.timed_launches != start.clock.timed_launches, end.operators != start.operators
        if end.clock.untimed_launches != start.clock.untimed_launches:
            _warn("a time is NaN, as some of its launches ran with no timing")
        elif has_operators and not timed:
            _warn("a time is NaN, as all of its work was torch's own operators, which run on the CPU and are not timed")
        else:
            if has_operators:
                _warn("a time leaves out torch's own operators, which run on the CPU, and has only Triton's kernels")
            return (end.clock.microseconds - start.clock.microseconds) / 1000
        return math.nan

    @property
    def recording(self) -> Recording | None:
        return getattr(self._local, "recording", None)

    @contextmanager
    def record(self, copies_all: bool) -> Iterator[list[_native.Trial]]:
        """Meanwhile this thread's launches become trials, and its operators are not counted."""
        outer, operators, self._local.recording = self.recording, self.operators, Recording([], copies_all)
        try:
            yield self._local.recording.trials
        finally:
            self._local.recording, self.operators = outer, operators

    def failure(self, error: Error) -> Error:
        """Notes that some code could not be simulated, in case the program goes on."""
        self.device._native.record_error(json.dumps(error.diagnostic))
        return error


def activate(
    config: ConfigLike | None = None, *, advise: bool = False, **settings: Unpack[_settings.DeviceSettings]
) -> Device:
    """From now on Triton's kernels run on a new simulated device, and torch serves `device="cuda"` from the host's memory.

    It lasts until `deactivate()`, or the end of a `with` block on the result. The default config is sm_90.
    Under `gpusim exec`, a call that asks for nothing gives the device of `exec`, which lasts as long as the program.
    """
    _settings.check_names("activate", settings, _settings.DeviceSettings.__annotations__)
    # Under `exec`, the first search for torch starts its activation.
    if "torch" not in sys.modules:
        importlib.util.find_spec("torch")
    if _of_exec:
        if config is None and not advise and not any(settings.values()) and _current is _of_exec:
            return _of_exec.device
        config = _of_exec.device.config if config is None else config
        _warn("this activate() makes a device of its own, which the flags and the summary of `gpusim exec` leave out")
    device = Device("sm_90" if config is None else config, advise=advise, **settings)
    activation = Activation(lambda: device, _current)
    _switch_to(activation)
    device._on_exit = lambda: _end(activation)
    return activation.device


def deactivate() -> None:
    """Ends the latest `activate()`. An earlier one that has not ended takes over again."""
    if _current and _current is not _of_exec:
        _switch_to(_current.outer)


def _end(activation: Activation) -> None:
    """Also ends those that came after it."""
    later = _current
    while later and later is not activation:
        later = later.outer
    if later:
        _switch_to(activation.outer)


def _switch_to(activation: Activation | None) -> None:
    global _current
    if _current:
        _current.hooks.close()
    _current = None
    if activation:
        try:
            activation.install()
        except BaseException:
            _switch_to(activation.outer)
            raise
    _current = activation


def current() -> Activation:
    assert _current, "only an activation's hooks ask"
    return _current


def activate_for_exec(folder: str) -> None:
    """With the options that `gpusim exec` has left in a folder, unless the program has activated a device of its own."""
    global _of_exec
    if _current:
        return
    activation = Activation(lambda: Device._around(_native.Device.delegated(folder)), None)
    _switch_to(activation)
    _of_exec = activation

    def hand_over() -> None:
        if activation.operators or "device" in vars(activation):
            activation._tell_operators()
            # A program that has failed gets no advice.
            if getattr(sys, "last_value", None) is None:
                activation.device._native.hand_over()

    atexit.register(hand_over)
