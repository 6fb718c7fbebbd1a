"""`LargerThanLifeEngine`, which owns the memory that the kernel works on."""

from dataclasses import replace
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright import native
from rulewright.cache import hash_package_source
from rulewright.life._engine import MemoryLimitError
from rulewright.life._pattern import Box, Pattern
from rulewright.life.larger import _layout as layout
from rulewright.life.rules import LargerThanLife
lazy from rulewright.life.larger._codegen import generate_row_ir

_MIN_PADDING = 64
_DIAGONAL_NEIGHBOURHOODS = ("N", "X", "B")  # those that have fewer taps with diagonal sums

_run_generations = native.Kernel(f"{__package__}._stepping", "run_generations")


@final
class LargerThanLifeEngine:
    """An `Engine` that runs `pattern` under `definition` on one thread, in at most `max_bytes` of cells."""

    def __init__(self, pattern: Pattern, definition: LargerThanLife, max_bytes: int) -> None:
        self.generation = int(pattern.generation)
        self._rule = pattern.rule
        self._max_bytes = max_bytes
        self._margin = layout.compute_margin(definition.radius)
        is_diagonal = definition.neighbourhood in _DIAGONAL_NEIGHBOURHOODS
        # The sums may overflow, as long as the counts that they add up to fit.
        sum_bytes = 2 if definition.mask.sum() < 2**16 - 1 else 4
        self._contexts = np.zeros(1, layout.CONTEXT_DTYPE)
        self._context = self._contexts[0]
        self._context["radius"] = definition.radius
        self._context["margin"] = self._margin
        self._context["is_bounded"] = self._rule.grid.is_bounded
        self._context["wraps"] = self._rule.grid.wraps
        self._context["is_diagonal"] = is_diagonal
        self._context["has_stable_background"] = self._rule.has_stable_background
        self._context["sum_bytes"] = sum_bytes
        self._context["row_kernel_address"] = native.load_entry_point(
            (hash_package_source(__name__), definition), lambda: generate_row_ir(definition, is_diagonal, sum_bytes)
        )
        viewport = pattern.get_viewport()
        self._check_memory(viewport)
        self._load_cells(pattern.to_array(), viewport)

    def run_slice(self, max_generations: int) -> None:
        """Advance by up to `max_generations` generations."""
        if self._context["is_region_full"]:
            self._load_cells(*self._crop_cells())
        arrays = self._cells, self._spans, self._column_masks, self._sums
        self.generation += _run_generations(self._contexts, *arrays, max_generations)

    def compute_population_and_bounds(self) -> tuple[int, Box]:
        """Return the population and its bounding box."""
        cells, box = self._crop_cells()
        return int(np.count_nonzero(cells)), box

    def to_pattern(self) -> Pattern:
        """Return a copy of the current generation."""
        cells, box = self._crop_cells()
        pattern = Pattern.from_array(cells, self._rule.with_grid("")).translate(box.left, box.top)
        return replace(pattern, rule=self._rule, generation=self.generation)

    def _crop_cells(self) -> tuple[NDArray[np.uint8], Box]:
        """Return a view of the states in the bounding box, and that box."""
        buffer = self._context["current_buffer"]
        inside = slice(self._margin, -self._margin)
        spans = self._spans[buffer, inside]
        rows = np.flatnonzero(spans[:, 1]).tolist()
        if not rows:
            return np.zeros((0, 0), np.uint8), Box(0, 0, 0, 0)
        # A span may be wider than its cells.
        start = max(int(spans[:, 0].min()) - self._margin, 0)
        end = int(spans[:, 1].max()) - self._margin
        cells = self._cells[buffer, inside, inside][rows[0] : rows[-1] + 1, start:end]
        columns = np.flatnonzero(cells.any(axis=0)).tolist()
        cells = cells[:, columns[0] : columns[-1] + 1]
        return cells, Box(self._region.left + start + columns[0], self._region.top + rows[0], *cells.shape[::-1])

    def _check_memory(self, region: Box) -> Box:
        """Return `region` with its margin, unless two buffers of that size exceed the memory limit."""
        extent = region.expand(self._margin)
        if 2 * extent.width * extent.height > self._max_bytes:
            raise MemoryLimitError(self._max_bytes)
        return extent

    def _load_cells(self, states: NDArray[np.uint8], box: Box) -> None:
        """Replace the buffers with ones that hold `states` at `box`, and have room to grow if the grid is unbounded."""
        padding = max(_MIN_PADDING, 2 * self._rule.radius, min(box.width, box.height) // 4)
        region = box if self._rule.grid.is_bounded else box.expand(padding)
        left, top, width, height = self._check_memory(region)
        rows = slice(box.top - top, box.top - top + box.height)
        self._region = region
        self._cells = np.zeros((2, height, width), np.uint8)
        self._cells[0, rows, box.left - left : box.left - left + box.width] = states
        self._spans = np.full((2, height, 2), layout.EMPTY_SPAN, np.int32)
        self._spans[0, rows][states.any(axis=1)] = box.left - left, box.left - left + box.width
        self._sums = native.allocate_aligned_zeros((2, width + height), np.int32)
        self._column_masks = np.zeros((2, width), np.uint8)
        self._column_masks[1, self._margin : -self._margin] = 255
        self._context["row_ranges"] = (rows.start, rows.stop) if box.height else layout.EMPTY_SPAN, layout.EMPTY_SPAN
        self._context["current_buffer"] = 0
        self._context["is_region_full"] = False
