"""The `--json` objects of `rulewright ring`."""

from collections.abc import Mapping, Sequence
from typing import Any

lazy from rulewright.ring import BaselineScore, Evaluation, Prediction, Predictor, TrainingResult


def serialize_training_result(
    result: TrainingResult, baselines: Mapping[str, BaselineScore], animation_path: str, skipped: Sequence[str]
) -> dict[str, Any]:
    """The output of `ring train`."""
    return {
        **_serialize_scores(result.classifier, result.validation, baselines),
        "steps": result.run.step,
        "finished": result.run.finished,
        "gif": animation_path,
        "skipped": skipped,
    }


def serialize_evaluation(
    classifier: Predictor, evaluation: Evaluation, baselines: Mapping[str, BaselineScore], skipped: Sequence[str]
) -> dict[str, Any]:
    """The output of `ring eval`."""
    return {**_serialize_scores(classifier, evaluation, baselines), "skipped": skipped}


def serialize_predictions(paths: Sequence[str], predictions: Sequence[Prediction]) -> dict[str, Any]:
    """The output of `ring classify`."""
    return {
        "labels": [prediction.label for prediction in predictions],
        "confidence": [prediction.confidence for prediction in predictions],
        "sure": [prediction.is_sure for prediction in predictions],
        "none": [prediction.is_none for prediction in predictions],
        "files": paths,
    }


def _serialize_scores(
    classifier: Predictor, evaluation: Evaluation, baselines: Mapping[str, BaselineScore]
) -> dict[str, Any]:
    return {
        "accuracy": evaluation.accuracy,
        "parameters": classifier.parameter_count,
        "images": evaluation.image_count,
        "classes": classifier.architecture.classes,
        "confusion": evaluation.confusion.tolist(),
        "baselines": {
            name: {"accuracy": score.accuracy, "parameters": score.parameters} for name, score in baselines.items()
        },
    }
