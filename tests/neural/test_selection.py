"""A rollout equals repeated calls of `step`, however the automaton is modified or differentiated."""

from functools import cache
from subprocess import CalledProcessError
from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch.autograd import forward_ad
from torch.nn.utils import parametrize, prune

from rulewright import InputError, training
from rulewright.neural import Automaton, Design, _selection
from support.neural import RolloutCase

STEP_COUNT = 2


class DampedAutomaton(Automaton):
    def step(self, state, keys=None):
        return 0.5 * super().step(state, keys)


class RectifiedAutomaton(Automaton):
    def perceive(self, state):
        return super().perceive(state).relu()


class DoubledLinear(nn.Linear):
    def forward(self, inputs):
        return 2 * super().forward(inputs)


def widen_hidden_layer(automaton):
    with training.fork_seeded_rng(0):
        automaton.hidden_layer = nn.Linear(48, 200)
        automaton.output_layer = nn.Linear(200, 16)


def double_first_value(_module, values, *_):
    return (2 * values[0],)


MODIFICATIONS = {
    "overridden step": lambda automaton: setattr(automaton, "__class__", DampedAutomaton),
    "overridden perceive": lambda automaton: setattr(automaton, "__class__", RectifiedAutomaton),
    "patched step": lambda automaton: setattr(automaton, "step", lambda state, keys: state.roll(1, 1)),
    "layer subclass": lambda automaton: setattr(automaton.hidden_layer, "__class__", DoubledLinear),
    "patched layer": lambda automaton: setattr(automaton.output_layer, "forward", lambda hidden: hidden[..., :16]),
    "sequential layer": lambda automaton: setattr(
        automaton, "output_layer", nn.Sequential(automaton.output_layer, nn.Tanh())
    ),
    "no bias": lambda automaton: setattr(automaton.output_layer, "bias", None),
    "wider layers": widen_hidden_layer,
    "parametrized weight": lambda automaton: parametrize.register_parametrization(
        automaton.hidden_layer, "weight", nn.Tanh()
    ),
    "parametrized filters": lambda automaton: parametrize.register_parametrization(automaton, "filters", nn.Tanh()),
    "pruned weight": lambda automaton: prune.l1_unstructured(automaton.hidden_layer, "weight", 0.5),
    "forward hook": lambda automaton: automaton.hidden_layer.register_forward_hook(lambda _, __, output: -output),
    "forward pre-hook": lambda automaton: automaton.output_layer.register_forward_pre_hook(double_first_value),
    "backward hook": lambda automaton: automaton.output_layer.register_full_backward_hook(double_first_value),
    "backward pre-hook": lambda automaton: automaton.output_layer.register_full_backward_pre_hook(double_first_value),
}


@pytest.fixture
def case():
    return RolloutCase(Design(), (1, 5, 5), [STEP_COUNT])


def run_steps(automaton, state):
    for _ in range(STEP_COUNT):
        state = automaton.step(state, None)
    return state


def assert_uses_reference_step(case):
    actual = case.automaton(case.initial_state, STEP_COUNT)
    expected = run_steps(case.automaton, case.initial_state)
    assert torch.equal(actual, expected)
    (actual_gradient,) = torch.autograd.grad(actual.sum(), case.initial_state)
    (expected_gradient,) = torch.autograd.grad(expected.sum(), case.initial_state)
    assert torch.equal(actual_gradient, expected_gradient)
    for engine in ("cpu", "triton"):
        with pytest.raises(InputError, match=f"engine '{engine}' needs"):
            case.automaton(case.initial_state, STEP_COUNT, engine=engine)


@pytest.mark.parametrize("name", MODIFICATIONS)
def test_modified_automaton_uses_reference_step(case, name):
    MODIFICATIONS[name](case.automaton)
    assert_uses_reference_step(case)


def test_patched_class_uses_reference_step(case, monkeypatch):
    monkeypatch.setattr(Automaton, "perceive", lambda self, state: state.repeat(1, 1, 1, 3))
    assert_uses_reference_step(case)


def test_global_hook_uses_reference_step(case):
    with nn.modules.module.register_module_forward_hook(
        lambda module, _, output: -output if isinstance(module, nn.Linear) else None
    ):
        assert_uses_reference_step(case)


def test_fixed_filters_receive_requested_gradient():
    case = RolloutCase(Design(learned_perception=False), (1, 5, 5), [STEP_COUNT])
    case.automaton.filters.requires_grad_()
    case.automaton(case.initial_state, STEP_COUNT).sum().backward()
    assert case.automaton.filters.grad.abs().min() > 0


def test_unrelated_changes_keep_fused_engine(case):
    class LabelledAutomaton(Automaton):
        def extra_repr(self):
            return "label"

    automaton = LabelledAutomaton()
    automaton.register_forward_hook(lambda *_: None)
    automaton.hidden_layer.register_forward_hook(lambda *_: None).remove()
    assert "RolloutSegment" in automaton(case.initial_state, STEP_COUNT).grad_fn.name()


def compute_dual_tangent(function, state):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(function(forward_ad.make_dual(state, state))).tangent


TRANSFORMS = {
    "grad": lambda function, state: torch.func.grad(lambda values: function(values).sum())(state),
    "jvp": lambda function, state: torch.func.jvp(function, (state,), (state,))[1],
    "vmap": lambda function, state: torch.func.vmap(function)(torch.stack([state, -state])),
    "dual tensor": compute_dual_tangent,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transform_uses_reference_step(case, name):
    transform = TRANSFORMS[name]
    state = case.initial_state.detach()
    expected = transform(lambda values: run_steps(case.automaton, values), state)
    assert torch.equal(transform(lambda values: case.automaton(values, STEP_COUNT), state), expected)
    with pytest.raises(InputError, match="engine 'cpu' needs"):
        transform(lambda values: case.automaton(values, STEP_COUNT, engine="cpu"), state)


def test_compiled_rollout_traces_reference_step(case):
    compiled_automaton = torch.compile(case.automaton, backend="eager", fullgraph=True)
    expected = run_steps(case.automaton, case.initial_state)
    assert torch.equal(compiled_automaton(case.initial_state, STEP_COUNT), expected)


def test_fused_rollout_rejects_second_derivative(case):
    loss = case.automaton(case.initial_state, STEP_COUNT).sum()
    with pytest.raises(InputError, match="create_graph=True needs engine='plain'"):
        torch.autograd.grad(loss, case.initial_state, create_graph=True)


@pytest.mark.parametrize("error", [RuntimeError("Failed to find C compiler"), CalledProcessError(1, "gcc")])
def test_triton_that_cannot_compile_uses_reference_step(monkeypatch, error):
    triton = pytest.importorskip("triton")

    def build_driver(_config):
        raise error

    monkeypatch.setattr(type(triton.runtime.driver), "active", property(build_driver))
    monkeypatch.setattr(_selection, "_can_load_triton_driver", cache(_selection._can_load_triton_driver.__wrapped__))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    gpu_state = SimpleNamespace(is_cpu=False, is_cuda=True, device="cuda", shape=torch.Size([1, 8, 8, 16]))

    with pytest.warns(UserWarning, match="Triton cannot build its driver"):
        assert _selection.select_engine("auto", Design(), gpu_state, None) is None
    with pytest.raises(InputError, match="needs a C compiler"):
        _selection.select_engine("triton", Design(), gpu_state, None)
