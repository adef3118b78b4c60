"""The command's features, on source and arrays."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from . import _native, _settings, arguments
from .config import Config, ConfigLike, ron
from .device import Device
from .errors import ArgumentError
from .module import Module, Source
from .results import Advice, Comparison, Inspection, Report, Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

Variables = Mapping[str, object] | None
_OF_A_SIDE = {"source", "args", "config", "variables", "launch", *_settings.LaunchSettings.__annotations__}


def run(
    source: Source,
    args: Sequence[object] = (),
    *,
    config: ConfigLike = "sm_90",
    variables: Variables = None,
    **settings: Unpack[_settings.RunSettings],
) -> Report:
    """Runs a kernel on a new device, with cold caches. Arrays and tensors are read and written in place.

    `args` has one item for each parameter. It may instead be all text, as the command's `--arg` takes it, or be left to a
    launch file or a guess. `variables` has arrays for the module's variables, which get their last contents back.
    With `estimate`, no array changes.
    """
    _settings.check_names("run", settings, _settings.RunSettings.__annotations__)
    if not _is_on_arrays(args, variables, settings) or settings.get("warm") or settings.get("estimate"):
        return _run_workload(_work(source, args, config, variables, settings), settings, False)[0]
    of_device: Any = {
        name: value for name, value in settings.items() if name in _settings.DeviceSettings.__annotations__
    }
    of_launch: Any = {
        name: value for name, value in settings.items() if name in _settings.LaunchSettings.__annotations__
    }
    return Device(config, **of_device).launch(source, args, variables=variables, **of_launch)


def run_all(source: Source, *, config: ConfigLike = "sm_90", **settings: Unpack[_settings.RunSettings]) -> list[Report]:
    """Runs every launch of a launch file."""
    _settings.check_names("run_all", settings, _settings.RunSettings.__annotations__)
    return _run_workload(_work(source, (), config, None, settings), settings, True)


def advise(
    source: Source,
    args: Sequence[object] = (),
    *,
    config: ConfigLike = "sm_90",
    variables: Variables = None,
    **settings: Unpack[_settings.WorkSettings],
) -> Advice:
    """Finds what slows a kernel, and simulates each remedy. It works on copies of the arrays."""
    _settings.check_names("advise", settings, _settings.WorkSettings.__annotations__)
    _module, work = _work(source, args, config, variables, settings)
    return Advice(_native.advise(work))


def compare(
    source: Source,
    args: Sequence[object] = (),
    *,
    configs: Iterable[ConfigLike] = (),
    sides: Mapping[str, Mapping[str, Any]] | None = None,
    config: ConfigLike = "sm_90",
    variables: Variables = None,
    **settings: Unpack[_settings.CompareSettings],
) -> Comparison:
    """Runs the same work on several sides, on copies of the arrays, and compares times and outputs with the first side's.

    Each of `configs` is a side. So is each item of `sides`, with its label and what it has of its own: a `source`, `args`,
    a `config`, or settings of the launch.
    """
    _settings.check_names("compare", settings, _settings.CompareSettings.__annotations__)
    _check_are_lists(configs=configs)
    labelled: list[tuple[str, Mapping[str, Any]]] = [(own._label, {"config": own}) for own in map(Config._of, configs)]
    shared = {"source": Module._of(source), "args": args, "config": config, "variables": variables, **settings}
    modules, described, kinds = [], [], set()
    for label, own in [*labelled, *(sides or {}).items()]:
        _settings.check_names(f"side {label!r} of compare", own, _OF_A_SIDE)
        side: dict[str, Any] = {**shared, **own}
        given = [side.pop(name) for name in ("source", "args", "config", "variables")]
        module, work = _work(given[0], given[1], given[2], given[3], side)
        shown = [f"{name}={value!r}" for name, value in own.items() if name not in ("source", "args", "variables")]
        kinds.add(_is_on_arrays(given[1], given[3], side))
        modules.append(module)
        described.append((label, ", ".join(shown), work))
    if len(kinds) > 1:
        raise ArgumentError("either every side's args are arrays and numbers, or none's are")
    return Comparison(_native.compare(described, _settings.native(settings)))._keeping(modules)


def sweep(
    source: Source,
    args: Sequence[object] = (),
    *,
    vary: Mapping[Any, Iterable[Any] | str] | None = None,
    config: ConfigLike = "sm_90",
    configs: Sequence[str | os.PathLike[str]] = (),
    overlays: Sequence[str] = (),
    columns: Sequence[str] = (),
    minimize: str = "microseconds",
    maximize: str | None = None,
    store: str | os.PathLike[str] | None = None,
    variables: Variables = None,
    **settings: Unpack[_settings.SweepSettings],
) -> Table:
    """Runs a launch at every combination of values, side by side, on copies of the arrays.

    `vary` has the values of fields of the config or the launch: `{"l2.bytes": ["1M", "2M"]}`, or for fields that vary
    together `{("grid", "block"): [(64, 128), (32, 256)]}`. `configs` takes the place of the config's name, and keeps its
    changes. A `store` is a folder that keeps the points, so that a later sweep need not simulate them again.
    """
    _settings.check_names("sweep", settings, _settings.SweepSettings.__annotations__)
    base, axes = Config._of(config), [_axis(fields, values) for fields, values in (vary or {}).items()]
    _check_are_lists(configs=configs, overlays=overlays, columns=columns)
    if any(isinstance(own, Config) for own in configs):
        raise ArgumentError("a sweep's configs are a list of names or files; give changes to all of them as config=")
    names = [os.fspath(own) for own in configs] or [base._spec]
    # A launch on arrays needs a size to start from, and code that the oldest chip can run.
    first = {name: values[0] for axis in axes for name, values in axis.items() if name in ("grid", "block")}
    first = {name: value.partition("..")[0] for name, value in first.items()}
    oldest = min(map(Config, names), key=lambda own: own.compute_capability)
    starts = first if _is_on_arrays(args, variables, settings) else {}
    module, work = _work(source, args, oldest, variables, {**starts, **settings})
    plan = {
        "label": module._label,
        "configs": names,
        "overlays": list(overlays),
        "vary": ["+".join(f"{name}={','.join(values)}" for name, values in axis.items()) for axis in axes],
        "changes": base._changes,
        "compiler": base._compiler,
        "columns": list(columns),
        "objective": maximize or minimize,
        "maximizes": maximize is not None,
        "store": store,
    }
    return Table(_native.sweep(work, plan))


def inspect(
    source: Source, *, config: ConfigLike = "sm_90", **settings: Unpack[_settings.KernelSettings]
) -> Inspection:
    """Compiles every kernel, or the one that is named, and gives its registers, spills and occupancy."""
    _settings.check_names("inspect", settings, _settings.KernelSettings.__annotations__)
    module, config = Module._of(source), Config._of(config)
    ptx = module._ptx(config, settings.get("kernel"))
    return Inspection(_native.inspect(ptx, config._native, _settings.native(settings)))


def _check_are_lists(**given: object) -> None:
    """A string would be taken for a list of its letters."""
    for name, value in given.items():
        if isinstance(value, str):
            raise ArgumentError(f"{name} is a list, such as {name}=[{value!r}]")


def _axis(fields: str | Sequence[str], values: Iterable[Any] | str) -> dict[str, list[str]]:
    """The values of each of the fields that vary together, as text."""
    names = [fields] if isinstance(fields, str) else list(fields)
    steps: list[Any] = values.split(",") if isinstance(values, str) else list(values)
    rows = [[step] if isinstance(fields, str) else step for step in steps]
    if not rows or any(not isinstance(row, list | tuple) or len(row) != len(names) for row in rows):
        raise ArgumentError(f"vary[{fields!r}] needs a list of values, with one for each of its fields at each step")
    text = dict.fromkeys(("grid", "block", "cluster"), _settings.sizes)
    return {name.replace("__", "."): [text.get(name, ron)(row[at]) for row in rows] for at, name in enumerate(names)}


def _is_on_arrays(args: Sequence[object], variables: Variables, settings: Mapping[str, object]) -> bool:
    arguments.check_is_list(args)
    is_on_arrays = bool(variables) or not all(isinstance(value, str) for value in args)
    if is_on_arrays and settings.get("launch") is not None:
        raise ArgumentError("a launch file has arguments of its own, so launch= cannot go with args or variables")
    return is_on_arrays


def _work(
    source: Source, args: Sequence[object], config: ConfigLike, variables: Variables, settings: Mapping[str, object]
) -> tuple[Module, _native.Work]:
    """The module must be kept while the work is, as it may own the work's file."""
    module, config = Module._of(source), Config._of(config)
    if not _is_on_arrays(args, variables, settings):
        given = _settings.native(module._cuda, settings, {"args": list(args)})
        return module, _native.Work(module._path, config._native, given, None)
    ptx, given = module._ptx(config, cast("str | None", settings.get("kernel"))), _settings.native(settings)
    shape, converted, copied = arguments.launch_of(_native.Shape.of(ptx, given), args, variables, arguments.unplaced)
    return module, _native.Work(
        module._path, config._native, given, (ptx, _native.Launch(shape, converted, [], copied))
    )


def _run_workload(
    work: tuple[Module, _native.Work], settings: Mapping[str, object], takes_several: bool
) -> list[Report]:
    outcomes = _native.run(work[1], takes_several)
    sys.stdout.write("".join(outcome.effects()[1] for outcome in outcomes))
    return [Report(outcome, _settings.lines_to_show(settings))._keeping(work[0]) for outcome in outcomes]
