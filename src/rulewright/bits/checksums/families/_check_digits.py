"""Check digits: weighted sums of a message's digits, such as Luhn's, EAN, ISBN and ISO 7064."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

from rulewright.bits.checksums._checksum import Checksum, compute_constant_cost
from rulewright.bits.checksums._layout import Layout
from rulewright.bits.checksums._model import Candidate, FrameChecksum
from rulewright.bits.checksums._sample import Sample
from rulewright.bits.checksums._units import DIGITS, NIBBLES, Units

_WEIGHTED_STEP = "(h + unit * weight) % {modulus}"
_LUHN_STEP = "t = unit * weight; (h + (9 < t ? t - 9 : t)) % {modulus}"
_DECIMAL_STEP = "(h * (9 < unit ? 100 : 10) + unit) % {modulus}"  # A letter stands for two digits, as in an IBAN.

# The name, the modulus, the step, the weights, and whether they start at the last digit.
_SCHEMES = (
    ("Luhn", 10, _LUHN_STEP, (2, 1), True),
    ("EAN", 10, _WEIGHTED_STEP, (3, 1), True),
    ("ISBN-10", 11, _WEIGHTED_STEP, (2, 3, 4, 5, 6, 7, 8, 9, 10, 0, 1), True),
    ("mod 97", 97, _DECIMAL_STEP, (), False),
    ("Luhn from the left", 10, _LUHN_STEP, (2, 1), False),
    ("weights 3, 1 from the left", 10, _WEIGHTED_STEP, (3, 1), False),
    ("weights 1, 3 from the left", 10, _WEIGHTED_STEP, (1, 3), False),
    ("weights 7, 3, 1 from the left", 10, _WEIGHTED_STEP, (7, 3, 1), False),
    ("weights 3, 7, 1 from the left", 10, _WEIGHTED_STEP, (3, 7, 1), False),
    ("mod 11 with weights 2 to 7", 11, _WEIGHTED_STEP, (2, 3, 4, 5, 6, 7), True),
    ("mod 11 with weights 2 to 9", 11, _WEIGHTED_STEP, (2, 3, 4, 5, 6, 7, 8, 9), True),
    ("ISO 7064 MOD 11-2", 11, "(h * 2 + unit) % {modulus}", (), False),
    ("digit sum", 10, _WEIGHTED_STEP, (1,), False),
    *((f"mod {modulus}", modulus, _DECIMAL_STEP, (), False) for modulus in (7, 9, 11)),
)


def find_check_digits(sample: Sample, layouts: Sequence[Layout]) -> Iterator[Candidate]:
    """Yield the check digits that fit `sample` with any of `layouts`. Messages are ASCII text or packed decimal."""
    field = layouts[0].field
    values = np.array(sample.get_values(field), np.uint64).clip(max=100).astype(np.int64)
    if field.width > 8 or field.encoding.endswith("hex") or (values > 98).sum() > sample.max_miss_count:
        return
    for layout in sample.iterate_until_deadline(layouts):
        messages = sample.extract_messages(layout)
        if (units := _choose_units(messages, sample.max_miss_count, field.is_text)) is None:
            continue
        for scheme in _build_schemes(units, field.width):
            modulus = int(scheme.parameters["modulus"])
            if (values > modulus + 1).sum() > sample.max_miss_count:
                continue
            totals = np.array(scheme(messages))
            # Screen all multipliers at once: if most residues are equal, then so are many neighbours.
            residues = (values - np.arange(modulus)[:, None] * totals) % modulus
            is_plausible = (residues[:, 1:] == residues[:, :-1]).sum(axis=1) >= len(values) // 3
            for multiplier in (np.flatnonzero(is_plausible[1:]) + 1).tolist():
                if mode := sample.find_mode(residues[multiplier].tolist()):
                    yield from _build_candidates(layout, scheme, multiplier, *mode, values.tolist())


def _choose_units(messages: list[bytes], max_miss_count: int, is_text: bool) -> Units | None:
    if is_text or sum(not message.replace(b"-", b"").isalnum() for message in messages) <= max_miss_count:
        return DIGITS
    return NIBBLES if sum(not message.hex().isdigit() for message in messages) <= max_miss_count else None


@cache
def _build_schemes(units: Units, width: int) -> list[Checksum]:
    """Return each scheme's weighted sum, without the final multiplier and constant."""
    return [
        Checksum(
            kind="check digit",
            name=name,
            parameters={"scheme": name.replace(", ", ",").replace(" ", "-"), "modulus": modulus, "units": str(units)},
            description_length=3 if index < 4 else 7,
            is_standard=True,
            width=width,
            state_width=16,
            start=0,
            step_text=step.format(modulus=modulus),
            units=units._replace(is_reversed=is_reversed),
            weights=weights,
        )
        for index, (name, modulus, step, weights, is_reversed) in enumerate(_SCHEMES)
        if modulus < 1 << width
    ]


def _build_candidates(
    layout: Layout, scheme: Checksum, multiplier: int, constant: int, miss_count: int, values: list[int]
) -> Iterator[Candidate]:
    modulus = int(scheme.parameters["modulus"])
    # ISO 7064 appends two zeros, subtracts the remainder from 98, and so gives values from 2 to 98.
    is_iso = modulus == 97 and multiplier not in (1, modulus - 1)
    standard_base = 2 if is_iso else 0
    is_standard = (multiplier, constant) in product((1, modulus - 1), (0,)) or (multiplier, constant) == (94, 1)
    cost = 1 if is_standard else modulus.bit_length() + compute_constant_cost(constant, modulus)
    for base in (0, 1, 2) if modulus == 97 else (0,):
        finish = f"(h * {multiplier} + {(constant - base) % modulus}) % {modulus}" + f" + {base}" * bool(base)
        checksum = replace(
            scheme,
            name=f"{scheme.name} check digit{'s' * (modulus > 11)}",
            parameters=scheme.parameters | {"multiplier": multiplier, "constant": constant, "offset": base},
            description_length=scheme.description_length + cost + 7 * (base != standard_base),
            is_standard=is_standard,
            finish_texts=(finish,),
        )
        outlier_count = sum(not base <= value < base + modulus for value in values)
        yield Candidate(FrameChecksum(layout, checksum), max(miss_count, outlier_count))
