"""Selecting an equation's terms under fixed weights, and scoring it under its own."""

import math
from functools import cached_property
from typing import NamedTuple, final

import numpy as np

from rulewright.signals._stencils import FloatArray, Variable
from rulewright.signals._terms import Term, is_linear
from rulewright.signals.inference._estimate import (
    MAX_EXACT_NOISE_RATIO,
    Estimate,
    compute_evidence_unit,
    select_estimate,
)
from rulewright.signals.inference._families import Family, create_previous_term
from rulewright.signals.inference._prior import (
    TERM_PENALTY,
    compute_dynamics_cost,
    get_prior_precision,
    get_term_penalty,
)
from rulewright.signals.inference._regression import Regression
from rulewright.signals.inference._subset import NormalEquations, Subset
from rulewright.signals.inference._weak_form import WeakForm
from rulewright.signals.inference._whitening import Whitening, compute_whitening

_MIN_DEFINING_GAIN = 25.0
_INSIGNIFICANCE_COST = 100.0
_RUNNER_UP_COST = 60.0
_MAX_FORWARD_TERMS = 3  # A larger result of forward selection may have missed a sparser one.
_MAX_REWEIGHTING_COUNT = 4
_CONVERGED_COST = 2.0
_NEUTRAL_RATE = 0.2  # The decay per tick that the first weights assume.
_HOPELESS_RATIO = 3
_NONLINEAR_NOISE_TOLERANCE = 0.2
_MAX_INEXACT_WAVE_RADIUS = 3


class _IndexedFamily(NamedTuple):
    """A `Family` whose terms are indices into the regression's."""

    initial: list[int]
    allowed: list[int]
    defining: set[int]
    cost: float


class _Problem(NamedTuple):
    """The regularized normal equations under fixed weights.

    Attributes:
        equations: Their loss omits `noise_chi_square`.
        unit: The loss that counts as a cost of 1.
        noise_chi_square: The expected contribution of the noise.
    """

    equations: NormalEquations
    unit: float
    noise_chi_square: float


def estimate_equation(
    form: WeakForm, families: list[Family], competitor: Estimate | None = None, max_chi_square: float = math.inf
) -> Estimate | None:
    """Select and fit the most probable equation in `families`.

    Equations with and without the cell's previous value are selected separately, because under the weights of either
    kind the other kind can look better or worse than it is.

    Args:
        form: The rows to fit.
        families: The allowed equations, without the previous value.
        competitor: Another estimate on the same rows.
        max_chi_square: The chi-square beyond which an equation is not worth refining.

    Returns:
        None if no equation has significant defining terms, and perhaps if none is below `max_chi_square`.
    """
    selector = _TermSelector(form, families, max_chi_square)
    reference = competitor if competitor and competitor.has_reliable_weights else None

    estimate = selector.estimate_families(reference, is_second_order=False)
    radius = max([0, *(factor.variable.radius for term in families[0].initial for factor in term)])
    if (estimate and estimate.is_exact) or radius > _get_max_wave_radius(form, competitor):
        return estimate
    if estimate and estimate.has_reliable_weights:
        reference = estimate
    return select_estimate(estimate, selector.estimate_families(reference, is_second_order=True))


def _get_max_wave_radius(form: WeakForm, competitor: Estimate | None) -> float:
    """Return the largest radius for which a second-order equation is worth its time."""
    if competitor is None:
        return math.inf
    if create_previous_term(form.channel) not in competitor.equation:
        return 1
    return math.inf if competitor.is_within_noise else _MAX_INEXACT_WAVE_RADIUS


def refit_equation(form: WeakForm, estimate: Estimate) -> Estimate:
    """Fit the terms of `estimate` to other rows, and drop those that are insignificant there."""
    family = Family(list(estimate.equation), [], [], estimate.family_cost)
    return _TermSelector(form, [family], math.inf).refit_coefficients(estimate)


