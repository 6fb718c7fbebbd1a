"""Recovering the checksum of a table of messages, by treating each row as a frame whose field is known."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, final, override

import numpy as np

from rulewright.bits._result import (
    DEFAULT_TIMEOUT_SECONDS,
    MAX_ALTERNATIVES,
    MIN_EVIDENCE_BITS,
    SearchResult,
    Status,
    compute_deadline,
    compute_max_exceptions,
)
from rulewright.bits.captures import Frame
from rulewright.bits.checksums._checksum import Checksum
from rulewright.bits.checksums._constraints import MAX_FIELD_WIDTH, MIN_FIELD_WIDTH, ChecksumConstraints
from rulewright.bits.checksums._evidence import Score
from rulewright.bits.checksums._fields import FieldChoice
from rulewright.bits.checksums._layout import Field, Layout
from rulewright.bits.checksums._model import FrameChecksum
from rulewright.bits.checksums._search import ALTERNATIVE_MARGIN_BITS, Search
from rulewright.bits.checksums._units import BYTES
from rulewright.bits.checksums.families._sum_model import Summand, SumVariant, build_sum
from rulewright.bits.tables import STANDARD_WIDTHS, Messages

_VALUE_SIZE = MAX_FIELD_WIDTH // 8  # A row's frame is its message followed by its checksum in this many bytes.
_MAX_LEADING_ZERO_BITS = 4  # The high bits that may be 0 in every row by coincidence.
_MAX_SKIPPED_BYTES = (8, 2)  # At the start of a message, and at its end.
_AMBIGUITY_MARGIN_BITS = 2  # An alternative that is at most this much longer makes the result undecided.
_FITTED_ROW_COUNT = 48  # The rows beyond this many are held out of the fit.
_PROBE_LENGTHS = (1, 2, 3, 4, 9, 30, 600)  # The lengths of the random messages on which candidates are compared.
# Random messages rarely have a sum of all ones, the only case in which a sum with carries and a modular sum differ.
_EDGE_PROBE_MESSAGES = (*(bytes([byte]) for byte in range(256)), b"\xff\xff")
_MAX_PRINTED_BYTES = 30


class AlternativeChecksum(NamedTuple):
    """Another algorithm that fits every row, and a message on which it differs from the selected one."""

    formula: Checksum
    message: bytes


@final
@dataclass(frozen=True, eq=False)
class ChecksumSolution(SearchResult):
    """The result of `recover`.

    Attributes:
        formula: The best algorithm. It is only the closest candidate unless `found` is true.
        rivals: Up to three other algorithms that fit every row.
        model: The best algorithm, with any limit on the messages that it is determined for.
    """

    table: Messages
    formula: Checksum
    rivals: list[AlternativeChecksum]
    model: FrameChecksum

    def find_doubts(self, messages: list[bytes]) -> dict[int, str]:
        """Return, for the index of each of `messages` whose checksum the table doesn't determine, the reason."""
        doubts: dict[int, str] = {}
        answers = self.formula(messages)
        for alternative, _ in self.rivals:
            pairs = enumerate(zip(answers, alternative(messages), strict=True))
            doubts |= {
                index: f"{alternative.name} gives {other}" for index, (answer, other) in pairs if answer != other
            }
        length = self._get_required_length()
        for index, message in enumerate(messages):
            if length not in (None, len(message)):
                doubts[index] = f"every message in the table has {length} bytes"
            elif reason := self.model.explain_undetermined(Frame(message + bytes(_VALUE_SIZE))):
                doubts[index] = reason
        return doubts

    @override
    def format_details(self) -> list[str]:
        if self.status == "none":
            return super().format_details()
        lines = [f"Name: {self.formula.name}.", *self.formula.notes, *super().format_details()]
        if (length := self._get_required_length()) is not None:
            lines.append(f"Every message has {length} bytes, and the result holds only for that length.")
        return lines

    def _get_required_length(self) -> int | None:
        lengths = set(map(len, self.table.messages))
        return lengths.pop() if len(lengths) == 1 and not self.formula.is_standard else None

    @override
    def _format_mismatch(self, row: int) -> str:
        return f"Line {self.table.line_numbers[row]} has a different checksum."

    @override
    def _format_alternatives(self) -> list[str]:
        return [
            f"{checksum} also fits, and differs on the message {message[:_MAX_PRINTED_BYTES].hex()}."
            for checksum, message in self.rivals
        ]


