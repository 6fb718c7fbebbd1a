"""The 512 neighbourhoods of a cell, and the rule families, which partition them into groups.

A neighbourhood's index has one bit for each of its nine cells. Bits 0 to 8 are NW, N, NE, W, E, SW, S, SE and the
centre.
"""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

NEIGHBOURHOOD_COUNT = 512
CENTRE_BIT = 8
# The (dy, dx) of each bit's cell, relative to the centre.
OFFSETS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1), (0, 0))
# The bits of the 3×3 block in row-major order.
READING_ORDER = (0, 1, 2, 3, CENTRE_BIT, 4, 5, 6, 7)
# Shape (512, 9): the cell states of each neighbourhood, by bit.
NEIGHBOURHOOD_CELLS: NDArray[np.uint8] = (np.arange(NEIGHBOURHOOD_COUNT)[:, None] >> np.arange(9) & 1).astype(np.uint8)
# The bits that the Moore, von Neumann and hexagonal neighbourhoods count, by Golly's rule string suffix.
NEIGHBOUR_BITS = {"": (0, 1, 2, 3, 4, 5, 6, 7), "V": (1, 3, 4, 6), "H": (0, 1, 3, 4, 6, 7)}

Edges = Literal["wrap", "dead"]

_OUTER_TOTALISTIC_NAMES = {"": "counting", "V": "von Neumann counting", "H": "hexagonal counting"}
_DIRECTION_NAMES = ("NW", "N", "NE", "W", "E", "SW", "S", "SE")
_ALL_NEIGHBOURS_MASK = 0xFF
# Alan Hensel's letters for one to four live neighbours, each followed by one orientation of its shape.
# A shape of five to seven live neighbours has the letter of its complement.
_HENSEL_SHAPES = (
    "c NE; e N; "
    "a N NE; c NE SE; e N E; i N S; k N SE; n NE SW; "
    "a N NE E; c NE SE SW; e N E S; i NW N NE; j N NE W; k N E SW; n N NE SE; q N NE SW; r N NE S; y N SE SW; "
    "a N NE E SE; c NE SE SW NW; e N E S W; i N NE SE S; j N NE S W; k N NE SE W; n NW N NE SE; "
    "q N NE E SW; r N NE E S; t NW N NE S; w N NE SW W; y N NE SE SW; z N NE S SW"
)


class RuleFamily(NamedTuple):
    """A class of rules, each of which gives the same outcome to all neighbourhoods of a group."""

    name: str
    groups: NDArray[np.intp]  # (512,) the group index of each neighbourhood
    labels: tuple[str, ...]  # the name of each group, such as "B3" or "S2a"

    def get_group_outcomes(self, table: NDArray[np.bool_]) -> NDArray[np.bool_] | None:
        """Return the outcome of each group under `table` (512,), or None if `table` is not in this family."""
        outcomes = np.zeros(len(self.labels), np.bool_)
        outcomes[self.groups] = table
        return outcomes if np.array_equal(outcomes[self.groups], table) else None


def pad_cells(cells: NDArray[np.uint8], radius: int, edges: Edges) -> NDArray[np.uint8]:
    """Return `cells`, shape (..., height, width), with a border of `radius` wrapped or dead cells."""
    padding = [(0, 0)] * (cells.ndim - 2) + [(radius, radius)] * 2
    return np.pad(cells, padding, "wrap" if edges == "wrap" else "constant")


def compute_neighbourhood_indices(cells: NDArray[np.uint8], edges: Edges) -> NDArray[np.uint16]:
    """Compute the index of every cell's 3×3 neighbourhood.

    Args:
        cells: States of 0 and 1, shape (..., height, width).
        edges: "wrap" for a torus, or "dead" for dead cells outside the array.

    Returns:
        Indices in [0, 511], with the shape of `cells`.
    """
    height, width = cells.shape[-2:]
    padded = pad_cells(cells, 1, edges).astype(np.uint16)
    indices = np.zeros(cells.shape, np.uint16)
    for bit, (dy, dx) in enumerate(OFFSETS):
        indices |= padded[..., 1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width] << bit
    return indices


def format_neighbourhood(index: int) -> str:
    """Format a neighbourhood as text.

    Args:
        index: The neighbourhood's index, in [0, 511].

    Returns:
        Its three rows, with `o` for a live cell, such as `.o./.oo/...`.
    """
    cells = "".join("o" if index >> bit & 1 else "." for bit in READING_ORDER)
    return f"{cells[:3]}/{cells[3:6]}/{cells[6:]}"


@cache
def get_outer_totalistic_family(suffix: str = "") -> RuleFamily:
    """Return the rules that depend on the centre and the number of live cells in `NEIGHBOUR_BITS[suffix]`."""
    neighbour_counts = NEIGHBOURHOOD_CELLS[:, NEIGHBOUR_BITS[suffix]].sum(axis=1).tolist()
    labels = [f"{'S' if index >> CENTRE_BIT else 'B'}{count}" for index, count in enumerate(neighbour_counts)]
    return _group_by_label(_OUTER_TOTALISTIC_NAMES[suffix], labels)


@cache
def get_hensel_family() -> RuleFamily:
    """Return the isotropic rules: those that are invariant under rotation and reflection."""
    letter_by_mask = {0: "", _ALL_NEIGHBOURS_MASK: ""}
    for letter, *directions in map(str.split, _HENSEL_SHAPES.split("; ")):
        offsets = [OFFSETS[_DIRECTION_NAMES.index(direction)] for direction in directions]
        for mask in _list_symmetric_masks(offsets):
            letter_by_mask[mask] = letter
            if len(offsets) < 4:
                letter_by_mask[mask ^ _ALL_NEIGHBOURS_MASK] = letter
    labels = [f"{prefix}{mask.bit_count()}{letter_by_mask[mask]}" for prefix in "BS" for mask in range(256)]
    return _group_by_label("Hensel", labels)


@cache
def get_wolfram_family() -> RuleFamily:
    """Return Golly's one-dimensional rules: live cells survive, and a birth depends on the three cells above."""
    labels = ["S" if index >> CENTRE_BIT else format_neighbourhood(index)[:3] for index in range(NEIGHBOURHOOD_COUNT)]
    return _group_by_label("Wolfram", labels)


@cache
def get_map_family() -> RuleFamily:
    """Return the family of all rules, in which every neighbourhood is its own group."""
    labels = tuple(map(format_neighbourhood, range(NEIGHBOURHOOD_COUNT)))
    return RuleFamily("MAP", np.arange(NEIGHBOURHOOD_COUNT), labels)


def _list_symmetric_masks(offsets: list[tuple[int, int]]) -> list[int]:
    """Return the neighbour bit masks of the eight rotations and reflections of the cells at `offsets`."""
    masks = []
    for _ in range(4):
        offsets = [(dx, -dy) for dy, dx in offsets]
        reflected = [(dy, -dx) for dy, dx in offsets]
        for orientation in (offsets, reflected):
            masks.append(sum(1 << OFFSETS.index(offset) for offset in orientation))
    return masks


def _group_by_label(name: str, neighbourhood_labels: list[str]) -> RuleFamily:
    labels, groups = np.unique(neighbourhood_labels, return_inverse=True)
    return RuleFamily(name, groups, tuple(labels.tolist()))
