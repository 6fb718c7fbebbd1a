"""Functions of more than three inputs that are a sum or an xor of parts, each of which has few inputs.

Any number of simple parts are a linear combination of a basis. A projection that annihilates the basis maps a term to
a short key, and is linear. So two more parts, from a large dictionary, are found by matching keys. The summands are
finally grouped by their inputs, and each group is searched again for its shortest form.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, combinations_with_replacement, islice, permutations, product
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._chains import hash_columns, match_keys
from rulewright.bits._gf2 import find_combination
from rulewright.bits._gf2_span import Span, list_set_bits
from rulewright.bits.formulas import OPERATIONS, Term, evaluate_terms, make_constant, make_mask, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.strategies._linear import MAX_PART_INPUTS, eliminate_columns, fit_linear_combination
from rulewright.bits.search.strategies._parts import join_terms, shorten_parts

type _Keys = NDArray[np.uint64]

_EXTRA_ROW_COUNT = 12
_SUM_KEY_COUNT = 3
_SUM_COEFFICIENTS = (1, -1, 2, -2)  # An xor is a sum minus twice a conjunction.
_XOR_KEY_BITS = 48
_MAX_MATCHES = 4
_MIN_WORK_UNITS_FOR_DICTIONARY = 1 << 23
_BASIC_OPERATORS = ("add", "sub", "mul", "and", "or", "xor")
_OTHER_OPERATORS = ("min", "max", "smin", "smax", "div", "rem", "lt", "eq", "shl", "shr", "rotl", "rotr", "mulhi")


def solve_separable(operation_names: frozenset[str], rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield a sum or an xor of parts that matches a sample of `rows`."""
    if rows.input_count <= MAX_PART_INPUTS or len(rows) <= rows.input_count + _EXTRA_ROW_COUNT:
        return
    for fit_parts in (_fit_sum, _fit_xor):
        if not budget.is_cancelled and (term := fit_parts(rows, budget)):
            yield shorten_parts(term, rows.input_count, rows.width, operation_names, budget)
            return


@cache
def _list_dictionary(input_count: int, width: int) -> list[Term]:
    """Return the terms of one operation, the shifted terms of two inputs, and the terms of two basic operations."""
    inputs = list(map(make_variable, range(input_count)))
    pair_terms = _list_binary_terms(_BASIC_OPERATORS, inputs)
    amounts = [make_constant(amount, width) for amount in range(1, width)]
    shifted_operands = inputs + [term for term in pair_terms if term.operator in ("add", "mul", "xor")]
    terms = pair_terms + _list_binary_terms(_OTHER_OPERATORS, inputs)
    terms += [Term(name, variable) for name, variable in product(("popcount", "abs", "clz", "ctz"), inputs)]
    terms += [Term(name, *pair) for pair in product(shifted_operands, amounts) for name in ("shr", "rotl")]
    terms += [Term(name, *pair) for pair in product(inputs, amounts) for name in ("sar", "xorshr", "xorshl")]
    inner_terms = pair_terms + [Term("and", Term("not", left), right) for left, right in permutations(inputs, 2)]
    return terms + [Term(name, *pair) for pair in product(inner_terms, inputs) for name in _BASIC_OPERATORS]


def _list_binary_terms(names: Sequence[str], inputs: Sequence[Term]) -> list[Term]:
    return [
        Term(name, *pair)
        for name in names
        for pair in (combinations if OPERATIONS[name].is_commutative else permutations)(inputs, 2)
    ]


def _fit_sum(rows: RowSet, budget: Budget) -> Term | None:
    inputs = list(map(make_variable, range(rows.input_count)))
    basis = [make_constant(1, rows.width), *inputs]
    simple_terms = _list_binary_terms(["and"], inputs)
    simple_terms += [Term("mul", *pair) for pair in combinations_with_replacement(inputs, 2)]
    if len(rows) >= len(basis) + len(simple_terms) + _EXTRA_ROW_COUNT:
        basis += simple_terms
        simple_terms = []
    projection = _SumProjection(basis, rows, budget.rng)

    # Each side of the match is one term of the dictionary, or up to two simple terms that the basis has no room for.
    terms = [basis[0], *simple_terms]
    simple_count = len(terms)
    if budget.work_units >= _MIN_WORK_UNITS_FOR_DICTIONARY:
        terms += _list_dictionary(rows.input_count, rows.width)
    multiples = projection.project_terms(terms)[:, :, None] * np.array(_SUM_COEFFICIENTS).astype(np.uint64)
    keys = multiples.reshape(_SUM_KEY_COUNT, -1)
    first, second = np.triu_indices(simple_count * len(_SUM_COEFFICIENTS))
    first = np.concatenate([np.arange(keys.shape[1]), first])
    second = np.concatenate([np.zeros(keys.shape[1], np.intp), second])
    sums = keys[:, first] + keys[:, second]
    mask = np.uint64(make_mask(rows.width))
    matches = match_keys(hash_columns(sums & mask), hash_columns((projection.output_keys - sums) & mask))
    fits = []
    for match in islice(matches, _MAX_MATCHES):
        indices = np.concatenate([first[list(match)], second[list(match)]]) // len(_SUM_COEFFICIENTS)
        fits.append(
            fit_linear_combination(list(dict.fromkeys(basis + [terms[index] for index in indices])), rows, budget)
        )
    return min(filter(None, fits), key=lambda term: len(term.list_subterms()), default=None)


