import numpy as np
import pytest

from rulewright import bits
from rulewright.bits import Table, sample_uniform_inputs
from rulewright.bits.formulas import OPERATIONS
from rulewright.errors import InputError
from support.bits_search import LONG_TIMEOUT_SECONDS, assert_formula_matches, make_rows, make_table

MURMUR3_FINALISER = "h = (a ^ a >> 16) * 0x85ebca6b; h = (h ^ h >> 13) * 0xc2b2ae35; h ^ h >> 16"


@pytest.mark.parametrize(
    ("text", "width"),
    [
        pytest.param("7", 8, id="constant"),
        pytest.param("a * b + b", 32, id="polynomial"),
        pytest.param("rotl(a, b & 7)", 16, id="variable-rotation"),
        pytest.param("popcount(a) == popcount(b)", 8, id="comparison"),
        pytest.param("a % 97 + b", 32, id="constant-modulus"),
        pytest.param("(a ^ 0x5bd1e995) * b + c", 32, id="inner-constant"),
        pytest.param("a > b ? a - b : a + b", 32, id="conditional"),
        pytest.param("a & 1 ? (a < b ? a * b : a ^ 0x1234567) : b >> 3", 32, id="nested-conditional"),
        pytest.param("a < 5000 ? a * 3 : a - 77", 16, id="threshold"),
        pytest.param("0x9e3779b9 * (a & b) - 0x7f4a7c15 * (a | b) + 5 * a * b", 32, id="linear-combination"),
        pytest.param("crcr(a ^ b & 255, 0xedb88320, 8)", 32, id="crc-step"),
        pytest.param("a >> 1 | parity(a & 0xd8000000000000b1) << 63", 64, id="lfsr-step"),
        pytest.param("(a + 0x6d2b79f5 ^ b) * 0x2c1b3c6d ^ 0x297a2d39", 32, id="three-constants"),
        pytest.param("a * 0x9e3779b97f4a7c15 >> 52", 64, id="multiplicative-hash"),
        pytest.param("(a * 1103515245 + 12345) >> 16 & 0x7fff", 32, id="truncated-lcg"),
        pytest.param("addmod(mulmod(a, 40014, 2147483563), 7654321, 2147483563)", 32, id="prime-modulus-lcg"),
        pytest.param(MURMUR3_FINALISER, 32, id="hash-finaliser"),
    ],
)
def test_solve_recovers_formula(rng, text, width):
    solution = bits.solve(make_table(text, rng, width=width), seconds=LONG_TIMEOUT_SECONDS)

    assert solution.found
    assert solution.validation_row_count > 0
    assert_formula_matches(solution.formula, text, rng)


@pytest.mark.usefixtures("cpu")
def test_solve_is_deterministic_on_each_cpu_target(rng):
    text = "(a + b) * (a ^ b) - (a >> 3)"
    table = make_table(text, rng, row_count=30, sample_inputs=sample_uniform_inputs)

    first_solution = bits.solve(table, seconds=LONG_TIMEOUT_SECONDS, seed=3)
    second_solution = bits.solve(table, seconds=LONG_TIMEOUT_SECONDS, seed=3)

    assert_formula_matches(first_solution.formula, text, rng, sample_uniform_inputs)
    assert first_solution.formula == second_solution.formula


@pytest.mark.parametrize(("row_count", "output_limit"), [(999, 2**32), (20, 2**32), (200, 2), (5, 256), (3, 2**32)])
def test_solve_finds_no_formula_for_random_outputs(rng, row_count, output_limit):
    inputs = sample_uniform_inputs(rng, 2, row_count, 32)
    outputs = rng.integers(output_limit, size=row_count, dtype=np.uint64)
    table = Table.of(np.vstack([inputs, outputs]).T)

    solution = bits.solve(table, seconds=0.3)

    assert solution.status in ("none", "undecided")
    assert solution.missed_rows == np.flatnonzero(solution.formula(*inputs) != outputs).tolist()


def test_ambiguous_table_gives_alternatives_with_distinguishing_inputs():
    table = Table.of([[1, 2, 3], [4, 8, 12], [16, 1, 17], [64, 32, 96]])  # a + b, a | b and a ^ b all fit.

    solution = bits.solve(table)

    assert solution.status == "undecided"
    assert len(solution.rivals) >= 2
    for alternative, inputs in solution.rivals:
        np.testing.assert_array_equal(alternative(*table.inputs), table.outputs)
        assert alternative(*inputs) != solution.formula(*inputs)


@pytest.mark.parametrize("text", ["a * b + 12345", "a < b ? a : b * 2"])
def test_solve_reports_corrupt_rows_as_exceptions(rng, text):
    corrupt_rows = [5, 77, 200]
    rows = make_rows(text, rng, row_count=300, sample_inputs=sample_uniform_inputs)
    rows[corrupt_rows, -1] ^= np.array([1, 0x10000, 0xDEADBEEF], np.uint64)

    solution = bits.solve(Table.of(rows), seconds=1)

    assert solution.status == "exceptions"
    assert solution.missed_rows == corrupt_rows


def test_solve_uses_only_selected_operations(rng):
    table = make_table("abs(a)", rng)

    solution = bits.solve(table, operations=["branch-free"], without=["mul"], seconds=LONG_TIMEOUT_SECONDS)

    assert solution.found
    assert_formula_matches(solution.formula, "abs(a)", rng)
    subterms = solution.formula.term.list_subterms()
    families = {OPERATIONS[subterm.operator].family for subterm in subterms if subterm.operands}
    assert families <= {"arithmetic", "logic", "shifts", "rotations", "wide"}


def test_solve_rejects_unknown_operation():
    with pytest.raises(InputError, match=r"families.*got .plus."):
        bits.solve(Table.of([[1, 2]]), operations=["plus"])
