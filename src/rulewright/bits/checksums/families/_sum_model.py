"""The variants of a sum or an xor of a message's units: their names, their costs and their formulas."""

from typing import NamedTuple

from rulewright.bits.checksums._checksum import Checksum, compute_constant_cost, format_reflection
from rulewright.bits.checksums._units import BYTES, NIBBLES, Units
from rulewright.bits.formulas import make_mask

COMMON_BASES = (0, 1, 2, 0x20, 0x21, 0x30, 0x40, 0x41, 0x80)  # Offsets that make a checksum nonzero or printable.
_COMMON_MODULI = (7, 9, 10, 11, 13, 26, 36, 43, 47, 63, 95, 97, 100, 103, 127, 251, 254, 1000, 10000, 65521)


class Summand(NamedTuple):
    """What is accumulated: the units, whether the bits of each are reversed, and whether they are xored or added."""

    units: Units
    is_reflected: bool = False
    is_xor: bool = False

    def compute_cost(self, width: int) -> float:
        if self.units.width in (8, min(width, 32)) or self.units == NIBBLES:
            return 0.0 if self.units == BYTES else 1.0 + (self.units.width != width)
        return 4.0

    def format_unit(self, state_width: int) -> str:
        return format_reflection("unit", self.units.width, state_width) if self.is_reflected else "unit"


class SumVariant(NamedTuple):
    """The checksum `base + (sign * total + constant) % modulus`, with its bits reversed if `reflects_output`.

    If `counts_length` is true, the total includes the number of units.
    """

    summand: Summand
    width: int
    modulus: int
    sign: int = 1
    reflects_output: bool = False
    base: int = 0
    counts_length: bool = False

    @property
    def has_carries(self) -> bool:
        """Whether this is a sum with end-around carries or its complement. Such a sum is in [1, 2^width − 1]."""
        return self.modulus == make_mask(self.width) and self.base == (self.sign > 0)

    def compute_cost(self) -> float:
        """Return the description length in bits, without the constant."""
        summand = self.summand
        cost = 2.0 + summand.compute_cost(self.width) + (self.sign < 0) + 3 * self.counts_length
        cost += 3 * (summand.is_reflected or self.reflects_output) + 3 * (summand.is_reflected != self.reflects_output)
        if self.modulus == 1 << self.width:
            return cost
        if self.modulus == make_mask(self.width):
            # A wide sum of narrow units seldom wraps, and then the data can't favour the plain sum by themselves.
            return cost + (4 if summand.units.width >= self.width else 8)
        if self.base:
            cost += 3 if self.base in COMMON_BASES else 3 + self.width
        if self.modulus.bit_count() == 1:
            return cost + 4 + 2 * (self.width > 8)
        return cost + (8 if self.modulus in _COMMON_MODULI else 4 + self.width)


def build_sum(variant: SumVariant, constant: int) -> Checksum:
    """Build the checksum of `variant` with the given additive or xor `constant`."""
    summand = variant.summand
    state_width = max(variant.width, summand.units.width, 4)
    unit = summand.format_unit(state_width)
    if summand.is_xor or variant.modulus.bit_count() == 1:
        kind, start, step, finish = _describe_wrapping_sum(variant, constant, unit, state_width)
    else:
        kind, start, step, finish = _describe_modular_sum(variant, constant, unit, state_width)
    parameters: dict[str, int | bool | str] = {"width": variant.width, "start": start, "units": str(summand.units)}
    options = {"refin": summand.is_reflected, "refout": variant.reflects_output, "length": variant.counts_length}
    parameters |= {name: value for name, value in options.items() if value}
    if variant.base and variant.modulus != make_mask(variant.width):
        parameters["offset"] = variant.base
    if variant.reflects_output:
        finish.append(format_reflection("h", variant.width, state_width))
    name = f"{variant.width}-bit {kind} of {'reflected ' * summand.is_reflected}{summand.units}"
    name += " words" * (summand.units.size > 1) + " and the length" * variant.counts_length
    if (kind, variant.width, summand.units.width, start) == ("complemented sum with carries", 16, 16, 0):
        name = "Internet checksum"
    is_complement = variant.sign < 0 and constant == variant.modulus - 1
    return Checksum(
        kind=kind,
        name=name,
        parameters=parameters,
        description_length=variant.compute_cost() + compute_constant_cost(start, variant.modulus),
        is_standard=start == 0 or is_complement,
        width=variant.width,
        state_width=state_width,
        start=start,
        step_text=step,
        finish_texts=tuple(finish),
        units=summand.units,
    )


def _describe_wrapping_sum(
    variant: SumVariant, constant: int, unit: str, state_width: int
) -> tuple[str, int, str, list[str]]:
    """Return the kind, the initial state, the step and the final transforms."""
    operator = "^" if variant.summand.is_xor else "+" if variant.sign > 0 else "-"
    kind = {"^": "xor", "+": "sum", "-": "negated sum"}[operator]
    if variant.modulus < 1 << variant.width:
        kind += f" modulo {variant.modulus}"
    step = f"h {operator} {unit}" + f" {operator} 1" * variant.counts_length
    finish = [f"h & {variant.modulus - 1}"] if variant.modulus < 1 << state_width else []
    return kind, constant, step, finish + [f"h + {variant.base}"] * bool(variant.base)


def _describe_modular_sum(
    variant: SumVariant, constant: int, unit: str, state_width: int
) -> tuple[str, int, str, list[str]]:
    """Return the kind, the initial state, the step and the final transforms."""
    modulus = variant.modulus
    step = f"addmod(h, {unit}, {modulus})"
    if modulus == make_mask(variant.width):
        start = variant.sign * (constant + variant.base) % modulus
        kind = "sum with carries" if variant.has_carries else f"sum modulo {modulus}"
        finish = []
        if variant.has_carries and state_width == variant.width:
            step = f"t = h + {unit}; t + (t < h)"
        elif variant.has_carries:
            finish.append(f"h ? h : {modulus}")
        if variant.sign < 0:
            return f"complemented {kind}", start, step, [*finish, f"h ^ {modulus}"]
        return kind, start, step, finish
    finish = [f"({modulus} - h) % {modulus}"] if variant.sign < 0 else []
    kind = f"{'negated ' * (variant.sign < 0)}sum modulo {modulus}"
    return kind, variant.sign * constant % modulus, step, finish + [f"h + {variant.base}"] * bool(variant.base)
