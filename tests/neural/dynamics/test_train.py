import numpy as np
import pytest

from rulewright import InputError, neural
from rulewright.neural.dynamics import _stencil_fit, _task
from support.neural_models import shorten_training, simulate_diffusion


@pytest.fixture(autouse=True)
def _shorten_training(monkeypatch):
    shorten_training(monkeypatch)


def test_diffusion_between_walls_generalises_to_a_new_start(rng):
    result = neural.learn_dynamics(simulate_diffusion(rng, mode="edge"), steps=8, steps_per_frame=2)

    unseen_frames = simulate_diffusion(rng, 21, side=20, mode="edge")
    assert neural.score_forecast(result.forecaster, unseen_frames[..., None]).skill > 50
    assert result.score.horizon == 2


def test_resumed_run_matches_uninterrupted_run_in_both_stages(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(_stencil_fit, "_MAX_ITERATIONS", 2)
    monkeypatch.setattr(_stencil_fit, "_MAX_LINEAR_ITERATIONS", 2)
    monkeypatch.setattr(_task, "_SUFFICIENT_SKILL", np.inf)
    frames = simulate_diffusion(rng, side=8)
    options = {"steps": 4, "steps_per_frame": 2}
    expected = neural.learn_dynamics(frames, **options).run

    neural.learn_dynamics(frames, out=tmp_path, minutes=1e-9, **options)
    actual = neural.learn_dynamics(frames, out=tmp_path, **options).run

    assert actual.resumed_at == 1
    assert [row["loss"] for row in actual.history] == [row["loss"] for row in expected.history]
    assert len(actual.history) == 4


def test_many_channels_train_by_gradient_descent_alone(rng):
    frames = np.stack([simulate_diffusion(rng, side=14) for _ in range(12)], -1)
    result = neural.learn_dynamics(frames, steps=1, steps_per_frame=1, history=1)
    assert result.forecaster.predict(frames, 1).shape == (1, 14, 14, 12)
    assert result.forecaster.automaton.output_weight.any()


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (np.ones((9, 9, 9)), "must change over time"),
        (np.ones((5, 9, 9)), "time >= 6"),
        (np.full((9, 9, 9), np.inf), "infinity in frame 0"),
    ],
)
def test_unusable_frames_are_rejected(frames, message):
    with pytest.raises(InputError, match=message):
        neural.learn_dynamics(frames)
