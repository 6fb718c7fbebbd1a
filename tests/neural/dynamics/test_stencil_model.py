import pytest
import torch

from rulewright.neural import Automaton, Design
from rulewright.neural.dynamics._encoding import StateLayout
from rulewright.neural.dynamics._stability import WAVENUMBER_COUNT, compute_growth_rates
from rulewright.neural.dynamics._stencil_model import StencilModel

MODELS = [StencilModel(2, False, 5, 3), StencilModel(1, True, 0, 2), StencilModel(3, True, 4, 2)]


def sample_case(model):
    generator = torch.Generator().manual_seed(0)
    frames = torch.randn(1, model.field_count, 9, 8, generator=generator)
    weights = model.sample_weights(frames, generator)
    return weights + 0.1 * torch.randn(weights.shape, generator=generator), frames


@pytest.mark.parametrize("model", MODELS)
def test_jacobian_matches_autograd(model):
    weights, frames = sample_case(model)
    expected = torch.autograd.functional.jacobian(lambda values: model.predict_frames(values, frames)[0], weights)
    assert torch.allclose(model.compute_jacobian(weights, frames[0]), expected, atol=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_automaton_computes_the_same_frame(model):
    weights, frames = sample_case(model)
    automaton = Automaton(Design(16, 24, wrap=False))
    input_matrix = StateLayout(model.steps, model.copy_count, model.channel_count).make_input_matrix(
        model.field_count, 16
    )

    model.copy_to_automaton(weights, automaton)

    states = automaton(frames.movedim(1, -1) @ torch.from_numpy(input_matrix), model.steps, engine="plain")
    actual = states[:, model.steps : -model.steps, model.steps : -model.steps, : model.field_count]
    assert torch.allclose(actual.movedim(-1, 1), model.predict_frames(weights, frames), atol=1e-4)


@pytest.mark.parametrize(("diffusivity", "expected_gain"), [(0.2, 1.0), (0.3, 1.4)])
def test_growth_rate_of_explicit_diffusion(diffusivity, expected_gain):
    kernel = diffusivity * torch.tensor([[0.0, 1, 0], [1, -4, 1], [0, 1, 0]])
    kernel[1, 1] += 1
    rates = compute_growth_rates(kernel.expand(WAVENUMBER_COUNT, 1, 1, 3, 3), 1, steps=2)
    assert rates.max().exp() == pytest.approx(expected_gain**2, abs=1e-4)
