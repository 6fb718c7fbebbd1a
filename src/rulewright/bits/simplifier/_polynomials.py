"""Polynomials modulo 2^width whose variables are conjunctions (bitwise ands) of atoms.

A conjunction is a bit mask of atom indices, a monomial is a sorted tuple of conjunctions, and `()` is the monomial 1.
Coefficients are nonzero and in the signed range.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import final

type Monomial = tuple[int, ...]
type Polynomial = frozendict[Monomial, int]

ZERO: Polynomial = frozendict()
ALL_ONES: Polynomial = frozendict({(): -1})


@final
class PolynomialRing:
    """Arithmetic on polynomials modulo 2^`width`."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._sign_bit = 1 << (width - 1)
        self._mask = (1 << width) - 1

    def wrap_signed(self, value: int) -> int:
        return ((value + self._sign_bit) & self._mask) - self._sign_bit

    def make_constant(self, value: int) -> Polynomial:
        return self.add_multiple(ZERO, {(): value}, 1)

    def add_multiple(self, left: Polynomial, right: Mapping[Monomial, int], factor: int) -> Polynomial:
        """Return `left + factor * right`."""
        result = dict(left)
        self.accumulate_multiple(result, right, factor)
        return frozendict(result)

    def accumulate_multiple[Key](self, total: dict[Key, int], addend: Mapping[Key, int], factor: int) -> None:
        """Add `factor * addend` to `total` in place, and remove the coefficients that become 0."""
        sign_bit = self._sign_bit
        mask = self._mask
        for key, coefficient in addend.items():
            if value := ((total.get(key, 0) + factor * coefficient + sign_bit) & mask) - sign_bit:
                total[key] = value
            else:
                total.pop(key, None)

    def multiply_polynomials(self, left: Mapping[Monomial, int], right: Mapping[Monomial, int]) -> Polynomial:
        product: dict[Monomial, int] = {}
        for left_monomial, left_coefficient in left.items():
            for right_monomial, right_coefficient in right.items():
                monomial = tuple(sorted(left_monomial + right_monomial))
                product[monomial] = product.get(monomial, 0) + left_coefficient * right_coefficient
        return self.add_multiple(ZERO, product, 1)

    def remove_null_multiples(self, polynomial: Polynomial) -> Polynomial:
        """Reduce coefficients by polynomials that are 0 for every input, such as 2^(width − 1) · x · (x − 1).

        A product of k consecutive integers is divisible by k!, so a coefficient matters only modulo 2^width / k!.
        """
        max_degree = get_degree(polynomial)
        if max_degree < 2 or max(map(abs, polynomial.values())) << max_degree < self._sign_bit:
            return polynomial
        result = dict(polynomial)
        for degree in range(max_degree, 1, -1):
            for monomial, coefficient in [item for item in result.items() if len(item[0]) == degree]:
                modulus = 1 << max(self.width - _count_factorial_twos(monomial), 0)
                if excess := (coefficient + modulus // 2) // modulus * modulus:
                    self.accumulate_multiple(result, self._expand_falling_factorial(monomial), -excess)
        return frozendict(result)

    def divide_polynomials(
        self, dividend: Polynomial, divisor: Polynomial, min_degree: int
    ) -> tuple[Polynomial, Polynomial]:
        """Return a quotient and a remainder. Only monomials of at least `min_degree` contribute to the quotient."""
        leading_monomial = max(divisor, key=_get_sort_key)
        leading_coefficient = divisor[leading_monomial]
        quotient: dict[Monomial, int] = {}
        remainder = dict(dividend)
        while candidates := [
            monomial
            for monomial, coefficient in remainder.items()
            if len(monomial) >= min_degree
            and leading_monomial[-1] in monomial
            and coefficient % leading_coefficient == 0
            and _divide_monomial(monomial, leading_monomial) is not None
        ]:
            monomial = max(candidates, key=_get_sort_key)
            summand = {_divide_monomial(monomial, leading_monomial) or (): remainder[monomial] // leading_coefficient}
            self.accumulate_multiple(quotient, summand, 1)
            self.accumulate_multiple(remainder, self.multiply_polynomials(summand, divisor), -1)
        return frozendict(quotient), frozendict(remainder)

    def _expand_falling_factorial(self, monomial: Monomial) -> Polynomial:
        """Replace each power x^k in `monomial` with x · (x − 1) · … · (x − k + 1)."""
        product = self.make_constant(1)
        for conjunction, exponent in Counter(monomial).items():
            for offset in range(exponent):
                product = self.multiply_polynomials(product, {(conjunction,): 1, (): -offset})
        return product


def get_degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial), default=0)


def get_constant_value(polynomial: Polynomial) -> int | None:
    """Return the signed value of `polynomial`, or None if it has a variable."""
    return polynomial.get((), 0) if len(polynomial) == (() in polynomial) else None


def iterate_set_bits(mask: int) -> Iterator[int]:
    """Yield the indices of the set bits of `mask`, in ascending order."""
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def _get_sort_key(monomial: Monomial) -> tuple[int, Monomial]:
    """The graded lexicographic order, which multiplication preserves."""
    return len(monomial), monomial[::-1]


def _divide_monomial(dividend: Monomial, divisor: Monomial) -> Monomial | None:
    factors = list(dividend)
    for conjunction in divisor:
        if conjunction not in factors:
            return None
        factors.remove(conjunction)
    return tuple(factors)


def _count_factorial_twos(monomial: Monomial) -> int:
    """Return the exponent of 2 in the product of the factorials of the exponents (Legendre's formula)."""
    return sum(exponent - exponent.bit_count() for exponent in Counter(monomial).values())