def recover(table: Messages, *, seconds: float = DEFAULT_TIMEOUT_SECONDS, seed: int = 0) -> ChecksumSolution:
    """Find the algorithm that produces a table's checksums, among the families of `find_checksum`.

    Args:
        table: The messages and their checksums.
        seconds: The time limit of the search. The candidates found by then are still checked on every row.
        seed: The seed for the rows that are sampled, and for the messages on which alternatives are compared.

    Returns:
        The best algorithm, with its status, the rows that it misses and any alternatives.
    """
    rng = np.random.default_rng(seed)
    rows = dict(zip(table.messages, table.checksums, strict=True))
    frames = [Frame(message + value.to_bytes(_VALUE_SIZE)) for message, value in rows.items()]
    layouts = _list_layouts(table)
    search = Search(frames, ChecksumConstraints(), compute_deadline(seconds), rng, layouts)
    search.run_stages()
    scores = _rank_on_all_rows([score for score in search.scores if score.model.table is None], frames)
    model = scores[0].model if scores else _make_fallback_model(table)
    checksum = _to_message_checksum(model)

    missed_rows = [row for row, value in enumerate(checksum(table.messages)) if value != table.checksums[row]]
    evidence_bits = scores[0].evidence_bits if scores else 0.0
    has_enough_evidence = evidence_bits >= MIN_EVIDENCE_BITS
    status: Status
    if missed_rows:
        alternatives: list[AlternativeChecksum] = []
        has_few_misses = len(missed_rows) <= max(compute_max_exceptions(len(table)), len(table) // 10)
        status = "exceptions" if has_enough_evidence and has_few_misses else "none"
    else:
        alternatives, is_ambiguous = _find_alternatives(checksum, scores, table, rng)
        status = "found" if has_enough_evidence and not is_ambiguous else "undecided"

    fitted_count = len(rows) - len({table.messages[row] for row in missed_rows})
    return ChecksumSolution(
        status=status,
        missed_rows=missed_rows,
        evidence_bits=evidence_bits,
        validation_row_count=max(fitted_count - _FITTED_ROW_COUNT, 0),
        table=table,
        formula=checksum,
        rivals=alternatives,
        model=model,
    )


def _list_widths(table: Messages) -> dict[int, float]:
    """Return the possible widths of the checksum, each with its cost in bits."""
    if table.width:
        return {table.width: 0.0}
    min_width = max(max(table.checksums).bit_length(), MIN_FIELD_WIDTH)
    widths = dict.fromkeys(range(min_width, min(min_width + _MAX_LEADING_ZERO_BITS, MAX_FIELD_WIDTH) + 1), 7.0)
    standard_widths = [width for width in STANDARD_WIDTHS if width >= min_width]
    widths |= {min_width: 2.0 if min_width == 4 else 5.0, min_width + -min_width % 8: 1.0}
    return widths | dict(zip(standard_widths, (1.0, 9.0), strict=False))


def _list_layouts(table: Messages) -> dict[FieldChoice, list[Layout]]:
    min_length = sorted(map(len, table.messages))[len(table) // 10]
    skip_counts = [
        (first, last)
        for first, last in product(*(range(count + 1) for count in _MAX_SKIPPED_BYTES))
        if first + last < max(min_length, 1)
    ]
    layouts = {}
    for width, width_cost in _list_widths(table).items():
        size = (width + 7) // 8
        fields = {Field(-size, size, width): width_cost}
        if width % 8 == 0 and size > 1:
            fields[Field(-size, size, width, encoding="little")] = width_cost + 3
        for field, cost in fields.items():
            options = [
                Layout(field, first, -_VALUE_SIZE - last, cost=cost + sum(map(_compute_skip_cost, (first, last))))
                for first, last in skip_counts
            ]
            layouts[FieldChoice(field, cost, "edge")] = sorted(options, key=lambda layout: layout.cost)
    return layouts


def _compute_skip_cost(count: int) -> float:
    return 7 + 2 * math.log2(count) if count else 0.0


def _rank_on_all_rows(scores: list[Score], frames: list[Frame]) -> list[Score]:
    """Keep the candidates that are close to the best, and order them by the rows that they miss and by merit."""
    close_scores = [score for score in scores if score.merit >= scores[0].merit - ALTERNATIVE_MARGIN_BITS]
    if not scores or len(frames) <= len(scores[0].is_match):
        return close_scores
    return sorted(close_scores, key=lambda score: -int(score.model.verify_frames(frames).sum()))


def _make_fallback_model(table: Messages) -> FrameChecksum:
    """Return a sum that fits the first row, so that there is a result even if no algorithm fits two."""
    width = table.width or next(width for width in STANDARD_WIDTHS if max(table.checksums) < 1 << width)
    constant = (table.checksums[0] - sum(table.messages[0])) % (1 << width)
    size = (width + 7) // 8
    checksum = build_sum(SumVariant(Summand(BYTES), width, 1 << width), constant)
    return FrameChecksum(Layout(Field(-size, size, width), 0, -_VALUE_SIZE), checksum)


def _to_message_checksum(model: FrameChecksum) -> Checksum:
    """Fold the skipped bytes and the byte order of a layout into its algorithm."""
    layout, checksum, _, _ = model
    skipped = (layout.start, -layout.stop - _VALUE_SIZE)
    parameters = checksum.parameters | {
        name: count for name, count in zip(("skip_first", "skip_last"), skipped, strict=True) if count
    }
    finish_texts = checksum.finish_texts
    if layout.field.encoding == "little":
        parameters["swapped"] = True
        shifts = range(0, checksum.width, 8)
        terms = [f"(h >> {shift} & 255) << {shifts[-1] - shift}" for shift in shifts]
        finish_texts += (" | ".join(terms).replace(" >> 0", "").removesuffix(" << 0"),)
    return replace(checksum, parameters=parameters, finish_texts=finish_texts, skipped=skipped)


def _find_alternatives(
    selected: Checksum, scores: list[Score], table: Messages, rng: np.random.Generator
) -> tuple[list[AlternativeChecksum], bool]:
    """Return the candidates that fit `table` but differ from each other, and whether any is as short as `selected`."""
    probe_messages = [*map(rng.bytes, _PROBE_LENGTHS), *_EDGE_PROBE_MESSAGES]
    lengths = set(map(len, table.messages))
    if len(lengths) == 1 and selected.kind != "CRC" and not selected.is_standard:
        probe_messages = [rng.bytes(min(lengths)) for _ in _EDGE_PROBE_MESSAGES]
    if selected.units.is_text:
        probe_messages = [bytes(48 + byte % 10 for byte in message) for message in probe_messages[:6]]
    selected_outputs = selected(probe_messages)
    known_outputs = [selected_outputs]
    alternatives: list[AlternativeChecksum] = []
    is_ambiguous = False
    for score in scores[1:]:
        checksum = _to_message_checksum(score.model)
        outputs = checksum(probe_messages)
        if outputs in known_outputs or checksum(table.messages) != table.checksums:
            continue
        known_outputs.append(outputs)
        first_difference = next(index for index, output in enumerate(outputs) if output != selected_outputs[index])
        alternatives.append(AlternativeChecksum(checksum, probe_messages[first_difference]))
        is_ambiguous |= scores[0].merit - score.merit <= _AMBIGUITY_MARGIN_BITS
        if len(alternatives) == MAX_ALTERNATIVES:
            break
    return alternatives, is_ambiguous
