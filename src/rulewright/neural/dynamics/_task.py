"""The training steps of a model of dynamics: Gauss-Newton iterations on the stencil model, then gradient descent."""

import copy
import math
from collections import deque
from pathlib import Path
from typing import Any, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from rulewright import training
from rulewright.io.images import write_png
from rulewright.io.model_file import ModelFile
from rulewright.neural._config import Design
from rulewright.neural._model import Automaton
from rulewright.neural._optimization import build_optimizer
from rulewright.neural._render import ANIMATION_FILE_NAME
from rulewright.neural._user_model import EXAMPLE_TENSOR
from rulewright.neural._weights import get_automaton_weights
from rulewright.neural.dynamics._data import FORECAST_HORIZON, Trajectory
from rulewright.neural.dynamics._encoding import StateLayout
from rulewright.neural.dynamics._evaluate import MAX_CROP_SIDE, crop_centre, score_forecast
from rulewright.neural.dynamics._forecaster import DYNAMICS_KIND, Forecaster, serialize_settings
from rulewright.neural.dynamics._render import iterate_comparisons, write_comparison_animation
from rulewright.neural.dynamics._stencil_fit import StencilFit, prepare_fit

_CHECKPOINT_INTERVAL = 250
_CHANNEL_MULTIPLE = 8  # The CPU engine pads to this anyway.
_MIN_HIDDEN = 64

_LEARNING_RATE = 2e-3
_PATCH_SIDE = 32
_UNROLLED_FRAMES = 2
_INPUT_NOISE = 0.02  # as a fraction of the change per frame; teaches the automaton to damp its own errors

# Skills are measured on the training frames. An accurate stencil model generalises better to a new start than the full
# network, so training ends with it, or keeps it unless the network is much better.
_SUFFICIENT_SKILL = 100
_ACCURATE_SKILL = 20
_ACCURATE_STENCIL_HANDICAP = 2


