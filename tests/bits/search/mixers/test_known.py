import pytest

from rulewright import bits
from rulewright.bits.search.mixers._known import find_mixer_name
from support.bits_search import LONG_TIMEOUT_SECONDS


def compute_pcg_output(state):
    word = (state ^ state >> 18) >> 27 & 0xFFFFFFFF
    rotation = state >> 59
    return (word >> rotation | word << (-rotation & 31)) & 0xFFFFFFFF


def test_known_mixer_of_one_of_several_inputs_is_found_and_named(rng):
    inputs = bits.sample_uniform_inputs(rng, 2, 200, 64).T.tolist()
    table = bits.Table.of([[other, state, compute_pcg_output(state)] for other, state in inputs])

    solution = bits.solve(table, seconds=LONG_TIMEOUT_SECONDS)

    assert (solution.status, solution.name, solution.unused_inputs) == ("found", "PCG XSH-RR", ["a"])
    assert {"It is known as PCG XSH-RR.", "It doesn't depend on a."} <= set(solution.format_details())


@pytest.mark.parametrize(
    ("text", "expected_name"),
    [
        ("h = a ^ a * 8192; h = h ^ h / 131072; h ^ h * 32", "Marsaglia's xorshift32"),
        ("h = a ^ a << 13; h = h ^ h >> 17; h ^ h << 6", None),
    ],
)
def test_name_depends_on_behaviour(text, expected_name):
    assert find_mixer_name(bits.Formula.parse(text)) == expected_name
