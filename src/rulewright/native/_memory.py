"""Allocation of arrays that are aligned to cache lines."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

CACHE_LINE_BYTES = 64


def allocate_aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Allocate an array that starts on a cache line, so that aligned vector accesses never span two lines.

    Args:
        shape: The shape of the array.
        dtype: The element type, which may be a structured dtype.

    Returns:
        A zero-filled, C-contiguous array.
    """
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + CACHE_LINE_BYTES, np.uint8)
    offset = -buffer.ctypes.data % CACHE_LINE_BYTES
    return buffer[offset : offset + byte_count].view(dtype).reshape(shape)
