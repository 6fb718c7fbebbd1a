"""Training the default digit classifier, and testing it on photos, forms and images that show no digit."""

import string
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rulewright import ring
from rulewright.experiments.runners import glyphs
from rulewright.experiments.runners.photos import CONDITIONS, composite_photo
from rulewright.experiments.runners.ring import summarize_training, train_in_stages
from rulewright.experiments.runners.ring_supplement import (
    CALIBRATION_CATEGORIES,
    TRAINING_CATEGORIES,
    render_supplement,
)
from rulewright.progress import track_progress

type _Result = dict[str, Any]

_MODEL_NAME = "ring-mnist"
_HIGH_CONFIDENCE = 0.99
_DIGIT_LOOKALIKES = "OoIlSsZzbgqB"


def train_digit_model(
    output_directory: Path,
    initial_stages: list[dict[str, Any]],
    stages: list[dict[str, Any]],
    supplement_size: int,
    teacher_steps: int,
    calibration_sizes: list[int],
) -> _Result:
    """Train on MNIST, fine-tune with a supplement and a teacher, calibrate, and evaluate once on MNIST's test set.

    Args:
        output_directory: Receives the run directories and the model file.
        initial_stages: The `Recipe` fields of each stage on MNIST alone.
        stages: The `Recipe` fields of each fine-tuning stage.
        supplement_size: The number of images in the supplement.
        teacher_steps: The teacher's number of training steps.
        calibration_sizes: The numbers of MNIST validation images and of rendered images to calibrate on.
    """
    dataset = ring.read_data("mnist")
    train_set, validation_set = dataset.split_train_validation()
    train_in_stages(output_directory / "initial", dataset, initial_stages)
    start = output_directory / "initial" / f"stage-{len(initial_stages) - 1}"

    supplement = render_supplement(
        dataset.preprocessor, train_set, glyphs.TRAINING_FAMILIES, TRAINING_CATEGORIES, supplement_size, seed=0
    )
    teacher = ring.train_teacher(train_set.concatenate(supplement), teacher_steps, out=output_directory / "teacher")
    result, runs = train_in_stages(
        output_directory, dataset, stages, start=start, supplement=supplement, teacher=teacher
    )

    written_count, rendered_count = calibration_sizes
    rendered = render_supplement(
        dataset.preprocessor, validation_set, glyphs.VALIDATION_FAMILIES, CALIBRATION_CATEGORIES, rendered_count, seed=1
    )
    ring.calibrate(result.classifier, validation_set[:written_count].concatenate(rendered))
    model_file = result.run.model
    model_file.settings["calibration"] = result.classifier.architecture.calibration.to_settings()
    model_file.save(output_directory / f"{_MODEL_NAME}.safetensors")
    return summarize_training(result, runs, dataset)


def evaluate_photos(_output_directory: Path, image_count: int, seed: int) -> _Result:
    """Classify `image_count` digits of MNIST's test set, composited under each condition."""
    classifier = ring.load_stored(_MODEL_NAME)
    test_set = ring.read_data("mnist").get_evaluation_set()
    rng = np.random.default_rng(seed)
    rows = []
    for condition in track_progress(CONDITIONS, "conditions"):
        digits = test_set[rng.permutation(len(test_set))[:image_count]]
        probabilities = ring.classify(classifier, [composite_photo(pixels, condition, rng) for pixels in digits.images])
        is_correct = probabilities.argmax(1) == digits.labels
        is_sure = np.array(
            [prediction.is_sure for prediction in ring.interpret_probabilities(classifier, probabilities)]
        )
        is_highly_confident = probabilities.max(1) >= _HIGH_CONFIDENCE
        row = {
            "condition": condition,
            "accuracy": is_correct.mean(),
            "sure": is_sure.mean(),
            "sure and wrong": int((is_sure & ~is_correct).sum()),
            "at 99%": int(is_highly_confident.sum()),
            "at 99% and wrong": int((is_highly_confident & ~is_correct).sum()),
        }
        rows.append(row)
    return {"summary": rows}


def evaluate_non_digits(_output_directory: Path, families: list[str], image_count: int, seed: int) -> _Result:
    """Count the confident answers for `image_count` images of each category, with fonts that training did not use."""
    classifier = ring.load_stored(_MODEL_NAME)
    font_paths = glyphs.find_fonts(families)
    rng = np.random.default_rng(seed)

    def render_character(characters: str) -> Image.Image:
        image = glyphs.render_text(characters[rng.integers(len(characters))], font_paths[rng.integers(len(font_paths))])
        return image if image.getbbox() else render_character(characters)  # The font may lack the character.

    other_letters = "".join(letter for letter in string.ascii_letters if letter not in _DIGIT_LOOKALIKES)
    renderers: dict[str, Callable[[], Image.Image]] = {
        f"the letters {_DIGIT_LOOKALIKES}": lambda: render_character(_DIGIT_LOOKALIKES),
        "other letters": lambda: render_character(other_letters),
        "symbols": lambda: render_character(glyphs.SYMBOLS),
        "symbols not trained on": lambda: render_character("!§¶€¥×÷±«»µß©"),
        "scribbles": lambda: glyphs.render_scribble(rng),
        "shapes": lambda: glyphs.render_shape(rng),
        "noise": lambda: glyphs.render_noise(rng),
    }
    rows = []
    for category, render_image in renderers.items():
        probabilities = ring.classify(classifier, [render_image() for _ in range(image_count)])
        rows.append({"images": category, **_summarize_rejections(classifier, probabilities)})
    return {"summary": rows}


def _summarize_rejections(classifier: ring.Predictor, probabilities: NDArray[np.float32]) -> dict[str, float]:
    predictions = ring.interpret_probabilities(classifier, probabilities)
    return {
        "none": float(np.mean([prediction.is_none for prediction in predictions])),
        "a digit at 90%": float(np.mean([prediction.is_sure for prediction in predictions])),
    }
