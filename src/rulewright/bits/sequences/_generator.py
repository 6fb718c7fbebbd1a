"""The description of a generator, and the candidates that fitters propose."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, final

_MIN_POWER_NOTATION_BITS = 16


@final
@dataclass(frozen=True)
class SequenceGenerator:
    """A recovered generator.

    Attributes:
        kind: Its family, one of those in docs/sequences.md.
        definition: Its recurrence, where `x[n]` is value number n.
        parameters: The numbers in `definition`, by name.
        name: The name of a well-known generator with these parameters, or None.
    """

    kind: str
    definition: str
    parameters: Mapping[str, int | list[int]]
    name: str | None = None

    def append_clause(self, clause: str) -> SequenceGenerator:
        """Return the generator with `clause` at the end of its definition."""
        return replace(self, definition=f"{self.definition}; {clause}")


class Candidate(NamedTuple):
    """A generator in one state.

    Attributes:
        generator: Its description.
        outputs: Its unbounded outputs, starting with the first of the fitted values.
        fitted_bit_count: The size of the parameters and state, for a family that can fit any values.
    """

    generator: SequenceGenerator
    outputs: Iterator[int]
    fitted_bit_count: int = 0


type Fitter = Callable[[Sequence[int]], Iterable[Candidate]]


def iterate_recurrence(initial_values: Sequence[int], compute_next: Callable[[deque[int]], int]) -> Iterator[int]:
    """Yield `initial_values`, and then `compute_next` of as many preceding values, without end."""
    history = deque(initial_values, maxlen=len(initial_values))
    yield from initial_values
    while True:
        history.append(compute_next(history))
        yield history[-1]


def infer_word_width(values: Sequence[int]) -> int:
    """Return the smallest power of two, at least 8, that is enough bits for `values`, as signed if any is negative."""
    minimum = min(values)
    bit_count = max(max(values), ~minimum).bit_length() + (minimum < 0)
    return max(8, 1 << (bit_count - 1).bit_length())


def format_modulus(modulus: int) -> str:
    """Return `modulus` as `2^k` or `(2^k - 1)` if it is large and has that form, and otherwise in decimal."""
    if modulus.bit_length() > _MIN_POWER_NOTATION_BITS:
        if modulus.bit_count() == 1:
            return f"2^{modulus.bit_length() - 1}"
        if (modulus + 1).bit_count() == 1:
            return f"(2^{modulus.bit_length()} - 1)"
    return str(modulus)


def format_affine_sum(coefficients: Mapping[str, int], constant: int, modulus: int) -> str:
    """Format the sum of `constant` and each variable times its coefficient. A `modulus` of 0 is omitted."""
    summands = [
        (coefficient, variable if abs(coefficient) == 1 else f"{abs(coefficient)} * {variable}")
        for variable, coefficient in coefficients.items()
        if coefficient
    ]
    if constant or not summands:
        summands.append((constant, str(abs(constant))))
    text = " ".join(f"{'-' if value < 0 else '+'} {summand}" for value, summand in summands).removeprefix("+ ")
    return f"({text}) mod {format_modulus(modulus)}" if modulus else text
