"""Trying the kinds of rule and timing in turn, the cheapest first, until one explains the frames."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from rulewright.life.inference._estimates import (
    estimate_deterministic,
    estimate_probabilistic,
    has_common_update_probability,
)
from rulewright.life.inference._families import LifeLikeFamily
from rulewright.life.inference._fit import Fit, fit_with_jumps
from rulewright.life.inference._known_rules import KnownRule, list_known_rules
from rulewright.life.inference._known_strides import fit_known_rule
from rulewright.life.inference._noise import refit_noisy_frames
from rulewright.life.inference._selection import (
    Selector,
    select_counting_family,
    select_life_like_family,
    select_line_family,
    select_range_family,
    select_table_family,
)
from rulewright.life.inference._states import Order, count_state_transitions, iterate_cycle_orders
from rulewright.life.inference._strides import fit_stride
from rulewright.life.inference._transitions import Transitions
from rulewright.life.recordings import Recording

type Candidate = tuple[Fit, Recording]  # The recording has the numbering of states that the fit uses.

MAX_SEARCHED_STRIDE = 6
MAX_KNOWN_RULE_STRIDE = 64

_MIN_RANGE_SIDE = 7
_MAX_SPACESHIP_NEIGHBOURHOOD_COUNT = 128
_MAX_DECAY_ORDER_COUNT = 6  # all those of three states
_MIN_PROBABILISTIC_CHANGE_COUNT = 1000  # With fewer changes, a deterministic explanation is sought too.
_MAX_KNOWN_RULE_UPDATES = 1 << 22  # cell updates for each rule other than Life
_MIN_HOPELESS_SCORE = 0.4  # Below this, the frames are one generation apart and noisy.


def search_rule(recording: Recording, is_thorough: bool) -> Candidate:
    """Return the first convincing fit, or else the best one. The slowest searches run only if `is_thorough`."""
    candidates = []
    noisy_fit = None
    for fit, renumbered in _iterate_candidates(recording, is_thorough):
        candidates.append((fit, renumbered))
        is_small_sample = fit.update_probability < 1 and fit.transitions.change_count < _MIN_PROBABILISTIC_CHANGE_COUNT
        is_life_like = isinstance(fit.family, LifeLikeFamily) and recording.state_count == 2
        if len(candidates) == 1 and is_life_like and fit.contradiction_count:
            noisy_fit, has_uniform_errors = refit_noisy_frames(fit)
            if has_uniform_errors and not fit.jumps:
                return noisy_fit, renumbered  # No other rule can predict independent flips.
        if fit.is_convincing and not is_small_sample and not _may_be_table(fit, len(candidates)):
            break
    fit, recording = _select_best_candidate(candidates)
    first_fit, first_recording = candidates[0]
    if noisy_fit is None or not fit.contradiction_count:
        return fit, recording
    # A larger neighbourhood averages noise out, so it predicts noisy frames better than the true rule does. It is
    # preferred only if it has fewer errors than there are flipped cells.
    is_explained_by_noise = fit.error_rate > 0.7 * noisy_fit.error_rate
    return (noisy_fit, first_recording) if fit is first_fit or is_explained_by_noise else (fit, recording)


def _may_be_table(fit: Fit, candidate_count: int) -> bool:
    """A table may explain the few contradictions of the first candidate, a Generations rule."""
    return candidate_count == 1 and fit.family.state_count > 2 and fit.contradiction_count > 0


def _select_best_candidate(candidates: list[Candidate]) -> Candidate:
    """A later candidate must be clearly better, since the earlier kinds are the more common."""
    best_fit, best_recording = candidates[0]
    for fit, recording in candidates[1:]:
        is_first_exact = best_fit.contradiction_count > 0 and not fit.contradiction_count and fit.is_convincing
        if fit.score < 0.8 * best_fit.score or is_first_exact:
            best_fit = fit
            best_recording = recording
    return best_fit, best_recording


def _iterate_candidates(recording: Recording, is_thorough: bool) -> Iterator[Candidate]:
    transitions = Transitions.from_cells(recording.cells, recording.state_count)
    if recording.is_one_dimensional:
        yield fit_with_jumps(transitions, select_line_family), recording
        return

    first_fit = fit_with_jumps(transitions, select_life_like_family, estimate_deterministic, select_counting_family)
    if (spaceship_fit := _fit_life_spaceship(first_fit, transitions)) is not None:
        yield spaceship_fit, recording
    yield first_fit, recording
    selectors: list[Selector] = [select_life_like_family]
    if recording.state_count > 2:
        selectors.append(select_table_family)
        yield fit_with_jumps(transitions, select_table_family), recording
    if min(recording.cells.shape[1:]) >= _MIN_RANGE_SIDE:
        selectors.append(select_range_family)
        yield fit_with_jumps(transitions, select_range_family), recording

    transitions = transitions.drop_duplicates()
    if not len(transitions.pairs):
        return
    for select_family in selectors:
        fit = fit_with_jumps(transitions, select_family, estimate_probabilistic)
        assert fit.counts is not None
        if has_common_update_probability(
            fit.counts, fit.family.centres, estimate_probabilistic(fit.counts, fit.family.centres)
        ):
            yield fit, recording
    yield from _iterate_stride_candidates(recording, transitions, (2, 3), ("", "V", "H") if is_thorough else ("",))
    is_noisy = first_fit.contradiction_count and first_fit.score < _MIN_HOPELESS_SCORE and not first_fit.jumps
    if is_thorough and not is_noisy:
        yield from _iterate_known_rule_candidates(recording, transitions)
        if recording.state_count == 2:
            yield from _iterate_stride_candidates(recording, transitions, range(4, MAX_SEARCHED_STRIDE + 1), ("",))


def _fit_life_spaceship(first_fit: Fit, transitions: Transitions) -> Fit | None:
    """Return an exact fit of Life at several generations a frame, if `first_fit` is a sparsely observed MAP rule.

    A spaceship that is sampled about once a period only translates, which a MAP rule explains at one generation.
    """
    if first_fit.family.name != "MAP" or first_fit.is_decided.sum() > _MAX_SPACESHIP_NEIGHBOURHOOD_COUNT:
        return None
    life = next(known_rule for known_rule in list_known_rules(2) if known_rule.name == "Life")
    fit = fit_known_rule(transitions, life, MAX_KNOWN_RULE_STRIDE)
    return fit if fit is not None and fit.is_convincing and not fit.contradiction_count else None


def _iterate_stride_candidates(
    recording: Recording, transitions: Transitions, strides: range | tuple[int, ...], suffixes: tuple[str, ...]
) -> Iterator[Candidate]:
    for suffix in suffixes:
        for stride in strides:
            for order in _list_cycle_orders(recording, transitions, stride, has_decay=True)[:_MAX_DECAY_ORDER_COUNT]:
                renumbered, renumbered_transitions = _renumber_states(recording, transitions, order)
                if (fit := fit_stride(renumbered_transitions, stride, suffix)) is not None:
                    yield fit, renumbered


def _iterate_known_rule_candidates(recording: Recording, transitions: Transitions) -> Iterator[Candidate]:
    for known_rule in list_known_rules(recording.state_count):
        orders, max_stride = _plan_known_rule_trials(recording, transitions, known_rule)
        for order in orders:
            renumbered, renumbered_transitions = _renumber_states(recording, transitions, order)
            if (fit := fit_known_rule(renumbered_transitions, known_rule, max_stride)) is not None:
                yield fit, renumbered


def _plan_known_rule_trials(
    recording: Recording, transitions: Transitions, known_rule: KnownRule
) -> tuple[list[Order], int]:
    """Return the orders of the states and the maximum stride with which to try `known_rule`."""
    if known_rule.name.startswith("Cyclic"):
        return _list_cycle_orders(recording, transitions, 3, has_decay=False), 3
    orders = [tuple(range(recording.state_count))]
    if recording.colours and recording.state_count > 2:
        orders = list(permutations(orders[0]))
    affordable_stride = _MAX_KNOWN_RULE_UPDATES // (recording.cells[0].size * len(orders) + 20_000)
    is_life = known_rule.name == "Life"
    return orders, MAX_KNOWN_RULE_STRIDE if is_life else max(3, min(affordable_stride, MAX_KNOWN_RULE_STRIDE // 4))


def _list_cycle_orders(recording: Recording, transitions: Transitions, stride: int, has_decay: bool) -> list[Order]:
    """The states of an array keep their numbers."""
    identity = tuple(range(recording.state_count))
    if recording.state_count == 2:
        return [identity]
    orders = iterate_cycle_orders(count_state_transitions(transitions), stride, has_decay)
    return [order for order in orders if recording.colours or order == identity]


def _renumber_states(recording: Recording, transitions: Transitions, order: Order) -> tuple[Recording, Transitions]:
    renumbered = recording.renumber_states(order)
    return renumbered, replace(transitions, cells=renumbered.cells)
