"""The driver kernel, which calls the row kernel near the nonzero cells. `_layout` describes the arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewright.life.larger._layout import EMPTY_SPAN, LANE_COUNT, TAP_OVERHANG
from rulewright.native.jit import call_address, jit

type Record = Any
type Bytes = NDArray[np.uint8]
type Integers = NDArray[np.int32]
type Addresses = tuple[int, int, int, int, int]  # of the row kernel's arrays, for row 0

_MAX_CELLS_PER_CALL = 30_000_000
_BAND_HEIGHT = 8  # the rows that are computed over the same columns


@jit
def run_generations(
    contexts: NDArray[Any], cells: Bytes, spans: Integers, column_masks: Bytes, sums: Integers, max_generations: int
) -> int:
    """Run for some milliseconds or until `is_region_full` is set, and return the number of generations completed."""
    context = contexts[0]
    cell_count = 0
    for generation in range(max_generations):
        source = context.current_buffer
        row_range = context.row_ranges[source]
        if not row_range[1] and context.has_stable_background:
            return max_generations
        if context.wraps:
            _copy_torus_edges(context, cells[source], spans[source], row_range)
        elif not context.is_bounded:
            context.is_region_full = _is_near_margin(context, cells[source], spans[source], row_range)
        if context.is_region_full or cell_count > _MAX_CELLS_PER_CALL:
            return generation
        cell_count += _compute_generation(context, cells, spans, column_masks, sums)
        context.current_buffer = 1 - source
    return max_generations


@jit
def _compute_generation(context: Record, cells: Bytes, spans: Integers, column_masks: Bytes, sums: Integers) -> int:
    """Fill the other buffer, and return the number of cells computed."""
    source = context.current_buffer
    target = 1 - source
    _, height, width = cells.shape
    margin = context.margin
    tap_radius = context.radius + TAP_OVERHANG
    # The target's old cells are computed too, which erases them.
    top = min(context.row_ranges[source, 0] - tap_radius, context.row_ranges[target, 0])
    bottom = max(context.row_ranges[source, 1] + tap_radius, context.row_ranges[target, 1])
    if not context.has_stable_background:
        top = min(top, margin)
        bottom = height
    is_truncated = bottom > height - margin
    bottom = min(bottom, height - margin)

    addresses = (
        _get_address(cells[source]),
        _get_address(cells[target]),
        _get_address(column_masks),
        _get_address(sums[0]) + context.is_diagonal * height * context.sum_bytes,
        _get_address(sums[1]),
    )
    cell_count = 0
    next_top, next_bottom = EMPTY_SPAN
    for band_top in range(top, bottom, _BAND_HEIGHT):
        band_bottom = min(band_top + _BAND_HEIGHT, bottom)
        start, end = _unite_spans(spans[source], band_top - tap_radius, band_bottom + tap_radius)
        old_start, old_end = _unite_spans(spans[target], band_top, band_bottom)
        start = min(start - tap_radius, old_start)
        end = max(end + tap_radius, old_end)
        if not context.has_stable_background:
            start = min(start, margin)
            end = max(end, width - margin)
        if start >= end:
            continue
        start -= start % LANE_COUNT
        cell_count += (band_bottom - band_top) * (end - start + LANE_COUNT)
        for y in range(band_top, band_bottom):
            span = _compute_row(context, addresses, width, y, start, end)
            spans[target, y, 0] = span >> 32
            spans[target, y, 1] = span & 0xFFFFFFFF
            if span & 0xFFFFFFFF:
                next_top = min(next_top, y)
                next_bottom = y + 1
    context.row_ranges[target, 0] = next_top
    context.row_ranges[target, 1] = next_bottom
    if is_truncated:  # Otherwise the sums have returned to 0 below the last cell.
        for direction in range(2):
            for index in range(sums.shape[1]):
                sums[direction, index] = 0
    return cell_count


@jit
def _compute_row(context: Record, addresses: Addresses, width: int, y: int, start: int, end: int) -> int:
    source, target, column_masks, first_sums, second_sums = addresses
    # An offset that changes with y makes a sum run along a diagonal.
    return call_address(
        context.row_kernel_address,
        source + y * width,
        target + y * width,
        width,
        column_masks + (width if y >= context.margin else 0),
        first_sums - context.is_diagonal * y * context.sum_bytes,
        second_sums + y * context.sum_bytes,
        start,
        end,
    )


@jit
def _get_address(array: NDArray[Any]) -> int:
    return int(np.int64(array.ctypes.data))


@jit
def _unite_spans(spans: Integers, top: int, bottom: int) -> tuple[int, int]:
    start, end = EMPTY_SPAN
    for y in range(top, bottom):
        start = min(start, spans[np.uint64(y), 0])
        end = max(end, spans[np.uint64(y), 1])
    return start, end


@jit
def _is_near_margin(context: Record, cells: Bytes, spans: Integers, row_range: NDArray[np.int64]) -> bool:
    height, width = cells.shape
    limit = context.margin + context.radius
    left, right = _unite_spans(spans, row_range[0], row_range[1])
    return bool(min(left, row_range[0], width - right, height - row_range[1]) < limit)


@jit
def _copy_torus_edges(context: Record, cells: Bytes, spans: Integers, row_range: NDArray[np.int64]) -> None:
    """Copy the cells within the radius of each edge to outside the opposite edge, and extend the spans to them."""
    radius = context.radius
    margin = context.margin
    bottom = cells.shape[0] - margin
    right = cells.shape[1] - margin
    for y in range(max(row_range[0], margin), min(row_range[1], bottom)):
        row = cells[y]
        if spans[y, 0] < margin + radius or spans[y, 1] > right - radius:
            _copy_bytes(row[right - radius : right], row[margin - radius :])
            _copy_bytes(row[margin : margin + radius], row[right:])
            spans[y, 0] = margin - radius
            spans[y, 1] = right + radius
    for offset in range(radius):
        for source, target in ((margin + offset, bottom + offset), (bottom - 1 - offset, margin - 1 - offset)):
            if spans[source, 1] or spans[target, 1]:
                _copy_bytes(cells[source], cells[target])
                spans[target, 0] = spans[source, 0]
                spans[target, 1] = spans[source, 1]
                row_range[0] = min(row_range[0], target)
                row_range[1] = max(row_range[1], target + 1)


@jit
def _copy_bytes(source: Bytes, target: Bytes) -> None:
    for index in range(len(source)):
        target[index] = source[index]
