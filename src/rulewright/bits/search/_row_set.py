"""The distinct rows of a table, weighted by their information content."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import (
    LANE_COUNT,
    Term,
    WordArray,
    evaluate_term,
    evaluate_terms,
    get_lane_dtype,
    make_mask,
)
from rulewright.bits.tables import Table

_SCREENING_ROW_COUNT = 32

RowMask = NDArray[np.bool_]


@final
@dataclass(frozen=True, eq=False)
class RowSet:
    """Rows in the form that the search uses. Indexing with a mask or with indices selects a subset.

    Attributes:
        width: The word size in bits.
        inputs: Shape (inputs, rows).
        outputs: Shape (rows,).
        output_cost_bits: Shape (rows,). The bits needed to encode each output without a formula.
        duplicate_counts: Shape (rows,). How many times each row occurs in the table.
    """

    width: int
    inputs: WordArray
    outputs: WordArray
    output_cost_bits: NDArray[np.float64]
    duplicate_counts: NDArray[np.int64]

    @staticmethod
    def from_table(table: Table) -> RowSet:
        """Return the distinct rows of `table`."""
        row_indices, duplicate_counts = table.find_distinct_rows()
        outputs = table.outputs[row_indices]
        dtype = get_lane_dtype(table.width)
        return RowSet(
            width=table.width,
            inputs=table.inputs[:, row_indices].astype(dtype),
            outputs=outputs.astype(dtype),
            output_cost_bits=_compute_output_costs(outputs, table.width),
            duplicate_counts=duplicate_counts,
        )

    def __len__(self) -> int:
        return len(self.outputs)

    def __getitem__(self, selection: Any) -> RowSet:
        return RowSet(
            width=self.width,
            inputs=self.inputs[:, selection],
            outputs=self.outputs[selection],
            output_cost_bits=self.output_cost_bits[selection],
            duplicate_counts=self.duplicate_counts[selection],
        )

    @property
    def input_count(self) -> int:
        return len(self.inputs)

    @property
    def row_index_cost_bits(self) -> float:
        """The bits needed to identify one row as an exception to a formula."""
        return math.log2(len(self)) + 2

    def evaluate_term(self, term: Term) -> WordArray:
        """Return the value of `term` on each row, with shape (rows,)."""
        return evaluate_term(term, self.inputs, self.width)

    def compute_match_mask(self, term: Term) -> RowMask:
        """Return whether `term` equals the output on each row, with shape (rows,)."""
        return np.asarray(self.evaluate_term(term) == self.outputs)

    def filter_matching_terms(self, terms: Sequence[Term]) -> list[Term]:
        """Return those of `terms` that match every row. One batch on a few rows rules out most of them."""
        if not terms:
            return []
        screening_rows = self[:_SCREENING_ROW_COUNT]
        values = evaluate_terms(terms, screening_rows.inputs, self.width)
        survivors = compress(terms, (values == screening_rows.outputs).all(axis=1))
        return [term for term in survivors if len(self) == len(screening_rows) or self.compute_match_mask(term).all()]

    def sample_informative_rows(self, rng: np.random.Generator, count: int = LANE_COUNT) -> RowSet:
        """Return the rows that `sample_informative_indices` selects."""
        return self[self.sample_informative_indices(rng, count)]

    def sample_informative_indices(self, rng: np.random.Generator, count: int = LANE_COUNT) -> NDArray[np.intp]:
        """Select rows on which different terms are unlikely to agree by accident.

        Args:
            rng: Breaks ties and draws the second half of the sample.
            count: The sample size. Rows are repeated if there are fewer.

        Returns:
            Row indices with shape (count,). The first half are the most informative rows, and the rest are random.
        """
        # A row is informative if its values have many 0/1 transitions, its inputs have few trailing zeros, and its
        # output is expensive to encode.
        columns = np.vstack([self.inputs, self.outputs])
        transition_counts = np.minimum(np.bitwise_count(columns ^ (columns >> 1)), self.width // 4).sum(axis=0)
        trailing_zero_counts = np.bitwise_count(~self.inputs & (self.inputs - 1)).sum(axis=0)
        # Clipping at the 80th percentile keeps a few corrupt rows from ranking first.
        max_output_cost = np.sort(self.output_cost_bits)[len(self) * 4 // 5]
        output_costs = np.minimum(self.output_cost_bits, max_output_cost)
        noise = 4 * rng.random(len(self))
        ranking = np.argsort(trailing_zero_counts / 2 - transition_counts / 2 - output_costs - noise)

        top_indices = ranking[: count // 2]
        other_indices = rng.permutation(ranking[count // 2 :])
        return np.resize(np.concatenate([top_indices, other_indices]), count)


def _compute_output_costs(outputs: NDArray[np.uint64], width: int) -> NDArray[np.float64]:
    """Return the bits per output under a two-part code: a dictionary of distinct values, and an index for each row."""
    values, value_indices, counts = np.unique(outputs, return_inverse=True, return_counts=True)
    index_bits = np.log2(len(outputs) / counts)
    # Values near 0 or -1 are cheap. The index has already paid for part of each value, so that part is subtracted.
    magnitudes = np.minimum(values, make_mask(width) - values).astype(float)
    literal_bits = np.minimum(width, np.log2(magnitudes + 1) + 2) + np.log2(counts / len(outputs))
    value_costs: NDArray[np.float64] = index_bits + np.maximum(literal_bits, 0) / counts
    return value_costs[value_indices]
