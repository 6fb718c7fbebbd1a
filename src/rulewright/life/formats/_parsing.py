"""Helpers that the parsers of all text formats use."""

import re

from rulewright.errors import InputError, quote_truncated
from rulewright.life._pattern import MAX_COORDINATE

NON_COMMENT_LINE = re.compile(r"^[ \t]*+[^#!\s].*", re.MULTILINE)

_MAX_COORDINATE_LENGTH = 20
_MAX_GENERATION_DIGITS = 1000


def find_comment_marker(text: str, start_offset: int) -> int:
    """Return the offset of the first `#` or `!` from `start_offset` on, or `len(text)` if there is none."""
    # `find` skips a large body many times faster than a regular expression's character class does.
    offsets = (text.find(marker, start_offset) for marker in "#!")
    return min((offset for offset in offsets if offset >= 0), default=len(text))


def get_line_number(text: str, offset: int) -> int:
    """Return the 1-based number of the line that contains `text[offset]`."""
    return text.count("\n", 0, offset) + 1


def parse_coordinate(text: str, line_number: int | None = None) -> int:
    if len(text) > _MAX_COORDINATE_LENGTH or abs(int(text)) > MAX_COORDINATE:
        raise InputError(f"coordinates must be in [-2^60, 2^60], got {quote_truncated(text)}", line=line_number)
    return int(text)


def parse_generation(match: re.Match[str] | None) -> int:
    """Return the number in the group `generation` of `match`, or 0 if there is no match."""
    digits = match["generation"].replace(",", "") if match else "0"
    if not (digits.isascii() and digits.isdigit()):
        raise InputError(f"the generation number must be an integer >= 0, got {quote_truncated(digits)}")
    if len(digits) > _MAX_GENERATION_DIGITS:
        raise InputError(
            f"the generation number must have at most {_MAX_GENERATION_DIGITS:,} digits, got {len(digits):,}"
        )
    return int(digits)
