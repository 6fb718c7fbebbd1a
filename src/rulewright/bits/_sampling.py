"""Random inputs on which to evaluate a rule."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import make_mask

_MIXED_ROW_FRACTION = 0.6
_EQUAL_INPUT_FRACTION = 0.1
_BOUNDARY_VALUE_COUNT = 8


def sample_uniform_inputs(rng: np.random.Generator, input_count: int, row_count: int, width: int) -> NDArray[np.uint64]:
    """Sample words uniformly.

    Args:
        rng: The source of randomness.
        input_count: The number of inputs in each row.
        row_count: The number of rows.
        width: The number of bits in a word.

    Returns:
        An array of shape (input_count, row_count).
    """
    return rng.integers(make_mask(width), size=(input_count, row_count), dtype=np.uint64, endpoint=True)


def sample_mixed_inputs(rng: np.random.Generator, input_count: int, row_count: int, width: int) -> NDArray[np.uint64]:
    """Sample words that include the special cases which uniform sampling misses.

    About 40% of the rows are uniform. The others mix uniform, short, small and edge values. In 10% of all rows, two
    inputs are made equal.

    Args:
        rng: The source of randomness.
        input_count: The number of inputs in each row.
        row_count: The number of rows.
        width: The number of bits in a word.

    Returns:
        An array of shape (input_count, row_count).
    """
    shape = (input_count, row_count)
    uniform_values = sample_uniform_inputs(rng, input_count, row_count, width)
    short_values = uniform_values >> rng.integers(1, width, shape, np.uint64)
    small_values = uniform_values % np.uint64(min(2 * width, make_mask(width)))
    edge_values = rng.choice(get_edge_values(width), shape)
    boundary_values = rng.choice(get_edge_values(width)[:_BOUNDARY_VALUE_COUNT], shape)

    components = [uniform_values, short_values, small_values, edge_values, boundary_values]
    component_indices = rng.choice(len(components), shape, p=[0.2, 0.25, 0.25, 0.1, 0.2])
    is_mixed_row = rng.random(row_count) < _MIXED_ROW_FRACTION
    inputs: NDArray[np.uint64] = np.choose(np.where(is_mixed_row, component_indices, 0), components)

    equal_rows = np.flatnonzero(rng.random(row_count) < _EQUAL_INPUT_FRACTION)
    source_inputs = rng.integers(input_count, size=len(equal_rows))
    destination_inputs = (source_inputs + 1) % input_count
    inputs[destination_inputs, equal_rows] = inputs[source_inputs, equal_rows]
    return inputs


@cache
def get_edge_values(width: int) -> NDArray[np.uint64]:
    """Return the powers of two, their neighbours and the negations of both, without duplicates.

    The first eight values are those at the boundaries of the signed and unsigned ranges.
    """
    mask = make_mask(width)
    sign_bit = 1 << (width - 1)
    values = [0, 1, mask, sign_bit, sign_bit - 1, 2, sign_bit + 1, mask - 1]
    for exponent in range(width):
        for offset in (0, -1, 1):
            value = (1 << exponent) + offset
            values += [value & mask, -value & mask]
    return np.array(list(dict.fromkeys(values)), np.uint64)
