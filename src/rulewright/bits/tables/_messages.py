"""A table of byte strings and their checksums."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, final

from rulewright.bits.formulas import MAX_WIDTH, check_width
from rulewright.errors import InputError

MAX_MESSAGE_BYTES = 1 << 14


@final
@dataclass(frozen=True, eq=False)
class Messages:
    """Examples of a checksum. Create one with `Messages.of` or `read_table`.

    Attributes:
        messages: The bytes that each checksum covers.
        checksums: The checksum of each message.
        width: The number of bits in a checksum, or None if it is to be inferred.
        line_numbers: Each row's line in its file.
        encoding: How the file writes the messages: `hex` or `text`.
    """

    messages: list[bytes]
    checksums: list[int]
    width: int | None
    line_numbers: list[int]
    encoding: Literal["hex", "text"] = "hex"

    @staticmethod
    def of(pairs: Sequence[tuple[bytes, int]], width: int | None = None, lines: Sequence[int] = ()) -> Messages:
        """Validate `pairs` and build a table from them.

        Args:
            pairs: Each message, of at most 16,384 bytes, with its checksum.
            width: The number of bits in a checksum, from 4 to 64, if it is known.
            lines: The line number of each pair, for error messages. The default counts from 1.

        Returns:
            The table, with its rows in the given order.

        Raises:
            InputError: If a checksum doesn't fit `width`, or one message has two different checksums.
        """
        max_bits = width or MAX_WIDTH
        check_width(max_bits)
        if not pairs:
            raise InputError("pairs must have at least one message, got none")
        line_numbers = list(lines or range(1, len(pairs) + 1))
        first_occurrences: dict[bytes, tuple[int, int]] = {}
        for (message, checksum), line in zip(pairs, line_numbers, strict=True):
            if len(message) > MAX_MESSAGE_BYTES:
                raise InputError(
                    f"a message must have at most {MAX_MESSAGE_BYTES:,} bytes, got {len(message):,}", line=line
                )
            if not 0 <= checksum < 1 << max_bits:
                raise InputError(f"a checksum must be an unsigned value of {max_bits} bits, got {checksum}", line=line)
            first_checksum, first_line = first_occurrences.setdefault(bytes(message), (checksum, line))
            if first_checksum != checksum:
                raise InputError(f"lines {first_line} and {line} have the same message but different checksums")
        return Messages(
            messages=[bytes(message) for message, _ in pairs],
            checksums=[int(checksum) for _, checksum in pairs],
            width=width,
            line_numbers=line_numbers,
        )

    def __len__(self) -> int:
        return len(self.messages)
