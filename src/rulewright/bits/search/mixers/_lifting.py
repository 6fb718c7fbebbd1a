"""Solving `step(u * c + k) = z * d + m` for its constants, where the step is a right xorshift or a rotation.

Bit j of the left side reads bit j + s of the sum, so c and k are decided s bits ahead of d and m. The carry into bit s
depends on bits of k that are decided later. It is approximated, which makes a few rows wrong in a few bits, so this is
a beam search that counts mismatched bits.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from rulewright.bits._chains import Chain, Step, Words, apply_chain, get_width, to_words
from rulewright.bits.formulas import make_mask
from rulewright.bits.search.mixers._affine import make_affine_steps
from rulewright.bits.search.mixers._beam import search_beam

_BEAM_WIDTH = 24
_TWO_ADDEND_BEAM_WIDTH = 80  # Changes to the two addends can cancel for several bits.
_PHASE_BITS = 5  # of k, which approximate the carry
_MAX_ROW_COUNT = 160
_MAX_VARIED_BITS = 12


class _Unknowns(NamedTuple):
    """Which of k and m may be nonzero."""

    has_first_addend: bool
    has_second_addend: bool


# With both addends, the rows may leave some of their bits undetermined. So that case is last.
_ADDEND_CASES = [_Unknowns(*flags) for flags in ((False, False), (True, False), (False, True), (True, True))]


def lift_constants(inputs: Words, outputs: Words, hypotheses: list[tuple[Step, int]]) -> Iterator[Chain]:
    """Yield chains that map `inputs` to `outputs`. A hypothesis is a step, and c up to the lowest bit that it moves."""
    inputs = inputs[:_MAX_ROW_COUNT]
    outputs = outputs[:_MAX_ROW_COUNT]
    for unknowns in _ADDEND_CASES:
        beams = [
            (step, _search_constants(inputs, outputs, step, multiplier, unknowns)) for step, multiplier in hypotheses
        ]
        solutions = [(step, constants) for step, constants in beams if constants is not None]
        for step, constants in solutions:
            yield _build_chain(step, constants, get_width(inputs))
            if all(unknowns):
                yield from _vary_addends(inputs, outputs, step, constants)
        if solutions:
            return


def _search_constants(
    inputs: Words, outputs: Words, step: Step, multiplier: int, unknowns: _Unknowns
) -> list[int] | None:
    """Return (c, k, d, m), or None if no constants match the rows."""
    width = get_width(inputs)
    shift = _get_source_bit(step, width)
    phases = range(0, 2 << shift, 1 << max(0, shift + 1 - _PHASE_BITS)) if unknowns.has_first_addend else [0]
    beam = to_words([(multiplier, phase, 1, 0) for phase in phases], width)  # (states, 4)

    def compute_mismatches(multiplier: Words, addend: Words, inverse: Words, offset: Words) -> Words:
        mismatches: Words = apply_chain((step,), inputs * multiplier + addend) ^ (outputs * inverse + offset)
        return mismatches

    beam_width = _TWO_ADDEND_BEAM_WIDTH if all(unknowns) else _BEAM_WIDTH
    levels = ((bit, _list_moves(step, bit, width, unknowns)) for bit in range(width))
    solutions: list[list[int]] = search_beam(beam, levels, compute_mismatches, beam_width, len(inputs)).tolist()
    return solutions[0] if solutions else None


def _list_moves(step: Step, bit: int, width: int, unknowns: _Unknowns) -> Words:
    """Return the increments of (c, k, d, m) that change `bit` of the equation, and no lower bit."""
    source_bit = bit + _get_source_bit(step, width)
    ahead = [0, 1 << source_bit] if source_bit < width else [0]
    # These are signed, so that they can keep the approximation of the carry in the higher bits of k.
    low_bit = bit if step.operator == "xorshr" else source_bit - width
    behind = [0, 1 << low_bit, -1 << low_bit] if 0 <= low_bit < _get_source_bit(step, width) else [0]
    first_addends = [sum(pair) & make_mask(width) for pair in product(ahead, behind)]
    moves = product(
        ahead,
        first_addends if unknowns.has_first_addend else [0],
        [0, 1 << bit] if bit else [0],
        [0, 1 << bit] if unknowns.has_second_addend else [0],
    )
    return to_words(list(moves), width)


def _get_source_bit(step: Step, width: int) -> int:
    """Return the bit that `step` moves to bit 0."""
    return step.operand if step.operator == "xorshr" else width - step.operand


def _vary_addends(inputs: Words, outputs: Words, step: Step, constants: list[int]) -> Iterator[Chain]:
    """Yield chains with other addends that also match, so that the search reports the ambiguity."""
    width = get_width(inputs)
    first_multiplier, first_addend, second_multiplier, _ = constants
    for end, distance, sign in product((_get_source_bit(step, width), width), range(1, _MAX_VARIED_BITS), (1, -1)):
        addend = (first_addend + sign * (1 << max(0, end - distance))) & make_mask(width)
        differences = apply_chain((step,), inputs * first_multiplier + addend) - outputs * second_multiplier
        if (differences == differences[0]).all():
            yield _build_chain(step, [first_multiplier, addend, second_multiplier, int(differences[0])], width)


def _build_chain(step: Step, constants: list[int], width: int) -> Chain:
    first_multiplier, first_addend, second_multiplier, second_addend = constants
    inverse = pow(second_multiplier, -1, 1 << width)
    first_steps = make_affine_steps(first_multiplier, first_addend, width)
    return (*first_steps, step, *make_affine_steps(inverse, -second_addend * inverse, width))
