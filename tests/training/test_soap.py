"""`Soap` against a float64 NumPy implementation of the algorithm in Vyas et al. (2024).

Each step of the paper's algorithm, for a weight matrix W with gradient G, is:

    M = β₁M + (1 − β₁)G
    G' = Q_Lᵀ G Q_R,  M' = Q_Lᵀ M Q_R
    V = β₂V + (1 − β₂)G'²
    W = W − η Q_L (M' / (√V + ε)) Q_Rᵀ,  with Adam's bias correction
    L = β₂L + (1 − β₂)GGᵀ,  R = β₂R + (1 − β₂)GᵀG
    every f steps:  Q_L = QR(L Q_L),  Q_R = QR(R Q_R)

The first Q_L and Q_R are exact eigenvectors. `Soap` deliberately differs in these ways, and so does the reference:

1. L, R, Q_L and Q_R are updated before W instead of after it, so the first step already has a basis.
2. Before each QR decomposition, the basis vectors are sorted by estimated eigenvalue, and V is permuted to match.
3. There is no weight decay, and a tensor with more than two dimensions is flattened to a matrix.
"""

import numpy as np
import pytest
import torch

from rulewright.training import Soap

LEARNING_RATE = 0.01
BETA1 = 0.9
BETA2 = 0.95
EPSILON = 1e-8
STEP_COUNT = 25


def refine_basis(covariance, basis):
    """Return the basis after one power iteration, and the permutation that was applied to its columns."""
    eigenvalue_estimates = np.diag(basis.T @ covariance @ basis)
    order = np.argsort(-eigenvalue_estimates)
    return np.linalg.qr(covariance @ basis[:, order]).Q, order


def run_reference_soap(weights, gradients, refresh_every):
    """Return the weight matrix after one update per gradient matrix."""
    row_count, column_count = weights.shape
    first_moment = np.zeros_like(weights)
    second_moment = np.zeros_like(weights)
    left_covariance = np.zeros((row_count, row_count))
    right_covariance = np.zeros((column_count, column_count))

    for step, gradient in enumerate(gradients, start=1):
        # Difference 1: the paper has this block at the end of the step.
        left_covariance = BETA2 * left_covariance + (1 - BETA2) * gradient @ gradient.T
        right_covariance = BETA2 * right_covariance + (1 - BETA2) * gradient.T @ gradient
        if step == 1:
            left_basis = np.linalg.eigh(left_covariance).eigenvectors
            right_basis = np.linalg.eigh(right_covariance).eigenvectors
        elif step % refresh_every == 0:
            left_basis, row_order = refine_basis(left_covariance, left_basis)
            right_basis, column_order = refine_basis(right_covariance, right_basis)
            second_moment = second_moment[np.ix_(row_order, column_order)]  # Difference 2.

        first_moment = BETA1 * first_moment + (1 - BETA1) * gradient
        rotated_gradient = left_basis.T @ gradient @ right_basis
        rotated_moment = left_basis.T @ first_moment @ right_basis
        second_moment = BETA2 * second_moment + (1 - BETA2) * rotated_gradient**2
        rotated_update = rotated_moment / (np.sqrt(second_moment) + EPSILON)
        step_size = LEARNING_RATE * np.sqrt(1 - BETA2**step) / (1 - BETA1**step)
        weights = weights - step_size * left_basis @ rotated_update @ right_basis.T
    return weights


def run_reference_adam(weights, gradients):
    """Return the weights after one update per gradient by Adam (Kingma and Ba, 2015)."""
    first_moment = np.zeros_like(weights)
    second_moment = np.zeros_like(weights)
    for step, gradient in enumerate(gradients, start=1):
        first_moment = BETA1 * first_moment + (1 - BETA1) * gradient
        second_moment = BETA2 * second_moment + (1 - BETA2) * gradient**2
        corrected_first_moment = first_moment / (1 - BETA1**step)
        corrected_second_moment = second_moment / (1 - BETA2**step)
        weights = weights - LEARNING_RATE * corrected_first_moment / (np.sqrt(corrected_second_moment) + EPSILON)
    return weights


def run_soap(weights, gradients, refresh_every=10, max_update=None, max_axis_size=None):
    parameter = torch.nn.Parameter(torch.tensor(weights))
    optimizer = Soap([parameter], (BETA1, BETA2), refresh_every, max_update=max_update, max_axis_size=max_axis_size)
    optimizer.param_groups[0]["lr"] = LEARNING_RATE
    for gradient in gradients:
        parameter.grad = torch.tensor(gradient)
        optimizer.step()
    return parameter.detach().numpy()


# The row and column counts differ by at most 1. Otherwise the first covariance has a repeated zero eigenvalue, whose
# eigenvectors are not unique, and two correct implementations may diverge.
@pytest.mark.parametrize("shape", [(4, 4), (4, 5), (5, 2, 2)])
@pytest.mark.parametrize("refresh_every", [1, 4, 100])
def test_matrix_update_matches_reference_soap(rng, shape, refresh_every):
    weights = rng.normal(size=shape)
    gradients = rng.normal(size=(STEP_COUNT, *shape))
    weight_matrix = weights.reshape(shape[0], -1)
    gradient_matrices = gradients.reshape(STEP_COUNT, *weight_matrix.shape)

    expected = run_reference_soap(weight_matrix, gradient_matrices, refresh_every).reshape(shape)
    actual = run_soap(weights, gradients, refresh_every)

    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-7)


def test_max_update_bounds_each_step(rng):
    weights = np.zeros((16, 128))
    gradients = rng.normal(size=(4, 16, 1)) @ rng.normal(size=(4, 1, 128))  # Rank 1, so the bases rotate at each step.

    def measure_last_update(max_update):
        before = run_soap(weights, gradients[:-1], 1, max_update)
        after = run_soap(weights, gradients, 1, max_update)
        return np.sqrt(np.mean(np.square(after - before))) / LEARNING_RATE

    assert measure_last_update(0.01) <= 0.01 < measure_last_update(None)


def test_long_axis_is_not_preconditioned(rng):
    """The basis of an axis of size 1 is trivial, so without that of the other axis SOAP is Adam."""
    weights = rng.normal(size=(6, 1))
    gradients = rng.normal(size=(STEP_COUNT, 6, 1))
    expected = run_reference_adam(weights, gradients)
    np.testing.assert_allclose(run_soap(weights, gradients, max_axis_size=5), expected, rtol=0, atol=1e-7)
    assert not np.allclose(run_soap(weights, gradients, max_axis_size=6), expected, rtol=0, atol=1e-3)


def test_vector_update_matches_adam(rng):
    weights = rng.normal(size=6)
    gradients = rng.normal(size=(STEP_COUNT, 6))
    np.testing.assert_allclose(run_soap(weights, gradients), run_reference_adam(weights, gradients), rtol=0, atol=1e-7)
