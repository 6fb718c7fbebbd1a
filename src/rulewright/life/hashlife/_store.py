"""`NodeStore`: the memory of HashLife, with its growth and garbage collection. `_layout` describes the data."""

from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from rulewright import native
from rulewright.life._engine import MemoryLimitError
from rulewright.life.hashlife import _layout as layout
from rulewright.life.quadtree import Quadtree

_MIN_ROW_COUNT = 1 << 13
_MAX_ROW_COUNT = 1 << 30
_SLOTS_PER_ROW = 2
_GROWTH_FACTOR = 2
# Below this size the pools grow without a collection. Above it they grow only if a collection frees too little.
_MIN_COLLECTED_BYTES = 96 << 20
_MAX_LIVE_FRACTION = 0.25
_MAX_LIVE_FRACTION_AT_LIMIT = 0.8
_REUSE_DISTANCE_FRACTION = 0.125

_intern_rows = native.Kernel(f"{__package__}._interning", "intern_rows")
_fill_table = native.Kernel(f"{__package__}._interning", "fill_table")
_collect_garbage = native.Kernel(f"{__package__}._collection", "collect_garbage")


@final
class _Pool:
    """Unique rows of words, and their hash table.

    Args:
        records: The pool's `POOL_DTYPE` record, shape (1,), which this object keeps up to date.
        row_words: The length of a row.
        key_words: The length of the part of a row that identifies it.
    """

    def __init__(self, records: NDArray[Any], row_words: int, key_words: int) -> None:
        self._records = records
        self._key_words = key_words
        self.row_bytes = row_words * layout.WORD_BYTES + _SLOTS_PER_ROW * layout.ENTRY_BYTES
        self.rows = np.zeros((1, row_words), np.int64)
        self.row_count = 1
        self.rebuild_table(_MIN_ROW_COUNT)

    @property
    def row_count(self) -> int:
        """The number of rows in use."""
        return int(self._records["row_count"][0])

    @row_count.setter
    def row_count(self, row_count: int) -> None:
        self._records["row_count"][0] = row_count

    def rebuild_table(self, capacity: int) -> None:
        """Allocate `capacity` rows, and rebuild the hash table."""
        self.capacity = capacity
        allocated_count = capacity + layout.OVERFLOW_ROWS
        self.table = np.zeros(_SLOTS_PER_ROW * allocated_count, np.uint32)  # Its pages are not yet resident.
        if allocated_count != len(self.rows):
            used_rows = self.rows[: self.row_count]
            self.rows = native.allocate_aligned_zeros((allocated_count, used_rows.shape[1]), np.int64)
            self.rows[: len(used_rows)] = used_rows
            del used_rows
        records = self._records
        records["rows_address"] = self.rows.ctypes.data
        records["table_address"] = self.table.ctypes.data
        records["slot_count"] = len(self.table)
        records["index_mask"] = (1 << allocated_count.bit_length()) - 1
        records["max_row_count"] = capacity
        _fill_table(records.copy(), self.rows[: self.row_count], self._key_words)

    def clear_table_for_marks(self) -> NDArray[np.uint32]:
        """Return a zero for each row, in the memory of the hash table. `rebuild_table` must follow."""
        marks = self.table[: self.row_count]
        marks.fill(0)
        return marks

    def truncate_rows(self, row_count: int) -> None:
        self.rows[row_count : self.row_count] = 0
        self.row_count = row_count


