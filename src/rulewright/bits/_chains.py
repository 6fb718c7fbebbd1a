"""Chains of invertible steps on one word, such as xorshifts and multiplications, evaluated many at a time.

Words are NumPy arrays of an unsigned dtype, whose size is the width.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.bits.formulas import Term, make_constant, make_mask

type Words = NDArray[Any]
type StepOperator = Literal["xorshr", "xorshl", "rotl", "mul", "add"]

_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Step(NamedTuple):
    """An operation of `OPERATIONS` with a constant right operand. The operand of `mul` must be odd."""

    operator: StepOperator
    operand: int


type Chain = tuple[Step, ...]  # in the order of application


class ChainSet(NamedTuple):
    """Every concatenation of one chain from each stage.

    Attributes:
        stages: The alternatives of each stage.
        is_inverse: Whether the chains are undone. The first stage is then the last to be applied.
    """

    stages: Sequence[Sequence[Chain]]
    is_inverse: bool = False

    @property
    def chain_count(self) -> int:
        return math.prod(map(len, self.stages))

    def evaluate_chains(self, words: Words) -> Words:
        """Apply or undo every chain on `words` (rows,), and return shape (rows, chains)."""
        transform = invert_chain if self.is_inverse else apply_chain
        results = words[:, None]
        for stage in self.stages:
            results = np.hstack([transform(chain, results) for chain in stage])
        return results

    def get_chain(self, index: int) -> Chain:
        """Return the chain of column `index` of `evaluate_chains`."""
        chain: Chain = ()
        for stage in self.stages:
            index, choice = divmod(index, len(stage))
            chain = stage[choice] + chain if self.is_inverse else chain + stage[choice]
        return chain


def to_words(values: ArrayLike, width: int) -> Words:
    """Return unsigned `values` in the dtype of `width` bits, which must be 8, 16, 32 or 64."""
    return np.asarray(values, f"uint{width}")


def get_width(words: Words) -> int:
    return 8 * words.itemsize


@cache
def list_shift_steps(width: int, *operators: StepOperator) -> tuple[Chain, ...]:
    """Return the empty chain, and a chain of one step for each of `operators` and each amount."""
    return ((), *((Step(operator, amount),) for operator in operators for amount in range(1, width)))


def apply_chain(chain: Chain, words: Words) -> Words:
    for step in chain:
        words = _apply_step(step, words)
    return words


def invert_chain(chain: Chain, words: Words) -> Words:
    """Return the words that `chain` maps to `words`."""
    for step in reversed(chain):
        words = apply_chain(invert_step(step, get_width(words)), words)
    return words


def invert_step(step: Step, width: int) -> Chain:
    """Return the chain that undoes `step`."""
    operator, operand = step
    match operator:
        case "xorshr" | "xorshl":
            doubling_count = ((width - 1) // operand).bit_length()
            return tuple(Step(operator, operand << exponent) for exponent in range(doubling_count))
        case "rotl":
            return (Step(operator, width - operand),)
        case "mul":
            return (Step(operator, pow(operand, -1, 1 << width)),)
        case "add":
            return (Step(operator, -operand & make_mask(width)),)


def build_chain_term(chain: Chain, argument: Term, width: int) -> Term:
    for operator, operand in chain:
        argument = Term(operator, argument, make_constant(operand, width))
    return argument


def hash_columns(rows: Iterable[Words]) -> NDArray[np.uint64]:
    """Combine `rows`, each of shape (columns,), into one key for each column."""
    keys = np.zeros(1, np.uint64)
    for row in rows:
        keys = (keys ^ (keys >> np.uint64(32))) * _HASH_MULTIPLIER + row
    return keys


def match_keys(left_keys: NDArray[np.uint64], right_keys: NDArray[np.uint64]) -> Iterator[tuple[int, int]]:
    """Yield, for each key that both arrays have, the index of its first occurrence in each."""
    smaller_keys, larger_keys = sorted((np.sort(left_keys), np.sort(right_keys)), key=len)
    # Sorting the values alone is several times faster than sorting indices, and matches are rare.
    nearest_keys = larger_keys.take(np.searchsorted(larger_keys, smaller_keys), mode="clip")
    for key in np.unique(smaller_keys[nearest_keys == smaller_keys]):
        yield int(np.argmax(left_keys == key)), int(np.argmax(right_keys == key))


def _apply_step(step: Step, words: Words) -> Words:
    operator, operand = step
    match operator:
        case "xorshr":
            right_xorshifted: Words = words ^ (words >> operand)
            return right_xorshifted
        case "xorshl":
            left_xorshifted: Words = words ^ (words << operand)
            return left_xorshifted
        case "rotl":
            return (words << operand) | (words >> (get_width(words) - operand))
        case "mul":
            return words * operand
        case "add":
            return words + operand
