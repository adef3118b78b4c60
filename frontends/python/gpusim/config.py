"""The description of a GPU."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterator, Mapping
from typing import Literal

from . import _native
from .results import Fields


class Config:
    """A GPU to simulate: a built-in name or a RON file, with any overlays after `+`, and changes to its fields.

    A nested field is `l2__bytes="1M"` or `l2={"bytes": "1M"}`. A string is written as in a config file.
    """

    _is_given_whole = False

    def __init__(
        self,
        name: str | os.PathLike[str] = "sm_90",
        /,
        *,
        compiler: Literal["ptxas", "builtin"] | None = None,
        **changes: object,
    ) -> None:
        self._spec, self._compiler, self._given = os.fspath(name), compiler, changes
        self._changes = list(_changes(changes))
        self._native = _native.Config(self._spec, self._changes, compiler)

    @staticmethod
    def builtin() -> list[str]:
        """The names of the built-in GPUs and boards."""
        return _native.Config.builtin_names()

    @property
    def name(self) -> str:
        return self._native.name

    @property
    def board(self) -> str:
        return self._native.board

    @property
    def compute_capability(self) -> int:
        """90 for 9.0."""
        return self._native.compute_capability

    @property
    def properties(self) -> Fields:
        """The sizes and limits that CUDA's device queries give, such as `sms` and `l2_bytes`."""
        return Fields(json.loads(self._native.properties()))

    def to_dict(self) -> dict[str, str]:
        """Every field by its path, with its value as a config file has it."""
        return self._native.fields()

    def to_ron(self) -> str:
        """A config file with every field."""
        return self._native.to_ron()

    def __repr__(self) -> str:
        given = {"compiler": self._compiler} if self._compiler else {}
        words = [f"{name}={value!r}" for name, value in {**given, **self._given}.items()]
        return f"Config({', '.join([repr(self._spec), *words])})"

    def __reduce__(self) -> tuple[object, ...]:
        """It is loaded again by its name, so a file must still be there."""
        if self._is_given_whole:
            raise TypeError("the config of `gpusim exec` cannot be pickled; pass on its to_ron() in a file")
        return functools.partial(Config, self._spec, compiler=self._compiler, **self._given), ()

    @property
    def _label(self) -> str:
        return " ".join([self._spec, *self._changes])

    @classmethod
    def _of(cls, config: ConfigLike) -> Config:
        if isinstance(config, Config):
            return config
        # Loading one takes longer than a small launch. A file of its name would come first.
        is_builtin = config in _builtin_names() and not any(map(os.path.exists, (config, f"{config}.ron")))
        return _builtin(str(config)) if is_builtin else cls(config)

    @classmethod
    def _around(cls, native: _native.Config) -> Config:
        config = cls.__new__(cls)
        config._spec, config._compiler, config._given, config._changes = native.name, None, {}, []
        config._native, config._is_given_whole = native, True
        return config


ConfigLike = Config | str | os.PathLike[str]
_builtin, _builtin_names = functools.cache(Config), functools.cache(Config.builtin)


def _changes(fields: Mapping[str, object], prefix: str = "") -> Iterator[str]:
    for name, value in fields.items():
        path = prefix + name.replace("__", ".")
        if isinstance(value, Mapping):
            yield from _changes(value, path + ".")
        else:
            yield f"{path}={ron(value)}"


def ron(value: object) -> str:
    """A value as a config file has it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        items = ", ".join(map(ron, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return str(value)
