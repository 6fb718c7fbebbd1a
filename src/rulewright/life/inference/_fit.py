"""Fitting one family to frames that are one generation apart, except for a few jumps."""

import math
from dataclasses import dataclass, replace
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.life._neighbourhoods import NEIGHBOURHOOD_COUNT, Edges
from rulewright.life.inference._estimates import Estimator, estimate_deterministic
from rulewright.life.inference._families import Family, GroupMask, Outcomes
from rulewright.life.inference._selection import Selection, Selector
from rulewright.life.inference._transitions import Batch, Counts, RegionCounts, Transitions, count_per_frame

_MAX_CONVINCING_SCORE = 0.03
_MIN_CHECKED_FRACTION = 0.25
_MIN_ACTIVE_FRACTION = 0.05  # of the upper quartile of the pairs' change counts
_MAX_SKIPPED_GENERATIONS = 6
_MAX_EXPLAINED_PAIR_COUNT = 300
# In a pair that is an outlier as a whole, the errors exceed this fraction of the changes.
_OUTLIER_ERROR_RATE = 0.12
# The costs in `Fit.score`, relative to a contradiction.
_PARAMETER_COST = 0.25
_JUMP_COST = 0.3


@final
@dataclass(frozen=True, eq=False)
class Fit:
    """A rule, with its evidence.

    Attributes:
        family: The rule's family.
        outcomes: The outcome of each group.
        is_decided: Whether the frames determine each group's outcome.
        transitions: The pairs of frames that the rule explains.
        counts: The transitions in those pairs by group, or None if frames are several generations apart.
        transition_count: The number of cell transitions that were checked.
        checked_change_count: The number of those in which the cell changes.
        contradiction_count: The number of those that contradict the rule.
        edges: The boundary condition, or None if the outermost cells were ignored.
        generations_per_frame: The number of generations between frames.
        update_probability: The probability that a cell follows the rule instead of keeping its state.
        skips: The pairs that are another number of generations apart.
        jumps: The other pairs that the rule doesn't explain.
        noise: The estimated fraction of flipped cells, if that differs from the rate of contradictions.
        unseen_neighbourhood_count: How many of the 512 arrangements of live cells never occur, if they were counted.
    """

    family: Family
    outcomes: Outcomes
    is_decided: GroupMask
    transitions: Transitions
    counts: Counts | None = None
    transition_count: int = 0
    checked_change_count: int = 0
    contradiction_count: int = 0
    edges: Edges | None = None
    generations_per_frame: int = 1
    update_probability: float = 1.0
    skips: tuple[int, ...] = ()
    jumps: tuple[int, ...] = ()
    noise: float | None = None
    unseen_neighbourhood_count: int | None = None

    @property
    def score(self) -> float:
        """The cost of contradictions, parameters and jumps for each explained change: 0 is perfect, and 1 useless."""
        change_counts = self.transitions.change_counts
        parameter_count = self.is_decided.sum() if self.counts is None else self.counts.any(axis=1).sum()
        # A single restart is cheap, however many cells it changes.
        jump_changes = np.minimum(change_counts[list(self.jumps)], np.median(change_counts[self.transitions.pairs]))
        jump_cost = _JUMP_COST * jump_changes.sum() * len(self.jumps) / (len(self.jumps) + 4)
        cost = self.contradiction_count + _PARAMETER_COST * parameter_count + jump_cost
        # Changes beside unknown cells or the edges can't be checked, and a rule gets no credit for them.
        unchecked_cost = max(0, _MIN_CHECKED_FRACTION * self.transitions.change_count - self.checked_change_count)
        return float((cost + unchecked_cost + 1) / (self.checked_change_count + 1))

    @property
    def error_rate(self) -> float:
        """The estimated fraction of flipped cells."""
        return self.contradiction_count / max(self.transition_count, 1) if self.noise is None else self.noise

    @property
    def is_convincing(self) -> bool:
        """Whether no other kind of rule or timing needs to be tried."""
        is_simplest = self.family.name == "counting" and self.update_probability == 1
        is_exact = not self.contradiction_count and not self.jumps and self.transition_count > 0
        return self.score < _MAX_CONVINCING_SCORE or (is_simplest and is_exact and self.score < 1)

    def count_errors(self, transitions: Transitions, generation_count: int) -> NDArray[np.int64]:
        """Return the number of contradictions in each pair, if its frames are `generation_count` generations apart."""
        margin_count = self._get_margin_count(generation_count)
        error_counts = [np.zeros(0, np.int64)]
        for batch in transitions.iterate_batches():
            is_error = self._find_errors(batch, generation_count)
            error_counts.append(count_per_frame(self.family.crop_margins(is_error, margin_count)))
        return np.concatenate(error_counts)

    def count_cell_errors(self) -> NDArray[np.int64]:
        """Return the number of contradictions at each cell (height, width), in the pairs that the rule explains."""
        margin_count = self._get_margin_count(self.generations_per_frame)
        error_counts = np.zeros((1, *self.transitions.cells.shape[1:]), np.int64)
        inner_counts = self.family.crop_margins(error_counts, margin_count)
        for batch in self.transitions.iterate_batches():
            is_error = self._find_errors(batch, self.generations_per_frame)
            inner_counts += self.family.crop_margins(is_error, margin_count).sum(axis=0)
        return error_counts.squeeze(axis=0)

    def _get_margin_count(self, generation_count: int) -> int:
        return 0 if self.edges and generation_count > 1 else generation_count

    def _find_errors(self, batch: Batch, generation_count: int) -> NDArray[np.bool_]:
        """Return whether each cell (pairs, height, width) contradicts the rule, including those in the margins."""
        family = self.family
        cells = batch.before
        for _ in range(generation_count):
            groups = family.compute_groups(family.pad_cells(cells, self.edges or "dead"))
            cells = self.outcomes.take(groups)
        is_error: NDArray[np.bool_] = cells != batch.after
        if generation_count == 1:
            is_error &= self.is_decided.take(groups)
        if self.update_probability < 1:
            is_error &= batch.before != batch.after
        margins = generation_count * family.margins[0], generation_count * family.margins[1]
        if (is_usable := batch.find_usable_cells(margins, self.edges or "dead")) is not None:
            is_error &= is_usable
        return is_error


