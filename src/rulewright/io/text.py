"""Reading UTF-8 text files, with a size limit."""

import io
from typing import BinaryIO

from rulewright.errors import InputError
from rulewright.io.files import PathLike, translate_read_errors


def read_text(path: PathLike, max_megabytes: int, hint: str = "save it as UTF-8", newline: str | None = None) -> str:
    """Return the text of the file at `path`. See `decode_text` for the other parameters."""
    with translate_read_errors(path) as source, source.open("rb") as file:
        return decode_text(file, max_megabytes, hint, newline)


def decode_text(stream: BinaryIO, max_megabytes: int, hint: str, newline: str | None = None) -> str:
    """Read `stream` as UTF-8 and close it.

    Args:
        stream: An open binary file. A byte order mark is skipped.
        max_megabytes: The size limit, in units of 2^20 characters.
        hint: The advice that ends the error message if the content is binary.
        newline: As for `open`: None converts every line ending to `\\n`, and "" preserves them.
    """
    max_length = max_megabytes << 20
    with io.TextIOWrapper(stream, "utf-8-sig", "replace", newline) as wrapper:
        text = wrapper.read(max_length + 1)
    if len(text) > max_length:
        raise InputError(f"exceeds the size limit of {max_megabytes} MB")
    if "\0" in text:
        raise InputError(f"is not UTF-8 text; {hint}")
    return text
