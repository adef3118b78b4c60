"""`torch.autocast("cuda")`, with a card's rules.

torch keeps its state as ever, and says which operators it covers. But its casts pass over CPU tensors, so ours take their
place in the dispatcher, where they also reach the operators within others, and those that `torch.compile` traces.
"""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any

import torch

from .._activation import Activation
from .tensors import AUTOCAST, are_on_host, without_autocast
from .versions import TORCH

# A card has cuDNN's operator for these.
_RECURRENT = [f"{name}.{form}" for name in ("lstm", "gru", "rnn_tanh", "rnn_relu") for form in ("input", "data")]
_NARROWED = {
    *("_convolution", "convolution", "cudnn_convolution", "cudnn_convolution_transpose", "conv_tbc", "prelu"),
    *("conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"),
    *("addbmm", "addmm", "addmv", "addr", "baddbmm", "bmm", "chain_matmul", "einsum", "linear", "matmul", "mm", "mv"),
    *("linalg_multi_dot", "linalg_vecdot", "scaled_dot_product_attention", "_scaled_dot_product_flash_attention"),
    *("lstm", "gru", "rnn_tanh", "rnn_relu", "lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell"),
    *("_thnn_fused_gru_cell", "_thnn_fused_lstm_cell"),
}
_PROMOTED = {
    *("addcdiv", "addcmul", "atan2", "bilinear", "cross", "dot", "vdot", "tensordot"),
    *("grid_sampler", "index_put", "scatter_add"),
}
_GIVEN_A_TYPE = {
    *("sum", "prod", "cumsum", "cumprod", "softmax", "log_softmax", "linalg_vector_norm", "linalg_matrix_norm")
}
"""They give float32 unless they are asked for a type. Those in none of the three sets have their inputs cast to it."""
_REFUSED = "binary_cross_entropy"
"""torch's own error is left in place."""


def install(activation: Activation) -> None:
    enter, leave, hooks = torch.autocast.__enter__, torch.autocast.__exit__, activation.hooks
    cast = TORCH.find(torch.amp.autocast_mode, "_cast", "value", "device_type", "dtype")
    is_included = TORCH.find(torch._C, "_dispatch_tls_is_dispatch_key_included")
    include = TORCH.find(torch._C, "_dispatch_tls_set_dispatch_key_included")
    register = cache(lambda: _register(hooks))

    def enter_with_key(context: Any) -> Any:
        # A card's tensors have the key themselves.
        if context.device == "cuda":
            register()
            vars(context).setdefault("_had_key", []).append(is_included(AUTOCAST))
            include(AUTOCAST, True)
        return enter(context)

    def leave_with_key(context: Any, *exception: object) -> Any:
        if getattr(context, "_had_key", None):
            include(AUTOCAST, context._had_key.pop())
        return leave(context, *exception)

    def cast_on_host(value: object, device_type: str, dtype: object) -> Any:
        if device_type != "cuda":
            return cast(value, device_type, dtype)
        if not isinstance(value, torch.Tensor):
            return cast(value, "cuda", dtype)
        stays = not torch.compiler.is_dynamo_compiling() and are_on_host([value])
        return value if stays else cast(value, "cpu", dtype)

    def recompute_with_cards_autocast(checkpoint: Any) -> None:
        default = TORCH.find(checkpoint, "DefaultDeviceType")
        TORCH.find(default, "_default_device_type")
        hooks.set(default, "_default_device_type", "cuda")

    TORCH.find(torch.cuda.amp.common, "amp_definitely_not_available")
    hooks.set(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
    hooks.set(torch.autocast, "__enter__", enter_with_key)
    hooks.set(torch.autocast, "__exit__", leave_with_key)
    hooks.set(torch.amp.autocast_mode, "_cast", cast_on_host)
    hooks.once_imported("torch.utils.checkpoint", recompute_with_cards_autocast)


def _register(hooks: ExitStack) -> None:
    library = torch.library.Library("aten", "IMPL")
    hooks.callback(library._destroy)
    covered = TORCH.find(torch._C, "_dispatch_get_registrations_for_dispatch_key")(AUTOCAST.name)
    with warnings.catch_warnings():
        # It warns of replacing its own.
        warnings.simplefilter("ignore")
        for whole in {*(name[6:] for name in covered if name.startswith("aten::")), *_RECURRENT} - {_REFUSED}:
            name, _, form = whole.partition(".")
            operator = getattr(getattr(torch.ops.aten, name), form or "default")
            library.impl(operator, _with_casts(name, operator), AUTOCAST.name)


def _with_casts(name: str, operator: Any) -> Callable[..., Any]:
    parameters = [parameter.name for parameter in operator._schema.arguments]

    def call(*args: Any, **kwargs: Any) -> Any:
        with without_autocast(), torch._C.DisableTorchFunction():
            if name in _GIVEN_A_TYPE:
                if _may_be_cast(args[0]) and len(args) <= parameters.index("dtype") and kwargs.get("dtype") is None:
                    kwargs["dtype"] = torch.float32
                return operator(*args, **kwargs)
            has_float32 = any(_may_be_cast(value) and value.dtype is torch.float32 for value in args)
            is_narrow = name in _NARROWED or (name in _PROMOTED and not has_float32)
            dtype = torch.get_autocast_dtype("cuda") if is_narrow else torch.float32
            return operator(*_cast(args, dtype), **{key: _cast(value, dtype) for key, value in kwargs.items()})

    return call


def _may_be_cast(value: Any) -> bool:
    is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
    return is_float and value.is_cpu and value.dtype is not torch.float64


def _cast(value: Any, dtype: object) -> Any:
    if isinstance(value, list | tuple):
        return [_cast(item, dtype) for item in value]
    return value.to(dtype) if _may_be_cast(value) else value
