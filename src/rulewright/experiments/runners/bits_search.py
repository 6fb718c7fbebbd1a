"""Experiments on the formula search, the SyGuS solver and CRC recovery."""

import importlib.util
import statistics
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from crccheck import crc

from rulewright import bits, cache, native
from rulewright.errors import InputError
from rulewright.experiments._memory import read_peak_megabytes
from rulewright.experiments.baselines import cvc5_sygus
from rulewright.experiments.runners.bits_suite import SuiteTask, build_suite
from rulewright.progress import track_progress

_Result = dict[str, Any]

_SAMPLERS = {"mixed": bits.sample_mixed_inputs, "uniform": bits.sample_uniform_inputs}
_TEST_ROW_COUNT = 10_000
_MAX_RECORDED_FORMULA_LENGTH = 200  # characters
_CRC_TRAINING_MESSAGE_COUNT = 20
_CRC_TEST_MESSAGE_COUNT = 20


def evaluate_suite(_output_directory: Path, table_configs: list[tuple[int, str]], timeout_seconds: float) -> _Result:
    """Solve the unseen half of the suite once for each (row count, input distribution) in `table_configs`."""
    summary = []
    failures = []
    for row_count, distribution in table_configs:
        tasks = track_progress(build_suite("unseen"), f"{row_count} rows")
        results = [_solve_task(task, row_count, distribution, timeout_seconds) for task in tasks]
        failed_results = [result for result in results if not result["right"]]
        config = {"rows": row_count, "drawn": distribution}
        scores = {
            "tasks": len(results),
            "solved": len(results) - len(failed_results),
            "solved and called found": sum(result["right"] and result["status"] == "found" for result in results),
            "wrong but called found": sum(result["status"] == "found" for result in failed_results),
            "median seconds": statistics.median(result["seconds"] for result in results),
        }
        summary.append(config | scores)
        failures += [config | result for result in failed_results]
    return {"summary": summary, "peak MB": int(read_peak_megabytes()), "misses": failures}


def compare_with_cvc5(_output_directory: Path, row_count: int, timeout_seconds: float) -> _Result:
    """Time the search and cvc5 on the unseen half of the suite. A time of None means that the task was not solved."""
    if not cvc5_sygus.is_installed():
        raise InputError("this experiment requires cvc5, and z3 to check its answers: pip install cvc5 z3-solver")
    timings = []
    for task in track_progress(build_suite("unseen"), "tasks"):
        result = _solve_task(task, row_count, "mixed", timeout_seconds)
        search_seconds = result["seconds"] if result["right"] else None
        cvc5_seconds = measure_cvc5_seconds(task.formula, row_count, timeout_seconds)
        timings.append({"task": result["task"], "ours": search_seconds, "cvc5": cvc5_seconds})

    solved_by_both = [timing for timing in timings if timing["ours"] and timing["cvc5"]]
    speedups = [timing["cvc5"] / timing["ours"] for timing in solved_by_both]
    total_search_seconds = sum(timing["ours"] for timing in solved_by_both)
    total_cvc5_seconds = sum(timing["cvc5"] for timing in solved_by_both)
    summary = {
        "tasks": len(timings),
        "solved by ours": sum(bool(timing["ours"]) for timing in timings),
        "solved by cvc5": sum(bool(timing["cvc5"]) for timing in timings),
        "times as fast, geometric mean": statistics.geometric_mean(speedups),
        "times as fast, in total": total_cvc5_seconds / total_search_seconds,
    }
    return {"summary": summary, "tasks": timings}


def measure_cvc5_seconds(formula: bits.Formula, row_count: int, timeout_seconds: float) -> float | None:
    """Return the CPU time that cvc5 needs to recover `formula` from `row_count` rows, or None if it fails."""
    training_rows, test_rows = _sample_rows(formula, row_count, "mixed")
    return cvc5_sygus.measure_synthesis_seconds(formula, training_rows, test_rows, timeout_seconds)


