"""Scoring the simplifier on public data sets beside CoBRA, and on generated expressions."""

import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rulewright import bits, cache
from rulewright.bits.formulas import evaluate_term, parse_expression
from rulewright.bits.simplifier import count_operators
from rulewright.errors import InputError
from rulewright.experiments.baselines import cobra
from rulewright.experiments.runners.mba_suite import FAMILIES, Case, generate_cases
from rulewright.io.text import read_text
from rulewright.progress import track_progress

type _Result = dict[str, Any]

_WIDTH = 64
_TEST_ROW_COUNT = 1000
_MAX_FILE_MEGABYTES = 64


def compare_with_cobra(_output_directory: Path) -> _Result:
    """Simplify each data set in the cache directory's `data/mba`, whose even-numbered lines were held out."""
    data_directory = cache.get_cache_directory() / "data" / "mba"
    paths = sorted(data_directory.glob("*.txt"))
    if not paths or not cobra.is_installed():
        raise InputError(
            f"this experiment requires cobra-mba, and data sets of DenuvoSoftwareSolutions/GAMBA in {data_directory}"
        )
    _warm_up()
    cobra.simplify_expressions(["(x ^ y) + 2 * (x & y)"])
    rows = []
    for path in track_progress(paths, "data sets"):
        lines = read_text(path, _MAX_FILE_MEGABYTES).splitlines()
        cases = [Case(*line.split(",")[:2]) for line in lines if "," in line and not line.startswith("#")]
        for split, split_cases in (("development", cases[::2]), ("held out", cases[1::2])):
            start_time = time.perf_counter()
            outputs = cobra.simplify_expressions([case.expression for case in split_cases])
            cobra_score = {"seconds": time.perf_counter() - start_time} | _score_outputs(split_cases, outputs)
            rows.append(
                {"set": path.stem, "split": split}
                | _score_simplifier(split_cases)
                | {f"cobra {key}": value for key, value in cobra_score.items()}
            )
    summary = _sum_columns([row for row in rows if row["split"] == "held out"])
    return {"summary": summary | {"speedup": summary["cobra seconds"] / summary["seconds"]}, "sets": rows}


def evaluate_generated(_output_directory: Path, case_count: int, seed: int) -> _Result:
    """Simplify `case_count` expressions of each family of `mba_suite`."""
    _warm_up()
    rows = []
    for family in track_progress(list(FAMILIES), "families"):
        cases = generate_cases(family, case_count, seed)
        median_length = statistics.median(len(case.expression) for case in cases)
        rows.append({"family": family, "median characters": float(median_length)} | _score_simplifier(cases))
    return {"summary": _sum_columns(rows), "families": rows}


def _warm_up() -> None:
    """Keep imports and the compilation of the evaluator out of the timings."""
    bits.simplify("(x * x + x) & 1")


def _score_simplifier(cases: Sequence[Case]) -> _Result:
    start_time = time.perf_counter()
    results = [bits.simplify(case.expression, _WIDTH) for case in cases]
    outputs = list(map(str, results))
    elapsed_seconds = time.perf_counter() - start_time
    return {
        "lines": len(cases),
        "seconds": elapsed_seconds,
        **_score_outputs(cases, outputs),
        "proved": sum(result.proved for result in results),
        "ground truth operators": sum(_count_text_operators(case.ground_truth) for case in cases),
    }


def _score_outputs(cases: Sequence[Case], outputs: Sequence[str]) -> _Result:
    """A failure differs from the input, or has at least two operators more than the ground truth."""
    lengths = list(map(_count_text_operators, outputs))
    excesses = [length - _count_text_operators(case.ground_truth) for case, length in zip(cases, lengths, strict=True)]
    are_equal = [_agree_on_samples(case.expression, output) for case, output in zip(cases, outputs, strict=True)]
    return {
        "failures": sum(excess > 1 or not is_equal for excess, is_equal in zip(excesses, are_equal, strict=True)),
        "wrong": are_equal.count(False),
        "longer than ground truth": sum(excess > 0 for excess in excesses),
        "operators": sum(lengths),
    }


def _count_text_operators(text: str) -> int:
    return count_operators(parse_expression(text, _WIDTH).term, _WIDTH)


def _agree_on_samples(left: str, right: str) -> bool:
    difference = parse_expression(f"({left}) ^ ({right})", _WIDTH)
    inputs = bits.sample_mixed_inputs(
        np.random.default_rng(1), max(len(difference.input_names), 1), _TEST_ROW_COUNT, _WIDTH
    )
    return not evaluate_term(difference.term, inputs, _WIDTH).any()


def _sum_columns(rows: list[_Result]) -> _Result:
    keys = [key for key, value in rows[0].items() if isinstance(value, int) or key.endswith("seconds")]
    return {key: sum(row[key] for row in rows) for key in keys}
