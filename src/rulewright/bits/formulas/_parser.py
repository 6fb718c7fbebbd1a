"""The parser for expressions in the syntax of C or Python, such as `a > b ? a - b : rotl(a, b & 7)`.

It uses explicit stacks of operators and operands, because obfuscated expressions nest deeper than the recursion limit.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, final

from rulewright.bits.formulas._c_types import TypedTerm, TypeRules
from rulewright.bits.formulas._functions import apply_function
from rulewright.bits.formulas._operations import OPERATIONS
from rulewright.bits.formulas._term import Term, make_constant, make_variable
from rulewright.bits.formulas._tokens import END_TOKEN, TokenList, is_type_token
from rulewright.bits.formulas._words import make_mask
from rulewright.errors import InputError, quote_truncated

type Syntax = Literal["c", "python"]

MAX_FORMULA_LENGTH = 20_000  # characters
MAX_NESTING_DEPTH = 10_000

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_BITWISE_SYMBOLS = ("|", "^", "&")
_LOGICAL_LEVELS = (("||", "or"), ("&&", "and"), ("not",))
_BITWISE_LEVELS = (("|",), ("^",), ("&",))
_ARITHMETIC_LEVELS = (("<<", ">>"), ("+", "-"), ("*", "/", "//", "%"))
_C_LEVELS = (*_LOGICAL_LEVELS, *_BITWISE_LEVELS, ("==", "!="), ("<", "<=", ">", ">="), *_ARITHMETIC_LEVELS)
_PYTHON_LEVELS = (*_LOGICAL_LEVELS, _COMPARISONS, *_BITWISE_LEVELS, *_ARITHMETIC_LEVELS)

_BRACKET_PRECEDENCE = -1
_CONDITIONAL_PRECEDENCE = 0
_NOT_PRECEDENCE = len(_LOGICAL_LEVELS)
_PREFIX_PRECEDENCE = len(_C_LEVELS) + 1
_POWER_PRECEDENCE = _PREFIX_PRECEDENCE + 1

_CLOSING_TOKENS = {"(": ")", "?": ":", "if": "else"}
_UNARY_OPERATORS = {operation.symbol: name for name, operation in OPERATIONS.items() if operation.arity == 1}
_BINARY_OPERATORS = {operation.symbol: name for name, operation in OPERATIONS.items() if operation.arity == 2}
_BINARY_OPERATORS |= {"//": "div", "**": "pow"}
_SWAPPED_COMPARISONS = {">": "lt", ">=": "le"}


def _number_levels(levels: Sequence[Sequence[str]]) -> dict[str, int]:
    """Map each infix symbol to its precedence."""
    precedences = {symbol: level for level, symbols in enumerate(levels, start=1) for symbol in symbols}
    del precedences["not"]
    return precedences | {"**": _POWER_PRECEDENCE}


_C_PRECEDENCES = _number_levels(_C_LEVELS)
_PYTHON_PRECEDENCES = _number_levels(_PYTHON_LEVELS)


def parse_terms(text: str, width: int, input_names: Sequence[str], wrap_constants: bool = True) -> list[Term]:
    """Parse any number of `name = expression;` bindings, followed by expressions separated by commas.

    Args:
        text: The source text, which is case-insensitive and has Python's operator precedence. The constants `w`, `ones`
            and `sign` are predefined.
        width: The number of bits in a word.
        input_names: The name of each input, in index order.
        wrap_constants: Whether a constant that exceeds `width` bits is reduced modulo 2^`width`, or is an error.

    Returns:
        A term for each of the final expressions.
    """
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(f"a formula must have at most {MAX_FORMULA_LENGTH:,} characters, got {len(text):,}")
    predefined = {"w": width, "ones": make_mask(width), "sign": 1 << (width - 1)}
    scope = {name: make_constant(value, width) for name, value in predefined.items()}
    scope |= {name.lower(): make_variable(index) for index, name in enumerate(input_names)}
    return Parser(TokenList(text.lower()), width, scope, "python", wrap_constants).parse_program()


class _PendingOperator(NamedTuple):
    """An operator or an opening bracket on the stack. A call is a `(` whose token is the function's name."""

    precedence: int
    symbol: str
    arity: int  # For a call, the number of arguments that have begun.
    token_index: int


