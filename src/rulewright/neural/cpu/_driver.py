"""The Numba kernels that iterate over steps and samples, and list the cells for the vector routines to compute.

All threads enter a kernel with the same arguments. Each acquires a thread index and runs the jobs with that index.

The samples of a sub-batch are equal outside a difference box, which grows by one cell per step. Those shared cells
are computed only for the first sample. In the backward pass, that sample accumulates the others' gradients for them.

A grid is one sample's state, of shape (cells + 1, channels). Its last row is the padding cell, which is read as zero.
When a tape is recorded, `states` and `masks` have a slot for every step; otherwise they are ring buffers.
"""

from typing import Any

from rulewright.native.jit import acquire_thread_index, call_address, jit, wait_at_barrier
from rulewright.neural._config import ALIVE_THRESHOLD
from rulewright.neural._firing import HASH_RANGE, hash_cell
from rulewright.neural.cpu._layout import ALIVE_MASK, UPDATE_MASK

# Numba's array and record types have no static type annotations.
Array = Any
Record = Any

# The indices of a sample's two masks of mature cells. A cell is mature if its alive channel exceeds ALIVE_THRESHOLD,
# and alive if there is a mature cell in its 3×3 neighbourhood.
_BEFORE_UPDATE = 0
_AFTER_UPDATE = 1

_hash_cell = jit(hash_cell)


@jit
def run_forward(
    context_array: Array,
    jobs: Array,
    states: Array,
    masks: Array,
    cell_lists: Array,
    keys: Array,
    mature_masks: Array,
    row_buffers: Array,
) -> int:
    """Compute all steps, starting from `states[0]`.

    Args:
        context_array: A single record of `CONTEXT_DTYPE`.
        jobs: The `JOB_DTYPE` records of all threads.
        states: Shape (slots, batch, cells + 1, channels). Receives the state after each step.
        masks: Shape (slots, batch, 2, height, width). Receives each step's UPDATE_MASK and ALIVE_MASK.
        cell_lists: Scratch space for cell indices, one row per thread.
        keys: The samples' random keys, shape (batch,).
        mature_masks: Scratch space of shape (batch, 2, height, width).
        row_buffers: Scratch space of at least width + 2 bytes, one row per thread.
    """
    context = context_array[0]
    thread_index = acquire_thread_index(context.thread_group)
    cell_list = cell_lists[thread_index]
    row_buffer = row_buffers[thread_index]
    for job in jobs:
        if job.thread_index == thread_index:
            _run_forward_job(context, job, states, masks, cell_list, keys, mature_masks, row_buffer)
    return 0


@jit
def run_backward(
    context_array: Array,
    jobs: Array,
    states: Array,
    masks: Array,
    cell_lists: Array,
    grad_states: Array,
    grad_deltas: Array,
) -> int:
    """Backpropagate through all steps, accumulating the weight gradients in each thread's scratch record.

    Args:
        context_array: A single record of `CONTEXT_DTYPE`.
        jobs: The jobs of the forward pass.
        states: As recorded by `run_forward`.
        masks: As recorded by `run_forward`.
        cell_lists: Scratch space for cell indices, one row per thread.
        grad_states: Shape (batch, cells + 1, channels). The gradient of the final state on entry, and that of the
            initial state on return.
        grad_deltas: Scratch space of shape (groups, cells + 1, channels).
    """
    context = context_array[0]
    thread_index = acquire_thread_index(context.thread_group)
    cell_list = cell_lists[thread_index]
    for job in jobs:
        if job.thread_index == thread_index:
            _run_backward_job(context, job, states, masks, cell_list, grad_states, grad_deltas[job.group_index])
    return 0


