"""The weak form of the update equation: its projection onto products of sines over time, rows and columns.

The equation holds at every cell and tick, so it holds for any weighted sum of them. The signal is concentrated in a
few thousand such sums, whereas white noise is spread over all. Sines also nearly diagonalize the covariance of the
residual's noise, so that generalized least squares needs only one weight for each sum.
"""

from typing import final

import numpy as np

from rulewright import native
from rulewright.signals._stencils import FloatArray, Kernel, Variable, evaluate_variable
from rulewright.signals._terms import Factor, Term, differentiate_term, is_linear
from rulewright.signals.inference._bases import create_sine_basis
from rulewright.signals.inference._projection import SpatialProjection, select_strongest

_ROW_COUNTS = (150, 1000, 4000)
_SAMPLED_CELL_COUNT = 160

_project_rows = native.Kernel(f"{__package__}._kernels", "project_rows")


def create_change_term(channel: int) -> Term:
    """Return the left side of the equation of `channel`: the cell's next value minus its current value."""
    return (Factor(Variable(channel, delay=-1, centre="current")),)


@final
class WeakForm:
    """The rows of one channel's regression: the coefficients with the most signal, from `first_tick` on.

    Attributes:
        frequency_indices: Shape (row_count,), the temporal sine of each row.
        frequencies: Shape (row_count,), its frequency in radians per tick.
        mode_indices: Shape (row_count,), the spatial mode of each row.
        group_starts: The first row of each group. A group's rows have the same mode and the same parity in time.
        group_indices: Shape (row_count,), the group of each row.
        end_values: Shape (row_count,), the magnitude of each row's temporal sine at the first and the last tick.
        autocorrelations: Shape (frequency_count, frame_count), of each masked temporal sine, by lag.
        time_basis: Shape (frequency_count, tick_count), the temporal sines.
        sample_weights: Shape (tick_count, cell_count), the mask at the sampled cells, scaled to its overall mean.
        signal_energy: The sum of the power above the noise.
    """

    def __init__(self, projection: SpatialProjection, channel: int, first_tick: int) -> None:
        self.projection = projection
        self.channel = channel
        self._first_tick = first_tick
        mask = projection.mask[first_tick:]

        power = projection.estimate_power(channel, first_tick)
        basis = create_sine_basis(len(mask))
        # Slow, smooth rows have the most power, but stencils and delays differ the least on them.
        sensitivities = basis.frequencies[:, None] ** 2 + projection.squared_wavenumbers
        rows = select_strongest(power, sensitivities, _ROW_COUNTS)
        frequency_indices, mode_indices = np.unravel_index(rows, power.shape)
        groups = 2 * mode_indices + frequency_indices % 2
        order = np.lexsort((frequency_indices, groups))
        rows = rows[order]
        self.frequency_indices = frequency_indices[order]
        self.frequencies = basis.frequencies[self.frequency_indices]
        self.mode_indices = mode_indices[order]
        _, self.group_starts, self.group_indices = np.unique(groups[order], return_index=True, return_inverse=True)
        self.row_count = len(rows)
        self.signal_energy = float(power.flat[rows].sum())
        self.time_basis = np.ascontiguousarray(basis.matrix[: self.frequency_indices.max() + 1])
        self.end_values = self.time_basis[self.frequency_indices, 0] * np.sqrt(mask[[0, -1]].mean())
        self.autocorrelations = basis.compute_autocorrelations(mask, first_tick + 2)[: len(self.time_basis)]

        # The additive recurrence of the plastic number spreads the sampled cells evenly.
        fractions = np.outer((0.7548776662, 0.5698402910), np.arange(1, _SAMPLED_CELL_COUNT + 1)) % 1
        self._sampled_rows, self._sampled_columns = (fractions * np.array(mask.shape[1:])[:, None]).astype(int)
        sampled_mask = mask[:, self._sampled_rows, self._sampled_columns]
        self.sample_weights = (
            sampled_mask * np.sqrt(mask.mean() / sampled_mask.mean())
            if sampled_mask.any()
            else np.ones(sampled_mask.shape)
        ).astype(np.float32)
        self._sampled_variables: dict[Variable, FloatArray] = {}
        self._columns: dict[Term, FloatArray] = {}
        self._kernel_columns: dict[tuple[int, Kernel, int], FloatArray] = {}
        self._gradients: dict[Term, list[FloatArray]] = {}

    def get_column(self, term: Term) -> FloatArray:
        """Return the coefficients (row_count,) of `term`."""
        if term not in self._columns:
            if is_linear(term):
                self._columns[term] = evaluate_variable(term[0].variable, self._get_kernel_column)
            else:
                self._columns[term] = self._project_series(self.projection.project_term(term))
        return self._columns[term]

    def get_gradients(self, term: Term) -> list[FloatArray]:
        """Return the derivative of `term` with respect to each factor's variable, at the sampled cells of each tick."""
        if term not in self._gradients:
            gradients = [np.float32(1)] if is_linear(term) else differentiate_term(term, self._sample_variable)
            self._gradients[term] = [gradient * self.sample_weights for gradient in gradients]
        return self._gradients[term]

    def _get_kernel_column(self, channel: int, kernel: Kernel, lag: int) -> FloatArray:
        key = (channel, kernel, lag)
        if key not in self._kernel_columns:
            self._kernel_columns[key] = self._project_series(*self.projection.project_kernel(*key))
        return self._kernel_columns[key]

    def _project_series(self, series: FloatArray, offset: int = 0) -> FloatArray:
        """Return the rows of `series` (mode_count, length), in which the update at tick 0 has the index `offset`."""
        start = offset + self._first_tick
        assert 0 <= start <= series.shape[1] - self.time_basis.shape[1], "a lag must not exceed the first tick"
        rows = np.empty(self.row_count)
        _project_rows(self.time_basis, series, start, self.frequency_indices, self.mode_indices, rows)
        return rows

    def _sample_variable(self, variable: Variable) -> FloatArray:
        if variable not in self._sampled_variables:
            self._sampled_variables[variable] = evaluate_variable(variable, self._sample_kernel)
        return self._sampled_variables[variable]

    def _sample_kernel(self, channel: int, kernel: Kernel, lag: int) -> FloatArray:
        sums = self.projection.get_kernel_sums(channel, kernel)
        return sums[self._first_tick - lag : len(sums) - 1 - lag, self._sampled_rows, self._sampled_columns]
