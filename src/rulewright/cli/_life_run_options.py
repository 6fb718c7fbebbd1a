"""The option types of `rulewright life run`."""

import re
from typing import Any, final

import click

from rulewright.errors import quote_truncated

_MAX_GENERATIONS_EXPONENT = 300
_DECIMAL = re.compile(r"\+?(?P<digits>\d{1,3}(?:,\d{3}){1,100}|\d(?:_?\d){0,400})", re.ASCII)
_SCIENTIFIC = re.compile(r"(?P<whole>\d{1,20})(?:\.(?P<fraction>\d{1,20}))?[eE]\+?(?P<exponent>\d{1,3})", re.ASCII)
_POWER = re.compile(r"(?P<base>\d{1,20})(?:\^|\*\*)(?P<exponent>\d{1,3})", re.ASCII)


@final
class GenerationCount(click.ParamType[int]):
    """An integer in [0, 10^300], written as 1000000, 1,000,000, 1e6 or 10^6."""

    name = "generation count"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        count = _parse_count(str(value).strip())
        if count is None or count > 10**_MAX_GENERATIONS_EXPONENT:
            self.fail(
                f"must be an integer in [0, 10^{_MAX_GENERATIONS_EXPONENT}], such as 1000, 1e9 or 2^100, "
                f"got {quote_truncated(str(value))}"
            )
        return count


@final
class Viewport(click.ParamType[tuple[int, ...]]):
    """The left, top, width and height of a rectangle, separated by commas."""

    name = "viewport"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, ...]:
        fields = value.replace(" ", "").split(",")
        if len(fields) == 4 and all(re.fullmatch(r"[-+]?\d{1,400}", field, re.ASCII) for field in fields):
            numbers = tuple(map(int, fields))
            if min(numbers[2:]) > 0:
                return numbers
        self.fail(f"must be four integers X,Y,W,H with W and H >= 1, got {quote_truncated(value)}")


def _parse_count(text: str) -> int | None:
    if match := _DECIMAL.fullmatch(text):
        return int(match["digits"].replace(",", ""))
    if match := _POWER.fullmatch(text):
        return int(pow(int(match["base"]), int(match["exponent"])))
    if match := _SCIENTIFIC.fullmatch(text):
        fraction = (match["fraction"] or "").rstrip("0")
        exponent = int(match["exponent"]) - len(fraction)
        return int(match["whole"] + fraction + "0" * exponent) if exponent >= 0 else None
    return None
