"""The `--json` output of `rulewright bits checksum`."""

from typing import Any

from rulewright import bits


def serialize_capture_solution(solution: bits.CaptureSolution, fixed: bits.FixedFrames | None) -> dict[str, Any]:
    """Serialize a solution. If there are `fixed` frames, the status says whether those are determined."""
    status = solution.status
    if fixed is not None and status in ("found", "undecided"):
        status = "undecided" if fixed.doubts else "found"
    fixed = fixed or bits.FixedFrames([], [], [], {})
    return {
        "status": status,
        "name": solution.name,
        "frames": fixed.hex_frames,
        "lines": fixed.lines,
        "sure": [index not in fixed.doubts for index in range(len(fixed.frames))],
        "frame_count": len(solution.capture),
        "corrupt": solution.corrupt_lines,
        "formats": [_serialize_format(solution, frame_format) for frame_format in solution.solved_formats],
        "timed_out": solution.is_timed_out,
        "python": solution.python(),
        "c": solution.c(),
    }


def _serialize_format(solution: bits.CaptureSolution, frame_format: bits.FrameFormat) -> dict[str, Any]:
    return {
        "status": frame_format.status,
        "identifiers": frame_format.identifiers and sorted(frame_format.identifiers),
        "length": frame_format.length,
        "checksums": [_serialize_checksum(model) for model in frame_format.checksums],
        "evidence": round(frame_format.evidence_bits),
        "rivals": [
            _serialize_checksum(alternative.model) | {"frames": [data.hex() for data, _ in alternative.witness or ()]}
            for alternative in frame_format.distinct_alternatives
        ],
        "limits": list(frame_format.limits),
        "diagram": solution.draw_diagram(frame_format),
    }


def _serialize_checksum(model: bits.FrameChecksum) -> dict[str, Any]:
    layout, checksum, table, _ = model
    return {
        "name": checksum.name,
        "kind": checksum.kind,
        "parameters": checksum.parameters,
        "position": layout.field.offset,
        "width": layout.field.width,
        "shift": layout.field.shift,
        "encoding": layout.field.encoding,
        "start": layout.start,
        "stop": layout.stop,
        "covers_identifier": layout.identifier_size > 0,
        "table": table and {f"{key:#x}": value for key, value in table.entries.items()},
    }