def fit_with_jumps(
    transitions: Transitions,
    select_family: Selector,
    estimate: Estimator = estimate_deterministic,
    select_initial_family: Selector | None = None,
) -> Fit:
    """Fit a rule, without the pairs of frames that contradict it as a whole.

    Args:
        transitions: The pairs of frames.
        select_family: Selects the family.
        estimate: The model of updates.
        select_initial_family: Selects the family with which outliers are first detected, if not `select_family`.
    """

    def fit_pairs(pairs: Transitions, select: Selector = select_family) -> Fit:
        return build_fit(pairs, select(pairs, estimate), estimate)

    complete_fit = fit_pairs(transitions)
    if complete_fit.is_convincing and not complete_fit.contradiction_count:
        return complete_fit
    fit = complete_fit
    active_pairs = _select_active_pairs(transitions)
    if select_initial_family is not None or len(active_pairs.pairs) < len(transitions.pairs):
        initial_fit = fit_pairs(active_pairs, select_initial_family or select_family)
        inliers = find_inliers(transitions, initial_fit.count_errors(transitions, 1))
        fit = fit_pairs(inliers) if len(inliers.pairs) < len(transitions.pairs) else fit
    for _ in range(2):
        inliers = find_inliers(transitions, fit.count_errors(transitions, 1))
        if len(inliers.pairs) == len(transitions.pairs):
            return complete_fit
        if not np.array_equal(inliers.pairs, fit.transitions.pairs):
            fit = fit_pairs(inliers)
    fit = classify_outliers(fit, transitions)
    is_exact = not complete_fit.contradiction_count
    return complete_fit if is_exact and complete_fit.score < fit.score else fit


def _select_active_pairs(transitions: Transitions) -> Transitions:
    """Omit pairs with few changes. In duplicates under a moving pointer, every cell votes for keeping its state."""
    change_counts = transitions.change_counts[transitions.pairs]
    return transitions.select_pairs(change_counts >= _MIN_ACTIVE_FRACTION * np.quantile(change_counts, 0.75))


