"""Identifying a partial differential equation with PySINDy, and forecasting with it, on a periodic grid."""

import time
import warnings
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pysindy
from numpy.typing import NDArray
from scipy import ndimage

Array = NDArray[np.float64]

_THRESHOLDS = (0.001, 0.01)
_SMOOTHING_SIGMAS = (0, 1, 2)  # Of a Gaussian filter of the training frames, in cells and ticks.
_INITIAL_SMOOTHING_SIGMAS = (0, 0.5, 0.8, 1.2)  # Of a Gaussian filter of the forecast's initial state, in cells.
_WEAK_DOMAIN_COUNT = 200
_CONTINUOUS_SUBSTEP_COUNT = 4


class Outcome(NamedTuple):
    """The error of a forecast, the settings that gave it, and the time of their `fit` call alone."""

    error: float
    seconds: float
    settings: str


def find_best_forecast(training_frames: Array, expected: Array) -> Outcome:
    """Try the strong and the weak form with several settings, and return the one whose forecast is best.

    This favours PySINDy: the settings are chosen on `expected`, and the other attempts are not timed.

    Args:
        training_frames: Shape (frame_count, height, width), with values of order 1.
        expected: The noise-free frames that follow them.
    """
    outcomes = []
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for settings, model, seconds, substep_count in _fit_models(training_frames):
            equation = dict(zip(model.get_feature_names(), model.coefficients()[0], strict=True))
            for sigma in _INITIAL_SMOOTHING_SIGMAS:
                state = ndimage.gaussian_filter(training_frames[-1], sigma, mode="wrap")
                forecast = _integrate_equation(equation, state, len(expected), substep_count)
                error = np.nan_to_num(np.sqrt(np.square(forecast - expected).mean()), nan=np.inf)
                outcomes.append(Outcome(float(error), seconds, f"{settings}, initial smoothing {sigma}"))
    return min(outcomes)


def _fit_models(frames: Array) -> Iterator[tuple[str, Any, float, int]]:
    """Yield the settings, the fitted model, the seconds, and the number of Euler steps per tick that suits it."""
    for sigma, threshold in product(_SMOOTHING_SIGMAS, _THRESHOLDS):
        start_time = time.process_time()
        model = _fit_strong_form(frames, sigma, threshold)
        yield f"strong form, smoothing {sigma}, threshold {threshold}", model, time.process_time() - start_time, 1
    for threshold in _THRESHOLDS:
        start_time = time.process_time()
        model = _fit_weak_form(frames, threshold)
        yield f"weak form, threshold {threshold}", model, time.process_time() - start_time, _CONTINUOUS_SUBSTEP_COUNT


def _fit_strong_form(frames: Array, sigma: int, threshold: float) -> Any:
    """Regress the forward difference in time, which makes the simulators' equations exactly representable."""
    smoothed = ndimage.gaussian_filter(frames, sigma, mode="wrap", truncate=2)[2 * sigma : len(frames) - 2 * sigma]
    values = np.moveaxis(smoothed, 0, -1)[..., None]  # (height, width, frame_count, 1)
    library = pysindy.PDELibrary(
        spatial_grid=np.moveaxis(np.indices(frames.shape[1:], float), 0, -1),
        diff_kwargs={"is_uniform": True, "periodic": True},
        **_create_library_options(),
    )
    model = pysindy.SINDy(pysindy.STLSQ(threshold, alpha=1e-9), library)
    return model.fit(values[:, :, :-1], t=1.0, x_dot=np.diff(values, axis=2), feature_names=["u"])


def _fit_weak_form(frames: Array, threshold: float) -> Any:
    values = np.moveaxis(frames, 0, -1)[..., None]
    np.random.seed(0)  # PySINDy draws the domains from the global generator.
    library = pysindy.WeakPDELibrary(
        spatiotemporal_grid=np.moveaxis(np.indices(values.shape[:-1], float), 0, -1),
        K=_WEAK_DOMAIN_COUNT,
        H_xt=[6, 6, 6],
        **_create_library_options(),
    )
    return pysindy.SINDy(pysindy.STLSQ(threshold, alpha=1e-9), library).fit(values, t=1.0, feature_names=["u"])


def _create_library_options() -> dict[str, Any]:
    return {
        "function_library": pysindy.PolynomialLibrary(3, include_bias=False),
        "derivative_order": 2,
        "include_bias": True,
        "include_interaction": False,
    }


def _integrate_equation(equation: dict[str, float], state: Array, tick_count: int, substep_count: int) -> Array:
    frames = []
    for _ in range(tick_count):
        for _ in range(substep_count):
            changes = [
                coefficient * _evaluate_feature(name, state) for name, coefficient in equation.items() if coefficient
            ]
            state = state + sum(changes) / substep_count
        frames.append(state)
    return np.array(frames)


def _evaluate_feature(name: str, state: Array) -> Array:
    """Evaluate a feature such as "1", "u^2" or "u_12" by central differences."""
    if name == "1":
        return np.ones_like(state)
    if not name.startswith("u_"):
        return state ** int(name.partition("^")[2] or 1)
    for axis in range(2):
        if order := name.count(str(axis + 1)):
            state = ndimage.correlate1d(state, (-0.5, 0, 0.5) if order == 1 else (1, -2, 1), axis, mode="wrap")
    return state
