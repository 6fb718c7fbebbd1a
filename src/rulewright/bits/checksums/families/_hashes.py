"""Hashes that multiply or rotate the state and then add or xor a byte, such as FNV, djb2 and the BSD sum."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.checksums._checksum import Checksum, compute_constant_cost
from rulewright.bits.checksums._evaluate import Words
from rulewright.bits.checksums._layout import Layout
from rulewright.bits.checksums._model import Candidate, FrameChecksum
from rulewright.bits.checksums._sample import Sample
from rulewright.bits.checksums._units import BYTES
from rulewright.bits.formulas import make_mask

# Each step in the formula notation, with the same step in NumPy.
_MULTIPLYING_STEPS: dict[str, Callable[[Words, Words, Words], Words]] = {
    "h * {factor} + unit": lambda state, byte, factor: state * factor + byte,
    "h * {factor} ^ unit": lambda state, byte, factor: state * factor ^ byte,
    "(h ^ unit) * {factor}": lambda state, byte, factor: (state ^ byte) * factor,
    "(h + unit) * {factor}": lambda state, byte, factor: (state + byte) * factor,
}
_KNOWN_STARTS = (0, 5381, 0x811C9DC5, 0xCBF29CE484222325)
_STANDARD_NAMES = {
    ("h * {factor} + unit", 31, 0): "Java string hash",
    ("h * {factor} + unit", 33, 5381): "djb2",
    ("h * {factor} ^ unit", 33, 5381): "djb2a",
    ("h * {factor} + unit", 65599, 0): "sdbm",
    ("h * {factor} ^ unit", 0x1000193, 0x811C9DC5): "FNV-1",
    ("(h ^ unit) * {factor}", 0x1000193, 0x811C9DC5): "FNV-1a",
    ("h * {factor} ^ unit", 0x100000001B3, 0xCBF29CE484222325): "FNV-1",
    ("(h ^ unit) * {factor}", 0x100000001B3, 0xCBF29CE484222325): "FNV-1a",
}
_BEAM_WIDTH = 32
_MAX_CANDIDATES_PER_STEP = 3
_MAX_LIFTED_LAYOUT_COUNT = 4


def find_multiplicative_hashes(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the multiplicative hashes that fit `sample` with any of `layouts`."""
    field = layouts[0].field
    if field.width % 8:
        return
    values = sample.get_values(field)
    plausible_layouts = [layout for layout in layouts if _fits_lowest_bit(sample, layout, values)]
    for layout, step in sample.iterate_until_deadline(
        list(product(plausible_layouts[:_MAX_LIFTED_LAYOUT_COUNT], _MULTIPLYING_STEPS))
    ):
        solutions = [
            Candidate(FrameChecksum(layout, _build_multiplicative_hash(step, factor, start, field.width)), miss_count)
            for factor, start, miss_count in _lift_parameters(sample, layout, step)
            if factor > 1
        ]
        solutions.sort(key=lambda candidate: (candidate.miss_count, candidate.model.cost))
        yield from solutions[:_MAX_CANDIDATES_PER_STEP]


