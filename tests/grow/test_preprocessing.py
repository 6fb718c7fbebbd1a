import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

from rulewright import InputError, grow
from rulewright.experiments.runners.grow import draw_ladybird

# It is not square, so a wrong orientation changes the target's shape.
SOURCE_IMAGE = draw_ladybird().crop((0, 0, 400, 300))
EXPECTED_TARGET = grow.read_target_image(SOURCE_IMAGE)

EXIF_ROTATE_CLOCKWISE = 6


def make_opaque_image(background_colour):
    """Return `SOURCE_IMAGE` in RGB, on a uniform background with a margin."""
    background = Image.new("RGBA", SOURCE_IMAGE.size, background_colour)
    composite = Image.alpha_composite(background, SOURCE_IMAGE)
    return ImageOps.expand(composite, border=30, fill=background_colour).convert("RGB")


def assert_reads_as_expected_target(path):
    target = grow.read_target_image(path)
    assert target.shape == EXPECTED_TARGET.shape
    assert np.abs(target - EXPECTED_TARGET).mean() < 0.025


@pytest.mark.parametrize(
    ("file_name", "make_image", "save_options"),
    [
        pytest.param("image.png", lambda: ImageOps.expand(SOURCE_IMAGE, 200), {}, id="margin"),
        pytest.param("image.png", lambda: SOURCE_IMAGE.resize((3200, 2400)), {"compress_level": 1}, id="large"),
        pytest.param("image.png", lambda: SOURCE_IMAGE.quantize(32), {}, id="palette"),
        pytest.param("image.webp", SOURCE_IMAGE.copy, {}, id="webp"),
        pytest.param("image.JPG", lambda: make_opaque_image("white"), {"quality": 85}, id="white-background"),
        pytest.param("image.png", lambda: make_opaque_image("#3070f0"), {}, id="blue-background"),
        pytest.param("image.jpeg", lambda: make_opaque_image("white").convert("CMYK"), {"quality": 92}, id="cmyk"),
    ],
)
def test_target_is_independent_of_the_encoding(tmp_path, file_name, make_image, save_options):
    make_image().save(tmp_path / file_name, **save_options)
    assert_reads_as_expected_target(tmp_path / file_name)


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = EXIF_ROTATE_CLOCKWISE
    rotated_image = make_opaque_image("white").transpose(Image.Transpose.ROTATE_90)
    rotated_image.save(tmp_path / "rotated.jpg", exif=exif, quality=92)

    assert_reads_as_expected_target(tmp_path / "rotated.jpg")


def test_8_bit_and_16_bit_greyscale_give_the_same_target(tmp_path):
    image_8_bit = make_opaque_image("white").convert("L")
    Image.fromarray(np.asarray(image_8_bit).astype(np.uint16) * 257).save(tmp_path / "16-bit.png")

    target = grow.read_target_image(image_8_bit)

    assert np.array_equal(grow.read_target_image(tmp_path / "16-bit.png"), target)
    assert np.abs(target[..., 3] - EXPECTED_TARGET[..., 3]).mean() < 0.01


def test_image_without_a_uniform_background_is_not_cropped(rng):
    target = grow.read_target_image(rng.integers(0, 256, (30, 20, 3)))
    assert target.shape == (30, 20, 4)
    assert target[..., 3].min() == 1


def test_extreme_aspect_ratio_keeps_one_row():
    black_line_on_white = np.pad(np.zeros((2, 900)), 5, constant_values=1)
    assert grow.read_target_image(black_line_on_white).shape == (1, 40, 4)


@pytest.mark.parametrize(
    "image",
    [Image.new("RGBA", (9, 9)), Image.new("RGB", (9, 9), "red"), np.ones((1, 1))],
    ids=["transparent", "uniform", "single-pixel"],
)
def test_blank_image_is_rejected(image):
    with pytest.raises(InputError, match="blank"):
        grow.read_target_image(image)


def draw_shape(draw_content):
    image = Image.new("RGB", (36, 36), "red")
    draw_content(ImageDraw.Draw(image))
    return image


FLAG = draw_shape(lambda draw: draw.rectangle((0, 12, 35, 23), "white"))
CROSS = draw_shape(lambda draw: [draw.rectangle(box, "white") for box in ((0, 16, 35, 19), (16, 0, 19, 35))])
STRIPES = draw_shape(lambda draw: [draw.line((x, 0, x, 35), "blue") for x in range(3, 33, 4)])
INSCRIBED_DISC = draw_shape(lambda draw: draw.ellipse((0, 0, 35, 35), "white"))


@pytest.mark.parametrize("image", [FLAG, CROSS, STRIPES], ids=["flag", "cross", "stripes"])
def test_pattern_that_runs_into_the_border_is_kept(image):
    assert grow.detect_background(image) is None
    assert np.array_equal(grow.read_target_image(image), np.asarray(image.convert("RGBA")) / np.float32(255))


def test_background_mode_overrides_the_detection():
    assert grow.detect_background(INSCRIBED_DISC) == (255, 0, 0)
    assert grow.read_target_image(INSCRIBED_DISC)[0, 0, 3] == 0
    assert grow.read_target_image(INSCRIBED_DISC, background="keep")[..., 3].min() == 1
    assert grow.read_target_image(FLAG, background="remove").shape == (12, 36, 4)
