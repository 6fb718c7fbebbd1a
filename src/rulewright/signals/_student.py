"""The published student network, and the Jacobian of its rollouts."""

from functools import partial
from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from rulewright.signals._equations import Medium, compute_neighbour_mean, roll_out
from rulewright.training import register_stored_names

_INPUT_SIZE = 2  # The state and the neighbour mean.
_HIDDEN_SIZE = 8


@final
class Student(nn.Module):
    """A 2 → 8 → 1 tanh network with 24 weights. It has no biases, so a field of zeros stays zero."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden_layer = nn.Linear(_INPUT_SIZE, _HIDDEN_SIZE, bias=False)
        self.output_layer = nn.Linear(_HIDDEN_SIZE, 1, bias=False)
        register_stored_names(self, hidden_layer="first", output_layer="second")

    def forward(self, state: Tensor, neighbour_mean: Tensor) -> Tensor:
        """Return the update for `state` and `neighbour_mean`. All three have the same shape."""
        weights = torch.cat([self.hidden_layer.weight.flatten(), self.output_layer.weight[0]])
        return compute_update(weights, state, neighbour_mean)

    @torch.no_grad()
    def apply_to_arrays(self, state: NDArray[np.float32], neighbour_mean: NDArray[np.float32]) -> NDArray[np.float32]:
        """Evaluate `forward` on NumPy arrays. This method is the `rule` to pass to `Field` or `Pair`."""
        weight = self.hidden_layer.weight
        update: Tensor = self(torch.tensor(state).to(weight), torch.tensor(neighbour_mean).to(weight))
        return update.cpu().numpy()


def compute_update(weights: Tensor, state: Tensor, neighbour_mean: Tensor) -> Tensor:
    """Evaluate the student as a function of `weights` (24,), its flattened parameters."""
    hidden_weight, output_weight = _split_weights(weights)
    inputs = torch.stack([state.flatten(), neighbour_mean.flatten()])  # (2, cell_count)
    hidden = (hidden_weight @ inputs).tanh()  # (8, cell_count)
    return (output_weight @ hidden).view_as(state)


def compute_rollout_jacobian(weights: Tensor, initial_state: Tensor, tick_count: int, medium: Medium) -> list[Tensor]:
    """Differentiate a rollout of the student with respect to `weights` (24,), in forward mode.

    Returns:
        For each tick from 0 to `tick_count`, the derivative of the field, of shape (24, *initial_state.shape).
    """
    fields = roll_out(initial_state, tick_count, medium, partial(compute_update, weights))
    jacobians = [initial_state.new_zeros(len(weights), *initial_state.shape)]
    for tick in range(tick_count):
        neighbour_mean = compute_neighbour_mean(fields[: tick + 1], medium)
        grad_weights, grad_state, grad_mean = _compute_update_gradients(weights, fields[tick], neighbour_mean)

        # Chain rule, in place. The neighbour mean is linear, so its Jacobian is the neighbour mean of the Jacobians.
        jacobian = grad_weights.addcmul_(1 + grad_state, jacobians[-1])
        jacobian.addcmul_(grad_mean, compute_neighbour_mean(jacobians, medium))

        is_unclamped = fields[tick + 1].abs() < 1
        jacobians.append(jacobian.mul_(is_unclamped))
    return jacobians


def _split_weights(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Return views of the hidden layer's weights (8, 2) and the output layer's weights (8,)."""
    hidden_weight_count = _HIDDEN_SIZE * _INPUT_SIZE
    return weights[:hidden_weight_count].view(_HIDDEN_SIZE, _INPUT_SIZE), weights[hidden_weight_count:]


def _compute_update_gradients(weights: Tensor, state: Tensor, neighbour_mean: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return each cell's gradient of `compute_update` for the weights (24, *state.shape), the state and the mean."""
    hidden_weight, output_weight = _split_weights(weights)
    inputs = torch.stack([state.flatten(), neighbour_mean.flatten()])  # (2, cell_count)
    hidden = (hidden_weight @ inputs).tanh()  # (8, cell_count)

    grad_preactivation = output_weight[:, None] * (1 - hidden * hidden)  # (8, cell_count)
    grad_state, grad_mean = (hidden_weight.T @ grad_preactivation).view(_INPUT_SIZE, *state.shape)
    grad_hidden_weight = (grad_preactivation[:, None] * inputs).flatten(0, 1)  # (16, cell_count)
    grad_weights = torch.cat([grad_hidden_weight, hidden]).view(-1, *state.shape)
    return grad_weights, grad_state, grad_mean
