"""Writing generated frames as the text that people paste, with duplicates, comments and corrupt frames."""

from collections.abc import Callable
from itertools import islice
from random import Random
from typing import NamedTuple

from rulewright.experiments.runners.checksum_protocols import GeneratedFrame, Protocol

type _Formatter = Callable[[GeneratedFrame, float], str]  # Maps a frame and its time in seconds to a line.

_WITHHELD_FRAME_COUNT = 10


class GeneratedCapture(NamedTuple):
    """A capture, withheld frames whose checksums are wrong, and the lines that their repair must give."""

    family: str
    layout: str
    text_format: str
    text: str
    edited_text: str
    expected_lines: list[str]


def _to_bytes(frame: GeneratedFrame) -> bytes:
    return (frame.value << -frame.bit_count % 8).to_bytes((frame.bit_count + 7) // 8)


def _format_time(seconds: float) -> str:
    return f"14:{seconds // 60 % 60:02.0f}:{seconds % 60:06.3f}"


_FORMATTERS: dict[str, dict[str, _Formatter]] = {
    "serial": {
        "spaces": lambda frame, _: _to_bytes(frame).hex(" ").upper(),
        "no separator": lambda frame, _: _to_bytes(frame).hex(),
        "colons": lambda frame, _: _to_bytes(frame).hex(":"),
        "C array": lambda frame, _: "{" + ", ".join(f"0x{byte:02x}" for byte in _to_bytes(frame)) + "},",
        "serial monitor": lambda frame, time: f"{_format_time(time)} -> RX: {_to_bytes(frame).hex(' ')}",
        "trailing comments": lambda frame, time: f"{_to_bytes(frame).hex(' ')}  # after {time:.0f} s",
    },
    "radio": {
        "rtl_433": lambda frame, _: f"{{{frame.bit_count}}}{_to_bytes(frame).hex()[: (frame.bit_count + 3) // 4]}",
        "bit strings": lambda frame, _: f"{frame.value:0{frame.bit_count}b}",
    },
    "can": {
        "candump log": lambda frame, time: f"({1.7e9 + time:.6f}) can0 {frame.identifier:03X}#{_to_bytes(frame).hex()}",
        "candump": lambda frame, _: (
            f"  can0  {frame.identifier:03X}   [{frame.bit_count // 8}]  {_to_bytes(frame).hex(' ')}"
        ),
        "Vector ASC": lambda frame, time: (
            f"{time:11.6f} 1  {frame.identifier:X}  Rx   d {frame.bit_count // 8} {_to_bytes(frame).hex(' ')}"
        ),
    },
    "text": {"text": lambda frame, _: _to_bytes(frame).decode()},
    "intel-hex": {"Intel HEX": lambda frame, _: f":{_to_bytes(frame).hex().upper()}"},
}


def generate_capture(protocol: Protocol, frame_count: int, rng: Random) -> GeneratedCapture:
    """Write `frame_count` frames of `protocol`, and withhold others from random points of the same sequence.

    In a third of the captures, up to a tenth of the frames are corrupt.
    """
    frames = list(islice(protocol.frames, frame_count + _WITHHELD_FRAME_COUNT))
    withheld_frames = [frames.pop(rng.randrange(len(frames))) for _ in range(_WITHHELD_FRAME_COUNT)]
    is_text = protocol.medium == "text"
    if rng.random() < 1 / 3:
        for index in rng.sample(range(frame_count), rng.randint(1, max(frame_count // 10, 1))):
            frames[index] = _corrupt_frame(frames[index], is_text, rng)
    text_format, format_frame = rng.choice(list(_FORMATTERS[protocol.medium].items()))
    repeat_count = rng.choice([1, 1, 3]) if protocol.medium == "radio" else 1
    lines = [format_frame(frame, index / 4) for index, frame in enumerate(frames) for _ in range(repeat_count)]
    if rng.random() < 0.3:
        lines.insert(rng.randrange(len(lines)), "# power cycled here")
    is_zeroed = rng.random() < 0.5
    edited_frames = [_replace_checksum(frame, is_text, is_zeroed, rng) for frame in withheld_frames]
    return GeneratedCapture(
        family=protocol.family,
        layout=protocol.layout,
        text_format=text_format,
        text="\n".join(lines) + "\n",
        edited_text="".join(f"{format_frame(frame, 0)}\n" for frame in edited_frames),
        expected_lines=[format_frame(frame, 0).strip() for frame in withheld_frames],
    )


def _corrupt_frame(frame: GeneratedFrame, is_text: bool, rng: Random) -> GeneratedFrame:
    """Flip one to three bits, or in text the lowest bit of a decimal digit."""
    if is_text:
        bits = [8 * rng.choice([index for index, byte in enumerate(_to_bytes(frame)[::-1]) if chr(byte).isdigit()])]
    else:
        bits = rng.sample(range(frame.bit_count), rng.choice([1, 1, 2, 3]))
    return frame._replace(value=frame.value ^ sum(1 << bit for bit in bits))


def _replace_checksum(frame: GeneratedFrame, is_text: bool, is_zeroed: bool, rng: Random) -> GeneratedFrame:
    if is_text:
        replacement = int.from_bytes(b"0" * (frame.bit_count // 8))
    else:
        replacement = 0 if is_zeroed else rng.getrandbits(frame.bit_count)
    return frame._replace(value=frame.value & ~frame.checksum_mask | replacement & frame.checksum_mask)
