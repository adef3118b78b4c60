"""Clusters of every shape: their special registers, addresses, remote accesses and barriers.

Each thread owns 32 bytes of its block's tile, at `own`. `theirs` is the same place in the block `peer`, which no other
block has for its peer. The upper 16 bytes are a thread's inbox, to which only that one remote thread writes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from case import CLUSTER_SYNC, COMPLETE_TX, Case, expect, round_up, wait

SHAPES = [(x, y, z) for x in range(1, 17) for y in range(1, 17) for z in range(1, 17) if x * y * z <= 16]
BLOCKS = [(32, 1, 1), (64, 1, 1), (40, 1, 1), (8, 4, 3), (128, 1, 1)]
PROLOGUE = """.reg .b32 own, peer, theirs, their_barrier;
.reg .b64 generic;
mad.lo.u32 own, thread, 32, tile;
add.u32 peer, rank, distance;
rem.u32 peer, peer, ranks;
mapa.shared::cluster.u32 theirs, own, peer;
mapa.shared::cluster.u32 their_barrier, barrier, peer;
cvt.u64.u32 generic, own;
cvta.shared.u64 generic, generic;
mapa.u64 generic, generic, peer;
ld.shared.v4.b32 {r4, r5, r6, r7}, [own];
mov.b64 d4, {r4, r5};
mov.b64 d5, {r6, r7};
cvt.u16.u32 h0, r4;
"""
# Each type of access, and registers of it that hold random bits.
ACCESSES = {
    "u8": "r4",
    "s16": "r4",
    "b16": "h0",
    "b32": "r4",
    "b64": "d4",
    "v2.b32": "{r4, r5}",
    "v4.b32": "{r4, r5, r6, r7}",
    "v2.b64": "{d4, d5}",
}
COMMUTATIVE = [
    "add.u32",
    "add.s32",
    "min.u32",
    "min.s32",
    "max.u32",
    "max.s32",
    "and.b32",
    "or.b32",
    "xor.b32",
    "add.u64",
]
ATOMICS = [*COMMUTATIVE, "inc.u32", "dec.u32", "exch.b32", "exch.b64", "cas.b32", "cas.b64", "min.s64", "max.u64"]
ATOMICS += ["xor.b64", "add.f32", "add.f64", "add.noftz.f16x2", "add.noftz.bf16x2"]


@dataclass
class Body:
    ptx: str
    arrivals: int = 1
    workers: int = 0


def threads(case: Case) -> int:
    return math.prod(case.block)


def remote(case: Case) -> tuple[str, str]:
    """A state space, and `theirs` as an address in it."""
    return case.rng.choice([(".shared::cluster", "theirs"), ("", "generic")])


def keep(values: list[tuple[str, str]]) -> str:
    """After each piece of PTX, keeps the low byte of a register, or a predicate, in the thread's own bytes."""
    lines = []
    for index, (ptx, result) in enumerate(values):
        lines += [ptx, "selp.u32 r2, 1, 0, p;"] if result == "p" else [ptx]
        lines.append(f"st.shared.u8 [own + {index}], r2;")
    return "\n".join(lines)


def registers(_case: Case) -> Body:
    vectors = ("clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid")
    names = [f"{name}.{axis}" for name in vectors for axis in "xyz"] + ["cluster_ctarank", "cluster_nctarank"]
    values = [(f"mov.u32 r2, %{name};", "r2") for name in names]
    return Body(keep([*values, ("mov.pred p, %is_explicit_cluster;", "p")]))


