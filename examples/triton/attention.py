"""Causal attention with a running softmax, which loads its tiles through tensor descriptors."""

from typing import Any

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

# The queries and the keys of a tile, the warps, and the stages of the pipeline.
TILINGS = [
    (32, 32, 2, 2),
    (64, 16, 4, 2),
    (64, 32, 4, 3),
    (64, 64, 4, 1),
    (64, 64, 4, 3),
    (64, 64, 8, 2),
    (128, 32, 4, 3),
    (128, 64, 4, 2),
    (128, 64, 8, 3),
    (128, 128, 8, 2),
    (256, 64, 8, 2),
]


def shape_tiles(arguments: dict[str, Any]) -> None:
    for name, rows in (("q", "BM"), ("k", "BN"), ("v", "BN"), ("out", "BM")):
        arguments[name].block_shape = [arguments[rows], arguments["DEPTH"]]


@triton.autotune(
    [triton.Config({"BM": m, "BN": n}, num_warps=w, num_stages=s, pre_hook=shape_tiles) for m, n, w, s in TILINGS],
    key=["length", "DEPTH"],
)
@triton.jit
def attention_kernel(
    q: tl.tensor_descriptor,
    k: tl.tensor_descriptor,
    v: tl.tensor_descriptor,
    out: tl.tensor_descriptor,
    length: int,
    scale: float,
    DEPTH: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    head, first = tl.program_id(1) * length, tl.program_id(0) * BM
    queries, rows = q.load([head + first, 0]), first + tl.arange(0, BM)
    largest, sums = tl.full((BM,), -1e30, tl.float32), tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, DEPTH), tl.float32)
    for start in range(0, first + BM, BN):
        scores = tl.dot(queries, k.load([head + start, 0]).T) * scale
        scores = tl.where(rows[:, None] >= start + tl.arange(0, BN)[None, :], scores, -1e30)
        new_largest = tl.maximum(largest, tl.max(scores, axis=1))
        weights, shrink = tl.exp2(scores - new_largest[:, None]), tl.exp2(largest - new_largest)
        total = tl.dot(weights.to(tl.float16), v.load([head + start, 0]), total * shrink[:, None])
        largest, sums = new_largest, sums * shrink + tl.sum(weights, axis=1)
    out.store([head + first, 0], (total / sums[:, None]).to(tl.float16))


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    (heads, length, depth), out = q.shape, torch.empty_like(q)
    assert length % 256 == 0
    tiles = [TensorDescriptor.from_tensor(tensor.view(-1, depth), [16, depth]) for tensor in (q, k, v, out)]
    log2_e = 1.4426950408889634
    attention_kernel[lambda meta: (length // meta["BM"], heads)](*tiles, length, log2_e * depth**-0.5, DEPTH=depth)
    return out


if __name__ == "__main__":
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 2, 256, 64, dtype=torch.float16).to("cuda")
    expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True)
    torch.testing.assert_close(attention(q, k, v), expected.half(), atol=3e-3, rtol=3e-3)
    milliseconds = triton.testing.do_bench(lambda: attention(q, k, v))
    print(f"attention agrees with torch: {1000 * milliseconds:.1f} µs with {attention_kernel.best_config.kwargs}")
