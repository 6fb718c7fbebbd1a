import sys

import numpy as np
import pytest

from rulewright import bits
from rulewright.bits import Table, sample_mixed_inputs, sample_uniform_inputs
from rulewright.bits.search import _oracle, _oracle_search, _oracle_survey
from rulewright.bits.search._oracle_boundaries import find_boundaries
from rulewright.errors import InputError
from support.bits_search import LONG_TIMEOUT_SECONDS

MASK = 2**32 - 1

UPPER_SCRIPT = """
import sys

for value in map(int, sys.stdin):
    print(value - 32 if 97 <= value <= 122 else value)
"""


def convert_to_upper(a):
    return a - 32 if 97 <= a <= 122 else a


def convert_to_lower(a):
    return a + 32 if 65 <= a <= 90 else a


def run_search(oracle, start, **options):
    return bits.solve_with_oracle(oracle, start, seconds=LONG_TIMEOUT_SECONDS, **options)


def assert_solution_matches(solution, function, rng):
    """Compare on random inputs, on ASCII, and on the neighbours of the constants in the source of `function`."""
    input_count = function.__code__.co_argcount
    constants = [0, *(value for value in function.__code__.co_consts if type(value) is int)]
    shape = (input_count, 2000)
    near_inputs = (rng.choice(constants, shape) + rng.integers(-2, 3, shape)) & MASK
    inputs = np.hstack(
        [sample_mixed_inputs(rng, *shape, 32).astype(np.int64), rng.integers(128, size=shape), near_inputs]
    )
    expected = [int(function(*row)) & MASK for row in inputs.T.tolist()]
    assert solution.found
    np.testing.assert_array_equal(solution.formula(*inputs), expected, err_msg=str(solution.formula))


@pytest.fixture
def short_survey(monkeypatch):
    """Sweep only to 1,024, which makes a search several times cheaper."""
    monkeypatch.setattr(_oracle_survey, "_MAX_LEVEL", 10)


@pytest.mark.usefixtures("short_survey")
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    "function",
    [
        pytest.param(convert_to_upper, id="upper"),
        pytest.param(convert_to_lower, id="lower"),
        pytest.param(lambda a: a & 0x7FFFFFFF == 0x7F800000, id="infinite"),
        pytest.param(lambda a: 0xD800 <= a <= 0xDFFF, id="surrogate"),
        pytest.param(lambda a: 1234567 <= a <= 7654321, id="arbitrary bounds"),
        pytest.param(lambda a: 9 <= a <= 13 or a == 32, id="union"),
    ],
)
def test_range_tests_of_one_input(rng, function, seed):
    assert_solution_matches(run_search(function, 1, seed=seed), function, rng)


@pytest.mark.usefixtures("short_survey")
@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda a, b: 48 <= a <= 57 and 65 <= b <= 90, id="conjunction"),
        pytest.param(lambda a, b: convert_to_lower(a) - convert_to_lower(b), id="case-insensitive difference"),
        pytest.param(lambda a, b: a * b if 500 <= a <= 600 else a ^ b, id="rare branch"),
    ],
)
def test_range_tests_of_two_inputs(rng, function):
    assert_solution_matches(run_search(function, 2), function, rng)


@pytest.mark.usefixtures("short_survey")
@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda a, b: 0xDEAD if a == 0 else a * b + 1, id="zero"),
        pytest.param(lambda a, b: 1 if b == 2**31 else a ^ b, id="signed-minimum"),
        pytest.param(lambda a, b: b if a >= 2**31 else a - b, id="negative"),
        pytest.param(lambda a, b: a if a < 0x12345678 else b, id="threshold"),
    ],
)
def test_oracle_reveals_cases_missing_from_uniform_rows(rng, function):
    inputs = sample_uniform_inputs(rng, 2, 50, 32).T.tolist()
    table = Table.of([(a, b, function(a, b) & MASK) for a, b in inputs], 32)

    assert_solution_matches(run_search(function, table), function, rng)


def test_constants_of_a_refuted_formula_are_varied_by_one():
    term = bits.Formula.parse("1000 / a + 7").term

    variants = set(_oracle_search._vary_constants([term], 32))

    expected_texts = ["999 / a + 7", "1001 / a + 7", "1000 / a + 6", "1000 / a + 8"]
    assert variants == {bits.Formula.parse(text).term for text in expected_texts}


