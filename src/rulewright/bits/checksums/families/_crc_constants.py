"""Solving for a CRC's init, xorout and unsent bytes, once its polynomial is known.

A frame's residue is its codeword modulo P, which equals `init x^n + xorout` plus the effect of any unsent suffix.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rulewright.bits.checksums._layout import Field, Layout
from rulewright.bits.checksums._model import Candidate, FrameChecksum
from rulewright.bits.checksums._polynomials import (
    REFLECTED_BYTES,
    compute_power_of_x,
    multiply_modulo,
    reduce_polynomial,
    solve_multiplier,
)
from rulewright.bits.checksums._sample import Sample, compute_table_cost
from rulewright.bits.checksums.families._crc_model import CrcShape, build_crc, list_entries
from rulewright.bits.formulas import make_mask

type _Residue = tuple[int, int]  # The number of bits in a message with its suffix, and its residue.

_MAX_EQUATION_COUNT = 4


def compute_codewords(messages: Sequence[bytes], values: Sequence[int], shape: CrcShape, suffix_size: int) -> list[int]:
    """Return M x^w + R for each message and checksum, with `suffix_size` zero bytes appended to the message."""
    if shape.refin:
        messages = [message.translate(REFLECTED_BYTES) for message in messages]
    if shape.units.size > 1:
        messages = [shape.units.split_messages([message])[0].byteswap().tobytes() for message in messages]
    if shape.refout:
        values = [shape.orient_output(value) for value in values]
    shift = shape.width + 8 * suffix_size
    return [int.from_bytes(message) << shift ^ value for message, value in zip(messages, values, strict=True)]


def fit_constants(sample: Sample, layout: Layout, shape: CrcShape, suffix_size: int) -> Iterator[Candidate]:
    """Yield the CRCs of `shape` that fit `sample`, with an unsent suffix of `suffix_size` bytes."""
    residues = _compute_residues(sample, layout, shape, suffix_size)
    padding = _count_padding_bits(layout, shape)
    counts = Counter(residues)
    for init in dict.fromkeys(_generate_inits(counts, shape)):
        constants = _subtract_init(residues, init, shape)
        if (mode := sample.find_mode(constants)) is None:
            continue
        constant, miss_count = mode
        if suffix_size:
            xorout, suffix = _split_constant(constant, init, shape, suffix_size)
            checksum = build_crc(shape, init, xorout, suffix, padding)
        else:
            checksum = build_crc(shape, init, shape.orient_output(constant), padding=padding)
            if not checksum.is_standard and not padding:
                checksum = replace(checksum, notes=_describe_prefix(counts, shape))
        yield Candidate(FrameChecksum(layout, checksum), miss_count)
        if suffix_size and checksum.parameters["xorout"] in (0, make_mask(shape.width)):
            return  # Other constants with other suffixes give the same function.


def fit_table(
    sample: Sample, layout: Layout, shape: CrcShape, selector: Field | None, suffix_size: int
) -> Iterator[Candidate]:
    """Yield a CRC of `shape` that fits `sample` with a constant for each value of `selector`."""
    residues = _compute_residues(sample, layout, shape, suffix_size)
    for name, init, xorout in [*list_entries(shape), ("", 0, 0), ("", make_mask(shape.width), 0)]:
        offsets = [shape.orient_output(constant) ^ xorout for constant in _subtract_init(residues, init, shape)]
        if (fit := sample.fit_table(offsets, selector, "^")) is None:
            continue
        table, miss_count = fit
        checksum = build_crc(shape, init, xorout, bytes(suffix_size), _count_padding_bits(layout, shape))
        suffixes = {
            key: _solve_suffix(shape.orient_output(value), shape, suffix_size) for key, value in table.entries.items()
        }
        listing = ", ".join(f"{key:x}: {suffix.hex()}" for key, suffix in suffixes.items() if suffix)
        has_suffixes = all(suffixes.values())
        entry_width = min(shape.width, 8 * suffix_size) if has_suffixes else shape.width
        checksum = replace(
            checksum,
            name=f"{name or f'CRC-{shape.width} with polynomial {shape.poly:#x}'} with a table of unsent bytes",
            description_length=checksum.description_length + compute_table_cost(table, entry_width),
            notes=(f"The table is equivalent to these unsent bytes after the message: {listing}.",) * has_suffixes,
        )
        yield Candidate(FrameChecksum(layout, checksum, table), miss_count)
        if has_suffixes or not suffix_size:
            return


def _count_padding_bits(layout: Layout, shape: CrcShape) -> int:
    """Return the number of zero bits that alignment has put before the message, if the CRC reads them first."""
    return layout.padding if layout.start == 0 and not (shape.refin or layout.prefix or layout.identifier_size) else 0


def _compute_residues(sample: Sample, layout: Layout, shape: CrcShape, suffix_size: int) -> list[_Residue]:
    messages = sample.extract_messages(layout)
    codewords = compute_codewords(messages, sample.get_values(layout.field), shape, suffix_size)
    extra_bits = 8 * suffix_size - _count_padding_bits(layout, shape)
    return [
        (8 * len(message) + extra_bits, reduce_polynomial(codeword, shape.modulus))
        for message, codeword in zip(messages, codewords, strict=True)
    ]


def _subtract_init(residues: Sequence[_Residue], init: int, shape: CrcShape) -> list[int]:
    modulus = shape.modulus
    terms = {length: multiply_modulo(compute_power_of_x(length, modulus), init, modulus) for length in dict(residues)}
    return [residue ^ terms[length] for length, residue in residues]


def _generate_inits(counts: Counter[_Residue], shape: CrcShape) -> Iterator[int]:
    """Yield the usual values of init, those implied by the usual values of xorout, and those implied by two lengths."""
    modulus = shape.modulus
    ones = make_mask(shape.width)
    yield from (*(entry.init for entry in list_entries(shape)), ones, 0)
    modes: dict[int, int] = {}
    for (length, residue), _ in counts.most_common():
        modes.setdefault(length, residue)
    equations = [(compute_power_of_x(length, modulus), residue) for length, residue in modes.items()]
    # A residue may come from a corrupt frame, so several subsets of the equations are tried.
    for first in range(0, min(len(equations), 3 * _MAX_EQUATION_COUNT), _MAX_EQUATION_COUNT):
        for subset in (equations[first : first + _MAX_EQUATION_COUNT], equations[first : first + 2]):
            base_power, base_residue = subset[0]
            systems = [[(power, residue ^ xorout) for power, residue in subset] for xorout in (0, ones)]
            systems.append([(power ^ base_power, residue ^ base_residue) for power, residue in subset[1:]])
            yield from (init for system in systems if (init := solve_multiplier(system, modulus)) is not None)


def _split_constant(constant: int, init: int, shape: CrcShape, suffix_size: int) -> tuple[int, bytes]:
    """Explain `constant` by a usual xorout and a suffix, or else by an arbitrary xorout and a suffix of zeros."""
    for xorout in (*(entry.xorout for entry in list_entries(shape) if entry.init == init), 0, make_mask(shape.width)):
        if suffix := _solve_suffix(constant ^ shape.orient_output(xorout), shape, suffix_size):
            return xorout, suffix
    return shape.orient_output(constant), bytes(suffix_size)


def _solve_suffix(constant: int, shape: CrcShape, size: int) -> bytes | None:
    """Return `size` bytes that add `constant` to the residue when they end a message, or None."""
    value = solve_multiplier([(shape.poly, constant)], shape.modulus, 8 * size) if size else None
    if value is None:
        return None
    return value.to_bytes(size).translate(REFLECTED_BYTES if shape.refin else None)


def _describe_prefix(counts: Counter[_Residue], shape: CrcShape) -> tuple[str, ...]:
    """Describe a CRC with unusual constants as a catalogue entry with the shortest possible unsent prefix."""
    modulus = shape.modulus
    common_residues = [residue for residue, count in counts.most_common(2) if count > 1] or list(counts)[:2]
    for size in range(1, min((shape.width + 7) // 8, 4) + 1):
        for name, init, xorout in list_entries(shape):
            extended = [(length + 8 * size, residue) for length, residue in common_residues]
            equations = [
                (compute_power_of_x(length + shape.width, modulus), constant ^ shape.orient_output(xorout))
                for (length, _), constant in zip(common_residues, _subtract_init(extended, init, shape), strict=True)
            ]
            if (value := solve_multiplier(equations, modulus, 8 * size)) is not None:
                prefix = value.to_bytes(size).translate(REFLECTED_BYTES if shape.refin else None)
                return (f"On these frames it equals {name} with the unsent prefix {prefix.hex(' ')}.",)
    return ()
