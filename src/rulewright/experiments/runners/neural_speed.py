"""The CPU engine beside PyTorch and CAX. Each contender runs in its own process, so that its memory can be measured."""

import importlib.util
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from rulewright.experiments._memory import read_peak_megabytes
from rulewright.experiments.baselines.neural import (
    FUSED_CONTENDERS,
    FUSED_FLOAT32,
    Rollout,
    build_cax_rollout,
    build_torch_rollout,
    make_initial_state,
)
from rulewright.progress import track_progress

_Result = dict[str, Any]

_TORCH_BASELINES = (
    "eager",
    "eager, autocast",
    "eager, all bf16",
    "compiled",
    "compiled, autocast",
    "compiled, all bf16",
)
_MIN_TIMING_SECONDS = 2.0


def time_cpu_rollouts(_output_directory: Path, cases: list[dict[str, Any]]) -> _Result:
    """Measure images per second for each case. `×` is the ratio to the fastest baseline.

    Baselines take minutes, so those that lead no measure in the first case are left out of the other cases.
    """
    baseline_names = [*_TORCH_BASELINES, *(["CAX"] if importlib.util.find_spec("cax") else [])]
    rows = []
    summary: list[_Result] = []
    for case in track_progress(cases, "rollouts"):
        label = "{start}, {batch} × {size}², {steps} steps".format(**case)
        results = {name: _measure_in_subprocess(name, case) for name in (*FUSED_CONTENDERS, *baseline_names)}
        rows += [{"case": label, "contender": name, **result} for name, result in results.items()]
        baselines = {name: results[name] for name in baseline_names if "failed" not in results[name]}
        if not summary:
            baseline_names = _select_leading_baselines(baselines)
        for name in FUSED_CONTENDERS:
            comparison = _compare_with_baselines(results[name], list(baselines.values()))
            summary.append({"case": label + name.removeprefix(FUSED_FLOAT32), **comparison})
    return {"summary": summary, "rows": rows}


def _select_leading_baselines(results: dict[str, _Result]) -> list[str]:
    leaders = {
        max(results, key=lambda name: results[name]["forward"]),
        max(results, key=lambda name: results[name]["training"]),
        min(results, key=lambda name: results[name]["MB"]),
    }
    return [name for name in results if name in leaders]


def _compare_with_baselines(result: _Result, baselines: list[_Result]) -> _Result:
    comparison = {}
    for measure in ("forward", "training"):
        comparison[measure] = result[measure]
        comparison[f"{measure} ×"] = result[measure] / max(baseline[measure] for baseline in baselines)
    return comparison | {"MB": result["MB"], "least peer MB": min(baseline["MB"] for baseline in baselines)}


def _measure_in_subprocess(contender: str, case: dict[str, Any]) -> _Result:
    command = [sys.executable, "-m", __name__, contender, json.dumps(case)]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode == 0:
        return dict(json.loads(process.stdout.splitlines()[-1]))
    if contender in FUSED_CONTENDERS:
        raise RuntimeError(process.stderr)
    return {"failed": process.stderr[-200:]}


def _measure_contender(contender: str, start: str, batch: int, size: int, steps: int) -> _Result:
    state = make_initial_state(start, batch, size)
    run_rollout = build_cax_rollout(state) if contender == "CAX" else build_torch_rollout(contender, state, "cpu")
    # Compile first, so that the compiler's memory is not counted as the rollout's.
    for backpropagate in (False, True):
        run_rollout(2, backpropagate)
    initial_megabytes = read_peak_megabytes()
    return {
        "forward": batch / _measure_min_seconds(run_rollout, steps, backpropagate=False),
        "training": batch / _measure_min_seconds(run_rollout, steps, backpropagate=True),
        "MB": round(read_peak_megabytes() - initial_megabytes),
    }


def _measure_min_seconds(run_rollout: Rollout, steps: int, backpropagate: bool) -> float:
    durations: list[float] = []
    while len(durations) < 2 or sum(durations[1:]) < _MIN_TIMING_SECONDS:
        start_time = time.perf_counter()
        run_rollout(steps, backpropagate)
        durations.append(time.perf_counter() - start_time)
    return min(durations)


if __name__ == "__main__":
    print(json.dumps(_measure_contender(sys.argv[1], **json.loads(sys.argv[2]))))
