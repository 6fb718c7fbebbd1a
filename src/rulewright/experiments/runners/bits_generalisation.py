"""How often a formula that the search reports as found is wrong on inputs that the table doesn't have."""

from itertools import islice, product
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewright import bits
from rulewright.experiments.runners.bits_generalisation_suite import build_typed_formulas, build_word_formulas
from rulewright.progress import track_progress

type _Result = dict[str, Any]
type _Inputs = NDArray[np.uint64]  # (inputs, rows)

TYPED_DISTRIBUTIONS = ("consecutive", "small")
WORD_DISTRIBUTIONS = ("sparse", "mixed")

_TEST_ROW_COUNT = 10_000
_TEST_RANGE_FACTOR = 10
_MIN_SMALL_INPUT_LIMIT = 100
_MAX_SPARSE_BIT_COUNT = 3
_MAX_RECORDED_FORMULA_LENGTH = 120  # characters


def evaluate_generalisation(
    _output_directory: Path, split: str, seed: int, row_counts: list[int], timeout_seconds: float
) -> _Result:
    """Solve each formula of `split` from each of its two input distributions, at each of `row_counts`."""
    tasks = [
        *product(build_typed_formulas(split, seed), TYPED_DISTRIBUTIONS, row_counts),
        *product(build_word_formulas(split, seed), WORD_DISTRIBUTIONS, row_counts),
    ]
    results = [_solve_task(*task, seed, timeout_seconds) for task in track_progress(tasks, "tables")]
    summary = [{"rows": count} | _summarize_results(results, "rows", count) for count in row_counts]
    distributions = [
        {"inputs": name} | _summarize_results(results, "inputs", name)
        for name in TYPED_DISTRIBUTIONS + WORD_DISTRIBUTIONS
    ]
    wrong_results = [result for result in results if result["status"] == "found" and result["wrong"] > 0]
    return {"summary": summary, "by inputs": distributions, "wrong but found": wrong_results}


def sample_task(
    formula: bits.Formula, distribution: str, row_count: int, seed: int
) -> tuple[bits.Table, NDArray[np.uint64]]:
    """Return a table of `formula`, and test inputs of shape (inputs, 10000).

    A typed table has no width, and its test inputs are up to ten times as large as its own. A table of words has
    the formula's width, and mixed test inputs.
    """
    rng = np.random.default_rng([seed, row_count, *f"{formula} {distribution}".encode()])
    input_count = len(formula.input_names)
    if distribution in WORD_DISTRIBUTIONS:
        sample_inputs = _sample_sparse_inputs if distribution == "sparse" else bits.sample_mixed_inputs
        inputs = sample_inputs(rng, input_count, row_count, formula.width)
        table = bits.Table.of(np.vstack([inputs, formula(*inputs)]).T, formula.width)
        return table, bits.sample_mixed_inputs(rng, input_count, _TEST_ROW_COUNT, formula.width)

    if distribution == "consecutive":
        inputs = _list_consecutive_inputs(input_count, row_count)
    else:
        inputs = rng.integers(1, max(_MIN_SMALL_INPUT_LIMIT, 2 * row_count), (input_count, row_count), np.uint64, True)
    table = bits.Table.of(np.vstack([inputs, formula(*inputs)]).T.view(np.int64))
    limits = _TEST_RANGE_FACTOR * inputs.max(axis=1, keepdims=True)
    return table, rng.integers(1, limits, (input_count, _TEST_ROW_COUNT), np.uint64, endpoint=True)


def count_errors(solution: bits.Solution, formula: bits.Formula, test_inputs: NDArray[np.uint64]) -> int:
    """Count the test inputs for which the solution differs from `formula`, or is too narrow to be evaluated."""
    fits_width = (test_inputs <= 2**solution.formula.width - 1).all(axis=0)
    inputs = test_inputs[:, fits_width]
    return int((~fits_width).sum() + (solution.formula(*inputs) != formula(*inputs)).sum())


def _solve_task(formula: bits.Formula, distribution: str, row_count: int, seed: int, timeout_seconds: float) -> _Result:
    table, test_inputs = sample_task(formula, distribution, row_count, seed)
    solution = bits.solve(table, seconds=timeout_seconds)
    return {
        "rows": row_count,
        "inputs": distribution,
        "task": str(formula),
        "found": str(solution.formula)[:_MAX_RECORDED_FORMULA_LENGTH],
        "status": solution.status,
        "wrong": count_errors(solution, formula, test_inputs),
    }


def _summarize_results(results: list[_Result], key: str, value: object) -> _Result:
    selected_results = [result for result in results if result[key] == value]
    typed_results = [result for result in selected_results if result["inputs"] in TYPED_DISTRIBUTIONS]
    found_results = [result for result in selected_results if result["status"] == "found"]
    return {
        "tables": len(selected_results),
        "right": sum(result["wrong"] == 0 for result in selected_results),
        "right and found": sum(result["wrong"] == 0 for result in found_results),
        "wrong but found": sum(result["wrong"] > 0 for result in found_results),
        "typed tables": len(typed_results),
        "typed and right": sum(result["wrong"] == 0 for result in typed_results),
        "typed, right and found": sum(result["wrong"] == 0 and result["status"] == "found" for result in typed_results),
    }


def _list_consecutive_inputs(input_count: int, row_count: int) -> _Inputs:
    """Return 1, 2, 3, ... for one input, and the first rows of a square grid that starts at 1 for several."""
    side = ceil(row_count ** (1 / input_count))
    return np.array(list(islice(product(range(1, side + 1), repeat=input_count), row_count)), np.uint64).T


def _sample_sparse_inputs(rng: np.random.Generator, input_count: int, row_count: int, width: int) -> _Inputs:
    """Return words with one to three set bits."""
    shape = (_MAX_SPARSE_BIT_COUNT, input_count, row_count)
    single_bits = np.uint64(1) << rng.integers(width, size=shape, dtype=np.uint64)
    is_used = np.arange(_MAX_SPARSE_BIT_COUNT)[:, None, None] <= rng.integers(_MAX_SPARSE_BIT_COUNT, size=shape[1:])
    return np.asarray(np.bitwise_or.reduce(single_bits * is_used), np.uint64)