@final
class Parser:
    """An operator-precedence parser.

    Args:
        source: The tokens.
        width: The number of bits in a word.
        scope: The value of each predefined name.
        syntax: Whose precedence applies. With None, an expression that C and Python group differently is an error.
        wrap_constants: Whether a constant that exceeds `width` bits is reduced modulo 2^`width`, or is an error.
    """

    def __init__(
        self, source: TokenList, width: int, scope: Mapping[str, Term], syntax: Syntax | None, wrap_constants: bool
    ) -> None:
        self._source = source
        self._tokens = source.tokens
        self._index = 0
        self._rules = TypeRules(width)
        self._zero = make_constant(0, width)
        self._scope = {name: TypedTerm(term, self._rules.word_type) for name, term in scope.items()}
        self._syntax = syntax
        self._precedences = _C_PRECEDENCES if syntax == "c" else _PYTHON_PRECEDENCES
        self._wrap_constants = wrap_constants
        self._operators: list[_PendingOperator] = []
        self._operands: list[TypedTerm] = []
        self._outer_symbols: list[str] = []  # For each operand, its infix operator if that is not in parentheses.

    def parse_program(self) -> list[Term]:
        """Return the final expressions, or the last assigned value if there are only assignments."""
        while (value := self._parse_assignment()) is not None:
            is_terminated = self._accept_token(";")
            if self._tokens[self._index] == END_TOKEN:
                return [value.term]
            if not is_terminated:
                raise self._source.make_syntax_error(self._index, "an operator or ';'")
        self._accept_token("return")
        terms = [self._parse_expression().term]
        while self._accept_token(","):
            terms.append(self._parse_expression().term)
        expected = "the end of the text" if self._accept_token(";") else "an operator"
        if self._tokens[self._index] != END_TOKEN:
            raise self._source.make_syntax_error(self._index, expected)
        return terms

    def _parse_assignment(self) -> TypedTerm | None:
        """Parse `name = value` or `type name = value` and return the value, or return None if neither follows."""
        start = self._index
        has_type = is_type_token(self._tokens[start]) and self._tokens[start + 2] == "="
        name = self._tokens[start + has_type]
        if not name.isidentifier() or self._tokens[start + has_type + 1] != "=":
            return None
        self._index += has_type + 2
        self._operands.append(self._parse_expression())
        self._outer_symbols.append("")
        if has_type:
            self._apply_operator(_PendingOperator(_PREFIX_PRECEDENCE, self._tokens[start], 1, start))
        self._outer_symbols.pop()
        self._scope[name] = self._operands.pop()
        return self._scope[name]

    def _parse_expression(self) -> TypedTerm:
        self._parse_operand()
        while self._parse_infix():
            self._parse_operand()
        if self._operators:
            bracket = self._operators[-1]
            closing_token = _CLOSING_TOKENS[bracket.symbol]
            if self._tokens[self._index] == END_TOKEN:
                cause = f"syntax error: {bracket.symbol!r} has no matching {closing_token!r}"
                raise self._source.make_error(bracket.token_index, cause)
            raise self._source.make_syntax_error(self._index, f"an operator or {closing_token!r}")
        self._outer_symbols.pop()
        return self._operands.pop()

    def _parse_operand(self) -> None:
        """Push any prefix operators and opening brackets, and then a name or a literal."""
        while True:
            token = self._tokens[self._index]
            if token == "(":
                self._push_operator(_BRACKET_PRECEDENCE, "(", 0)
            elif token in ("-", "~", "+", "!") or token.startswith("("):
                self._push_operator(_PREFIX_PRECEDENCE, token, 1)
            elif token == "not":
                self._push_operator(_NOT_PRECEDENCE, token, 1)
            elif self._tokens[self._index + 1] == "(" and token.isidentifier():
                self._push_operator(_BRACKET_PRECEDENCE, "(", 1)
                self._index += 1
            else:
                break
        self._operands.append(self._scope.get(token) or self._parse_literal(token))
        self._outer_symbols.append("")
        self._index += 1

    def _parse_literal(self, token: str) -> TypedTerm:
        if token.isidentifier() and token not in self._precedences:
            cause = f"unknown name {quote_truncated(token)}; expected one of {', '.join(self._scope)}"
            raise self._source.make_error(self._index, cause)
        if not token[:1].isdigit():
            raise self._source.make_syntax_error(self._index, "a value")
        try:
            return self._rules.parse_literal(token, self._wrap_constants)
        except InputError as error:
            raise self._source.make_error(self._index, error.cause) from None

    def _parse_infix(self) -> bool:
        """Consume any closing parentheses and then an infix token. Return False at the end of the expression."""
        while (token := self._tokens[self._index]) not in self._precedences:
            if token in ("?", "if"):
                self._reduce_operators(_CONDITIONAL_PRECEDENCE + 1)
                self._push_operator(_BRACKET_PRECEDENCE, token, 0)
                return True
            self._reduce_operators(_CONDITIONAL_PRECEDENCE)
            if not self._operators:
                return False
            bracket = self._operators[-1]
            if token == "," and bracket.arity:
                self._operators[-1] = bracket._replace(arity=bracket.arity + 1)
                return self._accept_token(",")
            if not self._accept_token(_CLOSING_TOKENS[bracket.symbol]):
                return False
            if bracket.symbol != "(":
                self._operators[-1] = bracket._replace(precedence=_CONDITIONAL_PRECEDENCE, arity=3)
                return True
            self._operators.pop()
            if bracket.arity:
                self._apply_operator(bracket)
            self._outer_symbols[-1] = ""
        precedence = self._precedences[token]
        self._reduce_operators(precedence + (token == "**"))  # Only `**` is right-associative.
        self._push_operator(precedence, token, 2)
        return True

    def _push_operator(self, precedence: int, symbol: str, arity: int) -> None:
        if len(self._operators) == MAX_NESTING_DEPTH:
            cause = f"operators and parentheses must be nested at most {MAX_NESTING_DEPTH:,} deep"
            raise self._source.make_error(self._index, cause)
        self._operators.append(_PendingOperator(precedence, symbol, arity, self._index))
        self._index += 1

    def _reduce_operators(self, min_precedence: int) -> None:
        while self._operators and self._operators[-1].precedence >= min_precedence:
            self._apply_operator(self._operators.pop())

    def _apply_operator(self, operator: _PendingOperator) -> None:
        """Replace the operands at the top of the stack with the result of `operator`."""
        _, symbol, arity, token_index = operator
        operands = self._operands[-arity:]
        try:
            if symbol == "(":
                result = apply_function(self._tokens[token_index], operands, self._rules)
            elif arity == 1:
                result = self._apply_prefix(symbol, *operands)
            elif arity == 2:
                result = self._apply_infix(symbol, *operands)
            else:
                first, second, if_false = operands
                condition, if_true = (first, second) if symbol == "?" else (second, first)
                result = self._rules.apply_conditional(condition, if_true, if_false)
        except InputError as error:
            raise self._source.make_error(token_index, error.cause) from None
        self._operands[-arity:] = [result]
        self._outer_symbols[-arity:] = [symbol if arity == 2 else ""]

    def _apply_prefix(self, symbol: str, operand: TypedTerm) -> TypedTerm:
        if symbol in _UNARY_OPERATORS:
            return self._rules.apply_unary(_UNARY_OPERATORS[symbol], operand)
        if symbol in ("!", "not"):
            return TypedTerm(Term("eq", operand.term, self._zero), self._rules.boolean_type)
        if symbol == "+":
            return operand
        return self._rules.convert_value(operand, self._rules.parse_type(symbol.strip("()")))

    def _apply_infix(self, symbol: str, left: TypedTerm, right: TypedTerm) -> TypedTerm:
        if symbol in _COMPARISONS:
            self._check_comparison_operands(symbol)
        if symbol in _BINARY_OPERATORS:
            return self._rules.apply_binary(_BINARY_OPERATORS[symbol], left, right)
        if symbol in _SWAPPED_COMPARISONS:
            return self._rules.apply_binary(_SWAPPED_COMPARISONS[symbol], right, left)
        if symbol == "and":
            return self._rules.apply_conditional(left, right, left)
        if symbol == "or":
            return self._rules.apply_conditional(left, left, right)
        truth_values = [Term("ne", operand.term, self._zero) for operand in (left, right)]
        return TypedTerm(Term("and" if symbol == "&&" else "or", *truth_values), self._rules.boolean_type)

    def _check_comparison_operands(self, symbol: str) -> None:
        for outer_symbol in self._outer_symbols[-2:]:
            if outer_symbol in _COMPARISONS and self._syntax != "c":
                raise InputError("chained comparisons are ambiguous; add parentheses")
            if outer_symbol in _BITWISE_SYMBOLS and self._syntax is None:
                raise InputError(
                    f"C and Python group {outer_symbol!r} and {symbol!r} differently; add parentheses, "
                    "or set syntax (--syntax) to c or python"
                )

    def _accept_token(self, token: str) -> bool:
        """Consume the next token if it equals `token`, and return whether it did."""
        if self._tokens[self._index] != token:
            return False
        self._index += 1
        return True
