"""The interface that every Life network implements."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from rulewright.errors import InputError
from rulewright.life._enumeration import compute_count_classes, compute_next_states, require_enumerable
from rulewright.life._neighbourhoods import OFFSETS
from rulewright.life._rule import Rule
from rulewright.life._undetermined import UndeterminedCases
from rulewright.training import count_parameters


class Network(nn.Module, ABC):
    """A classifier that predicts each cell's next state.

    For a two-state rule its output is the logit of alive. For 3 or 4 states it has a last axis with one logit a state.

    Attributes:
        name: The architecture's name, as `learn` takes it.
        rule: The target rule. `prove` checks whether the network implements it.
        undetermined: The cases of `rule` that were assumed, if it was inferred from frames.
        base: The pretrained language model that the network derives from, or None.
        is_provable: Whether the architecture restricts each output to the cell's 3×3 neighbourhood.
    """

    name: ClassVar[str]
    base: str | None = None
    is_provable = True

    def __init__(self, rule: Rule) -> None:
        super().__init__()
        self.rule = rule
        self.undetermined = UndeterminedCases()

    @abstractmethod
    def compute_logits(self, neighbourhoods: Tensor) -> Tensor:
        """Classify neighbourhoods.

        Args:
            neighbourhoods: (..., 9) cell states, in the order NW, N, NE, W, E, SW, S, SE, centre.

        Returns:
            The logits of the centre cell's next state, shape (...) or (..., states).
        """

    def forward(self, cells: Tensor) -> Tensor:
        """Classify every cell of a batch of tori.

        Args:
            cells: (..., height, width) cell states.

        Returns:
            The logits of each cell's next state, shape (..., height, width) or (..., height, width, states).
        """
        neighbourhoods = gather_neighbourhoods(cells[..., None])[..., 0]
        return self.compute_logits(neighbourhoods)

    @property
    def parameter_count(self) -> int:
        """The number of parameters that results report."""
        return count_parameters(self)

    @torch.no_grad()
    def predict_next_generation(self, cells: ArrayLike) -> NDArray[np.uint8]:
        """Advance a batch of tori by one generation with a forward pass.

        Args:
            cells: (..., height, width) cell states.

        Returns:
            (..., height, width) the predicted states.
        """
        inputs = torch.tensor(np.asarray(cells)).to(next(self.parameters()))
        logits: Tensor = self(inputs)
        next_states = logits > 0 if self.rule.states == 2 else logits.argmax(-1)
        return next_states.to(torch.uint8).cpu().numpy()

    @property
    def encoding_size(self) -> int:
        """The length of the vectors of `encode_states`."""
        return 1 if self.rule.states == 2 else self.rule.states

    def encode_states(self, cells: Tensor) -> Tensor:
        """Map states (...) to vectors (..., `encoding_size`): the state itself if there are two, else one-hot."""
        if self.rule.states == 2:
            return cells[..., None]
        return (cells[..., None] == torch.arange(self.rule.states, device=cells.device)).to(cells.dtype)


def gather_neighbourhoods(tokens: Tensor) -> Tensor:
    """Map tori (..., height, width, channels) to each cell's neighbourhood (..., height, width, 9, channels)."""
    neighbours = [tokens.roll((-down, -right), dims=(-3, -2)) for down, right in OFFSETS]
    return torch.stack(neighbours, dim=-2)


def require_two_states(rule: Rule | str) -> Rule:
    """Check that a rule has two states and the 3×3 neighbourhood.

    Args:
        rule: A rule or its notation, such as "B3/S23".

    Returns:
        The rule on an unbounded grid.

    Raises:
        InputError: If the rule has more than two states or a larger neighbourhood.
    """
    rule = Rule.parse(rule)
    if rule.states > 2:
        raise InputError(f"rule must have 2 states, got {rule} with {rule.states} states")
    return require_enumerable(rule)


def is_outer_totalistic(rule: Rule) -> bool:
    """Return whether the next state depends only on the cell's state and its count of neighbours in each state."""
    classes = compute_count_classes(rule.states)
    return len(np.unique(classes * rule.states + compute_next_states(rule))) == int(classes.max()) + 1
