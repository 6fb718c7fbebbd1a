"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of Shampoo's preconditioner."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, final

import torch
from torch import Tensor

_EPSILON = 1e-8

# The checkpoint slot names of the covariance and the basis of each axis: rows, then columns. They must not change.
_PRECONDITIONER_SLOTS = (("left", "left_basis"), ("right", "right_basis"))


@final
@dataclass
class _Preconditioner:
    """The statistics of one axis of a gradient matrix G. Both tensors have shape (axis size, axis size)."""

    covariance: Tensor  # The moving average of GGᵀ for the rows, or of GᵀG for the columns.
    basis: Tensor  # Its approximate eigenvectors as columns, by decreasing eigenvalue.


@final
@dataclass
class _ParameterState:
    step: int
    first_moment: Tensor  # In the original coordinates.
    second_moment: Tensor  # In the eigenbasis.
    preconditioners: dict[int, _Preconditioner]  # By axis of a matrix; empty for a vector or scalar.


@final
class Soap:
    """The SOAP optimizer, without weight decay.

    A parameter with two or more dimensions is treated as a matrix of shape (first dimension, all others). Vectors
    and scalars are updated by standard Adam. The learning rate is 0 until `ScheduledOptimizer` sets it.

    The class does not derive from `torch.optim.Optimizer`, because that imports PyTorch's compiler, which takes
    longer than training a small network.

    Args:
        parameters: Tensors, or parameter groups as for a PyTorch optimizer.
        betas: The decay rate of the first moment, and that of the second moment and the covariances.
        refresh_every: The number of steps between updates of the eigenbases.
        matmul_dtype: The dtype of the covariance products and rotations, which dominate the cost for large
            matrices. None selects the dtype of the gradient.
        max_update: The bound on each entry of an update in the eigenbasis, in learning rates, or None. While
            a basis still rotates quickly, the second moment lags behind it, and entries can reach thousands.
        max_axis_size: A longer axis is not preconditioned, since its cost is quadratic. None sets no limit.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor] | Iterable[dict[str, Any]],
        betas: tuple[float, float] = (0.95, 0.95),
        refresh_every: int = 10,
        matmul_dtype: torch.dtype | None = None,
        max_update: float | None = None,
        max_axis_size: int | None = None,
    ) -> None:
        self._max_axis_size = max_axis_size
        self._betas = betas
        self._refresh_every = refresh_every
        self._matmul_dtype = matmul_dtype
        self._max_update = max_update
        groups = [entry if isinstance(entry, dict) else {"params": [entry]} for entry in parameters]
        self.param_groups = [{**group, "params": list(group["params"]), "lr": 0.0} for group in groups]
        # The state of a parameter is None until its first update.
        self._states: dict[Tensor, _ParameterState | None] = {
            parameter: None for group in self.param_groups for parameter in group["params"]
        }

    def state_dict(self) -> dict[str, Any]:
        """Return `{"state": {parameter index: {slot name: tensor}}}`, like a PyTorch optimizer."""
        states = enumerate(self._states.values())
        return {"state": {index: _serialize_state(state) for index, state in states if state is not None}}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore the result of `Soap.state_dict`, converting each tensor to its parameter's device and dtype."""
        for index, parameter in enumerate(self._states):
            slots = state_dict["state"].get(index)
            self._states[parameter] = _deserialize_state(slots, parameter) if slots else None

    def zero_grad(self) -> None:
        """Set the gradient of every parameter to None."""
        for parameter in self._states:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Update every parameter that has a gradient."""
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    update = self._compute_update(parameter, parameter.grad)
                    parameter.sub_(update.view_as(parameter), alpha=group["lr"])

    def _compute_update(self, parameter: Tensor, gradient: Tensor) -> Tensor:
        if gradient.ndim > 1:
            gradient = gradient.flatten(1)
        state = self._states[parameter] or _create_state(gradient, self._max_axis_size)
        self._states[parameter] = state
        state.step += 1
        state.first_moment.lerp_(gradient, 1 - self._betas[0])
        if not state.preconditioners:
            return self._compute_adam_update(state, gradient, state.first_moment)

        matmul_dtype = self._matmul_dtype or gradient.dtype
        cast_gradient = gradient.to(matmul_dtype)
        self._update_preconditioners(state, cast_gradient)

        # Rotate into the eigenbasis, apply Adam there, and rotate the update back.
        bases = {axis: preconditioner.basis.to(matmul_dtype) for axis, preconditioner in state.preconditioners.items()}
        rotated_gradient = _rotate_matrix(cast_gradient, bases).to(gradient.dtype)
        rotated_moment = _rotate_matrix(state.first_moment.to(matmul_dtype), bases).to(gradient.dtype)
        rotated_update = self._compute_adam_update(state, rotated_gradient, rotated_moment)
        if self._max_update is not None:
            rotated_update.clamp_(-self._max_update, self._max_update)
        return _rotate_matrix(rotated_update.to(matmul_dtype), {axis: basis.T for axis, basis in bases.items()})

    def _compute_adam_update(self, state: _ParameterState, gradient: Tensor, first_moment: Tensor) -> Tensor:
        """Accumulate `gradient` into the second moment, and return Adam's bias-corrected update."""
        beta1, beta2 = self._betas
        state.second_moment.lerp_(gradient.square(), 1 - beta2)
        bias_correction: float = (1 - beta2**state.step) ** 0.5 / (1 - beta1**state.step)
        return first_moment / (state.second_moment.sqrt() + _EPSILON) * bias_correction

    def _update_preconditioners(self, state: _ParameterState, gradient: Tensor) -> None:
        for axis, preconditioner in state.preconditioners.items():
            product = gradient.T @ gradient if axis else gradient @ gradient.T
            covariance = preconditioner.covariance
            covariance.lerp_(product.to(covariance), 1 - self._betas[1])
            if state.step == 1:
                preconditioner.basis = _compute_eigenbasis(covariance)
            elif state.step % self._refresh_every == 0:
                preconditioner.basis, column_order = _refine_eigenbasis(covariance, preconditioner.basis)
                state.second_moment = state.second_moment.index_select(axis, column_order)


