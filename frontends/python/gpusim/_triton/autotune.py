"""`@triton.autotune`, with each candidate timed by one trial, and all of them side by side.

Triton's own code still calls each candidate, with its hooks, and skips those that do not fit. But the launches become trials,
which leave the tensors as they were, and are timed together afterwards.

Trials are not in the summary, and Triton's disk cache of timings is neither read nor written. With no timing, the first
candidate that fits is taken.
"""

import copy
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from triton.runtime.autotuner import Autotuner

from .. import _native
from .._activation import Activation
from .versions import TRITON

_QUANTILES = 3


def install(activation: Activation) -> None:
    prune = TRITON.find(Autotuner, "prune_configs", "self", "kwargs")
    bench = TRITON.find(Autotuner, "_bench", "self", "args", "config", "meta")
    TRITON.find(Autotuner, "check_disk_cache", "self", "tuning_key", "configs", "bench_fn")
    rounds: WeakKeyDictionary[Any, Round] = WeakKeyDictionary()

    def prune_configs(tuner: Any, kwargs: dict[str, Any]) -> Any:
        configs = list(prune(tuner, kwargs))
        rounds[tuner] = Round(activation, configs)
        return configs

    def time_config(tuner: Any, *args: Any, config: Any, **meta: Any) -> list[float]:
        own = rounds.get(tuner)
        if own is None or not own.awaits(config):
            own = Round(activation, [config])
        return [own.milliseconds(config, tuner, bench, args, meta)] * _QUANTILES

    def without_disk_cache(tuner: Any, tuning_key: object, configs: object, bench_fn: Callable[[], None]) -> bool:
        """It would mix simulated times with a card's, and one config's with another's."""
        bench_fn()
        return False

    activation.hooks.set(Autotuner, "prune_configs", prune_configs)
    activation.hooks.set(Autotuner, "_bench", time_config)
    activation.hooks.set(Autotuner, "check_disk_cache", without_disk_cache)
    # The winners were this device's.
    activation.hooks.callback(lambda: [tuner.cache.clear() for tuner in rounds])


class Round:
    """One tuner's candidates for one key. All are timed when the first is asked for."""

    def __init__(self, activation: Activation, configs: list[Any]) -> None:
        self._activation, self._configs = activation, list({id(config): config for config in configs}.values())
        self._awaited = [id(config) for config in configs]
        self._times: dict[int, float] = {}

    def awaits(self, config: Any) -> bool:
        return id(config) in self._awaited

    def milliseconds(self, config: Any, tuner: Any, bench: Any, args: Any, meta: dict[str, Any]) -> float:
        if not self._times:
            self._times = self._time_all(tuner, bench, args, meta)
        self._awaited.remove(id(config))
        return self._times[id(config)]

    def _time_all(self, tuner: Any, bench: Any, args: Any, meta: dict[str, Any]) -> dict[int, float]:
        device, times = self._activation.device._native, dict.fromkeys(map(id, self._configs), math.inf)
        has_hooks = (
            tuner.user_defined_pre_hook or tuner.user_defined_post_hook or any(it.pre_hook for it in self._configs)
        )
        if not device.is_functional:
            # What the candidates' hooks launch meanwhile is dropped.
            with self._activation.record(copies_all=False):
                _load_all(tuner, self._configs, args, meta, device.threads)
        pending: list[tuple[int, _native.Trial]] = []
        for place, config in enumerate(self._configs, 1):
            trials = self._record(tuner, lambda: bench(tuner, *args, config=config, **meta), has_hooks)  # noqa: B023
            if trials is not None:
                times[id(config)] = 0.0
                # With no timing, the first that fits is as good as any.
                if device.is_functional:
                    break
                pending += [(id(config), trial) for trial in trials]
            # A user's hook may write anything, so each trial then holds copies, and only so many are held at once.
            if place == len(self._configs) or (has_hooks and len(pending) >= device.threads):
                timed = self._activation.device._time([trial for _, trial in pending])
                for (key, _), microseconds in zip(pending, timed, strict=True):
                    times[key] += microseconds / 1000
                pending = []
        return times

    def _record(self, tuner: Any, bench: Callable[[], Any], copies_all: bool) -> list[_native.Trial] | None:
        """The launches of a candidate, unless Triton skips it."""
        calls = []

        def call_once(call: Callable[[], None], **_: object) -> list[float]:
            call()
            calls.append(call)
            return [0.0] * _QUANTILES

        own = vars(tuner).get("do_bench")
        tuner.do_bench = call_once
        try:
            with self._activation.record(copies_all) as trials:
                timings = bench()
        finally:
            del tuner.do_bench
            if own:
                tuner.do_bench = own
        if not calls and timings[0] != math.inf:
            raise TRITON.error("times its autotuner's candidates by other means than do_bench")
        return trials if calls else None


def _load_all(tuner: Any, configs: list[Any], args: Any, meta: dict[str, Any], threads: int) -> None:
    """Compiles the candidates side by side. One that fails will fail again when it is called, where Triton handles it."""

    def load(own_args: list[Any], kwargs: dict[str, Any]) -> None:
        with suppress(Exception):
            tuner.fn.run(*own_args, **{**kwargs, "warmup": True})._init_handles()

    pool = ThreadPoolExecutor(threads)
    try:
        for config in configs:
            own_args = [_own(value) for value in args]
            kwargs = {**{name: _own(value) for name, value in meta.items()}, **config.all_kwargs()}
            if config.pre_hook:
                config.pre_hook({**dict(zip(tuner.arg_names, own_args, strict=False)), **kwargs})
            pool.submit(load, own_args, kwargs)
        pool.shutdown()
    finally:
        pool.shutdown(cancel_futures=True)


def _own(value: Any) -> Any:
    """A candidate's hook gives descriptors the shape of its tiles."""
    return copy.copy(value) if hasattr(value, "block_shape") else value
