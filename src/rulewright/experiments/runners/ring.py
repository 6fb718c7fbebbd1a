"""Experiments on the ring classifier."""

from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import product
from pathlib import Path
from string import digits
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rulewright import ring
from rulewright.experiments.runners.curves import concatenate_curves
from rulewright.experiments.runners.glyphs import find_fonts
from rulewright.training import RunResult

_Result = dict[str, Any]

_ACCURACY_METRIC = "validation accuracy"
_ACCURACY_THRESHOLDS = (0.2, 0.5, 0.8)

_TRANSPARENT = "#0000"
_TEXT_AND_BACKGROUND_COLOURS = (
    ("black", "white"),
    ("white", "black"),
    ("navy", _TRANSPARENT),
    ("white", _TRANSPARENT),
    ("#333", "wheat"),
)


def train_bundled_model(
    output_directory: Path,
    name: str,
    data: str,
    stages: list[dict[str, Any]],
    stability_checks: Sequence[list[int]] = (),
    **learn_options: Any,
) -> _Result:
    """Train and save a bundled model, and evaluate it once on the full test set. An interrupted run resumes.

    Args:
        output_directory: Receives the run directories and the model file.
        name: The name of the model.
        data: The name of a public dataset.
        stages: The `Recipe` fields of each training stage. A stage starts from the weights of the previous one.
        stability_checks: Pairs (step, image count). For each, the result has the percentage points of accuracy lost
            between step 45 and that step, on that many test images.
        **learn_options: Further arguments of `ring.learn`.
    """
    dataset = ring.read_data(data)
    result, runs = train_in_stages(output_directory, dataset, stages, **learn_options)
    result.run.model.save(output_directory / f"{name}.safetensors")
    return summarize_training(result, runs, dataset, stability_checks)


def train_in_stages(
    output_directory: Path, dataset: ring.ImageDataset, stages: list[dict[str, Any]], **learn_options: Any
) -> tuple[ring.TrainingResult, list[RunResult]]:
    """Return the result of the last stage, and the runs of all."""
    runs = []
    for stage_index, recipe_fields in enumerate(stages):
        run_directory = output_directory / f"stage-{stage_index}"
        result = ring.learn(dataset, ring.Recipe(**recipe_fields), seed=stage_index, out=run_directory, **learn_options)
        if result.run.failure:
            raise RuntimeError(result.run.failure)
        learn_options["start"] = run_directory
        runs.append(result.run)
    return result, runs


def summarize_training(
    result: ring.TrainingResult,
    runs: list[RunResult],
    dataset: ring.ImageDataset,
    stability_checks: Sequence[list[int]] = (),
) -> _Result:
    """Evaluate a final model on the test set."""
    curve = concatenate_curves(runs, _ACCURACY_METRIC)
    test_set = ring.prepare_evaluation_set(result.classifier, dataset)
    predictions = ring.predict_probabilities(result.classifier, test_set.images).argmax(-1)
    is_correct = predictions == test_set.labels
    summary = {
        "validation": result.validation.accuracy,
        "training seconds": curve["seconds"][-1],
        f"test at step {result.classifier.geometry.steps}": float(is_correct.mean()),
    }
    for step, image_count in stability_checks:
        later_accuracy = ring.evaluate(result.classifier, test_set[:image_count], step, low_precision=True).accuracy
        accuracy_drop = float(is_correct[:image_count].mean()) - later_accuracy
        summary[f"points lost by step {step}, on {image_count} images"] = 100 * accuracy_drop
    return {"summary": summary, "curve": curve}


def run_ablations(
    output_directory: Path, recipe: dict[str, Any], seeds: list[int], ablations: dict[str, dict[str, Any]], half: bool
) -> _Result:
    """Measure MNIST validation accuracy for each ablation, which overrides `recipe` or arguments of `ring.learn`."""
    dataset = ring.read_data("mnist")
    rows = []
    for name, overrides in ablations.items():
        recipe_overrides, learn_options = _split_overrides(overrides)
        ablated_recipe = ring.Recipe(**(recipe | recipe_overrides))
        row: dict[str, Any] = {"change": name}
        results = []
        for seed in seeds:
            run_directory = output_directory / f"{name}-{seed}"
            result = ring.learn(dataset, ablated_recipe, half=half, seed=seed, out=run_directory, **learn_options)
            row[f"seed {seed}"] = result.validation.accuracy
            results.append(result)
        row["images scored"] = results[0].validation.image_count
        row["gave up"] = sum(result.run.failure is not None for result in results)
        rows.append(row)
    return {"summary": rows}


