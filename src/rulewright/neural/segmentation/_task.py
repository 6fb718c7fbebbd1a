"""The training step of a segmenter and its baseline."""

import math
from pathlib import Path
from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from rulewright import training
from rulewright.io.images import write_png
from rulewright.io.model_file import ModelFile
from rulewright.neural._config import Design
from rulewright.neural._model import Automaton
from rulewright.neural._optimization import build_optimizer
from rulewright.neural._render import ANIMATION_FILE_NAME
from rulewright.neural._user_model import EXAMPLE_TENSOR
from rulewright.neural._weights import get_automaton_weights
from rulewright.neural.segmentation._data import IGNORED_LABEL, SegmentationData
from rulewright.neural.segmentation._evaluate import DiceScore, compute_dice_scores
from rulewright.neural.segmentation._render import iterate_overlays, write_segmentation_animation
from rulewright.neural.segmentation._segmenter import SEGMENTATION_KIND, Segmenter, serialize_settings
from rulewright.neural.segmentation._unet import build_unet

_CHECKPOINT_INTERVAL = 250
_ROLLOUT_STEPS = 12
_HIDDEN = 64
_CHANNEL_MULTIPLE = 16
_MIN_FREE_CHANNELS = 4  # besides the image and the logits
_STATE_LIMIT = 16.0
_LEARNING_RATE = 3e-3
_MAX_EXAMPLE_SIDE = 192


@final
class SegmentationTask(training.Task):
    """Trains the automaton and the U-Net on the same batches, with the same loss and optimizer."""

    files = (ANIMATION_FILE_NAME,)

    def __init__(self, data: SegmentationData, steps: int, batch_size: int, seed: int, device: torch.device) -> None:
        self._data = data
        self._batch_size = batch_size
        self._device = device
        self._class_count = len(data.format.mask_values)
        used_count = data.format.logit_channels.stop + _MIN_FREE_CHANNELS
        channel_count = _CHANNEL_MULTIPLE * math.ceil(used_count / _CHANNEL_MULTIPLE)
        with training.fork_seeded_rng(seed):
            self._automaton = Automaton(Design(channel_count, _HIDDEN, wrap=False, limit=_STATE_LIMIT)).to(device)
            parameter_count = training.count_parameters(self._automaton)
            self._unet = build_unet(len(data.format.means), self._class_count, parameter_count).to(device)
        self._optimizer = build_optimizer(self._automaton.parameters(), _LEARNING_RATE, steps)
        self._unet_optimizer = build_optimizer(self._unet.parameters(), _LEARNING_RATE, steps)
        self._model_settings = serialize_settings(self._automaton.config, data.format, _ROLLOUT_STEPS)

        self.steps = steps
        self.checkpoint_every = _CHECKPOINT_INTERVAL
        self.settings = {
            "data": data.digest,
            **{key: self._model_settings[key] for key in ("design", "rollout", "downscale", "mask_values")},
            "steps": steps,
            "batch": batch_size,
        }
        self.parts = {
            "learner": self._automaton,
            "optimiser": self._optimizer,
            "unet": self._unet,
            "unet_optimiser": self._unet_optimizer,
        }

    def run_step(self, step: int, generator: torch.Generator) -> training.StepMetrics:
        inputs, labels = (
            training.copy_to_device(training.get_local_shard(tensor), self._device)
            for tensor in self._data.sample_crops(self._batch_size, generator)
        )
        states = functional.pad(inputs, (0, self._automaton.config.channels - inputs.shape[-1]))
        final_states = self._automaton(states, _ROLLOUT_STEPS, low_precision=True)
        loss = _compute_loss(final_states[..., self._data.format.logit_channels], labels)
        self._optimizer.step(loss, step)
        unet_loss = _compute_loss(self._unet(inputs), labels)
        self._unet_optimizer.step(unet_loss, step)
        return {"loss": loss.detach(), "unet_loss": unet_loss.detach()}

    def score_models(self) -> tuple[DiceScore, DiceScore]:
        """Return the withheld scores of the automaton and of the U-Net."""
        model = Segmenter(self.to_model_file())
        samples = self._data.withheld_samples
        scores = compute_dice_scores(
            lambda inputs: model.compute_logits(inputs, model.steps), samples, self._class_count
        )
        unet_scores = compute_dice_scores(self._compute_unet_logits, samples, self._class_count)
        unet_score = DiceScore(unet_scores, training.count_parameters(self._unet))
        return DiceScore(scores, model.automaton.parameter_count), unet_score

    def to_model_file(self) -> ModelFile:
        example = self._data.training_samples[0].inputs[:_MAX_EXAMPLE_SIDE, :_MAX_EXAMPLE_SIDE]
        weights = {**get_automaton_weights(self._automaton), EXAMPLE_TENSOR: example}
        class_names = [",".join(map(str, pixel)) for pixel in self._data.format.mask_values]
        return ModelFile(SEGMENTATION_KIND, self._model_settings, weights, class_names)

    def write_preview(self, path: Path) -> None:
        last_step = range(_ROLLOUT_STEPS, _ROLLOUT_STEPS + 1)
        (image,) = iterate_overlays(Segmenter(self.to_model_file()), *self._data.withheld_samples[0], last_step)
        write_png(path, image)

    def write_final_artifacts(self, directory: Path) -> None:
        model = Segmenter(self.to_model_file())
        write_segmentation_animation(directory / ANIMATION_FILE_NAME, model, *self._data.withheld_samples[0])

    @torch.no_grad()
    def _compute_unet_logits(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(self._unet(torch.from_numpy(inputs)[None].to(self._device))[0].cpu().numpy())


def _compute_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return cross-entropy plus the soft Dice loss, for logits (batch, rows, columns, classes)."""
    is_labelled = (labels != IGNORED_LABEL)[:, None]
    class_indices = torch.arange(logits.shape[-1], device=labels.device)
    targets = labels[:, None] == class_indices[:, None, None]
    log_probabilities = logits.movedim(-1, 1).contiguous().log_softmax(1)
    cross_entropy = -(log_probabilities * targets).sum() / is_labelled.sum()
    probabilities = log_probabilities.exp() * is_labelled
    intersections = (probabilities * targets).sum((0, 2, 3))
    dice_scores = (2 * intersections + 1) / ((probabilities + targets).sum((0, 2, 3)) + 1)
    return cross_entropy + 1 - dice_scores.mean()
