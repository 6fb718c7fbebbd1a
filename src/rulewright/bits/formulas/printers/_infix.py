"""The base class of printers for infix languages. It places parentheses and binds shared subterms to temporaries."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rulewright.bits.formulas._operations import ASSOCIATIVE_OPERATORS
from rulewright.bits.formulas._term import Term
from rulewright.bits.formulas._words import is_small_negative

# Deeper subterms are bound to temporaries, for readability and to stay within compilers' nesting limits.
_MAX_INLINE_DEPTH = 12
_MAX_FLAT_DEPTH = 50
_MAX_REPEATED_LENGTH = 200  # characters
_ADDITIVE_OPERATORS = ("add", "sub")

type Binding = tuple[str, str]  # A variable's name and the expression that is assigned to it.


class Fragment(NamedTuple):
    """A printed subterm.

    Attributes:
        text: The source code.
        operator: The outermost operator, or "" if `text` never needs parentheses.
        may_overflow: Whether the value may have bits set above the width.
        depth: The nesting depth of the operations in `text`.
    """

    text: str
    operator: str = ""
    may_overflow: bool = False
    depth: int = 0

    def as_operand(self) -> str:
        """Return the text, in parentheses unless it is atomic."""
        return f"({self.text})" if self.operator else self.text

    def as_conditional_operand(self) -> str:
        """Return the text for use in a conditional, where only another conditional needs parentheses."""
        return f"({self.text})" if self.operator == "if" else self.text


class InfixPrinter(ABC):
    """Subclasses print a single operation, and this class assembles the results.

    Args:
        width: The number of bits in a word.
        is_flat: Whether to print terms as people write a single expression: with temporaries only where the text would
            otherwise be too long or too deep, and with negative literals.
    """

    def __init__(self, width: int, is_flat: bool = False) -> None:
        self._width = width
        self._is_flat = is_flat

    def format_number(self, value: int) -> str:
        """Print small values and multiples of 100 in decimal, and others in hexadecimal."""
        return str(value) if value < 255 or value % 100 == 0 else hex(value)

    @abstractmethod
    def _format_operation(self, term: Term, operands: list[Fragment]) -> Fragment:
        """Print the outermost operation of `term`, given its printed operands."""

    def _format_constant(self, value: int) -> Fragment:
        if self._is_flat and is_small_negative(value, self._width):
            return Fragment(f"-{self.format_number((1 << self._width) - value)}", may_overflow=True)
        return Fragment(self.format_number(value))

    def _needs_temporary(self, fragment: Fragment, use_count: int) -> bool:
        if self._is_flat:
            return fragment.depth >= _MAX_FLAT_DEPTH or (use_count > 1 and len(fragment.text) > _MAX_REPEATED_LENGTH)
        return fragment.depth >= _MAX_INLINE_DEPTH or use_count > 1

    def _lower_term(self, term: Term) -> Term:
        """Rewrite `term` to use only operations that the language can express."""
        return term

    def _count_operand_uses(self, term: Term, operand_index: int) -> int:
        """Return how often the printed form of `term` repeats one of its operands."""
        return 1

    def _normalize_value(self, fragment: Fragment) -> Fragment:
        """Convert `fragment` to an integer that fits the width."""
        return fragment

    def _format_term(self, term: Term, input_names: Sequence[str], prefix: str = "t") -> tuple[list[Binding], str]:
        """Return the temporaries in evaluation order, numbered after `prefix`, and the expression for the result."""
        while any(re.fullmatch(rf"{prefix}\d+", name) for name in input_names):
            prefix += "_"
        term = self._lower_term(term)
        subterms = term.list_subterms()
        use_counts = Counter[Term]()
        for subterm in subterms:
            for index, operand in enumerate(subterm.operands):
                use_counts[operand] += self._count_operand_uses(subterm, index)

        bindings: list[Binding] = []
        fragments: dict[Term, Fragment] = {}
        for subterm in subterms:
            if subterm.is_constant:
                fragment = self._format_constant(subterm.value)
            elif subterm.is_input:
                fragment = Fragment(input_names[subterm.value])
            else:
                operands = [fragments[operand] for operand in subterm.operands]
                depth = 1 + max(operand.depth for operand in operands)
                fragment = self._format_operation(subterm, operands)._replace(depth=depth)
                if subterm is not term and self._needs_temporary(fragment, use_counts[subterm]):
                    temporary = f"{prefix}{len(bindings) + 1}"
                    bindings.append((temporary, self._normalize_value(fragment).text))
                    fragment = Fragment(temporary)
            fragments[subterm] = fragment
        return bindings, self._normalize_value(fragments[term]).text


def format_with_symbol(operator: str, symbol: str, operands: list[Fragment]) -> str:
    """Print a prefix or infix operation.

    Parentheses are omitted only where precedence is obvious and the same in every language: around a product inside a
    sum, and in a left-to-right chain such as `a + b - c` or `a & b & c`.
    """
    if len(operands) == 1:
        return symbol + operands[0].as_operand()
    left, right = operands
    left_text = left.as_operand()
    right_text = right.as_operand()
    if operator in _ADDITIVE_OPERATORS:
        if left.operator in (*_ADDITIVE_OPERATORS, "mul"):
            left_text = left.text
        if right.operator == "mul":
            right_text = right.text
    elif operator in ASSOCIATIVE_OPERATORS and left.operator == operator:
        left_text = left.text
    return f"{left_text} {symbol} {right_text}"


def format_ternary(condition: Fragment, if_true: Fragment, if_false: Fragment) -> str:
    return f"{condition.as_conditional_operand()} ? {if_true.as_conditional_operand()} : {if_false.text}"


def format_arguments(arguments: list[Fragment]) -> str:
    return ", ".join(argument.text for argument in arguments)
