"""Random terms over the whole operation grammar, and their division into splits by behaviour."""

from collections.abc import Sequence
from itertools import accumulate
from random import Random

import numpy as np

from rulewright.bits._sampling import sample_uniform_inputs
from rulewright.bits.formulas import OPERATIONS, Term, evaluate_terms, hash_rows, make_constant, make_variable

GRAMMAR_WIDTH = 32

_CONSTANT_PROBABILITY = 0.25
_MAX_CONSTANT = 16

# Each operation is as probable as its description length implies.
_OPERATION_NAMES = [name for name, operation in OPERATIONS.items() if not operation.is_macro]
_CUMULATIVE_WEIGHTS = list(accumulate(2.0 ** -OPERATIONS[name].cost for name in _OPERATION_NAMES))

_SPLIT_NAMES = ("sealed", "development", *["training"] * 14)  # by the residue of a term's hash
_SPLIT_PROBES = sample_uniform_inputs(np.random.default_rng(0), 2, 2, GRAMMAR_WIDTH)


def sample_term(random: Random, operation_count: int) -> Term:
    """Sample a tree of `operation_count` operations on a, b and constants from 1 to 16."""
    if operation_count == 0:
        if random.random() < _CONSTANT_PROBABILITY:
            return make_constant(random.randint(1, _MAX_CONSTANT), GRAMMAR_WIDTH)
        return make_variable(random.randrange(2))
    (name,) = random.choices(_OPERATION_NAMES, cum_weights=_CUMULATIVE_WEIGHTS)
    arity = OPERATIONS[name].arity
    operand_indices = random.choices(range(arity), k=operation_count - 1)
    return Term(name, *(sample_term(random, operand_indices.count(index)) for index in range(arity)))


def assign_splits(terms: Sequence[Term]) -> list[str]:
    """Return "sealed", "development" or "training" for each term, from its 32-bit outputs on fixed inputs.

    So all formulas of one function are in one split, with a and b in either order.
    """
    outputs = evaluate_terms(terms, np.hstack([_SPLIT_PROBES, _SPLIT_PROBES[::-1]]), GRAMMAR_WIDTH)
    hashes = hash_rows(np.sort(outputs.reshape(len(terms), 2, -1), axis=1).reshape(len(terms), -1))
    return [_SPLIT_NAMES[(value >> 32) % len(_SPLIT_NAMES)] for value in hashes.tolist()]
