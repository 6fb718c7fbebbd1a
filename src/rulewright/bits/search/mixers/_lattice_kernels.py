"""The kernel that screens many tiny lattices for a gap.

A library's LLL takes over ten times as long on each of these. The kernel keeps only the Gram-Schmidt data of a basis,
and each basis vector's residue, so it returns no vectors: FLINT reduces the few lattices that pass.
"""

from typing import Any

import numpy as np

from rulewright.native.jit import count_trailing_zeros, jit

_LOVASZ_FACTOR = 0.8
_MAX_STEP_BITS = 12


@jit
def measure_gaps(
    relations: Any, words: Any, width: int, gaps: Any, coefficients: Any, norms: Any, residues: Any
) -> int:
    """For each t = `relations @ words[i]`, reduce the lattice of integer vectors v with v · t = 0 modulo 2^width.

    Args:
        relations: (dimension, rows).
        words: (candidates, rows).
        width: The word size in bits.
        gaps: Output, (candidates, 2). The squared norms of the last two Gram-Schmidt vectors.
        coefficients: Scratch, (dimension, dimension). The Gram-Schmidt coefficients.
        norms: Scratch, (dimension,). The squared Gram-Schmidt norms.
        residues: Scratch, (dimension,). Each basis vector's product with t, divided by the modulus so far.
    """
    dimension = len(relations)
    for candidate in range(len(words)):
        for index in range(dimension):
            residue = 0
            for row in range(words.shape[1]):
                residue += relations[index, row] * words[candidate, row]
            residues[index] = residue
            norms[index] = 1
            for column in range(index):
                coefficients[index, column] = 0
        # The modulus grows a few bits at a time, which keeps the basis within the precision of floats.
        remaining_bits = width
        while remaining_bits > 0:
            remaining_bits -= _raise_modulus(coefficients, norms, residues, min(remaining_bits, _MAX_STEP_BITS))
            _reduce_basis(coefficients, norms, residues)
        gaps[candidate, 0] = norms[dimension - 2]
        gaps[candidate, 1] = norms[dimension - 1]
    return 0


@jit
def _raise_modulus(coefficients: Any, norms: Any, residues: Any, max_bits: int) -> int:
    """Restrict the lattice to the vectors whose residues are divisible by 2^bits, and return `bits`."""
    dimension = len(norms)
    bits = max_bits
    pivot = 0
    while pivot < dimension and not residues[pivot] & 1:
        bits = min(bits, count_trailing_zeros(residues[pivot]))
        pivot += 1
    if pivot < dimension:
        scale = 1 << bits
        inverse = residues[pivot] * 3 ^ 2
        for _ in range(2):
            inverse *= 2 - residues[pivot] * inverse
        for index in range(pivot + 1, dimension):
            _subtract_vector(coefficients, residues, index, pivot, residues[index] * inverse & (scale - 1))
            coefficients[index, pivot] /= scale
        for column in range(pivot):
            coefficients[pivot, column] *= scale
        norms[pivot] *= scale * scale
        residues[pivot] <<= bits
    for index in range(dimension):
        residues[index] >>= bits
    return bits


@jit
def _reduce_basis(coefficients: Any, norms: Any, residues: Any) -> None:
    """LLL reduction, as in algorithm 2.6.3 of Cohen's "A Course in Computational Algebraic Number Theory"."""
    index = 1
    while index < len(norms):
        _subtract_vector(coefficients, residues, index, index - 1, np.int64(np.rint(coefficients[index, index - 1])))
        projected_norm = norms[index] + coefficients[index, index - 1] ** 2 * norms[index - 1]
        if projected_norm < _LOVASZ_FACTOR * norms[index - 1]:
            _swap_vectors(coefficients, norms, residues, index, projected_norm)
            index = max(1, index - 1)
        else:
            for other in range(index - 2, -1, -1):
                if abs(coefficients[index, other]) > 1:
                    _subtract_vector(
                        coefficients, residues, index, other, np.int64(np.rint(coefficients[index, other]))
                    )
            index += 1


@jit
def _subtract_vector(coefficients: Any, residues: Any, index: int, other: int, multiple: int | np.int64) -> None:
    residues[index] -= multiple * residues[other]
    coefficients[index, other] -= multiple
    for column in range(other):
        coefficients[index, column] -= multiple * coefficients[other, column]


@jit
def _swap_vectors(coefficients: Any, norms: Any, residues: Any, index: int, projected_norm: float) -> None:
    previous = index - 1
    old_coefficient = coefficients[index, previous]
    ratio = norms[previous] / projected_norm
    new_coefficient = old_coefficient * ratio
    coefficients[index, previous] = new_coefficient
    norms[index] *= ratio
    norms[previous] = projected_norm
    residues[index], residues[previous] = residues[previous], residues[index]
    for column in range(previous):
        saved = coefficients[index, column]
        coefficients[index, column] = coefficients[previous, column]
        coefficients[previous, column] = saved
    for later in range(index + 1, len(norms)):
        saved = coefficients[later, index]
        coefficients[later, index] = coefficients[later, previous] - old_coefficient * saved
        coefficients[later, previous] = saved + new_coefficient * coefficients[later, index]
