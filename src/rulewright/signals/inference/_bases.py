"""Orthonormal bases of sinusoids, which are the test functions of the weak form."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.signals._stencils import FloatArray


class Basis(NamedTuple):
    """Sinusoids along one axis, in order of frequency.

    Attributes:
        matrix: Shape (length, length), with a function in each row.
        frequencies: Shape (length,), in radians per sample.
        is_periodic: Whether the axis wraps around.
    """

    matrix: FloatArray
    frequencies: FloatArray
    is_periodic: bool

    def compute_autocorrelations(self, mask: NDArray[np.bool_], lag_count: int) -> FloatArray:
        """Return the sums (length, lag_count) of function[i] × function[i + lag], along the first axis of `mask`.

        Each product is weighted by the fraction of its pairs of cells that are both unmasked.
        """
        length = len(mask)
        if mask.all():
            pair_fractions = np.ones((length, length))
        else:
            cells = mask.reshape(length, -1).astype(np.float32)
            pair_fractions = (cells @ cells.T).astype(np.float64) / cells.shape[1]
        autocorrelations = np.zeros((length, lag_count))
        for lag in range(lag_count):
            first = np.arange(length if self.is_periodic else length - lag)
            second = (first + lag) % length
            autocorrelations[:, lag] = (self.matrix[:, first] * self.matrix[:, second]) @ pair_fractions[first, second]
        return autocorrelations


@lru_cache(maxsize=128)
def create_sine_basis(length: int) -> Basis:
    """Return the DST-I, whose functions vanish just beyond both ends."""
    frequencies = np.pi * np.arange(1, length + 1) / (length + 1)
    matrix = np.sin(np.outer(frequencies, np.arange(1, length + 1))) * np.sqrt(2 / (length + 1))
    return Basis(matrix, frequencies, is_periodic=False)


def create_fourier_basis(length: int) -> Basis:
    """Return the constant, followed by the cosine and the sine of each frequency."""
    indices = np.arange(length)
    frequencies = 2 * np.pi * ((indices + 1) // 2) / length
    is_sine = (indices > 0) & (indices % 2 == 0)
    matrix = np.cos(np.outer(frequencies, indices) - np.pi / 2 * is_sine[:, None])
    return Basis(matrix / np.linalg.norm(matrix, axis=1, keepdims=True), frequencies, is_periodic=True)
