"""Rendering images for the ring classifier: characters in installed fonts, and images that show no digit."""

import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import interpolate, ndimage

from rulewright.errors import InputError

SYMBOLS = "?#%&*+=<>@$£~^{}[]"
NON_DIGIT_CHARACTERS = string.ascii_letters + SYMBOLS

# From Debian's fonts-dejavu, -liberation, -freefont-ttf, -lato, -hack, -inconsolata, -firacode, -linuxlibertine, -jura,
# -humor-sans, -dkg-handwriting, -breip, -sil-andika, -b612, -play, -ocr-b, -dancingscript, -comfortaa and
# -league-spartan.
TRAINING_FAMILIES = (
    *("DejaVuSans", "DejaVuSerif", "Liberation", "FreeSans", "FreeSerif", "FreeMono", "Lato", "Hack", "Inconsolata"),
    *("FiraCode", "LinLibertine_R", "Jura", "Humor", "dkg", "breip", "Andika", "B612", "Play", "OCRB."),
    *("DancingScript", "Comfortaa", "LeagueSpartan"),
)
# From fonts-oxygen, -cabin, -sil-charis, -paratype and -rufscript.
VALIDATION_FAMILIES = ("Oxygen", "Cabin", "Charis", "PT", "Rufscript")

_FONT_DIRECTORY = Path("/usr/share/fonts")
_CANVAS_SIDE = 96
_FONT_SIZE = 56
_WARP_SMOOTHNESS = 10  # pixels
_MAX_WARP = 2.5  # the standard deviation of the displacement, in pixels
_MAX_SHEAR = 0.2
_MAX_LOG_STRETCH = 0.2
_DISTORTION_PROBABILITY = 0.6
_MIN_GLYPH_INTENSITY = 128


def find_fonts(families: Sequence[str]) -> list[Path]:
    """Return the installed font files whose names start with one of `families`, each of which must be installed."""
    paths = sorted(_FONT_DIRECTORY.rglob("*.[ot]tf"))
    for family in families:
        if not any(path.name.startswith(family) for path in paths):
            raise InputError(f"{_FONT_DIRECTORY} has no font of the family {family}")
    return [path for path in paths if path.name.startswith(tuple(families))]


def render_text(text: str, font_path: Path) -> Image.Image:
    """Draw `text` in white at the centre of a black square."""
    image = _create_canvas()
    font = ImageFont.truetype(font_path, _FONT_SIZE)
    ImageDraw.Draw(image).text((_CANVAS_SIDE / 2, _CANVAS_SIDE / 2), text, 255, font, anchor="mm")
    return image


def render_random_glyph(character: str, fonts_by_family: list[list[Path]], rng: np.random.Generator) -> Image.Image:
    """Draw `character` in a random font of a random family, and distort it at random."""
    font_paths = fonts_by_family[rng.integers(len(fonts_by_family))]
    image = render_text(character, font_paths[rng.integers(len(font_paths))])
    if np.asarray(image).max() < _MIN_GLYPH_INTENSITY:  # The font lacks this character.
        return render_random_glyph(character, fonts_by_family, rng)
    return distort_image(image, rng) if rng.random() < _DISTORTION_PROBABILITY else image


def enlarge_digit(pixels: NDArray[np.uint8]) -> Image.Image:
    """Resize an MNIST image (28, 28, 1) to the size of `render_text`'s images."""
    return Image.fromarray(pixels[..., 0]).resize((_CANVAS_SIDE, _CANVAS_SIDE), Image.Resampling.BICUBIC)


def distort_image(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Apply a random shear, stretch and smooth warp, which make a printed character more like a written one."""
    shape = (2, image.height, image.width)
    centre = np.array(shape[1:])[:, None, None] / 2
    transform = np.diag(np.exp(rng.uniform(-_MAX_LOG_STRETCH, _MAX_LOG_STRETCH, 2)))
    transform += rng.uniform(-_MAX_SHEAR, _MAX_SHEAR, (2, 2)) * (1 - np.eye(2))
    warp = ndimage.gaussian_filter(rng.normal(size=shape), _WARP_SMOOTHNESS, mode="wrap", axes=(1, 2))
    warp *= rng.uniform(0, _MAX_WARP) / warp.std()
    coordinates = np.tensordot(transform, np.indices(shape[1:]) - centre, axes=1) + centre + warp
    return Image.fromarray(ndimage.map_coordinates(np.asarray(image), coordinates, order=1))


def render_noise(rng: np.random.Generator) -> Image.Image:
    """Return white noise at a random resolution, which half of the time is thresholded into blobs."""
    side = int(rng.integers(6, _CANVAS_SIDE))
    image = Image.fromarray(rng.integers(256, size=(side, side), dtype=np.uint8))
    image = image.resize((_CANVAS_SIDE, _CANVAS_SIDE), Image.Resampling.BICUBIC)
    if rng.random() < 0.5:
        return image
    threshold = np.quantile(np.asarray(image), rng.uniform(0.5, 0.95))
    return Image.fromarray(np.asarray(image) >= threshold).convert("L")


def render_scribble(rng: np.random.Generator) -> Image.Image:
    """Draw one to three smooth curves through random points."""
    image = _create_canvas()
    curve_count = int(rng.integers(1, 4))
    line_width = int(rng.integers(2, 8))
    for _ in range(curve_count):
        point_count = int(rng.integers(2, 5)) + 4 // curve_count
        control_points = rng.uniform(0.2, 0.8, (point_count, 2)) * _CANVAS_SIDE
        curve = interpolate.PchipInterpolator(np.linspace(0, 1, point_count), control_points)
        ImageDraw.Draw(image).line(curve(np.linspace(0, 1, 60)).ravel().tolist(), 255, line_width, joint="curve")
    return image


def render_shape(rng: np.random.Generator) -> Image.Image:
    """Draw a regular polygon or a star, filled or in outline. An outline has few corners, or it would be a zero."""
    is_filled = rng.random() < 0.5
    is_star = rng.random() < 0.3
    corner_count = 2 * int(rng.integers(4, 8)) if is_star else int(rng.integers(3, 16 if is_filled else 5))
    angles = rng.uniform(0, 2 * np.pi) + 2 * np.pi * np.arange(corner_count) / corner_count
    radii = np.resize([0.4, 0.17 if is_star else 0.4], corner_count)
    corners = _CANVAS_SIDE * (0.5 + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1))
    image = _create_canvas()
    ImageDraw.Draw(image).polygon(corners.ravel().tolist(), 255 * is_filled, 255, int(rng.integers(2, 7)))
    return image


def reorient_digit(pixels: NDArray[np.uint8], rng: np.random.Generator) -> Image.Image:
    """Mirror an MNIST image or turn it on its side. That makes a 3, 4, 6, 7 or 9 a written shape that is no digit."""
    image = enlarge_digit(pixels)
    return ImageOps.mirror(image) if rng.random() < 0.5 else image.rotate(int(rng.choice([90, 270])))


def _create_canvas() -> Image.Image:
    return Image.new("L", (_CANVAS_SIDE, _CANVAS_SIDE))
