"""Finding the board among the cells of a grid that covers the whole frame, with its captions and margins."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rulewright.life.recordings._morphology import Region, dilate_square, get_bounding_region, label_components
from rulewright.life.recordings._predictability import CONTEXT_COUNT, compute_contexts, count_outcomes
from rulewright.life.recordings._types import UNKNOWN_STATE, Cells

_CELLS_PER_BATCH = 1 << 19
_MAX_UNKNOWN_FRACTION = 0.15  # of the frames; a cell that is unreadable more often is covered by text
_NO_PREDICTION = 254
_MIN_DENSE_SIDE = 10
_MARGIN_CELLS = 6
_MIN_BACKGROUND_FRACTION = 0.25


def mask_covered_cells(cells: Cells) -> None:
    """Mark the cells that are often unreadable as unknown in every frame."""
    unknown_counts = sum((frame == UNKNOWN_STATE for frame in cells), np.zeros(cells.shape[1:], np.uint16))
    cells[:, unknown_counts > max(1, _MAX_UNKNOWN_FRACTION * len(cells))] = UNKNOWN_STATE


def find_best_interval(scores: NDArray[np.float64]) -> slice:
    """Return the interval with the largest sum."""
    sums = np.concatenate([[0], np.cumsum(scores)])
    stop = int((sums - np.minimum.accumulate(sums)).argmax())
    return slice(int(sums[: stop + 1].argmin()), stop)


def find_dense_region(activity: NDArray[np.integer]) -> Region | None:
    """Return the rectangle that holds most of `activity` (height, width) and is filled by it, if there is one."""
    region = [slice(None), slice(None)]
    for axis in (0, 1, 0):
        line_sums = activity.swapaxes(0, axis)[:, region[1 - axis]].sum(axis=1)
        typical_sum = np.quantile(line_sums, 0.5, weights=line_sums + 1e-9, method="inverted_cdf")
        # Every quiet line has the same penalty, so that an active line beyond a margin can't outweigh it.
        region[axis] = find_best_interval(np.where(line_sums > 0.25 * typical_sum, 1.0, -3.0))
    inside = activity[*region]
    is_dense = min(inside.shape) >= _MIN_DENSE_SIDE and np.count_nonzero(inside) > 0.6 * inside.size
    return (region[0], region[1]) if is_dense and inside.sum() > 0.7 * activity.sum() else None


def find_boards(cells: Cells, state_count: int) -> list[Region]:
    """Return the regions that may follow the rule, the largest first; none if no cell changes.

    A region contains the area that changes most, the other changing areas that behave like it, and their static
    surroundings as far as those behave like it too. A page can have the dead colour, but nothing is born there.
    """
    change_counts = np.zeros(cells.shape[1:], np.int64)
    for before, after in _iterate_batches(cells):
        change_counts += _find_changes(before, after).sum(axis=0, dtype=np.uint16)
    if not change_counts.any():
        return []
    is_unknown = cells[0] == UNKNOWN_STATE
    if (region := find_dense_region(change_counts)) is not None:
        if change_counts[region].shape == change_counts.shape:
            return [region]
        is_blocked = _count_prediction_errors(cells, state_count, region) > 0
        return [_grow_region(region, is_blocked, change_counts, is_unknown)]

    labels = label_components(dilate_square(change_counts > 0, 2))
    labels *= change_counts > 0
    weights = np.bincount(labels.ravel(), change_counts.ravel())
    main_label = weights.argmax()
    error_counts = _count_prediction_errors(cells, state_count, get_bounding_region(labels == main_label))
    error_rates = np.bincount(labels.ravel(), error_counts.ravel()) / np.maximum(weights, 1)
    # The main area's outermost cells have errors on a torus, so its typical cell sets the tolerance.
    typical_error_rate = np.median((error_counts / np.maximum(change_counts, 1))[labels == main_label])
    is_included = error_rates <= 0.15 + 2 * typical_error_rate
    is_included[[0, main_label]] = False, True
    region = get_bounding_region(is_included[labels])
    is_excluded = ~is_included[labels] & (labels > 0)
    grown_region = _grow_region(region, is_excluded | (error_counts > 0), change_counts, is_unknown)
    if not typical_error_rate and error_counts.sum() < 0.05 * change_counts.sum():
        return [grown_region]
    # Neighbour counts don't explain this rule or timing, so their errors can't locate the edges.
    is_far = ~dilate_square(is_included[labels], 2 * _MARGIN_CELLS + 1)
    widened_region = get_bounding_region(is_included[labels] | ~(is_far | is_unknown))
    widened_region = _exclude_page(cells[0], region, widened_region)
    return [widened_region] + [grown_region] * (grown_region != widened_region)


def _exclude_page(frame: Cells, inner_region: Region, outer_region: Region) -> Region:
    """Crop `outer_region` at the first line beyond each side of `inner_region` that has little of the background.

    Such a line is an axis or the page, whose colour may be that of a live cell.
    """
    is_background = frame == np.bincount(frame[outer_region].ravel()).argmax()
    bounds = []
    for axis in (0, 1):
        background_fractions = is_background.swapaxes(0, axis)[:, inner_region[1 - axis]].mean(axis=1)
        page_lines = np.flatnonzero(background_fractions < _MIN_BACKGROUND_FRACTION)
        start = page_lines[page_lines < inner_region[axis].start].max(initial=outer_region[axis].start - 1) + 1
        stop = page_lines[page_lines >= inner_region[axis].stop].min(initial=outer_region[axis].stop)
        bounds.append(slice(int(start), int(stop)))
    return bounds[0], bounds[1]


def _iterate_batches(cells: Cells) -> Iterator[tuple[Cells, Cells]]:
    batch_size = max(1, _CELLS_PER_BATCH // cells[0].size)
    for start in range(0, len(cells) - 1, batch_size):
        batch = cells[start : start + batch_size + 1]
        yield batch[:-1], batch[1:]


def _find_changes(before: Cells, after: Cells) -> NDArray[np.bool_]:
    is_changed: NDArray[np.bool_] = (before != after) & (before != UNKNOWN_STATE) & (after != UNKNOWN_STATE)
    return is_changed


def _count_prediction_errors(cells: Cells, state_count: int, region: Region) -> NDArray[np.int64]:
    """Fit a table to the inside of `region`, and return its errors at each cell (height, width), except at jumps."""
    counts = np.zeros((CONTEXT_COUNT + 1, state_count), np.int64)
    for before, after in _iterate_batches(cells[:, *region]):
        counts[:-1] += count_outcomes(compute_contexts(before, after), after, state_count)
    table = np.where(counts.any(axis=1), counts.argmax(axis=1), _NO_PREDICTION).astype(np.uint8)

    error_counts = np.zeros(cells.shape[1:], np.int64)
    for before, after in _iterate_batches(cells):
        predictions = table.take(compute_contexts(before, after))
        is_error = (predictions != after) & (predictions != _NO_PREDICTION)
        inner_error_counts = is_error[:, *region][:, 1:-1, 1:-1].sum(axis=(1, 2))
        inner_change_counts = (before != after)[:, *region].sum(axis=(1, 2))
        is_jump = (inner_error_counts > 0.3 * inner_change_counts) | (inner_change_counts == 0)
        # If the table explains few frames, the rule is of another kind, and the errors must still stop the growth.
        error_counts += is_error[~is_jump if is_jump.mean() < 0.5 else ...].sum(axis=0, dtype=np.uint16)
    return error_counts


def _grow_region(
    region: Region, is_blocked: NDArray[np.bool_], change_counts: NDArray[np.int64], is_unknown: NDArray[np.bool_]
) -> Region:
    """Move each side of `region` outward, up to a line that has a blocked cell or is mostly unknown."""
    bounds = list(region)
    for axis in (0, 1):
        lines = slice(None), bounds[1 - axis]
        is_line_blocked = is_blocked.swapaxes(0, axis)[lines].any(axis=1)
        is_line_blocked |= is_unknown.swapaxes(0, axis)[lines].mean(axis=1) > 0.3
        is_active = change_counts.swapaxes(0, axis)[lines] > 0
        active_counts = is_active.sum(axis=1)
        # Activity that fills a line and then stops has reached the edge of the board.
        is_line_full = active_counts > max(_MIN_DENSE_SIDE, is_active.shape[1] / 2)
        start = _extend_line(bounds[axis].start, -1, is_line_blocked, is_line_full, active_counts)
        stop = _extend_line(bounds[axis].stop - 1, 1, is_line_blocked, is_line_full, active_counts) + 1
        bounds[axis] = slice(start, stop)
    return bounds[0], bounds[1]


def _extend_line(
    index: int, step: int, is_blocked: NDArray[np.bool_], is_full: NDArray[np.bool_], active_counts: NDArray[np.int64]
) -> int:
    """Move `index` by `step` while the line there and the next are not blocked."""
    while 0 <= index + step < len(is_blocked) and not is_blocked[index] and not is_blocked[index + step]:
        if is_full[index] and not active_counts[index + step]:
            break
        index += step
    return index
