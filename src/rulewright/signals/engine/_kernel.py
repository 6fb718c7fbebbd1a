"""The Numba kernel that advances a field, in time proportional to the radius rather than its square.

Running sums: a ring's top and bottom rows are horizontal windows over its source frame. The source column at offset
k is inside the window of every ring from k up. So if rings are added from the outermost inwards, one running sum
serves all of them. The same holds for the rings' left and right columns.

The kernel only adds. Zero is an unstable fixed point of the rule, so the cancellation error of a summed-area table
would grow into activity far ahead of any signal.

Temporal blocking: large fields are limited by memory bandwidth. No neighbour reads a tick until `delay` more ticks have
passed, so each band of rows is advanced several ticks while its history is in the CPU cache.

`_layout` describes the frames and the context record.
"""

from typing import Any

from rulewright.native.jit import acquire_thread_index, jit, wait_at_barrier
from rulewright.signals import _equations
from rulewright.signals.engine._layout import VECTOR_LENGTH

Array = Any  # A Numba array.
Context = Any  # A record of `CONTEXT_DTYPE`.

_reference_rule = jit(_equations.reference_rule)
_count_neighbours = jit(_equations.count_neighbours)


@jit
def advance_field(contexts: Array, frames: Array, scratch: Array, neighbour_means: Array) -> int:
    """Advance the calling thread's rows by `tick_count` ticks. Every thread of the group calls this once.

    Args:
        contexts: Shape (1,), the context record.
        frames: Shape (frame_count, frame_length), the ring buffer of history.
        scratch: Shape (thread_count, 3, buffer_length).
        neighbour_means: Either empty, to apply the reference rule, or of shape (height, width), to receive the
            neighbour means of one tick and leave `frames` unchanged.
    """
    context = contexts[0]
    row_stride = context.row_stride
    radius = context.radius
    end_tick = context.start_tick + context.tick_count

    # Each thread owns a contiguous range of rows and three scratch buffers.
    thread_index = acquire_thread_index(context.thread_group)
    thread_count = len(scratch)
    first_row = context.height * thread_index // thread_count
    end_row = context.height * (thread_index + 1) // thread_count
    totals = scratch[thread_index, 0]
    row_sums = scratch[thread_index, 1]
    column_sums = scratch[thread_index, 2]

    for block_start in range(context.start_tick, end_tick, context.block_ticks):
        block_end = min(block_start + context.block_ticks, end_tick)
        for band_top in range(first_row, end_row, context.band_height):
            row_count = min(context.band_height, end_row - band_top)
            offset = (band_top + radius + 1) * row_stride  # Skips the padding row and the top border.
            length = row_count * row_stride
            for tick in range(block_start, block_end):
                # Sum the delayed neighbours of each cell in the band.
                active_radius = min(radius, tick + 1) if context.expanding else radius
                _sum_rings(context, frames, tick, active_radius, offset, length, totals, row_sums, column_sums)
                mean_scale = totals.dtype.type(1 / _count_neighbours(active_radius))

                if len(neighbour_means):
                    # Return the means, for a rule that runs in Python.
                    for row in range(row_count):
                        row_totals = totals[row * row_stride + radius :]
                        for column in range(context.width):
                            neighbour_means[band_top + row, column] = row_totals[column] * mean_scale
                else:
                    # Write the band of the next frame, then its copies in that frame's border.
                    frame = frames[tick % len(frames)]
                    next_frame = frames[(tick + 1) % len(frames)]
                    _apply_reference_rule(frame[offset:], totals, mean_scale, next_frame[offset:], length)
                    _fill_border(context, next_frame[row_stride:], band_top, band_top + row_count)

        # The next block reads rows that other threads wrote in this one.
        wait_at_barrier(context.thread_group, 0, thread_count)
    return 0


@jit
def _sum_rings(
    context: Context,
    frames: Array,
    tick: int,
    active_radius: int,
    offset: int,
    length: int,
    totals: Array,
    row_sums: Array,
    column_sums: Array,
) -> None:
    """Write to `totals` the sum over all active rings, for the `length` cells from `offset` in a frame.

    `row_sums` and `column_sums` are scratch for the running sums. `row_sums` starts `margin` cells before `offset`,
    and `column_sums` starts `active_radius - 1` rows before it.
    """
    row_stride = context.row_stride
    margin = active_radius + -active_radius % VECTOR_LENGTH  # Rounded up, to keep the loads aligned.
    for distance in range(active_radius, 0, -1):
        source = frames[(tick - distance * context.delay) % len(frames)]
        overwrite = distance == active_radius  # The outermost ring initializes all three buffers.

        # Add the cells at `distance` above and below to the running sum of rows.
        top_row = source[offset - margin - distance * row_stride :]
        bottom_row = source[offset - margin + distance * row_stride :]
        _accumulate_two(row_sums, top_row, bottom_row, length + 2 * margin, overwrite)

        # Add the cells at `distance` left and right to the running sum of columns. Corners belong to the rows.
        column_extent = (distance - 1) * row_stride
        column_window = column_sums[(active_radius - distance) * row_stride :]
        left_column = source[offset - column_extent - distance :]
        right_column = source[offset - column_extent + distance :]
        _accumulate_two(column_window, left_column, right_column, length + 2 * column_extent, overwrite)

        # No inner ring extends to the ends of this ring's rows and columns, so the sums there are complete.
        left_end = row_sums[margin - distance :]
        right_end = left_end[2 * distance :]
        # The innermost ring's columns have only one end, so the middle of its rows is the fourth term.
        last_term = column_window[2 * column_extent :] if distance > 1 else left_end[1:]
        _accumulate_four(totals, left_end, right_end, column_window, last_term, length, overwrite)


@jit
def _accumulate_two(target: Array, first: Array, second: Array, length: int, overwrite: bool) -> None:
    if overwrite:
        for index in range(length):
            target[index] = first[index] + second[index]
    else:
        for index in range(length):
            target[index] += first[index] + second[index]


@jit
def _accumulate_four(
    target: Array, first: Array, second: Array, third: Array, fourth: Array, length: int, overwrite: bool
) -> None:
    if overwrite:
        for index in range(length):
            target[index] = (first[index] + second[index]) + (third[index] + fourth[index])
    else:
        for index in range(length):
            target[index] += (first[index] + second[index]) + (third[index] + fourth[index])


@jit
def _apply_reference_rule(state: Array, totals: Array, mean_scale: float, next_state: Array, length: int) -> None:
    for index in range(length):
        value = state[index] + _reference_rule(state[index], totals[index] * mean_scale)
        next_state[index] = min(max(value, -1.0), 1.0)


@jit
def _fill_border(context: Context, frame: Array, first_row: int, end_row: int) -> None:
    """Copy the cells of rows [`first_row`, `end_row`) to their wrapped positions in the border of `frame`."""
    radius = context.radius
    width = context.width
    height = context.height
    row_stride = context.row_stride
    for row_index in range(first_row, end_row):
        # The left and right borders.
        row = frame[(row_index + radius) * row_stride :]
        _copy_values(row[width:], row, radius)
        _copy_values(row[radius:], row[radius + width :], radius)

        # The bottom and top borders, including the corners.
        if row_index < radius:
            _copy_values(row, frame[(row_index + radius + height) * row_stride :], row_stride)
        if row_index >= height - radius:
            _copy_values(row, frame[(row_index + radius - height) * row_stride :], row_stride)


@jit
def _copy_values(source: Array, target: Array, length: int) -> None:
    for index in range(length):
        target[index] = source[index]
