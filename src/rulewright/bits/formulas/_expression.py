"""Parsing an expression as a decompiler or a data set prints it, with its own variable names."""

import keyword
import re

from rulewright.bits.formulas._formula import Formula
from rulewright.bits.formulas._names import MAX_INPUT_COUNT
from rulewright.bits.formulas._parser import Parser, Syntax
from rulewright.bits.formulas._term import make_constant, make_variable
from rulewright.bits.formulas._tokens import TokenList, is_type_token
from rulewright.bits.formulas._words import check_width
from rulewright.errors import InputError, quote_truncated

MAX_EXPRESSION_LENGTH = 500_000  # characters

_KEYWORDS = ("if", "else", "and", "or", "not", "return")
_BOOLEAN_LITERALS = {"true": 1, "True": 1, "false": 0, "False": 0}
_PRINTED_BUILTINS = ("int", "min", "max", "abs", "pow", "__import__")  # Printed Python calls these.
_C_TOKEN = re.compile(r"[?!]|&&|\|\||\(.+|\d\w*[uUlL]", re.DOTALL)
_PYTHON_TOKENS = frozenset(("if", "and", "or", "not", "**", "//"))


def parse_expression(text: str, width: int, syntax: Syntax | None = None) -> Formula:
    """Parse an expression in the syntax of C or Python, after any number of `name = expression;` statements.

    Args:
        text: The source text. Names are case-sensitive, and each one that is read before it is assigned is an input.
        width: The number of bits in each input and in the result, from 4 to 64.
        syntax: Whose operator precedence applies. By default, the language whose own tokens occur in `text`. If that
            is not decisive, an expression that the two languages group differently is an error.

    Returns:
        The formula, with its inputs in alphabetical order.
    """
    check_width(width)
    if syntax not in ("c", "python", None):
        raise InputError(f"syntax must be 'c', 'python' or None, got {syntax!r}")
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise InputError(f"an expression must have at most {MAX_EXPRESSION_LENGTH:,} characters, got {len(text):,}")
    source = TokenList(text)
    input_names = _find_input_names(source)
    scope = {name: make_constant(value, width) for name, value in _BOOLEAN_LITERALS.items()}
    scope |= {name: make_variable(index) for index, name in enumerate(input_names)}
    terms = Parser(source, width, scope, _select_syntax(source, syntax), wrap_constants=False).parse_program()
    if len(terms) > 1:
        raise InputError(f"the text must be one expression, got {len(terms)} separated by commas")
    return Formula(terms[0], width, input_names)


def _select_syntax(source: TokenList, syntax: Syntax | None) -> Syntax | None:
    distinct_tokens = set(source.tokens)
    has_c_token = any(map(_C_TOKEN.fullmatch, distinct_tokens))
    if "//" in distinct_tokens and (syntax == "c" or (syntax is None and has_c_token)):
        raise source.make_error(source.tokens.index("//"), "'//' is Python's division; in C, remove the comment")
    if syntax is None and has_c_token == distinct_tokens.isdisjoint(_PYTHON_TOKENS):
        return "c" if has_c_token else "python"
    return syntax


def _find_input_names(source: TokenList) -> tuple[str, ...]:
    tokens = source.tokens
    input_names: list[str] = []
    known_names = {*_KEYWORDS, *_BOOLEAN_LITERALS}
    assigned_name = ""
    for index, token in enumerate(tokens):
        if token == ";":
            known_names.add(assigned_name)
        if token in known_names or not token.isidentifier() or tokens[index + 1] == "(":
            continue
        if tokens[index + 1] == "=":
            assigned_name = token
        elif not (is_type_token(token) and tokens[index + 2] == "="):
            if keyword.iskeyword(token) or token in _PRINTED_BUILTINS or not token.isascii():
                cause = f"a variable's name must be ASCII and not reserved in Python, got {quote_truncated(token)}"
                raise source.make_error(index, cause)
            if len(input_names) == MAX_INPUT_COUNT:
                cause = f"an expression must have at most {MAX_INPUT_COUNT} variables, got a further one"
                raise source.make_error(index, f"{cause}: {quote_truncated(token)}")
            input_names.append(token)
            known_names.add(token)
    return tuple(sorted(input_names))
