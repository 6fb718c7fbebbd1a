"""Golly's macrocell format: a quadtree with one node per line, in which children precede their parents.

A node of level n is 2^n cells wide. Nodes are numbered from 1, and 0 is the empty node of any level. A two-state file
has 8 × 8 bitmap leaves, and other files have level-1 leaves of four states. The root is centred so that its south-east
quadrant starts at (0, 1).
"""

import re
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, quote_truncated
from rulewright.life._pattern import Pattern
from rulewright.life.formats._parsing import get_line_number, parse_generation
from rulewright.life.formats._rule_declarations import RuleResolver, resolve_declared_rule
from rulewright.life.quadtree import (
    BITMAP_LEVEL,
    MAX_LEVEL,
    Quadtree,
    convert_to_pattern,
    convert_to_tree,
    normalise_tree,
    trim_tree,
)

_BITMAP_SIDE = 1 << BITMAP_LEVEL
_STATE_COUNT = 256
_NODE_LINE = re.compile(r"(\d{1,6})" + r"\s+(\d{1,10})" * 4, re.ASCII)
_GENERATION_COMMENT = re.compile(r"^[ \t]*#G[ \t]+(?P<generation>[-\d]\S*)", re.MULTILINE)


def parse_macrocell(text: str, header_offset: int, resolve_rule: RuleResolver) -> Pattern:
    """Parse the nodes below the `[M2]` line, which contains `header_offset`."""
    rule = resolve_declared_rule(text, header_offset, resolve_rule)
    if "\n#FRAMES" in text:
        raise InputError("is a macrocell timeline, which is not supported; save a single generation from Golly")
    nodes = _NodeList()
    lines = map(str.strip, text[header_offset:].split("\n")[1:])
    for line_number, line in enumerate(lines, get_line_number(text, header_offset) + 1):
        if not line or line[0] == "#":
            continue
        if line[0] in ".*$":
            nodes.add_bitmap_leaf(line, line_number)
        else:
            nodes.add_node(line, line_number)
    nodes.check_structure()
    return convert_to_pattern(nodes.build_tree(), rule, parse_generation(_GENERATION_COMMENT.search(text)))


@final
class _NodeList:
    """The nodes parsed so far, in parallel lists indexed by node number. The last node is the root."""

    def __init__(self) -> None:
        self._levels = [0]
        # Four child numbers, four states, or a bitmap's 64 bits in four 16-bit parts.
        self._contents: list[tuple[int, ...]] = [(0, 0, 0, 0)]
        self._leaf_level = 1  # BITMAP_LEVEL once a bitmap has been parsed

    def add_bitmap_leaf(self, line: str, line_number: int) -> None:
        """Add a line such as `.*$..*$***$`."""
        rows = line.removesuffix("$").split("$")
        if len(rows) > _BITMAP_SIDE or any(len(row) > _BITMAP_SIDE or row.strip(".*") for row in rows):
            raise InputError(f"expected a leaf of 8 × 8 cells, got {quote_truncated(line)}", line=line_number)
        cells = "".join(row.ljust(_BITMAP_SIDE, ".") for row in rows)
        bits = int(cells[::-1].replace(".", "0").replace("*", "1"), 2)
        self._leaf_level = BITMAP_LEVEL
        self._levels.append(BITMAP_LEVEL)
        self._contents.append(tuple(bits >> shift & 0xFFFF for shift in (0, 16, 32, 48)))

    def add_node(self, line: str, line_number: int) -> None:
        """Add a line of five numbers: the level, then the NW, NE, SW and SE quadrants."""
        match = _NODE_LINE.fullmatch(line)
        if not match:
            raise InputError(f"expected a macrocell node, got {quote_truncated(line)}", line=line_number)
        level = int(match[1])
        quadrants = tuple(map(int, match.groups()[1:]))
        if level > MAX_LEVEL:
            raise InputError(f"node level must be at most {MAX_LEVEL}, got {level}", line=line_number)
        has_states = level == 1 and self._leaf_level == 1 and max(quadrants) < _STATE_COUNT
        if not has_states and not (level > self._leaf_level and self._has_nodes_of_level(quadrants, level - 1)):
            raise InputError(f"node {quote_truncated(line)} is inconsistent with the preceding nodes", line=line_number)
        self._levels.append(level)
        self._contents.append(quadrants)

    def check_structure(self) -> None:
        """Raise `InputError` unless the nodes form a single tree with one type of leaf."""
        if self._leaf_level == BITMAP_LEVEL and 1 in self._levels:
            raise InputError("mixes two-state and multi-state macrocell leaves")
        orphans = set(range(1, len(self._levels) - 1))
        for level, children in zip(self._levels, self._contents, strict=True):
            if level > self._leaf_level:
                orphans.difference_update(children)
        if orphans:
            raise InputError(f"node {min(orphans)} is not a descendant of the last node; the file may be truncated")

    def build_tree(self) -> Quadtree:
        """Group the nodes by level, and number them within it."""
        node_levels = np.array(self._levels)
        contents = np.array(self._contents)  # (nodes, 4)
        new_indices = np.zeros(len(contents), np.int64)
        levels = []
        for level in range(self._leaf_level, max(self._levels[-1], 1) + 1):
            nodes = np.append(0, np.flatnonzero(node_levels == level))
            new_indices[nodes] = np.arange(len(nodes))
            levels.append(contents[nodes] if level == self._leaf_level else new_indices[contents[nodes]])
        if self._leaf_level == BITMAP_LEVEL:
            bitmaps = levels[0].astype("<u2").view(np.uint8).reshape(-1, _BITMAP_SIDE, 1)
            return normalise_tree(bitmaps, levels[1:]) if levels[1:] else _build_tree_of_bitmap(bitmaps[-1])
        return normalise_tree(np.arange(levels[0].max() + 1, dtype=np.uint8).reshape(-1, 1, 1), levels)

    def _has_nodes_of_level(self, nodes: tuple[int, ...], level: int) -> bool:
        levels = self._levels
        return all(node == 0 or (node < len(levels) and levels[node] == level) for node in nodes)


