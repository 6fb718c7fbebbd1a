"""Finding the checksums of a capture, whose frames may fall into groups with different ones."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulewright import native
from rulewright.bits._result import DEFAULT_TIMEOUT_SECONDS, compute_deadline
from rulewright.bits.captures import Capture, CaptureSource, Frame, load_capture
from rulewright.bits.checksums._capture_solution import CaptureSolution
from rulewright.bits.checksums._constraints import ChecksumConstraints
from rulewright.bits.checksums._frame_format import FrameFormat
from rulewright.bits.checksums._search import ALL_STAGE_COUNT, QUICK_STAGE_COUNT, Search
from rulewright.bits.checksums._selection import select_format

_MIN_EVIDENCE_BITS = 12.0
_MIN_LENGTH_GROUP_SIZE = 8
_SEARCH_TIME_FRACTION = 0.8  # The rest of the time limit is left for checking the result on every frame.


class _Context(NamedTuple):
    constraints: ChecksumConstraints
    deadline: float
    rng: np.random.Generator


def find_checksum(
    capture: CaptureSource,
    constraints: ChecksumConstraints | None = None,
    *,
    seconds: float = DEFAULT_TIMEOUT_SECONDS,
    seed: int = 0,
) -> CaptureSolution:
    """Find the position, the coverage and the algorithm of the checksums in captured frames.

    Args:
        capture: Pasted text as a `str`, a file as a `pathlib.Path`, a sequence of `bytes`, or a `Capture`.
        constraints: What is already known about the checksum.
        seconds: The time limit.
        seed: The seed for the frames that are sampled.

    Returns:
        The checksums with their status, which can repair frames and generate code.

    Raises:
        InputError: If a line can't be read, or `constraints` has an index outside the frames.
    """
    capture = load_capture(capture)
    constraints = constraints or ChecksumConstraints()
    constraints.check_length(max(len(data) for data, _ in capture.frames))
    deadline = compute_deadline(seconds) - (1 - _SEARCH_TIME_FRACTION) * seconds
    context = _Context(constraints, deadline, np.random.default_rng(seed))
    solution = _solve_capture(capture, context)
    if not solution.found and capture.other_reading is not None:
        other_solution = _solve_capture(capture.other_reading, context)
        if _get_evidence(other_solution.formats) > _get_evidence(solution.formats):
            return other_solution
    return solution


def _get_evidence(formats: Sequence[FrameFormat]) -> float:
    return max(frame_format.evidence_bits for frame_format in formats)


def _solve_capture(capture: Capture, context: _Context) -> CaptureSolution:
    counts = Counter(capture.frames)
    if any(identifier is not None for _, identifier in counts):
        formats = _solve_by_identifier(counts, context)
    else:
        formats = [_solve_frames(counts, context)]
        if not formats[0].is_established:
            formats = _solve_by_length(counts, context) or formats
    return CaptureSolution(capture, formats, is_timed_out=native.read_compile_free_clock() > context.deadline)


def _solve_frames(
    counts: Counter[Frame], context: _Context, group_count: int = 1, stage_count: int = ALL_STAGE_COUNT
) -> FrameFormat:
    """Each of `group_count` groups is another chance of a coincidence, so each needs more evidence."""
    search = Search(_list_trusted_frames(counts), context.constraints, context.deadline, context.rng)
    search.run_stages(stage_count)
    return select_format(search, counts, context.constraints, _MIN_EVIDENCE_BITS + math.log2(group_count))


def _list_trusted_frames(counts: Counter[Frame]) -> list[Frame]:
    """If nearly every line repeats another, the frames that occur once are likely to be the corrupt ones."""
    single_count = sum(count == 1 for count in counts.values())
    repeated_count = len(counts) - single_count
    if repeated_count >= 8 and 8 * single_count <= counts.total():
        threshold = max(max(counts.values()) // 50, 1) if counts.total() > 50 * len(counts) else 1
        frames = [frame for frame, count in counts.items() if count > threshold]
        if len(frames) >= 8:
            return frames
    return list(counts)


def _group_frames(counts: Counter[Frame], get_key: Callable[[Frame], int]) -> dict[int, Counter[Frame]]:
    """Return the frames of each key, the group with the most distinct frames first."""
    groups: defaultdict[int, Counter[Frame]] = defaultdict(Counter)
    for frame, count in counts.items():
        groups[get_key(frame)][frame] = count
    return dict(sorted(groups.items(), key=lambda item: -len(item[1])))


def _merge_groups(groups: Iterable[Counter[Frame]]) -> Counter[Frame]:
    return Counter({frame: count for group in groups for frame, count in group.items()})


def _solve_by_length(counts: Counter[Frame], context: _Context) -> list[FrameFormat]:
    """Return a format for each length, or nothing if no length has a checksum of its own."""
    groups = _group_frames(counts, lambda frame: len(frame.data))
    if len(groups) == 1:
        return []
    formats = [
        _solve_frames(group, context, len(groups) + 1, QUICK_STAGE_COUNT)
        if len(group) >= max(_MIN_LENGTH_GROUP_SIZE, len(counts) // 8)
        else FrameFormat(status="none", frames=list(group))
        for group in groups.values()
    ]
    if not any(frame_format.is_established for frame_format in formats):
        return []
    return [replace(frame_format, length=length) for length, frame_format in zip(groups, formats, strict=True)]


def _solve_by_identifier(counts: Counter[Frame], context: _Context) -> list[FrameFormat]:
    """Try one checksum for all identifiers, then one for each, and then one for all that turn out to have any."""
    groups = _group_frames(counts, lambda frame: frame.identifier or 0)
    if len(groups) == 1:
        return [replace(_solve_frames(counts, context), identifiers=frozenset(groups))]
    shared_format = _solve_shared(counts, groups, context)
    shared_identifiers = frozenset(_list_identifiers(shared_format))
    formats: dict[int, FrameFormat] = {}
    for stage_count in (QUICK_STAGE_COUNT, ALL_STAGE_COUNT):
        for identifier, group in groups.items():
            if identifier not in shared_identifiers and not (identifier in formats and formats[identifier].checksums):
                frame_format = _solve_frames(group, context, len(groups), stage_count)
                formats[identifier] = replace(frame_format, identifiers=frozenset([identifier]))
        solved_groups = [groups[identifier] for identifier in formats if formats[identifier].is_established]
        if shared_format is None and len(solved_groups) > 1:
            shared_format = _solve_shared(_merge_groups(solved_groups), groups, context)
            shared_identifiers = frozenset(_list_identifiers(shared_format))
    own_formats = [frame_format for identifier, frame_format in formats.items() if identifier not in shared_identifiers]
    return own_formats if shared_format is None else [shared_format, *own_formats]


def _list_identifiers(frame_format: FrameFormat | None) -> set[int]:
    return set() if frame_format is None else {identifier or 0 for _, identifier in frame_format.frames}


def _solve_shared(counts: Counter[Frame], groups: dict[int, Counter[Frame]], context: _Context) -> FrameFormat | None:
    """Fit one checksum to `counts`, and return it for those of `groups` that it fits, or None."""
    shared_format = _solve_frames(counts, context, stage_count=QUICK_STAGE_COUNT)
    if not shared_format.is_established:
        return None
    frames: list[Frame] = []
    corrupt_frames: set[Frame] = set()
    for group in groups.values():
        group_frames = list(group)
        is_match = np.logical_and.reduce([model.verify_frames(group_frames) for model in shared_format.checksums])
        was_fitted = group_frames[0] in counts
        if is_match.mean() >= (0.5 if was_fitted else 0.8):
            frames += group_frames
            corrupt_frames.update(frame for frame, fits in zip(group_frames, is_match, strict=True) if not fits)
    identifiers = frozenset(identifier or 0 for _, identifier in frames)
    has_table = any(model.table is not None for model in shared_format.checksums)
    is_general = len(identifiers) == len(groups) >= 3 and not has_table
    return replace(
        shared_format,
        frames=frames,
        corrupt_frames=frozenset(corrupt_frames),
        identifiers=None if is_general else identifiers,
    )
