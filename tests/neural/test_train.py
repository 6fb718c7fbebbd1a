import numpy as np
import pytest
import torch

from rulewright import InputError, neural, training
from rulewright.neural import Automaton, Design
from support.plots import skip_loss_curves

CONFIG = Design(8, 16, fire_rate=0.8)


class ScaledAutomaton(Automaton):
    def __init__(self, config):
        super().__init__(config)
        self.gain = torch.nn.Parameter(torch.ones(()))

    def perceive(self, state):
        return self.gain * super().perceive(state).tanh()


def sample_batch(batch_size, generator):
    states = torch.zeros(batch_size, 6, 6, 8)
    states[..., 0] = torch.rand(batch_size, 6, 6, generator=generator)
    return states, states[..., 0].clone()


def compute_copy_loss(states, targets):
    return (states[..., 1] - targets).square()


def train_copy_task(automaton=CONFIG, batches=sample_batch, **options):
    return neural.learn(automaton, batches, compute_copy_loss, **{"rollout": (2, 3), "batch": 2} | options)


@pytest.fixture(autouse=True)
def _skip_plots(monkeypatch):
    skip_loss_curves(monkeypatch)


def test_loss_decreases_and_model_loads(tmp_path):
    states, targets = sample_batch(16, torch.Generator().manual_seed(0))
    result = train_copy_task(
        batches=(states.double().numpy(), targets.numpy()), steps=80, learning_rate=0.02, out=tmp_path
    )

    keys = torch.arange(16)
    final_states = neural.load(tmp_path)(states, 3, keys)
    assert torch.equal(final_states, result.automaton(states, 3, keys))
    assert compute_copy_loss(final_states, targets).mean() < 0.2 * compute_copy_loss(states, targets).mean()


def test_resumed_run_with_pool_matches_uninterrupted_run(tmp_path, monkeypatch):
    monkeypatch.setattr("rulewright.neural._task._CHECKPOINT_INTERVAL", 2)
    expected = train_copy_task(steps=6, pool=4)
    assert train_copy_task(steps=6, pool=4, out=tmp_path, minutes=1e-9).run.step == 1

    actual = train_copy_task(steps=6, pool=4, out=tmp_path)

    assert actual.run.resumed_at == 1
    assert training.hash_weights(actual.automaton) == training.hash_weights(expected.automaton)
    assert training.hash_weights(actual.automaton) != training.hash_weights(train_copy_task(steps=6).automaton)


def test_custom_rule_loads_only_with_its_class(tmp_path):
    result = train_copy_task(ScaledAutomaton(CONFIG), steps=3, out=tmp_path)

    loaded = neural.load(tmp_path, automaton=ScaledAutomaton)

    assert type(loaded) is ScaledAutomaton
    assert loaded.gain == result.automaton.gain != 1
    for load_model in (neural.load, neural.load_stored):
        with pytest.raises(InputError, match=r"custom rule \('ScaledAutomaton'\)"):
            load_model(tmp_path)


def test_patched_instance_counts_as_a_custom_rule():
    automaton = Automaton(CONFIG)
    automaton.perceive = lambda state: state.repeat(1, 1, 1, 3)
    assert train_copy_task(automaton, steps=1).run.model.settings["custom_rule"] == "Automaton"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batches": iter([])}, "batches must be a pair"),
        ({"batches": (np.zeros((2, 6, 6, 3)), np.zeros(2))}, r"state must have .* 8\)"),
        ({"batches": (np.zeros((2, 6, 6, 8)), np.zeros(3))}, r"targets must have shape \(2, ...\)"),
        ({"rollout": (3, 2)}, "rollout must be an integer >= 3"),
        ({"pool": 1}, "pool must be an integer >= 2"),
    ],
)
def test_invalid_arguments_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        train_copy_task(**options)
