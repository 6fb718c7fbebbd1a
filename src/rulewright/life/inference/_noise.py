"""Refitting a two-state rule to frames in which some cells are flipped.

A majority vote fails where noise is more frequent than the real neighbourhood: in an empty frame, every isolated live
neighbour is noise. So only neighbourhoods that the previous frame predicts are counted, and the rule is refitted until
it converges.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulewright.life.inference._estimates import compute_divergence
from rulewright.life.inference._families import LifeLikeFamily, Outcomes
from rulewright.life.inference._fit import Fit, count_contradictions
from rulewright.life.inference._selection import list_life_like_families
from rulewright.life.inference._transitions import (
    Counts,
    Transitions,
    count_outcomes,
    count_transitions,
    dilate_mask,
)

# The log-likelihood ratio that rejects a family. Noise alone exceeds it for one of 512 neighbourhoods with a
# probability of about 1 in 2,000.
_REJECTION_THRESHOLD_NATS = 14.0
_MAX_ERROR_RATE = 0.45
_MAX_REFIT_ROUNDS = 8
_MIN_TESTED_COUNT = 50  # of errors and of changes
_TOLERATED_NATS_PER_ERROR = 0.1


class NoisyFit(NamedTuple):
    """A refitted rule, and whether its contradictions are spread as independent flips of cells would be."""

    fit: Fit
    has_uniform_errors: bool


def refit_noisy_frames(fit: Fit) -> NoisyFit:
    """Refit `fit`, a two-state rule of radius 1, to the neighbourhoods that appear free of noise."""
    transitions = fit.transitions
    full_family = list_life_like_families(2)[-1]
    region_counts = count_transitions(transitions, full_family)
    interior_counts = region_counts.interior
    minority_rate = min((interior_counts.min(axis=1).sum() + 1) / (interior_counts.sum() + 1), _MAX_ERROR_RATE)

    # A pair without a predecessor can't be checked, so all of its neighbourhoods count.
    has_predecessor = np.isin(transitions.pairs - 1, transitions.pairs)
    first_counts = count_transitions(transitions.select_pairs(~has_predecessor), full_family).interior
    table = _compute_majority_table(_select_family(first_counts, minority_rate), first_counts)
    for _ in range(_MAX_REFIT_ROUNDS):
        predicted_counts = _count_predicted_transitions(transitions.select_pairs(has_predecessor), table)
        reliable_counts = first_counts + predicted_counts
        first_error_rate = count_contradictions(first_counts, table) / max(int(first_counts.sum()), 1)
        family = _select_family(reliable_counts, min(max(first_error_rate, minority_rate), _MAX_ERROR_RATE))
        previous_table = table
        table = _compute_majority_table(family, reliable_counts)
        if np.array_equal(table, previous_table):
            break

    # After a noise-free neighbourhood, a contradiction is a flipped cell. Use those transitions if there are enough.
    sample_counts = predicted_counts if predicted_counts.sum() > first_counts.sum() / 4 else interior_counts
    dead_counts, live_counts = family.merge_counts(reliable_counts).T
    counts = family.merge_counts(region_counts.sum_regions(fit.edges))
    outcomes = (live_counts > dead_counts).astype(np.uint8)
    noisy_fit = replace(
        fit,
        family=family,
        outcomes=outcomes,
        is_decided=dead_counts != live_counts,
        counts=counts,
        contradiction_count=count_contradictions(counts, outcomes),
        noise=count_contradictions(sample_counts, table) / max(int(sample_counts.sum()), 1),
    )
    return NoisyFit(noisy_fit, _has_uniform_errors(predicted_counts, table))


def _has_uniform_errors(counts: Counts, table: Outcomes) -> bool:
    """Return whether `table` has one error rate for every neighbour count, whether or not the cell changes.

    The errors of a wrong neighbourhood, stride or update probability depend on both. `counts` has shape (512, 2).
    """
    counting_family = list_life_like_families(2)[0]
    groups = 2 * counting_family.partition.groups + table
    totals = np.bincount(groups, counts.sum(axis=1))
    errors = np.bincount(groups, counts[np.arange(len(table)), 1 - table])
    change_count = counts[table != counting_family.centres[counting_family.partition.groups]].sum()
    error_count = errors.sum()
    if min(error_count, change_count - error_count) < _MIN_TESTED_COUNT:
        return False
    expected_errors = totals * error_count / totals.sum()
    # A G-test. The term that grows with the sample tolerates the noisy neighbourhoods that are predicted by chance.
    divergence = compute_divergence(errors, expected_errors)
    return bool(divergence < np.count_nonzero(totals) + _TOLERATED_NATS_PER_ERROR * error_count)


def _compute_majority_table(family: LifeLikeFamily, counts: Counts) -> Outcomes:
    """Return the table (512,) that gives each group its more frequent outcome. A tie gives a dead cell."""
    return np.asarray(family.merge_counts(counts).argmax(axis=1)[family.partition.groups], np.uint8)


def _select_family(counts: Counts, error_rate: float) -> LifeLikeFamily:
    """Return the first family whose majority rule is not rejected by the counts in any group of any family."""
    log_odds = math.log((1 - error_rate) / error_rate)
    live_excess = counts[:, 1] - counts[:, 0]  # (512,)
    families = list_life_like_families(2)
    for family in families[:-1]:
        contradiction_excess = np.where(_compute_majority_table(family, counts), -live_excess, live_excess)
        max_excess = max(np.bincount(other.partition.groups, contradiction_excess).max() for other in families)
        if log_odds * max_excess < _REJECTION_THRESHOLD_NATS:
            return family
    return families[-1]


def _count_predicted_transitions(transitions: Transitions, table: Outcomes) -> Counts:
    """Count the interior transitions whose whole neighbourhood is what `table` predicts from the previous frame."""
    family = list_life_like_families(2)[-1]
    counts = np.zeros((len(table), 2), np.int64)
    previous_transitions = replace(transitions, pairs=transitions.pairs - 1)
    for previous, batch in zip(previous_transitions.iterate_batches(), transitions.iterate_batches(), strict=True):
        is_mispredicted = family.advance_cells(previous.before, table, "wrap") != batch.before
        is_reliable = ~dilate_mask(is_mispredicted, family.margins)
        if (is_usable := batch.find_usable_cells(family.margins)) is not None:
            is_reliable &= is_usable
        groups = family.compute_groups(batch.before)
        counts += count_outcomes(family, groups, family.crop_margins(batch.after), family.crop_margins(is_reliable))
    return counts