def addresses(_case: Case) -> Body:
    values = [
        ("getctarank.shared::cluster.u32 r2, theirs;", "r2"),
        ("getctarank.shared::cluster.u32 r2, own;", "r2"),
        ("getctarank.u64 r2, generic;", "r2"),
        ("isspacep.shared::cluster p, generic;", "p"),
        ("isspacep.shared::cta p, generic;", "p"),
        ("isspacep.global p, generic;", "p"),
        ("isspacep.shared::cluster p, image;", "p"),
        ("cvta.to.shared::cluster.u64 d1, generic;\ncvt.u32.u64 r3, d1;\nsetp.eq.u32 p, r3, theirs;", "p"),
        ("cvt.u64.u32 d1, theirs;\ncvta.shared::cluster.u64 d1, d1;\nsetp.eq.u64 p, d1, generic;", "p"),
        ("mapa.shared::cluster.u32 r3, theirs, rank;\nsetp.eq.u32 p, r3, own;", "p"),
        ("mapa.u64 d1, generic, rank;\nisspacep.shared::cta p, d1;", "p"),
        ("cvt.u64.u32 d1, own;\nmapa.shared::cluster.u64 d1, d1, peer;\ngetctarank.shared::cluster.u64 r2, d1;", "r2"),
        ("sub.u32 r2, their_barrier, theirs;\nshr.u32 r2, r2, 5;", "r2"),
    ]
    return Body(keep(values))


def loads(case: Case) -> Body:
    """The lanes of one load read different blocks."""
    (space, address), (access, values) = remote(case), case.rng.choice(list(ACCESSES.items()))
    return Body(f"""add.u32 r2, peer, thread;
rem.u32 r2, r2, ranks;
mapa.shared::cluster.u32 theirs, theirs, r2;
mapa.u64 generic, generic, r2;
ld{space}.{access} {values}, [{address}];
st.shared.{access if values != "r4" else "b32"} [own + 16], {values};""")


def stores(case: Case) -> Body:
    (space, address), (access, values) = remote(case), case.rng.choice(list(ACCESSES.items()))
    return Body(f"st{space}.{access} [{address} + 16], {values};")


def atomics(case: Case) -> Body:
    """An atomic on each inbox, whose result is kept, and a reduction by all the cluster into one word."""
    (space, address), form, reduction = remote(case), case.rng.choice(ATOMICS), case.rng.choice(COMMUTATIVE)
    bits, value = (64, "d4") if form.endswith("64") else (32, "r4")
    operands = f"{value}, {value}" if form.startswith("cas") else value
    return Body(f"""atom.relaxed.cluster{space}.{form} {value}, [{address} + 16], {operands};
st.shared.b{bits} [own], {value};
mapa.shared::cluster.u32 r2, tile, distance;
red.relaxed.cluster.shared::cluster.{reduction} [r2 + 24], {"d5" if reduction.endswith("64") else "r6"};""")


def async_stores(case: Case) -> Body:
    access, size = case.rng.choice([("b32", 4), ("b64", 8), ("v2.b32", 8), ("v4.b32", 16), ("v2.b64", 16)])
    return Body(f"""{expect(str(size * threads(case)))}
st.async.weak.shared::cluster{COMPLETE_TX}.{access} [theirs + 16], {ACCESSES[access]}, [their_barrier];
{wait("cluster")}
ld.shared.b32 r2, [own + 16];
st.shared.b32 [own], r2;""")


def async_reductions(case: Case) -> Body:
    form = case.rng.choice([*COMMUTATIVE, "inc.u32", "dec.u32"])
    size, value = (8, "d4") if form.endswith("64") else (4, "r4")
    return Body(f"""{expect(str(size * threads(case)))}
red.async.relaxed.cluster.shared::cluster{COMPLETE_TX}.{form} [theirs + 16], {value}, [their_barrier];
{wait("cluster")}
ld.shared.b32 r2, [own + 16];
st.shared.b32 [own], r2;""")


