"""Resolving a rule string: as a notation, as the name of a `.rule` file, or as a built-in name."""

import re
from collections.abc import Sequence

from rulewright.errors import InputError
from rulewright.io.files import PathLike
from rulewright.life._notation import RULE_EXAMPLES, Table, find_rule_alias, format_rule_string, parse_rule_string
from rulewright.life.rules import (
    ANNOTATION_SUFFIX,
    LargerThanLife,
    NamedRule,
    build_history_rule,
    find_rule_file,
    get_built_in_rule,
    list_golly_rule_directories,
    parse_larger_than_life,
    read_rule_file,
)

type Definition = tuple[Table, int] | NamedRule | LargerThanLife  # The pair is a table and a state count.


def look_up_rule(text: str, rule_directories: Sequence[PathLike]) -> Definition:
    """Return the definition of a rule string that has no grid suffix.

    A file in `rule_directories` takes precedence over a built-in name, and that over a file of an installed Golly.
    The message of an `InputError` gives only the cause, unless the error is in a file.
    """
    name = "".join(text.split())
    is_name = re.fullmatch(r"[^/,]+", name) is not None
    if is_name and (path := find_rule_file(name, rule_directories)):
        return read_rule_file(path)
    if not name.isascii():
        raise InputError("only ASCII characters are allowed")
    if definition := _parse_history_rule(name) or _parse_notation(name) or get_built_in_rule(name):
        return definition
    if path := find_rule_file(name, list_golly_rule_directories()):
        return read_rule_file(path)
    if is_name and not re.fullmatch(r"[bs]?\d*", name, re.IGNORECASE):
        raise InputError(
            "no rule table of this name is built in, beside the pattern or in an installed Golly; "
            "pass the directory of its .rule file as --rules"
        )
    raise InputError(f"invalid syntax; {RULE_EXAMPLES}")


def _parse_notation(text: str) -> Definition | None:
    text = find_rule_alias(text) or text
    return parse_larger_than_life(text) or parse_rule_string(text)


def _parse_history_rule(text: str) -> NamedRule | None:
    suffix = ANNOTATION_SUFFIX.search(text)
    if suffix is None:
        return None
    base_string = text[: suffix.start()]
    base = parse_rule_string(find_rule_alias(base_string) or base_string)
    if base is None:
        return None
    table, state_count = base
    if state_count > 2 or table[0]:
        raise InputError(f"{suffix[0]} requires a two-state rule without B0")
    return build_history_rule(format_rule_string(table, state_count), table)
