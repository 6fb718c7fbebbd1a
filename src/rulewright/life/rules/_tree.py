"""Decision trees, which represent any rule on the 3×3 neighbourhood, with any number of states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.errors import InputError

type Offset = tuple[int, int]  # (dy, dx) relative to the centre

MAX_STATE_COUNT = 256
MAX_TREE_ENTRIES = 2**23  # in one level
# The cells in the order of Golly's @TREE section.
MOORE_OFFSETS: tuple[Offset, ...] = ((-1, -1), (-1, 1), (1, -1), (1, 1), (-1, 0), (0, -1), (0, 1), (1, 0), (0, 0))
VON_NEUMANN_OFFSETS = MOORE_OFFSETS[4:]

_CORNER_LEVELS = slice(1, 5)


@final
@dataclass(frozen=True, eq=False)
class RuleTree:
    """A transition table in which equal subtables are shared. Equivalent trees have identical arrays.

    Unlike Golly's trees, it reads the centre first. Most transitions of a table apply to one state of the centre, so
    the sizes of their subtrees then add up instead of multiplying.

    Attributes:
        levels: For each cell of `offsets`, an array of shape (node count, state count). An entry is the index of a
            node in the next level or, in the last level, the next state. The first level has one node, the root.
    """

    levels: tuple[NDArray[np.int32], ...]

    @staticmethod
    def from_unreduced_levels(levels: Sequence[ArrayLike]) -> RuleTree:
        """Create a tree from 5 or 9 levels that may contain duplicate or unreachable nodes."""
        reduced = _merge_equal_nodes(_remove_unreachable_nodes([np.asarray(level, np.int32) for level in levels]))
        if len(reduced) == len(MOORE_OFFSETS):
            # If no corner matters, every node that reads one has a single child, which the centre can lead to.
            corner_levels = reduced[_CORNER_LEVELS]
            if all((level == level[:, :1]).all() for level in corner_levels):
                root = reduce(lambda indices, level: level[indices, 0], corner_levels, reduced[0])
                reduced = [root, *reduced[_CORNER_LEVELS.stop :]]
        return RuleTree(tuple(reduced))

    @staticmethod
    def from_levels(levels: Sequence[ArrayLike]) -> RuleTree:
        """Create a tree from levels in Golly's order, `MOORE_OFFSETS` or `VON_NEUMANN_OFFSETS`, with the root first."""
        *inner_levels, next_states = (np.asarray(level, np.int32) for level in levels)
        # Reduce the subtree of each state of the centre, and then join them under a new root.
        joined_levels: list[list[NDArray[np.int32]]] = [[] for _ in inner_levels]
        node_counts = np.zeros(len(inner_levels) + 1, np.int32)  # The last stays 0, for the level that holds states.
        for column in next_states.T:
            subtree = _merge_equal_nodes([*inner_levels[:-1], column[inner_levels[-1]]])
            for parts, level, first_child in zip(joined_levels, subtree, node_counts[1:], strict=True):
                parts.append(level + first_child)
            node_counts[:-1] += [len(level) for level in subtree]
            check_entry_count(int(node_counts.max()) * next_states.shape[1])
        root = np.arange(next_states.shape[1])[None, :]
        return RuleTree.from_unreduced_levels([root, *map(np.concatenate, joined_levels)])

    @staticmethod
    def from_table(table: ArrayLike, offsets: Sequence[Offset], state_classes: ArrayLike | None = None) -> RuleTree:
        """Create a tree from a full transition table.

        Args:
            table: The next state, with one axis for each cell of `offsets`, indexed by that cell's state.
            offsets: The (dy, dx) of each axis's cell: any cells of the 3×3 block, in any order, including (0, 0).
            state_classes: Shape (state count,) or (axis count, state count). If given, the neighbours' axes are
                indexed by the class of their state, which keeps the table small. The centre's axis never is.

        Returns:
            The tree.
        """
        outcomes = np.asarray(table)
        if len(set(offsets) & set(MOORE_OFFSETS)) != outcomes.ndim or (0, 0) not in offsets:
            raise InputError(
                f"offsets must be {outcomes.ndim} distinct cells of the 3×3 block, including (0, 0), got {offsets}"
            )
        state_count = outcomes.shape[offsets.index((0, 0))]
        check_state_count(state_count)
        if outcomes.min() < 0 or outcomes.max() >= state_count:
            raise InputError(
                f"table entries must be in [0, {state_count - 1}], got {outcomes.min()} to {outcomes.max()}"
            )
        states = np.arange(state_count)
        classes = np.broadcast_to(states if state_classes is None else state_classes, (outcomes.ndim, state_count))
        tree_offsets = list_tree_offsets(len(MOORE_OFFSETS))
        node_indices = outcomes.transpose([offsets.index(offset) for offset in tree_offsets if offset in offsets])
        levels: list[NDArray[np.int32]] = []
        for offset in reversed(tree_offsets):
            if offset in offsets:
                columns = states if offset == (0, 0) else classes[offsets.index(offset)]
            else:
                node_indices = node_indices[..., None]
                columns = np.zeros_like(states)
            nodes, inverse = _find_unique_rows(node_indices.reshape(-1, node_indices.shape[-1]))
            levels.insert(0, nodes[:, columns])
            node_indices = inverse.reshape(node_indices.shape[:-1])
        return RuleTree.from_unreduced_levels(levels)

    @property
    def state_count(self) -> int:
        """The number of states."""
        return int(self.levels[0].shape[1])

    @property
    def offsets(self) -> tuple[Offset, ...]:
        """The cell that each level reads. The corners are omitted if none matters."""
        return list_tree_offsets(len(self.levels))

    @cached_property
    def entries(self) -> NDArray[np.int32]:
        """All levels as one flat array for compiled code.

        Start with `index = 0`, and for each cell of `offsets` set `index = entries[index + state]`. The last value is
        the next state.
        """
        level_ends = np.cumsum([level.size for level in self.levels])
        inner_levels = [
            level * self.state_count + end for level, end in zip(self.levels[:-1], level_ends[:-1], strict=True)
        ]
        return np.concatenate([*inner_levels, self.levels[-1]]).astype(np.int32).ravel()

    @property
    def has_stable_background(self) -> bool:
        """Whether a cell stays in state 0 if all its neighbours are in state 0."""
        return not self.look_up_states(np.zeros(len(self.levels), np.uint8))

    def look_up_states(self, cell_states: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return the next states, shape (...), given the states of the cells at `offsets`, shape (cell count, ...)."""
        indices = np.zeros(cell_states.shape[1:], np.int32)
        for level, states in zip(self.levels, cell_states, strict=True):
            indices = level[indices, states]
        return indices.astype(np.uint8)

    def compute_next_states(self, padded: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return the next states, shape (..., height, width), of `padded`, shape (..., height + 2, width + 2)."""
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(-2, -1))
        return self.look_up_states(np.stack([windows[..., 1 + dy, 1 + dx] for dy, dx in self.offsets]))

    def to_golly_levels(self) -> list[NDArray[np.int32]]:
        """Return the levels that `from_levels` converts to this tree."""
        # A node in Golly's order is a row with one node of this tree for each state of the centre.
        rows, *neighbour_levels = self.levels
        golly_levels = []
        for level in neighbour_levels:
            check_entry_count(rows.size * self.state_count)
            rows, children = _find_unique_rows(level[rows].mT.reshape(-1, self.state_count))
            golly_levels.append(children.reshape(-1, self.state_count))
        return [*golly_levels, rows]

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, RuleTree)
            and self.state_count == other.state_count
            and np.array_equal(self.entries, other.entries)
        )

    def __hash__(self) -> int:
        return hash(tuple(level.shape for level in self.levels))


