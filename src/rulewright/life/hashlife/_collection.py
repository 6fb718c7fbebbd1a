"""The kernel of the mark-and-compact garbage collector. `_layout` describes the data.

It takes the nodes as an array of shape (count, 6) of 32-bit halves. The hash tables, which must be rebuilt anyway, are
reused as `node_map` and `leaf_map`: first a mark for each row, and then its new reference, or 0 if it is garbage.
"""

from rulewright.life.hashlife._interning import Array
from rulewright.life.hashlife._layout import EMPTY, LEAF_FLAG, REUSED_BIT, TAG_MASK, TAG_SHIFT
from rulewright.native.jit import jit

_CHILD_COUNT = 4
_RESULT_COLUMN = 4
_FLAGS_COLUMN = 5
_REUSED_FLAG = REUSED_BIT >> TAG_SHIFT


@jit
def mark_node(nodes: Array, node_map: Array, leaf_map: Array, node: int, column_count: int) -> int:
    """Mark `node`, and all that is reachable through the first `column_count` references of each node."""
    node_map[node] = 1
    for column in range(column_count):
        reference = nodes[node, column] + 0  # The sum is signed, like `node`.
        if reference & LEAF_FLAG:
            leaf_map[reference ^ LEAF_FLAG] = 1
        elif not node_map[reference]:
            mark_node(nodes, node_map, leaf_map, reference, column_count)
    return 0


@jit
def number_marked_rows(row_map: Array, flag: int) -> int:
    """Replace each mark with the row's new reference, and return the new number of rows."""
    row_map[EMPTY] = EMPTY
    row_count = 1
    for index in range(1, len(row_map)):
        is_marked = row_map[index]
        row_map[index] = (row_count | flag) * is_marked
        row_count += is_marked
    return row_count


@jit
def map_reference(node_map: Array, leaf_map: Array, reference: int) -> int:
    return int(leaf_map[reference ^ LEAF_FLAG] if reference & LEAF_FLAG else node_map[reference])


@jit
def collect_garbage(
    nodes: Array, leaves: Array, node_map: Array, leaf_map: Array, roots: Array, row_counts: Array, keeps_cache: int
) -> int:
    """Move the live rows to the start of both pools, update `roots`, and write the two new `row_counts`.

    The roots are nodes. If `keeps_cache` is set, reused nodes and the results of live nodes are live too.
    """
    column_count = _CHILD_COUNT + keeps_cache
    node_map[EMPTY] = 1
    for root in roots:
        # A root's result is part of the step in progress.
        for reference in (root, nodes[root, _RESULT_COLUMN] + 0):
            if reference & LEAF_FLAG:
                leaf_map[reference ^ LEAF_FLAG] = 1
            else:
                mark_node(nodes, node_map, leaf_map, reference, column_count)
    for node in range(len(nodes) * keeps_cache):
        if nodes[node, _FLAGS_COLUMN] & _REUSED_FLAG and not node_map[node]:
            mark_node(nodes, node_map, leaf_map, node, column_count)

    row_counts[0] = number_marked_rows(node_map, 0)
    row_counts[1] = number_marked_rows(leaf_map, LEAF_FLAG)
    for index in range(len(roots)):
        roots[index] = map_reference(node_map, leaf_map, roots[index])
    for index in range(len(leaves)):
        if leaf_map[index]:
            for column in range(leaves.shape[1]):
                leaves[leaf_map[index] ^ LEAF_FLAG, column] = leaves[index, column]
    for node in range(len(nodes)):
        new_node = node_map[node]
        if new_node:
            had_nonempty_result = nodes[node, _RESULT_COLUMN] != EMPTY
            for column in range(_CHILD_COUNT + 1):
                nodes[new_node, column] = map_reference(node_map, leaf_map, nodes[node, column])
            lost_result = had_nonempty_result and nodes[new_node, _RESULT_COLUMN] == EMPTY
            nodes[new_node, _FLAGS_COLUMN] = 0 if lost_result else nodes[node, _FLAGS_COLUMN] & TAG_MASK
    return 0
