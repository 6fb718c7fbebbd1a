"""Measuring the colour of each cell of a grid."""

from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.life.recordings._changes import ChangeMap, compute_difference
from rulewright.life.recordings._decoding import Pixels
from rulewright.life.recordings._lattice import GridCandidate

_CENTRAL_FRACTION = 0.5  # of the pitch, from which pixels are sampled
_SMOOTH_CENTRAL_FRACTION = 0.25
_MAX_SAMPLES_PER_AXIS = 3


class CellColours(NamedTuple):
    means: NDArray[np.uint8]  # (..., rows, columns, 3)
    spreads: NDArray[np.uint8]  # (..., rows, columns) the range of a cell's pixels, which is large under text


@final
class CellSampler:
    """Reads up to 3 × 3 pixels near the centre of each cell of a grid."""

    def __init__(self, candidate: GridCandidate, changes: ChangeMap) -> None:
        grid = candidate.grid
        fraction = _SMOOTH_CENTRAL_FRACTION if candidate.is_smooth else _CENTRAL_FRACTION
        self.grid = grid
        self._rows = _select_pixels(grid.top, grid.cell_height, grid.row_count, changes.total.sum(1), fraction)
        self._columns = _select_pixels(grid.left, grid.cell_width, grid.column_count, changes.total.sum(0), fraction)
        self.is_foreign = self.sample_centres(candidate.is_foreign)  # (rows, columns)

    def sample_centres[Scalar: np.generic](self, image: NDArray[Scalar]) -> NDArray[Scalar]:
        """Return the value of `image` (height, width) near the centre of each cell."""
        return image[np.ix_(self._rows[len(self._rows) // 2], self._columns[len(self._columns) // 2])]

    def sample_colours(self, frame: Pixels) -> CellColours:
        """Return the colours of the cells in `frame`. Those under changing text get the largest spread."""
        lines = [frame.take(rows, axis=0) for rows in self._rows]
        samples = np.stack([line.take(columns, axis=1) for line in lines for columns in self._columns])
        means = samples[0]
        spreads = self.is_foreign * np.uint8(255)
        if len(samples) > 1:
            means = (samples.sum(axis=0, dtype=np.uint16) // len(samples)).astype(np.uint8)
            spreads |= np.minimum(compute_difference(samples.max(axis=0), samples.min(axis=0)), 254)
        return CellColours(means, spreads)


def _select_pixels(
    start: float, pitch: float, cell_count: int, activity: NDArray[np.int64], fraction: float
) -> NDArray[np.intp]:
    """Return the pixel indices (samples, cell_count) to read along one axis.

    A pixel line that changes much less than others in its cell is avoided: it is a static line drawn over the cells.
    """
    centres = start + (np.arange(cell_count) + 0.5) * pitch
    window_size = max(1, int(fraction * pitch))
    first_pixels = np.floor(centres - (window_size - 1) / 2).astype(np.intp)
    windows = np.clip(first_pixels[:, None] + np.arange(window_size), 0, len(activity) - 1)  # (cells, window)
    is_eligible = activity[windows] >= 0.7 * activity[windows].max(axis=1, keepdims=True)
    eligible_first = np.take_along_axis(windows, np.argsort(~is_eligible, axis=1, stable=True), axis=1)
    fractions = np.linspace(0, 1, min(window_size, _MAX_SAMPLES_PER_AXIS))
    ranks = np.rint(fractions * (is_eligible.sum(axis=1, keepdims=True) - 1)).astype(np.intp)
    return np.take_along_axis(eligible_first, ranks, axis=1).T.copy()
