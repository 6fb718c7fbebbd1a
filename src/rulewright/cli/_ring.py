"""The `rulewright ring` commands."""

from dataclasses import replace
from typing import Any

import click

from rulewright import ring as library
from rulewright.cli._options import (
    device_option,
    drop_none_values,
    force_option,
    json_option,
    reserve_output_path,
    training_options,
)
from rulewright.cli._output import format_run_status, format_table, print_message, print_result
from rulewright.cli.schemas.ring import serialize_evaluation, serialize_predictions, serialize_training_result
from rulewright.errors import InputError, add_error_location

_DEFAULT_MODEL = "ring-mnist"
_MAX_SKIPPED_MESSAGES = 20
_MAX_COLUMN_TITLE_LENGTH = 10
_MAX_CPU_IMAGES = 256  # Importing PyTorch and starting a GPU take seconds, in which a CPU classifies this many images.

_rollout_steps_option = click.option(
    "--steps", type=click.IntRange(0, 10**6), metavar="T", help="Number of automaton steps.  [default: 45]"
)


@click.group()
def ring() -> None:
    """Classify images with a neural automaton that activates one circle per class.

    DATA is mnist, fashion-mnist or cifar-10, a directory of files in their formats, a directory with one
    subdirectory of images per class, or a tar or zip archive of either.
    """


@ring.command("train")
@click.argument("data")
@click.option(
    "--layout",
    type=click.Choice(["none", "single", "dual"], case_sensitive=False),
    help="Frozen channels: none, a mask of the circles (single), or the mask and the image (dual).  [default: single]",
)
@click.option(
    "--recipe",
    "preset",
    type=click.Choice(["ours", "published", "pool"], case_sensitive=False),
    default="ours",
    show_default=True,
    help="Hyperparameter preset. pool fine-tunes the --from model so that its predictions stay stable.",
)
@click.option("--from", "start", metavar="MODEL", help="Initialise the weights from this model.")
@click.option("--half", is_flag=True, help="Halve all lengths: several times faster, and less accurate.")
@click.option("--flip", is_flag=True, help="Augment the images with random horizontal flips.")
@click.option("--fire-rate", default=1.0, show_default=True, help="Probability that a cell updates in a step.")
@click.option("--alive-masking", is_flag=True, help="Update only cells near a value above 0.1 in channel 0.")
@click.option("--batch", type=int, help="Batch size per process.  [default: from the recipe]")
@training_options()
@device_option("auto")
@json_option
def train_classifier(
    data: str, preset: str, steps: int | None, batch: int | None, flip: bool, out: str, as_json: bool, **options: Any
) -> None:
    """Train a classifier on DATA and report its validation accuracy."""
    dataset = _read_dataset(data)
    overrides = drop_none_values(steps=steps, batch=batch, flip=flip or None)
    recipe = replace(library.get_default_recipe(dataset, preset), **overrides)
    with add_error_location(data):
        dataset.require_training_set()
    result = library.learn(dataset, recipe, out=out, **options)
    baselines = result.baselines()

    animation_path = f"{out}/{library.ANIMATION_FILE_NAME}"
    lines = [
        *_format_evaluation(result.classifier, result.validation, baselines, "validation"),
        format_run_status(result.run, out),
        f"Animation: {animation_path}",
    ]
    json_result = serialize_training_result(result, baselines, animation_path, dataset.skipped)
    print_result(as_json, json_result, lines, not result.run.failure)


@ring.command("eval")
@click.argument("data")
@click.option("--model", help="Model to evaluate.  [default: the bundled model of a public dataset, else ring-mnist]")
@_rollout_steps_option
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Evaluate at most N images.")
@click.option(
    "--baselines", "with_baselines", is_flag=True, help="Also train and evaluate logistic regression and a CNN."
)
@device_option("auto")
@json_option
def evaluate_classifier(
    data: str, model: str | None, steps: int | None, limit: int | None, with_baselines: bool, device: str, as_json: bool
) -> None:
    """Evaluate a model on the test set of DATA, or on all its images if it has no test set."""
    preprocessor = library.load_stored(model or _DEFAULT_MODEL).architecture.preprocessor
    dataset = _read_dataset(data, preprocessor)
    default_model = f"ring-{dataset.name}" if dataset.name else _DEFAULT_MODEL
    with add_error_location(data):
        image_count = len(dataset.get_evaluation_set(limit).labels)
    classifier = _load_predictor(model or default_model, device, image_count)
    with add_error_location(data):
        evaluation_set = library.prepare_evaluation_set(classifier, dataset, limit)
        if with_baselines and not (dataset.train and dataset.test):
            raise InputError("--baselines requires both training and test images")

    baselines = {}
    if with_baselines:
        train_set, _ = dataset.split_train_validation()
        baselines = library.train_baselines(train_set, dataset.get_evaluation_set(limit), len(dataset.classes))
    evaluation = library.evaluate(classifier, evaluation_set, steps)

    lines = _format_evaluation(classifier, evaluation, baselines, "test")
    print_result(as_json, serialize_evaluation(classifier, evaluation, baselines, dataset.skipped), lines)