def test_coverage_describes_the_queries():
    queried_values = []

    def compute_output(a):
        queried_values.append(a)
        return 7 if a == 54321 else a

    solution = run_search(compute_output, 1)

    coverage = solution.coverage
    assert solution.found
    assert solution.formula([54320, 54321]).tolist() == [54320, 7]
    assert coverage.query_count == len(queried_values) == len(set(queried_values)) == len(solution.table)
    assert (coverage.sweep_limit, coverage.significant_bits, coverage.run_radius) == (2**16, 12, 128)
    expected_values = {*range(2**16), 0x7FC00000, 0xFF7FFFFF}
    expected_values |= {2**exponent + offset for exponent in range(8, 32) for offset in range(-128, 129)}
    expected_values |= {sign * (value << 9) & MASK for value in range(2**12) for sign in (1, -1)}
    assert expected_values <= set(queried_values)
    assert "every value below 65,536" in "\n".join(solution.format_details())


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(convert_to_upper, id="upper"),
        pytest.param(lambda a: 0xD800 <= a <= 0xDFFF, id="surrogate"),
        pytest.param(lambda a, b: convert_to_lower(a) == convert_to_lower(b), id="case-insensitive equality"),
    ],
)
def test_unaffordable_stages_are_skipped_and_not_reported(monkeypatch, rng, function):
    monkeypatch.setattr(_oracle, "_SURVEY_TIME_FRACTION", 0)

    solution = run_search(function, function.__code__.co_argcount)

    assert_solution_matches(solution, function, rng)
    assert (solution.coverage.sweep_limit, solution.coverage.significant_bits) == (128, 0)


@pytest.mark.usefixtures("short_survey")
def test_formula_that_misses_one_query_is_not_found():
    solution = bits.solve_with_oracle(lambda a: a + (a == 777), 1, operations=["add"], seconds=0.3)

    assert solution.status == "none"
    assert 777 in solution.table.inputs[0, solution.missed_rows]


@pytest.mark.usefixtures("short_survey")
def test_constant_outputs_are_conclusive_only_if_exhaustive():
    assert run_search(lambda a: a == 0x12345678, 1).status == "undecided"
    assert run_search(lambda _: 0, 1, width=8).found


@pytest.mark.usefixtures("short_survey")
def test_special_case_found_by_chance_is_undecided_unless_given():
    assert run_search(lambda a: a == 0x12345678, 1, queries=[[0x12345678]]).found
    large_values = []

    def detect_first_arbitrary_value(a):
        if not large_values and 10 < a.bit_count() < 22:
            large_values.append(a)
        return a in large_values

    solution = run_search(detect_first_arbitrary_value, 1)
    assert (solution.status, solution.missed_rows) == ("undecided", [])


@pytest.mark.usefixtures("short_survey")
def test_oracle_may_raise_arithmetic_error():
    solution = run_search(lambda a, b: a // b + 1, 2, width=16)

    assert str(solution.formula) == "(a / b) + 1"


@pytest.mark.usefixtures("short_survey")
def test_default_width_does_not_wrap_a_query():
    assert run_search(lambda a: a * a, 1, queries=[[100_000]]).formula(100_000) == 10**10
    assert run_search(lambda a: a * a, 1, queries=[[100, -3]]).formula.width == 32
    with pytest.raises(InputError, match="doesn't fit 64 bits"):
        run_search(lambda a: a**5, 1, queries=[[100_000]])


@pytest.mark.usefixtures("short_survey")
@pytest.mark.parametrize(
    ("function", "output_mask", "expected_width"),
    [
        pytest.param(lambda a: a * 3, MASK, 32, id="no wrapping"),
        pytest.param(lambda a: a * 77, 255, 8, id="rows wrap"),
        pytest.param(lambda a: a * 3 & 255, MASK, 8, id="oracle wraps"),
        pytest.param(lambda a: range(256)[a], MASK, 8, id="oracle rejects larger inputs"),
        pytest.param(lambda a: int(0xD800 <= a <= 0xDFFF), MASK, 32, id="constant on bytes"),
    ],
)
def test_inferred_width_is_kept_only_with_evidence(function, output_mask, expected_width):
    solution = run_search(function, Table.of([(a, function(a) & output_mask) for a in range(1, 11)]))

    assert solution.found
    assert solution.formula.width == expected_width


def test_invalid_oracles_are_rejected():
    with pytest.raises(InputError, match="line 2: the table has 5, but the oracle gives 4"):
        run_search(lambda a: 2 * a, Table.of([(1, 2), (2, 5)]))
    with pytest.raises(InputError, match="must be defined for some inputs"):
        run_search(lambda _: None, 1)


@pytest.mark.parametrize(("width", "first", "last"), [(8, 97, 122), (32, 5, 3_000_000_001), (64, 12345, 2**63 + 99)])
def test_boundaries_are_adjacent_pairs(width, first, last):
    def is_inside(inputs):
        return (first <= inputs[1]) & (inputs[1] <= last)

    boundaries = find_boundaries(is_inside, np.array([[7], [last - 3]], np.uint64), width)

    assert boundaries.T.tolist()[:2] == [[7, last], [7, last + 1]]


@pytest.mark.usefixtures("short_survey")
def test_command_reports_coverage(command, tmp_path):
    (tmp_path / "upper.py").write_text(UPPER_SCRIPT)
    (tmp_path / "queries.csv").write_text("96\n97\n122\n123\n-1\n")
    arguments = ["--oracle", f"{sys.executable} -I -S upper.py", "--inputs", 1, "--seconds", LONG_TIMEOUT_SECONDS]

    result = command.run_json("bits", "solve", *arguments, "--ask", "queries.csv")

    assert result["answers"] == [96, 65, 90, 123, MASK]
    assert result["coverage"]["sweep_limit"] == 1024
