"""Selecting the word size for an oracle, if the user gave none."""

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import sample_uniform_inputs
from rulewright.bits.formulas import MAX_WIDTH, get_value_range, make_mask
from rulewright.bits.search._oracle_log import Oracle, call_oracle
from rulewright.bits.tables import Table
from rulewright.errors import InputError

_DEFAULT_WIDTH = 32
_SAMPLE_SIZE = 64


def select_width(oracle: Oracle, queries: NDArray[np.integer]) -> int:
    """Return 32, or 64 if 32 bits would wrap one of `queries`, of shape (inputs, queries), or its output."""
    default_range = get_value_range(_DEFAULT_WIDTH)
    if any(int(value) not in default_range for value in queries.flat):
        return MAX_WIDTH
    # A negative input reaches the oracle in two's complement, so its output is meant to be truncated.
    is_nonnegative = (queries >= 0).all(axis=0)
    outputs = call_oracle(oracle, queries[:, is_nonnegative].T.tolist())
    large_outputs = [output for output in outputs if output is not None and output not in default_range]
    for output in large_outputs:
        if output not in get_value_range(MAX_WIDTH):
            raise InputError(f"the oracle's output {output} doesn't fit {MAX_WIDTH} bits; set the width to truncate it")
    return MAX_WIDTH if large_outputs else _DEFAULT_WIDTH


def widen_table(oracle: Oracle, table: Table, queries: NDArray[np.integer], rng: np.random.Generator) -> Table:
    """Raise an inferred width as in `select_width`, unless the rows or the oracle show that words are narrower."""
    if not table.is_width_inferred or table.width == MAX_WIDTH:
        return table
    table = table.widen_for_queries(queries)
    if table.width < _DEFAULT_WIDTH and _has_narrow_inputs(oracle, table, rng):
        return table
    # Negative values are left at the default width, since a 32-bit oracle may print them as unsigned.
    comparison_width = _DEFAULT_WIDTH if table.negative_mask.any() else MAX_WIDTH
    rows_show_wrapping = describe_contradiction(oracle, table.widen(comparison_width)) is not None
    return table if rows_show_wrapping else table.widen(select_width(oracle, queries))


def describe_contradiction(oracle: Oracle, table: Table) -> str | None:
    """Compare a sample of rows with the oracle, and return a message about the first that differs."""
    rows = np.unique(np.linspace(0, len(table) - 1, _SAMPLE_SIZE, dtype=np.intp))
    for row, output in zip(rows, call_oracle(oracle, table.inputs[:, rows].T.tolist()), strict=True):
        if output is not None and output & make_mask(table.width) != table.outputs[row]:
            return f"line {table.line_numbers[row]}: the table has {table.outputs[row]}, but the oracle gives {output}"
    return None


def _has_narrow_inputs(oracle: Oracle, table: Table, rng: np.random.Generator) -> bool:
    """Return whether the oracle rejects inputs beyond `table.width`, or computes on words of that width."""
    wide_inputs = sample_uniform_inputs(rng, len(table.input_names), _SAMPLE_SIZE, _DEFAULT_WIDTH)
    try:
        wide_outputs = call_oracle(oracle, wide_inputs.T.tolist())
    except LookupError, ValueError:
        return True
    narrow_outputs = call_oracle(oracle, (wide_inputs & np.uint64(make_mask(table.width))).T.tolist())
    # Constant outputs are no evidence: a range test is 0 on nearly all inputs.
    if wide_outputs != narrow_outputs or len(set(narrow_outputs)) == 1:
        return False
    return all(output is None or output in get_value_range(table.width) for output in narrow_outputs)
