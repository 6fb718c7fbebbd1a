"""Larger than Life: rules that count the live cells within a range of up to 500."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.life.rules._generations import apply_decay
from rulewright.life.rules._tree import check_state_count

type Interval = tuple[int, int]  # both ends are included
type _Distances = NDArray[np.int64]

MAX_RADIUS = 500

# Whether the cell at (x, y) is in the neighbourhood of radius r, by the character that follows "N".
_NEIGHBOURHOODS: dict[str, Callable[[_Distances, _Distances, int], NDArray[np.bool_]]] = {
    "M": lambda x, y, r: np.maximum(abs(x), abs(y)) <= r,  # Moore
    "N": lambda x, y, r: abs(x) + abs(y) <= r,  # von Neumann
    "C": lambda x, y, r: x * x + y * y <= r * r + r,  # circular: closer than r + 1/2
    "2": lambda x, y, r: x * x + y * y <= r * r,  # Euclidean
    "H": lambda x, y, r: abs(x - y) <= r,  # hexagonal
    "+": lambda x, y, _: x * y == 0,  # cross
    "X": lambda x, y, _: abs(x) == abs(y),  # saltire
    "*": lambda x, y, _: (x * y == 0) | (abs(x) == abs(y)),  # star
    "#": lambda x, y, _: (abs(x) == 1) | (abs(y) == 1),  # hash
    "B": lambda x, y, _: (x + y) % 2 == 1,  # checkerboard
}
_NUMBER = r"\d{1,7}"
_INTERVALS = rf"(?:{_NUMBER}(?:(?:-|\.\.){_NUMBER})?(?:,(?=\d))?)*+"
# MCell's "R5,C0,M1,S34..58,B34..45,NM", and the higher-range outer totalistic form "R2,C2,S6-9,11,B7-8".
_LETTER_FORM = re.compile(
    rf"R(?P<radius>{_NUMBER}),C(?P<state_count>{_NUMBER}),(?:M(?P<centre_weight>[01]),)?"
    rf"S(?P<survival>{_INTERVALS}),B(?P<birth>{_INTERVALS})(?:,N(?P<neighbourhood>.+))?"
)
# Kellie Evans's "5,34,45,34,58": the radius, then the birth and survival limits, with the centre counted.
_NUMBER_FORM = re.compile(",".join([f"({_NUMBER})"] * 5))


@final
@dataclass(frozen=True)
class LargerThanLife:
    """A counting rule with a large neighbourhood. States above 1 are dying, as in a Generations rule.

    Attributes:
        radius: The range of the neighbourhood, in [1, 500].
        state_count: The number of states.
        centre_weight: 1 if a live cell counts itself, otherwise 0.
        survival: The counts at which a live cell survives.
        birth: The counts at which a dead cell is born.
        neighbourhood: The shape, as the character that follows "N" in the rule string.
    """

    radius: int
    state_count: int
    centre_weight: int
    survival: tuple[Interval, ...]
    birth: tuple[Interval, ...]
    neighbourhood: str = "M"

    def __post_init__(self) -> None:
        check_state_count(self.state_count)
        if not 1 <= self.radius <= MAX_RADIUS:
            raise InputError(f"the range must be in [1, {MAX_RADIUS}], got {self.radius}")
        if self.neighbourhood not in _NEIGHBOURHOODS:
            names = ", ".join(f"N{name}" for name in _NEIGHBOURHOODS)
            raise InputError(f"the neighbourhood must be one of {names}, got N{self.neighbourhood[:20]}")
        cell_count = int(self.mask.sum())
        for low, high in self.survival + self.birth:
            if not 0 <= low <= high <= cell_count:
                raise InputError(f"count limits must be ascending and in [0, {cell_count}], got {low}..{high}")

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """The neighbourhood with its centre, shape (2 * radius + 1, 2 * radius + 1)."""
        distances = np.arange(-self.radius, self.radius + 1)
        mask = _NEIGHBOURHOODS[self.neighbourhood](distances[None, :], distances[:, None], self.radius)
        mask[self.radius, self.radius] = True
        return mask

    @cached_property
    def outcomes(self) -> NDArray[np.bool_]:
        """Whether a dead (row 0) or live (row 1) cell is alive next, by the number of live cells under `mask`."""
        outcomes = np.zeros((2, int(self.mask.sum()) + 1), np.bool_)
        for low, high in self.birth:
            outcomes[0, low : high + 1] = True
        uncounted = 1 - self.centre_weight
        for low, high in self.survival:
            outcomes[1, low + uncounted : high + uncounted + 1] = True
        return outcomes

    def compute_next_states(self, padded: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return the next states of `padded`, shape (..., height, width), without its border of `radius` cells."""
        windows = np.lib.stride_tricks.sliding_window_view(padded == 1, self.mask.shape, axis=(-2, -1))
        counts = windows.sum(axis=(-2, -1), where=self.mask)
        states = padded[..., self.radius : -self.radius, self.radius : -self.radius]
        return apply_decay(states, self.outcomes[(states == 1).astype(np.intp), counts], self.state_count)

    def __str__(self) -> str:
        if len(self.survival) == len(self.birth) == 1 and self.neighbourhood in "MNC":
            survival, birth = (f"{low}..{high}" for low, high in self.survival + self.birth)
            state_count = self.state_count if self.state_count > 2 else 0
            return f"R{self.radius},C{state_count},M{self.centre_weight},S{survival},B{birth},N{self.neighbourhood}"
        # This form never counts the centre.
        survival = _format_intervals(self.survival, self.centre_weight)
        suffix = "" if self.neighbourhood == "M" else f",N{self.neighbourhood}"
        return f"R{self.radius},C{self.state_count},S{survival},B{_format_intervals(self.birth, 0)}{suffix}"


def parse_larger_than_life(text: str) -> LargerThanLife | None:
    """Parse a rule string that has no spaces or grid suffix, or return None if it is in another notation."""
    if match := _NUMBER_FORM.fullmatch(text):
        radius, min_birth, max_birth, min_survival, max_survival = map(int, match.groups())
        return LargerThanLife(radius, 2, 1, ((min_survival, max_survival),), ((min_birth, max_birth),))
    if match := _LETTER_FORM.fullmatch(text.upper()):
        return LargerThanLife(
            radius=int(match["radius"]),
            state_count=max(2, int(match["state_count"])),
            centre_weight=int(match["centre_weight"] or 0),
            survival=_parse_intervals(match["survival"]),
            birth=_parse_intervals(match["birth"]),
            neighbourhood=match["neighbourhood"] or "M",
        )
    if re.match(r"R\d+,|\d+,\d+,", text.upper()):
        raise InputError("a Larger than Life rule must have the form R5,C0,M1,S34..58,B34..45,NM or R2,C2,S6-9,B7-8")
    return None


def _parse_intervals(text: str) -> tuple[Interval, ...]:
    return tuple((int(low), int(high or low)) for low, high in re.findall(r"(\d+)(?:[-.]+(\d+))?", text))


def _format_intervals(intervals: tuple[Interval, ...], centre_weight: int) -> str:
    shifted = [(max(low - centre_weight, 0), high - centre_weight) for low, high in intervals if high >= centre_weight]
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in shifted)
