"""Comparing a rule's single-step residuals with those that the noise alone would cause."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rulewright.signals._stencils import FloatArray
from rulewright.signals.inference._noise import MAX_NOISE_RATIO
from rulewright.signals.inference._recording import Recording

_NOISE_SEED = 0x5EED_0B1C
_BLOCK_TICKS = 8
_BLOCK_SIDE = 4
_MODEL_ERROR_TOLERANCE = 0.05  # As a fraction of the change. The rule is applied to cells that it was not fitted to.


def compute_block_chi_squares(
    recording: Recording,
    compute_residuals: Callable[[FloatArray], FloatArray],
    frames: FloatArray,
    changes: FloatArray,
    is_valid: NDArray[np.bool_],
    block_height: int = _BLOCK_SIDE,
) -> FloatArray:
    """Sum the residuals over blocks of ticks and cells, in which noise cancels and model error does not.

    Args:
        recording: The source of the noise levels.
        compute_residuals: Maps frames to residuals of shape (tick_count, channel_count, row_count, column_count).
        frames: Shape (frame_count, channel_count, height, width).
        changes: The recorded changes, in the shape of the residuals.
        is_valid: Shape (tick_count, row_count, column_count), false for the residuals to omit.
        block_height: The number of rows in a block.

    Returns:
        The squared sums (time blocks, channel_count, row blocks, column blocks), divided by their expected value.
    """
    residuals = compute_residuals(frames)
    noise = np.random.default_rng(_NOISE_SEED).standard_normal(frames.shape) * recording.noise[:, None, None]
    noise_residuals = compute_residuals(frames + noise) - residuals
    squares, noise_squares, change_squares = (
        _sum_blocks(values * is_valid[:, None], block_height) ** 2 for values in (residuals, noise_residuals, changes)
    )
    variances = recording.noise_model.max_ratios / MAX_NOISE_RATIO * noise_squares.mean(axis=(0, 2, 3))
    variances += _MODEL_ERROR_TOLERANCE**2 * change_squares.mean(axis=(0, 2, 3))
    return np.asarray(squares / (variances[:, None, None] + 1e-300))


def _sum_blocks(values: FloatArray, block_height: int) -> FloatArray:
    for axis, length in ((0, _BLOCK_TICKS), (2, block_height), (3, _BLOCK_SIDE)):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], length), axis)
    return values
