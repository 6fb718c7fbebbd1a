"""The terms of a fitted equation: products of functions of variables."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from rulewright.signals._stencils import FloatArray, Variable

FUNCTIONS = ("power", "tanh", "abs")


class Factor(NamedTuple):
    """`variable ** parameter`, `tanh(parameter * variable)` or `abs(variable)`."""

    variable: Variable
    function: str = "power"
    parameter: float = 1


Term = tuple[Factor, ...]  # A product. The empty product is the constant 1.
Equation = dict[Term, float]  # The coefficient of each term of one channel's change per tick.
VariableReader = Callable[[Variable], FloatArray]


def create_monomial(variables: Iterable[Variable], exponents: Iterable[int]) -> Term:
    """Return the product of `variables`, each raised to its entry of `exponents`."""
    pairs = zip(variables, exponents, strict=True)
    return tuple(Factor(variable, "power", exponent) for variable, exponent in pairs if exponent)


def is_linear(term: Term) -> bool:
    return len(term) == 1 and term[0].function == "power" and term[0].parameter == 1


def evaluate_term(term: Term, read_variable: VariableReader) -> FloatArray:
    """Return the values of `term`. Those of the constant term have no axes."""
    if not term:
        return np.ones(())
    values = _evaluate_factor(term[0], read_variable(term[0].variable))
    for factor in term[1:]:
        values = values * _evaluate_factor(factor, read_variable(factor.variable))
    return values


def differentiate_term(term: Term, read_variable: VariableReader) -> list[FloatArray]:
    """Return the partial derivative of `term` with respect to the variable of each factor."""
    return [
        _differentiate_factor(factor, read_variable(factor.variable))
        * evaluate_term(term[:index] + term[index + 1 :], read_variable)
        for index, factor in enumerate(term)
    ]


def evaluate_equation(equation: Equation, read_variable: VariableReader) -> FloatArray:
    """Return the sum of the terms of `equation`, which has no axes if it is constant."""
    terms = (coefficient * evaluate_term(term, read_variable) for term, coefficient in equation.items())
    return sum(terms, start=np.zeros(()))


def _evaluate_factor(factor: Factor, values: FloatArray) -> FloatArray:
    if factor.function == "tanh":
        return np.tanh(factor.parameter * values)
    if factor.function == "abs":
        return np.abs(values)
    power = values
    for _ in range(int(factor.parameter) - 1):  # Ten times as fast as `**` for exponents above 2.
        power = power * values
    return power


def _differentiate_factor(factor: Factor, values: FloatArray) -> FloatArray:
    if factor.function == "tanh":
        return np.asarray(factor.parameter * (1 - np.tanh(factor.parameter * values) ** 2))
    if factor.function == "abs":
        return np.sign(values)
    if factor.parameter == 1:
        return np.ones_like(values)
    return factor.parameter * _evaluate_factor(factor._replace(parameter=factor.parameter - 1), values)
