"""Hash keys for the value vectors of terms, and an open-addressing table from keys to term indices.

A table is an int64 array whose length is a power of two. An empty slot is 0. A used slot holds the high 32 bits of
the key in its high half, and the term index plus 1 in its low half.
"""

from typing import Any

from rulewright.native.jit import count_trailing_zeros, jit

_GOLDEN_RATIO_MULTIPLIER = 0x9E3779B97F4A7C15 - 2**64  # as a signed 64-bit integer
_LOW_32_BITS = 2**32 - 1
_LOW_33_BITS = 2**33 - 1


@jit
def find_slot(table: Any, key: int, slot: int) -> int:
    """Return the first slot, probing linearly from `slot`, that is empty or holds `key`."""
    while True:
        slot &= len(table) - 1
        if table[slot] == 0 or (table[slot] ^ key) >> 32 == 0:
            return slot
        slot += 1


@jit
def get_slot_term(table: Any, slot: int) -> int:
    """Return the term index in `slot`, or -1 if the slot is empty."""
    return int(table[slot] & _LOW_32_BITS) - 1


@jit
def find_term(table: Any, key: int) -> int:
    """Return the first term index stored under `key`, or -1."""
    return get_slot_term(table, find_slot(table, key, key))


@jit
def insert_term(table: Any, key: int, term: int, max_terms_per_key: int) -> bool:
    """Store `term` unless `key` already has `max_terms_per_key` terms. Return whether it was stored."""
    slot = key
    for _ in range(max_terms_per_key):
        slot = find_slot(table, key, slot)
        if table[slot] == 0:
            table[slot] = (key & ~_LOW_32_BITS) | (term + 1)
            return True
        slot += 1
    return False


@jit
def hash_row(words: Any, row: int, multipliers: Any) -> int:
    """Hash `words[row]`, with one odd multiplier per 64-bit word."""
    key = 0
    for column in range(words.shape[1]):
        word = words[row, column]
        key += (word ^ ((word >> 31) & _LOW_33_BITS)) * multipliers[column]
    return _mix_bits(key)


@jit
def get_key_lane_count(width: int) -> int:
    """Return the number of lanes in an affine or xor key. Narrow words need more lanes to avoid collisions."""
    return 6 if width >= 24 else 12


@jit
def compute_xor_key(values: Any, row: int, width: int) -> int:
    """Hash `values[row]` so that `x` and `x ^ constant` have the same key."""
    key = 1
    for lane in range(1, get_key_lane_count(width)):
        key = _mix_bits(key + (values[row, lane] ^ values[row, 0]))
    return key


@jit
def compute_affine_key(values: Any, row: int, known_bit_count: int, width: int) -> int:
    """Hash `values[row]` so that `x` and `x * scale + offset` have the same key.

    Only the low `known_bit_count` bits of each lane are valid. Returns 0 if that is too few.
    """
    # Subtracting lane 0 cancels the offset.
    origin = values[row, 0]
    difference_bits = 0
    for lane in range(1, get_key_lane_count(width)):
        difference_bits |= values[row, lane] - origin

    # Removing the common trailing zeros cancels the power of two in the scale. That loses high bits, so the key
    # uses only half of the width.
    zero_count = count_trailing_zeros(difference_bits)
    key_bit_count = width // 2
    if zero_count + key_bit_count > known_bit_count:
        return 0

    # Dividing by the first odd difference cancels the odd part of the scale.
    pivot_lane = 1
    while ((values[row, pivot_lane] - origin) >> zero_count) & 1 == 0:
        pivot_lane += 1
    pivot_inverse = invert_odd((values[row, pivot_lane] - origin) >> zero_count)
    key = 1
    for lane in range(1, get_key_lane_count(width)):
        normalized = ((values[row, lane] - origin) >> zero_count) * pivot_inverse
        key = (key + (normalized & ((1 << key_bit_count) - 1))) * _GOLDEN_RATIO_MULTIPLIER
    return _mix_bits(key)


@jit
def invert_odd(value: int) -> int:
    """Return the inverse of an odd `value` modulo 2^64."""
    # The initial guess has 5 correct bits, and each Newton iteration doubles that.
    inverse = (3 * value) ^ 2
    for _ in range(4):
        inverse *= 2 - value * inverse
    return inverse


@jit
def _mix_bits(key: int) -> int:
    key = (key ^ ((key >> 32) & _LOW_32_BITS)) * _GOLDEN_RATIO_MULTIPLIER
    return key ^ ((key >> 32) & _LOW_32_BITS)
