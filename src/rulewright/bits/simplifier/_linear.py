"""Writing a linear combination of conjunctions as a short sum of bitwise functions.

The combination is determined by its signature: its value for each assignment of 0 and 1 to the atoms. A sum of k
functions takes at most 2^k distinct values, so the sets of rows with equal values determine short sums.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.simplifier._bitwise import (
    MAX_TABULATED_VARIABLES,
    compute_formula_length,
    get_full_table,
    get_tabulated_lengths,
    get_variable_tables,
    list_short_tables,
)
from rulewright.bits.simplifier._normal_form import MAX_BITWISE_ATOMS, BitPolynomial
from rulewright.bits.simplifier._polynomials import PolynomialRing, iterate_set_bits

_MAX_DECOMPOSITIONS = 6
_MAX_ENUMERATED_ROWS = 10  # All subsets of this many ambiguous rows are tried.
_MAX_THREE_TERM_ATOMS = 5
_MAX_LENGTH_WITHOUT_GREEDY = 6
_MAX_EXACT_DEPTH = 8  # After this many greedy steps, the remainder is decomposed greedily too.


class BitwiseSummand(NamedTuple):
    """`coefficient` times the function `table` of `atoms`, which is 0 if all atoms are."""

    coefficient: int
    table: int
    atoms: tuple[int, ...]


type Decomposition = tuple[BitwiseSummand, ...]
type _LevelSets = dict[int, int]  # Maps each value of a signature to the rows that have it, as a truth table.


@final
class LinearDecomposer:
    """Finds sums of bitwise functions, with coefficients in `ring`."""

    def __init__(self, ring: PolynomialRing) -> None:
        self._ring = ring

    def decompose_components(
        self, combination: BitPolynomial, max_length: float, depth: int = 0
    ) -> list[list[Decomposition]]:
        """Split `combination` into parts on disjoint atoms, and return each part's shortest sums.

        Args:
            combination: Coefficients of conjunctions, without a constant.
            max_length: No time is spent on finding sums that have more operators than this, apart from their atoms'.
            depth: The number of greedy steps that led to `combination`.
        """
        components = _split_components(combination)
        return [self._decompose_connected(part, mask, max_length, depth) for mask, part in components.items()]

    def _decompose_connected(
        self, combination: BitPolynomial, atom_mask: int, max_length: float, depth: int
    ) -> list[Decomposition]:
        atoms = tuple(iterate_set_bits(atom_mask))
        if len(atoms) == 1:
            return [(BitwiseSummand(combination[atom_mask], get_variable_tables(1)[0], atoms),)]
        levels = self._compute_level_sets(combination, atoms) if len(atoms) <= MAX_BITWISE_ATOMS else {}
        lengths = {summands: _estimate_length(summands) for summands in self._list_short_sums(levels, atoms)}
        if min(lengths.values(), default=np.inf) > _MAX_LENGTH_WITHOUT_GREEDY:
            greedy_sum = self._decompose_greedily(combination, max_length, depth)
            lengths[greedy_sum] = _estimate_length(greedy_sum)
        if len(atoms) <= _MAX_THREE_TERM_ATOMS and 2 < len(levels) <= 8 and depth <= 1:
            lengths |= self._find_three_term_sums(levels, atoms, min(max_length + 1, *lengths.values()))
        # A slightly longer sum can absorb the constant, or avoid a leading minus sign.
        ranked_sums = sorted(lengths, key=lengths.__getitem__)[:_MAX_DECOMPOSITIONS]
        return [summands for summands in ranked_sums if lengths[summands] <= lengths[ranked_sums[0]] + 1]

    def _compute_level_sets(self, combination: BitPolynomial, atoms: Sequence[int]) -> _LevelSets:
        signature = [combination.get(conjunction, 0) for conjunction in _list_conjunctions(atoms)]
        for bit in (1 << index for index in range(len(atoms))):
            signature = [value + signature[row ^ bit] if row & bit else value for row, value in enumerate(signature)]
        levels: _LevelSets = {}
        for row, value in enumerate(map(self._ring.wrap_signed, signature)):
            levels[value] = levels.get(value, 0) | 1 << row
        return levels

    def _list_short_sums(self, levels: _LevelSets, atoms: tuple[int, ...]) -> Iterator[Decomposition]:
        """Yield sums of one or two functions. The value in row 0 must be 0."""
        values = [value for value in levels if value]
        if len(values) == 1:
            yield (BitwiseSummand(values[0], levels[values[0]], atoms),)
        if len(values) not in (2, 3):
            return
        wrap_signed = self._ring.wrap_signed
        pairs = {(first, second) for first in values for second in values if first <= second}
        pairs |= {(first, wrap_signed(total - first)) for first in values for total in values if total != first}
        for first, second in sorted({(min(pair), max(pair)) for pair in pairs}):
            total = wrap_signed(first + second)
            if all(value in (first, second, total) for value in values):
                both_rows = levels.get(total, 0) if total else 0
                first_table = levels.get(first, 0) | both_rows
                second_table = (levels.get(second, 0) if first != second else 0) | both_rows
                # With equal or opposite coefficients, both functions can be flipped in some rows.
                free_rows = levels[first] if first == second else levels[0] & ~1 if total == 0 else 0
                for flipped_rows in _select_flips(first_table, second_table, free_rows, len(atoms)):
                    yield (
                        BitwiseSummand(first, first_table ^ flipped_rows, atoms),
                        BitwiseSummand(second, second_table ^ flipped_rows, atoms),
                    )

    def _find_three_term_sums(
        self, levels: _LevelSets, atoms: tuple[int, ...], max_length: float
    ) -> dict[Decomposition, int]:
        """Subtract a multiple of each short function, such that at most four values remain."""
        wrap_signed = self._ring.wrap_signed
        lengths = {}
        for table in list_short_tables(len(atoms), 2 if len(atoms) <= 3 else 1):
            # This is the shortest of the three functions, and each atom occurs at least once.
            min_length = max(3 * (1 + _compute_unsigned_length(table, len(atoms))), len(atoms) + 1)
            inside = {value: rows & table for value, rows in levels.items() if rows & table}
            outside = {value: rows & ~table for value, rows in levels.items() if rows & ~table}
            if min_length > max_length or max(len(inside), len(outside)) > 4:
                continue
            for coefficient in sorted({wrap_signed(high - low) for high in inside for low in outside} - {0}):
                shifted = {wrap_signed(value - coefficient): rows for value, rows in inside.items()}
                values = shifted.keys() | outside.keys()
                if len(values) > 4 or min_length + (abs(coefficient) != 1) > max_length:
                    continue
                remainder = {value: shifted.get(value, 0) | outside.get(value, 0) for value in values}
                for summands in self._list_short_sums(remainder, atoms):
                    decomposition = (BitwiseSummand(coefficient, table, atoms), *summands)
                    if (length := _estimate_length(decomposition)) <= max_length:
                        lengths[tuple(sorted(decomposition, key=lambda summand: summand.table))] = length
                        max_length = length
        return lengths

    def _decompose_greedily(self, combination: BitPolynomial, max_length: float, depth: int) -> Decomposition:
        """Remove the largest conjunction with the function of its atoms that leaves the shortest remainder."""
        remainder = dict(combination)
        summands: list[BitwiseSummand] = []
        while remainder:
            atoms = tuple(iterate_set_bits(max(remainder, key=int.bit_count)))
            summand, expansion = _select_summand(remainder, atoms)
            summands.append(summand)
            self._ring.accumulate_multiple(remainder, expansion, -summand.coefficient)
            if depth < _MAX_EXACT_DEPTH:
                parts = self.decompose_components(remainder, max_length - _estimate_length(summands), depth + 1)
                return (summand, *(other for decompositions in parts for other in decompositions[0]))
        return tuple(summands)


def _split_components(combination: BitPolynomial) -> dict[int, BitPolynomial]:
    """Group the conjunctions that are connected by shared atoms, and map each group's atoms to it."""
    components: dict[int, BitPolynomial] = {}
    for conjunction, coefficient in sorted(combination.items()):
        atom_mask = conjunction
        merged = {conjunction: coefficient}
        for other_mask in [mask for mask in components if mask & conjunction]:
            atom_mask |= other_mask
            merged |= components.pop(other_mask)
        components[atom_mask] = merged
    return components


