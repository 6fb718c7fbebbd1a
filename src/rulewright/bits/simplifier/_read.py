"""Reading a file of expressions."""

import re
from collections.abc import Iterator

from rulewright.bits.formulas import MAX_WIDTH, Formula, Syntax, check_width, parse_expression
from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike
from rulewright.io.text import read_text

MAX_FILE_MEGABYTES = 16

_IGNORED_LINE = re.compile(r"[\s,;]*(#.*|//.*|```.*|sep=[,;\t])?")
_HEADER = re.compile(r'(?!.*\b(if|and|or|not|return)\b)\s*"?[A-Za-z_]{4}[A-Za-z_ \t,;"]*')
_TRAILING_OPERATOR = re.compile(r"[-+*/%&|^~<>=?:(]\s*(?<!\*/)$")
_CONTINUATION = re.compile(r"\s*[*%&|^<>?:)]|\s+[-+/]\s")
_ASSIGNMENT = re.compile(r"\w\s*=[^=]")
_FIELD_TOKEN = re.compile(r'[(),;"]|(?<=[\w)])\t(?=[\w(~])')


def read_expressions(path: PathLike, width: int = MAX_WIDTH, syntax: Syntax | None = None) -> dict[int, Formula]:
    """Read a file that has an expression on each line, which may be wrapped at an operator.

    Blank lines, comment lines and a header are skipped. So are further columns, such as the ground truth in a data
    set.

    Args:
        path: The text file.
        width: The number of bits in each variable.
        syntax: As for `simplify`.

    Returns:
        The expressions, by the number of the line on which each starts.
    """
    check_width(width)
    formulas = {}
    with add_error_location(path):
        for line_number, text in _split_records(read_text(path, MAX_FILE_MEGABYTES)):
            try:
                formulas[line_number] = parse_expression(_extract_first_field(text), width, syntax)
            except InputError as error:
                error.line = line_number + (error.line or 1) - 1
                raise
        if not formulas:
            raise InputError("has no expression")
    return formulas


def _split_records(text: str) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the text of each expression."""
    lines = [item for item in enumerate(text.split("\n"), start=1) if not _IGNORED_LINE.fullmatch(item[1])]
    if len(lines) > 1 and _HEADER.fullmatch(lines[0][1]) and not _CONTINUATION.match(lines[1][1]):
        del lines[0]
    record: list[str] = []
    for index, (line_number, line) in enumerate(lines):
        record.append(line)
        next_number, next_line = lines[index + 1] if index + 1 < len(lines) else (0, "")
        if next_number != line_number + 1 or not (
            _TRAILING_OPERATOR.search(line.rstrip()[-2:]) or _CONTINUATION.match(next_line)
        ):
            yield line_number + 1 - len(record), "\n".join(record)
            record = []


def _extract_first_field(record: str) -> str:
    """Return `record` up to its first field separator. An opening quote becomes a space, which preserves columns."""
    if record.lstrip().startswith('"'):
        record = record.replace('"', " ", 1)
    has_statements = _ASSIGNMENT.search(record) is not None
    depth = 0
    for match in _FIELD_TOKEN.finditer(record):
        if match[0] in "()":
            depth += 1 if match[0] == "(" else -1
        elif depth == 0 and not (has_statements and match[0] == ";"):
            return record[: match.start()]
    return record
