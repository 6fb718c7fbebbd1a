"""The growing automaton's training step.

The state pool and the damage follow Mordvintsev et al., "Growing Neural Cellular Automata" (Distill, 2020).
"""

import hashlib
import math
from pathlib import Path
from typing import final

import torch
from torch import Tensor

from rulewright import training
from rulewright.grow._damage import sample_damage_masks
from rulewright.grow._evaluate import compute_min_psnr
from rulewright.grow._loss import GrowthLoss
from rulewright.grow._model import GrowingAutomaton
from rulewright.grow._render import film, write_preview_image
from rulewright.io.model_file import ModelFile
from rulewright.neural import StatePool, sample_keys
from rulewright.training import Metrics, StepMetrics

ANIMATION_FILE_NAME = "growth.gif"

_CHECKPOINT_INTERVAL = 250
_LEARNING_RATE = 4e-3
_WARMUP_STEPS = 30
_MAX_GRADIENT_NORM = 1e-3
_POSITION_LOSS_FRACTION = 0.7  # of the run, over which the position term's weight falls from 1 to 0

_POOL_SIZE_IN_BATCHES = 8
_MIN_RESET_PROBABILITY = 0.12
_DAMAGE_PROBABILITY = 0.4
_MAX_DAMAGE_MASKS = 512  # They are drawn once, since making one takes several sorts of the grid.
_MAX_ALIVE_FRACTION = 0.8  # A state in which more of the grid is alive is reset.

# Each pair of loss steps is a CUDA graph, so on a GPU they are rounded to this fraction of the growth time.
_GPU_STEP_RESOLUTION = 1 / 24

_VALIDATION_BATCH_SIZE = 4
_SURVIVAL_CHECK_STEP = 16
_SURVIVAL_METRIC = "cells at step 16"


