"""Sides within `torch.compile`.

A traced tensor has no storage, so its side is read off the graph, which has a mark wherever the program names a device.
Compiled code is kept for inputs of the sides that it was traced with.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial, wraps
from typing import Any

import torch
from torch.utils import _device as default_device

from .._activation import Activation
from . import tensors
from .tensors import CARD, Side
from .versions import TORCH

_SIDE = "gpusim_side"
_KEEP_THEIR_TENSOR = (torch.as_tensor, torch.asarray)
_MOVE = (torch.Tensor.cuda, torch.Tensor.cpu, torch.Tensor.to, torch.Tensor.type_as, *_KEEP_THEIR_TENSOR)


def call(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """The same call with the CPU for the card, as Dynamo can follow it."""
    may_move, to_card = func in _MOVE and len(args) > 0 and isinstance(args[0], torch.Tensor), None
    if func is torch.Tensor.cuda or func is torch.Tensor.cpu:
        to_card = func is torch.Tensor.cuda
        func, args = torch.Tensor.to, (args[0], "cpu")
        kwargs = {"memory_format": kwargs.get("memory_format", torch.preserve_format)}
    elif (func is torch.Tensor.to or func is torch.Tensor.type_as) and len(args) > 1:
        if isinstance(args[1], torch.Tensor):
            to_card = args[1].is_cuda
        elif (to_card := _names_card(args[1])) is not None:
            args = (args[0], "cpu", *args[2:])
    device = kwargs.get("device")
    if device is None and default_device.CURRENT_DEVICE is not None and func in default_device._device_constructors():
        device = default_device.CURRENT_DEVICE
    if _names_card(device) is not None:
        to_card, kwargs = _names_card(device), {**kwargs, "device": "cpu"}
    result = func(*args, **kwargs)
    if to_card is None or not isinstance(result, torch.Tensor):
        return result
    if may_move and args[0].is_cuda == to_card:
        return result
    return _mark(result.clone() if may_move else result, to_card)


def _names_card(device: object) -> bool | None:
    """None for any device but the card and the host, and for what is no device."""
    if isinstance(device, int) and not isinstance(device, bool):
        return True
    name = device.type if isinstance(device, torch.device) else device if isinstance(device, str) else ""
    return True if name.startswith("cuda") else False if name.startswith("cpu") else None


def _mark(tensor: Any, is_on_card: bool) -> Any:
    """It is a node of Dynamo's graph, and nothing in Inductor's."""
    return tensor


def _is_on_host(tensor: object) -> bool:
    with torch._C.DisableTorchFunction():
        return tensors.are_on_host([tensor])


def _find_sides(graph: Any, attribute: Callable[[str], Any], outer: Any = None) -> None:
    """Gives a side to each node that has tensors. The inputs of an operator's body are nodes of the outer graph."""
    for node in graph.nodes:
        if _SIDE not in node.meta:
            node.meta[_SIDE] = _side_of(node, attribute, outer)


def _side_of(node: Any, attribute: Callable[[str], Any], outer: Any) -> Side | None:
    value = node.meta.get("example_value")
    if node.target is _mark:
        return Side.CARD if node.args[1] else Side.HOST
    if node.op == "get_attr":
        held = attribute(node.target)
        if isinstance(held, torch.fx.GraphModule):
            nodes = [own for body in held.modules() if hasattr(body, "graph") for own in body.graph.nodes]
            return Side.CARD if any(own.target is _mark and own.args[1] for own in nodes) else None
        return Side.HOST if _is_on_host(held) else Side.CARD
    if not isinstance(value, torch.Tensor | list | tuple):
        return None
    if node.op != "placeholder":
        return Side.CARD if any(own.meta[_SIDE] is Side.CARD for own in node.all_input_nodes) else Side.HOST
    if given := node.meta.get("grapharg"):
        return Side.HOST if given.pass_arg_as_tensor or _is_on_host(given.example) else Side.CARD
    same = [own.meta.get(_SIDE) for own in (outer.nodes if outer else ()) if own.meta.get("example_value") is value]
    return same[-1] if same else Side.CARD


def install(dynamo: Any, activation: Activation) -> None:
    dynamo.allow_in_graph(_mark)
    _install_attributes(dynamo.variables, activation)
    _install_guard(dynamo.guards, activation)
    _install_backend(activation)
    activation.hooks.callback(torch.compiler.reset)


def _install_attributes(variables: Any, activation: Activation) -> None:
    """The program's code is told which tensors are on the card, so that it takes the branches that it would there."""
    kind, constant = TORCH.find(variables, "TensorVariable"), TORCH.find(variables, "ConstantVariable")
    for name in ("is_cuda", "device"):
        TORCH.find(kind, f"method_attr_{name}", "self", "tx")

    def tell(name: str, value: object) -> None:
        # With no answer, Dynamo asks the tensor itself.
        real = getattr(kind, f"method_attr_{name}", lambda tensor, tracer: None)

        def attribute(tensor: Any, tracer: Any) -> Any:
            module = tracer.f_globals.get("__name__", "")
            is_internal = module != __name__ and module.partition(".")[0] in ("torch", "triton", "gpusim")
            if is_internal or tensor.device is None or tensor.device.type != "cpu":
                return real(tensor, tracer)
            node, outer = tensor.as_proxy().node, tracer.output.root_tracer.graph
            _find_sides(outer, tracer.output.nn_modules.get)
            _find_sides(node.graph, tracer.output.nn_modules.get, outer)
            return real(tensor, tracer) if node.meta[_SIDE] is Side.HOST else constant.create(value)

        activation.hooks.set(kind, f"method_attr_{name}", attribute)

    tell("is_cuda", True)
    tell("is_cpu", False)
    tell("device", CARD)


def _install_guard(guards: Any, activation: Activation) -> None:
    builder = TORCH.find(guards, "GuardBuilder")
    match = TORCH.find(builder, "TENSOR_MATCH", "self", "guard", "value")

    @wraps(match)
    def match_with_side(own: Any, guard: Any, value: Any = None) -> None:
        match(own, guard, value)
        was_on_host = _is_on_host(own.get(guard))
        said = [f"{guard.name} is on the {'host' if was_on_host else 'card'}"]
        add = partial(own.get_guard_manager(guard).add_lambda_guard, lambda now: _is_on_host(now) == was_on_host, said)
        try:
            add(guard.user_stack)
        except TypeError:
            # torch 2.10 takes no stack.
            add()

    activation.hooks.set(builder, "TENSOR_MATCH", match_with_side)


def _install_backend(activation: Activation) -> None:
    """A graph with nothing on the card launches nothing, so it is left to torch's own operators."""
    backend = TORCH.find(torch, "_TorchCompileInductorWrapper")
    compile_graph = TORCH.find(backend, "__call__", "self", "model_", "inputs_")

    def compile_by_side(own: Any, module: Any, inputs: Any, **options: Any) -> Any:
        _find_sides(module.graph, lambda name: getattr(module, name, None))
        has_card = any(node.meta[_SIDE] is Side.CARD for node in module.graph.nodes)
        sides = [getattr(node, "meta", {}).get(_SIDE) for node in module.graph.output_node().args[0]]
        compiled = compile_graph(own, module, inputs, **options) if has_card else module.forward

        def run(*args: Any) -> Any:
            with nullcontext() if has_card else tensors.mode_on(activation):
                outputs = compiled(*args)
            tensors.put_on_sides(outputs, sides, args)
            return outputs

        return run

    activation.hooks.set(backend, "__call__", compile_by_side)
