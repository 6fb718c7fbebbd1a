import pytest

from rulewright import bits
from rulewright.bits.search import Budget, RowSet
from rulewright.bits.search.strategies._inner_constants import solve_inner_constants
from rulewright.bits.search.strategies._scaled_sums import solve_scaled_sums
from support.bits_search import LONG_TIMEOUT_SECONDS, make_table


@pytest.mark.parametrize(
    ("generate_terms", "text", "width"),
    [
        (solve_scaled_sums, "(a * 77 + b * 150 + c * 29) >> 8", 32),
        (solve_scaled_sums, "(a * 0x9e3779b97f4a7c15 - b * 31) >> 40 & 0xffff", 64),
        (solve_scaled_sums, "a * 0x9e3779b1 / 1000000", 32),
        (solve_scaled_sums, "(a * b + 0x6e0311c1) / 7", 32),
        (solve_inner_constants, "(sar(a, 1) - (c | 0x6e0311c1)) >> 1", 32),
        (solve_inner_constants, "((a & 0x6e0311c1d2f3a457) + b) / 7", 64),
        (solve_inner_constants, "(a ^ 0x6e0311c1) >> (b & 31)", 32),
    ],
)
def test_constants_under_a_shift_or_division_are_solved(rng, generate_terms, text, width):
    rows, test_rows = (RowSet.from_table(make_table(text, rng, row_count, width)) for row_count in (200, 5000))
    assert test_rows.filter_matching_terms(list(generate_terms(rows, Budget(1 << 23, 0, rng))))


def test_addend_whose_low_bits_are_open_is_undecided_and_marks_the_answers_that_it_changes(rng):
    text = "(a * 123457 + b * 31 + 0x51234567) >> 16"
    queries = bits.sample_uniform_inputs(rng, 2, 5000, 32)

    solution = bits.solve(make_table(text, rng, 100, 32, bits.sample_uniform_inputs), seconds=LONG_TIMEOUT_SECONDS)
    answers = solution.answer_queries(queries)

    assert solution.status == "undecided"
    assert answers.sure.mean() > 0.9
    assert (answers.values == bits.Formula.parse(text)(*queries))[answers.sure].all()
