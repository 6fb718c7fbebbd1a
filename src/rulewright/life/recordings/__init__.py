"""Recovering cells from recordings: animations, videos, screenshots and space-time images.

A first pass sums the differences between frames (`_changes`), whose edges give candidate grids (`_lattice`). For each
grid, the cell colours in a few frames (`_sampling`) are clustered into states (`_palette`), and the readings are ranked
by how predictable they are (`_readings`). A second pass classifies every frame, and `_board` crops the result.
"""

from rulewright.life.recordings._types import (
    IMAGE_SUFFIXES,
    MAX_STATE_COUNT,
    UNKNOWN_STATE,
    CellGrid,
    Cells,
    Recording,
)
lazy from rulewright.life.recordings._animation import iterate_readings
lazy from rulewright.life.recordings._overlay import draw_grid_overlay

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_STATE_COUNT",
    "UNKNOWN_STATE",
    "CellGrid",
    "Cells",
    "Recording",
    "draw_grid_overlay",
    "iterate_readings",
]
