"""The training step of a user's own task."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import final

import torch
from torch import Tensor

from rulewright import training
from rulewright.errors import InputError
from rulewright.io.images import write_png
from rulewright.io.model_file import ModelFile
from rulewright.neural._batches import BatchSource
from rulewright.neural._config import serialize_config
from rulewright.neural._model import Automaton, sample_keys
from rulewright.neural._optimization import build_optimizer
from rulewright.neural._pool import StatePool
from rulewright.neural._render import render_channels
from rulewright.neural._user_model import AUTOMATON_KIND, EXAMPLE_TENSOR
from rulewright.neural._weights import get_automaton_weights

Loss = Callable[[Tensor, Tensor], Tensor]

_CHECKPOINT_INTERVAL = 100
_POOL_REPLACEMENT_PROBABILITY = 0.25  # that a sample from the pool is replaced with a new one


@final
@dataclass(frozen=True)
class Hyperparameters:
    """The arguments of `learn`, with `batch` counted over all processes."""

    steps: int
    rollout_range: tuple[int, int]
    batch: int
    pool: int
    learning_rate: float


@final
class UserTask(training.Task):
    """Trains `automaton` in place, on the device of its weights."""

    def __init__(self, automaton: Automaton, source: BatchSource, loss: Loss, options: Hyperparameters) -> None:
        self._automaton = automaton
        self._source = source
        self._loss = loss
        self._options = options
        self._device = automaton.filters.device
        self._optimizer = build_optimizer(automaton.parameters(), options.learning_rate, options.steps)
        generator = torch.Generator().manual_seed(0)
        self._example, _ = self._sample_batch(1, generator)
        self._model_settings = {
            "design": serialize_config(automaton.config),
            "custom_rule": None if automaton.has_builtin_rule() else type(automaton).__name__,
        }

        self.steps = options.steps
        self.checkpoint_every = _CHECKPOINT_INTERVAL
        self.settings = {
            "data": source.digest,
            "loss": getattr(loss, "__name__", type(loss).__name__),
            **self._model_settings,
            "steps": options.steps,
            "rollout": options.rollout_range,
            "batch": options.batch,
            "pool": options.pool,
            "learning_rate": options.learning_rate,
        }
        self.parts = {"learner": automaton, "optimiser": self._optimizer}
        self._pool = None
        if options.pool:
            states, targets = self._sample_batch(options.pool, generator)
            self._pool = StatePool(states=states.clone(), targets=targets.clone())
            self.parts["pool"] = self._pool

    def run_step(self, step: int, generator: torch.Generator) -> training.StepMetrics:
        batch_size = self._options.batch
        states, targets = self._sample_batch(batch_size, generator)
        if self._pool is not None:
            pool_indices, entries = self._pool.sample(batch_size, generator)
            is_new = torch.rand(batch_size, generator=generator) < _POOL_REPLACEMENT_PROBABILITY
            is_new = training.copy_to_device(is_new, self._device)
            states = _select_rows(is_new, states, entries["states"])
            targets = _select_rows(is_new, targets, entries["targets"])
        shortest, longest = self._options.rollout_range
        rollout_length = int(torch.randint(shortest, longest + 1, (), generator=generator))
        states, targets, keys = map(training.get_local_shard, (states, targets, sample_keys(batch_size, generator)))

        final_states = self._automaton(states, rollout_length, keys)
        loss = self._loss(final_states, targets)
        if not isinstance(loss, Tensor) or not loss.requires_grad:
            raise InputError("loss must return a tensor that depends on the final states through PyTorch operations")
        loss = loss.mean()
        self._optimizer.step(loss, step)

        if self._pool is not None:
            self._pool.store(pool_indices, states=final_states, targets=targets)
        return {"loss": loss.detach()}

    def to_model_file(self) -> ModelFile:
        weights = {**get_automaton_weights(self._automaton), EXAMPLE_TENSOR: self._example[0].cpu().numpy()}
        return ModelFile(AUTOMATON_KIND, self._model_settings, weights)

    @torch.no_grad()
    def write_preview(self, path: Path) -> None:
        keys = sample_keys(1, torch.Generator().manual_seed(0))
        states = self._automaton(self._example, [0, self._options.rollout_range[1]], keys)
        write_png(path, render_channels(states[:, 0].cpu().numpy()))

    def _sample_batch(self, batch_size: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        states, targets = self._source.sample_batch(batch_size, generator)
        return states.to(self._device), targets.to(self._device)


def _select_rows(condition: Tensor, rows_if_true: Tensor, rows_if_false: Tensor) -> Tensor:
    """Choose each row (batch, ...) by `condition` (batch,)."""
    if rows_if_true.shape != rows_if_false.shape:
        raise InputError(
            f"with a pool, batches must have shape {tuple(rows_if_false.shape)}, got {tuple(rows_if_true.shape)}"
        )
    return rows_if_true.where(condition.view(-1, *[1] * (rows_if_true.ndim - 1)), rows_if_false)
