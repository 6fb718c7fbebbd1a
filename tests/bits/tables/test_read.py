import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulewright.errors import InputError
from support.bits_tables import list_rows

EXPECTED_ROWS = [[1, 2, 3], [255, 1000, 1234567], [4294967295, 0, 10]]
LAYOUTS = {
    "bare CSV": "1,2,3\n255,1000,1234567\n4294967295,0,10",
    "European spreadsheet": "\ufeffa;b;c\r\n1;2;3\r\n;;\r\n255;1.000;1.234.567\r\n-1;0;10\r\n",
    "title and prefixes": "Run 7\n\nA\tB\tResult\n0x1\t0b10\t3\n0XFF\t0x3e8\t1234567\n0xffffFFFF\t0\t0xA\n",
    "aligned columns": "  x   y   z\n  1   2   3\n# a note\n255 1000 1234567\n−1 0 10.0\n",
    "index column": ',a,b,c\n0,1,2,3\n1,255,"1,000","1,234,567"\n2,-1,0,10',
    "Markdown": "| a | b | c |\n|---|---|---|\n| 1 | 2 | 3 |\n| 255 | 1_000 | 1234567 |\n| -1 | 0 | 10 |",
    "arrows": "1, 2 -> 3\r255, 1000 -> 1234567\r-1, 0 -> 10",
    "code fence, output first": "```\nResult,x,y\n3,1,2\n1234567,255,1000\n10,-1,0\n```",
    "header ending in a hex digit": "x,y,f\n1,2,3\n255,1000,1234567\n-1,0,10",
    "exponents": "1.0e+00 2.000e+00 3e+00\n2.55E+02 1e+03 1.234567e+06\n-1.0e0 0.0e+00 10.000000",
    "SMT-LIB literals": "#x1 #b10 #x3\n255 1000 1234567\n-1 0 10",
    "repeated header": "My rule,,\na,b,c,\n1,2,3,\n255,1000,1234567,\na,b,c,\n-1,0,10,",
}
TEXT_FRAGMENTS = [*'1,;\t \n"-ax.|=?', "0x", "ff", "\n1,2", "message", "²"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_same_rows(read_from_text, layout):
    table = read_from_text(LAYOUTS[layout]).table
    assert list_rows(table) == EXPECTED_ROWS
    assert table.width == 32


def test_base_16_reads_hex_without_prefix(read_from_text):
    table = read_from_text("a,b,c\n01,02,03\nff,3E8,12d687\nFFFFFFFF,0,a", base=16).table
    assert list_rows(table) == EXPECTED_ROWS


def test_single_query_column_skips_title_and_header(read_from_text):
    assert read_from_text("key,hash\n1,2", "Questions\nKey\n10\n11").queries.tolist() == [[10, 11]]


def test_mistyped_first_query_is_not_treated_as_header(read_from_text):
    with pytest.raises(InputError, match="line 2: 'l0' is not an integer"):
        read_from_text("key,hash\n1,2", "key\nl0\n11")


@pytest.mark.parametrize(
    ("queries_text", "expected"), [("b\nc\n10", [11, 12, 16]), ("a\nb\na\n10", [11, 10, 16]), ("ff\nb", [255, 11])]
)
def test_hex_letters_in_queries_are_not_titles(read_from_text, queries_text, expected):
    assert read_from_text("1,2", queries_text, base=16).queries.tolist() == [expected]


def test_description_reports_columns_and_ignored_content(read_from_text):
    examples_text = "Run 7\n,out,w,h\n0,6,2,3\n# 1,20,4,5\n2,42,6,7\n"
    assert read_from_text(examples_text, "h,w\n1,2").description == [
        "Examples: 2 rows of integers below the header on line 2; "
        "a = column 3 'w', b = column 4 'h', output = column 2 'out'.",
        "Examples: ignored column 1 (a row index, or blank).",
        "Examples: ignored lines 1, 4 (titles, comments or blank).",
        "Queries: 1 row of integers below the header on line 1; a = column 2 'w', b = column 1 'h'.",
    ]


def test_inferred_width_fits_examples_and_queries(read_from_text):
    assert read_from_text("1,2,3", "4,5").table.width == 8

    table, queries, _ = read_from_text("x,y,z\n1,2,3", "Y,X\n-1,300")
    assert table.width == 16
    assert queries.tolist() == [[300], [-1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,5,6\n1,2,4", "lines 1 and 3 have the same inputs"),
        ("1,2,3\n4.29E+09,5,6", "line 2: '4.29E\\+09' was rounded"),
        ("1,1.23457e+06", "line 1.*6 of its 7 digits"),
        ("1,2\n2,4e+09", "line 2.*1 of its 10 digits"),
        ("1,9.007199254740992000e+15", "line 1.*2\\^53"),
        ("1,1.25e+01", "not an integer"),
        ("1,1.0e+999999", "not an integer"),
        ("1;2;3\n4,29E+09;5;6", "line 2.*rounded"),
        ("12345678901234500000,1\n98765432109876000,2\n11223344556677800000,3", "15 digits"),
        ("a,b,c\n10,1f,3", "line 2.*--base 16"),
        ("0010,0020,0030", "--base"),
        ("1,2,3\n4,5\n6,7,8", "line 2: has 2 values"),
        ("1,2\n4,5,6\n6,7,8", "line 1: has 2 values"),
        ("1,2,x3\n4,5,6", "line 1"),
        ("1,,3\n4,5,6", "line 1: '' is not"),
        ("1;2;1.234\n4;5;6", "fraction"),
        ("a,b,c\n#DIV/0!,2,3\n4,5,6", "line 2"),
        ("a,b,c\n1,2,\n4,5,", "line 1: has 3 cells, but the rows below have values in 2"),
        ("1,2,3.5", "not an integer"),
        ("1,2,3,4,5,6,7,8,9,10", "2 to 9 columns .* got 10$"),
        ("1\n2", "2 to 9 columns .* got 1$"),
        ("a,b,c", "no rows"),
        ("", "no rows"),
        (f"1,2,{2**64}", "line 1.*64 bits"),
        ("1\0,\0", "UTF-16.*save it as CSV UTF-8"),
    ],
)
def test_invalid_or_ambiguous_table_raises_input_error(read_from_text, text, message):
    with pytest.raises(InputError, match=message):
        read_from_text(text)


@settings(max_examples=150)
@given(fragments=st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=20))
def test_arbitrary_text_gives_table_or_error_naming_file(read_from_text, fragments):
    try:
        table, _, _ = read_from_text("".join(fragments), "".join(fragments[::2]))
    except InputError as error:
        assert error.file
    else:
        assert len(table) > 0
