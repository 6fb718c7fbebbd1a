"""Converting arbitrary images to the format of a model's training images."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rulewright.errors import InputError, validate_integer
from rulewright.io.foreground import composite_on_background, compute_foreground_intensity, get_border_pixels
from rulewright.io.pixels import MAX_CHANNELS, ImageSource, Pixels, ValueRange, read_pixels
from rulewright.ring._cropping import crop_digit, crop_object, letterbox_image
from rulewright.ring._ink import extract_ink

ImageBatch = NDArray[np.uint8]  # (count, side, side, colours)

MAX_IMAGE_SIDE = 36  # A larger image would overlap the circles.

_STYLES = ("whole", "object", "digit")
_MAX_STATISTICS_IMAGES = 5000
_DARK_BACKGROUND_THRESHOLD = 0.25
# A model with such a normalisation and no `value_range` was trained on nearly black images.
_MAX_BLACK_BACKGROUND = 0.07
_MIN_BLACK_GAIN = 5
_UINT16_RANGE = (0.0, 65535.0)


@final
@dataclass(frozen=True)
class Preprocessor:
    """The format and normalisation of a classifier's input images.

    A pixel value in [0, 1] enters the automaton's state as `(value - background) * gain`.

    Attributes:
        side: The width and height of a preprocessed image, from 2 to 36 pixels.
        colours: The number of channels, from 1 to 8. Other counts than 1 and 3 require the style "whole".
        style: "whole" letterboxes the entire image. "object" crops to the foreground, as in Fashion-MNIST. "digit"
            also normalises the size, stroke width and position, as in MNIST.
        background: The pixel value that is mapped to 0.
        gain: The contrast multiplier.
        value_range: The values of black and white in images that are not 8-bit. If None, they are inferred from each.
    """

    side: int = 28
    colours: int = 1
    style: str = "whole"
    background: float = 0.0
    gain: float = 1.0
    value_range: ValueRange | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.side, int) or not 2 <= self.side <= MAX_IMAGE_SIDE:
            raise InputError(f"side must be an integer in [2, {MAX_IMAGE_SIDE}], got {self.side!r}")
        validate_integer("colours", self.colours, 1, MAX_CHANNELS)
        if self.colours not in (1, 3) and self.style != "whole":
            raise InputError(f"colours must be 1 or 3 for the style {self.style!r}, got {self.colours}")
        if self.value_range is not None and not -np.inf < self.value_range[0] < self.value_range[1] < np.inf:
            raise InputError(f"value_range must be finite and increasing, got {self.value_range}")
        if self.style not in _STYLES:
            raise InputError(f"style must be one of {', '.join(_STYLES)}, got {self.style!r}")
        if not np.isfinite(self.background + self.gain):
            raise InputError(f"background and gain must be finite, got {self.background} and {self.gain}")

    @staticmethod
    def from_settings(settings: Mapping[str, Any]) -> Preprocessor:
        """The inverse of `to_settings`."""
        return Preprocessor(
            side=settings["side"],
            colours=settings["colours"],
            style=settings["style"],
            background=settings["background"],
            gain=settings["gain"],
            value_range=tuple(settings["range"]) if "range" in settings else None,
        )

    def to_settings(self) -> dict[str, Any]:
        """Return the fields under the keys of the model file format."""
        return {
            "side": self.side,
            "colours": self.colours,
            "style": self.style,
            "background": self.background,
            "gain": self.gain,
            **({} if self.value_range is None else {"range": list(self.value_range)}),
        }

    def fit_normalisation(self, images: ImageBatch) -> Preprocessor:
        """Estimate `background` and `gain` from training images.

        Args:
            images: uint8 images, (count, side, side, colours).

        Returns:
            A copy that maps the images' border to about 0 and gives them about the contrast of MNIST.
        """
        stride = 1 + len(images) // _MAX_STATISTICS_IMAGES
        pixels = images[::stride] / np.float32(255)
        background = float(np.median(get_border_pixels(pixels.transpose(1, 2, 0, 3))))
        rms_contrast = float(np.sqrt(np.mean(np.square(pixels - background))))
        gain = 1 / max(3 * rms_contrast, 0.1)
        return replace(self, background=round(background, 2), gain=round(gain, 2))

    def preprocess_image(self, source: ImageSource) -> NDArray[np.uint8]:
        """Convert one image to this format.

        Args:
            source: An image file, a Pillow image or an array, of any size.

        Returns:
            A uint8 image, (side, side, colours).
        """
        return self.preprocess_pixels(read_pixels(source))

    def preprocess_pixels(self, pixels: Pixels) -> NDArray[np.uint8]:
        """Convert an image that is already read, as `preprocess_image` does."""
        value_range = self.get_value_range()
        if self.colours not in (1, 3):
            channel_count = pixels.values.shape[-1]
            if channel_count != self.colours:
                raise InputError(f"must have {self.colours} channels, got {channel_count}")
            return letterbox_image(pixels.scale_to_8_bits(value_range), self.side)

        rgba = pixels.to_rgba(value_range)
        if self.style == "whole":
            is_dark = self.background < _DARK_BACKGROUND_THRESHOLD
            image = Image.fromarray(letterbox_image(np.asarray(composite_on_background(rgba, is_dark)), self.side))
        elif self.style == "object":
            image = crop_object(compute_foreground_intensity(rgba), self.side)
        else:
            image = crop_digit(extract_ink(rgba), self.side)
        mode = "L" if self.colours == 1 else "RGB"
        return np.asarray(image.convert(mode)).reshape(self.side, self.side, -1)

    def get_value_range(self) -> ValueRange | None:
        """Return the range to scale images with, or None to infer it."""
        # Format version 1 divided every 16-bit file by 65,535, so its models of 12-bit data need dark inputs.
        is_black = self.background <= _MAX_BLACK_BACKGROUND and self.gain >= _MIN_BLACK_GAIN
        return _UINT16_RANGE if self.value_range is None and is_black else self.value_range
