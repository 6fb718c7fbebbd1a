"""The size of the grid, the length of a rollout and the position of each class's circle."""

import math
from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import NDArray

MAX_CLASSES = 36

# The published values, for up to ten classes. Lengths are in cells at full scale.
_PUBLISHED_CLASS_COUNT = 10
_RING_RADIUS = 27
_CIRCLE_RADIUS = 8

_STEPS_BEYOND_RING = 18  # A signal needs one step per cell to reach the ring, and these are left for recognition.
_RING_GROWTH_EXPONENT = 0.4  # The cost grows with the cube of the radius, so more classes also get smaller circles.
_CIRCLE_FILL = 0.96  # a circle's diameter, relative to the distance between two centres


@final
@dataclass(frozen=True)
class Geometry:
    """One circle per class, evenly spaced around the centre of a torus, clockwise from the top.

    Coordinates and radii are in full-scale cells, even if `half` is set.

    Attributes:
        class_count: The number of circles.
        half: Whether all lengths and the number of steps are halved.
    """

    class_count: int
    half: bool = False

    @property
    def scale(self) -> float:
        return 0.5 if self.half else 1.0

    @property
    def ring_radius(self) -> int:
        """The distance from the grid's centre to a circle's: 27 for up to ten classes, and 45 for 36."""
        growth: float = max(1, self.class_count / _PUBLISHED_CLASS_COUNT) ** _RING_GROWTH_EXPONENT
        return round(_RING_RADIUS * growth)

    @property
    def circle_radius(self) -> float:
        if self.class_count <= _PUBLISHED_CLASS_COUNT:
            return _CIRCLE_RADIUS
        return _CIRCLE_FILL * self.ring_radius * math.sin(math.pi / self.class_count)

    @property
    def full_side(self) -> int:
        """The side of the grid at full scale. It is divisible by 4, so that images are centred at either scale."""
        return 4 * math.ceil((self.ring_radius + self.circle_radius + 1) / 2)

    @property
    def side(self) -> int:
        """The width and height of the grid, in cells."""
        return round(self.full_side * self.scale)

    @property
    def steps(self) -> int:
        """The number of steps after which the prediction is read."""
        return math.ceil((self.ring_radius + _STEPS_BEYOND_RING) * self.scale)

    def compute_cell_coordinates(self) -> NDArray[np.float32]:
        """Return each cell's (x, y) offset from the grid's centre, with y pointing down: (side, side, 2)."""
        offsets = (np.arange(self.side) - (self.side - 1) / 2) / self.scale
        return np.stack(np.meshgrid(offsets, offsets), -1).astype(np.float32)

    def compute_circle_centres(self) -> NDArray[np.float32]:
        """Return each circle's (x, y) offset from the grid's centre: (class_count, 2)."""
        angles = np.arange(self.class_count) * 2 * math.pi / self.class_count
        return np.asarray(self.ring_radius * np.stack([np.sin(angles), -np.cos(angles)], -1), np.float32)

    def make_circle_masks(self) -> NDArray[np.float32]:
        """Return float masks that are 1 inside each circle and 0 outside: (class_count, side, side)."""
        offsets = self.compute_cell_coordinates() - self.compute_circle_centres()[:, None, None]
        return np.asarray(np.square(offsets).sum(-1) <= self.circle_radius**2, np.float32)

    def make_centre_mask(self, radius: float) -> NDArray[np.bool_]:
        """Return a boolean mask of the cells within `radius` of the grid's centre: (side, side)."""
        return np.asarray(np.square(self.compute_cell_coordinates()).sum(-1) <= radius**2)
