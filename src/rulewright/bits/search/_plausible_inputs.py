"""Inputs like a table's own, on which its formula is likely to be used."""

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import sample_mixed_inputs
from rulewright.bits._wrapping import find_filled_width
from rulewright.bits.formulas import make_mask
from rulewright.bits.tables import Table

EXTRAPOLATION_FACTOR = 10

_SAMPLE_SIZE = 4096
_MIN_EDGE_FRACTION = 0.05


def sample_plausible_inputs(table: Table, rng: np.random.Generator) -> NDArray[np.uint64]:
    """Return inputs of shape (inputs, 4096).

    An input that uses only a part of the word is sampled up to `EXTRAPOLATION_FACTOR` times its largest magnitude. One
    that uses the whole word includes edge values if the rows do.
    """
    width = _get_word_width(table)
    mixed_indices = list_mixed_inputs(table)
    mixed_inputs = sample_mixed_inputs(rng, len(table.inputs), _SAMPLE_SIZE if mixed_indices else 0, width)
    columns = []
    for index, (minimum, maximum) in enumerate(table.input_ranges):
        if index in mixed_indices:
            columns.append(_extend_sign(mixed_inputs[index], width) if minimum < 0 else mixed_inputs[index])
        else:
            columns.append(_sample_range(minimum, maximum, width, rng))
    return np.array(columns) & np.uint64(make_mask(table.width))


def list_mixed_inputs(table: Table) -> list[int]:
    """Return the indices of the inputs that use the whole word, if the rows mix such words with edge values."""
    width = _get_word_width(table)
    if not _has_edge_values(table.inputs & np.uint64(make_mask(width)), width):
        return []
    return [index for index, limits in enumerate(table.input_ranges) if _spans_word(*limits, width)]


def has_word_sized_input(table: Table) -> bool:
    """Return whether an input is so large that `sample_plausible_inputs` does not extrapolate it."""
    return any(_spans_word(minimum, maximum, table.width) for minimum, maximum in table.input_ranges)


def _get_word_width(table: Table) -> int:
    return (find_filled_width(table) if table.is_width_inferred else None) or table.width


def _spans_word(minimum: int, maximum: int, width: int) -> bool:
    return EXTRAPOLATION_FACTOR * max(maximum, -minimum) >= 1 << width


def _has_edge_values(words: NDArray[np.uint64], width: int) -> bool:
    """Return whether far more of `words` are short, or have few runs of equal bits, than uniform sampling gives."""
    is_short = np.minimum(words, np.uint64(make_mask(width)) - words) < 1 << width // 2
    has_few_runs = np.bitwise_count(words ^ (words >> np.uint64(1))) <= width // 8
    uniform_fraction = 2 / 2 ** (width // 2)
    return bool((is_short | has_few_runs).mean() > max(_MIN_EDGE_FRACTION, 4 * uniform_fraction))


def _extend_sign(words: NDArray[np.uint64], width: int) -> NDArray[np.uint64]:
    sign_bit = np.uint64(1 << (width - 1))
    return (words ^ sign_bit) - sign_bit


def _sample_range(minimum: int, maximum: int, width: int, rng: np.random.Generator) -> NDArray[np.uint64]:
    """Return 64-bit words, each from [`minimum`, `maximum`] or from the extrapolated range with equal probability."""
    is_signed = minimum < 0
    lowest = max(minimum * EXTRAPOLATION_FACTOR, -(1 << (width - 1))) if is_signed else minimum
    highest = max(maximum, min(maximum * EXTRAPOLATION_FACTOR, make_mask(width - is_signed)))
    samples = [
        np.uint64(low % 2**64) + rng.integers((high - low) % 2**64, size=_SAMPLE_SIZE, dtype=np.uint64, endpoint=True)
        for low, high in ((minimum, maximum), (lowest, highest))
    ]
    return np.where(rng.random(_SAMPLE_SIZE) < 0.5, samples[0], samples[1])
