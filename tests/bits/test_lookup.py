import pytest

from rulewright import bits
from rulewright.bits._lookup import LOOKUP_METHODS

WIDTH = 32
EXAMPLE_COUNT = 999


@pytest.mark.parametrize(
    ("method", "formula", "expected_accuracy"),
    [
        ("vote with 2 below", "a ^ b << 2", 1),
        ("vote with 1 above", "a & b >> 1", 1),
        ("vote with 1 below", "a ^ b << 2", 0),
        ("nearest example", "a ^ b", 0),
    ],
)
def test_lookup_is_exact_only_when_its_window_covers_the_rule(rng, method, formula, expected_accuracy):
    inputs = bits.sample_uniform_inputs(rng, 2, 1100, WIDTH)
    outputs = bits.Formula.parse(formula, WIDTH, "ab")(*inputs)
    queries = inputs[:, EXAMPLE_COUNT:]
    predictions, _ = LOOKUP_METHODS[method](inputs[:, :EXAMPLE_COUNT], outputs[:EXAMPLE_COUNT], queries, WIDTH)
    assert (predictions == outputs[EXAMPLE_COUNT:]).mean() == expected_accuracy
