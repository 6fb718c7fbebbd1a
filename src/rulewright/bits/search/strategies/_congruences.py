"""Modular arithmetic with an unknown modulus M, as in linear congruential generators.

If `y = f(x) mod M`, then M divides `f(x) - y` in every row, so the GCD of these differences is usually M. For
`y = (x * A + B) mod M`, subtracting the first row eliminates B, and the determinant of any two differences eliminates
A and is again a multiple of M. A then follows from one modular division.
"""

import math
import operator
from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement

from rulewright.bits.formulas import Term, make_constant, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet

_SAMPLE_SIZE = 12
_MODULAR_OPERATIONS = {"mulmod": operator.mul, "addmod": operator.add}


def solve_congruences(rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield terms of the forms `(x * z) mod M`, `(x + z) mod M`, `(x * A + B) mod M` and `(x * A + z + B) mod M`."""
    width = rows.width
    sample = rows.sample_informative_rows(budget.rng, _SAMPLE_SIZE)
    # Python integers, since intermediate results exceed the width.
    outputs = sample.outputs.tolist()
    input_values = {make_variable(index): values for index, values in enumerate(sample.inputs.tolist())}
    valid_moduli = range(int(rows.outputs.max()) + 1, 1 << width)

    for left, right in combinations_with_replacement(input_values, 2):
        for name, operation in _MODULAR_OPERATIONS.items():
            unreduced_values = map(operation, input_values[left], input_values[right], strict=True)
            modulus = math.gcd(*map(operator.sub, unreduced_values, outputs, strict=True))
            if modulus in valid_moduli:
                yield Term(name, left, right, make_constant(modulus, width))

    zero = make_constant(0, width)
    addend_values = {zero: [0] * len(outputs)} | input_values
    for variable in input_values:
        for addend in addend_values:
            residuals = list(map(operator.sub, outputs, addend_values[addend], strict=True))
            parameters = _fit_linear_congruence(input_values[variable], residuals, valid_moduli)
            if parameters is None:
                continue
            multiplier, increment, modulus_term = (make_constant(value, width) for value in parameters)
            term = Term("mulmod", variable, multiplier, modulus_term)
            for summand in (addend, increment):
                if summand is not zero:
                    term = Term("addmod", term, summand, modulus_term)
            yield term


def _fit_linear_congruence(inputs: list[int], outputs: list[int], valid_moduli: range) -> tuple[int, int, int] | None:
    """Return (A, B, M) such that `outputs = inputs * A + B` modulo M, with A nonzero, or None."""
    deltas = [(x - inputs[0], y - outputs[0]) for x, y in zip(inputs, outputs, strict=True)]
    modulus = math.gcd(*(dx1 * dy2 - dx2 * dy1 for (dx1, dy1), (dx2, dy2) in combinations(deltas, 2)))
    if modulus <= 1 or modulus not in valid_moduli:
        return None
    slopes = (dy * pow(dx, -1, modulus) for dx, dy in deltas if math.gcd(dx, modulus) == 1)
    multiplier = next(slopes, 0) % modulus
    if multiplier == 0:
        return None
    increment = (outputs[0] - multiplier * inputs[0]) % modulus
    return multiplier, increment, modulus
