"""Assembling multiples of terms and a constant into a short sum."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from rulewright.bits.formulas import Term, is_small_negative, make_constant
from rulewright.bits.simplifier._polynomials import PolynomialRing

_BEAM_WIDTH = 12
_BUILT_SUM_COUNT = 4


class Summand(NamedTuple):
    """`coefficient * term`. If `complement` is given, it equals `~term` and may be used instead."""

    coefficient: int
    term: Term
    complement: Term | None = None


class _PartialSum(NamedTuple):
    length: int  # counting one operator to join each summand
    constant: int
    has_positive: bool  # Otherwise the sum needs a leading minus sign.
    summands: tuple[Summand, ...]

    def estimate_length(self) -> int:
        needs_sign = not self.has_positive and self.constant <= 0 and self.constant != -1
        return self.length + (self.constant != 0) + needs_sign


def build_shortest_sum(
    parts: Sequence[Sequence[Sequence[Summand]]], constant: int, ring: PolynomialRing, get_length: Callable[[Term], int]
) -> Term:
    """Choose an alternative for each part and a polarity for each summand, by beam search.

    Args:
        parts: For each part of the sum, its alternatives, each of which is a list of summands.
        constant: The constant to add.
        ring: The ring of the coefficients.
        get_length: Returns the length of a term.
    """
    beam = [_PartialSum(0, constant, False, ())]
    for alternatives in parts:
        extended_sums = []
        for summands in alternatives:
            partial_sums = beam
            for summand in summands:
                partial_sums = _append_summand(partial_sums, summand, ring, get_length)
            extended_sums += partial_sums
        beam = sorted(extended_sums, key=_PartialSum.estimate_length)[:_BEAM_WIDTH]
    terms = []
    for _, final_constant, _, summands in beam[:_BUILT_SUM_COUNT]:
        terms.append(_build_sum(summands, final_constant, ring.width))
        if final_constant == -1 and summands:  # -x - 1 = ~x
            negated = [Summand(ring.wrap_signed(-summand.coefficient), summand.term) for summand in summands]
            terms.append(Term("not", _build_sum(negated, 0, ring.width)))
    return min(terms, key=get_length)


def _append_summand(
    partial_sums: list[_PartialSum], summand: Summand, ring: PolynomialRing, get_length: Callable[[Term], int]
) -> list[_PartialSum]:
    coefficient = summand.coefficient
    variants = [(summand, 0)]
    if summand.complement is not None:  # c * x = -c * ~x - c
        variants.append((Summand(ring.wrap_signed(-coefficient), summand.complement), -coefficient))
    extended_sums = []
    for variant, offset in variants:
        own_length = 1 + get_length(variant.term)
        is_positive = not _is_subtracted(variant.coefficient, ring.width)
        for length, constant, has_positive, summands in partial_sums:
            # Summands with the same magnitude share a multiplication.
            is_scaled = abs(coefficient) != 1 and all(abs(other.coefficient) != abs(coefficient) for other in summands)
            extended_sums.append(
                _PartialSum(
                    length + own_length + is_scaled,
                    ring.wrap_signed(constant + offset),
                    has_positive or is_positive,
                    (*summands, variant),
                )
            )
    return sorted(extended_sums, key=_PartialSum.estimate_length)[:_BEAM_WIDTH]


def _is_subtracted(coefficient: int, width: int) -> bool:
    return coefficient < 0 and is_small_negative(coefficient + (1 << width), width)


def _build_sum(summands: Sequence[Summand], constant: int, width: int) -> Term:
    groups: dict[int, list[tuple[bool, Term]]] = {}
    for coefficient, term, _ in summands:
        is_subtracted = _is_subtracted(coefficient, width)
        groups.setdefault(-coefficient if is_subtracted else coefficient, []).append((is_subtracted, term))
    signed_terms: list[tuple[bool, Term]] = []
    for magnitude, group in groups.items():
        if magnitude == 1:
            signed_terms += group
        else:
            is_subtracted = all(is_negative for is_negative, _ in group)
            inner_sum = _join_terms([(is_negative != is_subtracted, term) for is_negative, term in group], width)
            signed_terms.append((is_subtracted, Term("mul", make_constant(magnitude, width), inner_sum)))
    if constant or not signed_terms:
        is_subtracted = _is_subtracted(constant, width)
        signed_terms.append((is_subtracted, make_constant(-constant if is_subtracted else constant, width)))
    return _join_terms(signed_terms, width)


def _join_terms(signed_terms: list[tuple[bool, Term]], width: int) -> Term:
    """Add or subtract the terms, starting with one that is added if there is any."""
    first_index = next((index for index, (is_negative, _) in enumerate(signed_terms) if not is_negative), 0)
    is_negative, first = signed_terms[first_index]
    if is_negative and first.operator == "mul" and first.operands[0].is_constant:
        first = Term("mul", make_constant(-first.operands[0].value, width), first.operands[1])
    elif is_negative:
        first = Term("neg", first)
    others = signed_terms[:first_index] + signed_terms[first_index + 1 :]
    return reduce(lambda total, other: Term("sub" if other[0] else "add", total, other[1]), others, first)
