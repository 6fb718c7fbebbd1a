"""Trying the known rules on frames that are many generations apart."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulewright.life._neighbourhoods import Edges
from rulewright.life.inference._fit import Fit
from rulewright.life.inference._known_rules import KnownRule
from rulewright.life.inference._strides import measure_stride_fit
from rulewright.life.inference._transitions import Transitions

_MAX_ERROR_RATE = 0.02  # of the changes in the pair that is tried
_MAX_STRIDE_WITHOUT_EDGES = 3
_MAX_CHECKED_CELLS = 1 << 21  # cell updates, for each case of the rule


def fit_known_rule(transitions: Transitions, known_rule: KnownRule, max_stride: int) -> Fit | None:
    """Return the fit of `known_rule` at the first stride in [2, `max_stride`] that explains the first pair, or None."""
    is_decided = np.ones(len(known_rule.outcomes), np.bool_)
    for stride, edges in _iterate_matches(transitions, known_rule, max_stride):
        fit = Fit(
            known_rule.family, known_rule.outcomes, is_decided, transitions, edges=edges, generations_per_frame=stride
        )
        fit = measure_stride_fit(fit)
        if fit.contradiction_count <= _MAX_ERROR_RATE * fit.transitions.change_count:
            return replace(
                fit, is_decided=np.array([_is_group_decided(fit, group) for group in range(len(is_decided))])
            )
    return None


def _iterate_matches(
    transitions: Transitions, known_rule: KnownRule, max_stride: int
) -> Iterator[tuple[int, Edges | None]]:
    """Yield each stride and boundary condition under which the rule explains the first pair."""
    family = known_rule.family
    batch = transitions.get_batch(transitions.pairs[:1])
    is_changed = batch.before != batch.after
    all_edges: tuple[Edges, ...] = ("dead", "wrap") if max_stride > _MAX_STRIDE_WITHOUT_EDGES else ("dead",)
    for edges in all_edges:
        cells = family.advance_cells(batch.before, known_rule.outcomes, edges)
        for stride in range(2, max_stride + 1):
            cells = family.advance_cells(cells, known_rule.outcomes, edges)
            is_error = cells != batch.after
            if np.count_nonzero(is_error) <= _MAX_ERROR_RATE * np.count_nonzero(is_changed):
                yield stride, edges
            if stride <= _MAX_STRIDE_WITHOUT_EDGES and edges == "dead":
                inner_change_count = np.count_nonzero(family.crop_margins(is_changed, stride))
                if np.count_nonzero(family.crop_margins(is_error, stride)) < _MAX_ERROR_RATE * inner_change_count:
                    yield stride, None


def _is_group_decided(fit: Fit, group: int) -> bool:
    """Return whether every other outcome of `group` adds contradictions."""
    transitions = fit.transitions
    pair_count = max(1, _MAX_CHECKED_CELLS // (transitions.cells[0].size * fit.generations_per_frame))
    for offset in range(1, fit.family.state_count):
        outcomes = fit.outcomes.copy()
        outcomes[group] = (outcomes[group] + offset) % fit.family.state_count
        # The first pair decides most cases, so the others are checked only if it doesn't.
        samples = (transitions.select_pairs(slice(count)) for count in (1, pair_count))
        if not any(
            _count_errors(replace(fit, outcomes=outcomes), sample) > fit.contradiction_count for sample in samples
        ):
            return False
    return True


def _count_errors(fit: Fit, transitions: Transitions) -> int:
    return int(fit.count_errors(transitions, fit.generations_per_frame).sum())
