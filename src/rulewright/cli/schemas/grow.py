"""The `--json` object of `rulewright grow`."""

from typing import Any

lazy from rulewright.grow import TrainingResult


def serialize_training_result(
    result: TrainingResult, animation_path: str, background_colour: tuple[int, ...] | None
) -> dict[str, Any]:
    return {
        "psnr": result.score.psnr,
        "psnr_lasting": result.score.psnr_lasting,
        "psnr_healed": result.score.psnr_healed,
        "gif": animation_path,
        "removed_background": background_colour,
        "steps": result.run.step,
        "finished": result.run.finished,
    }
