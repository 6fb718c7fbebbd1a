"""Checking a rule on frames and cells that it was not fitted to."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulewright.signals._edges import Edge, pad_frames
from rulewright.signals._stencil_rule import StencilRule, denormalize_frames
from rulewright.signals._stencils import FloatArray
from rulewright.signals.inference._recording import Recording
from rulewright.signals.inference._residuals import compute_block_chi_squares

_MAX_SIDE = 512  # Larger fields are checked in the window of this side that changes the most.
_ASSIMILATED_FRAME_COUNT = 14
_MIN_FILTER_GAIN = 0.15
_PREVIOUS_CORRECTION = 0.8
_MAX_NORMALIZED_VALUE = 1e3  # Keeps the errors of an unstable rule finite.
_CHECKED_UPDATE_COUNT = 8
_CHECKED_SEGMENT_COUNT = 4


class Forecast(NamedTuple):
    """A forecast of the held-out frames, in the data's units.

    Attributes:
        predicted: Shape (frame_count, channel_count, height, width).
        recorded: The held-out frames, in the same shape.
        initial: Shape (channel_count, height, width), the last frame before them.
        errors: Shape (frame_count, channel_count), the mean squared error of `predicted`.
        persistence_errors: The same for `initial`.
    """

    predicted: FloatArray
    recorded: FloatArray
    initial: FloatArray
    errors: FloatArray
    persistence_errors: FloatArray


def forecast_held_out(recording: Recording, rule: StencilRule) -> Forecast:
    """Run `rule` over the held-out frames. The cells next to an open side are not scored, since they read beyond it."""
    ticks = recording.held_out_ticks
    window = recording.select_window(range(ticks.start - 1, ticks.stop), _MAX_SIDE)
    is_cropped = np.repeat(np.greater(recording.frames.shape[1:3], _MAX_SIDE), 2)
    edges = tuple(Edge("open") if is_open else edge for edge, is_open in zip(rule.edges, is_cropped, strict=True))
    rule = replace(rule, edges=edges)
    top, bottom, left, right = (rule.margin * (edge.mode == "open") for edge in edges)
    scored_cells = (..., slice(top, -bottom or None), slice(left, -right or None))

    first_tick = max(0, ticks.start - rule.max_lag - _ASSIMILATED_FRAME_COUNT)
    past_frames = recording.read_normalized(range(first_tick, ticks.start), *window)
    history = _assimilate_frames(rule, past_frames, recording.noise, scored_cells)
    predictions = []
    for _ in ticks:
        predictions.append(rule.compute_next_frame(history).clip(-_MAX_NORMALIZED_VALUE, _MAX_NORMALIZED_VALUE))
        history.append(pad_frames(predictions[-1], rule.edges, rule.margin))

    predicted = denormalize_frames(np.array(predictions), rule.channels)
    recorded = denormalize_frames(recording.read_normalized(ticks, *window), rule.channels)
    initial = denormalize_frames(past_frames[-1], rule.channels)
    errors = [np.square(frames - recorded)[scored_cells].mean(axis=(2, 3)) for frames in (predicted, initial)]
    return Forecast(predicted, recorded, initial, *errors)


def compute_validation_ratio(recording: Recording, rule: StencilRule) -> float:
    """Return the highest ratio of the residual's variance to the noise's, over segments of the whole recording.

    This detects a rule that differs outside the ticks and the window that it was fitted to.
    """
    frame_count = len(recording.frames)
    length = min(rule.max_lag + _CHECKED_UPDATE_COUNT + 1, frame_count - rule.margin)
    first_start = min(recording.training_ticks.stop if recording.is_complete else rule.margin, frame_count - length)
    starts = set(np.linspace(first_start, frame_count - length, _CHECKED_SEGMENT_COUNT).astype(int).tolist())
    interior = (..., slice(rule.margin, -rule.margin), slice(rule.margin, -rule.margin))
    ratios = []
    for start in starts:
        ticks = range(start, start + length)
        frames = recording.read_normalized(ticks, *recording.select_window(ticks, _MAX_SIDE))
        changes = np.diff(frames[rule.max_lag :], axis=0)[interior]
        is_valid = recording.mask_saturation(frames[rule.max_lag + 1 :])[interior]
        chi_squares = compute_block_chi_squares(recording, rule.compute_residuals, frames, changes, is_valid)
        ratios.append(chi_squares.mean(axis=(0, 2, 3)).max())
    return float(max(ratios))


def _assimilate_frames(
    rule: StencilRule, frames: FloatArray, noise: FloatArray, trusted_cells: tuple[object, ...]
) -> deque[FloatArray]:
    """Remove noise from the last of `frames`, by running `rule` and correcting it towards each frame.

    Returns:
        The padded history for `rule.compute_next_frame`.
    """
    history_length = rule.max_lag + 1
    history = deque(pad_frames(frames[:history_length], rule.edges, rule.margin), maxlen=history_length)
    reads_previous = any(variable.shape == "previous" for variable in rule.variables)
    for count, frame in enumerate(frames[history_length:], start=2):
        prediction = rule.compute_next_frame(history)
        innovations = (frame - prediction)[trusted_cells]
        # As in a Kalman filter, the gain is the fraction of the innovations' variance that is not noise.
        noise_fractions = noise**2 / (np.square(innovations).mean(axis=(1, 2)) + 1e-300)
        gains = (1 - noise_fractions).clip(min=max(1 / count, _MIN_FILTER_GAIN))
        state = frame.copy()
        state[trusted_cells] -= (1 - gains[:, None, None]) * innovations
        padded_state = pad_frames(state, rule.edges, rule.margin)
        if reads_previous:  # Correcting only the current frame would also change a wave's velocity.
            history[-1] = history[-1] + _PREVIOUS_CORRECTION * (
                padded_state - pad_frames(prediction, rule.edges, rule.margin)
            )
        history.append(padded_state)
    return history
