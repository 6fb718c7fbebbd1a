"""The result of `find_checksum`: a report, generated code and the repair of edited frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, final

from rulewright.bits._result import Status
from rulewright.bits.captures import Capture, CaptureSource, load_capture
from rulewright.bits.checksums._diagram import describe_coverage, describe_field, draw_frame
from rulewright.bits.checksums._frame_format import Alternative, FrameFormat
from rulewright.bits.checksums._frame_source import format_c_program, format_python_program
from rulewright.errors import join_truncated

_HEADINGS: dict[Status, str] = {
    "found": "Found",
    "undecided": "Undecided; the best fit is",
    "exceptions": "More than a tenth of the frames don't match; the best fit is",
}
_MAX_LISTED_LINES = 20


class FixedFrames(NamedTuple):
    """The result of `CaptureSolution.fix_frames`, with one item for each frame.

    Attributes:
        frames: The bytes of each frame, with its checksums recomputed.
        hex_frames: The same as lower-case hexadecimal digits.
        lines: The same in the notation of the input, with any timestamp and identifier.
        doubts: For the index of each frame that the capture doesn't determine, the reason.
    """

    frames: list[bytes]
    hex_frames: list[str]
    lines: list[str]
    doubts: dict[int, str]


@final
@dataclass(frozen=True, eq=False)
class CaptureSolution:
    """The checksums of a capture.

    Attributes:
        capture: The frames, as they were read.
        formats: The result for each group of frames. There are several if identifiers or lengths differ in checksum.
        is_timed_out: Whether the time limit stopped the search.
    """

    capture: Capture
    formats: Sequence[FrameFormat]
    is_timed_out: bool

    @property
    def solved_formats(self) -> list[FrameFormat]:
        """Those of `formats` that have a checksum. Weak fits are left out if another format is established."""
        established = [frame_format for frame_format in self.formats if frame_format.is_established]
        return established or [frame_format for frame_format in self.formats if frame_format.checksums]

    @property
    def status(self) -> Status:
        """`found`, `undecided`, `exceptions` or `none`. A CAN identifier without a checksum doesn't affect it."""
        statuses = {frame_format.status for frame_format in self.solved_formats}
        if not statuses:
            return "none"
        has_unsolved_length = any(item.length and not item.is_established for item in self.formats)
        return statuses.pop() if len(statuses) == 1 and not has_unsolved_length else "undecided"

    @property
    def found(self) -> bool:
        """Whether the result can be relied on, within its stated limits."""
        return self.status == "found"

    @property
    def name(self) -> str | None:
        """The algorithm's name, such as "CRC-16/MODBUS", or None if there is none."""
        return "; ".join(dict.fromkeys(frame_format.name or "" for frame_format in self.solved_formats)) or None

    @property
    def corrupt_lines(self) -> list[int]:
        """The numbers of the lines whose frames don't hold their checksum."""
        return sorted(line for frame_format in self.solved_formats for line in self._list_corrupt_lines(frame_format))

    def python(self) -> str:
        """Return Python source code that defines `compute_checksum`, `fix_frame` and `verify_frame`."""
        return format_python_program(self.solved_formats) if self.solved_formats else ""

    def c(self) -> str:
        """Return C source code that defines `compute_checksum`, `fix_frame` and `verify_frame`."""
        return format_c_program(self.solved_formats) if self.solved_formats else ""

    def fix_frames(self, frames: CaptureSource) -> FixedFrames:
        """Recompute the checksums of edited frames.

        Args:
            frames: Whole frames in any form that `find_checksum` accepts. Their checksums may have any value, or be
                written as `??`. The identifier may be omitted if the capture has only one.

        Returns:
            The repaired frames. One to which no checksum applies is unchanged, and has a doubt.
        """
        edited = load_capture(frames, like=self.capture)
        repaired = list(edited.frames)
        doubts = dict.fromkeys(range(len(repaired)), "no checksum was found for such frames")
        for frame_format in self.solved_formats:
            indices = [index for index, frame in enumerate(edited.frames) if frame_format.applies_to(frame)]
            group, group_doubts = frame_format.repair_frames(
                [edited.frames[index] for index in indices], [edited.make_placeholder_mask(index) for index in indices]
            )
            for group_index, index in enumerate(indices):
                repaired[index] = group[group_index]
                doubts[index] = group_doubts.get(group_index, "")
        data = [frame.data for frame in repaired]
        return FixedFrames(
            frames=data,
            hex_frames=[edited.format_hex(index, frame) for index, frame in enumerate(data)],
            lines=[edited.format_line(index, frame) for index, frame in enumerate(data)],
            doubts={index: reason for index, reason in doubts.items() if reason},
        )

    def draw_diagram(self, frame_format: FrameFormat) -> list[str]:
        """Return lines that show a frame of `frame_format`, with `-` under covered bits and `^` under a checksum."""
        return draw_frame(frame_format.valid_frames[0], frame_format.checksums, self.capture.is_text)

    def format_report(self) -> list[str]:
        """Return lines that describe each checksum, its layout, the corrupt frames, the alternatives and the limits."""
        lines = list(self.capture.description)
        solved_formats = self.solved_formats
        for frame_format in solved_formats:
            lines += ["", *self._describe_format(frame_format)]
        unsolved_labels = [_label_format(item) for item in self.formats if item not in solved_formats]
        if not solved_formats:
            lines.append("No checksum was found. More distinct frames, or a known position or width, may help.")
        elif unsolved_labels:
            lines += ["", f"No checksum was found for {', '.join(unsolved_labels)}."]
        if self.is_timed_out:
            lines.append("The time limit stopped the search.")
        return lines

    def _list_corrupt_lines(self, frame_format: FrameFormat) -> list[int]:
        if not frame_format.corrupt_frames:
            return []
        pairs = zip(self.capture.frames, self.capture.line_numbers, strict=True)
        return [line for frame, line in pairs if frame in frame_format.corrupt_frames]

    def _describe_format(self, frame_format: FrameFormat) -> Iterator[str]:
        label = _label_format(frame_format)
        yield f"{_HEADINGS[frame_format.status]}: {frame_format.name}" + f", for {label}" * bool(label)
        yield from ("", *(f"    {line}" for line in self.draw_diagram(frame_format)), "")
        length = _get_common_length(frame_format)
        for layout, checksum, table, _ in frame_format.checksums:
            yield f"Checksum (^): {describe_field(layout.field, length)}"
            yield f"Covers (-):   {describe_coverage(layout, length)}"
            yield f"Algorithm:    {checksum}"
            if table is not None:
                selector = "the identifier" if table.selector is None else describe_field(table.selector, length)
                yield f"Table:        a constant for each value of {selector}"
            yield from checksum.notes
        yield (
            f"It fits {len(frame_format.valid_frames):,} of {len(frame_format.frames):,} distinct frames, "
            f"with {frame_format.evidence_bits:,.0f} bits of evidence."
        )
        if corrupt_lines := self._list_corrupt_lines(frame_format):
            yield f"Lines that don't match: {join_truncated(corrupt_lines, _MAX_LISTED_LINES)}."
        yield from (
            self._describe_alternative(alternative, frame_format) for alternative in frame_format.distinct_alternatives
        )
        yield from frame_format.limits

    def _describe_alternative(self, alternative: Alternative, frame_format: FrameFormat) -> str:
        assert alternative.witness is not None
        selected, other = (
            data.decode("latin-1") if self.capture.is_text else data.hex(" ") for data, _ in alternative.witness
        )
        layout = alternative.model.layout
        length = _get_common_length(frame_format)
        location = f"in {describe_field(layout.field, length)} over {describe_coverage(layout, length)}"
        return f"Also fits: {alternative.model.checksum.name}, {location}. It gives {other} in place of {selected}."


def _get_common_length(frame_format: FrameFormat) -> int | None:
    lengths = {len(data) for data, _ in frame_format.valid_frames}
    return lengths.pop() if len(lengths) == 1 else None


def _label_format(frame_format: FrameFormat) -> str:
    if frame_format.length is not None:
        return f"frames of {frame_format.length} bytes"
    identifiers = sorted(frame_format.identifiers or ())
    return f"ID {' '.join(f'{identifier:03x}' for identifier in identifiers)}" if identifiers else ""
