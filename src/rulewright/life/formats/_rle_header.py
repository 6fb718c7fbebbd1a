"""The header of an RLE file: the line `x = 3, y = 3, rule = B3/S23`."""

import re
from typing import NamedTuple

from rulewright.errors import InputError, quote_truncated
from rulewright.life.formats._parsing import get_line_number
from rulewright.life.formats._rule_declarations import RuleDeclaration

HEADER_LINE = re.compile(r"^[ \t]*x[ \t]*=.*", re.MULTILINE | re.IGNORECASE)
_EMBEDDED_HEADER = re.compile(r"x[ \t]*+=[ \t]*+\d++[ \t,;]*+y[ \t]*+=.*", re.IGNORECASE)
# Other fields, such as dblife's `h = 0`, are skipped, unless a slash shows that they hold a rule.
_FIELDS = re.compile(
    r"\s*x\s*=\s*(?P<width>\d{1,19})[\s,;]*+y\s*=\s*(?P<height>\d{1,19})[\s,;]*+"
    r"(?:(?!rule)\w++\s*+=\s*+[^\s,;/]*+[\s,;]*+)*+(?:rule\s*+[=:]?\s*+(?P<rule>.*))?",
    re.IGNORECASE | re.ASCII,
)
# A rule string can contain commas, so it ends only at a trailing separator or at the next `name =`.
_RULE_FIELD_END = re.compile(r"[,;]\s*+(?:$|\w++\s*+=)")
# Pasting can replace the line break after the header with a space.
_INLINE_BODY = re.compile(r"(?<=[ \t])[\dbo.A-Xp-y]*+[$!]")


class RleHeader(NamedTuple):
    """A parsed header. `start` and `end` are its offsets in the text, and the cells follow it."""

    width: int
    height: int
    declaration: RuleDeclaration | None
    start: int
    end: int


def find_header_line(text: str) -> RleHeader | None:
    """Return the header on the first line that starts with `x =`, or None if there is no such line."""
    line = HEADER_LINE.search(text)
    if line is None:
        return None
    header = _parse_header(line)
    if header is None:
        raise InputError(
            f"the header must have the form 'x = 3, y = 3, rule = B3/S23', got {quote_truncated(line[0].strip())}",
            line=get_line_number(text, line.start()),
        )
    return header


def find_embedded_header(text: str, end_offset: int) -> RleHeader | None:
    """Return the last header before `end_offset` that follows other text on its line, as in a forum post."""
    headers = [header for match in _EMBEDDED_HEADER.finditer(text, 0, end_offset) if (header := _parse_header(match))]
    return headers[-1] if headers else None


def _parse_header(match: re.Match[str]) -> RleHeader | None:
    inline_body = _INLINE_BODY.search(match[0])
    length = inline_body.start() if inline_body else len(match[0])
    fields = _FIELDS.fullmatch(match[0], 0, length)
    if not fields:
        return None
    rule_string = _RULE_FIELD_END.split(fields["rule"] or "")[0].strip("\"' \t")
    declaration = RuleDeclaration(rule_string, match.start()) if rule_string else None
    return RleHeader(int(fields["width"]), int(fields["height"]), declaration, match.start(), match.start() + length)
