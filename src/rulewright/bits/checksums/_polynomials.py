"""Polynomials over GF(2), stored as Python integers in which bit k is the coefficient of x^k."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from rulewright.bits._gf2 import find_combination

REFLECTED_BYTES = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))

_CHUNK_BYTES = 32
_MAX_COFACTOR_DEGREE = 10  # The largest coincidental factor that is removed from a common divisor.
_TRIAL_COUNT = 4


def reflect_bits(value: int, width: int) -> int:
    """Reverse the order of the low `width` bits of `value`, which must have no others."""
    if width <= 8:
        return REFLECTED_BYTES[value] >> (8 - width)
    size = (width + 7) // 8
    return int.from_bytes(value.to_bytes(size).translate(REFLECTED_BYTES), "little") >> (8 * size - width)


def xor_bytes(left: bytes, right: bytes) -> bytes:
    """Return the bitwise xor of `left` and `right`, which must have equal lengths."""
    return (int.from_bytes(left) ^ int.from_bytes(right)).to_bytes(len(left))


def get_degree(polynomial: int) -> int:
    """Return the highest exponent, or −1 for the zero polynomial."""
    return polynomial.bit_length() - 1


def multiply_polynomials(left: int, right: int) -> int:
    """Return the product. The time is proportional to the number of terms in `right`."""
    product = 0
    while right:
        lowest_term = right & -right
        product ^= left << (lowest_term.bit_length() - 1)
        right ^= lowest_term
    return product


def divide_polynomials(dividend: int, divisor: int) -> tuple[int, int]:
    """Return the quotient and the remainder."""
    quotient = 0
    remainder = dividend
    divisor_length = divisor.bit_length()
    while (shift := remainder.bit_length() - divisor_length) >= 0:
        quotient |= 1 << shift
        remainder ^= divisor << shift
    return quotient, remainder


def reduce_polynomial(polynomial: int, modulus: int) -> int:
    """Return the remainder. Horner's rule keeps the operands short, so the time is linear in the degree."""
    if polynomial.bit_length() <= 8 * _CHUNK_BYTES:
        return _reduce_directly(polynomial, modulus)
    coefficients = polynomial.to_bytes(polynomial.bit_length() // 8 + 1)
    remainder = 0
    for offset in range(0, len(coefficients), _CHUNK_BYTES):
        chunk = coefficients[offset : offset + _CHUNK_BYTES]
        remainder = _reduce_directly(remainder << 8 * len(chunk) | int.from_bytes(chunk), modulus)
    return remainder


def _reduce_directly(polynomial: int, modulus: int) -> int:
    modulus_length = modulus.bit_length()
    while (shift := polynomial.bit_length() - modulus_length) >= 0:
        polynomial ^= modulus << shift
    return polynomial


@lru_cache(maxsize=4096)
def compute_power_of_x(exponent: int, modulus: int) -> int:
    """Return x^`exponent` modulo `modulus`."""
    return reduce_polynomial(1 << exponent, modulus)


def multiply_modulo(left: int, right: int, modulus: int) -> int:
    return reduce_polynomial(multiply_polynomials(left, right), modulus)


def compute_polynomial_gcd(left: int, right: int, min_degree: int = 0) -> int:
    """Return the greatest common divisor, or 1 if its degree is less than `min_degree`."""
    if left.bit_length() > 8 * _CHUNK_BYTES >= right.bit_length() > 0:
        left = reduce_polynomial(left, right)
    while (right_length := right.bit_length()) > min_degree:
        while (shift := left.bit_length() - right_length) >= 0:
            left ^= right << shift
        left, right = right, left
    return 1 if right or 0 < left.bit_length() <= min_degree else left


def solve_multiplier(equations: Sequence[tuple[int, int]], modulus: int, bit_count: int | None = None) -> int | None:
    """Return a `k` for which `k * a = b` modulo `modulus` for each `(a, b)` of `equations`, or None.

    `k` has at most `bit_count` bits, which by default is the degree of `modulus`.
    """
    degree = get_degree(modulus)
    columns = [0] * (bit_count or degree)
    target = 0
    for factor, product in equations:
        target = target << degree | product
        for index, column in enumerate(columns):
            factor = reduce_polynomial(factor, modulus)
            columns[index] = column << degree | factor
            factor <<= 1
    return find_combination(columns, target)


def find_common_divisors(multiples: Sequence[int], degree: int) -> list[int]:
    """Return the polynomials of `degree` that divide most of `multiples`, some of which come from corrupt frames.

    Each trial starts from two neighbouring multiples, and succeeds if neither is corrupt.
    """
    stride = max(len(multiples) // _TRIAL_COUNT, 1)
    for index in range(0, max(len(multiples) - 1, 1), stride)[:_TRIAL_COUNT]:
        divisor = compute_polynomial_gcd(multiples[index], multiples[(index + 1) % len(multiples)], degree)
        if divisor > 1 and (divisor := _refine_divisor(divisor, multiples, degree)):
            return list(_enumerate_divisors(divisor, degree))
    return []


def _refine_divisor(divisor: int, multiples: Sequence[int], degree: int) -> int:
    """Reduce `divisor` by each multiple that leaves it at least `degree`. Return 0 if too many don't."""
    allowed_miss_count = len(multiples) * 2 // 5
    for multiple in multiples:
        common_divisor = compute_polynomial_gcd(multiple, divisor, degree)
        if common_divisor > 1:
            divisor = common_divisor
        elif (allowed_miss_count := allowed_miss_count - 1) < 0:
            return 0
    return divisor


def _enumerate_divisors(multiple: int, degree: int) -> Iterator[int]:
    """Yield the divisors of `multiple` that have the given `degree`, by trial division."""
    cofactor_degree = get_degree(multiple) - degree
    trial_degree = min(cofactor_degree, degree)
    if trial_degree > _MAX_COFACTOR_DEGREE:
        return
    for factor in range(1 << trial_degree, 2 << trial_degree):
        if reduce_polynomial(multiple, factor) == 0:
            yield factor if trial_degree == degree else divide_polynomials(multiple, factor)[0]
