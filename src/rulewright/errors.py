"""The exception for invalid input, and helpers that raise it and format its messages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike


class InputError(ValueError):
    """An invalid argument or input file. It formats as "file, line N: cause", omitting what is unknown.

    Args:
        cause: The description of the problem.
        line: The line number in the input, counted from 1.

    Attributes:
        file: The path of the input, which `add_error_location` sets.
    """

    def __init__(self, cause: str, *, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.file: str | None = None

    def __str__(self) -> str:
        location = []
        if self.file:
            location.append(self.file)
        if self.line:
            location.append(f"line {self.line}")
        return f"{', '.join(location)}: {self.cause}" if location else self.cause


@contextmanager
def add_error_location(file: str | PathLike[str] | None = None, line: int | None = None) -> Iterator[None]:
    """Set `file` and `line` on any `InputError` that the block raises, unless it already has them."""
    try:
        yield
    except InputError as error:
        if not error.file and file is not None:
            error.file = str(file)
        error.line = error.line or line
        raise


def validate_integer(name: str, value: object, minimum: int, maximum: int | None = None) -> None:
    """Raise `InputError` unless `value` is an `int` in [minimum, maximum]. A `maximum` of None is no bound."""
    if isinstance(value, int) and value >= minimum and (maximum is None or value <= maximum):
        return
    allowed_range = f">= {minimum:,}" if maximum is None else f"in [{minimum:,}, {maximum:,}]"
    raise InputError(f"{name} must be an integer {allowed_range}, got {value!r}")


def validate_number(
    name: str,
    value: object,
    minimum: float,
    maximum: float,
    *,
    exclude_minimum: bool = False,
    exclude_maximum: bool = False,
) -> None:
    """Raise `InputError` unless `value` is an `int` or a `float` between `minimum` and `maximum`. NaN never is."""
    if isinstance(value, int | float):
        is_above_minimum = value > minimum if exclude_minimum else value >= minimum
        is_below_maximum = value < maximum if exclude_maximum else value <= maximum
        if is_above_minimum and is_below_maximum:
            return
    opening_bracket = "(" if exclude_minimum else "["
    closing_bracket = ")" if exclude_maximum else "]"
    raise InputError(f"{name} must be in {opening_bracket}{minimum}, {maximum}{closing_bracket}, got {value!r}")


def validate_boolean(name: str, value: object) -> None:
    """Raise `InputError` unless `value` equals True or False. A string such as "no" would otherwise count as true."""
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, got {value!r}")


def join_truncated(items: Sequence[object], max_count: int, separator: str = ", ") -> str:
    """List the first `max_count` of `items`, and count the rest: "1, 2 and 5 more"."""
    text = separator.join(map(str, items[:max_count]))
    return f"{text} and {len(items) - max_count:,} more" if len(items) > max_count else text


def quote_truncated(text: str, max_length: int = 40) -> str:
    """Return the first `max_length` characters of `text`, quoted and escaped for an error message."""
    return repr(text if len(text) <= max_length else text[:max_length] + "…")
