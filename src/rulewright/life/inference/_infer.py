"""From frames to a rule: choosing among the readings of a recording, and between its two colours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rulewright.errors import InputError, add_error_location
from rulewright.io.files import PathLike
from rulewright.life._rule import Rule
from rulewright.life.inference._cropping import crop_contradictions
from rulewright.life.inference._diagnosis import MIN_FAILED_SCORE, list_problems
from rulewright.life.inference._fit import Fit
from rulewright.life.inference._frames import is_path, iterate_recordings
from rulewright.life.inference._known_rules import find_known_rule
from rulewright.life.inference._result import Inference, Shade
from rulewright.life.inference._search import search_rule
from rulewright.life.inference._states import (
    count_state_transitions,
    find_background_state,
    guess_dead_state,
    order_many_states,
)
from rulewright.life.inference._tables import TableFamily
from rulewright.life.inference._transitions import Transitions
from rulewright.life.recordings import Recording

_SHADES: tuple[Shade, Shade] = ("dark", "light")  # of states 0 and 1, as images are first read
_MAX_ACCEPTED_SCORE = 0.005  # A better fit ends the search for another grid or palette.


class _Solution(NamedTuple):
    fit: Fit
    recording: Recording
    alive: Shade | None = None
    is_alive_uncertain: bool = False


def infer(frames: ArrayLike | PathLike, alive: Shade | None = None) -> Inference:
    """Infer the simplest rule that explains a sequence of frames, and their timing.

    Args:
        frames: An array of up to 8 states, of shape (time, height, width) or for a one-dimensional automaton
            (time, width). Or the path of a .npy file, an animation, a video, a directory of images or patterns, or a
            space-time image. In images, the grid of cells and their colours are found automatically.
        alive: The live colour in two-colour images, "light" or "dark". By default it is the colour under which empty
            space stays empty, and the pattern is bounded.

    Returns:
        The rule, with the recovered cells and statistics on how well they determine it. If no rule fits exactly, it is
        the majority rule, and `problems` names the likely cause.

    Raises:
        InputError: If the frames can't be read, or show neither changing cells nor a one-dimensional automaton.
    """
    if alive not in (None, *_SHADES):
        raise InputError(f"alive must be 'light', 'dark' or None, got {alive!r}")
    with add_error_location(frames if is_path(frames) else None):
        return _build_inference(_find_best_solution(frames, alive))


def _find_best_solution(frames: ArrayLike | PathLike, alive: Shade | None) -> _Solution:
    solutions: list[_Solution] = []
    for crops in iterate_recordings(frames):
        for recording in crops:
            solutions.append(_solve_with_cropping(recording, alive, is_thorough=not solutions))
            if solutions[-1].fit.is_convincing and not solutions[-1].fit.contradiction_count:
                return solutions[-1]
        # Other readings of a single image cost little, so they are tried until one is exact.
        if min(solution.fit.score for solution in solutions) < _MAX_ACCEPTED_SCORE and not recording.is_one_dimensional:
            break
    if not solutions:
        raise InputError(
            "shows no grid of cells whose colours change between frames, or between rows of a single image"
        )
    # Among failures, the first reading has the most likely grid.
    best = min(solutions, key=lambda solution: min(solution.fit.score, MIN_FAILED_SCORE))
    if best.recording.is_one_dimensional and best.fit.score >= MIN_FAILED_SCORE and best.fit.contradiction_count:
        raise InputError(
            "is a single frame whose rows follow no one-dimensional rule; a two-dimensional rule needs at least two "
            "frames, as an animation or an array of shape time × height × width"
        )
    return best


def _solve_with_cropping(recording: Recording, alive: Shade | None, is_thorough: bool) -> _Solution:
    """Solve `recording`, and again without its outer lines if the contradictions are concentrated in them."""
    solution = _solve_recording(recording, alive, is_thorough)
    cropped_recording = crop_contradictions(solution.fit, recording)
    if cropped_recording is None:
        return solution
    cropped_solution = _solve_recording(cropped_recording, alive, is_thorough)
    return min(solution, cropped_solution, key=lambda candidate: candidate.fit.score)


def _solve_recording(recording: Recording, alive: Shade | None, is_thorough: bool) -> _Solution:
    if not recording.colours:
        return _Solution(*search_rule(recording, is_thorough))
    if recording.state_count == 2:
        return _choose_live_colour(recording, alive, is_thorough)
    if recording.is_one_dimensional:
        order = tuple(reversed(range(recording.state_count)))  # Wolfram's convention: white is 0.
    else:
        order = order_many_states(
            count_state_transitions(Transitions.from_cells(recording.cells, recording.state_count))
        )
    return _Solution(*search_rule(recording.renumber_states(order), is_thorough))


def _choose_live_colour(recording: Recording, alive: Shade | None, is_thorough: bool) -> _Solution:
    """Solve a two-colour recording with the given live colour, or else with the more plausible one."""

    def solve_with_live_state(state: int) -> _Solution:
        return _Solution(*search_rule(recording.renumber_states((1 - state, state)), is_thorough), _SHADES[state])

    if alive is not None:
        return solve_with_live_state(_SHADES.index(alive))
    dead_state = guess_dead_state(recording.cells)
    first = solve_with_live_state(1 - dead_state)
    stability, other_stability = (_get_stability(first.fit, state) for state in (0, 1))
    is_bounded = find_background_state(recording.cells) is not None
    if stability > other_stability or (stability == 1 and is_bounded) or first.fit.score >= MIN_FAILED_SCORE:
        return first

    second = solve_with_live_state(dead_state)
    first_evidence, second_evidence = map(_collect_polarity_evidence, (first, second))
    best = second if second_evidence > first_evidence else first
    return best._replace(is_alive_uncertain=first_evidence == second_evidence)


def _get_stability(fit: Fit, state: int) -> int:
    """Return 1 if an area that is uniformly in `state` stays so, −1 if it doesn't, and 0 if that is undetermined."""
    block = np.full([1] + [2 * margin + 1 for margin in fit.family.margins], state, np.uint8)
    group = fit.family.compute_groups(block).item()
    return 0 if not fit.is_decided[group] else 1 if fit.outcomes[group] == state else -1


