"""Linear recurrences with a constant term, over the integers or modulo an unknown number.

Differences of consecutive values satisfy the recurrence without its constant. So every integer combination of windows
of `order + 1` differences does too. A combination that is zero except in its last entry exposes a multiple of the
modulus, and the smallest such entry is the last pivot of the windows' Hermite normal form.
"""

import math
import operator
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rulewright.bits._lattice import (
    Matrix,
    compute_determinant,
    compute_hermite_form,
    solve_modular_equations,
    wrap_signed,
)
from rulewright.bits.sequences._generator import Candidate, SequenceGenerator, format_affine_sum, iterate_recurrence

_MAX_ORDER = 32
_MAX_WINDOW_BITS = 4096
_EXTRA_WINDOW_COUNT = 16
_MINOR_COUNT = 4
_MAX_COFACTOR = 4096  # by which the pivot from a few windows may exceed the modulus
_MAX_NEGATIVE_COEFFICIENT = 16  # Larger ones are printed as residues.


def fit_linear_recurrence(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield the recurrences of the lowest order that fits, with the smallest modulus first."""
    if set(values) == {0, 1}:  # Bits are described as a shift register.
        return
    differences = [later - earlier for earlier, later in pairwise(values)]
    magnitudes = list(map(abs, differences))
    jump_index = magnitudes.index(max(magnitudes))
    max_order = min(_MAX_ORDER, len(differences) // 2, _MAX_WINDOW_BITS // (max(magnitudes).bit_length() + 1))
    if not any(differences):
        yield make_recurrence_candidate(values, {1: 1}, modulus=0)
        return
    value_range = range(min(values), max(values) + 1)
    for order in range(1, max_order + 1):
        windows = _sample_windows(differences, order + 1, jump_index)
        if 0 < _compute_minor_gcd(windows) < value_range.stop:
            continue
        basis = compute_hermite_form(windows)
        *vectors, target = map(list, zip(*basis, strict=True)) if basis else [[]]
        solutions = {
            modulus: coefficients
            for modulus in _list_moduli(basis, order, value_range)
            if (coefficients := solve_modular_equations(vectors, target, modulus)) is not None
        }
        for modulus, coefficients in solutions.items():
            yield make_recurrence_candidate(values, dict(enumerate(reversed(coefficients), start=1)), modulus)
        if solutions and len(differences) > 2 * order + 1:
            return


def make_recurrence_candidate(values: Sequence[int], coefficients: dict[int, int], modulus: int) -> Candidate:
    """Return the recurrence that has `coefficients` by lag, and whose constant term fits the start of `values`."""
    order = max(coefficients)
    coefficients = {lag: _normalize_coefficient(value, modulus) for lag, value in coefficients.items()}
    indices = [-lag for lag in coefficients]

    def compute_sum(history: Sequence[int]) -> int:
        return sum(map(operator.mul, coefficients.values(), map(history.__getitem__, indices), strict=True))

    def compute_next(history: deque[int]) -> int:
        total = compute_sum(history) + constant
        return total % modulus if modulus else total

    constant = _normalize_coefficient(values[order] - compute_sum(values[:order]), modulus)
    return Candidate(
        _describe_recurrence(coefficients, constant, modulus), iterate_recurrence(values[:order], compute_next)
    )


def _sample_windows(differences: Sequence[int], length: int, jump_index: int) -> Matrix:
    """Return evenly spaced windows, and the one that ends at `jump_index`, where a slow counter wraps around."""
    last_start = len(differences) - length
    window_count = length + _EXTRA_WINDOW_COUNT
    starts = {index * last_start // (window_count - 1) for index in range(window_count)}
    # Adjacent windows are included because the spacing may be a multiple of a period.
    starts |= {*range(min(length, last_start)), max(0, jump_index + 1 - length)}
    return [list(differences[start : start + length]) for start in sorted(starts)]


def _compute_minor_gcd(windows: Matrix) -> int:
    """Return a multiple of the modulus, or 0. This is much cheaper than the Hermite form."""
    size = len(windows[0])
    starts = range(len(windows) + 1 - size)[:_MINOR_COUNT]
    return math.gcd(*(compute_determinant(windows[start : start + size]) for start in starts))


def _list_moduli(basis: Matrix, order: int, value_range: range) -> list[int]:
    """Return the possible moduli in ascending order, or only 0 if the recurrence holds over the integers."""
    if not basis or any(basis[-1][:order]):
        return [0]
    if value_range.start < 0:
        return []
    multiple = basis[-1][order]
    max_cofactor = min(_MAX_COFACTOR, multiple // value_range.stop)
    moduli = [multiple // cofactor for cofactor in range(max_cofactor, 0, -1) if multiple % cofactor == 0]
    return [modulus for modulus in moduli if modulus <= _MAX_COFACTOR * value_range.stop]


def _normalize_coefficient(value: int, modulus: int) -> int:
    if modulus == 0:
        return value
    signed_value = wrap_signed(value, modulus)
    return signed_value if signed_value >= -_MAX_NEGATIVE_COEFFICIENT else value % modulus


def _describe_recurrence(coefficients: dict[int, int], constant: int, modulus: int) -> SequenceGenerator:
    summands = {f"x[n-{lag}]": value for lag, value in coefficients.items()}
    definition = f"x[n] = {format_affine_sum(summands, constant, modulus)}"
    if modulus and list(coefficients) == [1]:
        parameters = {"multiplier": coefficients[1] % modulus, "increment": constant % modulus, "modulus": modulus}
        return SequenceGenerator("linear congruential", definition, parameters)
    return SequenceGenerator(
        "linear recurrence",
        definition,
        {
            "lags": list(coefficients),
            "coefficients": list(coefficients.values()),
            "increment": constant,
            "modulus": modulus,
        },
    )
