"""One-dimensional rules that Golly has no notation for."""

from typing import NamedTuple


class LineRule(NamedTuple):
    """A one-dimensional rule in Wolfram's numbering. `infer` can report one, but it can't be run or learned.

    Attributes:
        number: Digit i in base `states` is the outcome of the cells that spell i, or if totalistic, whose sum is i.
        states: The number of states.
        radius: The number of neighbours on each side.
        is_totalistic: Whether only the sum of the states matters.
    """

    number: int
    states: int
    radius: int
    is_totalistic: bool

    @property
    def is_elementary(self) -> bool:
        """Whether this is one of the 256 rules with two states and radius 1."""
        return self.states == 2 and self.radius == 1 and not self.is_totalistic

    def __str__(self) -> str:
        """Return `W45`, or the rule specification of the Wolfram Language's `CellularAutomaton`."""
        if self.is_elementary:
            return f"W{self.number}"
        states = f"{{{self.states}, 1}}" if self.is_totalistic else self.states
        return f"{{{self.number}, {states}, {self.radius}}}"
