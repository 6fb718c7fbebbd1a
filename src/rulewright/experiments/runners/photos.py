"""Compositing a digit into a photo or a form, with random lighting, paper, ink and geometry."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

CONDITIONS = (
    "paper",
    "gradient",
    "shadow",
    "desk",
    "box",
    "drawn box",
    "touching box",
    "underline",
    "ruled paper",
    "squared paper",
    "chalkboard",
    "tight crop",
)

_INK_COLOURS = ((20, 20, 25), (25, 40, 140), (150, 30, 30), (95, 95, 100))  # black, blue and red pens, and pencil
_LINE_COLOURS = ((20, 20, 20), (110, 110, 110), (140, 170, 220))
_MAX_TILT_DEGREES = 4

type _Layer = NDArray[np.float64]  # (height, width), from 0 to 1


def composite_photo(pixels: NDArray[np.uint8], condition: str, rng: np.random.Generator) -> Image.Image:
    """Return a JPEG-compressed photo of an MNIST digit (28, 28, 1) under one of `CONDITIONS`."""
    width = int(rng.integers(200, 700))
    size = (width, int(width * rng.uniform(0.7, 1.2)))
    digit_height = min(size) * rng.uniform(0.2, 0.5)
    centre = np.array(size) * rng.uniform(0.44, 0.56, 2)
    ink = _draw_digit(pixels, size, centre, digit_height)
    lines = _draw_lines(condition, size, centre, digit_height, rng)

    paper_colour = rng.uniform(190, 250) - rng.uniform(0, 15, 3)
    ink_colour = np.asarray(rng.choice(_INK_COLOURS), np.float64)
    if condition == "chalkboard":
        paper_colour = rng.uniform(20, 70, 3)
        ink_colour = rng.uniform(190, 250, 3)
    colours = _blend_colour(
        _blend_colour(paper_colour, np.asarray(rng.choice(_LINE_COLOURS), np.float64), lines), ink_colour, ink
    )
    if condition == "desk":
        colours = _blend_colour(colours, rng.uniform(20, 130, 3), _draw_desk(size, rng))
    colours *= _compute_illumination(condition, size, rng)[..., None]
    colours += rng.normal(0, rng.uniform(1, 5), (*ink.shape, 1))

    image = Image.fromarray(colours.clip(0, 255).astype(np.uint8))
    if condition == "tight crop":
        image = image.crop(Image.fromarray(ink > 0.3).getbbox())
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(rng.integers(60, 95)))
    return Image.open(file)


def _draw_digit(pixels: NDArray[np.uint8], size: tuple[int, int], centre: _Layer, height: float) -> _Layer:
    side = round(height * 28 / 20)  # An MNIST digit fills 20 of 28 pixels.
    layer = Image.new("L", size)
    left, top = (centre - side / 2).astype(int).tolist()
    layer.paste(Image.fromarray(pixels[..., 0]).resize((side, side), Image.Resampling.BICUBIC), (left, top))
    coverage: NDArray[np.float64] = np.asarray(layer) / 255
    return coverage


def _draw_lines(
    condition: str, size: tuple[int, int], centre: _Layer, digit_height: float, rng: np.random.Generator
) -> _Layer:
    layer = Image.new("L", size)
    draw = ImageDraw.Draw(layer)
    line_width = max(1, round(digit_height * rng.uniform(0.01, 0.05)))
    x, y = centre
    half_size = digit_height * rng.uniform(0.68, 0.85, 2)
    corners = centre + half_size * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    spacing = digit_height * rng.uniform(0.7, 1.6)
    positions = np.arange(rng.uniform(0, spacing), max(size), spacing)
    match condition:
        case "drawn box":
            corners += rng.normal(0, 0.04 * digit_height, corners.shape)
        case "touching box":
            corners[:, 1] -= half_size[1] - digit_height * rng.uniform(0.4, 0.5)
        case "underline":
            y += digit_height * rng.uniform(0.42, 0.7)
            half_length = digit_height * rng.uniform(0.8, 3)
            draw.line((x - half_length, y, x + half_length, y), 255, line_width)
    if condition.endswith("box"):
        draw.line([*corners.ravel(), *corners[0]], 255, line_width)
    for position in positions:
        if condition in ("ruled paper", "squared paper"):
            draw.line((0, position, size[0], position), 255, line_width)
        if condition == "squared paper":
            draw.line((position, 0, position, size[1]), 255, line_width)
    tilt = rng.uniform(-_MAX_TILT_DEGREES, _MAX_TILT_DEGREES)
    coverage: NDArray[np.float64] = (
        np.asarray(layer.rotate(tilt, Image.Resampling.BILINEAR, center=tuple(centre))) / 255
    )
    return coverage


def _draw_desk(size: tuple[int, int], rng: np.random.Generator) -> _Layer:
    """Return 1 outside a sheet that ends within the image on one to four sides."""
    is_visible = rng.permutation(4) <= rng.integers(4)
    left, top, right, bottom = np.where(is_visible, rng.uniform(0.03, 0.15, 4), -0.2) * np.tile(size, 2)
    corners = np.array(
        [(left, top), (size[0] - right, top), (size[0] - right, size[1] - bottom), (left, size[1] - bottom)]
    )
    layer = Image.new("L", size, 255)
    ImageDraw.Draw(layer).polygon((corners + rng.normal(0, 0.01 * size[0], corners.shape)).ravel().tolist(), 0)
    coverage: NDArray[np.float64] = np.asarray(layer.filter(ImageFilter.GaussianBlur(1))) / 255
    return coverage


def _compute_illumination(condition: str, size: tuple[int, int], rng: np.random.Generator) -> _Layer:
    angle = rng.uniform(0, 2 * np.pi)
    x, y = np.meshgrid(np.linspace(-0.5, 0.5, size[0]), np.linspace(-0.5, 0.5, size[1]))
    distances = x * np.cos(angle) + y * np.sin(angle)
    slope = rng.uniform(0.3, 0.6) if condition == "gradient" else rng.uniform(0, 0.15)
    illumination = 1 - slope * (distances + 0.5)
    if condition == "shadow":
        shadow = (1 + np.tanh((distances - rng.uniform(-0.25, 0.3)) / rng.uniform(0.005, 0.08))) / 2
        illumination *= 1 - rng.uniform(0.3, 0.6) * shadow
    return np.asarray(illumination)


def _blend_colour(background: _Layer, colour: _Layer, opacity: _Layer) -> _Layer:
    return background + (colour - background) * opacity[..., None]
