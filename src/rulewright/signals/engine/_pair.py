"""The published experiment: the same rule and initial state, with and without delay."""

from dataclasses import replace
from typing import NamedTuple, final

import numpy as np
from numpy.typing import ArrayLike

from rulewright.signals._equations import Medium, Rule, reference_rule
from rulewright.signals._stencil_rule import StencilRule
from rulewright.signals.engine._field import Field
from rulewright.signals.engine._stencil_field import StencilField


class FieldStatistics(NamedTuple):
    """The statistics of a `Pair` at one tick.

    Attributes:
        tick: The current tick.
        mean: The mean value of each field, under the keys "instant" and "delayed".
        active: The number of cells with a value of at least 0.1, under the same keys.
        difference: The mean absolute difference between the fields.
        active_radius: The number of rings that the next update reads.
        sources: For the distance of each active ring, the tick that the delayed field's next update reads it from.
    """

    tick: int
    mean: dict[str, float]
    active: dict[str, int]
    difference: float
    active_radius: int
    sources: dict[int, int]


@final
class Pair:
    """Two fields that differ only in their delay.

    Args:
        start: The initial state of both fields, of shape (height, width) with values in [-1, 1].
        medium: The radius, delay and schedule. Defaults to `Medium()`.
        rule: A function from arrays of states and neighbour means to the update. Or a `StencilRule`, for which
            `start` is in the data's units, as `StencilField` describes.

    Attributes:
        delayed: The field in `medium`.
        instant: The field with the same radius and schedule, and a delay of 0.
    """

    def __init__(self, start: ArrayLike, medium: Medium | None = None, rule: Rule = reference_rule) -> None:
        medium = medium or Medium()
        instant_medium = replace(medium, delay=0)
        self.delayed: Field | StencilField
        self.instant: Field | StencilField
        if isinstance(rule, StencilRule) and not (rule.has_published_form and np.abs(start).max() <= 1):
            self.delayed = StencilField(start, medium, rule.adapt_to_medium(medium))
            self.instant = StencilField(start, instant_medium, rule.adapt_to_medium(instant_medium))
        else:
            self.delayed = Field(start, medium, rule)
            self.instant = Field(start, instant_medium, rule)

    def advance(self, ticks: int = 1) -> None:
        """Update both fields in place.

        Args:
            ticks: The number of updates, 0 or more.
        """
        self.instant.advance(ticks)
        self.delayed.advance(ticks)

    def measures(self) -> FieldStatistics:
        """Compute the statistics of both fields at the current tick."""
        tick = self.delayed.tick
        medium = self.delayed.medium
        return FieldStatistics(
            tick=tick,
            mean={"instant": self.instant.mean, "delayed": self.delayed.mean},
            active={"instant": self.instant.active_count, "delayed": self.delayed.active_count},
            difference=float(np.abs(self.instant.values - self.delayed.values).mean(dtype=np.float64)),
            active_radius=medium.get_active_radius(tick),
            sources=medium.get_source_ticks(tick),
        )
