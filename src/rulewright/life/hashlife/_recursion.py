"""The kernel that computes the result of the root. `_layout` describes the data.

HashLife's time goes to cache misses in the hash table. The recursion therefore takes a batch of nodes of one level
rather than a single node, so that their misses overlap.

It can be suspended at any call, and needs no saved state to resume: the next run finds the finished results in the
nodes, and so descends directly to the unfinished ones.
"""

from rulewright.life.hashlife._interning import Array, copy_words, intern_leaves, intern_nodes
from rulewright.life.hashlife._layout import (
    EMPTY,
    FRAME_WORDS,
    LEAF_FLAG,
    MAX_BATCH_SIZE,
    NODE_BYTES,
    PENDING_BIT,
    PENDING_OFFSET,
    REFERENCE_MASK,
    RESULT_OFFSET,
    REUSED_BIT,
    REUSED_OFFSET,
    SUSPENDED,
    TAG_MASK,
    TAG_SHIFT,
    WORD_BYTES,
)
from rulewright.native.jit import call_address, jit, load_word, prefetch_address, store_uint8, store_word


@jit
def is_full(pool: Array) -> bool:
    return bool(pool.row_count > pool.max_row_count)


@jit
def get_node_address(context: Array, node: int) -> int:
    return int(context.nodes.rows_address + node * NODE_BYTES)


@jit
def get_listed_node_address(context: Array, list_address: int, index: int) -> int:
    """Return the address of the node whose reference is word `index` at `list_address`."""
    return get_node_address(context, load_word(list_address + index * WORD_BYTES))


@jit
def load_children(node_address: int) -> tuple[int, int, int, int]:
    north = load_word(node_address)
    south = load_word(node_address + WORD_BYTES)
    return north & REFERENCE_MASK, north >> 32 & REFERENCE_MASK, south & REFERENCE_MASK, south >> 32 & REFERENCE_MASK


@jit
def get_children(context: Array, node: int) -> tuple[int, int, int, int]:
    return load_children(get_node_address(context, node))


@jit
def get_leaf_address(context: Array, reference: int) -> int:
    return int(context.leaves.rows_address + (reference & (LEAF_FLAG - 1)) * context.leaf_words * WORD_BYTES)


@jit
def get_batch_address(context: Array, level: int) -> int:
    return int(context.frames_address + level * FRAME_WORDS * WORD_BYTES)


@jit
def get_result_tag(context: Array, level: int) -> int:
    return int(1 + 2 * min(context.step_log2, level - 2) + context.parity)


@jit
def set_key(context: Array, index: int, north_west: int, north_east: int, south_west: int, south_east: int) -> None:
    context.keys[2 * index] = north_west | north_east << 32
    context.keys[2 * index + 1] = south_west | south_east << 32


@jit
def run_base_kernel(context: Array, list_address: int, node_count: int, generation_count: int) -> None:
    """Set `context.references` to the centres of nodes of four leaves, after `generation_count` generations."""
    for index in range(node_count):
        north_west, north_east, south_west, south_east = load_children(
            get_listed_node_address(context, list_address, index)
        )
        call_address(
            context.base_kernel_address,
            get_leaf_address(context, north_west),
            get_leaf_address(context, north_east),
            get_leaf_address(context, south_west),
            get_leaf_address(context, south_east),
            context.keys.ctypes.data + index * context.leaf_words * WORD_BYTES,
            generation_count,
            context.parity,
            context.rule_data_address,
        )
    intern_leaves(context, node_count)


@jit
def extract_centres(context: Array, list_address: int, node_count: int, level: int) -> None:
    """Set `context.references` to the central half of each listed node."""
    if level == context.leaf_level + 1:
        run_base_kernel(context, list_address, node_count, 0)
        return
    for index in range(node_count):
        children = load_children(get_listed_node_address(context, list_address, index))
        north_west = get_children(context, children[0])[3]
        north_east = get_children(context, children[1])[2]
        south_west = get_children(context, children[2])[1]
        south_east = get_children(context, children[3])[0]
        set_key(context, index, north_west, north_east, south_west, south_east)
    intern_nodes(context, node_count)


@jit
def load_results(context: Array, list_address: int, node_count: int) -> None:
    """Set `context.references` to the cached result of each listed node."""
    for index in range(node_count):
        word = load_word(get_listed_node_address(context, list_address, index) + RESULT_OFFSET)
        context.references[index] = word & REFERENCE_MASK


@jit
def intern_first_windows(context: Array, batch_address: int, batch_size: int, windows_address: int) -> None:
    """Store the north, west, centre, east and south window of each node, and then the four children of each."""
    for index in range(batch_size):
        children = load_children(get_listed_node_address(context, batch_address, index))
        for quadrant in range(4):
            store_word(windows_address + (5 * batch_size + 4 * index + quadrant) * WORD_BYTES, children[quadrant])
        north_west = get_children(context, children[0])
        north_east = get_children(context, children[1])
        south_west = get_children(context, children[2])
        south_east = get_children(context, children[3])
        set_key(context, 5 * index, north_west[1], north_east[0], north_west[3], north_east[2])
        set_key(context, 5 * index + 1, north_west[2], north_west[3], south_west[0], south_west[1])
        set_key(context, 5 * index + 2, north_west[3], north_east[2], south_west[1], south_east[0])
        set_key(context, 5 * index + 3, north_east[2], north_east[3], south_east[0], south_east[1])
        set_key(context, 5 * index + 4, south_west[1], south_east[0], south_west[3], south_east[2])
    intern_nodes(context, 5 * batch_size)
    copy_words(windows_address, context.references.ctypes.data, 5 * batch_size)


