import zipfile

import openpyxl
import pytest

from rulewright import bits
from rulewright.errors import InputError
from support.bits_tables import list_rows


def write_workbook(path, **rows_by_title):
    workbook = openpyxl.Workbook()
    for title, rows in rows_by_title.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_table_is_found_behind_notes_and_margins(tmp_path):
    rows = [["Run 7"], [], [None, "x", "y", "result"], [None, 1, 2.0, "0x10"], [None, -1, 10**14, str(2**63)]]
    path = write_workbook(tmp_path / "table.xlsx", Notes=[["Measured today"]], Data=rows)
    table, _, description = bits.read_examples(path)
    assert list_rows(table) == [[1, 2, 16], [2**64 - 1, 10**14, 2**63]]
    assert table.line_numbers.tolist() == [4, 5]
    assert description[0] == "Examples: read the sheet 'Data', and ignored 1 more."


def test_text_cells_are_read_verbatim(tmp_path):
    messages = [" x, y ", 'say "hi"', "two\nlines", "# 1", "T=25", "tab\tstop"]
    rows = [[message, index] for index, message in enumerate(messages)]
    examples_path = write_workbook(tmp_path / "upload", Data=rows)
    query_path = write_workbook(tmp_path / "queries.xlsx", Data=[[message] for message in messages])
    table, queries, _ = bits.read_examples(examples_path, query_path)
    assert table.messages == queries == [message.encode() for message in messages]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2], [2, 2**60 + 1]], "line 2: .* may have been rounded"),
        ([[1, 2], [2, 2.5]], "line 2: '2.5' is not an integer"),
        ([[1, 2], ["=A1+1", "=A2*2"]], "line 2: the formula in A2 has no stored result"),
        ([{"XFD": 1}] * 400, "limit of 5,000,000 cells"),
        ([], "has no rows"),
    ],
)
def test_invalid_sheet_is_rejected(tmp_path, rows, message):
    with pytest.raises(InputError, match=f"table.xlsx.*{message}"):
        bits.read_table(write_workbook(tmp_path / "table.xlsx", Data=rows))


def test_damaged_or_oversized_workbook_is_rejected(tmp_path):
    path = tmp_path / "table.xlsx"
    path.write_text("1,2")
    with pytest.raises(InputError, match=r"not a valid \.xlsx workbook"):
        bits.read_table(path)

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(65 << 20))
    with pytest.raises(InputError, match="64 MB when uncompressed"):
        bits.read_table(path)
