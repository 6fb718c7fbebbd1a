"""Layers that operate along the bits of a word. Tokens are (bits, ..., channels), least significant bit first."""

from typing import Any, final

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright.training import register_stored_names

MAX_WIDTH = 32


def normalize_tokens(tokens: Tensor) -> Tensor:
    """Apply layer normalization over the channels, with no learned scale or bias."""
    return functional.layer_norm(tokens, tokens.shape[-1:])


def shift_bits(tokens: Tensor, offset: int) -> Tensor:
    """Move the token at bit k to bit k + `offset`, filling with zeros."""
    return functional.pad(tokens, (0, 0) * (tokens.ndim - 1) + (offset, -offset))


@final
class SwiGlu(nn.Module):
    """A feed-forward layer with a SiLU-gated hidden layer."""

    def __init__(self, input_size: int, hidden_size: int, output_size: int) -> None:
        super().__init__()
        self.input_layer = nn.Linear(input_size, 2 * hidden_size)
        self.output_layer = nn.Linear(hidden_size, output_size)
        register_stored_names(self, input_layer="first", output_layer="second")

    def forward(self, tokens: Tensor) -> Tensor:
        gates, values = self.input_layer(tokens).chunk(2, dim=-1)
        output: Tensor = self.output_layer(functional.silu(gates) * values)
        return output


def scan_linear_recurrence(gates: Tensor, values: Tensor) -> Tensor:
    """Return states[k] = gates[k] × states[k − 1] + values[k] along the first axis, where states[0] = values[0]."""
    return _LinearRecurrence.apply(gates, values)  # type: ignore[no-any-return]


@final
class _LinearRecurrence(torch.autograd.Function):
    """The scan as a single autograd node, so that both passes can work in place."""

    @staticmethod
    def forward(context: Any, gates: Tensor, values: Tensor) -> Tensor:
        states = values.clone()
        for index in range(1, len(states)):
            states[index].addcmul_(gates[index], states[index - 1])
        context.save_for_backward(gates, states)
        return states

    @staticmethod
    def backward(context: Any, grad_states: Tensor) -> tuple[Tensor, Tensor]:
        gates, states = context.saved_tensors
        grad_values = grad_states.clone()
        for index in range(len(states) - 1, 0, -1):
            grad_values[index - 1].addcmul_(gates[index], grad_values[index])
        grad_gates = grad_values * shift_bits(states, 1)
        return grad_gates, grad_values