@jit
def intern_second_windows(context: Array, batch_size: int, windows_address: int) -> None:
    """Store the four windows of each node, from the results of its first windows in `context.references`."""
    results = context.references
    for index in range(batch_size):
        north = results[5 * index]
        west = results[5 * index + 1]
        centre = results[5 * index + 2]
        east = results[5 * index + 3]
        south = results[5 * index + 4]
        corner_index = 5 * batch_size + 4 * index
        set_key(context, 4 * index, results[corner_index], north, west, centre)
        set_key(context, 4 * index + 1, north, results[corner_index + 1], centre, east)
        set_key(context, 4 * index + 2, west, centre, results[corner_index + 2], south)
        set_key(context, 4 * index + 3, centre, east, south, results[corner_index + 3])
    intern_nodes(context, 4 * batch_size)
    copy_words(windows_address, results.ctypes.data, 4 * batch_size)


@jit
def join_results(context: Array, batch_size: int) -> None:
    """Replace each four results in `context.references` with the node that they form."""
    results = context.references
    for index in range(batch_size):
        start = 4 * index
        set_key(context, index, results[start], results[start + 1], results[start + 2], results[start + 3])
    intern_nodes(context, batch_size)


@jit
def fill_batch(context: Array, list_address: int, node_count: int, position: int, level: int) -> tuple[int, int]:
    """Fill the batch of `level` with listed nodes that have no result. Return its size, and the next `position`."""
    batch_address = get_batch_address(context, level)
    batch_size = 0
    tag = get_result_tag(context, level)
    reuse_bound = context.nodes.row_count - context.min_reuse_distance
    while position < node_count and batch_size < MAX_BATCH_SIZE:
        node = load_word(list_address + position * WORD_BYTES)
        position += 1
        node_address = get_node_address(context, node)
        word = load_word(node_address + RESULT_OFFSET)
        if (word & REUSED_BIT == 0) & (node < reuse_bound):
            store_uint8(node_address + REUSED_OFFSET, 1)
        if (word >> TAG_SHIFT & TAG_MASK != tag) & (node != EMPTY) & (word & PENDING_BIT == 0):
            store_uint8(node_address + PENDING_OFFSET, 1)
            store_word(batch_address + batch_size * WORD_BYTES, node)
            batch_size += 1
            for child in load_children(node_address):
                prefetch_address(
                    get_leaf_address(context, child)
                    if level == context.leaf_level + 1
                    else get_node_address(context, child)
                )
    return batch_size, position


@jit
def compute_results(context: Array, list_address: int, node_count: int, level: int) -> bool:
    """Ensure that each listed node has its result. Return False if a pool fills or the work runs out first."""
    batch_address = get_batch_address(context, level)
    first_windows_address = batch_address + MAX_BATCH_SIZE * WORD_BYTES
    second_windows_address = first_windows_address + 9 * MAX_BATCH_SIZE * WORD_BYTES
    position = 0
    while True:
        batch_size, position = fill_batch(context, list_address, node_count, position, level)
        context.remaining_work -= batch_size
        if is_full(context.nodes) or is_full(context.leaves) or context.remaining_work < 0:
            break
        if batch_size == 0:
            return True

        if level == context.leaf_level + 1:
            run_base_kernel(context, batch_address, batch_size, 1 << min(context.step_log2, level - 2))
        else:
            intern_first_windows(context, batch_address, batch_size, first_windows_address)
            if context.step_log2 < level - 2:  # The second windows alone advance far enough.
                extract_centres(context, first_windows_address, 9 * batch_size, level - 1)
            elif compute_results(context, first_windows_address, 9 * batch_size, level - 1):
                load_results(context, first_windows_address, 9 * batch_size)
            else:
                break
            intern_second_windows(context, batch_size, second_windows_address)
            if not compute_results(context, second_windows_address, 4 * batch_size, level - 1):
                break
            load_results(context, second_windows_address, 4 * batch_size)
            join_results(context, batch_size)

        tag_bits = get_result_tag(context, level) << TAG_SHIFT
        for index in range(batch_size):
            node_address = get_listed_node_address(context, batch_address, index)
            store_word(node_address + RESULT_OFFSET, context.references[index] | tag_bits)

    for index in range(batch_size):
        store_uint8(get_listed_node_address(context, batch_address, index) + PENDING_OFFSET, 0)
    return False


@jit
def compute_root_result(contexts: Array, root_address: int, level: int) -> int:
    """Return the result of the node whose reference is at `root_address`, or SUSPENDED."""
    context = contexts[0]
    if not compute_results(context, root_address, 1, level):
        return SUSPENDED
    load_results(context, root_address, 1)
    return int(context.references[0])