def find_rotating_hashes(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the rotating hashes that fit `sample`. Each step is invertible, so each frame gives the initial state."""
    width = layouts[0].field.width
    if width not in (8, 16, 32, 64):
        return
    mask = np.uint64(make_mask(width))
    rotations = np.arange(1, width, dtype=np.uint64)[:, None]
    values = np.array(sample.get_values(layouts[0].field), np.uint64)
    for layout in sample.iterate_until_deadline(layouts):
        columns, is_present = _split_columns(sample.extract_messages(layout))
        for operator, rotates_first in product("+^", (True, False)):
            states = np.broadcast_to(values, (width - 1, len(values)))  # (rotations, frames)
            for column, is_active in zip(columns[::-1], is_present[::-1], strict=True):
                previous = states if rotates_first else _rotate_left(states, rotations, width)
                previous = (previous - column) & mask if operator == "+" else previous ^ column
                previous = _rotate_left(previous, rotations, width) if rotates_first else previous
                states = np.where(is_active, previous, states)
            # If most frames agree, then so do many neighbours.
            for index in np.flatnonzero((states[:, 1:] == states[:, :-1]).sum(axis=1) >= len(values) // 3).tolist():
                if mode := sample.find_mode(states[index].tolist()):
                    checksum = _build_rotating_hash(operator, rotates_first, index + 1, mode[0], width)
                    yield Candidate(FrameChecksum(layout, checksum), mode[1])


def _rotate_left(states: Words, rotations: Words, width: int) -> Words:
    rotated: Words = (states << rotations | states >> np.uint64(width) - rotations) & np.uint64(make_mask(width))
    return rotated


def _split_columns(messages: list[bytes]) -> tuple[Words, NDArray[np.bool_]]:
    """Return the bytes at each index and whether a message has one there, both of shape (most bytes, messages)."""
    columns = BYTES.split_aligned(messages).T.astype(np.uint64)
    return columns, np.arange(len(columns))[:, None] < np.array([len(message) for message in messages])


def _fits_lowest_bit(sample: Sample, layout: Layout, values: list[int]) -> bool:
    """The lowest bit is that of the sum of the bytes if the factor is odd, and that of the last byte if it is even."""
    pairs = list(zip(sample.extract_messages(layout), values, strict=True))
    parities = [(sum(message) ^ value) & 1 for message, value in pairs]
    last_bits = [(sum(message[-1:]) ^ value) & 1 for message, value in pairs]
    return min(sum(parities), len(pairs) - sum(parities), sum(last_bits)) <= len(pairs) // 6


def _lift_parameters(sample: Sample, layout: Layout, step: str) -> list[tuple[int, int, int]]:
    """Return (factor, start, miss count) triples.

    No bit of the hash depends on a higher bit of the factor or of the initial state, so a beam search finds both, one
    bit at a time from the lowest.
    """
    indices = sample.order[:20]
    messages = sample.extract_messages(layout)
    columns, is_present = _split_columns([messages[index] for index in indices])
    values = np.array(sample.get_values(layout.field), np.uint64)[indices]
    beam = np.zeros((1, 2), np.uint64)  # (hypotheses, factor and start)
    miss_counts = np.zeros(1, np.intp)
    for bit in range(layout.field.width):
        mask = make_mask(bit + 1)
        beam = (beam[:, None] | np.array(list(product((0, 1 << bit), repeat=2)), np.uint64)).reshape(-1, 2)
        states = beam[:, 1:]
        for column, is_active in zip(columns, is_present, strict=True):
            states = np.where(is_active, _MULTIPLYING_STEPS[step](states, column, beam[:, :1]), states)
        miss_counts = ((states ^ values) & mask != 0).sum(axis=1)
        is_unusual = ~np.isin(beam[:, 1], np.array(_KNOWN_STARTS, np.uint64) & mask)
        order = np.lexsort((beam[:, 1], beam[:, 0], is_unusual, miss_counts))[:_BEAM_WIDTH]
        order = order[miss_counts[order] <= len(indices) * sample.max_miss_count // len(sample)]
        beam = beam[order]
        miss_counts = miss_counts[order]
        if not len(beam) or sample.is_expired:
            return []
    return [(factor, start, count) for (factor, start), count in zip(beam.tolist(), miss_counts.tolist(), strict=True)]


def _build_multiplicative_hash(step: str, factor: int, start: int, width: int) -> Checksum:
    mask = make_mask(width)
    known_starts = [value & mask for value in _KNOWN_STARTS]
    names = {(form, value & mask, first & mask): name for (form, value, first), name in _STANDARD_NAMES.items()}
    name = names.get((step, factor, start))
    start_cost = 3 if start in known_starts else 1 + compute_constant_cost(start, 1 << width)
    factor_cost = min(width, 2 * factor.bit_length())
    return Checksum(
        kind="hash",
        name=f"{width}-bit {name or f'multiplicative hash with factor {factor}'}",
        parameters={
            "width": width,
            "factor": factor,
            "start": start,
            "step": step.format(factor="factor").replace(" ", ""),
        },
        description_length=8 if name else 8 + factor_cost + start_cost,
        is_standard=start in known_starts,
        width=width,
        state_width=width,
        start=start,
        step_text=step.format(factor=factor),
    )


def _build_rotating_hash(operator: str, rotates_first: bool, rotation: int, start: int, width: int) -> Checksum:
    """`rotation` is the number of bits by which the state rotates right."""
    rotated = f"(h >> {rotation} | h << {width - rotation})"
    step = f"rotr(h){operator}unit" if rotates_first else f"rotr(h{operator}unit)"
    name = f"{width}-bit rotate-and-{'add' if operator == '+' else 'xor'} hash"
    return Checksum(
        kind="rotating hash",
        name="BSD sum" if (width, step, rotation, start) == (16, "rotr(h)+unit", 1, 0) else name,
        parameters={"width": width, "rotation": rotation, "start": start, "step": step},
        description_length=6 + width.bit_length() + compute_constant_cost(start, 1 << width),
        is_standard=start == 0,
        width=width,
        state_width=width,
        start=start,
        step_text=f"{rotated} {operator} unit" if rotates_first else f"h = h {operator} unit; {rotated}",
    )
