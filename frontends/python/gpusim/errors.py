"""Exceptions and warnings."""

import json
import sys
import warnings
from types import FrameType
from typing import Any

__all__ = [
    "ArgumentError",
    "CompileError",
    "ConfigError",
    "Error",
    "FileError",
    "KernelFault",
    "LaunchError",
    "OutOfMemoryError",
    "OutputError",
    "SimulationWarning",
    "UnsupportedError",
    "VersionError",
]


class Error(Exception):
    """Any failure of gpusim. `code` says exactly which, and `diagnostic` has its place and its hint as data."""

    codes: tuple[str, ...] = ("host",)

    def __init__(self, message: str, diagnostic: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.diagnostic = diagnostic or {"severity": "error", "code": self.codes[0], "message": message}

    @property
    def code(self) -> str:
        return str(self.diagnostic["code"])


class FileError(Error, OSError):
    """A file cannot be read or written, or is not what it should be."""

    codes = ("unreadable", "unwritable", "would_overwrite", "wrong_kind_of_file", "launch_file")


class ConfigError(Error, ValueError):
    """A config is missing, malformed or impossible."""

    codes = ("config",)


class CompileError(Error):
    """The source is wrong, or its compiler is missing."""

    codes = ("invalid_ptx", "cuda_source", "toolchain", "link", "placement", "assumed_space", "registers")


class ArgumentError(Error, ValueError):
    """An argument of the kernel, or a setting, is wrong or missing."""

    codes = (
        "arguments",
        "invalid_value",
        "no_such_name",
        "no_such_kernel",
        "ambiguous_kernel",
        "missing_setting",
        "conflicting_settings",
        "invalid_address",
        "guess",
        "sweep",
    )


class LaunchError(Error):
    """The launch does not fit the chip."""

    codes = ("launch_shape", "launch_resources", "wrong_device")


class OutOfMemoryError(Error, MemoryError):
    """The simulated card's memory is full, or the host's."""

    codes = ("device_memory_full", "host_memory_full")


class KernelFault(Error):
    """The kernel did something wrong, or ran for too long. Its arrays may be partly written."""

    codes = ("fault", "instruction_limit")
    printed = ""
    """What it had printed."""


class OutputError(Error):
    """The outputs are not as a launch file expects, or the run did no work that could be judged."""

    codes = ("outputs_differ", "no_verdict")


class UnsupportedError(Error):
    """gpusim, or the chip, lacks something."""

    codes = ("unsupported", "chip_lacks", "simulator_limit")


class VersionError(UnsupportedError):
    """The installed Triton or torch lacks a hook that gpusim needs."""


class SimulationWarning(UserWarning):
    """The work went on, but its input or its result is likely not what was meant."""


_CLASSES = {code: kind for kind in Error.__subclasses__() for code in kind.codes}


def _exception(message: str, diagnostic: str, printed: str) -> Error:
    data = json.loads(diagnostic)
    error = _CLASSES.get(data["code"], Error)(message, data)
    if isinstance(error, KernelFault):
        error.printed = printed
    return error


def _package_of(frame: FrameType) -> str:
    """The top-level package whose code a frame runs, or nothing for generated code."""
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _warn(message: str) -> None:
    """Warns at the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and _package_of(frame) in ("gpusim", "triton", "torch"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SimulationWarning, stacklevel=level)
