"""From the arguments of a Triton kernel to those of its PTX."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

from triton.backends.nvidia import driver as nvidia
from triton.runtime import _allocation

from .. import _native
from .._activation import Activation
from .._memory import is_tensor, view_of
from ..errors import ArgumentError, UnsupportedError
from .versions import TRITON

_FLOATS = {"fp16": "f16", "fp32": "f32", "f32": "f32", "fp64": "f64"}
# As CUDA numbers them.
_PROMOTE_128_BYTES, _TF32 = 2, 11


def _leaves(kinds: Iterable[Any], values: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """Tuples are taken apart, and constants are in the code."""
    for kind, value in zip(kinds, values, strict=True):
        if isinstance(kind, tuple):
            yield from _leaves(kind, value)
        elif kind != "constexpr":
            yield kind, value


def _signature(source: Any) -> dict[str, Any]:
    return {str(name): kind for name, kind in TRITON.find(source, "signature").items()}


def parameter_names(source: Any, metadata: Any) -> list[str]:
    """Those of the PTX's parameters. A descriptor is several of them, which end with its shape and strides."""

    def names(name: str, kind: Any) -> Iterator[str]:
        if isinstance(kind, tuple):
            for index, item in enumerate(kind):
                yield from names(f"{name}_{index}", item)
        elif kind.startswith("tensordesc"):
            rank = kind.partition("[")[2].partition("]")[0].count(",") + 1
            sizes = [f"{part}_{axis}" for part in ("shape", "stride") for axis in range(rank)]
            flags = ["padding", "tf32"] if hasattr(nvidia, "decompose_descriptor") else ["padding"]
            parts = sizes if metadata.tensordesc_meta else [*(f"wide_{size}" for size in sizes), *flags, *sizes]
            yield from [name, *(f"{name}_{part}" for part in parts)]
        elif kind != "constexpr":
            yield name

    return [*(own for item in _signature(source).items() for own in names(*item)), "global_scratch", "profile_scratch"]


class Launcher:
    def __init__(self, activation: Activation, source: Any, metadata: Any) -> None:
        for field in (
            "num_warps",
            "num_ctas",
            "shared",
            "global_scratch_size",
            "profile_scratch_size",
            "tensordesc_meta",
        ):
            TRITON.find(metadata, field)
        if metadata.profile_scratch_size or getattr(metadata, "instrumentation_mode", None):
            raise activation.failure(UnsupportedError("Triton's instrumentation cannot be simulated"))
        self._activation, self._metadata, self._kinds = activation, metadata, list(_signature(source).values())

    def __call__(self, x: int, y: int, z: int, stream: int, kernel: _native.Kernel, *rest: Any) -> None:
        if not isinstance(kernel, _native.Kernel) or len(rest) != 4 + len(self._kinds):
            raise TRITON.error("calls its launcher with other arguments")
        _packed, launch_metadata, on_enter, on_exit, *values = rest
        if on_enter is not None:
            on_enter(launch_metadata)
        if min(x, y, z) < 0 or max(x * self._metadata.num_ctas, y, z) >= 1 << 32:
            raise ArgumentError(f"{self._metadata.name} cannot have a grid of ({x}, {y}, {z})")
        if x * y * z > 0:
            self._launch(kernel, (x * self._metadata.num_ctas, y, z), stream, values)
        if on_exit is not None:
            on_exit(launch_metadata)

    def _launch(self, kernel: _native.Kernel, grid: tuple[int, int, int], stream: int, values: list[Any]) -> None:
        metadata, device, recording = self._metadata, self._activation.device, self._activation.recording
        scratch_bytes = metadata.global_scratch_size * grid[0] * grid[1] * grid[2]
        allocate = _allocation._allocator.get()
        scratch = allocate(scratch_bytes, metadata.global_scratch_align, stream) if scratch_bytes else None
        arguments = [*self._arguments(values), self._pointer(scratch), self._pointer(None)]
        cluster = (metadata.num_ctas, 1, 1) if metadata.num_ctas > 1 else None
        shape = _native.Shape(grid, 32 * metadata.num_warps, metadata.shared, cluster)
        launch = _native.Launch(shape, arguments, device._reachable(), [])
        if recording:
            recording.trials.append(device._native.trial(kernel, launch, recording.copies_all))
        else:
            device._run(kernel, launch)

    def _arguments(self, values: list[Any]) -> Iterator[_native.Argument]:
        layouts = iter(self._metadata.tensordesc_meta or ())
        for kind, value in _leaves(self._kinds, values):
            if kind[0] == "*":
                yield self._pointer(value)
            elif kind.startswith("tensordesc"):
                yield from self._descriptor(value, next(layouts, None))
            elif kind in _FLOATS:
                yield _native.Argument.real(value, _FLOATS[kind])
            elif kind == "bf16":
                # Triton's own launcher drops the low bits too.
                yield _native.Argument.raw(struct.pack("<f", value)[2:])
            elif kind[0] in "iu" and kind[1:].isdigit():
                # It also lets a value wrap round in a parameter of a declared type.
                yield _native.Argument.integer(int(value) % (1 << max(int(kind[1:]), 8)), None)
            else:
                raise self._activation.failure(
                    UnsupportedError(f"an argument of Triton's type {kind} is not supported")
                )

    def _pointer(self, value: Any) -> _native.Argument:
        if value is None or isinstance(value, int):
            return _native.Argument.integer(value or 0, None)
        view = view_of(_tensor_of(value))
        return _native.Argument.pointer(self._activation.device._place(view), view.offset)

    def _descriptor(self, descriptor: Any, layout: dict[str, Any] | None) -> Iterator[_native.Argument]:
        """With no layout, the chip has no tensor maps, and the kernel is given their parts."""
        sizes, rounds = [*descriptor.shape, *descriptor.strides], getattr(descriptor, "round_f32_to_tf32", None)
        fills_nan = descriptor.padding == "nan"
        if layout is None:
            yield self._pointer(descriptor.base)
            sizes = [*sizes, fills_nan, *([] if rounds is None else [rounds]), *sizes]
        elif layout.get("is_im2col") or layout["fp4_padded"]:
            raise self._activation.failure(UnsupportedError("descriptors of im2col or fp4 are not supported"))
        else:
            view = view_of(_tensor_of(descriptor.base))
            element = _TF32 if rounds else TRITON.find(nvidia, "TMA_DTYPE_DEVICE_TO_HOST")[layout["elem_type"]]
            yield _native.Argument.tensor_map(
                self._activation.device._place(view),
                view.offset,
                descriptor.shape[::-1],
                [stride * layout["elem_size"] for stride in descriptor.strides[-2::-1]],
                layout["block_size"][::-1],
                (element, layout["swizzle"], _PROMOTE_128_BYTES, int(fills_nan)),
            )
        yield from (_native.Argument.integer(int(size), None) for size in sizes)


def _tensor_of(value: Any) -> Any:
    """`triton.reinterpret` wraps a tensor."""
    return value if is_tensor(value) else getattr(value, "base", value)
