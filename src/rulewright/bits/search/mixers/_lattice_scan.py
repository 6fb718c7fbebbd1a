"""Detecting words u and z for which `z * d - u * c` is nearly constant, for unknown multipliers c and d.

A right xorshift by s keeps the top s bits of a word, and a rotation is a multiplication by a power of two except for
the bits that wrap. So this holds between the two multiplications of a mixer, if its outer steps were undone correctly.

A relation is a short vector that is orthogonal to u and to a constant. It eliminates c, and leaves a number whose
product with d is small. A few such numbers then span a lattice with a gap, which is cheap to test for each z.
"""

import math

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._chains import Words, get_width
from rulewright.bits._lattice import find_small_combinations, make_identity, reduce_basis
from rulewright.native import Kernel

ROW_COUNT = 24

_FALSE_POSITIVE_PROBABILITY = 2**-20
_MAX_HITS = 4
_MIN_EQUAL_BITS = 4
_MAX_MULTIPLIER_PAIRS = 3

_measure_gaps = Kernel("rulewright.bits.search.mixers._lattice_kernels", "measure_gaps")


def find_relations(words: Words) -> NDArray[np.int64]:
    """Return short vectors that sum to 0 and are orthogonal to `words` (rows,), in shape (rows - 1, rows)."""
    modulus = 1 << get_width(words)
    weight = 1 << get_width(words) // 4
    differences = (words[1:] - words[0]).tolist()
    rows = [
        [-1, *unit, weight * value] for unit, value in zip(make_identity(len(differences)), differences, strict=True)
    ]
    rows.append([0] * len(words) + [weight * modulus])
    return np.array([row[:-1] for row in reduce_basis(rows) if row[-1] == 0], np.int64)


def scan_candidates(relations: NDArray[np.int64], candidates: NDArray[np.int64], width: int) -> dict[int, float]:
    """Return a score for the index of each of the few `candidates` (candidates, rows) whose lattice has a gap.

    With more `relations` (dimension, rows), the scan is slower and detects smaller shifts.
    """
    dimension = len(relations)
    gaps = np.zeros((len(candidates), 2))
    scratch = (np.zeros((dimension, dimension)), np.zeros(dimension), np.zeros(dimension, np.int64))
    _measure_gaps(relations, candidates, width, gaps, *scratch)
    # A gap g means that the dual lattice, with 2^width points in a unit cube, has one within 1 / g of the origin.
    ball_volume = math.pi ** (dimension / 2) / math.gamma(dimension / 2 + 1)
    min_gap = (ball_volume * 2**width / _FALSE_POSITIVE_PROBABILITY) ** (2 / dimension)
    hits = np.flatnonzero(gaps[:, 1] > min_gap)
    scores = np.log2(gaps).sum(axis=1)  # A rotation gives two gaps, but only with the right outer steps.
    # The first candidate has no steps. Without a second multiplication, many others are nearly equal to it.
    ranking = np.lexsort([-scores[hits], hits > 0])
    return {int(index): float(scores[index]) for index in hits[ranking[:_MAX_HITS]]}


def recover_multipliers(inputs: Words, outputs: Words) -> list[tuple[int, int]]:
    """Return the pairs (c, d), each with both signs, that make `outputs * d - inputs * c` vary least.

    Pairs of two even numbers are omitted. They relate only low bits, which many wrong outer steps have right.
    """
    modulus = 1 << get_width(inputs)
    differences = [np.diff(words[:ROW_COUNT]).tolist() for words in (-inputs, outputs)]
    pairs = [
        (first, second)
        for first, second in find_small_combinations(differences, modulus)[:_MAX_MULTIPLIER_PAIRS]
        if (first | second) & 1 and _is_nearly_constant(outputs * (second % modulus) - inputs * (first % modulus))
    ]
    return [(sign * first % modulus, sign * second % modulus) for first, second in pairs for sign in (1, -1)]


def _is_nearly_constant(words: Words) -> bool:
    deviations = words - words[0]
    return bool(np.median(np.minimum(deviations, -deviations)) < 2 ** (get_width(words) - _MIN_EQUAL_BITS))
