import gzip
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulewright import InputError, life
from rulewright.life import Box
from support.life_patterns import GLIDER_CELLS, GLIDER_RLE

GLIDER_TEXTS = [
    # RLE
    "#N Glider\nx = 3, y = 3, rule = B3/S23\nbo$2bo$3o!\nAnything after the end.",
    GLIDER_RLE,
    "bo$2bo$\n3\no",
    "My glider\n\n  X=3; Y=3; RULE=b3/s23;\n\nBO$2BO$3O!",
    "x = 99, y = 1\n.A$2.A$\n#C a comment\n3A!",
    "#r 23/3\nbo$2bo$3o!",
    # Plaintext
    "!Name: Glider\n!\n.O\n..O\nOOO\n",
    "A glider\n\t.*.\n\t..*\n\t***  \n",
    ".o.\n..o\nooo",
    # Life 1.05, Life 1.06 and macrocell
    "#Life 1.05\n#D text\n#N\n#P -1 -1\n.*\n..*\n#P -1 1\n***",
    "#Life 1.06\n0 -1\n1 0\n\n-1 1\n0\t1\n1, 1\n1 1\n",
    "[M2] (golly 2.0)\n#R B3/S23\n$$..*$...*$.***$\n4 0 0 0 1\n",
]
ENCODERS = {
    "lf": str.encode,
    "crlf-with-bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}
# Each of the 49 nodes has four copies of the previous one, for 4^49 live cells.


@pytest.mark.parametrize("text", GLIDER_TEXTS)
@pytest.mark.parametrize("encoding", ENCODERS)
def test_read_detects_format_from_content(tmp_path, text, encoding):
    path = tmp_path / "pattern"
    path.write_bytes(ENCODERS[encoding](text))
    assert life.read(path).to_array().tolist() == GLIDER_CELLS


def test_plaintext_blank_line_is_empty_row():
    assert life.parse("!Name: two\nOO\n\nO.\n").to_array().tolist() == [[1, 1], [0, 0], [1, 0]]


def test_cxrle_comment_sets_position_and_generation():
    pattern = life.parse("#CXRLE Pos=-5,1377 Gen=3480106827776\nx = 3, y = 1\n3o!")
    assert pattern.box == Box(left=-5, top=1377, width=3, height=1)
    assert pattern.generation == 3480106827776


def test_rule_override_centres_pattern_on_its_grid():
    assert life.parse("x = 8, y = 1\n8o!", "B3/S23:T8,8").box == Box(left=-4, top=0, width=8, height=1)


def test_keep_grid_overrides_only_rule():
    pattern = life.parse("x = 1, y = 1, rule = Other:T8,8\no!", "B2/S", keep_grid=True)
    assert str(pattern.rule) == "B2/S:T8,8"


def test_grid_override_keeps_declared_rule():
    pattern = life.parse("x = 1, y = 1, rule = B2/S:T8,8\no!", grid="P5,6")
    assert str(pattern.rule) == "B2/S:P5,6"


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "contains no pattern"),
        ("Dear reader,\nthis is a letter.", "line 1.*not the start"),
        ("x = 3, y = 3\nbo$\n2b?$3o!", r"line 3: '\?'"),
        ("x = 3, y = 3\nbo$2bo$3", "truncated"),
        ("x = 3, y = 3, rule = B3/S23\n", "truncated"),
        ("x = three\no!", "line 1: the header"),
        ("#C\nx = 1, y = 1, rule = NoSuchRule\nA!", "line 2: rule 'NoSuchRule'"),
        ("x = 1, y = 1\nC!", "got state 3"),
        ("x = 9, y = 1, rule = B3/S23:T8,8\n9o!", "larger than the grid"),
        ("99999999999o!", "too many to hold"),
        ("9" * 30 + "bo!", "beyond the limit"),
        (".O.\n.?O\nOOO", "line 2"),
        ("?O.\n..O\nOOO", "line 1"),
        ("#Life 1.06\n0 0\n1\n", "line 3"),
        ("[M2]\n*$\n4 1 2 0 0", "line 3.*inconsistent"),
        ("[M2]\n*$\n**$\n4 1 0 0 0", "truncated"),
    ],
)
def test_parse_rejects_malformed_pattern(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        life.parse(text)


@settings(max_examples=500)
@given(
    text=st.sampled_from(GLIDER_TEXTS),
    offset=st.integers(0, 60),
    deleted_count=st.integers(0, 3),
    inserted_text=st.text("bo$!.*OA0129 \n#x=-,pP[é", max_size=3),
)
def test_corrupted_text_parses_or_raises_input_error(text, offset, deleted_count, inserted_text):
    corrupted_text = text[:offset] + inserted_text + text[offset + deleted_count :]
    with suppress(InputError):
        pattern = life.parse(corrupted_text)
        assert life.parse(life.to_rle(pattern)).has_same_cells(pattern)
