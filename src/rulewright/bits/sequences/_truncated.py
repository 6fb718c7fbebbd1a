"""Truncated linear congruential generators, by lattice reduction (Stern, 1987; Frieze and others, 1988).

1. Differences of states form a geometric progression modulo m. A short integer combination of windows of output
   differences that nearly vanishes also vanishes on the states. Its coefficients are then a polynomial with the root a.
2. The resultants of those polynomials are multiples of m, and their derivatives give a.
3. The first difference of states is a closest-vector problem.
4. The outputs confine the first state to an interval, in which each value has its own increment. Unless one of those
   increments is a common one, both ends of the interval are candidates too, and predictions are sure where they agree.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, starmap

from rulewright.bits._lattice import (
    Matrix,
    compute_resultant,
    concatenate_columns,
    find_closest_vector,
    make_identity,
    reduce_basis,
    solve_modular_equations,
    wrap_signed,
)
from rulewright.bits.sequences._congruential import (
    KNOWN_GENERATORS,
    Truncation,
    iterate_states,
    make_congruential_candidate,
)
from rulewright.bits.sequences._generator import Candidate

_DIFFERENCE_COUNTS = (36, 48, 72, 108)  # Larger lattices are slower, but need fewer of the state's bits.
_MAX_LATTICE_BITS = 1800  # Wide outputs need no large lattice, unless the state has hundreds of bits.
_MIN_DIFFERENCE_COUNT = 12
_MAX_DIFFERENCES_FOR_DIVISOR = 48  # That lattice has a third more rows, and larger entries.
_MIN_OUTPUT_BITS = 4
_MAX_OUTPUT_BITS = 256
_MAX_POLYNOMIAL_COUNT = 12
_MAX_COMMON_FACTOR = 64  # of the modulus and all differences of states, which hides it from the resultants
_MAX_RANGE_GAPS = 16  # by which the range of outputs may exceed the largest one, in mean gaps
_REDUNDANCY_FACTOR = 2  # The closest-vector problem gets this many times the bits of the state.
_COMMON_INCREMENTS = sorted({known.increment for known in KNOWN_GENERATORS})
_MAX_COINCIDENCE_PROBABILITY = 2**-10


def fit_known_congruential(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield the well-known generators, which need only enough outputs to determine their state."""
    if max(values).bit_length() < _MIN_OUTPUT_BITS:
        return
    for _, multiplier, increment, modulus in KNOWN_GENERATORS:
        for truncation in _list_truncations(values, modulus):
            offsets = iterate_states(multiplier, increment, modulus, 0)
            centres = _list_centres(values, truncation)
            targets = [centre - offset for centre, offset in zip(centres, offsets, strict=False)]
            first_state = _find_progression_start(targets, multiplier, truncation)
            if first_state is not None:
                yield make_congruential_candidate(multiplier, increment, first_state, truncation)


