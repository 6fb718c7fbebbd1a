"""A bit field of `x * A + B`, as in multiplicative hashes and truncated congruential generators.

Divided by its range, the field is a phase that advances by a fixed fraction of a turn whenever x increases by 1. That
frequency is A, scaled by the position of the field. It is estimated in three stages:

1. Differences of neighbouring samples, and differences of those differences, give phase steps over short distances.
2. A grid search over the shortest steps gives a coarse frequency.
3. Least squares on successively longer steps refines it, each estimate unwrapping the phases of the next.

Each position of the field then gives a candidate for A, and the samples confine B to an interval.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise, product

import numpy as np

from rulewright.bits._lattice import wrap_signed
from rulewright.bits.formulas import Term, make_constant, make_mask, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.strategies._offsets import fit_offset

_FULL_TURN = 1 << 160  # Phases and frequencies are fixed-point fractions of this.
_MAX_GRID_SEARCH_DISTANCE = 1 << 11  # The shortest step must not be longer than this.
_STEPS_PER_OCTAVE = 12
_MIN_WORK_UNITS_FOR_XORSHIFTS = 1 << 22

_PhaseStep = tuple[int, int]  # a distance in x, and the phase change over that distance


def solve_high_bits(rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield bit fields of `x * A + B`, where x is an input, a sum or xor of two inputs, or a xorshifted input."""
    field_width = int(rows.outputs.max()).bit_length()
    if field_width <= 1:
        return
    inputs = [make_variable(index) for index in range(rows.input_count)]
    multiplicands = inputs + [Term(operator, *pair) for pair in combinations(inputs, 2) for operator in ("add", "xor")]
    if budget.work_units > _MIN_WORK_UNITS_FOR_XORSHIFTS:
        amounts = [make_constant(amount, rows.width) for amount in range(1, rows.width)]
        multiplicands += [Term("xorshr", inputs[0], amount) for amount in amounts]

    for multiplicand in multiplicands:
        if budget.is_cancelled:
            return
        samples = dict(zip(rows.evaluate_term(multiplicand).tolist(), rows.outputs.tolist(), strict=True))
        frequency = _estimate_frequency({x: (y * _FULL_TURN) >> field_width for x, y in samples.items()})
        if frequency and (term := _fit_bit_field(multiplicand, samples, frequency, field_width, rows.width)):
            yield term


def _estimate_frequency(phases: dict[int, int]) -> int | None:
    """Return the phase change per unit of x, or None if the samples give too few short steps."""
    octaves = _group_by_octave(_collect_phase_steps(phases))
    shortest_steps = sorted(step for octave in octaves for step in octave)[: 2 * _STEPS_PER_OCTAVE]
    if len(shortest_steps) < _STEPS_PER_OCTAVE or shortest_steps[0][0] > _MAX_GRID_SEARCH_DISTANCE:
        return None

    # Grid search, at a resolution of a quarter turn over the longest distance.
    grid_steps = [
        (distance, phase / _FULL_TURN)
        for distance, phase in shortest_steps
        if distance < 16 * _MAX_GRID_SEARCH_DISTANCE
    ]
    distances, turns = np.array(grid_steps).T
    grid = np.arange(0, 1, 1 / (4 * distances.max()))
    coherence = np.cos(2 * np.pi * (grid[:, None] * distances - turns)).mean(axis=1)
    frequency = int(grid[coherence.argmax()] * _FULL_TURN)

    # Least-squares refinement, one octave at a time.
    for octave in octaves:
        first_distance, _ = octave[0]
        if first_distance > distances.max() / 2:
            weighted_error = sum(
                wrap_signed(phase - frequency * distance, _FULL_TURN) * distance for distance, phase in octave
            )
            frequency += weighted_error // sum(distance * distance for distance, _ in octave)
    return frequency % _FULL_TURN


def _collect_phase_steps(phases: dict[int, int]) -> list[_PhaseStep]:
    """Return phase steps over a wide range of distances."""
    points = sorted(phases.items())

    # Long steps: between samples that are 1, 2, 4, ... positions apart.
    steps = []
    for exponent in range(len(points).bit_length() - 1):
        pairs = list(pairwise(points[:: 1 << exponent]))[: 4 * _STEPS_PER_OCTAVE]
        steps += [_subtract_points(*pair) for pair in pairs]

    # Short steps: the differences of sorted points lie closer together than the points, so differencing is repeated.
    while len(points) > _STEPS_PER_OCTAVE:
        points = sorted(dict(_subtract_points(*pair) for pair in pairwise(points)).items())
        steps += points
        # Stop once three distances are short enough. Evenly spaced samples give fewer than three distances in all.
        if len(points) < 3 or points[2][0] < _MAX_GRID_SEARCH_DISTANCE:
            break
        points = points[:-1]
    return steps


def _subtract_points(start: _PhaseStep, end: _PhaseStep) -> _PhaseStep:
    return end[0] - start[0], (end[1] - start[1]) % _FULL_TURN


def _group_by_octave(steps: list[_PhaseStep]) -> list[list[_PhaseStep]]:
    """Group `steps` by the bit length of their distance, in ascending order, keeping the first few of each group."""
    octaves: dict[int, list[_PhaseStep]] = defaultdict(list)
    for step in steps:
        octaves[step[0].bit_length()].append(step)
    return [octaves[bit_length][:_STEPS_PER_OCTAVE] for bit_length in sorted(octaves)]


def _fit_bit_field(
    multiplicand: Term, samples: dict[int, int], frequency: int, field_width: int, width: int
) -> Term | None:
    """Return the term with the smallest shift that is consistent with `frequency` and with all `samples` (x to y)."""
    for shift, rounding_correction in product(range(1, width + 1), (0, 1, -1)):
        product_width = shift + field_width
        modulus = 1 << product_width
        factor = (frequency * modulus + _FULL_TURN // 2) // _FULL_TURN + rounding_correction
        if not 0 < factor < 1 << width:
            continue
        offset = fit_offset(((factor * x, y) for x, y in samples.items()), 1 << shift, modulus, width)
        is_wide = product_width > width
        if offset is None or (is_wide and offset != 0):  # `mulshr` has no offset.
            continue

        factor_term = make_constant(factor, width)
        shift_term = make_constant(shift, width)
        if is_wide:
            field = Term("mulshr", multiplicand, factor_term, shift_term)
        else:
            affine_term = Term("add", Term("mul", multiplicand, factor_term), make_constant(offset, width))
            field = Term("shr", affine_term, shift_term)
        return field if product_width == width else Term("and", field, make_constant(make_mask(field_width), width))
    return None
