"""`HashLifeEngine`: divides a run into steps of 2^n generations, and runs the recursion for each."""

from typing import final

import numpy as np

from rulewright import native
from rulewright.errors import InputError
from rulewright.life._pattern import Box, Pattern
from rulewright.life.hashlife import _layout as layout
from rulewright.life.hashlife._base_kernel import load_base_kernel
from rulewright.life.hashlife._store import NodeStore
from rulewright.life.quadtree import MAX_LEVEL, Quadtree, convert_to_pattern, convert_to_tree

_FIRST_STEP_LOG2 = 6
_SLICE_WORK = 15_000  # in computed results

_compute_root_result = native.Kernel(f"{__package__}._recursion", "compute_root_result")


@final
class HashLifeEngine:
    """An `Engine` for rules of range 1 on the unbounded plane.

    Attributes:
        generation: The generation number of the root.
        step_size: The generations of the step in progress, or of the last step if none is.
    """

    def __init__(self, pattern: Pattern, max_bytes: int) -> None:
        self.generation = pattern.generation
        self.step_size = 0
        self._rule = pattern.rule
        self._start_generation = pattern.generation
        self._base_kernel = load_base_kernel(pattern.rule)
        self._is_step_in_progress = False
        self._exported_tree: Quadtree | None = None
        self._create_context()

        tree = convert_to_tree(pattern, self._base_kernel.leaf_level, self._base_kernel.is_packed)
        self._store = NodeStore(self._contexts, tree.leaves.shape[1:], max_bytes)
        self._level = tree.level
        self._allocate_frames()
        self._root = self._store.import_tree(tree)

    def run_slice(self, max_generations: int) -> None:
        """Start or continue a step, and advance `generation` if it finishes."""
        if self._store.is_full:
            self.reserve_capacity()
        if self._root == layout.EMPTY:
            self.generation += max_generations
            return
        if not self._is_step_in_progress or self.step_size > max_generations:
            self._start_step(max_generations)
        # Resuming repeats one batch at each level.
        self._contexts["remaining_work"] = _SLICE_WORK + self._level * layout.MAX_BATCH_SIZE
        result = _compute_root_result(self._contexts, self._live_references.ctypes.data, self._level)
        if result != layout.SUSPENDED:
            self._root = result
            self._level -= 1
            self._is_step_in_progress = False
            self._exported_tree = None
            self.generation += self.step_size

    def reserve_capacity(self) -> None:
        """Grow the store or collect its garbage, keeping the root and the step in progress."""
        self._store.reserve_capacity(self._live_references)

    def compute_population_and_bounds(self) -> tuple[int, Box]:
        """Return the population and its bounding box."""
        tree = self._export_tree()
        return tree.population, tree.box

    def to_pattern(self) -> Pattern:
        """Return a copy of the current generation."""
        return convert_to_pattern(self._export_tree(), self._rule, self.generation)

    @property
    def _root(self) -> int:
        return int(self._live_references[0])

    @_root.setter
    def _root(self, reference: int) -> None:
        self._live_references[0] = reference

    def _create_context(self) -> None:
        self._contexts = np.zeros(1, layout.CONTEXT_DTYPE)
        self._contexts["base_kernel_address"] = self._base_kernel.address
        self._contexts["rule_data_address"] = self._base_kernel.rule_data.ctypes.data
        self._contexts["leaf_level"] = self._base_kernel.leaf_level

    def _allocate_frames(self, root: int = layout.EMPTY) -> None:
        """Allocate an empty frame for each level. The root is stored in the unused frame of level 0."""
        self._live_references = np.zeros((self._level + 1) * layout.FRAME_WORDS, np.int64)
        self._contexts["frames_address"] = self._live_references.ctypes.data
        self._root = root

    def _start_step(self, max_generations: int) -> None:
        """Choose the step size, and pad the root so that its result contains the whole pattern.

        The lowest bits of the distance run first, while the pattern is smallest. A step is no longer than the run so
        far, so an interrupted run loses at most half of its generations.
        """
        lowest_bit_index = (max_generations & -max_generations).bit_length() - 1
        elapsed_log2 = (self.generation - self._start_generation).bit_length() - 1
        step_log2 = min(lowest_bit_index, max(elapsed_log2, _FIRST_STEP_LOG2))
        while self._level < max(step_log2, self._base_kernel.leaf_level) + 2 or not self._is_centred():
            self._expand_root()
        self._expand_root()
        self._allocate_frames(self._root)
        self._contexts["step_log2"] = step_log2
        self._contexts["parity"] = self.generation % len(self._rule.phases)
        self.step_size = 1 << step_log2
        self._is_step_in_progress = True

    def _is_centred(self) -> bool:
        """Return whether all cells are in the central half of the root."""
        grandchildren = self._store.get_children(self._store.get_children(self._root))
        return bool(np.count_nonzero(grandchildren) == np.count_nonzero(grandchildren[:, ::-1].diagonal()))

    def _expand_root(self) -> None:
        if self._level > MAX_LEVEL:
            raise InputError(f"the pattern must be less than 2^{MAX_LEVEL - 1} cells wide to be run")
        quadrants = self._store.intern_nodes(np.diag(self._store.get_children(self._root))[:, ::-1])
        self._root = int(self._store.intern_nodes(quadrants[np.newaxis])[0])
        self._level += 1

    def _export_tree(self) -> Quadtree:
        if self._exported_tree is None:
            self._exported_tree = self._store.export_tree(self._root, self._level - self._base_kernel.leaf_level)
        return self._exported_tree
