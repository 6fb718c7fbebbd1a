"""Telling a fixed radius from an expanding one, if the frames include the start of a run of the published model."""

from dataclasses import replace

import numpy as np

from rulewright.signals._equations import Medium, compute_next_field
from rulewright.signals._stencil_rule import StencilRule, denormalize_frames
from rulewright.signals.inference._recording import Recording

_MIN_ERROR_RATIO = 1.3


def detect_schedule(recording: Recording, rule: StencilRule, medium: Medium) -> str:
    """Return "fixed" or "expanding" if only that schedule explains the first frames as a run's start, or "unseen"."""
    if not rule.has_published_form or medium.radius == 1:
        return "unseen"
    expansion_ticks = medium.radius - 1  # The schedules differ only until the active radius has expanded fully.
    steady_tick = max(medium.max_lag, expansion_ticks)
    normalized_frames = recording.read_normalized(range(steady_tick + 2), *recording.window)
    frames = denormalize_frames(normalized_frames, rule.channels)[:, 0]
    interior = (slice(medium.radius, -medium.radius),) * 2

    def compute_error(tick: int, expanding: bool) -> float:
        prediction = compute_next_field(list(frames[: tick + 1]), replace(medium, expanding=expanding), rule)
        return float(np.square(prediction - frames[tick + 1])[interior].mean()) + 1e-12

    fixed_error, expanding_error = (
        np.mean([compute_error(tick, expanding) for tick in range(expansion_ticks)]) for expanding in (False, True)
    )
    lower_error, higher_error = sorted((fixed_error, expanding_error))
    both_fit_equally = higher_error < _MIN_ERROR_RATIO * lower_error
    neither_fits = lower_error - compute_error(steady_tick, False) > (higher_error - lower_error) / 2
    if both_fit_equally or neither_fits:
        return "unseen"
    return "expanding" if expanding_error < fixed_error else "fixed"
