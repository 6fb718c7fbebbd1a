"""Images and masks at the automaton's resolution, their split, and the crops that training samples."""

import hashlib
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, final

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from rulewright.errors import InputError, add_error_location, validate_integer
from rulewright.io.files import PathLike
from rulewright.io.frames import read_single_frame
from rulewright.neural.segmentation._masks import MaskStatistics, measure_regions
from rulewright.neural.segmentation._segmenter import MAX_DOWNSCALE, ImageFormat, arrange_image, shrink_image
from rulewright.progress import track_progress

Source = PathLike | ArrayLike

IGNORED_LABEL = 255  # of the cells of a crop that lie outside its image

_WITHHELD_FRACTION = 0.2
_MAX_WITHHELD_COUNT = 100
_CROP_SIDE = 48
# Images are shrunk until the thinnest class has at most this many cells of area per cell of boundary. For a disc, that
# is 0.4 times its radius.
_MAX_THICKNESS = 4
_MIN_SHRUNK_SIDE = 32
_CLASS_CENTRED_PROBABILITY = 0.5  # that a crop is placed on a random class, so that rare classes are seen


class Sample(NamedTuple):
    inputs: NDArray[np.float32]  # (rows, columns, channels)
    labels: NDArray[np.uint8]  # (rows, columns) for training, and at the image's own resolution for scoring


@final
class SegmentationData:
    """Reads each pair of an image and its mask. A fifth of the pairs, and at most 100, are withheld.

    Attributes:
        digest: Identifies the data in a run's settings.
    """

    def __init__(self, pairs: Sequence[tuple[Source, Source]], downscale: int | None, binary: bool) -> None:
        if len(pairs) < 2:
            raise InputError(f"there must be at least 2 images, so that one can be withheld, got {len(pairs)}")
        # The split does not depend on the seed, so that the scores of different runs are comparable.
        order = np.random.default_rng(0).permutation(len(pairs))
        withheld_count = min(_MAX_WITHHELD_COUNT, math.ceil(_WITHHELD_FRACTION * len(pairs)))
        self._withheld_indices = set(order[:withheld_count].tolist())
        self._pairs = pairs

        statistics = MaskStatistics()
        for index, (_, mask_source) in enumerate(track_progress(pairs, "reading masks")):
            with _open_source(mask_source, f"mask {index}") as mask:
                statistics.add_mask(mask)
        self._encoding = statistics.infer_encoding(binary)
        if downscale is None:
            downscale = self._choose_downscale()
        validate_integer("downscale", downscale, 1, MAX_DOWNSCALE)

        samples, self.digest = self._read_samples(downscale)
        training_images = [sample.inputs for index, sample in enumerate(samples) if index not in self._withheld_indices]
        self.format = ImageFormat(downscale, *_compute_moments(training_images), self._encoding.pixel_values)
        self.training_samples: list[Sample] = []
        self.withheld_samples: list[Sample] = []
        for index, (pixels, labels) in enumerate(samples):
            with add_error_location(_describe_source(pairs[index][0], f"image {index}")):
                sample = Sample(self.format.normalise_pixels(pixels), labels)
            (self.withheld_samples if index in self._withheld_indices else self.training_samples).append(sample)
            samples[index] = sample  # Frees `pixels`.
        self._crop_shape = np.minimum(_CROP_SIDE, np.max([sample.labels.shape for sample in self.training_samples], 0))

    def sample_crops(self, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Return inputs (count, rows, columns, channels) and int64 labels (count, rows, columns)."""
        rng = np.random.default_rng(int(torch.randint(2**62, (), generator=generator)))
        inputs = np.zeros((count, *self._crop_shape, len(self.format.means)), np.float32)
        labels = np.full((count, *self._crop_shape), IGNORED_LABEL, np.int64)
        for index, sample_index in enumerate(rng.integers(len(self.training_samples), size=count)):
            sample = self.training_samples[sample_index]
            window = self._sample_window(sample.labels, rng)
            rows, columns = sample.labels[window].shape
            inputs[index, :rows, :columns] = sample.inputs[window]
            labels[index, :rows, :columns] = sample.labels[window]
        return torch.from_numpy(inputs), torch.from_numpy(labels)

    def _sample_window(self, labels: NDArray[np.uint8], rng: np.random.Generator) -> tuple[slice, ...]:
        cells = rng.integers(labels.shape, size=(1024, 2))
        if rng.random() < _CLASS_CENTRED_PROBABILITY:
            cell_labels = labels[*cells.T]
            cells = cells[cell_labels == rng.choice(np.unique(cell_labels))]
        corner = cells[0] - rng.integers(self._crop_shape)
        corner = np.minimum(corner, labels.shape - self._crop_shape).clip(min=0)
        return tuple(map(slice, corner, corner + self._crop_shape, strict=True))

    def _read_labels(self, index: int) -> NDArray[np.uint8]:
        with _open_source(self._pairs[index][1], f"mask {index}") as mask:
            return self._encoding.convert_to_labels(mask)

    def _choose_downscale(self) -> int:
        measurements = []
        sides = []
        for index in set(range(len(self._pairs))) - self._withheld_indices:
            labels = self._read_labels(index)
            measurements.append(measure_regions(labels, len(self._encoding.values)))
            sides.append(min(labels.shape))
        areas, perimeters = np.sum(measurements, 0)
        thickness = np.min(areas / perimeters.clip(min=1), where=areas > 0, initial=np.inf)
        largest_downscale = min(MAX_DOWNSCALE, int(np.median(sides)) // _MIN_SHRUNK_SIDE)
        return max(1, min(math.ceil(thickness / _MAX_THICKNESS), largest_downscale))

    def _read_samples(self, downscale: int) -> tuple[list[Sample], str]:
        """Return the samples, not yet normalised, and their digest."""
        samples = []
        digest = hashlib.sha256()
        for index, (image_source, _) in enumerate(track_progress(self._pairs, "reading images")):
            labels = self._read_labels(index)
            with _open_source(image_source, f"image {index}") as image:
                if image.shape[:2] != labels.shape:
                    raise InputError(f"must have its mask's (height, width) of {labels.shape}, got {image.shape[:2]}")
                pixels = shrink_image(image, downscale)
            digest.update(np.ascontiguousarray(image))
            digest.update(np.ascontiguousarray(labels))
            if index not in self._withheld_indices:
                shrunk = cv2.resize(labels, pixels.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
                labels = np.asarray(shrunk, np.uint8)
            samples.append(Sample(pixels, labels))
        return samples, digest.hexdigest()[:16]


@contextmanager
def _open_source(source: Source, name: str) -> Iterator[NDArray[Any]]:
    """Yield the pixels (height, width, channels), and name the source in the block's errors."""
    with add_error_location(_describe_source(source, name)):
        yield arrange_image(read_single_frame(source) if isinstance(source, str | os.PathLike) else source)


def _describe_source(source: Source, name: str) -> PathLike:
    return source if isinstance(source, str | os.PathLike) else name


def _compute_moments(images: list[NDArray[np.float32]]) -> tuple[list[float], list[float]]:
    """Return each channel's mean and standard deviation. Grey images count in every channel."""
    channel_count = max(image.shape[-1] for image in images)
    moments = np.array(
        [
            np.broadcast_to([image.mean((0, 1), np.float64), image.var((0, 1), np.float64)], (2, channel_count))
            for image in images
            if image.shape[-1] in (1, channel_count)
        ]
    )
    means, variances = moments.swapaxes(0, 1)
    deviations = np.sqrt(variances.mean(0) + means.var(0))
    return means.mean(0).tolist(), np.where(deviations > 0, deviations, 1).tolist()
