"""Bottom-up enumeration with observational equivalence.

Terms are built in order of cost from the terms already in the bank, and evaluated on a sample of rows, one row per
SIMD lane. A term is kept only if no cheaper term has the same values, which removes most of the search space.
"""

from functools import cache, lru_cache
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import OPERATIONS, Term, WordArray, get_routine_addresses
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._grammar import Grammar, Production
from rulewright.bits.search.enumeration import _layout as layout
from rulewright.native import Kernel, TargetCpu, get_target_cpu

_MAX_TERM_COST = 100
_MIN_CAPACITY = 16
_OVERHEAD_BYTES_PER_TERM = 112  # its node and its hash table slots

# log2 of an operation's running time, relative to an addition. An entry for an operation overrides its family's.
_LOG_LATENCY_BY_FAMILY = {"division": 3, "wide": 2, "reversals": 2, "counts": 1, "loops": 7}
_LOG_LATENCY_BY_OPERATION = {"gcd": 9, "lcm": 9, "isqrt": 8, "addmod": 6, "mulmod": 6, "muldiv": 6}
_SLOW_64_BIT_FAMILIES = ("division", "wide", "loops")

# Two nested operations of one group can be reassociated, so the top-down search never applies both in succession.
_MERGE_GROUPS = (
    ("add", "sub", "neg"),
    ("xor",),
    ("mul",),
    ("and",),
    ("or",),
    ("not",),
    ("rotl", "rotr"),
    ("min",),
    ("max",),
)
_MERGE_GROUP_BY_OPERATION = {name: group for group, names in enumerate(_MERGE_GROUPS, start=1) for name in names}

_fill_bank = Kernel("rulewright.bits.search.enumeration._bank_kernels", "fill_bank")


@final
class TermBank:
    """The cheapest terms of a grammar, one for each distinct value vector, sorted by cost.

    Args:
        grammar: The leaves and productions to enumerate.
        inputs: Shape (inputs, lanes), where the number of lanes is a multiple of 16.
        max_terms: The capacity, which is reduced if necessary to fit `budget.memory_bytes`.
        budget: Limits the work and the memory.
        drop_constants: Whether to discard operations whose value is the same in every lane.

    Attributes:
        values: Shape (capacity, lanes). The first `len(bank)` rows hold the value vectors of the terms.
        nodes: Shape (capacity, NODE_COLUMN_COUNT). How each term is built.
        cost_offsets: Terms of cost c have the indices from `cost_offsets[c]` up to `cost_offsets[c + 1]`.
        value_table: A hash table from value vector to term index, using `hash_multipliers`.
        productions: Shape (productions, PRODUCTION_COLUMN_COUNT). The grammar's productions, encoded for kernels.
        fixed_operand_values: Shape (productions, lanes). The values of each production's fixed operand.
        max_complete_cost: The highest cost up to which every term was enumerated.
    """

    def __init__(
        self, grammar: Grammar, inputs: WordArray, max_terms: int, budget: Budget, drop_constants: bool
    ) -> None:
        lane_count = inputs.shape[1]
        bytes_per_term = lane_count * inputs.itemsize + _OVERHEAD_BYTES_PER_TERM
        capacity = max(_MIN_CAPACITY, min(max_terms, budget.memory_bytes // bytes_per_term))

        self.grammar = grammar
        self._term_cache: dict[int, Term] = {}
        self.values = np.empty((capacity, lane_count), inputs.dtype)
        self.nodes = np.empty((capacity, layout.NODE_COLUMN_COUNT), np.int32)
        self.cost_offsets = np.zeros(_MAX_TERM_COST + 2, np.int64)
        self.value_table = allocate_hash_table(capacity)
        self.hash_multipliers = get_hash_multipliers(lane_count)
        self.productions = _encode_productions(grammar.productions, grammar.width, get_target_cpu())
        fixed_operands = tuple(production.fixed_operand for production in grammar.productions)
        self.fixed_operand_values = evaluate_leaves(fixed_operands, inputs)

        leaves, leaf_costs = zip(*grammar.leaves, strict=True)
        work_units = max(budget.work_units, capacity * lane_count // 2)
        self.max_complete_cost = _fill_bank(
            self.values.view(np.int64),
            self.nodes,
            self.cost_offsets,
            self.value_table,
            self.hash_multipliers,
            evaluate_leaves(leaves, inputs).view(np.int64),
            np.array(leaf_costs),
            self.productions,
            self.fixed_operand_values.view(np.int64),
            lane_count,
            drop_constants,
            work_units,
            budget.cancel_flag_address,
        )

    def __len__(self) -> int:
        return int(self.cost_offsets[-1])

    @property
    def costs(self) -> NDArray[np.int32]:
        """The cost of each term in bits, with shape (terms,)."""
        return self.nodes[: len(self), layout.NODE_COST]

    def get_term(self, index: int) -> Term:
        """Return the term whose value vector is `values[index]`."""
        if index not in self._term_cache:
            production_index, left_index, right_index, _ = self.nodes[index].tolist()
            if production_index < 0:
                leaf, _ = self.grammar.leaves[int(production_index)]
                return leaf
            production = self.grammar.productions[production_index]
            operand_indices = (left_index, right_index)[: production.arity]
            self._term_cache[index] = production.build_term(*map(self.get_term, operand_indices))
        return self._term_cache[index]


def allocate_hash_table(entry_count: int) -> NDArray[np.int64]:
    """Return an empty table, in the format of `_hash_kernels`, that `entry_count` entries fill to at most 2/3."""
    return np.zeros(1 << (entry_count * 3 // 2).bit_length(), np.int64)


@cache
def get_hash_multipliers(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(2**63, size=count) | 1


def evaluate_leaves(leaves: tuple[Term | None, ...], inputs: WordArray) -> WordArray:
    """Return the values of `leaves` on `inputs` (inputs, lanes), with shape (leaves, lanes). None evaluates to 0."""
    constants_or_indices, is_input = _encode_leaves(leaves)
    values = constants_or_indices.astype(inputs.dtype)[:, None].repeat(inputs.shape[1], axis=1)
    values[is_input] = inputs[constants_or_indices[is_input]]
    return values


@lru_cache(64)
def _encode_leaves(leaves: tuple[Term | None, ...]) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
    constants_or_indices = np.array([0 if leaf is None else leaf.value for leaf in leaves], np.uint64)
    is_input = np.array([leaf is not None and not leaf.is_constant for leaf in leaves], np.bool_)
    return constants_or_indices, is_input


@lru_cache(32)
def _encode_productions(productions: tuple[Production, ...], width: int, _cpu: TargetCpu) -> NDArray[np.int64]:
    """Return the `productions` array. `_cpu` is part of the cache key, since routine addresses depend on it."""
    routine_addresses = get_routine_addresses(width)
    rows = [
        (
            routine_addresses[production.name],
            production.cost,
            production.arity,
            OPERATIONS[production.name].is_commutative,
            _estimate_log_latency(production.name, width),
            _MERGE_GROUP_BY_OPERATION.get(production.name, 0),
        )
        for production in productions
    ]
    return np.array(rows, np.int64).reshape(-1, layout.PRODUCTION_COLUMN_COUNT)


def _estimate_log_latency(operation_name: str, width: int) -> int:
    family = OPERATIONS[operation_name].family
    log_latency = _LOG_LATENCY_BY_OPERATION.get(operation_name, _LOG_LATENCY_BY_FAMILY.get(family, 0))
    if width > 32 and family in _SLOW_64_BIT_FAMILIES:
        log_latency += 2
    return log_latency
