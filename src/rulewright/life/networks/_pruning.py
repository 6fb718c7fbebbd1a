"""The search for a minimal exact network: train a wide one, then remove one hidden unit at a time and retrain."""

from itertools import islice
from typing import final

import torch
from torch import Tensor
from torch.nn.functional import softplus

from rulewright import training
from rulewright.life.networks._architectures import ShallowMlp
from rulewright.life.networks._tasks import TARGET_MARGIN, RuleTask, select_distinct_neighbourhoods

_DEFAULT_STEPS = 1000
_MAX_ITERATIONS = 100  # of Gauss-Newton, in one attempt
_MAX_FAILED_ATTEMPTS = 12  # at one hidden size, after which the search ends


@final
class PruningTask(RuleTask):
    """Each step is one attempt to fit the rule exactly with fewer hidden units than the best network so far.

    Gauss-Newton works on one flat weight vector. It holds each hidden unit's input weights, bias and output weight,
    and then the output bias.
    """

    network: ShallowMlp
    checkpoint_every = 10

    def __init__(self, network: ShallowMlp, steps: int | None) -> None:
        super().__init__(network, "exact", _DEFAULT_STEPS if steps is None else steps)
        self._tied = network.tied
        self.settings["tied"] = network.tied

        indices = select_distinct_neighbourhoods(is_permutation_invariant=self._tied)
        features = network.compute_features(self.neighbourhoods[indices])
        self._inputs = torch.cat([features, torch.ones_like(features[:, :1])], dim=1)  # (samples, features + 1)
        self._signs = self.target_signs[indices]
        self._weights_per_unit = self._inputs.shape[1] + 1

        self._set_best_weights(self.neighbourhoods.new_zeros(network.hidden_size * self._weights_per_unit + 1))
        self._failure_count = 0

    def run_step(self, step: int, generator: torch.Generator) -> training.Metrics:
        weights = self._fit_weights(self._make_initial_weights(generator))
        if self._is_exact(weights):
            self._set_best_weights(weights)
            self._failure_count = 0
        else:
            self._failure_count += 1
        return {
            "loss": float(self._compute_residuals(weights).mean()),
            "parameters": len(self._best_weights),
            "correct": int((self.compute_margins() > 0).sum()),
        }

    def should_stop_early(self) -> bool:
        return self._failure_count == _MAX_FAILED_ATTEMPTS or self.network.hidden_size == 1

    def state_dict(self) -> training.State:
        return {"best": self._best_weights, "failures": torch.tensor(self._failure_count)}

    def load_state_dict(self, state: training.State) -> None:
        self._set_best_weights(state["best"].to(self.neighbourhoods))
        self._failure_count = int(state["failures"])

    def _make_initial_weights(self, generator: torch.Generator) -> Tensor:
        if not self._is_exact(self._best_weights):
            return self._sample_weights(len(self._best_weights), generator)
        if not self._tied:
            return self._remove_unit(importance_rank=self._failure_count)
        # A tied network alternates between pruning and random restarts at the smaller size.
        if self._failure_count % 2:
            return self._sample_weights(len(self._best_weights) - self._weights_per_unit, generator)
        return self._remove_unit(importance_rank=self._failure_count // 2)

    def _sample_weights(self, weight_count: int, generator: torch.Generator) -> Tensor:
        scale = 1.0 if self._tied else 0.5
        return torch.randn(weight_count, generator=generator).to(self._best_weights) * scale

    def _remove_unit(self, importance_rank: int) -> Tensor:
        """Return the best weights without one unit. Rank 0 is the unit whose contribution to the logit varies least."""
        units = self._view_units(self._best_weights)
        contributions = self._compute_activations(self._best_weights) * units[:, -1]  # (samples, units)
        unit_index = int(contributions.std(0).argsort()[importance_rank % len(units)])
        output_bias = self._best_weights[-1:] + contributions[:, unit_index].mean()
        weights = torch.cat([units[:unit_index].flatten(), units[unit_index + 1 :].flatten(), output_bias])
        return weights / 2  # Saturated tanh units have almost no gradient.

    def _fit_weights(self, weights: Tensor) -> Tensor:
        iterates = training.iterate_gauss_newton(weights, self._compute_residuals, self._compute_jacobian)
        for weights in islice(iterates, _MAX_ITERATIONS):
            if self._is_exact(weights):
                break
        return weights

    def _view_units(self, weights: Tensor) -> Tensor:
        """Return (units, features + 2): each unit's input weights, bias and output weight."""
        return weights[:-1].view(-1, self._weights_per_unit)

    def _compute_activations(self, weights: Tensor) -> Tensor:
        return (self._inputs @ self._view_units(weights)[:, :-1].T).tanh()

    def _compute_sample_margins(self, weights: Tensor) -> Tensor:
        output_weights = self._view_units(weights)[:, -1]
        return self._signs * (self._compute_activations(weights) @ output_weights + weights[-1])

    def _is_exact(self, weights: Tensor) -> bool:
        return bool(self._compute_sample_margins(weights).min() >= TARGET_MARGIN)

    def _compute_residuals(self, weights: Tensor) -> Tensor:
        return softplus(-self._compute_sample_margins(weights))

    def _compute_jacobian(self, weights: Tensor) -> Tensor:
        """Return (samples, weights). It is written out because autograd would dominate the running time."""
        activations = self._compute_activations(weights)  # (samples, units)
        output_weights = self._view_units(weights)[:, -1]

        # The gradient of each logit, in the layout of the weight vector.
        grad_preactivations = (1 - activations.square()) * output_weights
        grad_input_weights = grad_preactivations[:, :, None] * self._inputs[:, None]
        grad_units = torch.cat([grad_input_weights, activations[:, :, None]], dim=2)
        grad_output_bias = self._inputs[:, -1:]
        logit_jacobian = torch.cat([grad_units.flatten(1), grad_output_bias], dim=1)

        # The chain rule through softplus(−sign × logit).
        grad_logits = -self._signs * torch.sigmoid(-self._compute_sample_margins(weights))
        return logit_jacobian * grad_logits[:, None]

    def _set_best_weights(self, weights: Tensor) -> None:
        """Record `weights`, and replace `network` with one of their size."""
        self._best_weights = weights
        units = self._view_units(weights)
        undetermined = self.network.undetermined
        with training.fork_seeded_rng(0):
            self.network = ShallowMlp(self.network.rule, len(units), self._tied).to(weights.device)
        self.network.undetermined = undetermined
        self.network.hidden_layer.load_state_dict({"weight": units[:, :-2], "bias": units[:, -2]})
        self.network.output_layer.load_state_dict({"weight": units[None, :, -1], "bias": weights[-1:]})
