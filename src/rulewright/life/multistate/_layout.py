"""The memory layout that `MultistateEngine` shares with its kernels.

The plane is divided into tiles of up to 62 × 62 cells, with one byte for each cell. A tile's *window* of 64 × 64 bytes
adds a halo: copies of the cells around the tile, across joined edges too. Coordinates count from the grid's top left.

The kernels take these arrays:

- `contexts` (1,): a single `CONTEXT_DTYPE` record, which helper functions receive as `context`.
- `tiles` (capacity,): `TILE_DTYPE` records.
- `hash_table`: 1 + the tile's index by position, with linear probing. Its length is a power of two.
- `queues` (2, capacity): tile indices, in `ACTIVE_QUEUE` and `CHANGED_QUEUE`.
"""

import numpy as np

WINDOW_SIDE = 64
TILE_SIDE = WINDOW_SIDE - 2

# In a mask, bit i stands for column i of the window, or for row i.
TILE_DTYPE = np.dtype(
    [
        ("cells", np.uint8, WINDOW_SIDE**2),  # the window that a generation reads
        ("next_cells", np.uint8, WINDOW_SIDE**2),  # what it writes; always a whole generation between calls
        ("active_columns", np.int64, WINDOW_SIDE),  # for each row, the cells to evaluate
        ("changed_columns", np.int64, WINDOW_SIDE),
        ("active_rows", np.int64),  # nonzero exactly if the tile is in the active queue
        ("changed_rows", np.int64),
        ("x", np.int64),  # of the first cell inside the halo
        ("y", np.int64),
        ("width", np.int64),
        ("height", np.int64),
        ("padding", np.int64, 2),  # to a whole number of cache lines
    ]
)
NEXT_CELLS_OFFSET = WINDOW_SIDE**2

CONTEXT_DTYPE = np.dtype(
    [
        ("grid_width", np.int64),  # 0 if unbounded
        ("grid_height", np.int64),
        ("wraps", np.int64),
        ("twists", np.int64, 2),
        ("shifts", np.int64, 2),
        ("is_sphere", np.int64),
        ("corners", np.int64, (4, 4)),  # the (x, y) of a cell, then of a position outside a corner that shows it
        ("has_corner_neighbours", np.int64),  # whether the trees read the Moore neighbourhood
        ("phase_count", np.int64),
        ("phase", np.int64),  # of the current generation
        ("tile_count", np.int64),
        ("active_count", np.int64),  # the length of the active queue
        ("is_out_of_tiles", np.int64),
    ]
)

ACTIVE_QUEUE = 0
CHANGED_QUEUE = 1
