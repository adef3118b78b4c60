"""Bulk copies and reductions with no tensor map."""

from case import COMPLETE_TX, Case, cache_hint, expect, wait

from families.copies import REDUCED_RANGES, STORED, multicast
from families.values import numbers

# The size of each block's source in shared memory, and of its target after it.
HALF = 2048
BITWISE = [f"{op}.b{bits}" for op in ("and", "or", "xor") for bits in (32, 64)]
INTEGER = ["add.u32", "add.s32", "add.u64", "inc.u32", "dec.u32", "min.u32", "min.s32", "max.u32", "max.s32"]
ONLY_GLOBAL = ["add.f32", "add.f64", "add.noftz.f16", "add.noftz.bf16"]
ONLY_GLOBAL += [f"{op}.{element}" for op in ("min", "max") for element in ("u64", "s64", "f16", "bf16")]
REDUCTIONS = [("global", form) for form in ONLY_GLOBAL + INTEGER + BITWISE]
REDUCTIONS += [("shared", form) for form in INTEGER + BITWISE[::2]]


def add_range(case: Case, element: str = "u8", kind: str = "any") -> int:
    """Adds a random range of a block's own part of `data` and of its shared memory. Returns the latter's image."""
    rng = case.rng
    size = rng.randrange(16, HALF + 1, 16)
    case.scalar("bytes", size)
    case.scalar("place", rng.randrange(0, HALF - size + 1, 16))
    case.scalar("target", HALF + rng.randrange(0, HALF - size + 1, 16))
    case.pointer("data", numbers(case, HALF * case.blocks(), element, kind), rng.randrange(0, HALF - size + 1, 16))
    return numbers(case, 2 * HALF * case.blocks(), element, kind)


def to_global(case: Case, opcode: str, form: str) -> str:
    body, hint, policy = cache_hint(case.rng)
    return f"""{body}add.u32 place, place, tile;
mad.wide.u32 data, block, {HALF}, data;
@leader {opcode}.async.bulk.global.shared::cta.bulk_group{hint}{form} [data], [place], bytes{policy};
{STORED if case.rng.random() < 0.5 else STORED.replace("wait_group", "wait_group.read")}"""


def to_peer(opcode: str, form: str) -> str:
    return f"""add.u32 place, place, tile;
add.u32 target, target, tile;
add.u32 r2, rank, 1;
rem.u32 r2, r2, ranks;
mapa.shared::cluster.u32 target, target, r2;
mapa.shared::cluster.u32 r3, barrier, r2;
{expect("bytes")}
@leader {opcode}.async.bulk.shared::cluster.shared::cta{COMPLETE_TX}{form} [target], [place], bytes, [r3];
{wait("cluster")}"""


def copy(case: Case, number: int) -> Case:
    rng, direction = case.rng, number % 6
    ranks = rng.choice([2, 3, 4, 8])
    case.grid, case.cluster = (ranks * rng.randint(1, 2), 1, 1), (ranks, 1, 1) if direction >= 3 else None
    image = add_range(case)
    if direction == 2:
        return case.framed(image, to_global(case, "cp", ""))
    if direction == 3:
        return case.framed(image, to_peer("cp", ""))
    body, hint, policy = cache_hint(rng)
    body += f"mad.wide.u32 data, block, {HALF}, data;\n"
    if rng.random() < 0.5:
        body += f"@leader cp.async.bulk.prefetch.L2.global{hint} [data], bytes{policy};\n"
    load = f"cp.async.bulk.shared::{'cluster' if direction else 'cta'}.global{COMPLETE_TX}"
    if direction == 4:
        instruction = f"{load}.multicast::cluster{hint} [place], [data], bytes, [barrier], mask{policy};"
        return case.framed(image, body + multicast(case, ranks, instruction))
    body += "add.u32 place, place, tile;\nmov.u32 r3, barrier;\n"
    if direction == 5:
        body += "add.u32 r2, rank, 1;\nrem.u32 r2, r2, ranks;\n"
        body += "mapa.shared::cluster.u32 place, place, r2;\nmapa.shared::cluster.u32 r3, r3, r2;\n"
    body += f"{expect('bytes')}\n@leader {load}{hint} [place], [data], bytes, [r3]{policy};\n"
    return case.framed(image, body + wait("cluster" if case.cluster else "cta"))


def reduce(case: Case, number: int) -> Case:
    space, form = REDUCTIONS[number % len(REDUCTIONS)]
    case.grid, case.cluster = (2, 1, 1), (2, 1, 1) if space == "shared" else None
    kind = REDUCED_RANGES[number // len(REDUCTIONS) % len(REDUCED_RANGES)]
    image = add_range(case, form.split(".")[-1], kind)
    if form in ("inc.u32", "dec.u32"):
        for buffer in case.buffers:
            buffer["and"] = "300000003"
    body = to_peer("cp.reduce", f".{form}") if space == "shared" else to_global(case, "cp.reduce", f".{form}")
    return case.framed(image, body)
