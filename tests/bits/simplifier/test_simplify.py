import random
from itertools import product

import pytest

from rulewright import bits
from rulewright.bits.formulas import parse_expression
from rulewright.bits.simplifier import _simplify, count_operators
from rulewright.bits.simplifier._prover import CheckResult
from rulewright.experiments.runners.mba_suite import FAMILIES, generate_cases

TRIGGER = 0x1234_5678_9ABC_DEF1


@pytest.fixture
def undecided_solver(monkeypatch):
    monkeypatch.setattr(_simplify, "compare_with_solver", lambda *_: CheckResult("unknown"))


@pytest.mark.parametrize(
    ("text", "expected", "expected_proof"),
    [
        ("(x ^ y) + 2*(x & y) - (x | ~y) + ~y + (x & y)", "x + y", "algebra"),
        ("(x & y) * (x | y) + (x & ~y) * (~x & y)", "x * y", "algebra"),
        ("(x ^ 0x1234) + 2 * (x & 0x1234)", "x + 0x1234", "algebra"),
        ("(x & 0xf0) + (x & 0x0f)", "x & 0xff", "algebra"),
        ("(1 << 63) * x * x + ((1 << 63) + 1) * x", "x", "algebra"),
        ("(unsigned int)((a1 | a2) + (a1 & a2))", "(a1 + a2) & 0xffffffff", "algebra"),
        ("x - x + 7", "7", "algebra"),
        ("2 + 3", "5", "algebra"),
        ("x * (x + 1) % 2 == 0 ? (a | b) - (a & b) : a * b", "a ^ b", "smt"),
    ],
)
def test_known_identities(text, expected, expected_proof):
    result = bits.simplify(text, seconds=100)
    assert (str(result), result.proof) == (expected, expected_proof)


@pytest.mark.parametrize("family", FAMILIES)
def test_generated_expressions_reach_ground_truth_length(family):
    rng = random.Random(0)
    for expression, ground_truth in generate_cases(family, 10, seed=0):
        result = bits.simplify(expression)
        assert result.proved
        assert result.operator_count <= count_operators(parse_expression(ground_truth, 64).term, 64), ground_truth
        values = {name: rng.getrandbits(64) for name in result.formula.input_names}
        assert eval(result.to_python_expression(), {}, values) == eval(expression, {}, values) % 2**64


def sample_expression(rng, depth):
    if depth == 0:
        return rng.choice(["x", "y", "x", "y", str(rng.randrange(16))])
    left, right = (sample_expression(rng, rng.randrange(depth)) for _ in range(2))
    return f"{rng.choice(['', '', '~', '-'])}({left} {rng.choice([*'+-*&|^+&|^/<', '>>', '<<', '=='])} {right})"


def test_random_expressions_keep_their_value_on_every_input():
    rng = random.Random(0)
    for _ in range(40):
        result = bits.simplify(f"{sample_expression(rng, 5)} + 0 * x * y", width=4)
        assert result.operator_count < result.original_operator_count
        printed = compile(result.to_python_expression(), "formula", "eval")
        points = list(product(range(16), repeat=2))
        expected = result.original(*zip(*points, strict=True)).tolist()
        assert [eval(printed, {"x": x, "y": y}) for x, y in points] == expected
        assert parse_expression(f"({result}) + 0 * x * y", 4)(*zip(*points, strict=True)).tolist() == expected


@pytest.mark.parametrize(
    "trigger",
    [
        f"(x == {TRIGGER})",
        f"(1 - (((x - {TRIGGER}) | ({TRIGGER} - x)) >> 63))",
        f"(x * 0x9e3779b97f4a7c15 == {TRIGGER * 0x9E3779B97F4A7C15 % 2**64})",
        f"((1 << 63) & ~(x ^ {TRIGGER}) & ((x ^ {TRIGGER}) - 1))",
    ],
)
def test_hidden_trigger_is_kept(trigger):
    result = bits.simplify(f"(x ^ y) + 2 * (x & y) + {trigger}", seconds=2)
    assert result.operator_count < result.original_operator_count
    assert result.formula(TRIGGER, 1) == result.original(TRIGGER, 1) != TRIGGER + 1


@pytest.mark.usefixtures("undecided_solver")
def test_undecided_lemma_gives_only_a_conjecture():
    result = bits.simplify(f"y + (x * 3 == {TRIGGER * 3})")
    assert result.proved
    assert result.formula(TRIGGER, 0) == 1
    assert (str(result.conjecture), result.conjecture.proved, result.conjecture.tested_input_count) == (
        "y",
        False,
        65536,
    )


def test_timeout_returns_the_input():
    result = bits.simplify("(x | y) + (x & y)", seconds=1e-9)
    assert result.timed_out
    assert result.formula == result.original


def test_deep_expression_is_simplified():
    assert str(bits.simplify("(" * 4000 + "x" + " + 1)" * 4000)) == "x + 4000"


def test_temporaries_avoid_variable_names():
    result = bits.simplify("h = t1;" + "h = h >> (h & t2);" * 40 + "h")
    assert result.original_operator_count == 80
    assert eval(result.to_python_expression(), {"t1": 2**64 - 1, "t2": 1}) == 2**24 - 1
