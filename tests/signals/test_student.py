from functools import partial

import pytest
import torch

from rulewright import signals
from rulewright.signals import Medium
from rulewright.signals._student import compute_rollout_jacobian, compute_update


@pytest.mark.parametrize("medium", [Medium(2, 1), Medium(3, 0, expanding=True)], ids=str)
def test_rollout_jacobian_matches_autograd(rng, medium):
    tick_count = 6
    weights = torch.tensor(rng.normal(0, 0.4, 24))
    initial_states = torch.tensor(rng.uniform(-1, 1, (2, 7, 8)))

    def compute_final_fields(weights):
        return signals.roll_out(initial_states, tick_count, medium, partial(compute_update, weights))[-1]

    expected = torch.autograd.functional.jacobian(compute_final_fields, weights, vectorize=True)
    actual = compute_rollout_jacobian(weights, initial_states, tick_count, medium)[-1]
    assert expected.any()
    assert torch.allclose(actual.movedim(0, -1), expected)
