import random

import numpy as np
import pytest

from rulewright.bits.formulas import evaluate_term, make_variable
from rulewright.bits.simplifier import count_operators
from rulewright.bits.simplifier._bitwise import build_bitwise_term, compute_formula_length, get_full_table


@pytest.mark.parametrize("variable_count", [2, 3, 4, 5, 6])
def test_formula_computes_its_truth_table(variable_count):
    rng = random.Random(variable_count)
    rows = np.arange(2**variable_count)
    inputs = np.array([rows >> index & 1 for index in range(variable_count)])
    for _ in range(20):
        table = rng.randrange(1, get_full_table(variable_count))
        term = build_bitwise_term(table, list(map(make_variable, range(variable_count))))
        assert (evaluate_term(term, inputs, 8) & 1).tolist() == [table >> row & 1 for row in rows.tolist()]
        assert count_operators(term, 8) == compute_formula_length(table, variable_count)
