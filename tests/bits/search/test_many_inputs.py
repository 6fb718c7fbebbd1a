import pytest

from rulewright import bits
from rulewright.bits.search import Budget, RowSet
from rulewright.bits.search._grammar import select_operations
from rulewright.bits.search.strategies._separable import solve_separable
from support.bits_search import LONG_TIMEOUT_SECONDS, assert_formula_matches, make_table


@pytest.mark.parametrize(
    ("text", "row_count"),
    [
        ("(a & b) + (c ^ d) + (e | f) + g * h", 40),
        ("(a & b) + (c ^ d) * e + (f >> 3)", 200),
        ("(a + b) ^ (c * d) ^ rotl(e, 5) ^ (f - g) ^ h", 200),
        ("((a + b) & c) ^ min(d, e)", 200),
    ],
)
def test_separable_table_gives_its_parts_in_their_shortest_form(rng, text, row_count):
    rows = RowSet.from_table(make_table(text, rng, row_count, sample_inputs=bits.sample_uniform_inputs))
    expected = bits.Formula.parse(text)

    (term,) = solve_separable(select_operations(None), rows, Budget(1 << 23, 1 << 28, rng))

    formula = bits.Formula(term, 32, expected.input_names)
    assert_formula_matches(formula, text, rng)
    assert formula.description_length <= expected.description_length + 2


def test_table_reports_the_inputs_that_do_not_matter(rng):
    text = "(c ^ 0x5bd1e995) * f + h"
    solution = bits.solve(make_table(text, rng, 200), seconds=LONG_TIMEOUT_SECONDS)
    assert solution.found
    assert solution.unused_inputs == ["a", "b", "d", "e", "g"]
    assert_formula_matches(solution.formula, text, rng)


def test_oracle_is_split_into_nested_parts(rng):
    def compute_output(a, b, c, d, e, f, g, h):
        return (a + b) * (c ^ d) + max(e, f) + (h ^ h >> 7)

    solution = bits.solve_with_oracle(compute_output, 8, seconds=LONG_TIMEOUT_SECONDS, megabytes=300)

    assert solution.found
    assert solution.unused_inputs == ["g"]
    assert_formula_matches(solution.formula, "(a + b) * (c ^ d) + max(e, f) + (h ^ h >> 7)", rng)
