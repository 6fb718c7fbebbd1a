"""Golly's command-line program `bgolly`, as the reference for correctness and the baseline for speed."""

import math
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from rulewright import life
from rulewright.errors import InputError

PATTERN_DIRECTORY = Path("/usr/share/golly/Patterns")  # installed by Debian's golly package

_RULE_DIRECTORY = "/usr/share/golly/Rules/"  # bgolly needs the trailing slash.
_JVN_RULE_NAMES = ("JvN29", "Nobili32")
_MEMORY_LIMIT_MEGABYTES = 8000


class EncodedPattern(NamedTuple):
    """A pattern as RLE text, so that a comparison with Golly's output doesn't depend on Rulewright's parsers."""

    top_left: tuple[int, ...]  # (x, y), or empty if there are no cells
    rle_body: str  # without line breaks

    @staticmethod
    def from_pattern(pattern: life.Pattern) -> EncodedPattern:
        top_left = (pattern.box.left, pattern.box.top) if pattern.population else ()
        return EncodedPattern(top_left, _extract_rle_body(life.to_rle(pattern)))


def is_available() -> bool:
    return shutil.which("bgolly") is not None


def list_bundled_patterns() -> list[Path]:
    if not is_available() or not PATTERN_DIRECTORY.is_dir():
        raise InputError("this experiment requires Golly's bgolly and patterns; on Debian, run apt-get install golly")
    return sorted(path for path in PATTERN_DIRECTORY.rglob("*") if path.is_file())


def run_pattern(path: Path, generations: int, algorithm: str, start_generation: int = 0) -> EncodedPattern:
    """Run the file at `path`, which states `start_generation`, for `generations` generations."""
    with tempfile.TemporaryDirectory() as directory:
        result_path = Path(directory, "result.rle")
        _run_bgolly("-a", algorithm, "-q", "-q", "-m", start_generation + generations, "-o", result_path, path)
        rle_body = _extract_rle_body(result_path.read_text())

        # The output file has no position, so a script repeats the run and prints the bounding box.
        script_path = Path(directory, "script")
        script_path.write_text("step 1\n" * generations + "edges\nquit\n")
        output = _run_bgolly("-a", algorithm, "--exec", script_path, path)
    coordinates = re.findall(r"Bounding box (\S+) (\S+)", output)[0]
    if rle_body == "!":
        return EncodedPattern((), rle_body)
    return EncodedPattern(tuple(int(coordinate.replace(",", "")) for coordinate in coordinates), rle_body)


def run_macrocell(path: Path, generations: int, algorithm: str, start_generation: int = 0) -> list[str]:
    """Like `run_pattern`, for a pattern too large for RLE. Return the node lines of bgolly's macrocell output."""
    with tempfile.TemporaryDirectory() as directory:
        result_path = Path(directory, "result.mc")
        _run_bgolly("-a", algorithm, "-q", "-q", "-m", start_generation + generations, "-o", result_path, path)
        return [line for line in result_path.read_text().splitlines() if not line.startswith(("#", "["))]


def measure_seconds(
    path: Path, generations: int, algorithm: str, start_generation: int = 0, timeout_seconds: float | None = None
) -> float:
    """Return bgolly's own timing of one step of `generations` generations, without loading or population counts."""
    end_generation = start_generation + generations
    options = "-a", algorithm, "-M", _MEMORY_LIMIT_MEGABYTES, "-b", "-q", "-i", generations, "-m", end_generation
    output = _run_bgolly(*options, path, timeout_seconds=timeout_seconds)
    timestamps = re.findall(r"^([\d.e+-]+) [\d,]+$", output, re.MULTILINE)
    return float(timestamps[-1]) - float(timestamps[0])


def measure_seconds_with_timeout(path: Path, generations: int, algorithm: str, timeout_seconds: float) -> float:
    """Like `measure_seconds`, but return infinity if bgolly has not finished after `timeout_seconds`."""
    try:
        return measure_seconds(path, generations, algorithm, timeout_seconds=timeout_seconds)
    except subprocess.TimeoutExpired:
        return math.inf


def get_run_command(path: Path, generations: int, algorithm: str) -> list[str]:
    """Return the command that runs `path` in one step with bgolly's default memory limit, and prints the population."""
    return ["bgolly", "-a", algorithm, "-i", str(generations), "-m", str(generations), str(path)]


def measure_silent_seconds(path: Path, generations: int, algorithm: str, start_generation: int = 0) -> float:
    """Like `measure_seconds`, for a bounded grid, where bgolly's timestamps would cost a line for each generation."""
    durations = []
    for end_generation in (start_generation, start_generation + generations):
        start_time = time.perf_counter()
        _run_bgolly("-a", algorithm, "-M", _MEMORY_LIMIT_MEGABYTES, "-q", "-q", "-m", end_generation, path)
        durations.append(time.perf_counter() - start_time)
    return durations[1] - durations[0]


def select_algorithm(rule: life.Rule, path: Path) -> str:
    """Return the name of a Golly algorithm that supports `rule` and can open `path`."""
    # A Larger than Life rule of range 1 is parsed as the equivalent Life-like rule.
    if isinstance(rule.definition, life.LargerThanLife) or path.parent.name == "Larger-than-Life":
        return "Larger than Life"
    if rule.definition is not None:
        return "JvN" if str(rule.definition) in _JVN_RULE_NAMES else "RuleLoader"
    if rule.states > 2:
        return "Generations"
    return "HashLife" if ".mc" in path.suffixes else "QuickLife"


def _run_bgolly(*arguments: object, timeout_seconds: float | None = None) -> str:
    command = ["bgolly", "-s", _RULE_DIRECTORY, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, check=False, timeout=timeout_seconds)
    # bgolly exits with status 10 after a successful script too, so only its output shows a failure.
    output = process.stdout + process.stderr
    if "Fatal error" in output:
        raise RuntimeError(output)
    return process.stdout


def _extract_rle_body(rle: str) -> str:
    return "".join(line for line in rle.splitlines() if not line.startswith(("#", "x =")))
