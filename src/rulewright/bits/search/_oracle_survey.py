"""The queries that don't depend on a formula.

They are grouped in stages of growing resolution. The first stages are always queried, and the others while they are
affordable, so a slow oracle gets a coarse version of each kind of input.
"""

import time
from collections.abc import Iterator
from itertools import product
from string import ascii_letters
from typing import Literal, NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import get_edge_values, sample_mixed_inputs, sample_uniform_inputs
from rulewright.bits.formulas import make_mask
from rulewright.bits.search._oracle_coverage import OracleCoverage
from rulewright.bits.search._oracle_log import QueryLog

type _Words = NDArray[np.uint64]
type _CoverageField = Literal["sweep_limit", "combination_limit", "significant_bits", "run_radius"]

_RANDOM_QUERY_COUNT = 200
_BOUNDARY_VALUE_COUNT = 8  # The first edge values are the ends of the signed and unsigned ranges.
_QUERIES_PER_BOUNDARY_VALUE = 4  # for each input

# A stage of level n has on the order of 2^n values.
_REQUIRED_LEVEL = 7  # The sweep always includes ASCII.
_MAX_LEVEL = 16
_MAX_EXHAUSTIVE_INPUTS = 3  # With more, corners are sampled and the survey ends at a lower level.
_MAX_LEVEL_FOR_MANY_INPUTS = 12
_MAX_SPARSE_LEVEL_FOR_SEVERAL_INPUTS = 14
_LEVELS_PER_SIGNIFICAND = 4  # Each significand occurs with about 2^4 exponents.
_RUN_RADII_BY_LEVEL = {9: 4, 12: 32, 14: 128}
_MAX_DIAGONAL_OFFSET_BITS = 12
_STRIDE_BITS = 16
_MAX_STRIDE_LEVEL = 12

_PEAK_BYTES_PER_QUERY = 500

_FLOAT_FORMATS = ((5, 10), (8, 7), (8, 23), (11, 52))  # (exponent bits, mantissa bits): half, bfloat16, single, double


class _Stage(NamedTuple):
    queries: _Words  # (inputs, queries)
    coverage: dict[_CoverageField, int]  # What is covered once this stage and all earlier ones are queried.


