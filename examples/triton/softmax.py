"""The softmax of each row of a matrix, with some rows to a block."""

import torch
import triton
import triton.language as tl


@triton.autotune(
    [triton.Config({"ROWS": rows}, num_warps=warps) for rows in (1, 2, 8) for warps in (1, 2, 8, 16)],
    key=["rows", "columns"],
)
@triton.jit
def softmax_kernel(
    x: tl.tensor,
    out: tl.tensor,
    rows: int,
    columns: int,
    row_stride: int,
    column_stride: int,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, WIDTH)[None, :]
    inside = (row < rows) & (column < columns)
    values = tl.load(x + row * row_stride + column * column_stride, mask=inside, other=-1e30)
    powers = tl.exp(values - tl.max(values, axis=1)[:, None])
    tl.store(out + row * columns + column, powers / tl.sum(powers, axis=1)[:, None], mask=inside)


def softmax(x: torch.Tensor) -> torch.Tensor:
    rows, columns = x.shape
    out = torch.empty(x.shape, dtype=x.dtype, device=x.device)
    width = triton.next_power_of_2(columns)
    softmax_kernel[lambda meta: (triton.cdiv(rows, meta["ROWS"]),)](x, out, rows, columns, *x.stride(), width)
    return out


if __name__ == "__main__":
    torch.manual_seed(0)
    x = torch.randn(250, 250).cuda()
    for view in (x, x.T):
        torch.testing.assert_close(softmax(view), torch.softmax(view, dim=1))
    milliseconds = triton.testing.do_bench(lambda: softmax(x))
    print(f"softmax agrees with torch: {1000 * milliseconds:.1f} µs with {softmax_kernel.best_config.kwargs}")
