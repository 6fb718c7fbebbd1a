import pytest
import torch

from rulewright import signals, training
from rulewright.signals import Medium


def test_compensating_student_beats_delayed_reference_rule():
    result = signals.learn("compensating", Medium(radius=1), steps=1)
    assert sum(parameter.numel() for parameter in result.student.parameters()) == 24
    assert result.rollout_error < result.baseline_error


@pytest.mark.parametrize("seed", [1, 2])
def test_published_method_learns_cubic_term(seed):
    # The best linear rule has an error of 0.018.
    assert signals.learn(medium=Medium(radius=1), seed=seed).held_out_error < 0.007


def test_student_trains_on_cpu_whatever_the_device(monkeypatch):
    monkeypatch.setattr(training, "choose_device", lambda *_, **__: torch.device("meta"))
    assert signals.learn(medium=Medium(radius=1), steps=1, device="cuda").student.hidden_layer.weight.is_cpu
