"""Tables that have no width, or whose inputs cover only a part of those that are queried."""

import numpy as np
import pytest

from rulewright import bits
from rulewright.bits import Table, sample_uniform_inputs
from support.bits_search import LONG_TIMEOUT_SECONDS, make_rows


def solve_function(function, inputs, width=None):
    return bits.solve(Table.of([(a, function(a)) for a in inputs], width), seconds=LONG_TIMEOUT_SECONDS)


@pytest.mark.parametrize(
    ("function", "inputs", "width"),
    [
        pytest.param(lambda a: a * a, range(1, 16), None, id="square"),
        pytest.param(lambda a: a * 9 // 5 + 32, range(101), None, id="quotient"),
        pytest.param(lambda a: a * (a + 1) * (a + 2) // 6, range(1, 21), None, id="polynomial-quotient"),
        pytest.param(lambda a: a + 7 & ~7, range(1, 21), 32, id="negative-mask"),
        pytest.param(lambda a: a & a - 1, range(1, 21), None, id="negative-addend"),
        pytest.param(lambda a: a + 5, range(251), None, id="inputs-fill-a-byte"),
        pytest.param(abs, range(-100, 201), None, id="signed-inputs"),
        pytest.param(lambda a: (a * 1103515245 + 12345) % 2**31, range(1, 21), None, id="modulus-last"),
    ],
)
def test_formula_is_right_beyond_the_rows(function, inputs, width):
    queries = [25, 30, 100, 253, 1000, 100_000]

    solution = solve_function(function, inputs, width)
    answers = solution.answer_queries([queries])

    assert solution.found
    assert answers.values.tolist() == list(map(function, queries))
    assert answers.sure[:3].all()


@pytest.mark.parametrize(
    ("function", "width"),
    [(lambda a: a * 37 % 256, 8), (lambda a: (a * 1103515245 + 12345) % 2**32, 32)],
)
def test_rows_that_wrap_set_the_width(function, width):
    solution = solve_function(function, range(1, 21))

    assert solution.found
    assert solution.formula.width == width
    assert solution.formula(200) == function(200)


def test_words_that_cannot_overflow_keep_their_width(rng):
    rows = make_rows("a & b", rng, row_count=200, width=16, sample_inputs=sample_uniform_inputs)
    assert bits.solve(Table.of(rows)).formula.width == 16


@pytest.mark.parametrize(
    ("function", "inputs", "query"),
    [
        pytest.param(lambda a: a * a, range(1, 16), 2**40, id="overflow"),
        pytest.param(lambda a: (a - 32) * 5 // 9, range(32, 213), 0, id="negative-dividend"),
        pytest.param(lambda a: a + 5, range(2**20 + 12345, 2**32, 76543211), 2**32 - 1, id="carry-out-of-word"),
        pytest.param(lambda a: 5040 // a, range(1, 21), 0, id="zero-divisor"),
    ],
)
def test_answer_that_no_row_determines_is_marked(function, inputs, query):
    solution = solve_function(function, inputs)

    assert solution.found
    assert solution.answer_queries([[inputs[3], query]]).sure.tolist() == [True, False]


def compute_xorshift32(state):
    state ^= state << 13 & 0xFFFFFFFF
    state ^= state >> 17
    return state ^ state << 5 & 0xFFFFFFFF


@pytest.mark.parametrize("function", [compute_xorshift32, lambda a: a & 16], ids=["xorshift32", "highest-bit"])
def test_formula_that_depends_on_higher_input_bits_is_right_or_undecided(function):
    solution = solve_function(function, range(1, 21))
    answers = solution.answer_queries([[32]])

    assert solution.status == "undecided" or answers.values[0] == function(32)
    assert not answers.sure[0] or answers.values[0] == function(32)


def test_sparse_rows_are_undecided():
    rows = [(2**bit, 2 ** (bit * 7 % 31), 2**bit + 3 * 2 ** (bit * 7 % 31)) for bit in range(30)]

    solution = bits.solve(Table.of(rows, 32))

    assert solution.status == "undecided"
    assert any("more set bits" in line for line in solution.format_details())


def test_query_between_rows_at_a_threshold_is_marked():
    solution = solve_function(lambda a: a * 3 if a < 537 else a ^ 77, [*range(1, 500, 3), *range(600, 999, 3)])
    assert solution.answer_queries([[400, 550, 700]]).sure.tolist() == [True, False, True]


def test_few_equal_outputs_are_undecided(rng):
    inputs = sample_uniform_inputs(rng, 1, 20, 32)[0]
    assert bits.solve(Table.of(np.column_stack([inputs, np.zeros_like(inputs)]))).status == "undecided"
