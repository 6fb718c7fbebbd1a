"""Finding sums and xors. All ranges and units of a field are screened at once, on differences between frames."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.checksums._checksum import Checksum, compute_constant_cost
from rulewright.bits.checksums._evaluate import build_function, reflect_words
from rulewright.bits.checksums._layout import Layout
from rulewright.bits.checksums._model import Candidate, FrameChecksum
from rulewright.bits.checksums._sample import Sample
from rulewright.bits.checksums._units import BITS, BYTES, NIBBLES, Units
from rulewright.bits.checksums.families._sum_model import Summand, SumVariant
from rulewright.bits.checksums.families._sums import compute_totals, fit_sum
from rulewright.bits.formulas import Formula, make_mask

type _Match = tuple[float, Layout, SumVariant]  # The first item orders the matches, most promising first.

_BYTE_SUMMANDS = (
    Summand(BYTES),
    Summand(NIBBLES),
    Summand(BYTES, is_reflected=True),
    Summand(NIBBLES, is_reflected=True),
    Summand(BITS),
    Summand(Units(2)),
    Summand(BYTES, is_xor=True),
    Summand(NIBBLES, is_xor=True),
)
_MAX_PAIR_COUNT = 20
_MAX_FIT_COUNT = 40
_MIN_MODULUS = 7
_MAX_DIVISOR = 64  # A modulus is the GCD of three differences, divided by at most this.

# Ways to reduce a sum to a field's width other than a modulus: the number of constants to try, and the formula.
_FOLDS = {
    8: ((1024, "h + (h >> 8) & 255"),),
    4: (
        (256, "h + (h >> 4) & 15"),
        (256, "(h ^ h >> 4) & 15"),
        (1024, "t = h + (h >> 8) & 255; t + (t >> 4) & 15"),
    ),
    3: ((256, "(h >> 6 & 3) + (h >> 3) + h & 7"),),
}


def find_sums(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the sums and xors that fit `sample` with any of `layouts`."""
    matches: list[_Match] = []
    for padding in {layout.padding for layout in layouts}:
        matches += _screen_layouts(sample, [layout for layout in layouts if layout.padding == padding])
    for _, layout, variant in sorted(matches, key=lambda match: match[0])[:_MAX_FIT_COUNT]:
        yield from fit_sum(sample, layout, variant)


