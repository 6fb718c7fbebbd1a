"""The configuration of a neural automaton."""

import math
from dataclasses import dataclass
from typing import Any, final

from rulewright.errors import InputError, validate_boolean, validate_integer, validate_number
from rulewright.io.scalars import convert_scalar_fields

FILTER_COUNT = 3  # for each channel
NEIGHBOUR_COUNT = 9  # in row-major order, with the cell itself at index 4
ALIVE_THRESHOLD = 0.1

MAX_CHANNELS = 256
MAX_HIDDEN = 4096
MAX_SEGMENT_VALUES = 1 << 29  # computed in one engine call, which Ctrl-C can't interrupt


@final
@dataclass(frozen=True)
class Design:
    """The configuration of an `Automaton`. The defaults are the ring classifier's rule of 8,768 parameters.

    Args:
        channels: The number of values in each cell, from 1 to 256.
        hidden: The number of hidden units, from 1 to 4,096.
        learned_perception: Whether the 3×3 filters are trained. Otherwise they stay identity and Sobel.
        frozen: The number of trailing channels that are read and never written.
        fire_rate: The probability that a cell updates in a step.
        alive_channel: If set, a cell is alive when its 3×3 neighbourhood exceeds 0.1 in this channel. Other cells
            don't update, and are set to zero.
        wrap: Whether the grid is a torus. Otherwise cells beyond the edges read as zero.
        limit: If set, updated values are clamped to [-limit, limit].
    """

    channels: int = 16
    hidden: int = 128
    learned_perception: bool = True
    frozen: int = 0
    fire_rate: float = 1.0
    alive_channel: int | None = None
    wrap: bool = True
    limit: float | None = None

    def __post_init__(self) -> None:
        convert_scalar_fields(self)
        validate_integer("channels", self.channels, 1, MAX_CHANNELS)
        validate_integer("hidden", self.hidden, 1, MAX_HIDDEN)
        validate_integer("frozen", self.frozen, 0, self.channels - 1)
        validate_number("fire_rate", self.fire_rate, 0, 1, exclude_minimum=True)
        validate_number("limit", self.clamp_limit, 0, math.inf, exclude_minimum=True)
        validate_boolean("learned_perception", self.learned_perception)
        validate_boolean("wrap", self.wrap)
        if self.alive_channel is not None:
            validate_integer("alive_channel", self.alive_channel, 0, self.writable_channels - 1)

    @property
    def writable_channels(self) -> int:
        """The number of leading channels that a step updates."""
        return self.channels - self.frozen

    @property
    def clamp_limit(self) -> float:
        """`limit`, or infinity if there is none."""
        return math.inf if self.limit is None else self.limit

    def validate_state_shape(self, shape: tuple[int, ...]) -> None:
        """Raise `InputError` unless `shape` is (batch, height, width, channels) with no empty axis."""
        if len(shape) != 4 or shape[-1] != self.channels or 0 in shape:
            raise InputError(f"state must have a non-empty shape (batch, height, width, {self.channels}), got {shape}")


def serialize_config(config: Design) -> dict[str, Any]:
    """Return the fields under the keys of the model file format."""
    return {
        "channels": config.channels,
        "hidden": config.hidden,
        "learned_perception": config.learned_perception,
        "frozen": config.frozen,
        "fire_rate": config.fire_rate,
        "alive_channel": config.alive_channel,
        "wrap": config.wrap,
        "limit": config.limit,
    }


def deserialize_config(settings: dict[str, Any], kind: str) -> Design:
    """The inverse of `serialize_config`. `kind` names the model in error messages."""
    config = Design(
        channels=settings["channels"],
        hidden=settings["hidden"],
        learned_perception=settings["learned_perception"],
        frozen=settings["frozen"],
        fire_rate=settings["fire_rate"],
        alive_channel=settings["alive_channel"],
        wrap=settings["wrap"],
        limit=settings["limit"],
    )
    # Ignoring an unknown key could silently change what the model computes.
    if unknown_keys := settings.keys() - serialize_config(config).keys():
        raise InputError(f"settings are not valid for a {kind!r} model: unknown keys {sorted(unknown_keys)}")
    return config
