"""The endpoints of the Checksum page."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby, islice
from typing import Final

from rulewright import bits
from rulewright.bits.captures import Frame
from rulewright.errors import InputError, add_error_location
from rulewright.studio._payload import Payload
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio.handlers._options import get_optional_choice, get_optional_integer
from rulewright.studio.handlers._result_cache import ResultCache

_NOTATIONS: Final = ("hex", "bits", "decimal", "digits", "text")
_MAX_LISTED_FRAMES = 100
_MAX_LISTED_BYTES = 256  # Of a longer frame, only the two ends are listed.
_MAX_EDITED_FRAMES = 1000
_HEADINGS = {
    "found": ("found", "Found"),
    "undecided": ("undecided", "Not determined: the frames don't establish this best fit"),
    "exceptions": ("undecided", "Not determined: more than a tenth of the frames don't match this best fit"),
    "none": ("none", "No checksum was found"),
}
_DIAGRAM_SYMBOL = re.compile(r" \([-^]\)(?=:)")

_solutions = ResultCache[bits.CaptureSolution](capacity=4)


def find_checksum(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    constraints = bits.ChecksumConstraints(
        position=get_optional_integer(request, "position"), width=get_optional_integer(request, "width")
    )
    with request.open_upload() as path:
        capture = bits.read_capture(path, get_optional_choice(request, "notation", _NOTATIONS))
    solution = bits.find_checksum(capture, constraints)
    status, heading = _HEADINGS[solution.status]
    return {
        "status": status,
        "heading": heading,
        "formula": solution.name,
        "notes": _list_notes(solution),
        "sourceCode": {"Python": solution.python(), "C": solution.c()} if solution.name else {},
        "sampleLine": _format_sample_line(solution) if solution.name else None,
        "notation": solution.capture.notation,
        "frameCount": len(solution.capture),
        "frames": list(islice(_iterate_listed_frames(solution), _MAX_LISTED_FRAMES)),
        "solutionKey": _solutions.add_result(solution),
    }


def fix_frames(_registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Recompute the checksums of the lines in `text`."""
    solution = _solutions.get_result(request.get_field("solutionKey", str))
    with add_error_location("Edited text"):
        edited = bits.parse_capture(request.get_field("text", str), like=solution.capture)
    if len(edited) > _MAX_EDITED_FRAMES:
        raise InputError(f"the number of edited frames must be at most {_MAX_EDITED_FRAMES:,}, got {len(edited):,}")
    fixed = solution.fix_frames(edited)
    frames = [
        _serialize_frame(solution, edited.frames[index]._replace(data=data), edited.line_numbers[index])
        | {"line": fixed.lines[index], "doubt": fixed.doubts.get(index)}
        for index, data in enumerate(fixed.frames)
    ]
    return {"frames": frames}


def _list_notes(solution: bits.CaptureSolution) -> list[str]:
    """Return the report without its diagrams, which are indented, and without a heading that repeats the heading."""
    lines = [_DIAGRAM_SYMBOL.sub("", line) for line in solution.format_report() if line and not line.startswith(" ")]
    return [line for line in lines if not line.endswith(f": {solution.name}")]


def _iterate_listed_frames(solution: bits.CaptureSolution) -> Iterator[Payload]:
    """Yield the first occurrence of each frame."""
    capture = solution.capture
    listed_frames = set()
    for index, frame in enumerate(capture.frames):
        if frame not in listed_frames:
            listed_frames.add(frame)
            is_corrupt = any(frame in frame_format.corrupt_frames for frame_format in solution.solved_formats)
            yield _serialize_frame(solution, frame, capture.records[index].line_number) | {
                "doubt": "the checksum doesn't match" if is_corrupt else None,
            }


def _format_sample_line(solution: bits.CaptureSolution) -> str:
    """Return a line with a valid frame, which can be parsed on its own. A table's row may need its header."""
    capture = solution.capture
    frame = solution.solved_formats[0].valid_frames[0]
    record = capture.records[capture.frames.index(frame)]
    if capture.checksum_size:  # The checksum has its own column, and is appended to each edited message.
        return record.text
    for line in (record.line, record.text):
        with suppress(InputError):
            if list(bits.parse_capture(line, like=capture).frames) == [frame]:
                return line
    return frame.data.hex(" ") if frame.identifier is None else f"{frame.identifier:03x}#{frame.data.hex()}"


def _serialize_frame(solution: bits.CaptureSolution, frame: Frame, line_number: int) -> Payload:
    """Split the text of `frame` into runs whose role is "checksum", "covered" or "other"."""
    runs = groupby(_list_characters(solution, frame), key=lambda character: character[1])
    return {
        "lineNumber": line_number,
        "identifier": None if frame.identifier is None else f"{frame.identifier:03x}",
        "runs": [{"role": role, "text": "".join(text for text, _ in run)} for role, run in runs],
    }


def _list_characters(solution: bits.CaptureSolution, frame: Frame) -> list[tuple[str, str]]:
    """Return the characters that display `frame`, as text or in hexadecimal, each with its role."""
    length = len(frame.data)
    field_mask = 0
    covered_mask = 0
    for frame_format in solution.solved_formats:
        if frame_format.applies_to(frame):
            for model in frame_format.checksums:
                field_mask |= model.layout.field.make_frame_mask(length)
                covered_mask |= model.layout.make_frame_mask(length)

    capture = solution.capture
    text_length = length - capture.checksum_size if capture.notation in ("text", "digits") else 0
    characters: list[tuple[str, str]] = []
    for index, masks in enumerate(zip(field_mask.to_bytes(length), covered_mask.to_bytes(length), strict=True)):
        byte = frame.data[index]
        if min(index, length - 1 - index) >= _MAX_LISTED_BYTES // 2:
            characters += [(" … ", "other")] * (index == _MAX_LISTED_BYTES // 2)
        elif index < text_length:
            characters.append((chr(byte) if 32 <= byte < 127 else "·", _get_role(*masks, 0xFF)))
        else:
            high_role = _get_role(*masks, 0xF0)
            if characters:
                characters.append((" ", high_role if high_role == characters[-1][1] else "other"))
            characters += [(f"{byte >> 4:x}", high_role), (f"{byte & 15:x}", _get_role(*masks, 0x0F))]
    return characters


def _get_role(field_bits: int, covered_bits: int, character_bits: int) -> str:
    if field_bits & character_bits:
        return "checksum"
    return "covered" if covered_bits & character_bits else "other"
