"""The optional settings of the Checksum, Formula and Recording pages."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rulewright.errors import InputError
from rulewright.studio._request import ApiRequest

# The library's hints name command-line options. These name the controls that the pages have for them.
_CONTROL_HINTS = {
    "pass --base": "set Base to",
    "pass --messages text": "set First column to text",
    "set syntax (--syntax) to c or python": "set Syntax to C or Python",
    "choose with --alive": "choose with Live cells",
}


@contextmanager
def name_page_controls() -> Iterator[None]:
    """Make any `InputError` from the block recommend a control of the page."""
    try:
        yield
    except InputError as error:
        error.cause = replace_option_hints(error.cause)
        raise


def replace_option_hints(message: str) -> str:
    for option_hint, control_hint in _CONTROL_HINTS.items():
        message = message.replace(option_hint, control_hint)
    return message


def get_optional_choice[Value](request: ApiRequest, name: str, choices: Sequence[Value]) -> Value | None:
    return request.get_choice(name, choices) if name in request else None


def get_optional_integer(request: ApiRequest, name: str) -> int | None:
    return request.get_field(name, int) if name in request else None
