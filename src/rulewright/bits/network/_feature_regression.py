"""In-context sparse regression on designed, supervised features.

1. An encoder maps (a, b) to features of each bit, independently of the rule.
2. Eight rounds of a learned optimizer fit regression weights to the examples. The weights predict each output bit from
   the features and from a neighbouring output bit.
3. For a query, those conditional predictions form two Markov chains along the bits, one in each direction. A scan
   computes each chain's marginals, and a gate combines the two.
"""

from collections.abc import Sequence
from typing import NamedTuple, final

import torch
from torch import Tensor, nn

from rulewright.bits.network._auxiliary_targets import ALL_TARGETS
from rulewright.bits.network._base import Network
from rulewright.bits.network._config import ROUND_COUNT
from rulewright.bits.network._encoder import Encoder, Features
from rulewright.bits.network._layers import scan_linear_recurrence, shift_bits
from rulewright.bits.network._weight_update import (
    DIRECTION_COUNT,
    TERM_COUNT,
    PerBitWeightUpdate,
    SharedWeightUpdate,
    UpdateStep,
    WeightUpdate,
)
from rulewright.errors import InputError
from rulewright.training import register_stored_names

_GATE_INPUT_SIZE = 9  # each direction's confidence, their agreement, five fit statistics and the query's novelty


class RegressionContext(NamedTuple):
    """The result of fitting the examples. The tensors of both `UpdateStep`s have a leading axis of rounds."""

    mean_input_bits: Tensor  # (bits, 1, 2)
    fit_statistics: Tensor  # (rounds, bits, rules, 5)
    shared_steps: UpdateStep
    per_bit_steps: UpdateStep


@final
class FeatureRegressionNetwork(Network):
    """The three feature counts exclude the features that auxiliary targets supervise."""

    name = "ours"
    encoder_names = ("encoder",)
    auxiliary_targets = ALL_TARGETS

    def __init__(
        self,
        hidden_size: int = 184,
        block_count: int = 3,
        left_feature_count: int = 8,
        right_feature_count: int = 24,
        per_bit_feature_count: int = 128,
    ) -> None:
        _validate_sizes(
            hidden_size, block_count, left=left_feature_count, right=right_feature_count, own=per_bit_feature_count
        )
        super().__init__()
        self.hidden_size = hidden_size
        self.block_count = block_count
        self.left_feature_count = left_feature_count
        self.right_feature_count = right_feature_count
        self.per_bit_feature_count = per_bit_feature_count

        self.encoder = Encoder(hidden_size, block_count, left_feature_count, right_feature_count, per_bit_feature_count)
        self.shared_update = SharedWeightUpdate()
        self.per_bit_update = PerBitWeightUpdate()
        self.output_gate = nn.Sequential(nn.Linear(_GATE_INPUT_SIZE, 24), nn.ReLU(), nn.Linear(24, DIRECTION_COUNT))
        register_stored_names(self, shared_update="shared", per_bit_update="by_bit", output_gate="trust")

    def predict_auxiliary_targets(self, inputs: Tensor) -> Tensor:
        return self.encoder.predict_auxiliary_targets(inputs).mT

    def encode_examples(self, inputs: Tensor, outputs: Tensor) -> RegressionContext:
        with torch.set_grad_enabled(self.backpropagate_through_examples and torch.is_grad_enabled()):
            features = self.encoder(inputs)
        return self.fit_features(features, inputs, outputs)

    def predict_queries(self, context: RegressionContext, queries: Tensor) -> Tensor:
        return self.predict_from_features(context, self.encoder(queries), queries)

    def fit_features(self, features: Features, inputs: Tensor, outputs: Tensor) -> RegressionContext:
        """Do the rest of `encode_examples`, given the `features` of `inputs`. There may be any number of features."""
        targets = outputs[:, :, None]  # (bits, rules, 1, examples)
        neighbours = _gather_neighbour_bits(outputs)  # (bits, rules, directions, examples)
        term_factors = torch.stack([torch.ones_like(neighbours), neighbours], dim=3)

        logits = torch.zeros_like(neighbours)
        shared_state = None
        per_bit_state = None
        fit_statistics = []
        shared_steps = []
        per_bit_steps = []
        for _ in range(ROUND_COUNT):
            step, logits, shared_state = self.shared_update(logits, targets, term_factors, features, shared_state)
            shared_steps.append(step)
            step, logits, per_bit_state = self.per_bit_update(logits, targets, term_factors, features, per_bit_state)
            per_bit_steps.append(step)
            fit_statistics.append(_compute_fit_statistics(logits.detach(), targets))

        # The extra 1 keeps each mean strictly inside (−1, 1), so that a query's novelty is finite.
        mean_input_bits = inputs.sum(1, keepdim=True) / (inputs.shape[1] + 1)
        return RegressionContext(
            mean_input_bits, torch.stack(fit_statistics), _stack_steps(shared_steps), _stack_steps(per_bit_steps)
        )

    def predict_from_features(self, context: RegressionContext, features: Features, queries: Tensor) -> Tensor:
        """Do the rest of `predict_queries`, given the `features` of `queries`."""
        conditional_logits = self._replay_steps(context, features)
        # (rounds, bits, rules, queries, directions)
        marginal_logits = compute_marginal_logits(conditional_logits.transpose(0, 1)).transpose(0, 1)
        gates = self._compute_gates(marginal_logits, context, queries)
        return (marginal_logits * 2 * gates).sum(-1)

    def _replay_steps(self, context: RegressionContext, features: Features) -> Tensor:
        """Apply the fitted steps to query features. Returns (rounds, bits, rules, directions, terms, queries)."""
        shared = context.shared_steps
        per_bit = context.per_bit_steps
        shared_sums = _apply_round_weights(self.shared_update, shared.weights, features)
        per_bit_sums = _apply_round_weights(self.per_bit_update, per_bit.weights, features)

        # A round is a shared step and then a per-bit step. Composed, they are one term of a linear recurrence.
        shared_deltas = shared_sums * (shared.step_size * per_bit.decay)[..., None]
        deltas = shared_deltas + per_bit_sums * per_bit.step_size[..., None]
        decays = (shared.decay * per_bit.decay)[..., None].expand_as(deltas)
        return scan_linear_recurrence(decays, deltas)

    def _compute_gates(self, marginal_logits: Tensor, context: RegressionContext, queries: Tensor) -> Tensor:
        """Return a weight in (0, 1) for each of `marginal_logits`."""
        confidence = marginal_logits.abs() / 4
        direction_agreement = (marginal_logits[..., :1] * marginal_logits[..., 1:] / 4).tanh()

        # A query with an input bit that is rare among the examples may be out of distribution.
        min_bit_frequency = (1 + queries * context.mean_input_bits).amin((0, 2))  # (queries,) in (0, 2)
        novelty = -min_bit_frequency[:, None].log()

        shape = (*marginal_logits.shape[:-1], -1)
        fit_statistics = context.fit_statistics[:, :, :, None].expand(shape)
        gate_inputs = torch.cat([confidence, direction_agreement, fit_statistics, novelty.expand(shape)], dim=-1)
        gate_logits: Tensor = self.output_gate(gate_inputs).float()
        return (gate_logits - 1).sigmoid()


