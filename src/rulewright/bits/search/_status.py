"""The tests that decide whether a formula can be relied on."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._result import MAX_ALTERNATIVES, MIN_EVIDENCE_BITS, Status, compute_max_exceptions
from rulewright.bits._sampling import sample_uniform_inputs
from rulewright.bits.formulas import Formula, Term, compute_description_length
from rulewright.bits.search._alternatives import MAX_EXTRA_BITS, sample_probe_inputs
from rulewright.bits.search._boundary_cases import find_boundary_cases
from rulewright.bits.search._plausible_inputs import has_word_sized_input, sample_plausible_inputs
from rulewright.bits.search._row_set import RowMask, RowSet
from rulewright.bits.search._search import Search
from rulewright.bits.search._solution import AlternativeFormula, Solution, UntestedCase
from rulewright.bits.search._special_cases import (
    UNTESTED_REMAINDER,
    compute_penalized_length,
    find_untested_remainders,
    find_untested_wrapping,
    list_untested_cases,
)
from rulewright.bits.search._widths import find_unwrapped_formulas
from rulewright.bits.tables import Table

type _Probes = NDArray[np.uint64]  # (inputs, probes)

# An alternative makes the result ambiguous if it is about as short, and differs on plausible inputs.
_AMBIGUITY_MARGIN_BITS = 5
_EXTRAPOLATION_MARGIN_BITS = 6  # for tables of small inputs; the cost of inserting `+ 1`
_MAX_DISAGREEMENT_FRACTION = 0.002
_MAX_UNTESTED_FRACTION = 0.01
_MIN_ROWS_FOR_CONSTANT = 128
_PROBE_COUNT = 4096


def classify_solution(
    formula: Formula,
    alternatives: list[Formula],
    search: Search,
    rows: RowSet,
    table: Table,
    exact: bool,
    rng: np.random.Generator,
) -> Solution:
    """Check `formula` on all of `table`, whose distinct rows are `rows`, and assign its status.

    `alternatives` match every row, and are sorted by length. With `exact`, the rows come from an oracle.
    """
    match_mask = rows.compute_match_mask(formula.term)
    missed_rows = np.flatnonzero(formula(*table.inputs) != table.outputs)
    explained_bits = np.maximum(rows.output_cost_bits, 1)[match_mask].sum()
    exception_bits = rows.row_index_cost_bits * (~match_mask).sum()
    evidence_bits = float(explained_bits - formula.description_length - exception_bits)
    has_evidence = evidence_bits >= MIN_EVIDENCE_BITS

    status: Status
    if len(missed_rows) > 0:
        status = "exceptions" if has_evidence and _has_few_exceptions(match_mask, rows) else "none"
    else:
        status = "found" if has_evidence and _is_structure_supported(formula.term, rows) else "undecided"

    solution = Solution(
        status=status,
        missed_rows=missed_rows.tolist(),
        evidence_bits=evidence_bits,
        validation_row_count=int((match_mask & ~search.training_mask).sum()),
        table=table,
        formula=formula,
        rivals=[],
        interrupted=search.interrupted,
        is_supported=status == "found",
    )
    return solution if solution.missed_rows else _check_generalisation(solution, alternatives, exact, rng)


def _has_few_exceptions(match_mask: RowMask, rows: RowSet) -> bool:
    if (~match_mask).sum() > compute_max_exceptions(len(rows)):
        return False
    # A constant matches most rows of a nearly constant function, yet misses the rows that carry the information.
    return bool(rows.output_cost_bits[match_mask].sum() > rows.output_cost_bits[~match_mask].sum())


def _is_structure_supported(term: Term, rows: RowSet) -> bool:
    if term.is_constant:  # A predicate that is rarely true also gives a few equal outputs.
        return len(rows) >= min(_MIN_ROWS_FOR_CONSTANT, 2**rows.width)
    return all(_is_condition_supported(conditional, rows[mask]) for conditional, mask in _list_conditionals(term, rows))


def _list_conditionals(term: Term, rows: RowSet) -> list[tuple[Term, RowMask]]:
    """Return each conditional in `term`, with the rows whose output depends on it."""
    subterms = term.list_subterms()
    reached_masks = {subterm: np.full(len(rows), subterm is term) for subterm in subterms}
    for subterm in reversed(subterms):
        masks = [reached_masks[subterm]] * len(subterm.operands)
        if subterm.operator == "if":
            is_true = rows.evaluate_term(subterm.operands[0]) != 0
            masks = [masks[0], masks[0] & is_true, masks[0] & ~is_true]
        for operand, mask in zip(subterm.operands, masks, strict=True):
            reached_masks[operand] |= mask
    return [(subterm, mask) for subterm, mask in reached_masks.items() if subterm.operator == "if"]


def _is_condition_supported(conditional: Term, rows: RowSet) -> bool:
    """Return whether the condition is shorter than a list of the rows that take each branch.

    The outputs are evidence for the branches. The only evidence for the condition is the partition of the rows.
    """
    condition_values, true_values, false_values = map(rows.evaluate_term, conditional.operands)
    branches_differ = true_values != false_values
    row_count = int(branches_differ.sum())
    true_count = int((branches_differ & (condition_values != 0)).sum())
    # Encoding `true_count` and then the subset selects one of (row_count + 1) × C(row_count, true_count) codes.
    partition_nats = math.lgamma(row_count + 2) - math.lgamma(true_count + 1) - math.lgamma(row_count - true_count + 1)
    return partition_nats / math.log(2) >= compute_description_length(conditional.operands[0], rows.width)


def _check_generalisation(
    solution: Solution, alternatives: list[Formula], exact: bool, rng: np.random.Generator
) -> Solution:
    """Add the reasons why the formula may be wrong on plausible inputs, which make `solution` undecided."""
    formula = solution.formula
    table = solution.table
    if exact:  # An oracle has been queried for the edge values, so it is undefined for those that the rows lack.
        probes = sample_uniform_inputs(rng, len(table.inputs), _PROBE_COUNT, table.width)
    else:
        probes = sample_plausible_inputs(table, rng)
    boundary_cases = [] if exact else find_boundary_cases(formula, table, probes)
    probes = probes[:, ~find_untested_wrapping(formula, table, probes)]

    alternatives = _filter_by_length(alternatives, formula, table, MAX_EXTRA_BITS)
    alternatives = [other for other in alternatives if not _is_wrapped_version(other, formula, table, probes)]
    margin_bits = _AMBIGUITY_MARGIN_BITS if has_word_sized_input(table) else _EXTRAPOLATION_MARGIN_BITS
    short_formulas = _filter_by_length(alternatives, formula, table, margin_bits)
    untested_cases = [] if exact else _find_untested_cases(formula, table, probes)
    untested_cases += [UntestedCase(_select_smallest_inputs(case.probes), case.description) for case in boundary_cases]
    variants = [case.variant for case in boundary_cases]
    is_undecided = untested_cases or _is_ambiguous(formula, short_formulas, probes)
    return replace(
        solution,
        status="undecided" if is_undecided else solution.status,
        rivals=_select_alternatives(formula, alternatives, table, probes, rng),
        equally_short_formulas=(*short_formulas, *variants, *find_unwrapped_formulas(formula, table)),
        untested_cases=tuple(untested_cases),
    )


def _filter_by_length(alternatives: list[Formula], formula: Formula, table: Table, margin_bits: int) -> list[Formula]:
    """Return the `alternatives` that are at most `margin_bits` longer than `formula`."""
    max_length = compute_penalized_length(table, formula) + margin_bits
    return [other for other in alternatives if compute_penalized_length(table, other) <= max_length]


def _is_wrapped_version(other: Formula, formula: Formula, table: Table, probes: _Probes) -> bool:
    """Return whether `other` is `formula` wrapped at the first power of two that no row's output reaches."""
    modulus = 1 << int(table.outputs.max()).bit_length()
    if modulus >> table.width > 0 or has_word_sized_input(table):
        return False
    outputs = formula(*probes)
    other_outputs = other(*probes)
    is_congruent = (other_outputs % modulus == outputs % modulus).all()
    return bool(is_congruent and (other_outputs <= modulus).all() and (outputs > modulus).any())


