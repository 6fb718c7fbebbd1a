"""Solving tables of formulas with random constants: mixers, quotients, and functions of many inputs."""

import random
import statistics
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from rulewright import bits, native
from rulewright.progress import track_progress

type _Result = dict[str, Any]
type _Sampler = Callable[[random.Random, int], str]  # Maps a width to a formula.

_WIDTHS = (32, 64)
_TEST_ROW_COUNT = 10_000
_STEP_FORMATS = {
    "multiply": "h * {odd}",
    "add": "h + {constant}",
    "right": "h ^ h >> {shift}",
    "left": "h ^ h << {shift}",
    "rotate": "rotl(h, {shift})",
}
_QUOTIENT_FORMATS = (
    "(a * {small} + b * {other_small} + c * {byte}) >> {byte_shift}",
    "(a * {odd} + b * {constant}) >> {byte_shift}",
    "(a * {odd} + b * {small} + {constant}) / {byte}",
    "(a + {constant}) / {small}",
    "(a ^ {constant}) / {byte}",
    "((a | {constant}) + b) >> {byte_shift}",
    "(b - (a & {constant})) / {byte}",
    "(a * b + {constant}) >> {byte_shift}",
)
_PART_FORMATS = (
    *("{0} & {1}", "{0} | {1}", "{0} ^ {1}", "{0} + {1}", "{0} - {1}", "{0} * {1}"),
    *("min({0}, {1})", "rotl({0}, {shift})", "{0} >> {shift}", "{0}"),
)


def evaluate_families(
    _output_directory: Path, seed: int, task_counts: dict[str, int], row_count: int, timeout_seconds: float
) -> _Result:
    """Solve `task_counts` formulas of each family from uniform rows, alternately at 32 and at 64 bits."""
    summary = []
    failures = []
    for family, task_count in task_counts.items():
        rng = random.Random(f"{seed} {family}")
        formulas = [sample_formula(family, _WIDTHS[index % 2], rng) for index in range(task_count)]
        results = [_solve_formula(formula, row_count, timeout_seconds) for formula in track_progress(formulas, family)]
        outcomes = Counter((result["wrong"] == 0, result["status"] == "found") for result in results)
        summary.append(
            {
                "family": family,
                "tasks": task_count,
                "right": outcomes[True, True] + outcomes[True, False],
                "right and found": outcomes[True, True],
                "wrong but found": outcomes[False, True],
                "median seconds": statistics.median(result["seconds"] for result in results),
            }
        )
        failures += [result for result in results if result["wrong"] > 0]
    return {"summary": summary, "misses": failures}


def sample_formula(family: str, width: int, rng: random.Random) -> bits.Formula:
    """Return a random formula of a family in `SAMPLERS`."""
    return bits.Formula.parse(SAMPLERS[family](rng, width), width)


def _sample_finaliser(rng: random.Random, width: int) -> str:
    """Return two multiplications (one in a fifth of the cases) with a step between them, and maybe one on each side.

    In a third of the cases, a constant is added directly before or after a multiplication.
    """
    outer_steps = ("right", "right", "rotate", "left", "")
    steps = [rng.choice(outer_steps), "multiply"]
    if rng.random() < 4 / 5:
        steps += [rng.choice(("right", "right", "rotate")), "multiply"]
    steps.append(rng.choice(outer_steps))
    if rng.random() < 1 / 3:
        index = rng.choice([index for index, step in enumerate(steps) if step == "multiply"])
        steps.insert(index + rng.randrange(2), "add")
    return _format_chain(list(filter(None, steps)), rng, width)


def _sample_chain(rng: random.Random, width: int) -> str:
    """Return 3 to 5 steps in any order, of which one or two are multiplications."""
    steps = ["multiply"] * rng.randint(1, 2)
    steps += rng.choices(("right", "left", "rotate", "add"), k=rng.randint(3, 5) - len(steps))
    rng.shuffle(steps)
    return _format_chain(steps, rng, width)


def _format_chain(steps: list[str], rng: random.Random, width: int) -> str:
    statements = [f"h = {_STEP_FORMATS[step].format_map(_sample_constants(rng, width))}" for step in steps]
    return "; ".join(["h = a", *statements, "h"])


def _sample_quotient(rng: random.Random, width: int) -> str:
    return rng.choice(_QUOTIENT_FORMATS).format_map(_sample_constants(rng, width))


def _sample_separable(rng: random.Random, width: int) -> str:
    """Return a sum or an xor of parts, which together have 4 to 8 inputs."""
    names = list("abcdefgh"[: rng.randint(4, 8)])
    rng.shuffle(names)
    parts = []
    while names:
        template = rng.choice([text for text in _PART_FORMATS if len(names) > 1 or "{1}" not in text])
        parts.append(f"({template.format(*names, **_sample_constants(rng, width))})")
        del names[: 1 + ("{1}" in template)]
    return rng.choice((" + ", " ^ ")).join(parts)


def _sample_constants(rng: random.Random, width: int) -> dict[str, int]:
    return {
        "odd": rng.getrandbits(width) | 1,
        "constant": rng.getrandbits(width),
        "shift": rng.randrange(1, width),
        "small": rng.randrange(3, 1000),
        "other_small": rng.randrange(3, 1000),
        "byte": rng.randrange(3, 256),
        "byte_shift": rng.randint(1, 8),
    }


def _solve_formula(formula: bits.Formula, row_count: int, timeout_seconds: float) -> _Result:
    rng = np.random.default_rng(list(str(formula).encode()))
    inputs = bits.sample_uniform_inputs(rng, len(formula.input_names), row_count + _TEST_ROW_COUNT, formula.width)
    outputs = formula(*inputs)
    table = bits.Table.of(np.vstack([inputs, outputs]).T[:row_count], formula.width)
    start_time = native.read_compile_free_clock()
    solution = bits.solve(table, seconds=timeout_seconds)
    return {
        "task": str(formula),
        "width": formula.width,
        "seconds": native.read_compile_free_clock() - start_time,
        "status": solution.status,
        "wrong": int((solution.formula(*inputs) != outputs).sum()),
    }


SAMPLERS: dict[str, _Sampler] = {
    "finalisers": _sample_finaliser,
    "chains": _sample_chain,
    "quotients": _sample_quotient,
    "separable": _sample_separable,
}
