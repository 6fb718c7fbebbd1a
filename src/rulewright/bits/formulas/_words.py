"""Fixed-width integers (words), and conversion to arrays of them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.errors import InputError, quote_truncated

MIN_WIDTH = 4
MAX_WIDTH = 64
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 divided by the golden ratio

WordArray = NDArray[Any]  # The dtype is `get_lane_dtype(width)`.


def make_mask(width: int) -> int:
    """Return the integer whose low `width` bits are set."""
    return (1 << width) - 1


def check_width(width: int) -> None:
    """Raise `InputError` unless `width` is a supported number of bits."""
    if not MIN_WIDTH <= width <= MAX_WIDTH:
        raise InputError(f"width must be in [{MIN_WIDTH}, {MAX_WIDTH}], got {width}")


def get_value_range(width: int) -> range:
    """Return the integers that `width` bits can hold, whether read as signed or as unsigned."""
    return range(-(1 << (width - 1)), 1 << width)


def is_small_negative(value: int, width: int) -> bool:
    """Return whether the unsigned `value` reads best as a negative number: the high half of its bits is all ones."""
    return (1 << width) - value < 1 << (width // 2)


def format_words(words: Sequence[int], width: int, is_signed: bool) -> list[str]:
    """Format unsigned `words` in decimal, as two's complement if `is_signed`."""
    return [str(word - (1 << width) if is_signed and word >> (width - 1) else word) for word in words]


def get_lane_dtype(width: int) -> type[np.uint32 | np.uint64]:
    """Return the dtype in which the compiled routines store words of `width` bits."""
    return np.uint32 if width <= 32 else np.uint64


def view_as_signed(words: WordArray) -> WordArray:
    """Return a signed view for Numba kernels, which promote a mix of signed and unsigned integers to floats."""
    return words.view(f"i{words.itemsize}")


def hash_rows(words: WordArray) -> NDArray[np.uint64]:
    """Hash along the last axis."""
    mixed = words * HASH_MULTIPLIER
    return np.asarray((mixed ^ mixed >> np.uint64(32)) @ _get_hash_weights(words.shape[-1]))


@cache
def _get_hash_weights(count: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**63, size=count, dtype=np.uint64) | np.uint64(1)


def to_integer_array(values: ArrayLike) -> NDArray[Any]:
    """Convert `values` to an array of integers without loss.

    Lists become arrays of Python integers, because NumPy would round a mix of negative and 64-bit values to floats.
    """
    array = values if isinstance(values, np.ndarray) else np.array(values, object)
    if array.dtype.kind in "iub":
        return array
    if array.dtype != object:
        raise InputError(f"values must be integers, got dtype {array.dtype}")
    for value in array.flat:
        if not isinstance(value, int | np.integer):
            raise InputError(f"values must be integers in rows of equal length, got {quote_truncated(str(value))}")
    return np.asarray(np.frompyfunc(int, 1, 1)(array), object)


def to_unsigned(values: ArrayLike, width: int) -> NDArray[np.uint64]:
    """Convert integers to unsigned words, with negative values in two's complement.

    Args:
        values: Integers of any shape, each within `get_value_range(width)`.
        width: The number of bits in a word.

    Returns:
        An array of the same shape.
    """
    array = to_integer_array(values)
    if array.size:
        allowed = get_value_range(width)
        for extreme in (int(array.min()), int(array.max())):
            if extreme not in allowed:
                raise InputError(f"values must be in [{allowed[0]}, {allowed[-1]}] to fit {width} bits, got {extreme}")
    if array.dtype == object:
        return np.asarray(array & make_mask(width), np.uint64)
    return np.asarray(array.astype(np.uint64) & np.uint64(make_mask(width)))
