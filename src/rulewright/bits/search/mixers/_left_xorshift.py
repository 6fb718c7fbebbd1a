"""Two multiplications with a left xorshift between them, by a shift s.

With `v = u * c + k`, the xorshift is `v + (v << s) - 2 * (v & v << s)`. So the output z is affine in u on the low s + 1
bits, and for the right constants `c * (z * r + t - u)` is the xorshift minus v. That exposes `v & v << s`, which must
be a subset of `v << s`. This condition involves only low bits of c and k, and determines them. The whole equation then
determines the rest. If s is over half of the width, that leaves a gap in c, which lattice reduction fills.
"""

from collections.abc import Iterator
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from rulewright.bits._chains import (
    Chain,
    ChainSet,
    Step,
    Words,
    apply_chain,
    get_width,
    hash_columns,
    invert_chain,
    to_words,
)
from rulewright.bits._lattice import find_closest_vector
from rulewright.bits.formulas import make_mask
from rulewright.bits.search.mixers._affine import fit_affine_map, fit_affine_steps, make_affine_steps
from rulewright.bits.search.mixers._beam import search_beam

_ROW_COUNT = 48
_BEAM_WIDTH = 32
_MAX_EXCESS_SHIFT = 1  # over half of the width; each bit leaves 16 times as many states undecided
_SCREEN_ROW_COUNT = 28
_MAX_OUTER_PAIRS = 130
_MAX_LATTICES = 4
_MIN_EXPOSED_BITS = 3  # of v in a row; with fewer, LLL doesn't isolate c


class _Rows(NamedTuple):
    """The words u and z, both of shape (rows,), and s. The methods take c, k, r and t, each of shape (states, 1)."""

    inputs: Words
    outputs: Words
    shift: int

    def expose_conjunction(self, multiplier: Words, addend: Words, ratio: Words, offset: Words) -> tuple[Words, Words]:
        """Return v, and twice `v & v << s` as the outputs imply it."""
        sums = self.inputs * multiplier + addend
        return sums, (sums << self.shift) - multiplier * (self.outputs * ratio + offset - self.inputs)

    def check_subset(self, *constants: Words) -> Words:
        sums, conjunctions = self.expose_conjunction(*constants)
        mismatches: Words = conjunctions & ~(sums << self.shift + 1)
        return mismatches

    def check_equation(self, *constants: Words) -> Words:
        sums, conjunctions = self.expose_conjunction(*constants)
        mismatches: Words = conjunctions ^ (sums & sums << self.shift) << 1
        return mismatches


def list_outer_steps(
    inputs: Words, outputs: Words, prefixes: ChainSet, suffixes: ChainSet
) -> list[tuple[Chain, Chain]]:
    """Return the prefixes and suffixes between which the most low bits are affine, the shortest first."""
    left = prefixes.evaluate_chains(inputs[:_SCREEN_ROW_COUNT])  # (rows, prefixes)
    right = suffixes.evaluate_chains(outputs[:_SCREEN_ROW_COUNT])  # (rows, suffixes)
    left = left - left[0]  # With no stages, this is a view of `inputs`, which must not change.
    right = right - right[0]
    prefix_indices, suffix_indices = np.nonzero(hash_columns(left & 1)[:, None] == hash_columns(right & 1))
    bit_counts = _count_proportional_bits(left[:, prefix_indices], right[:, suffix_indices])
    is_best = bit_counts == bit_counts.max(initial=2)
    indices = zip(prefix_indices[is_best].tolist(), suffix_indices[is_best].tolist(), strict=True)
    pairs = [(prefixes.get_chain(prefix), suffixes.get_chain(suffix)) for prefix, suffix in indices]
    return sorted(dict.fromkeys(pairs), key=lambda pair: len(pair[0] + pair[1]))[:_MAX_OUTER_PAIRS]


def _count_proportional_bits(left: Words, right: Words) -> Words:
    """Return for each column of `left` and `right` (rows, columns) the number of low bits with a constant ratio."""
    pivots = (np.argmax(left & 1, axis=0), np.arange(left.shape[1]))
    residuals = np.bitwise_or.reduce(left * right[pivots] - right * left[pivots])
    return np.asarray(np.bitwise_count(~residuals & (residuals - 1)))


def solve_left_xorshift(inputs: Words, outputs: Words) -> Iterator[Chain]:
    """Yield chains from `inputs` to `outputs`, if their low bits are related by an affine map."""
    width = get_width(inputs)
    rows = _Rows(inputs[:_ROW_COUNT], outputs[:_ROW_COUNT], shift=0)
    inverse_map = fit_affine_map(rows.outputs, rows.inputs)
    if inverse_map is None:
        return
    residual_bits = int(np.bitwise_or.reduce(rows.outputs * inverse_map[0] + inverse_map[1] - rows.inputs))
    shift = (residual_bits & -residual_bits).bit_length() - 2
    if shift < 1:
        return
    rows = rows._replace(shift=shift)
    beam = to_words([(1, 0, *(value & make_mask(shift) for value in inverse_map))], width)  # (states, 4): c, k, r, t
    levels = ((bit + shift, _list_moves(bit, bit + shift, width)) for bit in range(width - shift))
    beam = search_beam(beam, levels, rows.check_subset, _BEAM_WIDTH)
    if len(beam) == 0:
        return
    if shift <= width // 2 + _MAX_EXCESS_SHIFT:
        yield from _lift_high_bits(rows, beam)
    else:
        yield from _solve_long_shift(_Rows(inputs, outputs, shift), beam)


