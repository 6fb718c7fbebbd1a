"""Fitting a small architecture exactly to a rule with 3 or 4 states, whose neighbourhoods exceed one batch."""

import hashlib
from pathlib import Path
from typing import final

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from rulewright import training
from rulewright.io.model_file import ModelFile
from rulewright.life._enumeration import compute_count_classes, compute_next_states, enumerate_neighbourhoods
from rulewright.life._model import serialize_network
from rulewright.life.networks._architectures import Bert, Mlp, Stencil
from rulewright.life.networks._base import Network
from rulewright.life.networks._render import draw_neighbourhood_chart
from rulewright.life.networks._tasks import TARGET_MARGIN, group_parameters

_DEFAULT_STEPS = 4000
_SAMPLE_COUNT = 384
_HARD_EXAMPLE_COUNT = 128
_CHECK_INTERVAL = 100
_CHECK_BATCH_SIZE = 2048


@final
class ManyStateTask(training.Task):
    """SOAP on sampled neighbourhoods, until the margin of every neighbourhood reaches `TARGET_MARGIN`.

    Uniform samples would almost never have eight equal neighbours, so each combination of neighbour counts is equally
    likely. All neighbourhoods are checked at intervals, and those with the smallest margins join every later batch.
    """

    checkpoint_every = 200

    def __init__(self, network: Network, steps: int | None) -> None:
        rule = network.rule
        self.network = network
        self.steps = _DEFAULT_STEPS if steps is None else steps
        next_states = compute_next_states(rule)
        self.settings = {
            "rule": str(rule),
            "table": hashlib.sha256(next_states.tobytes()).hexdigest()[:16],  # Different tables can have one name.
            "net": network.name,
            "recipe": "exact",
            "steps": self.steps,
        }
        device = next(network.parameters()).device
        self._neighbourhoods = torch.tensor(enumerate_neighbourhoods(rule.states), dtype=torch.float32, device=device)
        self._targets = torch.tensor(next_states, dtype=torch.int64, device=device)

        classes = compute_count_classes(rule.states)
        self._sorted_indices = torch.tensor(np.argsort(classes, stable=True))
        self._class_sizes = torch.tensor(np.bincount(classes))
        self._class_starts = self._class_sizes.cumsum(0) - self._class_sizes
        is_permutation_invariant = isinstance(network, Stencil) and not network.use_offsets
        self._checked_indices = self._sorted_indices[self._class_starts if is_permutation_invariant else ...]
        self._hard_examples = nn.Module()
        self._hard_examples.indices = nn.Buffer(torch.zeros(_HARD_EXAMPLE_COUNT, dtype=torch.int64))
        self._is_exact = False

        if isinstance(network, Bert):
            network.block.rescale_initial_weights()
        optimizer = training.Soap(group_parameters(network), betas=(0.9, 0.99))
        learning_rate = 2e-2 if isinstance(network, Mlp) else 1e-2
        schedule = training.make_cosine_schedule(learning_rate, 1e-3, self.steps, warmup=20)
        self._optimizer = training.ScheduledOptimizer(optimizer, schedule)
        self.parts = {"network": network, "optimizer": self._optimizer, "hard_examples": self._hard_examples}

    def run_step(self, step: int, generator: torch.Generator) -> training.Metrics:
        hard_indices = self._hard_examples.get_buffer("indices")
        indices = torch.cat([self._sample_indices(generator), hard_indices])
        logits = self.network.compute_logits(self._neighbourhoods[indices])
        loss = cross_entropy(logits, self._targets[indices])
        self._optimizer.step(loss, step)
        batch_margins = _compute_margins(logits.detach(), self._targets[indices])

        # While a batch still has many errors, checking all neighbourhoods would only confirm that.
        accuracy = float((batch_margins > 0).float().mean())
        if (step + 1) % _CHECK_INTERVAL == 0 and accuracy > 0.98:
            margins = self._compute_checked_margins()
            hard_indices.copy_(self._checked_indices[margins.argsort(stable=True)[:_HARD_EXAMPLE_COUNT]])
            self._is_exact = bool(margins.min() >= TARGET_MARGIN)
        return {"loss": loss.item(), "accuracy": accuracy}

    def should_stop_early(self) -> bool:
        return self._is_exact

    def to_model_file(self) -> ModelFile:
        return serialize_network(self.network)

    def write_preview(self, path: Path) -> None:
        wrong_indices = self._checked_indices[self._compute_checked_margins() <= 0]
        draw_neighbourhood_chart(path, self.network.rule, wrong_indices.tolist())

    def _sample_indices(self, generator: torch.Generator) -> Tensor:
        classes = torch.randint(len(self._class_sizes), (_SAMPLE_COUNT,), generator=generator)
        offsets = torch.randint(2**31, (_SAMPLE_COUNT,), generator=generator) % self._class_sizes[classes]
        return self._sorted_indices[self._class_starts[classes] + offsets]

    @torch.no_grad()
    def _compute_checked_margins(self) -> Tensor:
        margins = [
            _compute_margins(self.network.compute_logits(self._neighbourhoods[indices]), self._targets[indices])
            for indices in self._checked_indices.split(_CHECK_BATCH_SIZE)
        ]
        return torch.cat(margins).cpu()


def _compute_margins(logits: Tensor, targets: Tensor) -> Tensor:
    """Return (n,): how far the logit (n, states) of each target exceeds all others."""
    other_logits = logits.scatter(1, targets[:, None], -torch.inf)
    return logits.gather(1, targets[:, None])[:, 0] - other_logits.amax(1)
