"""Listing the cells of a quadtree."""

import numpy as np
from numpy.typing import NDArray

from rulewright.life._pattern import Box
from rulewright.life.quadtree._building import BITMAP_LEVEL, convert_leaves
from rulewright.life.quadtree._tree import Quadtree, widen_if_needed


def list_cells(
    tree: Quadtree, box: Box, block_level: int = 0
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8]]:
    """List the cells inside a box, in no particular order. The rest of the tree is not visited.

    Args:
        tree: The cells.
        box: The region to list. In blocks, its sides must be below 2^62.
        block_level: List blocks of 2^`block_level` cells a side instead of cells. A block may appear several times,
            and its state is that of any of its cells, or 1.

    Returns:
        The column and row of each occupied block, relative to the top left of `box`, and its state.
    """
    tree = convert_leaves(tree, min(tree.leaf_level, BITMAP_LEVEL), tree.is_packed)
    left, top = tree.top_left
    bound = (1 << tree.level) + abs(box.left) + abs(box.top) + box.width + box.height
    x = widen_if_needed(np.zeros(1, np.int64), bound) + (left - box.left)
    y = widen_if_needed(np.zeros(1, np.int64), bound) + (top - box.top)
    nodes = np.array([len(tree.levels[-1]) - 1])
    level = tree.level
    for children in reversed(tree.levels[max(block_level - tree.leaf_level, 0) :]):
        level -= 1
        parent_indices, quadrants = np.nonzero(children[nodes])
        x = x[parent_indices] + ((quadrants % 2).astype(x.dtype) << level)
        y = y[parent_indices] + ((quadrants // 2).astype(y.dtype) << level)
        is_inside = (x > -(1 << level)) & (x < box.width) & (y > -(1 << level)) & (y < box.height)
        nodes = children[nodes[parent_indices], quadrants][is_inside]
        x = x[is_inside]
        y = y[is_inside]

    if level <= block_level and block_level > 0:
        is_inside = nodes != 0
        states = np.ones(len(nodes), np.uint8)
        x = np.maximum(x, 0)
        y = np.maximum(y, 0)
    else:
        cells = np.unpackbits(tree.leaves[nodes], axis=2, bitorder="little") if tree.is_packed else tree.leaves[nodes]
        offsets = np.flatnonzero(cells)
        states = cells.ravel()[offsets]
        x = x[offsets >> 2 * level] + (offsets & (1 << level) - 1)
        y = y[offsets >> 2 * level] + (offsets >> level & (1 << level) - 1)
        is_inside = (x >= 0) & (x < box.width) & (y >= 0) & (y < box.height)
    columns = (x[is_inside] >> block_level).astype(np.int64)
    rows = (y[is_inside] >> block_level).astype(np.int64)
    return columns, rows, states[is_inside]
