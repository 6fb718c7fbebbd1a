import numpy as np
import pytest
from PIL import Image

from rulewright import neural
from support.json_schema import describe_json
from support.neural_models import (
    build_forecaster_file,
    build_segmenter_file,
    draw_squares,
    shorten_training,
    simulate_diffusion,
    write_segmentation_data,
)

RUN_KEYS = {"task": "str", "parameters": "int", "steps": "int", "finished": "bool", "gif": "str"}


@pytest.fixture(autouse=True)
def _shorten_training(monkeypatch):
    shorten_training(monkeypatch)


def test_dynamics_continue_in_the_units_of_the_data(command, rng):
    frames = simulate_diffusion(rng)
    np.save("frames.npy", np.moveaxis(frames, 0, -1))
    np.save("start.npy", frames[0])

    result = command.run_json(
        "neural", "train", "frames.npy", "--time-axis=-1", "--steps=5", "--steps-per-frame=2", "--out=run"
    )
    output = command.run_json("neural", "run", "start.npy", "--model=run", "--frames=3", "--out=next.npy")

    assert np.allclose(np.load("next.npy"), frames[1:4], atol=0.5)
    assert output == {"files": ["next.npy"], "frames": 3, "warnings": []}
    assert Image.open(result["gif"]).n_frames > 5
    assert describe_json(result) == RUN_KEYS | {
        "error": "float",
        "horizon": "int",
        "skill": "float",
        "bounded": "bool",
        "baselines": {"persistence": {"error": "float"}},
        "history": "int",
        "boundaries": ["str"],
        "steps_per_frame": "int",
    }


def test_segmentation_writes_masks_in_the_training_colours(command, rng, tmp_path):
    images, masks = draw_squares(rng)
    colour_masks = masks[..., None] * np.array([200, 0, 50], np.uint8)
    write_segmentation_data(tmp_path / "data", images, colour_masks)

    result = command.run_json("neural", "train", "data", "--steps=40", "--batch=1", "--out=run")
    command("neural", "run", "data/images", "--model=run", "--out=predicted")

    assert np.mean(np.asarray(Image.open("predicted/3.png")) == colour_masks[3]) > 0.95
    assert "already exists" in command.run_expecting_error(
        "neural", "run", "data/images", "--model=run", "--out=predicted"
    )
    assert describe_json(result) == RUN_KEYS | {
        "dice": "float",
        "dice_by_class": ["float"],
        "classes": ["str"],
        "images": "int",
        "baselines": {"unet": {"dice": "float", "parameters": "int"}},
        "downscale": "int",
    }


@pytest.mark.parametrize(("gain", "mean", "warning"), [(5, 3, "diverged"), (0.02, 300, "far outside the range")])
def test_unreliable_forecast_exits_with_status_1(command, rng, gain, mean, warning):
    build_forecaster_file(gain=gain).save("model.safetensors")
    np.save("start.npy", rng.normal(mean, 1, (9, 9, 2)))

    result = command("neural", "run", "start.npy", "--model=model.safetensors", "--out=next.npy", status=1)

    assert warning in result.stdout
    assert np.isfinite(np.load("next.npy")).all()


def test_model_from_learn_runs_on_a_state(command, rng):
    states = rng.random((2, 6, 6, 8), np.float32)
    neural.learn(neural.Design(8, 16), (states, states), lambda final, _: final.square(), steps=2, out="run")
    np.save("state.npy", states[0])

    command("neural", "run", "state.npy", "--model=run", "--frames=2", "--out=next.npy")

    assert np.array_equal(np.load("next.npy")[1], neural.load_stored("run").automaton(states[:1], 2)[0])


@pytest.mark.parametrize(
    ("command_line", "message"),
    [
        ("train image.png --binary --out run", "--binary does not apply"),
        ("train image.png --out run", "image.png: frames must have time >= 6"),
        ("run image.png --model model.safetensors --out image.png --force", "both an input and the output"),
        ("run image.png --model model.safetensors --out mask.txt", "must end in one of .png, .npy, .gif"),
        ("run image.png --model ring-mnist --out mask.png", "is not a neural model"),
    ],
)
def test_invalid_input_is_rejected(command, command_line, message):
    build_segmenter_file().save("model.safetensors")
    Image.new("L", (9, 9)).save("image.png")
    assert message in command.run_expecting_error("neural", *command_line.split())
