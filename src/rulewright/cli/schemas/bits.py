"""The `--json` objects of `rulewright bits ask`, `train` and `eval`."""

from collections.abc import Sequence
from typing import Any

lazy from rulewright.bits import Answers, Score, TrainingResult

_ACCURACY_METRICS = ("training accuracy", "development accuracy")


def serialize_answers(answers: Answers, layout: Sequence[str]) -> dict[str, Any]:
    """`bits ask`."""
    return {
        "answers": answers.values.tolist(),
        "confidence": answers.confidence.tolist(),
        "sure": answers.sure.tolist(),
        "width": answers.width,
        "method": answers.method,
        "layout": layout,
    }


def serialize_training(result: TrainingResult) -> dict[str, Any]:
    """`bits train`."""
    return {
        "parameters": result.network.parameter_count,
        "steps": result.run.step,
        "finished": result.run.finished,
        **get_final_accuracies(result),
    }


def get_final_accuracies(result: TrainingResult) -> dict[str, float]:
    """Return the accuracies in the run's last row of metrics. A run with no steps has none."""
    final_metrics = result.run.history[-1] if result.run.history else {}
    return {name: final_metrics[name] for name in _ACCURACY_METRICS if name in final_metrics}


def serialize_evaluation(
    parameter_count: int, width: int, summary: Sequence[Score], rule_scores: Sequence[Score]
) -> dict[str, Any]:
    """`bits eval`."""
    return {
        "parameters": parameter_count,
        "width": width,
        "summary": [score.to_dict() for score in summary],
        "rules": [score.to_dict() for score in rule_scores],
    }
