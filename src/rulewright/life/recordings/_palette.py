"""Clustering the colours of cells into states."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.life.recordings._changes import LUMINANCE_WEIGHTS
from rulewright.life.recordings._sampling import CellColours
from rulewright.life.recordings._types import MAX_STATE_COUNT, UNKNOWN_STATE, Colour

type _Floats = NDArray[np.float64]

_LEVEL_COUNT = 32  # per channel, in histograms and in the lookup table
_MAX_SAMPLE_COUNT = 100_000
_LLOYD_ITERATIONS = 6
_MIN_CLUSTER_WEIGHT = 0.004
_MIN_LIKELY_WEIGHT = 0.015  # A rarer colour is more often a pointer or text than a state.
_MIN_DISTANCE = 0.07  # between the colours of two states, relative to the colour range
_MIN_SEPARATION = 3.5  # Halves of a uniform distribution have 2, and those of a normal one 1.7.
_NOISE_FRACTION = 0.012  # of the colour range; added to every cluster's deviation
_MAX_RELATIVE_DISTANCE = 0.7  # from a centre, relative to the distance from that centre to the next


@final
@dataclass(frozen=True, eq=False)
class Palette:
    """A mapping from colours to states.

    Attributes:
        centres: (clusters, 3) the colours, from dark to light.
        states: (clusters,) the state of each colour. Several colours can have the same state.
        max_spread: The largest range of a readable cell's pixels.
    """

    centres: _Floats
    states: NDArray[np.uint8]
    max_spread: float

    @property
    def state_count(self) -> int:
        return int(self.states.max()) + 1

    @property
    def colours(self) -> tuple[Colour, ...]:
        """The mean colour of each state."""
        means = (self.centres[self.states == state].mean(axis=0) for state in range(self.state_count))
        return tuple((round(red), round(green), round(blue)) for red, green, blue in means)

    @property
    def min_contrast(self) -> float:
        """The smallest difference between colours of different states, in the channel that differs most."""
        differences = np.abs(self.centres[:, None] - self.centres).max(axis=2)
        return float(differences[self.states[:, None] != self.states].min())

    def classify_cells(self, colours: CellColours) -> NDArray[np.uint8]:
        """Return the state of each cell, or `UNKNOWN_STATE`."""
        channel_levels, table = self._lookup_tables
        states = table.take(_compute_bins(colours.means, channel_levels))
        states[colours.spreads > self.max_spread] = UNKNOWN_STATE
        return states

    @cached_property
    def _lookup_tables(self) -> tuple[NDArray[np.uint16], NDArray[np.uint8]]:
        """The level (3, 256) of each channel value, and the state of each combination of levels."""
        channel_levels, level_values = _make_levels(self.centres)
        colours = np.stack(np.meshgrid(*level_values, indexing="ij"), axis=-1).reshape(-1, 3)
        distances = _compute_distances(colours, self.centres)
        nearest = distances.argmin(axis=1)
        # The distance from each centre to the nearest centre of another state.
        is_other_state = self.states[:, None] != self.states
        gaps = np.min(_compute_distances(self.centres, self.centres), axis=1, where=is_other_state, initial=np.inf)
        is_near = distances.min(axis=1) <= _MAX_RELATIVE_DISTANCE * gaps[nearest]
        return channel_levels, np.where(is_near, self.states[nearest], UNKNOWN_STATE).astype(np.uint8)


def fit_palettes(colour_sets: list[NDArray[np.uint8]], max_spread: float) -> list[Palette]:
    """Return a palette for each plausible number of states, the most likely first.

    Args:
        colour_sets: The colours of cells, each of shape (cells, 3). Each set has the same total weight, so a state
            that is rare overall is found if it is frequent in one set, such as that of the changing cells.
        max_spread: The `Palette.max_spread` of the results.
    """
    colour_sets = [colours[:: 1 + len(colours) // _MAX_SAMPLE_COUNT] for colours in colour_sets]
    colours = np.concatenate(colour_sets)
    if not len(colours):
        return []
    colour_range = float(np.ptp(colours, axis=0).max())
    points, weights = _build_histogram(
        colours, np.concatenate([np.ones(len(each)) / len(each) for each in colour_sets])
    )

    scored_palettes = []
    centres = points[[weights.argmax()]]
    for state_count in range(2, min(MAX_STATE_COUNT, len(points)) + 1):
        centres, labels = _add_cluster(points, weights, centres)
        separation = _measure_separation(points, weights, centres, labels, _NOISE_FRACTION * colour_range)
        min_weight = np.bincount(labels, weights, state_count).min()
        min_distance = np.sort(_compute_distances(centres, centres), axis=1)[:, 1].min()
        if state_count == 2 or (min_weight >= _MIN_CLUSTER_WEIGHT and min_distance >= _MIN_DISTANCE * colour_range):
            sorted_centres = centres[np.argsort(centres @ LUMINANCE_WEIGHTS)]
            palette = Palette(sorted_centres, np.arange(state_count, dtype=np.uint8), max_spread)
            is_separated = separation >= _MIN_SEPARATION and min_weight >= _MIN_LIKELY_WEIGHT
            scored_palettes.append(((is_separated, state_count if is_separated else separation), palette))
    return [palette for _, palette in sorted(scored_palettes, key=lambda item: item[0], reverse=True)]


def _make_levels(colours: NDArray[np.number]) -> tuple[NDArray[np.uint16], _Floats]:
    """Quantize the range of `colours` (n, 3), with a margin.

    Returns:
        The level (3, 256) of each channel value, and the value (3, levels) of each level.
    """
    margin = 0.3 * float(np.ptp(colours, axis=0).max())
    level_values = np.linspace(
        np.maximum(colours.min(axis=0) - margin, 0), np.minimum(colours.max(axis=0) + margin, 255), _LEVEL_COUNT, axis=1
    )
    channel_levels = np.abs(np.arange(256)[:, None] - level_values[:, None]).argmin(axis=2)
    return channel_levels.astype(np.uint16), level_values


def _compute_bins(colours: NDArray[np.uint8], channel_levels: NDArray[np.uint16]) -> NDArray[np.uint16]:
    red, green, blue = (channel_levels[channel].take(colours[..., channel]) for channel in range(3))
    bins: NDArray[np.uint16] = (red * _LEVEL_COUNT + green) * _LEVEL_COUNT + blue
    return bins


def _build_histogram(colours: NDArray[np.uint8], weights: _Floats) -> tuple[_Floats, _Floats]:
    """Return the mean colour (bins, 3) and the normalized weight (bins,) of each occupied bin."""
    bins = _compute_bins(colours, _make_levels(colours)[0])
    totals = np.bincount(bins, weights)
    sums = np.stack([np.bincount(bins, weights * channel) for channel in colours.T], axis=1)
    is_occupied = totals > 0
    return sums[is_occupied] / totals[is_occupied, None], totals[is_occupied] / totals.sum()


def _compute_distances(points: _Floats, centres: _Floats) -> _Floats:
    squares = np.square(points).sum(axis=1)[:, None] - 2 * points @ centres.T + np.square(centres).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares, 0)), np.float64)


def _add_cluster(points: _Floats, weights: _Floats, centres: _Floats) -> tuple[_Floats, NDArray[np.intp]]:
    """Add the centre that reduces the total distance most, and refine all by k-means. Also return each point's."""
    distances = _compute_distances(points, centres).min(axis=1)
    candidates = points[np.argsort(-weights * distances)[:64]]
    gains = weights @ np.maximum(distances[:, None] - _compute_distances(points, candidates), 0)
    centres = np.vstack([centres, candidates[gains.argmax()]])
    for _ in range(_LLOYD_ITERATIONS):
        labels = _compute_distances(points, centres).argmin(axis=1)
        memberships = (labels == np.arange(len(centres))[:, None]) * weights  # (clusters, points)
        totals = memberships.sum(axis=1, keepdims=True)
        centres = np.divide(memberships @ points, totals, out=centres, where=totals > 0)
    return centres, labels


def _measure_separation(
    points: _Floats, weights: _Floats, centres: _Floats, labels: NDArray[np.intp], noise: float
) -> float:
    """Return the minimum over pairs of clusters of their distance, divided by their mean deviations along it."""
    separations = []
    totals = np.bincount(labels, weights, len(centres)) + 1e-12
    offsets = points - centres[labels]
    for first, second in combinations(range(len(centres)), 2):
        difference = centres[first] - centres[second]
        distance = float(np.linalg.norm(difference)) + 1e-12
        deviations = np.bincount(labels, weights * np.abs(offsets @ difference), len(centres)) / (totals * distance)
        separations.append(distance / (deviations[first] + deviations[second] + 2 * noise))
    return float(min(separations))
