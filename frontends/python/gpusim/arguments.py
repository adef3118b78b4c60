"""The arguments of a kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._memory import ELEMENTS, View, is_array, is_numpy, view_of
from .errors import ArgumentError

Placer = Callable[[View], _native.Array]

# As CUDA numbers them. Any other type is copied as unsigned integers of its size.
_MAP_TYPES = {("i32", 4): 3, ("i64", 8): 5, ("f16", 2): 6, ("f32", 4): 7, ("f64", 8): 8, ("bf16", 2): 9}
_MAP_TYPES_BY_SIZE = {1: 0, 2: 1, 4: 2, 8: 4}
_SWIZZLES = (None, 32, 64, 128)


@dataclass(frozen=True)
class Pointer:
    """The address of an array's first element, for a kernel that is also told its strides."""

    array: Any


@dataclass(frozen=True)
class TensorMap:
    """A tensor map by value, for Hopper's bulk copies. `box` is a copy's tile, with its axes in the array's order."""

    array: Any
    box: Sequence[int]
    swizzle: Literal[32, 64, 128] | None = None
    fill_nan: bool = False


def unplaced(view: View) -> _native.Array:
    return _native.Array(view.owner, view.start, view.bytes, view.element, view.is_writable, None)


def launch_of(
    shape: _native.Shape, args: Sequence[object], variables: Mapping[str, object] | None, place: Placer
) -> tuple[_native.Shape, list[_native.Argument], list[tuple[str, _native.Array]]]:
    """The parts of a launch. `place` gives each array its address."""
    check_is_list(args)
    converted = []
    for index, value in enumerate(args):
        try:
            converted.append(_argument(value, place))
        except (ArgumentError, OverflowError) as error:
            raise ArgumentError(f"args[{index}]: {error}") from None
    return shape, converted, [(name, _whole(name, array)) for name, array in (variables or {}).items()]


def check_is_list(args: object) -> None:
    if not isinstance(args, list | tuple):
        raise TypeError(f"args must be a list or a tuple, not {type(args).__name__}")


def _argument(value: Any, place: Placer) -> _native.Argument:
    if isinstance(value, Pointer) or is_array(value):
        view = view_of(value.array if isinstance(value, Pointer) else value)
        if not view.is_contiguous and not isinstance(value, Pointer):
            raise ArgumentError(
                "the array is not contiguous, so the kernel would take other elements for its own; pass a contiguous "
                "copy, or gpusim.Pointer(array) if the kernel is told its strides"
            )
        return _native.Argument.pointer(place(view), view.offset)
    if isinstance(value, TensorMap):
        return _tensor_map(value, place)
    if is_numpy(value, "generic") and not isinstance(value, str):
        element = ELEMENTS.get(value.dtype.name) if value.dtype.kind != "c" else None
        if element is None:
            return _native.Argument.raw(value.tobytes())
        if element[0] in "iu":
            return _native.Argument.integer(int(value), element)
        return _native.Argument.real(float(value), element)
    if value is None:
        # A pointer into an empty array is null.
        return _native.Argument.pointer(_native.Array(None, 0, 0, "u8", False, None), 0)
    if isinstance(value, int):
        return _native.Argument.integer(value, None)
    if isinstance(value, float):
        return _native.Argument.real(value, None)
    if isinstance(value, bytes):
        return _native.Argument.raw(value)
    if isinstance(value, str):
        raise ArgumentError("text, such as 'random:f32:1K', cannot stand beside arrays or numbers, nor go to a Device")
    raise ArgumentError(f"a {type(value).__name__} is no array, tensor, number, bytes, Pointer or TensorMap")


def _tensor_map(given: TensorMap, place: Placer) -> _native.Argument:
    view = view_of(given.array)
    if view.strides[-1:] != (view.item_bytes,) or min(view.strides) < 0 or view.item_bytes not in _MAP_TYPES_BY_SIZE:
        raise ArgumentError("a tensor map needs an array of numbers whose last axis is contiguous, with none reversed")
    if given.swizzle not in _SWIZZLES:
        raise ArgumentError(f"a swizzle is 32, 64 or 128 bytes, not {given.swizzle}")
    element = _MAP_TYPES.get((view.element, view.item_bytes), _MAP_TYPES_BY_SIZE[view.item_bytes])
    modes = element, _SWIZZLES.index(given.swizzle), 0, int(given.fill_nan)
    return _native.Argument.tensor_map(
        place(view), view.offset, view.shape[::-1], view.strides[-2::-1], given.box[::-1], modes
    )


def _whole(name: str, array: Any) -> _native.Array:
    """A variable's contents are the view's own bytes, and not all of its owner's."""
    if not is_array(array) or not (view := view_of(array)).is_contiguous:
        raise ArgumentError(f"variables[{name!r}] must be a contiguous array or tensor")
    return unplaced(view._replace(start=view.start + view.offset, bytes=array.nbytes))