def evaluate_sygus(_output_directory: Path, timeout_seconds: float) -> _Result:
    """Solve every SyGuS task in the cache directory's `data/sygus`."""
    task_directory = cache.get_cache_directory() / "data" / "sygus"
    task_paths = sorted(task_directory.glob("*.sl"))
    if not task_paths:
        raise InputError(f"this experiment requires the PBE_BV_Track tasks of SyGuS-Org/benchmarks in {task_directory}")
    results: list[_Result] = []
    for path in track_progress(task_paths, "tasks"):
        start_time = native.read_compile_free_clock()
        solution = bits.solve_sygus(bits.read_sygus(path), seconds=timeout_seconds).solution
        elapsed_seconds = native.read_compile_free_clock() - start_time
        results.append({"task": path.stem, "solved": solution.found, "seconds": elapsed_seconds})
    durations = [result["seconds"] for result in results]
    summary = {
        "tasks": len(results),
        "solved": sum(result["solved"] for result in results),
        "median seconds": statistics.median(durations),
        "most": max(durations),
    }
    return {"summary": summary, "tasks": results}


def evaluate_crc_recovery(_output_directory: Path, random_crc_count: int, seed: int) -> _Result:
    """Recover each 8- to 64-bit CRC in crccheck's catalogue, and `random_crc_count` CRCs with random parameters."""
    if not importlib.util.find_spec("crccheck"):
        raise InputError("this experiment requires crccheck: pip install crccheck")
    rng = np.random.default_rng(seed)
    algorithm_sets = {
        "catalogued": [crc_class() for crc_class in crc.ALLCRCCLASSES if 8 <= crc_class.width() <= 64],
        "random": [_sample_crc(width, rng) for width in rng.integers(8, 65, random_crc_count).tolist()],
    }
    summary = []
    for name, algorithms in algorithm_sets.items():
        correct_flags, durations = zip(*(_recover_crc(algorithm, rng) for algorithm in algorithms), strict=True)
        summary.append(
            {"CRCs": name, "count": len(algorithms), "right": sum(correct_flags), "most seconds": max(durations)}
        )
    return {"summary": summary}


def _sample_crc(width: int, rng: np.random.Generator) -> Any:
    polynomial, initial_value, final_xor = bits.sample_uniform_inputs(rng, 3, 1, width).ravel().tolist()
    reflect_input = bool(rng.integers(2))
    reflect_output = bool(rng.integers(2))
    return crc.Crc(width, polynomial | 1, initial_value, reflect_input, reflect_output, final_xor)


def _recover_crc(algorithm: Any, rng: np.random.Generator) -> tuple[bool, float]:
    """Return whether the recovered CRC agrees with `algorithm` on unseen messages too, and the seconds taken."""
    message_lengths = rng.integers(1, 65, _CRC_TRAINING_MESSAGE_COUNT + _CRC_TEST_MESSAGE_COUNT).tolist()
    messages = [rng.bytes(length) for length in message_lengths]
    checksums = [algorithm.calc(message) for message in messages]
    training_pairs = list(zip(messages, checksums, strict=True))[:_CRC_TRAINING_MESSAGE_COUNT]
    start_time = native.read_compile_free_clock()
    solution = bits.recover(bits.Messages.of(training_pairs))
    elapsed_seconds = native.read_compile_free_clock() - start_time
    return solution.found and solution.formula(messages) == checksums, elapsed_seconds


def _solve_task(task: SuiteTask, row_count: int, distribution: str, timeout_seconds: float) -> _Result:
    training_rows, test_rows = _sample_rows(task.formula, row_count, distribution)
    start_time = native.read_compile_free_clock()
    solution = bits.solve(bits.Table.of(training_rows, task.formula.width), seconds=timeout_seconds)
    elapsed_seconds = native.read_compile_free_clock() - start_time
    *test_inputs, test_outputs = test_rows.T
    error_count = int((solution.formula(*test_inputs) != test_outputs).sum())
    return {
        "family": task.family,
        "task": str(task.formula),
        "found": str(solution.formula)[:_MAX_RECORDED_FORMULA_LENGTH],
        "status": solution.status,
        "right": error_count == 0,
        "wrong": error_count,
        "rivals": len(solution.rivals),
        "seconds": elapsed_seconds,
    }


def _sample_rows(
    formula: bits.Formula, row_count: int, distribution: str
) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """Return training and test rows, each of shape (rows, inputs + 1). The formula's text is the seed."""
    rng = np.random.default_rng(list(str(formula).encode()))

    def sample_table(count: int) -> NDArray[np.uint64]:
        inputs = _SAMPLERS[distribution](rng, len(formula.input_names), count, formula.width)
        return np.vstack([inputs, formula(*inputs)]).T

    return sample_table(row_count), sample_table(_TEST_ROW_COUNT)
