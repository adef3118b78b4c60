"""Changes to other packages, which are made once those are imported, and can be undone."""

from __future__ import annotations

import importlib.util
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NamedTuple

from .errors import VersionError, _warn

_ABSENT = object()


class Versions(NamedTuple):
    """The releases of a package that gpusim is tested with."""

    package: str
    oldest: tuple[int, int]
    newest: tuple[int, int]

    def check(self, what: str) -> None:
        """An older one is known to differ. A newer one has each hook checked as it is used."""
        if self.installed() < self.oldest:
            raise self.error(f"is too old for {what}")
        if self.installed() > self.newest:
            _warn(str(self.error(f"is newer than any with which {what} has been checked")))

    def installed(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", sys.modules[self.package].__version__)[:2]))

    def error(self, problem: str) -> VersionError:
        oldest, newest = (".".join(map(str, version)) for version in (self.oldest, self.newest))
        own = sys.modules[self.package].__version__
        return VersionError(f"{self.package} {own} {problem}; gpusim is tested with {oldest} to {newest}")

    def find(self, owner: object, name: str, *parameters: str) -> Any:
        """An attribute that must be there, and if it is a function, must start with these parameters."""
        found: Any
        found, whole = getattr(owner, name, _ABSENT), f"{getattr(owner, '__name__', type(owner).__name__)}.{name}"
        if found is _ABSENT:
            raise self.error(f"has no {whole}")
        if parameters and tuple(inspect.signature(found).parameters)[: len(parameters)] != parameters:
            raise self.error(f"has a {whole} with other parameters than ({', '.join(parameters)})")
        return found


class Hooks(ExitStack):
    """Closing it undoes every change."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: dict[str, Callable[[Any], None]] = {}
        self._finding: set[str] = set()
        sys.meta_path.insert(0, self)
        self.callback(sys.meta_path.remove, self)

    def set(self, owner: object, name: str, value: object) -> None:
        # A class may only inherit the attribute, and what it holds may be a descriptor.
        old = vars(owner).get(name, _ABSENT) if isinstance(owner, type) else getattr(owner, name, _ABSENT)
        setattr(owner, name, value)
        self.callback(lambda: delattr(owner, name) if old is _ABSENT else setattr(owner, name, old))

    def once_imported(self, name: str, install: Callable[[Any], None]) -> None:
        if sys.modules.get(name):
            install(sys.modules[name])
        else:
            self._waiting[name] = install

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """As a finder of modules, it gives what the others find, with a loader that goes on to the changes."""
        if name not in self._waiting or name in self._finding:
            return None
        self._finding.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding.remove(name)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_install(module: ModuleType) -> None:
                execute(module)
                self._waiting[name](module)

            spec.loader.exec_module = execute_and_install  # type: ignore[method-assign]
        return spec
