"""Inferring the classes that masks encode, and the resolution at which to learn them."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.neural.segmentation._segmenter import MAX_CLASSES

_COLOUR_WEIGHTS = np.array([1 << 16, 1 << 8, 1], np.int32)

# Masks with more values than this count as black and white, blurred by compression or resizing, if most pixels that
# are not nearly black are nearly white.
_MIN_BLURRED_VALUE_COUNT = 6
_MIN_BLURRED_PEAK = 200
_BLACK_FRACTION = 0.125
_WHITE_FRACTION = 0.75
_MIN_WHITE_PROPORTION = 0.5

_MAX_COUNTED_VALUES = 1 << 16


class MaskEncoding(NamedTuple):
    """How masks map to classes.

    Attributes:
        values: Each class's grey level, or its colour as 0xRRGGBB, in ascending order.
        is_colour: Whether the values are colours.
        threshold: If not None, there are two classes, and the second is wherever a mask exceeds this level.
    """

    values: list[int]
    is_colour: bool = False
    threshold: float | None = None

    @property
    def pixel_values(self) -> list[list[int]]:
        """Each class's [level] or [red, green, blue]."""
        return [list(value.to_bytes(3)) if self.is_colour else [value] for value in self.values]

    def convert_to_labels(self, mask: NDArray[Any]) -> NDArray[np.uint8]:
        """Map a mask (height, width, 1 or 3) to class indices (height, width)."""
        if self.threshold is not None:
            return np.asarray(mask.max(-1) > self.threshold, np.uint8)
        return np.searchsorted(self.values, _pack_colours(mask) if self.is_colour else mask[..., 0]).astype(np.uint8)


class MaskStatistics:
    """The pixel values of all masks so far."""

    def __init__(self) -> None:
        self._level_counts = Counter[float]()  # of the maximum over the channels
        self._colours: set[int] = set()
        self._has_colour = False

    def add_mask(self, mask: NDArray[Any]) -> None:
        """Count the values of a mask (height, width, channels)."""
        is_colour = mask.shape[-1] == 3 and mask.dtype == np.uint8
        if not (is_colour or mask.shape[-1] == 1) or not np.isfinite(mask).all():
            raise InputError(f"a mask must be finite, and greyscale or 8-bit RGB, got {mask.dtype} {mask.shape}")
        levels, counts = np.unique(mask.max(-1), return_counts=True)
        if len(levels) > _MAX_COUNTED_VALUES:
            raise InputError(f"a mask must have at most {MAX_CLASSES} values, got {len(levels):,}")
        self._level_counts.update(dict(zip(levels.astype(float).tolist(), counts.tolist(), strict=True)))
        self._has_colour |= is_colour
        if len(self._colours) <= MAX_CLASSES:
            self._colours.update(np.unique(_pack_colours(mask)).tolist())

    def infer_encoding(self, binary: bool) -> MaskEncoding:
        """Return the encoding. With `binary`, all values above 0 are one class."""
        levels = sorted(self._level_counts)
        values = sorted(self._colours) if self._has_colour else levels
        if len(values) < 2:
            raise InputError(f"masks must have at least 2 values, got only {levels[0]:g}")
        if self._is_blurred():
            return MaskEncoding([0, 255], threshold=levels[-1] / 2)
        if binary:
            return MaskEncoding([0, 255], threshold=0)
        if len(values) > MAX_CLASSES or any(value != int(value) for value in values):
            raise InputError(
                f"masks must have at most {MAX_CLASSES} integer values or colours, one per class, got at least "
                f"{len(values):,} with levels from {levels[0]:g} to {levels[-1]:g}; use --binary for numbered objects"
            )
        return MaskEncoding([int(value) for value in values], self._has_colour)

    def _is_blurred(self) -> bool:
        levels, counts = np.array(list(self._level_counts.items())).T
        peak = levels.max()
        if len(levels) < _MIN_BLURRED_VALUE_COUNT or not (_MIN_BLURRED_PEAK <= peak <= 255 or peak == 1):
            return False
        white_count = counts[levels > _WHITE_FRACTION * peak].sum()
        # A level such as 255 that marks unlabelled pixels among class indices is no evidence of blur.
        has_near_white = np.count_nonzero(levels > _WHITE_FRACTION * peak) > 2
        return bool(
            has_near_white and white_count > _MIN_WHITE_PROPORTION * counts[levels > _BLACK_FRACTION * peak].sum()
        )


def measure_regions(labels: NDArray[np.uint8], class_count: int) -> NDArray[np.int64]:
    """Return each class's area and boundary length in `labels` (height, width), in pixels: (2, class_count)."""
    perimeters = np.zeros(class_count, np.int64)
    for first, second in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        differs = first != second
        perimeters += np.bincount(np.concatenate([first[differs], second[differs]]), minlength=class_count)
    return np.stack([np.bincount(labels.ravel(), minlength=class_count), perimeters])


def _pack_colours(mask: NDArray[Any]) -> NDArray[np.int32]:
    """Map grey or RGB pixels (height, width, 1 or 3) to 0xRRGGBB."""
    return np.asarray((mask.astype(np.int32) * _COLOUR_WEIGHTS).sum(-1, np.int32))
