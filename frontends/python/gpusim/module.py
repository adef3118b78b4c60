"""Kernels' source."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import _native, _settings
from .config import Config, ConfigLike

_DIRECTIVE = re.compile(r"^\s*(\.version\s+\d|(\.visible\s+)?\.entry\s)", re.MULTILINE)


class Module:
    """PTX or CUDA C++: a `.ptx`, `.cu`, `.cubin` or launch file, or the text itself. Text has a brace, and a path has none.

    CUDA C++ is compiled by nvcc or clang for each chip that it runs on, once. `define` has macros, whose value may be None.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        *,
        include: Sequence[str | os.PathLike[str]] = (),
        define: Mapping[str, object] | None = None,
        compiler_flags: Sequence[str] | str = (),
        compile_commands: str | os.PathLike[str] | None = None,
    ) -> None:
        folders = [include] if isinstance(include, str | os.PathLike) else list(include)
        if isinstance(source, str) and "{" in source and not os.path.isfile(source):
            # The compilers need a file, and reports read their lines from it.
            self._folder = tempfile.TemporaryDirectory(prefix="gpusim-")
            is_ptx = "__global__" not in source and _DIRECTIVE.search(source)
            self._path = Path(self._folder.name, "source.ptx" if is_ptx else "source.cu")
            self._path.write_text(source, encoding="utf-8")
            if not is_ptx:
                folders, compile_commands = [*folders, os.getcwd()], compile_commands or "none"
            self._label = self._path.name
        else:
            self._path, self._label = Path(source).absolute(), os.fspath(source)
        flags = shlex.split(compiler_flags) if isinstance(compiler_flags, str) else list(compiler_flags)
        self._cuda = {
            "include": folders,
            "define": define,
            "compiler_flags": flags,
            "compile_commands": compile_commands,
        }
        self._compiled: dict[tuple[int, str | None], _native.Ptx] = {}

    def ptx(self, config: ConfigLike = "sm_90") -> str:
        """Its PTX for a chip."""
        return self._ptx(Config._of(config), None).text()

    def kernels(self, config: ConfigLike = "sm_90") -> list[str]:
        """The name and the parameters of each of its kernels."""
        return self._ptx(Config._of(config), None).signatures()

    def __repr__(self) -> str:
        return f"Module({self._label!r})"

    def _ptx(self, config: Config, kernel: str | None) -> _native.Ptx:
        # Only a template's instance needs a module of its own.
        key = config.compute_capability, kernel if kernel and "<" in kernel else None
        if key not in self._compiled:
            settings = _settings.native(self._cuda, {"kernel": kernel})
            self._compiled[key] = _native.Ptx.open(self._path, config._native, settings)
        return self._compiled[key]

    @classmethod
    def _of(cls, source: Source) -> Module:
        return source if isinstance(source, Module) else cls(source)


Source = Module | str | os.PathLike[str]
