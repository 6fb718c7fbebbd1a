"""Training a network end to end, on newly sampled rules at every step."""

from pathlib import Path
from random import Random
from typing import final

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from rulewright import training
from rulewright.bits._sampling import sample_mixed_inputs, sample_uniform_inputs
from rulewright.bits.network._base import Network
from rulewright.bits.network._config import TrainingConfig
from rulewright.bits.network._episodes import (
    EpisodeBatch,
    evaluate_rules,
    parse_rule,
    sample_training_inputs,
    sample_training_rule,
)
from rulewright.bits.network._inference import predict_outputs
from rulewright.bits.network._model import (
    serialize_network,
    serialize_run_settings,
)
from rulewright.bits.network._optimization import build_optimizer
from rulewright.bits.network._rule_families import RULE_FAMILIES
from rulewright.bits.network._splits import VALIDATION_SPLIT
from rulewright.io.model_file import ModelFile
from rulewright.io.plots import plot_bars

# Each step samples uniformly from these, so a repeated value is more likely.
_NARROW_WIDTHS = (6, 7, 8, 8, 9, 10, 12)
_WIDE_WIDTHS = (14, 16, 16, 20, 24, 28, 32, 32)
_EXAMPLE_COUNTS = (20, 48, 64, 96, 96, 128, 128, 192, 999)

_MAX_EXAMPLE_TOKENS = 3000  # examples × width
_ERROR_RATE_SMOOTHING = 0.02  # the weight of one episode in its family's moving average

_VALIDATION_WIDTH = 16
_VALIDATION_EXAMPLE_COUNT = 256
_VALIDATION_QUERY_COUNT = 16