def find_folded_sums(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the sums of bytes whose high bits are folded into the low bits once, as in SAE J1939."""
    width = layouts[0].field.width
    for (constant_count, fold), layout in product(_FOLDS.get(width, ()), layouts[:6]):
        totals = np.array(compute_totals(sample.extract_messages(layout), Summand(BYTES)))
        table = _tabulate_fold(fold)
        predictions = table[np.add.outer(np.arange(constant_count), totals) & 0xFFFF]  # (constants, frames)
        miss_counts = (predictions != np.array(sample.get_values(layout.field))).sum(axis=1)
        if miss_counts.min() > sample.max_miss_count:
            continue
        for constant in np.flatnonzero(miss_counts == miss_counts.min())[:4].tolist():
            checksum = Checksum(
                kind="folded sum",
                name=f"{width}-bit folded sum of bytes",
                parameters={"width": width, "start": constant, "fold": fold.replace(" ", "")},
                description_length=11 + compute_constant_cost(constant, constant_count),
                is_standard=constant == 0,
                width=width,
                state_width=16,
                start=constant,
                step_text="h + unit",
                finish_texts=tuple(fold.replace("t =", "").replace("t", "h").split(";")),
            )
            yield Candidate(FrameChecksum(layout, checksum), int(miss_counts[constant]))


@cache
def _tabulate_fold(fold: str) -> NDArray[np.uint8]:
    function = build_function(Formula.parse(fold, 16, ("h",)).term, 16)
    return function((np.arange(1 << 16, dtype=np.uint64),)).astype(np.uint8)


@cache
def _tabulate_bytes() -> NDArray[np.int64]:
    """Return each byte's contribution to each of `_BYTE_SUMMANDS`, with shape (summands, 256)."""
    messages = [bytes([byte]) for byte in range(256)]
    return np.array([compute_totals(messages, summand) for summand in _BYTE_SUMMANDS])


def _screen_layouts(sample: Sample, layouts: list[Layout]) -> list[_Match]:
    """Return the variants for which most pairs of frames differ as much in their totals as in their checksums."""
    width = layouts[0].field.width
    pairs = sample.get_pairs(match_lengths=False)[:_MAX_PAIR_COUNT]
    if 2 * len(sample.get_pairs()) >= min(len(sample), _MAX_PAIR_COUNT):
        pairs = sample.get_pairs()[:_MAX_PAIR_COUNT]  # With these, a sum may also include the length.
    left, right = np.array(pairs, np.intp).reshape(-1, 2).T
    min_count = len(pairs) * 0.55
    summands, totals = _compute_range_totals(sample, layouts)  # (summands, layouts, frames)
    is_xor = np.array([summand.is_xor for summand in summands])[:, None, None]
    differences = np.where(is_xor, totals[..., left] ^ totals[..., right], totals[..., left] - totals[..., right])
    values = np.array(sample.get_values(layouts[0].field), np.uint64)

    matches: list[_Match] = []
    for reflects_output, sign in product((False, True), (1, -1)):
        oriented = (reflect_words(values, width) if reflects_output else values).view(np.int64)
        value_differences = np.where(
            is_xor, oriented[left] ^ oriented[right], sign * (oriented[left] - oriented[right])
        )
        errors = differences - value_differences  # (summands, layouts, pairs)
        counts_by_modulus = {1 << width: (errors << 64 - width == 0).sum(axis=2)}
        if width <= 32:
            moduli = [make_mask(width)] + ([] if reflects_output else _propose_moduli(errors[:2], values, width))
            counts_by_modulus |= {modulus: _count_multiples(errors, modulus, width) for modulus in moduli}
        for modulus, counts in counts_by_modulus.items():
            for summand_index, layout_index in np.argwhere(counts >= min_count).tolist():
                summand = summands[summand_index]
                if summand.is_xor and (sign < 0 or reflects_output or modulus != 1 << width):
                    continue
                variant = SumVariant(summand, width, modulus, sign, reflects_output)
                layout = layouts[layout_index]
                rank = layout.cost + variant.compute_cost() - width * int(counts[summand_index, layout_index])
                matches.append((rank, layout, variant))
    return matches


def _count_multiples(errors: NDArray[np.int64], modulus: int, width: int) -> NDArray[np.intp]:
    """Count the multiples of `modulus` along the last axis. Unusual moduli apply only to bytes and nibbles."""
    selected = errors if modulus == make_mask(width) else errors[:2]
    counts: NDArray[np.intp] = (selected // modulus * modulus == selected).sum(axis=2)
    return counts


def _propose_moduli(errors: NDArray[np.int64], values: NDArray[np.uint64], width: int) -> list[int]:
    """Return the moduli that exceed the spread of `values` and divide three successive `errors` of some variant."""
    trimmed = np.sort(values)[len(values) // 10 : len(values) - len(values) // 10]
    spread = int(trimmed[-1] - trimmed[0])
    triples = errors[..., : errors.shape[2] // 3 * 3].reshape(*errors.shape[:2], -1, 3)
    divisors = np.gcd.reduce(triples, axis=3)
    cells = np.argwhere(divisors > spread)
    if not len(cells):
        return []
    cell_errors = errors[cells[:, 0], cells[:, 1]]  # (cells, pairs)
    quotients, remainders = np.divmod(divisors[tuple(cells.T)][:, None], np.arange(1, _MAX_DIVISOR + 1))
    cell_indices, columns = np.nonzero(
        (remainders == 0) & (quotients > max(spread, _MIN_MODULUS - 1)) & (quotients < make_mask(width))
    )
    moduli = quotients[cell_indices, columns]
    counts = (cell_errors[cell_indices] % moduli[:, None] == 0).sum(axis=1)
    order = np.argsort(-counts, kind="stable")
    return list(dict.fromkeys(moduli[order][counts[order] >= 0.55 * errors.shape[2]].tolist()))[:4]


def _compute_range_totals(sample: Sample, layouts: list[Layout]) -> tuple[list[Summand], NDArray[np.int64]]:
    """Return the summands, and their totals with shape (summands, layouts, frames)."""
    rows = sample.get_cleared_data(layouts[0])
    lengths = np.array([len(row) for row in rows])
    max_length = int(lengths.max())
    matrix = np.frombuffer(b"".join(row.ljust(max_length, b"\0") for row in rows), np.uint8).reshape(len(rows), -1)
    summands = list(_BYTE_SUMMANDS)
    contributions = list(_tabulate_bytes()[:, matrix])
    for size in (2, 4):
        if layouts[0].field.width not in (16, 32, 64) or layouts[0].field.width < 8 * size:
            continue
        # A word's bytes are weighted by their index in the word, which depends on where the range starts.
        for order, phase, is_xor in product(("big", "little"), range(size), (False, True)):
            indices = (np.arange(max_length) - phase) % size
            summands.append(Summand(Units(8 * size, order), is_xor=is_xor))  # type: ignore[arg-type]
            contributions.append(matrix << 8 * (indices if order == "little" else size - 1 - indices))

    starts = np.array([layout.start for layout in layouts])[:, None]
    stops = np.array([layout.stop for layout in layouts])[:, None]
    stops = np.clip(np.where(stops > 0, stops, lengths + stops), starts, max_length)  # (layouts, frames)
    row_indices = np.arange(len(rows))
    xor_mask = np.array([summand.is_xor for summand in summands])
    stacked = np.array(contributions)
    prefixes = np.zeros((len(summands), len(rows), max_length + 1), np.int64)
    prefixes[xor_mask, :, 1:] = np.bitwise_xor.accumulate(stacked[xor_mask], axis=2)
    prefixes[~xor_mask, :, 1:] = np.cumsum(stacked[~xor_mask], axis=2)
    before = prefixes[:, row_indices, starts]
    after = prefixes[:, row_indices, stops]
    return summands, np.where(xor_mask[:, None, None], after ^ before, after - before)
