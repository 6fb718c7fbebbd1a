"""Splitting an expression into tokens, and locating a token for an error message."""

import re
from itertools import islice
from typing import final

from rulewright.bits.formulas._c_types import TYPE_NAME_PATTERN
from rulewright.errors import InputError, quote_truncated

END_TOKEN = ""

_CAST = rf"(?<!\w)\(\s*{TYPE_NAME_PATTERN}\s*\)"
_DECLARED_TYPE = rf"{TYPE_NAME_PATTERN}(?=\s+\w+\s*=[^=])"
_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)|#.*"
_TOKEN = re.compile(rf"{_COMMENT}|{_CAST}|{_DECLARED_TYPE}|\w+|<<|>>|[<>=!]=|&&|\|\||\*\*|//|\S")
_TYPE_NAME = re.compile(TYPE_NAME_PATTERN)
_ASCII_SPELLINGS = {"−": "-", "×": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!="}


@final
class TokenList:
    """The tokens of `text`, without comments. A cast such as `(unsigned int)` is one token.

    Attributes:
        tokens: The tokens, followed by three of `END_TOKEN`, which allow for lookahead.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        tokens = [_ASCII_SPELLINGS.get(token, token) for token in _TOKEN.findall(text) if not _is_comment(token)]
        self.tokens = [*tokens, END_TOKEN, END_TOKEN, END_TOKEN]

    def make_error(self, index: int, cause: str) -> InputError:
        """Return an error that names the column of token `index`, and its line if the text has several."""
        offsets = (match.start() for match in _TOKEN.finditer(self._text) if not _is_comment(match[0]))
        offset = next(islice(offsets, index, None), len(self._text.rstrip()))
        column = offset - self._text.rfind("\n", 0, offset)
        line = self._text.count("\n", 0, offset) + 1 if "\n" in self._text.rstrip() else None
        return InputError(f"column {column}: {cause}", line=line)

    def make_syntax_error(self, index: int, expected: str) -> InputError:
        token = self.tokens[index]
        actual = "the end of the text" if token == END_TOKEN else quote_truncated(token)
        return self.make_error(index, f"syntax error: expected {expected}, got {actual}")


def is_type_token(token: str) -> bool:
    return _TYPE_NAME.fullmatch(token) is not None


def _is_comment(token: str) -> bool:
    # An unterminated comment remains a token, so that it causes a syntax error.
    return token[0] == "#" or (token[0] == "/" and len(token) >= len("/**/") and token.endswith("*/"))
