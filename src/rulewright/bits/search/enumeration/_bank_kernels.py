"""Kernels that fill a term bank and build its lookup tables. `_layout` describes the columns of the arrays."""

from typing import Any, NamedTuple

from rulewright.bits.search.enumeration import _layout as layout
from rulewright.bits.search.enumeration._hash_kernels import compute_affine_key, compute_xor_key, hash_row, insert_term
from rulewright.native.jit import atomic_load, call_address, jit

_MAX_TERMS_PER_AFFINE_KEY = 3  # An affine key covers only half of the bits, so distinct terms can share one.


class _Bank(NamedTuple):
    words: Any
    nodes: Any
    cost_offsets: Any
    value_table: Any
    hash_multipliers: Any


@jit
def fill_bank(
    words: Any,
    nodes: Any,
    cost_offsets: Any,
    value_table: Any,
    hash_multipliers: Any,
    leaf_words: Any,
    leaf_costs: Any,
    productions: Any,
    fixed_operand_words: Any,
    lane_count: int,
    drop_constants: int,
    work_left: int,
    cancel_flag_address: int,
) -> int:
    """Enumerate terms in order of cost, and keep the first term with each value vector.

    Value vectors are viewed as 64-bit words, so that one kernel serves every width.

    Args:
        words: Output, (capacity, words). The value vector of each term.
        nodes: Output, (capacity, NODE_COLUMN_COUNT). How each term is built.
        cost_offsets: Output. Terms of cost c have the indices from `cost_offsets[c]` up to `cost_offsets[c + 1]`.
        value_table: Output. A hash table from value vector to term index.
        hash_multipliers: For `hash_row`.
        leaf_words: (leaves, words). The value vector of each leaf.
        leaf_costs: (leaves,).
        productions: (productions, PRODUCTION_COLUMN_COUNT).
        fixed_operand_words: (productions, words). The value vector of each production's fixed operand.
        lane_count: The number of values in a vector.
        drop_constants: Nonzero to discard operations whose value is the same in every lane.
        work_left: The work budget.
        cancel_flag_address: The kernel returns early once the int64 at this address is nonzero.

    Returns:
        The highest cost up to which every term was enumerated.
    """
    bank = _Bank(words, nodes, cost_offsets, value_table, hash_multipliers)
    term_count = 0
    for cost in range(len(cost_offsets) - 1):
        cost_offsets[cost] = term_count

        # Add the leaves of this cost. Their indices are negative, to distinguish them from productions in `nodes`.
        for leaf in range(-len(leaf_words), 0):
            if leaf_costs[leaf] != cost:
                continue
            if term_count == len(nodes) or work_left < 0 or atomic_load(cancel_flag_address):
                cost_offsets[cost + 1 :] = term_count
                return cost - 1
            for column in range(words.shape[1]):
                words[term_count, column] = leaf_words[leaf, column]
            if _add_term_if_new(bank, term_count, cost, leaf, 0, 0):
                term_count += 1

        # Apply each production to the cheaper terms that bring the total to this cost.
        for production in range(len(productions)):
            if productions[production, layout.PRODUCTION_COST] > cost:
                continue
            term_count, work_left, is_complete = _apply_production(
                bank,
                productions,
                fixed_operand_words,
                production,
                cost,
                term_count,
                lane_count,
                drop_constants,
                work_left,
                cancel_flag_address,
            )
            if not is_complete:
                cost_offsets[cost + 1 :] = term_count
                return cost - 1
    cost_offsets[-1] = term_count
    return len(cost_offsets) - 2


