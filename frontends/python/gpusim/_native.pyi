"""The Rust library, as the package calls it. It is no promise: any release may change it."""

import os
from collections.abc import Mapping, Sequence
from typing import final

__all__ = [
    "VERSION",
    "Argument",
    "Array",
    "Config",
    "Device",
    "Kernel",
    "Launch",
    "Module",
    "Outcome",
    "Ptx",
    "Settings",
    "Shape",
    "Trial",
    "Work",
    "advise",
    "compare",
    "inspect",
    "run",
    "run_command",
    "sweep",
]

VERSION: str

@final
class Config:
    def __new__(cls, spec: str, changes: Sequence[str], compiler: str | None) -> Config: ...
    @staticmethod
    def builtin_names() -> list[str]: ...
    @property
    def name(self) -> str: ...
    @property
    def board(self) -> str: ...
    @property
    def compute_capability(self) -> int: ...
    def fields(self) -> dict[str, str]: ...
    def properties(self) -> str: ...
    def to_ron(self) -> str: ...

@final
class Settings:
    """Settings by name, each with its value as text."""

    def __new__(cls, given: Sequence[tuple[str, str]]) -> Settings: ...

@final
class Ptx:
    @staticmethod
    def open(path: os.PathLike[str], config: Config, settings: Settings) -> Ptx: ...
    @staticmethod
    def generated(kernel: str, text: str, parameters: Sequence[str], ptxas: str, ptxas_flags: str) -> Ptx:
        """A module of one kernel, from a compiler that has its own ptxas."""

    def kernel_name(self, wanted: str | None) -> str: ...
    def signatures(self) -> list[str]: ...
    def text(self) -> str: ...

@final
class Array:
    """The host's memory, which `owner` must keep. `address` is what `Device.reserve` gave for it."""

    def __new__(
        cls, owner: object, start: int, bytes: int, element: str, is_writable: bool, address: int | None
    ) -> Array: ...

@final
class Argument:
    @staticmethod
    def pointer(array: Array, offset: int) -> Argument: ...
    @staticmethod
    def integer(value: int, element: str | None) -> Argument: ...
    @staticmethod
    def real(value: float, element: str | None) -> Argument: ...
    @staticmethod
    def raw(bytes: bytes) -> Argument: ...
    @staticmethod
    def tensor_map(
        array: Array,
        offset: int,
        dims: Sequence[int],
        strides: Sequence[int],
        sizes: Sequence[int],
        modes: tuple[int, int, int, int],
    ) -> Argument:
        """The lists start with the innermost axis. The modes are CUDA's type, swizzle, promotion and fill."""

@final
class Shape:
    def __new__(cls, grid: Sequence[int], threads: int, shared_bytes: int, cluster: Sequence[int] | None) -> Shape: ...
    @staticmethod
    def of(ptx: Ptx, settings: Settings) -> Shape: ...

@final
class Launch:
    def __new__(
        cls,
        shape: Shape,
        arguments: Sequence[Argument],
        reachable: Sequence[Array],
        variables: Sequence[tuple[str, Array]],
    ) -> Launch: ...

@final
class Outcome:
    def json(self) -> str: ...
    def text(self, lines: int) -> str: ...
    def page(self) -> str | None: ...
    def effects(self) -> tuple[float | None, str]:
        """Of a launch: its microseconds, if it was timed, and what it printed."""

@final
class Module: ...

@final
class Kernel:
    @property
    def registers(self) -> int: ...
    @property
    def local_bytes(self) -> int: ...
    @property
    def max_threads(self) -> int: ...

@final
class Trial:
    """A launch that is timed with cold caches, changes no array, and is in no summary."""

@final
class Device:
    def __new__(cls, config: Config, settings: Settings, advises: bool) -> Device: ...
    @staticmethod
    def delegated(folder: str) -> Device:
        """A device with the options of the `gpusim exec` that made this folder, which gets its account."""

    @property
    def threads(self) -> int: ...
    @property
    def is_functional(self) -> bool: ...
    def config(self) -> Config: ...
    def load(self, ptx: Ptx) -> Module: ...
    def compile(self, module: Module, name: str, settings: Settings | None) -> Kernel: ...
    def reserve(self, array: Array) -> int: ...
    def launch(self, kernel: Kernel, launch: Launch) -> Outcome: ...
    def trial(self, kernel: Kernel, launch: Launch, copies_all: bool) -> Trial: ...
    def time(self, trials: Sequence[Trial]) -> list[float]: ...
    def clear_caches(self) -> None: ...
    def count_untimed(self, name: str, calls: int) -> None: ...
    def record_error(self, diagnostic: str) -> None: ...
    def summary(self, with_advice: bool) -> Outcome: ...
    def hand_over(self) -> None: ...

@final
class Work:
    """A file with what the settings say of its launch, or its module with a launch on arrays."""

    def __new__(
        cls, file: os.PathLike[str], config: Config, settings: Settings, on_arrays: tuple[Ptx, Launch] | None
    ) -> Work: ...

def run(work: Work, takes_several: bool) -> list[Outcome]: ...
def advise(work: Work) -> Outcome: ...
def compare(sides: Sequence[tuple[str, str, Work]], settings: Settings) -> Outcome: ...
def sweep(work: Work, plan: Mapping[str, object]) -> Outcome: ...
def inspect(ptx: Ptx, config: Config, settings: Settings) -> Outcome: ...
def run_command(words: Sequence[str], itself: os.PathLike[str] | None) -> int: ...
