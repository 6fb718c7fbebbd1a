"""The Mersenne Twister (Matsumoto and Nishimura, 1998), whose outputs are an invertible function of its state words."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

from rulewright.bits.formulas import make_mask
from rulewright.bits.sequences._generator import Candidate, SequenceGenerator, iterate_recurrence

_LOWER_MASK = make_mask(31)  # The twist takes these bits from the second word, and the others from the first.


class _Twister(NamedTuple):
    name: str
    width: int
    word_count: int
    middle_index: int
    twist_mask: int
    tempering: tuple[tuple[int, int], ...]  # The left shift and the mask of each step. A negative shift is rightward.

    def compute_next_word(self, words: deque[int]) -> int:
        joined = words[0] & ~_LOWER_MASK | words[1] & _LOWER_MASK
        return words[self.middle_index] ^ joined >> 1 ^ self.twist_mask * (joined & 1)

    def temper_word(self, word: int) -> int:
        for shift, mask in self.tempering:
            word ^= _shift_left(word, shift) & mask
        return word

    def untemper_output(self, output: int) -> int:
        for shift, mask in reversed(self.tempering):
            word = output
            for _ in range(self.width // abs(shift)):  # Each iteration recovers `abs(shift)` more bits.
                word = output ^ _shift_left(word, shift) & mask
            output = word
        return output


_MT19937 = _Twister("MT19937", 32, 624, 397, 0x9908B0DF, ((-11, -1), (7, 0x9D2C5680), (15, 0xEFC60000), (-18, -1)))
_MT19937_64 = _Twister(
    "MT19937-64",
    width=64,
    word_count=312,
    middle_index=156,
    twist_mask=0xB5026F5AA96619E9,
    tempering=((-29, 0x5555555555555555), (17, 0x71D67FFFEDA60000), (37, 0xFFF7EEE000000000), (-43, -1)),
)


def fit_mersenne_twister(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield MT19937, MT19937-64, and MT19937 with two outputs joined into each value."""
    bit_count = max(values).bit_length()
    if bit_count == _MT19937.width:
        yield from _clone_twister(_MT19937, values)
    elif bit_count == _MT19937_64.width:
        yield from _clone_twister(_MT19937_64, values)
        for shifts, order in (((0, 32), "low"), ((32, 0), "high")):
            halves = [value >> shift & make_mask(32) for value in values[: _MT19937.word_count] for shift in shifts]
            for generator, outputs, _ in _clone_twister(_MT19937, halves):
                joined_generator = generator.append_clause(f"each value joins two outputs, the {order} half first")
                yield Candidate(joined_generator, _join_halves(outputs, *shifts))


def _clone_twister(twister: _Twister, values: Sequence[int]) -> Iterator[Candidate]:
    if len(values) < twister.word_count - 1:
        return
    words = list(map(twister.untemper_output, values[: twister.word_count]))
    states = [words]
    if len(words) < twister.word_count:
        # The 32-bit state is 623 words and the top bit of the word before them. So output 624 can be withheld.
        predecessors = (0, 1 << 31) if twister is _MT19937 else ()
        states = [[*words, twister.compute_next_word(deque([predecessor, *words]))] for predecessor in predecessors]
    definition = f"x[n] = temper(s[n]); s[n] = twist(s[n-{twister.word_count}], s[n-{twister.word_count - 1}]) ^ "
    definition += f"s[n-{twister.word_count - twister.middle_index}]"
    generator = SequenceGenerator("Mersenne Twister", definition, {"width": twister.width}, twister.name)
    for state in states:
        yield Candidate(generator, map(twister.temper_word, iterate_recurrence(state, twister.compute_next_word)))


def _join_halves(outputs: Iterator[int], first_shift: int, second_shift: int) -> Iterator[int]:
    return (first << first_shift | second << second_shift for first, second in batched(outputs, 2, strict=True))


def _shift_left(word: int, amount: int) -> int:
    return word << amount if amount > 0 else word >> -amount
