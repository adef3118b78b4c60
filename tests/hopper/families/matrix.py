"""wgmma, fp8 mma and setmaxnreg."""

import random

from case import ALIGN_TILE, Case, copy, round_up

from families.values import FORMATS, numbers

FP8 = [(a, b) for a in ("e4m3", "e5m2") for b in ("e4m3", "e5m2")]
# D, A and B.
WGMMA_TYPES = [("f32", "f16", "f16"), ("f16", "f16", "f16"), ("f32", "bf16", "bf16"), ("f32", "tf32", "tf32")]
WGMMA_TYPES += [(d, a, b) for d in ("f32", "f16") for a, b in FP8]
WGMMA_TYPES += [("s32", a, b) for a in ("u8", "s8") for b in ("u8", "s8")] + [("s32", "b1", "b1")]
# The ranges of A, B and the sums.
RANGES = [
    ("plain", "plain", "plain"),
    ("wide", "wide", "wide"),
    ("special", "special", "special"),
    ("small", "small", "subnormal"),
    ("large", "large", "largest"),
    ("subnormal", "largest", "wide"),
    ("sparse", "sparse", "sparse"),
    ("subnormal", "subnormal", "subnormal"),
    ("wide", "subnormal", "sparse"),
    ("full", "full", "full"),
    ("any", "any", "any"),
]
SWIZZLE_BYTES = (16, 128, 64, 32)


