"""The result of `simplify`."""

from dataclasses import dataclass
from typing import Literal, final

from rulewright.bits.formulas import Formula, NotationPrinter, PythonPrinter
from rulewright.bits.simplifier._length import count_operators, get_root_length

_MAX_EXPANDED_OPERATOR_COUNT = 1_000_000


@final
@dataclass(frozen=True, eq=False)
class Simplification:
    """A short equivalent of an expression. `str(simplification)` gives it in the notation that `simplify` reads.

    Attributes:
        original: The parsed expression.
        formula: The result, which has the same inputs and width.
        proof: How `formula` was shown to equal `original` on every input, or None if it was only tested.
        tested_input_count: The number of sampled inputs on which `formula` was compared with `original`.
        timed_out: Whether the limit on time or memory ended the search, so that a shorter result may have been missed.
        conjecture: A shorter result that passed every test but was not proved, if there is one.
    """

    original: Formula
    formula: Formula
    proof: Literal["algebra", "smt"] | None
    tested_input_count: int
    timed_out: bool = False
    conjecture: Simplification | None = None

    @property
    def proved(self) -> bool:
        return self.proof is not None

    @property
    def operator_count(self) -> int:
        """The number of operators in the result. A function counts as two, and a literal's minus sign as one."""
        return _count_written_operators(self.formula)

    @property
    def original_operator_count(self) -> int:
        return _count_written_operators(self.original)

    def __str__(self) -> str:
        printer = NotationPrinter(self.formula.width, is_flat=True)
        return printer.format_formula(self.formula.term, self.formula.input_names)

    def to_python_expression(self) -> str:
        """Return one Python expression that maps unsigned inputs to the unsigned result."""
        printer = PythonPrinter(self.formula.width, is_self_contained=True, is_flat=True)
        return printer.format_expression(self.formula.term, self.formula.input_names)


def _count_written_operators(formula: Formula) -> int:
    """Count a shared subterm at each use, unless the formula is too large to write without temporaries."""
    operator_count = count_operators(formula.term, formula.width)
    if operator_count <= _MAX_EXPANDED_OPERATOR_COUNT:
        return operator_count
    return sum(get_root_length(subterm, formula.width) for subterm in formula.term.list_subterms())