def fit_truncated_congruential(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield generators with an unknown multiplier, increment and modulus."""
    if not _MIN_OUTPUT_BITS <= max(values).bit_length() <= _MAX_OUTPUT_BITS or len(values) <= _MIN_DIFFERENCE_COUNT:
        return
    differences = [later - earlier for earlier, later in pairwise(values[: max(_DIFFERENCE_COUNTS) + 1])]
    max_count = max(_DIFFERENCE_COUNTS[0], _MAX_LATTICE_BITS // max(values).bit_length())
    counts = sorted({min(count, len(differences)) for count in _DIFFERENCE_COUNTS if count <= max_count})
    attempts = [(count, divisor) for count in counts for divisor in (0, *_list_round_ranges(values))]
    for count, divisor in attempts:
        if divisor and count > _MAX_DIFFERENCES_FOR_DIVISOR:
            continue
        root = _find_common_root(_find_polynomials(differences[:count], divisor), max(values))
        if root and (candidates := list(_generate_candidates(values, *root))):
            yield from candidates
            return


def _find_polynomials(differences: Sequence[int], divisor: int) -> Matrix:
    """Return short combinations of windows that are small, or that vanish modulo a nonzero `divisor`."""
    window_length = len(differences) // 3
    window_count = len(differences) + 1 - window_length
    weight = divisor or 1
    windows = [[weight * value for value in differences[start:][:window_length]] for start in range(window_count)]
    rows = concatenate_columns(make_identity(window_count), windows)
    if divisor:
        rows += [[0] * window_count + row for row in make_identity(window_length, weight * divisor)]
    polynomial_count = min(_MAX_POLYNOMIAL_COUNT, window_count - window_length - 1)
    return [row[:window_count] for row in reduce_basis(rows)[:polynomial_count]]


def _find_common_root(polynomials: Matrix, min_modulus: int) -> tuple[int, int] | None:
    """Return (m, a) such that `polynomials`, with their constant terms first, have the root a modulo m, or None."""
    resultants = list(starmap(compute_resultant, pairwise(polynomials)))
    modulus = math.gcd(*resultants)
    if modulus < min_modulus:
        return None
    # Modulo m, the derivative of a resultant by the coefficient of x is a times that by the constant term.
    derivatives: Matrix = [[], []]
    for (left, right), resultant in zip(pairwise(polynomials), resultants, strict=True):
        for degree, row in enumerate(derivatives):
            perturbed = [*right[:degree], right[degree] + modulus, *right[degree + 1 :]]
            row.append((compute_resultant(left, perturbed) - resultant) // modulus % modulus)
    roots = solve_modular_equations(derivatives[:1], derivatives[1], modulus)
    return None if roots is None else (modulus, roots[0] % modulus)


def _generate_candidates(values: Sequence[int], reduced_modulus: int, multiplier: int) -> Iterator[Candidate]:
    """Yield the generators of the first truncation that fits."""
    for common_factor in range(1, _MAX_COMMON_FACTOR, 2):  # A power of two only changes the shift.
        for truncation in _list_truncations(values, common_factor * reduced_modulus):
            if parameters := _fit_states(values, multiplier, truncation):
                for first_state, increment in parameters:
                    yield make_congruential_candidate(multiplier, increment, first_state, truncation)
                return


def _list_truncations(values: Sequence[int], modulus: int) -> list[Truncation]:
    """Return the truncations whose outputs have about the range of `values`."""
    min_range = max(values) + 1
    if min_range > modulus or min_range <= 1:
        return []
    max_range = min_range * (1 + _MAX_RANGE_GAPS / len(values)) + 1
    shifts = range((modulus // min_range).bit_length(), -1, -1)
    truncations = [
        Truncation(modulus, "shift", shift) for shift in shifts if min_range <= -(-modulus >> shift) <= max_range
    ]
    for output_range in _list_round_ranges(values):
        if output_range < modulus and modulus % output_range != 0:
            truncations.append(Truncation(modulus, "scale", output_range))
            if math.gcd(output_range, modulus) == 1:
                truncations.append(Truncation(modulus, "divisor", output_range))
    return truncations


def _list_round_ranges(values: Sequence[int]) -> list[int]:
    """Return the powers of two and of ten that are just above `values`."""
    maximum = max(values)
    powers = (1 << maximum.bit_length(), 10 ** len(str(maximum)))
    return [power for power in powers if power <= (maximum + 1) * (1 + _MAX_RANGE_GAPS / len(values))]


def _list_centres(values: Sequence[int], truncation: Truncation) -> list[int]:
    """Return the middle one of the possible states, for as many outputs as the closest-vector problem needs."""
    count = _REDUNDANCY_FACTOR * truncation.modulus.bit_length() // max(values).bit_length() + 3
    state_ranges = map(truncation.list_states, values[:count])
    return [states.start + (states.stop - states.start) // (2 * states.step) * states.step for states in state_ranges]


def _find_progression_start(targets: Sequence[int], multiplier: int, truncation: Truncation) -> int | None:
    """Return the x for which each `x * multiplier^i` is a small number of strides from `targets[i]`."""
    modulus = truncation.modulus
    inverse_stride = pow(truncation.stride, -1, modulus)
    powers = list(islice(iterate_states(multiplier, 0, modulus, 1), len(targets)))
    basis = [powers, *make_identity(len(targets), modulus)[1:]]
    max_distance = truncation.list_states(0).stop // truncation.stride // 2 + 1
    closest = find_closest_vector(basis, [target * inverse_stride % modulus for target in targets], max_distance)
    return None if closest is None else closest[0] * truncation.stride % modulus


def _fit_states(values: Sequence[int], multiplier: int, truncation: Truncation) -> list[tuple[int, int]]:
    """Return pairs of a first state and an increment that fit `values`: the most likely, and then the extremes."""
    modulus = truncation.modulus
    targets = [later - earlier for earlier, later in pairwise(_list_centres(values, truncation))]
    difference = _find_progression_start(targets, multiplier, truncation)
    if difference is None:
        return []
    states = _confine_first_state(values, iterate_states(multiplier, difference, modulus, 0), truncation)
    if not states:
        return []
    state_count = (states[-1] - states[0]) // states.step + 1
    first_states = [states[state_count // 2], states[0], states[-1]]

    # The increment is `difference - (multiplier - 1) * first_state`, so it determines the state modulo `period`.
    divisor = math.gcd(multiplier - 1, modulus)
    period = modulus // divisor
    if state_count < _MAX_COINCIDENCE_PROBABILITY * period:
        for increment in _COMMON_INCREMENTS:
            quotient, remainder = divmod(difference - increment, divisor)
            state = quotient * pow((multiplier - 1) // divisor, -1, period)
            state = states[0] + (state - states[0]) % period
            if remainder == 0 and state in states and increment < modulus:
                first_states = [state]
                break
    return [(state, (difference - (multiplier - 1) * state) % modulus) for state in first_states]


def _confine_first_state(values: Sequence[int], offsets: Iterator[int], truncation: Truncation) -> range:
    """Return the first states for which each `first_state + offsets[i]` gives `values[i]`."""
    modulus = truncation.modulus
    stride = truncation.stride
    inverse_stride = pow(stride, -1, modulus)
    origin = truncation.list_states(values[0]).start
    lowest = 0
    highest = modulus
    for value, offset in zip(values, offsets, strict=False):
        states = truncation.list_states(value)
        start = wrap_signed((states.start - offset - origin) * inverse_stride, modulus)  # in strides from `origin`
        lowest = max(lowest, start)
        highest = min(highest, start + (states.stop - 1 - states.start) // stride)
        if lowest > highest:
            break
    return range(origin + lowest * stride, origin + (highest + 1) * stride, stride)
