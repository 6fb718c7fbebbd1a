"""A table of a rule's integer inputs and outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.bits.formulas import (
    DEFAULT_INPUT_NAMES,
    MAX_INPUT_COUNT,
    check_width,
    make_mask,
    sanitize_input_names,
    to_integer_array,
    to_unsigned,
)
from rulewright.errors import InputError

STANDARD_WIDTHS = (8, 16, 32, 64)

_MAX_SIGNED_ONLY_BITS = 16


@final
@dataclass(frozen=True, eq=False)
class Table:
    """Examples of a rule. Create one with `Table.of` or `read_table`.

    Attributes:
        inputs: Unsigned values of shape (inputs, rows).
        outputs: Unsigned values of shape (rows,).
        width: The number of bits in each value.
        input_names: The variable name of each input.
        line_numbers: Each row's line in its file, for messages, of shape (rows,).
        negative_mask: Which values were given as negative, of shape (inputs + 1, rows). The outputs are last.
        is_width_inferred: Whether `width` only holds the values, so that the rule may use more bits.
    """

    inputs: NDArray[np.uint64]
    outputs: NDArray[np.uint64]
    width: int
    input_names: tuple[str, ...]
    line_numbers: NDArray[np.int64]
    negative_mask: NDArray[np.bool_]
    is_width_inferred: bool = False

    @staticmethod
    def of(
        rows: ArrayLike, width: int | None = None, names: Sequence[str] | None = None, lines: ArrayLike | None = None
    ) -> Table:
        """Validate `rows` and build a table from them.

        Args:
            rows: Integers of shape (rows, inputs + 1): one to eight inputs, then the output. Negative values are read
                as two's complement.
            width: The number of bits, from 4 to 64. By default the values are stored in the smallest of 8, 16, 32 and
                64 bits that fits, and `solve` and `ask` use more bits unless the rows show wrapping.
            names: The name of each input. The default, also used if any name is not a valid variable, is a to h.
            lines: The line number of each row, for messages. The default counts from 1.

        Returns:
            The table, with its rows in the given order.

        Raises:
            InputError: If a value doesn't fit `width`, or two rows have the same inputs and different outputs.
        """
        values = to_integer_array(rows)
        if values.ndim != 2 or len(values) == 0 or not 2 <= values.shape[1] <= MAX_INPUT_COUNT + 1:
            raise InputError(
                f"rows must be one or more rows of 1 to {MAX_INPUT_COUNT} inputs and an output, "
                f"got shape {values.shape}"
            )
        is_width_inferred = width is None
        if width is None:
            width = infer_width(values)
        check_width(width)
        *inputs, outputs = np.ascontiguousarray(to_unsigned(values, width).T)
        if names is not None and len(names) != len(inputs):
            raise InputError(f"names must have one entry for each of the {len(inputs)} inputs, got {len(names)}")
        table = Table(
            inputs=np.array(inputs),
            outputs=outputs,
            width=width,
            input_names=sanitize_input_names(names or DEFAULT_INPUT_NAMES[: len(inputs)]),
            line_numbers=np.arange(1, len(outputs) + 1) if lines is None else np.asarray(lines),
            negative_mask=np.asarray(values < 0).T,
            is_width_inferred=is_width_inferred,
        )
        table._check_consistency()
        return table

    def __len__(self) -> int:
        return len(self.outputs)

    @cached_property
    def input_ranges(self) -> list[tuple[int, int]]:
        """The minimum and the maximum of each input, with the signs that were given."""
        ranges = []
        for values, is_negative in zip(self.inputs, self.negative_mask[:-1], strict=True):
            negative_values = values[is_negative]
            other_values = values[~is_negative]
            minimum = int(negative_values.min()) - (1 << self.width) if is_negative.any() else int(values.min())
            maximum = int(values.max()) - (1 << self.width) if is_negative.all() else int(other_values.max())
            ranges.append((minimum, maximum))
        return ranges

    @property
    def has_signed_outputs(self) -> bool:
        """Whether to print the rule's outputs in two's complement."""
        # In a width that was inferred and that no output fills, a set top bit can only mean a negative number.
        has_unused_sign_bit = (
            self.is_width_inferred and self.width == STANDARD_WIDTHS[-1] and self.outputs.max() < 2**63
        )
        return bool(self.negative_mask[-1].any() or has_unused_sign_bit)

    def select_rows(self, row_mask: NDArray[np.bool_]) -> Table:
        """Return the rows for which `row_mask`, of shape (rows,), is true."""
        return replace(
            self,
            inputs=self.inputs[:, row_mask],
            outputs=self.outputs[row_mask],
            line_numbers=self.line_numbers[row_mask],
            negative_mask=self.negative_mask[:, row_mask],
        )

    def widen(self, width: int) -> Table:
        """Return the same rows in at least `width` bits. Only the values that were given as negative are extended."""
        if width <= self.width:
            return self
        high_bits = self.negative_mask * np.uint64(make_mask(width) ^ make_mask(self.width))
        return replace(self, inputs=self.inputs | high_bits[:-1], outputs=self.outputs | high_bits[-1], width=width)

    def widen_for_queries(self, queries: ArrayLike) -> Table:
        """Return the table with an inferred width raised to hold `queries`, which have shape (inputs, queries)."""
        values = to_integer_array(queries)
        if not self.is_width_inferred or values.size == 0:
            return self
        return self.widen(infer_width(np.atleast_2d(values).T))

    def find_distinct_rows(self) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """Return the index of the first row with each distinct tuple of inputs, and the number of rows with it."""
        order, starts_group = self._group_by_inputs()
        group_sizes = np.diff(np.flatnonzero(starts_group), append=len(self))
        return order[starts_group], group_sizes

    def _group_by_inputs(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Return the row indices sorted by inputs, and whether each has other inputs than the one before it."""
        order = np.lexsort(self.inputs)
        inputs_differ = np.diff(self.inputs[:, order]).any(axis=0)
        return order, np.concatenate([[True], inputs_differ])

    def _check_consistency(self) -> None:
        order, starts_group = self._group_by_inputs()
        outputs_differ = np.diff(self.outputs[order]) != 0
        conflicts = np.flatnonzero(outputs_differ & ~starts_group[1:])
        if len(conflicts):
            first_row, second_row = order[conflicts[0] : conflicts[0] + 2]
            raise InputError(
                f"lines {self.line_numbers[first_row]} and {self.line_numbers[second_row]} have the same inputs "
                f"but different outputs, {self.outputs[first_row]} and {self.outputs[second_row]}"
            )


def infer_width(values: NDArray[np.integer]) -> int:
    """Return the smallest standard width that holds `values` (rows, columns), or the largest if none does."""
    required_bits = max(_count_required_bits(int(column.min()), int(column.max())) for column in values.T)
    return next((width for width in STANDARD_WIDTHS if width >= required_bits), STANDARD_WIDTHS[-1])


def _count_required_bits(minimum: int, maximum: int) -> int:
    """A short column with a negative value needs a sign bit, or else -100 and 156 would be the same byte."""
    if minimum >= 0:
        return maximum.bit_length()
    if maximum >> _MAX_SIGNED_ONLY_BITS > 0:  # Machine words are written either way, as -1 beside 0x80000000.
        return max((~minimum).bit_length() + 1, maximum.bit_length())
    return max(~minimum, maximum).bit_length() + 1