@final
class Survey:
    """Queries an oracle for small values, round values, runs around powers of two, and float bit patterns.

    Args:
        log: The oracle, with the rows that the user gave.
        rng: Draws the random inputs.

    Attributes:
        initial_row_count: The first search uses this many rows of the log: the given, random and boundary ones.
    """

    def __init__(self, log: QueryLog, rng: np.random.Generator) -> None:
        self._log = log
        self._rng = rng
        self._coverage: dict[_CoverageField, int] = {"combination_limit": 0, "significant_bits": 0}
        self._user_inputs = log.inputs
        self.initial_row_count = 0

    def is_user_input(self, input_index: int, value: int) -> bool:
        return value in self._user_inputs[input_index]

    def query_required_stages(self) -> None:
        width = self._log.width
        self._log.query_rows(_sample_initial_queries(self._log.input_count, width, self._rng))
        self.initial_row_count = len(self._log.outputs)
        stages = [
            self._make_sweep_stage(0, _REQUIRED_LEVEL),
            self._make_stride_stage(_REQUIRED_LEVEL),
            self._make_letter_stage(),
            self._make_run_stage(1),
            _Stage(self._spread_values(_list_float_patterns(width)), {}),
            self._make_combination_stage(_REQUIRED_LEVEL),
        ]
        self._query_stages(stages)
        self.initial_row_count = self.initial_row_count or len(self._log.outputs)

    def query_optional_stages(self, seconds: float, memory_bytes: int) -> None:
        """Query as many further stages as the oracle can answer in `seconds`, and as fit in `memory_bytes`."""
        deadline = time.perf_counter() + seconds
        stages = list(self._generate_optional_stages())
        del stages[_count_stages_within(stages, memory_bytes / _PEAK_BYTES_PER_QUERY) :]
        while stages:
            # Stages are queried together, since each run of a program has a start-up cost.
            remaining_seconds = deadline - time.perf_counter()
            affordable_count = _count_stages_within(stages, remaining_seconds / self._log.seconds_per_query)
            if affordable_count == 0:
                return
            self._query_stages(stages[:affordable_count])
            del stages[:affordable_count]

    def describe_coverage(self, constant_run_radius: int) -> OracleCoverage:
        log = self._log
        is_exhaustive = log.query_count == 1 << (log.width * log.input_count)
        return OracleCoverage(
            query_count=log.query_count,
            is_exhaustive=is_exhaustive,
            sweep_limit=self._coverage["sweep_limit"],
            combination_limit=self._coverage["combination_limit"],
            significant_bits=self._coverage["significant_bits"],
            run_radius=self._coverage["run_radius"],
            constant_run_radius=constant_run_radius,
            has_float_patterns=len(_list_float_patterns(log.width)) > 0,
            truncated_count=log.truncated_count,
            is_inconclusive=not is_exhaustive and bool((log.outputs == log.outputs[0]).all()),
        )

    def _query_stages(self, stages: list[_Stage]) -> None:
        self._log.query_rows(np.hstack([stage.queries for stage in stages]))
        for stage in stages:
            self._coverage |= stage.coverage

    def _generate_optional_stages(self) -> Iterator[_Stage]:
        input_count = self._log.input_count
        max_level = _MAX_LEVEL if input_count <= _MAX_EXHAUSTIVE_INPUTS else _MAX_LEVEL_FOR_MANY_INPUTS
        for level in range(_REQUIRED_LEVEL + 1, max_level + 1):
            if level <= _MAX_STRIDE_LEVEL:
                yield self._make_stride_stage(level)
            if level <= self._log.width:
                yield self._make_sweep_stage(1 << (level - 1), level)
            if level % input_count == 0:
                yield self._make_combination_stage(level)
            if level in _RUN_RADII_BY_LEVEL:
                yield self._make_run_stage(_RUN_RADII_BY_LEVEL[level])
            if input_count == 1 or level <= _MAX_SPARSE_LEVEL_FOR_SEVERAL_INPUTS:
                yield self._make_significand_stage(level - _LEVELS_PER_SIGNIFICAND)
                yield self._make_high_bit_stage(level)
            yield self._make_random_stage(1 << (level - 2))

    def _make_sweep_stage(self, start: int, limit_bits: int) -> _Stage:
        limit = 1 << min(limit_bits, self._log.width)
        values = np.arange(start, limit, dtype=np.uint64)
        # These have all inputs in the same interval, as the two halves of a surrogate pair are.
        shuffled_queries = self._rng.permuted(np.tile(values, (self._log.input_count, 1)), axis=1)
        queries = self._spread_values(values)
        if self._log.input_count > 1:
            queries = np.hstack([queries, shuffled_queries])
        return _Stage(queries, {"sweep_limit": limit})

    def _make_stride_stage(self, level: int) -> _Stage:
        """Return evenly spaced 16-bit values, so that a slow oracle still shows ranges such as the surrogates."""
        values = np.arange(0, 1 << min(_STRIDE_BITS, self._log.width), 1 << (_STRIDE_BITS - level), dtype=np.uint64)
        return _Stage(self._spread_values(values), {})

    def _make_letter_stage(self) -> _Stage:
        """Return inputs that are the same letter in different cases, as a case-insensitive comparison needs."""
        letters = np.array(list(ascii_letters.encode()), np.uint64)
        swapped_letters = np.array(list(ascii_letters.swapcase().encode()), np.uint64)
        queries = substitute_each_input(np.tile(letters, (self._log.input_count, 1)), swapped_letters)
        return _Stage(queries & np.uint64(make_mask(self._log.width)), {})

    def _make_combination_stage(self, level: int) -> _Stage:
        input_count = self._log.input_count
        limit = 1 << min(level // input_count, self._log.width)
        if input_count == 1:
            return _Stage(np.empty((1, 0), np.uint64), {"combination_limit": limit})  # The sweep has these.
        queries = np.indices((limit,) * input_count, np.uint64).reshape(input_count, -1)
        return _Stage(queries, {"combination_limit": limit})

    def _make_run_stage(self, radius: int) -> _Stage:
        """Return runs around 0 and the powers of two, both positive and negative."""
        width = self._log.width
        centres = np.array([0, *(1 << exponent for exponent in range(width))], np.uint64)
        values = list_runs(np.concatenate([centres, -centres]), radius, width)
        return _Stage(self._spread_values(values), {"run_radius": radius})

    def _make_significand_stage(self, bit_count: int) -> _Stage:
        """Return a geometric grid, which intersects every range whose length is 2^(1 - bit_count) of its start."""
        width = self._log.width
        significands = np.arange(1 << (bit_count - 1), 1 << bit_count, dtype=np.uint64)
        # Smaller significands are among these, up to a shift, except for the small values that the sweep has.
        values = (significands[:, None] << np.arange(max(0, width - bit_count + 1), dtype=np.uint64)).ravel()
        previous_values = np.arange(1 << bit_count, dtype=np.uint64)
        signed_values = np.concatenate([values, -values, -previous_values]) & np.uint64(make_mask(width))
        return _Stage(self._spread_values(np.unique(signed_values)), {"significant_bits": min(bit_count, width)})

    def _make_high_bit_stage(self, bit_count: int) -> _Stage:
        """Return the values whose lowest set bit is the last of the top `bit_count` bits.

        Over all levels, these have every sign and exponent of a float, and every network prefix of an address.
        """
        width = self._log.width
        bit_count = min(bit_count, width)
        is_first_level = bit_count == _REQUIRED_LEVEL + 1
        prefixes = np.arange(1, 1 << bit_count, 1 if is_first_level else 2, dtype=np.uint64)
        return _Stage(self._spread_values(prefixes << np.uint64(width - bit_count)), {})

    def _make_random_stage(self, count: int) -> _Stage:
        """Return inputs with log-uniform magnitudes, and mixed inputs that are close to each other."""
        input_count = self._log.input_count
        width = self._log.width
        values = sample_uniform_inputs(self._rng, input_count, count, width)
        scaled_queries = values >> self._rng.integers(width, size=values.shape, dtype=np.uint64)

        offset_limits = 1 << self._rng.integers(_MAX_DIAGONAL_OFFSET_BITS, size=(input_count, count // 2))
        offsets = self._rng.integers(offset_limits).astype(np.uint64)
        diagonal_queries = (sample_mixed_inputs(self._rng, 1, count // 2, width) + offsets) & np.uint64(
            make_mask(width)
        )
        return _Stage(np.hstack([scaled_queries, diagonal_queries]), {})

    def _spread_values(self, values: _Words) -> _Words:
        random_queries = sample_mixed_inputs(self._rng, self._log.input_count, len(values), self._log.width)
        return substitute_each_input(random_queries, values)


def _count_stages_within(stages: list[_Stage], max_query_count: float) -> int:
    query_counts = np.cumsum([stage.queries.shape[1] for stage in stages])
    return int((query_counts <= max_query_count).sum())


def _sample_initial_queries(input_count: int, width: int, rng: np.random.Generator) -> _Words:
    """Return random inputs and boundary cases for the first search, with shape (input_count, queries)."""
    boundary_values = get_edge_values(width)[:_BOUNDARY_VALUE_COUNT]
    if input_count <= _MAX_EXHAUSTIVE_INPUTS:
        corner_queries = np.array(list(product(boundary_values, repeat=input_count))).T
    else:
        corner_queries = rng.choice(boundary_values, (input_count, _RANDOM_QUERY_COUNT))
    edge_values = boundary_values.repeat(_QUERIES_PER_BOUNDARY_VALUE)
    edge_queries = substitute_each_input(sample_mixed_inputs(rng, input_count, len(edge_values), width), edge_values)
    random_queries = sample_mixed_inputs(rng, input_count, _RANDOM_QUERY_COUNT, width)
    return np.hstack([random_queries, corner_queries, edge_queries])


def substitute_each_input(queries: _Words, values: _Words) -> _Words:
    """Return one copy of `queries` per input, with that input replaced by `values`.

    Args:
        queries: Shape (inputs, count).
        values: Shape (count,), or (inputs, count) to give each input its own values.

    Returns:
        An array of shape (inputs, inputs * count).
    """
    is_replaced = np.eye(len(queries), dtype=np.bool_)[:, :, None]
    return np.hstack(list(np.where(is_replaced, values, queries)))


def list_runs(centres: _Words, radius: int, width: int) -> _Words:
    """Return the distinct values within `radius` of any of `centres`, modulo 2^`width`."""
    offsets = np.arange(-radius, radius + 1).astype(np.uint64)
    return np.unique((centres[:, None] + offsets) & np.uint64(make_mask(width)))


def _list_float_patterns(width: int) -> _Words:
    """Return zeros, subnormals, ones, the extreme normal numbers, infinities and NaNs, in each format that fits."""
    patterns = []
    for exponent_bits, mantissa_bits in _FLOAT_FORMATS:
        if exponent_bits + mantissa_bits < width:
            max_exponent = make_mask(exponent_bits)
            exponents = (0, 1, max_exponent // 2, max_exponent - 1, max_exponent)
            mantissas = (0, 1, 1 << (mantissa_bits - 1), make_mask(mantissa_bits))
            for sign, exponent, mantissa in product((0, 1), exponents, mantissas):
                patterns.append((sign << exponent_bits | exponent) << mantissa_bits | mantissa)
    return np.array(patterns, np.uint64)