def _rotate_matrix(matrix: Tensor, bases: dict[int, Tensor]) -> Tensor:
    """Express `matrix` in the basis of each axis that has one."""
    for axis, basis in bases.items():
        matrix = matrix @ basis if axis else basis.T @ matrix
    return matrix


def _compute_eigenbasis(covariance: Tensor) -> Tensor:
    """Return the exact eigenvectors as columns, by decreasing eigenvalue."""
    eigenvectors: Tensor = torch.linalg.eigh(covariance.double()).eigenvectors
    return eigenvectors.flip(1).to(covariance).contiguous()


def _refine_eigenbasis(covariance: Tensor, basis: Tensor) -> tuple[Tensor, Tensor]:
    """Apply one power iteration, which changes the basis gradually enough for the second moment to remain valid.

    Returns:
        The new basis, and for each of its columns the index of the column of `basis` that it derives from.
    """
    product = covariance @ basis
    eigenvalue_estimates = (basis * product).sum(0)
    column_order = eigenvalue_estimates.argsort(descending=True, stable=True)
    return torch.linalg.qr(product[:, column_order]).Q.contiguous(), column_order


def _create_state(gradient: Tensor, max_axis_size: int | None) -> _ParameterState:
    axis_sizes = gradient.shape if gradient.ndim == 2 else ()
    return _ParameterState(
        step=0,
        first_moment=torch.zeros_like(gradient),
        second_moment=torch.zeros_like(gradient),
        preconditioners={
            axis: _Preconditioner(covariance=gradient.new_zeros(size, size), basis=gradient.new_zeros(size, size))
            for axis, size in enumerate(axis_sizes)
            if max_axis_size is None or size <= max_axis_size
        },
    )


def _serialize_state(state: _ParameterState) -> dict[str, Tensor]:
    """Map the state to the slot names of the checkpoint format."""
    slots = {"step": torch.tensor(float(state.step)), "mean": state.first_moment, "square": state.second_moment}
    for axis, preconditioner in state.preconditioners.items():
        covariance_slot, basis_slot = _PRECONDITIONER_SLOTS[axis]
        slots[covariance_slot] = preconditioner.covariance
        slots[basis_slot] = preconditioner.basis
    return slots


def _deserialize_state(slots: dict[str, Tensor], parameter: Tensor) -> _ParameterState:
    return _ParameterState(
        step=int(slots["step"]),
        first_moment=slots["mean"].to(parameter),
        second_moment=slots["square"].to(parameter),
        preconditioners={
            axis: _Preconditioner(
                covariance=slots[covariance_slot].to(parameter), basis=slots[basis_slot].to(parameter)
            )
            for axis, (covariance_slot, basis_slot) in enumerate(_PRECONDITIONER_SLOTS)
            if covariance_slot in slots
        },
    )
