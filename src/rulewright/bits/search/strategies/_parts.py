"""Splitting a sum or an xor into parts with disjoint inputs, and shortening each part."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from rulewright.bits._sampling import sample_mixed_inputs
from rulewright.bits.formulas import Term, compute_description_length, evaluate_term, make_variable, simplify_term
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._grammar_presets import make_general_grammar
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.enumeration._enumerate import enumerate_terms
from rulewright.bits.tables import Table

_ROW_COUNT = 512
_WORK_UNITS_PER_PART = 1 << 19


def shorten_parts(term: Term, input_count: int, width: int, operation_names: frozenset[str], budget: Budget) -> Term:
    """Return a term that agrees with `term`, in which each group of operands with common inputs is minimal."""
    operator = "xor" if term.operator == "xor" else "add"
    operands = list(_flatten_operands(term, operator))
    supports = list(map(list_input_indices, operands))
    parts = []
    for group in [*merge_overlapping_sets(supports), set()]:
        members = [
            operand
            for operand, support in zip(operands, supports, strict=True)
            if support <= group and (support or not group)
        ]
        if members:
            part = simplify_term(join_terms(operator, members), width)
            parts.append(
                _shorten_part(part, sorted(group), input_count, width, operation_names, budget) if group else part
            )
    return simplify_term(join_terms(operator, parts), width)


def merge_overlapping_sets(sets: Iterable[set[int]]) -> list[set[int]]:
    """Return the connected components of the nonempty `sets`, in the order of their smallest elements."""
    components: list[set[int]] = []
    for members in filter(None, sets):
        merged = members.union(*(component for component in components if component & members))
        components = [component for component in components if not component & members] + [merged]
    return sorted(components, key=min)


def join_terms(operator: str, terms: Iterable[Term]) -> Term:
    return reduce(partial(Term, operator), terms)


def rename_inputs(term: Term, indices: Iterable[int]) -> Term:
    """Replace input number i of `term` with the input whose number is at position i of `indices`."""
    return term.replace_subterms({make_variable(old): make_variable(new) for old, new in enumerate(indices)})


def list_input_indices(term: Term) -> set[int]:
    return {subterm.value for subterm in term.list_subterms() if subterm.is_input}


def _flatten_operands(term: Term, operator: str) -> Iterator[Term]:
    while term.operator == operator or (operator == "add" and term.operator == "sub"):
        left, right = term.operands
        yield Term("neg", right) if term.operator == "sub" else right
        term = left
    yield term


def _shorten_part(
    part: Term, indices: list[int], input_count: int, width: int, operation_names: frozenset[str], budget: Budget
) -> Term:
    inputs = np.zeros((input_count, _ROW_COUNT), np.uint64)
    inputs[indices] = sample_mixed_inputs(budget.rng, len(indices), _ROW_COUNT, width)
    rows = RowSet.from_table(Table.of(np.vstack([inputs[indices], evaluate_term(part, inputs, width)]).T, width))
    grammar = make_general_grammar(width, len(indices), operation_names)
    terms = list(enumerate_terms(grammar, rows, replace(budget, work_units=_WORK_UNITS_PER_PART)))
    candidates = [simplify_term(rename_inputs(term, indices), width) for term in rows.filter_matching_terms(terms)]
    return min([part, *candidates], key=partial(compute_description_length, width=width))
