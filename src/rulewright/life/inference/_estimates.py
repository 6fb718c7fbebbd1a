"""Estimating each group's outcome from its counts, for deterministic and for probabilistic updates."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.life.inference._families import GroupMask, Outcomes
from rulewright.life.inference._transitions import Counts

_MAX_UPDATE_PROBABILITY = 0.97  # Above this, missed updates can't be told from misread cells.
_ERROR_PROBABILITY = 0.005  # assumed, to decide whether a group's rare changes are updates or errors
_DECISION_THRESHOLD_NATS = 9.0


class Estimate(NamedTuple):
    outcomes: Outcomes
    is_decided: GroupMask
    error_count: int
    cost: float  # the description length of the outcomes and the transitions, in nats
    update_probability: float = 1.0


# Takes the counts and the centre state of each group.
type Estimator = Callable[[Counts, NDArray[np.uint8]], Estimate]


def estimate_deterministic(counts: Counts, _centres: NDArray[np.uint8]) -> Estimate:
    """Give each group its most frequent outcome. A tie is undecided."""
    maxima = counts.max(axis=1)
    is_decided = (counts == maxima[:, None]).sum(axis=1) == 1
    total = int(counts.sum())
    error_count = total - int(maxima.sum())
    cost = _compute_parameter_cost(counts) + error_count * (1 + math.log((total + 1) / (error_count + 1)))
    return Estimate(counts.argmax(axis=1).astype(np.uint8), is_decided, error_count, cost)


def estimate_probabilistic(counts: Counts, centres: NDArray[np.uint8]) -> Estimate:
    """Assume that each cell follows the rule with one common probability, and otherwise keeps its state."""
    stay_counts, change_counts, targets = _split_counts(counts, centres)
    trial_counts = stay_counts + change_counts
    rates = change_counts / np.maximum(trial_counts, 1)
    probability = float(np.quantile(rates, 0.5, weights=change_counts + 1e-9, method="inverted_cdf"))
    for _ in range(2):
        probability = min(max(probability, 10 * _ERROR_PROBABILITY), _MAX_UPDATE_PROBABILITY)
        changing_costs = -change_counts * math.log(probability) - stay_counts * math.log1p(-probability)
        static_costs = -change_counts * math.log(_ERROR_PROBABILITY)
        is_changing = changing_costs < static_costs
        probability = float(change_counts[is_changing].sum() / max(trial_counts[is_changing].sum(), 1))

    error_count = int(counts.sum() - stay_counts.sum() - change_counts[is_changing].sum())
    cost = changing_costs[is_changing].sum() - error_count * math.log(_ERROR_PROBABILITY)
    # One change shows that a group changes, but only many missed updates show that it doesn't.
    is_decided = is_changing | (changing_costs - static_costs > _DECISION_THRESHOLD_NATS)
    outcomes = np.where(is_changing, targets, centres).astype(np.uint8)
    return Estimate(outcomes, is_decided, error_count, cost + 3 * _compute_parameter_cost(counts), probability)


def has_common_update_probability(counts: Counts, centres: NDArray[np.uint8], estimate: Estimate) -> bool:
    """Return whether all changing groups change at one rate, and others don't change. Other causes fail this test."""
    is_changing = estimate.outcomes != centres
    is_static = estimate.is_decided & ~is_changing
    if is_static.sum() < 2 or not 0 < estimate.update_probability < _MAX_UPDATE_PROBABILITY:
        return False
    stay_counts, change_counts, _ = _split_counts(counts[is_changing], centres[is_changing])
    expected_changes = estimate.update_probability * (stay_counts + change_counts)
    expected_stays = stay_counts + change_counts - expected_changes
    # A G-test. The term that grows with the sample tolerates the few misread cells of a lossy recording.
    divergence = compute_divergence(change_counts, expected_changes) + compute_divergence(stay_counts, expected_stays)
    return bool(divergence < 10 + len(change_counts) + 0.003 * change_counts.sum())


def compute_divergence(counts: NDArray[Any], expected_counts: NDArray[np.floating]) -> float:
    """Return the log-likelihood ratio of `counts` against `expected_counts` in nats, which is half of a G statistic."""
    is_observed = counts > 0
    return float(counts[is_observed] @ np.log(counts[is_observed] / expected_counts[is_observed]))


def _split_counts(counts: Counts, centres: NDArray[np.uint8]) -> tuple[Counts, Counts, NDArray[np.intp]]:
    """Return how often each group keeps its state, and the count and the state of its most frequent change."""
    is_centre = np.arange(counts.shape[1]) == centres[:, None]
    change_counts = np.where(is_centre, 0, counts)
    return counts[is_centre], change_counts.max(axis=1), change_counts.argmax(axis=1)


def _compute_parameter_cost(counts: Counts) -> float:
    return int(counts.any(axis=1).sum()) * math.log(counts.shape[1])