@final
class _TermSelector:
    """Alternates between selecting terms and recomputing the weights. It gives up far above `max_chi_square`."""

    def __init__(self, form: WeakForm, families: list[Family], max_chi_square: float) -> None:
        self._form = form
        self._max_chi_square = max_chi_square
        self._term_indices: dict[Term, int] = {}
        self._families = [
            _IndexedFamily(
                self._add_terms(initial), self._add_terms(initial + optional), set(self._add_terms(defining)), cost
            )
            for initial, optional, defining, cost in families
        ]
        self._previous_indices = self._add_terms([create_previous_term(form.channel)])
        self._terms = list(self._term_indices)
        self._regression = Regression(form, self._terms)
        self._prior_precisions = np.array([get_prior_precision(term) for term in self._terms])
        self._quadratic_indices = {index for term, index in self._term_indices.items() if _is_local_quadratic(term)}
        self._penalties = np.array([get_term_penalty(term) for term in self._terms])

    def estimate_families(self, reference: Estimate | None, is_second_order: bool) -> Estimate | None:
        """Start from the weights of `reference`, or from neutral ones if it is None."""
        extra_indices = self._previous_indices if is_second_order else []
        families = [
            family._replace(initial=family.initial + extra_indices, allowed=family.allowed + extra_indices)
            for family in self._families
        ]
        if reference:
            problem = self._build_problem(reference.whitening, reference.noise_ratio)
            # The normal equations only approximate the noise of a nonlinear equation.
            is_nonlinear = not all(map(is_linear, filter(None, reference.equation)))
            noise_chi_square = problem.noise_chi_square * (1 - _NONLINEAR_NOISE_TOLERANCE * is_nonlinear)
            return self._estimate_best_families(problem, families, self._max_chi_square - noise_chi_square)

        estimate = self._estimate_best_families(self._neutral_problem, families, math.inf)
        if estimate is None or estimate.is_exact or estimate.chi_square > _HOPELESS_RATIO * self._max_chi_square:
            return estimate
        problem = self._build_problem(estimate.whitening, estimate.noise_ratio)
        return select_estimate(estimate, self._estimate_best_families(problem, families, math.inf))

    def refit_coefficients(self, estimate: Estimate) -> Estimate:
        family = self._families[0]
        coefficients = np.array([estimate.equation.get(term, 0.0) for term in self._terms])
        estimate = self._score_coefficients(coefficients, family.initial, family)
        equations = self._build_problem(estimate.whitening, estimate.noise_ratio).equations
        indices = equations.select_stepwise(family.initial, [], set()).indices
        return self._score_coefficients(equations.solve_coefficients(indices), indices, family)

    @cached_property
    def _neutral_problem(self) -> _Problem:
        gains = 2 - 2 * np.cos(self._form.frequencies) + _NEUTRAL_RATE**2
        variances = gains * self._form.projection.noise[self._form.channel] ** 2
        return self._build_problem(Whitening(self._form, variances), noise_ratio=1.0)

    def _add_terms(self, terms: list[Term]) -> list[int]:
        return list(dict.fromkeys(self._term_indices.setdefault(term, len(self._term_indices)) for term in terms))

    def _estimate_best_families(
        self, problem: _Problem, families: list[_IndexedFamily], max_cost: float
    ) -> Estimate | None:
        """Select terms in each family, and refine the best selection and any close runner-up below `max_cost`."""
        choices = []
        for family in families:
            lower_bound = problem.equations.compute_loss(family.allowed)
            if lower_bound + problem.unit * TERM_PENALTY * (family.cost + bool(family.initial)) > max_cost:
                continue
            subset = _search_family(problem, family, lower_bound, self._quadratic_indices)
            coefficients = problem.equations.solve_coefficients(subset.indices)
            equation = {self._terms[index]: coefficients[index] for index in subset.indices}
            extra_cost = TERM_PENALTY * family.cost + compute_dynamics_cost(equation, self._form.channel)
            extra_cost += _INSIGNIFICANCE_COST * (not _has_defining_terms(problem, subset.indices, family))
            cost = subset.cost + problem.unit * extra_cost
            choices.append((cost, family, subset.indices))
            max_cost = min(max_cost, cost + problem.unit * _RUNNER_UP_COST)
        best_choices = sorted((choice for choice in choices if choice[0] <= max_cost), key=lambda choice: choice[0])[:2]
        return select_estimate(
            *(self._iterate_weights(problem, family, indices) for _, family, indices in best_choices)
        )

    def _iterate_weights(self, problem: _Problem, family: _IndexedFamily, indices: list[int]) -> Estimate | None:
        estimate = self._score_coefficients(problem.equations.solve_coefficients(indices), indices, family)
        if estimate.is_ordinary and estimate.chi_square > _HOPELESS_RATIO**2 * self._max_chi_square:
            return estimate
        for _ in range(_MAX_REWEIGHTING_COUNT):
            problem = self._build_problem(estimate.whitening, estimate.noise_ratio)
            indices = problem.equations.select_stepwise(indices, family.allowed, family.defining).indices
            if not _has_defining_terms(problem, indices, family):
                return None
            previous_chi_square = estimate.chi_square
            estimate = self._score_coefficients(problem.equations.solve_coefficients(indices), indices, family)
            has_converged = abs(estimate.chi_square - previous_chi_square) < _CONVERGED_COST * estimate.evidence_unit
            if has_converged or estimate.chi_square > _HOPELESS_RATIO * self._max_chi_square:
                break
        return estimate

    def _build_problem(self, whitening: Whitening, noise_ratio: float) -> _Problem:
        noise_ratio = min(noise_ratio, MAX_EXACT_NOISE_RATIO)
        matrix = self._regression.compute_normal_matrix(whitening, noise_ratio)
        change_chi_square = abs(matrix[-1, -1])
        matrix[np.diag_indices(len(self._terms))] += self._prior_precisions
        equations = NormalEquations(matrix)
        noise_chi_square = noise_ratio * self._form.row_count
        min_chi_square = equations.compute_loss(list(range(len(self._terms)))) + noise_chi_square
        unit = compute_evidence_unit(self._form, min_chi_square, change_chi_square)
        equations.penalties = unit * self._penalties
        return _Problem(equations, unit, noise_chi_square)

    def _score_coefficients(self, coefficients: FloatArray, indices: list[int], family: _IndexedFamily) -> Estimate:
        """Score `coefficients` (term_count,), which are zero outside `indices`, under their own weights."""
        equation = {self._terms[index]: float(coefficients[index]) for index in sorted(indices)}
        whitening = compute_whitening(self._form, equation)
        residuals, changes = whitening.whiten_columns(self._regression.compute_residuals(coefficients))
        dynamics_cost = compute_dynamics_cost(equation, self._form.channel)
        prior_cost = float(self._prior_precisions @ coefficients**2) + dynamics_cost
        is_second_order = bool(coefficients[self._previous_indices].any())
        return Estimate(
            equation=equation,
            mode_chi_squares=np.bincount(self._form.mode_indices, residuals**2),
            complexity=float(self._penalties[indices].sum()) + TERM_PENALTY * family.cost + prior_cost,
            family_cost=family.cost,
            dynamics_cost=dynamics_cost,
            is_ordinary=not is_second_order and prior_cost < TERM_PENALTY,
            whitening=whitening,
            change_chi_square=float(changes @ changes),
            evidence_unit=compute_evidence_unit(self._form, float(residuals @ residuals), float(changes @ changes)),
        )