def compute_marginal_logits(conditional_logits: Tensor) -> Tensor:
    """Marginalize the Markov chain along the bits in each direction.

    Args:
        conditional_logits: (bits, ..., directions, terms, rows) the intercept and slope of each bit's logit as a
            function of its neighbour. Direction 0 conditions on the bit below, and direction 1 on the bit above.

    Returns:
        (bits, ..., rows, directions) the unconditional logit of each bit.
    """
    intercepts, slopes = conditional_logits.unbind(-2)
    probability_after_zero = _flip_downward_chain(intercepts - slopes).sigmoid()
    probability_after_one = _flip_downward_chain(intercepts + slopes).sigmoid()
    # p[k] = p[k − 1] × P(1 | 1) + (1 − p[k − 1]) × P(1 | 0), which is linear in p[k − 1].
    probabilities = scan_linear_recurrence(probability_after_one - probability_after_zero, probability_after_zero)
    return _flip_downward_chain(probabilities).logit(1e-6).mT


def _flip_downward_chain(values: Tensor) -> Tensor:
    """Reverse the bits of direction 1 in (bits, ..., directions, rows), so that one scan serves both directions."""
    return torch.stack([values[..., 0, :], values[..., 1, :].flip(0)], dim=-2)


def _gather_neighbour_bits(outputs: Tensor) -> Tensor:
    """Stack the bit below and the bit above each bit on axis 2. Bits outside the word are 0, encoded as −1."""
    return torch.stack([shift_bits(outputs + 1, 1), shift_bits(outputs + 1, -1)], dim=2) - 1


def _compute_fit_statistics(logits: Tensor, targets: Tensor) -> Tensor:
    """Return (bits, rules, 5) on a log scale: each direction's error at the bit and over the word, and 1 / examples."""
    bit_errors = (-logits * targets).sigmoid().mean(-1) + 1e-4  # (bits, rules, directions)
    word_errors = bit_errors.mean(0).expand_as(bit_errors)
    inverse_example_count = torch.full_like(bit_errors[..., :1], 1 / targets.shape[-1])
    return torch.cat([bit_errors, word_errors, inverse_example_count], dim=-1).log() / 3 + 1


def _stack_steps(steps: Sequence[UpdateStep]) -> UpdateStep:
    return UpdateStep(
        weights=torch.stack([step.weights for step in steps]),
        step_size=torch.stack([step.step_size for step in steps]),
        decay=torch.stack([step.decay for step in steps]),
    )


def _apply_round_weights(update: WeightUpdate, weights: Tensor, features: Features) -> Tensor:
    """Apply the weights of all rounds in one product. Returns (rounds, bits, rules, directions, terms, rows)."""
    column_weights = weights.transpose(0, 1).flatten(1, -2)  # (groups, rounds × rules × columns, features)
    sums = update.apply_weights(column_weights, features)
    unflattened: Tensor = sums.unflatten(1, (ROUND_COUNT, -1, DIRECTION_COUNT, TERM_COUNT))
    return unflattened.transpose(0, 1)


def _validate_sizes(size: int, blocks: int, **feature_counts: int) -> None:
    """The parameters have the names that `learn` and model files use, so that the messages do too."""
    if not 4 <= size <= 1024 or size % 4 != 0:
        raise InputError(f"size must be in [4, 1024] and divisible by 4, got {size}")
    if not 1 <= blocks <= 16:
        raise InputError(f"blocks must be in [1, 16], got {blocks}")
    for name, count in feature_counts.items():
        if not 4 <= count <= 1024:
            raise InputError(f"{name} must be in [4, 1024], got {count}")
