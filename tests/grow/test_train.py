import json

from safetensors.numpy import load_file

from rulewright import grow, training
from rulewright.experiments.runners.grow import draw_ladybird
from rulewright.grow._stored import ALPHA_CHANNEL
from rulewright.grow._task import GrowthTask


def test_run_keeps_the_last_checkpoint_if_the_automaton_dies_out(tmp_path, monkeypatch):
    model = grow.GrowingAutomaton(grow.read_target_image(draw_ladybird(), size=8))
    task = GrowthTask(model, steps=15, batch_size=2)
    task.checkpoint_every = 5
    original_run_step = GrowthTask.run_step

    def run_step_with_fault(self, step, generator):
        if step == 12:
            model.automaton.output_layer.bias.data[ALPHA_CHANNEL] = -3
        return original_run_step(self, step, generator)

    monkeypatch.setattr(GrowthTask, "run_step", run_step_with_fault)

    run = training.train(task, training.RunOptions(out=tmp_path))

    assert run.step == 10
    assert not run.finished
    assert "died out" in run.failure
    assert grow.load(tmp_path).grow(steps=16)[..., ALPHA_CHANNEL].any()


def test_run_directory_matches_the_released_schema(tmp_path):
    run = grow.learn(draw_ladybird(), size=4, steps=1, batch=1, out=tmp_path).run

    settings = json.loads((tmp_path / "settings.json").read_text())
    assert settings.keys() == {"format_version", "seed", "picture", "steps", "batch"}
    assert list(run.history[-1]) == ["step", "seconds", "loss", "psnr", "cells at step 16"]
    tensor_names = load_file(tmp_path / "checkpoint.safetensors").keys()
    assert {name.partition(".")[0] for name in tensor_names} == {"organism", "optimiser", "pool"}
    assert {"organism.picture", "pool.states", "pool.ages"} <= tensor_names
