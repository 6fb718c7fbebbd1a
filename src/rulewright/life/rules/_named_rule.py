"""Rules that are known by a name instead of a notation."""

import re
from dataclasses import dataclass, field
from typing import final

from rulewright.errors import InputError, quote_truncated
from rulewright.life.rules._tree import RuleTree

type Colour = tuple[int, int, int]  # red, green and blue in [0, 255]


@final
@dataclass(frozen=True)
class NamedRule:
    """The content of a `.rule` file, or a built-in rule. Two are equal if their trees are.

    Attributes:
        name: The name by which pattern files refer to the rule.
        tree: The transitions.
        colours: The colour of each state, or None to use the default colours.
    """

    name: str = field(compare=False)
    tree: RuleTree
    colours: tuple[Colour, ...] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^\s:]+", self.name):
            raise InputError(f"name must be non-empty, without spaces or colons, got {quote_truncated(self.name)}")
        if self.colours is not None and len(self.colours) != self.tree.state_count:
            raise InputError(f"colours must have length {self.tree.state_count}, got {len(self.colours)}")

    def __str__(self) -> str:
        return self.name
