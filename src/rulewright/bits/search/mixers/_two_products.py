"""The middle of a mixer with two unknown multipliers, once the steps before and after it have been undone."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from rulewright.bits._chains import Chain, ChainSet, Step, Words, apply_chain, get_width, invert_chain, list_shift_steps
from rulewright.bits.search.mixers._affine import make_affine_steps, match_affine_chains
from rulewright.bits.search.mixers._collisions import MIN_AMPLITUDE, find_low_multiplier_bits
from rulewright.bits.search.mixers._lifting import lift_constants
from rulewright.bits.search.mixers._linear_runs import match_linear_runs

_MAX_HYPOTHESES = 6


class OuterSteps(NamedTuple):
    """A hypothesis about the steps before the first multiplication and after the second, with the mixer's rows."""

    inputs: Words
    outputs: Words
    prefix: Chain
    suffix: Chain

    def compute_middle_rows(self) -> tuple[Words, Words]:
        """Return the inputs and the outputs of the steps between `prefix` and `suffix`."""
        return apply_chain(self.prefix, self.inputs), invert_chain(self.suffix, self.outputs)

    def complete_chains(self, middles: Iterable[Chain]) -> list[Chain]:
        return [self.prefix + middle + self.suffix for middle in middles]


def solve_large_shift(outer: OuterSteps, multiplier_pairs: list[tuple[int, int]]) -> list[Chain]:
    """Return chains for `outer`, for which `recover_multipliers` gave `multiplier_pairs`."""
    return (
        list(_match_middle_steps(outer, multiplier_pairs, step_count=1))
        or outer.complete_chains(_lift_multipliers(*outer.compute_middle_rows(), multiplier_pairs))
        or list(_match_middle_steps(outer, multiplier_pairs, step_count=2))
    )


def solve_small_shift(outer: OuterSteps) -> list[Chain]:
    """Return chains for `outer`, whose middle rows have related low bits."""
    inputs, outputs = outer.compute_middle_rows()
    if len(np.unique((inputs ^ outputs) & 1)) == 1:  # This is the case of `_left_xorshift`.
        return []
    return outer.complete_chains(_lift_hypotheses(inputs, outputs, list(find_low_multiplier_bits(inputs, outputs))))


def _match_middle_steps(outer: OuterSteps, multiplier_pairs: list[tuple[int, int]], step_count: int) -> Iterator[Chain]:
    """Undo one multiplication, which leaves a chain with one unknown multiplier unless an addition is next to it.

    The outer step on the other side is searched again, since the lattice may have ignored its effect on high bits.
    """
    width = get_width(outer.inputs)
    steps = list_shift_steps(width, "xorshr", "rotl", "xorshl")
    stages = [steps] * step_count
    for first, second_inverse in multiplier_pairs:
        if first % 2:
            prefix = outer.prefix + make_affine_steps(first, 0, width)
            chain_sets = (ChainSet(stages), ChainSet([[outer.suffix, *steps]], is_inverse=True))
            for chain in match_affine_chains(apply_chain(prefix, outer.inputs), outer.outputs, *chain_sets):
                yield prefix + chain
        if second_inverse % 2:
            suffix = make_affine_steps(pow(second_inverse, -1, 1 << width), 0, width) + outer.suffix
            chain_sets = (ChainSet([[outer.prefix, *steps]]), ChainSet(stages, is_inverse=True))
            for chain in match_affine_chains(outer.inputs, invert_chain(suffix, outer.outputs), *chain_sets):
                yield chain + suffix


def match_remaining_steps(outer: OuterSteps, multiplier_pairs: list[tuple[int, int]]) -> Iterator[Chain]:
    """Undo one multiplication or both, and solve the rest as a chain with one affine map and up to four steps."""
    width = get_width(outer.inputs)
    for first, second_inverse in multiplier_pairs:
        prefixes: list[Chain] = [()]
        suffixes: list[Chain] = [()]
        if first % 2:
            prefixes.append(outer.prefix + make_affine_steps(first, 0, width))
        if second_inverse % 2:
            suffixes.append(make_affine_steps(pow(second_inverse, -1, 1 << width), 0, width) + outer.suffix)
        for prefix, suffix in filter(any, product(prefixes, suffixes)):
            rest = outer._replace(prefix=prefix, suffix=suffix)
            if chains := rest.complete_chains(_match_four_steps(*rest.compute_middle_rows())):
                yield from chains
                break


def _match_four_steps(inputs: Words, outputs: Words) -> list[Chain]:
    stages = [list_shift_steps(get_width(inputs), "xorshr", "rotl", "xorshl")] * 2
    chains = list(match_affine_chains(inputs, outputs, ChainSet(stages), ChainSet(stages, is_inverse=True)))
    return chains or list(match_linear_runs(inputs, outputs))


def _lift_multipliers(inputs: Words, outputs: Words, multiplier_pairs: list[tuple[int, int]]) -> Iterator[Chain]:
    # After a rotation, the lattice gives the first multiplier times a power of two.
    multipliers = dict.fromkeys(first // (first & -first) for first, _ in multiplier_pairs if first)
    hypotheses = [(shift, factor) for factor in multipliers for shift in _find_shifts(inputs * factor, outputs)]
    return _lift_hypotheses(inputs, outputs, hypotheses)


def _find_shifts(products: Words, outputs: Words) -> list[int]:
    """Return each s for which bit s of `products`, plus any constant, predicts the lowest bit of `outputs`."""
    width = get_width(products)
    shifts = np.arange(1, width)
    turns = (products << (width - 1 - shifts[:, None]).astype(products.dtype)) / 2.0**width  # (shifts, rows)
    signs = 1.0 - 2 * (np.stack([outputs, outputs ^ products], axis=1) & 1)  # A xorshift also has the product's bit 0.
    amplitudes = np.abs(np.exp(2j * np.pi * turns) @ signs).max(axis=1) / len(products)
    return [int(shift) for shift in shifts[amplitudes > MIN_AMPLITUDE]]


def _lift_hypotheses(inputs: Words, outputs: Words, hypotheses: list[tuple[int, int]]) -> Iterator[Chain]:
    """Each of `hypotheses` is a shift, and a multiplier of which the bits below the shift are right."""
    width = get_width(inputs)
    if len(np.unique((inputs ^ outputs) & 1)) == 1:  # No higher bit was moved to bit 0.
        return iter(())
    low_parts = dict.fromkeys((shift, multiplier % (1 << shift)) for shift, multiplier in hypotheses)
    steps = [
        (step, multiplier)
        for shift, multiplier in list(low_parts)[:_MAX_HYPOTHESES]
        for step in (Step("xorshr", shift), Step("rotl", width - shift))
    ]
    return lift_constants(inputs, outputs, steps)
