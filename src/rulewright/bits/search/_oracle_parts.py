"""Splitting an oracle of more than three inputs into functions of fewer, which are solved separately.

An input matters if changing it ever changes the output. Two inputs are in different parts under an operation `op` if
`f(x, y) op f(x', y') = f(x', y) op f(x, y')` at every sampled point. A part is then the oracle with all other inputs
fixed at a point where the output is the identity element of `op`. The result is only a candidate for the search.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import sample_mixed_inputs
from rulewright.bits.formulas import Term, evaluate_term, make_constant, make_mask, make_variable
from rulewright.bits.search._oracle_log import UNDEFINED_ROW, QueryLog
from rulewright.bits.search._search import SearchLimits
from rulewright.bits.search._solve import search_table
from rulewright.bits.search.strategies._linear import MAX_PART_INPUTS
from rulewright.bits.search.strategies._parts import join_terms, merge_overlapping_sets, rename_inputs
from rulewright.bits.tables import Table

type _Words = NDArray[np.uint64]

_POINT_COUNT = 32
_BASE_CANDIDATE_COUNT = 256
_PART_ROW_COUNT = 400
_MAX_PART_ROUND = 5
_IDENTITY_ELEMENTS = {"add": 0, "xor": 0, "or": 0, "mul": 1, "and": -1}
_INVERSE_OPERATORS = {"add": "sub", "xor": "xor"}


def solve_parts(
    log: QueryLog, operation_names: frozenset[str], limits: SearchLimits, rng: np.random.Generator
) -> list[Term]:
    """Return a term that is composed of the solved parts of the oracle, or nothing if it doesn't separate."""
    if log.input_count <= MAX_PART_INPUTS:
        return []
    solver = _PartSolver(log, operation_names, replace(limits, max_round=_MAX_PART_ROUND), rng)
    term = solver.solve_part(list(range(log.input_count)), np.zeros(log.input_count, np.uint64))
    return [] if term is None else [term]


@final
@dataclass(frozen=True)
class _PartSolver:
    """In each method, `indices` are the free inputs, and `base` (inputs,) holds the values of the others."""

    log: QueryLog
    operation_names: frozenset[str]
    limits: SearchLimits
    rng: np.random.Generator

    def solve_part(self, indices: list[int], base: _Words) -> Term | None:
        if len(indices) > 1:
            points = self._sample_points(indices, base, _POINT_COUNT)
            replacements = self._sample_points(indices, base, _POINT_COUNT)
            subsets = [(), *combinations(indices, 1), *combinations(indices, 2)]
            rows = self._query_replacements(points, replacements, subsets)
            relevant_indices = [index for index in indices if self._does_input_matter(index, rows)]
            for operator in _IDENTITY_ELEMENTS:
                groups = self._group_inputs(operator, relevant_indices, rows)
                if len(groups) > 1 and (term := self._join_parts(operator, groups, base)):
                    return term
            indices = relevant_indices
        return self._search_part(indices, base) if 0 < len(indices) < self.log.input_count else None

    def _sample_points(self, indices: list[int], base: _Words, count: int) -> _Words:
        points = base[:, None].repeat(count, axis=1)
        points[indices] = sample_mixed_inputs(self.rng, len(indices), count, self.log.width)
        return points

    def _query_replacements(
        self, points: _Words, replacements: _Words, subsets: list[tuple[int, ...]]
    ) -> dict[tuple[int, ...], NDArray[np.intp]]:
        """Return the log's rows for `points` with each subset of the inputs replaced, where all are defined."""
        input_indices = np.arange(self.log.input_count)[:, None]
        queries = np.hstack([np.where(np.isin(input_indices, subset), replacements, points) for subset in subsets])
        rows = self.log.query_rows(queries).reshape(len(subsets), -1)
        return dict(zip(subsets, rows[:, (rows != UNDEFINED_ROW).all(axis=0)], strict=True))

    def _does_input_matter(self, index: int, rows: dict[tuple[int, ...], NDArray[np.intp]]) -> bool:
        """Compare every two queries that differ only in this input."""
        outputs = self.log.outputs
        return any(
            (outputs[rows[subset]] != outputs[rows[tuple(other for other in subset if other != index)]]).any()
            for subset in rows
            if index in subset
        )

    def _group_inputs(
        self, operator: str, indices: list[int], rows: dict[tuple[int, ...], NDArray[np.intp]]
    ) -> list[list[int]]:
        operation = Term(operator, make_variable(0), make_variable(1))

        def combine_outputs(*subsets: tuple[int, ...]) -> _Words:
            return evaluate_term(operation, self.log.outputs[np.array([rows[key] for key in subsets])], self.log.width)

        interacting_pairs = [
            {first, second}
            for first, second in combinations(indices, 2)
            if (combine_outputs((), (first, second)) != combine_outputs((first,), (second,))).any()
        ]
        return list(map(sorted, merge_overlapping_sets([*({index} for index in indices), *interacting_pairs])))

    def _join_parts(self, operator: str, groups: list[list[int]], base: _Words) -> Term | None:
        width = self.log.width
        indices = [index for group in groups for index in group]
        # Candidates with few nonzero inputs are first, since those add no constants to the parts.
        values = np.array([0, 0, 1, make_mask(width)], np.uint64)
        candidates = base[:, None].repeat(_BASE_CANDIDATE_COUNT, axis=1)
        candidates[indices, 1:] = self.rng.choice(values, (len(indices), _BASE_CANDIDATE_COUNT - 1))
        candidates[indices, 0] = 0
        candidates = candidates[:, np.argsort(candidates[indices].sum(axis=0, dtype=float), kind="stable")]
        rows = self.log.query_rows(candidates)
        is_usable = rows != UNDEFINED_ROW
        if operator not in _INVERSE_OPERATORS:
            is_usable &= self.log.outputs[rows] == _IDENTITY_ELEMENTS[operator] & make_mask(width)
        if not is_usable.any():
            return None

        choice = is_usable.argmax()
        parts = []
        for group in groups:
            part = self.solve_part(group, candidates[:, choice])
            if part is None:
                return None
            parts.append(part)
        term = join_terms(operator, parts)
        if operator in _INVERSE_OPERATORS:  # Every part includes the output at the base, which is needed only once.
            for _ in groups[1:]:
                term = Term(_INVERSE_OPERATORS[operator], term, make_constant(self.log.outputs[rows[choice]], width))
        return term

    def _search_part(self, indices: list[int], base: _Words) -> Term | None:
        rows = self.log.query_rows(self._sample_points(indices, base, _PART_ROW_COUNT))
        rows = rows[rows != UNDEFINED_ROW]
        if len(rows) == 0 or self.limits.is_past_deadline():
            return None
        table = Table.of(np.vstack([self.log.inputs[:, rows][indices], self.log.outputs[rows]]).T, self.log.width)
        solution = search_table(table, self.operation_names, self.limits, self.rng, exact=True)
        if solution.interrupted:
            raise KeyboardInterrupt
        return None if solution.missed_rows else rename_inputs(solution.formula.term, indices)