@final
class _SumProjection:
    """Random combinations of a sample's rows that vanish on `basis`, modulo 2^width."""

    def __init__(self, basis: Sequence[Term], rows: RowSet, rng: np.random.Generator) -> None:
        self._sample = rows.sample_informative_rows(rng, len(basis) + _EXTRA_ROW_COUNT)
        basis_values = evaluate_terms(basis, self._sample.inputs, rows.width).T
        system = np.hstack([basis_values, np.eye(len(self._sample), dtype=np.uint64)])
        _, relations = eliminate_columns(system, len(basis), rows.width)
        self._weights = rng.integers(2**63, size=(_SUM_KEY_COUNT, len(relations)), dtype=np.uint64) @ relations
        self.output_keys: _Keys = self._weights @ self._sample.outputs[:, None]

    def project_terms(self, terms: Sequence[Term]) -> _Keys:
        """Return keys of shape (keys, terms)."""
        return np.asarray(self._weights @ evaluate_terms(terms, self._sample.inputs, self._sample.width).T)


def _fit_xor(rows: RowSet, budget: Budget) -> Term | None:
    width = rows.width
    inputs = list(map(make_variable, range(rows.input_count)))
    basis = [*(make_constant(1 << bit, width) for bit in range(width)), *inputs]
    basis += _list_binary_terms(("and", "add", "sub", "mul"), inputs)
    amounts = [make_constant(amount, width) for amount in range(1, width)]
    basis += [Term(name, *pair) for pair in product(inputs, amounts) for name in ("shr", "shl")]
    row_count = min(len(rows), len(basis) // width + 2 * _EXTRA_ROW_COUNT)
    sample = rows.sample_informative_rows(budget.rng, 2 * row_count)[:row_count]
    term = _solve_xor_system(basis, sample)
    if term is not None or budget.work_units < _MIN_WORK_UNITS_FOR_DICTIONARY:
        return term

    terms = [basis[0], *_list_dictionary(rows.input_count, width)]
    relations = _find_xor_relations(evaluate_terms(basis, sample.inputs, width), budget.rng)
    keys = _project_bits(np.vstack([sample.outputs, evaluate_terms(terms, sample.inputs, width)]), relations)
    matches = islice(match_keys(keys[1:], keys[1:] ^ keys[0]), _MAX_MATCHES)
    fits = [_solve_xor_system([*basis, terms[left], terms[right]], sample) for left, right in matches]
    return min(filter(None, fits), key=lambda fit: len(fit.list_subterms()), default=None)


def _solve_xor_system(terms: Sequence[Term], sample: RowSet) -> Term | None:
    """Return the xor of some of `terms` that matches `sample`, or None. Each bit of each row is an equation."""
    vectors = (int.from_bytes(values.tobytes()) for values in evaluate_terms(terms, sample.inputs, sample.width))
    combination = find_combination(vectors, int.from_bytes(sample.outputs.tobytes()))
    if not combination:
        return None
    return join_terms("xor", (terms[index] for index in list_set_bits(combination)))


def _find_xor_relations(basis_values: NDArray[np.unsignedinteger], rng: np.random.Generator) -> list[int]:
    """Return random masks of the bits of a row of `basis_values` (terms, rows), whose parity is 0 for every term."""
    bit_columns = np.unpackbits(basis_values.view(np.uint8), axis=1, bitorder="little").T
    span = Span()
    relations = [0] * _XOR_KEY_BITS
    for index, column in enumerate(np.packbits(bit_columns, axis=1)):
        if (combination := span.append_vector(int.from_bytes(column.tobytes()))) is not None:
            for key_bit in np.flatnonzero(rng.integers(2, size=_XOR_KEY_BITS)):
                relations[key_bit] ^= combination | 1 << index
    return relations


def _project_bits(values: NDArray[np.unsignedinteger], relations: Sequence[int]) -> _Keys:
    """Return a key for each row of `values` (terms, rows), with one parity bit for each of `relations`."""
    keys = np.zeros(len(values), np.uint64)
    for relation in relations:
        mask = np.frombuffer(relation.to_bytes(values[0].nbytes, "little"), values.dtype)
        keys = keys << np.uint64(1) | np.bitwise_count(np.bitwise_xor.reduce(values & mask, axis=1)) & 1
    return keys
