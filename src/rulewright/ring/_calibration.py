"""Converting the circles' means to probabilities."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, final

import numpy as np
from numpy.typing import NDArray
lazy from scipy import optimize, special

from rulewright.errors import InputError, validate_number

LOGIT_SCALE = 5.0  # In training, a class's logit is its circle's mean times this.
TRAINING_THRESHOLD = 0.5  # half way between the targets for a lit and a dark circle


@final
@dataclass(frozen=True)
class Calibration:
    """The probabilities are the softmax of `scale` times the circles' means and, if there is one, `threshold`.

    Attributes:
        scale: The inverse temperature.
        threshold: The mean that a circle must exceed to be more probable than "none". None for a model that was not
            trained on negatives, whose class probabilities sum to 1.
    """

    scale: float = LOGIT_SCALE
    threshold: float | None = None

    def __post_init__(self) -> None:
        validate_number("scale", self.scale, 0, math.inf, exclude_minimum=True, exclude_maximum=True)
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"threshold must be finite, got {self.threshold}")

    @staticmethod
    def from_settings(settings: Mapping[str, Any]) -> Calibration:
        """The inverse of `to_settings`."""
        return Calibration(settings["scale"], settings["threshold"])

    def to_settings(self) -> dict[str, Any]:
        """Return the fields under the keys of the model file format."""
        return {"scale": self.scale, "threshold": self.threshold}

    def is_lit(self, mean: float) -> bool:
        """Return whether the class of a circle with this mean is more probable than "none"."""
        return self.threshold is None or mean >= self.threshold

    def compute_probabilities(self, means: NDArray[np.float32]) -> NDArray[np.float32]:
        """Map circle means (..., classes) to probabilities (..., classes). The remainder to 1 is that of "none"."""
        logits = self._compute_logits(means)
        # Importing `scipy.special` would take longer than classifying an image.
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        return np.asarray(odds / odds.sum(-1, keepdims=True), np.float32)[..., : means.shape[-1]]

    def fit(self, means: NDArray[np.float32], labels: NDArray[np.int64]) -> Calibration:
        """Return the calibration of the same form under which `labels` (count,) are most likely, given `means`."""

        def to_calibration(parameters: NDArray[np.float64]) -> Calibration:
            log_scale, threshold = parameters.tolist()
            return Calibration(math.exp(log_scale), None if self.threshold is None else threshold)

        def compute_loss(parameters: NDArray[np.float64]) -> float:
            log_probabilities = special.log_softmax(to_calibration(parameters)._compute_logits(means), axis=-1)
            return -float(log_probabilities[np.arange(len(labels)), labels].mean())

        initial_parameters = [math.log(self.scale), self.threshold or 0]
        return to_calibration(optimize.minimize(compute_loss, initial_parameters, method="Nelder-Mead").x.round(3))

    def _compute_logits(self, means: NDArray[np.float32]) -> NDArray[np.float64]:
        values = means.astype(np.float64)
        if self.threshold is not None:
            values = np.insert(values, values.shape[-1], self.threshold, axis=-1)
        return self.scale * values


UNCALIBRATED = Calibration()
