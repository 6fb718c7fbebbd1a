import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from rulewright import signals
from rulewright.signals import Medium
from support.fields import simulate_diffusion


def test_run_writes_each_output_format(command):
    arguments = ("signals", "run", "--delay", 1, "--radius", 3, "--ticks", 20, "--start", "pulse")
    for file_name in ("run.gif", "run.png", "run.npy", "run.csv"):
        result = command.run_json(*arguments, "--out", file_name)
        assert result["active"] == {"instant": 517, "delayed": 293}

    assert Image.open("run.gif").n_frames == 21
    assert np.allclose(np.load("run.npy"), signals.roll_out(signals.pulse(), 20, Medium()), atol=1e-5)
    rows = list(csv.DictReader(Path("run.csv").read_text().splitlines()))
    assert rows[10]["delayed active"] == "193"
    assert "--force" in command.run_expecting_error(*arguments, "--out", "run.gif")


def test_run_reads_initial_state_from_array_or_image(command):
    np.save("start.npy", signals.pulse().astype(int))
    Image.fromarray(signals.pulse() == 0).save("dark-on-light.png")
    Image.fromarray(signals.pulse() == 1).save("light-on-dark.png")
    for file_name in ("start.npy", "dark-on-light.png", "light-on-dark.png"):
        result = command.run_json("signals", "run", "--start", file_name)
        assert result["active"]["delayed"] == 633


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--delay -1", "delay must be an integer in [0, 10,000], got -1"),
        ("--radius 0", "radius must be an integer in [1, 512], got 0"),
        ("--radius 24", "height and width must be >= 49 for radius=24"),
        ("--size 9000 --delay 99", "history must take at most 8 GB"),
        ("--out run.txt", "must end in"),
        ("--model life-mlp", "not a signals model"),
    ],
)
def test_run_rejects_invalid_options(command, options, expected_message):
    assert expected_message in command.run_expecting_error("signals", "run", *options.split())


def test_published_student_approximates_reference_rule(command):
    training_result = command.run_json("signals", "train", "--out", "student")
    assert training_result["held_out_error"] < 0.01
    assert all(abs(row["reference"] - row["student"]) < 0.02 for row in training_result["table"])

    run_result = command.run_json("signals", "run", "--model", "student")
    assert run_result["active"]["delayed"] == pytest.approx(633, rel=0.25)


def test_fit_recovers_medium_from_noisy_mid_run_frames(command, rng):
    def apply_tanh_rule(state, neighbour_mean):
        return 0.3 * (np.tanh(2 * neighbour_mean) - state)

    frames = signals.roll_out(signals.islands(), 45, Medium(radius=4, delay=2), apply_tanh_rule)[11:]
    np.save("frames.npy", frames + rng.normal(0, 0.01, np.shape(frames)))

    result = command.run_json("signals", "fit", "frames.npy", "--most-radius", 5, "--most-delay", 3, "--out", "model")
    assert (result["radius"], result["delay"], result["schedule"]) == (4, 2, "unseen")
    assert result["forecast_error"] < result["unchanged_error"] / 2
    assert command.run_json("signals", "run", "--model", "model")["delay"] == 2


def test_fitted_model_continues_tiff_stack_in_its_units(command):
    frames = 300 + 20 * simulate_diffusion(mode="constant", outside_value=0.5)
    tifffile.imwrite("stack.tif", frames[:16].astype(np.float32))
    result = command.run_json("signals", "fit", "stack.tif", "--out", "model", "--plot", "fit.png")
    assert (result["radius"], result["delay"], result["boundary"], result["status"]) == (1, 0, "fixed", "accepted")
    assert Image.open("fit.png").width > 1000

    command.run_json("signals", "run", "--model", "model", "--start", "stack.tif", "--ticks", 8, "--out", "run.npy")
    np.testing.assert_allclose(np.load("run.npy"), frames[15:], atol=1e-3)
    assert 280 < command.run_json("signals", "run", "--model", "model", "--out", "run.png")["mean"]["delayed"] < 320
    assert "radius must be 1" in command.run_expecting_error("signals", "run", "--model", "model", "--radius", 2)
    assert "only `signals run`" in command.run_expecting_error("signals", "sweep", "--model", "model")


def test_fit_exits_with_status_1_on_pure_noise(command, rng):
    np.save("noise.npy", rng.uniform(-1, 1, (20, 16, 16)))
    result = command.run_json(
        "signals", "fit", "noise.npy", "--most-radius", 2, "--most-delay", 1, "--out", "model", status=1
    )
    assert result["failures"] and not Path("model").exists()
    assert result["explained"] < 0.1


@pytest.mark.parametrize(
    ("frames", "expected_message"),
    [
        (np.zeros((48, 48)), "frames must have shape (time, height, width), got (48, 48)"),
        (np.zeros((3, 48, 48)), "frame count must be >= 8, got 3"),
        (np.zeros((20, 48, 48)), "frames must change over time"),
        (np.full((20, 48, 48), np.nan), "got NaN at index (0, 0, 0)"),
        (np.zeros((20, 4, 48)), "height and width must be >= 5, got 4 × 48"),
        (np.zeros((20, 8, 8, 4)), "channel count must be <= 3, got 4"),
    ],
)
def test_fit_rejects_invalid_frames(command, frames, expected_message):
    np.save("frames.npy", frames)
    assert expected_message in command.run_expecting_error("signals", "fit", "frames.npy")


def test_sweep_writes_csv_and_plot(command):
    result = command.run_json("signals", "sweep", "--radii", "1,3", "--delays", "0-2")
    assert len(result["rows"]) == 6
    assert Path("sweep.csv").read_text().startswith("radius,delay,speed\n1,0,0.18")
    assert Image.open("sweep.png").width > 100
