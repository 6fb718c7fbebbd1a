"""Proving which rule a network implements.

A network whose output depends only on a 3×3 neighbourhood has 512 possible inputs, or 262,144 with four states, so
checking them all is a proof.
"""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import final

import numpy as np
import torch
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.io.files import PathLike
from rulewright.life._enumeration import (
    build_rule,
    compute_next_states,
    enumerate_blocks,
    enumerate_neighbourhoods,
    require_enumerable,
)
from rulewright.life._model import load
from rulewright.life._neighbourhoods import READING_ORDER
from rulewright.life._rule import Rule
from rulewright.life._undetermined import UndeterminedCases
from rulewright.life.networks._base import Network

# A prediction counts as decided only if its lead exceeds both MIN_MARGIN and this multiple of its float32 error.
MIN_MARGIN = 1e-4
_ROUNDING_SAFETY_FACTOR = 10
_BATCH_SIZE = 2048
_LEARNED_RULE_NAME = "Learned"


@final
@dataclass(frozen=True, eq=False)
class Proof:
    """A network's output on all neighbourhoods, compared with a rule.

    In base `target.states`, the digits of a neighbourhood's index are NW, N, NE, W, E, SW, S, SE and the centre, from
    the least significant.

    Attributes:
        target: The rule that the network was checked against.
        logits: The logits, computed in float64: (512,) of alive for two states, and otherwise (total, states).
        logits32: The same logits computed in float32, the precision in which the network runs.
        undetermined: The cases in which `target` is only assumed. They count as neither correct nor wrong.
    """

    target: Rule
    logits: NDArray[np.float64]
    logits32: NDArray[np.float64]
    undetermined: UndeterminedCases = field(default_factory=UndeterminedCases)

    @property
    def total(self) -> int:
        """The number of neighbourhoods."""
        return len(self.logits)

    @cached_property
    def expected_states(self) -> NDArray[np.uint8]:
        """(total,) the next state under `target`."""
        return compute_next_states(self.target)

    @cached_property
    def predicted_states(self) -> NDArray[np.uint8]:
        """(total,) the next state that the network predicts."""
        is_binary = self.logits.ndim == 1
        return np.asarray(self.logits > 0 if is_binary else self.logits.argmax(axis=1), np.uint8)

    @cached_property
    def rule(self) -> Rule:
        """The rule that the network implements."""
        if np.array_equal(self.predicted_states, self.expected_states):
            return self.target
        return build_rule(self.predicted_states, self.target.states, _LEARNED_RULE_NAME)

    @cached_property
    def decided(self) -> NDArray[np.bool_]:
        """(total,) whether each prediction leads by too much for rounding to change it."""
        with np.errstate(invalid="ignore"):
            lead, lead32 = (_compute_leads(logits, self.predicted_states) for logits in (self.logits, self.logits32))
            return np.asarray(lead > np.maximum(MIN_MARGIN, _ROUNDING_SAFETY_FACTOR * np.abs(lead - lead32)))

    @cached_property
    def wrong(self) -> list[int]:
        """The indices of the determined neighbourhoods whose prediction differs from the target or is undecided."""
        is_wrong = ((self.predicted_states != self.expected_states) | ~self.decided) & self._is_determined
        return [int(index) for index in np.flatnonzero(is_wrong)]

    @property
    def correct(self) -> int:
        """The number of neighbourhoods that are neither in `wrong` nor undetermined."""
        return self.total - len(self.wrong) - len(self.undetermined.neighbourhoods)

    @property
    def exact(self) -> bool:
        """Whether the network implements the target rule, and that rule has no undetermined cases."""
        return self.correct == self.total

    @property
    def margin(self) -> float:
        """The minimum lead of the target state's logit, over both precisions. Negative if a prediction is wrong."""
        margins = [_compute_leads(logits, self.expected_states) for logits in (self.logits, self.logits32)]
        return float(np.min(margins, where=self._is_determined, initial=np.inf))

    def format_neighbourhood(self, index: int) -> str:
        """Return the rows of a neighbourhood, such as `.o./.oo/...`, or with more than two states `010/023/000`."""
        state_count = self.target.states
        symbols = ".o" if state_count == 2 else "0123"
        cells = "".join(symbols[index // state_count**digit % state_count] for digit in READING_ORDER)
        return f"{cells[:3]}/{cells[3:6]}/{cells[6:]}"

    def get_logit(self, index: int) -> float:
        """Return the logit of alive, or with more than two states, the lead of the expected state's logit."""
        state = 1 if self.target.states == 2 else self.expected_states[index]
        return float(_compute_leads(self.logits[[index]], np.array([state], np.uint8))[0])

    @property
    def _is_determined(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(self.total), self.undetermined.neighbourhoods, invert=True)


def _compute_leads(logits: NDArray[np.float64], states: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Return how far the logit of each of `states` exceeds those of all other states."""
    if logits.ndim == 1:
        return np.where(states, logits, -logits)
    is_selected = np.arange(logits.shape[1]) == states[:, None]
    return np.asarray(logits[is_selected] - np.where(is_selected, -np.inf, logits).max(axis=1), np.float64)


def prove(network: Network | PathLike, rule: Rule | str | None = None) -> Proof:
    """Check a network against a rule on all neighbourhoods.

    Args:
        network: A network, or a model that `load` accepts.
        rule: The target rule. The default is the rule that the network was trained on, including any cases that its
            training frames left undetermined.

    Returns:
        The logits, the rule that they implement, and where it differs from the target.

    Raises:
        InputError: If the network's outputs depend on cells outside the 3×3 neighbourhood, or `rule` has another
            number of states.
    """
    if not isinstance(network, Network):
        network = load(network)
    if not network.is_provable:
        raise InputError(
            "a network in mode 'published-grid' can't be proved, because its outputs depend on cells outside the 3×3 "
            "neighbourhood; `life compare` tests it on random grids"
        )
    target = require_enumerable(network.rule if rule is None else rule)
    if target.states != network.rule.states:
        raise InputError(
            f"rule must have {network.rule.states} states like the network, got {target} with {target.states}"
        )
    undetermined = network.undetermined if rule is None else UndeterminedCases()
    logits = _compute_all_logits(network, torch.float64)
    logits32 = _compute_all_logits(network, torch.float32)
    return Proof(target, logits, logits32, undetermined)


@torch.no_grad()
def _compute_all_logits(network: Network, dtype: torch.dtype) -> NDArray[np.float64]:
    converted_network = copy.deepcopy(network).to("cpu", dtype)
    if network.rule.states == 2:
        # Rollouts call `forward`, so the proof does too: each neighbourhood is a 3×3 torus, read at its centre.
        logits = converted_network(torch.tensor(enumerate_blocks(2), dtype=dtype))[:, 1, 1]
    else:
        # These architectures define `forward` by the same operations, without computing eight other cells each time.
        batches = torch.tensor(enumerate_neighbourhoods(network.rule.states), dtype=dtype).split(_BATCH_SIZE)
        logits = torch.cat([converted_network.compute_logits(batch) for batch in batches])
    return np.asarray(logits.numpy(), np.float64)
