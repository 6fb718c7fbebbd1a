"""Printing fitted equations in the data's units."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from rulewright.signals._stencils import Variable
from rulewright.signals._terms import Equation, Factor, Term, is_linear

CHANNEL_NAMES = "uvw"

# The symbol and the definition of each operator. "{r}" is its radius and "{i}" its minor offset.
_OPERATORS = {
    "ring": ("ring{r}", "the sum of the cells at distance {r}"),
    "orbit": ("orbit{r}{i}", "the sum of the cells at the offsets (±{r}, ±{i}) and (±{i}, ±{r})"),
    "xx": ("∂xx", "the sum of the two cells at distance {r} in the row"),
    "yy": ("∂yy", "the sum of the two cells at distance {r} in the column"),
    "x": ("∂x", "half of the cell at distance {r} to the right minus that to the left"),
    "y": ("∂y", "half of the cell at distance {r} below minus that above"),
    "xy": ("∂xy", "a quarter of the two cells on the main diagonal minus the two on the other"),
    "x-diagonal": ("diag_x", "a quarter of the two diagonal neighbours to the right minus the two to the left"),
    "y-diagonal": ("diag_y", "a quarter of the two diagonal neighbours below minus the two above"),
    "mean": ("mean{r}", "the mean of the cells at distances 1 to {r}"),
    "inverse-mean": ("mean{r}_1/d", "the mean of the cells at distances d from 1 to {r}, weighted by 1/d"),
    "inverse-square-mean": ("mean{r}_1/d²", "the mean of the cells at distances d from 1 to {r}, weighted by 1/d²"),
    "diamond-mean": ("diamond{r}", "the mean of the other cells within a Manhattan distance of {r}"),
    "disk-mean": ("disk{r}", "the mean of the other cells within a Euclidean distance of {r}"),
}
_NEAREST_ORBIT_SYMBOLS = ("∇²", "diag")
_UNSIGNED_SHAPES = ("x", "y", "xy", "x-diagonal", "y-diagonal")  # Their weights already sum to 0.
_MIN_FIXED_POINT_COEFFICIENT = 0.0095


def format_equations(equations: Sequence[Equation], scales: Sequence[float]) -> str:
    """Return a line for each channel, such as "u(t+1) = u + 0.200 ∇²(u)"."""
    lines = []
    for channel, equation in enumerate(equations):
        name = CHANNEL_NAMES[channel]
        terms = _format_terms(equation, scales[channel], scales, _format_variable)
        lines.append(f"{name}(t+1) = {name} {terms}".rstrip())
    return "\n".join(lines)


def format_published_form(equation: Equation, scale: float) -> str:
    """Format a function of the state s and the neighbour mean m, as in "− 0.100 s + 0.220 m − 0.120 s^3"."""
    expanded: Equation = defaultdict(float)
    for term, coefficient in equation.items():
        if is_linear(term) and term[0].variable.centre == "current":
            expanded[(Factor(Variable(0)),)] -= coefficient
            expanded[(Factor(term[0].variable._replace(centre="none")),)] += coefficient
        else:
            expanded[term] += coefficient
    terms = _format_terms(expanded, scale, [scale], lambda variable: "m" if variable.radius else "s")
    return terms.removeprefix("+ ") or "0"


def define_operators(variables: Iterable[Variable]) -> list[str]:
    """Return a sentence for each operator that `format_equations` prints for `variables`."""
    definitions = set()
    for variable in variables:
        if variable.shape not in _OPERATORS:
            continue
        definition = _OPERATORS[variable.shape][1].format(r=variable.radius, i=variable.minor_offset).replace("±0", "0")
        if variable.delay:
            definition += f", each read {variable.delay} × its distance ticks ago"
        if variable.centre != "none" and variable.shape not in _UNSIGNED_SHAPES:
            definition += f", each minus the {variable.centre} centre cell"
        definitions.add(f"{_format_operator(variable)} is {definition}")
    return sorted(definitions)


def _format_terms(
    equation: Equation, target_scale: float, scales: Sequence[float], format_variable: Callable[[Variable], str]
) -> str:
    tokens = []
    for term in sorted(equation, key=_get_degree):
        divisor = math.prod(scales[factor.variable.channel] ** _get_exponent(factor) for factor in term)
        coefficient = equation[term] * target_scale / divisor
        magnitude = abs(coefficient)
        tokens.append("−" if coefficient < 0 else "+")
        tokens.append(f"{magnitude:.3f}" if magnitude >= _MIN_FIXED_POINT_COEFFICIENT else f"{magnitude:.3g}")
        tokens += [_format_factor(factor, format_variable(factor.variable), scales) for factor in term]
    return " ".join(tokens)


def _get_exponent(factor: Factor) -> float:
    """Return the power of its variable's unit that `factor` has."""
    return 0 if factor.function == "tanh" else factor.parameter


def _get_degree(term: Term) -> float:
    return sum(_get_exponent(factor) or math.inf for factor in term)


def _format_factor(factor: Factor, name: str, scales: Sequence[float]) -> str:
    if factor.function == "tanh":
        return f"tanh({factor.parameter / scales[factor.variable.channel]:.3g} {name})"
    if factor.function == "abs":
        return f"|{name}|"
    return name if factor.parameter == 1 else f"{name}^{factor.parameter:g}"


def _format_variable(variable: Variable) -> str:
    name = CHANNEL_NAMES[variable.channel]
    if variable.shape in _OPERATORS:
        return f"{_format_operator(variable)}({name})"
    lag = 1 if variable.shape == "previous" else variable.delay
    value = f"{name}(t−{lag})" if lag else name
    return value if variable.centre == "none" else f"({value} − {name})"


def _format_operator(variable: Variable) -> str:
    symbol = _OPERATORS[variable.shape][0].format(r=variable.radius, i=variable.minor_offset)
    if variable.shape == "orbit" and variable.radius == 1:
        symbol = _NEAREST_ORBIT_SYMBOLS[variable.minor_offset]
    elif symbol.startswith("∂") and variable.radius > 1:
        symbol += str(variable.radius)
    if variable.shape.endswith("mean") and variable.centre != "none":
        symbol = f"Δ{symbol}"
    if variable.delay:
        symbol += f"[delay {variable.delay}{', centre too' if variable.centre == 'delayed' else ''}]"
    return symbol
