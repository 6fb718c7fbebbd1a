"""Detecting a small shift between two multiplications, which leaves too few equal top bits for a lattice.

With a shift s, the lowest bit of the second product depends only on the low s + 1 bits of the first multiplicand. Some
rows agree on those bits by chance, and must then agree on that lowest bit.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._chains import Words

_MAX_SHIFT = 11
_PAIR_COUNT = 32
_MIN_AGREEING_PAIRS = 9
_MAX_HITS = 3
_MAX_MULTIPLIERS = 4
MIN_AMPLITUDE = 0.48  # A square wave has 2 / pi at its frequency, and noise has about 1 / sqrt(rows).


def scan_lowest_bits(inputs: Words, lowest_bits: NDArray[np.bool_]) -> list[int]:
    """Return the columns of `lowest_bits` (rows, candidates) that agree where `inputs` share the most low bits."""
    order = np.lexsort([inputs >> bit & 1 for bit in reversed(range(_MAX_SHIFT + 1))])
    differences = inputs[order[1:]] ^ inputs[order[:-1]]
    shared_bit_counts = np.bitwise_count(~differences & (differences - 1)).astype(int)
    pairs = np.argsort(-shared_bit_counts, kind="stable")[:_PAIR_COUNT]
    agrees = lowest_bits[order[pairs]] == lowest_bits[order[pairs + 1]]
    run_lengths = np.logical_and.accumulate(agrees).sum(axis=0)
    best_columns = np.argsort(-run_lengths, kind="stable")[:_MAX_HITS]
    return [int(column) for column in best_columns if run_lengths[column] >= _MIN_AGREEING_PAIRS]


def find_low_multiplier_bits(inputs: Words, outputs: Words) -> Iterator[tuple[int, int]]:
    """Yield each shift s, and low bits of c, for which bit s of `inputs * c` predicts the lowest bit of `outputs`."""
    signs = 1.0 - 2 * (outputs & 1)
    for shift in range(1, min(_MAX_SHIFT + 1, 8 * inputs.itemsize)):
        size = 2 << shift
        histogram = np.bincount((inputs & (size - 1)).astype(np.intp), signs, minlength=size)
        amplitudes = np.abs(np.fft.fft(histogram)[1::2]) / len(inputs)
        for index in np.argsort(-amplitudes)[:_MAX_MULTIPLIERS]:
            if amplitudes[index] > MIN_AMPLITUDE:
                yield shift, 2 * int(index) + 1
