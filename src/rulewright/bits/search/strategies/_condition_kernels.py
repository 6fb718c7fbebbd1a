"""Kernels that evaluate branch conditions into bit sets of rows, and score them as splits of a decision tree."""

from typing import Any

from rulewright.bits.search.enumeration._hash_kernels import find_slot, hash_row
from rulewright.native.jit import atomic_load, call_address, count_ones, jit

_NONZERO_KEY_BIT = 1 << 62  # keeps a stored key distinct from an empty slot


@jit
def evaluate_conditions(
    calls: Any,
    results: Any,
    row_bitsets: Any,
    call_indices: Any,
    hash_table: Any,
    hash_multipliers: Any,
    cancel_flag_address: int,
) -> int:
    """Evaluate conditions, and keep the first one for each distinct partition of the rows.

    Args:
        calls: (conditions, 3). The addresses of a routine, its left operand and its right operand.
        results: Scratch space, (lanes,), where the number of lanes is a multiple of 64.
        row_bitsets: Output, (conditions, lanes / 64). One side of each distinct partition.
        call_indices: Output, (conditions,). The index in `calls` of each distinct partition.
        hash_table: Scratch space, initially zero.
        hash_multipliers: For `hash_row`.
        cancel_flag_address: The kernel returns early once the int64 at this address is nonzero.

    Returns:
        The number of distinct partitions.
    """
    distinct_count = 0
    for call_index in range(len(calls)):
        if atomic_load(cancel_flag_address):
            break

        # Evaluate the condition on all rows. Binary operations ignore the third operand.
        routine = calls[call_index, 0]
        left_address = calls[call_index, 1]
        right_address = calls[call_index, 2]
        call_address(routine, left_address, right_address, right_address, results.ctypes.data, len(results))

        # Pack the results into bits. A condition and its negation give the same partition, so the bits are
        # complemented if the first is set.
        for word_index in range(row_bitsets.shape[1]):
            word_results = results[64 * word_index : 64 * word_index + 64]
            bits = 0
            for bit in range(64):
                bits |= (word_results[bit] != 0) << bit
            row_bitsets[distinct_count, word_index] = bits ^ -(results[0] != 0)

        # Keep the partition if it is new.
        key = hash_row(row_bitsets, distinct_count, hash_multipliers) | _NONZERO_KEY_BIT
        slot = find_slot(hash_table, key, key)
        if hash_table[slot] == 0:
            hash_table[slot] = key
            call_indices[distinct_count] = call_index
            distinct_count += 1
    return distinct_count


@jit
def score_splits(row_bitsets: Any, branch_bitsets: Any, n_log_n: Any, information_gains: Any, impurities: Any) -> int:
    """Measure how well each condition separates the branches, in bits summed over the rows.

    Args:
        row_bitsets: (conditions, words). The rows on one side of each condition.
        branch_bitsets: (branches, words). The rows that belong to each branch.
        n_log_n: A table of n × log2(n).
        information_gains: Output, (conditions,). The mutual information of the condition and the branch.
        impurities: Output, (conditions,). The entropy of the condition given the branch, which is 0 if the condition
            splits no branch.
    """
    for condition in range(len(row_bitsets)):
        total_size = 0
        total_selected = 0
        impurity = 0.0
        for branch in range(len(branch_bitsets)):
            # Count the branch's rows, and those of them that the condition selects.
            branch_size = 0
            selected_count = 0
            for word_index in range(row_bitsets.shape[1]):
                branch_size += count_ones(branch_bitsets[branch, word_index])
                selected_count += count_ones(row_bitsets[condition, word_index] & branch_bitsets[branch, word_index])
            total_size += branch_size
            total_selected += selected_count
            impurity += n_log_n[branch_size] - n_log_n[selected_count] - n_log_n[branch_size - selected_count]

        # I(condition; branch) = H(condition) - H(condition | branch)
        entropy = n_log_n[total_size] - n_log_n[total_selected] - n_log_n[total_size - total_selected]
        information_gains[condition] = entropy - impurity
        impurities[condition] = impurity
    return 0
