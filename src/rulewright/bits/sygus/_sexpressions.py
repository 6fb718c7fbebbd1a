"""S-expressions in the syntax of SMT-LIB and SyGuS."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from rulewright.errors import InputError, quote_truncated

MAX_NESTING_DEPTH = 200

# A comment, a parenthesis, a |quoted symbol|, a "string", a simple atom, or an invalid character.
_TOKEN = re.compile(r';[^\n]*|[()]|\|[^|\\]*\||"(?:[^"]|"")*+"|[\w~!@$%^&*+=<>.?/#:-]+|(?P<invalid>\S)', re.ASCII)

type SExpression = str | list[SExpression]


class Command(NamedTuple):
    line: int
    elements: list[SExpression]


def parse_commands(text: str) -> list[Command]:
    """Return each top-level list."""
    commands: list[Command] = []
    open_lists: list[list[SExpression]] = []
    line = 1
    command_offset = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "(":
            if len(open_lists) == MAX_NESTING_DEPTH:
                raise _make_error(text, match.start(), f"parentheses must be nested at most {MAX_NESTING_DEPTH} deep")
            new_list: list[SExpression] = []
            if open_lists:
                open_lists[-1].append(new_list)
            else:
                line += text.count("\n", command_offset, match.start())
                command_offset = match.start()
                commands.append(Command(line, new_list))
            open_lists.append(new_list)
        elif token.startswith(";"):
            continue
        elif not open_lists:
            raise _make_error(text, match.start(), f"expected '(' to start a command, got {quote_truncated(token)}")
        elif token == ")":
            open_lists.pop()
        elif match["invalid"]:
            raise _make_error(text, match.start(), f"expected a symbol or a literal, got {quote_truncated(token)}")
        else:
            open_lists[-1].append(token)
    if open_lists:
        raise _make_error(text, command_offset, "a parenthesis is never closed")
    return commands


def _make_error(text: str, offset: int, cause: str) -> InputError:
    column = offset - text.rfind("\n", 0, offset)
    return InputError(f"column {column}: {cause}", line=text.count("\n", 0, offset) + 1)


def format_sexpression(expression: SExpression) -> str:
    if isinstance(expression, str):
        return expression
    return f"({' '.join([format_sexpression(element) for element in expression])})"


def substitute_atoms(expression: SExpression, replacements: Mapping[str, SExpression]) -> SExpression:
    if isinstance(expression, str):
        return replacements.get(expression, expression)
    return [substitute_atoms(element, replacements) for element in expression]
