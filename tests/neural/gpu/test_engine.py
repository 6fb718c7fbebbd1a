"""The Triton engine against the reference step: on a GPU if there is one, otherwise under Triton's interpreter."""

import pytest
import torch

from rulewright.neural import Design
from support.neural import RolloutCase

pytest.importorskip("triton")

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

CONFIGS = {
    "default": Design(),
    "ring": Design(frozen=2, limit=0.5),
    "grow": Design(fire_rate=0.5, alive_channel=3, wrap=False, limit=0.5),
    "padded": Design(5, 7, learned_perception=False, frozen=1, alive_channel=0),
    "widest": Design(19, 200, fire_rate=0.5, wrap=False),
}
parametrize_configs = pytest.mark.parametrize("config", CONFIGS.values(), ids=CONFIGS)


@parametrize_configs
@pytest.mark.parametrize("shape", [(2, 3, 2), (1, 1, 2)])
def test_states_and_gradients_match_reference(config, shape):
    RolloutCase(config, shape, [0, 1, 3]).assert_matches_reference(engine="triton", device=DEVICE)


def test_grid_of_several_tiles_matches_reference():
    case = RolloutCase(CONFIGS["grow"], (1, 12, 11), [2], sparse=True)
    case.assert_matches_reference(engine="triton", device=DEVICE)


def test_16_bit_products_are_close_to_reference(monkeypatch):
    # The interpreter multiplies float16 matrices, but not bf16 ones.
    monkeypatch.setattr("rulewright.neural.gpu._engine._LOW_PRECISION_DTYPE", torch.float16)
    case = RolloutCase(CONFIGS["ring"], (1, 7, 6), [2])
    case.assert_matches_reference(tolerance=0.03, engine="triton", device=DEVICE, low_precision=True)


def test_nan_weight_propagates_through_clamp():
    case = RolloutCase(Design(limit=1.0), (1, 3, 3), [1])
    case.automaton.hidden_layer.weight.data[0, 0] = torch.nan
    with torch.no_grad():
        assert case.automaton.to(DEVICE)(case.initial_state.to(DEVICE), 1, engine="triton").isnan().all()


@pytest.mark.gpu
@parametrize_configs
def test_more_tiles_than_programs_match_reference(config):
    # Among millions of hidden units, a few are within rounding error of the ReLU's kink.
    RolloutCase(config, (9, 61, 67), [2]).assert_matches_reference(tolerance=3e-3, engine="triton", device="cuda")


@pytest.mark.gpu
@parametrize_configs
def test_low_precision_is_close_to_reference(config):
    case = RolloutCase(config, (9, 61, 67), [1, 2])
    case.assert_matches_reference(tolerance=0.12, engine="triton", device="cuda", low_precision=True)


@pytest.mark.gpu
def test_gradients_are_deterministic():
    case = RolloutCase(CONFIGS["grow"], (9, 61, 67), [5])
    first_tensors = case.compute_states_and_gradients("cuda", low_precision=True)
    second_tensors = case.compute_states_and_gradients("cuda", low_precision=True)
    assert all(map(torch.equal, first_tensors, second_tensors, strict=True))
