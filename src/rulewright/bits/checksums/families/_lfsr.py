"""Recovering LFSR digests, which xor together one state of a shift register for each set bit of the message.

The states are K, K x, K x^2, ... modulo a polynomial P, so the digest of a message M is R = K M + xorout. For two
differences between frames, R1 M2 + R2 M1 cancels the key K and is a multiple of P. A CRC that is followed by k unsent
bytes is the special case K = x^(w + 8k).
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

from rulewright.bits.checksums._checksum import Checksum, compute_constant_cost
from rulewright.bits.checksums._layout import Layout
from rulewright.bits.checksums._model import Candidate, FrameChecksum
from rulewright.bits.checksums._polynomials import (
    REFLECTED_BYTES,
    compute_power_of_x,
    find_common_divisors,
    multiply_modulo,
    multiply_polynomials,
    reduce_polynomial,
    reflect_bits,
    solve_multiplier,
    xor_bytes,
)
from rulewright.bits.checksums._sample import Sample
from rulewright.bits.checksums._units import Units
from rulewright.bits.checksums.families._crc_constants import fit_constants
from rulewright.bits.checksums.families._crc_model import CrcShape

_MIN_DIGEST_WIDTH = 4  # A formula has at least this many bits.
_MAX_SUFFIX_BYTES = 8
_MAX_MESSAGE_BYTES = 256
_MAX_MULTIPLE_COUNT = 13
_MAX_POLYNOMIAL_COUNT = 4
_MAX_GROUP_COUNT = 6
_MAX_LAYOUTS_PER_GROUP = 6


class _Direction(NamedTuple):
    """The order in which the bits of a message receive the successive keys, and the direction in which keys shift."""

    is_first_byte_first: bool
    is_high_bit_first: bool
    shifts_right: bool

    def to_polynomial(self, message: bytes) -> int:
        """Return M, in which the bit that receives the first key is the constant term."""
        ordered_bits = message.translate(REFLECTED_BYTES) if self.is_high_bit_first else message
        return int.from_bytes(ordered_bits, "little" if self.is_first_byte_first else "big")

    def orient_value(self, value: int, width: int) -> int:
        return reflect_bits(value, width) if self.shifts_right else value


# Reversing all three directions gives the same digest on one length, so the first four suffice there. The first three
# are rtl_433's lfsr_digest8, lfsr_digest8_reflect and lfsr_digest8_reverse, and the second and third include the CRCs.
_DIRECTIONS = [
    _Direction(*(bit == "1" for bit in code)) for code in ("111", "000", "011", "001", "110", "101", "100", "010")
]
_FIXED_LENGTH_DIRECTIONS = [*_DIRECTIONS[:4], _DIRECTIONS[5]]


def find_lfsr_digests(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the digests, and the CRCs with an unsent suffix, that fit `sample` with any of `layouts`."""
    width = layouts[0].field.width
    pairs = sample.get_pairs()
    if len(pairs) < 3 or sample.min_length > _MAX_MESSAGE_BYTES:
        return
    values = sample.get_values(layouts[0].field)
    for group in sample.iterate_until_deadline(sample.group_layouts(layouts)[:_MAX_GROUP_COUNT]):
        messages = sample.extract_messages(group[0])
        changes = [(xor_bytes(messages[left], messages[right]), values[left] ^ values[right]) for left, right in pairs]
        for direction in _FIXED_LENGTH_DIRECTIONS if sample.has_fixed_length else _DIRECTIONS:
            differences = [
                (direction.to_polynomial(message), direction.orient_value(value, width)) for message, value in changes
            ]
            for modulus in _find_polynomials(differences, width)[:_MAX_POLYNOMIAL_COUNT]:
                yield from _fit_crcs(sample, group, direction, modulus, differences)
                for layout in group[:_MAX_LAYOUTS_PER_GROUP] if width >= _MIN_DIGEST_WIDTH else ():
                    yield from _fit_digest(sample, layout, direction, modulus)


