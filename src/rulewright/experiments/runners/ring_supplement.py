"""The images that `ring-mnist` trains on besides MNIST: printed digits, and negatives, which show no digit."""

import string
from collections.abc import Sequence
from typing import Any, final

import numpy as np
from PIL import Image

from rulewright import ring
from rulewright.experiments.runners import glyphs
from rulewright.progress import track_progress

_NEGATIVE_LABEL = len(string.digits)
_ASYMMETRIC_DIGITS = (3, 4, 6, 7, 9)
_OVERSAMPLED_LETTERS = "OoSsZzbgqB"  # Not I and l: without serifs, they are the same image as a written 1.

# The category of an image, and its probability. Preprocessing changes the look of strokes, so the supplement has
# written digits too: otherwise that look alone would distinguish a written negative from a written digit.
TRAINING_CATEGORIES = {
    "printed digit": 0.27,
    "written digit": 0.25,
    "character": 0.29,
    "reoriented digit": 0.05,
    "scribble": 0.06,
    "noise": 0.05,
    "shape": 0.03,
}
# Digit-like letters get most of the confident wrong answers, so they are oversampled where the threshold is fitted.
CALIBRATION_CATEGORIES = {
    "printed digit": 0.22,
    "written digit": 0.25,
    "character": 0.26,
    "digit-like letter": 0.12,
    "reoriented digit": 0.04,
    "scribble": 0.05,
    "noise": 0.03,
    "shape": 0.03,
}


def render_supplement(
    preprocessor: ring.Preprocessor,
    digits: ring.LabelledImages,
    families: Sequence[str],
    category_probabilities: dict[str, float],
    count: int,
    seed: int,
) -> ring.LabelledImages:
    """Render and preprocess `count` images. A negative has the label 10.

    Args:
        preprocessor: The classifier's preprocessor.
        digits: The MNIST images from which the written shapes are made.
        families: The font families. Each is sampled equally often, however many styles it has.
        category_probabilities: The probability of each category of `SupplementRenderer`.
        count: The number of images.
        seed: The seed of all sampling.
    """
    rng = np.random.default_rng(seed)
    renderer = SupplementRenderer(digits, families, rng)
    categories = rng.choice(list(category_probabilities), count, p=list(category_probabilities.values()))
    images = []
    labels = []
    for category in track_progress(categories.tolist(), "rendering"):
        image, label = renderer.render_image(category)
        images.append(preprocessor.preprocess_image(image))
        labels.append(label)
    return ring.LabelledImages(np.stack(images), np.array(labels, np.int64))


@final
class SupplementRenderer:
    """Renders random images of a category, light on dark."""

    def __init__(self, digits: ring.LabelledImages, families: Sequence[str], rng: np.random.Generator) -> None:
        self._digits = digits
        self._asymmetric_digits = digits[np.isin(digits.labels, _ASYMMETRIC_DIGITS)]
        self._fonts_by_family = [glyphs.find_fonts([family]) for family in families]
        self._rng = rng

    def render_image(self, category: str) -> tuple[Image.Image, int]:
        """Return an image and its label."""
        rng = self._rng
        match category:
            case "printed digit":
                digit = self._choose_item(string.digits)
                return self._render_character(digit), int(digit)
            case "written digit":
                index = rng.integers(len(self._digits))
                return glyphs.enlarge_digit(self._digits.images[index]), int(self._digits.labels[index])
            case "character":
                image = self._render_character(self._choose_item(glyphs.NON_DIGIT_CHARACTERS))
            case "digit-like letter":
                image = self._render_character(self._choose_item(_OVERSAMPLED_LETTERS))
            case "reoriented digit":
                image = glyphs.reorient_digit(self._choose_item(self._asymmetric_digits.images), rng)
            case "scribble":
                image = glyphs.render_scribble(rng)
            case "noise":
                image = glyphs.render_noise(rng)
            case _:
                image = glyphs.render_shape(rng)
        return image, _NEGATIVE_LABEL

    def _render_character(self, character: str) -> Image.Image:
        return glyphs.render_random_glyph(character, self._fonts_by_family, self._rng)

    def _choose_item(self, items: Any) -> Any:
        return items[self._rng.integers(len(items))]
