"""Errors-in-variables regression on the rows of a weak form.

Noise is on both sides of the equation, so ordinary least squares favours the stencil that averages it best. Here each
row is weighted by the variance that the equation gives its noise, and the noise's expected contribution is subtracted
from the normal equations. The weighted sum of squares of the true equation is then close to the number of rows.
"""

from typing import final

import numpy as np

from rulewright.signals._stencils import FloatArray, Kernel, list_components
from rulewright.signals._terms import Term
from rulewright.signals.inference._projection import get_parity
from rulewright.signals.inference._weak_form import WeakForm, create_change_term
from rulewright.signals.inference._whitening import Whitening

_MIN_SIGNAL_FRACTION = 0.1  # Of a regressor's power, after the noise's is subtracted.
_JITTER = 1e-13
_NOISE_JITTER = 1e-5
_SAMPLE_STRIDE = 7


@final
class Regression:
    """The regression of a channel's change on `terms`.

    A coefficient vector has one entry for each term. Matrices have a last row and column for the change.
    """

    def __init__(self, form: WeakForm, terms: list[Term]) -> None:
        self.form = form
        all_terms = [*terms, create_change_term(form.channel)]
        self._columns = np.array([form.get_column(term) for term in all_terms])  # (term_count + 1, row_count)

        # A term's noise is the sum, over its factors, of the partial derivative times the variable's noise. That is
        # in turn a weighted sum over sources: (channel, kernel, lag).
        factors = [factor for term in all_terms for factor in term]
        gradients = np.array(
            [gradient.ravel()[::_SAMPLE_STRIDE] for term in all_terms for gradient in form.get_gradients(term)],
            np.float64,
        )
        self._gradient_moments = (
            gradients @ gradients.T / (gradients[-1] @ gradients[-1] + 1e-300)
        )  # The last is the mask.
        self._factor_terms = np.repeat(np.eye(len(all_terms)), [len(term) for term in all_terms], axis=0)

        source_indices: dict[tuple[int, Kernel, int], int] = {}
        entries = [
            (factor_index, source_indices.setdefault((variable.channel, kernel, lag), len(source_indices)), weight)
            for factor_index, (variable, _, _) in enumerate(factors)
            for kernel, lag, weight in list_components(variable)
        ]
        factor_indices, sources, weights = zip(*entries, strict=True)
        self._factor_sources = np.zeros((len(factors), len(source_indices)))
        np.add.at(self._factor_sources, (factor_indices, sources), weights)
        self._compute_source_covariances(list(source_indices))

    def compute_residuals(self, coefficients: FloatArray) -> FloatArray:
        """Return the residuals and the change itself, stacked to (2, row_count)."""
        return np.array([np.append(-coefficients, 1) @ self._columns, self._columns[-1]])

    def compute_normal_matrix(self, whitening: Whitening, noise_ratio: float) -> FloatArray:
        """Return the matrix whose quadratic form in (−coefficients, 1) is the noise-free weighted sum of squares.

        Args:
            whitening: The weights of the rows.
            noise_ratio: The variance of the noise to subtract, relative to the recording's estimate.
        """
        weighted_columns = whitening.whiten_columns(self._columns)
        gram_matrix = weighted_columns @ weighted_columns.T
        noise_matrix = noise_ratio * self._compute_noise_matrix(whitening)

        # Noise-free regressors may be collinear or zero.
        jitter = _JITTER * gram_matrix.diagonal() + _NOISE_JITTER * np.abs(noise_matrix.diagonal())
        gram_matrix[np.diag_indices_from(gram_matrix)] += jitter + 1e-30

        # Diagonalize the regressors' noise relative to their Gram matrix, so that each direction has its own fraction.
        cholesky_factor = np.linalg.cholesky(gram_matrix[:-1, :-1])
        inverse_factor = np.linalg.inv(cholesky_factor)
        noise_fractions, eigenvectors = np.linalg.eigh(inverse_factor @ noise_matrix[:-1, :-1] @ inverse_factor.T)
        directions = cholesky_factor @ eigenvectors
        signal_fractions = 1 - noise_fractions
        matrix: FloatArray = gram_matrix - noise_matrix
        moments = eigenvectors.T @ inverse_factor @ matrix[:-1, -1]

        # A direction with signal fraction f contributes (moment − f × coefficient)², which has the variance of a
        # chi-square. The corrected sum of squares itself would exaggerate the direction's evidence by 1 / f.
        matrix[:-1, :-1] -= (directions * noise_fractions * signal_fractions) @ directions.T
        matrix[:-1, -1] -= directions @ (noise_fractions * moments)
        matrix[-1, :-1] = matrix[:-1, -1]
        matrix[np.diag_indices_from(matrix)] += _JITTER * np.abs(matrix.diagonal())
        matrix[-1, -1] -= moments**2 @ (1 / signal_fractions.clip(min=_MIN_SIGNAL_FRACTION) - 1)
        return matrix

    def _compute_noise_matrix(self, whitening: Whitening) -> FloatArray:
        """Return the expected contribution of the noise to the weighted Gram matrix."""
        form = self.form
        mode_count = self._spatial_covariances.shape[1]
        weights = whitening.compute_diagonal()
        weight_grid = np.zeros((len(self._autocorrelations), mode_count))
        weight_grid[form.frequency_indices, form.mode_indices] = weights
        lag_weights = self._autocorrelations.T @ weight_grid  # (lag_count, mode_count)
        pair_totals = (self._spatial_covariances @ lag_weights.T)[np.arange(len(self._lag_indices)), self._lag_indices]
        off_diagonal_weights = whitening.whiten_columns(form.end_values) ** 2 - weights * form.end_values**2
        pair_totals += self._is_two_apart * (
            self._spatial_covariances @ np.bincount(form.mode_indices, off_diagonal_weights, mode_count)
        )
        source_matrix = np.zeros((self._factor_sources.shape[1],) * 2)
        source_matrix[self._source_pairs] = pair_totals * self._pair_variances / 2
        factor_matrix = self._factor_sources @ (source_matrix + source_matrix.T) @ self._factor_sources.T
        return np.asarray(self._factor_terms.T @ (factor_matrix * self._gradient_moments) @ self._factor_terms)

    def _compute_source_covariances(self, sources: list[tuple[int, Kernel, int]]) -> None:
        """Factor the covariance of each pair of sources into a spatial and a temporal part.

        Sources are uncorrelated unless they have the same channel and parity. Each unordered pair is stored once.
        """
        projection = self.form.projection
        channels = np.array([channel for channel, _, _ in sources])
        lags = np.array([lag for _, _, lag in sources])
        groups = np.array([(channel, *get_parity(kernel)) for channel, kernel, _ in sources])
        first, second = np.nonzero(np.triu((groups[:, None] == groups).all(axis=-1)))
        self._source_pairs = (first, second)

        covariances = [
            projection.get_covariance(sources[i][1], sources[j][1]) for i, j in zip(first, second, strict=True)
        ]
        self._spatial_covariances = np.array(covariances)  # (pair_count, mode_count)
        lag_differences = np.abs(lags[first] - lags[second])
        distinct_differences, self._lag_indices = np.unique(lag_differences, return_inverse=True)
        self._autocorrelations = self.form.autocorrelations[:, distinct_differences]  # (frequency_count, lag_count)
        self._is_two_apart = lag_differences == 2
        self._pair_variances = np.where(first == second, 1, 2) * projection.noise[channels[first]] ** 2
