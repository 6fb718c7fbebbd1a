"""Description length: the approximate number of bits needed to encode a term.

Of two terms that fit the same rows, the one with the shorter description is more likely to be the true rule.
"""

from functools import lru_cache

from rulewright.bits.formulas._operations import OPERATIONS
from rulewright.bits.formulas._term import Term
from rulewright.bits.formulas._words import make_mask

INPUT_COST = 2  # Bits to refer to an input, or to reuse a subterm.

# The increments of well-known linear congruential generators. A generator's high bits don't determine its increment
# exactly, so these are made cheap enough to win ties.
_KNOWN_INCREMENTS = (12345, 2531011, 1013904223, 1442695040888963407)


def compute_description_length(term: Term, width: int, max_constant_cost: int = 99) -> int:
    """Estimate the size of `term`, counting each shared subterm once.

    Args:
        term: The term to measure.
        width: The number of bits in a word.
        max_constant_cost: An upper limit on the cost of any one constant, in bits.

    Returns:
        The description length in bits.
    """
    # Every reference to a subterm costs INPUT_COST, and the subterm's definition costs the remainder once.
    reference_count = 1
    definition_cost = 0
    for subterm in term.list_subterms():
        reference_count += len(subterm.operands)
        if subterm.operands:
            definition_cost += OPERATIONS[subterm.operator].cost - INPUT_COST
        elif subterm.is_constant:
            definition_cost += min(compute_constant_cost(subterm.value, width), max_constant_cost) - INPUT_COST
    return definition_cost + INPUT_COST * reference_count


@lru_cache(1 << 16)
def compute_constant_cost(value: int, width: int) -> int:
    """Return the description length in bits of an unsigned `value`. Values that are common in programs cost less."""
    mask = make_mask(width)
    max_signed = mask // 2
    # At narrow widths some of these keys coincide, and the later entry applies.
    common_costs = {1: 3, 0: 4, 2: 4, mask: 5, width - 1: 6, width: 6, 8: 6, 16: 6, 255: 7}
    if value in (max_signed, max_signed + 1):
        return 7
    if value in common_costs:
        return common_costs[value]
    if value in _KNOWN_INCREMENTS:
        return 9
    if value < 8:
        return 6
    if value <= 32:
        return 7 if value in (10, 15, 24) else 8
    alternating_bits = mask // 3  # 0x5555…
    if value in (100, 256, 1000, 0xFFFF, mask - 1, alternating_bits, alternating_bits * 2):
        return 9
    return min(_list_encoding_costs(value, width))


def _list_encoding_costs(value: int, width: int) -> list[int]:
    """Return the cost of `value` under each encoding that can express it."""
    mask = make_mask(width)
    complement = mask - value
    decimal_significand = int(str(value).rstrip("0"))
    costs = [
        4 + value.bit_length(),
        7 + complement.bit_length(),
        9 + _strip_trailing_zero_bits(value).bit_length(),
        8 + decimal_significand.bit_length(),
    ]
    if _is_contiguous_mask(value):
        is_single_bit_or_low_mask = _strip_trailing_zero_bits(value) in (1, value)
        costs.append(10 if is_single_bit_or_low_mask else 13)
    if _is_contiguous_mask(complement):
        costs.append(13)
    for period in (4, 8, 16, 32):
        pattern = value & make_mask(period)
        if period < width and value == pattern * (mask // make_mask(period)):
            costs.append(7 + period)
    return costs


def _strip_trailing_zero_bits(value: int) -> int:
    return value // (value & -value)


def _is_contiguous_mask(value: int) -> bool:
    if value == 0:
        return False
    shifted = _strip_trailing_zero_bits(value)
    return shifted & (shifted + 1) == 0


def find_cheapest_constant(lowest: int, highest: int, width: int) -> int:
    """Return the round number in [`lowest`, `highest`] that has the smallest description length."""
    steps: list[int] = [2**exponent for exponent in range(width + 1)]
    steps += [10**exponent for exponent in range(width // 3 + 1)]
    multiples = [highest // step * step for step in steps]
    predecessors_of_multiples = [(highest + 1) // step * step - 1 for step in steps]
    candidates = [*multiples, *predecessors_of_multiples, *_KNOWN_INCREMENTS]
    mask = make_mask(width)
    return min(
        (value for value in candidates if lowest <= value <= highest),
        key=lambda value: compute_constant_cost(value & mask, width),
    )