def _find_polynomials(differences: list[tuple[int, int]], width: int) -> list[int]:
    changed_bits = reduce(or_, (message for message, _ in differences))
    shift = max((changed_bits & -changed_bits).bit_length() - 1, 0)  # A common power of x is a part of the key.
    # A multiple depends on three successive frames. With a stride of 3, a corrupt frame affects only one multiple.
    stride = min(max(len(differences) // (_MAX_MULTIPLE_COUNT - 2), 1), 3)
    adjacent_differences = list(pairwise(dict.fromkeys(differences)))[::stride]
    multiples = [
        multiply_polynomials(message1 >> shift, value2) ^ multiply_polynomials(message2 >> shift, value1)
        for (message1, value1), (message2, value2) in adjacent_differences[:_MAX_MULTIPLE_COUNT]
    ]
    multiples = [multiple for multiple in multiples if multiple]
    divisors = find_common_divisors(multiples, width) if len(multiples) > 1 else []
    # With x^w + 1, a digest is an xor of rotated words.
    return sorted((divisor for divisor in divisors if divisor > (1 << width) + 1), key=lambda divisor: divisor % 2 == 0)


def _fit_crcs(
    sample: Sample, layouts: Sequence[Layout], direction: _Direction, modulus: int, differences: list[tuple[int, int]]
) -> Iterator[Candidate]:
    if direction.is_first_byte_first or direction.is_high_bit_first != direction.shifts_right:
        return
    width = layouts[0].field.width
    shape = CrcShape(width, modulus ^ 1 << width, direction.shifts_right, direction.shifts_right)
    for suffix_size in range(1, _MAX_SUFFIX_BYTES + 1):
        key = compute_power_of_x(width + 8 * suffix_size, modulus)
        match_count = sum(multiply_modulo(message, key, modulus) == value for message, value in differences)
        if 2 * match_count > len(differences) and shape.poly > 1:
            for layout in layouts[:_MAX_LAYOUTS_PER_GROUP]:
                yield from fit_constants(sample, layout, shape, suffix_size)
            return


def _fit_digest(sample: Sample, layout: Layout, direction: _Direction, modulus: int) -> Iterator[Candidate]:
    width = layout.field.width
    messages = [reduce_polynomial(direction.to_polynomial(data), modulus) for data in sample.extract_messages(layout)]
    values = [direction.orient_value(value, width) for value in sample.get_values(layout.field)]
    equations = [(messages[left] ^ messages[right], values[left] ^ values[right]) for left, right in sample.get_pairs()]
    for first in range(0, len(equations), 4):
        key = solve_multiplier(equations[first : first + 4], modulus)
        if not key:
            continue
        residues = [
            multiply_modulo(message, key, modulus) ^ value for message, value in zip(messages, values, strict=True)
        ]
        if mode := sample.find_mode(residues):
            constants = (direction.orient_value(value, width) for value in (modulus ^ 1 << width, key, mode[0]))
            yield Candidate(FrameChecksum(layout, _build_digest(direction, width, *constants)), mode[1])
            return


def _build_digest(direction: _Direction, width: int, generator: int, key: int, xorout: int) -> Checksum:
    """Horner's rule needs no second register for the key, and starts at the bit that receives the last key."""
    is_high_bit_first = direction.is_high_bit_first == direction.is_first_byte_first
    is_invertible = direction.orient_value(generator, width) % 2 == 1
    direction_cost = _DIRECTIONS.index(direction) / 2 + (0 if is_invertible else 4)
    return Checksum(
        kind="LFSR digest",
        name=f"{width}-bit LFSR digest with generator {generator:#x} and key {key:#x}",
        parameters={
            "width": width,
            "generator": generator,
            "key": key,
            "shift": "right" if direction.shifts_right else "left",
            "bytes": "first-to-last" if direction.is_first_byte_first else "last-to-first",
            "bits": "high-first" if direction.is_high_bit_first else "low-first",
            "xorout": xorout,
        },
        description_length=7 + 2 * width + direction_cost + compute_constant_cost(xorout, 1 << width),
        is_standard=False,
        width=width,
        state_width=width,
        start=0,
        step_text=f"{'crcr' if direction.shifts_right else 'crcl'}(h, {generator}, 1) ^ (unit ? {key} : 0)",
        finish_texts=(f"h ^ {xorout}",) if xorout else (),
        units=Units(1, "big" if is_high_bit_first else "little", is_reversed=direction.is_first_byte_first),
    )
