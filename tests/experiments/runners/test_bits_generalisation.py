import pytest

from rulewright import bits
from rulewright.experiments.runners.bits_generalisation import count_errors, sample_task


@pytest.mark.parametrize(("width", "is_right"), [(8, False), (None, True)])
def test_typed_task_detects_wrapping(width, is_right):
    formula = bits.Formula.parse("a * a", 64)
    table, test_inputs = sample_task(formula, "consecutive", row_count=15, seed=0)
    rows = list(zip(table.inputs[0], table.outputs, strict=True))

    solution = bits.solve(bits.Table.of(rows, width))

    assert (count_errors(solution, formula, test_inputs) == 0) == is_right
