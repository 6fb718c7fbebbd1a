import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulewright.bits import Formula
from rulewright.errors import InputError

TOKENS = [*"ab()+-~?:,;=<1 ", "min", "if", "else", "0x", "<<", "é", "09", "t"]


@given(st.lists(st.sampled_from(TOKENS), max_size=12))
def test_arbitrary_text_round_trips_or_raises_input_error(tokens):
    try:
        formula = Formula.parse("".join(tokens), 8)
    except InputError as error:
        assert str(error)
    else:
        assert Formula.parse(str(formula), 8).term is formula.term


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("(" * 10_001 + "a", "column 10001: .* nested at most 10,000 deep", id="too deep"),
        pytest.param("a+" * 20_000 + "a", "at most 20,000 characters, got 40,001", id="too long"),
        ("a + 0x100000000", "at most 4294967295 to fit 32 bits, got '0x100000000'"),
        ("a < b < c", "chained comparisons"),
        ("f(a)", "unknown function 'f'"),
        ("min(a)", "arguments to min must be 2, got 1"),
    ],
)
def test_invalid_formula_raises_input_error(text, message):
    with pytest.raises(InputError, match=message):
        Formula.parse(text)
