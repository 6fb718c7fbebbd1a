"""The result type and the acceptance thresholds that the formula search and checksum recovery share."""

from abc import ABC, abstractmethod
from collections.abc import Sized
from dataclasses import dataclass
from typing import Literal

from rulewright import native
from rulewright.errors import InputError

Status = Literal["found", "undecided", "exceptions", "none"]
STATUS_MESSAGES: dict[Status, str] = {
    "found": "Found",
    "undecided": "The rows don't determine the formula; this is the shortest that fits",
    "exceptions": "No formula fits every row; this fits all but a few",
    "none": "No formula was found; this is the closest candidate",
}

DEFAULT_TIMEOUT_SECONDS = 10.0
MIN_EVIDENCE_BITS = 8  # The status `found` needs at least this much `SearchResult.evidence_bits`.
MAX_ALTERNATIVES = 3

_MAX_LISTED_MISMATCHES = 10


def compute_max_exceptions(row_count: int) -> int:
    """Return how many of `row_count` rows a formula may miss and still have the status `exceptions`."""
    return min(row_count // 5, max(3, row_count // 16))


def compute_deadline(seconds: float) -> float:
    """Return the time `seconds` from now, on the clock that excludes compilation."""
    if not 0 < seconds < 1e9:
        raise InputError(f"seconds must be in (0, 1e9), got {seconds:g}")
    return native.read_compile_free_clock() + seconds


@dataclass(frozen=True, eq=False)
class SearchResult(ABC):
    """How well the best formula explains a table.

    Attributes:
        status: A key of `STATUS_MESSAGES`.
        missed_rows: The indices of the rows for which the formula gives another output.
        evidence_bits: How much shorter the formula's description is than that of the outputs which it fits.
        validation_row_count: The number of distinct rows that the formula fits and that were held out of the search.
        table: The examples.
    """

    status: Status
    missed_rows: list[int]
    evidence_bits: float
    validation_row_count: int
    table: Sized

    @property
    def found(self) -> bool:
        """Whether the formula fits every row, with enough evidence to rely on it."""
        return self.status == "found"

    def format_details(self) -> list[str]:
        """Return sentences that report the rows fitted, the mismatches and the alternative formulas."""
        row_count = len(self.table)
        missed_count = len(self.missed_rows)
        fitted_rows = f"{row_count - missed_count:,} of {row_count:,}" if missed_count else f"all {row_count:,}"
        lines = [f"It fits {fitted_rows} rows; {self.validation_row_count:,} of those were held out of the search."]
        lines += [self._format_mismatch(row) for row in self.missed_rows[:_MAX_LISTED_MISMATCHES]]
        if missed_count > _MAX_LISTED_MISMATCHES:
            lines.append(f"It misses {missed_count - _MAX_LISTED_MISMATCHES:,} more.")
        return lines + self._format_alternatives()

    @abstractmethod
    def _format_mismatch(self, row: int) -> str:
        """Describe the missed row whose index is `row`."""

    @abstractmethod
    def _format_alternatives(self) -> list[str]:
        """Describe each other formula that fits, with an input on which it differs."""
