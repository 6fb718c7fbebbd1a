import pytest

from rulewright import bits
from rulewright.errors import InputError
from support.bits_tables import list_rows

INDEXED_LAYOUTS = {
    "pandas print": "     x  y  result\n0   10  5      75\n1  200  6    1406",
    "pandas print, shuffled": "     x  y       z\n7   10  5      75\n3  200  6    1406",
    "pandas print, not aligned": "        x   y  z\n7  10  5  75\n3  200  6  1406",
    "pandas, saved twice": ",Unnamed: 0,x,y,z\n0,7,10,5,75\n1,3,200,6,1406",
    "pandas Markdown": "|    |   x | y |    z |\n|---:|--:|--:|--:|\n|  0 |  10 | 5 |   75 |\n|  1 | 200 | 6 | 1406 |",
    "R print": "    x y    z\n4  10 5   75\n9 200 6 1406",
    "R write.table": '"x" "y" "z"\n"4" 10 5 75\n"9" 200 6 1406',
    "R write.table, no quotes": "x y z\n1 10 5 75\n2 200 6 1406",
    "R write.table, commas": "x,y,total\n1,10,5,75\n2,200,6,1406",
    "R write.csv": '"","x","y","z"\n"1",10,5,75\n"2",200,6,1406',
    "number sign": "#,x,y,z\n1,10,5,75\n2,200,6,1406",
}


@pytest.mark.parametrize("layout", INDEXED_LAYOUTS)
def test_unnamed_index_is_ignored_and_reported(read_from_text, layout):
    table, _, description = read_from_text(INDEXED_LAYOUTS[layout])
    assert list_rows(table) == [[10, 5, 75], [200, 6, 1406]]
    assert table.input_names == ("x", "y")
    assert "ignored column" in description[1]


@pytest.mark.parametrize(
    ("first_lines", "expected_names"),
    [
        ("row col address", ("row", "col")),
        ("index key result", ("index", "key")),
        ("no key result", ("no", "key")),
        ("My results", ("a", "b")),
        ("     My results", ("a", "b")),
        pytest.param("       key  result\nindex", ("index", "key"), id="pandas print, named index"),
    ],
)
def test_input_that_counts_rows_is_kept(read_from_text, first_lines, expected_names):
    table = read_from_text(f"{first_lines}\n0 5 5\n1 6 7").table
    assert list_rows(table) == [[0, 5, 5], [1, 6, 7]]
    assert table.input_names == expected_names


@pytest.mark.parametrize(
    ("queries_text", "options", "expected_names"),
    [
        ("1,2", {}, ("x", "y")),
        (",x,y\n0,1,2", {}, ("x", "y")),
        ("0,1,2", {}, ("index", "x", "y")),
        ("index,x,y\n0,1,2", {"max_input_count": 2}, ("x", "y")),
    ],
)
def test_named_index_is_input_if_queries_and_limit_allow(read_from_text, queries_text, options, expected_names):
    table, queries, _ = read_from_text("index,x,y,z\n0,10,5,75\n1,200,6,1406", queries_text, **options)
    assert table.input_names == expected_names
    assert queries[-2:].tolist() == [[1], [2]]


def test_named_index_is_ignored_beside_eight_inputs_or_messages(read_from_text):
    table = read_from_text("row,a,b,c,d,e,f,g,h,out\n1,2,3,4,5,6,7,8,9,10").table
    assert list_rows(table) == [[2, 3, 4, 5, 6, 7, 8, 9, 10]]
    assert read_from_text("index,message,crc\n1,01 02,0x12").table.messages == [b"\1\2"]


@pytest.mark.parametrize(
    "queries_text", ["y,x,result\n2,1,", "y,x,result\n2,1,?", "   y  x\n0  2  1", '"y" "x"\n"1" 2 1', "id,y,x\n9,2,1"]
)
def test_query_columns_are_matched_by_name(read_from_text, queries_text):
    assert read_from_text("x,y,result\n1,2,3", queries_text).queries.tolist() == [[1], [2]]


def test_query_column_in_position_of_another_input_is_rejected(read_from_text):
    with pytest.raises(InputError, match="line 1: the column 'y' is in the position of the input 'x'"):
        read_from_text("x,y,result\n1,2,3", "y,other\n1,2")


@pytest.mark.parametrize(
    ("text", "expected_type"),
    [
        ("data,result\n0x00e656af,0x02b30414\n0x007608cc,0x01621a6b", bits.Table),
        ("bytes,blocks\n0x1000,0x01\n0x2000,0x02", bits.Table),
        ("data,crc\n0x00e656af,0x12\n0x007608cc,0x34", bits.Messages),
        ("data,result\n0x00e6,0x12\n0x007608,0x34", bits.Messages),
        ("message,result\n0x00e6,0x12\n0x0076,0x34", bits.Messages),
        ("text,checksum\n123,0x12\n4567,0x34", bits.Messages),
    ],
)
def test_column_name_alone_does_not_make_integers_into_messages(read_from_text, text, expected_type):
    assert isinstance(read_from_text(text).table, expected_type)
