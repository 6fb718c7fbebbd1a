"""One learned step of sparse logistic regression, which fits the encoder's features to a rule's examples.

Each output bit is predicted in two directions: conditioned on the bit below it, and on the bit above it. In each
direction the logit is `intercept + neighbour × slope`, and both terms are linear in the features. So a rule has four
columns of regression weights. These weights are activations; the parameters are those of a small recurrent controller
that chooses each step's sparsity and size.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, final

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright.bits.network._encoder import Features
from rulewright.training import register_stored_names

DIRECTION_COUNT = 2
TERM_COUNT = 2  # the intercept and the slope

_COLUMN_COUNT = DIRECTION_COUNT * TERM_COUNT
_STATISTIC_COUNT = 4
_CONTROL_COUNT = 3
_CONTROLLER_STATE_SIZE = 8
_CPU_CHUNK_TOKENS = 1024  # small enough for the products of errors and features to stay in the CPU cache


class UpdateStep(NamedTuple):
    """The update `logits ← decay × logits + step_size × (weights · features)`.

    A group is a set of bits with common weights: either the entire word or a single bit.
    """

    weights: Tensor  # (groups, rules, columns, features)
    step_size: Tensor  # (groups, rules, directions, 1)
    decay: Tensor  # (groups, rules, directions, 1)


class WeightUpdate(nn.Module, ABC):
    """The controller and update rule. A subclass defines which weights it updates."""

    group_axes: ClassVar[tuple[int, ...]]  # the axes of (bits, rules, directions, rows) that one group spans

    def __init__(self) -> None:
        super().__init__()
        self.controller = nn.Sequential(
            nn.Linear(_STATISTIC_COUNT + _CONTROLLER_STATE_SIZE, 32),
            nn.Tanh(),
            nn.Linear(32, _CONTROL_COUNT + _CONTROLLER_STATE_SIZE),
        )
        # The controls start at zero, so even the sign of the step has to be learned.
        for parameter in self.controller[-1].parameters():
            parameter.data[:_CONTROL_COUNT] = 0
        register_stored_names(self, controller="control")

    @staticmethod
    @abstractmethod
    def compute_gradient(errors: Tensor, features: Features) -> Tensor:
        """Map errors (bits, columns, rows) to the log-likelihood's gradient (groups, columns, features)."""

    @staticmethod
    @abstractmethod
    def apply_weights(weights: Tensor, features: Features) -> Tensor:
        """Map weights (groups, columns, features) to weighted sums of the features (bits, columns, rows)."""

    def forward(
        self, logits: Tensor, targets: Tensor, term_factors: Tensor, features: Features, controller_state: Tensor | None
    ) -> tuple[UpdateStep, Tensor, Tensor]:
        """Take one step on the examples.

        Args:
            logits: (bits, rules, directions, rows) the current predictions.
            targets: (bits, rules, 1, rows) the output bits, ±1.
            term_factors: (bits, rules, directions, terms, rows) 1 for the intercept and the neighbour for the slope.
            features: The encoded example inputs.
            controller_state: The state from the previous round, or None in the first.

        Returns:
            The step, the updated logits and the new controller state.
        """
        rule_count = logits.shape[1]
        dtype = features.per_bit.dtype

        # The gradient of the log-likelihood with respect to the weights.
        error_probabilities = (-logits * targets).sigmoid()
        errors = error_probabilities * targets
        column_errors = (errors[:, :, :, None] * term_factors).flatten(1, 3).to(dtype)
        gradient = self.compute_gradient(column_errors, features)
        group_count = len(gradient)
        gradient = gradient.view(group_count, rule_count, DIRECTION_COUNT, -1)

        # The controller chooses the step from summary statistics.
        max_gradient = gradient.detach().abs().amax(-1, keepdim=True).float() + 1e-4
        statistics = self._compute_statistics(max_gradient, error_probabilities.detach())
        with torch.autocast(logits.device.type, enabled=False):
            if controller_state is None:
                controller_state = statistics.new_zeros(*statistics.shape[:-1], _CONTROLLER_STATE_SIZE)
            controls = self.controller(torch.cat([statistics, controller_state], dim=-1))
        threshold_control, step_control, decay_control, controller_state = controls.split(
            [1, 1, 1, _CONTROLLER_STATE_SIZE], dim=-1
        )

        # Soft thresholding keeps only the features whose gradient is close to the largest.
        inverse_threshold = (1.05 + (-threshold_control).exp()) / max_gradient
        weights = functional.softshrink(gradient * inverse_threshold.to(dtype), 1.0)
        column_weights = _truncate_gradient(weights, features).view(group_count, _COLUMN_COUNT * rule_count, -1)
        term_deltas = self.apply_weights(column_weights, features).view(term_factors.shape)
        logit_deltas = (term_deltas * term_factors).sum(3)

        # Each control scales a Newton-like step (slope / curvature), so that correlated features do not overshoot.
        step_numerator = 4 * step_control.tanh() * self._sum_groups(errors * logit_deltas)
        step_size = step_numerator / (self._sum_groups(error_probabilities * logit_deltas.square()) + 1e-3)
        decay_numerator = 2 * decay_control.tanh() * self._sum_groups(errors * logits)
        decay = 1 + decay_numerator / (self._sum_groups(error_probabilities * logits.square()) + 1)

        step = UpdateStep(weights.view(group_count, rule_count, _COLUMN_COUNT, -1), step_size, decay)
        updated_logits = _truncate_gradient(decay * logits + step_size * logit_deltas, features)
        return step, updated_logits, controller_state.tanh()

    def _compute_statistics(self, max_gradient: Tensor, error_probabilities: Tensor) -> Tensor:
        """Return the controller's inputs (groups, rules, directions, 4), on a log scale centred near 0."""
        error_sum = self._sum_groups(error_probabilities) + 1e-3
        error_norm = self._sum_groups(error_probabilities.square()).sqrt() + 1e-4
        sample_count = torch.full_like(error_sum, error_probabilities.numel() / error_sum.numel())
        signal_to_noise = max_gradient / error_norm
        mean_error = error_sum / sample_count
        max_correlation = max_gradient / error_sum
        return torch.cat([signal_to_noise / 4, mean_error, max_correlation, sample_count / 300], dim=-1).log() / 2

    def _sum_groups(self, values: Tensor) -> Tensor:
        return values.sum(self.group_axes, keepdim=True)


