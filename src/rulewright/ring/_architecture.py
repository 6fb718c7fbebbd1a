"""Everything about a classifier but its weights: its stored settings, its input encoding and its readout.

The encoding and the readout use only operations that NumPy arrays and PyTorch tensors share, so training and stored
models run the same code.
"""

from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray
lazy from torch import Tensor

from rulewright.errors import InputError, quote_truncated
from rulewright.io.model_file import ModelFile, translate_settings_errors
from rulewright.neural import Design
from rulewright.ring._calibration import UNCALIBRATED, Calibration
from rulewright.ring._geometry import MAX_CLASSES, Geometry
from rulewright.ring._preprocessing import Preprocessor

MODEL_KIND = "ring/classifier"
LAYOUTS = ("none", "single", "dual")

_MAX_DUAL_COLOURS = 7  # The image, its copy and the mask must fit in 16 channels.


@final
@dataclass(frozen=True)
class Architecture:
    """The arguments of `Classifier`, which describes them."""

    classes: list[str]
    preprocessor: Preprocessor
    layout: str
    half: bool
    fire_rate: float
    alive_masking: bool
    limit: float | None
    calibration: Calibration = UNCALIBRATED

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise InputError(f"layout must be one of {', '.join(LAYOUTS)}, got {quote_truncated(str(self.layout))}")
        if not 2 <= len(self.classes) <= MAX_CLASSES:
            raise InputError(f"the ring classifier supports 2 to {MAX_CLASSES} classes, got {len(self.classes)}")
        if self.layout == "dual" and self.preprocessor.colours > _MAX_DUAL_COLOURS:
            raise InputError(
                f"the dual layout supports at most {_MAX_DUAL_COLOURS} image channels, got {self.preprocessor.colours}"
            )

    @property
    def geometry(self) -> Geometry:
        return Geometry(len(self.classes), self.half)

    @property
    def config(self) -> Design:
        frozen_channels_by_layout = {"none": 0, "single": 1, "dual": 1 + self.preprocessor.colours}
        return Design(
            frozen=frozen_channels_by_layout[self.layout],
            fire_rate=self.fire_rate,
            alive_channel=0 if self.alive_masking else None,
            limit=self.limit,
        )

    @staticmethod
    def from_model_file(model_file: ModelFile) -> Architecture:
        """The inverse of `to_settings`."""
        settings = model_file.settings
        with translate_settings_errors(MODEL_KIND):
            architecture = Architecture(
                [str(name) for name in model_file.classes],
                Preprocessor.from_settings(settings["framing"]),
                layout=settings["layout"],
                half=settings["half"],
                fire_rate=settings["fire_rate"],
                alive_masking=settings["alive_masking"],
                limit=settings["limit"],
                calibration=Calibration.from_settings(settings.get("calibration", UNCALIBRATED.to_settings())),
            )
        # Ignoring an unknown key could silently change the model's predictions.
        if architecture.to_settings() != settings:
            raise InputError(f"settings are not valid for a {MODEL_KIND!r} model: a key or value is unknown")
        return architecture

    def to_settings(self) -> dict[str, Any]:
        """Return the fields, except `classes`, under the keys of the model file format."""
        config = self.config
        return {
            "framing": self.preprocessor.to_settings(),
            "layout": self.layout,
            "half": self.half,
            "fire_rate": config.fire_rate,
            "alive_masking": config.alive_channel is not None,
            "limit": config.limit,
            **({} if self.calibration == UNCALIBRATED else {"calibration": self.calibration.to_settings()}),
        }

    def get_state_shape(self, batch_size: int) -> tuple[int, int, int, int]:
        return batch_size, self.geometry.side, self.geometry.side, self.config.channels

    def write_inputs[Array: (NDArray[np.float32], Tensor)](
        self, states: Array, images: Array, circle_masks: Array
    ) -> None:
        """Write the images and the frozen channels into the initial states.

        Args:
            states: Zeros, (batch, height, width, channels).
            images: Floats from 0 to 255, (batch, side, side, colours).
            circle_masks: (classes, height, width).
        """
        pixels = (images / 255 - self.preprocessor.background) * self.preprocessor.gain
        if self.half:
            even = slice(0, -1, 2)
            odd = slice(1, None, 2)
            pixels = (pixels[:, even, even] + pixels[:, even, odd] + pixels[:, odd, even] + pixels[:, odd, odd]) / 4
        _, image_side, _, colour_count = pixels.shape
        offset = (self.geometry.side - image_side) // 2
        image_region = states[:, offset : offset + image_side, offset : offset + image_side]
        image_region[..., :colour_count] = pixels
        # The frozen channels are the last ones: the copy of the image, then the mask.
        if self.layout != "none":
            states[..., -1] = circle_masks.sum(0)
        if self.layout == "dual":
            image_region[..., -1 - colour_count : -1] = pixels


def average_over_circles[Array: (NDArray[np.float32], Tensor)](activations: Array, circle_masks: Array) -> Array:
    """Map channel 0 (..., height, width) to its mean in each circle (..., classes). This is the only readout."""
    flat_masks = circle_masks.reshape(len(circle_masks), -1)
    circle_sums = activations.reshape(*activations.shape[:-2], -1) @ flat_masks.T
    circle_means: Array = circle_sums / flat_masks.sum(1)
    return circle_means
