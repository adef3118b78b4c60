"""Layer normalisation with its backward pass, as a function that autograd can use."""

from typing import Any

import torch
import triton
import triton.language as tl


@triton.jit
def forward_kernel(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    y: tl.tensor,
    means: tl.tensor,
    scales: tl.tensor,
    columns: int,
    WIDTH: tl.constexpr,
) -> None:
    row, column = tl.program_id(0), tl.arange(0, WIDTH)
    inside = column < columns
    values = tl.load(x + row * columns + column, mask=inside, other=0.0).to(tl.float32)
    mean = tl.sum(values) / columns
    centred = tl.where(inside, values - mean, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / columns + 1e-5)
    result = centred * scale * tl.load(weight + column, mask=inside) + tl.load(bias + column, mask=inside)
    tl.store(y + row * columns + column, result, mask=inside)
    tl.store(means + row, mean)
    tl.store(scales + row, scale)


@triton.autotune(
    [triton.Config({"ROWS": rows}, num_warps=warps) for rows in (1, 4, 16, 64) for warps in (2, 4, 16)],
    key=["rows", "columns"],
    reset_to_zero=["d_weight", "d_bias"],
)
@triton.jit
def backward_kernel(
    dy: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    means: tl.tensor,
    scales: tl.tensor,
    dx: tl.tensor,
    d_weight: tl.tensor,
    d_bias: tl.tensor,
    rows: int,
    columns: int,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """A block takes some rows, and then adds its share of the weight's and the bias's gradients."""
    column = tl.arange(0, WIDTH)
    inside = column < columns
    weights = tl.load(weight + column, mask=inside, other=0.0).to(tl.float32)
    of_weight, of_bias = tl.zeros((WIDTH,), tl.float32), tl.zeros((WIDTH,), tl.float32)
    first = tl.program_id(0) * ROWS
    for row in range(first, tl.minimum(first + ROWS, rows)):
        given = tl.load(dy + row * columns + column, mask=inside, other=0.0).to(tl.float32)
        values = tl.load(x + row * columns + column, mask=inside, other=0.0).to(tl.float32)
        scale = tl.load(scales + row)
        normal = tl.where(inside, (values - tl.load(means + row)) * scale, 0.0)
        weighted = given * weights
        correction = (normal * tl.sum(normal * weighted) + tl.sum(weighted)) / columns
        tl.store(dx + row * columns + column, (weighted - correction) * scale, mask=inside)
        of_weight += given * normal
        of_bias += given
    tl.atomic_add(d_weight + column, of_weight, mask=inside, sem="relaxed")
    tl.atomic_add(d_bias + column, of_bias, mask=inside, sem="relaxed")


class LayerNorm(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        (rows, columns), y = x.shape, torch.empty_like(x)
        means, scales = (torch.empty(rows, device="cuda") for _ in range(2))
        forward_kernel[(rows,)](x, weight, bias, y, means, scales, columns, triton.next_power_of_2(columns))
        ctx.save_for_backward(x, weight, means, scales)
        return y

    @staticmethod
    def backward(ctx: Any, dy: torch.Tensor) -> tuple[torch.Tensor, ...]:
        x, weight, means, scales = ctx.saved_tensors
        assert dy.is_cuda
        (rows, columns), dx = x.shape, torch.empty_like(x)
        d_weight, d_bias = (torch.zeros(columns, device="cuda") for _ in range(2))
        backward_kernel[lambda meta: (triton.cdiv(rows, meta["ROWS"]),)](
            dy.contiguous(),
            x,
            weight,
            means,
            scales,
            dx,
            d_weight,
            d_bias,
            rows,
            columns,
            triton.next_power_of_2(columns),
        )
        return dx, d_weight.to(weight.dtype), d_bias.to(weight.dtype)


if __name__ == "__main__":
    torch.manual_seed(0)
    inputs = [torch.randn(shape, device="cuda", requires_grad=True) for shape in ((150, 400), (400,), (400,))]
    dy = torch.randn(150, 400, device="cuda")
    y, expected = LayerNorm.apply(*inputs), torch.nn.functional.layer_norm(inputs[0], (400,), *inputs[1:])
    y.backward(dy)
    torch.testing.assert_close(y, expected, atol=1e-4, rtol=1e-4)
    for tensor, gradient in zip(inputs, torch.autograd.grad(expected, inputs, dy), strict=True):
        torch.testing.assert_close(tensor.grad, gradient, atol=1e-3, rtol=1e-4)
    print(f"layer norm and its gradients agree with torch, with {backward_kernel.best_config.kwargs}")
