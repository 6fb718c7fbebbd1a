"""The stored form of fitted rules."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rulewright.errors import InputError, quote_truncated, validate_integer, validate_number
from rulewright.io.model_file import ModelFile
from rulewright.signals._edges import EDGE_CONDITIONS, SIDE_NAMES, Edge
from rulewright.signals._equations import MAX_DELAY, Medium
from rulewright.signals._stencil_rule import Channel, StencilRule
from rulewright.signals._stencils import CENTRES, VARIABLE_SHAPES, Variable
from rulewright.signals._terms import FUNCTIONS, Factor, create_monomial

STENCIL_KIND = "signals/stencil"
POLYNOMIAL_KIND = "signals/polynomial"

# The exponents of s and m in each term of a stored polynomial, sorted by total degree up to 7.
POLYNOMIAL_EXPONENTS = [(degree - exponent, exponent) for degree in range(8) for exponent in range(degree + 1)]

_COEFFICIENTS_TENSOR = "coefficients"
_MAX_RADIUS = 32
_MAX_EXPONENT = 16
_MAX_MAGNITUDE = 1e39

# The stored keys, in the order of the fields of `Variable`, `Factor`, `Channel` and `Edge`.
_VARIABLE_KEYS = ("channel", "shape", "radius", "delay", "centre", "minor_offset")
_FUNCTION_KEYS = ("function", "parameter")
_CHANNEL_KEYS = ("offset", "scale", "minimum", "background", "maximum", "lower_limit", "upper_limit")
_EDGE_KEYS = ("mode", "values", "width")


def serialize_medium(medium: Medium) -> dict[str, Any]:
    """Return `medium` under the keys that model files and `settings.json` use."""
    return {"radius": medium.radius, "delay": medium.delay, "expanding": medium.expanding}


def deserialize_medium(settings: Mapping[str, Any]) -> Medium:
    """Invert `serialize_medium`. A missing key takes its default value."""
    defaults = serialize_medium(Medium())
    for key in settings:
        if key not in defaults:
            raise InputError(f"settings keys must be among {', '.join(defaults)}, got {quote_truncated(key)}")
    values = {**defaults, **settings}
    return Medium(radius=values["radius"], delay=values["delay"], expanding=values["expanding"])


def serialize_stencil_rule(rule: StencilRule, medium: Medium) -> ModelFile:
    """Store the terms as settings, and the coefficients of all equations as one tensor."""
    settings = {
        "medium": serialize_medium(medium),
        "equations": [[list(map(_serialize_factor, term)) for term in equation] for equation in rule.equations],
        "channels": [
            {key: value for key, value in zip(_CHANNEL_KEYS, channel, strict=True) if math.isfinite(value)}
            for channel in rule.channels
        ],
        "edges": [dict(zip(_EDGE_KEYS, edge, strict=True)) for edge in rule.edges],
    }
    coefficients = np.array([coefficient for equation in rule.equations for coefficient in equation.values()])
    return ModelFile(STENCIL_KIND, settings, {_COEFFICIENTS_TENSOR: coefficients}, training={"recipe": "fit"})


def restore_stencil_rule(model_file: ModelFile) -> tuple[StencilRule, Medium]:
    """Invert `serialize_stencil_rule`."""
    settings = model_file.settings
    try:
        channels = tuple(map(_restore_channel, settings["channels"]))
        validate_integer("channel count", len(channels), 1, 3)
        validate_integer("equation count", len(settings["equations"]), len(channels), len(channels))
        validate_integer("edge count", len(settings["edges"]), len(SIDE_NAMES), len(SIDE_NAMES))
        term_count = sum(map(len, settings["equations"]))
        coefficients = iter(_get_coefficients(model_file, term_count, term_count))
        equations = tuple(
            {tuple(_restore_factor(factor, len(channels)) for factor in term): next(coefficients) for term in terms}
            for terms in settings["equations"]
        )
        edges = tuple(_restore_edge(edge, len(channels)) for edge in settings["edges"])
        return StencilRule(equations, channels, edges), deserialize_medium(settings["medium"])
    except (KeyError, TypeError) as error:
        raise InputError(f"the settings of a fitted rule are missing or malformed ({error})") from None


def restore_polynomial(model_file: ModelFile) -> tuple[StencilRule, Medium]:
    """Read a polynomial in the state and the neighbour mean."""
    medium = deserialize_medium(model_file.settings)
    variables = (Variable(0), Variable(0, "mean", medium.radius, medium.delay))
    pairs = zip(POLYNOMIAL_EXPONENTS, _get_coefficients(model_file, 1, len(POLYNOMIAL_EXPONENTS)), strict=False)
    equation = {create_monomial(variables, exponents): coefficient for exponents, coefficient in pairs if coefficient}
    return StencilRule((equation,), (Channel(lower_limit=-1, upper_limit=1),)), medium


def _get_coefficients(model_file: ModelFile, min_count: int, max_count: int) -> list[float]:
    coefficients = model_file.weights.get(_COEFFICIENTS_TENSOR, np.empty(0))
    if coefficients.ndim != 1 or not min_count <= len(coefficients) <= max_count:
        raise InputError(
            f"coefficients must have shape (n,) with n in [{min_count}, {max_count}], got {coefficients.shape}"
        )
    return [float(coefficient) for coefficient in coefficients]


def _serialize_factor(factor: Factor) -> dict[str, Any]:
    return dict(
        zip(_VARIABLE_KEYS + _FUNCTION_KEYS, (*factor.variable, factor.function, factor.parameter), strict=True)
    )


def _restore_factor(settings: Mapping[str, Any], channel_count: int) -> Factor:
    variable = Variable(*(settings[key] for key in _VARIABLE_KEYS))
    factor = Factor(variable, *(settings[key] for key in _FUNCTION_KEYS))
    _validate_choice("shape", variable.shape, VARIABLE_SHAPES)
    _validate_choice("centre", variable.centre, CENTRES)
    _validate_choice("function", factor.function, FUNCTIONS)
    validate_integer("channel", variable.channel, 0, channel_count - 1)
    validate_integer("radius", variable.radius, 0 if variable.shape in ("cell", "previous") else 1, _MAX_RADIUS)
    validate_integer("delay", variable.delay, 0, MAX_DELAY)
    validate_integer("minor_offset", variable.minor_offset, 0, variable.radius)
    validate_number("parameter", factor.parameter, 1, _MAX_EXPONENT)
    return factor


def _restore_channel(settings: Mapping[str, Any]) -> Channel:
    for key in settings:
        validate_number(key, settings[key], -_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    validate_number("scale", settings["scale"], 0, _MAX_MAGNITUDE, exclude_minimum=True)
    pairs = zip(_CHANNEL_KEYS, Channel(), strict=True)
    return Channel(*(settings[key] if key in settings else default for key, default in pairs))


def _restore_edge(settings: Mapping[str, Any], channel_count: int) -> Edge:
    mode, values, width = (settings[key] for key in _EDGE_KEYS)
    _validate_choice("mode", mode, tuple(EDGE_CONDITIONS))
    validate_integer("width", width, 1, _MAX_RADIUS)
    value_count = channel_count if EDGE_CONDITIONS[mode] == "fixed" else 0
    validate_integer("edge value count", len(values), value_count, value_count)
    for value in values:
        validate_number("edge value", value, -_MAX_MAGNITUDE, _MAX_MAGNITUDE)
    return Edge(mode, tuple(values), width)


def _validate_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, got {quote_truncated(str(value))}")
