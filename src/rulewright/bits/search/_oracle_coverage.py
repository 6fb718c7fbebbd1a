"""The record of which inputs an oracle was queried for."""

from dataclasses import dataclass
from typing import final


@final
@dataclass(frozen=True)
class OracleCoverage:
    """The inputs on which a formula was compared with an oracle.

    Attributes:
        query_count: The number of distinct queries, including those on which the oracle is undefined.
        is_exhaustive: Whether every possible input was queried.
        sweep_limit: Each input took every value below this.
        combination_limit: Every combination of inputs below this was queried.
        significant_bits: Each input took every value with at most this many significant bits, and its negation.
        run_radius: Each input took every value within this distance of a power of two.
        constant_run_radius: The same for the formula's constants, or 0 if the search stopped before that check.
        has_float_patterns: Whether each input took the bit patterns of special floating-point values.
        truncated_count: The number of outputs that did not fit the width, and were truncated.
        is_inconclusive: Whether all outputs were equal although some inputs were not queried.
    """

    query_count: int
    is_exhaustive: bool
    sweep_limit: int
    combination_limit: int
    significant_bits: int
    run_radius: int
    constant_run_radius: int
    has_float_patterns: bool
    truncated_count: int
    is_inconclusive: bool

    def format_details(self) -> list[str]:
        """Return sentences that report what was covered."""
        if self.is_exhaustive:
            lines = [f"The oracle was queried for all {self.query_count:,} possible inputs."]
        else:
            lines = [f"The oracle was queried for {self.query_count:,} inputs: {'; '.join(self._list_input_sets())}."]
        if self.truncated_count:
            lines.append(f"{self.truncated_count:,} of its outputs were truncated to the width.")
        if self.is_inconclusive:
            lines.append("All of its outputs were equal. If you know an input with another output, give it in a table.")
        return lines

    def _list_input_sets(self) -> list[str]:
        descriptions = [f"every value below {self.sweep_limit:,}"]
        if self.combination_limit < self.sweep_limit:
            descriptions.append(f"every combination of values below {self.combination_limit:,}")
        if self.significant_bits:
            descriptions.append(f"every value of up to {self.significant_bits} significant bits")
        descriptions.append(f"runs of {2 * self.run_radius + 1} around each power of two")
        if self.constant_run_radius:
            descriptions.append(f"runs of {2 * self.constant_run_radius + 1} around each constant")
        if self.has_float_patterns:
            descriptions.append("float bit patterns")
        return [*descriptions, "random values"]
