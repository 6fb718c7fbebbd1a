"""Helpers for tests of the formula search."""

import numpy as np

from rulewright.bits import Formula, Table, sample_mixed_inputs

LONG_TIMEOUT_SECONDS = 120  # Only a failing search runs this long.

_TEST_ROW_COUNT = 10_000


def make_rows(text, rng, row_count=999, width=32, sample_inputs=sample_mixed_inputs):
    """Return examples of the formula `text`, with shape (row_count, inputs + 1)."""
    formula = Formula.parse(text, width)
    inputs = sample_inputs(rng, len(formula.input_names), row_count, width)
    return np.vstack([inputs, formula(*inputs)]).T


def make_table(text, rng, row_count=999, width=32, sample_inputs=sample_mixed_inputs):
    return Table.of(make_rows(text, rng, row_count, width, sample_inputs), width)


def assert_formula_matches(formula, expected_text, rng, sample_inputs=sample_mixed_inputs):
    """Check that `formula` equals the formula `expected_text` on newly sampled inputs."""
    *inputs, expected = make_rows(expected_text, rng, _TEST_ROW_COUNT, formula.width, sample_inputs).T
    np.testing.assert_array_equal(formula(*inputs), expected, err_msg=f"{formula} differs from {expected_text}")
