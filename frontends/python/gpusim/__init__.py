"""A cycle-approximate simulator of NVIDIA GPUs.

`run`, `advise`, `compare` and `sweep` take PTX or CUDA source, with NumPy arrays or CPU tensors. `activate` has Triton's
kernels simulated, in a program that was written for a card.
"""

from ._activation import activate, deactivate
from ._native import VERSION as __version__
from .arguments import Pointer, TensorMap
from .config import Config
from .device import Device
from .errors import (
    ArgumentError,
    CompileError,
    ConfigError,
    Error,
    FileError,
    KernelFault,
    LaunchError,
    OutOfMemoryError,
    OutputError,
    SimulationWarning,
    UnsupportedError,
    VersionError,
)
from .features import advise, compare, inspect, run, run_all, sweep
from .module import Module
from .results import Advice, Comparison, Fields, Inspection, Report, Summary, Table

__all__ = [
    "Advice",
    "ArgumentError",
    "Comparison",
    "CompileError",
    "Config",
    "ConfigError",
    "Device",
    "Error",
    "Fields",
    "FileError",
    "Inspection",
    "KernelFault",
    "LaunchError",
    "Module",
    "OutOfMemoryError",
    "OutputError",
    "Pointer",
    "Report",
    "SimulationWarning",
    "Summary",
    "Table",
    "TensorMap",
    "UnsupportedError",
    "VersionError",
    "__version__",
    "activate",
    "advise",
    "compare",
    "deactivate",
    "inspect",
    "run",
    "run_all",
    "sweep",
]
