"""Patterns as immutable quadtrees of distinct nodes, which macrocell files and HashLife exchange.

Every operation handles all nodes of one level at once, so its time depends on the number of nodes, not of cells.
"""

from rulewright.life.quadtree._building import BITMAP_LEVEL, build_tree, convert_leaves, normalise_tree, trim_tree
from rulewright.life.quadtree._listing import list_cells
from rulewright.life.quadtree._tree import MAX_LEVEL, Quadtree
from rulewright.life.quadtree._tree_pattern import TreePattern, convert_to_pattern, convert_to_tree, is_listable

__all__ = [
    "BITMAP_LEVEL",
    "MAX_LEVEL",
    "Quadtree",
    "TreePattern",
    "build_tree",
    "convert_leaves",
    "convert_to_pattern",
    "convert_to_tree",
    "is_listable",
    "list_cells",
    "normalise_tree",
    "trim_tree",
]
