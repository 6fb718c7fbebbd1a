"""Experiments on `bits checksum`: generated captures, captures without a checksum, and large captures."""

import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from typing import Any

from rulewright import bits, native
from rulewright.experiments.runners.checksum_captures import GeneratedCapture, generate_capture
from rulewright.experiments.runners.checksum_protocols import draw_protocol, draw_protocol_without_checksum
from rulewright.io.files import write_atomic
from rulewright.progress import track_progress

type _Result = dict[str, Any]

_TIMEOUT_SECONDS = 120  # The limit is in wall time, and must not cut the search short on a busy machine.


def evaluate_captures(_output_directory: Path, first_seed: int, capture_count: int, frame_count: int) -> _Result:
    """Repair withheld frames of a generated capture for each seed. Times are CPU seconds in the library."""
    seeds = range(first_seed, first_seed + capture_count)
    results = _map_seeds(score_capture, seeds, frame_count)
    results_by_family = defaultdict(list)
    for result in results:
        results_by_family[result["family"]].append(result)
    groups = {"all": results, **dict(sorted(results_by_family.items()))}
    return {
        "summary": [{"family": family, **_summarize_results(group)} for family, group in groups.items()],
        "misses": [result for result in results if not (result["right"] and result["sure"])],
    }


def evaluate_random_captures(_output_directory: Path, first_seed: int, capture_count: int, frame_count: int) -> _Result:
    """Search captures that have no checksum. Times are CPU seconds in the library."""
    seeds = range(first_seed, first_seed + capture_count)
    results = _map_seeds(_search_random_capture, seeds, frame_count)
    counts = {status: sum(result["status"] == status for result in results) for status in bits.STATUS_MESSAGES}
    durations = _summarize_durations([result["seconds"] for result in results])
    return {
        "summary": {"captures": capture_count, **counts, **durations},
        "matches": [result for result in results if result["status"] != "none"],
    }


def measure_command(output_directory: Path, first_seed: int, sizes: list[tuple[int, int]]) -> _Result:
    """Time the command with `--fix`, for each (number of frames, number of captures) in `sizes`."""
    summary = []
    for frame_count, capture_count in sizes:
        seeds = track_progress(range(first_seed, first_seed + capture_count), f"{frame_count} frames")
        runs = [_run_command(_draw_capture(seed, frame_count), output_directory) for seed in seeds]
        solved_count = sum(is_solved for is_solved, _ in runs)
        durations = _summarize_durations([seconds for _, seconds in runs])
        summary.append({"frames": frame_count, "captures": capture_count, "solved": solved_count, **durations})
    return {"summary": summary}


def score_capture(seed: int, frame_count: int) -> _Result:
    """Return whether all withheld frames are repaired (`right`), and whether the command would exit with 0 (`sure`)."""
    capture = _draw_capture(seed, frame_count)
    start_time = time.process_time()
    solution = bits.find_checksum(capture.text, seconds=_TIMEOUT_SECONDS)
    fixed = solution.fix_frames(capture.edited_text)
    return {
        "seed": seed,
        "family": capture.family,
        "layout": capture.layout,
        "format": capture.text_format,
        "name": solution.name,
        "right": _have_same_text(fixed.lines, capture.expected_lines),
        "sure": not fixed.doubts,
        "seconds": time.process_time() - start_time,
    }


def _map_seeds(run_capture: Callable[[int, int], _Result], seeds: range, frame_count: int) -> list[_Result]:
    with ProcessPoolExecutor(native.get_cpu_count()) as pool:
        futures = [pool.submit(run_capture, seed, frame_count) for seed in seeds]
        return [future.result() for future in track_progress(futures, "captures")]


def _search_random_capture(seed: int, frame_count: int) -> _Result:
    rng = Random(seed)
    capture = generate_capture(draw_protocol_without_checksum(rng), frame_count, rng)
    start_time = time.process_time()
    solution = bits.find_checksum(capture.text, seconds=_TIMEOUT_SECONDS)
    return {"seed": seed, "status": solution.status, "name": solution.name, "seconds": time.process_time() - start_time}


def _draw_capture(seed: int, frame_count: int) -> GeneratedCapture:
    rng = Random(seed)
    return generate_capture(draw_protocol(rng), frame_count, rng)


def _have_same_text(lines: list[str], expected_lines: list[str]) -> bool:
    return [line.lower() for line in lines] == [line.lower() for line in expected_lines]


def _run_command(capture: GeneratedCapture, directory: Path) -> tuple[bool, float]:
    """Return whether the command repairs the withheld frames with exit status 0, and its wall time."""
    write_atomic(directory / "capture.txt", capture.text)
    write_atomic(directory / "edited.txt", capture.edited_text)
    command = [sys.executable, "-m", "rulewright", "bits", "checksum", "capture.txt", "--fix", "edited.txt"]
    start_time = time.monotonic()
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    seconds = time.monotonic() - start_time
    lines = process.stdout.splitlines()[-len(capture.expected_lines) :]
    return process.returncode == 0 and _have_same_text(lines, capture.expected_lines), seconds


def _summarize_results(results: list[_Result]) -> _Result:
    return {
        "captures": len(results),
        "right with exit 0": sum(result["right"] and result["sure"] for result in results),
        "right with exit 1": sum(result["right"] and not result["sure"] for result in results),
        "wrong with exit 0": sum(result["sure"] and not result["right"] for result in results),
        **_summarize_durations([result["seconds"] for result in results]),
    }


def _summarize_durations(durations: list[float]) -> _Result:
    return {"median seconds": statistics.median(durations), "most seconds": max(durations)}
