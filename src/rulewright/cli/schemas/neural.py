"""The `--json` objects of `rulewright neural`."""

from typing import Any

lazy from rulewright.neural import DynamicsResult, RunOutput, SegmentationResult
lazy from rulewright.training import RunResult


def serialize_dynamics_result(result: DynamicsResult, animation_path: str) -> dict[str, Any]:
    """The output of `neural train` for frames."""
    forecaster = result.forecaster
    return {
        "task": "dynamics",
        "error": result.score.error,
        "horizon": result.score.horizon,
        "skill": result.score.skill,
        "bounded": result.divergence_frame is None,
        "parameters": forecaster.automaton.parameter_count,
        "baselines": {"persistence": {"error": result.score.persistence_error}},
        "history": forecaster.format.history,
        "boundaries": forecaster.format.boundaries,
        "steps_per_frame": forecaster.layout.steps,
        **_serialize_run(result.run, animation_path),
    }


def serialize_segmentation_result(result: SegmentationResult, animation_path: str) -> dict[str, Any]:
    """The output of `neural train` for images and masks."""
    return {
        "task": "segmentation",
        "dice": result.score.mean,
        "dice_by_class": result.score.by_class,
        "classes": result.run.model.classes,
        "images": result.withheld_count,
        "parameters": result.score.parameter_count,
        "baselines": {"unet": {"dice": result.baseline.mean, "parameters": result.baseline.parameter_count}},
        "downscale": result.segmenter.format.downscale,
        **_serialize_run(result.run, animation_path),
    }


def serialize_run_output(output: RunOutput) -> dict[str, Any]:
    """The output of `neural run`."""
    return {"files": [str(path) for path in output.paths], "frames": output.frame_count, "warnings": output.warnings}


def _serialize_run(run: RunResult, animation_path: str) -> dict[str, Any]:
    return {"steps": run.step, "finished": run.finished, "gif": animation_path}
