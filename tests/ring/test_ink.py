import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from rulewright import ring
from rulewright.experiments.runners.photos import CONDITIONS, composite_photo
from support.ring import compute_similarity, render_mnist_style_digit

PREPROCESSOR = ring.Preprocessor(style="digit")


@pytest.mark.parametrize("condition", CONDITIONS)
def test_photo_is_preprocessed_like_the_clean_digit(condition):
    rng = np.random.default_rng(0)
    min_similarity = 0.75 if condition == "touching box" else 0.85  # A stroke that lies on a line is erased with it.
    for digit in "3458":
        pixels = render_mnist_style_digit(digit)
        expected = PREPROCESSOR.preprocess_image(Image.fromarray(pixels[..., 0]).resize((140, 140)))
        actual = PREPROCESSOR.preprocess_image(composite_photo(pixels, condition, rng))
        assert compute_similarity(actual, expected) > min_similarity, digit


@pytest.mark.parametrize("spacing", [60, 200], ids=["many intersections", "one intersection"])
def test_grid_darker_than_the_digit_is_erased(spacing):
    digit_image = Image.new("L", (240, 240), 230)
    ImageDraw.Draw(digit_image).text((125, 120), "8", 110, ImageFont.load_default(150), "mm")
    image = digit_image.copy()
    for position in range(140 % spacing, 240, spacing):
        ImageDraw.Draw(image).line((position, 0, position, 240), 20, 6)
        ImageDraw.Draw(image).line((0, position, 240, position), 20, 6)

    actual = PREPROCESSOR.preprocess_image(image)

    assert compute_similarity(actual, PREPROCESSOR.preprocess_image(digit_image)) > 0.85


@pytest.mark.parametrize("digit", "0123456789")
@pytest.mark.parametrize("stroke_width", [0, 4], ids=["thin", "bold"])
def test_margin_and_polarity_do_not_matter(digit, stroke_width):
    """In particular, no stroke is taken for a ruled line, and no hole for a character."""
    image = Image.new("L", (160, 160))
    ImageDraw.Draw(image).text((80, 80), digit, 255, ImageFont.load_default(100), "mm", stroke_width=stroke_width)
    tight_crop = image.crop(image.getbbox())
    expected = PREPROCESSOR.preprocess_image(image)

    for margin in (0, 2, 300):
        variant = ImageOps.expand(tight_crop, margin)
        for source in (variant, ImageOps.invert(variant)):
            assert compute_similarity(PREPROCESSOR.preprocess_image(source), expected) > 0.85
