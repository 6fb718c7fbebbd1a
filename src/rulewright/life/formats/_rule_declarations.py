"""Finding the rule that a text states: in an RLE header, on a `#r` line, or after the label `rule`."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.life._rule import Rule
from rulewright.life.formats._parsing import NON_COMMENT_LINE, find_comment_marker, get_line_number

# Maps the rule string in a file, or None if it has none, to the rule to run. Parsers call it before reading cells.
RuleResolver = Callable[[str | None], Rule]

_COMMENT = re.compile(r"[#!].*")
# `#R` followed by two integers is XLife's position, not a rule.
_DIRECTIVE = re.compile(
    r"#r(?:ule[ \t]++(?![=:])|[ \t]++|(?=[bs]?\d))(?![-+]?\d++[ \t]++[-+]?\d++\s*+$)(?P<value>\S.*)", re.IGNORECASE
)
_COMMENT_LABEL = re.compile(
    r"(?:^[#!]++(?:[CDN][ \t])?\s*+rule(?:string|s)?\s*+:|\brule\s*+=)\s*+(?P<value>\S.*)", re.IGNORECASE
)
_PROSE_LABEL = re.compile(r"\brule(?:string|s)?\s*+[=:]\s*+(?P<value>\S.*)", re.IGNORECASE)
_BIRTH_SURVIVAL_NOTATION = re.compile(r"\b(?:B\d[\da-z-]{0,99}?/?S|S\d[\da-z-]{0,99}?/?B)[\da-z-]*+", re.IGNORECASE)
_MAX_RULE_NAME_WORDS = 3


class RuleDeclaration(NamedTuple):
    """A rule string, and its offset in the text."""

    rule_string: str
    offset: int


def find_rule_declaration(
    text: str, body_offset: int, resolve_rule: RuleResolver, header_declaration: RuleDeclaration | None = None
) -> RuleDeclaration | None:
    """Return the declaration that applies. The header and `#r` lines take precedence over labels.

    Raises:
        InputError: If declarations of equal precedence conflict, or if there is none and a title mentions a rule.
    """
    comments = list(_COMMENT.finditer(text, 0, body_offset))
    comments += _COMMENT.finditer(text, find_comment_marker(text, body_offset))
    prose_lines = list(NON_COMMENT_LINE.finditer(text, 0, body_offset))
    declarations = _list_directives(comments)
    if header_declaration is not None:
        declarations.insert(0, header_declaration)
    if not declarations:
        declarations = _list_labelled_rules(prose_lines, _PROSE_LABEL) + _list_labelled_rules(comments, _COMMENT_LABEL)
    if not declarations:
        _check_mentioned_rules(text, prose_lines, resolve_rule)
        return None
    _check_consistency(text, declarations, resolve_rule)
    return declarations[0]


def resolve_declaration(text: str, declaration: RuleDeclaration | None, resolve_rule: RuleResolver) -> Rule:
    """Return the rule to run, adding the line number of `declaration` in `text` to any error."""
    if declaration is None:
        return resolve_rule(None)
    with add_error_location(line=get_line_number(text, declaration.offset)):
        return resolve_rule(declaration.rule_string)


def resolve_declared_rule(text: str, body_offset: int, resolve_rule: RuleResolver) -> Rule:
    """Return the rule to run for a `text` that has no RLE header, and whose cells start at `body_offset`."""
    return resolve_declaration(text, find_rule_declaration(text, body_offset, resolve_rule), resolve_rule)


def _list_directives(comments: list[re.Match[str]]) -> list[RuleDeclaration]:
    return [
        RuleDeclaration(_extract_rule_string(directive["value"]), comment.start())
        for comment in comments
        if (directive := _DIRECTIVE.match(comment[0]))
    ]


def _list_labelled_rules(lines: list[re.Match[str]], label_pattern: re.Pattern[str]) -> list[RuleDeclaration]:
    declarations = [
        RuleDeclaration(_extract_rule_string(label["value"]), line.start())
        for line in lines
        if (label := label_pattern.search(line[0]))
    ]
    # A label may also introduce a sentence, such as "Rule: a cell with three neighbours is born".
    return [declaration for declaration in declarations if len(declaration.rule_string.split()) <= _MAX_RULE_NAME_WORDS]


def _extract_rule_string(value: str) -> str:
    """Return the rule string or rule name at the start of `value`, without any remark that follows it."""
    compacted = re.sub(r" ?/ ?| (?=[BbSs]\d)", "/", " ".join(value.split()))
    first_word = compacted.partition(" ")[0]
    is_notation = re.search(r"[\d/]", first_word)
    rule_string = first_word if is_notation else re.split(r"[(,;]", compacted)[0]
    return rule_string.strip("\"'.,; ")


def _check_consistency(text: str, declarations: list[RuleDeclaration], resolve_rule: RuleResolver) -> None:
    first, *others = declarations
    rule = resolve_declaration(text, first, resolve_rule)
    for other in others:
        if _is_different_rule(other.rule_string, rule, resolve_rule):
            raise InputError(
                f"rule {quote_truncated(other.rule_string)} conflicts with {quote_truncated(first.rule_string)} "
                f"on line {get_line_number(text, first.offset)}; remove one of them, or pass --rule",
                line=get_line_number(text, other.offset),
            )


def _check_mentioned_rules(text: str, prose_lines: list[re.Match[str]], resolve_rule: RuleResolver) -> None:
    """Raise `InputError` if a line such as "A replicator in B36/S23" suggests that the default rule is wrong."""
    for line in prose_lines:
        for rule_string in _BIRTH_SURVIVAL_NOTATION.findall(line[0]):
            if _is_different_rule(rule_string, resolve_rule(None), resolve_rule):
                raise InputError(
                    f"mentions the rule {quote_truncated(rule_string)}, but the pattern declares none; pass --rule",
                    line=get_line_number(text, line.start()),
                )


def _is_different_rule(rule_string: str, rule: Rule, resolve_rule: RuleResolver) -> bool:
    """Return whether `rule_string` is a valid rule that differs from `rule` in more than its grid."""
    with suppress(InputError):
        return resolve_rule(rule_string).with_grid(rule.grid) != rule
    return False
