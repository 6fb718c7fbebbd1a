"""Fitting the constant of a sum or an xor to one layout."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulewright.bits.checksums._evaluate import reflect_words
from rulewright.bits.checksums._layout import Layout
from rulewright.bits.checksums._model import Candidate, FrameChecksum
from rulewright.bits.checksums._polynomials import reflect_bits
from rulewright.bits.checksums._sample import Sample, compute_table_cost
from rulewright.bits.checksums._units import BYTES
from rulewright.bits.checksums.families._sum_model import COMMON_BASES, Summand, SumVariant, build_sum
from rulewright.bits.formulas import make_mask


def compute_totals(messages: list[bytes], summand: Summand) -> list[int]:
    """Return the sum or the xor of each message's units, without a modulus."""
    if summand == Summand(BYTES):
        return list(map(sum, messages))
    units = summand.units.split_aligned(messages).view(np.uint64)
    if summand.is_reflected:
        units = reflect_words(units, summand.units.width)
    totals: list[int] = (np.bitwise_xor if summand.is_xor else np.add).reduce(units, axis=1).tolist()
    return totals


def fit_sum(sample: Sample, layout: Layout, variant: SumVariant) -> Iterator[Candidate]:
    """Yield the checksums that extend `variant` by a constant, a base, the length or a table, and fit `sample`."""
    # A field among the covered words is itself a word.
    field_start = layout.field.locate_bytes(sample.column_count).start
    if (
        field_start in layout.locate_bytes(sample.column_count)
        and (field_start - layout.start) % variant.summand.units.size
    ):
        return
    messages = sample.extract_messages(layout)
    totals = compute_totals(messages, variant.summand)
    values = sample.get_values(layout.field)
    if variant.reflects_output:
        values = [reflect_bits(value, variant.width) for value in values]
    if variant.summand.is_xor:
        residues = [(value ^ total) % variant.modulus for value, total in zip(values, totals, strict=True)]
    else:
        residues = [
            (value - variant.sign * total) % variant.modulus for value, total in zip(values, totals, strict=True)
        ]

    if mode := sample.find_mode(residues):
        matching_values = [value for value, residue in zip(values, residues, strict=True) if residue == mode[0]]
        for base, outlier_count in _list_bases(matching_values, variant):
            checksum = build_sum(variant._replace(base=base), (mode[0] - base) % variant.modulus)
            yield Candidate(FrameChecksum(layout, checksum), mode[1] + outlier_count)
    if variant.modulus != 1 << variant.width or (mode and not mode[1]):
        return
    if not sample.has_fixed_length and variant.summand == Summand(BYTES):
        pairs = zip(residues, messages, strict=True)
        if mode := sample.find_mode([(rest - variant.sign * len(data)) % variant.modulus for rest, data in pairs]):
            yield Candidate(FrameChecksum(layout, build_sum(variant._replace(counts_length=True), mode[0])), mode[1])
    if len(sample.identifiers) > 1 and not (variant.reflects_output or layout.identifier_size):
        yield from _fit_identifier_table(sample, layout, variant, residues)


def _list_bases(values: list[int], variant: SumVariant) -> list[tuple[int, int]]:
    """Return each plausible lowest checksum, with the number of `values` that are then out of range."""
    modulus = variant.modulus
    if modulus == 1 << variant.width:
        return [(0, 0)]
    if modulus == make_mask(variant.width):
        # The complement of a sum of 16-bit words is the Internet checksum, whose definition has the carries.
        bases = [0] if variant.sign < 0 and variant.width > 8 else [0, 1]
        return [(base, values.count(0 if base else modulus)) for base in bases]
    bases = [base for base in (*COMMON_BASES, min(values)) if base + modulus <= 1 << variant.width]
    outlier_counts = [(base, sum(not base <= value < base + modulus for value in values)) for base in bases]
    return [min(outlier_counts, key=lambda item: item[1])]


def _fit_identifier_table(
    sample: Sample, layout: Layout, variant: SumVariant, residues: list[int]
) -> Iterator[Candidate]:
    if fit := sample.fit_table(residues, None, "^" if variant.summand.is_xor else "+"):
        table, miss_count = fit
        checksum = build_sum(variant, 0)
        checksum = replace(
            checksum,
            name=f"{checksum.name} with a constant for each identifier",
            description_length=checksum.description_length + compute_table_cost(table, variant.width),
            is_standard=False,
        )
        yield Candidate(FrameChecksum(layout, checksum, table), miss_count)
