import numpy as np
import pytest

from rulewright.signals._stencils import Variable
from rulewright.signals._terms import Factor
from rulewright.signals.inference._noise import measure_noise
from rulewright.signals.inference._projection import SpatialProjection
from rulewright.signals.inference._weak_form import WeakForm, create_change_term
from rulewright.signals.inference._whitening import compute_whitening

WAVE = {Variable(0, "orbit", 1, centre="current"): 0.2, Variable(0, "previous", centre="current"): -1.0}
DELAYED_RINGS = {Variable(0, "mean", 3, 2, "current"): 0.4, Variable(0, "x", 1, 2): 0.3}


@pytest.mark.parametrize("is_periodic", [False, True])
@pytest.mark.parametrize("coefficients", [WAVE, DELAYED_RINGS], ids=["wave", "delayed rings"])
def test_whitened_residual_of_pure_noise_has_unit_variance(coefficients, is_periodic, monkeypatch):
    monkeypatch.setattr("rulewright.signals.inference._projection._MIN_POWER", 0)  # Selects rows regardless of noise.
    monkeypatch.setattr("rulewright.signals.inference._weak_form._ROW_COUNTS", (10**6,) * 3)
    frames = np.random.default_rng(0).standard_normal((40, 1, 26, 26))
    if is_periodic:
        frames = np.pad(frames, ((0, 0), (0, 0), (3, 3), (3, 3)), "wrap")
    projection = SpatialProjection(
        frames, np.ones(frames[:, 0].shape, bool), measure_noise(frames)._replace(sigmas=np.ones(1)), 3, is_periodic
    )
    form = WeakForm(projection, channel=0, first_tick=6)

    equation = {(Factor(variable),): coefficient for variable, coefficient in coefficients.items()}
    prediction = sum(coefficient * form.get_column(term) for term, coefficient in equation.items())
    residuals = compute_whitening(form, equation).whiten_columns(form.get_column(create_change_term(0)) - prediction)
    assert residuals.var() == pytest.approx(1, abs=0.04)
