"""The result of inference."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.life._enumeration import MAX_ENUMERATED_STATE_COUNT, enumerate_blocks
from rulewright.life._neighbourhoods import Edges
from rulewright.life._rule import Rule
from rulewright.life._undetermined import UndeterminedCases
from rulewright.life.inference._families import Family
from rulewright.life.inference._line_rule import LineRule
from rulewright.life.inference._replay import replay_recording
from rulewright.life.inference._report import format_inference
from rulewright.life.recordings import Cells, Recording

Shade = Literal["light", "dark"]


@final
@dataclass(frozen=True)
class Inference:
    """The result of `infer`.

    Attributes:
        rule: The inferred rule. An undetermined case gives a dead cell. In a table it follows `known_rule`, or else
            leaves the cell unchanged.
        family: The name of the simplest rule family that fits, such as "counting" or "Hensel".
        unseen: The family's conditions, such as "B8", that the frames do not determine.
        unseen_neighbourhoods: For a two-state or Generations rule of radius 1, how many of the 512 arrangements of live
            cells never occur; the family may still determine them. For other rules, the length of `unseen`.
        transitions: The number of cell transitions that were checked.
        contradictions: The number of those that `rule` predicts incorrectly.
        noise: The estimated fraction of flipped cells.
        edges: "wrap" or "dead". None if the frames don't show which; the outermost cells are then ignored.
        generations_per_frame: The number of generations between frames.
        update_probability: The probability that a cell follows the rule in a generation, instead of keeping its state.
        skips: The indices in `recording.cells` of the frames whose successor is another number of generations later.
        jumps: The indices of the frames whose successor does not follow from them, as at a restart.
        known_rule: The name of a well-known rule that agrees on every determined case, or None.
        alive: For images with two states, the colour that was interpreted as alive; otherwise None.
        alternative_rule: For images with two states, the rule if the other colour is alive; otherwise None.
        problems: Sentences on why the result is unreliable, other than `unseen`, each with its likely cause.
        recording: The recovered cells and, for images, the grid and the colours of the states.
    """

    rule: Rule | LineRule
    family: str
    unseen: tuple[str, ...]
    unseen_neighbourhoods: int
    transitions: int
    contradictions: int
    noise: float
    edges: Edges | None
    generations_per_frame: int
    update_probability: float
    skips: tuple[int, ...]
    jumps: tuple[int, ...]
    known_rule: str | None
    alive: Shade | None
    alternative_rule: Rule | LineRule | None
    problems: tuple[str, ...]
    recording: Recording = field(repr=False, compare=False)
    _groups: tuple[Family, NDArray[np.bool_]] = field(repr=False, compare=False)  # and whether each is decided

    @property
    def states(self) -> int:
        """The number of states."""
        return self.rule.states

    @property
    def is_conclusive(self) -> bool:
        """Whether the frames determine the whole rule, and it explains them."""
        return not self.unseen and not self.problems

    @cached_property
    def decided(self) -> NDArray[np.bool_]:
        """Whether the frames determine each neighbourhood's outcome, shape (states ** 9,).

        Raises:
            InputError: If the rule has more than 4 states or a larger neighbourhood than 3×3.
        """
        family, is_decided = self._groups
        if not isinstance(self.rule, Rule) or self.rule.radius > 1 or self.states > MAX_ENUMERATED_STATE_COUNT:
            raise InputError(
                f"rule must have the 3×3 neighbourhood and at most {MAX_ENUMERATED_STATE_COUNT} states, got {self.rule}"
            )
        blocks = enumerate_blocks(self.states)
        if self.recording.is_one_dimensional:
            # In Golly's form of the rule, live cells stay, and a birth depends on the row above.
            return np.asarray(is_decided[family.compute_groups(blocks[:, :1]).ravel()] | (blocks[:, 1, 1] == 1))
        return is_decided[family.compute_groups(blocks).ravel()]

    @property
    def undetermined(self) -> UndeterminedCases:
        """The conditions in `unseen`, with the neighbourhoods that they cover. See `decided` for its limits."""
        return UndeterminedCases(self.unseen, tuple(np.flatnonzero(~self.decided).tolist()))

    def format_details(self) -> list[str]:
        """Return sentences that report the rule, how the frames were read, the assumptions and the `problems`."""
        return format_inference(self)

    def replay_recording(self, frame_count: int | None = None) -> Cells:
        """Run `rule` from the recording's first frame, with its timing, for comparison with `recording.cells`.

        The run restarts from the recording after each of `skips` and `jumps`. If cells update at random, it uses other
        random numbers than the recording did, so the two differ.

        Args:
            frame_count: The maximum number of frames, including the first. The default is all.

        Returns:
            The states, shape (time, height, width). A cell is 255 if it depends on an unreadable cell or on unknown
            edges; the run continues with its recorded state.
        """
        return replay_recording(self, frame_count)
