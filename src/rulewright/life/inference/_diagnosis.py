"""Naming the likely cause when a rule does not explain the frames."""

import numpy as np

from rulewright.life.inference._fit import Fit
from rulewright.life.inference._search import MAX_SEARCHED_STRIDE
from rulewright.life.inference._selection import MAX_RADIUS
from rulewright.life.inference._transitions import dilate_mask
from rulewright.life.recordings import MAX_STATE_COUNT, UNKNOWN_STATE, Recording

MIN_FAILED_SCORE = 0.4

_MAX_JUMP_FRACTION = 0.2
_MAX_CONSECUTIVE_JUMPS = 2
_MAX_UNKNOWN_FRACTION = 0.25
_MIN_RELIABLE_CELL_PIXELS = 2.5
_MAX_SAMPLE_CELLS = 1 << 18


def list_problems(fit: Fit, recording: Recording) -> list[str]:
    """Return a sentence for each reason why `fit` can't be relied on."""
    problems = []
    if fit.contradiction_count:
        problems.append(_explain_contradictions(fit, recording))
    elif fit.score >= MIN_FAILED_SCORE and fit.family.name != "counting":
        problems.append(
            "The frames show too few changes to support a rule of this family. Likely cause: the recording is too "
            "short, or the grid or the timing was not recognized"
        )
    pair_count = len(fit.jumps) + len(fit.skips) + len(fit.transitions.pairs)
    has_long_run = any(
        jump + _MAX_CONSECUTIVE_JUMPS == later for jump, later in zip(fit.jumps, fit.jumps[2:], strict=False)
    )
    if has_long_run or len(fit.jumps) > max(1, _MAX_JUMP_FRACTION * pair_count):
        problems.append(
            f"The rule does not explain {len(fit.jumps):,} of {pair_count:,} pairs of frames. Likely cause: the rule "
            "changes, the view moves, or frames are blended or out of order"
        )
    unknown_fraction = _measure_unknown_fraction(recording)
    if unknown_fraction > _MAX_UNKNOWN_FRACTION and not fit.contradiction_count:
        problems.append(
            f"{unknown_fraction:.0%} of the cells are unreadable. Likely cause: they are covered, or have more than "
            f"{MAX_STATE_COUNT} colours"
        )
    return problems


def _explain_contradictions(fit: Fit, recording: Recording) -> str:
    summary = f"{fit.contradiction_count:,} transitions contradict this majority rule"
    noise = fit.error_rate
    if fit.score < MIN_FAILED_SCORE or _has_uniform_noise(fit, noise):
        cause = "noise that flips" if recording.grid is None else "compression, an overlay or noise that changes"
        return f"No rule fits exactly: {summary}. Likely cause: {cause} about {noise:.2%} of cells"
    return f"No rule fits: {summary}. Likely cause: {_find_failure_cause(fit, recording)}"


def _has_uniform_noise(fit: Fit, noise: float) -> bool:
    """Return whether errors are rare in every well-observed group. With a wrong timing or family, some are random."""
    if fit.counts is None or noise > 0.1:
        return False
    totals = fit.counts.sum(axis=1)
    is_frequent = totals >= 0.002 * totals.sum()
    return bool((fit.counts.max(axis=1)[is_frequent] / totals[is_frequent]).min() > 0.7)


def _find_failure_cause(fit: Fit, recording: Recording) -> str:
    grid = recording.grid
    if grid is not None and _measure_unknown_fraction(recording) > _MAX_UNKNOWN_FRACTION / 3:
        return f"the images show no regular grid of cells with at most {MAX_STATE_COUNT} colours"
    if grid is not None and min(grid.cell_width, grid.cell_height) < _MIN_RELIABLE_CELL_PIXELS:
        return (
            f"the cells, measured as {grid.cell_width:.2g} × {grid.cell_height:.2g} pixels, are too small to be read "
            "or were scaled down; or " + _find_dynamic_cause(fit)
        )
    return _find_dynamic_cause(fit)


def _find_dynamic_cause(fit: Fit) -> str:
    """Distinguish the causes by how often a cell changes although its whole neighbourhood is uniform."""
    batch = next(fit.transitions.sample_pairs(_MAX_SAMPLE_CELLS).iterate_batches())
    is_changed = batch.before != batch.after
    is_near_pattern = dilate_mask(batch.before != np.bincount(batch.before.ravel()).argmax(), (1, 1))
    if (is_changed & ~is_near_pattern).sum() > 0.02 * is_changed.sum():
        return (
            f"frames are more than {MAX_SEARCHED_STRIDE} generations apart or out of order, the view moves, or the "
            f"radius is above {MAX_RADIUS}"
        )
    return (
        "frames skip generations under a rule that does not count neighbours, or the rule is random, has hidden "
        "states or has an unsupported neighbourhood"
    )


def _measure_unknown_fraction(recording: Recording) -> float:
    return 0.0 if recording.grid is None else float(np.mean(recording.cells == UNKNOWN_STATE))