def _collect_polarity_evidence(solution: _Solution) -> tuple[int, bool, bool, bool]:
    """Return the reasons to believe that state 0 is the dead one, the strongest first."""
    fit = solution.fit
    return (
        _get_stability(fit, 0),
        find_background_state(solution.recording.cells) == 0,
        fit.edges == "dead",
        find_known_rule(fit.family, fit.outcomes, fit.is_decided) is not None,
    )


def _build_inference(solution: _Solution) -> Inference:
    fit, recording, alive, is_alive_uncertain = solution
    family = fit.family
    known_rule = (
        find_known_rule(family, fit.outcomes, fit.is_decided) if fit.score < 1 or not fit.contradiction_count else None
    )
    rule = (
        known_rule.build_rule() if known_rule and isinstance(family, TableFamily) else family.build_rule(fit.outcomes)
    )
    if isinstance(family, TableFamily) and isinstance(rule, Rule) and recording.colours:
        rule = Rule.from_tree(rule.tree, str(rule), recording.colours)

    problems = list_problems(fit, recording)
    alternative_rule = family.build_complement_rule(fit.outcomes, fit.is_decided) if alive else None
    if is_alive_uncertain and alternative_rule != rule:
        problems.append("Either colour could be the live one; choose with --alive")
    unseen = tuple(map(family.format_group, np.flatnonzero(~fit.is_decided).tolist()))
    return Inference(
        rule=rule,
        family=family.name,
        unseen=unseen,
        unseen_neighbourhoods=len(unseen) if fit.unseen_neighbourhood_count is None else fit.unseen_neighbourhood_count,
        transitions=fit.transition_count,
        contradictions=fit.contradiction_count,
        noise=fit.error_rate,
        edges=fit.edges,
        generations_per_frame=fit.generations_per_frame,
        update_probability=fit.update_probability,
        skips=fit.skips,
        jumps=fit.jumps,
        known_rule=None if known_rule is None else known_rule.name,
        alive=alive,
        alternative_rule=alternative_rule,
        problems=tuple(problems),
        recording=recording,
        _groups=(family, fit.is_decided),
    )
