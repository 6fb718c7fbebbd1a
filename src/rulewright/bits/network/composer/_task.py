"""Training the router on newly sampled rules at every step."""

from random import Random
from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rulewright import training
from rulewright.bits._sampling import sample_uniform_inputs
from rulewright.bits.formulas import Term
from rulewright.bits.network._config import TrainingConfig
from rulewright.bits.network._episodes import sample_training_inputs
from rulewright.bits.network._grammar import GRAMMAR_WIDTH
from rulewright.bits.network._model import serialize_network, serialize_run_settings
from rulewright.bits.network._optimization import build_optimizer
from rulewright.bits.network.composer._episodes import sample_terms
from rulewright.bits.network.composer._loss import compute_loss
from rulewright.bits.network.composer._network import ComposerNetwork
from rulewright.bits.network.composer._rollout import MAX_EXAMPLE_COUNT
from rulewright.io.model_file import ModelFile

# Each step samples uniformly from these, so a repeated value is more likely.
_WIDTHS = (8, 12, 16, 16, 24, *[32] * 11)
_EXAMPLE_COUNTS = (20, 48, *[MAX_EXAMPLE_COUNT] * 14)

_VALIDATION_RULE_COUNT = 400


@final
class RouterTask(training.Task):
    """Both accuracies are the fraction of the rules that some register equals, without the regression's help."""

    checkpoint_every = 250

    def __init__(self, network: ComposerNetwork, config: TrainingConfig) -> None:
        self._network = network
        self._batch_size = config.batch_size
        self._optimizer = build_optimizer(network.router, config)
        self._validation_terms: list[Term] = []
        self.steps = config.steps
        self.settings = serialize_run_settings(network, config)
        self.parts = {"router": network.router, "optimiser": self._optimizer}

    def run_step(self, step: int, generator: torch.Generator) -> training.Metrics:
        # Each process samples its own rules.
        seeds = torch.randint(2**62, (training.get_global_batch_size(1),), generator=generator)
        seed = int(training.get_local_shard(seeds))
        random = Random(seed)
        width = random.choice(_WIDTHS)
        terms = sample_terms(random, self._batch_size, width, "training")
        inputs = sample_training_inputs(np.random.default_rng(seed), 0, random.choice(_EXAMPLE_COUNTS), width)
        loss, accuracy = self._compute_loss(terms, inputs, width)
        self._optimizer.step(loss, step)
        mean_loss, mean_accuracy = training.all_gather(loss.new_tensor([[loss.item(), accuracy]])).mean(0).tolist()
        return {"loss": mean_loss, "training accuracy": mean_accuracy}

    @torch.no_grad()
    def compute_validation_metrics(self) -> training.Metrics:
        if not self._validation_terms:
            self._validation_terms = sample_terms(Random(0), _VALIDATION_RULE_COUNT, GRAMMAR_WIDTH, "development")
        inputs = sample_uniform_inputs(np.random.default_rng(0), 2, MAX_EXAMPLE_COUNT, GRAMMAR_WIDTH)
        _, accuracy = self._compute_loss(self._validation_terms, inputs, GRAMMAR_WIDTH)
        return {"development accuracy": accuracy}

    def to_model_file(self) -> ModelFile:
        return serialize_network(self._network)

    def _compute_loss(self, terms: list[Term], inputs: NDArray[np.uint64], width: int) -> tuple[Tensor, float]:
        return compute_loss(self._network.router, self._network.wiring, terms, inputs.astype(np.uint32), width)
