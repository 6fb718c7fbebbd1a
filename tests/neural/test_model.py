import pytest
import torch

from rulewright import InputError, training
from rulewright.neural import Automaton, Design, _engine
from support.neural import RolloutCase


def test_steps_beyond_tape_budget_are_recomputed(monkeypatch):
    case = RolloutCase(Design(fire_rate=0.5), (2, 9, 9), [2, 11])
    monkeypatch.setattr(_engine, "DEFAULT_TAPE_BYTES", 3 * case.initial_state.nbytes)
    case.assert_matches_reference()


def test_second_backward_pass_gives_same_gradient():
    case = RolloutCase(Design(), (2, 9, 9), [3])
    loss = case.automaton(case.initial_state, 3).square().sum()
    (first_gradient,) = torch.autograd.grad(loss, case.initial_state, retain_graph=True)
    (second_gradient,) = torch.autograd.grad(loss, case.initial_state)
    assert torch.equal(first_gradient, second_gradient)


def test_continued_rollout_uses_same_fire_masks():
    case = RolloutCase(Design(fire_rate=0.5), (2, 9, 9), [])
    intermediate_state = case.automaton(case.initial_state, 3, case.keys)
    continued_state = case.automaton(intermediate_state, 4, case.keys + 3)
    assert torch.equal(continued_state, case.automaton(case.initial_state, 7, case.keys))


def test_cells_fire_independently_at_fire_rate():
    automaton = Automaton(Design(fire_rate=0.3))
    torch.nn.init.ones_(automaton.output_layer.bias)
    fire_counts = automaton(torch.zeros(2, 64, 64, 16), 100, torch.tensor([0, 1000]))[..., 0].detach()
    assert fire_counts.mean() == pytest.approx(30, abs=0.3)
    assert fire_counts.var() == pytest.approx(21, abs=1.5)
    neighbour_pairs = torch.stack([fire_counts.flatten(), fire_counts.roll(1, 2).flatten()])
    assert abs(torch.corrcoef(neighbour_pairs)[0, 1]) < 0.05


def test_nan_weight_propagates_through_clamp():
    case = RolloutCase(Design(limit=1.0), (1, 8, 8), [])
    case.automaton.hidden_layer.weight.data[0, 0] = torch.nan
    assert case.automaton(case.initial_state, 1).isnan().all()


def test_default_automaton_has_8768_parameters():
    assert training.count_parameters(Automaton()) == 8768


def test_state_dict_uses_stored_tensor_names():
    assert list(Automaton().state_dict()) == ["filters", "first.weight", "first.bias", "second.weight", "second.bias"]


def test_float64_falls_back_to_reference_step():
    case = RolloutCase(Design(), (1, 5, 5), [])
    float32_state = case.automaton(case.initial_state, 2)
    float64_state = case.automaton.double()(case.initial_state.double(), 2)
    assert torch.allclose(float64_state.float(), float32_state, atol=1e-5)


@pytest.mark.parametrize(("shape", "steps"), [((1, 16, 8, 8), 1), ((0, 8, 8, 16), 1), ((1, 8, 8, 16), [2, 1])])
def test_invalid_shape_or_steps_is_rejected(shape, steps):
    with pytest.raises(InputError):
        Automaton()(torch.zeros(shape), steps)


def test_triton_engine_rejects_too_many_channels():
    with pytest.raises(InputError, match="channels <= 32"):
        Automaton(Design(channels=33))(torch.zeros(1, 4, 4, 33), 1, engine="triton")
