"""Learning curves for result files."""

from collections.abc import Sequence

from rulewright.training import RunResult


def concatenate_curves(runs: Sequence[RunResult], metric: str) -> dict[str, list[float]]:
    """Return the columns "step", "seconds" and `metric` of consecutive runs, with cumulative steps and seconds."""
    curve: dict[str, list[float]] = {"step": [], "seconds": [], metric: []}
    step_offset = 0.0
    seconds_offset = 0.0
    for run in runs:
        for row in run.history:
            if metric in row:
                curve["step"].append(step_offset + row["step"])
                curve["seconds"].append(seconds_offset + row["seconds"])
                curve[metric].append(float(row[metric]))
        step_offset = curve["step"][-1]
        seconds_offset = curve["seconds"][-1]
    return curve
