import pytest

from rulewright import bits
from rulewright.errors import InputError

VALUES = [41, 18467, 6334, 26500]


@pytest.mark.parametrize(
    "text",
    [
        "41\n18467\n6334\n26500\n",
        "\ufeffOutputs of run 7\r\n\r\nvalue\r\n0x29\r\n18467\r\n# a comment\r\n6334\r\n26500",
        "n;result\n1;41\n2;18467\n3;6334\n4;26500",
        ",value\n0,41\n1,18467\n2,6334\n3,26500",
        "previous,result\n41,18467\n18467,6334\n6334,26500",
        "x[0] = 41\nx[1] = 18467\nx[2] = 6334\nx[3] = 26500",
        "rand() = 41\nrand() = 18467\nrand() = 6334\nrand() = 26500",
        "0.0,41.0\n1.0,18467.0\n2.0,6334.0\n3.0,26500.0",
        "0: 41\n1: 18467\n2: 6334\n3: 26500",
        "41 18467 6334 26500",
        "41, 18467,\n6334, 26500",
        "41,\n18467,\n6334,\n26500,\n",
        "[41, 18467, 6334, 26500]\n",
        "[\n  41,\n  18467,\n  6334,\n  26500\n]",
        "array([   41, 18467,\n        6334, 26500], dtype=uint32)",
        "int values[] = {41, 18467, 6334, 26500};",
    ],
)
def test_layouts_give_the_same_values(text):
    assert bits.parse_sequence(text).values == VALUES


def test_string_of_bits_is_split():
    assert bits.parse_sequence("0110" * 8).values == [0, 1, 1, 0] * 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no rows"),
        ("[]", "has no values"),
        ("0,41\n1,18467\n3,6334", "line 3: the first of two columns must count the rows"),
        ("1 2 3 4\n5 6 7 8", "got 4 columns"),
        ("18,467\n6,334\n26,500", "thousands separators"),
        ("[1, 2,\n3, 4.5]", "line 2: '4.5' is not an integer"),
        ("12\n1f\n33", "line 2: '1f' may be hexadecimal"),
    ],
)
def test_ambiguous_text_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        bits.parse_sequence(text)