@final
class DynamicsTask(training.Task):
    """The model of the run is the best one so far, by its forecasts of the training frames."""

    files = (ANIMATION_FILE_NAME,)

    def __init__(
        self,
        trajectory: Trajectory,
        steps_per_frame: int | None,
        steps: int,
        batch_size: int,
        seed: int,
        device: torch.device,
    ) -> None:
        self._trajectory = trajectory
        self._batch_size = batch_size
        self._device = device
        self._fit, iteration_count = prepare_fit(trajectory, steps_per_frame, seed)
        self._fit_steps = min(steps, iteration_count)
        model = self._fit.model
        self._layout = StateLayout(model.steps, model.copy_count, model.channel_count)
        self._learner = _build_automaton(self._fit, seed).to(device)
        self._best = copy.deepcopy(self._learner)
        self._selection = nn.Module()
        self._selection.skill_to_beat = nn.Buffer(torch.tensor(0.0))
        self._selection.is_sufficient = nn.Buffer(torch.tensor(0))
        input_matrix = self._layout.make_input_matrix(model.field_count, self._learner.config.channels)
        self._input_matrix = torch.from_numpy(input_matrix).to(device)
        self._optimizer = build_optimizer(self._learner.parameters(), _LEARNING_RATE, max(1, steps - self._fit_steps))
        self._model_settings = serialize_settings(self._learner.config, trajectory.format, self._layout)

        self.steps = steps
        self.checkpoint_every = _CHECKPOINT_INTERVAL
        # The statistics are left out, since they follow from the data and their rounding depends on the machine.
        self.settings = {
            "data": trajectory.digest,
            **{key: self._model_settings[key] for key in ("design", "history", "boundaries", "steps_per_frame")},
            "stencil": {"latents": model.has_latents, "units": model.unit_count},
            "steps": steps,
            "batch": batch_size,
        }
        self.parts = {
            "stencil": self._fit,
            "learner": self._learner,
            "best": self._best,
            "selection": self._selection,
            "optimiser": self._optimizer,
        }

    def run_step(self, step: int, generator: torch.Generator) -> training.StepMetrics:
        if step < self._fit_steps:
            return self._run_fit_step(is_last=step == self._fit_steps - 1)
        loss = self._compute_loss(generator)
        self._optimizer.step(loss, step - self._fit_steps)
        if (step + 1) % _CHECKPOINT_INTERVAL == 0 or step + 1 == self.steps:
            skill = self._compute_skill(self._learner)
            if skill > self._selection.get_buffer("skill_to_beat"):
                self._selection.get_buffer("skill_to_beat").fill_(skill)
                self._best.load_state_dict(self._learner.state_dict())
        return {"loss": loss.detach()}

    def should_stop_early(self) -> bool:
        return bool(self._selection.is_sufficient)

    def to_model_file(self) -> ModelFile:
        return self._build_model_file(self._best)

    def write_preview(self, path: Path) -> None:
        (last_image,) = deque(iterate_comparisons(Forecaster(self.to_model_file()), self._get_rendered_frames()), 1)
        write_png(path, last_image)

    def write_final_artifacts(self, directory: Path) -> None:
        model = Forecaster(self.to_model_file())
        write_comparison_animation(directory / ANIMATION_FILE_NAME, model, self._get_rendered_frames())

    def _run_fit_step(self, is_last: bool) -> training.StepMetrics:
        self._fit.run_iteration()
        self._fit.model.copy_to_automaton(self._fit.weights, self._learner)
        self._best.load_state_dict(self._learner.state_dict())
        if is_last:
            skill = self._compute_skill(self._learner)
            handicap = _ACCURATE_STENCIL_HANDICAP if skill > _ACCURATE_SKILL else 1
            self._selection.get_buffer("skill_to_beat").fill_(handicap * skill)
            self._selection.get_buffer("is_sufficient").fill_(skill > _SUFFICIENT_SKILL)
        return {"loss": self._fit.compute_error()}

    def _compute_loss(self, generator: torch.Generator) -> Tensor:
        """Return the mean absolute error over two frames, as a fraction of the change per frame."""
        steps = self._layout.steps
        change_size = self._trajectory.change_size
        halo = _UNROLLED_FRAMES * steps
        patches = self._trajectory.sample_patches(self._batch_size, _UNROLLED_FRAMES, _PATCH_SIDE, halo, generator)
        noisy_inputs = patches.inputs + _INPUT_NOISE * change_size * torch.randn(
            patches.inputs.shape, generator=generator
        )
        fields, targets = (
            training.copy_to_device(training.get_local_shard(tensor), self._device)
            for tensor in (noisy_inputs, patches.targets)
        )
        errors = []
        for target in targets.unbind(1):
            fields = self._learner(fields @ self._input_matrix, steps)[
                :, steps:-steps, steps:-steps, : fields.shape[-1]
            ]
            halo -= steps
            errors.append((fields[:, halo : -halo or None, halo : -halo or None] - target).abs().mean())
        return torch.stack(errors).mean() / change_size

    def _compute_skill(self, automaton: Automaton) -> float:
        """Return the skill over forecasts from the start, middle and end of the training frames."""
        model = Forecaster(self._build_model_file(automaton))
        frames = crop_centre(self._trajectory.training_frames)
        margin = 0 if frames.shape == self._trajectory.training_frames.shape else min(frames.shape[1:3]) // 4
        length = min(len(frames), FORECAST_HORIZON + model.format.history)
        starts = np.unique(np.linspace(0, len(frames) - length, 3).astype(int))
        scores = [score_forecast(model, frames[start : start + length], margin) for start in starts]
        total_error = sum(score.error for score in scores)
        return sum(score.persistence_error for score in scores) / max(total_error, 1e-12)

    def _get_rendered_frames(self) -> NDArray[Any]:
        """Return the last frames, which include the withheld ones."""
        return crop_centre(self._trajectory.frames[-2 * FORECAST_HORIZON :], 4 * MAX_CROP_SIDE)

    def _build_model_file(self, automaton: Automaton) -> ModelFile:
        example = self._trajectory.format.normalise_fields(
            crop_centre(self._trajectory.get_fields(0), 2 * MAX_CROP_SIDE)
        )
        weights = {**get_automaton_weights(automaton), EXAMPLE_TENSOR: example}
        return ModelFile(DYNAMICS_KIND, self._model_settings, weights)


def _build_automaton(fit: StencilFit, seed: int) -> Automaton:
    model = fit.model
    channel_count = _CHANNEL_MULTIPLE * math.ceil(model.copy_count * model.channel_count / _CHANNEL_MULTIPLE)
    with training.fork_seeded_rng(seed):
        automaton = Automaton(Design(channel_count, max(_MIN_HIDDEN, 4 * channel_count), wrap=False))
    model.copy_to_automaton(fit.weights, automaton)
    return automaton
