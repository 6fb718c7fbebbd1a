"""The engine's memory layout, used by the generated kernel, the driver kernels and `TileEngine`.

The plane is divided into square tiles. Each row of a tile is one word, with column 0 in the lowest bit. A tile and a
halo of cells from its neighbours fill a *window*, which is as wide as a word. It can run as many generations
independently as the halo is wide: one *pass*. `Geometry` has the sizes.

The kernels take these arrays:

- `contexts` (1,): a single `CONTEXT_DTYPE` record, which helper functions receive as `context`.
- `tiles` (capacity,): `TILE_DTYPE` records.
- `hash_table`: tile indices by position, with linear probing. Its length is a power of two.
- `cells` (2, 1 + capacity, bit planes, tile side): two buffers of row words. Tile i is at index 1 + i, because the
  kernel reads up to a halo of words before a tile's first row.
- `flags` (2, capacity): a byte for each tile in `ACTIVE_ROW` and in `REQUESTED_NEIGHBOURS_ROW`.
- `flag_words`: the memory of `flags` as 64-bit words, for scanning eight tiles at a time.
- `queue` (2, capacity + MAX_TILES_PER_CALL): the indices of the tiles in the current pass, and their change flags.
- `counters` (FIRST_CHUNK_CLAIM + chunk count, CACHE_LINE_WORDS): atomic counters, one in each cache line.
"""

from typing import NamedTuple

import numpy as np


class Geometry(NamedTuple):
    """The sizes of tiles, and the number of them that one call of the generated kernel runs."""

    halo_width: int
    tiles_per_call: int

    @property
    def tile_side(self) -> int:
        return 6 * self.halo_width

    @property
    def window_side(self) -> int:
        """The side of a window in cells, which is also the number of bits in a word."""
        return 8 * self.halo_width


# With AVX-512, the window of a 48 × 48 tile fits in eight registers.
AVX512_GEOMETRY = Geometry(halo_width=8, tiles_per_call=1)
# Narrower vectors hold one row of each of eight 24 × 24 tiles. Smaller tiles skip more of a pattern that has settled.
NARROW_GEOMETRY = Geometry(halo_width=4, tiles_per_call=8)
MAX_TILES_PER_CALL = 8

# Directions are numbered like the bits of a neighbourhood, so the opposite of direction d is SOUTH_EAST − d.
NORTH_WEST, NORTH, NORTH_EAST, WEST, EAST, SOUTH_WEST, SOUTH, SOUTH_EAST = range(8)
DIRECTION_COUNT = 8

# The generated kernel sets this flag if the tile changed, and bit d if the halo of its neighbour d changed.
TILE_CHANGED = 1 << DIRECTION_COUNT

# Tile 0 is always empty, and substitutes for every missing neighbour.
NULL_TILE = 0

# The generated kernel loads the fields up to `grid_bottom` as 32-bit integers.
TILE_DTYPE = np.dtype(
    [
        ("neighbours", np.int32, DIRECTION_COUNT),  # tile indices, by direction
        ("width", np.int32),
        ("height", np.int32),
        ("west_width", np.int32),
        ("north_height", np.int32),
        # The window's columns [grid_left, grid_right) and rows [grid_top, grid_bottom) are inside a dead border.
        ("grid_left", np.int32),
        ("grid_right", np.int32),
        ("grid_top", np.int32),
        ("grid_bottom", np.int32),
        ("missing_neighbours", np.int32),  # a bit for each direction in which a tile can still be created
        # The position of the top left cell, relative to the grid's top left.
        ("x", np.int64),
        ("y", np.int64),
    ],
    align=True,
)

CONTEXT_DTYPE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "grid_width",  # 0 if unbounded
            "grid_height",  # 0 if unbounded
            "wraps",
            "tile_side",
            "halo_width",
            "tiles_per_call",
            "state_count",
            "kernel_address",  # the machine code generated for the rule
            "has_two_phases",  # whether even and odd generations follow different rules
            "max_pass_length",  # in generations
            "tile_count",  # including NULL_TILE
            "current_buffer",  # which of the two cell buffers holds the current generation
            "parity",  # of the current generation
            "remaining_generations",
            "stable_pass_length",  # the pass length that is known to leave inactive tiles unchanged; 0 if none is
            "pass_length",  # of the current pass
            "queue_length",  # the number of tiles in the current pass
            "thread_count",  # the number of threads that currently run passes
        )
    ]
)

# The rows of `flags`.
ACTIVE_ROW = 0  # 1 if the tile must run in the next pass
REQUESTED_NEIGHBOURS_ROW = 1  # a bit for each direction in which a tile must be created before the next pass

# The rows of `queue`.
TILE_INDEX_ROW = 0
CHANGES_ROW = 1

# The rows of `counters`. Each chunk's claim holds the number of the last pass in which a thread claimed it.
PUBLISHED_PASSES, FINISHED_CHUNKS, STOP_REQUESTED, FIRST_CHUNK_CLAIM = range(4)
CACHE_LINE_WORDS = 8
CHUNKS_PER_THREAD = 8
MIN_PARALLEL_TILES = 192  # A pass with fewer active tiles runs on one thread.

# The driver's return values.
STATUS_PAUSED = 0
STATUS_OUT_OF_TILES = 1


def count_bit_planes(state_count: int) -> int:
    """Return the number of bits per cell: one for whether it is alive, and the rest for a dying cell's countdown."""
    return 1 + (state_count - 2).bit_length()
