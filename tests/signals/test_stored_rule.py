"""A snapshot of the stored form of fitted rules, which later releases must still read."""

import copy

import numpy as np
import pytest

from rulewright import InputError, signals
from rulewright.io.model_file import ModelFile
from rulewright.signals._stored_rule import serialize_stencil_rule

LAPLACIAN_FACTOR = {
    "channel": 0,
    "shape": "orbit",
    "radius": 1,
    "delay": 0,
    "centre": "current",
    "minor_offset": 0,
    "function": "power",
    "parameter": 1,
}
SETTINGS = {
    "medium": {"radius": 1, "delay": 0, "expanding": False},
    "equations": [[[LAPLACIAN_FACTOR]]],
    "channels": [{"offset": 300, "scale": 20, "minimum": 280, "background": 300, "maximum": 320, "upper_limit": 1}],
    "edges": [{"mode": "constant", "values": [0.5], "width": 1}, *[{"mode": "edge", "values": [], "width": 1}] * 3],
}


@pytest.fixture
def load_settings(tmp_path):
    def save_and_load(settings, coefficient=0.1):
        ModelFile("signals/stencil", settings, {"coefficients": np.array([coefficient])}).save(tmp_path / "model")
        return signals.load(tmp_path / "model")

    return save_and_load


def test_stored_rule_runs_in_its_units_and_is_saved_unchanged(load_settings, tmp_path):
    rule, medium = load_settings(SETTINGS)
    pair = signals.Pair(np.full((4, 4), 300), medium, rule)
    pair.advance()
    assert pair.delayed.values[:, 0] == pytest.approx([301, 300, 300, 300])

    serialize_stencil_rule(rule, medium).save(tmp_path / "copy")
    assert ModelFile.load(tmp_path / "copy").settings == SETTINGS


def test_generated_start_has_recorded_range_and_held_values(load_settings):
    edges = [{"mode": "held", "values": [-0.5], "width": 1}, *SETTINGS["edges"][1:]]
    start = signals.convert_pattern(signals.pulse(5, 0), load_settings(SETTINGS | {"edges": edges}).rule)
    assert start[:, 2, 0].tolist() == [290, 300, 320, 300, 300]


def test_unstable_rule_reports_divergence(load_settings):
    rule, medium = load_settings(SETTINGS, coefficient=-5)
    with pytest.raises(InputError, match="diverges at tick"):
        signals.Pair(np.full((4, 4), 290), medium, rule).advance(100)


@pytest.mark.parametrize(
    ("key", "value", "expected_message"),
    [("shape", "star", "shape must be one of"), ("channel", 1, "channel must be"), ("radius", 99, "radius must be")],
)
def test_invalid_factor_is_rejected(load_settings, key, value, expected_message):
    settings = copy.deepcopy(SETTINGS)
    settings["equations"][0][0][0][key] = value
    with pytest.raises(InputError, match=expected_message):
        load_settings(settings)


def test_missing_settings_are_rejected(load_settings):
    with pytest.raises(InputError, match="missing or malformed"):
        load_settings({"channels": SETTINGS["channels"]})