@ring.command("classify")
@click.argument("images", nargs=-1, required=True)
@click.option("--model", default=_DEFAULT_MODEL, show_default=True, help="Model file, run directory or bundled model.")
@_rollout_steps_option
@click.option("--out", metavar="FILE", help="Write a .gif of the rollouts of the first 12 images.")
@force_option
@device_option("auto")
@json_option
def classify_images(
    images: tuple[str, ...], model: str, steps: int | None, out: str | None, force: bool, device: str, as_json: bool
) -> None:
    """Print the predicted label and its confidence for each image.

    A label below 90% is marked with ?, and an image that shows none of the classes gets the label none.
    """
    reserve_output_path(out, force, [".gif"])
    classifier = _load_predictor(model, device, len(images))
    probabilities = library.classify(classifier, images, steps)
    predictions = library.interpret_probabilities(classifier, probabilities)

    rows = [(path, *_format_prediction(prediction)) for path, prediction in zip(images, predictions, strict=True)]
    lines = format_table(["image", "label", "confidence"], rows, 2)
    if out is not None:
        animated_images = library.preprocess_images(classifier, images[: library.MAX_ANIMATED_IMAGES])
        library.film(classifier, animated_images, out, steps)
        lines.append(f"Wrote {out}")
    print_result(as_json, serialize_predictions(images, predictions), lines)


def _load_predictor(model: str, device: str, image_count: int) -> library.Predictor:
    """Load a model for prediction, and import PyTorch only if it may run on a GPU."""
    if device == "cpu" or (device == "auto" and image_count <= _MAX_CPU_IMAGES):
        return library.load_stored(model)
    return library.load(model, device)


def _read_dataset(source: str, preprocessor: library.Preprocessor | None = None) -> library.ImageDataset:
    """Read a dataset and report its skipped files on standard error."""
    dataset = library.read_data(source, preprocessor)
    for message in dataset.skipped[:_MAX_SKIPPED_MESSAGES]:
        print_message(f"Skipped {message}")
    unreported_count = len(dataset.skipped) - _MAX_SKIPPED_MESSAGES
    if unreported_count > 0:
        print_message(f"Skipped {unreported_count:,} more files; --json lists them all")
    return dataset


def _format_prediction(prediction: library.Prediction) -> tuple[str, str]:
    if prediction.is_none:
        return "none", f"{prediction.confidence:.1%} for {prediction.label}"
    return prediction.label if prediction.is_sure else f"{prediction.label} ?", f"{prediction.confidence:.1%}"


def _format_evaluation(
    classifier: library.Predictor,
    evaluation: library.Evaluation,
    baselines: dict[str, library.BaselineScore],
    split_name: str,
) -> list[str]:
    """Return the lines of a table of accuracies, followed by the confusion matrix."""
    accuracy_header = [f"{evaluation.image_count:,} {split_name} images", "accuracy", "parameters"]
    accuracy_rows = [("ring", f"{evaluation.accuracy:.2%}", f"{classifier.parameter_count:,}")]
    for name, score in baselines.items():
        accuracy_rows.append((name, f"{score.accuracy:.2%}", f"{score.parameters:,}"))

    class_names = classifier.architecture.classes
    confusion_header = ["true \\ predicted", *(name[:_MAX_COLUMN_TITLE_LENGTH] for name in class_names)]
    confusion_rows = [(name, *counts) for name, counts in zip(class_names, evaluation.confusion, strict=True)]
    return [*format_table(accuracy_header, accuracy_rows), "", *format_table(confusion_header, confusion_rows)]