def _list_conjunctions(atoms: Sequence[int]) -> list[int]:
    """Return the conjunction of the atoms that are 1, for each row of a truth table."""
    conjunctions = [0]
    for atom in atoms:
        conjunctions += [conjunction | 1 << atom for conjunction in conjunctions]
    return conjunctions


def _estimate_length(summands: Sequence[BitwiseSummand]) -> int:
    return sum(
        1 + (abs(coefficient) != 1) + _compute_unsigned_length(table, len(atoms))
        for coefficient, table, atoms in summands
    )


def _compute_unsigned_length(table: int, atom_count: int) -> int:
    """Return the length of `table` or of its complement, since either can be used in a sum with a constant."""
    if atom_count <= MAX_TABULATED_VARIABLES:
        return _tabulate_unsigned_lengths(atom_count)[table]
    return min(compute_formula_length(other, atom_count) for other in (table, table ^ get_full_table(atom_count)))


@cache
def _tabulate_unsigned_lengths(atom_count: int) -> list[int]:
    lengths = get_tabulated_lengths(atom_count)
    return list(np.minimum(lengths, lengths[::-1]).tolist())


def _select_flips(first_table: int, second_table: int, free_rows: int, atom_count: int) -> list[int]:
    """Return the subsets of `free_rows` in which flipping both tables gives the shortest pairs of functions."""
    if not free_rows:
        return [0]
    if atom_count <= MAX_TABULATED_VARIABLES and free_rows.bit_count() <= _MAX_ENUMERATED_ROWS:
        flips = _list_conjunctions(list(iterate_set_bits(free_rows)))
    else:
        short_tables = list_short_tables(atom_count, 3)
        flips = [table ^ other for table in short_tables for other in (first_table, second_table)]
        flips = [0, *(rows for rows in flips if rows & ~free_rows == 0)]
    lengths = {
        rows: _compute_unsigned_length(first_table ^ rows, atom_count)
        + _compute_unsigned_length(second_table ^ rows, atom_count)
        for rows in flips
        if rows not in (first_table, second_table)
    }
    return sorted(lengths, key=lengths.__getitem__)[:3]


