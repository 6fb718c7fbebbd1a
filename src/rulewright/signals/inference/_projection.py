"""The spatial half of the weak form: terms as time series of the modes that hold the most signal."""

from functools import cache
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.signals._stencils import (
    CELL_KERNEL,
    FloatArray,
    Kernel,
    Variable,
    apply_kernel,
    evaluate_variable,
    list_taps,
)
from rulewright.signals._terms import Term, evaluate_term
from rulewright.signals.inference._bases import Basis, create_fourier_basis, create_sine_basis
from rulewright.signals.inference._noise import Noise

_MIN_POWER = 1.7  # In units of the noise variance.
_ABUNDANT_POWER = 1e5
_ISOLATED_POWER_RATIO = 16  # A row is also selected by its own power, divided by this.
_MODE_COUNTS = (36, 300, 1200)
_MIN_MAGNITUDE = 1e-7  # Powers of smaller values would be denormal, which is slow.


@final
class SpatialProjection:
    """Terms as time series of the spatial modes that hold the most signal.

    Every series has one entry for each update, from tick 0. It is invalid at ticks below the term's lag.

    Args:
        frames: Shape (frame_count, channel_count, height, width).
        is_valid: Shape (frame_count, height, width), false where a value may have been clamped.
        noise: The noise of each channel.
        margin: The number of cells along each edge that are only read as neighbours.
        is_periodic: Whether the other cells form a torus, of which the margin is a copy.
    """

    def __init__(
        self, frames: FloatArray, is_valid: NDArray[np.bool_], noise: Noise, margin: int, is_periodic: bool
    ) -> None:
        self.noise = noise.sigmas
        self.systematic_fractions = noise.systematic_fractions
        self.update_count = len(frames) - 1
        self._frames = np.where(np.abs(frames) < _MIN_MAGNITUDE, 0, frames).astype(np.float32)
        self._margin = margin
        self.mask = is_valid[1:, margin:-margin, margin:-margin]
        self._is_masked = not self.mask.all()
        self._kernel_sums: dict[tuple[int, Kernel], FloatArray] = {}
        self._kernel_series: dict[tuple[int, Kernel, int], FloatArray] = {}
        self._term_series: dict[Term, FloatArray] = {}
        self._covariances: dict[tuple[Kernel, Kernel], FloatArray] = {}
        self._variables: dict[Variable, FloatArray] = {}
        create_basis = create_fourier_basis if is_periodic else create_sine_basis
        self._select_modes(*map(create_basis, self.mask.shape[1:]))

    def project_term(self, term: Term) -> FloatArray:
        """Return the series (mode_count, update_count) of a nonlinear `term`."""
        if term not in self._term_series:
            values = np.broadcast_to(evaluate_term(term, self._read_variable), self.mask.shape)
            self._term_series[term] = self._project_values(values * self.mask if self._is_masked else values)
        return self._term_series[term]

    def project_kernel(self, channel: int, kernel: Kernel, lag: int) -> tuple[FloatArray, int]:
        """Return the series (mode_count, length) of `kernel` at `lag`, and the index in it of the update at tick 0."""
        # Without a mask, the projection commutes with the lag, so all lags share one projection.
        key = (channel, kernel, lag if self._is_masked else 0)
        if key not in self._kernel_series:
            sums = self.get_kernel_sums(channel, kernel)
            values = _delay_series(sums, lag) * self.mask if self._is_masked else sums
            self._kernel_series[key] = self._project_values(values)
        return self._kernel_series[key], 0 if self._is_masked else -lag

    def get_covariance(self, first: Kernel, second: Kernel) -> FloatArray:
        """Return the covariance (mode_count,) of the projections of two kernels' sums over unit white noise."""
        if (first, second) not in self._covariances:
            correlation = _correlate_kernels(first, second)
            row_factors, column_factors = (values[:, : len(correlation)] for values in self._mode_autocorrelations)
            self._covariances[first, second] = (row_factors @ correlation * column_factors).sum(axis=1)
        return self._covariances[first, second]

    def get_kernel_sums(self, channel: int, kernel: Kernel) -> FloatArray:
        """Return the sums (frame_count, row_count, column_count) of `kernel` at the interior cells."""
        if (channel, kernel) not in self._kernel_sums:
            self._kernel_sums[channel, kernel] = apply_kernel(self._frames[:, channel], kernel, self._margin)
        return self._kernel_sums[channel, kernel]

    def estimate_power(self, channel: int, first_tick: int) -> FloatArray:
        """Return the power (frequency_count, mode_count) of `channel` from `first_tick`, relative to its noise."""
        power: FloatArray = self._estimate_power_grid(channel, first_tick)[:, self._mode_rows, self._mode_columns]
        return power

    def _select_modes(self, row_basis: Basis, column_basis: Basis) -> None:
        channels = range(len(self.noise))
        self._row_matrix = row_basis.matrix.astype(np.float32)
        self._column_matrix = np.ascontiguousarray(column_basis.matrix.T, np.float32)
        changes = [np.diff(self.get_kernel_sums(channel, CELL_KERNEL), axis=0) * self.mask for channel in channels]
        self._change_spectra = [self._row_matrix @ change @ self._column_matrix for change in changes]
        peak_powers = np.array([self._estimate_power_grid(channel, 1).max(axis=0) for channel in channels])
        modes = np.unique(np.concatenate([select_strongest(power, 1, _MODE_COUNTS) for power in peak_powers]))
        rows, columns = np.unravel_index(modes, peak_powers.shape[1:])
        self._mode_rows = rows
        self._mode_columns = columns
        self.squared_wavenumbers = row_basis.frequencies[rows] ** 2 + column_basis.frequencies[columns] ** 2

        # Drop the frequencies that no selected mode, or estimate of its power, needs.
        self._row_matrix = self._row_matrix[: rows.max() + 1]
        self._column_matrix = self._column_matrix[:, : columns.max() + 1]
        self._change_spectra = [
            spectra[:, : rows.max() + 3, : columns.max() + 3].copy() for spectra in self._change_spectra
        ]

        valid_fraction = self.mask.mean() + 1e-300  # The temporal autocorrelation already includes it.
        self._mode_autocorrelations = [
            basis.compute_autocorrelations(self.mask.swapaxes(0, axis), 2 * self._margin + 1)[indices] / valid_fraction
            for axis, basis, indices in ((1, row_basis, rows), (2, column_basis, columns))
        ]

    def _estimate_power_grid(self, channel: int, first_tick: int) -> FloatArray:
        """Estimate each coefficient's power from those of the adjacent modes, since its own would select its noise."""
        spectrum = self._change_spectra[channel][first_tick:]
        basis = create_sine_basis(len(spectrum))
        noise_gains = 2 * np.sin(basis.frequencies / 2)  # Of a difference in time.
        whitening_basis = basis.matrix / (noise_gains[:, None] * self.noise[channel])
        power = np.square(np.tensordot(whitening_basis.astype(np.float32), spectrum, 1))
        time_sums = _sum_adjacent(power, axis=0)
        sums = time_sums
        for axis in (1, 1, 2, 2):
            sums = _sum_adjacent(sums, axis)
        adjacent_power = (sums - 9 * time_sums).clip(min=0) / (3**5 - 27)  # The weights of the mode itself sum to 27.
        return np.asarray(np.maximum(adjacent_power, power / _ISOLATED_POWER_RATIO))

    def _read_variable(self, variable: Variable) -> FloatArray:
        if variable not in self._variables:
            # Only the cells' own values are reused for long.
            self._variables = {key: values for key, values in self._variables.items() if not key.radius}
            self._variables[variable] = evaluate_variable(variable, self._read_kernel)
        return self._variables[variable]

    def _read_kernel(self, channel: int, kernel: Kernel, lag: int) -> FloatArray:
        return _delay_series(self.get_kernel_sums(channel, kernel), lag)

    def _project_values(self, values: FloatArray) -> FloatArray:
        frame_count, height, width = values.shape
        column_spectrum = (values.reshape(-1, width).astype(np.float32, copy=False) @ self._column_matrix).reshape(
            frame_count, height, -1
        )
        spectrum = (self._row_matrix @ column_spectrum).reshape(frame_count, -1)
        series = spectrum.take(self._mode_rows * column_spectrum.shape[-1] + self._mode_columns, axis=1)
        return np.ascontiguousarray(series.T, np.float64)