@final
class NodeStore:
    """All nodes and leaves. Any method may move them, which invalidates all references except those in `roots`.

    Args:
        contexts: The `CONTEXT_DTYPE` record, shape (1,).
        leaf_shape: The shape of a leaf in a `Quadtree`.
        max_bytes: The limit on the size of the pools.
    """

    def __init__(self, contexts: NDArray[Any], leaf_shape: tuple[int, int], max_bytes: int) -> None:
        leaf_words = leaf_shape[0] * leaf_shape[1] // layout.WORD_BYTES
        contexts["leaf_words"] = leaf_words
        self._contexts = contexts
        self._leaf_shape = leaf_shape
        self._max_bytes = max_bytes
        self._nodes = _Pool(contexts["nodes"], layout.NODE_WORDS, layout.NODE_KEY_WORDS)
        self._leaves = _Pool(contexts["leaves"], leaf_words, leaf_words)
        self._pools = self._nodes, self._leaves

    @property
    def is_full(self) -> bool:
        """Whether `reserve_capacity` must be called before anything is inserted."""
        return any(pool.row_count > pool.capacity for pool in self._pools)

    def get_children(self, nodes: NDArray[np.uint32] | int) -> NDArray[np.uint32]:
        """Return the references of the children of `nodes`, with a last axis of length 4."""
        return self._nodes.rows.view(np.uint32)[nodes, :4]

    def intern_nodes(self, children: NDArray[np.uint32]) -> NDArray[np.uint32]:
        """Return the reference of the node for each row of `children` (count, 4)."""
        return self._intern_keys(self._nodes, children)

    def import_tree(self, tree: Quadtree) -> int:
        """Insert a tree that has this store's type of leaves, and return the reference of its root."""
        references = self._intern_keys(self._leaves, tree.leaves)
        for children in tree.levels:
            references = self.intern_nodes(references[children])
        return int(references[-1])

    def export_tree(self, root: int, level_count: int) -> Quadtree:
        """Return a copy of the tree that has `level_count` levels of nodes from `root` down."""
        references = np.array([layout.EMPTY, root] if root else [layout.EMPTY], np.uint32)
        levels = []
        for _ in range(level_count):
            references, children = np.unique(self.get_children(references), return_inverse=True)
            levels.append(children.astype(np.int32))
        leaves = self._leaves.rows[references & (layout.LEAF_FLAG - 1)].view(np.uint8)
        return Quadtree(leaves.reshape(-1, *self._leaf_shape), tuple(reversed(levels)))

    def reserve_capacity(self, roots: NDArray[np.int64]) -> None:
        """Grow the pools or collect garbage. `roots` (count,) holds the live references, and is updated in place.

        Raises:
            MemoryLimitError: If the nodes that are reachable from `roots` nearly fill the memory limit.
        """
        capacities = self._plan_capacities()
        if self._count_bytes(capacities) > min(_MIN_COLLECTED_BYTES, self._max_bytes // 2):
            self._collect_garbage(roots, keeps_cache=True)
            capacities = self._plan_capacities()
            if self._is_crowded(capacities):
                self._collect_garbage(roots, keeps_cache=False)
                capacities = self._plan_capacities()
            rebuilt_pools = list(zip(self._pools, capacities, strict=True))
        else:
            rebuilt_pools = [
                (pool, capacity)
                for pool, capacity in zip(self._pools, capacities, strict=True)
                if pool.row_count > pool.capacity
            ]
        is_crowded = self._is_crowded(capacities)
        for pool, capacity in rebuilt_pools:
            pool.rebuild_table(max(capacity, pool.row_count))
        self._contexts["min_reuse_distance"] = int(_REUSE_DISTANCE_FRACTION * self._nodes.capacity)
        if is_crowded:
            raise MemoryLimitError(self._max_bytes)

    def _intern_keys(self, pool: _Pool, keys: NDArray[Any]) -> NDArray[np.uint32]:
        if pool.row_count + len(keys) > pool.capacity + layout.OVERFLOW_ROWS:
            capacity = pool.row_count + len(keys) + pool.capacity // 2
            other_bytes = sum(other.row_count * other.row_bytes for other in self._pools if other is not pool)
            if capacity * pool.row_bytes + other_bytes > self._max_bytes:
                raise MemoryLimitError(self._max_bytes)
            pool.rebuild_table(capacity)
        references = np.empty(len(keys), np.uint32)
        words = np.ascontiguousarray(keys).reshape(len(keys), -1).view(np.int64)
        _intern_rows(self._contexts, words, references, pool is self._leaves)
        return references

    def _plan_capacities(self) -> list[int]:
        """Return a capacity for each pool. Within the memory limit, a pool that is too full doubles."""
        capacities = [
            min(pool.capacity * _GROWTH_FACTOR, _MAX_ROW_COUNT)
            if pool.row_count > _MAX_LIVE_FRACTION * pool.capacity
            else pool.capacity
            for pool in self._pools
        ]
        if self._count_bytes(capacities) <= self._max_bytes:
            return capacities
        # Divide the memory in proportion to the rows in use.
        weights = [pool.row_count + _MIN_ROW_COUNT // 8 for pool in self._pools]
        scale = self._max_bytes / self._count_bytes(weights)
        return [min(int(scale * weight), _MAX_ROW_COUNT) for weight in weights]

    def _count_bytes(self, row_counts: list[int]) -> int:
        return sum(pool.row_bytes * row_count for pool, row_count in zip(self._pools, row_counts, strict=True))

    def _is_crowded(self, capacities: list[int]) -> bool:
        pairs = zip(self._pools, capacities, strict=True)
        return any(pool.row_count > _MAX_LIVE_FRACTION_AT_LIMIT * capacity for pool, capacity in pairs)

    def _collect_garbage(self, roots: NDArray[np.int64], keeps_cache: bool) -> None:
        nodes, leaves = (pool.rows[: pool.row_count] for pool in self._pools)
        marks = [pool.clear_table_for_marks() for pool in self._pools]
        row_counts = np.zeros(2, np.int64)
        _collect_garbage(nodes.view(np.uint32), leaves, *marks, roots, row_counts, keeps_cache)
        for pool, row_count in zip(self._pools, row_counts.tolist(), strict=True):
            pool.truncate_rows(row_count)
