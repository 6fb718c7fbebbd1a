"""Distillation from a larger CNN, which selects the difficult training images and softens their labels."""

from typing import final

import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright import training
from rulewright.io.files import PathLike
from rulewright.ring._batches import BatchSampler
from rulewright.ring._cnn import PixelInput, SupervisedTask
from rulewright.ring.data import LabelledImages

_LEARNING_RATE = 4e-3
_MAX_SHIFT = 2
_POOLED_SIDE = 3

_CANDIDATES_PER_SAMPLE = 6
_MIN_SAMPLING_WEIGHT = 0.02  # of an image that the teacher is certain of; the weight of a misclassified one is about 1
_SOFT_LABEL_WEIGHT = 0.5


def train_teacher(
    train_set: LabelledImages, steps: int = 3000, *, seed: int = 0, device: str = "auto", out: PathLike | None = None
) -> nn.Module:
    """Train a CNN of about 80,000 parameters, to pass to `learn` as its `teacher`.

    Args:
        train_set: The training split, with any supplement. It must not include validation images.
        steps: The number of Adam steps, each on 64 images.
        seed: The seed of the initial weights, the data order and the augmentation.
        device: A PyTorch device name, or "auto".
        out: The run directory. A run in it is resumed or, if it is finished, loaded. If None, nothing is written.

    Returns:
        A module that maps uint8 images (batch, side, side, colours) to logits (batch, labels).
    """
    torch_device = training.choose_device(device)
    with training.fork_seeded_rng(seed):
        teacher = _build_teacher(train_set.images.shape[-1], int(train_set.labels.max()) + 1).to(torch_device)
    task = SupervisedTask(
        teacher, BatchSampler(train_set, seed, torch_device, max_shift=_MAX_SHIFT), steps, _LEARNING_RATE
    )
    task.settings["data"] = train_set.compute_digest()
    training.train(task, training.RunOptions(seed, out))
    return teacher.eval()


@final
class TargetSampler:
    """Samples images with their target probabilities: one-hot labels, unless there is a `teacher`.

    A trained automaton gets almost no gradient from most images, and a rollout costs a thousand times as much as the
    teacher's prediction. So the teacher scores several candidates for each image, and the difficult ones are favoured.
    """

    def __init__(self, sampler: BatchSampler, label_count: int, teacher: nn.Module | None) -> None:
        self._sampler = sampler
        self._label_count = label_count
        self._teacher = teacher

    @torch.no_grad()
    def sample_batch(self, step: int, batch_size: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Return uint8 images (batch_size, side, side, colours) and probabilities (batch_size, labels)."""
        candidate_count = batch_size if self._teacher is None else _CANDIDATES_PER_SAMPLE * batch_size
        images, labels = self._sampler.sample_batch(step, candidate_count, generator)
        targets = functional.one_hot(labels, self._label_count).float()
        if self._teacher is None:
            return images, targets

        probabilities = self._teacher(images).softmax(-1)
        error_probabilities = (probabilities * (1 - targets)).sum(-1)
        weights = error_probabilities.sqrt() + _MIN_SAMPLING_WEIGHT
        # The smallest exponential variates, each divided by its weight, are a weighted sample without replacement.
        variates = training.copy_to_device(
            torch.empty(candidate_count).exponential_(generator=generator), images.device
        )
        indices = (variates / weights).topk(batch_size, largest=False).indices
        return images[indices], targets.lerp(probabilities, _SOFT_LABEL_WEIGHT)[indices]


def _build_teacher(colour_count: int, label_count: int) -> nn.Module:
    return nn.Sequential(
        PixelInput(),
        *_build_convolution(colour_count, 24),
        nn.MaxPool2d(2, ceil_mode=True),
        *_build_convolution(24, 48),
        *_build_convolution(48, 48),
        nn.MaxPool2d(2, ceil_mode=True),
        *_build_convolution(48, 96),
        nn.AdaptiveMaxPool2d(_POOLED_SIDE),
        nn.Flatten(),
        nn.Linear(96 * _POOLED_SIDE**2, label_count),
    )


def _build_convolution(input_count: int, output_count: int) -> list[nn.Module]:
    return [nn.Conv2d(input_count, output_count, 3, padding=1, bias=False), nn.BatchNorm2d(output_count), nn.ReLU()]
