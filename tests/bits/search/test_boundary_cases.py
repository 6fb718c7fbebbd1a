"""Tables that lack the rows at a boundary of their formula."""

import pytest

from rulewright import bits
from support.bits_search import LONG_TIMEOUT_SECONDS

INPUTS = [9, 11, 17, 20, 26, 31, 35, 41, 47, 52, 55, 61, 66, 70, 77, 81, 84, 92, 95, 99]
WORDS = [0x9E3779B1 * index % 2**32 for index in range(1, 21)]


def solve_function(function, inputs):
    return bits.solve(bits.Table.of([(a, function(a)) for a in inputs]), seconds=LONG_TIMEOUT_SECONDS)


@pytest.mark.parametrize(
    ("function", "inputs", "description"),
    [
        pytest.param(lambda a: a + 63 & -64, WORDS, "exact multiple", id="round-up"),
        pytest.param(lambda a: abs(a * 2 - 15), INPUTS, "output is negative", id="negative-output"),
        pytest.param(lambda a: abs(a * 2 - 15), range(1, 16), "compared is negative", id="negative-operand"),
        pytest.param(lambda a: a * 107 // 100, INPUTS, "percentage", id="percentage"),
    ],
)
def test_missing_boundary_is_undecided_and_names_a_deciding_input(function, inputs, description):
    solution = solve_function(function, inputs)

    assert solution.status == "undecided"
    ((deciding_input,),) = [case.inputs for case in solution.untested_cases if description in case.description]
    assert solution.formula(deciding_input) != function(deciding_input)
    assert not solution.answer_queries([[deciding_input]]).sure[0]


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        pytest.param(lambda a: (a | 63) + 1, [*WORDS, 0x12345640], id="exact-multiple"),
        pytest.param(lambda a: a * 2 - 15, range(10, 210, 10), id="evenly-spaced"),
        pytest.param(lambda a: a - 1900, [1920 + a for a in INPUTS], id="far-from-zero"),
        pytest.param(lambda a: a + a // 15, [*INPUTS, 29], id="not-a-percentage"),
    ],
)
def test_covered_or_implausible_boundary_is_not_reported(function, inputs):
    solution = solve_function(function, inputs)

    assert solution.missed_rows == []
    assert solution.untested_cases == ()