def mbarriers(case: Case) -> Body:
    """Every thread writes an inbox and arrives on that block's mbarrier, and then reads its own."""
    arrive, target = "mbarrier.arrive.release.cluster.shared::cluster.b64 _,", "[their_barrier]"
    complete = f"mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 {target}, 24;"
    count, arrival = case.rng.choice(
        [
            (1, f"{arrive} {target};"),
            (3, f"{arrive} {target}, 3;"),
            (1, f"{arrive.replace('arrive', 'arrive.expect_tx')} {target}, 24;\n{complete}"),
            (
                1,
                f"mbarrier.expect_tx.relaxed.cluster.shared::cluster.b64 {target}, 24;\n{arrive} {target};\n{complete}",
            ),
            (2, f"{arrive.replace('arrive', 'arrive_drop')} {target};\n{arrive} {target};"),
        ]
    )
    ptx = f"st.shared::cluster.b32 [theirs + 16], r4;\n{arrival}\n{wait('cluster')}\n"
    return Body(ptx + "ld.shared.b32 r2, [own + 16];\nst.shared.b32 [own], r2;", arrivals=count * threads(case))


def barriers(case: Case) -> Body:
    """Values go round the cluster, with work between arriving and waiting, in one branch or in two."""
    style = case.rng.choice(["aligned", "split", "divergent"])
    aligned = ".aligned" if style == "aligned" and threads(case) % 32 == 0 else ""
    arrive, finish = f"barrier.cluster.arrive.release{aligned};", f"barrier.cluster.wait.acquire{aligned};"
    sync = f"{arrive}\nmad.lo.u32 r5, r5, 3, rank;\n{finish}"
    if style == "divergent":
        other = f"xor.b32 r5, r5, r6;\n{arrive}\n{finish}"
        branch = "and.b32 r2, thread, 5;\nsetp.eq.u32 p, r2, 0;\n@p bra OTHER;"
        sync = f"{{\n{branch}\n{sync}\nbra JOIN;\nOTHER:\n{other}\nJOIN:\n}}"
    step = f"st.shared::cluster.b32 [theirs + 16], r4;\n{sync}\nld.shared.b32 r4, [own + 16];\nadd.u32 r4, r4, r5;"
    return Body(f"{step}\n{CLUSTER_SYNC}\n" * case.rng.randint(1, 3) + "st.shared.b32 [own], r4;")


def exits(case: Case) -> Body:
    """Some threads exit, and the barriers wait only for the rest."""
    workers = case.rng.choice([1, 16, 31, min(32, threads(case) - 1), threads(case) - 1])
    ptx = f"""setp.ge.u32 p, thread, {workers};
@p exit;
st.shared::cluster.b32 [theirs + 16], r4;
{CLUSTER_SYNC}
ld.shared.b32 r2, [own + 16];
st.shared.b32 [own], r2;"""
    return Body(ptx, workers=workers)


KINDS: list[Callable[[Case], Body]] = [
    registers,
    addresses,
    loads,
    stores,
    atomics,
    async_stores,
    async_reductions,
    mbarriers,
    barriers,
    exits,
]


def cluster(case: Case, number: int) -> Case:
    rng, kind = case.rng, KINDS[number % len(KINDS)]
    case.name += f"/{kind.__name__}"
    # The step shares no factor with the number of shapes, so each kind meets each shape in the end.
    shape = SHAPES[(number // len(KINDS) * 37 + number % len(KINDS) * 11) % len(SHAPES)]
    if math.prod(shape) == 1 and kind in (async_stores, async_reductions):
        shape = (2, 1, 1)
    case.grid = [size * rng.choice([1, 1, 2]) for size in shape]
    case.block = rng.choice(BLOCKS if case.blocks() <= 16 else BLOCKS[:3])
    directives = rng.choice(["", "", ".explicitcluster", f".reqnctapercluster {shape[0]}, {shape[1]}, {shape[2]}"])
    case.cluster = None if "reqncta" in directives else shape
    ranks = math.prod(shape)
    case.scalar("distance", rng.randrange(1, ranks) if ranks > 1 else 0)
    body = kind(case)
    image = case.buffer(round_up(32 * threads(case), 128) * case.blocks())
    return case.framed(image, PROLOGUE + body.ptx, body.arrivals, directives, body.workers)