@final
class GrowthTask(training.Task):
    """Trains `model` in place, on short rollouts that continue states from a pool.

    Args:
        model: An untrained model.
        steps: The number of optimizer steps.
        batch_size: The number of rollouts per step, summed over all processes.
    """

    files = (ANIMATION_FILE_NAME,)

    def __init__(self, model: GrowingAutomaton, steps: int, batch_size: int) -> None:
        self._model = model
        self._batch_size = batch_size
        self._loss_function = GrowthLoss(model)
        self._seed_state = model.make_seed_states(1)[0]
        pool_states = model.make_seed_states(_POOL_SIZE_IN_BATCHES * batch_size)
        # A state's age is the number of steps since its seed.
        self._pool = StatePool(states=pool_states, ages=pool_states.new_zeros(len(pool_states)))
        model.automaton.scale_gradient_filters()
        self._optimizer = _build_optimizer(model, steps)
        mask_count = min(_MAX_DAMAGE_MASKS, max(1, steps) * batch_size)
        self._damage_masks = sample_damage_masks(model, mask_count, torch.Generator().manual_seed(0))
        self._gradient_graph = training.CudaGraphFunction(self._compute_gradients)

        self.steps = steps
        self.checkpoint_every = _CHECKPOINT_INTERVAL
        self.settings = {"picture": _fingerprint_image(model.image), "steps": steps, "batch": batch_size}
        # These keys prefix the tensor names in checkpoints.
        self.parts = {"organism": model, "optimiser": self._optimizer, "pool": self._pool}

    def run_step(self, step: int, generator: torch.Generator) -> StepMetrics:
        pool_indices, entries = self._pool.sample(self._batch_size, generator)
        random_values = torch.rand(self._batch_size, generator=generator)
        mask_indices = torch.randint(len(self._damage_masks), (self._batch_size,), generator=generator)
        keys = sample_keys(self._batch_size, generator)
        # Every state is reset in the first fifth of the run, so growth is learned before stability and regeneration.
        reset_probability = max(_MIN_RESET_PROBABILITY, 2 - 5 * step / self.steps)
        position_weight = max(0.0, 1 - step / self.steps / _POSITION_LOSS_FRACTION)

        # Low random values select a reset, and high ones select damage.
        samples = (random_values < reset_probability, random_values > 1 - _DAMAGE_PROBABILITY, mask_indices, keys)
        device = self._seed_state.device
        loss, states, ages = self._gradient_graph(
            training.get_local_shard(entries["states"]),
            training.get_local_shard(entries["ages"]),
            *(training.copy_to_device(training.get_local_shard(values), device) for values in samples),
            training.copy_to_device(torch.tensor(position_weight), device),
            loss_steps=self._sample_loss_steps(generator),
            use_position_term=position_weight > 0,
        )
        self._optimizer.apply_gradients(step)
        self._pool.store(pool_indices, states=states, ages=ages)
        return {"loss": loss}

    def _compute_gradients(
        self,
        states: Tensor,
        ages: Tensor,
        should_reset: Tensor,
        should_damage: Tensor,
        mask_indices: Tensor,
        keys: Tensor,
        position_weight: Tensor,
        *,
        loss_steps: tuple[int, int],
        use_position_term: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Continue `states` and backpropagate. Return the loss, and the final states and ages.

        `states` is (batch, height, width, channels), `position_weight` is a scalar, and the other tensors are (batch,).
        """
        should_damage = should_damage & (ages > self._model.growth_steps / 2)
        states = states * (self._damage_masks[mask_indices] | ~should_damage.view(-1, 1, 1, 1))
        should_reset = should_reset | self._detect_degenerate_states(states)
        states = torch.where(should_reset.view(-1, 1, 1, 1), self._seed_state, states)
        ages = torch.where(should_reset, 0, ages)

        trajectory = self._model.automaton(states, loss_steps, keys, low_precision=True)
        trajectory_ages = torch.stack([ages + step_count for step_count in loss_steps])
        loss = self._loss_function(trajectory, trajectory_ages, position_weight if use_position_term else None).mean()
        self._optimizer.compute_gradients(loss)
        return loss.detach(), trajectory[-1].detach(), trajectory_ages[-1]

    def _detect_degenerate_states(self, states: Tensor) -> Tensor:
        """Return (batch,): whether each state has died out or has overgrown the grid."""
        alive_fractions = self._model.automaton.compute_alive_mask(states).float().mean((1, 2, 3))
        return (alive_fractions == 0) | (alive_fractions > _MAX_ALIVE_FRACTION)

    def _sample_loss_steps(self, generator: torch.Generator) -> tuple[int, int]:
        """Return a random intermediate step and the rollout's length, which is about a third of the growth time."""
        growth_steps = self._model.growth_steps
        stride = round(growth_steps * _GPU_STEP_RESOLUTION) if self._seed_state.is_cuda else 1
        length_jitter = 0.75 + 0.5 * float(torch.rand((), generator=generator))
        rollout_length = stride * round(growth_steps / 3 * length_jitter / stride)
        intermediate_step = int(torch.randint(2, rollout_length * 2 // 3, (), generator=generator))
        return stride * math.ceil(intermediate_step / stride), rollout_length

    @torch.no_grad()
    def compute_validation_metrics(self) -> Metrics:
        model = self._model
        keys = sample_keys(_VALIDATION_BATCH_SIZE, torch.Generator().manual_seed(0))
        seed_states = model.make_seed_states(_VALIDATION_BATCH_SIZE)
        early_states, grown_states = model.automaton(seed_states, [_SURVIVAL_CHECK_STEP, model.growth_steps], keys)
        alive_count = float(model.automaton.compute_alive_mask(early_states).sum())
        return {"psnr": compute_min_psnr(model, grown_states), _SURVIVAL_METRIC: alive_count / _VALIDATION_BATCH_SIZE}

    def detect_divergence(self, metrics: Metrics) -> str | None:
        if metrics.get(_SURVIVAL_METRIC) == 0:
            return "the automaton died out"
        return None

    def to_model_file(self) -> ModelFile:
        return self._model.to_model_file()

    def write_preview(self, path: Path) -> None:
        write_preview_image(self._model, path)

    def write_final_artifacts(self, directory: Path) -> None:
        film(self._model, directory / ANIMATION_FILE_NAME)


def _build_optimizer(model: GrowingAutomaton, steps: int) -> training.ScheduledOptimizer:
    # The gradient changes sharply between steps. High momentum or stale eigenbases cost 5 dB or more.
    optimizer = training.Soap(model.parameters(), betas=(0.5, 0.95), refresh_every=1)
    schedule = training.make_warmup_stable_decay_schedule(_LEARNING_RATE, steps, warmup=_WARMUP_STEPS)
    return training.ScheduledOptimizer(optimizer, schedule, clip=_MAX_GRADIENT_NORM)


def _fingerprint_image(image: Tensor) -> str:
    """Return the image's size and hash, which prevent a run from resuming with another image."""
    row_count, column_count, _ = image.shape
    digest = hashlib.sha256(image.cpu().numpy().tobytes()).hexdigest()[:16]
    return f"{column_count} × {row_count}, {digest}"
