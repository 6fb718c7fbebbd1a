"""Random frame formats with realistic payloads, for generating captures."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import count, repeat
from operator import xor
from random import Random
from typing import NamedTuple

from crccheck import crc

from rulewright.experiments.runners import checksum_algorithms as algorithms
from rulewright.experiments.runners.checksum_algorithms import Algorithm


class GeneratedFrame(NamedTuple):
    """A frame of `bit_count` bits as an integer, the mask of its checksums' bits, and its CAN identifier if any."""

    value: int
    bit_count: int
    checksum_mask: int
    identifier: int | None = None


class Protocol(NamedTuple):
    """An endless sequence of frames. `medium` is `serial`, `radio`, `can`, `text` or `intel-hex`."""

    family: str
    layout: str
    medium: str
    frames: Iterator[GeneratedFrame]


type _Part = tuple[int, int, bool]  # A value, its number of bits, and whether it is a checksum.


def draw_protocol(rng: Random) -> Protocol:
    """Return a random protocol: 72% have a generic layout, 18% are automotive, and 10% are text."""
    return rng.choices([_draw_generic_protocol, _draw_can_protocol, _draw_text_protocol], [72, 18, 10])[0](rng)


def draw_protocol_without_checksum(rng: Random) -> Protocol:
    """Return frames of random bytes, or of realistic payloads that end in 0 to 2 random bytes."""
    size = rng.randint(4, 12)
    noise_size = rng.randint(0, 2)
    if rng.random() < 0.3:
        payloads: Iterator[bytes] = (rng.randbytes(size) for _ in count())
    else:
        payloads = (payload + rng.randbytes(noise_size) for payload in _generate_payloads(rng, size))
    return Protocol("none", "none", "serial", (_join_parts([_wrap_bytes(payload)]) for payload in payloads))


def _generate_signal(rng: Random, kind: str) -> Iterator[bytes]:
    if kind == "constant":
        yield from repeat(bytes([rng.choice([0, rng.getrandbits(8)])]))
    size = 2 if kind == "wide sensor" else 1
    is_little_endian = rng.random() < 0.5
    step = rng.choice([3, 40, 300]) if size == 2 else rng.choice([1, 2, 5])
    value = rng.getrandbits(8 * size)
    while True:
        if kind == "counter":
            value += 1
        elif kind == "noise":
            value = rng.getrandbits(8)
        elif kind == "flags":
            value ^= (rng.random() < 0.2) << rng.randrange(3)
        else:
            value += rng.randint(-step, step)
        yield (value % 256**size).to_bytes(size, "little" if is_little_endian else "big")


