"""Stepwise selection of a sparse subset of terms, on the normal equations."""

from typing import NamedTuple, final

import numpy as np

from rulewright import native
from rulewright.signals._stencils import FloatArray

_select_terms = native.Kernel(f"{__package__}._kernels", "select_terms")
_solve_subset = native.Kernel(f"{__package__}._kernels", "solve_subset")


class Subset(NamedTuple):
    """The indices of the selected terms, and their sum of squares plus the penalty for each."""

    cost: float
    indices: list[int]


@final
class NormalEquations:
    """Least squares on any subset of terms.

    Args:
        matrix: Shape (term_count + 1, term_count + 1), whose last row and column are those of the target.

    Attributes:
        penalties: Shape (term_count,), the cost of including each term.
    """

    def __init__(self, matrix: FloatArray) -> None:
        term_count = len(matrix) - 1
        self.penalties = np.zeros(term_count)
        self._norms = np.sqrt(matrix.diagonal()[:-1])
        scales = np.append(self._norms, 1)
        self._matrix = matrix / np.outer(scales, scales)
        self._indices = np.empty(term_count, np.int64)
        self._tableau = np.empty((term_count, 2 * term_count + 1))
        self._counts = np.zeros(1, np.int64)
        self._fill_tableau = _solve_subset.bind(self._matrix, self._indices, self._counts, self._tableau)

    def solve_coefficients(self, indices: list[int]) -> FloatArray:
        """Return the coefficients (term_count,), which are zero outside `indices`."""
        coefficients = np.zeros(len(self._norms))
        coefficients[indices] = self._solve_subset(indices)
        return np.asarray(coefficients / self._norms)

    def compute_loss(self, indices: list[int]) -> float:
        """Return the minimal sum of squares with only the terms at `indices`."""
        return float(self._matrix[-1, -1] - self._solve_subset(indices) @ self._matrix[-1, indices])

    def select_stepwise(self, initial: list[int], allowed: list[int], required: set[int]) -> Subset:
        """Remove, add or swap one term at a time, while that reduces the cost.

        Args:
            initial: The terms to start from.
            allowed: The terms that may be added.
            required: At least one of these terms is kept.
        """
        is_required = np.zeros(len(self._norms), np.int64)
        is_required[list(required)] = 1
        self._indices[: len(initial)] = initial
        arrays = (self._matrix, self.penalties, np.array(allowed, np.int64), is_required, self._indices)
        count = _select_terms(*arrays, len(initial), self._tableau, np.empty(len(self._norms)))
        indices = self._indices[:count].tolist()
        return Subset(self.compute_loss(indices) + self.penalties[indices].sum(), indices)

    def _solve_subset(self, indices: list[int]) -> FloatArray:
        """Return the coefficients of the normalized terms at `indices`."""
        self._indices[: len(indices)] = indices
        self._counts[0] = len(indices)
        self._fill_tableau()
        return self._tableau[: len(indices), len(self._norms)]
