"""Choosing the size of a `StencilModel`, and fitting it by Gauss-Newton."""

from dataclasses import replace
from typing import final

import torch
from torch import Tensor, nn

from rulewright import training
from rulewright.neural.dynamics._data import Trajectory
from rulewright.neural.dynamics._stability import WAVENUMBER_COUNT, compute_growth_penalties
from rulewright.neural.dynamics._stencil_model import StencilModel

_DEFAULT_STEPS_PER_FRAME = 8
_UNIT_COUNT = 32

# Costs are in the units of `StencilModel.cost`, of which a core computes about 100,000 per second.
_MAX_MODEL_COST = 80_000
_ITERATION_BUDGET = 250_000
_FIT_BUDGET = 12_000_000
_PATCH_COUNT_RANGE = (4, 12)
_MAX_ITERATIONS = 80
_MAX_LINEAR_ITERATIONS = 25
_PATCH_SIDE = 24

_TRIAL_PATCH_COUNT = 4
_TRIAL_PATCH_SIDE = 16
_TRIAL_UNIT_COUNT = 12
_TRIAL_ITERATIONS = 8
_REQUIRED_GAIN = 0.7  # A larger model must reduce the trial's error by this factor.
_NEGLIGIBLE_ERROR = 1e-3  # as a fraction of the change per frame
_ACCEPTABLE_ERROR = 1e-2  # likewise; below this, twice the steps are not worth twice the time of every rollout

_INPUT_NOISE = 3e-3  # likewise; makes the fit damp the wavelengths that the data lack
_WEIGHT_DECAY = 3e-3  # towards the initial weights
_CONVERGENCE_FACTOR = 0.9995
_MAX_CONVERGED_DAMPING = 1e-3


@final
class StencilFit(nn.Module):
    """A least-squares problem on a fixed set of patches. The buffers are the state of its solver."""

    weights: Tensor
    damping: Tensor
    has_converged: Tensor

    def __init__(self, model: StencilModel, trajectory: Trajectory, seed: int, patch_count: int, side: int) -> None:
        super().__init__()
        self.model = model
        generator = torch.Generator().manual_seed(seed)
        patches = trajectory.select_patches(patch_count, side, model.steps, generator)
        self._change_size = trajectory.change_size
        self._inputs = patches.inputs.movedim(-1, 1)
        self._targets = patches.targets[:, 0].movedim(-1, 1)
        if model.unit_count:
            noise = torch.randn(self._inputs.shape, generator=generator)
            self._inputs = self._inputs + _INPUT_NOISE * self._change_size * noise
        self._initial_weights = model.sample_weights(self._inputs, generator)
        self.weights = nn.Buffer(self._initial_weights.clone())
        self.damping = nn.Buffer(torch.tensor(training.INITIAL_DAMPING, dtype=torch.float64))
        self.has_converged = nn.Buffer(torch.tensor(0))

    def run_iteration(self) -> None:
        """Improve the weights, unless they have converged."""
        if self.has_converged:
            return
        residuals = self._compute_residuals(self.weights)
        update = training.run_gauss_newton_step(
            self.weights, residuals, float(self.damping), self._compute_residuals, self._compute_jacobian
        )
        if update is None:
            self.has_converged.fill_(1)
            return
        # A heavily damped update is small even far from the minimum.
        is_small_update = update.residuals.norm() > _CONVERGENCE_FACTOR * residuals.norm()
        self.has_converged.fill_(is_small_update and update.damping < _MAX_CONVERGED_DAMPING)
        self.weights.copy_(update.weights)
        self.damping.fill_(update.damping)

    def compute_error(self) -> float:
        """Return the RMS error after one frame, as a fraction of the RMS change."""
        errors = self.model.predict_frames(self.weights, self._inputs) - self._targets
        return float(errors.square().mean().sqrt()) / self._change_size

    def _compute_residuals(self, weights: Tensor) -> Tensor:
        errors = self.model.predict_frames(weights, self._inputs) - self._targets
        residuals = [errors.flatten(), _WEIGHT_DECAY * (weights - self._initial_weights)]
        if not self.model.unit_count:
            residuals.append(self._compute_growth_penalties(weights.expand(WAVENUMBER_COUNT, -1)))
        return torch.cat(residuals)

    def _compute_jacobian(self, weights: Tensor) -> Tensor:
        blocks = [self.model.compute_jacobian(weights, frame).flatten(0, 2) for frame in self._inputs]
        blocks.append(_WEIGHT_DECAY * torch.eye(len(weights)))
        if not self.model.unit_count:
            # With a copy of the weights for each mode, one backward pass gives all rows.
            copies = weights.repeat(WAVENUMBER_COUNT, 1).requires_grad_()
            with torch.enable_grad():
                blocks += torch.autograd.grad(self._compute_growth_penalties(copies).sum(), copies)
        return torch.cat(blocks)

    def _compute_growth_penalties(self, weights: Tensor) -> Tensor:
        kernels = self.model.compute_kernels(weights)
        return compute_growth_penalties(kernels, self.model.field_count, self.model.steps)


