import pytest
import torch

from rulewright import training
from rulewright.bits.network._encoder import Features
from rulewright.bits.network._weight_update import SharedWeightUpdate

WIDTH = 8
ROW_COUNT = 300
COLUMN_COUNT = 4
LEFT_COUNT = 5
RIGHT_COUNT = 7


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.01)])
@pytest.mark.parametrize("weight_density", [0, 0.05, 1])
def test_shared_update_matches_einsum_over_feature_products(dtype, tolerance, weight_density):
    with training.fork_seeded_rng(0):
        left = torch.randn(LEFT_COUNT, WIDTH, ROW_COUNT)
        right = torch.randn(WIDTH, ROW_COUNT, RIGHT_COUNT)
        errors = torch.randn(WIDTH, COLUMN_COUNT, ROW_COUNT)
        weights = torch.randn(COLUMN_COUNT, LEFT_COUNT, RIGHT_COUNT)
        weights *= torch.rand_like(weights) < weight_density
    features = Features(left.flatten(1).to(dtype), right.flatten(0, 1).to(dtype), torch.empty(WIDTH, ROW_COUNT, 0))

    def assert_close(actual, expected):
        assert actual.dtype == dtype
        assert (actual - expected).norm() <= tolerance * expected.norm()

    # Weights that require a gradient take the dense code path, and others the sparse one.
    expected_sums = torch.einsum("clr,lbn,bnr->bcn", weights, left, right)
    assert_close(SharedWeightUpdate.apply_weights(weights.to(dtype), features), expected_sums)
    assert_close(SharedWeightUpdate.apply_weights(weights.to(dtype).clone().requires_grad_(), features), expected_sums)

    expected_gradient = torch.einsum("bcn,lbn,bnr->clr", errors, left, right)
    actual_gradient = SharedWeightUpdate.compute_gradient(errors.to(dtype), features)
    assert_close(actual_gradient.view_as(expected_gradient), expected_gradient)
