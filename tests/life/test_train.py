import numpy as np
import pytest

from rulewright import InputError, life
from rulewright.life.networks._tasks import HELD_OUT_MASK, PublishedRecipeTask
from support.life_networks import PARAMETER_COUNTS


@pytest.mark.parametrize("net", PARAMETER_COUNTS)
def test_training_on_life_ends_exact_with_expected_size(net):
    result = life.learn("B3/S23", net, seed=1)
    assert result.proof.exact
    assert str(result.proof.rule) == "B3/S23"
    assert result.parameters == PARAMETER_COUNTS[net]


@pytest.mark.parametrize("net", PARAMETER_COUNTS)
@pytest.mark.parametrize("rule", ["B01357/S2468", "B2-a/S12"])
def test_training_on_other_rules_ends_exact(net, rule):
    steps = 4 if net == "smallest" else None  # Further steps only prune a network that is already exact.
    result = life.learn(rule, net, steps=steps, seed=1)
    assert result.proof.exact
    assert str(result.proof.rule) == rule


def test_untied_pruning_reaches_23_parameters_for_life():
    result = life.learn("B3/S23", "smallest", tied=False)
    assert result.proof.exact
    assert result.parameters == 23


def test_published_recipe_ignores_held_out_neighbourhoods():
    life_rule = life.Rule.parse("B3/S23")
    altered_rule = life.Rule.from_table(life_rule.table ^ HELD_OUT_MASK)
    life_logits = life.learn(life_rule, published=True, steps=20).proof.logits
    altered_logits = life.learn(altered_rule, published=True, steps=20).proof.logits
    assert np.array_equal(life_logits, altered_logits)
    assert HELD_OUT_MASK.sum() == 64
    assert HELD_OUT_MASK[0]


def test_published_stencil_recipe_trains_on_72_grids():
    task = PublishedRecipeTask(life.load("stencil"), steps=1, seed=0)
    assert task.inputs.shape == (72, 16, 16)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"net": "cnn"}, "net must be one of mlp, bert, stencil, smallest, llm, got 'cnn'"),
        ({"net": "mlp", "mode": "grid"}, "net must be llm to use mode, got 'mlp'"),
        ({"net": "llm", "steps": 0}, "steps must be >= 1, got 0"),
        ({"net": "smallest", "published": True}, "published recipe, got 'smallest'"),
    ],
)
def test_invalid_options_are_rejected(options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        life.learn("B3/S23", **options)