@jit
def _apply_production(
    bank: _Bank,
    productions: Any,
    fixed_operand_words: Any,
    production: int,
    cost: int,
    term_count: int,
    lane_count: int,
    drop_constants: int,
    work_left: int,
    cancel_flag_address: int,
) -> tuple[int, int, bool]:
    """Add the terms of `cost` that have `production` at the root.

    Returns the new `term_count` and `work_left`, and whether all combinations of operands were tried.
    """
    cost_offsets = bank.cost_offsets
    base_address = bank.words.ctypes.data
    stride = bank.words.strides[0]
    routine = productions[production, layout.PRODUCTION_ROUTINE]
    fixed_address = fixed_operand_words.ctypes.data + production * stride
    is_binary = productions[production, layout.PRODUCTION_ARITY] == 2
    is_commutative = is_binary and productions[production, layout.PRODUCTION_IS_COMMUTATIVE] != 0
    relative_latency = 1 << productions[production, layout.PRODUCTION_LOG_LATENCY]
    work_per_term = (lane_count >> 4) * (2 + (relative_latency >> 2))

    # Split the remaining cost between the operands. A commutative operation needs only one order of each pair.
    operand_cost = cost - productions[production, layout.PRODUCTION_COST]
    min_left_cost = operand_cost
    max_left_cost = operand_cost
    if is_binary:
        min_left_cost = 1
        max_left_cost = operand_cost // 2 if is_commutative else operand_cost - 1

    for left_cost in range(min_left_cost, max_left_cost + 1):
        right_cost = operand_cost - left_cost
        for left in range(cost_offsets[left_cost], cost_offsets[left_cost + 1]):
            right_start = left if is_commutative and left_cost == right_cost else cost_offsets[right_cost]
            right_end = cost_offsets[right_cost + 1] if is_binary else right_start + 1
            for right in range(right_start, right_end):
                if term_count == len(bank.nodes) or work_left < 0 or atomic_load(cancel_flag_address):
                    return term_count, work_left, False

                # Evaluate into the first free row, which is overwritten if the term is discarded.
                left_address = base_address + left * stride
                right_address = base_address + right * stride if is_binary else fixed_address
                result_address = base_address + term_count * stride
                call_address(routine, left_address, right_address, fixed_address, result_address, lane_count)
                work_left -= work_per_term

                if drop_constants and _is_constant_row(bank.words, term_count):
                    continue
                if _add_term_if_new(bank, term_count, cost, production, left, right):
                    term_count += 1
    return term_count, work_left, True


@jit
def _add_term_if_new(bank: _Bank, term: int, cost: int, production: int, left: int, right: int) -> bool:
    """Record the term whose values are in row `term`, unless an earlier term has the same values."""
    if not insert_term(bank.value_table, hash_row(bank.words, term, bank.hash_multipliers), term, 1):
        return False
    bank.nodes[term, layout.NODE_PRODUCTION] = production
    bank.nodes[term, layout.NODE_LEFT] = left
    bank.nodes[term, layout.NODE_RIGHT] = right
    bank.nodes[term, layout.NODE_COST] = cost
    return True


@jit
def _is_constant_row(words: Any, row: int) -> bool:
    difference_bits = 0
    for column in range(words.shape[1]):
        difference_bits |= words[row, column] ^ words[row, 0]
    return difference_bits == 0


@jit
def index_bank(
    values: Any,
    term_count: int,
    outputs: Any,
    scan_values: Any,
    affine_table: Any,
    xor_table: Any,
    term_by_lane_mask: Any,
    width: int,
    cancel_flag_address: int,
) -> int:
    """Build the lookup structures of the top-down search.

    Args:
        values: (capacity, lanes). The value vector of each term.
        term_count: The number of used rows in `values`.
        outputs: (lanes,). The values that a solution must have.
        scan_values: Output, (SCAN_LANE_COUNT, terms). The first lanes of `values`, transposed.
        affine_table: Output. A hash table from affine key to term index.
        xor_table: Output. A hash table from xor key to term index. If its length is 1, neither table is filled.
        term_by_lane_mask: Output, (2^16,), initially -1. The cheapest term that matches exactly each subset of the
            first 16 lanes.
        width: The word size in bits.
        cancel_flag_address: The kernel returns early once the int64 at this address is nonzero.
    """
    for term in range(term_count):
        if atomic_load(cancel_flag_address):
            break

        # Transpose, so that a scan of one lane reads contiguous memory.
        for lane in range(len(scan_values)):
            scan_values[lane, term] = values[term, lane]

        # Record partial matches. Terms are sorted by cost, so the first with each mask is the cheapest.
        lane_mask = 0
        for lane in range(16):
            lane_mask |= (values[term, lane] == outputs[lane]) << lane
        if term_by_lane_mask[lane_mask] < 0:
            term_by_lane_mask[lane_mask] = term

        # Index the term by the keys that are invariant to constants.
        if len(xor_table) > 1:
            insert_term(xor_table, compute_xor_key(values, term, width), term, 1)
            affine_key = compute_affine_key(values, term, width, width)
            if affine_key:
                insert_term(affine_table, affine_key, term, _MAX_TERMS_PER_AFFINE_KEY)
    return 0
