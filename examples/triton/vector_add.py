"""Adds two vectors."""

import torch
import triton
import triton.language as tl


@triton.autotune(
    [triton.Config({"BLOCK": block}, num_warps=warps) for block in (128, 512, 2048, 8192) for warps in (1, 4, 16)],
    key=["n"],
)
@triton.jit
def add_kernel(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: int, BLOCK: tl.constexpr) -> None:
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    total = tl.load(x + offsets, mask=inside) + tl.load(y + offsets, mask=inside)
    tl.store(out + offsets, total, mask=inside)


def add(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    assert x.is_cuda and y.is_cuda
    out = torch.empty_like(x)
    add_kernel[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, y, out, x.numel())
    return out


if __name__ == "__main__":
    torch.manual_seed(0)
    x, y = torch.randn(2, 100_000, device="cuda")
    torch.testing.assert_close(add(x, y), x + y)
    milliseconds = triton.testing.do_bench(lambda: add(x, y))
    print(f"vector add agrees with torch: {1000 * milliseconds:.1f} µs with {add_kernel.best_config.kwargs}")
