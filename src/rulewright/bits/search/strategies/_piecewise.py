"""Piecewise formulas whose conditions are range tests, such as ASCII case conversion.

Each branch is a simple term plus or xor a constant. Range tests fit almost any small set of rows, so this strategy is
used only with an oracle, which can confirm both sides of each boundary.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np

from rulewright.bits.formulas import (
    Term,
    WordArray,
    compute_description_length,
    make_constant,
    make_mask,
    make_variable,
    parse_terms,
    simplify_term,
)
from rulewright.bits.search._row_set import RowMask, RowSet
from rulewright.bits.search.strategies._range_conditions import find_range_condition

_MAX_BRANCH_COUNT = 8
_CONDITIONAL_BITS = 12  # the cost of `? 1 : 0`
_PAIR_OPERATORS = ("add", "sub", "xor", "eq", "lt")
_ASCII_CASE_BIT = 32
_LETTER_COUNT = 26
_CASE_CONVERSIONS = ("a", "a - 97 < 26 ? a - 32 : a", "a - 65 < 26 ? a + 32 : a")


def synthesize_piecewise(rows: RowSet, hints: Sequence[Term]) -> Iterator[Term]:
    """Yield piecewise terms that match all `rows`.

    Args:
        rows: The rows to match.
        hints: Further terms to try as branches and as keys, such as the subterms of a nearly correct formula.
    """
    variables = [make_variable(index) for index in range(rows.input_count)]
    pair_terms = [Term(name, *pair) for pair in combinations(variables, 2) for name in _PAIR_OPERATORS]
    field_terms = [field for variable in variables for field in _list_fields(variable, rows.width)]
    negations = [Term("neg", variable) for variable in variables]
    # A greedy choice among many terms can be misled, so the smaller sets are tried on their own too.
    constant_bases = [make_constant(0, rows.width)]
    simple_bases = constant_bases + variables + pair_terms
    base_sets = (
        constant_bases,
        constant_bases + variables,
        simple_bases,
        [*simple_bases, *negations, *field_terms, *hints],
    )
    key_sets = (variables, variables + field_terms, [*variables, *field_terms, *pair_terms, *hints])
    key_value_sets = [{key: rows.evaluate_term(key) for key in keys} for keys in key_sets]

    if rows.width >= 8:
        yield from _substitute_case_conversions(rows, [*pair_terms, *hints])
    for branches in dict.fromkeys(_select_branches(rows, bases) for bases in base_sets):
        if branches and (term := _build_decision_list(rows, branches, key_value_sets)):
            yield simplify_term(term, rows.width)


def _substitute_case_conversions(rows: RowSet, terms: Sequence[Term]) -> Iterator[Term]:
    """Yield those of `terms` that match all `rows` once the case of some inputs is converted."""
    replacement_lists = []
    for index in range(rows.input_count):
        variable = make_variable(index)
        conversions = [parse_terms(text, rows.width, ["a"])[0] for text in _CASE_CONVERSIONS]
        replacements = [conversion.replace_subterms({make_variable(0): variable}) for conversion in conversions]
        replacement_lists.append([(variable, replacement) for replacement in replacements])
    # A conversion changes only the rows that have a letter.
    has_no_letter = (((rows.inputs | _ASCII_CASE_BIT) - ord("a")) >= _LETTER_COUNT).all(axis=0)
    for term in terms:
        if rows.compute_match_mask(term)[has_no_letter].all():
            variants = (term.replace_subterms(dict(pairs)) for pairs in product(*replacement_lists))
            yield from (variant for variant in variants if rows.compute_match_mask(variant).all())


def _list_fields(variable: Term, width: int) -> list[Term]:
    """Return the parts that programs test: a float's magnitude, a letter without its case, flags and bytes."""
    masks = [make_mask(width - 1), *(make_mask(bit_count) for bit_count in (1, 8, 16, 32) if bit_count < width)]
    masks += [0xFF << shift for shift in range(8, width - 7, 8)]
    fields = [Term("and", variable, make_constant(mask, width)) for mask in masks]
    return [*fields, Term("or", variable, make_constant(_ASCII_CASE_BIT, width))]


def _select_branches(rows: RowSet, bases: Sequence[Term]) -> tuple[Term, ...]:
    """Cover the rows by greedy set cover. Return the branches, most frequent first, or none if too many are needed."""
    branches = []
    for _ in range(_MAX_BRANCH_COUNT):
        candidates = [candidate for base in bases for candidate in _fit_offsets(rows, base)]
        branch, _ = max(candidates, key=lambda pair: (pair[1], -compute_description_length(pair[0], rows.width)))
        branches.append(branch)
        rows = rows[~rows.compute_match_mask(branch)]
        if len(rows) == 0:
            return tuple(branches)
    return ()


def _fit_offsets(rows: RowSet, base: Term) -> Iterator[tuple[Term, int]]:
    """Yield the sum and the xor of `base` and a constant that match the most rows, each with that row count."""
    values = rows.evaluate_term(base)
    residuals = {"add": (rows.outputs - values) & make_mask(rows.width), "xor": rows.outputs ^ values}
    for operator, differences in residuals.items():
        offsets, counts = np.unique(differences, return_counts=True)
        term = Term(operator, base, make_constant(offsets[counts.argmax()], rows.width))
        yield simplify_term(term, rows.width), int(counts.max())


def _build_decision_list(
    rows: RowSet, branches: Sequence[Term], key_value_sets: Sequence[dict[Term, WordArray]]
) -> Term | None:
    """Return a chain of conditionals, which tests first for the branch that has the shortest condition."""
    if len(branches) == 1:
        return branches[0]
    match_masks = {branch: rows.compute_match_mask(branch) for branch in reversed(branches)}
    remaining_mask = np.ones(len(rows), np.bool_)
    cases = []
    while len(match_masks) > 1:
        case = _find_next_case(match_masks, remaining_mask, key_value_sets, rows.width)
        if case is None:
            return None
        condition, branch = case
        cases.append(case)
        del match_masks[branch]
        remaining_mask &= rows.evaluate_term(condition) == 0

    (term,) = match_masks
    for condition, branch in reversed(cases):
        is_boolean = branch is make_constant(1, rows.width) and term is make_constant(0, rows.width)
        term = condition if is_boolean else Term("if", condition, branch, term)
    return term


def _find_next_case(
    match_masks: dict[Term, RowMask],
    remaining_mask: RowMask,
    key_value_sets: Sequence[dict[Term, WordArray]],
    width: int,
) -> tuple[Term, Term] | None:
    """Return the shortest condition that selects the rows of one branch, and that branch."""
    is_matched_once = np.sum(list(match_masks.values()), axis=0) == 1
    cases = []
    for branch, match_mask in match_masks.items():
        positive_mask = remaining_mask & match_mask & is_matched_once
        negative_mask = remaining_mask & ~match_mask
        if not positive_mask.any() or not negative_mask.any():
            return make_constant(int(positive_mask.any()), width), branch
        conditions = [find_range_condition(keys, positive_mask, negative_mask, width) for keys in key_value_sets]
        cases += [(condition, branch) for condition in conditions if condition is not None]
    return min(cases, key=lambda case: _compute_case_cost(case, width), default=None)


def _compute_case_cost(case: tuple[Term, Term], width: int) -> int:
    """The branch 1 is cheaper, since a condition yields 1 without a conditional."""
    condition, branch = case
    discount_bits = _CONDITIONAL_BITS if branch is make_constant(1, width) else 0
    return compute_description_length(condition, width) - discount_bits
