"""The result of `solve_sygus`."""

from dataclasses import dataclass
from typing import final

from numpy.typing import ArrayLike

from rulewright.bits.formulas import to_unsigned
from rulewright.bits.search import FormulaAnswers, Solution


@final
@dataclass(frozen=True, eq=False)
class SygusSolution:
    """A function that satisfies a task's constraints, or the reason why there is none.

    Attributes:
        definition: The `define-fun`, whose body uses only the task's grammar. It is None unless it was verified.
        solution: The same function as a formula, with the status `found`. Otherwise, the closest candidate.
        is_logical: Whether the task has constraints other than examples, which Z3 has then proved for all inputs.
        is_infeasible: Whether the constraints contradict each other.
    """

    definition: str | None
    solution: Solution
    is_logical: bool = False
    is_infeasible: bool = False

    def answer_queries(self, queries: ArrayLike) -> FormulaAnswers:
        """Evaluate the function on `queries` of shape (inputs, queries), and mark the outputs that are in doubt."""
        if not (self.is_logical and self.solution.found):
            return self.solution.answer_queries(queries)
        formula = self.solution.formula
        return FormulaAnswers(formula(*to_unsigned(queries, formula.width)), {})

    def format_details(self) -> list[str]:
        """Return sentences that say what was verified, or why there is no definition."""
        if self.is_infeasible:
            return ["No function satisfies the constraints."]
        if self.definition is None:
            return ["No term of the grammar was verified to satisfy the constraints within the limits."]
        return ["Z3 proved the constraints for all inputs."] if self.is_logical else self.solution.format_details()
