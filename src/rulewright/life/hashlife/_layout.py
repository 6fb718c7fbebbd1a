"""HashLife's memory layout, which its kernels and its Python classes share.

Nodes and leaves are the rows of two *pools*. A pool has a hash table with linear probing, which makes each row unique.
A table entry is 0 if it is free, and otherwise holds a row index in its low bits and part of the hash in the others.

A *reference* is a 32-bit row index, with `LEAF_FLAG` set for a leaf. `EMPTY` denotes the empty square of any level, and
row 0 of both pools is all zeros. A node is three words:

| word | low half  | high half                                                    |
|------|-----------|--------------------------------------------------------------|
| 0    | NW child  | NE child                                                     |
| 1    | SW child  | SE child                                                     |
| 2    | result    | the result's 16-bit tag, the reused byte and the pending byte |

The tag identifies the number of generations, and their parity, for which the result is valid; 0 means no result.
"""

import numpy as np

EMPTY = 0
LEAF_FLAG = 1 << 31
REFERENCE_MASK = (1 << 32) - 1
SUSPENDED = -1  # returned instead of a reference if the recursion must continue in another call

BIT_LEAF_LEVEL = 4  # A leaf of a two-state rule is 16 × 16 bits.
BYTE_LEAF_LEVEL = 2  # A leaf of any other rule is 4 × 4 bytes.
MAX_LEAF_WORDS = 4

WORD_BYTES = 8
NODE_WORDS = 3
NODE_KEY_WORDS = 2
NODE_BYTES = NODE_WORDS * WORD_BYTES
ENTRY_BYTES = 4

RESULT_OFFSET = 16
REUSED_OFFSET = 22  # 1 if the result was used long after the node was created; garbage collection keeps such nodes
PENDING_OFFSET = 23  # 1 while the node is in a batch
TAG_SHIFT = 32
TAG_MASK = 0xFFFF
PENDING_BIT = 1 << 8 * (PENDING_OFFSET - RESULT_OFFSET)
REUSED_BIT = 1 << 8 * (REUSED_OFFSET - RESULT_OFFSET)

# Each level of the recursion has a frame of references, one a word: a batch of nodes, the 3 × 3 overlapping *windows*
# that the grandchildren of each form, and the 2 × 2 windows that those windows' results form. Frames are roots for
# garbage collection.
MAX_BATCH_SIZE = 32
MAX_WINDOW_COUNT = 9 * MAX_BATCH_SIZE
FRAME_WORDS = (1 + 9 + 4) * MAX_BATCH_SIZE

OVERFLOW_ROWS = 19 * MAX_BATCH_SIZE  # the most that the recursion inserts after a pool is full

POOL_DTYPE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "rows_address",
            "table_address",
            "slot_count",
            "index_mask",  # the bits of a table entry that hold the row index
            "row_count",
            "max_row_count",  # Exceeding this suspends the recursion.
        )
    ]
)

# The state of the recursion.
CONTEXT_DTYPE = np.dtype(
    [
        ("nodes", POOL_DTYPE),
        ("leaves", POOL_DTYPE),
        ("frames_address", np.int64),  # of the frame of level 0
        ("base_kernel_address", np.int64),
        ("rule_data_address", np.int64),  # passed to the base kernel
        ("leaf_level", np.int64),
        ("leaf_words", np.int64),
        ("step_log2", np.int64),  # The root advances by 2^step_log2 generations.
        ("parity", np.int64),  # of the root's generation if the rule has two phases, otherwise 0
        ("min_reuse_distance", np.int64),  # in rows
        ("remaining_work", np.int64),  # in computed results; the recursion is suspended below 0
        # The arguments, intermediate values and results of interning one batch of keys.
        ("keys", np.int64, MAX_WINDOW_COUNT * MAX_LEAF_WORDS),
        ("hashes", np.int64, MAX_WINDOW_COUNT),
        ("slot_addresses", np.int64, MAX_WINDOW_COUNT),
        ("references", np.int64, MAX_WINDOW_COUNT),
    ]
)
