"""Random tensor maps, and the driver's verdict on their fields."""

import math
import random

from case import Case, Json, round_up

from families.values import FORMATS, numbers

# In the order of CUtensorMapDataType. The last three are f32.ftz, tf32 and tf32.ftz.
ELEMENTS = ("u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f64", "bf16", "f32", "f32", "f32")
MOST_BOX_BYTES = 12 << 10
MOST_TENSOR_BYTES = 32 << 10


def element_bytes(fields: Json) -> int:
    return int(ELEMENTS[fields["element"]].lstrip("busf")) // 8


def unit_bytes(fields: Json) -> int:
    """What the innermost dimension counts: slices if they are interleaved, and elements otherwise."""
    return 8 << int(fields["interleave"]) if fields["interleave"] else element_bytes(fields)


def tensor_bytes(fields: Json) -> int:
    last_row = sum((dim - 1) * stride for dim, stride in zip(fields["dims"][1:], fields["strides"], strict=True))
    return round_up(int(fields["offset"] + last_row + fields["dims"][0] * unit_bytes(fields)), 32)


def box_rows(fields: Json) -> tuple[int, int]:
    """The rows that one copy moves, and the bytes of each."""
    if "box" not in fields:
        return fields["pixels"], (1 if fields["interleave"] else fields["channels"]) * unit_bytes(fields)
    counts = [-(-size // step) for size, step in zip(fields["box"], fields["element_strides"], strict=True)]
    if fields["interleave"]:
        counts[-2] = 1
    else:
        counts[0] = fields["box"][0]
    return math.prod(counts[1:]), counts[0] * unit_bytes(fields)


def box_bytes(fields: Json) -> int:
    return math.prod(box_rows(fields))


def shared_bytes(fields: Json) -> int:
    rows, row_bytes = box_rows(fields)
    return rows * max(row_bytes, 16 << int(fields["swizzle"]))


def draw(rng: random.Random, is_im2col: bool, element: int) -> Json:
    rank = rng.randint(3 if is_im2col else 1, 5)
    interleave = rng.choice([0, 0, 0, 1, 2]) if rank >= 3 else 0
    fields: Json = {
        "buffer": 0,
        "offset": rng.randrange(0, 256, 32 if interleave == 2 else 16),
        "element": element,
        "interleave": interleave,
        "swizzle": rng.choice([1, 1, 1, 0, 2, 3] if interleave == 2 else [0, 0, 1, 2, 3]),
        "l2_promotion": rng.randrange(4),
        "fill": rng.randrange(2) if ELEMENTS[element] in FORMATS else 0,
        "element_strides": [rng.choice([1, 1, 1, 1, 1, 2, 3, rng.randint(1, 8)]) for _ in range(rank)],
    }
    size, span, reach = element_bytes(fields), 1 << fields["swizzle"], [0, 0, 40, 12, 6, 4][rank]
    pieces = rng.choice([span, span, rng.randint(1, span)]) if fields["swizzle"] else rng.choice([1, 2, 3, 5, 16])
    row = pieces * 16 // size
    fields["dims"] = [rng.randint(1, 12 if interleave else 3 * row)] + [rng.randint(1, reach) for _ in range(rank - 1)]
    fields["strides"], extent = [], fields["dims"][0] * unit_bytes(fields)
    for dim in fields["dims"][1:]:
        fields["strides"].append(round_up(extent + rng.choice([0, 0, 16, 80]), 32 if interleave == 2 else 16))
        extent = fields["strides"][-1] * dim
    if not is_im2col:
        first = 16 // size * rng.randint(1, 3) if interleave else row
        return {**fields, "box": [first] + [rng.randint(1, reach) for _ in range(rank - 1)]}
    lower = [rng.randint(-3, min(1, dim - 1)) for dim in space_dims(fields)]
    upper = [rng.randint(max(-3, low - dim + 1), 2) for low, dim in zip(lower, space_dims(fields), strict=True)]
    channels = rng.choice([row, unit_bytes(fields) // size]) if interleave else row
    pixels = rng.choice([rng.randint(1, 64), rng.randint(1, 64), rng.randint(1, 700)])
    return {**fields, "lower_corner": lower, "upper_corner": upper, "channels": channels, "pixels": pixels}


def space_dims(fields: Json) -> list[int]:
    """The sizes of an image. Interleaved channels come after them, and plain ones before."""
    return list(fields["dims"][:-2] if fields["interleave"] else fields["dims"][1:-1])


def random_map(rng: random.Random, is_im2col: bool = False, element: int | None = None) -> Json:
    element = rng.randrange(len(ELEMENTS)) if element is None else element
    while True:
        fields = draw(rng, is_im2col, element)
        if shared_bytes(fields) <= MOST_BOX_BYTES and tensor_bytes(fields) <= MOST_TENSOR_BYTES:
            return fields


def add_tensor(case: Case, fields: Json, kind: str = "any") -> None:
    fields["buffer"] = numbers(case, tensor_bytes(fields) + 64, ELEMENTS[fields["element"]], kind)


def encode(case: Case, number: int) -> Case:
    """A map with a field or two at or beyond a limit, and no launch."""
    rng = case.rng
    fields = random_map(rng, is_im2col=number % 3 == 0)
    corners = [-32769, -32768, -129, -128, -17, -16, -5, 5, 15, 16, 127, 128, 32767, 32768]
    limits = {
        "offset": [1, 8, 16, 32],
        "element": list(range(len(ELEMENTS))),
        "interleave": [0, 1, 2],
        "swizzle": [0, 1, 2, 3],
        "fill": [1],
        "dims": [0, 1, 70000, 2**31, 2**32, 2**32 + 1],
        "strides": [0, 8, 16, 48, 2**36 + 32, 2**40 - 32, 2**40],
        "element_strides": [0, 8, 9],
        "box": [0, 1, 3, 24, 128, 256, 256, 257],
        "channels": [0, 1, 3, 8, 24, 128, 256, 257],
        "pixels": [0, 1, 1024, 1025],
        "lower_corner": corners,
        "upper_corner": corners,
    }
    for name in rng.choices([name for name in limits if fields.get(name, []) != []], k=rng.randint(1, 2)):
        if isinstance(fields[name], list):
            fields[name][rng.randrange(len(fields[name]))] = rng.choice(limits[name])
        else:
            fields[name] = rng.choice(limits[name])
    case.buffer(256, keep=0)
    case.tensor_map("map", fields)
    return case
