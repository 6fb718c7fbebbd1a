"""Building quadtrees, and changing the size of their root and of their leaves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulewright.life._pattern import Pattern
from rulewright.life.quadtree._tree import Children, Quadtree

BITMAP_LEVEL = 3  # the lowest leaf level at which a row fills a byte


def build_tree(pattern: Pattern, leaf_level: int, is_packed: bool) -> Quadtree:
    """Return the smallest tree of the cells of `pattern`, with the given type of leaves."""
    side = 1 << leaf_level
    row_bytes = side // 8 if is_packed else side
    if not pattern.population:
        return Quadtree(np.zeros((1, side, row_bytes), np.uint8), (np.zeros((1, 4), np.int64),))
    left, top, width, height = pattern.box
    radius = max(-left, left + width, 1 - top, top + height - 1)
    root_level = max((radius - 1).bit_length(), leaf_level) + 1
    x = pattern.x + (1 << (root_level - 1))
    y = pattern.y + (1 << (root_level - 1)) - 1

    block_x, block_y, block_indices = _group_into_blocks(x >> leaf_level, y >> leaf_level)
    leaves = np.zeros((1 + len(block_x), side, row_bytes), np.uint8)
    offsets = (block_indices * side + (y & (side - 1))) * side + (x & (side - 1))
    if is_packed:
        np.add.at(leaves.ravel(), offsets >> 3, np.left_shift(1, offsets.astype(np.uint8) & 7))
    else:
        leaves.ravel()[offsets] = pattern.states

    levels = []
    for _ in range(leaf_level, root_level):
        quadrants = block_y % 2 * 2 + block_x % 2
        block_x, block_y, block_indices = _group_into_blocks(block_x >> 1, block_y >> 1)
        children = np.zeros((1 + len(block_x), 4), np.int64)
        children[block_indices, quadrants] = np.arange(1, 1 + len(quadrants))
        levels.append(children)
    return Quadtree(leaves, tuple(levels))


def normalise_tree(leaves: NDArray[np.uint8], levels: Sequence[Children]) -> Quadtree:
    """Return the tree without duplicate nodes. Index 0 of each argument must be empty, and other nodes may be."""
    leaves, new_indices = _number_distinct(leaves)
    distinct_levels = []
    for children in (*levels[:-1], levels[-1][[0, -1]]):
        distinct_children, new_indices = _number_distinct(new_indices[children])
        distinct_levels.append(distinct_children)
    return Quadtree(leaves, tuple(distinct_levels))


def convert_leaves(tree: Quadtree, leaf_level: int, is_packed: bool) -> Quadtree:
    """Return the same cells with another type of leaves. Packed leaves need two states and `BITMAP_LEVEL` or more."""
    if is_packed != tree.is_packed:
        tree = convert_leaves(tree, BITMAP_LEVEL, tree.is_packed)
        convert_bits = np.packbits if is_packed else np.unpackbits
        tree = Quadtree(convert_bits(tree.leaves, axis=2, bitorder="little"), tree.levels)
    while tree.leaf_level > leaf_level:
        tree = _split_leaves(tree)
    while tree.leaf_level < leaf_level:
        tree = _merge_leaves(tree if len(tree.levels) > 1 else _expand_root(tree))
    return tree


def trim_tree(tree: Quadtree) -> Quadtree:
    """Return the tree with the smallest root that contains all cells. Lower levels may retain unused nodes."""
    levels = list(tree.levels)
    quadrants = np.arange(4)
    while len(levels) > 1:
        grandchildren = levels[-2][levels[-1][-1]]
        centre = grandchildren[quadrants, 3 - quadrants]
        if np.count_nonzero(centre) < np.count_nonzero(grandchildren):
            break
        levels[-2:] = [_number_distinct(np.stack([np.zeros_like(centre), centre]))[0]]
    return Quadtree(tree.leaves, tuple(levels))


def _expand_root(tree: Quadtree) -> Quadtree:
    """Return the tree with a root of twice the side."""
    quadrants = np.arange(4)
    children = np.zeros((5, 4), np.int64)
    children[1 + quadrants, 3 - quadrants] = tree.levels[-1][-1]
    root_level = np.array([[0, 0, 0, 0], [1, 2, 3, 4]])
    return normalise_tree(tree.leaves, [*tree.levels[:-1], children, root_level])


def _merge_leaves(tree: Quadtree) -> Quadtree:
    _, side, row_bytes = tree.leaves.shape
    quadrants = tree.leaves[tree.levels[0]].reshape(-1, 2, 2, side, row_bytes)
    return Quadtree(quadrants.swapaxes(2, 3).reshape(-1, 2 * side, 2 * row_bytes), tree.levels[1:])


def _split_leaves(tree: Quadtree) -> Quadtree:
    _, side, row_bytes = tree.leaves.shape
    quadrants = tree.leaves.reshape(-1, 2, side // 2, 2, row_bytes // 2).swapaxes(2, 3)
    leaves, indices = _number_distinct(quadrants.reshape(-1, side // 2, row_bytes // 2))
    return Quadtree(leaves, (indices.reshape(-1, 4), *tree.levels))


def _number_distinct(items: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the distinct `items` and the new index of each item. The first item is all zeros, and keeps index 0."""
    # Viewing each item as one value is faster than `np.unique(axis=0)`. Zeros sort first in both types.
    rows = np.ascontiguousarray(items).reshape(len(items), -1)
    item_bytes = rows[0].nbytes
    keys = rows.view(np.uint64 if item_bytes == 8 else np.dtype((np.void, item_bytes)))[:, 0]
    _, first_indices, new_indices = np.unique(keys, return_index=True, return_inverse=True)
    return items[first_indices], new_indices


def _group_into_blocks(
    x: NDArray[np.int64], y: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Return the x and y of the distinct positions, and for each position its index among them, counted from 1."""
    # Consecutive positions are often equal, so only the first of each run is sorted.
    run_starts = np.flatnonzero(_find_changes(x, y))
    order = np.lexsort((x[run_starts], y[run_starts]))
    sorted_x = x[run_starts[order]]
    sorted_y = y[run_starts[order]]
    is_first = _find_changes(sorted_x, sorted_y)
    run_indices = np.empty_like(order)
    run_indices[order] = is_first.cumsum()
    return sorted_x[is_first], sorted_y[is_first], np.repeat(run_indices, np.diff(run_starts, append=len(x)))


def _find_changes(x: NDArray[np.int64], y: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.append(True, (x[1:] != x[:-1]) | (y[1:] != y[:-1]))
