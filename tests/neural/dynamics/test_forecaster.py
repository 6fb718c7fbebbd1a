from dataclasses import replace

import numpy as np
import pytest

from rulewright import InputError
from rulewright.neural import Forecaster
from support.neural_models import build_forecaster_file


def test_output_has_the_axes_of_the_input(rng):
    model = Forecaster(build_forecaster_file())
    frames = rng.normal(3, 2, (4, 9, 11, 2))
    expected = model.predict(frames, 3)

    assert expected.shape == (3, 9, 11, 2)
    assert np.array_equal(model.predict(frames[-1], 3), expected)
    assert np.array_equal(model.predict(np.moveaxis(frames, -1, 1), 3), np.moveaxis(expected, -1, 1))
    assert np.array_equal(model.predict(expected[0], 2), expected[1:])
    assert Forecaster(build_forecaster_file(channel_count=1)).predict(frames[..., 0], 2).shape == (2, 9, 11)


def test_periodic_axis_commutes_with_a_shift(rng):
    model = Forecaster(build_forecaster_file())
    frame = rng.normal(3, 2, (9, 11, 2))
    assert np.allclose(model.predict(np.roll(frame, 4, 0), 2), np.roll(model.predict(frame, 2), 4, 1))


@pytest.mark.parametrize(
    ("options", "frames", "message"),
    [
        ({}, np.zeros((9, 9, 3)), r"shape \(\[time,\] height, width, 2\)"),
        ({"channel_count": 1}, np.zeros((9, 9, 3)), r"height, width, 1\)"),
        ({}, np.full((9, 9, 2), np.nan), "must be finite"),
        ({"history": 2}, np.zeros((9, 9, 2)), "at least 2 frames"),
    ],
)
def test_invalid_input_is_rejected(options, frames, message):
    with pytest.raises(InputError, match=message):
        Forecaster(build_forecaster_file(**options)).predict(frames, 1)


@pytest.mark.parametrize("changes", [{"extra": 1}, {"scales": [1.0]}, {"boundaries": 3}, {"copy_stride": 9}])
def test_invalid_settings_are_rejected(changes):
    model_file = build_forecaster_file()
    with pytest.raises(InputError):
        Forecaster(replace(model_file, settings=model_file.settings | changes))
