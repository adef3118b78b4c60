"""Results. Each prints as the command's text, has the fields of its JSON, and shows in a notebook as its page."""

from __future__ import annotations

import difflib
import html
import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    import pandas
    from typing_extensions import Self

_FRAME_STYLE = "width: 100%; height: 40em; border: 0; resize: vertical"


class Fields:
    """Data whose fields are attributes, and items by their paths: `report.occupancy.percent`, `report["global.load"]`.

    `global` is a keyword of Python, so its attribute is `global_`.
    """

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._data = data

    def to_dict(self) -> dict[str, Any]:
        """A copy of the data."""
        copy: dict[str, Any] = json.loads(json.dumps(self._data))
        return copy

    def __getitem__(self, path: str) -> Any:
        data, rest = self._data, path
        while rest not in data:
            first, _, rest = rest.partition(".")
            if first not in data:
                raise KeyError(f"{path}: {_no_field(first, data)}")
            if not isinstance(data[first], dict):
                raise KeyError(f"{path}: {first!r} has no fields")
            data = data[first]
        return _wrapped(data[rest])

    def __contains__(self, name: str) -> bool:
        return name in self._data

    def __iter__(self) -> Iterator[Any]:
        return iter(self._data)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name.removesuffix("_") not in self._data:
            raise AttributeError(_no_field(name, self._data))
        return self[name.removesuffix("_")]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *("global_" if name == "global" else name for name in self._data)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fields) and self._data == other._data

    def __repr__(self) -> str:
        return repr(self._data)


def _no_field(name: str, data: Mapping[str, Any]) -> str:
    hint = "".join(f"did you mean {near!r}? " for near in difflib.get_close_matches(name, data, 1, 0.8))
    return f"there is no field {name!r}; {hint}{'The' if hint else 'the'} fields are {', '.join(data)}"


def _wrapped(value: object) -> object:
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    return Fields(value) if isinstance(value, dict) else value


class Result(Fields):
    def __init__(self, outcome: _native.Outcome, lines: int = 0) -> None:
        self._outcome, self._lines = outcome, lines

    def _keeping(self, modules: object) -> Self:
        """A result shows its modules' source, whose files last as long as they do."""
        self._modules = modules
        return self

    @cached_property
    def _data(self) -> Mapping[str, Any]:  # type: ignore[override]
        data: dict[str, Any] = json.loads(self._outcome.json())
        return data

    def _rows(self) -> list[Mapping[str, Any]]:
        return [self._data]

    def to_frame(self) -> pandas.DataFrame:
        """A pandas data frame, whose columns are the paths of the fields."""
        import pandas

        return pandas.json_normalize(self._rows())

    def to_html(self) -> str:
        """A whole page, which needs no other file."""
        page = self._outcome.page()
        return page or f'<!DOCTYPE html><meta charset="utf-8"><pre>{html.escape(str(self))}</pre>'

    def _repr_html_(self) -> str:
        page = self._outcome.page()
        if page is None:
            return f"<pre>{html.escape(str(self))}</pre>"
        return f'<iframe sandbox="allow-scripts" style="{_FRAME_STYLE}" srcdoc="{html.escape(page)}"></iframe>'

    def __repr__(self) -> str:
        return self._outcome.text(self._lines).strip("\n")


class Report(Result):
    """What one launch did, such as its `cycles`, `microseconds`, `registers` and `occupancy`. Its frame has one row."""


class Advice(Result):
    """What slows a kernel, and what each remedy saved. Its frame has a row for each problem."""

    @property
    def problems(self) -> list[Fields]:
        """Those that are worth mending, with each kernel's greatest saving first."""
        return [Fields(row) for row in self._rows()]

    def _rows(self) -> list[Mapping[str, Any]]:
        return _problems(self._data)


def _problems(advice: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [{"kernel": own["kernel"], **problem} for own in advice["kernels"] for problem in own["advice"]]


class Comparison(Result):
    """The same work on several sides: `sides` says what they are, and `results` what each did. Its frame has a row for each."""

    def _rows(self) -> list[Mapping[str, Any]]:
        return [{**side, **result} for side, result in zip(self._data["sides"], self._data["results"], strict=True)]


class Table(Result):
    """The points of a sweep, as `rows`. Its frame has the columns of the command's CSV file."""

    @cached_property
    def _data(self) -> Mapping[str, Any]:  # type: ignore[override]
        return {"rows": json.loads(self._outcome.json())}

    def _rows(self) -> list[Mapping[str, Any]]:
        return list(self._data["rows"])


class Inspection(Result):
    """The registers, spills and occupancy of a module's `kernels`. Its frame has a row for each."""

    def _rows(self) -> list[Mapping[str, Any]]:
        return list(self._data["kernels"])


class Summary(Result):
    """A device's `launches`, and their sums by kernel in `kernels`. Its frame has a row for each launch."""

    @property
    def problems(self) -> list[Fields]:
        """With advice, those that are worth mending."""
        return [Fields(row) for advice in self._data.get("advice", ()) for row in _problems(advice)]

    def _rows(self) -> list[Mapping[str, Any]]:
        return list(self._data["launches"])