def _select_summand(combination: Mapping[int, int], atoms: tuple[int, ...]) -> tuple[BitwiseSummand, BitPolynomial]:
    """Return a summand that cancels the conjunction of all `atoms`, and its function as a combination."""
    conjunctions = _list_conjunctions(atoms)
    tables, expansions, table_lengths = _tabulate_expansions(len(atoms))
    coefficients = np.array([combination.get(conjunction, 0) for conjunction in conjunctions], np.int64)
    factors, leftovers = np.divmod(coefficients[-1], expansions[:, -1])
    remainders = coefficients - factors[:, None] * expansions  # (tables, conjunctions)
    conjunction_lengths = np.bitwise_count(np.arange(len(conjunctions)))
    lengths = ((remainders != 0) * conjunction_lengths + (abs(remainders) > 1)).sum(axis=1)
    best = int(np.argmin(np.where(leftovers == 0, lengths + table_lengths + (abs(factors) != 1), np.inf)))
    expansion = dict(zip(conjunctions, expansions[best].tolist(), strict=True))
    return BitwiseSummand(int(factors[best]), tables[best], atoms), expansion


@cache
def _tabulate_expansions(atom_count: int) -> tuple[list[int], NDArray[np.int64], NDArray[np.int64]]:
    """Return short functions that have the conjunction of all atoms, their coefficients and their lengths."""
    row_count = 1 << atom_count
    if atom_count <= MAX_TABULATED_VARIABLES:
        tables = list(list_short_tables(atom_count, 4))
    else:
        parity = sum(1 << row for row in range(row_count) if row.bit_count() % 2)
        tables = [1 << (row_count - 1), get_full_table(atom_count) - 1, parity]
    rows = np.arange(row_count)
    expansions = np.array([[table >> row & 1 for row in range(row_count)] for table in tables], np.int64)
    for bit in (1 << index for index in range(atom_count)):
        expansions -= np.where(rows & bit, expansions[:, rows ^ bit], 0)
    indices = np.flatnonzero(expansions[:, -1])
    tables = [tables[index] for index in indices]
    return tables, expansions[indices], np.array([_compute_unsigned_length(table, atom_count) for table in tables])