def _lift_high_bits(rows: _Rows, beam: Words) -> Iterator[Chain]:
    """Yield a chain that extends one of the states in `beam` (states, 4) to all bits of c and k."""
    width = get_width(beam)
    levels = ((bit, _list_moves(bit, bit, width)) for bit in range(width - rows.shift, width))
    solutions = search_beam(beam, levels, rows.check_equation, _BEAM_WIDTH << 2 * max(0, 2 * rows.shift - width))
    for multiplier, addend, ratio, offset in solutions[:1].tolist():
        inverse = pow(multiplier * ratio, -1, 1 << width)
        last_steps = make_affine_steps(inverse, -(multiplier * offset + addend) * inverse, width)
        yield (*make_affine_steps(multiplier, addend, width), Step("xorshl", rows.shift), *last_steps)


def _solve_long_shift(rows: _Rows, beam: Words) -> list[Chain]:
    """Return chains with at most one addend. With two, the rows would not determine the middle bits of k."""
    width = get_width(beam)
    # The highest bit that was decided for each constant isn't tested, and doesn't change the exposed bits.
    masks = to_words([make_mask(width - rows.shift - 1)] * 2 + [make_mask(width - 1)] * 2, width)
    for state in list({(state & masks).tobytes(): state for state in beam}.values())[:_MAX_LATTICES]:
        ratio = int(state[2])
        # One of the multiplications may be only an addition, and then r gives the other factor.
        multipliers = chain((1, pow(ratio, -1, 1 << width)), _recover_multiplier(rows, state))
        for multiplier in multipliers:
            if chains := list(_complete_chains(rows, multiplier, multiplier * ratio)):
                return chains
    return []


def _recover_multiplier(rows: _Rows, state: Words) -> Iterator[int]:
    """Yield c, from the rows where a run of ones in `v << s` exposes the top bits of v modulo 2^(width - 1)."""
    width = get_width(state)
    known_bit_count = width - rows.shift - 1
    if known_bit_count < _MIN_EXPOSED_BITS:
        return
    sums, conjunctions = rows.expose_conjunction(*state[:, None])
    run_lengths = np.array([width - word.bit_length() for word in (~(sums << rows.shift + 1)).tolist()])
    indices = np.argsort(-run_lengths, kind="stable")[: width * 5 // 8]
    # All values are doubled, as `conjunctions` is. Each estimate is the centre of the interval that the run leaves.
    lengths = run_lengths[indices].tolist()
    estimates = [
        (word >> width - length << 1 | 1) << width - length - 1
        for word, length in zip(conjunctions[indices].tolist(), lengths, strict=True)
    ]
    low_part = int(state[0]) & make_mask(known_bit_count)
    errors = to_words(estimates, width) - rows.inputs[indices] * low_part * 2
    high_part = _solve_hidden_number(rows.inputs[indices] << known_bit_count + 1, errors, lengths)
    if high_part is not None:
        yield low_part + (high_part << known_bit_count)


def _solve_hidden_number(factors: Words, estimates: Words, precisions: list[int]) -> int | None:
    """Return x such that `factors * x`, plus a constant, is within `precisions` top bits of `estimates`, or None."""
    modulus = 1 << get_width(factors)
    weights = np.array([1 << precision for precision in precisions[1:]], object)
    # Subtracting the first row, which is the most precise, eliminates the constant.
    basis = [[*(weights * (factors[1:] - factors[0]).astype(object)), 1]]
    basis += [[*row, 0] for row in np.diag(weights * modulus).tolist()]
    target = [*(weights * (estimates[1:] - estimates[0]).astype(object)), 0]
    vector = find_closest_vector(basis, target, modulus // 4)
    return None if vector is None else vector[-1]


def _complete_chains(rows: _Rows, first_multiplier: int, second_inverse: int) -> Iterator[Chain]:
    """Yield the chains that have no addend at the first multiplication, or none at the second."""
    width = get_width(rows.inputs)
    step = Step("xorshl", rows.shift)
    head = (*make_affine_steps(first_multiplier, 0, width), step)
    if (last_steps := fit_affine_steps(apply_chain(head, rows.inputs), rows.outputs, min_accuracy=1)) is not None:
        yield head + last_steps
    tail = (step, *make_affine_steps(pow(second_inverse, -1, 1 << width), 0, width))
    if (first_steps := fit_affine_steps(rows.inputs, invert_chain(tail, rows.outputs), min_accuracy=1)) is not None:
        yield first_steps + tail


def _list_moves(first_bit: int, second_bit: int, width: int) -> Words:
    """Return the increments of (c, k) at `first_bit`, and of (r, t) at `second_bit`. c stays odd."""
    first_moves = (0, 1 << first_bit)
    second_moves = (0, 1 << second_bit)
    return to_words(list(product(first_moves if first_bit else (0,), first_moves, second_moves, second_moves)), width)
