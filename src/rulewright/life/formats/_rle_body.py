"""Decoding the cells of an RLE file, and checking that they are complete."""

import re

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, quote_truncated
from rulewright.life._pattern import Pattern, check_population
from rulewright.life.formats._parsing import find_comment_marker, get_line_number
from rulewright.life.formats._rle_header import HEADER_LINE, RleHeader
from rulewright.native import Kernel

# Matches up to the terminating `!`, or up to a `#` that directly follows a cell and so does not start a comment.
_RUNS_AND_COMMENTS = re.compile(r"(?:[^!#]++|(?<!\S)#.*+)*+")
_COMMENT = re.compile(r"#.*")
_UPPER_CASE_TWO_STATE_RUNS = re.compile(r"[\dBO$\s]*+")
# A line that can only be RLE data: it has a live cell, and ends a row, or ends the pattern after a run count.
_DATA_LINE = re.compile(r"^[ \t]*+(?=.*[oA-X])(?=.*\$|[^\d\n]*+\d.*!)[\dbo$.A-X]++!?[ \t]*+$", re.MULTILINE)
_PLAINTEXT_ROW = re.compile(r"^[.O*]++$", re.MULTILINE)
_ERROR_EXCERPT_LENGTH = 20

_decode_rle = Kernel(f"{__package__}._rle_kernels", "decode_rle")


def remove_further_patterns(text: str, body_offset: int) -> str:
    """Cut `text` after its terminator if another header follows, so that its comments don't apply to the first.

    The format makes everything after the terminator a comment, and collections use that for related patterns.
    """
    end_offset = _find_body_end(text, body_offset) + 1
    return text[:end_offset] if HEADER_LINE.search(text, end_offset) else text


def decode_body(text: str, header: RleHeader | None, body_offset: int, is_two_state: bool) -> Pattern:
    """Return the cells that start at `body_offset` in `text`, relative to their top left."""
    end_offset = _find_body_end(text, body_offset)
    if text.startswith("#", end_offset):
        raise InputError(_format_decoding_error(text[end_offset:]), line=get_line_number(text, end_offset))

    runs = _COMMENT.sub("", text[body_offset:end_offset])
    if is_two_state and "O" in runs and _UPPER_CASE_TWO_STATE_RUNS.fullmatch(runs):
        runs = runs.lower()  # B and O would otherwise mean states 2 and 15.
    first_line_number = get_line_number(text, body_offset)
    pattern = decode_runs(runs, first_line_number)

    if end_offset == len(text) and (evidence := _detect_truncation(runs, header, pattern)):
        raise InputError(
            f"has no terminating '!', and {evidence}; the file may be truncated",
            line=get_line_number(text, len(text.rstrip())),
        )
    if not pattern.population and (row := _PLAINTEXT_ROW.search(text, end_offset)):
        raise InputError("is a plaintext row below an RLE header", line=get_line_number(text, row.start()))
    _check_for_stray_data(text, header.start if header else body_offset, end_offset)
    return pattern


def _find_body_end(text: str, body_offset: int) -> int:
    first_marker_offset = find_comment_marker(text, body_offset)
    match = _RUNS_AND_COMMENTS.match(text, first_marker_offset)
    return match.end() if match else first_marker_offset


def decode_runs(runs: str, first_line_number: int) -> Pattern:
    """Return the cells of `runs`, which has no comments or terminator, relative to their top left."""
    encoded = np.frombuffer(runs.encode("ascii", "replace"), np.uint8)
    # A first call of the kernel validates and counts the cells.
    population = _decode_rle(encoded, *_allocate_cell_arrays(0))
    if population < 0:
        error_offset = -1 - population
        line_number = first_line_number + runs.count("\n", 0, error_offset)
        raise InputError(_format_decoding_error(runs[error_offset:]), line=line_number)
    check_population(population)
    x, y, states = _allocate_cell_arrays(population)
    _decode_rle(encoded, x, y, states)
    return Pattern(x, y, states)


def _allocate_cell_arrays(population: int) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8]]:
    return np.empty(population, np.int64), np.empty(population, np.int64), np.empty(population, np.uint8)


def _format_decoding_error(remainder: str) -> str:
    """Describe a decoding error, given the text that starts at the rejected character."""
    excerpt = remainder[:_ERROR_EXCERPT_LENGTH]
    if re.fullmatch(r"\d\s*", excerpt):
        return "ends with a run count that has no state; the file may be truncated"
    if excerpt[0] in "0123456789bo$.":
        return "a run extends beyond the limit of 2^59 cells"
    return f"{quote_truncated(excerpt[0])} is not a valid RLE character, in {quote_truncated(excerpt.splitlines()[0])}"


def _detect_truncation(runs: str, header: RleHeader | None, pattern: Pattern) -> str | None:
    """Return the evidence that unterminated `runs` are incomplete, or None. The terminator itself is optional."""
    if not runs.strip():
        return None if header and header.width == 0 else "no cells"
    if header is None and "$" not in runs and "\n" in runs.strip():
        return "no header and no '$' between its lines"

    # The position of an appended cell is where the runs end.
    extended = decode_runs(f"{runs}o", first_line_number=1)
    last_row_length = int(extended.x[-1])
    row_count = int(extended.y[-1]) + (last_row_length > 0)
    if header and row_count < header.height:
        return f"only {row_count:,} of the {header.height:,} rows that the header states"

    decoded_width = pattern.box.left + pattern.box.width
    width = header.width if header else decoded_width
    if not 0 < last_row_length < width:
        return None
    # Writers omit the dead cells at the end of a row, so a short last row needs other evidence.
    ends_with_dead_cells = runs.rstrip().endswith(("b", "."))
    ends_within_line = header is not None and not runs.endswith("\n")
    if ends_with_dead_cells or ends_within_line or decoded_width < width:
        return f"its last row ends after {last_row_length:,} of {width:,} cells"
    return None


def _check_for_stray_data(text: str, start_offset: int, end_offset: int) -> None:
    """Raise `InputError` if `text` has RLE data before `start_offset` or after the terminator at `end_offset`."""
    line = _DATA_LINE.search(text, 0, start_offset) or _DATA_LINE.search(text, end_offset)
    if line:
        raise InputError(
            f"{quote_truncated(line[0].strip())} is RLE data before the header or after the terminating '!'",
            line=get_line_number(text, line.start()),
        )
