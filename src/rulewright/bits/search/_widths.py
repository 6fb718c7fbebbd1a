"""The choice between the width that a table's values need and 64 bits, when the user gave no width."""

from typing import NamedTuple

import numpy as np

from rulewright.bits._sampling import sample_mixed_inputs
from rulewright.bits._wrapping import find_filled_width, is_smooth
from rulewright.bits.formulas import MAX_WIDTH, Formula, Term, make_constant, make_mask
from rulewright.bits.tables import Table

_LONG_WIDTH = 32
_MASK_COST_BITS = 11  # of `& 255`, by which a wide formula imitates wrapping
_MAX_PREFERENCE_BITS = 24  # A different wide formula is preferred unless it is longer by more than this.
_ROW_INDEX_COST_BITS = 8
_PROBE_COUNT = 4096


class WidthCandidate(NamedTuple):
    """The best formula at one width, and the table at that width."""

    formula: Formula
    table: Table


def list_search_widths(table: Table) -> list[int]:
    """Return the widths at which to search, the preferred one first."""
    if not table.is_width_inferred or table.width == MAX_WIDTH:
        return [table.width]
    if find_filled_width(table) == table.width:
        return [table.width] if table.width == _LONG_WIDTH else [MAX_WIDTH, table.width]
    # A narrow search can imitate a smooth rule, for example by multiplying by a modular inverse instead of dividing.
    return [MAX_WIDTH] if is_smooth(table) else [MAX_WIDTH, table.width]


def widen_term(term: Term, width: int) -> list[Term]:
    """Return `term` for 64 bits: with its `width`-bit constants read as signed, and read as unsigned."""
    negative_constants = {
        subterm: make_constant(subterm.value - (1 << width), MAX_WIDTH)
        for subterm in term.list_subterms()
        if subterm.is_constant and subterm.value > make_mask(width - 1)
    }
    return [term.replace_subterms(negative_constants), term]


def shows_wrapping(narrow: WidthCandidate, wide: WidthCandidate, rng: np.random.Generator) -> bool:
    """Return whether the rows are explained much better with wrapping, or are words that never need more bits."""
    width = narrow.table.width
    saved_bits = _compute_total_cost(wide, width) - _compute_total_cost(narrow, width)
    probes = sample_mixed_inputs(rng, len(narrow.table.inputs), _PROBE_COUNT, width)
    if (narrow.formula(*probes) != wide.formula(*probes)).any():
        return saved_bits > _MAX_PREFERENCE_BITS
    return saved_bits >= _MASK_COST_BITS or find_filled_width(narrow.table) == width


def find_unwrapped_formulas(formula: Formula, table: Table) -> list[Formula]:
    """Return the 64-bit versions of `formula` that fit a table of inferred width, so that no row shows wrapping."""
    if not table.is_width_inferred or table.width == MAX_WIDTH:
        return []
    formulas = [Formula(term, MAX_WIDTH, formula.input_names) for term in widen_term(formula.term, table.width)]
    return [wide_formula for wide_formula in formulas if (wide_formula(*table.inputs) == table.outputs).all()][:1]


def _compute_total_cost(candidate: WidthCandidate, output_cost_bits: int) -> int:
    formula, table = candidate
    missed_count = int((formula(*table.inputs) != table.outputs).sum())
    return formula.description_length + missed_count * (output_cost_bits + _ROW_INDEX_COST_BITS)
