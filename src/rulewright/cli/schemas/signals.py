"""The `--json` objects of `rulewright signals`."""

from pathlib import Path
from typing import Any

lazy from rulewright.signals import FieldStatistics, Fit, Medium, TrainingResult


def serialize_run(medium: Medium, statistics: FieldStatistics) -> dict[str, Any]:
    return {
        **_serialize_medium(medium),
        "tick": statistics.tick,
        "mean": statistics.mean,
        "active": statistics.active,
        "difference": statistics.difference,
        "active_radius": statistics.active_radius,
        "sources": statistics.sources,
    }


def serialize_training(result: TrainingResult) -> dict[str, Any]:
    return {
        "parameters": sum(parameter.numel() for parameter in result.student.parameters()),
        "held_out_error": result.held_out_error,
        "rollout_error": result.rollout_error,
        "baseline_error": result.baseline_error,
        "table": result.compare_with_reference(),
        "steps": result.run.step,
        "finished": result.run.finished,
    }


def serialize_fit(fit: Fit) -> dict[str, Any]:
    return {
        "radius": fit.medium.radius,
        "delay": fit.medium.delay,
        "boundary": fit.boundary,
        "status": fit.status,
        "failures": fit.failures,
        "channels": [
            {"radius": structure.radius, "delay": structure.delay, "offset": channel.offset}
            for structure, channel in zip(fit.structures, fit.rule.channels, strict=True)
        ],
        "time_axis": fit.time_axis,
        "residual_ratio": fit.residual_ratio,
        "rule": str(fit.rule),
        "rivals": [_serialize_medium(medium) for medium in fit.rivals],
        "untested": [_serialize_medium(medium) for medium in fit.untested],
        "schedule": fit.schedule,
        "noise": fit.noise,
        "explained": fit.explained,
        "forecast_frames": fit.forecast_frames,
        "forecast_error": fit.forecast_error,
        "unchanged_error": fit.unchanged_error,
    }


def serialize_sweep(rows: list[dict[str, float]], csv_path: Path, plot_path: Path) -> dict[str, Any]:
    return {"rows": rows, "csv": str(csv_path), "plot": str(plot_path)}


def _serialize_medium(medium: Medium) -> dict[str, Any]:
    return {"radius": medium.radius, "delay": medium.delay, "expanding": medium.expanding}
