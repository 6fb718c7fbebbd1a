"""The `rulewright bits checksum` command."""

import sys
from dataclasses import replace
from typing import Any

import click

from rulewright import bits
from rulewright.cli._options import drop_none_values, force_option, json_option, reserve_output_path, seed_option
from rulewright.cli._output import print_result
from rulewright.cli.schemas.bits_checksum import serialize_capture_solution
from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.io.files import match_suffix, write_atomic
from rulewright.io.text import decode_text

_LANGUAGES_BY_SUFFIX = {".py": "python", ".c": "c", ".h": "c"}  # The values are keys of the JSON output.
_MAX_STDIN_MEGABYTES = 64


def _parse_hex_bytes(_context: click.Context, option: click.Parameter, text: str) -> bytes:
    try:
        return bytes.fromhex(text.lower().replace("0x", "").replace(",", " ").replace(":", " "))
    except ValueError:
        raise InputError(f"--{option.name} must be hexadecimal bytes, got {quote_truncated(text)}") from None


@click.command("checksum")
@click.argument("capture_path", metavar="CAPTURE")
@click.option("--fix", "frames_path", metavar="FRAMES", help="Recompute the checksums of the frames in this file.")
@click.option(
    "--out",
    "output_path",
    metavar="FILE",
    help="Write the code (.py, .c or .h), or with --fix the repaired frames (any other name).",
)
@click.option(
    "--format",
    "notation",
    type=click.Choice(["hex", "bits", "decimal", "digits", "text"]),
    help="How the frames are written.  [default: detected]",
)
@click.option("--id", "identifier", metavar="HEX", help="Use only the frames with this CAN identifier.")
@click.option("--position", type=int, metavar="I", help="The checksum's first byte, from 0; negative from the end.")
@click.option("--width", type=int, metavar="W", help="The number of bits in the checksum.")
@click.option("--shift", type=int, metavar="N", help="The number of bits below the checksum in its bytes.")
@click.option("--byte-order", type=click.Choice(["big", "little"]), help="The order of the checksum's bytes.")
@click.option("--start", type=int, metavar="I", help="The first covered byte.")
@click.option("--stop", type=int, metavar="I", help="The byte after the covered ones; 0 or negative from the end.")
@click.option("--prefix", default="", metavar="HEX", callback=_parse_hex_bytes, help="Unsent bytes before those.")
@click.option("--suffix", default="", metavar="HEX", callback=_parse_hex_bytes, help="Unsent bytes after those.")
@click.option(
    "--family",
    "families",
    multiple=True,
    metavar="NAME",
    help="Try only sum, crc, fletcher, digits, lfsr, hash or linear. May be repeated.",
)
@click.option("--max-count", type=int, metavar="N", help="The most checksums in one frame.  [default: 4]")
@click.option("--seconds", default=10.0, show_default=True, help="The time limit.")
@force_option
@seed_option
@json_option
def find_checksum(
    capture_path: str,
    frames_path: str | None,
    output_path: str | None,
    notation: Any,
    identifier: str | None,
    families: tuple[str, ...],
    seconds: float,
    force: bool,
    seed: int,
    as_json: bool,
    **layout_options: Any,
) -> None:
    """Find the checksum in captured frames: its position, the bytes that it covers, and its algorithm.

    CAPTURE has one whole frame in each line, as hexadecimal, bits or text, or is a log of candump, rtl_433 or a similar
    tool. Pass - to read standard input.
    """
    reserve_output_path(output_path, force, () if frames_path else _LANGUAGES_BY_SUFFIX)
    constraints = bits.ChecksumConstraints(**drop_none_values(families=families or None, **layout_options))
    capture = _select_identifier(_read_frames(capture_path, notation, None), identifier)
    solution = bits.find_checksum(capture, constraints, seconds=seconds, seed=seed)
    edited = None if frames_path is None else _read_frames(frames_path, notation, solution.capture)
    fixed = None if edited is None else solution.fix_frames(edited)

    payload = serialize_capture_solution(solution, fixed)
    is_reliable = payload["status"] == "found"
    lines = solution.format_report()
    if fixed is not None:
        lines += ["", "Fixed frames:", *_format_fixed_frames(fixed)]
    elif solution.name is not None and output_path is None:
        lines += ["", "# Python", payload["python"], "/* C */", payload["c"]]
    if output_path is not None:
        if is_reliable:
            write_atomic(output_path, _select_output(output_path, payload))
        lines.append(f"Wrote {output_path}" if is_reliable else f"{output_path} was not written.")
    print_result(as_json, payload, lines, is_reliable)


def _read_frames(path: str, notation: Any, like: bits.Capture | None) -> bits.Capture:
    if path != "-":
        return bits.read_capture(path, notation, like)
    with add_error_location("standard input"):
        text = decode_text(sys.stdin.buffer, _MAX_STDIN_MEGABYTES, "convert it to UTF-8")
        return bits.parse_capture(text, notation, like)


def _select_identifier(capture: bits.Capture, identifier: str | None) -> bits.Capture:
    if identifier is None:
        return capture
    digits = identifier.lower().removeprefix("0x").lstrip("0") or "0"
    indices = [index for index, (_, value) in enumerate(capture.frames) if value is not None and f"{value:x}" == digits]
    if not indices:
        raise InputError(f"--id must be an identifier in the capture, got {quote_truncated(identifier)}")
    frames = [capture.frames[index] for index in indices]
    return replace(capture, frames=frames, records=[capture.records[index] for index in indices])


def _format_fixed_frames(fixed: bits.FixedFrames) -> list[str]:
    return [
        f"{line}  ? {fixed.doubts[index]}" if index in fixed.doubts else line for index, line in enumerate(fixed.lines)
    ]


def _select_output(path: str, payload: dict[str, Any]) -> str:
    if path.lower().endswith(tuple(_LANGUAGES_BY_SUFFIX)):
        return str(payload[_LANGUAGES_BY_SUFFIX[match_suffix(path, _LANGUAGES_BY_SUFFIX)]])
    return "".join(f"{line}\n" for line in payload["lines"])
