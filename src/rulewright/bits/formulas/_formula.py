"""`Formula`, the public wrapper that evaluates and prints a term."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.bits.formulas._cost import compute_description_length
from rulewright.bits.formulas._evaluate import evaluate_term
from rulewright.bits.formulas._names import DEFAULT_INPUT_NAMES
from rulewright.bits.formulas._parser import parse_terms
from rulewright.bits.formulas._term import Term
from rulewright.bits.formulas._words import check_width, to_unsigned
from rulewright.bits.formulas.printers import CPrinter, NotationPrinter, PythonPrinter, SmtPrinter
from rulewright.errors import InputError


@final
@dataclass(frozen=True)
class Formula:
    """A function on fixed-width integers. `str(formula)` gives the notation that `parse` reads.

    Attributes:
        term: The expression graph.
        width: The number of bits in each input and in the output.
        input_names: The name of each input, in argument order.
    """

    term: Term
    width: int
    input_names: tuple[str, ...] = DEFAULT_INPUT_NAMES[:2]

    @staticmethod
    def parse(text: str, width: int = 32, names: Sequence[str] | None = None) -> Formula:
        """Parse a formula such as `a > b ? a - b : rotl(a, b & 7)`.

        Args:
            text: The formula, in the notation of docs/bits.md.
            width: The number of bits in a word, from 4 to 64. Every constant in `text` must fit it.
            names: The names of the inputs. The default is a to h, up to the last that `text` uses.

        Returns:
            The formula, without any simplification.
        """
        check_width(width)
        terms = parse_terms(text, width, names or DEFAULT_INPUT_NAMES, wrap_constants=False)
        if len(terms) > 1:
            raise InputError(f"the formula must be one expression, got {len(terms)} separated by commas")
        term = terms[0]
        if not names:
            last_input = max((subterm.value for subterm in term.list_subterms() if subterm.is_input), default=0)
            names = DEFAULT_INPUT_NAMES[: last_input + 1]
        return Formula(term, width, tuple(names))

    def __call__(self, *inputs: ArrayLike) -> NDArray[np.uint64]:
        """Evaluate the formula.

        Args:
            *inputs: An integer or an array of integers for each input. Negative values are read as two's complement.

        Returns:
            The unsigned outputs, in the shape to which the inputs broadcast.
        """
        if len(inputs) != len(self.input_names):
            raise InputError(f"the formula takes {len(self.input_names)} inputs, got {len(inputs)}")
        unsigned_inputs = [to_unsigned(values, self.width) for values in inputs]
        stacked_inputs = np.stack(np.broadcast_arrays(*unsigned_inputs))
        outputs = evaluate_term(self.term, stacked_inputs.reshape(len(inputs), -1), self.width)
        return outputs.astype(np.uint64).reshape(stacked_inputs.shape[1:])

    def __str__(self) -> str:
        return NotationPrinter(self.width).format_formula(self.term, self.input_names)

    @property
    def description_length(self) -> int:
        """The approximate number of bits needed to encode the formula."""
        return compute_description_length(self.term, self.width)

    def to_python_expression(self) -> str:
        """Return one Python expression whose only free variables are the inputs."""
        return PythonPrinter(self.width, is_self_contained=True).format_expression(self.term, self.input_names)

    def python(self) -> str:
        """Return Python source code that defines the formula as the function `f`."""
        return self._format_program(PythonPrinter(self.width))

    def c(self) -> str:
        """Return C source code that defines the formula as the function `f`."""
        return self._format_program(CPrinter(self.width))

    def smt(self) -> str:
        """Return SMT-LIB commands that define the formula as the function `f`."""
        return self._format_program(SmtPrinter(self.width))

    def _format_program(self, printer: PythonPrinter | CPrinter | SmtPrinter) -> str:
        return printer.format_program(printer.format_function("f", self.term, self.input_names))