def _build_tree_of_bitmap(bitmap: NDArray[np.uint8]) -> Quadtree:
    """Return the tree of a file whose root is a single bitmap, shape (8, 1)."""
    pattern = Pattern.from_array(np.unpackbits(bitmap, axis=1, bitorder="little"))
    return convert_to_tree(pattern.translate(-_BITMAP_SIDE // 2, 1 - _BITMAP_SIDE // 2), BITMAP_LEVEL, is_packed=True)


def format_macrocell(pattern: Pattern) -> str:
    lines = ["[M2] (rulewright)", f"#R {pattern.rule}"]
    if pattern.generation:
        lines.append(f"#G {pattern.generation}")
    if pattern.population:
        has_bitmaps = pattern.rule.states == 2
        tree = convert_to_tree(pattern, BITMAP_LEVEL if has_bitmaps else 0, has_bitmaps)
        lines += _format_nodes(trim_tree(normalise_tree(tree.leaves, tree.levels)))
    return "\n".join(lines) + "\n"


def _format_nodes(tree: Quadtree) -> list[str]:
    """Return one line for each descendant of the root, from the leaves up."""
    used_indices = [np.array([len(tree.levels[-1]) - 1])]
    for children in reversed(tree.levels):
        used_indices.insert(0, np.setdiff1d(children[used_indices[0]], [0]))

    # `numbers` has what a line writes for each node of the level below: its line number, or its state.
    if tree.is_packed:
        lines = _format_bitmaps(tree.leaves[used_indices[0]])
        numbers = np.zeros(len(tree.leaves), np.int64)
        numbers[used_indices[0]] = np.arange(1, len(lines) + 1)
    else:
        lines = []
        numbers = tree.leaves.ravel().astype(np.int64)
    for level, (children, indices) in enumerate(zip(tree.levels, used_indices[1:], strict=True), tree.leaf_level + 1):
        quadrants = numbers[children[indices]].tolist()
        numbers = np.zeros(len(children), np.int64)
        numbers[indices] = len(lines) + 1 + np.arange(len(indices))
        lines += [f"{level} {nw} {ne} {sw} {se}" for nw, ne, sw, se in quadrants]
    return lines


def _format_bitmaps(bitmaps: NDArray[np.uint8]) -> list[str]:
    """Format `bitmaps` (count, 8, 1) as lines in which `$` ends a row and trailing dead cells are omitted."""
    row_texts = [f"{row:08b}"[::-1].rstrip("0").replace("0", ".").replace("1", "*") + "$" for row in range(256)]
    return ["".join(map(row_texts.__getitem__, rows)) for rows in bitmaps[:, :, 0].tolist()]
