"""Rules, and the reference implementation of one generation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import PathLike
from rulewright.io.scalars import convert_scalar_fields
from rulewright.life._grid import Grid
from rulewright.life._neighbourhoods import (
    NEIGHBOURHOOD_CELLS,
    NEIGHBOURHOOD_COUNT,
    READING_ORDER,
    Edges,
    compute_neighbourhood_indices,
    pad_cells,
)
from rulewright.life._notation import format_rule_string
from rulewright.life._rule_lookup import Definition, look_up_rule
from rulewright.life.rules import (
    Colour,
    LargerThanLife,
    NamedRule,
    RuleTree,
    apply_decay,
    build_generations_tree,
    check_state_count,
    format_rule_file,
    parse_rule_file,
    read_rule_file,
)

MAX_RULE_LENGTH = 2000


@final
@dataclass(frozen=True, repr=False)
class Rule:
    """A rule with its grid. Create one with `Rule.parse`, `Rule.from_table` or `Rule.from_tree`.

    Equivalent rules compare equal, whichever notation they were parsed from.

    Attributes:
        bits: The table as an integer: bit i is the outcome of neighbourhood i. It is 0 unless `is_life_like`.
        states: The number of states. A Life-like rule with more than 2 is a Generations rule, in which a cell that
            dies passes through states 2, 3, ... before it returns to 0.
        grid: The grid's size and topology.
        definition: The rule table or Larger than Life rule, or None if `bits` and `states` define the rule.
    """

    bits: int
    states: int = 2
    grid: Grid = field(default_factory=Grid)
    definition: NamedRule | LargerThanLife | None = None

    def __post_init__(self) -> None:
        convert_scalar_fields(self)

    @staticmethod
    def parse(text: str | Rule, rule_directories: Sequence[PathLike] = ()) -> Rule:
        """Parse a rule string in any of Golly's notations.

        Args:
            text: A string such as `B3/S23`, `B2-a/S12`, `345/2/4`, `W110`, `MAP…`, `R2,C2,S6-9,B7-8` or
                `WireWorld`, with an optional grid suffix such as `:T64,64`. A `Rule` is returned unchanged.
            rule_directories: Where to look for `<name>.rule`, before the built-in names and an installed Golly.

        Returns:
            The rule.

        Raises:
            InputError: If the string is invalid or its kind of rule is not supported.
        """
        return text if isinstance(text, Rule) else _parse_rule(text, rule_directories)

    @staticmethod
    def read(path: PathLike) -> Rule:
        """Read a Golly `.rule` file that has a @TABLE or @TREE section.

        Args:
            path: The file.

        Returns:
            The rule with its colours, on the unbounded plane.
        """
        return _create_rule(read_rule_file(path))

    @staticmethod
    def from_rule_file(text: str) -> Rule:
        """Parse the text of a Golly `.rule` file, such as the result of `to_rule_file`."""
        return _create_rule(parse_rule_file(text))

    @staticmethod
    def from_table(table: ArrayLike, states: int = 2) -> Rule:
        """Create a rule from its lookup table.

        Args:
            table: Whether each neighbourhood produces a live cell, shape (512,).
            states: The number of states.

        Returns:
            The rule, on the unbounded plane.
        """
        outcomes = np.asarray(table, np.bool_)
        if outcomes.shape != (NEIGHBOURHOOD_COUNT,):
            raise InputError(f"table must have shape ({NEIGHBOURHOOD_COUNT},), got {outcomes.shape}")
        packed = np.packbits(outcomes, bitorder="little")
        return Rule(int.from_bytes(packed.tobytes(), "little"), states)

    @staticmethod
    def from_tree(tree: RuleTree, name: str, colours: tuple[Colour, ...] | None = None) -> Rule:
        """Create a rule with any number of states from its decision tree.

        Args:
            tree: The transitions; see `RuleTree.from_table`.
            name: The name by which pattern files refer to the rule, without spaces or colons.
            colours: The (red, green, blue) of each state.

        Returns:
            The rule, on the unbounded plane.
        """
        return _create_rule(NamedRule(name, tree, colours))

    @cached_property
    def is_life_like(self) -> bool:
        """Whether `table` and `states` describe the rule: it has two states or is a Generations rule, with range 1."""
        if isinstance(self.definition, NamedRule):
            return self.states == 2 and self.definition.tree.has_stable_background
        return self.definition is None

    @property
    def radius(self) -> int:
        """The distance to the farthest neighbour, in cells."""
        return self.definition.radius if isinstance(self.definition, LargerThanLife) else 1

    @property
    def has_stable_background(self) -> bool:
        """Whether empty space stays empty. It does under a Life-like B0 rule, whose cells follow `phases`."""
        if isinstance(self.definition, LargerThanLife):
            return not self.definition.outcomes[0, 0]
        return self.definition is None or self.definition.tree.has_stable_background

    @property
    def colours(self) -> tuple[Colour, ...] | None:
        """The (red, green, blue) of each state, or None if the rule specifies no colours."""
        return self.definition.colours if isinstance(self.definition, NamedRule) else None

    @cached_property
    def tree(self) -> RuleTree:
        """The rule as a decision tree. A Larger than Life rule has none."""
        if isinstance(self.definition, LargerThanLife):
            raise InputError(f"rule must have the 3×3 neighbourhood, got the Larger than Life rule {self}")
        return self.definition.tree if self.definition else build_generations_tree(self.table, self.states)

    @cached_property
    def table(self) -> NDArray[np.bool_]:
        """Whether each neighbourhood produces a live cell, as a read-only array of shape (512,)."""
        if not self.is_life_like:
            raise InputError(f"rule must be a two-state or Generations rule on the 3×3 neighbourhood, got {self}")
        packed = np.frombuffer(self.bits.to_bytes(NEIGHBOURHOOD_COUNT // 8, "little"), np.uint8)
        table = np.unpackbits(packed, bitorder="little").astype(np.bool_)
        table.flags.writeable = False
        return table

    @cached_property
    def phases(self) -> tuple[Rule, ...]:
        """The rules that the stored cells follow: a single rule, or one each for even and odd generations.

        Under a B0 rule the empty background becomes alive. As in Golly, cells are then stored as their difference
        from the background, which gives equivalent rules without B0.
        """
        if not self.is_life_like or not self.table[0]:
            return (self.with_grid(Grid()),)
        table = self.table
        # Reversing a table complements its inputs, and `~` complements its output.
        if table[-1]:  # The background stays alive.
            return (Rule.from_table(~table[::-1]),)
        return Rule.from_table(~table), Rule.from_table(table[::-1])

    def with_grid(self, grid: Grid | str) -> Rule:
        """Return this rule on `grid`, which is a `Grid` or a string such as `T64,64`."""
        grid = Grid.parse(grid) if isinstance(grid, str) else grid
        if isinstance(self.definition, LargerThanLife) and grid.is_bounded:
            if not grid.is_simple:
                raise InputError(f"a Larger than Life grid must be a plane or a torus without a shift, got {grid}")
            # Golly enlarges shorter sides, and unbounded ones, in the same way.
            grid = Grid(max(grid.width, 2 * self.radius), max(grid.height, 2 * self.radius), grid.wraps)
        return self if grid == self.grid else replace(self, grid=grid)

    def to_rule_file(self, name: str) -> str:
        """Return the text of a Golly `.rule` file for this rule, to be saved as `<name>.rule`."""
        return format_rule_file(NamedRule(name, self.tree, self.colours))

    def __str__(self) -> str:
        return f"{self.definition or format_rule_string(self.table, self.states)}{self.grid}"

    def __repr__(self) -> str:
        return f"Rule.parse({str(self)!r})"


def step(cells: ArrayLike, rule: Rule | str, edges: Edges = "wrap") -> NDArray[np.uint8]:
    """Compute one generation by table lookup. This is the reference that the engine is tested against.

    Args:
        cells: The states, shape (..., height, width).
        rule: A rule or rule string. Its grid is ignored.
        edges: "wrap" for a torus, or "dead" for dead cells outside the array.

    Returns:
        The next states, with the shape of `cells`.
    """
    rule = Rule.parse(rule)
    states = np.asarray(cells, np.uint8)
    if rule.definition is None:
        neighbourhood_indices = compute_neighbourhood_indices((states == 1).astype(np.uint8), edges)
        return apply_decay(states, rule.table[neighbourhood_indices], rule.states)
    transitions = rule.definition if isinstance(rule.definition, LargerThanLife) else rule.tree
    return transitions.compute_next_states(pad_cells(states, rule.radius, edges))


def _create_rule(definition: Definition) -> Rule:
    """Return the rule of `definition`, with a table if one can express it."""
    if isinstance(definition, tuple):
        table, state_count = definition
        check_state_count(state_count)
        if state_count > 2 and table[0]:
            raise InputError("Generations rules with B0 are not supported, because they have no empty background")
        return Rule.from_table(table, state_count)
    blocks = NEIGHBOURHOOD_CELLS[:, READING_ORDER].reshape(-1, 3, 3)
    if isinstance(definition, LargerThanLife):
        rule = Rule(0, definition.state_count, definition=definition)
        if rule.radius > 1 or not rule.has_stable_background:
            return rule
        return Rule.from_table(definition.compute_next_states(blocks).ravel() == 1, rule.states)
    rule = Rule(0, definition.tree.state_count, definition=definition)
    if not rule.is_life_like:
        return rule
    return replace(Rule.from_table(definition.tree.compute_next_states(blocks).ravel()), definition=definition)


def _parse_rule(text: str, rule_directories: Sequence[PathLike]) -> Rule:
    rule_string, _, grid_string = text.partition(":")
    try:
        if len(text) > MAX_RULE_LENGTH:
            raise InputError(f"length must be at most {MAX_RULE_LENGTH:,} characters, got {len(text):,}")
        rule = _create_rule(look_up_rule(rule_string, rule_directories))
    except InputError as error:
        if error.file is not None:
            raise
        raise InputError(f"rule {quote_truncated(rule_string.strip())}: {error.cause}") from None
    return rule.with_grid(grid_string)


LIFE = Rule.parse("B3/S23")
