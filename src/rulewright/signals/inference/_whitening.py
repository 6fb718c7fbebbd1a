"""The covariance that an equation gives the noise in the rows of a weak form."""

from collections import defaultdict
from itertools import combinations_with_replacement
from typing import final

import numpy as np

from rulewright.signals._stencils import FloatArray, Kernel, list_components
from rulewright.signals._terms import Equation, is_linear
from rulewright.signals.inference._projection import get_parity
from rulewright.signals.inference._weak_form import WeakForm, create_change_term

_MAX_END_FRACTION = 0.9999  # Of a row's variance.
_MIN_END_DIRECTION = 0.3  # Weaker correlations between rows are ignored.


@final
class Whitening:
    """The inverse covariance of the rows' noise.

    Sines diagonalize the covariance of a first-order equation. A second-order equation, such as a wave's, adds a term
    of rank one to each group of rows, from the noise of the first and the last frame.

    Args:
        form: The rows.
        variances: Shape (row_count,).
        end_variances: Shape (row_count,), the part of `variances` that is common to a group.
    """

    def __init__(self, form: WeakForm, variances: FloatArray, end_variances: FloatArray | float = 0.0) -> None:
        self._form = form
        self.row_count = form.row_count
        end_variances = np.clip(end_variances, 0, _MAX_END_FRACTION * variances)
        self._scales = 1 / np.sqrt(variances - end_variances)
        self._end_directions = np.sqrt(end_variances) * self._scales
        self._is_diagonal = self._end_directions.max() < _MIN_END_DIRECTION
        self._end_directions *= not self._is_diagonal
        self._norms = 1.0 if self._is_diagonal else np.sqrt(1 + self._sum_groups(self._end_directions**2))

    def whiten_columns(self, columns: FloatArray) -> FloatArray:
        """Transform `columns` (..., row_count) so that their noise is white with variance 1."""
        scaled = columns * self._scales
        if self._is_diagonal:
            return scaled
        shrinkage = self._end_directions / (self._norms * (self._norms + 1))
        return np.asarray(scaled - shrinkage * self._sum_groups(scaled * self._end_directions))

    def compute_diagonal(self) -> FloatArray:
        """Return the diagonal (row_count,) of the inverse covariance."""
        return self._scales**2 * (1 - (self._end_directions / self._norms) ** 2)

    def _sum_groups(self, values: FloatArray) -> FloatArray:
        """Replace each entry of `values` (..., row_count) by the sum over its group."""
        return np.add.reduceat(values, self._form.group_starts, axis=-1)[..., self._form.group_indices]


def compute_whitening(form: WeakForm, equation: Equation) -> Whitening:
    """Linearize the residual of `equation` in the noise, and sum the covariances of each pair of its sources."""
    gains = _compute_source_gains(form, equation)
    basis = form.time_basis
    tick_count = basis.shape[1]
    temporal_parts = []
    spatial_parts = []
    end_gains = []
    for first, second in combinations_with_replacement(sorted(gains, key=lambda source: source[2]), 2):
        channel, first_kernel, first_lag = first
        second_channel, second_kernel, second_lag = second
        shift = second_lag - first_lag  # The two read the same frame in updates that are this far apart.
        if channel != second_channel or get_parity(first_kernel) != get_parity(second_kernel) or shift >= tick_count:
            continue
        factor = (1 if first == second else 2) * form.projection.noise[channel] ** 2
        if np.ndim(gains[first]):
            products = np.vecdot(gains[first][: tick_count - shift], gains[second][shift:]) / gains[first].shape[1]
            temporal_parts.append(factor * (basis[:, : tick_count - shift] * basis[:, shift:]) @ products)
        else:
            products = gains[first] * gains[second]
            temporal_parts.append(factor * products * form.autocorrelations[:, shift])
        spatial_parts.append(form.projection.get_covariance(first_kernel, second_kernel))
        end_gains.append(factor * np.mean(products) if shift == 2 else 0)
    spatial_matrix = np.array(spatial_parts)
    variances = (np.transpose(temporal_parts) @ spatial_matrix)[form.frequency_indices, form.mode_indices]
    end_variances = (end_gains @ spatial_matrix)[form.mode_indices] * form.end_values**2
    return Whitening(form, variances.clip(min=1e-30), end_variances)


def _compute_source_gains(form: WeakForm, equation: Equation) -> dict[tuple[int, Kernel, int], FloatArray]:
    """Return the derivative of the residual with respect to each source: (channel, kernel, lag).

    It has shape (tick_count, cell_count) at the sampled cells, or no axes if it is the same everywhere.
    """
    is_uniform = all(map(is_linear, filter(None, equation)))
    gains: dict[tuple[int, Kernel, int], FloatArray] = defaultdict(lambda: np.zeros(()))
    for term, coefficient in (equation | {create_change_term(form.channel): -1.0}).items():
        gradients = [np.ones(())] * len(term) if is_uniform else form.get_gradients(term)
        for factor, gradient in zip(term, gradients, strict=True):
            for kernel, lag, weight in list_components(factor.variable):
                source = (factor.variable.channel, kernel, lag)
                gains[source] = gains[source] + np.float64(coefficient * weight) * gradient
    return gains
