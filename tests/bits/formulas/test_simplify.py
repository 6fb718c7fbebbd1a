import pytest

from rulewright.bits import Formula, sample_mixed_inputs
from rulewright.bits.formulas import simplify_term
from support.formulas import INPUT_NAMES, TEST_WIDTHS, make_test_formulas


@pytest.mark.parametrize("width", TEST_WIDTHS)
def test_simplification_preserves_outputs(rng, width):
    inputs = sample_mixed_inputs(rng, 3, 60, width)
    for formula in make_test_formulas(rng, width, random_count=100):
        simplified = Formula(simplify_term(formula.term, width), width, INPUT_NAMES)
        assert simplified(*inputs).tolist() == formula(*inputs).tolist(), formula


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + b * a", "a * b + 1"),
        ("a * 3 + a", "a * 4"),
        ("a + -b", "a - b"),
        ("a + -3", "a - 3"),
        ("a ^ 5 ^ 3", "a ^ 6"),
        ("a & ones", "a"),
        ("a < b ? 0 : 1", "b <= a"),
        ("slt(a, b) ? b : a", "smax(a, b)"),
    ],
)
def test_simplification_applies_identity(text, expected):
    assert simplify_term(Formula.parse(text).term, 32) is Formula.parse(expected).term
