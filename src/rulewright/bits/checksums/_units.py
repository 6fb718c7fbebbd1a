"""Splitting a message into the units that a checksum consumes, in NumPy and in generated code."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

type ByteOrder = Literal["big", "little"]

_NOT_A_DIGIT = 255
_DIGIT_VALUES = bytes(int(chr(code), 36) if bytes([code]).isalnum() else _NOT_A_DIGIT for code in range(256))
_NON_DIGITS = bytes(code for code in range(256) if _DIGIT_VALUES[code] == _NOT_A_DIGIT)
_NAMES = {1: "bits", 2: "bit-pairs", 4: "nibbles", 8: "bytes"}


class Units(NamedTuple):
    """A way to read a message as a sequence of integers.

    Attributes:
        width: The number of bits in a unit: 1, 2, 4, 8, 16 or 32. An incomplete last word is padded with zeros.
        order: The order of the bytes in a word, or of the units in a byte.
        is_reversed: Whether the sequence runs from the last unit to the first.
        is_text: Whether a unit is an ASCII digit or letter, with a value from 0 to 35. Other bytes are skipped.
    """

    width: int = 8
    order: ByteOrder = "big"
    is_reversed: bool = False
    is_text: bool = False

    def __str__(self) -> str:
        if self.is_text:
            return "digits"
        return _NAMES.get(self.width) or f"{self.width}-bit-{self.order}-endian"

    @property
    def size(self) -> int:
        """The number of bytes that a unit occupies, rounded up."""
        return max(self.width // 8, 1)

    def split_messages(self, messages: Sequence[bytes]) -> tuple[NDArray[np.unsignedinteger], NDArray[np.intp]]:
        """Return the units of all `messages` concatenated, and the number in each. `is_reversed` is not applied."""
        if self.is_text:
            messages = [message.translate(_DIGIT_VALUES, _NON_DIGITS) for message in messages]
        elif self.size > 1:
            messages = [message + bytes(-len(message) % self.size) for message in messages]
        counts = np.fromiter(map(len, messages), np.intp, len(messages)) * 8 // self.width
        units = np.frombuffer(b"".join(messages), np.dtype(f"u{self.size}").newbyteorder(self.order))
        if self.width < 8:
            units = (units[:, None] >> np.array(self._list_shifts(), np.uint8) & (1 << self.width) - 1).ravel()
        return units, counts

    def split_aligned(self, messages: Sequence[bytes]) -> NDArray[np.int64]:
        """Return the units in the order of processing, with shape (messages, most units) and zeros at the end."""
        units, counts = self.split_messages(messages)
        is_unit = np.arange(counts.max()) < counts[:, None]
        matrix = np.zeros(is_unit.shape, np.int64)
        if self.is_reversed:
            matrix[::-1][is_unit[::-1]] = units[::-1]
        else:
            matrix[is_unit] = units
        return matrix

    def format_python(self, message: str) -> str:
        """Return a Python expression for the units of the expression `message`."""
        if self.is_text:
            units = f"[int(chr(code), 36) for code in {message} if bytes([code]).isalnum()]"
        elif self.width < 8:
            mask = (1 << self.width) - 1
            units = f"[byte >> shift & {mask} for byte in {message} for shift in {tuple(self._list_shifts())}]"
        elif self.width > 8:
            word = f"bytes(m[i : i + {self.size}]).ljust({self.size}, b'\\0')"
            words = f"[int.from_bytes({word}, {self.order!r}) for i in range(0, len(m), {self.size})]"
            units = f"(lambda m: {words})({message})"
        else:
            units = message
        return f"{units}[::-1]" if self.is_reversed else units

    def format_c_loop(self, word_type: str) -> list[str]:
        """Return the start of a C loop that reads each `unit` of `message`, which has `size` bytes."""
        per_byte = max(8 // self.width, 1)
        if self.size > 1:
            count = f"(size + {self.size - 1}) / {self.size}"
        else:
            count = "size" if per_byte == 1 else f"size * {per_byte}"
        loop = f"uint64_t i = {count}; i-- > 0;" if self.is_reversed else f"uint64_t i = 0; i < {count}; i++"
        return [f"for ({loop}) {{", *(f"    {line}" for line in self._format_c_unit(word_type, per_byte))]

    def _format_c_unit(self, word_type: str, per_byte: int) -> list[str]:
        if self.is_text:
            return [
                f"{word_type} unit = message[i];",
                "if (unit >= '0' && unit <= '9') unit -= '0';",
                "else if ((unit | 32) >= 'a' && (unit | 32) <= 'z') unit = (unit | 32) - 'a' + 10;",
                "else continue;",
            ]
        if self.width < 8:
            index = f"i % {per_byte}" if self.order == "little" else f"({per_byte - 1} - i % {per_byte})"
            return [f"{word_type} unit = message[i / {per_byte}] >> {index} * {self.width} & {(1 << self.width) - 1};"]
        if self.width == 8:
            return [f"{word_type} unit = message[i];"]
        index = "k" if self.order == "little" else f"({self.size - 1} - k)"
        return [
            f"{word_type} unit = 0;",
            f"for (unsigned k = 0; k < {self.size} && i * {self.size} + k < size; k++)",
            f"    unit |= ({word_type})message[i * {self.size} + k] << 8 * {index};",
        ]

    def _list_shifts(self) -> range:
        shifts = range(0, 8, self.width)
        return shifts if self.order == "little" else shifts[::-1]


BYTES = Units()
NIBBLES = Units(4)
BITS = Units(1)
DIGITS = Units(is_text=True)
