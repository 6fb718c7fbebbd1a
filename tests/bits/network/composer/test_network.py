import numpy as np
import pytest
import torch

from rulewright import InputError, bits
from rulewright.bits.network.composer._network import _select_examples
from support.bits_network import TINY_SIZES, shrink_validation_set


@pytest.fixture(scope="module")
def network():
    return bits.load()


def make_table(rule, inputs, width):
    outputs = bits.Formula.parse(rule, width, ("a", "b"))(*inputs)
    return bits.Table.of(np.vstack([inputs, outputs]).T, width)


def test_default_network_has_under_a_million_parameters(network):
    assert network.name == "composer"
    assert network.parameter_count < 1_000_000


def test_router_adds_compositions_that_regression_alone_misses(network):
    rules = ["(a ^ b) * b", "(a ^ a >> 4) * 5", "popcount(a) * b"]
    options = {"width": 16, "examples": 200, "questions": 30}
    assert all(score.model > 0.9 > 0.5 > score.untrained for score in bits.score_rules(network, rules, **options))
    assert all(score.model < 0.5 for score in bits.score_rules(network.regression, rules, use_control=False, **options))


@pytest.mark.parametrize("width", [4, 7, 32])
@pytest.mark.parametrize("row_count", [1, 2, 3, 9])
def test_tiny_tables_give_finite_confidences(network, width, row_count, rng):
    table = make_table("a + b", rng.integers(2**width, size=(2, row_count), dtype=np.uint64), width)
    answers = bits.ask(table, [[1], [2]], network)
    assert 0.5 <= answers.confidence[0] <= 1


def test_random_outputs_give_no_confident_answer(network, rng):
    table = bits.Table.of(rng.integers(2**16, size=(60, 3)), 16)
    assert not bits.ask(table, rng.integers(2**16, size=(2, 100)), network).sure.any()


def test_rare_exceptions_of_a_large_table_are_among_the_fitted_examples():
    is_exception = np.isin(np.arange(2000), [5, 700, 1999])
    assert _select_examples(is_exception, 100).tolist() == [*range(75), 700, 1999, *range(75, 98)]


def test_routing_does_not_depend_on_example_order(network, rng):
    inputs = rng.integers(2**8, size=(150, 2), dtype=np.uint64)
    outputs = (inputs[:, 0] * 5 ^ inputs[:, 1] >> 2)[None] & 255

    def route_examples(order):
        with torch.no_grad():
            tensors = [network.to_bit_tensor(values, 8) for values in (inputs[order], outputs[:, order])]
            return network.encode_examples(*tensors)[0].feature_terms

    assert route_examples(np.arange(150)) == route_examples(rng.permutation(150))


def test_training_resumes_exactly_and_leaves_the_regression_unchanged(tmp_path, monkeypatch):
    shrink_validation_set(monkeypatch)
    regression = bits.learn(minutes=0, **TINY_SIZES)
    regression.run.model.save(tmp_path / "regression.safetensors")
    config = bits.TrainingConfig(steps=3, batch_size=4)
    options = {"start": tmp_path / "regression.safetensors", "rounds": 2, "heads": 3}

    expected = bits.learn("composer", config, **options).run.model
    interrupted = bits.learn("composer", config, out=tmp_path / "run", minutes=1e-9, **options).run.model
    bits.learn("composer", config, out=tmp_path / "run", **options)

    assert expected.settings == {**TINY_SIZES, "rounds": 2, "heads": 3, "feedback": True}
    for name, weight in bits.load(tmp_path / "run").state_dict().items():
        np.testing.assert_array_equal(weight, expected.weights[name])
    for name, weight in regression.run.model.weights.items():
        np.testing.assert_array_equal(weight, expected.weights[f"regression.{name}"])
    assert not np.array_equal(*(model.weights["router.token_head.weight"] for model in (expected, interrupted)))


def test_too_many_registers_are_refused():
    with pytest.raises(InputError, match=r"rounds must be .*16"):
        bits.learn("composer", rounds=17, minutes=0)
