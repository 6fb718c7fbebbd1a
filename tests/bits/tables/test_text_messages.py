import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulewright.errors import InputError

EXAMPLES_TEXT = "text,checksum\nhello,0x1\nworld,0x2\n"
TEXT_FRAGMENTS = [*' ,;|\t"\r\n=x', "# ", "//", "---", "->", "text", "0x1"]
MESSAGE_LISTS = st.lists(st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=4).map("".join), max_size=3, unique=True)


def format_csv(rows, **options):
    stream = io.StringIO()
    csv.writer(stream, **options).writerows(rows)
    return stream.getvalue()


@settings(max_examples=150)
@given(unusual_messages=MESSAGE_LISTS, has_header=st.booleans(), delimiter=st.sampled_from(",;\t"))
def test_messages_written_by_csv_module_are_read_verbatim(read_from_text, unusual_messages, has_header, delimiter):
    messages = [*unusual_messages, "one", "two words", "three", "four", "five"]
    header = [["text", "checksum"]] if has_header else []
    rows = [[message, hex(index)] for index, message in enumerate(messages)]
    queries_text = format_csv([["text"], *([message] for message in messages)], delimiter=delimiter)

    examples_text = format_csv(header + rows, delimiter=delimiter)
    table, queries, _ = read_from_text(examples_text, queries_text if has_header else "")

    assert table.messages == [message.encode() for message in messages]
    assert table.checksums == list(range(len(messages)))
    assert queries == (table.messages if has_header else None)


def test_line_numbers_count_line_breaks_inside_messages(read_from_text):
    assert read_from_text('text,checksum\n"a\nb",0x1\nhello,0x2').table.line_numbers == [2, 4]


@pytest.mark.parametrize(
    "text",
    [
        "hello , 0x1\nhi , 0x2",
        "hello, 0x1\nhi   , 0x2",
        "  hello,0x1\n  hi,0x2",
        "| hello | 0x1 |\n| hi    | 0x2 |",
        "hello -> 0x1\nhi -> 0x2",
        "# captured today\nhello,0x1\n# a note, and more\nhi,0x2",
    ],
)
def test_padding_and_comments_are_not_messages(read_from_text, text):
    assert read_from_text(text).table.messages == [b"hello", b"hi"]


def test_arrow_in_last_column_is_part_of_message(read_from_text):
    assert read_from_text("checksum,text\n0x1,hello\n0x2,key=value").table.messages == [b"hello", b"key=value"]


def test_spaces_inside_quotes_survive_space_delimiter(read_from_text):
    assert read_from_text('"x  y " 0x1\nhello 0x2').table.messages == [b"x  y ", b"hello"]


@pytest.mark.parametrize(
    ("queries_text", "expected"),
    [
        ("hello\ntext\nworld\n", ["hello", "text", "world"]),
        ("hello\n# 1\n---\nOK\n", ["hello", "# 1", "---", "OK"]),
        ("ERROR \n", ["ERROR "]),
        ("x, y\r\nT=25\r\n", ["x, y", "T=25"]),
        ('say,"hi\nthere"\n"hi" there', ['say,"hi', 'there"', '"hi" there']),
        ("text\n", ["text"]),
        ("text\ntext\nhello", ["text", "hello"]),
        ('"text"\nhello', ["text", "hello"]),
        ('"text"\n"hello"', ["hello"]),
        ('hello\n\n""\n', ["hello", ""]),
        ("```\nhello\n```", ["hello"]),
        (",message\n0,hello\n1,# 1 ", ["hello", "# 1 "]),
        ("text,checksum\nhello,\nworld,?", ["hello", "world"]),
    ],
)
def test_every_query_line_is_one_message(read_from_text, queries_text, expected):
    assert read_from_text(EXAMPLES_TEXT, queries_text).queries == [message.encode() for message in expected]


@pytest.mark.parametrize(
    ("examples_text", "queries_text", "message"),
    [
        (EXAMPLES_TEXT, "data\nhello", "line 1: 'data' may be a header or a message"),
        (EXAMPLES_TEXT, "hello,\nworld,", "line 1: must have 1 column"),
        ("x, y,0x1\nhello,0x2\nworld,0x3", "", "line 1: has 3 cells"),
        ("message,crc\n01 02,0x1", "aa bb\ndata\ncc", "line 2: 'data' is not hexadecimal"),
    ],
)
def test_ambiguous_row_is_rejected(read_from_text, examples_text, queries_text, message):
    with pytest.raises(InputError, match=message):
        read_from_text(examples_text, queries_text)
