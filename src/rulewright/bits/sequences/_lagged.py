"""Lagged Fibonacci generators, whose order is too high for a general recurrence but which have only two terms."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rulewright.bits._gf2_span import Span
from rulewright.bits.sequences._generator import Candidate, SequenceGenerator, iterate_recurrence
from rulewright.bits.sequences._recurrences import make_recurrence_candidate

_MAX_LAG = 1279
_VOTING_VALUE_COUNT = 24
_MIN_DISTINCT_VALUES = 8  # With fewer, almost every pair of lags gets a vote.
_SIGN_PAIRS = ((1, 1), (1, -1), (-1, 1))

_GLIBC_SHORT_LAG = 3
_GLIBC_LONG_LAG = 31
_GLIBC_OUTPUT_MODULUS = 1 << 31
_MAX_GLIBC_VALUES = 2000
_MAX_FREE_BITS = 8

type _LaggedTerms = tuple[tuple[int, int], tuple[int, int]]  # Each term's lag and sign.


def fit_lagged_fibonacci(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield `x[n] = (±x[n-j] ± x[n-k]) mod m`. About half of such sums don't wrap, and those vote for the lags."""
    recent_values = values[-_MAX_LAG - _VOTING_VALUE_COUNT :]
    if len(set(recent_values)) < _MIN_DISTINCT_VALUES:
        return
    for terms, _ in _count_votes(recent_values).most_common(1):
        (short_lag, short_sign), (long_lag, long_sign) = terms
        residuals = (
            values[index] - short_sign * values[index - short_lag] - long_sign * values[index - long_lag]
            for index in range(long_lag, len(values))
        )
        modulus = math.gcd(*residuals)
        if modulus > max(values):
            yield make_recurrence_candidate(values, dict(terms), modulus)


def _count_votes(values: Sequence[int]) -> Counter[_LaggedTerms]:
    indices_by_value = defaultdict(list)
    for index, value in enumerate(values):
        indices_by_value[value].append(index)
    votes: Counter[_LaggedTerms] = Counter()
    for index in range(len(values))[-_VOTING_VALUE_COUNT:]:
        for short_sign, long_sign in _SIGN_PAIRS:
            votes.update(
                ((index - short_index, short_sign), (index - long_index, long_sign))
                for long_index in range(index)
                for short_index in indices_by_value.get(
                    short_sign * (values[index] - long_sign * values[long_index]), ()
                )
                if long_index < short_index < index
            )
    return votes


def fit_glibc_random(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield the states of glibc's `random`, which drops the lowest bit of a 32-bit lagged Fibonacci generator.

    The dropped bits form a shift register, and each carry into an output shows that two of them are 1.
    """
    values = values[:_MAX_GLIBC_VALUES]
    carries = [
        (value - short_value - long_value) % _GLIBC_OUTPUT_MODULUS
        for value, short_value, long_value in zip(
            values[_GLIBC_LONG_LAG:], values[_GLIBC_LONG_LAG - _GLIBC_SHORT_LAG :], values, strict=False
        )
    ]
    if set(carries) != {0, 1}:
        return
    generator = SequenceGenerator(
        "truncated linear recurrence",
        f"s[n] = (s[n-{_GLIBC_SHORT_LAG}] + s[n-{_GLIBC_LONG_LAG}]) mod 2^32; x[n] = s[n] >> 1",
        {"lags": [_GLIBC_SHORT_LAG, _GLIBC_LONG_LAG], "coefficients": [1, 1], "modulus": 1 << 32, "shift": 1},
        name="glibc rand and random",
    )
    for low_bits in _solve_dropped_bits(carries):
        states = [value << 1 | low_bits >> index & 1 for index, value in enumerate(values[:_GLIBC_LONG_LAG])]
        all_states = iterate_recurrence(states, lambda history: (history[0] + history[-_GLIBC_SHORT_LAG]) % (1 << 32))
        yield Candidate(generator, (state >> 1 for state in all_states))


def _solve_dropped_bits(carries: Sequence[int]) -> list[int]:
    """Return each mask of the first 31 dropped bits that gives every carry, or nothing if there are too many."""
    # Bit i of a mask says whether the dropped bit depends on dropped bit i.
    masks = [1 << index for index in range(_GLIBC_LONG_LAG)]
    set_bit_masks: list[int] = []
    for carry in carries:
        operand_masks = (masks[-_GLIBC_LONG_LAG], masks[-_GLIBC_SHORT_LAG])
        set_bit_masks += operand_masks * carry
        masks.append(operand_masks[0] ^ operand_masks[1])

    span = Span()
    free_combinations = []
    for index in range(_GLIBC_LONG_LAG):
        column = sum((mask >> index & 1) << row for row, mask in enumerate(set_bit_masks))
        if (combination := span.append_vector(column)) is not None:
            free_combinations.append(combination | 1 << index)
    solution = span.append_vector((1 << len(set_bit_masks)) - 1)
    if solution is None or len(free_combinations) > _MAX_FREE_BITS:
        return []
    solutions = [solution]
    for combination in free_combinations:
        solutions += [other ^ combination for other in solutions]
    return solutions
