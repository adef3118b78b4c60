"""Where NumPy's arrays and torch's tensors lie in the host's memory. Neither package is imported here."""

import sys
from typing import Any, NamedTuple

from .errors import ArgumentError

ELEMENTS = {
    "int8": "i8",
    "int16": "i16",
    "int32": "i32",
    "int64": "i64",
    "bool": "u8",
    "uint8": "u8",
    "uint16": "u16",
    "uint32": "u32",
    "uint64": "u64",
    "float16": "f16",
    "bfloat16": "bf16",
    "float32": "f32",
    "float64": "f64",
    "complex64": "f32",
    "complex128": "f64",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
}
"""gpusim's types by the names that both give them. An array of any other is taken as bytes."""


class View(NamedTuple):
    """An array, as a place in the whole allocation that it shares with its other views."""

    owner: object
    start: int
    bytes: int
    offset: int
    element: str
    is_writable: bool
    is_contiguous: bool
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes."""
    item_bytes: int


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_numpy(value: object, kind: str) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, kind))


def is_array(value: object) -> bool:
    return is_tensor(value) or is_numpy(value, "ndarray")


def view_of(array: object) -> View:
    if not is_array(array):
        raise ArgumentError(f"a {type(array).__name__} is neither a NumPy array nor a tensor")
    return _of_tensor(array) if is_tensor(array) else _of_numpy(array)


def _of_tensor(tensor: Any) -> View:
    torch = sys.modules["torch"]
    with torch._C.DisableTorchFunction():
        if not tensor.is_cpu or tensor.layout is not torch.strided:
            raise ArgumentError(f"a tensor is {tensor.layout} on {tensor.device}, and gpusim takes dense CPU tensors")
        if tensor.is_conj() or tensor.is_neg():
            raise ArgumentError("a tensor is a conjugated or negated view; pass its resolve_conj().resolve_neg()")
        storage, size = tensor.untyped_storage(), tensor.element_size()
        return View(
            storage,
            storage.data_ptr(),
            storage.nbytes(),
            tensor.storage_offset() * size,
            ELEMENTS.get(str(tensor.dtype).removeprefix("torch."), "u8"),
            True,
            tensor.is_contiguous(),
            tuple(tensor.shape),
            tuple(stride * size for stride in tensor.stride()),
            size,
        )


def _of_numpy(array: Any) -> View:
    if array.dtype.hasobject or not array.dtype.isnative:
        raise ArgumentError(f"an array of {array.dtype} holds Python objects, or is big-endian")
    owner = array
    while is_numpy(owner.base, "ndarray"):
        owner = owner.base
    reaches = [(size - 1) * stride for size, stride in zip(owner.shape, owner.strides, strict=True)]
    start = owner.ctypes.data + sum(reach for reach in reaches if reach < 0)
    return View(
        owner,
        start,
        sum(map(abs, reaches)) + owner.itemsize if owner.size else 0,
        array.ctypes.data - start if array.size else 0,
        ELEMENTS.get(array.dtype.name, "u8"),
        array.flags.writeable,
        array.flags.c_contiguous,
        array.shape,
        array.strides,
        array.itemsize,
    )
