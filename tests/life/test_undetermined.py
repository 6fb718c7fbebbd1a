"""Networks that are trained on frames which do not determine the whole rule."""

from dataclasses import replace

import pytest

from rulewright import InputError, life
from rulewright.io.model_file import ModelFile
from support.life_patterns import make_blinker_frames
from support.plots import skip_loss_curves

# A blinker shows B0 to B3, S1 and S2.
DETERMINED_COUNT = (1 + 8 + 28 + 56) + (8 + 28)


@pytest.fixture(scope="module")
def inference():
    return life.infer(make_blinker_frames())


@pytest.mark.parametrize("net", ["mlp", "smallest"])
def test_saved_network_is_exact_only_against_explicit_rule(inference, net, tmp_path):
    result = life.learn(inference, net, steps=3 if net == "smallest" else None)
    result.run.model.save(tmp_path / "model")

    for proof in (result.proof, life.prove(tmp_path / "model")):
        assert not proof.exact
        assert proof.wrong == []
        assert proof.correct == DETERMINED_COUNT
        assert len(proof.undetermined.labels) == 12
    assert life.prove(tmp_path / "model", "B3/S2").exact
    assert life.compare([tmp_path / "model"], size=8)[1].correct == DETERMINED_COUNT


def test_resumed_run_records_cases_and_finished_run_must_match(inference, tmp_path, monkeypatch):
    skip_loss_curves(monkeypatch)
    life.learn(inference.rule, steps=1, minutes=0, out=tmp_path)
    life.learn(inference, steps=1, out=tmp_path)
    assert life.load(tmp_path).undetermined == inference.undetermined
    with pytest.raises(InputError, match="other undetermined cases"):
        life.learn(inference.rule, steps=1, out=tmp_path)


@pytest.mark.parametrize(
    "stored", [3, {"cases": ["B8"], "neighbourhoods": [512]}, {"cases": [], "neighbourhoods": [1]}]
)
def test_invalid_stored_cases_are_rejected(tmp_path, stored):
    replace(ModelFile.load("life-mlp"), settings={"rule": "B3/S23", "undetermined": stored}).save(tmp_path / "model")
    with pytest.raises(InputError, match="the setting 'undetermined'"):
        life.load(tmp_path / "model")