@jit
def _run_forward_job(
    context: Record,
    job: Record,
    states: Array,
    masks: Array,
    cell_list: Array,
    keys: Array,
    mature_masks: Array,
    row_buffer: Array,
) -> None:
    height, width = masks.shape[3:]
    padding_index = height * width
    has_alive_mask = context.alive_channel >= 0
    is_stochastic = context.fire_threshold < HASH_RANGE

    if has_alive_mask:
        for sample in range(job.sample_start, job.sample_stop):
            _mark_mature_cells(context, job, states[0, sample], mature_masks[sample, _BEFORE_UPDATE])
        _wait_for_group(context, job)

    for step in range(context.steps):
        sources = states[step % len(states)]
        targets = states[(step + 1) % len(states)]
        first_target = targets[job.sample_start]
        for sample in range(job.sample_start, job.sample_stop):
            source = sources[sample]
            target = targets[sample]
            step_masks = masks[step % len(masks), sample]

            cell_count = 0
            for y in range(job.row_start, job.row_stop):
                row_offset = y * width
                left, right = _get_unshared_columns(context, job, sample, step, y, height, width)

                # Stage 1: fill in the cells that will not be computed. Shared cells come from the first sample, and
                # cells that do not update keep their state.
                _copy_cells(first_target, target, row_offset, row_offset + left)
                _copy_cells(first_target, target, row_offset + right, row_offset + width)
                if has_alive_mask or is_stochastic:
                    _copy_cells(source, target, row_offset, row_offset + width)

                # Stage 2: list the cells that are not shared, are alive, and fire.
                update_row = step_masks[UPDATE_MASK, y]
                for x in range(width):
                    update_row[x] = left <= x < right
                if has_alive_mask:
                    _mask_dead_cells(context, mature_masks[sample, _BEFORE_UPDATE], y, update_row, row_buffer)
                    alive_row = step_masks[ALIVE_MASK, y]
                    for x in range(width):
                        alive_row[x] = update_row[x]
                if is_stochastic:
                    for x in range(width):
                        update_row[x] &= _hash_cell(keys[sample] + step, row_offset + x) < context.fire_threshold
                cell_count = _append_masked_cells(update_row, row_offset, cell_list, cell_count)

            # Stage 3: compute the next state of the listed cells.
            call_address(
                context.update_cells,
                context.weights,
                _get_scratch_address(context, job),
                context.neighbour_table,
                padding_index,
                _get_address(cell_list),
                cell_count,
                _get_address(source),
                _get_address(target),
            )

            # Stage 4: clear the cells that were not alive both before and after the update.
            if has_alive_mask:
                _update_alive_mask(context, job, target, step_masks[ALIVE_MASK], mature_masks[sample], row_buffer)
                _clear_dead_cells(context, job, step_masks[ALIVE_MASK], target)
        _wait_for_group(context, job)


@jit
def _run_backward_job(
    context: Record,
    job: Record,
    states: Array,
    masks: Array,
    cell_list: Array,
    grad_states: Array,
    grad_delta: Array,
) -> None:
    height, width = masks.shape[3:]
    padding_index = height * width
    first_grad_state = grad_states[job.sample_start]
    middle_row = (job.row_start + job.row_stop) // 2 if job.group_size > 1 else job.row_stop

    for step in range(context.steps - 1, -1, -1):
        # The first sample is processed last, after the others have added their shared cells' gradients to it.
        for sample in range(job.sample_stop - 1, job.sample_start - 1, -1):
            grad_state = grad_states[sample]
            step_masks = masks[step, sample]

            # Stage 1: move the gradients of shared cells to the first sample, and list the cells that were updated.
            cell_count = 0
            for y in range(job.row_start, job.row_stop):
                row_offset = y * width
                left, right = _get_unshared_columns(context, job, sample, step, y, height, width)
                _transfer_gradients(grad_state, first_grad_state, row_offset, row_offset + left)
                _transfer_gradients(grad_state, first_grad_state, row_offset + right, row_offset + width)
                cell_count = _append_masked_cells(step_masks[UPDATE_MASK, y], row_offset, cell_list, cell_count)

            # Stage 2: backpropagate through the alive mask and the clamp. Cells with no gradient leave the list.
            if context.alive_channel >= 0:
                _clear_dead_cells(context, job, step_masks[ALIVE_MASK], grad_state)
            cell_count = call_address(
                context.backpropagate_clamp,
                context.weights,
                _get_address(cell_list),
                cell_count,
                _get_address(states[step + 1, sample]),
                _get_address(grad_state),
                _get_address(grad_delta),
            )

            # Stage 3: backpropagate through the layers and the perception. A cell adds to the gradients of the rows
            # above and below it, so to avoid races all threads process their band's upper half, then its lower half.
            upper_count = cell_count
            while upper_count > 0 and cell_list[upper_count - 1] >= middle_row * width:
                upper_count -= 1
            for list_start, list_stop in ((0, upper_count), (upper_count, cell_count)):
                _wait_for_group(context, job)
                call_address(
                    context.backpropagate_layers,
                    context.weights,
                    _get_scratch_address(context, job),
                    context.neighbour_table,
                    padding_index,
                    _get_address(cell_list[list_start:]),
                    list_stop - list_start,
                    _get_address(states[step, sample]),
                    _get_address(grad_delta),
                    _get_address(grad_state),
                )
            _wait_for_group(context, job)


@jit
def _get_unshared_columns(
    context: Record, job: Record, sample: int, step: int, y: int, height: int, width: int
) -> tuple[int, int]:
    """Return the range of columns in row `y` that must be computed for `sample` in step `step`."""
    if sample == job.sample_start:
        return 0, width
    top, bottom = _dilate_range(job.box_top, job.box_bottom, step + 1, height, context.wrap)
    if not top <= y < bottom:
        return 0, 0
    return _dilate_range(job.box_left, job.box_right, step + 1, width, context.wrap)


