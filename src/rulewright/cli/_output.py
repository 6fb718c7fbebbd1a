"""Formatting and printing the results and messages of commands."""

import codecs
import io
import json
import math
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

lazy from rulewright.training import RunResult

_NEGATIVE_RESULT_STATUS = 1
_COLUMN_SEPARATOR = "  "

_ENCODING_ERROR_HANDLER = "rulewright.transliterate"
_ASCII_SPELLINGS = str.maketrans(
    {"×": "x", "−": "-", "–": "-", "²": "^2", "µ": "u", "±": "+/-", "…": "...", "→": "->", "≤": "<=", "≥": ">="}
)


def configure_output_encoding() -> None:
    """Make standard output and error write ASCII for any character that their encoding lacks, instead of raising."""
    codecs.register_error(_ENCODING_ERROR_HANDLER, _transliterate_to_ascii)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_ENCODING_ERROR_HANDLER)


def print_output(text: str) -> None:
    """Print to standard output. Click's own default stream would write UTF-8 to an ASCII console."""
    click.echo(text, file=sys.stdout)


def print_message(text: str) -> None:
    """Print to standard error, which keeps standard output for results."""
    click.echo(text, file=sys.stderr)


def print_result(as_json: bool, result: Mapping[str, Any], lines: Sequence[str], ok: bool = True) -> None:
    """Print a command's result to standard output, in the main process only.

    Args:
        as_json: Whether to print `result` instead of `lines`.
        result: The JSON object. NaN and infinity are printed as null.
        lines: The human-readable text.
        ok: If false, the result is negative or undetermined, and the command exits with status 1.
    """
    if not is_main_process():
        return
    print_output(json.dumps(_replace_non_finite(result)) if as_json else "\n".join(lines))
    if not ok:
        click.get_current_context().exit(_NEGATIVE_RESULT_STATUS)


def format_run_status(run: RunResult, run_directory: str) -> str:
    """Describe how a training run ended, and where it is saved."""
    if run.failure:
        return f"Aborted: {run.failure}. {run_directory} holds the last valid checkpoint."
    if run.finished and run.resumed_at == run.step:
        return f"{run_directory} was already finished; pass --force to train it again."
    if run.finished:
        status = f"Saved in {run_directory} after {run.step:,} steps."
    else:
        status = f"Stopped at step {run.step:,}; the same command resumes {run_directory}."
    return f"Resumed from step {run.resumed_at:,}. {status}" if run.resumed_at > 0 else status


def format_table(header: Sequence[str], rows: Sequence[Sequence[object]], text_columns: int = 1) -> list[str]:
    """Return the lines of a table whose first `text_columns` columns are left-aligned, and the rest right-aligned."""
    # Importing tabulate would add about 40 ms to commands that take 260 ms.
    table = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        cells = [
            cell.ljust(widths[index]) if index < text_columns else cell.rjust(widths[index])
            for index, cell in enumerate(row)
        ]
        lines.append(_COLUMN_SEPARATOR.join(cells).rstrip())
    return lines


def format_duration(seconds: float) -> str:
    """Format with three significant digits, in a unit from nanoseconds to seconds."""
    if seconds >= 999:
        return f"{seconds:,.0f} s"
    for unit, unit_seconds in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= unit_seconds:
            return f"{seconds / unit_seconds:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def is_main_process() -> bool:
    """Return whether this process has rank 0 under torchrun, or does not run under torchrun."""
    return "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("RANK") == "0"


def _transliterate_to_ascii(error: UnicodeError) -> tuple[str, int]:
    """Spell mathematical symbols in ASCII, and escape other characters as Python does."""
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_ASCII_SPELLINGS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _replace_non_finite(value: Any) -> Any:
    """Recursively replace NaN and infinity, which JSON cannot represent, with None."""
    if isinstance(value, Mapping):
        return {key: _replace_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_non_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
