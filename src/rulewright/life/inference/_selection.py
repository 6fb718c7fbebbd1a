"""Selecting the family that describes the transitions most briefly."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from rulewright.life._neighbourhoods import (
    CENTRE_BIT,
    get_hensel_family,
    get_map_family,
    get_outer_totalistic_family,
    get_wolfram_family,
)
from rulewright.life.inference._estimates import Estimator, estimate_deterministic
from rulewright.life.inference._families import Family, LifeLikeFamily, LineFamily, RangeFamily, get_neighbours
from rulewright.life.inference._tables import Feature, TableFamily, list_features
from rulewright.life.inference._transitions import Counts, RegionCounts, Transitions, count_outcomes, count_transitions
from rulewright.life.recordings import Cells

type Selector = Callable[[Transitions, Estimator], Selection]

MAX_RADIUS = 5

_RANGE_SHAPES = "MNC"  # Moore, von Neumann and circular
_MAX_RANGE_SAMPLE_CELLS = 1 << 17
_MAX_TABLE_SAMPLE_CELLS = 1 << 23
_MAX_TABLE_SAMPLE_COUNT = 150_000
_MAX_LINE_GROUP_COUNT = 256
_MIN_CONTEXT_COUNT = 15
# A later family must save this many nats. Otherwise a smaller neighbourhood would win for having fewer groups.
_PREFERENCE_NATS = 12.0


class Selection(NamedTuple):
    family: Family
    counts: RegionCounts
    neighbourhood_counts: RegionCounts | None = None  # for a Life-like family, before they were summed by group


@cache
def list_life_like_families(state_count: int) -> tuple[LifeLikeFamily, ...]:
    """Return the families in order of preference. The last one has a group for each neighbourhood."""
    partitions = [get_outer_totalistic_family(suffix) for suffix in ("", "V", "H")]
    partitions += [get_wolfram_family()] * (state_count == 2) + [get_hensel_family(), get_map_family()]
    return tuple(LifeLikeFamily(partition, state_count) for partition in partitions)


def select_life_like_family(transitions: Transitions, estimate: Estimator) -> Selection:
    """Select a two-state or Generations family: the first that fits exactly, or else the one with the lowest cost."""
    families = list_life_like_families(transitions.state_count)
    counts = count_transitions(transitions, families[-1])
    costs = []
    for family in families:
        result = estimate(family.merge_counts(counts.interior), family.centres)
        if estimate is estimate_deterministic and not result.error_count:
            break
        costs.append(result.cost)
    else:
        family = families[_find_preferred_index(costs)]
    return Selection(family, RegionCounts(*map(family.merge_counts, counts)), counts)


def select_counting_family(transitions: Transitions, _estimate: Estimator) -> Selection:
    """Select the simplest family, which has too few groups to absorb a jump between frames."""
    family = list_life_like_families(transitions.state_count)[0]
    return Selection(family, count_transitions(transitions, family))


def select_range_family(transitions: Transitions, estimate: Estimator) -> Selection:
    """Select the radius and the shape of a Larger than Life rule. Frames must be at least 7 × 7 cells."""
    max_radius = min(MAX_RADIUS, (min(transitions.cells.shape[1:]) - 3) // 2)
    radii = range(2, max_radius + 1)
    families = [RangeFamily(radius, shape, transitions.state_count) for radius in radii for shape in _RANGE_SHAPES]
    family = _select_by_cost(families, transitions.sample_pairs(_MAX_RANGE_SAMPLE_CELLS), estimate)
    return Selection(family, count_transitions(transitions, family))


def select_line_family(transitions: Transitions, estimate: Estimator) -> Selection:
    """Select a one-dimensional family."""
    state_count = transitions.state_count
    families = [
        LineFamily(radius, state_count, is_totalistic)
        for radius in range(1, min(3, (transitions.cells.shape[2] - 1) // 2) + 1)
        for is_totalistic in (True, False)
        if (is_totalistic and (state_count, radius) != (2, 1))
        or (not is_totalistic and state_count ** (2 * radius + 1) <= _MAX_LINE_GROUP_COUNT)
    ]
    family = _select_by_cost(families, transitions, estimate)
    return Selection(family, count_transitions(transitions, family))


def select_table_family(transitions: Transitions, estimate: Estimator) -> Selection:
    """Select, for each state separately, the feature of the neighbours that it responds to."""
    samples = _sample_transitions(transitions)
    state_samples = [samples[:, samples[CENTRE_BIT] == state] for state in range(transitions.state_count)]
    features = [_select_feature(rows, state, len(state_samples), estimate) for state, rows in enumerate(state_samples)]

    # In a general table, a state may appear to need less than the others only because it is rare.
    richest_feature = max(features, key=lambda feature: len(feature.values))
    if richest_feature.kind not in ("constant", "count"):
        for state, rows in enumerate(state_samples):
            if len(np.unique(richest_feature.compute_indices(list(rows)))) < _MIN_CONTEXT_COUNT:
                features[state] = richest_feature
    family = TableFamily(features)
    return Selection(family, count_transitions(transitions, family))


def _select_feature(samples: Cells, state: int, state_count: int, estimate: Estimator) -> Feature:
    """Return the feature for `samples` (10, n), whose centres are in `state`."""
    features = list_features(state_count)
    costs = []
    for feature in features:
        codes = feature.compute_indices(list(samples)) * state_count + samples[-1]
        counts = np.bincount(codes, minlength=len(feature.values) * state_count).reshape(-1, state_count)
        result = estimate(counts, np.full(len(counts), state, np.uint8))
        if estimate is estimate_deterministic and not result.error_count and feature.kind in ("constant", "count"):
            return feature
        costs.append(result.cost)
    return features[_find_preferred_index(costs)]


def _sample_transitions(transitions: Transitions) -> Cells:
    """Return (10, samples): the nine cells and the outcome. Few samples are from static, uniform areas."""
    family = list_life_like_families(transitions.state_count)[0]
    sample = transitions.sample_pairs(_MAX_TABLE_SAMPLE_CELLS)
    batch_samples = []
    for batch in sample.iterate_batches():
        views = [*get_neighbours(batch.before), family.crop_margins(batch.after)]
        is_selected = np.logical_or.reduce([view != views[-1] for view in views[:-1]])
        is_selected[:, ::5, ::5] = True
        if (is_usable := batch.find_usable_cells(family.margins)) is not None:
            is_selected &= family.crop_margins(is_usable)
        batch_limit = 1 + _MAX_TABLE_SAMPLE_COUNT * len(batch.before) // len(sample.pairs)
        indices = np.flatnonzero(is_selected)
        indices = indices[:: 1 + len(indices) // batch_limit]
        batch_samples.append(np.stack([view.take(indices) for view in views]))
    return np.concatenate(batch_samples, axis=1)


def _select_by_cost(families: Iterable[Family], transitions: Transitions, estimate: Estimator) -> Family:
    """Return the family with the lowest cost on the cells for which all of them have a whole neighbourhood."""
    families = list(families)
    widest_family = max(families, key=lambda family: family.margins)
    all_counts: list[Counts] = [np.zeros((len(family.centres), family.state_count), np.int64) for family in families]
    for batch in transitions.iterate_batches():
        is_usable = batch.find_usable_cells(widest_family.margins, "dead")
        mask = None if is_usable is None else widest_family.crop_margins(is_usable)
        for family, counts in zip(families, all_counts, strict=True):
            groups = widest_family.crop_margins(family.compute_groups(family.pad_cells(batch.before, "dead")))
            counts += count_outcomes(family, groups, widest_family.crop_margins(batch.after), mask)
    costs = [estimate(counts, family.centres).cost for family, counts in zip(families, all_counts, strict=True)]
    return families[_find_preferred_index(costs)]


def _find_preferred_index(costs: list[float]) -> int:
    """Return the first index whose cost is close to the minimum."""
    return next(index for index, cost in enumerate(costs) if cost <= min(costs) + _PREFERENCE_NATS)
