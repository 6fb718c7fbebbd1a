"""Loading, saving and exporting rules."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, load_model
from rulewright.signals._equations import Medium, Rule
from rulewright.signals._stored_rule import (
    POLYNOMIAL_EXPONENTS,
    POLYNOMIAL_KIND,
    STENCIL_KIND,
    deserialize_medium,
    restore_polynomial,
    restore_stencil_rule,
    serialize_medium,
)
lazy from rulewright.signals._student import Student
lazy from rulewright.training import choose_device, get_weights, restore_module

_STUDENT_KIND = "signals/student"


class Model(NamedTuple):
    """A loaded rule.

    Attributes:
        rule: A function from NumPy arrays of states and neighbour means to the update.
        medium: The medium that the rule was trained or fitted in.
    """

    rule: Rule
    medium: Medium


def load(model: PathLike, device: str = "cpu") -> Model:
    """Load a student or a fitted rule.

    Args:
        model: A model file, a run directory or the name of a bundled model, such as "signals-student".
        device: The PyTorch device of a student; "auto" selects the CPU. A fitted rule always runs in NumPy.

    Returns:
        The rule and its medium.
    """
    builders: dict[str, Callable[[ModelFile], Model]] = {
        _STUDENT_KIND: partial(_restore_student, device=device),
        STENCIL_KIND: lambda model_file: Model(*restore_stencil_rule(model_file)),
        POLYNOMIAL_KIND: lambda model_file: Model(*restore_polynomial(model_file)),
    }
    return load_model(model, "signals", builders)


def serialize_student(student: Student, medium: Medium) -> ModelFile:
    return ModelFile(_STUDENT_KIND, serialize_medium(medium), get_weights(student))


def export_rule_weights(rule: Rule) -> dict[str, list[list[float]]]:
    """Describe a rule as JSON values, so that it can be evaluated outside Python.

    Args:
        rule: A student's `apply_to_arrays` method, or any other rule on NumPy arrays.

    Returns:
        For a student, {"units": [[state weight, mean weight, output weight], ...]} with a row per hidden unit.
        Otherwise {"terms": [[coefficient, state exponent, mean exponent], ...]}, a least-squares polynomial
        approximation that is exact for the reference rule and for fitted polynomials up to degree 7.
    """
    student = getattr(rule, "__self__", None)
    if student is not None:
        return {"units": _list_hidden_units(student)}
    return {"terms": _fit_polynomial_terms(rule)}


def _restore_student(model_file: ModelFile, device: str) -> Model:
    medium = deserialize_medium(model_file.settings)
    student = restore_module(model_file, Student).to(choose_device(device, prefer_cpu=True))
    return Model(student.apply_to_arrays, medium)


def _list_hidden_units(student: Student) -> list[list[float]]:
    input_weights = student.hidden_layer.weight.tolist()
    output_weights = student.output_layer.weight[0].tolist()
    return [[*row, output_weight] for row, output_weight in zip(input_weights, output_weights, strict=True)]


def _fit_polynomial_terms(rule: Rule) -> list[list[float]]:
    states, means = np.mgrid[-1:1:17j, -1:1:17j].reshape(2, -1)  # A 17 × 17 grid over [-1, 1]².
    monomials = [
        states**state_exponent * means**mean_exponent for state_exponent, mean_exponent in POLYNOMIAL_EXPONENTS
    ]
    solution, *_ = np.linalg.lstsq(np.stack(monomials, axis=1), rule(states, means))
    coefficients = solution.round(10).tolist()  # Absent terms become exactly zero.
    return [
        [coefficient, *exponents]
        for coefficient, exponents in zip(coefficients, POLYNOMIAL_EXPONENTS, strict=True)
        if coefficient
    ]
