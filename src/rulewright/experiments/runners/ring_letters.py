"""A ring of 26 circles, trained on capital letters and tested on other fonts."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np
from PIL import Image

from rulewright import ring
from rulewright.experiments.runners import glyphs
from rulewright.experiments.runners.ring import summarize_training, train_in_stages

_PREPROCESSOR = ring.Preprocessor(style="object")


def train_letter_model(
    output_directory: Path,
    images_per_letter: int,
    test_families: list[str],
    stages: list[dict[str, Any]],
    **learn_options: Any,
) -> dict[str, Any]:
    """Train the ring classifier and both baselines on the same images, and evaluate each once on the test fonts.

    Args:
        output_directory: Receives the run directories.
        images_per_letter: The number of training and validation images of each letter.
        test_families: The font families of the test set, which has every letter in each of their fonts.
        stages: The `Recipe` fields of each training stage.
        **learn_options: Further arguments of `train_in_stages`.
    """
    dataset = render_letters(images_per_letter, test_families)
    test_set = dataset.get_evaluation_set()
    result, runs = train_in_stages(output_directory, dataset, stages, **learn_options)
    record = summarize_training(result, runs, dataset)
    record["summary"]["test images"] = len(test_set)
    for name, score in ring.train_baselines(result.learned_from, test_set, len(dataset.classes)).items():
        record["summary"][f"{name}, {score.parameters} parameters"] = score.accuracy
    return record


def render_letters(images_per_letter: int, test_families: list[str]) -> ring.ImageDataset:
    """Render randomly distorted training images, and undistorted test images in `test_families`."""
    rng = np.random.default_rng(0)
    fonts_by_family = [glyphs.find_fonts([family]) for family in glyphs.TRAINING_FAMILIES]
    letters = ascii_uppercase * images_per_letter
    train_images = (glyphs.render_random_glyph(letter, fonts_by_family, rng) for letter in letters)
    test_glyphs = product(glyphs.find_fonts(test_families), ascii_uppercase)
    test_images = (glyphs.render_text(letter, font_path) for font_path, letter in test_glyphs)
    return ring.ImageDataset(
        list(ascii_uppercase), _PREPROCESSOR, _label_alphabets(train_images), _label_alphabets(test_images)
    )


def _label_alphabets(images: Iterable[Image.Image]) -> ring.LabelledImages:
    """Preprocess `images`, which cycle through the letters in alphabetical order."""
    pixels = np.stack([_PREPROCESSOR.preprocess_image(image) for image in images])
    return ring.LabelledImages(pixels, np.arange(len(pixels)) % len(ascii_uppercase))
