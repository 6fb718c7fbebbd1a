"""Describing a layout in words and as a diagram of a frame."""

from collections.abc import Sequence
from itertools import groupby

from rulewright.bits.captures import Frame
from rulewright.bits.checksums._layout import Field, Layout
from rulewright.bits.checksums._model import FrameChecksum

_MAX_DRAWN_BYTES = 32  # Of a longer frame, only the two ends are drawn.
_MAX_DRAWN_CHARACTERS = 100
_ENCODING_NAMES = {
    "big": "high byte first",
    "little": "low byte first",
    "swapped-nibbles": "low nibble first",
    "upper-hex": "as upper-case hexadecimal digits",
    "lower-hex": "as lower-case hexadecimal digits",
    "decimal": "as decimal digits",
}


def draw_frame(frame: Frame, models: Sequence[FrameChecksum], is_text: bool) -> list[str]:
    """Return lines that show `frame`, with `-` under the covered bits and `^` under the field of each of `models`."""
    data = frame.data
    length = len(data)
    max_count = _MAX_DRAWN_CHARACTERS if is_text else _MAX_DRAWN_BYTES
    halves = [range(length)] if length <= max_count else [range(max_count // 2), range(length - max_count // 2, length)]

    def join_cells(cells: Sequence[str]) -> str:
        separator = "" if is_text else " "
        return " … ".join(separator.join(cells[index] for index in half) for half in halves).rstrip()

    if is_text:
        lines = [join_cells([chr(byte) if 32 <= byte < 127 else "." for byte in data])]
    else:
        lines = [join_cells([f"{index % 100:2}" for index in range(length)]), join_cells(data.hex(" ").split())]
    for model in models:
        field_bytes = model.layout.field.make_frame_mask(length).to_bytes(length)
        covered_bytes = model.layout.make_frame_mask(length).to_bytes(length)
        symbols = [
            "".join(
                "^" if field & part else "-" if covered & part else " " for part in ((255,) if is_text else (240, 15))
            )
            for field, covered in zip(field_bytes, covered_bytes, strict=True)
        ]
        lines.append(join_cells(symbols))
    return lines


def describe_field(field: Field, length: int | None) -> str:
    """Describe where `field` is. Indices count from the start if all frames have `length` bytes."""
    first = field.locate_bytes(length).start if length else field.offset
    text = format_byte_indices(range(first, first + field.size))
    if not field.is_byte_aligned:
        high_bit = field.shift + field.width - 1
        text = f"bits {high_bit} to {field.shift} of {text}" if field.width > 1 else f"bit {high_bit} of {text}"
    if field.size > 1 or field.encoding != "big":
        text += f", {_ENCODING_NAMES[field.encoding]}"
    return text


def describe_coverage(layout: Layout, length: int | None) -> str:
    """Describe the message that `layout` covers. Indices count from the start if all frames have `length` bytes."""
    if length:
        covered_bytes = layout.make_frame_mask(length).to_bytes(length)
        text = format_byte_indices([index for index, mask in enumerate(covered_bytes) if mask])
    else:
        text = f"bytes {layout.start} to {layout.stop - 1}"
    probe_length = length or 1000
    if layout.padding:
        text += ", up to the checksum"
    elif set(layout.field.locate_bytes(probe_length)) & set(layout.locate_bytes(probe_length)):
        text += ", without the checksum" if layout.skips_field else ", with the checksum read as 0"
    parts = [
        f"the unsent bytes {layout.prefix.hex(' ')}" * bool(layout.prefix),
        f"the identifier in {layout.identifier_size} bytes" * bool(layout.identifier_size),
        text,
        f"the unsent bytes {layout.suffix.hex(' ')}" * bool(layout.suffix),
    ]
    return ", then ".join(filter(None, parts))


def format_byte_indices(indices: Sequence[int]) -> str:
    """Return text such as "bytes 0 to 3, 7"."""
    groups = groupby(enumerate(indices), key=lambda pair: (pair[1] - pair[0], pair[1] < 0))
    runs = [[index for _, index in group] for _, group in groups]
    parts = [str(run[0]) if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]
    return f"{'byte' if len(indices) == 1 else 'bytes'} {', '.join(parts)}"