@jit
def _dilate_range(start: int, stop: int, radius: int, axis_size: int, wrap: int) -> tuple[int, int]:
    """Extend [start, stop) by `radius` on both sides. A range that would wrap around becomes the whole axis."""
    if wrap and (start < radius or stop + radius > axis_size):
        return 0, axis_size
    return max(start - radius, 0), min(stop + radius, axis_size)


@jit
def _append_masked_cells(mask_row: Array, row_offset: int, cell_list: Array, cell_count: int) -> int:
    """Append the indices of the cells that are set in `mask_row`, and return the new length of the list."""
    for x in range(len(mask_row)):  # Branch-free, because random firing would defeat branch prediction.
        cell_list[cell_count] = row_offset + x
        cell_count += mask_row[x]
    return cell_count


@jit
def _update_alive_mask(
    context: Record, job: Record, target: Array, alive_mask: Array, mature_masks: Array, row_buffer: Array
) -> None:
    """Remove the cells that are dead in `target` from `alive_mask`, and prepare the next step's mature mask."""
    _mark_mature_cells(context, job, target, mature_masks[_AFTER_UPDATE])
    _wait_for_group(context, job)  # The neighbourhoods of a band's outer rows extend into other threads' bands.
    for y in range(job.row_start, job.row_stop):
        alive_row = alive_mask[y]
        _mask_dead_cells(context, mature_masks[_AFTER_UPDATE], y, alive_row, row_buffer)
        mature_row = mature_masks[_AFTER_UPDATE, y]
        next_mature_row = mature_masks[_BEFORE_UPDATE, y]
        for x in range(len(alive_row)):
            next_mature_row[x] = mature_row[x] & alive_row[x]


@jit
def _mark_mature_cells(context: Record, job: Record, grid: Array, mature_mask: Array) -> None:
    """Fill the job's rows of `mature_mask` (height, width)."""
    width = mature_mask.shape[1]
    for y in range(job.row_start, job.row_stop):
        mature_row = mature_mask[y]
        alive_values = grid[y * width :, context.alive_channel]
        for x in range(width):
            # The comparison is in float32, as in the reference implementation.
            mature_row[x] = alive_values[x] > alive_values.dtype.type(ALIVE_THRESHOLD)


@jit
def _mask_dead_cells(context: Record, mature_mask: Array, y: int, mask_row: Array, row_buffer: Array) -> None:
    """Zero the entries of `mask_row` for the cells of row `y` that have no mature cell in their neighbourhood."""
    height, width = mature_mask.shape
    row_above = mature_mask[(y - 1) % height if context.wrap else max(y - 1, 0)]
    row_below = mature_mask[(y + 1) % height if context.wrap else min(y + 1, height - 1)]
    current_row = mature_mask[y]

    # Dilate vertically into the buffer, which has one halo column on each side.
    west = row_buffer
    centre = row_buffer[1:]
    east = row_buffer[2:]
    for x in range(width):
        centre[x] = row_above[x] | current_row[x] | row_below[x]
    west[0] = centre[width - 1] & context.wrap
    east[width - 1] = centre[0] & context.wrap

    # Dilate horizontally.
    for x in range(width):
        mask_row[x] &= west[x] | centre[x] | east[x]


@jit
def _clear_dead_cells(context: Record, job: Record, alive_mask: Array, grid: Array) -> None:
    """In the job's rows of `grid`, zero the writable channels of the cells that are not set in `alive_mask`."""
    width = alive_mask.shape[1]
    call_address(
        context.clear_dead_cells,
        context.weights,
        _get_address(alive_mask[job.row_start]),
        (job.row_stop - job.row_start) * width,
        _get_address(grid[job.row_start * width]),
    )


@jit
def _copy_cells(source: Array, target: Array, start: int, stop: int) -> None:
    source_values = source[start:stop].flat
    target_values = target[start:stop].flat
    for index in range((stop - start) * source.shape[1]):
        target_values[index] = source_values[index]


@jit
def _transfer_gradients(source: Array, target: Array, start: int, stop: int) -> None:
    """Add cells [start, stop) of `source` to `target`, and zero them in `source`."""
    source_values = source[start:stop].flat
    target_values = target[start:stop].flat
    for index in range((stop - start) * source.shape[1]):
        target_values[index] += source_values[index]
        source_values[index] = 0


@jit
def _wait_for_group(context: Record, job: Record) -> None:
    wait_at_barrier(context.thread_group, job.group_index, job.group_size)


@jit
def _get_scratch_address(context: Record, job: Record) -> int:
    return int(context.scratch + job.thread_index * context.scratch_bytes_per_thread)


@jit
def _get_address(array: Array) -> int:
    return int(array.ctypes.data)
