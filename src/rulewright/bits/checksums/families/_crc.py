"""Recovering a CRC algebraically.

Let M be a message of n bits, R its checksum, w the width and P the generator polynomial. Over GF(2),

    M x^w + R = init x^n + xorout   (mod P).

The left side is called the codeword. Adding two codewords cancels xorout, and also init if their lengths are equal;
otherwise a third codeword cancels init. The results are multiples of P, so their greatest common divisor reveals it.
Unsent bytes after the message multiply M by a further power of x, and add a constant.
"""

from collections.abc import Iterator, Sequence
from itertools import product

from rulewright.bits.checksums._fields import list_selectors
from rulewright.bits.checksums._layout import Field, Layout
from rulewright.bits.checksums._model import Candidate
from rulewright.bits.checksums._polynomials import (
    compute_polynomial_gcd,
    divide_polynomials,
    find_common_divisors,
    multiply_polynomials,
    reduce_polynomial,
    xor_bytes,
)
from rulewright.bits.checksums._sample import Sample
from rulewright.bits.checksums._units import Units
from rulewright.bits.checksums.families._crc_constants import compute_codewords, fit_constants, fit_table
from rulewright.bits.checksums.families._crc_model import CrcShape, list_catalogue_polynomials

_MAX_MULTIPLE_COUNT = 13
_MIN_MULTIPLE_COUNT = 8  # With fewer pairs of equal length, triples of different lengths are used too.
_LONG_MULTIPLE_BITS = 2048  # The time of a GCD is quadratic, so the catalogue is tried first on longer multiples.
_MAX_LAYOUTS_PER_GROUP = 8
_MAX_GROUP_COUNT = 16
_BIT_ORDERS = ((False, False), (True, True), (False, True), (True, False))
_WORD_UNITS = (Units(32, "little"), Units(16, "little"))


def find_crcs(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the CRCs that fit `sample` with any of `layouts`."""
    width = layouts[0].field.width
    shapes = [CrcShape(width, 0, refin, refout) for refin, refout in _BIT_ORDERS]
    for index, group in enumerate(sample.iterate_until_deadline(sample.group_layouts(layouts)[:_MAX_GROUP_COUNT])):
        # Different orders for input and output are rare, so they are tried only on the most likely ranges.
        has_mixed_orders = index < 2 and (width == 12 or len(layouts) > 8)
        for shape in _find_shapes(sample, group[0], shapes if has_mixed_orders else shapes[:2], None, 0):
            for layout in group[:_MAX_LAYOUTS_PER_GROUP]:
                yield from fit_constants(sample, layout, shape, 0)
            if len(sample.identifiers) > 1:
                yield from fit_table(sample, group[0], shape, None, 0)

    for units, layout in product(_WORD_UNITS, layouts[:6]):
        if width in (units.width, 32) and len(layouts) >= 8 and _is_word_aligned(sample, layout, units):
            for shape in _find_shapes(sample, layout, [CrcShape(width, 0, False, False, units)], None, 0):
                yield from fit_constants(sample, layout, shape, 0)


def find_keyed_crcs(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the CRCs whose unsent bytes depend on a counter, a message type or the identifier."""
    field = layouts[0].field
    if field.width not in (8, 16, 32):
        return
    shapes = [CrcShape(field.width, 0, is_reflected, is_reflected) for is_reflected in (False, True)]
    selectors = [*([None] if len(sample.identifiers) > 1 else []), *list_selectors(sample, field)]
    groups = sample.group_layouts(layouts)[:3]
    for selector, group, suffix_size in sample.iterate_until_deadline(list(product(selectors, groups, (1, 0, 2)))):
        if len(sample.get_pairs(selector)) >= 4:
            for shape in _find_shapes(sample, group[0], shapes, selector, suffix_size):
                for layout in group[:3]:
                    yield from fit_table(sample, layout, shape, selector, suffix_size)


def _is_word_aligned(sample: Sample, layout: Layout, units: Units) -> bool:
    partial_count = sum(len(message) % units.size != 0 for message in sample.extract_messages(layout))
    return partial_count <= sample.max_miss_count


def _find_shapes(
    sample: Sample, layout: Layout, shapes: Sequence[CrcShape], selector: Field | None, suffix_size: int
) -> Iterator[CrcShape]:
    """Yield each of `shapes` with each polynomial that divides most differences of its codewords."""
    messages = sample.extract_messages(layout)
    values = sample.get_values(layout.field)
    pairs = sample.get_pairs(selector)[:_MAX_MULTIPLE_COUNT]
    # The codeword is linear, so that of a pair's difference is the difference of the pair's codewords.
    differences = [xor_bytes(messages[left], messages[right]) for left, right in pairs]
    value_differences = [values[left] ^ values[right] for left, right in pairs]
    needs_triples = len(pairs) < _MIN_MULTIPLE_COUNT and selector is None and not sample.has_fixed_length
    for shape in sample.iterate_until_deadline(shapes):
        multiples = compute_codewords(differences, value_differences, shape, suffix_size)
        if needs_triples:
            codewords = compute_codewords(messages, values, shape, suffix_size)
            multiples += _combine_lengths({8 * len(messages[index]): codewords[index] for index in sample.order})
        for polynomial in _find_polynomials([multiple for multiple in multiples if multiple], shape.width):
            # With x^w + 1, a CRC is an xor of words.
            if (poly := polynomial ^ 1 << shape.width) > 1 or (poly and shape.width not in (4, 8, 16, 32)):
                yield shape._replace(poly=poly)


def _find_polynomials(multiples: list[int], width: int) -> list[int]:
    distinct_multiples = list(dict.fromkeys(multiples))[:_MAX_MULTIPLE_COUNT]
    is_long = any(multiple.bit_length() > _LONG_MULTIPLE_BITS for multiple in distinct_multiples[:4])
    if len(distinct_multiples) < 4 or is_long:
        polynomials = [
            polynomial
            for polynomial in list_catalogue_polynomials(width)
            if 2 * sum(reduce_polynomial(multiple, polynomial) != 0 for multiple in multiples[:4]) <= len(multiples[:4])
        ]
        if polynomials or len(distinct_multiples) < 2:
            return polynomials
    return find_common_divisors(distinct_multiples, width)


def _combine_lengths(codewords_by_length: dict[int, int]) -> list[int]:
    """Return multiples of P from codewords of different lengths in bits."""
    # For lengths n0 < n1 < n2, c0 + c1 = init x^n0 (x^(n1 - n0) + 1), and likewise for c0 + c2. Multiplying each sum
    # by the other's factor makes them equal modulo P. Dividing the factors by their GCD first keeps the degree low.
    items = sorted(codewords_by_length.items())[: _MAX_MULTIPLE_COUNT + 2]
    multiples = []
    for (n0, c0), (n1, c1), (n2, c2) in zip(items, items[1:], items[2:], strict=False):
        factor1 = (1 << (n1 - n0)) | 1
        factor2 = (1 << (n2 - n0)) | 1
        common_factor = compute_polynomial_gcd(factor1, factor2)
        cofactor1, _ = divide_polynomials(factor1, common_factor)
        cofactor2, _ = divide_polynomials(factor2, common_factor)
        multiples.append(multiply_polynomials(c0 ^ c1, cofactor2) ^ multiply_polynomials(c0 ^ c2, cofactor1))
    return multiples
