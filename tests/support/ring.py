"""Helpers for the tests of the ring classifier."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rulewright.ring import _train


def shorten_baseline_training(monkeypatch):
    """Limit the baselines of `ring train` to 10 steps, for tests that do not check their accuracy."""
    monkeypatch.setattr(_train, "_MIN_BASELINE_STEPS", 10)
    monkeypatch.setattr(_train, "DEFAULT_BASELINE_STEPS", 10)


def render_mnist_style_digit(digit):
    """Return a uint8 image (28, 28, 1) in which `digit` is about 20 pixels high."""
    image = Image.new("L", (112, 112))
    ImageDraw.Draw(image).text((56, 56), digit, 255, ImageFont.load_default(108), "mm")
    return np.asarray(image.reduce(4))[..., None]


def compute_similarity(first, second):
    """Return the highest cosine similarity of two images over shifts of up to one pixel."""
    first, second = (image / np.linalg.norm(image.astype(float)) for image in (first, second))
    return max(
        (np.roll(first, (rows, columns), (0, 1)) * second).sum() for rows in (-1, 0, 1) for columns in (-1, 0, 1)
    )
