import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from rulewright import grow, training
from rulewright.experiments.runners.grow import draw_ladybird
from rulewright.io.model_file import ModelFile

# SOAP's first steps amplify rounding errors in a gradient's null space, so runs are compared under SGD.
SGD_LR_MULTIPLIER = 1e4
COMMAND_WITH_SGD = f"""
import torch
from rulewright import cli, training

training.Soap = lambda parameters, **_: torch.optim.SGD([dict(params=parameters, lr_multiplier={SGD_LR_MULTIPLIER})])
cli.main()
"""


def build_sgd(parameters, **_soap_options):
    return torch.optim.SGD([{"params": parameters, "lr_multiplier": SGD_LR_MULTIPLIER}])


def wait_until(condition, process):
    """Poll `condition`, and fail if `process` exits first."""
    while not condition():
        assert process.poll() is None, f"the process exited with status {process.returncode}"
        time.sleep(0.01)


@pytest.fixture
def image_path(tmp_path):
    path = tmp_path / "ladybird.png"
    draw_ladybird().save(path)
    return path


def test_grow_learns_the_image_and_writes_the_run_directory(command, image_path):
    result = command.run_json("grow", image_path, "--size=10", "--steps=250", "--out=run")

    assert result["psnr"] > 20
    assert grow.score(grow.load("run"), lasting=96).psnr == result["psnr"]
    with Image.open(result["gif"]) as animation:
        assert animation.n_frames > 50
    file_names = {path.name for path in Path("run").iterdir()}
    assert {"settings.json", "metrics.csv", "curve.png", "picture.png"} <= file_names


@pytest.mark.parametrize("name", ["truncated.png", "text.png", "missing.png", "."])
def test_unreadable_image_is_rejected_before_training(command, image_path, name):
    Path("truncated.png").write_bytes(image_path.read_bytes()[:900])
    Path("text.png").write_text("hello")

    assert name in command.run_expecting_error("grow", name, "--out", "run")
    assert not Path("run").exists()


def test_killed_run_resumes_to_the_same_model_file(command, image_path):
    arguments = ["grow", image_path, "--size=6", "--batch=2", "--steps=280"]
    checkpoint_path = Path("killed/checkpoint.safetensors")
    with subprocess.Popen([sys.executable, "-m", "rulewright", *arguments, "--out=killed"]) as process:
        # The checkpoint of step 250 is larger than that of step 0, because it includes the optimizer's state.
        wait_until(checkpoint_path.exists, process)
        initial_size = checkpoint_path.stat().st_size
        wait_until(lambda: checkpoint_path.stat().st_size != initial_size, process)
        process.kill()
    assert process.returncode == -signal.SIGKILL

    assert "Resumed from step 250" in command(*arguments, "--out=killed").stdout

    command(*arguments, "--out=uninterrupted")
    assert Path("killed/model.safetensors").read_bytes() == Path("uninterrupted/model.safetensors").read_bytes()


def test_two_processes_match_one_process_with_twice_the_batch(command, image_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_CPU", "avx2")  # This target has no bf16 kernels.
    arguments = ["grow", image_path, "--size=8", "--steps=12", "--device=cpu"]
    monkeypatch.setattr(training, "Soap", build_sgd)
    command(*arguments, "--batch=4", "--out=single")

    Path("train.py").write_text(COMMAND_WITH_SGD)
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    output = subprocess.check_output(
        [sys.executable, *torchrun, "train.py", *arguments, "--batch=2", "--out=distributed", "--json"]
    )

    assert json.loads(output)["finished"]
    expected = ModelFile.load("single").weights["automaton.second.weight"]
    actual = ModelFile.load("distributed").weights["automaton.second.weight"]
    weight_scale = np.abs(expected).max()
    assert weight_scale > 1e-3
    assert np.abs(actual - expected).max() < 1e-3 * weight_scale
