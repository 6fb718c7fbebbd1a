"""The kernel that searches for the low bits of a hash finaliser's first factor."""

from typing import Any

from rulewright.native.jit import atomic_load, jit


@jit
def scan_factors(
    addends: Any,
    multiplicands: Any,
    bit: int,
    factor_limit: int,
    patterns: Any,
    prefix_filter: Any,
    matches: Any,
    cancel_flag_address: int,
) -> int:
    """Find odd factors for which bit `bit` of `addends + factor * multiplicands` forms one of `patterns`.

    Args:
        addends: (32,).
        multiplicands: (32,).
        bit: The index of the bit to test.
        factor_limit: The exclusive upper bound of the factors.
        patterns: (patterns,). One bit per row, complemented if necessary to make the first row's bit 0.
        prefix_filter: (2^16,). Nonzero at the high 16 bits of each pattern.
        matches: Output, (capacity, 2). A factor and the index of its pattern.
        cancel_flag_address: The kernel returns early once the int64 at this address is nonzero.

    Returns:
        The number of matches.
    """
    match_count = 0
    for factor in range(1, factor_limit, 2):
        # Gather the tested bit of every row, and normalize it like `patterns`.
        pattern = 0
        for row in range(32):
            product = addends[row] + factor * multiplicands[row]
            pattern |= ((product >> bit) & 1) << row
        pattern ^= -(pattern & 1) & 0xFFFFFFFF

        # The filter rejects almost every factor with one memory access.
        if not prefix_filter[pattern >> 16]:
            continue
        for pattern_index in range(len(patterns)):
            if patterns[pattern_index] == pattern and match_count < len(matches):
                matches[match_count, 0] = factor
                matches[match_count, 1] = pattern_index
                match_count += 1
        if match_count == len(matches) or atomic_load(cancel_flag_address):
            break
    return match_count
