"""What a case is, and the frame of PTX that most of them share."""

import random
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

ONES = 2**64 - 1
HEADER = ".version 8.7\n.target sm_90a\n.address_size 64\n"
COMPLETE_TX = ".mbarrier::complete_tx::bytes"
CLUSTER_SYNC = "barrier.cluster.arrive;\nbarrier.cluster.wait;"
# A wait gives up after this many polls, so that a wrong case cannot hang the card.
POLLS = 100_000


def contents(buffer: Json) -> bytes:
    """A buffer's first contents: SplitMix64's outputs, masked, in little-endian order, and then its patches."""
    state, keep, force = buffer["seed"], int(buffer["and"], 16), int(buffer["or"], 16)
    words = []
    for _ in range(-(-buffer["bytes"] // 8) if keep or force else 0):
        state = (state + 0x9E3779B97F4A7C15) & ONES
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & ONES
        z = (z ^ z >> 27) * 0x94D049BB133111EB & ONES
        words.append((z ^ z >> 31) & keep | force)
    data = bytearray(struct.pack(f"<{len(words)}Q", *words).ljust(buffer["bytes"], b"\0")[: buffer["bytes"]])
    for offset, patch in buffer["patches"]:
        data[offset : offset + len(patch) // 2] = bytes.fromhex(patch)
    return bytes(data)


def repeated(pattern: int, bits: int) -> int:
    """A mask of 64 bits, from that of one element."""
    return sum(pattern << shift for shift in range(0, 64, bits))


@dataclass
class Case:
    """One launch of the kernel `k`. Each argument is loaded into the register of its name."""

    name: str
    rng: random.Random
    grid: Sequence[int] = (1, 1, 1)
    block: Sequence[int] = (128, 1, 1)
    cluster: Sequence[int] | None = None
    shared: int = 0
    ptx: str | None = None
    buffers: list[Json] = field(default_factory=list)
    arguments: list[Json] = field(default_factory=list)

    def buffer(self, size: int, keep: int = ONES, force: int = 0, patches: Sequence[tuple[int, str]] = ()) -> int:
        seed = self.rng.getrandbits(16)
        self.buffers.append({"bytes": size, "seed": seed, "and": f"{keep:x}", "or": f"{force:x}", "patches": patches})
        return len(self.buffers) - 1

    def pointer(self, name: str, buffer: int, offset: int = 0) -> None:
        self.arguments.append({"name": name, "buffer": buffer, "offset": offset})

    def scalar(self, name: str, value: int, bits: int = 32) -> None:
        self.arguments.append({"name": name, "bytes": bits // 8, "value": value % 2**bits})

    def tensor_map(self, name: str, fields: Json) -> None:
        self.arguments.append({"name": name, "map": fields})

    def blocks(self) -> int:
        return self.grid[0] * self.grid[1] * self.grid[2]

    def kernel(self, body: str, directives: str = "") -> "Case":
        """Sets the PTX. The body finds the linear indices of its thread and block in `thread` and `block`."""
        parameters, loads = [], []
        for argument in self.arguments:
            name, bits = argument["name"], 8 * argument.get("bytes", 8)
            loads.append(f".reg .b{bits} {name};")
            if "map" in argument:
                parameters.append(f".param .align 64 .b8 {name}_param[128]")
                loads.append(f"mov.b64 {name}, {name}_param;\ncvta.param.u64 {name}, {name};")
            else:
                parameters.append(f".param .b{bits} {name}_param")
                loads.append(f"ld.param.b{bits} {name}, [{name}_param];")
        lines = [
            f"{HEADER}.extern .shared .align 16 .b8 pool[];",
            f".visible .entry k({', '.join(parameters)}) {directives}\n{{",
            ".reg .pred p, q;\n.reg .b16 h<4>;\n.reg .b32 thread, block, r<8>;\n.reg .b64 d<8>;",
            *loads,
            linear_index("thread", "tid"),
            linear_index("block", "ctaid"),
            body,
            "ret;\n}\n",
        ]
        self.ptx = "\n".join(lines)
        return self

    def framed(self, image: int, body: str, arrivals: int = 1, directives: str = "", workers: int = 0) -> "Case":
        """Sets a kernel that copies its block's share of the buffer `image` to `tile`, runs `body`, and copies back.

        `tile` is a multiple of 1024. `barrier` is an mbarrier that expects `arrivals`, and `barrier + 128` has 128
        spare bytes. `leader` is true in thread 0. In a cluster, `rank` and `ranks` are set, and only `workers` threads
        of each block need outlive the body.
        """
        size = self.buffers[image]["bytes"] // self.blocks()
        assert size % 128 == 0
        is_cluster = self.cluster is not None or "cluster" in directives
        sync = CLUSTER_SYNC if is_cluster else "bar.sync 0;"
        workers = workers or self.block[0] * self.block[1] * self.block[2]
        self.shared = size + 1024 + 256
        self.pointer("image", image)
        self.pointer("timeouts", self.buffer(8, keep=0))
        self.scalar("size", size)
        lines = [
            ".reg .pred leader;\n.reg .b32 tile, barrier, rank, ranks;\nsetp.eq.u32 leader, thread, 0;",
            "mov.u32 rank, %cluster_ctarank;\nmov.u32 ranks, %cluster_nctarank;" if is_cluster else "",
            ALIGN_TILE,
            "add.u32 barrier, tile, size;\nmad.wide.u32 image, block, size, image;",
            copy("image", "tile", "size", workers, to_shared=True),
            f"@leader mbarrier.init.shared::cta.b64 [barrier], {arrivals};",
            "fence.mbarrier_init.release.cluster;" if is_cluster else "",
            "fence.proxy.async;",
            sync,
            body,
            sync,
            copy("image", "tile", "size", workers, to_shared=False),
        ]
        return self.kernel("\n".join(line for line in lines if line), directives)

    def to_json(self) -> Json:
        fields = ("name", "ptx", "grid", "block", "cluster", "shared", "buffers", "arguments")
        return {name: getattr(self, name) for name in fields}


ALIGN_TILE = "mov.u32 tile, pool;\nadd.u32 tile, tile, 1023;\nand.b32 tile, tile, -1024;"


def linear_index(result: str, register: str) -> str:
    steps = (
        f"mov.u32 r0, %n{register}.{axis};\nmov.u32 r1, %{register}.{axis};\nmad.lo.u32 {result}, {result}, r0, r1;"
        for axis in "yx"
    )
    return f"mov.u32 {result}, %{register}.z;\n" + "\n".join(steps)


def copy(pointer: str, tile: str, size: str, workers: int, to_shared: bool) -> str:
    """The first `workers` threads copy `size` bytes between global and shared memory."""
    places = ["global.v2.b64", "shared.v2.b64"], ["[d0]", "[r1]"]
    source, target = (0, 1) if to_shared else (1, 0)
    return f"""{{
setp.ge.u32 p, thread, {workers};
@p bra DONE;
mul.lo.u32 r0, thread, 16;
NEXT:
setp.ge.u32 p, r0, {size};
@p bra DONE;
cvt.u64.u32 d0, r0;
add.u64 d0, d0, {pointer};
add.u32 r1, r0, {tile};
ld.{places[0][source]} {{d1, d2}}, {places[1][source]};
st.{places[0][target]} {places[1][target]}, {{d1, d2}};
add.u32 r0, r0, {16 * workers};
bra NEXT;
DONE:
}}"""


def wait(scope: str = "cta", parity: int = 0) -> str:
    """Waits for a phase of `barrier`, or counts in `timeouts` that it never ended."""
    return f"""{{
mov.u32 r0, 0;
POLL:
mbarrier.test_wait.parity.acquire.{scope}.shared::cta.b64 p, [barrier], {parity};
@p bra DONE;
add.u32 r0, r0, 1;
setp.lt.u32 p, r0, {POLLS};
@p bra POLL;
red.global.add.u32 [timeouts], 1;
DONE:
}}"""


def expect(size: str) -> str:
    return f"@leader mbarrier.arrive.expect_tx.shared::cta.b64 _, [barrier], {size};"


def cache_hint(rng: random.Random) -> tuple[str, str, str]:
    """Sometimes, the instruction that makes a policy, and the modifier and the operand that use it."""
    if rng.random() < 0.75:
        return "", "", ""
    return "createpolicy.fractional.L2::evict_first.b64 d7;\n", ".L2::cache_hint", ", d7"


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
