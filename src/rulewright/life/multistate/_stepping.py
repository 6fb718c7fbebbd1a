"""The kernel that computes generations. `_layout` describes the arrays."""

import numpy as np
from numpy.typing import NDArray

from rulewright.life.multistate._layout import ACTIVE_QUEUE, CHANGED_QUEUE, NEXT_CELLS_OFFSET, WINDOW_SIDE
from rulewright.life.multistate._tiles import Indices, Record, Records, Storage, activate_rows, write_cell
from rulewright.native.jit import count_ones, count_trailing_zeros, jit, load_word, store_word

_MAX_EVALUATIONS_PER_CALL = 500_000


@jit
def run_generations(
    contexts: Records,
    tiles: Records,
    hash_table: Indices,
    queues: Indices,
    trees: NDArray[np.uint32],
    max_generations: int,
) -> int:
    """Run for some milliseconds or until `is_out_of_tiles` is set, and return the number of generations completed.

    `trees` holds `RuleTree.entries` for each phase, shape (phase count, entry count).
    """
    context = contexts[0]
    evaluation_count = 0
    for generation in range(max_generations):
        if not context.active_count:
            return max_generations
        if context.is_out_of_tiles or evaluation_count > _MAX_EVALUATIONS_PER_CALL:
            return generation
        changed_count = 0
        for position in range(context.active_count):
            index = queues[ACTIVE_QUEUE, position]
            evaluation_count += _evaluate_tile(context, tiles[index], trees[context.phase])
            queues[CHANGED_QUEUE, changed_count] = index
            changed_count += tiles[index].changed_rows != 0
        context.active_count = 0
        context.phase ^= context.phase_count - 1
        for position in range(changed_count):
            _commit_tile(context, (tiles, hash_table, queues), queues[CHANGED_QUEUE, position])
    return max_generations


@jit
def _evaluate_tile(context: Record, tile: Record, entries: NDArray[np.uint32]) -> int:
    """Write the next states of the active cells, record which changed, and return how many were evaluated."""
    cells = tile.cells
    next_cells = tile.next_cells
    has_corner_neighbours = context.has_corner_neighbours
    # If the rule alternates, a live cell's neighbourhood can give another outcome without having changed.
    volatile_bits = 0xFF * (context.phase_count - 1)
    interior_columns = (1 << tile.width) - 1 << 1
    evaluation_count = 0
    changed_rows = 0
    rows = tile.active_rows
    tile.active_rows = 0
    while rows:
        row = count_trailing_zeros(rows)
        rows &= rows - 1
        columns = tile.active_columns[np.uint64(row)] & interior_columns
        tile.active_columns[np.uint64(row)] = 0
        evaluation_count += count_ones(columns)
        changed_columns = 0
        while columns:
            column = count_trailing_zeros(columns)
            columns &= columns - 1
            offset = row * WINDOW_SIDE + column
            node = _read_cell(entries, np.uint32(0), cells, offset)
            if has_corner_neighbours:
                node = _read_cell(entries, node, cells, offset - WINDOW_SIDE - 1)
                node = _read_cell(entries, node, cells, offset - WINDOW_SIDE + 1)
                node = _read_cell(entries, node, cells, offset + WINDOW_SIDE - 1)
                node = _read_cell(entries, node, cells, offset + WINDOW_SIDE + 1)
            node = _read_cell(entries, node, cells, offset - WINDOW_SIDE)
            node = _read_cell(entries, node, cells, offset - 1)
            node = _read_cell(entries, node, cells, offset + 1)
            next_state = _read_cell(entries, node, cells, offset + WINDOW_SIDE)
            next_cells[np.uint64(offset)] = next_state
            difference = (next_state ^ cells[np.uint64(offset)]) | (next_state & volatile_bits)
            changed_columns |= int(difference != 0) << column
        tile.changed_columns[np.uint64(row)] = changed_columns
        changed_rows |= int(changed_columns != 0) << row
    tile.changed_rows = changed_rows
    return evaluation_count


@jit
def _read_cell(entries: NDArray[np.uint32], node: np.uint32, cells: NDArray[np.uint8], offset: int) -> np.uint32:
    """Return the child of `node` for the cell at `offset`. Unsigned indices avoid Numba's check for negative ones."""
    child: np.uint32 = entries[np.uint64(node) + np.uint64(cells[np.uint64(offset)])]
    return child


@jit
def _commit_tile(context: Record, storage: Storage, index: int) -> None:
    """Make the changed cells current, update their copies in halos, and activate the cells around them."""
    tiles, _, queues = storage
    tile = tiles[index]
    address = np.int64(tile.cells.ctypes.data)
    rows = tile.changed_rows
    activate_rows(context, queues, tile, index, rows << 1 | rows | rows >> 1)
    while rows:
        row = count_trailing_zeros(rows)
        rows &= rows - 1
        row_address = address + row * WINDOW_SIDE
        for byte in range(0, WINDOW_SIDE, 8):
            store_word(row_address + byte, load_word(row_address + NEXT_CELLS_OFFSET + byte))
        columns = tile.changed_columns[np.uint64(row)]
        widened_columns = columns << 1 | columns | columns >> 1
        adjacent_columns = widened_columns if context.has_corner_neighbours else columns
        tile.active_columns[np.uint64(row - 1)] |= adjacent_columns
        tile.active_columns[np.uint64(row)] |= widened_columns
        tile.active_columns[np.uint64(row + 1)] |= adjacent_columns

        edge_columns = columns & (2 | 1 << tile.width) if 1 < row < tile.height else columns
        while edge_columns:
            column = count_trailing_zeros(edge_columns)
            edge_columns &= edge_columns - 1
            state = tile.next_cells[row * WINDOW_SIDE + column]
            write_cell(context, storage, tile.x + column - 1, tile.y + row - 1, state, index)
