"""Reading the cells of an .xlsx workbook as text."""

import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import PathLike, translate_read_errors

_MAX_CELL_COUNT = 5_000_000  # This includes empty cells, of which a small file can imply billions.
_MAX_EXACT_NUMBER = 10**15  # A spreadsheet keeps 15 significant digits.

type _Rows = dict[int, list[Any]]  # Maps the number of each row that has a value, from 1, to its values.


def read_worksheet(path: PathLike, max_megabytes: int) -> tuple[dict[int, list[str]], str]:
    """Read the first visible sheet in which a row ends with a number, or else the first that is not empty.

    Args:
        path: An .xlsx file.
        max_megabytes: The limit on its uncompressed size, in units of 2^20 bytes.

    Returns:
        The cells of each non-empty row by row number, and a sentence that names the sheet.
    """
    with translate_read_errors(path) as source:
        sheets = _load_sheets(source, max_megabytes)
    if not sheets:
        raise InputError("has no rows")
    title = next((title for title, rows in sheets.items() if _contains_number(rows)), next(iter(sheets)))
    rows = {number: [_format_value(value, number) for value in values] for number, values in sheets[title].items()}
    ignored_sheets = f", and ignored {len(sheets) - 1} more" if len(sheets) > 1 else ""
    return rows, f"read the sheet {quote_truncated(title)}{ignored_sheets}"


def _load_sheets(path: Path, max_megabytes: int) -> dict[str, _Rows]:
    """Map the title of each visible, non-empty sheet to its rows."""
    sheets: dict[str, _Rows] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > max_megabytes << 20:
                raise InputError(f"exceeds the size limit of {max_megabytes} MB when uncompressed")
        # The warnings concern styles and extensions, which don't affect the values.
        with warnings.catch_warnings(action="ignore"):
            row_pairs = zip(_iterate_rows(path, data_only=True), _iterate_rows(path, data_only=False), strict=True)
            for (title, number, cells), (_, _, formula_cells) in row_pairs:
                if values := _list_values(cells, formula_cells, number):
                    sheets.setdefault(title, {})[number] = values
    except InputError, FileNotFoundError, PermissionError:
        raise
    except Exception as error:  # openpyxl reports a damaged file with whatever its parsers raise.
        raise InputError(f"is not a valid .xlsx workbook ({error})") from error
    return sheets


def _iterate_rows(path: Path, data_only: bool) -> Iterator[tuple[str, int, tuple[Any, ...]]]:
    """Yield the sheet's title, the row's number and its cells. `data_only` gives a formula's result, not its text."""
    cell_count = 0
    with path.open("rb") as file:  # Given a path, openpyxl would require a suffix.
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
        for sheet in workbook.worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # Some writers declare too small a range, which would drop rows.
            for number, cells in enumerate(sheet.iter_rows(), start=1):
                cell_count += len(cells) + 1
                if cell_count > _MAX_CELL_COUNT:
                    raise InputError(f"exceeds the size limit of {_MAX_CELL_COUNT:,} cells")
                yield sheet.title, number, cells


def _list_values(cells: tuple[Any, ...], formula_cells: tuple[Any, ...], row_number: int) -> list[Any]:
    """Return the values of a row, without trailing empty ones."""
    for cell, formula_cell in zip(cells, formula_cells, strict=True):
        # A formula whose result is the empty string has the type `str`.
        if formula_cell.data_type == "f" and cell.value is None and cell.data_type != "str":
            raise InputError(
                f"the formula in {formula_cell.coordinate} has no stored result; recalculate and save the workbook",
                line=row_number,
            )
    values = [cell.value for cell in cells]
    while values and values[-1] in (None, ""):
        values.pop()
    return values


def _contains_number(rows: _Rows) -> bool:
    return any(str(values[-1]).removeprefix("-")[:1].isdigit() for values in rows.values())


def _format_value(value: object, row_number: int) -> str:
    match value:
        case None:
            return ""
        case str():
            return unescape(value)  # The format stores a carriage return as _x000D_.
        case int() | float() if abs(value) >= _MAX_EXACT_NUMBER:
            raise InputError(
                f"{value} may have been rounded, as a numeric cell keeps 15 digits; format the column as text",
                line=row_number,
            )
        case int() | float() if value % 1 == 0:
            return str(int(value))
    return str(value)
