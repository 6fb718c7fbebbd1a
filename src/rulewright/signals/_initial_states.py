"""Generating, reading and validating the field at tick 0."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike, read_npy
from rulewright.signals._edges import view_side
from rulewright.signals._equations import Rule
from rulewright.signals._stencil_rule import StencilRule, denormalize_frames
lazy from rulewright.io.foreground import compute_foreground_intensity
lazy from rulewright.io.frames import read_stored_array
lazy from rulewright.io.pixels import read_rgba

MIN_SIDE = 3
MAX_SIDE = 16_384

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp")
_CELLS_PER_ISLAND = 288  # Gives eight islands on a 48 × 48 grid.


def pulse(size: int = 48, radius: int = 5) -> NDArray[np.float32]:
    """Create a field of zeros with a disk of +1 at its centre.

    Args:
        size: The side of the square field, in cells.
        radius: The radius of the disk, in cells. A radius of 0 gives a single cell.

    Returns:
        A float32 array of shape (size, size).
    """
    if radius < 0:
        raise InputError(f"pulse radius must be >= 0, got {radius}")
    field = _create_zero_field(size)
    _draw_disk(field, size // 2, size // 2, min(radius, size), 1.0)
    return field


def islands(size: int = 48, seed: int = 0) -> NDArray[np.float32]:
    """Create a field of zeros with randomly positioned disks of radius 2 to 6 and values from ±0.4 to ±1.

    Args:
        size: The side of the square field, in cells.
        seed: The seed of the disks' positions, radii and values.

    Returns:
        A float32 array of shape (size, size).
    """
    field = _create_zero_field(size)
    rng = np.random.default_rng(seed)
    island_count = max(2, size * size // _CELLS_PER_ISLAND)
    for _ in range(island_count):
        row, column, radius = rng.integers(low=(0, 0, 2), high=(size, size, 7))
        magnitude = rng.uniform(0.4, 1)
        sign = rng.choice((-1, 1))
        _draw_disk(field, row, column, radius, magnitude * sign)
    return field


def read_initial_state(path: PathLike) -> NDArray[np.float32]:
    """Read a field from a file.

    Args:
        path: A .npy array with values in [-1, 1], or an image. Each pixel of an image becomes its distance from
            the background colour, scaled to [0, 1].

    Returns:
        A float32 array of shape (height, width).
    """
    with add_error_location(path):
        if Path(path).suffix.lower() != ".npy":
            image = read_rgba(path, full_size=True)
            return validate_field_values(compute_foreground_intensity(image))
        array = read_npy(path)
        if array.ndim != 2:
            raise InputError(f"the initial state must have shape (height, width), got {array.shape}")
        return validate_field_values(array)


def read_start(path: PathLike, rule: Rule) -> NDArray[Any]:
    """Read the start of a run of `rule`.

    Args:
        path: For a fitted rule, one frame or a sequence of frames in the data's units, in any format that `fit`
            reads. Otherwise a file that `read_initial_state` reads.
        rule: The rule that will run.
    """
    if not isinstance(rule, StencilRule) or (rule.has_published_form and Path(path).suffix.lower() in _IMAGE_SUFFIXES):
        return read_initial_state(path)
    array = read_stored_array(path)
    return array[..., 0] if array.ndim == 4 and array.shape[-1] == 1 else array


def convert_pattern(pattern: NDArray[np.float32], rule: Rule) -> NDArray[Any]:
    """Convert the result of `pulse` or `islands` to the units and channels of `rule`.

    Args:
        pattern: Shape (height, width), with values in [-1, 1].
        rule: The rule that will run. For a fitted rule, 0 becomes each channel's recorded background, 1
            its maximum and -1 its minimum, or the reverse if the background is near the maximum. Sides that the
            rule holds get their recorded mean.
    """
    if not isinstance(rule, StencilRule) or rule.has_published_form:
        return pattern
    fields = []
    for channel in rule.channels:
        levels = [channel.minimum, channel.background, channel.maximum]
        is_rising = channel.maximum - channel.background >= (channel.background - channel.minimum) / 2
        fields.append(np.interp(pattern, (-1, 0, 1), levels if is_rising else levels[::-1]))
    frame = np.array(fields)
    for side, edge in enumerate(rule.edges):
        if edge.mode == "held":
            view_side(frame, side)[:, : edge.width] = denormalize_frames(
                np.reshape(edge.values, (-1, 1, 1)), rule.channels
            )
    return np.moveaxis(frame, 0, -1)


def validate_field_values(array: ArrayLike) -> NDArray[np.float32]:
    """Check that `array` is a field or a stack of fields with values in [-1, 1], as float32."""
    values = np.asarray(array)
    if values.ndim not in (2, 3) or values.dtype.kind not in "biuf" or not values.size:
        raise InputError(
            f"a field must be a non-empty numeric array of shape (height, width), got {values.dtype} {values.shape}"
        )
    if max(values.shape[-2:]) > MAX_SIDE:
        raise InputError(f"height and width must be <= {MAX_SIDE:,}, got {values.shape[-2:]}")
    min_value = float(values.min())
    max_value = float(values.max())
    if np.isnan(min_value):
        nan_index = tuple(map(int, np.unravel_index(values.argmin(), values.shape)))
        raise InputError(f"values must be in [-1, 1], got NaN at index {nan_index}")
    if min_value < -1 or max_value > 1:
        raise InputError(f"values must be in [-1, 1], got [{min_value:.4g}, {max_value:.4g}]; rescale them")
    return values.astype(np.float32, copy=False)


def _create_zero_field(size: int) -> NDArray[np.float32]:
    if not MIN_SIDE <= size <= MAX_SIDE:
        raise InputError(f"size must be in [{MIN_SIDE}, {MAX_SIDE:,}], got {size}")
    return np.zeros((size, size), np.float32)


def _draw_disk(field: NDArray[np.float32], row: int, column: int, radius: int, value: float) -> None:
    """Fill a disk centred at (`row`, `column`) in a square `field`, wrapping around its edges."""
    size = len(field)
    for row_offset in range(-radius, radius + 1):
        half_width = int(np.sqrt(radius * radius - row_offset * row_offset))
        columns = np.arange(column - half_width, column + half_width + 1)
        field[(row + row_offset) % size, columns % size] = value
