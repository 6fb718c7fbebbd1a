"""Incremental Gaussian elimination over GF(2), with each vector stored in the bits of a Python integer."""

from typing import final


@final
class Span:
    """The span of a growing list of vectors. A combination is a bit mask of indices into that list."""

    def __init__(self) -> None:
        self._basis: dict[int, tuple[int, int]] = {}  # Maps a bit length to a vector and its combination.
        self._vector_count = 0

    def append_vector(self, vector: int) -> int | None:
        """Append `vector`, and return the combination of earlier vectors that equals it, or None if there is none."""
        combination = 0
        while entry := self._basis.get(vector.bit_length()):
            vector ^= entry[0]
            combination ^= entry[1]
        if vector:
            self._basis[vector.bit_length()] = (vector, combination | 1 << self._vector_count)
        self._vector_count += 1
        return None if vector else combination


def list_set_bits(mask: int) -> list[int]:
    """Return the indices of the set bits of `mask`, in ascending order."""
    return [index for index in range(mask.bit_length()) if mask >> index & 1]
