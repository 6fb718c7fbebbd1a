"""Erasing ruled lines and boxes, also where a character's strokes cross them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import cv2

Darkness = NDArray[np.uint8]  # (height, width), 0 on the paper

_MIN_LINE_DARKNESS = 24
_MAX_SLOPE = 0.15
_MAX_WIDTH_FRACTION = 1 / 20  # of the image's longer side
_MIN_MAX_WIDTH = 9  # pixels
_MIN_ASPECT_RATIO = 10
_MIN_PEAK_FRACTION = 0.3
_MIN_LENGTH_FRACTION = 0.75  # of the longest line in the same direction
_SPANNING_FRACTION = 0.8  # of the image's height
_MIN_UNDERLINE_RATIO = 1.25  # A line that is no part of a box is at least this many times as long as the character.


class LineErasure(NamedTuple):
    darkness: Darkness
    line_width: int
    max_extent: float  # If the remaining ink is larger, the lines were its own strokes.


class _Lines(NamedTuple):
    """Parallel bands of rows. In column x, a band covers the rows from `start + offsets[x]` to `stop + offsets[x]`."""

    offsets: NDArray[np.int64]
    bands: list[tuple[int, int]]
    length: int  # of the part that stands out from nearby rows
    span: int  # including the part beside a character


def erase_ruled_lines(darkness: Darkness) -> LineErasure | None:
    """Erase the longest horizontal lines, and the vertical lines of a box or grid. Return None if there are none."""
    horizontal = _find_lines(darkness)
    vertical = _find_lines(darkness.T)
    if not (horizontal.bands and vertical.bands):
        return None
    line_width = max(stop - start for start, stop in horizontal.bands) - 2  # less the margins
    if horizontal.length < _MIN_ASPECT_RATIO * line_width:
        return None

    is_grid = vertical.span >= _SPANNING_FRACTION * len(darkness)
    if not is_grid:
        box_width = vertical.bands[-1][1] - vertical.bands[0][0]
        if len(horizontal.bands) < 2 or box_width < _MIN_LENGTH_FRACTION * horizontal.length:
            return LineErasure(_erase_lines(darkness, horizontal), line_width, horizontal.length / _MIN_UNDERLINE_RATIO)
        vertical = vertical._replace(bands=[vertical.bands[0], vertical.bands[-1]])  # A line between them is a 1.
    # In `darkness` itself, each vertical line would be taken for a stroke that crosses the horizontal ones.
    without_verticals = _erase_lines(darkness.T, vertical, keep_oblique=False).T
    erased = _erase_lines(_erase_lines(darkness, horizontal, reference=without_verticals).T, vertical).T
    return LineErasure(erased, line_width, max(horizontal.length, vertical.length))


def _find_lines(darkness: Darkness) -> _Lines:
    """Find the slope at which the rows' pixel counts are sharpest, and then the narrow peaks of those counts."""
    height, width = darkness.shape
    # The margin of one pixel covers anti-aliasing, and the rounding of the slope.
    rows, columns = np.nonzero(cv2.dilate((darkness > _MIN_LINE_DARKNESS).astype(np.uint8), np.ones((3, 1), np.uint8)))
    max_rise = int(_MAX_SLOPE * width)

    def compute_offsets(rise: int) -> NDArray[np.int64]:
        return np.asarray(np.arange(width) * rise // width - max_rise)

    def count_pixels(rise: int) -> NDArray[np.int64]:
        return np.bincount(rows - compute_offsets(rise)[columns], minlength=height + 2 * max_rise)

    rise = max(range(-max_rise, max_rise + 1), key=lambda rise: np.square(np.diff(count_pixels(rise))).sum())
    max_width = max(_MIN_MAX_WIDTH, int(_MAX_WIDTH_FRACTION * max(height, width))) | 1
    counts = count_pixels(rise)
    kernel = np.ones((1, max_width), np.uint8)
    peaks = np.asarray(cv2.morphologyEx(counts.astype(np.float32)[None], cv2.MORPH_TOPHAT, kernel)[0], np.int64)
    return _Lines(compute_offsets(rise), _select_bands(counts, peaks), int(peaks.max()), int(counts[peaks.argmax()]))


def _select_bands(counts: NDArray[np.int64], peaks: NDArray[np.int64]) -> list[tuple[int, int]]:
    """Return the longest lines' rows. `peaks` is the excess of `counts` over nearby rows, which a character lowers."""
    is_peak = peaks > _MIN_PEAK_FRACTION * peaks.max()
    bands = []
    for start, stop in np.flatnonzero(np.diff(is_peak, prepend=False, append=False)).reshape(-1, 2):
        rows = start + np.flatnonzero(2 * peaks[start:stop] > peaks[start:stop].max())
        if counts[start:stop].max() >= _MIN_LENGTH_FRACTION * counts[peaks.argmax()]:
            bands.append((int(rows[0]), int(rows[-1]) + 1))
    return bands


def _erase_lines(
    darkness: Darkness, lines: _Lines, *, reference: Darkness | None = None, keep_oblique: bool = True
) -> Darkness:
    """Limit each band to the lighter of the rows above and below it, so that only a crossing stroke remains.

    Those rows are read from `reference`, which defaults to `darkness`.
    """
    reference = darkness if reference is None else reference
    height, width = darkness.shape
    columns = np.arange(width)
    erased = darkness.copy()
    for start, stop in lines.bands:
        rows = (np.arange(start - 1, stop + 1)[:, None] + lines.offsets).clip(0, height - 1)
        # An oblique stroke enters and leaves the band in different columns.
        kernel_width = (stop - start) | 1 if keep_oblique else 1
        neighbours = cv2.dilate(reference[rows[[0, -1]], columns], np.ones((1, kernel_width), np.uint8))
        erased[rows[1:-1], columns] = np.minimum(erased[rows[1:-1], columns], neighbours.min(0))
    return erased
