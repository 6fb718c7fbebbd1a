"""Measuring the noise of frames, without assuming a rule."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from rulewright.signals._stencils import FloatArray

MAX_NOISE_RATIO = 2.0  # Of an acceptable residual's variance to the noise's.

_MIN_SIGMA = 1e-5  # As a fraction of a channel's scale. Smaller residuals are lost in the normal equations.
_KAISER_BETA = 10
_SPECTRUM_BAND_COUNTS = (4, 3, 3)  # Along time, rows and columns.
_MAX_LEVEL_COUNT = 2**16
_DITHER_RATIO = 12
_ROUNDING_TOLERANCE = 6.0  # The rounding errors of a slowly changing field are far from white.


class Noise(NamedTuple):
    """The noise of each channel. All attributes have shape (channel_count,).

    Attributes:
        sigmas: The standard deviation, in normalized units, including the dither.
        dither_sigmas: That of the white noise to add, so that it outweighs rounding errors that are not white.
        max_ratios: The largest acceptable ratio of a residual's variance to that expected from `sigmas`.
        systematic_fractions: The fraction of the variance that is rounding error and is not white.
    """

    sigmas: FloatArray
    dither_sigmas: FloatArray
    max_ratios: FloatArray
    systematic_fractions: FloatArray


def measure_noise(frames: FloatArray) -> Noise:
    """Measure the noise of normalized `frames` (frame_count, channel_count, height, width)."""
    white_variances = np.array([_estimate_noise_variance(series) for series in frames.swapaxes(0, 1)])
    rounding_variances = np.array([_detect_quantization_step(series) ** 2 / 12 for series in frames.swapaxes(0, 1)])
    systematic_variances = (rounding_variances - white_variances).clip(min=0)
    dither_variances = _DITHER_RATIO * systematic_variances
    variances = (white_variances + systematic_variances + dither_variances).clip(min=_MIN_SIGMA**2)
    return Noise(
        sigmas=np.sqrt(variances),
        dither_sigmas=np.sqrt(dither_variances),
        max_ratios=MAX_NOISE_RATIO + _ROUNDING_TOLERANCE * rounding_variances / variances,
        systematic_fractions=systematic_variances / variances,
    )


def _detect_quantization_step(series: FloatArray) -> float:
    """Return the spacing of the values of `series` if they are scaled integers, as camera counts are, or else 0."""
    gaps = np.diff(np.unique(series[:: math.ceil(len(series) / 8)]))
    if not len(gaps) or gaps.sum() > _MAX_LEVEL_COUNT * gaps.min():
        return 0.0
    multiples = gaps / gaps.min()
    return float(gaps.min()) if np.abs(multiples - multiples.round()).mean() < 0.02 else 0.0


def _estimate_noise_variance(series: FloatArray) -> float:
    """Return the floor of the power spectrum of `series` (frame_count, height, width). This assumes no rule."""
    taper = np.kaiser(len(series), _KAISER_BETA)
    taper /= np.sqrt(np.square(taper).mean())
    time_basis, row_basis, column_basis = map(_create_cosine_basis, series.shape)
    spectrum = np.tensordot(time_basis * taper, row_basis @ series @ column_basis.T, 1)

    band_slices = [
        [slice(length * index // count, length * (index + 1) // count) for index in range(count)]
        for length, count in zip(series.shape, _SPECTRUM_BAND_COUNTS, strict=True)
    ]
    powers = np.array([np.square(spectrum[band]).mean() for band in product(*band_slices)])
    relative_error = math.sqrt(2 * np.mean(taper**4) * len(powers) / series.size)
    return float(powers[powers <= powers.min() * (1 + 5 * relative_error)].mean())


def _create_cosine_basis(length: int) -> FloatArray:
    """Return the orthonormal DCT-II matrix (length, length)."""
    basis = np.cos(np.pi * np.outer(np.arange(length), np.arange(length) + 0.5) / length)
    return np.asarray(basis / np.linalg.norm(basis, axis=1, keepdims=True))
