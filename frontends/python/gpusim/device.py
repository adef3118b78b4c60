"""A simulated GPU that lasts from launch to launch."""

from __future__ import annotations

import os
import sys
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from . import _native, _settings, arguments
from ._memory import View
from .config import Config, ConfigLike
from .errors import ArgumentError, KernelFault
from .module import Module, Source
from .results import Report, Summary

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_COMPILED_WITH = ("kernel", "max_registers", "place", "assume_space")


class Clock(NamedTuple):
    """What a device has done so far."""

    microseconds: float = 0.0
    timed_launches: int = 0
    untimed_launches: int = 0


class _Placed(NamedTuple):
    owner: weakref.ref[object]
    start: int
    bytes: int
    address: int


class Device:
    """A GPU whose kernels work on arrays and tensors in place.

    It compiles each kernel once, and its L2 and its modules' variables last from launch to launch. `advise=True` keeps
    what `advise()` needs, at the cost of a copy of each launch's arrays.
    """

    def __init__(
        self, config: ConfigLike = "sm_90", *, advise: bool = False, **settings: Unpack[_settings.DeviceSettings]
    ) -> None:
        _settings.check_names("Device", settings, _settings.DeviceSettings.__annotations__)
        config = Config._of(config)
        self._start(config, _native.Device(config._native, _settings.native(settings), advise))
        self._advises, self._lines = advise, _settings.lines_to_show(settings)

    @classmethod
    def _around(cls, native: _native.Device) -> Device:
        device = cls.__new__(cls)
        device._start(Config._around(native.config()), native)
        return device

    def _start(self, config: Config, native: _native.Device) -> None:
        self.config, self._native = config, native
        self._advises, self._lines, self._clock = False, _settings.USUAL_LINES, Clock()
        self._modules: dict[object, Module] = {}
        self._loaded: dict[_native.Ptx, _native.Module] = {}
        self._kernels: dict[tuple[_native.Ptx, str], _native.Kernel] = {}
        self._placed: dict[int, _Placed] = {}
        self._stored: dict[int, Callable[[], _native.Array | None]] = {}
        # Ctrl-C cancels whatever the device is simulating, so a thread waits for its turn here, where it cancels nothing.
        self._turn = threading.RLock()
        # An activation sets these.
        self._before_account: Callable[[], None] = lambda: None
        self._on_exit: Callable[[], None] = lambda: None

    def launch(
        self,
        source: Source,
        args: Sequence[object] = (),
        *,
        variables: Mapping[str, object] | None = None,
        **settings: Unpack[_settings.LaunchSettings],
    ) -> Report:
        """Runs a kernel. The arguments are those of `gpusim.run`, but nothing is guessed."""
        _settings.check_names("launch", settings, _settings.LaunchSettings.__annotations__)
        given, name = _settings.native(settings), settings.get("kernel")
        module = self._module(source)
        ptx = module._ptx(self.config, name)
        key = ptx, repr([settings.get(name) for name in _COMPILED_WITH])
        with self._turn:
            if key not in self._kernels:
                if ptx not in self._loaded:
                    self._loaded[ptx] = self._native.load(ptx)
                self._kernels[key] = self._native.compile(self._loaded[ptx], ptx.kernel_name(name), given)
            shape, converted, copied = arguments.launch_of(_native.Shape.of(ptx, given), args, variables, self._place)
            launch = _native.Launch(shape, converted, self._reachable(), copied)
            return self._run(self._kernels[key], launch)._keeping(module)

    def clear_caches(self) -> None:
        """Empties L2."""
        self._native.clear_caches()

    def summary(self) -> Summary:
        """Every launch so far, and the sums by kernel."""
        return self._summary(False)

    def advise(self) -> Summary:
        """The summary, with advice on the longest launch of each of the costliest kernels."""
        if not self._advises:
            raise ArgumentError("the device has not kept its launches' memory; make it with advise=True")
        return self._summary(True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._on_exit()

    def __repr__(self) -> str:
        return f"Device({self.config!r})"

    def _module(self, source: Source) -> Module:
        """A file is read again once it has changed. Each module is kept, as a summary shows its source."""
        if isinstance(source, Module):
            return self._modules.setdefault(source, source)
        key = (os.path.abspath(source), os.stat(source).st_mtime_ns) if os.path.isfile(source) else source
        if key not in self._modules:
            self._modules[key] = Module(source)
        return self._modules[key]

    def _address(self, view: View) -> int:
        """Where the device has the view's allocation, for as long as that lasts."""
        key, placed, stored = id(view.owner), self._placed, self._stored
        known = placed.get(key)
        if known is None or (known.start, known.bytes) != (view.start, view.bytes):
            owner = weakref.ref(view.owner, lambda _: (placed.pop(key, None), stored.pop(key, None)))
            address = self._native.reserve(arguments.unplaced(view))
            known = placed[key] = _Placed(owner, view.start, view.bytes, address)
        return known.address

    def _place(self, view: View) -> _native.Array:
        return _native.Array(view.owner, view.start, view.bytes, view.element, view.is_writable, self._address(view))

    def _expose(self, view: View) -> int:
        """The address of a tensor, which the program may store. Every launch can then reach its storage."""
        address, key = self._address(view), id(view.owner)
        owner, start, size, element = self._placed[key].owner, view.start, view.bytes, view.element

        def array() -> _native.Array | None:
            storage = owner()
            # A storage that has been resized is elsewhere, and the stored address is stale, as on a card.
            is_there = storage is not None and (storage.data_ptr(), storage.nbytes()) == (start, size)  # type: ignore[attr-defined]
            return _native.Array(storage, start, size, element, True, address) if is_there else None

        self._stored[key] = array
        return address + view.offset

    def _reachable(self) -> list[_native.Array]:
        return [array for find in list(self._stored.values()) if (array := find())]

    def _summary(self, with_advice: bool) -> Summary:
        with self._turn:
            self._before_account()
            return Summary(self._native.summary(with_advice), self._lines)

    def _time(self, trials: list[_native.Trial]) -> list[float]:
        with self._turn:
            return self._native.time(trials)

    def _run(self, kernel: _native.Kernel, launch: _native.Launch) -> Report:
        with self._turn:
            self._before_account()
            try:
                outcome = self._native.launch(kernel, launch)
            except KernelFault as fault:
                sys.stdout.write(fault.printed)
                raise
            (microseconds, printed), (total, timed, untimed) = outcome.effects(), self._clock
            if microseconds is None:
                self._clock = Clock(total, timed, untimed + 1)
            else:
                self._clock = Clock(total + microseconds, timed + 1, untimed)
        if printed:
            sys.stdout.write(printed)
        return Report(outcome, self._lines)
