"""Removing the outer lines of a recording that don't follow its rule, such as a caption beside the board."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulewright.life.inference._fit import Fit
from rulewright.life.recordings import Recording
lazy from rulewright.life.recordings._board import find_best_interval

_MAX_LINE_ERROR_RATE = 0.02  # of the changes in a row or a column
_MIN_RETAINED_FRACTION = 0.7  # of the rows, of the columns and of the changes
_MAX_RETAINED_ERROR_FRACTION = 0.8


def crop_contradictions(fit: Fit, recording: Recording) -> Recording | None:
    """Return `recording` without the outer rows and columns in which contradictions of `fit` are concentrated, or None.

    Arrays are never cropped, since all of their cells belong to the automaton.
    """
    if recording.grid is None or recording.is_one_dimensional or not fit.contradiction_count:
        return None
    error_counts = fit.count_cell_errors()
    change_counts = _count_cell_changes(fit)
    # The mean retains static lines, and those with no more than the recording's noise.
    scores = np.asarray(_MAX_LINE_ERROR_RATE * change_counts + error_counts.mean() - error_counts, np.float64)
    rows = find_best_interval(scores.sum(axis=1))
    columns = find_best_interval(scores[rows].sum(axis=0))
    retained_changes = change_counts[rows, columns]
    size_fractions = np.divide(retained_changes.shape, change_counts.shape)
    change_fraction = int(retained_changes.sum()) / max(int(change_counts.sum()), 1)
    if min(float(size_fractions.min()), change_fraction) < _MIN_RETAINED_FRACTION:
        return None
    if error_counts[rows, columns].sum() >= _MAX_RETAINED_ERROR_FRACTION * error_counts.sum():
        return None
    note = "Outer rows or columns that contradict the rule were ignored"
    return replace(recording.crop_region(rows, columns), notes=(*recording.notes, note))


def _count_cell_changes(fit: Fit) -> NDArray[np.int64]:
    """Return how often each cell (height, width) changes in the pairs of `fit`."""
    change_counts = np.zeros(fit.transitions.cells.shape[1:], np.int64)
    for batch in fit.transitions.iterate_batches():
        change_counts += (batch.before != batch.after).sum(axis=0)
    return change_counts
