"""Linear congruential generators (LCGs) that output a part of their state, and the well-known ones."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from rulewright.bits.sequences._generator import Candidate, SequenceGenerator, format_affine_sum, format_modulus


class Truncation(NamedTuple):
    """The map from a state to an output.

    Attributes:
        modulus: The number of states.
        kind: `shift` drops `operand` low bits, `scale` maps the states linearly to `operand` outputs, and `divisor`
            takes the remainder modulo `operand`, which must be coprime to `modulus`.
        operand: The number in the map.
    """

    modulus: int
    kind: Literal["shift", "scale", "divisor"]
    operand: int

    @property
    def stride(self) -> int:
        """The distance between consecutive states that give the same output."""
        return self.operand if self.kind == "divisor" else 1

    def compute_output(self, state: int) -> int:
        match self.kind:
            case "shift":
                return state >> self.operand
            case "scale":
                return state * self.operand // self.modulus
            case "divisor":
                return state % self.operand

    def list_states(self, output: int) -> range:
        """Return the states that give `output`."""
        match self.kind:
            case "shift":
                return range(output << self.operand, min(self.modulus, (output + 1) << self.operand))
            case "scale":
                start, stop = (-(-value * self.modulus // self.operand) for value in (output, output + 1))
                return range(start, stop)
            case "divisor":
                return range(output, self.modulus, self.operand)

    def format_output(self) -> str:
        match self.kind:
            case "shift":
                return f"s[n] >> {self.operand}"
            case "scale":
                return f"floor(s[n] * {self.operand} / {format_modulus(self.modulus)})"
            case "divisor":
                return f"s[n] mod {self.operand}"


class KnownGenerator(NamedTuple):
    name: str
    multiplier: int
    increment: int
    modulus: int


# A generator that masks off the top bit of its state is listed with the smaller modulus too.
KNOWN_GENERATORS = (
    KnownGenerator("Numerical Recipes ranqd1", 1664525, 1013904223, 2**32),
    KnownGenerator("Microsoft C rand", 214013, 2531011, 2**31),
    KnownGenerator("Microsoft C rand", 214013, 2531011, 2**32),
    KnownGenerator("the C standard's example rand", 1103515245, 12345, 2**31),
    KnownGenerator("the C standard's example rand", 1103515245, 12345, 2**32),
    KnownGenerator("Borland C rand", 22695477, 1, 2**31),
    KnownGenerator("Borland C rand", 22695477, 1, 2**32),
    KnownGenerator("Turbo Pascal and Delphi Random", 134775813, 1, 2**32),
    KnownGenerator("VAX MTH$RANDOM", 69069, 1, 2**32),
    KnownGenerator("Visual Basic Rnd", 16598013, 12820163, 2**24),
    KnownGenerator("RANDU", 65539, 0, 2**31),
    KnownGenerator("minstd_rand0", 16807, 0, 2**31 - 1),
    KnownGenerator("minstd_rand", 48271, 0, 2**31 - 1),
    KnownGenerator("java.util.Random and drand48", 0x5DEECE66D, 11, 2**48),
    KnownGenerator("Knuth's MMIX generator", 6364136223846793005, 1442695040888963407, 2**64),
    KnownGenerator("musl rand", 6364136223846793005, 1, 2**64),
    KnownGenerator("newlib rand", 6364136223846793005, 1, 2**63),
)


def make_congruential_candidate(multiplier: int, increment: int, first_state: int, truncation: Truncation) -> Candidate:
    """Return the generator whose first output comes from `first_state`."""
    modulus = truncation.modulus
    parameters = {"multiplier": multiplier, "increment": increment, "modulus": modulus}
    name = next((known.name for known in KNOWN_GENERATORS if known[1:] == tuple(parameters.values())), None)
    if truncation.kind == "shift" and truncation.operand == 0:
        definition = f"x[n] = {format_affine_sum({'x[n-1]': multiplier}, increment, modulus)}"
        generator = SequenceGenerator("linear congruential", definition, parameters, name)
    else:
        recurrence = format_affine_sum({"s[n-1]": multiplier}, increment, modulus)
        definition = f"s[0] = {first_state}; s[n] = {recurrence}; x[n] = {truncation.format_output()}"
        parameters |= {truncation.kind: truncation.operand, "first_state": first_state}
        generator = SequenceGenerator("truncated linear congruential", definition, parameters, name)
    states = iterate_states(multiplier, increment, modulus, first_state)
    return Candidate(generator, map(truncation.compute_output, states), fitted_bit_count=(modulus - 1).bit_length())


def iterate_states(multiplier: int, increment: int, modulus: int, state: int) -> Iterator[int]:
    """Yield `state` and its successors, without end."""
    while True:
        yield state
        state = (multiplier * state + increment) % modulus