def _search_family(
    problem: _Problem, family: _IndexedFamily, lower_bound: float, quadratic_indices: set[int]
) -> Subset:
    """Return the best of several local optima. `lower_bound` is the loss with all the terms of `family`."""
    select_stepwise = problem.equations.select_stepwise
    subset = select_stepwise(family.initial, family.allowed, family.defining)
    unexplained_loss = subset.cost - problem.equations.penalties[subset.indices].sum() - lower_bound
    if (
        unexplained_loss > problem.unit * (len(family.allowed) + TERM_PENALTY)
        or len(subset.indices) > _MAX_FORWARD_TERMS
    ):
        quadratic_start = [index for index in family.allowed if index in quadratic_indices or index in family.initial]
        for start in (family.allowed, quadratic_start):
            subset = min(subset, select_stepwise(start, family.allowed, family.defining))
    # The default stencil may replace several of the selected ones, as ∇² does ∂xx and ∂yy.
    if default_stencils := family.defining & set(family.initial[:1]) - set(subset.indices):
        subset = min(subset, select_stepwise([*subset.indices, *default_stencils], family.allowed, default_stencils))
    return subset


def _is_local_quadratic(term: Term) -> bool:
    is_local = all(factor.variable == Variable(factor.variable.channel) for factor in term)
    return is_local and sum(factor.parameter for factor in term) <= 2


def _has_defining_terms(problem: _Problem, indices: list[int], family: _IndexedFamily) -> bool:
    other_indices = [index for index in indices if index not in family.defining]
    gain = problem.equations.compute_loss(other_indices) - problem.equations.compute_loss(indices)
    return not family.defining or gain > _MIN_DEFINING_GAIN * problem.unit
