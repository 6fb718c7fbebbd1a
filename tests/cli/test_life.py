from pathlib import Path

import numpy as np
from PIL import Image

from rulewright import life
from rulewright.io.model_file import ModelFile
from support.life_networks import save_tiny_language_model
from support.life_patterns import make_blinker_frames
from support.plots import skip_loss_curves

R_PENTOMINO = Path(__file__).parents[2] / "examples" / "r-pentomino.rle"
GLIDER_RLE = "bo$2bo$3o!"


def save_perturbed_model(bias_offset):
    """Save the bundled MLP with `bias_offset` added to every logit, and return the path."""
    path = "perturbed.safetensors"
    model_file = ModelFile.load("life-mlp")
    model_file.weights["layers.4.bias"][1] += bias_offset
    model_file.save(path)
    return path


def test_learn_prove_and_run_life(command):
    training = command.run_json("life", "learn", "B3/S23", "--out", "life")
    expected = {"exact": True, "correct": 512, "total": 512, "parameters": 1442, "rule": "B3/S23"}
    assert training.items() >= expected.items()
    assert command.run_json("life", "prove", "life")["margin"] > 0.9

    run = command.run_json("life", "run", R_PENTOMINO, "-g", 1103, "--model", "life", "--out", "run.gif")
    assert run.items() >= {"population": 116, "generation": 1103, "rule": "B3/S23"}.items()
    with Image.open("run.gif") as animation:
        animation.seek(animation.n_frames - 1)
        last_frame = np.asarray(animation.convert("L"))
    assert (last_frame > 128).sum() == (116 - 6 * 5) * 4**2  # Six gliders have left the viewport.


def test_prove_lists_wrong_neighbourhoods_and_exits_1(command):
    model = save_perturbed_model(50)
    proof = command.run_json("life", "prove", model, status=1)
    assert not proof["exact"]
    assert proof["correct"] + len(proof["wrong"]) == 512
    assert proof["wrong"][0]["cells"] in command("life", "prove", model, status=1).stdout


def test_prove_checks_against_rule_option(command):
    proof = command.run_json("life", "prove", "mlp", "--rule", "B36/S23", status=1)
    assert proof["correct"] == 512 - 28  # B6 has 28 neighbourhoods.


def test_run_uses_rule_of_weights_rather_than_metadata(command):
    arguments = ("life", "run", R_PENTOMINO, "-g", 1, "--model")
    assert command.run_json(*arguments, save_perturbed_model(0))["rule"] == "B3/S23"
    result = command(*arguments, save_perturbed_model(-1e6))
    assert "0 cells" in result.stdout
    assert "does not implement its target rule B3/S23" in result.stderr


def test_nan_weights_are_rejected(command):
    model = save_perturbed_model(np.nan)
    assert "must be finite" in command.run_expecting_error("life", "run", R_PENTOMINO, "-g", 1, "--model", model)
    assert "must be finite" in command.run_expecting_error("life", "prove", model)


def test_zero_logits_define_no_rule(command):
    model_file = ModelFile.load("life-llm-table")
    model_file.weights["logits"][:3] = 0
    model_file.save("undecided")
    error = command.run_expecting_error("life", "run", R_PENTOMINO, "-g", 1, "--model", "undecided")
    assert "does not define a rule" in error
    assert command.run_json("life", "prove", "undecided", status=1)["correct"] == 509


def test_infer_and_learn_recover_rule_from_frames(command, rng, monkeypatch):
    skip_loss_curves(monkeypatch)
    np.save("frames.npy", life.soup_frames(rng, "B36/S125"))
    expected = {"rule": "B36/S125", "unseen": 0, "contradictions": 0}
    inference = command.run_json("life", "infer", "frames.npy")
    assert inference.items() >= expected.items()
    training = command.run_json("life", "learn", "frames.npy", "--net", "smallest", "--steps", 3, "--out", "model")
    assert training.items() >= expected.items()


def test_undetermined_cases_are_reported_with_exit_1(command, monkeypatch):
    skip_loss_curves(monkeypatch)
    np.save("blinker.npy", make_blinker_frames())
    for arguments in (
        ("infer", "blinker.npy"),
        ("learn", "blinker.npy", "--out", "model"),
        ("prove", "model"),
        ("run", R_PENTOMINO, "-g", 4, "--model", "model"),
    ):
        output = command("life", *arguments, status=1).stdout
        assert "B4 B5 B6 B7 B8 S0 S3 S4 S5 S6 S7 S8" in output
        assert "Exact" not in output
        assert command.run_json("life", *arguments, status=1)["unseen"] == 12
    assert command.run_json("life", "prove", "model", "--rule", "B3/S2")["exact"]


def test_infer_reports_majority_rule_of_noisy_frames_and_exits_1(command, rng):
    frames = life.soup_frames(rng, "B36/S125")
    np.save("noisy.npy", frames ^ life.make_soup(rng, frames.shape, 0.01))
    assert command.run_json("life", "infer", "noisy.npy", status=1)["rule"] == "B36/S125"


def test_compare_lists_model_between_baselines(command):
    rows = command.run_json("life", "compare", "mlp")["rungs"]
    assert [row["name"] for row in rows] == ["lookup", "mlp", "compiled"]


def test_commands_accept_language_model(command, tmp_path, monkeypatch):
    skip_loss_curves(monkeypatch)
    base = save_tiny_language_model(tmp_path / "base")
    learn_arguments = ("life", "learn", "B3/S23", "--net", "llm", "--base", base)

    untuned = command.run_json(*learn_arguments, "--untuned", "--out", "untuned", status=1)
    assert untuned["rule"] != "B3/S23"
    assert command.run_json("life", "prove", "untuned", status=1)["rule"] == untuned["rule"]

    assert command.run_json(*learn_arguments, "--mode", "grid", "--no-rules", "--out", "tuned")["exact"]
    Path("glider.rle").write_text(GLIDER_RLE)
    assert command.run_json("life", "run", "glider.rle", "-g", 40, "--model", "tuned")["population"] == 5

    unprovable_options = ("--mode", "published-grid", "--steps", 2, "--out", "unprovable")
    assert command.run_json(*learn_arguments, *unprovable_options, status=1)["wrong_cells"] > 0
    assert "can't be proved" in command.run_expecting_error("life", "prove", "unprovable")

    comparison = command.run_json("life", "compare", "tuned", "unprovable", "--size", 8)
    rows = {row["name"]: row for row in comparison["rungs"]}
    assert rows["tuned"]["correct"] == 512
    assert rows["tuned"]["glider"] is True
    assert rows["unprovable"]["correct"] is None
