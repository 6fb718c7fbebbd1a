"""The interface of a fused engine, and the weight layout that it receives."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn.functional import pad

from rulewright.neural._config import FILTER_COUNT, Design

DEFAULT_TAPE_BYTES = 1 << 30


class PaddedWeights(NamedTuple):
    """Input axes before output axes, zero-padded to C channels and H hidden units, and zero into frozen channels."""

    filters: Tensor  # (3, 9, C)
    hidden_weight: Tensor  # (3, C, H)
    hidden_bias: Tensor  # (H,)
    output_weight: Tensor  # (H, C)
    output_bias: Tensor  # (C,)


def pad_weights(
    config: Design, filters: Tensor, hidden_layer: nn.Linear, output_layer: nn.Linear, padded_sizes: tuple[int, int]
) -> PaddedWeights:
    """Rearrange the parameters with differentiable operations, so autograd maps an engine's gradients back to them."""
    channel_count, hidden_count = padded_sizes
    channel_padding = (0, channel_count - config.channels)
    hidden_padding = (0, hidden_count - config.hidden)
    output_padding = (0, channel_count - config.writable_channels)
    return PaddedWeights(
        filters=pad(filters.flatten(2).transpose(1, 2), channel_padding),
        hidden_weight=pad(hidden_layer.weight.T.unflatten(0, (FILTER_COUNT, -1)), hidden_padding + channel_padding),
        hidden_bias=pad(hidden_layer.bias, hidden_padding),
        output_weight=pad(output_layer.weight[: config.writable_channels].T, output_padding + hidden_padding),
        output_bias=pad(output_layer.bias[: config.writable_channels], output_padding),
    )


class Engine(ABC):
    """Runs rollouts under one set of weights. States and their gradients are (batch, height, width, channels)."""

    @abstractmethod
    def __init__(self, config: Design, weights: PaddedWeights, low_precision: bool) -> None: ...

    @staticmethod
    @abstractmethod
    def get_padded_sizes(config: Design) -> tuple[int, int]:
        """Return the numbers of channels and hidden units that the engine computes with."""

    def get_max_tape_bytes(self) -> int:
        """Return the memory budget for recorded states. Earlier steps are recomputed in the backward pass."""
        return DEFAULT_TAPE_BYTES

    @abstractmethod
    def run_forward(
        self, initial_state: Tensor, keys: Tensor, steps: int, record_tape: bool, share_cells: bool
    ) -> tuple[Tensor, Any]:
        """Return the final state and, if `record_tape` is set, the tape that `run_backward` needs.

        `share_cells` promises that the gradient of `initial_state` is not needed, so cells that are equal in all
        samples may be computed once.
        """

    @abstractmethod
    def run_backward(self, tape: Any, grad_final_state: Tensor) -> tuple[Tensor, PaddedWeights]:
        """Return the gradients of the initial state and of the weights."""
