"""Shuffling and augmenting training images."""

from functools import lru_cache
from typing import final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rulewright.ring.data import LabelledImages
from rulewright.training import copy_to_device


@final
class BatchSampler:
    """Iterates over shuffled epochs. The order depends only on the seed and the step, so it needs no checkpoint.

    Args:
        train_set: The images to sample.
        seed: The seed of each epoch's permutation.
        device: The device of the returned tensors.
        max_shift: The maximum random translation, in pixels.
        flip: Whether to flip images horizontally with probability 0.5.
    """

    def __init__(
        self, train_set: LabelledImages, seed: int, device: torch.device, *, max_shift: int = 0, flip: bool = False
    ) -> None:
        self._train_set = train_set
        self._seed = seed
        self._device = device
        self._max_shift = max_shift
        self._flip = flip

    def sample_batch(self, step: int, batch_size: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Return uint8 images (batch_size, side, side, colours) and labels (batch_size,).

        `batch_size` must be the same at every step.
        """
        epoch_size = len(self._train_set)
        indices = []
        for position in range(step * batch_size, (step + 1) * batch_size):
            epoch, offset = divmod(position, epoch_size)
            indices.append(_get_epoch_permutation(self._seed, epoch, epoch_size)[offset])
        batch = self._train_set[indices]
        images = self._augment_images(torch.from_numpy(batch.images), generator)
        labels = torch.from_numpy(batch.labels)
        return copy_to_device(images, self._device), copy_to_device(labels, self._device)

    def _augment_images(self, images: Tensor, generator: torch.Generator) -> Tensor:
        batch_size, side, _, _ = images.shape
        shifts = torch.randint(-self._max_shift, self._max_shift + 1, (2, batch_size, 1), generator=generator)
        # Each is (batch_size, side). Clamping replicates the edge pixels.
        source_rows, source_columns = (torch.arange(side) + shifts).clamp(0, side - 1)
        if self._flip:
            keep_orientation = torch.rand(batch_size, 1, generator=generator) < 0.5
            source_columns = source_columns.where(keep_orientation, source_columns.flip(1))
        image_indices = torch.arange(batch_size)
        return images[image_indices[:, None, None], source_rows[:, :, None], source_columns[:, None, :]]


@lru_cache(maxsize=4)
def _get_epoch_permutation(seed: int, epoch: int, epoch_size: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(epoch_size)