def time_short_runs(output_directory: Path, steps: int, seeds: list[int]) -> _Result:
    """Time one run of `steps` steps per seed, and evaluate it on MNIST's full validation split."""
    dataset = ring.read_data("mnist")
    _, validation_set = dataset.split_train_validation()
    rows = []
    for seed in seeds:
        result = ring.learn(dataset, ring.Recipe(steps=steps), seed=seed, out=output_directory / str(seed))
        accuracy = ring.evaluate(result.classifier, validation_set, low_precision=True).accuracy
        rows.append({"seed": seed, "seconds": result.run.history[-1]["seconds"], _ACCURACY_METRIC: accuracy})
    return {"summary": rows}


def measure_sample_efficiency(
    output_directory: Path, steps_by_preset: dict[str, int], seeds: list[int], half: bool
) -> _Result:
    """Count the MNIST training images that each preset needs to reach 20%, 50% and 80% validation accuracy."""
    dataset = ring.read_data("mnist")
    rows = []
    curves = {}
    for preset, seed in product(steps_by_preset, seeds):
        recipe = replace(ring.PRESETS[preset], steps=steps_by_preset[preset])
        result = ring.learn(dataset, recipe, half=half, seed=seed, out=output_directory / f"{preset}-{seed}")
        curve = concatenate_curves([result.run], _ACCURACY_METRIC)
        images_per_step = result.run.model.training["batch"] * (1 + recipe.glimpses)
        image_counts = [step * images_per_step for step in curve["step"]]
        accuracies = curve[_ACCURACY_METRIC]
        curves[f"{preset}, seed {seed}"] = {"images": image_counts, _ACCURACY_METRIC: accuracies}

        row: dict[str, Any] = {"recipe": preset, "seed": seed}
        for threshold in _ACCURACY_THRESHOLDS:
            row[f"images to {threshold:.0%}"] = _find_first_crossing(image_counts, accuracies, threshold)
        row["images"] = image_counts[-1]
        row["end"] = result.validation.accuracy
        rows.append(row)
    return {"summary": rows, "curves": curves}


def evaluate_baselines(_output_directory: Path, datasets: list[str], steps: int) -> _Result:
    """Train logistic regression and the CNN on each public dataset, and evaluate them on its full test set."""
    rows = []
    for name in datasets:
        dataset = ring.read_data(name)
        train_set, _ = dataset.split_train_validation()
        scores = ring.train_baselines(train_set, dataset.get_evaluation_set(), len(dataset.classes), steps)
        for model, score in scores.items():
            rows.append({"data": name, "model": model, "accuracy": score.accuracy, "parameters": score.parameters})
    return {"summary": rows}


def evaluate_fonts(_output_directory: Path, families: list[str], seed: int) -> _Result:
    """Evaluate `ring-mnist` on the ten digits of every installed font in `families`."""
    font_paths = find_fonts(families)
    rng = np.random.default_rng(seed)
    images = [_render_digit(digit, font_path, rng) for font_path, digit in product(font_paths, digits)]
    predictions = ring.classify(ring.load("ring-mnist"), images).argmax(1)
    is_correct = predictions.reshape(len(font_paths), len(digits)) == np.arange(len(digits))
    summary = {"fonts": len(font_paths), "accuracy": is_correct.mean(), "by digit": is_correct.mean(0).tolist()}
    return {"summary": summary}


def _split_overrides(overrides: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Separate the fields of `Recipe` from the arguments of `ring.learn`."""
    recipe_field_names = {field.name for field in fields(ring.Recipe)}
    recipe_overrides = {}
    learn_options = {}
    for name, value in overrides.items():
        if name in recipe_field_names:
            recipe_overrides[name] = None if value == "none" else value  # TOML has no null.
        else:
            learn_options[name] = value
    return recipe_overrides, learn_options


def _find_first_crossing(image_counts: list[float], accuracies: list[float], threshold: float) -> float | None:
    for image_count, accuracy in zip(image_counts, accuracies, strict=True):
        if accuracy >= threshold:
            return image_count
    return None


def _render_digit(digit: str, font_path: Path, rng: np.random.Generator) -> Image.Image:
    """Draw `digit` with a random size, colour scheme and position."""
    font_size = int(rng.integers(24, 200))
    text_colour, background_colour = _TEXT_AND_BACKGROUND_COLOURS[rng.integers(len(_TEXT_AND_BACKGROUND_COLOURS))]
    x, y = rng.uniform(0.2, 1.5, 2) * font_size
    image = Image.new("RGBA", (3 * font_size, 3 * font_size), background_colour)
    ImageDraw.Draw(image).text((x, y), digit, text_colour, ImageFont.truetype(font_path, font_size))
    return image
