"""Chains with one unknown multiplier: `suffix(prefix(x) * multiplier + addend)`.

Differences between rows lose the addend, and their ratios lose the multiplier. So those ratios are a key on which every
prefix, applied to the inputs, is matched against every suffix, undone from the outputs.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._chains import (
    Chain,
    ChainSet,
    Step,
    Words,
    apply_chain,
    get_width,
    hash_columns,
    invert_chain,
    match_keys,
)

MIN_ACCURACY = 0.9

_KEY_ROW_COUNT = 4
_MAX_MATCHES = 16
_CHUNK_SIZE = 1 << 14  # columns, so that the temporaries stay in the cache


def match_affine_chains(inputs: Words, outputs: Words, prefixes: ChainSet, suffixes: ChainSet) -> Iterator[Chain]:
    """Yield chains that map most `inputs` to their `outputs`. `suffixes` must be inverse."""
    prefix_keys = _compute_affine_keys(prefixes.evaluate_chains(inputs[:_KEY_ROW_COUNT]))
    suffix_keys = _compute_affine_keys(suffixes.evaluate_chains(outputs[:_KEY_ROW_COUNT]))
    for prefix_index, suffix_index in islice(match_keys(prefix_keys, suffix_keys), _MAX_MATCHES):
        prefix = prefixes.get_chain(prefix_index)
        suffix = suffixes.get_chain(suffix_index)
        middle = fit_affine_steps(apply_chain(prefix, inputs), invert_chain(suffix, outputs))
        if middle is not None:
            yield prefix + middle + suffix


def make_affine_steps(multiplier: int, addend: int, width: int) -> Chain:
    """Return the steps of `x * multiplier + addend`, without those that have no effect."""
    steps = (Step("mul", multiplier % 2**width), Step("add", addend % 2**width))
    return tuple(step for step in steps if step not in (Step("mul", 1), Step("add", 0)))


def fit_affine_map(inputs: Words, outputs: Words) -> tuple[int, int] | None:
    """Return the odd multiplier and the addend that map two of `inputs` to their `outputs`, or None."""
    odd_rows = np.flatnonzero((inputs ^ inputs[0]) & (outputs ^ outputs[0]) & 1)
    if len(odd_rows) == 0:
        return None
    modulus = 1 << get_width(inputs)
    first_input, other_input = inputs[[0, odd_rows[0]]].tolist()
    first_output, other_output = outputs[[0, odd_rows[0]]].tolist()
    multiplier = (other_output - first_output) * pow(other_input - first_input, -1, modulus) % modulus
    return multiplier, (first_output - multiplier * first_input) % modulus


def fit_affine_steps(inputs: Words, outputs: Words, min_accuracy: float = MIN_ACCURACY) -> Chain | None:
    """Return the steps of an affine map that gives the fraction `min_accuracy` of `outputs`, or None."""
    affine_map = fit_affine_map(inputs, outputs)
    if affine_map is None:
        return None
    steps = make_affine_steps(*affine_map, get_width(inputs))
    # Near misses match on four rows, such as a rotation without the addition before it.
    return steps if (apply_chain(steps, inputs) == outputs).mean() >= min_accuracy else None


def _compute_affine_keys(words: Words) -> NDArray[np.uint64]:
    """Return a key for each column of `words` (rows, columns) that no invertible affine map changes."""
    chunks = (words[:, start : start + _CHUNK_SIZE] for start in range(0, words.shape[1], _CHUNK_SIZE))
    return np.concatenate([hash_columns(_normalize_differences(chunk[1:] - chunk[0])) for chunk in chunks])


def _normalize_differences(differences: Words) -> Words:
    """Divide each column by the odd part of its first entry that has the fewest trailing zeros."""
    union = np.bitwise_or.reduce(differences)
    lowest_bits = union & -union
    pivots = differences[-1]
    for row in differences[-2::-1]:
        pivots = np.where(row & lowest_bits, row, pivots)
    pivots = pivots >> np.bitwise_count(lowest_bits - 1)
    inverses = pivots * 3 ^ 2  # This is right in 5 bits, and each Newton iteration doubles that.
    for _ in range(4):
        inverses *= 2 - pivots * inverses
    return np.asarray(differences * inverses)
