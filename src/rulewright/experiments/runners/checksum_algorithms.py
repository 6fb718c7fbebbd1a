"""Reference checksums with random parameters, for generating captures. They share no code with the solver."""

import zlib
from collections.abc import Callable
from functools import reduce
from operator import xor
from random import Random
from typing import NamedTuple

from crccheck import crc

_COMMON_CRCS = (
    crc.Crc8,
    crc.Crc8Maxim,
    crc.Crc8SaeJ1850,
    crc.Crc16Modbus,
    crc.Crc16Ibm3740,
    crc.Crc16Xmodem,
    crc.Crc32,
)


class Algorithm(NamedTuple):
    """A function from a message to a checksum of `width` bits. A message must have a multiple of `word_size` bytes."""

    width: int
    compute: Callable[[bytes], int]
    word_size: int = 1


def reflect_bits(value: int, width: int = 8) -> int:
    return int(f"{value:0{width}b}"[::-1], 2)


def sum_nibbles(message: bytes) -> int:
    return sum(byte // 16 + byte % 16 for byte in message)


def fold_carries(total: int, width: int) -> int:
    while total >> width:
        total = total % 2**width + (total >> width)
    return total


def split_words(message: bytes, size: int, is_little_endian: bool) -> list[int]:
    chunks = [message[start : start + size].ljust(size, b"\0") for start in range(0, len(message), size)]
    return [int.from_bytes(chunk, "little" if is_little_endian else "big") for chunk in chunks]


def compute_lfsr_digest(message: bytes, generator: int, key: int) -> int:
    """rtl_433's `lfsr_digest8` and `lfsr_digest16`."""
    digest = 0
    for bit in f"{int.from_bytes(message):0{8 * len(message)}b}":
        if bit == "1":
            digest ^= key
        key = key >> 1 ^ (generator if key & 1 else 0)
    return digest


def compute_reflected_lfsr_digest(message: bytes, generator: int, key: int) -> int:
    """rtl_433's `lfsr_digest8_reflect`."""
    digest = 0
    for bit in reversed(f"{int.from_bytes(message):0{8 * len(message)}b}"):
        if bit == "1":
            digest ^= key
        key = (key << 1 ^ (generator if key & 128 else 0)) & 255
    return digest


def compute_fletcher_sum(units: list[int], modulus: int, half_width: int) -> int:
    low = 0
    high = 0
    for unit in units:
        low = (low + unit) % modulus
        high = (high + low) % modulus
    return high << half_width | low


def compute_luhn_digit(digits: str) -> str:
    products = (int(digit) * (2 - index % 2) for index, digit in enumerate(reversed(digits)))
    return str(-sum(sum(divmod(product, 10)) for product in products) % 10)


def compute_ean_digit(digits: str) -> str:
    return str(-sum(int(digit) * (1 if index % 2 else 3) for index, digit in enumerate(reversed(digits))) % 10)


def compute_isbn_digit(digits: str) -> str:
    return "0123456789X"[sum(int(digit) * rank for rank, digit in enumerate(digits, start=1)) % 11]


def compute_mod_97_digits(digits: str) -> str:
    return f"{98 - int(digits) * 100 % 97:02}"


def _draw_catalogue_crc(rng: Random) -> Algorithm:
    choice = rng.choice(
        _COMMON_CRCS if rng.random() < 0.4 else [item for item in crc.ALLCRCCLASSES if item.width() <= 64]
    )
    return Algorithm(choice.width(), choice.calc)


def _draw_custom_crc(rng: Random) -> Algorithm:
    width = rng.choice([4, 5, 7, 8, 8, 8, 12, 16, 16, 16, 24, 32])
    init, xorout = (rng.choice([0, 2**width - 1, rng.getrandbits(width)]) for _ in range(2))
    is_reflected = rng.random() < 0.5
    algorithm = crc.Crc(width, rng.randrange(3, 2**width, 2), init, is_reflected, is_reflected, xorout)
    return Algorithm(width, algorithm.calc)


def _draw_word_crc(_rng: Random) -> Algorithm:
    def compute_stm32_crc(message: bytes) -> int:
        return int(crc.Crc32Mpeg2.calc(b"".join(word.to_bytes(4) for word in split_words(message, 4, True))))

    return Algorithm(32, compute_stm32_crc, word_size=4)


def _draw_lfsr_digest(rng: Random) -> Algorithm:
    width = rng.choice([8, 8, 16])
    generator = rng.getrandbits(width) | 1 << width - 1 | 1
    key = rng.randrange(1, 2**width)
    xorout = rng.choice([0, rng.getrandbits(width)])
    compute = compute_reflected_lfsr_digest if width == 8 and rng.random() < 0.4 else compute_lfsr_digest
    return Algorithm(width, lambda message: compute(message, generator, key) ^ xorout)


def _draw_affine_digest(rng: Random) -> Algorithm:
    columns = [rng.getrandbits(8) for _ in range(1024)]
    return Algorithm(
        8, lambda data: reduce(xor, (columns[bit] for bit in range(1024) if int.from_bytes(data) >> bit & 1), 0)
    )


def _draw_sum(rng: Random) -> Algorithm:
    constant = rng.choice([0, 0, 255, rng.getrandbits(8)])
    sign = rng.choice([1, -1])
    modulus = rng.choice([64, 97, 100, 128, 251, 255])
    is_little_endian = rng.random() < 0.5
    algorithms = [
        Algorithm(8, lambda data: (constant + sign * sum(data)) % 256),
        Algorithm(8, lambda data: (constant + sum(data)) % 256),
        Algorithm(8, lambda data: reduce(xor, data, constant)),
        Algorithm(4, lambda data: (constant + sign * sum_nibbles(data)) % 16),
        Algorithm(8, lambda data: sum_nibbles(data) % 256),
        Algorithm(8, lambda data: sign * sum(data) % modulus),
        Algorithm(8, lambda data: reflect_bits(sign * sum(map(reflect_bits, data)) % 256)),
        Algorithm(8, lambda data: fold_carries(sum(data), 8) ^ (255 if sign < 0 else 0)),
        Algorithm(16, lambda data: sign * sum(data) % 2**16),
        Algorithm(16, lambda data: sum(split_words(data, 2, is_little_endian)) % 2**16, word_size=2),
        Algorithm(16, lambda data: fold_carries(sum(split_words(data, 2, False)), 16) ^ 0xFFFF, word_size=2),
        Algorithm(32, lambda data: sum(split_words(data, 4, is_little_endian)) % 2**32, word_size=4),
    ]
    return rng.choice(algorithms)


def _draw_fletcher_sum(rng: Random) -> Algorithm:
    algorithms = [
        Algorithm(16, lambda data: compute_fletcher_sum(list(data), 255, 8)),
        Algorithm(16, lambda data: compute_fletcher_sum(list(data), 256, 8)),
        Algorithm(32, lambda data: compute_fletcher_sum(split_words(data, 2, True), 65535, 16), word_size=2),
        Algorithm(32, zlib.adler32),
    ]
    return rng.choice(algorithms)


def _draw_hash(rng: Random) -> Algorithm:
    width = rng.choice([8, 16, 32])
    modulus = 1 << width
    rotation = rng.randrange(1, width)
    factor = rng.choice([31, 33, 131, rng.randrange(3, modulus, 2)])
    start = rng.choice([0, 5381 % modulus])
    steps: list[Callable[[int, int], int]] = [
        lambda state, byte: ((state >> rotation | state << width - rotation) + byte) % modulus,
        lambda state, byte: (state * factor + byte) % modulus,
        lambda state, byte: (state ^ byte) * factor % modulus,
    ]
    step = rng.choice(steps)
    return Algorithm(width, lambda data: reduce(step, data, start))


# Each family's sampler, and its relative frequency.
FAMILIES: dict[str, tuple[Callable[[Random], Algorithm], int]] = {
    "catalogue CRC": (_draw_catalogue_crc, 22),
    "custom CRC": (_draw_custom_crc, 12),
    "CRC over words": (_draw_word_crc, 2),
    "LFSR digest": (_draw_lfsr_digest, 10),
    "affine digest": (_draw_affine_digest, 3),
    "sum": (_draw_sum, 28),
    "Fletcher or Adler": (_draw_fletcher_sum, 6),
    "hash": (_draw_hash, 8),
}
