"""The prior on an equation's coefficients. Costs are −2 × log probability, like chi-square."""

import math
from collections import defaultdict
from functools import cache

from rulewright.signals._stencils import list_components, list_taps, sum_weights
from rulewright.signals._terms import Equation, Term, is_linear
from rulewright.signals.inference._families import create_previous_term

TERM_PENALTY = 12.0

_RARE_TERM_FACTOR = 1.4
_LINEAR_SIGMA = 0.6  # Of a stencil's total weight. An explicit scheme is unstable with much more than 1.
_NONLINEAR_SIGMA = 2.0

_MIN_WAVE_INERTIA = 0.85
_MAX_STABLE_INERTIA = 1.03
_OVERDAMPED_COST = 15.0
_UNSTABLE_COST = 300.0
_IRREGULAR_STENCIL_COST = 20.0
_MIN_DELAYED_WEIGHT = -0.002
_DELAYED_INHIBITION_COST = 60.0


@cache
def get_term_penalty(term: Term) -> float:
    """Return the cost of including `term`, which is higher for rarer kinds."""
    degree = sum(factor.parameter if factor.function == "power" else math.inf for factor in term)
    has_nonlinear_stencil = degree > 1 and any(factor.variable.radius for factor in term)
    return TERM_PENALTY * (_RARE_TERM_FACTOR if degree > 3 or has_nonlinear_stencil else 1)


@cache
def get_prior_precision(term: Term) -> float:
    """Return the inverse variance of the coefficient of `term`."""
    if not is_linear(term):
        return _NONLINEAR_SIGMA**-2
    components = list_components(term[0].variable)
    total_weight = sum(max(0.0, weight * tap[2]) for kernel, _, weight in components for tap in list_taps(kernel))
    return (total_weight / _LINEAR_SIGMA) ** 2


def is_overdamped(equation: Equation, channel: int) -> bool:
    """Whether the equation repeats the previous change with a factor (the inertia) below that of most waves."""
    return -equation.get(create_previous_term(channel), -1.0) < _MIN_WAVE_INERTIA


def compute_dynamics_cost(equation: Equation, channel: int) -> float:
    """Penalize uncommon equations that nearly fit any smooth recording. Frames with little noise outweigh this.

    Some only extrapolate each cell's past: they repeat the previous change with an inertia that few waves have, or
    have a negative total weight on delayed values. Others are wide stencils with a missing or negative ring.
    """
    previous_term = create_previous_term(channel)
    inertia = -equation.get(previous_term, -1.0)
    linear_terms = [term for term in equation if is_linear(term) and term[0].variable.channel == channel]
    delayed_weight = 0.0
    ring_weights: dict[int, float] = defaultdict(float)
    for term in set(linear_terms) - {previous_term}:
        for component in list_components(term[0].variable):
            weight = equation[term] * sum_weights(component)
            delayed_weight += weight * bool(component.lag)
            ring_weights[component.kernel.distance] += weight
    radius = max(ring_weights, default=0)
    is_irregular = radius > 1 and any(ring_weights[distance] <= 0 for distance in range(1, radius + 1))
    has_linear_stencil = not any(factor.variable.radius for term in equation if not is_linear(term) for factor in term)
    return (
        _OVERDAMPED_COST * is_overdamped(equation, channel)
        + _UNSTABLE_COST * (inertia > _MAX_STABLE_INERTIA)
        + _DELAYED_INHIBITION_COST * (has_linear_stencil and delayed_weight < _MIN_DELAYED_WEIGHT)
        + _IRREGULAR_STENCIL_COST * (has_linear_stencil and is_irregular)
    )
