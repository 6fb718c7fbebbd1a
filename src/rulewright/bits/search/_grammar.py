"""Grammars: the leaves and operations from which the search builds terms, each with a cost in bits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, final

import numpy as np

from rulewright.bits.formulas import FAMILIES, OPERATIONS, Term, compute_constant_cost, make_constant
from rulewright.bits.search._row_set import RowSet
from rulewright.errors import InputError, quote_truncated

_BRANCH_FREE_FAMILIES = ("arithmetic", "products", "logic", "shifts", "rotations", "wide")
_WIDE_DIVISIONS = ("addmod", "mulmod", "muldiv")  # in the `wide` family, but not branch-free

_TABLE_CONSTANT_COST = 8  # bits, for a constant extracted from the table
_MIN_ROWS_FOR_TABLE_CONSTANTS = 12


class Production(NamedTuple):
    """A grammar rule that applies one operation.

    Attributes:
        name: A key of `OPERATIONS`.
        cost: The cost in bits, including that of `fixed_operand`.
        fixed_operand: A leaf that is always the last operand, such as a shift amount.
    """

    name: str
    cost: int
    fixed_operand: Term | None = None

    @property
    def arity(self) -> int:
        """The number of operands, not counting `fixed_operand`."""
        operation_arity = OPERATIONS[self.name].arity
        return operation_arity if self.fixed_operand is None else operation_arity - 1

    def build_term(self, *operands: Term) -> Term:
        """Apply the operation to the first `arity` of `operands`, followed by `fixed_operand`."""
        if self.fixed_operand is None:
            return Term(self.name, *operands[: self.arity])
        return Term(self.name, *operands[: self.arity], self.fixed_operand)


class Predicate(NamedTuple):
    """A family of branch conditions, of the form `name(term, right_operand) != 0`.

    Attributes:
        name: A key of `OPERATIONS`.
        right_operand: A leaf, or None if the right operand can be any term.
        cost: The cost in bits, including that of `right_operand`.
        build_condition: Maps `term` to an equivalent condition, for grammars that lack the operation `name`.
    """

    name: str
    right_operand: Term | None
    cost: int
    build_condition: Callable[[Term], Term] | None = None


@final
@dataclass(frozen=True, eq=False)
class Grammar:
    """The space of terms to search.

    Attributes:
        width: The word size in bits.
        leaves: Inputs and constants, each with its cost in bits.
        productions: The operations that combine terms.
        predicates: The conditions of conditionals. Without any, the search builds no conditionals.
        allows_any_constant: Whether the search may solve for constants that are not among `leaves`.
        allows_term: Returns whether a term belongs to the grammar.
        simplify_terms: Whether candidates may be rewritten by `simplify_term`.
        fallback_leaves: Further leaves with costs, used once a search without them has failed.
    """

    width: int
    leaves: tuple[tuple[Term, int], ...]
    productions: tuple[Production, ...]
    predicates: tuple[Predicate, ...]
    allows_any_constant: bool
    allows_term: Callable[[Term], bool]
    simplify_terms: bool = True
    fallback_leaves: tuple[tuple[Term, int], ...] = ()

    def with_fallback_leaves(self) -> Grammar:
        """Return this grammar with `fallback_leaves` appended to `leaves`."""
        return replace(self, leaves=self.leaves + self.fallback_leaves)

    def with_table_constants(self, rows: RowSet) -> Grammar:
        """Return this grammar with a cheap leaf for each constant that the outputs of `rows` suggest."""
        if not self.allows_any_constant or len(rows) < _MIN_ROWS_FOR_TABLE_CONSTANTS:
            return self
        constants = dict.fromkeys(make_constant(value, self.width) for value in _extract_constants(rows))
        new_leaves = tuple(
            (constant, _TABLE_CONSTANT_COST)
            for constant in constants
            if compute_constant_cost(constant.value, self.width) > _TABLE_CONSTANT_COST
        )
        return replace(self, leaves=self.leaves + new_leaves)


def _extract_constants(rows: RowSet) -> list[int]:
    """Return likely masks, saturation values, offsets and slopes."""
    values, counts = np.unique(rows.outputs, return_counts=True)
    constants = [int(np.bitwise_or.reduce(values)), int(np.bitwise_and.reduce(values))]
    constants += [int(values[index]) for index in np.argsort(-counts)[:2] if counts[index] > 2]
    has_all_zero_row = rows.inputs.max(axis=0).min() == 0
    if has_all_zero_row:
        smallest_rows = np.argsort(rows.inputs.sum(axis=0, dtype=float))[:2]
        intercept, next_output = rows.outputs[smallest_rows].tolist()
        constants += [intercept, next_output - intercept]
    return constants


def select_operations(operations: Iterable[str] | None, without: Iterable[str] = ()) -> frozenset[str]:
    """Return the names of the operations that a formula may use.

    Args:
        operations: Names or symbols of operations, names of families, or `branch-free`. None selects all.
        without: Operations to exclude, in the same form.
    """
    names = set(OPERATIONS) if operations is None else _resolve_selectors(operations)
    if not names:
        raise InputError("operations (--only) must name at least one operation or family, got none")
    names -= _resolve_selectors(without)
    # A xorshift is a macro, so it is available exactly when the operations in its definition are.
    for shift in ("shl", "shr"):
        if shift in names and "xor" in names:
            names.add(f"xor{shift}")
        else:
            names.discard(f"xor{shift}")
    return frozenset(names)


def _resolve_selectors(selectors: Iterable[str]) -> set[str]:
    return {name for selector in selectors for name in _resolve_selector(selector.strip().lower())}


def _resolve_selector(selector: str) -> list[str]:
    if selector == "branch-free":
        return [
            name
            for name, operation in OPERATIONS.items()
            if operation.family in _BRANCH_FREE_FAMILIES and name not in _WIDE_DIVISIONS
        ]
    names = [name for name, operation in OPERATIONS.items() if selector in (name, operation.family, operation.symbol)]
    if not names:
        raise InputError(
            f"operations must be operation names, families ({', '.join(FAMILIES)}) or branch-free, "
            f"got {quote_truncated(selector)}"
        )
    return names
