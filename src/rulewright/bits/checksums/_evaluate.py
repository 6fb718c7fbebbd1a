"""Evaluating a checksum's formulas with NumPy.

The compiled evaluator of `formulas` takes seconds to build for each new width, and one search compares many widths.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.checksums._polynomials import REFLECTED_BYTES
from rulewright.bits.formulas import Term, make_mask

type Words = NDArray[np.uint64]
type _Function = Callable[[Sequence[Words]], Words]

_REFLECTION_TABLE = np.frombuffer(REFLECTED_BYTES, np.uint8)
_WRAPPING_OPERATIONS: dict[str, Callable[..., Words]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "not": np.invert,
    "shl": np.left_shift,
}
_EXACT_OPERATIONS: dict[str, Callable[..., Words]] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shr": np.right_shift,
    "rem": np.remainder,
    "if": np.where,
    "lt": lambda left, right: (left < right).astype(np.uint64),
    "addmod": lambda left, right, modulus: _add_modulo(left % modulus, right % modulus, modulus),
}


def build_function(term: Term, width: int) -> _Function:
    """Return a function that evaluates `term` on a sequence of inputs, each of shape (rows,)."""
    if term.is_constant:
        constant = np.array([term.value], np.uint64)
        return lambda _inputs: constant
    if term.is_input:
        return lambda inputs: inputs[term.value]
    operands = [build_function(operand, width) for operand in term.operands]
    if term.operator in ("crcl", "crcr"):
        polynomial, step_count = (operand.value for operand in term.operands[1:])
        return lambda inputs: _shift_register(operands[0](inputs), term.operator, polynomial, step_count, width)
    if term.operator in _WRAPPING_OPERATIONS:
        mask = np.uint64(make_mask(width))
        return lambda inputs: _WRAPPING_OPERATIONS[term.operator](*[operand(inputs) for operand in operands]) & mask
    operation = partial(reflect_words, width=width) if term.operator == "reverse" else _EXACT_OPERATIONS[term.operator]
    return lambda inputs: operation(*[operand(inputs) for operand in operands])


def reflect_words(words: Words, width: int) -> Words:
    """Reverse the order of the low `width` bits of each word."""
    reflected_bytes = _REFLECTION_TABLE[np.ascontiguousarray(words).view(np.uint8)]
    return reflected_bytes.view(np.uint64).byteswap() >> np.uint64(64 - width)


def _add_modulo(left: Words, right: Words, modulus: Words) -> Words:
    """Add two residues without overflow."""
    return np.where(left >= modulus - right, left - (modulus - right), left + right)


def _shift_register(states: Words, operator: str, polynomial: int, step_count: int, width: int) -> Words:
    """Apply `crcl` or `crcr`, up to 8 steps for each table lookup."""
    while step_count:
        count = min(step_count, 8)
        table = _make_feedback_table(operator, polynomial, count, width)
        if operator == "crcl":
            states = (states << count) & make_mask(width) ^ table[states >> (width - count)]
        else:
            states = states >> count ^ table[states & make_mask(count)]
        step_count -= count
    return states


@lru_cache(maxsize=256)
def _make_feedback_table(operator: str, polynomial: int, step_count: int, width: int) -> Words:
    """Return the state after `step_count` steps, for each value of the bits that are shifted out."""
    states = np.arange(1 << step_count, dtype=np.uint64)
    if operator == "crcl":
        states <<= width - step_count
    for _ in range(step_count):
        if operator == "crcl":
            states = (states << 1) & make_mask(width) ^ (states >> (width - 1)) * polynomial
        else:
            states = states >> 1 ^ (states & 1) * polynomial
    return states