def prepare_fit(trajectory: Trajectory, steps_per_frame: int | None, seed: int) -> tuple[StencilFit, int]:
    """Return the fit of the smallest adequate model, and the number of iterations that the time budget allows."""
    model = StencilModel(trajectory.format.field_count, False, 0, steps_per_frame or _DEFAULT_STEPS_PER_FRAME)
    if model.cost > _MAX_MODEL_COST:
        return StencilFit(model, trajectory, seed, 1, _PATCH_SIDE), 0
    model = _grow_model(model, trajectory, seed, can_add_steps=steps_per_frame is None)
    min_count, max_count = _PATCH_COUNT_RANGE
    patch_count = max(min_count, min(max_count, _ITERATION_BUDGET // model.cost))
    max_iterations = _MAX_ITERATIONS if model.unit_count else _MAX_LINEAR_ITERATIONS
    iteration_count = min(max_iterations, _FIT_BUDGET // (model.cost * patch_count))
    return StencilFit(model, trajectory, seed, patch_count, _PATCH_SIDE), iteration_count


def _grow_model(model: StencilModel, trajectory: Trajectory, seed: int, can_add_steps: bool) -> StencilModel:
    """Add the pointwise network, latent channels and more steps, each only if a short trial fits much better."""

    def run_trial(candidate: StencilModel) -> float:
        trial_model = replace(candidate, unit_count=min(candidate.unit_count, _TRIAL_UNIT_COUNT))
        fit = StencilFit(trial_model, trajectory, seed, _TRIAL_PATCH_COUNT, _TRIAL_PATCH_SIDE)
        for _ in range(_TRIAL_ITERATIONS):
            fit.run_iteration()
        return fit.compute_error()

    error = run_trial(model)

    def try_candidate(candidate: StencilModel, min_error: float) -> StencilModel:
        nonlocal error
        if error < min_error or candidate.cost > _MAX_MODEL_COST:
            return model
        candidate_error = run_trial(candidate)
        if candidate_error >= _REQUIRED_GAIN * error:
            return model
        error = candidate_error
        return candidate

    model = try_candidate(replace(model, unit_count=_UNIT_COUNT), _NEGLIGIBLE_ERROR)
    latent_model = replace(model, has_latents=True)
    if model.unit_count:
        model = try_candidate(latent_model, _NEGLIGIBLE_ERROR)
    elif latent_model.cost <= _MAX_MODEL_COST:
        # A linear model is cheap, and needs the extra freedom to be both accurate and stable.
        model = latent_model
        error = run_trial(model)
    return try_candidate(replace(model, steps=2 * model.steps), _ACCEPTABLE_ERROR) if can_add_steps else model