def _truncate_gradient(values: Tensor, features: Features) -> Tensor:
    """Detach `values`, unless gradients are to reach the encoder through the examples.

    The controller then learns from a step's effect on the queries, and not from its effect on later rounds.
    """
    return values if features.per_bit.requires_grad else values.detach()


@final
class SharedWeightUpdate(WeightUpdate):
    """Updates the weights on products of a left and a right feature, which are common to all bits."""

    group_axes = (0, -1)

    @staticmethod
    def compute_gradient(errors: Tensor, features: Features) -> Tensor:
        errors = errors.transpose(0, 1).flatten(1)  # (columns, bits × rows)
        chunk_size = _CPU_CHUNK_TOKENS if errors.is_cpu else errors.shape[1]
        chunks = zip(
            errors.split(chunk_size, dim=1),
            features.left.split(chunk_size, dim=1),
            features.right.split(chunk_size, dim=0),
            strict=True,
        )
        chunk_gradients = (
            ((chunk_errors[:, None] * left).flatten(0, 1) @ right).float() for chunk_errors, left, right in chunks
        )
        gradient: Tensor = sum(chunk_gradients, start=next(chunk_gradients))
        return gradient.view(1, len(errors), -1).to(errors.dtype)

    @staticmethod
    def apply_weights(weights: Tensor, features: Features) -> Tensor:
        left, right, per_bit = features
        weights = weights.reshape(-1, len(left), right.shape[1])  # (columns, left features, right features)
        column_count = len(weights)
        if weights.is_cpu and not weights.requires_grad:
            # The weights are sparse, so skip each left feature that has none in a column.
            column_indices, left_indices = weights.any(2).nonzero().T
            terms = (weights[column_indices, left_indices] @ right.T).mul_(left[left_indices])
            sums = torch.zeros(column_count, len(right)).index_add_(0, column_indices, terms.float()).to(terms)
        else:
            right_sums = (weights.flatten(0, 1) @ right.T).view(column_count, *left.shape)
            sums = (right_sums * left).sum(1)
        width, row_count = per_bit.shape[:2]
        return sums.view(column_count, width, row_count).transpose(0, 1)


@final
class PerBitWeightUpdate(WeightUpdate):
    """Updates each bit's separate weights on its per-bit features."""

    group_axes = (-1,)

    @staticmethod
    def compute_gradient(errors: Tensor, features: Features) -> Tensor:
        return errors @ features.per_bit

    @staticmethod
    def apply_weights(weights: Tensor, features: Features) -> Tensor:
        return weights @ features.per_bit.mT