@cache
def get_parity(kernel: Kernel) -> tuple[bool, bool]:
    """Return whether `kernel` is even along the rows and along the columns."""
    taps = list_taps(kernel)
    y, x, weight = taps[0]
    return (-y, x, weight) in taps, (y, -x, weight) in taps


@cache
def _correlate_kernels(first: Kernel, second: Kernel) -> FloatArray:
    """Sum the products of the kernels' weights by the magnitude of their offset, in rows and in columns."""
    first_taps, second_taps = (np.array(list_taps(kernel)) for kernel in (first, second))
    offsets = np.abs(first_taps[:, None, :2] - second_taps[:, :2]).astype(int)
    correlation = np.zeros((first.distance + second.distance + 1,) * 2)
    np.add.at(correlation, (offsets[..., 0], offsets[..., 1]), np.outer(first_taps[:, 2], second_taps[:, 2]))
    return correlation


def select_strongest(
    power: FloatArray, sensitivities: FloatArray | float, counts: tuple[int, int, int]
) -> NDArray[np.intp]:
    """Return the flat indices of the entries of `power` above the noise.

    Args:
        power: In units of the noise variance.
        sensitivities: Weights that rank the entries if there are too many.
        counts: The minimum count, the count that suffices if all have abundant power, and the maximum count.
    """
    min_count, sufficient_count, max_count = counts
    count = int(np.count_nonzero(power > _MIN_POWER))
    if np.count_nonzero(power > _ABUNDANT_POWER) > sufficient_count:
        max_count = sufficient_count
        sensitivities = 1
    priorities = (power - _MIN_POWER) * sensitivities if count > max_count else power
    count = min(max(count, min_count), max_count, power.size)
    return np.argpartition(-priorities.ravel(), count - 1)[:count]


def _delay_series(series: FloatArray, lag: int) -> FloatArray:
    """Return the entry of `series` (frame_count, ...) that each update reads. A `lag` of -1 is the update's result."""
    if lag <= 0:
        return series[-lag : len(series) - 1 - lag]
    return np.concatenate([series[:lag], series[: -1 - lag]])


def _sum_adjacent(values: NDArray[np.float32], axis: int) -> NDArray[np.float32]:
    """Sum each entry and its two neighbours along `axis`."""
    total = values.copy()
    total.swapaxes(0, axis)[1:] += values.swapaxes(0, axis)[:-1]
    total.swapaxes(0, axis)[:-1] += values.swapaxes(0, axis)[1:]
    return total
