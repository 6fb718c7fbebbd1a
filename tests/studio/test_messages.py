import pytest

from rulewright.studio._messages import remove_option_hints


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("is a rule table without a pattern; pass it as --rule", "is a rule table without a pattern"),
        (
            "'B3' conflicts with 'B2'; remove one of them, or pass --rule",
            "'B3' conflicts with 'B2'; remove one of them",
        ),
        ("may be hexadecimal; pass --base 16, 10 or 2 for values, or add 0x", "may be hexadecimal; add 0x"),
        ("'zz' is not hexadecimal bytes; for text, pass --messages text", "'zz' is not hexadecimal bytes"),
        ("it needs a bounded grid, such as --grid T100,100", "it needs a bounded grid"),
        ("operations (--only) must name one", "operations must name one"),
        ("cannot parse 'a; b --c'", "cannot parse 'a; b --c'"),
    ],
)
def test_option_hints_are_removed(message, expected):
    assert remove_option_hints(message) == expected
