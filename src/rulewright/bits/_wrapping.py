"""What a table's values suggest about the width of its rule, when the user gave none."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.tables import STANDARD_WIDTHS, Table

# People type ranges such as 1 to 200 or 1 to 60,000, so a short word must be almost covered. Nobody types 2^31.
_MAX_SHORT_WIDTH = 16
_MIN_SHORT_WORD_COVERAGE = 7 / 8
_MIN_LONG_WORD_COVERAGE = 1 / 2

_MAX_TREND_DEGREE = 3
_MIN_ROWS_PER_COEFFICIENT = 2
_MAX_TREND_RESIDUAL = 1 / 16  # of the range of the outputs; a wrapped output is off by about the whole range
_MAX_TREND_ROWS = 4096


class _Trend(NamedTuple):
    degree: int
    input_scales: NDArray[np.float64]  # (inputs, 1), by which the inputs are divided
    coefficients: NDArray[np.float64]  # (monomials,)
    max_residual: float


def find_filled_width(table: Table) -> int | None:
    """Return the standard width whose whole range the inputs span, as machine words do, or None if there is none."""
    span = max(maximum - minimum for minimum, maximum in table.input_ranges)
    magnitude = max(max(maximum, ~minimum) for minimum, maximum in table.input_ranges)
    width = next(width for width in STANDARD_WIDTHS if magnitude >> width == 0)
    if width > _MAX_SHORT_WIDTH:
        return width if max(span, magnitude) >= _MIN_LONG_WORD_COVERAGE * 2**width else None
    return width if _MIN_SHORT_WORD_COVERAGE * 2**width <= span < 2**width else None


def is_smooth(table: Table) -> bool:
    """Return whether the outputs are monotonic or close to a polynomial, so that none of them has wrapped."""
    *inputs, outputs = _to_floats(table)
    if len(inputs) == 1:
        steps = np.diff(outputs[np.argsort(inputs[0])])
        if (steps >= 0).all() or (steps <= 0).all():
            return True
    return _fit_trend(table) is not None


def predict_wrapping(table: Table, queries: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Return for which signed `queries` (inputs, queries) the trend of the outputs leaves the table's word."""
    trend = _fit_trend(table)
    if trend is None:
        return np.zeros(queries.shape[1], np.bool_)
    outputs = _evaluate_monomials(queries.astype(float) / trend.input_scales, trend.degree) @ trend.coefficients
    is_signed = table.negative_mask[-1].any()
    minimum = -(2.0 ** (table.width - 1)) if is_signed else 0.0
    maximum = minimum + 2.0**table.width - 1
    tolerance = 2 * trend.max_residual + 0.5
    return np.asarray((outputs < minimum - tolerance) | (outputs > maximum + tolerance))


def _fit_trend(table: Table) -> _Trend | None:
    """Return the polynomial of low degree that is closest to the rows, or None if none is close."""
    values = _to_floats(table)
    inputs = values[:-1]
    outputs = values[-1]
    input_scales = np.abs(inputs).max(axis=1, keepdims=True) + 1
    trends = []
    for degree in range(1, _MAX_TREND_DEGREE + 1):
        monomials = _evaluate_monomials(inputs / input_scales, degree)
        if len(outputs) >= _MIN_ROWS_PER_COEFFICIENT * monomials.shape[1]:
            coefficients = np.linalg.lstsq(monomials, outputs)[0]
            max_residual = float(np.abs(monomials @ coefficients - outputs).max())
            trends.append(_Trend(degree, input_scales, coefficients, max_residual))
    # A higher degree must more than halve the residual, or it would fit the rounding and extrapolate badly.
    trend = min(trends, key=lambda trend: (trend.max_residual + 1) * 2**trend.degree, default=None)
    return trend if trend and trend.max_residual <= _MAX_TREND_RESIDUAL * np.ptp(outputs) else None


def _to_floats(table: Table) -> NDArray[np.float64]:
    """Return evenly spaced rows with the signs that were given, in shape (inputs + 1, rows)."""
    stride = 1 + len(table) // _MAX_TREND_ROWS
    wide_table = table.widen(STANDARD_WIDTHS[-1])
    words = np.vstack([wide_table.inputs, wide_table.outputs])[:, ::stride]
    return np.where(table.negative_mask[:, ::stride], words.view(np.int64).astype(float), words.astype(float))


def _evaluate_monomials(inputs: NDArray[np.float64], degree: int) -> NDArray[np.float64]:
    """Return every product of at most `degree` inputs, in shape (rows, monomials)."""
    factors = [np.ones(inputs.shape[1]), *inputs]
    return np.array([np.prod(subset, axis=0) for subset in combinations_with_replacement(factors, degree)]).T
