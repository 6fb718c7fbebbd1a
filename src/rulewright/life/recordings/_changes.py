"""The first pass over a recording: where its pixels change. Everything static, such as axes and grid lines, cancels."""

import copy
from collections.abc import Iterable, Sequence
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.life.recordings._decoding import Pixels

MAX_FRAME_COUNT = 1000  # frames that differ from their predecessor; later ones are not read

LUMINANCE_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)

_MAX_NOISE_LEVEL = 12  # Smaller colour differences are attributed to compression.
_SAMPLE_BYTES = 24 << 20
_MIN_SAMPLE_COUNT = 4
_MAX_SAMPLE_COUNT = 16
_MAX_ATTACHED_PAIR_COUNT = 5
_RANGE_SAMPLE_COUNT = 2000  # pixels
_RANGE_QUANTILE = 0.03
_MAX_EXTREMITY = 0.8  # of half the colour range


@final
class ChangeMap:
    """Sums over the magnitudes of frame differences, in constant memory.

    Attributes:
        total: (height, width) the sum at each pixel.
        peak: (height, width) the maximum at each pixel.
        horizontal_maxima: (height, width − 1) the sum of the maximum of each pixel and its right neighbour.
            Subtracting `total` at either pixel gives the rising or the falling edges between them.
        vertical_maxima: (height − 1, width) the same for the neighbour below.
        pairs: (pairs, 2, height, width, 3) some pairs of frames, if cells are to be located by their colours.
            Interpolated cells have no edges.
    """

    def __init__(self, height: int, width: int) -> None:
        self.total = np.zeros((height, width), np.int32)
        self.peak = np.zeros((height, width), np.uint8)
        self.horizontal_maxima = np.zeros((height, width - 1), np.int32)
        self.vertical_maxima = np.zeros((height - 1, width), np.int32)
        self.pairs: NDArray[np.uint8] | None = None
        self.contrast = 0  # the largest difference so far

    def add_difference(self, difference: NDArray[np.uint8]) -> bool:
        """Accumulate `difference` (height, width), and return whether it exceeds the noise level anywhere."""
        maximum = int(difference.max())
        self.contrast = max(self.contrast, maximum)
        noise_level = min(_MAX_NOISE_LEVEL, self.contrast // 4)
        if maximum <= 3 * noise_level // 2:
            return False
        difference = difference * (difference > noise_level)
        self.total += difference
        np.maximum(self.peak, difference, out=self.peak)
        self.horizontal_maxima += np.maximum(difference[:, 1:], difference[:, :-1])
        self.vertical_maxima += np.maximum(difference[1:], difference[:-1])
        return maximum > self.contrast // 5

    def crop_region(self, rows: slice, columns: slice) -> ChangeMap:
        """Return a view of the pixels in `rows` and `columns`."""
        cropped = copy.copy(self)
        cropped.total = self.total[rows, columns]
        cropped.peak = self.peak[rows, columns]
        cropped.horizontal_maxima = self.horizontal_maxima[rows, columns.start : columns.stop - 1]
        cropped.vertical_maxima = self.vertical_maxima[rows.start : rows.stop - 1, columns]
        cropped.pairs = None if self.pairs is None else self.pairs[:, :, rows, columns]
        return cropped

    def attach_pairs(self, pairs: Sequence[tuple[Pixels, Pixels]]) -> ChangeMap:
        """Return a view that has an evenly spaced subset of `pairs`."""
        result = copy.copy(self)
        result.pairs = np.array(pairs[:: 1 + (len(pairs) - 1) // _MAX_ATTACHED_PAIR_COUNT])
        return result

    @staticmethod
    def from_luminance(pairs: Sequence[tuple[Pixels, Pixels]]) -> ChangeMap:
        """Return the changes of luminance within `pairs`.

        Videos and JPEG images keep only the luminance at full resolution, so its edges are the more accurate.
        """
        changes = ChangeMap(*pairs[0][0].shape[:2])
        for before, after in pairs:
            difference = np.subtract(after, before, dtype=np.float32) @ LUMINANCE_WEIGHTS
            changes.add_difference(np.abs(difference).astype(np.uint8))
        return changes


def measure_extremity(pairs: NDArray[np.uint8], mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Return how far each pixel's colour is from the middle of the colour range, on average over the later frames.

    Interpolation mixes colours, so the result peaks at the cells' centres. It is clipped below the ends of the range,
    since the overshoot of a Lanczos filter peaks between the centres.

    Args:
        pairs: Pairs of frames, shape (pairs, 2, height, width, 3).
        mask: (height, width) the pixels whose colours define the range.

    Returns:
        Distances along the colours' principal axis, shape (height, width).
    """
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return np.zeros(mask.shape, np.float32)
    sample = np.random.default_rng(0).integers(len(rows), size=_RANGE_SAMPLE_COUNT)
    colours = pairs[:, :, rows[sample], columns[sample]].reshape(-1, 3)
    axis = np.linalg.eigh(np.cov(colours.T)).eigenvectors[:, -1].astype(np.float32)
    low, high = np.quantile(colours @ axis, [_RANGE_QUANTILE, 1 - _RANGE_QUANTILE]).tolist()
    distances = np.abs(pairs[:, 1] @ axis - (low + high) / 2)
    return np.asarray(np.minimum(distances, _MAX_EXTREMITY * (high - low) / 2).mean(axis=0), np.float32)


def compute_difference(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return the largest absolute difference of any channel between two arrays of colours (..., 3)."""
    channels = np.maximum(first, second) - np.minimum(first, second)
    difference: NDArray[np.uint8] = np.maximum(np.maximum(channels[..., 0], channels[..., 1]), channels[..., 2])
    return difference


def scan_changes(first_frame: Pixels, later_frames: Iterable[Pixels]) -> tuple[ChangeMap, list[tuple[Pixels, Pixels]]]:
    """Return the changes between frames, and a bounded sample of pairs of consecutive frames that differ."""
    changes = ChangeMap(*first_frame.shape[:2])
    max_sample_count = np.clip(_SAMPLE_BYTES // (2 * first_frame.nbytes), _MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT)
    samples: list[tuple[Pixels, Pixels]] = []
    sample_interval = 1
    pair_count = 0
    previous = first_frame
    for frame in later_frames:
        if changes.add_difference(compute_difference(previous, frame)):
            if pair_count % sample_interval == 0:
                samples.append((previous, frame))
            if len(samples) > max_sample_count:
                samples = samples[::2]
                sample_interval *= 2
            pair_count += 1
        if pair_count == MAX_FRAME_COUNT:
            break
        previous = frame
    return changes, samples
