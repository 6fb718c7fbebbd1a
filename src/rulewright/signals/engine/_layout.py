"""The memory layout that `Field` and its kernel share.

The history is a ring buffer of frames, in which tick t is at index t modulo the frame count. A frame is a field with a
wrapped border of `radius` cells, stored flat so that each loop of the kernel covers one contiguous range. Every row
starts at a multiple of `VECTOR_LENGTH`. One padding row before and after the frame absorbs reads past its ends.
"""

import numpy as np

VECTOR_LENGTH = 16  # float32 values in the widest SIMD register

CONTEXT_DTYPE = np.dtype(
    [
        ("thread_group", np.int64),  # The address of a `native.ThreadGroup`.
        ("start_tick", np.int64),
        ("tick_count", np.int64),
        ("height", np.int64),
        ("width", np.int64),
        ("row_stride", np.int64),  # The length of a frame's row, with its border and padding.
        ("band_height", np.int64),  # The number of rows that a thread processes at a time.
        ("radius", np.int64),
        ("delay", np.int64),
        ("expanding", np.int64),
        ("block_ticks", np.int64),  # The number of ticks between thread barriers.
    ]
)