def descriptor(rng: random.Random, lines: int, is_transposed: bool) -> tuple[int, int]:
    """A descriptor of `lines` rows of A or columns of B, and a bound on the bytes that it reaches."""
    mode = rng.randrange(4)
    width = SWIZZLE_BYTES[mode]
    unit = 16 if width == 16 or rng.random() < 0.15 else 8 * width
    leading, stride = (round_up(rng.randrange(1025), unit) for _ in range(2))
    start = rng.randrange(0, 2048, rng.choice([1024, 1024, 128, 16]))
    if not is_transposed and start % 128 == 0:
        start += rng.randrange(0, width, 32)
    base_offset = rng.choice([0, start >> 7 & 7, start >> 7 & 7, rng.randrange(8)]) if mode else 0
    if is_transposed and mode:
        reach = (2 * lines - 1) // width * leading + stride
    else:
        reach = (lines // 8 - 1) * stride + (0 if mode else leading)
    bits = start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base_offset << 49 | mode << 62
    return bits, round_up(start + reach + 8 * width + 32, 1024)


def vector(name: str, count: int) -> str:
    return "{" + ", ".join(f"{name}{index}" for index in range(count)) + "}"


def load_registers(name: str, pointer: str, count: int, threads: int) -> str:
    """Register i of thread t is word `i * threads + t` of the buffer."""
    loads = (f"ld.global.b32 {name}{index}, [{pointer} + {4 * threads * index}];" for index in range(count))
    return f".reg .b32 {name}<{count}>;\nmad.wide.u32 {pointer}, thread, 4, {pointer};\n" + "\n".join(loads)


def store_registers(name: str, pointer: str, count: int, threads: int) -> str:
    return "\n".join(f"st.global.b32 [{pointer} + {4 * threads * index}], {name}{index};" for index in range(count))


def wgmma(case: Case, number: int) -> Case:
    """One or two products in a chain, by one or two warpgroups."""
    rng = case.rng
    d, a, b = WGMMA_TYPES[number % len(WGMMA_TYPES)]
    ranges = RANGES[(number // len(WGMMA_TYPES) + 5 * (number % len(WGMMA_TYPES) % 2)) % len(RANGES)]
    bits = FORMATS[a][0] if a in FORMATS else int(a[1:])
    n = rng.choice([8, 16, 24, 32, rng.randrange(8, 65, 8), rng.randrange(8, 257, 8)])
    n = round_up(n, 16) if d == "s32" and n > 32 else n
    threads, words = rng.choice([128, 128, 128, 256]), n // 4 if d == "f16" else n // 2
    in_registers, saturates = rng.random() < 0.35, a in ("u8", "s8") and rng.random() < 0.5
    transposes = [bits == 16 and not in_registers and rng.random() < 0.5, bits == 16 and rng.random() < 0.5]
    immediates = [] if d == "s32" else [rng.choice([1, 1, -1]), rng.choice([1, 1, -1])]
    immediates += [int(is_transposed) for is_transposed in transposes[in_registers:] if bits == 16]
    types = f"m64n{n}k{256 // bits}{'.satfinite' * saturates}.{d}.{a}.{b}{'.and.popc' * (a == 'b1')}"

    steps, sizes = rng.choice([1, 1, 2]), {"a": 16 * threads, "b": 0}
    descriptors, products = [], []
    for step in range(steps):
        for name, lines, is_transposed in (("a", 64, transposes[0]), ("b", n, transposes[1]))[in_registers:]:
            value, reach = descriptor(rng, lines, is_transposed)
            sizes[name] = max(sizes[name], reach)
            case.scalar(f"descriptor_{name}{step}", value, 64)
            descriptors.append(f"add.u64 descriptor_{name}{step}, descriptor_{name}{step}, {name}_start;")
        left = vector("x", 4) if in_registers else f"descriptor_a{step}"
        operands = [vector("s", words), left, f"descriptor_b{step}", "1" if step else "q", *map(str, immediates)]
        products.append(f"wgmma.mma_async.sync.aligned.{types} {', '.join(operands)};")
    for name, element, kind in (("a", a, ranges[0]), ("b", b, ranges[1])):
        case.pointer(name, numbers(case, sizes[name], element, kind))
        case.scalar(f"{name}_bytes", sizes[name])
    if saturates:
        sums = case.buffer(4 * threads * words, keep=0x8003FFFF7FFFFFFF, force=0x800000007FFC0000)
    else:
        sums = numbers(case, 4 * threads * words, d, ranges[2])
    case.pointer("sums", sums)
    case.scalar("accumulates", rng.random() < 0.8)
    case.block, case.shared = (threads, 1, 1), sizes["a"] + sizes["b"] + 1024
    body = [
        ".reg .b32 tile, second;\n.reg .b64 a_start, b_start;",
        ALIGN_TILE,
        "add.u32 second, tile, a_bytes;",
        load_registers("x", "a", 4, threads) if in_registers else copy("a", "tile", "a_bytes", threads, True),
        copy("b", "second", "b_bytes", threads, True),
        "bfe.u32 r0, tile, 4, 14;\ncvt.u64.u32 a_start, r0;\nbfe.u32 r0, second, 4, 14;\ncvt.u64.u32 b_start, r0;",
        *descriptors,
        load_registers("s", "sums", words, threads),
        "setp.ne.u32 q, accumulates, 0;\nfence.proxy.async;\nbar.sync 0;\nwgmma.fence.sync.aligned;",
        *products,
        "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;",
        store_registers("s", "sums", words, threads),
    ]
    return case.kernel("\n".join(body))


def fp8_mma(case: Case, number: int) -> Case:
    (a, b), d, k = FP8[number % 4], ("f32", "f16")[number // 4 % 2], (32, 16)[number // 8 % 2]
    counts = {"x": k // 8, "y": k // 16, "s": 4 if d == "f32" else 2}
    body = []
    for (name, count), element, kind in zip(counts.items(), (a, b, d), case.rng.choice(RANGES), strict=True):
        case.pointer(f"{name}_words", numbers(case, 512 * count, element, kind))
        body.append(load_registers(name, f"{name}_words", count, 128))
    operands = ", ".join(vector(name, counts[name]) for name in "sxys")
    body.append(f"mma.sync.aligned.m16n8k{k}.row.col.{d}.{a}.{b}.{d} {operands};")
    return case.kernel("\n".join([*body, store_registers("s", "s_words", counts["s"], 128)]))


def setmaxnreg(case: Case, number: int) -> Case:
    """The first of three warpgroups gives up registers, and the others take them and keep many values live."""
    fewer, more = ((24, 240), (40, 232), (104, 200))[number % 3]
    live = case.rng.randint(8, 100)
    case.block = (384, 1, 1)
    case.pointer("data", case.buffer(4 * 384 * live))
    body = [
        "setp.ge.u32 p, thread, 128;\n@p bra CONSUMER;",
        f"setmaxnreg.dec.sync.aligned.u32 {fewer};",
        "mad.wide.u32 d0, thread, 4, data;\nst.global.u32 [d0], thread;\nret;",
        f"CONSUMER:\nsetmaxnreg.inc.sync.aligned.u32 {more};",
        load_registers("s", "data", live, 384),
        *(f"mad.lo.u32 s{index}, s{index}, s{live - 1 - index}, thread;" for index in range(live)),
        store_registers("s", "data", live, 384),
    ]
    return case.kernel("\n".join(body), ".maxntid 384 .minnctapersm 1")
