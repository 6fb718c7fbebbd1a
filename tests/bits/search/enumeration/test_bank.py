import numpy as np
import pytest

from rulewright.bits import Formula, sample_mixed_inputs
from rulewright.bits.formulas import LANE_COUNT, evaluate_term, get_lane_dtype
from rulewright.bits.search import Budget, TermBank
from rulewright.bits.search._grammar import select_operations
from rulewright.bits.search._grammar_presets import make_general_grammar

TERM_COUNT = 3000


@pytest.mark.parametrize("width", [32, 64])
def test_bank_holds_one_term_per_value_vector(rng, width):
    inputs = sample_mixed_inputs(rng, 2, LANE_COUNT, width).astype(get_lane_dtype(width))
    grammar = make_general_grammar(width, len(inputs), select_operations(None))
    budget = Budget(work_units=1 << 20, memory_bytes=1 << 26, rng=rng)

    bank = TermBank(grammar, inputs, TERM_COUNT, budget, drop_constants=False)

    assert len(bank) == TERM_COUNT
    assert len(np.unique(bank.values, axis=0)) == TERM_COUNT
    expected_values = [evaluate_term(bank.get_term(index), inputs, width) for index in range(TERM_COUNT)]
    np.testing.assert_array_equal(bank.values, expected_values)
    for text in ("~a", "-b", "a - b", "a * a"):
        value_vector = Formula.parse(text, width, "ab")(*inputs)
        assert (bank.values == value_vector).all(axis=1).any(), f"{text} is missing from the bank"
