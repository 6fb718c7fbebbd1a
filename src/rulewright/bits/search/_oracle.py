"""Solving with an oracle, which returns the unknown function's output for any inputs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.bits._result import DEFAULT_TIMEOUT_SECONDS, compute_deadline
from rulewright.bits.formulas import (
    DEFAULT_INPUT_NAMES,
    MAX_INPUT_COUNT,
    to_integer_array,
    to_unsigned,
)
from rulewright.bits.search._command_oracle import CommandOracle
from rulewright.bits.search._grammar import select_operations
from rulewright.bits.search._oracle_log import Oracle, QueryLog
from rulewright.bits.search._oracle_search import OracleSearch
from rulewright.bits.search._oracle_survey import Survey
from rulewright.bits.search._oracle_width import describe_contradiction, select_width, widen_table
from rulewright.bits.search._search import DEFAULT_MEGABYTES, make_search_limits
from rulewright.bits.search._solution import Solution
from rulewright.bits.tables import Table
from rulewright.errors import InputError

_SURVEY_TIME_FRACTION = 0.5


def solve_with_oracle(
    oracle: Callable[..., Any] | CommandOracle,
    start: Table | int,
    *,
    width: int | None = None,
    queries: ArrayLike | None = None,
    seconds: float = DEFAULT_TIMEOUT_SECONDS,
    megabytes: int = DEFAULT_MEGABYTES,
    operations: Iterable[str] | None = None,
    without: Iterable[str] = (),
    seed: int = 0,
) -> Solution:
    """Find a short formula for a function that can be queried.

    The oracle is first queried for small values, round values and float bit patterns, as far as its speed allows.
    Each formula that matches those is tested near its constants and at the boundaries of its conditions. The search
    repeats until a formula matches every output.

    Args:
        oracle: A function of one integer per input, or a `CommandOracle`. Outputs are truncated to `width` bits.
            Inputs for which the function raises `ArithmeticError` or returns None are skipped.
        start: A table of known examples, or the number of inputs (1 to 8).
        width: The word size in bits. The default is 32, or 64 if the output for one of `queries` needs that. If
            `start` is a table, its width is used instead, and raised in the same way if it was inferred.
        queries: Further inputs on which the formula must match the oracle, with shape (inputs, queries).
        seconds: The timeout, excluding compilation and the initial queries. At most half is spent on the survey.
        megabytes: The memory limit, at least 300.
        operations: The operations that the formula may use, as in `solve`.
        without: Operations to exclude, as in `solve`.
        seed: Seeds the queries and the search.

    Returns:
        The best formula, with its status and `coverage`. Its `table` includes every query that the oracle answered.

    Raises:
        InputError: If the oracle contradicts `start`, or is undefined on all initial queries.
    """
    operation_names = select_operations(operations, without)
    limits = make_search_limits(seconds, megabytes)
    input_count = len(start.input_names) if isinstance(start, Table) else start
    if not 1 <= input_count <= MAX_INPUT_COUNT:
        raise InputError(f"the number of inputs must be in [1, {MAX_INPUT_COUNT}], got {input_count}")
    query_values = _validate_queries(queries, input_count)
    rng = np.random.default_rng(seed)

    if isinstance(start, Table):
        log = _create_log_from_table(oracle, widen_table(oracle, start, query_values, rng))
    else:
        log = QueryLog(oracle, input_count, width or select_width(oracle, query_values))
    log.query_rows(to_unsigned(query_values, log.width))
    survey = Survey(log, rng.spawn(1)[0])
    survey.query_required_stages()
    if len(log.outputs) == 0:
        raise InputError(f"the oracle must be defined for some inputs, got no output for {log.query_count} queries")

    limits = replace(limits, deadline=compute_deadline(seconds))
    survey.query_optional_stages(seconds * _SURVEY_TIME_FRACTION, limits.memory_bytes)
    input_names = start.input_names if isinstance(start, Table) else DEFAULT_INPUT_NAMES[:input_count]
    return OracleSearch(log, survey, input_names, operation_names, limits, rng).find_solution()


def _validate_queries(queries: ArrayLike | None, input_count: int) -> NDArray[np.integer]:
    if queries is None:
        return np.empty((input_count, 0), np.uint64)
    values = to_integer_array(queries)
    if values.ndim != 2 or len(values) != input_count:
        raise InputError(f"queries must have shape ({input_count}, queries), got {values.shape}")
    return values


def _create_log_from_table(oracle: Oracle, table: Table) -> QueryLog:
    if contradiction := describe_contradiction(oracle, table):
        raise InputError(contradiction)
    log = QueryLog(oracle, len(table.input_names), table.width)
    log.append_rows(table.inputs, table.outputs)
    return log
