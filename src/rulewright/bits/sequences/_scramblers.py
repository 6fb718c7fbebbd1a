"""Generators whose output is a nonlinear function of a linear state, such as xorshift64* and xorshift128+."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, chain, pairwise, starmap
from typing import NamedTuple

import numpy as np

from rulewright.bits._chains import Chain, Step, Words, apply_chain, get_width, invert_chain, to_words
from rulewright.bits._gf2_span import list_set_bits
from rulewright.bits.formulas import make_mask
from rulewright.bits.sequences._generator import Candidate, Fitter, SequenceGenerator
from rulewright.bits.sequences._recurrences import make_recurrence_candidate
from rulewright.bits.sequences._shift_registers import (
    find_characteristic_polynomials,
    fit_gf2_recurrence,
    fit_xorshift,
    make_gf2_candidate,
)

_MAX_KNOWN_SCRAMBLER_VALUES = 1100
_MAX_UNKNOWN_SCRAMBLER_VALUES = 2304
_CHECKED_VALUE_COUNT = 48
_MAX_PARTIAL_SOLUTIONS = 16
_BATCH_SIZE = 256
_STEP_FORMATS = {"mul": "x[n] *= {:#x}", "rotl": "x[n] = rotl(x[n], {})", "xorshr": "x[n] ^= x[n] >> {}"}


class _Scrambler(NamedTuple):
    name: str
    width: int
    steps: Chain
    fitters: tuple[Fitter, ...] = (fit_xorshift, fit_gf2_recurrence)


def _fit_counter(width: int) -> Fitter:
    return lambda values: [make_recurrence_candidate(values, {1: 1}, 1 << width)]


_STARSTAR_STEPS = (Step("mul", 5), Step("rotl", 7), Step("mul", 9))
_SPLITMIX_STEPS = (
    *(Step("xorshr", 30), Step("mul", 0xBF58476D1CE4E5B9)),
    *(Step("xorshr", 27), Step("mul", 0x94D049BB133111EB)),
    Step("xorshr", 31),
)
_KNOWN_SCRAMBLERS = (
    _Scrambler("splitmix64", 64, _SPLITMIX_STEPS, (_fit_counter(64),)),
    _Scrambler("xorshift64*", 64, (Step("mul", 0x2545F4914F6CDD1D),)),
    _Scrambler("xorshift1024*", 64, (Step("mul", 1181783497276652981),)),
    _Scrambler("xoshiro256** or xoroshiro128**", 64, _STARSTAR_STEPS),
    _Scrambler("xoshiro128**", 32, _STARSTAR_STEPS),
    _Scrambler("xoroshiro64*", 32, (Step("mul", 0x9E3779BB),)),
    _Scrambler("xoroshiro64**", 32, (Step("mul", 0x9E3779BB), Step("rotl", 5), Step("mul", 5))),
)


def fit_known_scrambler(values: Sequence[int]) -> Iterator[Candidate]:
    """Undo each well-known output function, and yield the generators that fit the resulting states."""
    for name, width, steps, fitters in _KNOWN_SCRAMBLERS:
        if _get_scrambled_width(values) == width:
            states = invert_chain(steps, to_words(values[:_MAX_KNOWN_SCRAMBLER_VALUES], width)).tolist()
            for fitter in fitters:
                yield from (_scramble_candidate(candidate, steps, width, name) for candidate in fitter(states))


def fit_unknown_scrambler(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield linear generators whose output is a state times an unknown odd number, or the sum of two states.

    The lowest bit of such outputs is still linear, and gives the recurrence. The inverse of the multiplier, or the
    first state, then follows one bit at a time.
    """
    width = _get_scrambled_width(values)
    if width is None:
        return
    outputs = to_words(values[:_MAX_UNKNOWN_SCRAMBLER_VALUES], width)
    signs = to_words([1, make_mask(width)], width).take(np.arange(len(outputs) + 1), mode="wrap")
    alternating_sums = np.cumulative_sum(outputs * signs[1:], dtype=outputs.dtype, include_initial=True)

    def recover_states(first_state: int) -> Words:
        return np.asarray((alternating_sums + first_state) * signs)

    for polynomial in find_characteristic_polynomials((outputs & 1).tolist(), width=1):
        for inverse in _lift_parameter(outputs.__mul__, polynomial, [1]):
            states = make_gf2_candidate((outputs * inverse).tolist(), polynomial, width)
            yield _scramble_candidate(states, (Step("mul", pow(inverse, -1, 1 << width)),), width, None)
        for first_state in _lift_parameter(recover_states, polynomial, [0, 1]):
            yield _sum_states(make_gf2_candidate(recover_states(first_state).tolist(), polynomial, width), width)


def _get_scrambled_width(values: Sequence[int]) -> int | None:
    bit_count = max(values).bit_length()
    return next((width for width in (32, 64) if width - 8 < bit_count <= width), None)


def _lift_parameter(compute_states: Callable[[int], Words], polynomial: int, parameters: list[int]) -> list[int]:
    """Extend the lowest bits `parameters` to whole words for which the states satisfy the recurrence."""
    states = compute_states(1)
    check_count = min(_CHECKED_VALUE_COUNT, len(states) - polynomial.bit_length() + 1)
    indices = np.add.outer(list_set_bits(polynomial), np.arange(check_count))
    for bit in range(1, get_width(states)):
        extensions = [parameter | value << bit for parameter in parameters for value in (0, 1)]
        parameters = [
            parameter
            for parameter in extensions[:_MAX_PARTIAL_SOLUTIONS]
            if not (np.bitwise_xor.reduce(compute_states(parameter)[indices]) & make_mask(bit + 1)).any()
        ]
    return parameters


def _scramble_candidate(states: Candidate, steps: Chain, width: int, name: str | None) -> Candidate:
    statements = [_STEP_FORMATS[step.operator].format(step.operand) for step in steps]
    generator = _describe_scrambled(states.generator, "; ".join(["x[n] = s[n]", *statements]), name)
    batches = batched(states.outputs, _BATCH_SIZE, strict=True)
    outputs = chain.from_iterable(apply_chain(steps, to_words(batch, width)).tolist() for batch in batches)
    return Candidate(generator, outputs, states.fitted_bit_count)


def _sum_states(states: Candidate, width: int) -> Candidate:
    generator = _describe_scrambled(states.generator, f"x[n] = (s[n] + s[n+1]) mod 2^{width}", None)
    outputs = (total & make_mask(width) for total in starmap(operator.add, pairwise(states.outputs)))
    return Candidate(generator, outputs, states.fitted_bit_count)


def _describe_scrambled(generator: SequenceGenerator, output_definition: str, name: str | None) -> SequenceGenerator:
    definition = f"{generator.definition.replace('x[', 's[')}; {output_definition}"
    return replace(generator, kind=f"scrambled {generator.kind}", definition=definition, name=name)
