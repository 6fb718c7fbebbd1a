"""Generators whose next value is any short formula of the previous one, found by the formula search."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import final

from rulewright.bits.formulas import MAX_WIDTH, Formula
from rulewright.bits.sequences._generator import Candidate, SequenceGenerator, iterate_recurrence
from rulewright.bits.tables import Table
lazy from rulewright.bits.search import solve

_MIN_VALUE_COUNT = 8
_MAX_VALUE_COUNT = 1000


@final
class FormulaFitter:
    """Searches for `x[n] = f(x[n-1])`, for at most `seconds` in each call."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __call__(self, values: Sequence[int]) -> Iterator[Candidate]:
        pairs = set(pairwise(values[:_MAX_VALUE_COUNT]))
        is_function = len(dict(pairs)) == len(pairs)
        if not is_function or len(pairs) < _MIN_VALUE_COUNT or max(values) >> MAX_WIDTH:
            return
        solution = solve(Table.of(sorted(pairs), names=["x"]), seconds=self._seconds)
        if solution.interrupted:
            raise KeyboardInterrupt
        if solution.found:
            for formula in (solution.formula, *solution.equally_short_formulas):
                yield _iterate_formula(formula, values[0])


def _iterate_formula(formula: Formula, first_value: int) -> Candidate:
    definition = f"x[n] = f(x[n-1]), where f(x) is {formula}, in {formula.width} bits"
    generator = SequenceGenerator("iterated formula", definition, {"width": formula.width})
    return Candidate(generator, iterate_recurrence([first_value], lambda history: int(formula(history[0]))))