def _is_ambiguous(formula: Formula, short_formulas: list[Formula], probes: _Probes) -> bool:
    max_count = _MAX_DISAGREEMENT_FRACTION * probes.shape[1]
    outputs = formula(*probes)
    return any((other(*probes) != outputs).sum() > max_count for other in short_formulas)


def _find_untested_cases(formula: Formula, table: Table, probes: _Probes) -> list[UntestedCase]:
    max_count = _MAX_UNTESTED_FRACTION * probes.shape[1]
    cases = [case for case in list_untested_cases(formula, table, probes) if case[0].sum() > max_count]
    # Unlike the other cases, this one means that a constant is probably wrong, however rarely that shows.
    cases.append((find_untested_remainders(formula, table, probes), UNTESTED_REMAINDER))
    return [
        UntestedCase(_select_smallest_inputs(probes[:, is_untested]), description)
        for is_untested, description in cases
        if is_untested.any()
    ]


def _select_alternatives(
    formula: Formula, alternatives: list[Formula], table: Table, probes: _Probes, rng: np.random.Generator
) -> list[AlternativeFormula]:
    """Return a few `alternatives` that differ from `formula` and each other, first those that do on `probes`."""
    if not alternatives:
        return []
    plausible_count = probes.shape[1]
    if not table.is_width_inferred or has_word_sized_input(table):
        edge_probes = sample_probe_inputs(formula.term, len(table.inputs), _PROBE_COUNT, table.width, rng)
        probes = np.hstack([probes, edge_probes])
    outputs = formula(*probes)
    distinct_outputs = {outputs.tobytes()}
    plausible_alternatives: list[AlternativeFormula] = []
    edge_alternatives: list[AlternativeFormula] = []
    for alternative in alternatives:
        other_outputs = alternative(*probes)
        if other_outputs.tobytes() in distinct_outputs:
            continue
        distinct_outputs.add(other_outputs.tobytes())
        differs = other_outputs != outputs
        group = plausible_alternatives if differs[:plausible_count].any() else edge_alternatives
        group.append(AlternativeFormula(alternative, _select_smallest_inputs(probes[:, differs])))
    return (plausible_alternatives + edge_alternatives)[:MAX_ALTERNATIVES]


def _select_smallest_inputs(probes: _Probes) -> tuple[int, ...]:
    return tuple(probes[:, probes.sum(axis=0, dtype=float).argmin()].tolist())
