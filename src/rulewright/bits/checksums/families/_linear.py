"""Fitting a weight to each unit of a frame: any digest that is affine over GF(2), and any weighted sum.

Gaussian elimination finds the combinations of frames whose messages cancel. If the checksums of such a combination
cancel too, its frames are unlikely to be corrupt, and the next elimination takes its pivots from them first.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.checksums._checksum import Checksum
from rulewright.bits.checksums._layout import Layout
from rulewright.bits.checksums._model import Candidate, FrameChecksum, Span
from rulewright.bits.checksums._sample import Sample
from rulewright.bits.checksums._units import BITS, BYTES, DIGITS, NIBBLES, Units

type _Matrix = NDArray[np.int64]

_MIN_DEPENDENCY_COUNT = 4
_EXTRA_ROW_COUNT = 48  # The number of frames that are used beyond one for each unknown.
_MAX_UNKNOWN_COUNT = 200
_MAX_ROUND_COUNT = 10
_MAX_FRUITLESS_ROUND_COUNT = 3


class _Elimination(NamedTuple):
    """A system in reduced echelon form.

    Attributes:
        rows: Each row's coefficients, its targets, and its expression in the original rows.
        pivots: Maps the index of each pivot row to its pivot column.
    """

    rows: _Matrix
    pivots: dict[int, int]


def find_linear_maps(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the weights that fit `sample`, whose frames must have one length, on the cheapest of `layouts`."""
    if not sample.has_fixed_length or len(sample.identifiers) > 1:
        return
    field = layouts[0].field
    layout = max(layouts[:4], key=lambda layout: layout.make_frame_mask(sample.column_count).bit_count())
    values = np.array(sample.get_values(field), np.uint64)
    if field.encoding == "decimal":
        for modulus in (10, 11) if field.size == 1 else (97, 100):
            yield from _fit_weights(sample, layout, DIGITS, modulus, values[:, None])
        return
    value_bits = values[:, None] >> np.arange(field.width, dtype=np.uint64) & np.uint64(1)
    yield from _fit_weights(sample, layout, BITS, 2, value_bits)
    if field.width <= 16:
        for units in (BYTES, NIBBLES, BITS):
            yield from _fit_weights(sample, layout, units, 1 << field.width, values[:, None])


