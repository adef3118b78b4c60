"""Runs cases through libcuda."""

import ctypes
import zlib
from collections.abc import Sequence
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from case import Json, contents

MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14
LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION = 4
ARENA_BYTES = 64 << 20
BUFFER_ALIGNMENT = 256


class LaunchAttribute(ctypes.Structure):
    _fields_ = (("id", c_uint64), ("value", c_uint * 16))


class LaunchConfig(ctypes.Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(LaunchAttribute)),
        ("attribute_count", c_uint),
    )


class DriverError(Exception):
    """A call failed that no case should make fail."""


def array(element: Any, values: Sequence[int]) -> Any:
    """Has room for the longest list that the driver may read."""
    return (element * 8)(*values)


class Gpu:
    """A context on the first device. It is of no use after a fault."""

    def __init__(self) -> None:
        self.cuda = ctypes.CDLL("libcuda.so.1")
        self.functions: dict[str, c_void_p] = {}
        context, arena = c_void_p(), c_uint64()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuMemAlloc_v2", byref(arena), c_size_t(ARENA_BYTES))
        self.arena = arena.value

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.cuda, name)(*arguments):
            raise DriverError(f"{name} returned {status}")

    def function(self, ptx: str) -> c_void_p:
        if ptx not in self.functions:
            module, function = c_void_p(), c_void_p()
            self.call("cuModuleLoadData", byref(module), ptx.encode())
            self.call("cuModuleGetFunction", byref(function), module, b"k")
            self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED_SIZE_BYTES, 200 << 10)
            self.call("cuFuncSetAttribute", function, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)
            self.functions[ptx] = function
        return self.functions[ptx]

    def encode(self, fields: Json, address: int) -> bytes | None:
        storage = ctypes.create_string_buffer(128 + 64)
        result = c_void_p(-(-ctypes.addressof(storage) // 64) * 64)
        tensor = [result, fields["element"], len(fields["dims"]), c_void_p(address + fields["offset"])]
        tensor += [array(c_uint64, fields["dims"]), array(c_uint64, fields["strides"])]
        choices = [array(c_uint, fields["element_strides"])]
        choices += [fields[name] for name in ("interleave", "swizzle", "l2_promotion", "fill")]
        if "box" in fields:
            status = self.cuda.cuTensorMapEncodeTiled(*tensor, array(c_uint, fields["box"]), *choices)
        else:
            corners = [array(c_int, fields[name]) for name in ("lower_corner", "upper_corner")]
            status = self.cuda.cuTensorMapEncodeIm2col(
                *tensor, *corners, fields["channels"], fields["pixels"], *choices
            )
        return None if status else ctypes.string_at(result, 128)

    def launch(self, case: Json, values: Sequence[bytes]) -> int:
        config = LaunchConfig(tuple(case["grid"]), tuple(case["block"]), case["shared"])
        if case["cluster"]:
            attribute = LaunchAttribute(LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, tuple(case["cluster"]))
            config.attributes, config.attribute_count = ctypes.pointer(attribute), 1
        pointers = (ctypes.c_char_p * len(values))(*values)
        return int(self.cuda.cuLaunchKernelEx(byref(config), self.function(case["ptx"]), pointers, None))

    def run(self, case: Json, with_hex: bool) -> Json:
        """What a recording adds to a case.

        `outcome` is "ok", "map refused", "launch refused" or "fault", and `status` is the driver's for the last two.
        `encoded` has each map's bytes after its address, less trailing zeros. `crc32` has each buffer's checksum, or
        null if it holds an address. `hex` has its contents, or null if they did not change.
        """
        addresses, end = [], self.arena
        for buffer in case["buffers"]:
            addresses.append(end)
            self.call("cuMemcpyHtoD_v2", c_uint64(end), contents(buffer), c_size_t(buffer["bytes"]))
            end += -(-buffer["bytes"] // BUFFER_ALIGNMENT) * BUFFER_ALIGNMENT
        values: list[bytes] = []
        result: Json = {"outcome": "ok", "encoded": []}
        for argument in case["arguments"]:
            if "map" in argument:
                encoded = self.encode(argument["map"], addresses[argument["map"]["buffer"]])
                if encoded is None:
                    return {"outcome": "map refused"}
                values.append(encoded)
                result["encoded"].append(encoded[8:].rstrip(b"\0").hex())
            elif "buffer" in argument:
                values.append((addresses[argument["buffer"]] + argument["offset"]).to_bytes(8, "little"))
            else:
                values.append(argument["value"].to_bytes(argument["bytes"], "little"))
        if case["ptx"] is None:
            return result
        if status := self.launch(case, values):
            return {**result, "outcome": "launch refused", "status": status}
        if status := self.cuda.cuCtxSynchronize():
            return {**result, "outcome": "fault", "status": status}
        for buffer, address in zip(case["buffers"], addresses, strict=True):
            data = ctypes.create_string_buffer(buffer["bytes"])
            self.call("cuMemcpyDtoH_v2", data, c_uint64(address), c_size_t(buffer["bytes"]))
            result.setdefault("crc32", []).append(None if buffer.get("holds_address") else zlib.crc32(data.raw))
            if with_hex:
                result.setdefault("hex", []).append(None if data.raw == contents(buffer) else data.raw.hex())
        return result
