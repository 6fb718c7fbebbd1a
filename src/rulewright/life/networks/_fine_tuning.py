"""Fine-tuning a language model's LoRA adapter on a rule."""

from pathlib import Path
from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import softplus

from rulewright import training
from rulewright.io.model_file import ModelFile
from rulewright.life._model import serialize_network
from rulewright.life._neighbourhoods import (
    NEIGHBOURHOOD_COUNT,
    compute_neighbourhood_indices,
    get_outer_totalistic_family,
)
from rulewright.life._random import make_soup
from rulewright.life.networks._language_model import ADAPTER_FILES, LanguageModel
from rulewright.life.networks._render import draw_neighbourhood_chart
from rulewright.life.networks._tasks import TARGET_MARGIN, select_distinct_neighbourhoods

_DEFAULT_STEPS = 2000
_LEARNING_RATE = 1e-3
_BATCH_SIZE = 32

# A network that can't be proved is trained and validated on random tori instead of on neighbourhoods.
_GRIDS_PER_STEP = 2
_TRAINING_GRID_SIZES = (5, 6, 7, 8, 9)
_VALIDATION_GRID_SHAPE = (12, 12)
_VALIDATION_DENSITIES = (0.1, 0.25, 0.35, 0.5, 0.7, 0.9)
_SAMPLED_TARGET_MARGIN = 7.0  # above TARGET_MARGIN, because unsampled grids will have smaller margins


@final
class FineTuningTask(training.Task):
    """Adam with hard-example mining: a step is expensive, so it favours neighbourhoods whose last margin was low."""

    files = ADAPTER_FILES
    checkpoint_every = 25

    def __init__(self, network: LanguageModel, steps: int | None) -> None:
        self._network = network
        self.steps = _DEFAULT_STEPS if steps is None else steps
        self.settings = {
            "rule": str(network.rule),
            "net": network.name,
            "base": network.base,
            "mode": network.mode,
            "with_rules": network.with_rules,
            "steps": self.steps,
        }
        self._device = network.model.device
        self._distinct_indices = select_distinct_neighbourhoods(network.is_permutation_invariant).numpy()
        self._target_signs = torch.tensor(np.where(network.rule.table, 1.0, -1.0), dtype=torch.float32)
        groups = get_outer_totalistic_family().groups
        self._rarity_weights = torch.tensor(np.bincount(groups)[groups] ** -0.5)
        self._has_converged = False

        # The margins are a module's buffer so that checkpoints include them.
        self._last_margins = nn.Buffer(torch.zeros(NEIGHBOURHOOD_COUNT))
        sampler_state = nn.Module()
        sampler_state.margins = self._last_margins

        adapter_parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        adam = torch.optim.Adam(adapter_parameters, betas=(0.9, 0.99), fused=True)
        self._optimizer = training.ScheduledOptimizer(adam, _compute_learning_rate, clip=1.0)
        self.parts = {"network": network, "optimiser": self._optimizer, "record": sampler_state}

    def run_step(self, step: int, generator: torch.Generator) -> training.Metrics:
        if self._network.is_provable:
            indices = self._sample_neighbourhoods(generator)
            margins = self._compute_neighbourhood_margins(indices)
            self._last_margins[indices] = margins.detach()
        else:
            margins = torch.cat([self._compute_grid_margins(grid) for grid in _sample_grids(generator)])
        loss = softplus(-margins).mean()
        self._optimizer.step(loss, step)
        return {"loss": loss.item()}

    @torch.no_grad()
    def compute_validation_metrics(self) -> training.Metrics:
        if self._network.is_provable:
            indices = self._distinct_indices
            margins = self._compute_neighbourhood_margins(indices)
            target_margin = TARGET_MARGIN
        else:
            rng = np.random.default_rng(0)
            grids = [make_soup(rng, _VALIDATION_GRID_SHAPE, density) for density in _VALIDATION_DENSITIES]
            indices = np.concatenate([_compute_flat_indices(grid) for grid in grids])
            margins = torch.cat([self._compute_grid_margins(grid) for grid in grids])
            target_margin = _SAMPLED_TARGET_MARGIN

        index_tensor = torch.tensor(indices, dtype=torch.int64)
        self._last_margins.scatter_reduce_(0, index_tensor, margins, "amin", include_self=False)
        min_margin = margins.min().item()
        self._has_converged = min_margin >= target_margin
        return {"share right": (margins > 0).float().mean().item(), "least margin": min_margin}

    def should_stop_early(self) -> bool:
        return self._has_converged

    def to_model_file(self) -> ModelFile:
        return serialize_network(self._network)

    def write_preview(self, path: Path) -> None:
        wrong_indices = np.flatnonzero(self._last_margins.numpy() < 0).tolist()
        draw_neighbourhood_chart(path, self._network.rule, wrong_indices)

    def write_final_artifacts(self, directory: Path) -> None:
        self._network.save_adapter(directory)

    def _sample_neighbourhoods(self, generator: torch.Generator) -> NDArray[np.intp]:
        error_probabilities = torch.sigmoid(-self._last_margins)
        sampling_weights = (self._rarity_weights * (error_probabilities + 0.02))[self._distinct_indices]
        batch_size = min(_BATCH_SIZE, len(sampling_weights))
        selection = torch.multinomial(sampling_weights, batch_size, generator=generator)
        indices: NDArray[np.intp] = self._distinct_indices[selection.numpy()]
        return indices

    def _compute_neighbourhood_margins(self, indices: NDArray[np.intp]) -> Tensor:
        with training.autocast_bf16(self._device):
            return self._network.compute_packed_logits(indices).cpu() * self._target_signs[indices]

    def _compute_grid_margins(self, grid: NDArray[np.uint8]) -> Tensor:
        with training.autocast_bf16(self._device):
            logits = self._network.in_one_pass(torch.tensor(grid))
            return logits.flatten().cpu() * self._target_signs[_compute_flat_indices(grid)]


def _compute_learning_rate(step: int) -> float:
    """A linear warm-up over 10 steps, followed by inverse square root decay."""
    decay: float = (1 + step / 100) ** -0.5
    return _LEARNING_RATE * min((step + 1) / 10, decay)


def _sample_grids(generator: torch.Generator) -> list[NDArray[np.uint8]]:
    rng = np.random.default_rng(int(torch.randint(2**62, (), generator=generator)))
    size = int(rng.choice(_TRAINING_GRID_SIZES))
    return [make_soup(rng, (size, size), rng.beta(2, 3)) for _ in range(_GRIDS_PER_STEP)]


def _compute_flat_indices(grid: NDArray[np.uint8]) -> NDArray[np.intp]:
    return compute_neighbourhood_indices(grid, "wrap").ravel().astype(np.intp)
