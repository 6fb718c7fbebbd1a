"""Classifying a pattern as a still life, oscillator or spaceship, with its period and displacement."""

from dataclasses import replace
from math import gcd
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.io.scalars import convert_scalar_arguments
from rulewright.life._annotations import remove_annotations
from rulewright.life._pattern import Pattern
from rulewright.life._run import run
from rulewright.life._universe import Universe
from rulewright.life.quadtree import is_listable
from rulewright.progress import Progress

MAX_SEARCH_GENERATIONS = 10**12
# Periods are tried one generation at a time, so their limit falls from the first of these to the second as the
# product of the period and the pattern's size reaches the third.
_MAX_PERIOD = 1_000_000
_MAX_PERIOD_OF_LARGE_PATTERN = 1000
_MAX_SEARCH_COST = 10**10


class Identity(NamedTuple):
    """The result of `identify`. If `kind` is "none", the other fields are None.

    Attributes:
        kind: "still life", "oscillator", "spaceship", "empty", or "none" if no repeated state was found.
        period: The length of the cycle, in generations.
        displacement: The (dx, dy) in cells that the pattern moves in one period; y grows downward.
        since: The first generation of the cycle.
    """

    kind: str
    period: int | None = None
    displacement: tuple[int, int] | None = None
    since: int | None = None

    def __str__(self) -> str:
        if self.period is None or self.displacement is None:
            return "no still life, oscillator or spaceship was detected"
        description = self.kind if self.kind in ("empty", "still life") else f"{self.kind} of period {self.period}"
        if distance := max(map(abs, self.displacement)):
            description += f", moving {self.displacement} at {_format_speed(distance, self.period)}"
        return f"{description}, from generation {self.since:,}"


@convert_scalar_arguments
def identify(start: Pattern, generations: int) -> Identity:
    """Detect whether a pattern as a whole is, or becomes, periodic. Under a History rule, only live cells count.

    Args:
        start: The initial pattern.
        generations: The length of the run. A complete period must fit within it, and within its first 10^12
            generations. The longest period sought is 10^10 divided by the sum of the final population, width and
            height, clipped to [1,000, 1,000,000].

    Returns:
        The kind of the pattern, with its period, displacement and first periodic generation.
    """
    start = remove_annotations(start)
    generations = min(generations, MAX_SEARCH_GENERATIONS)
    # If any state of the run recurs then so does the final one, so no history is needed.
    end = run(start, generations)
    if not is_listable(end.population, end.box):
        return Identity("none")
    affordable_period = _MAX_SEARCH_COST // (1 + end.population + end.box.width + end.box.height)
    max_period = min(max(affordable_period, _MAX_PERIOD_OF_LARGE_PATTERN), _MAX_PERIOD, generations)
    recurrence = find_recurrence(end, max_period)
    if recurrence is None:
        return Identity("none")
    period, displacement = recurrence
    latest_cycle_start = generations - period
    if _find_displacement(run(start, latest_cycle_start), end) is None:
        return Identity("none")  # The cycle starts too late to complete a period within the run.

    if not end.population:
        kind = "empty"
    elif any(displacement):
        kind = "spaceship"
    else:
        kind = "oscillator" if period > 1 else "still life"
    cycle_start = _find_cycle_start(start, period, latest_cycle_start)
    return Identity(kind, period, displacement, since=start.generation + cycle_start)


def find_recurrence(pattern: Pattern, max_period: int) -> tuple[int, tuple[int, int]] | None:
    """Return the period and displacement with which `pattern` first recurs, or None if it exceeds `max_period`."""
    universe = Universe(pattern)
    size = pattern.box.width, pattern.box.height
    with Progress("identifying", max_period, " generations") as progress:
        for period in range(1, max_period + 1):
            universe.advance(1)
            progress.update(period)
            # Reject most generations without listing their cells. On a torus, the bounding box changes size
            # when the pattern crosses an edge.
            population, box = universe.compute_population_and_bounds()
            if population != pattern.population:
                continue
            if not pattern.rule.grid.wraps and (box.width, box.height) != size:
                continue
            displacement = _find_displacement(pattern, universe.to_pattern())
            if displacement is not None:
                return period, displacement
    return None


def move_to_plane(pattern: Pattern) -> Pattern:
    """Return the same cells on the unbounded plane, rejoining any parts that the edges of a torus separate."""
    grid = pattern.rule.grid
    x, y = (
        (coordinates - _find_start_on_torus(coordinates, length)) % length if length and grid.wraps else coordinates
        for coordinates, length in ((pattern.x, grid.width), (pattern.y, grid.height))
    )
    return replace(Pattern.from_cells(x, y, pattern.states, pattern.rule.with_grid("")), generation=pattern.generation)


def _find_cycle_start(start: Pattern, period: int, upper_bound: int) -> int:
    """Return the number of generations, at most `upper_bound`, after which `start` is periodic, by bisection."""
    low = 0
    high = upper_bound
    while low < high:
        middle = (low + high) // 2
        candidate = run(start, middle)
        if _find_displacement(candidate, run(candidate, period)) is None:
            low = middle + 1
        else:
            high = middle
    return high


def _find_displacement(before: Pattern, after: Pattern) -> tuple[int, int] | None:
    """Return the (dx, dy) that translates `before` into `after` on their grid, or None if there is none."""
    rule = before.rule
    is_same_phase = (after.generation - before.generation) % len(rule.phases) == 0
    if before.population != after.population or not is_same_phase:
        return None
    if before.has_same_cells(after):
        return 0, 0
    dx, translated_x = _align_axis(before.x, after.x, rule.grid.width, rule.grid.wraps)
    dy, translated_y = _align_axis(before.y, after.y, rule.grid.height, rule.grid.wraps)
    translated = Pattern.from_cells(translated_x, translated_y, before.states, rule)
    return (dx, dy) if translated.has_same_cells(after) else None


def _align_axis(
    before: NDArray[np.int64], after: NDArray[np.int64], axis_length: int, wraps: bool
) -> tuple[int, NDArray[np.int64]]:
    """Return the offset that aligns the coordinates `before` with `after`, and `before` translated by it."""
    if axis_length == 0:
        offset = int(after.min() - before.min())
        return offset, before + offset
    if not wraps:
        return 0, before  # No pattern can move indefinitely towards a dead border.
    half_length = axis_length // 2
    offset = _find_start_on_torus(after, axis_length) - _find_start_on_torus(before, axis_length)
    offset = (offset + half_length) % axis_length - half_length
    return offset, (before + offset + half_length) % axis_length - half_length


def _find_start_on_torus(coordinates: NDArray[np.int64], axis_length: int) -> int:
    """Return the coordinate that follows the widest gap along one axis of a torus."""
    occupied = np.unique(coordinates)
    gaps = np.diff(occupied, prepend=occupied[-1] - axis_length)
    return int(occupied[gaps.argmax()])


def _format_speed(distance: int, period: int) -> str:
    """Format `distance` cells per `period` generations as a multiple of c, such as `c/4` or `2c/5`."""
    divisor = gcd(distance, period)
    numerator = "c" if distance == divisor else f"{distance // divisor}c"
    return numerator if period == divisor else f"{numerator}/{period // divisor}"
