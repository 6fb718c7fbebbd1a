"""Whether a fused engine would compute the same as the reference step.

An engine reads the weights and runs the built-in rule on raw memory. It calls none of the module's methods, layers or
hooks, and supports only reverse-mode differentiation.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.nn.utils import parametrize

from rulewright.neural._config import FILTER_COUNT, Design

Methods = Sequence[Callable[..., Any]]

_LINEAR_METHODS: Methods = (nn.Linear.forward,)


def find_unmet_requirement(automaton: nn.Module, config: Design, rule_methods: Methods, state: Tensor) -> str | None:
    """Return a requirement of all fused engines that this call does not meet, as a noun phrase, or None.

    Args:
        automaton: An `Automaton`, which may be subclassed or modified.
        config: Its configuration.
        rule_methods: The original functions of the methods that an engine replaces.
        state: The initial state.
    """
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active() or torch._C._is_tracing():
        return "a call outside torch.compile, torch.export, torch.func transforms and torch.jit.trace"
    if method_name := _find_replaced_method(automaton, rule_methods):
        return f"the built-in rule, but {method_name} is overridden"
    if parametrize.is_parametrized(automaton):
        return "filters without a parametrization"
    for layer_name in ("hidden_layer", "output_layer"):
        layer = getattr(automaton, layer_name)
        if type(layer) is not nn.Linear or layer.bias is None or _find_replaced_method(layer, _LINEAR_METHODS):
            return f"{layer_name} to be an unmodified nn.Linear with a bias, got {type(layer).__name__}"
        if _has_hooks(layer):
            return f"{layer_name} to have no hooks"
    return _find_tensor_requirement(automaton, config, state)


def _find_replaced_method(module: nn.Module, methods: Methods) -> str | None:
    """Return the name of a method that a subclass, a patch of the class or an instance attribute replaces."""
    for function in methods:
        name = function.__name__
        if name in vars(module) or getattr(type(module), name) is not function:
            return name
    return None


def _has_hooks(layer: nn.Module) -> bool:
    """PyTorch has no public API for this. `nn.Module.__call__` makes the same test."""
    hooks = (layer._forward_pre_hooks, layer._forward_hooks, layer._backward_pre_hooks, layer._backward_hooks)
    return any(hooks) or bool(nn.modules.module._has_any_global_hook())


def _find_tensor_requirement(automaton: Any, config: Design, state: Tensor) -> str | None:
    tensors_and_shapes = {
        "state": (state, tuple(state.shape)),
        "filters": (automaton.filters, (FILTER_COUNT, config.channels, 3, 3)),
        "hidden_layer.weight": (automaton.hidden_layer.weight, (config.hidden, FILTER_COUNT * config.channels)),
        "hidden_layer.bias": (automaton.hidden_layer.bias, (config.hidden,)),
        "output_layer.weight": (automaton.output_layer.weight, (config.channels, config.hidden)),
        "output_layer.bias": (automaton.output_layer.bias, (config.channels,)),
    }
    for name, (tensor, expected_shape) in tensors_and_shapes.items():
        if type(tensor) not in (Tensor, nn.Parameter):
            return f"{name} to be a plain tensor, got {type(tensor).__name__}"
        if (tensor.dtype, tensor.shape, tensor.device) != (torch.float32, expected_shape, state.device):
            return (
                f"{name} to be float32 of shape {expected_shape} on {state.device}, "
                f"got {tensor.dtype} of shape {tuple(tensor.shape)} on {tensor.device}"
            )
        if forward_ad.unpack_dual(tensor).tangent is not None:
            return f"{name} to have no forward-mode tangent"
    if automaton.filters.requires_grad and not config.learned_perception:
        return "learned_perception=True to compute the gradient of filters"
    return None
