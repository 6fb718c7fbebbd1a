"""What is recovered from a recording. This module is separate so that arrays don't need the image libraries."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

IMAGE_SUFFIXES = (
    *(".png", ".apng", ".gif", ".bmp", ".tif", ".tiff", ".pbm", ".pgm", ".ppm"),
    *(".webp", ".avif", ".jpg", ".jpeg"),
)

MAX_STATE_COUNT = 8
UNKNOWN_STATE = 255  # a cell that is covered, or whose colour belongs to no state

type Cells = NDArray[np.uint8]  # (time, height, width) states
type Colour = tuple[int, int, int]


class CellGrid(NamedTuple):
    """The position of the cells in a frame. Pixel (0, 0) covers the square from (0, 0) to (1, 1).

    Attributes:
        left: The x coordinate of the first column's left edge, in pixels.
        top: The y coordinate of the first row's top edge.
        cell_width: The distance between columns, including any gap or grid line.
        cell_height: The distance between rows.
        column_count: The number of columns.
        row_count: The number of rows.
    """

    left: float
    top: float
    cell_width: float
    cell_height: float
    column_count: int
    row_count: int

    def crop_region(self, rows: slice, columns: slice) -> CellGrid:
        """Return the grid of the cells in `rows` and `columns`."""
        row_range = range(self.row_count)[rows]
        column_range = range(self.column_count)[columns]
        return self._replace(
            left=self.left + column_range.start * self.cell_width,
            top=self.top + row_range.start * self.cell_height,
            column_count=len(column_range),
            row_count=len(row_range),
        )


@final
@dataclass(frozen=True, eq=False)
class Recording:
    """The cells of a sequence of frames, and for images, where they were found.

    Attributes:
        cells: The states, shape (time, height, width), with 255 for an unreadable cell. Consecutive equal images give
            one frame. A one-dimensional automaton has a height of 1.
        state_count: The number of states.
        grid: The position of the cells in `image`, or None if the input is not an image.
        colours: The RGB colour of each state in the images.
        image: One of the input's frames, shape (height, width, 3).
        image_cells: The states in `image`, shape (`grid.row_count`, `grid.column_count`).
        notes: Sentences that describe what was ignored or merged.
    """

    cells: Cells = field(repr=False)
    state_count: int
    grid: CellGrid | None = None
    colours: tuple[Colour, ...] = ()
    image: NDArray[np.uint8] | None = field(default=None, repr=False)
    image_cells: NDArray[np.uint8] | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()

    @property
    def is_one_dimensional(self) -> bool:
        """Whether each frame is one row of a space-time diagram."""
        return bool(self.cells.shape[1] == 1)

    def crop_region(self, rows: slice, columns: slice) -> Recording:
        """Return the recording of the cells in `rows` and `columns` of a two-dimensional automaton."""
        grid = None if self.grid is None else self.grid.crop_region(rows, columns)
        image_cells = None if self.image_cells is None else self.image_cells[rows, columns]
        return replace(self, cells=self.cells[:, rows, columns], grid=grid, image_cells=image_cells)

    def renumber_states(self, order: tuple[int, ...]) -> Recording:
        """Return the recording in which state i is the current state `order[i]`."""
        if order == tuple(range(self.state_count)):
            return self
        lookup = np.full(256, UNKNOWN_STATE, np.uint8)
        lookup[list(order)] = np.arange(len(order))
        colours = tuple(self.colours[state] for state in order) if self.colours else ()
        image_cells = None if self.image_cells is None else lookup[self.image_cells]
        return Recording(lookup[self.cells], self.state_count, self.grid, colours, self.image, image_cells, self.notes)