@final
class RuleInferenceTask(training.Task):
    checkpoint_every = 500

    def __init__(self, network: Network, config: TrainingConfig) -> None:
        self._network = network
        self._config = config
        self._global_batch_size = training.get_global_batch_size(config.batch_size)
        self.steps = config.steps
        self.settings = serialize_run_settings(network, config)

        network.backpropagate_through_examples = config.backpropagate_through_examples
        network.training_round_count = config.round_count
        for name, parameter in network.named_parameters():
            parameter.requires_grad_(config.train_encoder or not name.startswith("encoder."))
        self._optimizer = build_optimizer(network, config)

        # (families, 2) moving averages of the word and bit error rates, in a module so that checkpoints include them.
        self._error_rates = nn.Buffer(torch.full((len(RULE_FAMILIES), 2), 0.5))
        sampler_state = nn.Module()
        sampler_state.failures = self._error_rates
        self.parts = {"network": network, "optimiser": self._optimizer, "record": sampler_state}

        self._graphed_query_backward = training.CudaGraphFunction(self._backpropagate_query_loss)
        self._graphed_auxiliary_backward = training.CudaGraphFunction(self._backpropagate_auxiliary_loss)

    def run_step(self, step: int, generator: torch.Generator) -> training.Metrics:
        seed = int(torch.randint(2**62, (), generator=generator))
        self._network.zero_grad(set_to_none=False)  # CUDA graphs need the gradients at fixed addresses.
        if self._config.use_auxiliary_loss and self._network.auxiliary_targets:
            self._graphed_auxiliary_backward(*self._to_bit_tensors(self._sample_auxiliary_batch(seed)))

        # Every process samples the same batch, and trains on its own shard of the rules.
        family_indices, batch = self._sample_batch(step, seed)
        inputs, targets = self._to_bit_tensors(batch)
        local_targets = training.get_local_shard(targets.transpose(0, 1)).transpose(0, 1)
        local_metrics = self._graphed_query_backward(inputs, local_targets)
        self._optimizer.apply_gradients(step)

        rule_metrics = training.all_gather(local_metrics).cpu()
        for family_index, error_rates in zip(family_indices, rule_metrics[:, 1:], strict=True):
            self._error_rates[family_index].lerp_(error_rates, _ERROR_RATE_SMOOTHING)
        return {
            "loss": rule_metrics[:, 0].mean().item(),
            "training accuracy": 1 - self._error_rates[:, 0].mean().item(),
        }

    def compute_validation_metrics(self) -> training.Metrics:
        row_count = _VALIDATION_QUERY_COUNT + _VALIDATION_EXAMPLE_COUNT
        inputs = sample_uniform_inputs(np.random.default_rng(0), 2, row_count, _VALIDATION_WIDTH)
        rules = [parse_rule(text, _VALIDATION_WIDTH) for text in VALIDATION_SPLIT.all_rules]
        outputs = evaluate_rules(rules, inputs).outputs

        queries, example_inputs = np.hsplit(inputs, [_VALIDATION_QUERY_COUNT])
        expected, example_outputs = np.hsplit(outputs, [_VALIDATION_QUERY_COUNT])
        predictions, _ = predict_outputs(self._network, example_inputs, example_outputs, queries, _VALIDATION_WIDTH)
        return {"development accuracy": float((predictions == expected).mean())}

    def to_model_file(self) -> ModelFile:
        return serialize_network(self._network)

    def write_preview(self, path: Path) -> None:
        accuracies = dict(zip(RULE_FAMILIES, (1 - self._error_rates[:, 0]).tolist(), strict=True))
        plot_bars(path, accuracies, "exact-match accuracy in recent training episodes")

    def _to_bit_tensors(self, batch: EpisodeBatch) -> tuple[Tensor, Tensor]:
        """Return inputs (bits, rows, 2) and targets (bits, rules, rows)."""
        inputs = self._network.to_bit_tensor(batch.inputs.T, batch.width)
        targets = self._network.to_bit_tensor(batch.outputs, batch.width)
        return inputs, targets

    def _backpropagate_query_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """Accumulate gradients, and return (rules, 3): the loss, the word error rate and the bit error rate.

        The first `query_count` rows are the queries, and the rest are the examples.
        """
        query_count = self._config.query_count
        with training.autocast_bf16(inputs.device):
            logits = self._network(inputs[:, query_count:], targets[..., query_count:], inputs[:, :query_count])
        margins = logits * targets[..., :query_count]  # (rounds, bits, rules, queries)

        # Every round is supervised, with a weight that grows quadratically.
        round_weights = torch.arange(1, len(logits) + 1, device=inputs.device) ** 2
        losses = (round_weights / round_weights.sum()) @ softplus(-margins).mean((1, 3))
        losses.mean().backward()

        bit_errors = (margins[-1].detach() <= 0).float()
        word_error_rates = bit_errors.amax(0).mean(-1)
        return torch.stack([losses.detach(), word_error_rates, bit_errors.mean((0, 2))], dim=1)

    def _backpropagate_auxiliary_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        loss = softplus(-self._network.predict_auxiliary_targets(inputs) * targets).mean()
        loss.backward()
        return loss.detach()

    def _sample_auxiliary_batch(self, seed: int) -> EpisodeBatch:
        rng = np.random.default_rng(seed + 1)
        width = int(rng.choice(_NARROW_WIDTHS + _WIDE_WIDTHS))
        row_count = 3 * self._config.query_count // 2
        uniform_inputs = sample_uniform_inputs(rng, 2, row_count, width)
        mixed_inputs = sample_mixed_inputs(rng, 2, row_count, width)
        rules = [parse_rule(text, width) for text in self._network.auxiliary_targets]
        return evaluate_rules(rules, np.hstack([uniform_inputs, mixed_inputs]))

    def _sample_batch(self, step: int, seed: int) -> tuple[list[int], EpisodeBatch]:
        """Return the index of each rule's family, and the rules' episodes."""
        config = self._config
        random = Random(seed)
        wide_fraction = config.wide_fraction
        if config.use_decay and step > 0.75 * config.steps:
            wide_fraction *= 2
        width = random.choice(_WIDE_WIDTHS if random.random() < wide_fraction else _NARROW_WIDTHS)
        example_count = min(random.choice(_EXAMPLE_COUNTS), _MAX_EXAMPLE_TOKENS // width, config.max_example_count)
        inputs = sample_training_inputs(np.random.default_rng(seed), config.query_count, example_count, width)

        family_names = list(RULE_FAMILIES)
        family_weights = self._compute_family_weights()
        family_indices = random.choices(range(len(family_names)), family_weights, k=self._global_batch_size)
        rules = [sample_training_rule(family_names[index], width, random) for index in family_indices]
        return family_indices, evaluate_rules(rules, inputs)

    def _compute_family_weights(self) -> list[float]:
        """Favour families that still have word errors, unless their bits are barely better than chance."""
        if not self._config.use_adaptive_sampling:
            return [1.0] * len(RULE_FAMILIES)
        word_error_rates, bit_error_rates = self._error_rates.unbind(1)
        learnability = 1 - 1.6 * bit_error_rates.clamp(max=0.5)
        return (0.15 + word_error_rates * learnability).tolist()
