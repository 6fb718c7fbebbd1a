"""The normal form of a term: a polynomial that has the term's value on every input.

Two terms with the same normal form are therefore equal. The converse holds for linear MBA expressions, but not always.

Sums and products are polynomial arithmetic. A bitwise function of atoms is a multilinear polynomial in their bits, such
as x + y − xy for or. Summing that over all bit positions gives the identity on words x | y = x + y − (x & y). An atom
is an input, an operation outside this algebra (opaque), or a polynomial under a bitwise operation (compound).
"""

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import final

import numpy as np

from rulewright.bits.formulas import Term, evaluate_term, make_constant
from rulewright.bits.simplifier._polynomials import (
    ALL_ONES,
    ZERO,
    Monomial,
    Polynomial,
    PolynomialRing,
    get_constant_value,
    get_degree,
)

# Maps conjunctions to coefficients, where the empty conjunction 0 is a word of all ones.
type BitPolynomial = dict[int, int]

MAX_BITWISE_ATOMS = 9

# An operation whose result could exceed these limits is opaque.
_MAX_MONOMIALS = 2000
_MAX_PRODUCT_PAIRS = 20_000
_MAX_DEGREE = 16

# The coefficients of a, b and a & b in each operation.
_BITWISE_COEFFICIENTS = {"and": (0, 0, 1), "or": (1, 1, -1), "xor": (1, 1, -2)}


