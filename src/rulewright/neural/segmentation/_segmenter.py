"""A trained model of segmentation, and its stored schema. It runs without PyTorch."""

import math
from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import cv2

from rulewright.errors import InputError, validate_integer
from rulewright.io.frames import arrange_frames
from rulewright.io.model_file import ModelFile, translate_settings_errors
from rulewright.neural._config import Design, serialize_config
from rulewright.neural._tiling import run_in_tiles
from rulewright.neural._user_model import restore_stored_automaton

SEGMENTATION_KIND = "neural/segmentation"
MAX_CLASSES = 24
MAX_IMAGE_CHANNELS = 32
MAX_DOWNSCALE = 64

_MAX_STEPS = 256
_MAX_MEAN_DEVIATION = 20  # standard deviations of the training images


def arrange_image(image: ArrayLike) -> NDArray[Any]:
    """Validate an image (height, width[, channels]) or (channels, height, width), and put its channels last."""
    array = np.asarray(image)
    if array.ndim not in (2, 3):
        raise InputError(f"an image must have shape (height, width) or (height, width, channels), got {array.shape}")
    arranged: NDArray[Any] = arrange_frames(array[None])[0]
    if arranged.shape[-1] > MAX_IMAGE_CHANNELS:
        raise InputError(f"an image must have at most {MAX_IMAGE_CHANNELS} channels, got shape {array.shape}")
    return arranged


def shrink_image(image: NDArray[Any], downscale: int) -> NDArray[np.float32]:
    """Average `image` (height, width, channels) over blocks. 8-bit and 16-bit unsigned values are scaled to [0, 1]."""
    size = [math.ceil(length / downscale) for length in image.shape[1::-1]]
    full_scale = np.iinfo(image.dtype).max if image.dtype.kind == "u" and image.itemsize <= 2 else 1
    planes = [
        cv2.resize(np.ascontiguousarray(plane, np.float32), size, interpolation=cv2.INTER_AREA) / full_scale
        for plane in np.moveaxis(image, -1, 0)
    ]
    pixels = np.stack(planes, -1, dtype=np.float32)
    if not np.isfinite(pixels).all():
        raise InputError("an image must be finite, got NaN or infinity")
    return pixels