def build_fit(transitions: Transitions, selection: Selection, estimate: Estimator) -> Fit:
    """Return the rule of the selected family that fits all `transitions` best."""
    family, region_counts, neighbourhood_counts = selection
    edges = _detect_edges(region_counts, family, estimate)
    counts = region_counts.sum_regions(edges)
    result = estimate(counts, family.centres)
    outcomes, is_decided = family.complete_outcomes(result.outcomes, result.is_decided)
    error_count = count_contradictions(counts, outcomes, family.centres if result.update_probability < 1 else None)
    change_count = count_contradictions(counts, family.centres)
    fit = Fit(family, outcomes, is_decided, transitions, counts, int(counts.sum()), change_count, error_count, edges)
    if neighbourhood_counts is not None:
        is_observed = neighbourhood_counts.sum_regions(edges)[:NEIGHBOURHOOD_COUNT].any(axis=1)
        fit = replace(fit, unseen_neighbourhood_count=int((~is_observed).sum()))
    return replace(fit, update_probability=result.update_probability)


def count_contradictions(counts: Counts, outcomes: Outcomes, centres: Outcomes | None = None) -> int:
    """Count the transitions whose outcome is neither that in `outcomes` nor, if given, that in `centres`."""
    states = np.arange(counts.shape[1])
    is_allowed = states == outcomes[:, None]
    if centres is not None:
        is_allowed |= states == centres[:, None]
    return int(counts[~is_allowed].sum())


def find_inliers(transitions: Transitions, error_counts: NDArray[np.int64]) -> Transitions:
    """Select the pairs whose `error_counts` are not far above those of the better pairs. At least one remains."""
    change_counts = transitions.change_counts[transitions.pairs]
    error_rates = error_counts / np.maximum(change_counts, 1)
    is_outlier = error_rates > _OUTLIER_ERROR_RATE + 3 * np.quantile(error_rates, 0.25)
    is_outlier &= error_counts > 1 + 3 * np.quantile(error_counts, 0.25)
    is_outlier |= (change_counts == 0) & (error_counts > 0)  # A recording may end with a pause.
    return transitions if is_outlier.all() else transitions.select_pairs(~is_outlier)


def classify_outliers(fit: Fit, transitions: Transitions) -> Fit:
    """Divide the pairs of `transitions` that `fit` doesn't use into its `skips` and `jumps`."""
    jumps = transitions.drop_duplicates()
    jumps = jumps.select_pairs(~np.isin(jumps.pairs, fit.transitions.pairs))
    outlier_pairs = jumps.pairs
    if fit.update_probability == 1 and len(outlier_pairs) <= _MAX_EXPLAINED_PAIR_COUNT:
        max_count = max(fit.generations_per_frame, _MAX_SKIPPED_GENERATIONS)
        for generation_count in range(1, max_count + 1):
            if 4 * generation_count * fit.family.margins[1] > transitions.cells.shape[2] and not fit.edges:
                break  # Too few cells are far enough from the edges.
            max_error_counts = _OUTLIER_ERROR_RATE / 4 * jumps.change_counts[jumps.pairs]
            jumps = jumps.select_pairs(fit.count_errors(jumps, generation_count) > max_error_counts)
    skips = np.setdiff1d(outlier_pairs, jumps.pairs)
    return replace(fit, skips=tuple(skips.tolist()), jumps=tuple(jumps.pairs.tolist()))


def _detect_edges(counts: RegionCounts, family: Family, estimate: Estimator) -> Edges | None:
    """Return the boundary condition under which the outermost cells have the interior's error rate, if it is unique."""
    interior = estimate(counts.interior, family.centres)

    def fits_border(border_counts: Counts) -> bool:
        expected_errors = interior.error_count * border_counts.sum() / max(int(counts.interior.sum()), 1)
        # With noise, allow five standard deviations of a Poisson count, and two more errors for small samples.
        max_errors = expected_errors + 5 * math.sqrt(expected_errors) + 2 * bool(interior.error_count)
        added_errors = estimate(counts.interior + border_counts, family.centres).error_count - interior.error_count
        return bool(added_errors <= max_errors)

    fits_wrapped = fits_border(counts.wrapped_border)
    if fits_wrapped == fits_border(counts.dead_border):
        return None
    return "wrap" if fits_wrapped else "dead"