@final
class Normalizer:
    """Computes normal forms, and owns the atoms to which they refer.

    Attributes:
        ring: The arithmetic on normal forms.
        atoms: The normal form of each atom. That of a compound atom refers only to earlier atoms.
        compound_mask: The compound atoms, as a bit mask. In a normal form, they occur only in larger conjunctions.
    """

    def __init__(self, width: int) -> None:
        self.ring = PolynomialRing(width)
        self.atoms: list[Polynomial] = []
        self.compound_mask = 0
        self._opaque_atoms: dict[tuple[object, ...], Polynomial] = {}
        self._bit_polynomials: dict[Polynomial, BitPolynomial] = {}

    def normalize_input(self, index: int) -> Polynomial:
        return self._get_opaque_atom((index,))

    def normalize_operation(self, operator: str, operands: list[Polynomial]) -> Polynomial:
        """Return the normal form of `operator` applied to terms with the normal forms `operands`."""
        result = self._apply_operation(operator, operands)
        if result is None or len(result) > _MAX_MONOMIALS:
            return self._get_opaque_atom((operator, *operands))
        return self.ring.remove_null_multiples(result)

    def has_compound_atom(self, polynomial: Polynomial) -> bool:
        return any(conjunction & self.compound_mask for monomial in polynomial for conjunction in monomial)

    def find_bit_polynomial(self, polynomial: Polynomial) -> BitPolynomial | None:
        """Return `polynomial` as a bitwise function of atoms, or None if it is not known to be one."""
        if polynomial not in self._bit_polynomials:
            bit_polynomial = self._recognize_bitwise(polynomial, {})
            if bit_polynomial is None:
                return None
            self._register_bitwise(polynomial, bit_polynomial)
        return self._bit_polynomials[polynomial]

    def expand_bit_polynomial(self, bit_polynomial: Mapping[int, int]) -> Polynomial:
        """Return the normal form of a linear combination of conjunctions."""
        result: dict[Monomial, int] = {}
        for conjunction, coefficient in bit_polynomial.items():
            summand: Mapping[Monomial, int]
            if conjunction.bit_count() > 1:
                summand = {(conjunction,): 1}
            else:
                summand = self.atoms[conjunction.bit_length() - 1] if conjunction else ALL_ONES
            self.ring.accumulate_multiple(result, summand, coefficient)
        return frozendict(result)

    def _apply_operation(self, operator: str, operands: list[Polynomial]) -> Polynomial | None:
        ring = self.ring
        left = operands[0]
        right = operands[-1]
        match operator:
            case "add" | "sub":
                return ring.add_multiple(left, right, 1 if operator == "add" else -1)
            case "neg" | "not":
                return ring.add_multiple(ZERO if operator == "neg" else ALL_ONES, left, -1)
            case "mul":
                return self._multiply_bounded(left, right)
        values = [get_constant_value(operand) for operand in operands]
        if None not in values:
            term = Term(operator, *(make_constant(value or 0, ring.width) for value in values))
            return ring.make_constant(int(evaluate_term(term, np.zeros((0, 1)), ring.width)[0]))
        match operator, values:
            case "and" | "or" | "xor", _:
                return self._apply_bitwise(operator, left, right)
            case "shl", [_, int(amount)]:
                return ring.add_multiple(ZERO, left, 1 << amount) if 0 <= amount < ring.width else ZERO
            case "pow", [_, int(exponent)] if 0 <= exponent <= _MAX_DEGREE:
                power: Polynomial | None = ring.make_constant(1)
                for _ in range(exponent):
                    power = power and self._multiply_bounded(power, left)
                return power
            case "if", [int(condition), _, _]:
                return operands[1] if condition else right
        return None

    def _multiply_bounded(self, left: Polynomial, right: Polynomial) -> Polynomial | None:
        if len(left) * len(right) > _MAX_PRODUCT_PAIRS or get_degree(left) + get_degree(right) > _MAX_DEGREE:
            return None
        return self.ring.multiply_polynomials(left, right)

    def _apply_bitwise(self, operator: str, left: Polynomial, right: Polynomial) -> Polynomial | None:
        left_bits = self._convert_to_bitwise(left)
        right_bits = self._convert_to_bitwise(right)
        if reduce(or_, [*left_bits, *right_bits], 0).bit_count() > MAX_BITWISE_ATOMS:
            return None
        result: BitPolynomial = {}
        summands = (left_bits, right_bits, _multiply_bits(left_bits, right_bits))
        for summand, coefficient in zip(summands, _BITWISE_COEFFICIENTS[operator], strict=True):
            if coefficient:
                self.ring.accumulate_multiple(result, summand, coefficient)
        polynomial = self.expand_bit_polynomial(result)
        self._register_bitwise(polynomial, result)
        return polynomial

    def _convert_to_bitwise(self, polynomial: Polynomial) -> BitPolynomial:
        """Return `polynomial` as a bitwise function, making it a compound atom if necessary."""
        bit_polynomial = self.find_bit_polynomial(polynomial)
        if bit_polynomial is None:
            atom_mask = 1 << len(self.atoms)
            self.atoms.append(polynomial)
            self.compound_mask |= atom_mask
            bit_polynomial = {atom_mask: 1}
            self._register_bitwise(polynomial, bit_polynomial)
        return bit_polynomial

    def _register_bitwise(self, polynomial: Polynomial, bit_polynomial: BitPolynomial) -> None:
        """Record the first representation of `polynomial` and of its complement, so that all uses of them agree."""
        if polynomial not in self._bit_polynomials:
            complement = {0: 1}
            self.ring.accumulate_multiple(complement, bit_polynomial, -1)
            self._bit_polynomials[polynomial] = bit_polynomial
            self._bit_polynomials[self.ring.add_multiple(ALL_ONES, polynomial, -1)] = complement

    def _recognize_bitwise(self, remainder: Polynomial, singletons: BitPolynomial) -> BitPolynomial | None:
        """Search for the coefficient of each compound atom on its own, which the normal form has expanded.

        Args:
            remainder: The polynomial, minus the expansions of `singletons`.
            singletons: The coefficients that have been chosen. Later atoms are chosen first.
        """
        atom_mask = reduce(or_, (monomial[0] for monomial in remainder if len(monomial) == 1), 0)
        pending_mask = atom_mask & self.compound_mask & (min(singletons, default=0) - 1)
        if not pending_mask:
            return self._check_bitwise(remainder, singletons) if atom_mask.bit_count() <= MAX_BITWISE_ATOMS else None
        if len(singletons) == MAX_BITWISE_ATOMS:
            return None
        index = pending_mask.bit_length() - 1
        pair_coefficients = [
            coefficient
            for monomial, coefficient in remainder.items()
            if len(monomial) == 1 and monomial[0] >> index & 1 and monomial[0].bit_count() == 2
        ]
        # Setting a bit changes a Boolean function by at most 1, and at 0 all such changes have the same sign.
        for coefficient in (0, 1, -1):
            if -coefficient in singletons.values() and coefficient != 0:
                continue
            if all(abs(coefficient + pair_coefficient) <= 1 for pair_coefficient in pair_coefficients):
                next_remainder = self.ring.add_multiple(remainder, self.atoms[index], -coefficient)
                result = self._recognize_bitwise(next_remainder, singletons | {1 << index: coefficient})
                if result is not None:
                    return result
        return None

    def _check_bitwise(self, remainder: Polynomial, singletons: BitPolynomial) -> BitPolynomial | None:
        """Return `remainder + singletons` if it is 0 or 1 for all bits, which is when it equals its own square."""
        if remainder.get((), 0) not in (0, -1) or get_degree(remainder) > 1:
            return None
        candidate = {monomial[0] if monomial else 0: value if monomial else 1 for monomial, value in remainder.items()}
        self.ring.accumulate_multiple(candidate, singletons, 1)
        if any(
            abs(value) > 1 << conjunction.bit_count() >> 1 for conjunction, value in candidate.items() if conjunction
        ):
            return None
        difference = dict(candidate)
        self.ring.accumulate_multiple(difference, _multiply_bits(candidate, candidate), -1)
        return None if difference else candidate

    def _get_opaque_atom(self, key: tuple[object, ...]) -> Polynomial:
        if key not in self._opaque_atoms:
            self._opaque_atoms[key] = frozendict({(1 << len(self.atoms),): 1})
            self.atoms.append(self._opaque_atoms[key])
        return self._opaque_atoms[key]


def _multiply_bits(left: BitPolynomial, right: BitPolynomial) -> BitPolynomial:
    """Multiply at each bit position, where x · x = x. The coefficients are not reduced."""
    product: BitPolynomial = {}
    for left_conjunction, left_coefficient in left.items():
        for right_conjunction, right_coefficient in right.items():
            conjunction = left_conjunction | right_conjunction
            product[conjunction] = product.get(conjunction, 0) + left_coefficient * right_coefficient
    return product
