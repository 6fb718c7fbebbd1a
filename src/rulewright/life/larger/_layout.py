"""The memory layout that `LargerThanLifeEngine` shares with its kernels.

The driver kernel takes these arrays:

- `contexts` (1,): a single `CONTEXT_DTYPE` record, which helper functions receive as `context`.
- `cells` (2, height, width): two buffers of states. Each is the computed *region* with a margin on every side, which
  is empty except for the copies of a torus's opposite edges.
- `spans` (2, height, 2): the start and end of each row's nonzero cells. An empty row has `EMPTY_SPAN`.
- `column_masks` (2, width): zeros for rows in the margin; and for the other rows, 255 in the region's columns.
- `sums` (2, width + height): the running sums along the first and second direction.
"""

import numpy as np

CONTEXT_DTYPE = np.dtype(
    [
        ("radius", np.int64),
        ("margin", np.int64),
        ("is_bounded", np.int64),
        ("wraps", np.int64),
        ("has_stable_background", np.int64),
        ("is_diagonal", np.int64),  # whether the sums run down the two diagonals, instead of down and right
        ("sum_bytes", np.int64),  # the size of one sum
        ("row_kernel_address", np.int64),  # the machine code generated for the rule
        ("current_buffer", np.int64),
        ("row_ranges", np.int64, (2, 2)),  # for each buffer, the start and end of its nonempty rows, or `EMPTY_SPAN`
        ("is_region_full", np.int64),  # whether cells could leave an unbounded grid's region in the next generation
    ]
)

EMPTY_SPAN = (2**30, 0)
LANE_COUNT = 16  # the cells that the row kernel computes at once
TAP_OVERHANG = 2  # A tap lies up to this much farther from the centre than the radius.


def compute_margin(radius: int) -> int:
    """Return the margin that holds a torus's copies, whole vectors of sums around those, and the sums' taps."""
    return radius + 2 * (radius + TAP_OVERHANG) + LANE_COUNT