def list_tree_offsets(cell_count: int) -> tuple[Offset, ...]:
    """Return the cells that a tree of 5 or 9 levels reads: the centre, and then the neighbours in Golly's order."""
    return (0, 0), *MOORE_OFFSETS[-cell_count:-1]


def check_entry_count(entry_count: int) -> None:
    """Raise `InputError` if a level of a tree that is being built has more than `MAX_TREE_ENTRIES` entries."""
    if entry_count > MAX_TREE_ENTRIES:
        raise InputError(f"the rule is too complex: a level of its decision tree exceeds {MAX_TREE_ENTRIES:,} entries")


def check_state_count(state_count: int) -> None:
    """Raise `InputError` unless `state_count` is in [2, `MAX_STATE_COUNT`]."""
    if not 2 <= state_count <= MAX_STATE_COUNT:
        raise InputError(f"state count must be in [2, {MAX_STATE_COUNT}], got {state_count}")


def _find_unique_rows(rows: NDArray[np.integer]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Return the distinct rows in lexicographic order, and the index of each row of `rows` among them."""
    # Sorting the rows as byte strings is many times faster than `np.unique(axis=0)`.
    keys = np.ascontiguousarray(rows, ">i4").view(f"S{4 * rows.shape[1]}").ravel()
    _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first_indices].astype(np.int32), inverse.astype(np.int32)


def _remove_unreachable_nodes(levels: list[NDArray[np.int32]]) -> list[NDArray[np.int32]]:
    reachable_levels = []
    reachable_indices = np.zeros(1, np.int32)
    for level in levels[:-1]:
        reachable_indices, inverse = np.unique(level[reachable_indices], return_inverse=True)
        reachable_levels.append(inverse.astype(np.int32))
    return [*reachable_levels, levels[-1][reachable_indices]]


def _merge_equal_nodes(levels: list[NDArray[np.int32]]) -> list[NDArray[np.int32]]:
    merged_levels: list[NDArray[np.int32]] = []
    new_indices = np.arange(MAX_STATE_COUNT, dtype=np.int32)
    for level in reversed(levels):
        nodes, new_indices = _find_unique_rows(new_indices[level])
        merged_levels.insert(0, nodes)
    return merged_levels
