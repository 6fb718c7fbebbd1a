"""Experiments on Golly's bundled files under every kind of rule: agreement with bgolly, and speed beside it."""

import re
import tempfile
import time
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

from rulewright import life
from rulewright.errors import InputError
from rulewright.experiments.baselines import golly
from rulewright.experiments.runners.speedups import summarize_speedups
from rulewright.progress import track_progress

_Result = dict[str, Any]

# The phrases in error messages by which rejected files are grouped.
_REJECTION_CAUSE = re.compile(r"rule '\w+'|zip|Lua script")
_MAX_RLE_POPULATION = 1_000_000
_MIN_GENERATIONS = 16
_GENERATION_FACTOR = 4


def check_golly_collection(_output_directory: Path, generations: int) -> _Result:
    """Check that every file bundled with Golly is either rejected or gives the same cells as bgolly."""
    rows = [
        {"file": str(path.relative_to(golly.PATTERN_DIRECTORY)), "verdict": compare_with_golly(path, generations)}
        for path in track_progress(golly.list_bundled_patterns(), "patterns")
    ]
    file_counts = Counter(row["verdict"] for row in rows)
    return {"summary": dict(sorted(file_counts.items())), "files": rows}


def compare_with_golly(path: Path, generations: int) -> str:
    """Return "same cells: " and the kind of rule, "refused: " and the cause, or "DIFFERENT"."""
    try:
        start = life.read(path)
    except InputError as error:
        cause = _REJECTION_CAUSE.search(error.cause)
        return f"refused: {cause[0] if cause else error.cause}"
    end = life.run(start, generations)
    algorithm = golly.select_algorithm(start.rule, path)
    if end.population <= _MAX_RLE_POPULATION:
        expected = golly.run_pattern(path, generations, algorithm, start.generation)
        is_same = golly.EncodedPattern.from_pattern(end) == expected
    else:
        algorithm = algorithm.replace("QuickLife", "HashLife")
        with tempfile.TemporaryDirectory() as directory:
            end_path = Path(directory, "end.mc")
            life.write(end_path, end)
            nodes = golly.run_macrocell(end_path, 0, algorithm, end.generation)
        is_same = nodes == golly.run_macrocell(path, generations, algorithm, start.generation)
    return f"same cells: {_get_family_name(start.rule)}" if is_same else "DIFFERENT"


def benchmark_rules(_output_directory: Path, min_seconds: float, max_generations: int, table_stride: int) -> _Result:
    """Time the bundled Larger than Life files, and one in `table_stride` rule table files. Loading is not timed.

    A run's length is the first power of 4 for which bgolly needs `min_seconds`, or `max_generations`. Each
    program's time is the shorter of two runs. The summary omits the files that bgolly finishes sooner, because they
    soon settle or repeat.
    """
    paths = golly.list_bundled_patterns()
    larger_paths = [path for path in paths if path.parent.name == "Larger-than-Life"]
    rows = []
    for path in track_progress(larger_paths + sorted(set(paths) - set(larger_paths))[::table_stride], "patterns"):
        try:
            start = life.read(path)
        except InputError:
            continue
        if start.rule.definition is not None:
            rows.append(_benchmark_pattern(path, start, min_seconds, max_generations))
    long_rows = sorted((row for row in rows if row["is long"]), key=lambda row: row["algorithm"])
    summary = [
        {"against": algorithm, **summarize_speedups(row["×"] for row in group)}
        for algorithm, group in groupby(long_rows, key=lambda row: row["algorithm"])
    ]
    return {"summary": summary, "files": rows}


def _benchmark_pattern(path: Path, start: life.Pattern, min_seconds: float, max_generations: int) -> _Result:
    algorithm = golly.select_algorithm(start.rule, path)
    measure_golly = golly.measure_silent_seconds if start.rule.grid.is_bounded else golly.measure_seconds
    generations = _MIN_GENERATIONS
    while True:
        golly_seconds = measure_golly(path, generations, algorithm, start.generation)
        if golly_seconds >= min_seconds or generations >= max_generations:
            break
        generations *= _GENERATION_FACTOR
    is_long = golly_seconds >= min_seconds
    golly_seconds = min(golly_seconds, measure_golly(path, generations, algorithm, start.generation))
    seconds = min(_measure_seconds(start, generations) for _ in range(2))
    return {
        "file": path.name,
        "algorithm": algorithm,
        "generations": generations,
        "is long": is_long,
        "bgolly s": golly_seconds,
        "Rulewright s": seconds,
        "×": golly_seconds / seconds,
    }


def _measure_seconds(start: life.Pattern, generations: int) -> float:
    universe = life.Universe(start)
    start_time = time.perf_counter()
    universe.advance(generations)
    return time.perf_counter() - start_time


def _get_family_name(rule: life.Rule) -> str:
    if rule.definition is not None:
        return "Larger than Life" if isinstance(rule.definition, life.LargerThanLife) else "rule table"
    if rule.states > 2:
        return "Generations"
    rule_string, _, _ = str(rule).partition(":")
    if rule_string.startswith("W"):
        return "Wolfram"
    if rule_string.startswith("MAP"):
        return "MAP"
    return "counting" if rule_string.isupper() else "Hensel"  # Only Hensel letters are lower case.
