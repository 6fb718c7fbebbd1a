"""Grid topologies: the unbounded plane, and rectangles whose edges are dead or joined."""

import re
from dataclasses import dataclass
from typing import Self, final

from rulewright.errors import InputError, quote_truncated
from rulewright.io.scalars import convert_scalar_fields

MAX_SIDE = 2_000_000_000  # Golly's limit

_SIDE = r"(?P<{0}>\d{{1,12}})(?P<{0}_twist>\*?)(?P<{0}_shift>[-+]\d{{1,12}})?"
_SUFFIX = re.compile(rf"(?P<topology>[PTKCS]){_SIDE.format('width')}(?:[,X]{_SIDE.format('height')})?", re.ASCII)


@final
@dataclass(frozen=True)
class Grid:
    """The size and topology of the space that a pattern runs in.

    As in Golly, a bounded axis of n cells starts at coordinate −⌊n/2⌋.

    Attributes:
        width: The number of columns, or 0 for unbounded.
        height: The number of rows, or 0 for unbounded.
        wraps: Whether the edges of bounded axes are joined. If not, the cells outside the grid are dead.
        twists: Whether x is reversed across the top and bottom edges, and y across the left and right edges.
        shifts: What is added to x across the bottom edge, and to y across the right edge, before any twist.
        is_sphere: Whether the top edge is joined to the left, and the bottom edge to the right.
    """

    width: int = 0
    height: int = 0
    wraps: bool = False
    twists: tuple[bool, bool] = (False, False)
    shifts: tuple[int, int] = (0, 0)
    is_sphere: bool = False

    def __post_init__(self) -> None:
        convert_scalar_fields(self)
        size = f"{self.width:,} × {self.height:,}"
        if not (0 <= self.width <= MAX_SIDE and 0 <= self.height <= MAX_SIDE):
            raise InputError(f"grid width and height must be in [0, {MAX_SIDE:,}] (0 is unbounded), got {size}")
        if not self.is_simple and not (self.width and self.height and self.wraps):
            raise InputError(f"a twisted, shifted or spherical grid must be joined on all four sides, got {size}")
        if self.is_sphere and self.width != self.height:
            raise InputError(f"a sphere's width and height must be equal, got {size}")
        # Normalise, so that all unbounded grids compare equal.
        object.__setattr__(self, "wraps", self.wraps and self.is_bounded)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse the grid suffix of a rule string.

        Args:
            text: `P64,48` for a dead border, `T64,48` for a torus, `T64+5,48` for a shifted torus, `K64*,48` for a
                Klein bottle, `C64,48` for a cross-surface, `S64` for a sphere, or empty for the unbounded plane. One
                number gives a square. A leading colon is optional.

        Returns:
            The grid that `text` describes.
        """
        text = "".join(text.split()).upper().removeprefix(":")
        if text in ("", "T", "P"):
            return cls()
        match = _SUFFIX.fullmatch(text)
        if not match:
            raise InputError(
                "grid must have the form P64,48 (a dead border), T64,48 or T64+5,48 (a torus), K64*,48 (a Klein "
                f"bottle), C64,48 (a cross-surface) or S64 (a sphere), got {quote_truncated(text)}"
            )
        topology = match["topology"]
        sides = int(match["width"]), int(match["height"] or match["width"])
        twists = _parse_twists(match)
        return cls(*sides, topology != "P", twists, _parse_shifts(match, sides, twists), topology == "S")

    @property
    def is_bounded(self) -> bool:
        """Whether at least one axis is bounded."""
        return bool(self.width or self.height)

    @property
    def is_simple(self) -> bool:
        """Whether this is a plane, or a torus without a shift."""
        return not (any(self.twists) or any(self.shifts) or self.is_sphere)

    @property
    def left(self) -> int:
        """The x coordinate of the first column, or 0 if the width is unbounded."""
        return -(self.width // 2)

    @property
    def top(self) -> int:
        """The y coordinate of the first row, or 0 if the height is unbounded."""
        return -(self.height // 2)

    def find_joined_cell(self, column: int, row: int) -> tuple[int, int]:
        """Return the cell that appears at a position up to one cell outside a grid that wraps on all sides.

        Args:
            column: In [-1, width], counted from the grid's left edge.
            row: In [-1, height], counted from the grid's top edge.

        Returns:
            The column and row of the cell, inside the grid.
        """
        horizontal_crossing = column // self.width
        vertical_crossing = row // self.height
        if self.is_sphere:
            nearest = column - horizontal_crossing, row - vertical_crossing
            return nearest[::-1] if bool(horizontal_crossing) != bool(vertical_crossing) else nearest
        if vertical_crossing:
            column = -1 - column - self.shifts[0] if self.twists[0] else column + vertical_crossing * self.shifts[0]
        if horizontal_crossing:
            row = -1 - row - self.shifts[1] if self.twists[1] else row + horizontal_crossing * self.shifts[1]
        return column % self.width, row % self.height

    def __str__(self) -> str:
        if not self.is_bounded:
            return ""
        if self.is_sphere:
            return f":S{self.width}"
        topology = "TKC"[sum(self.twists)] if self.wraps else "P"
        width, height = (
            f"{side}{'*' if is_twisted and topology == 'K' else ''}{f'{shift:+}' if shift else ''}"
            for side, is_twisted, shift in zip((self.width, self.height), self.twists, self.shifts, strict=True)
        )
        return f":{topology}{width},{height}"


def _parse_twists(match: re.Match[str]) -> tuple[bool, bool]:
    has_asterisks = bool(match["width_twist"]), bool(match["height_twist"])
    if all(has_asterisks) or (any(has_asterisks) and match["topology"] != "K"):
        raise InputError(f"only one side of a Klein bottle can be marked with *, got {quote_truncated(match[0])}")
    if match["topology"] == "K":
        return has_asterisks[0], not has_asterisks[0]
    return (True, True) if match["topology"] == "C" else (False, False)


def _parse_shifts(match: re.Match[str], sides: tuple[int, int], twists: tuple[bool, bool]) -> tuple[int, int]:
    shifts = [int(match["width_shift"] or 0), int(match["height_shift"] or 0)]
    if all(shifts) or (any(shifts) and match["topology"] not in "TK"):
        raise InputError(f"only one side of a torus or Klein bottle can be shifted, got {quote_truncated(match[0])}")
    for axis, side in enumerate(sides):
        if side and shifts[axis] % side == 0:
            shifts[axis] = 0
        if match["topology"] == "K" and shifts[axis]:
            if not twists[axis]:
                raise InputError(f"a Klein bottle's shift must be on its twisted side, got {quote_truncated(match[0])}")
            # Golly treats every shift of a twisted side as 1 if its length is even, and as 0 if it is odd.
            shifts[axis] = 1 - side % 2
    return shifts[0], shifts[1]
