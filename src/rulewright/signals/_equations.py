"""The equations of *Signals take time*, for NumPy arrays and PyTorch tensors.

This is the reference implementation, which the compiled engine is tested against.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, validate_boolean, validate_integer
from rulewright.io.scalars import convert_scalar_fields

ArrayOrTensor = Any  # (..., height, width)
Rule = Callable[[ArrayOrTensor, ArrayOrTensor], ArrayOrTensor]  # (state, neighbour_mean) -> update to the state

ACTIVE_THRESHOLD = 0.1  # A cell is active if its value is at least this.
MAX_RADIUS = 512
MAX_DELAY = 10_000


def reference_rule(state: ArrayOrTensor, neighbour_mean: ArrayOrTensor) -> ArrayOrTensor:
    """The published rule f(s, m): diffusion, plus a reaction term with stable fixed points at ±1.

    Args:
        state: The values of the cells, of any shape.
        neighbour_mean: The mean of each cell's neighbours, of the same shape.

    Returns:
        The update to add to `state`.
    """
    return 0.22 * (neighbour_mean - state) + 0.12 * state * (1 - state * state)


@final
@dataclass(frozen=True)
class Medium:
    """The neighbourhood size and propagation delay of a field.

    Attributes:
        radius: The largest Chebyshev distance that a cell reads, in cells, from 1 to 512.
        delay: The propagation delay in ticks per cell of distance, from 0 to 10,000.
        expanding: Whether the active radius starts at 1 and grows by one each tick until it equals `radius`.
    """

    radius: int = 3
    delay: int = 1
    expanding: bool = False

    def __post_init__(self) -> None:
        convert_scalar_fields(self)
        validate_integer("radius", self.radius, 1, MAX_RADIUS)
        validate_integer("delay", self.delay, 0, MAX_DELAY)
        validate_boolean("expanding", self.expanding)

    @property
    def max_lag(self) -> int:
        """The delay of the outermost ring, in ticks."""
        return self.radius * self.delay

    def get_active_radius(self, tick: int) -> int:
        """Return the number of rings that the update from `tick` reads."""
        return min(self.radius, tick + 1) if self.expanding else self.radius

    def get_source_ticks(self, tick: int) -> dict[int, int]:
        """Map the distance of each active ring to the tick that the update from `tick` reads it from.

        A negative source tick stands for a field of zeros.
        """
        distances = range(1, self.get_active_radius(tick) + 1)
        return {distance: tick - distance * self.delay for distance in distances}

    def validate_grid_size(self, height: int, width: int) -> None:
        """Raise `InputError` if the neighbourhood would overlap itself on a torus of `height` × `width` cells."""
        min_side = 2 * self.radius + 1
        if min(height, width) < min_side:
            raise InputError(
                f"height and width must be >= {min_side} for radius={self.radius}, or the neighbourhood overlaps "
                f"itself on the torus; got {height} × {width}"
            )


def count_neighbours(radius: int) -> int:
    """Return the number of cells at a distance from 1 to `radius`."""
    return (2 * radius + 1) ** 2 - 1


def compute_ring_sum(field: ArrayOrTensor, distance: int) -> ArrayOrTensor:
    """Sum, for each cell of `field` (..., height, width), the cells at exactly `distance` from it."""
    height, width = field.shape[-2:]
    row_distances = _compute_wrapped_distances(height)
    column_distances = _compute_wrapped_distances(width)

    def sum_selected(row_mask: NDArray[np.bool_], column_mask: NDArray[np.bool_]) -> ArrayOrTensor:
        return _cast_like(row_mask, field) @ field @ _cast_like(column_mask, field)

    # A ring is two rows of 2 × distance + 1 cells, and the two columns between them.
    top_and_bottom = sum_selected(row_distances == distance, column_distances <= distance)
    left_and_right = sum_selected(row_distances < distance, column_distances == distance)
    return top_and_bottom + left_and_right


def compute_neighbour_mean(history: Sequence[ArrayOrTensor], medium: Medium) -> ArrayOrTensor:
    """Return each cell's delayed neighbour mean m(t), where `history` holds the fields of ticks 0 to t."""
    source_ticks = medium.get_source_ticks(len(history) - 1)
    total = 0 * history[-1]
    for distance, source_tick in source_ticks.items():
        if source_tick >= 0:
            total = total + compute_ring_sum(history[source_tick], distance)
    return total / count_neighbours(len(source_ticks))


def compute_next_field(history: Sequence[ArrayOrTensor], medium: Medium, rule: Rule) -> ArrayOrTensor:
    """Return the field S(t + 1), where `history` holds the fields of ticks 0 to t."""
    state = history[-1]
    update = rule(state, compute_neighbour_mean(history, medium))
    return (state + update).clip(-1, 1)


def roll_out(start: ArrayOrTensor, ticks: int, medium: Medium, rule: Rule = reference_rule) -> list[ArrayOrTensor]:
    """Simulate a field directly from the equations. This is differentiable on tensors; `Field` is faster.

    Args:
        start: The field at tick 0, an array or tensor of shape (..., height, width) with values in [-1, 1].
        ticks: The number of updates.
        medium: The radius, delay and schedule.
        rule: A function from the states and neighbour means to the update.

    Returns:
        The `ticks + 1` fields from tick 0 to tick `ticks`, each of the same shape as `start`.
    """
    medium.validate_grid_size(*start.shape[-2:])
    history = [start]
    for _ in range(ticks):
        history.append(compute_next_field(history, medium, rule))
    return history


def _cast_like(mask: NDArray[np.bool_], field: ArrayOrTensor) -> ArrayOrTensor:
    """Convert `mask` to the array library, dtype and device of `field`, without importing PyTorch."""
    return field.new_tensor(mask) if hasattr(field, "new_tensor") else mask.astype(field.dtype)


@lru_cache(maxsize=8)
def _compute_wrapped_distances(side: int) -> NDArray[np.int64]:
    """Return the distances (side, side) between all pairs of indices on a cycle of length `side`."""
    indices = np.arange(side)
    distances = np.abs(indices[:, None] - indices)
    return np.asarray(np.minimum(distances, side - distances))
