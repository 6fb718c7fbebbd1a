"""Networks for rules with 3 or 4 states."""

import numpy as np
import pytest
import torch

from rulewright import InputError, life
from rulewright.life._enumeration import enumerate_blocks
from support.plots import skip_loss_curves


@pytest.mark.parametrize("net", ["mlp", "bert", "stencil"])
def test_training_on_brians_brain_ends_exact_and_rollouts_match_proof(net, rng):
    result = life.learn("Brian's Brain", net)
    assert result.proof.exact
    assert result.proof.total == 3**9
    assert str(result.proof.rule) == "/2/3"

    indices = rng.integers(3**9, size=200)
    logits = result.network.double()(torch.tensor(enumerate_blocks(3)[indices]).double())
    assert np.allclose(logits[:, 1, 1].detach(), result.proof.logits[indices], rtol=0, atol=1e-9)
    assert not life.prove(result.network, "8/2/3").exact


def test_stored_wireworld_network_is_proved_and_runs(tmp_path, rng):
    life.learn("WireWorld").run.model.save(tmp_path / "model")
    cells = rng.integers(4, size=(16, 16))
    assert np.array_equal(life.load(tmp_path / "model").predict_next_generation(cells), life.step(cells, "WireWorld"))
    assert life.load_model_rule(tmp_path / "model").rule == life.Rule.parse("WireWorld")


def test_proof_of_untrained_network_reads_back_another_table(tmp_path, monkeypatch):
    skip_loss_curves(monkeypatch)
    proof = life.learn("/2/3", steps=1, out=tmp_path).proof
    assert proof.margin < 0
    assert proof.correct + len(proof.wrong) == 3**9
    assert np.array_equal(life.step(enumerate_blocks(3), proof.rule)[:, 1, 1], proof.predicted_states)


@pytest.mark.parametrize(
    ("rule", "net", "expected_message"),
    [("/2/5", "mlp", "at most 4 states"), ("R2,C2,S6-9,B7-8", "mlp", "radius 1"), ("/2/3", "smallest", "mlp, bert")],
)
def test_unsupported_rule_is_rejected(rule, net, expected_message):
    with pytest.raises(InputError, match=expected_message):
        life.learn(rule, net)
