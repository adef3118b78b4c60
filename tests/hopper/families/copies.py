"""Copies and reductions by tensor maps that the host made."""

import random

from case import COMPLETE_TX, Case, Json, cache_hint, expect, round_up, wait

from families import maps
from families.values import numbers

REDUCTIONS = ("add", "min", "max", "inc", "dec", "and", "or", "xor")
# The numbers of the elements that the chip has for each reduction.
REDUCED_ELEMENTS = {
    "add": (2, 3, 4, 6, 7, 8, 9, 10, 11, 12),
    "min": (2, 3, 4, 5, 6, 9),
    "max": (2, 3, 4, 5, 6, 9),
    "inc": (2,),
    "dec": (2,),
    "and": (2, 3, 4),
    "or": (2, 3, 4),
    "xor": (2, 3, 4),
}
REDUCED_RANGES = ("subnormal", "any", "plain", "special")
STORED = "@leader cp.async.bulk.commit_group;\n@leader cp.async.bulk.wait_group 0;"


def random_corner(rng: random.Random, fields: Json, is_store: bool) -> list[int]:
    """Most boxes overlap the tensor, and many overhang it."""
    corner = []
    for dim, size in zip(fields["dims"], fields.get("box", [fields.get("channels", 0), 1, 1, 1, 1]), strict=False):
        anywhere = rng.randint(0 if is_store else -size, dim)
        corner.append(rng.choice([0, rng.randrange(dim), rng.randint(0, max(0, dim - size)), anywhere]))
    if "box" not in fields:
        first = 0 if fields["interleave"] else 1
        for i, dim in enumerate(maps.space_dims(fields)):
            corner[first + i] = rng.randint(fields["lower_corner"][i], dim - 1 + fields["upper_corner"][i])
    corner[0] -= corner[0] % max(1, 16 // maps.unit_bytes(fields))
    return corner


def add_box(
    case: Case, fields: Json, corner: list[int], kind: str = "any", place: int | None = None
) -> tuple[int, str]:
    """Adds where the box lies in both memories. Returns the image of shared memory and the tensor's operand."""
    place = case.rng.choice([0, case.rng.randrange(0, 1024, 128)]) if place is None else place
    size = round_up(place + maps.shared_bytes(fields), 128) + 128
    case.scalar("place", place)
    case.scalar("bytes", maps.box_bytes(fields))
    for index, coordinate in enumerate(corner):
        case.scalar(f"c{index}", coordinate)
    operand = f"[map, {{{', '.join(f'c{index}' for index in range(len(corner)))}}}]"
    return numbers(case, size * case.blocks(), maps.ELEMENTS[fields["element"]], kind), operand


def add_map(case: Case, fields: Json, kind: str = "any") -> None:
    maps.add_tensor(case, fields, kind)
    case.tensor_map("map", fields)


def load(
    case: Case, fields: Json, corner: list[int], is_im2col: bool, place: int | None = None, first: str = ""
) -> Case:
    """A load by the map at `map`, after the instructions `first`."""
    rng, rank = case.rng, len(corner)
    image, tensor = add_box(case, fields, corner, place=place)
    mode, offsets = rng.choice(["", ".tile"]), ""
    if is_im2col:
        for index in range(rank - 2):
            case.scalar(f"o{index}", rng.choice([0, 0, 1, 2, 3]), 16)
        mode, offsets = ".im2col", f", {{{', '.join(f'o{index}' for index in range(rank - 2))}}}"
    body, hint, policy = cache_hint(rng)
    if rng.random() < 0.2:
        body += "@leader prefetch.tensormap [map];\n"
        body += f"@leader cp.async.bulk.prefetch.tensor.{rank}d.L2.global{mode}{hint} {tensor}{offsets}{policy};\n"
    space = rng.choice(["cluster", "cluster", "cta"])
    body += f"""add.u32 place, place, tile;
{expect("bytes")}
@leader cp.async.bulk.tensor.{rank}d.shared::{space}.global{mode}{COMPLETE_TX}{hint}
    [place], {tensor}, [barrier]{offsets}{policy};
{wait()}"""
    return case.framed(image, first + body)


def store(case: Case, fields: Json, corner: list[int], reduction: str = "", kind: str = "any") -> Case:
    add_map(case, fields, kind)
    image, tensor = add_box(case, fields, corner, kind)
    body, hint, policy = cache_hint(case.rng)
    opcode, reduction = ("cp.reduce", f".{reduction}") if reduction else ("cp", "")
    mode = ".tile" if "box" in fields else ".im2col_no_offs"
    body += f"""add.u32 place, place, tile;
@leader {opcode}.async.bulk.tensor.{len(corner)}d.global.shared::cta{reduction}{mode}.bulk_group{hint}
    {tensor}, [place]{policy};
{STORED}"""
    return case.framed(image, body)


def tiled_load(case: Case, number: int) -> Case:
    fields = maps.random_map(case.rng, element=number % len(maps.ELEMENTS))
    add_map(case, fields, case.rng.choice(["any", "any", "special", "subnormal"]))
    return load(case, fields, random_corner(case.rng, fields, is_store=False), is_im2col=False)


def tiled_store(case: Case, number: int) -> Case:
    fields = maps.random_map(case.rng, element=number % len(maps.ELEMENTS))
    return store(case, fields, random_corner(case.rng, fields, is_store=True))


def tiled_reduce(case: Case, number: int) -> Case:
    forms = [(reduction, element) for reduction in REDUCTIONS for element in REDUCED_ELEMENTS[reduction]]
    reduction, element = forms[number % len(forms)]
    fields = maps.random_map(case.rng, element=element)
    kind = REDUCED_RANGES[number // len(forms) % len(REDUCED_RANGES)]
    return store(case, fields, random_corner(case.rng, fields, is_store=True), reduction, kind)


def tiled_multicast(case: Case, number: int) -> Case:
    """One block of a cluster, which need not be among them, loads a box for some of the blocks."""
    rng, ranks = case.rng, (2, 3, 4, 8, 16, 5)[number % 6]
    case.grid = case.cluster = (ranks, 1, 1)
    fields = maps.random_map(rng)
    while maps.shared_bytes(fields) > 4096:
        fields = maps.random_map(rng)
    add_map(case, fields)
    image, tensor = add_box(case, fields, random_corner(rng, fields, is_store=False))
    instruction = f"cp.async.bulk.tensor.{len(fields['dims'])}d.shared::cluster.global{COMPLETE_TX}.multicast::cluster"
    return case.framed(image, multicast(case, ranks, f"{instruction} [place], {tensor}, [barrier], mask;"))


def multicast(case: Case, ranks: int, instruction: str) -> str:
    case.scalar("mask", case.rng.randrange(1, 2**ranks), 16)
    case.scalar("sender", case.rng.randrange(ranks))
    return f"""add.u32 place, place, tile;
cvt.u32.u16 r2, mask;
bfe.u32 r2, r2, rank, 1;
mul.lo.u32 r2, r2, bytes;
{expect("r2")}
setp.eq.and.u32 q, rank, sender, leader;
@q {instruction}
{wait("cluster")}"""


def im2col_load(case: Case, _number: int) -> Case:
    fields = maps.random_map(case.rng, is_im2col=True)
    add_map(case, fields)
    return load(case, fields, random_corner(case.rng, fields, is_store=False), is_im2col=True)


def im2col_store(case: Case, number: int) -> Case:
    rng, reduction = case.rng, "" if number % 3 else case.rng.choice(REDUCTIONS)
    fields = maps.random_map(
        rng, is_im2col=True, element=rng.choice(REDUCED_ELEMENTS[reduction]) if reduction else None
    )
    sizes = maps.space_dims(fields)
    fields["lower_corner"] = [rng.randint(0, min(1, dim - 1)) for dim in sizes]
    fields["upper_corner"] = [-rng.randint(0, int(dim > 2)) for dim in sizes]
    return store(case, fields, random_corner(rng, fields, is_store=True), reduction)


def bad_copy(case: Case, number: int) -> Case:
    """A copy that breaks one rule."""
    rng, rule = case.rng, number % 10
    is_im2col = rule in (5, 6, 8)
    fields = maps.random_map(rng, is_im2col)
    while fields["interleave"] or (rule == 4 and len(fields["dims"]) < 3):
        fields = maps.random_map(rng, is_im2col)
    corner = random_corner(rng, fields, is_store=not is_im2col)
    if rule == 0:
        corner[rng.randrange(len(corner))] = -16
        return store(case, fields, corner)
    if rule == 1:
        fields.update(maps.random_map(rng, element=rng.choice([0, 1, 7, 8])))
        return store(case, fields, [0] * len(fields["dims"]), rng.choice(REDUCTIONS[1:]))
    if rule == 8:
        fields["upper_corner"][-1] = 1
        return store(case, fields, [max(0, coordinate) for coordinate in random_corner(rng, fields, is_store=True)])
    add_map(case, fields)
    if rule == 9:
        fields["dims"][-1] = 2**31 + 1
    elif rule == 2:
        corner[0] += 1
    elif rule == 3:
        corner = corner[:-1] if len(corner) > 2 else [*corner, 0]
    elif rule == 6:
        corner[1] = rng.choice([fields["lower_corner"][0] - 1, fields["dims"][1] + fields["upper_corner"][0]])
    return load(case, fields, corner, rule in (4, 6), place=rng.choice([16, 32, 64]) if rule == 7 else None)
