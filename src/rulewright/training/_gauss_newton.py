"""The Levenberg-Marquardt method (damped Gauss-Newton), for problems with a few hundred weights or residuals."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

INITIAL_DAMPING = 1.0

_MAX_DAMPING_ATTEMPTS = 8
_MIN_DAMPING = 1e-4
_DAMPING_INCREASE = 4  # After a rejected update.
_DAMPING_DECREASE = 3  # After an accepted update.


class GaussNewtonState(NamedTuple):
    weights: Tensor
    residuals: Tensor
    damping: float


def iterate_gauss_newton(
    weights: Tensor, compute_residuals: Callable[[Tensor], Tensor], compute_jacobian: Callable[[Tensor], Tensor]
) -> Iterator[Tensor]:
    """Minimize a sum of squared residuals, until no damping value reduces it further.

    Args:
        weights: The initial weights, shape (weight count,).
        compute_residuals: Maps weights to residuals of shape (residual count,).
        compute_jacobian: Maps weights to the Jacobian of the residuals, shape (residual count, weight count).

    Yields:
        The weights after each accepted update. The norm of their residuals is strictly decreasing.
    """
    state: GaussNewtonState | None = GaussNewtonState(weights, compute_residuals(weights), INITIAL_DAMPING)
    while state and (state := run_gauss_newton_step(*state, compute_residuals, compute_jacobian)):
        yield state.weights


def run_gauss_newton_step(
    weights: Tensor,
    residuals: Tensor,
    damping: float,
    compute_residuals: Callable[[Tensor], Tensor],
    compute_jacobian: Callable[[Tensor], Tensor],
) -> GaussNewtonState | None:
    """Make one update of `iterate_gauss_newton`, for a caller that checkpoints `damping`.

    Returns:
        The arguments of the next update, or None if no damping value reduces the residuals.
    """
    # The primal update (JᵀJ + λI)⁻¹ Jᵀr equals the dual update Jᵀ (JJᵀ + λI)⁻¹ r. Solve the smaller system.
    jacobian = compute_jacobian(weights)
    use_dual_form = len(residuals) <= len(weights)
    if use_dual_form:
        gram_matrix = (jacobian @ jacobian.T).double()
        right_hand_side = residuals.double()
    else:
        gram_matrix = (jacobian.T @ jacobian).double()
        right_hand_side = (jacobian.T @ residuals).double()
    identity = torch.eye(len(gram_matrix), dtype=gram_matrix.dtype, device=gram_matrix.device)

    # Increase the damping λ until the update reduces the residuals.
    for _ in range(_MAX_DAMPING_ATTEMPTS):
        cholesky_factor, error_code = torch.linalg.cholesky_ex(gram_matrix + damping * identity)
        if not error_code:
            solution = torch.cholesky_solve(right_hand_side[:, None], cholesky_factor)[:, 0].to(weights.dtype)
            update = jacobian.T @ solution if use_dual_form else solution
            candidate_weights = weights - update
            candidate_residuals = compute_residuals(candidate_weights)
            if candidate_residuals.norm() < residuals.norm():
                next_damping = max(damping / _DAMPING_DECREASE, _MIN_DAMPING)
                return GaussNewtonState(candidate_weights, candidate_residuals, next_damping)
        damping *= _DAMPING_INCREASE
    return None