def choose_labels(logits: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Interpolate logits (rows, columns, classes) to `shape`, one class at a time, and return their argmax."""
    labels = np.zeros(shape[:2], np.uint8)
    best_logits = np.full(shape[:2], -np.inf, np.float32)
    for label, plane in enumerate(np.moveaxis(logits, -1, 0)):
        resized = cv2.resize(np.ascontiguousarray(plane), shape[1::-1], interpolation=cv2.INTER_LINEAR)
        labels[resized > best_logits] = label
        np.maximum(best_logits, resized, out=best_logits)
    return labels


@final
@dataclass(frozen=True)
class ImageFormat:
    """The input and output of a model. A state holds the image's channels, then a logit per class.

    Attributes:
        downscale: The number of pixels along the side of a cell.
        means: The mean of each channel of the training images, after `shrink_image`.
        scales: Their standard deviations.
        mask_values: Each class's pixel in a mask: [level] or [red, green, blue].
    """

    downscale: int
    means: list[float]
    scales: list[float]
    mask_values: list[list[int]]

    def __post_init__(self) -> None:
        validate_integer("downscale", self.downscale, 1, MAX_DOWNSCALE)
        validate_integer("the number of classes", len(self.mask_values), 2, MAX_CLASSES)
        if not (len(self.means) == len(self.scales) > 0 and all(map(math.isfinite, self.means + self.scales))):
            raise InputError("means and scales must have a finite value per channel")
        if min(self.scales) <= 0 or {len(pixel) for pixel in self.mask_values} not in ({1}, {3}):
            raise InputError("scales must be > 0, and mask_values must all have length 1 or 3")
        for pixel in self.mask_values:
            for value in pixel:
                validate_integer("mask_values", value, -(2**31), 2**32 - 1)

    @property
    def logit_channels(self) -> slice:
        return slice(len(self.means), len(self.means) + len(self.mask_values))

    def normalise_pixels(self, pixels: NDArray[np.float32]) -> NDArray[np.float32]:
        """Standardise the result of `shrink_image`, converting between grey and RGB if necessary."""
        channel_counts = (pixels.shape[-1], len(self.means))
        if channel_counts == (3, 1):
            pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.float32)[..., None]
        elif channel_counts[0] != channel_counts[1] and channel_counts != (1, 3):
            raise InputError(f"an image must have {channel_counts[1]} channels, got {channel_counts[0]}")
        return np.asarray((pixels - np.array(self.means, np.float32)) / np.array(self.scales, np.float32))


@final
class Segmenter:
    """An automaton that labels the pixels of an image of any size.

    Attributes:
        format: The resolution, normalisation and classes.
        steps: The number of automaton steps, which is also how many cells away it can see.
        example: A normalised training image, (height, width, channels).
    """

    def __init__(self, model_file: ModelFile) -> None:
        self.automaton, self.example = restore_stored_automaton(model_file)
        settings = model_file.settings
        with translate_settings_errors(SEGMENTATION_KIND):
            self.format = ImageFormat(*(settings[key] for key in ("downscale", "means", "scales", "mask_values")))
            self.steps: int = settings["rollout"]
        validate_integer("rollout", self.steps, 1, _MAX_STEPS)
        config = self.automaton.config
        has_matching_sizes = self.example.shape[-1] == len(self.format.means)
        has_matching_sizes &= self.format.logit_channels.stop <= config.channels
        if not has_matching_sizes or serialize_settings(config, self.format, self.steps) != settings:
            raise InputError(f"settings are not valid for a {SEGMENTATION_KIND!r} model: a key or value is unknown")

    def predict(self, image: ArrayLike) -> NDArray[np.uint8]:
        """Return the class indices (height, width) of an image (height, width[, channels])."""
        array = arrange_image(image)
        return choose_labels(self.compute_logits(self.prepare_input(array), self.steps), array.shape)

    def convert_to_mask(self, labels: NDArray[np.uint8]) -> NDArray[Any]:
        """Map class indices (height, width) to the values of the training masks: (height, width[, 3])."""
        values = np.array(self.format.mask_values)
        dtype = np.result_type(*map(np.min_scalar_type, (values.min(), values.max())))
        table = values[:, 0] if values.shape[1] == 1 else values
        return np.asarray(table.astype(dtype)[labels])

    def prepare_input(self, image: ArrayLike) -> NDArray[np.float32]:
        """Return the normalised cells (rows, columns, channels) of an image."""
        inputs = self.format.normalise_pixels(shrink_image(arrange_image(image), self.format.downscale))
        deviation = float(np.abs(inputs.mean((0, 1), np.float64)).max())
        if deviation > _MAX_MEAN_DEVIATION:
            raise InputError(
                f"the image's mean must be within {_MAX_MEAN_DEVIATION} standard deviations of the training images', "
                f"got {deviation:.0f}; check its units and bit depth"
            )
        return inputs

    def compute_logits(self, inputs: NDArray[np.float32], steps: int) -> NDArray[np.float32]:
        """Map the result of `prepare_input` to the logits (rows, columns, classes) after `steps` steps."""
        padding = ((0, 0), (0, 0), (0, self.automaton.config.channels - inputs.shape[-1]))
        return run_in_tiles(
            self.automaton, inputs, steps, lambda tile: np.pad(tile, padding), self.format.logit_channels
        )


def serialize_settings(config: Design, image_format: ImageFormat, steps: int) -> dict[str, Any]:
    """Return the settings of the model file."""
    return {
        "design": serialize_config(config),
        "rollout": steps,
        "downscale": image_format.downscale,
        "means": image_format.means,
        "scales": image_format.scales,
        "mask_values": image_format.mask_values,
    }
