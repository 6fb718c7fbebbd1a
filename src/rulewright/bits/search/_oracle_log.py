"""The log of an oracle's outputs."""

import time
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import Term, check_width, evaluate_term, get_value_range, make_mask
from rulewright.bits.search._command_oracle import CommandOracle

type Oracle = Callable[..., Any] | CommandOracle

UNDEFINED_ROW = -1

_INITIAL_BATCH_SIZE = 1024
_MAX_BATCH_SECONDS = 10  # well below the timeout of one run of a `CommandOracle`


@final
class QueryLog:
    """Records every known output, so that the oracle is not queried again for it.

    Attributes:
        width: The word size in bits.
        inputs: Shape (inputs, rows). Rows are only ever appended, so their indices are stable.
        outputs: Shape (rows,).
        truncated_count: The number of outputs that did not fit `width`.
        seconds_per_query: The mean over the fastest batch, which is the least affected by a program's start-up time.
    """

    def __init__(self, oracle: Oracle, input_count: int, width: int) -> None:
        check_width(width)
        self._oracle = oracle
        self._row_indices: dict[bytes, int] = {}
        self.width = width
        self.inputs = np.empty((input_count, 0), np.uint64)
        self.outputs = np.empty(0, np.uint64)
        self.truncated_count = 0
        self.seconds_per_query = np.inf

    @property
    def input_count(self) -> int:
        return len(self.inputs)

    @property
    def query_count(self) -> int:
        """The number of distinct inputs, including those on which the oracle is undefined."""
        return len(self._row_indices)

    def append_rows(self, inputs: NDArray[np.uint64], outputs: NDArray[np.uint64]) -> None:
        """Record `outputs`, of shape (rows,), for `inputs`, of shape (inputs, rows)."""
        first_index = len(self.outputs)
        self._row_indices.update(zip(_pack_keys(inputs), range(first_index, first_index + len(outputs)), strict=True))
        self.inputs = np.hstack([self.inputs, inputs])
        self.outputs = np.concatenate([self.outputs, outputs])

    def query_rows(self, queries: NDArray[np.uint64]) -> NDArray[np.intp]:
        """Query the oracle for the new ones among `queries`, of shape (inputs, queries).

        Returns:
            The row index of each query, or `UNDEFINED_ROW` where the oracle has no output.
        """
        keys = _pack_keys(queries)
        new_keys = [key for key in dict.fromkeys(keys) if key not in self._row_indices]
        while new_keys:
            batch_size = max(_INITIAL_BATCH_SIZE, int(_MAX_BATCH_SECONDS / self.seconds_per_query))
            self._query_batch(new_keys[:batch_size])
            del new_keys[:batch_size]
        return np.array([self._row_indices[key] for key in keys], np.intp)

    def find_mismatches(self, term: Term) -> NDArray[np.intp]:
        """Return the indices of the rows on which `term` differs from the oracle."""
        return np.flatnonzero(evaluate_term(term, self.inputs, self.width) != self.outputs)

    def _query_batch(self, keys: list[bytes]) -> None:
        start_time = time.perf_counter()
        queries = np.frombuffer(b"".join(keys), np.uint64).reshape(len(keys), self.input_count)
        outputs = call_oracle(self._oracle, queries.tolist())
        self.seconds_per_query = min(self.seconds_per_query, (time.perf_counter() - start_time) / len(keys))

        is_defined = [output is not None for output in outputs]
        defined_outputs = [output for output in outputs if output is not None]
        value_range = get_value_range(self.width)
        self.truncated_count += sum(output not in value_range for output in defined_outputs)
        mask = make_mask(self.width)
        self._row_indices.update(dict.fromkeys(compress(keys, np.logical_not(is_defined)), UNDEFINED_ROW))
        self.append_rows(queries[is_defined].T, np.array([output & mask for output in defined_outputs], np.uint64))


def call_oracle(oracle: Oracle, queries: Sequence[Sequence[int]]) -> Sequence[int | None]:
    """Return the untruncated output for each of `queries`, or None where the oracle is undefined."""
    if isinstance(oracle, CommandOracle):
        return oracle.query_outputs(queries) if queries else []
    return [_call_function(oracle, inputs) for inputs in queries]


def _call_function(function: Callable[..., Any], inputs: Sequence[int]) -> int | None:
    """Return None where `function` is undefined, as `a // b` is for `b == 0`."""
    try:
        output = function(*inputs)
    except ArithmeticError:
        return None
    return None if output is None else int(output)


def _pack_keys(inputs: NDArray[np.uint64]) -> list[bytes]:
    """Return one key per column of `inputs`. These need less than half the memory of tuples."""
    rows = np.ascontiguousarray(inputs.T, np.uint64)
    keys: list[bytes] = rows.view(f"V{rows.itemsize * len(inputs)}").ravel().tolist()
    return keys
