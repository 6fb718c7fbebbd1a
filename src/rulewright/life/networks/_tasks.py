"""Gradient-descent tasks for the small architectures: an exact fit to all neighbourhoods, and the published recipes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, final

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from rulewright import training
from rulewright.io.model_file import ModelFile
from rulewright.life._evaluate import prove
from rulewright.life._model import serialize_network
from rulewright.life._neighbourhoods import NEIGHBOURHOOD_CELLS, NEIGHBOURHOOD_COUNT, get_outer_totalistic_family
from rulewright.life._rule import step as apply_rule
from rulewright.life.networks._architectures import Bert, Mlp, Stencil
from rulewright.life.networks._base import Network
from rulewright.life.networks._render import draw_neighbourhood_chart

TARGET_MARGIN = 1.0  # Training stops when every logit is at least this far on the correct side of 0.

# (512,) the published validation split. In this project's bit order, these are the neighbourhoods with a dead top row.
HELD_OUT_MASK = np.arange(NEIGHBOURHOOD_COUNT) % 8 == 0

_DEFAULT_EXACT_FIT_STEPS = 4000


class PublishedRecipe(NamedTuple):
    steps: int
    initial_learning_rate: float
    final_learning_rate: float


PUBLISHED_RECIPES = {
    "mlp": PublishedRecipe(steps=2000, initial_learning_rate=2e-3, final_learning_rate=2e-4),
    "bert": PublishedRecipe(steps=2000, initial_learning_rate=2e-3, final_learning_rate=2e-3),
    "stencil": PublishedRecipe(steps=80, initial_learning_rate=3e-3, final_learning_rate=3e-3),
}


def select_distinct_neighbourhoods(is_permutation_invariant: bool) -> Tensor:
    """Return the indices of the neighbourhoods that a network can distinguish.

    A network that is invariant to the order of the neighbours needs only one for each state and neighbour count.
    """
    if not is_permutation_invariant:
        return torch.arange(NEIGHBOURHOOD_COUNT)
    _, first_indices = np.unique(get_outer_totalistic_family().groups, return_index=True)
    return torch.tensor(first_indices)


class RuleTask(training.Task, ABC):
    """The base of the tasks that fit a small network to its `rule`."""

    checkpoint_every = 200

    def __init__(self, network: Network, recipe_name: str, steps: int) -> None:
        self.network = network
        self.steps = steps
        self.settings = {"rule": str(network.rule), "net": network.name, "recipe": recipe_name, "steps": steps}
        device = next(network.parameters()).device
        self.neighbourhoods = torch.tensor(NEIGHBOURHOOD_CELLS, dtype=torch.float32, device=device)  # (512, 9)
        self.target_signs = torch.tensor(np.where(network.rule.table, 1, -1)).to(self.neighbourhoods)  # (512,)

    @torch.no_grad()
    def compute_margins(self) -> Tensor:
        """Return (512,) logits, signed so that a correct prediction is positive."""
        return self.target_signs * self.network.compute_logits(self.neighbourhoods)

    def to_model_file(self) -> ModelFile:
        return serialize_network(self.network)

    def write_preview(self, path: Path) -> None:
        proof = prove(self.network)
        draw_neighbourhood_chart(path, proof.target, proof.wrong)


class _GradientTask(RuleTask, ABC):
    def _set_optimizer(self, optimizer: training.Optimizer, schedule: Callable[[int], float]) -> None:
        self._optimizer = training.ScheduledOptimizer(optimizer, schedule)
        self.parts = {"network": self.network, "optimiser": self._optimizer}

    @abstractmethod
    def compute_loss(self) -> Tensor: ...

    def run_step(self, step: int, generator: torch.Generator) -> training.Metrics:
        loss = self.compute_loss()
        self._optimizer.step(loss, step)
        margins = self.compute_margins()
        self._min_margin = float(margins.min())
        return {"loss": loss.item(), "correct": int((margins > 0).sum())}


@final
class ExactFitTask(_GradientTask):
    """Full-batch SOAP on all neighbourhoods, until every margin reaches `TARGET_MARGIN`."""

    def __init__(self, network: Network, steps: int | None) -> None:
        super().__init__(network, "exact", _DEFAULT_EXACT_FIT_STEPS if steps is None else steps)
        indices = select_distinct_neighbourhoods(isinstance(network, Stencil) and not network.use_offsets)
        self._inputs = self.neighbourhoods[indices]
        self._signs = self.target_signs[indices]

        # One pattern has eight live neighbours and 70 have four. Unweighted, the rare counts would be learned last.
        groups = get_outer_totalistic_family().groups[indices]
        sample_weights = torch.tensor(np.bincount(groups)[groups] ** -0.5).to(self.neighbourhoods)
        self._sample_weights = sample_weights / sample_weights.sum()

        if isinstance(network, Bert):
            network.block.rescale_initial_weights()
        parameter_groups = group_parameters(network)
        if isinstance(network, Mlp):
            # With no attention to collapse, it tolerates a higher learning rate and needs a third of the steps.
            optimizer = training.Soap(parameter_groups, betas=(0.9, 0.9), refresh_every=5)
            schedule = training.make_cosine_schedule(6e-2, 1e-3, self.steps, warmup=5)
        else:
            optimizer = training.Soap(parameter_groups, betas=(0.9, 0.99))
            schedule = training.make_cosine_schedule(1e-2, 1e-3, self.steps, warmup=20)
        self._set_optimizer(optimizer, schedule)

    def compute_loss(self) -> Tensor:
        return softplus(-self._signs * self.network.compute_logits(self._inputs)) @ self._sample_weights

    def should_stop_early(self) -> bool:
        return self._min_margin >= TARGET_MARGIN


def group_parameters(network: Network) -> list[dict[str, Any]]:
    """Give queries and keys a lower learning rate: attention that collapses early ignores some neighbours forever."""
    query_key_parameters = []
    other_parameters = []
    for name, parameter in network.named_parameters():
        if ".query." in name or ".key." in name:
            query_key_parameters.append(parameter)
        else:
            other_parameters.append(parameter)
    return [
        {"params": other_parameters, "lr_multiplier": 1.0},
        {"params": query_key_parameters, "lr_multiplier": 0.1},
    ]


@final
class PublishedRecipeTask(_GradientTask):
    """Full-batch Adam for a fixed step count: on 448 neighbourhoods, or for the stencil on 72 grids of 16 × 16."""

    def __init__(self, network: Network, steps: int | None, seed: int) -> None:
        recipe = PUBLISHED_RECIPES[network.name]
        super().__init__(network, "published", recipe.steps if steps is None else steps)
        schedule = training.make_cosine_schedule(recipe.initial_learning_rate, recipe.final_learning_rate, self.steps)
        self._set_optimizer(torch.optim.Adam(network.parameters()), schedule)

        self._predict: Callable[[Tensor], Tensor]
        if isinstance(network, Stencil):
            self._predict = network.forward
            densities = np.linspace(0.1, 0.5, 9).repeat(8)
            noise = np.random.default_rng(seed).random((len(densities), 16, 16))
            inputs = (noise < densities[:, None, None]).astype(np.uint8)
            targets = apply_rule(inputs, network.rule)
        else:
            self._predict = network.compute_logits
            inputs = NEIGHBOURHOOD_CELLS[~HELD_OUT_MASK]
            targets = network.rule.table[~HELD_OUT_MASK].astype(np.uint8)
        self.inputs = torch.tensor(inputs).to(self.neighbourhoods)
        self.targets = torch.tensor(targets).to(self.neighbourhoods)

    def compute_loss(self) -> Tensor:
        return binary_cross_entropy_with_logits(self._predict(self.inputs), self.targets)
