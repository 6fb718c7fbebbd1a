"""Kernels that return the unique reference of a node or leaf, inserting it if needed."""

from collections.abc import Callable
from typing import Any

from rulewright.life.hashlife._layout import (
    ENTRY_BYTES,
    LEAF_FLAG,
    MAX_WINDOW_COUNT,
    NODE_BYTES,
    NODE_KEY_WORDS,
    REFERENCE_MASK,
    WORD_BYTES,
)
from rulewright.native.jit import jit, load_uint32, load_word, prefetch_address, store_uint32, store_word

Array = Any  # Numba's arrays and records; unlike NumPy's, a record has its fields as attributes.

_HASH_MULTIPLIER = 0x2545F4914F6CDD1D
_PREFETCH_DISTANCE = 16  # in rows


@jit
def mix_word(hash_value: int, word: int) -> int:
    product = (hash_value + word) * _HASH_MULTIPLIER
    return product ^ (product >> 32 & REFERENCE_MASK)


@jit
def hash_words(address: int, word_count: int) -> int:
    """Return the hash of a key in memory. It is 0 for a key of zeros."""
    hash_value = 0
    for index in range(word_count):
        hash_value = mix_word(hash_value, load_word(address + index * WORD_BYTES))
    return hash_value * _HASH_MULTIPLIER


@jit
def get_first_slot_address(pool: Array, hash_value: int) -> int:
    slot = (hash_value >> 32 & REFERENCE_MASK) * pool.slot_count >> 32
    return int(pool.table_address + slot * ENTRY_BYTES)


@jit
def get_next_slot_address(pool: Array, slot_address: int) -> int:
    next_address = slot_address + ENTRY_BYTES
    return int(
        pool.table_address if next_address == pool.table_address + pool.slot_count * ENTRY_BYTES else next_address
    )


@jit
def get_fingerprint(pool: Array, hash_value: int) -> int:
    """Return the bits of the hash that a table entry stores beside the row index."""
    return int(hash_value & REFERENCE_MASK & ~pool.index_mask)


@jit
def compare_words(first_address: int, second_address: int, word_count: int) -> bool:
    difference = 0
    for index in range(word_count):
        difference |= load_word(first_address + index * WORD_BYTES) ^ load_word(second_address + index * WORD_BYTES)
    return difference == 0


@jit
def find_candidate_slot(pool: Array, slot_address: int, fingerprint: int) -> tuple[int, int]:
    """Probe from `slot_address` for a free slot or a matching fingerprint. Return the slot, and its row index or 0."""
    while True:
        entry = load_uint32(slot_address)
        if (entry == 0) | (entry ^ fingerprint <= pool.index_mask):
            return slot_address, entry & pool.index_mask
        slot_address = get_next_slot_address(pool, slot_address)


@jit
def copy_words(destination_address: int, source_address: int, word_count: int) -> None:
    for index in range(word_count):
        store_word(destination_address + index * WORD_BYTES, load_word(source_address + index * WORD_BYTES))


def define_interning_kernel(are_leaves: bool) -> Callable[[Array, int], None]:
    """Return the kernel for one pool. Compiling it for each makes the size of a node a constant."""

    @jit
    def intern_keys(context: Array, key_count: int) -> None:
        """Set `context.references` to the reference of each key in `context.keys`.

        A lookup has two dependent cache misses, for the slot and for the row. Each has a loop of its own, in which the
        misses of all keys overlap.
        """
        pool = context.leaves if are_leaves else context.nodes
        key_words = context.leaf_words if are_leaves else NODE_KEY_WORDS
        row_bytes = key_words * WORD_BYTES if are_leaves else NODE_BYTES
        keys_address = context.keys.ctypes.data
        key_bytes = key_words * WORD_BYTES
        for index in range(key_count):
            hash_value = hash_words(keys_address + index * key_bytes, key_words)
            context.hashes[index] = hash_value
            context.slot_addresses[index] = prefetch_address(get_first_slot_address(pool, hash_value))

        for index in range(key_count):
            fingerprint = get_fingerprint(pool, context.hashes[index])
            slot_address, row = find_candidate_slot(pool, context.slot_addresses[index], fingerprint)
            context.slot_addresses[index] = slot_address
            context.references[index] = row
            prefetch_address(pool.rows_address + row * row_bytes)
            prefetch_address(pool.rows_address + (row + 1) * row_bytes - 1)

        for index in range(key_count):
            key_address = keys_address + index * key_bytes
            slot_address = context.slot_addresses[index]
            fingerprint = get_fingerprint(pool, context.hashes[index])
            row = context.references[index]
            # A key of zeros ends at a free slot, and so matches row 0.
            while not compare_words(key_address, pool.rows_address + row * row_bytes, key_words):
                if row:
                    slot_address = get_next_slot_address(pool, slot_address)
                elif load_uint32(slot_address) == 0:  # An earlier key of this batch may have taken the slot.
                    row = pool.row_count
                    pool.row_count += 1
                    copy_words(pool.rows_address + row * row_bytes, key_address, key_words)
                    store_uint32(slot_address, fingerprint | row)
                    break
                slot_address, row = find_candidate_slot(pool, slot_address, fingerprint)
            context.references[index] = row | LEAF_FLAG if are_leaves and row else row

    return intern_keys


intern_nodes = define_interning_kernel(are_leaves=False)
intern_leaves = define_interning_kernel(are_leaves=True)


@jit
def intern_rows(contexts: Array, keys: Array, references: Array, are_leaves: int) -> int:
    """Write the reference of each row of `keys` (count, words) to `references`. The pool must have room for all."""
    context = contexts[0]
    for start in range(0, len(keys), MAX_WINDOW_COUNT):
        key_count = min(MAX_WINDOW_COUNT, len(keys) - start)
        copy_words(context.keys.ctypes.data, keys.ctypes.data + start * keys.strides[0], key_count * keys.shape[1])
        if are_leaves:
            intern_leaves(context, key_count)
        else:
            intern_nodes(context, key_count)
        for index in range(key_count):
            references[start + index] = context.references[index]
    return 0


@jit
def fill_table(pools: Array, rows: Array, key_words: int) -> int:
    """Enter `rows` (count, words), which are distinct, except row 0 into the empty table of `pools[0]`."""
    pool = pools[0]
    for index in range(1, len(rows)):
        row_address = rows.ctypes.data + index * rows.strides[0]
        if index + _PREFETCH_DISTANCE < len(rows):
            later_hash = hash_words(row_address + _PREFETCH_DISTANCE * rows.strides[0], key_words)
            prefetch_address(get_first_slot_address(pool, later_hash))
        hash_value = hash_words(row_address, key_words)
        slot_address = get_first_slot_address(pool, hash_value)
        while load_uint32(slot_address):
            slot_address = get_next_slot_address(pool, slot_address)
        store_uint32(slot_address, get_fingerprint(pool, hash_value) | index)
    return 0
