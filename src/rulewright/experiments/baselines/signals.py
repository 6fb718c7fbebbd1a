"""Vectorized float32 implementations of the reference rule at delay 1, which the compiled kernel is timed against.

Each `simulate_with_*` function takes a square initial state and a radius, and yields the fields from tick 1 on.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import fft, ndimage

ArrayOrTensor = Any
History = deque[ArrayOrTensor]  # Encoded fields, newest first. Index d - 1 is the source of the ring at distance d.


def simulate_with_box_filters(initial_state: NDArray[np.float32], radius: int) -> Iterator[ArrayOrTensor]:
    """Compute each ring as the difference of two SciPy box filters."""

    def compute_box_sum(field: ArrayOrTensor, half_width: int) -> ArrayOrTensor:
        if half_width == 0:
            return field
        side = 2 * half_width + 1
        return ndimage.uniform_filter(field, side, mode="wrap") * side**2

    def compute_mean(history: History) -> ArrayOrTensor:
        ring_sums = (
            compute_box_sum(field, distance) - compute_box_sum(field, distance - 1)
            for distance, field in enumerate(history, start=1)
        )
        return sum(ring_sums) / _count_neighbours(radius)

    return _simulate_field(initial_state, radius, lambda field: field, compute_mean)


def simulate_with_fft(initial_state: NDArray[np.float32], radius: int) -> Iterator[ArrayOrTensor]:
    """Store the history as spectra in PyTorch, so that a tick needs one forward and one inverse FFT."""
    size = len(initial_state)
    offsets = np.abs(fft.fftfreq(size, 1 / size)).round()
    distances = np.maximum(offsets[:, None], offsets)
    ring_spectra = []
    for distance in range(1, radius + 1):
        # A ring is symmetric, so its spectrum is real. It is repeated to scale both parts of each complex value.
        spectrum = fft.rfft2(distances == distance).real / _count_neighbours(radius)
        ring_spectra.append(torch.tensor(spectrum).float().repeat_interleave(2, dim=1))

    def encode_field(field: ArrayOrTensor) -> ArrayOrTensor:
        return torch.fft.rfft2(field).contiguous().view(torch.float32)

    def compute_mean(history: History) -> ArrayOrTensor:
        total = ring_spectra[0] * history[0]
        for index in range(1, radius):
            total.addcmul_(ring_spectra[index], history[index])
        return torch.fft.irfft2(total.view(torch.complex64), initial_state.shape)

    return _simulate_field(torch.tensor(initial_state), radius, encode_field, compute_mean)


def simulate_with_summed_areas(initial_state: NDArray[np.float32], radius: int) -> Iterator[ArrayOrTensor]:
    """Store the history as summed-area tables in PyTorch, so that a ring is a signed sum of eight shifted tables."""
    size = len(initial_state)

    def encode_field(field: ArrayOrTensor) -> ArrayOrTensor:
        padding = (radius + 1, radius, radius + 1, radius)
        return torch.nn.functional.pad(field[None], padding, mode="circular")[0].cumsum_(1).cumsum_(0)

    def add_box_sum(total: torch.Tensor, table: torch.Tensor, half_width: int, sign: int) -> None:
        upper_edge = slice(radius + 1 + half_width, radius + 1 + half_width + size)
        lower_edge = slice(radius - half_width, radius - half_width + size)
        signed_edges = ((upper_edge, 1), (lower_edge, -1))
        for (rows, row_sign), (columns, column_sign) in product(signed_edges, repeat=2):
            total.add_(table[rows, columns], alpha=sign * row_sign * column_sign)

    def compute_mean(history: History) -> ArrayOrTensor:
        total = torch.zeros(size, size)
        for distance, table in enumerate(history, start=1):
            add_box_sum(total, table, distance, sign=1)
            add_box_sum(total, table, distance - 1, sign=-1)
        return total.div_(_count_neighbours(radius))

    return _simulate_field(torch.tensor(initial_state), radius, encode_field, compute_mean)


def simulate_with_matrices(initial_state: NDArray[np.float32], radius: int) -> Iterator[ArrayOrTensor]:
    """Compute box sums as products with banded matrices in NumPy, which is efficient only for small fields."""
    size = len(initial_state)
    indices = np.arange(size)
    distances = np.abs((indices[:, None] - indices + size // 2) % size - size // 2)
    band_matrices = (distances <= np.arange(radius + 1)[:, None, None]).astype(np.float32)  # (radius + 1, size, size)
    # One product sums the columns of a ring's outer box and subtracts those of its inner box.
    ring_matrices = [
        np.hstack([band_matrices[distance], -band_matrices[distance - 1]]) / np.float32(_count_neighbours(radius))
        for distance in range(1, radius + 1)
    ]

    def encode_field(field: ArrayOrTensor) -> ArrayOrTensor:
        return field @ band_matrices  # The row sums for each half width.

    def compute_mean(history: History) -> ArrayOrTensor:
        total = 0
        for index, row_sums in enumerate(history):
            outer_and_inner_sums = row_sums[index : index + 2][::-1].reshape(-1, size)
            total += ring_matrices[index] @ outer_and_inner_sums
        return total

    return _simulate_field(initial_state, radius, encode_field, compute_mean)


def _count_neighbours(radius: int) -> int:
    return (2 * radius + 1) ** 2 - 1


def _simulate_field(
    field: ArrayOrTensor,
    radius: int,
    encode_field: Callable[[ArrayOrTensor], ArrayOrTensor],
    compute_mean: Callable[[History], ArrayOrTensor],
) -> Iterator[ArrayOrTensor]:
    """Yield each next field. `encode_field` converts a field to the form that `compute_mean` reads from the history."""
    history = deque([encode_field(field * 0)] * radius, maxlen=radius)
    while True:
        # s + f(s, m) = (0.9 − 0.12 s²) s + 0.22 m, evaluated in place.
        next_field = field * field
        next_field *= -0.12
        next_field += 0.9
        next_field *= field
        next_field += compute_mean(history) * 0.22
        history.appendleft(encode_field(field))
        field = next_field.clip(-1, 1)
        yield field
