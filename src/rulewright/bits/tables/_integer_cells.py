"""Parsing cells as integers. A cell that has two plausible values is an error."""

import re
from collections.abc import Sequence
lazy from decimal import Decimal

from rulewright.errors import InputError, quote_truncated

_MAX_CELL_LENGTH = 200  # characters
_SPREADSHEET_PRECISION = 15  # significant digits
_PRINTF_PRECISION = 6  # The significant digits of `%g`, the lowest default precision of common writers.
_MAX_EXACT_FLOAT = 2**53
_BASES_BY_PREFIX = {"0x": 16, "0b": 2, "#x": 16, "#b": 2}

_BARE_HEX = re.compile(r"[0-9a-f]*[a-f][0-9a-f]*")  # 1f
_ZERO_PADDED = re.compile(r"0\d+")  # 0010
_SCIENTIFIC_NOTATION = re.compile(r"\d+([.,]\d+)?e[-+]?\d{1,3}")  # 4.29e+09
_ZERO_FRACTION = re.compile(r"(?P<digits>\d{1,15})[.,]0+")  # 10.0
_GROUPED_DIGITS = re.compile(  # 1,234,567
    r"\d{1,3}(?P<separator>[,.' \u00a0\u202f’])\d{3}(?P<further_group>(?P=separator)\d{3})*"
)


def parse_integers(
    cells: Sequence[str], line_numbers: Sequence[int], base: int | None, thousands_separators: str = ""
) -> list[int]:
    """Parse one column.

    Args:
        cells: The text of each cell.
        line_numbers: The line of each cell, for error messages.
        base: The base of cells without a prefix. With None they are decimal, unless they look hexadecimal.
        thousands_separators: Which of `,` and `.` are known not to be decimal points in this table.

    Returns:
        The signed value of each cell.
    """
    values = []
    precision = _find_precision(cells)
    for cell, line in zip(cells, line_numbers, strict=True):
        # Most cells are ordinary decimal numbers, which need none of the patterns.
        if base is None and cell.isascii() and cell.isdigit() and cell[0] != "0" and len(cell) < _MAX_CELL_LENGTH:
            values.append(int(cell))
            continue
        try:
            values.append(_parse_integer(cell, base, thousands_separators, precision))
        except InputError as error:
            raise InputError(f"{quote_truncated(cell)} {error.cause}", line=line) from None
    if base in (None, 10):
        _check_precision(cells, line_numbers)
    return values


def detect_thousands_separators(cells: Sequence[str]) -> str:
    """Return the separators that occur twice within one number, and so can't be decimal points."""
    separators = set()
    for cell in cells:
        if "," in cell or "." in cell:
            match = _GROUPED_DIGITS.fullmatch(cell.lstrip("-−"))
            if match and match["further_group"]:
                separators.add(match["separator"])
    return "".join(separators)


def may_be_bare_hex(cell: str) -> bool:
    """Return whether `cell` has no base prefix, but has hexadecimal letters or leading zeros."""
    text = cell.lower()
    has_hex_letters = _BARE_HEX.fullmatch(text) is not None and not text.startswith("0b")
    return has_hex_letters or _ZERO_PADDED.fullmatch(text) is not None


def _find_precision(cells: Sequence[str]) -> int:
    """Return the number of significant digits that the writer of a column is known to have preserved."""
    max_digit_count = max(map(len, filter(str.isdigit, cells)), default=0)
    return max(max_digit_count, _PRINTF_PRECISION)


def _check_precision(cells: Sequence[str], line_numbers: Sequence[int]) -> None:
    """Reject a column in which a spreadsheet has replaced the low digits of long numbers with zeros."""
    precision = _SPREADSHEET_PRECISION
    long_indices = [index for index, cell in enumerate(cells) if len(cell) > precision + 1 and cell.isdigit()]
    # A number whose zeros begin well before the limit, such as 10^18, is probably meant to be round.
    rounded_count = sum(precision - 3 < len(cells[index].rstrip("0")) <= precision for index in long_indices)
    if rounded_count > max(1, len(long_indices) // 2):
        first_index = long_indices[0]
        raise InputError(
            f"{cells[first_index]} and other values were rounded to {precision} digits; format the column as text",
            line=line_numbers[first_index],
        )


def _parse_integer(cell: str, base: int | None, thousands_separators: str, precision: int) -> int:
    """Parse one cell. The caller prefixes error messages with the cell's text."""
    text = cell.strip().lower().replace("−", "-")
    text = text.removeprefix("'")  # A leading apostrophe makes a spreadsheet treat the cell as text.
    sign = -1 if text.startswith("-") else 1
    if text.startswith(("-", "+")):
        text = text[1:]
    if len(text) > _MAX_CELL_LENGTH:
        raise InputError(f"is too long for an integer: {len(text):,} characters, and the limit is {_MAX_CELL_LENGTH}")

    prefix = text[:2]
    is_hex_digits = base == 16 and prefix == "0b"
    if prefix in _BASES_BY_PREFIX and not is_hex_digits:
        base = _BASES_BY_PREFIX[prefix]
        text = text[2:].rstrip("ul")  # C's integer suffixes
    elif base is None and may_be_bare_hex(text):
        raise InputError("may be hexadecimal; pass --base 16, 10 or 2 for values without a prefix, or add 0x")
    elif _SCIENTIFIC_NOTATION.fullmatch(text) and (base in (None, 10) or not text.isalnum()):
        return sign * _parse_scientific(text, base, precision)
    elif base in (None, 10):
        text = _strip_decimal_formatting(text, thousands_separators)

    if text[:1].isalnum():  # `int` would also accept a second sign or leading spaces.
        try:
            return sign * int(text, base or 10)
        except ValueError:
            pass
    raise InputError("is not an integer" if base in (None, 10) else f"is not an integer in base {base}")


def _parse_scientific(text: str, base: int | None, precision: int) -> int:
    """Parse a number in exponent notation, unless it may have been rounded."""
    if base not in (None, 10):
        raise InputError(f"is not an integer in base {base}; if a spreadsheet converted it, format the column as text")
    number = Decimal(text.replace(",", "."))
    value = int(number)
    if value != number:
        raise InputError("is not an integer")
    mantissa_digit_count = len(number.as_tuple().digits)
    digit_count = len(str(value))
    # R writes 100000 as 1e+05, because that is shorter.
    is_abbreviated = mantissa_digit_count == 1 and digit_count <= precision
    if mantissa_digit_count < digit_count and not is_abbreviated:
        raise InputError(
            f"was rounded or abbreviated to {mantissa_digit_count} of its {digit_count} digits; write all of them "
            "(in a spreadsheet, format the column as text and enter the values again)"
        )
    if value >= _MAX_EXACT_FLOAT and number == Decimal(float(number)):
        raise InputError("may have been rounded, as floats are not exact from 2^53; write the values as integers")
    return value


def _strip_decimal_formatting(text: str, thousands_separators: str) -> str:
    """Remove digit grouping or a zero fraction."""
    if match := _GROUPED_DIGITS.fullmatch(text):
        separator = match["separator"]
        if separator in ",." and separator not in thousands_separators:
            raise InputError("may be a fraction or have a thousands separator; write it with digits only")
        return text.replace(separator, "")
    if match := _ZERO_FRACTION.fullmatch(text):
        return match["digits"]
    return text