def _generate_payloads(rng: Random, size: int, tail_step: int = 0) -> Iterator[bytes]:
    """Yield `size` bytes of signals, and up to 8 multiples of `tail_step` random bytes."""
    kinds = ["constant", "counter", "sensor", "wide sensor", "flags", "noise"]
    choices = rng.choices(kinds, [30, 8, 22, 20, 10, 10], k=size)
    choices[rng.randrange((size + 1) // 2)] = rng.choice(["counter", "wide sensor"])
    signals = [_generate_signal(rng, kind) for kind in choices]
    while True:
        yield b"".join(map(next, signals))[:size] + rng.randbytes(tail_step * rng.randint(0, 8))


def _wrap_bytes(data: bytes, is_checksum: bool = False) -> _Part:
    return int.from_bytes(data), 8 * len(data), is_checksum


def _join_parts(parts: list[_Part], identifier: int | None = None) -> GeneratedFrame:
    value = 0
    mask = 0
    for part, width, is_checksum in parts:
        value = value << width | part
        mask = mask << width | ((1 << width) - 1) * is_checksum
    return GeneratedFrame(value, sum(width for _, width, _ in parts), mask, identifier)


def _draw_generic_protocol(rng: Random) -> Protocol:
    (family,) = rng.choices(list(algorithms.FAMILIES), [weight for _, weight in algorithms.FAMILIES.values()])
    algorithm = algorithms.FAMILIES[family][0](rng)
    is_aligned = algorithm.width % 8 == 0
    layouts = ["last", "first", "before a trailer", "after a header", "unsent bytes", "middle", "second checksum"]
    # Any term of a symmetric sum can be its checksum, so no capture identifies one in the middle of random bytes.
    middle_weight = 6 * (is_aligned and family not in ("sum", "affine digest"))
    (layout,) = rng.choices(layouts, [35, 14, 12, 16, 10, middle_weight, 7 * is_aligned])
    has_fixed_length = family == "affine digest" or not is_aligned or rng.random() < 0.7
    size = 3 if family == "affine digest" else rng.randint(4, 12)
    size += -size % algorithm.word_size
    payloads = _generate_payloads(rng, size, 0 if has_fixed_length else algorithm.word_size)
    build_frame = _draw_frame_builder(rng, algorithm, layout)
    medium = "serial" if is_aligned and (not has_fixed_length or rng.random() < 0.7) else "radio"
    return Protocol(family, layout, medium, map(build_frame, payloads))


def _draw_frame_builder(rng: Random, algorithm: Algorithm, layout: str) -> Callable[[bytes], GeneratedFrame]:
    width = algorithm.width
    is_little_endian = width % 8 == 0 and rng.random() < 0.4
    header = rng.randbytes(rng.randint(1, 3)) if layout == "after a header" else b""
    has_varying_header = bool(header) and rng.random() < 0.4
    trailer = rng.choice([b"\x03", b"\r\n", b"\x7e", b"\x16"]) if layout == "before a trailer" else b""
    unsent = rng.randbytes(max(rng.randint(1, 2), algorithm.word_size)) if layout == "unsent bytes" else b""
    is_suffix = rng.random() < 0.5
    padding = -width % 8 if layout == "first" or trailer or rng.random() < 0.5 else 0
    outer_checksum = rng.choice([lambda data: sum(data) % 256, crc.Crc8Maxim.calc])

    def build_frame(payload: bytes) -> GeneratedFrame:
        value = algorithm.compute(payload + unsent if is_suffix else unsent + payload)
        if is_little_endian:
            value = int.from_bytes(value.to_bytes(width // 8), "little")
        index = {"first": 0, "middle": 2}.get(layout, len(payload))
        parts = [
            _wrap_bytes(header + rng.randbytes(has_varying_header) + payload[:index]),
            (0, padding, False),
            (value, width, True),
            _wrap_bytes(payload[index:] + trailer),
        ]
        if layout == "second checksum":
            inner_frame = _join_parts(parts)
            parts.append((outer_checksum(inner_frame.value.to_bytes(inner_frame.bit_count // 8)), 8, True))
        return _join_parts(parts)

    return build_frame


def _draw_can_protocol(rng: Random) -> Protocol:
    """The checksums of Honda, Toyota and SAE J1939, and those of AUTOSAR's E2E profiles 1, 2 and 5."""
    style = rng.choice(["Honda", "Toyota", "J1939", "E2E profile 1", "E2E profile 2", "E2E profile 5"])
    identifier_count = rng.choice([1, 1, 3]) if style in ("Honda", "Toyota") else 1
    streams = [
        _generate_can_frames(rng, style, identifier) for identifier in rng.sample(range(0x80, 0x700), identifier_count)
    ]
    return Protocol("automotive", style, "can", (next(rng.choice(streams)) for _ in count()))


def _generate_can_frames(rng: Random, style: str, identifier: int) -> Iterator[GeneratedFrame]:
    data_ids = rng.randbytes(16)
    header = identifier.to_bytes(2)
    size = rng.randint(4, 7) if style in ("Honda", "Toyota") else 7
    for counter, payload in enumerate(_generate_payloads(rng, size), start=rng.randrange(16)):
        counted_payload = bytes([payload[0] & 0xF0 | counter % 16]) + payload[1:]
        if style == "Honda":
            value = (8 - algorithms.sum_nibbles(header + payload) - counter % 4) % 16
            parts = [_wrap_bytes(payload), (counter % 4, 4, False), (value, 4, True)]
        elif style == "Toyota":
            parts = [_wrap_bytes(payload), ((sum(header + payload) + size + 1) % 256, 8, True)]
        elif style == "J1939":
            total = sum(header + payload) + counter % 16
            parts = [_wrap_bytes(payload), ((total + total // 16) % 16, 4, True), (counter % 16, 4, False)]
        elif style == "E2E profile 1":
            parts = [(crc.Crc8GsmA.calc(data_ids[:2] + counted_payload), 8, True), _wrap_bytes(counted_payload)]
        elif style == "E2E profile 2":
            value = crc.Crc8Autosar.calc(counted_payload + bytes([data_ids[counter % 16]]))
            parts = [(value, 8, True), _wrap_bytes(counted_payload)]
        else:
            data = bytes([counter % 256]) + payload[:5]
            value = crc.Crc16Ibm3740.calc(data + data_ids[:2])
            parts = [_wrap_bytes(value.to_bytes(2, "little"), is_checksum=True), _wrap_bytes(data)]
        yield _join_parts(parts, identifier)


def _draw_text_protocol(rng: Random) -> Protocol:
    check_digits = {
        "Luhn": (15, algorithms.compute_luhn_digit),
        "EAN": (12, algorithms.compute_ean_digit),
        "ISBN-10": (9, algorithms.compute_isbn_digit),
        "mod 97": (14, algorithms.compute_mod_97_digits),
    }
    style = rng.choice([*check_digits, "NMEA", "NMEA", "Intel HEX", "Intel HEX"])

    def build_frame(index: int, payload: bytes) -> GeneratedFrame:
        if style == "Intel HEX":
            data = b"\x10" + (16 * index % 2**16).to_bytes(2) + b"\0" + rng.randbytes(16)
            return _join_parts([_wrap_bytes(data), (-sum(data) % 256, 8, True)])
        if style == "NMEA":
            body = f"GPGLL,{4900 + payload[0] / 7:.3f},N,{payload[1] * 3},W,{120000 + index},A"
            text = f"${body}*"
            checksum = f"{reduce(xor, body.encode()):02X}"
        else:
            length, compute_digits = check_digits[style]
            text = "47" + "".join(rng.choices("0123456789", k=length - 2))
            checksum = compute_digits(text)
        return _join_parts([_wrap_bytes(text.encode()), _wrap_bytes(checksum.encode(), is_checksum=True)])

    frames = (build_frame(index, payload) for index, payload in enumerate(_generate_payloads(rng, 4)))
    family = "check digit" if style in check_digits else "sum"
    return Protocol(family, style, "intel-hex" if style == "Intel HEX" else "text", frames)
