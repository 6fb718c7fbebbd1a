"""Boundaries of a formula's own operations that no row reaches, where a common variant of the formula differs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import Formula, Term, make_constant, make_mask
from rulewright.bits.search._plausible_inputs import has_word_sized_input
from rulewright.bits.tables import Table

type _Probes = NDArray[np.uint64]  # (inputs, probes)

_SIGNED_COMPARISONS = {"lt": "slt", "le": "sle", "min": "smin", "max": "smax"}
_MIN_DISAGREEMENT_FRACTION = 0.01
_MAX_SUBTERMS = 24
# A uniform sample starts over 4 mean gaps above the start of its range with a probability of about 2%.
_MAX_MEAN_GAPS = 4


class BoundaryCase(NamedTuple):
    """A boundary that no row reaches.

    Attributes:
        variant: A formula that matches every row, and differs at the boundary.
        probes: (inputs, probes) plausible inputs on which it differs.
        description: What distinguishes those inputs from the rows.
    """

    variant: Formula
    probes: _Probes
    description: str


def find_boundary_cases(formula: Formula, table: Table, probes: _Probes) -> list[BoundaryCase]:
    """Return the boundaries of `formula` that over 1% of the plausible `probes` reach, but no row of `table`."""
    if len(formula.term.list_subterms()) > _MAX_SUBTERMS:
        return []
    cases = []
    for term, case_probes, description in _generate_variants(formula, table, probes):
        variant = Formula(term, formula.width, formula.input_names)
        differs = variant(*case_probes) != formula(*case_probes)
        is_plausible = differs.sum() > _MIN_DISAGREEMENT_FRACTION * len(differs)
        if is_plausible and (variant(*table.inputs) == table.outputs).all():
            cases.append(BoundaryCase(variant, case_probes[:, differs], description))
    return cases


def _generate_variants(formula: Formula, table: Table, probes: _Probes) -> Iterator[tuple[Term, _Probes, str]]:
    """Yield each variant of `formula`, the probes on which to compare the two, and a description of the boundary."""
    term = formula.term
    has_small_integers = table.is_width_inferred and not has_word_sized_input(table)
    for subterm in term.list_subterms():
        if ceiling := _make_ceiling(subterm, formula.width):
            description = "a value that is rounded is an exact multiple, unlike in any row"
            yield term.replace_subterms({subterm: ceiling}), probes, description
        if has_small_integers and (comparison := _make_signed_comparison(subterm)):
            description = "a value that is compared is negative, unlike in any row"
            yield term.replace_subterms({subterm: comparison}), probes, description
        if has_small_integers and (percentage := _make_percentage(subterm, formula.width)):
            is_in_range = (probes <= table.inputs.max(axis=1, keepdims=True)).all(axis=0)
            description = "the nearest percentage rounds to another integer, unlike in any row"
            yield term.replace_subterms({subterm: percentage}), probes[:, is_in_range], description
    if has_small_integers and len(table.inputs) == 1:
        range_probes = _make_range_probes(table, probes.shape[1])
        if range_probes is not None:
            yield Term("abs", term), range_probes, "the output is negative, unlike in any row"


def _make_ceiling(term: Term, width: int) -> Term | None:
    """Return `floor(x - 1) + c` for `floor(x) + c`, or None for another term.

    The next multiple after `x`, as in `(x | 63) + 1`, differs from rounding `x` up only if `x` is a multiple.
    """
    if term.operator != "add":
        return None
    rounded, addend = sorted(term.operands, key=lambda operand: operand.is_constant)
    if not addend.is_constant or not _is_rounding(rounded, width):
        return None
    operand, constant = rounded.operands
    predecessor = Term("sub", operand, make_constant(1, width))
    return Term("add", rounded.with_operands((predecessor, constant)), addend)


def _is_rounding(term: Term, width: int) -> bool:
    """Return whether `term` discards the remainder of its first operand modulo a constant."""
    if term.operator not in ("div", "shr", "or", "and") or not term.operands[1].is_constant:
        return False
    constant = term.operands[1].value
    discarded_bits = constant ^ make_mask(width) if term.operator == "and" else constant
    return term.operator in ("div", "shr") or discarded_bits & (discarded_bits + 1) == 0


def _make_signed_comparison(term: Term) -> Term | None:
    """Return the signed version of an operation that compares unsigned operands, or None for another term."""
    if term.operator == "distance":
        return Term("abs", Term("sub", *term.operands))
    if term.operator in _SIGNED_COMPARISONS:
        return Term(_SIGNED_COMPARISONS[term.operator], *term.operands)
    return None


def _make_percentage(term: Term, width: int) -> Term | None:
    """Return `x * p / 100` for `x + x / c`, where `p` is the nearest percentage, or None for another term."""
    if term.operator != "add":
        return None
    operand, quotient = sorted(term.operands, key=lambda summand: summand.depth)
    if quotient.operator != "div" or quotient.operands[0] is not operand:
        return None
    divisor = quotient.operands[1]
    if not divisor.is_constant or divisor.value == 0:
        return None
    percentage = make_constant(100 + round(100 / divisor.value), width)
    return Term("div", Term("mul", operand, percentage), make_constant(100, width))


def _make_range_probes(table: Table, probe_count: int) -> _Probes | None:
    """Return inputs from 1 to the largest row, if the rows look like a random sample of that range, or else None."""
    values = np.unique(table.inputs[0])
    gaps = np.diff(values)
    ((minimum, maximum),) = table.input_ranges
    if len(np.unique(gaps)) <= 1 or not 1 < minimum <= _MAX_MEAN_GAPS * gaps.mean():
        return None
    return np.linspace(1, maximum, probe_count).astype(np.uint64)[None]
