"""Snapshots of the released `--json` keys of `rulewright signals`."""

import numpy as np

from rulewright import signals
from support.json_schema import describe_json

MEDIUM_SCHEMA = {"radius": "int", "delay": "int", "expanding": "bool"}


def test_run_json_matches_snapshot(command):
    assert describe_json(command.run_json("signals", "run", "--ticks", 1)) == {
        **MEDIUM_SCHEMA,
        "tick": "int",
        "mean": {"instant": "float", "delayed": "float"},
        "active": {"instant": "int", "delayed": "int"},
        "difference": "float",
        "active_radius": "int",
        "sources": {"1": "int", "2": "int", "3": "int"},
    }


def test_train_json_matches_snapshot(command):
    assert describe_json(command.run_json("signals", "train", "--radius", 1, "--steps", 1)) == {
        "parameters": "int",
        "held_out_error": "float",
        "rollout_error": "float",
        "baseline_error": "NoneType",
        "table": [{"s": "float", "m": "float", "reference": "float", "student": "float"}],
        "steps": "int",
        "finished": "bool",
    }


def test_fit_json_matches_snapshot(command):
    # A short run of a uniform field leaves both alternative and untested media.
    np.save("frames.npy", signals.roll_out(np.full((8, 8), 0.1), 8, signals.Medium(radius=2, delay=0)))
    assert describe_json(command.run_json("signals", "fit", "frames.npy", "--most-delay", 2, status=1)) == {
        "radius": "int",
        "delay": "int",
        "boundary": "str",
        "status": "str",
        "failures": ["str"],
        "channels": [{"radius": "int", "delay": "int", "offset": "float"}],
        "time_axis": "int",
        "residual_ratio": "float",
        "rule": "str",
        "rivals": [MEDIUM_SCHEMA],
        "untested": [MEDIUM_SCHEMA],
        "schedule": "str",
        "noise": "float",
        "explained": "float",
        "forecast_frames": "int",
        "forecast_error": "float",
        "unchanged_error": "float",
    }


def test_sweep_json_matches_snapshot(command):
    assert describe_json(command.run_json("signals", "sweep", "--radii", 1, "--delays", 0)) == {
        "rows": [{"radius": "int", "delay": "int", "speed": "float"}],
        "csv": "str",
        "plot": "str",
    }
