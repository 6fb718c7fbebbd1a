"""A fitted equation, and the evidence for it against another."""

from typing import NamedTuple

import numpy as np

from rulewright.signals._stencils import FloatArray
from rulewright.signals._terms import Equation
from rulewright.signals.inference._weak_form import WeakForm
from rulewright.signals.inference._whitening import Whitening

MAX_EXACT_NOISE_RATIO = 1.3  # Chi-square per row beyond this is attributed to the model.

_EXACT_RESIDUAL_FRACTION = 1e-3  # Of the change.
_MODEL_ERROR_DEGREES_OF_FREEDOM = 40
_RELATIVE_PRECISION = 1e-12  # Of the normal equations.
_MAX_VARIANCE_PER_DIFFERENCE = 8


class Estimate(NamedTuple):
    """An equation and its fit to the rows of a weak form.

    Attributes:
        equation: The selected terms and their coefficients, in normalized units.
        mode_chi_squares: The weighted sum of squared residuals in each spatial mode.
        complexity: The cost of the equation's terms and coefficients under the prior.
        family_cost: The `cost` of the equation's family, which `complexity` includes.
        dynamics_cost: The cost of being a kind of equation that often mimics others, which `complexity` includes.
        is_ordinary: Whether the equation is of the first order in time, with coefficients that are likely a priori.
        whitening: The inverse covariance that the equation gives the noise.
        change_chi_square: The weighted sum of squares of the change itself.
        evidence_unit: The difference in chi-square that counts as a cost of 1.
    """

    equation: Equation
    mode_chi_squares: FloatArray
    complexity: float
    family_cost: float
    dynamics_cost: float
    is_ordinary: bool
    whitening: Whitening
    change_chi_square: float
    evidence_unit: float

    @property
    def chi_square(self) -> float:
        return float(self.mode_chi_squares.sum())

    @property
    def noise_ratio(self) -> float:
        """The residual's variance relative to that expected from the noise."""
        return self.chi_square / self.whitening.row_count

    @property
    def is_within_noise(self) -> bool:
        """Whether the residual leaves no model error for another equation to explain."""
        return self.noise_ratio < MAX_EXACT_NOISE_RATIO

    @property
    def is_exact(self) -> bool:
        """Whether the residual is at the level of the noise, and that is negligible."""
        return self.is_within_noise and self.chi_square < _EXACT_RESIDUAL_FRACTION**2 * self.change_chi_square

    @property
    def has_reliable_weights(self) -> bool:
        """Whether other equations can be judged under `whitening`. That of a wrong equation can hide the true one."""
        return self.is_within_noise and self.is_ordinary

    def compute_excess_cost(self, other: Estimate) -> float:
        """Return the cost of this equation minus that of `other`, on the same rows.

        Two equations filter the noise differently, so their chi-squares differ even without a signal. As in Vuong's
        test, the difference is discounted by its variance over the modes, which is 4 × itself if it is all signal.
        """
        differences = (self.mode_chi_squares - other.mode_chi_squares) / min(self.evidence_unit, other.evidence_unit)
        magnitudes = np.abs(differences)
        variance = magnitudes @ magnitudes.clip(max=_MAX_VARIANCE_PER_DIFFERENCE) + 1e-300
        total = differences.sum()
        return float(total * min(1, 4 * abs(total) / variance)) + self.complexity - other.complexity


def select_estimate(*estimates: Estimate | None) -> Estimate | None:
    """Return the most probable of `estimates`, which are on the same rows, or None if all are None."""
    best = None
    for estimate in filter(None, estimates):
        if best is None or estimate.compute_excess_cost(best) < 0:
            best = estimate
    return best


def compute_evidence_unit(form: WeakForm, chi_square: float, change_chi_square: float) -> float:
    """Model error is systematic, so it counts as a few independent observations and not as one for each row."""
    row_count = form.row_count
    rounding_error = form.projection.systematic_fractions[form.channel] * min(chi_square, row_count)
    model_error = max(0.0, rounding_error, chi_square - MAX_EXACT_NOISE_RATIO * row_count)
    noise_unit = max(1.0, chi_square / row_count, _RELATIVE_PRECISION * change_chi_square)
    return float(noise_unit + model_error / _MODEL_ERROR_DEGREES_OF_FREEDOM)
