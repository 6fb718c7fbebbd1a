"""The result of a search, and its answers to queries."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, final, override

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.bits._result import SearchResult
from rulewright.bits.formulas import Formula, to_unsigned
from rulewright.bits.search._oracle_coverage import OracleCoverage
from rulewright.bits.search._special_cases import (
    UNTESTED_REMAINDER,
    find_queries_between_branches,
    find_untested_remainders,
    find_untested_wrapping,
    list_untested_cases,
)
from rulewright.bits.search.mixers._known import find_mixer_name
from rulewright.bits.tables import Table
from rulewright.errors import InputError


class FormulaAnswers(NamedTuple):
    """A formula's outputs for a batch of queries.

    Attributes:
        values: (queries,) the unsigned outputs.
        doubts: For the index of each query whose output the rows don't determine, the reason.
    """

    values: NDArray[np.uint64]
    doubts: dict[int, str]

    @property
    def sure(self) -> NDArray[np.bool_]:
        """(queries,) whether the rows determine each output."""
        return np.isin(np.arange(len(self.values)), list(self.doubts), invert=True)


class AlternativeFormula(NamedTuple):
    """Another formula that matches every row.

    Attributes:
        formula: The alternative.
        inputs: One value per input, on which the alternative differs from the solution's formula.
    """

    formula: Formula
    inputs: tuple[int, ...]


class UntestedCase(NamedTuple):
    """A kind of input that no row has.

    Attributes:
        inputs: An example, with one value per input.
        description: What distinguishes it from the rows.
    """

    inputs: tuple[int, ...]
    description: str


@final
@dataclass(frozen=True, eq=False)
class Solution(SearchResult):
    """The best formula for a table. `status` and `found` say whether it can be relied on.

    Attributes:
        table: The rows that were searched, including any obtained from an oracle.
        formula: The best formula, which is present whatever the status.
        rivals: Formulas of similar length that also match every row, but differ on other inputs.
        interrupted: Whether Ctrl-C ended the search.
        coverage: The inputs that the oracle was queried for, or None without an oracle.
        is_supported: Whether the rows are enough evidence for the formula, if its alternatives are disregarded.
        equally_short_formulas: Every known formula that also matches every row, and is about as likely.
        untested_cases: The plausible kinds of input that the rows lack.
    """

    table: Table
    formula: Formula
    rivals: list[AlternativeFormula]
    interrupted: bool = False
    coverage: OracleCoverage | None = None
    is_supported: bool = True
    equally_short_formulas: tuple[Formula, ...] = ()
    untested_cases: tuple[UntestedCase, ...] = ()

    @property
    def name(self) -> str | None:
        """The name of the well-known mixer that the formula computes, or None."""
        return find_mixer_name(self.formula)

    @property
    def unused_inputs(self) -> list[str]:
        """The names of the inputs on which the formula doesn't depend."""
        used_indices = {subterm.value for subterm in self.formula.term.list_subterms() if subterm.is_input}
        return [name for index, name in enumerate(self.formula.input_names) if index not in used_indices]

    def answer_queries(self, queries: ArrayLike) -> FormulaAnswers:
        """Evaluate the formula, and mark the outputs that the rows don't determine.

        Args:
            queries: Integers of shape (inputs, queries) that fit the formula's width.

        Returns:
            An output for each query, and the reason for each mark.
        """
        inputs = to_unsigned(queries, self.formula.width)
        input_count = len(self.formula.input_names)
        if inputs.ndim != 2 or len(inputs) != input_count:
            raise InputError(f"queries must have shape ({input_count}, n), got {inputs.shape}")
        outputs = self.formula(*inputs)
        doubts: dict[int, str] = {}
        for is_doubtful, reason in self._list_doubts(inputs, outputs):
            doubts = dict.fromkeys(np.flatnonzero(is_doubtful).tolist(), reason) | doubts
        return FormulaAnswers(outputs, doubts)

    @override
    def format_details(self) -> list[str]:
        """Return sentences that report the rows fitted, the alternative formulas and the supported inputs."""
        lines = super().format_details()
        if name := self.name:
            lines.insert(0, f"It is known as {name}.")
        if self.unused_inputs and self.status != "none":
            lines.append(f"It doesn't depend on {', '.join(self.unused_inputs)}.")
        lines += [f"For {self._format_inputs(inputs)}, {reason}." for inputs, reason in self.untested_cases]
        if self.coverage is not None:
            return lines + self.coverage.format_details()
        ranges = zip(self.table.input_names, self.table.input_ranges, strict=True)
        range_text = ", ".join(f"{name} from {minimum} to {maximum}" for name, (minimum, maximum) in ranges)
        return [*lines, f"The rows support {range_text}. For other inputs, the formula is an extrapolation."]

    def _list_doubts(
        self, inputs: NDArray[np.uint64], outputs: NDArray[np.uint64]
    ) -> Iterator[tuple[NDArray[np.bool_], str]]:
        """Yield a mask of shape (queries,) for each reason to doubt `outputs`, the most specific first."""
        formula = self.formula
        if self.coverage is None:
            for other in self.equally_short_formulas:
                name = other if other.width == formula.width else f"the same formula in {other.width} bits"
                yield other(*inputs) != outputs, f"{name} also fits, and gives another output"
            wraps = find_untested_wrapping(formula, self.table, inputs)
            yield wraps, "a value is negative or overflows, unlike in any row"
            is_between = find_queries_between_branches(formula, self.table, inputs)
            yield is_between, "an input lies between the rows of two branches"
            yield find_untested_remainders(formula, self.table, inputs), UNTESTED_REMAINDER
            yield from list_untested_cases(formula, self.table, inputs)
        if self.missed_rows or not self.is_supported:
            yield np.ones(len(outputs), np.bool_), "the rows don't establish the formula"

    def _format_mismatch(self, row: int) -> str:
        inputs = self.table.inputs[:, row].tolist()
        return (
            f"Line {self.table.line_numbers[row]} ({self._format_inputs(inputs)}): "
            f"the table has {self.table.outputs[row]}, but the formula gives {self.formula(*inputs)}."
        )

    def _format_alternatives(self) -> list[str]:
        return [
            f"{alternative} also fits. For {self._format_inputs(inputs)} it gives {alternative(*inputs)} "
            f"instead of {self.formula(*inputs)}."
            for alternative, inputs in self.rivals
        ]

    def _format_inputs(self, inputs: Iterable[int]) -> str:
        return ", ".join(f"{name} = {value}" for name, value in zip(self.table.input_names, inputs, strict=True))
