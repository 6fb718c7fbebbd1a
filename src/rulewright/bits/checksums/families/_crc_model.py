"""A CRC's parameters, as named in CRC RevEng: its catalogue name, its cost and its formulas."""

from functools import cache
from typing import NamedTuple

from crccheck.crc import ALLCRCCLASSES

from rulewright.bits.checksums._checksum import Checksum, format_reflection
from rulewright.bits.checksums._polynomials import compute_power_of_x, reflect_bits, solve_multiplier
from rulewright.bits.checksums._units import BYTES, Units
from rulewright.bits.formulas import make_mask

# Where unsent bytes make several entries equivalent, these are preferred, since AUTOSAR and MAVLink use them so.
_PREFERRED_NAMES = ("CRC-8/SAE-J1850", "CRC-8/AUTOSAR", "CRC-16/IBM-3740", "CRC-16/MCRF4XX", "CRC-32/ISO-HDLC")
_CATALOGUE_COST = 6.0


class CrcShape(NamedTuple):
    """The parameters that determine a CRC up to a constant for each length. `poly` omits the x^width term."""

    width: int
    poly: int
    refin: bool
    refout: bool
    units: Units = BYTES

    @property
    def modulus(self) -> int:
        return 1 << self.width | self.poly

    def orient_output(self, value: int) -> int:
        """Convert between a checksum and the polynomial that it stands for."""
        return reflect_bits(value, self.width) if self.refout else value


class CatalogueEntry(NamedTuple):
    name: str
    init: int
    xorout: int


@cache
def load_catalogue() -> dict[CrcShape, list[CatalogueEntry]]:
    """Return the entries of Greg Cook's catalogue of CRCs, as the crccheck package has them, by shape."""
    catalogue: dict[CrcShape, list[CatalogueEntry]] = {}
    for crc in sorted(ALLCRCCLASSES, key=lambda crc: crc._names[0] not in _PREFERRED_NAMES):
        shape = CrcShape(crc.width(), crc.poly(), crc.reflect_input(), crc.reflect_output())
        catalogue.setdefault(shape, []).append(CatalogueEntry(crc._names[0], crc.initvalue(), crc.xor_output()))
    return catalogue


def list_entries(shape: CrcShape) -> list[CatalogueEntry]:
    return load_catalogue().get(shape._replace(units=BYTES), [])


@cache
def list_catalogue_polynomials(width: int) -> list[int]:
    """Return the catalogue's polynomials of degree `width`, with their leading terms."""
    return sorted({shape.modulus for shape in load_catalogue() if shape.width == width})


def compute_shape_cost(shape: CrcShape) -> float:
    """Return the description length in bits of the family, the polynomial and the bit order."""
    if shape.modulus in list_catalogue_polynomials(shape.width):
        cost = 7.0
    else:
        cost = 5.0 + shape.width + 6 * (shape.poly % 2 == 0)
    return cost + 4 * (shape.refin != shape.refout) + 3 * (shape.units != BYTES)


def build_crc(shape: CrcShape, init: int, xorout: int, suffix: bytes = b"", padding: int = 0) -> Checksum:
    """Build a CRC that appends the unsent bytes `suffix` to a message, and ignores `padding` zero bits at its start."""
    width = shape.width
    entry = next((entry for entry in list_entries(shape) if (entry.init, entry.xorout) == (init, xorout)), None)
    arbitrary_count = sum(value not in (0, make_mask(width)) for value in (init, xorout))
    if entry is None:
        name = f"CRC-{width} with polynomial {shape.poly:#x}"
        cost = compute_shape_cost(shape) + 3 + arbitrary_count * width
    else:
        name = entry.name
        cost = _CATALOGUE_COST + 3 * (shape.units != BYTES)
    parameters: dict[str, int | bool | str] = {
        "width": width,
        "poly": shape.poly,
        "init": init,
        "refin": shape.refin,
        "refout": shape.refout,
        "xorout": xorout,
    }
    if shape.units != BYTES:
        parameters["units"] = str(shape.units)
        name += f" over {shape.units.order}-endian {shape.units.width}-bit words"
    if suffix:
        parameters["suffix"] = suffix.hex()
        name += f" with the unsent suffix {suffix.hex(' ')}"
        cost += 3 + (8 * len(suffix) if any(suffix) else 2)
    if padding:
        init = solve_multiplier([(compute_power_of_x(padding, shape.modulus), init)], shape.modulus) or 0

    state_width = max(width, 8)
    return Checksum(
        kind="CRC",
        name=name,
        parameters=parameters,
        description_length=cost,
        is_standard=(entry is not None or not arbitrary_count) and not suffix,
        width=width,
        state_width=state_width,
        start=reflect_bits(init, width) if shape.refin else init << state_width - width,
        step_text=_format_step(shape, None),
        finish_texts=(*(_format_step(shape, byte) for byte in suffix), *_format_finish(shape, xorout)),
        units=shape.units,
        is_catalogued=entry is not None,
    )


def _format_step(shape: CrcShape, byte: int | None) -> str:
    """Return the step for a constant `byte`, or for the variable `unit` if it is None."""
    unit_width = shape.units.width if byte is None else 8
    # With reflected input, the register is kept reflected and shifts right. Otherwise it is aligned to the left.
    if shape.refin:
        unit = "unit" if byte is None else byte
        return f"crcr(h ^ {unit}, {reflect_bits(shape.poly, shape.width)}, {unit_width})"
    state_width = max(shape.width, 8)
    shift = state_width - unit_width
    unit = (f"unit << {shift}" if shift else "unit") if byte is None else byte << shift
    return f"crcl(h ^ {unit}, {shape.poly << state_width - shape.width}, {unit_width})"


def _format_finish(shape: CrcShape, xorout: int) -> list[str]:
    state_width = max(shape.width, 8)
    texts = []
    if not shape.refin and shape.width < state_width:
        texts.append(f"h >> {state_width - shape.width}")
    if shape.refin != shape.refout:
        texts.append(format_reflection("h", shape.width, state_width))
    return [*texts, f"h ^ {xorout}"] if xorout else texts
