"""Training hyperparameters and their presets."""

import math
from dataclasses import dataclass, replace
from typing import Any, final

from rulewright.errors import InputError, quote_truncated, validate_boolean, validate_integer, validate_number
from rulewright.io.scalars import convert_scalar_fields
from rulewright.ring.data import ImageDataset

_SMALL_DATASET_THRESHOLD = 20_000  # training images
_SMALL_DATASET_MIN_STEPS = 1000
_SMALL_DATASET_SHIFT = 2


@final
@dataclass(frozen=True)
class Recipe:
    """Training hyperparameters. The defaults are the preset "ours".

    Attributes:
        steps: The number of optimizer steps.
        batch: The number of full rollouts per step, in each process. None selects 4 on a CPU and 32 on a GPU.
        rate: The peak learning rate.
        decay: Whether to warm the learning rate up, and decay it linearly over the second half of the run.
        soap: Whether to use SOAP instead of Adam.
        clip: The maximum gradient norm, or None for no clipping.
        limit: The state is clamped to [-limit, limit]. None disables clamping.
        sobel: Whether the perception filters start as identity and Sobel filters instead of random ones.
        averaging: The decay of the exponential moving average of the weights. The average is the model that is saved,
            so a run that stops early also gives a usable model.
        cross_entropy: The weight of the cross-entropy loss. The published squared error has weight 1.
        class_probes: The weight of the class probe's loss.
        direction_probe: The weight of the direction probe's loss.
        glimpses: The number of cropped rollouts per full rollout. Each runs another image for half the steps on the
            centre of the grid.
        shift: The maximum random translation of a training image, in pixels.
        flip: Whether to flip training images horizontally at random.
        pool: Whether to also continue earlier rollouts from a state pool, so that predictions stay stable.

    Raises:
        InputError: If a field has the wrong type or is out of range.
    """

    steps: int = 4000
    batch: int | None = None
    rate: float = 4e-3
    decay: bool = True
    soap: bool = True
    clip: float | None = 1.0
    limit: float | None = 8.0
    sobel: bool = True
    averaging: float = 0.99
    cross_entropy: float = 1.0
    class_probes: float = 1.0
    direction_probe: float = 1.0
    glimpses: int = 4
    shift: int = 0
    flip: bool = False
    pool: bool = False

    def __post_init__(self) -> None:
        convert_scalar_fields(self)
        validate_integer("steps", self.steps, 1)
        validate_integer("glimpses", self.glimpses, 0)
        validate_integer("shift", self.shift, 0)
        validate_number("rate", self.rate, 0, math.inf, exclude_minimum=True, exclude_maximum=True)
        validate_number("averaging", self.averaging, 0, 1)
        if self.batch is not None:
            validate_integer("batch", self.batch, 1)
        for name in ("clip", "limit"):
            if getattr(self, name) is not None:
                validate_number(name, getattr(self, name), 0, math.inf, exclude_minimum=True)
        for name in ("cross_entropy", "class_probes", "direction_probe"):
            validate_number(name, getattr(self, name), 0, math.inf, exclude_maximum=True)
        for name in ("decay", "soap", "sobel", "flip", "pool"):
            validate_boolean(name, getattr(self, name))

    def to_settings(self) -> dict[str, Any]:
        """Return the fields under the keys of a run's `settings.json`."""
        return {
            "steps": self.steps,
            "batch": self.batch,
            "rate": self.rate,
            "decay": self.decay,
            "soap": self.soap,
            "clip": self.clip,
            "limit": self.limit,
            "sobel": self.sobel,
            "averaging": self.averaging,
            "cross_entropy": self.cross_entropy,
            "class_probes": self.class_probes,
            "direction_probe": self.direction_probe,
            "glimpses": self.glimpses,
            "shift": self.shift,
            "flip": self.flip,
            "pool": self.pool,
        }


PRESETS = {
    "ours": Recipe(),
    "pool": Recipe(steps=1000, rate=2e-3, pool=True),
    "published": Recipe(
        steps=40_000,
        batch=32,
        rate=8e-4,
        decay=False,
        soap=False,
        clip=None,
        limit=None,
        sobel=False,
        averaging=0,
        cross_entropy=0,
        class_probes=0,
        direction_probe=0,
        glimpses=0,
    ),
}


def get_default_recipe(dataset: ImageDataset, preset: str = "ours") -> Recipe:
    """Return a preset, adjusted to the size of a dataset.

    Args:
        dataset: The dataset to train on.
        preset: "ours", "pool" or "published".

    Returns:
        The preset. Below 20,000 training images, "ours" gets fewer steps and random shifts, to limit overfitting.
    """
    if preset not in PRESETS:
        raise InputError(f"recipe must be one of {', '.join(PRESETS)}, got {quote_truncated(preset)}")
    recipe = PRESETS[preset]
    image_count = 0 if dataset.train is None else len(dataset.train)
    if preset != "ours" or image_count >= _SMALL_DATASET_THRESHOLD:
        return recipe
    steps = min(recipe.steps, max(_SMALL_DATASET_MIN_STEPS, image_count // 2))
    return replace(recipe, steps=steps, shift=_SMALL_DATASET_SHIFT)
