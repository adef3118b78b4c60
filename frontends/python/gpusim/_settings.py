"""Keyword arguments, as the text that the library reads."""

from __future__ import annotations

import difflib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TypedDict

from . import _native

Sizes = int | Sequence[int] | str
"""Along x, y and z."""
Bytes = int | str
"""A number, or text such as "48K"."""


class KernelSettings(TypedDict, total=False):
    """Which kernel, how it is compiled, and the blocks that it has."""

    kernel: str | None
    block: Sizes | None
    cluster: Sizes | None
    shared: Bytes | None
    max_registers: int | None
    block_memory: Bytes | None
    local: Bytes | None
    place: Mapping[str, str] | None
    assume_space: Mapping[int, str] | None


class LaunchSettings(KernelSettings, total=False):
    grid: Sizes | None
    carveout: Bytes | None


class CheckSettings(TypedDict, total=False):
    estimate: bool
    check: bool
    keep_going: bool
    max_instructions: int | None
    threads: int | None


class DeviceSettings(CheckSettings, total=False):
    functional: bool
    sample: bool
    lines: bool | int


class WorkSettings(LaunchSettings, CheckSettings, total=False):
    launch: str | os.PathLike[str] | None
    warm: bool


class CompareSettings(WorkSettings, total=False):
    lines: bool | int


class SweepSettings(WorkSettings, total=False):
    sample: bool


class RunSettings(WorkSettings, DeviceSettings, total=False):
    pass


SWITCHES = {"functional", "sample", "estimate", "warm", "lines", "check", "keep_going"}
USUAL_LINES = 10


def check_names(function: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {near[0]!r}?" if near else f"it takes {', '.join(sorted(known))}"
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}; {hint}")


def native(*groups: Mapping[str, object]) -> _native.Settings:
    return _native.Settings([pair for group in groups for pair in pairs(group)])


def pairs(settings: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """A setting that has several values is named once for each."""
    for name, value in settings.items():
        if name in SWITCHES:
            yield from [(name, "")] if value else []
        elif isinstance(value, Mapping):
            yield from ((name, str(key) if item is None else f"{key}={item}") for key, item in value.items())
        elif name in ("grid", "block", "cluster") and value is not None:
            yield name, sizes(value)
        elif isinstance(value, list | tuple):
            yield from ((name, str(item)) for item in value)
        elif value is not None:
            yield name, str(value)


def sizes(value: object) -> str:
    return "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def lines_to_show(settings: Mapping[str, object]) -> int:
    lines = settings.get("lines")
    return lines if type(lines) is int and lines > 0 else USUAL_LINES
