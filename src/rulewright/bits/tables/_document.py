"""Loading a text file or a workbook as numbered records."""

import re
from pathlib import Path
from typing import NamedTuple
lazy from zipfile import is_zipfile

from rulewright.bits.tables._delimited import QUOTED_CELL
from rulewright.io.files import PathLike
from rulewright.io.text import read_text
lazy from rulewright.bits.tables._workbook import read_worksheet

MAX_FILE_MEGABYTES = 64

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_ENCODING_HINT = "if it is UTF-16 or a spreadsheet other than .xlsx, save it as CSV UTF-8"

_LINE_BREAK = re.compile(r"\r\n?|\n")
# A record ends at the first line break that is not inside a quoted cell.
_TABLE_RECORD = re.compile(rf"((?:(?<![^\r\n,;\t|]) *+{QUOTED_CELL}(?![^\r\n,;\t| ])|[^\r\n])*+)(?:\r\n?|\n|\Z)")
_MESSAGE_RECORD = re.compile(rf"({QUOTED_CELL}|[^\r\n]*+)(?:\r\n?|\n|\Z)")
_UNESCAPED_WORKBOOK_CELL = re.compile(r'(?!\s)[^"\t\r\n=>→]*(?<!\s)')


class Document(NamedTuple):
    """The content of a file of examples or of queries.

    Attributes:
        records: Maps each record's line number, from 1, to its text without the final line break.
        text: The content of a text file, or None for a workbook, whose records are tab-separated.
        notes: Sentences that report which part of the file was read.
    """

    records: dict[int, str]
    text: str | None
    notes: list[str]

    def list_message_records(self) -> dict[int, str]:
        """Return the records of a file that has one message in each, where only a leading quote starts a cell."""
        return self.records if self.text is None else _split_records(self.text, _MESSAGE_RECORD)


def read_document(path: PathLike) -> Document:
    """Read the file at `path`, as a workbook or as text."""
    if _is_workbook(Path(path)):
        rows, note = read_worksheet(path, MAX_FILE_MEGABYTES)
        records = {number: "\t".join(map(_escape_cell, cells)) for number, cells in rows.items()}
        return Document(records, text=None, notes=[note])
    # Line endings are preserved because those inside a quoted message are covered by its checksum.
    return parse_document(read_text(path, MAX_FILE_MEGABYTES, _ENCODING_HINT, newline=""))


def parse_document(text: str) -> Document:
    """Split `text`, which is the content of a file or has been pasted, into records."""
    text = text.removeprefix("\ufeff")
    return Document(_split_records(text, _TABLE_RECORD), text, notes=[])


def _is_workbook(path: Path) -> bool:
    """An uploaded file has no suffix, and a pipe can be opened only once."""
    return path.suffix.lower() in _WORKBOOK_SUFFIXES or (path.is_file() and is_zipfile(path))


def _split_records(text: str, record_pattern: re.Pattern[str]) -> dict[int, str]:
    if '"' not in text:  # This is much faster than `record_pattern`.
        return dict(enumerate(_LINE_BREAK.split(text), start=1))
    records = {}
    line_number = 1
    for record in record_pattern.findall(text):
        records[line_number] = record
        line_number += 1 + len(_LINE_BREAK.findall(record))
    return records


def _escape_cell(cell: str) -> str:
    """Quote `cell` if any part of it could be taken for a delimiter, an arrow or padding."""
    return cell if _UNESCAPED_WORKBOOK_CELL.fullmatch(cell) else '"' + cell.replace('"', '""') + '"'
