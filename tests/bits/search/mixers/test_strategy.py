import math

import numpy as np
import pytest

from rulewright import bits
from rulewright.bits import sample_uniform_inputs
from rulewright.bits._lattice import compute_determinant, concatenate_columns, make_identity, reduce_basis
from rulewright.bits.search import Budget, RowSet
from rulewright.bits.search.mixers._lattice_scan import _measure_gaps
from rulewright.bits.search.mixers._strategy import MixerStrategy
from support.bits_search import LONG_TIMEOUT_SECONDS, assert_formula_matches, make_table

FACTORS_64 = (0xA3B195354A39B70D, 0x1B03738712FAD5C9, 0x6C8E9CF570932BD5)
FACTORS_32 = (0x2C1B3C6D, 0x297A2D39, 0x5F356495)


def propose_terms(text, width, rng, work_units=1 << 26):
    """Return the strategy's terms for 160 rows of `text`, and 2,000 other rows."""
    text = text.format(*(FACTORS_32 if width == 32 else FACTORS_64))
    rows, test_rows = (
        RowSet.from_table(make_table(text, rng, row_count, width, sample_uniform_inputs)) for row_count in (160, 2000)
    )
    return list(MixerStrategy()(rows, Budget(work_units, 0, rng))), test_rows


@pytest.mark.parametrize(
    ("text", "width"),
    [
        pytest.param("h = rotl(a ^ a << 9, 7) * {0} + {1}; h = h ^ h >> 3; rotl(h, 40)", 64, id="one-product"),
        pytest.param("h = (a ^ a >> 31) * {0}; h = (h ^ h >> 24) * {1}; h ^ h >> 5", 64, id="finaliser"),
        pytest.param("h = (a ^ a >> 7) * {0} + {2}; h = (h ^ h >> 14) * {1} + 77; h ^ h >> 9", 32, id="two-addends"),
        pytest.param("rotl(rotl(a, 27) * {0} + {2}, 20) * {1}", 32, id="rotations"),
        pytest.param("h = (a ^ a >> 18) * {0}; h = (h ^ h >> 3) * {1}; rotl(h, 9)", 32, id="small-shift"),
        pytest.param("h = a * {0}; h = (h ^ h << 13) * {1}; h ^ h >> 16", 32, id="left-xorshift"),
        pytest.param("h = a + {2}; (h ^ h >> 15) * {0}", 32, id="addition-before-xorshift"),
        pytest.param("h = a * {0}; h = h ^ h >> 33; rotl(h, 20) * {1}", 64, id="two-middle-steps"),
        pytest.param("h = a * {0}; h = h ^ h << 14; h = h ^ h >> 21; h = h ^ h << 16; rotl(h, 41)", 64, id="run-after"),
        pytest.param("h = a ^ a << 10; h = rotl(h ^ h >> 31, 9); h = h * {0} + {1}; h ^ h << 5", 32, id="run-before"),
        pytest.param("h = a * {0}; h = (h ^ h << 48) * {1} + {2}; rotl(h, 54)", 64, id="long-left-xorshift"),
        pytest.param("h = a + {2}; (h ^ h << 29) * {0}", 32, id="addition-before-long-left-xorshift"),
        pytest.param("h = a * {0}; h = (h ^ h << 7) * {1}; h ^ h << 19", 32, id="two-left-xorshifts"),
        pytest.param("h = a ^ a >> 22; h = (h ^ h >> 3) + {2}; (h ^ h >> 14) * {0}", 32, id="addition-between-steps"),
        pytest.param("h = a * {0}; h = (h ^ h >> 15) + {2}; (h ^ h >> 18) * {1}", 32, id="addition-between-products"),
        pytest.param(
            "h = (a ^ a >> 15) * 0x85ebca6b; h = (h ^ h >> 12) * {0}; h = (h ^ h >> 17) * 0x846ca68b; h ^ h >> 13",
            32,
            id="three-products-of-which-two-are-known",
        ),
    ],
)
def test_chain_with_unknown_constants_is_proposed(rng, text, width):
    terms, test_rows = propose_terms(text, width, rng)
    assert test_rows.filter_matching_terms(terms)


def test_outputs_that_are_no_mixer_give_no_term(rng):
    assert propose_terms("a * a ^ mulhi(a, {0})", 32, rng, work_units=1 << 22)[0] == []


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("h = a * {0}; (h ^ h >> 9 & {1}) ^ rotl(h, 3) & {2}", id="linear-map-without-factorisation"),
        pytest.param("h = a * {0} + {2}; (h ^ h << 26) * {1} + {2}", id="two-addends-at-long-left-xorshift"),
    ],
)
def test_no_wrong_term_is_proposed_for_an_unsupported_chain(rng, text):
    terms, test_rows = propose_terms(text, 32, rng, work_units=1 << 22)
    assert all(test_rows.compute_match_mask(term).all() for term in terms)


def test_addends_that_the_rows_leave_open_give_several_terms(rng):
    terms, test_rows = propose_terms("(rotl(a * {0} + {2}, 13) + {2}) * {1}", 32, rng)
    assert len({test_rows.evaluate_term(term).tobytes() for term in terms}) > 1


def test_solve_finds_a_64_bit_finaliser_without_a_name(rng):
    text = f"h = (a ^ a >> 29) * {FACTORS_64[0]} + {FACTORS_64[2]}; h = (h ^ h >> 32) * {FACTORS_64[1]}; h ^ h >> 27"

    solution = bits.solve(make_table(text, rng, 200, 64), seconds=LONG_TIMEOUT_SECONDS)

    assert solution.found
    assert solution.name is None
    assert_formula_matches(solution.formula, text, rng)


def test_kernel_measures_the_same_gap_as_flint(rng):
    dimension = 6
    small_vector = rng.integers(1, 2**30, dimension)
    words = small_vector * np.int64(0x1B03738712FAD5C9)
    gaps = np.zeros((1, 2))
    scratch = (np.zeros((dimension, dimension)), np.zeros(dimension), np.zeros(dimension, np.int64))

    _measure_gaps(np.eye(dimension, dtype=np.int64), words[None], 64, gaps, *scratch)

    rows = concatenate_columns(make_identity(dimension), [[word << 64] for word in words.tolist()])
    basis = np.array(reduce_basis([*rows, [0] * dimension + [1 << 128]]), object)[:dimension, :dimension]
    volumes = [compute_determinant((vectors @ vectors.T).tolist()) for vectors in (basis, basis[:-1])]
    assert math.isclose(gaps[0, 1], volumes[0] / volumes[1], rel_tol=1e-3)