def _fit_weights(
    sample: Sample, layout: Layout, units: Units, modulus: int, targets: NDArray[np.uint64]
) -> Iterator[Candidate]:
    """`targets` has shape (frames, 1) for a sum, and a column for each bit of the checksum over GF(2)."""
    vectors = units.split_aligned(sample.extract_messages(layout)) % modulus  # (frames, units)
    origin = np.sort(vectors, axis=0)[len(vectors) // 2]
    columns = np.flatnonzero((vectors != origin).any(axis=0))
    if not 0 < len(columns) <= min(_MAX_UNKNOWN_COUNT, 2 * len(sample)) or sample.is_expired:
        return
    # The first coefficient is that of the constant term.
    system = np.column_stack([np.ones(len(vectors), np.int64), (vectors - origin)[:, columns], targets.view(np.int64)])
    unknown_count = len(columns) + 1
    row_indices = np.array(sample.order[: unknown_count + _EXTRA_ROW_COUNT])
    fit = _solve_robustly(system[row_indices] % modulus, unknown_count, modulus, sample.rng)
    if fit is None:
        return
    solution, rank, is_confirmed = fit
    is_missed = ((system[:, :unknown_count] @ solution - system[:, unknown_count:]) % modulus).any(axis=1)
    weights = np.zeros((vectors.shape[1], targets.shape[1]), np.int64)
    weights[columns] = solution[1:]
    if is_missed.sum() > sample.max_miss_count or not _depends_on_majority(weights, units, sample, layout):
        return
    start = (solution[0] - origin @ weights) % modulus
    checksum = _build_weighted_sum(weights, start, units, modulus, layout.field.width, rank)
    span = _compute_span(vectors[row_indices[is_confirmed]], units, modulus)
    yield Candidate(FrameChecksum(layout, checksum, span=span), int(is_missed.sum()))


def _solve_robustly(
    system: _Matrix, unknown_count: int, modulus: int, rng: np.random.Generator
) -> tuple[_Matrix, int, NDArray[np.bool_]] | None:
    """Return the solution of shape (unknowns, targets), the rank, and which rows other rows confirm, or None."""
    row_count, column_count = system.shape
    votes = np.zeros(row_count)
    best = None
    best_count = _MIN_DEPENDENCY_COUNT - 1
    for round_index in range(_MAX_ROUND_COUNT):
        order = np.argsort(rng.random(row_count) - votes)
        rows, pivots = _reduce_rows(
            np.hstack([system, np.eye(row_count, dtype=np.int64)])[order], unknown_count, modulus
        )
        is_dependent = ~rows[:, :unknown_count].any(axis=1)
        is_consistent = is_dependent & ~rows[:, unknown_count:column_count].any(axis=1)
        is_confirmed = rows[is_consistent, column_count:].any(axis=0)
        consistent_count = int(is_consistent.sum())
        if consistent_count > best_count and 2 * consistent_count > is_dependent.sum():
            solution = np.zeros((unknown_count, column_count - unknown_count), np.int64)
            solution[list(pivots.values())] = rows[list(pivots), unknown_count:column_count]
            best = (solution, len(pivots), is_confirmed)
            best_count = consistent_count
        is_fruitless = round_index + 1 >= _MAX_FRUITLESS_ROUND_COUNT and 4 * consistent_count < is_dependent.sum()
        if is_fruitless or is_dependent.sum() <= max(best_count, consistent_count):
            break
        votes = votes / 2 + 2 * is_confirmed
    return best


def _reduce_rows(rows: _Matrix, unknown_count: int, modulus: int) -> _Elimination:
    """Apply Gauss-Jordan elimination, with pivots from the earliest rows that have an invertible coefficient."""
    pivots = {}
    for index in range(len(rows)):
        invertible_columns = np.flatnonzero(np.gcd(rows[index, :unknown_count], modulus) == 1)
        if not len(invertible_columns):
            continue
        column = int(invertible_columns[0])
        pivots[index] = column
        pivot_row = rows[index] * pow(int(rows[index, column]), -1, modulus) % modulus
        rows = rows - rows[:, column, None] * pivot_row
        rows = rows & modulus - 1 if modulus.bit_count() == 1 else rows % modulus
        rows[index] = pivot_row
    return _Elimination(rows, pivots)


def _compute_span(vectors: _Matrix, units: Units, modulus: int) -> Span:
    rows, pivots = _reduce_rows((vectors - vectors[0]) % modulus, vectors.shape[1], modulus)
    return Span(units, modulus, vectors[0], rows[list(pivots)], np.array(list(pivots.values()), np.intp))


def _depends_on_majority(weights: _Matrix, units: Units, sample: Sample, layout: Layout) -> bool:
    """A field that depends on few of the varying bytes is more likely to be a copy or a related signal."""
    used_bytes = np.unique(np.flatnonzero(weights.any(axis=1)) * units.width // 8)
    varying_mask = sample.varying_mask & layout.make_frame_mask(sample.column_count)
    return 2 * len(used_bytes) > sum(map(bool, varying_mask.to_bytes(sample.column_count)))


def _build_weighted_sum(
    weights: _Matrix, start: _Matrix, units: Units, modulus: int, width: int, rank: int
) -> Checksum:
    """`weights` has shape (units, targets), and `start` has shape (targets,)."""
    is_xor = modulus == 2
    start_value, *weight_values = (
        sum(value << bit for bit, value in enumerate(row)) for row in (start.tolist(), *weights.tolist())
    )
    kind = "affine digest" if is_xor else f"weighted sum modulo {modulus}"
    return Checksum(
        kind=kind,
        name=f"{width}-bit digest that is affine over GF(2)" if is_xor else f"{kind} of {units}",
        parameters={
            "width": width,
            "start": start_value,
            "units": str(units),
            "weights": ",".join(f"{weight:#x}" for weight in weight_values),
        },
        description_length=10 + rank * (width if is_xor else np.log2(modulus).item()),
        is_standard=False,
        width=width,
        state_width=max(width, 4) if is_xor else 32,
        start=start_value,
        step_text="unit ? h ^ weight : h" if is_xor else f"(h + unit * weight) % {modulus}",
        units=units,
        weights=tuple(weight_values),
    )
