"""Selecting the checksums of one kind of frame from a search's candidates, and judging what is determined."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np

from rulewright.bits._result import Status
from rulewright.bits.captures import Frame
from rulewright.bits.checksums._constraints import ChecksumConstraints
from rulewright.bits.checksums._evidence import Score, is_counter
from rulewright.bits.checksums._frame_format import Alternative, Anomaly, FrameFormat
from rulewright.bits.checksums._limits import describe_limits
from rulewright.bits.checksums._model import FrameChecksum
from rulewright.bits.checksums._random_bytes import count_predictable_bytes, find_random_runs, may_be_fragment
from rulewright.bits.checksums._sample import Sample
from rulewright.bits.checksums._search import (
    ALTERNATIVE_MARGIN_BITS,
    CONCLUSIVE_EVIDENCE_BITS,
    Search,
    compute_max_corrupt_count,
    draw_frames,
)

_AMBIGUITY_MARGIN_BITS = (
    3.0  # An alternative within this that differs on frames like the captured ones leaves them undecided.
)

_FITTED_RELOCATION_MARGIN_BITS = 14.0  # Exceeds the difference in cost between the last position and an inner one.
_MAX_ALTERNATIVE_COUNT = 12
_RESCORING_FRAME_COUNT = 4096
_PROBE_COUNT = 48
_RARE_CASE_PROBE_COUNT = 1500  # A sum modulo 255 and a sum with carries differ on one frame in 255.


def select_format(
    search: Search, counts: Counter[Frame], constraints: ChecksumConstraints, min_evidence_bits: float
) -> FrameFormat:
    """Return the result of `search`, whose frames are those of `counts`, with the number of times each was captured."""
    frames = list(counts)
    if not search.scores or search.scores[0].evidence_bits <= 0:
        return FrameFormat(status="none", frames=frames)
    selected = [search.scores[0]]
    while len(selected) < constraints.max_count and not constraints.fixes_location:
        search.search_beside([score.model for score in selected])
        if len(selected) == 1 and _are_exclusive(search.scores[0].model, selected[0].model, search.sample):
            selected = [search.scores[0]]
        if (further := _choose_further_checksum(search, selected)) is None:
            break
        selected.append(further)

    sample = search.sample
    contenders = [_list_contenders(score, search, counts, selected) for score in _sort_by_dependency(selected, sample)]
    models = [scores[0].model for scores in contenders]
    is_match = np.logical_and.reduce([model.verify_frames(frames) for model in models])
    valid_frames = [frame for frame, fits in zip(frames, is_match, strict=True) if fits]
    corrupt_frames = frozenset(frames).difference(valid_frames)
    if not valid_frames:
        return FrameFormat(status="none", frames=frames)
    probes = _generate_probes(valid_frames, models, sample.rng)
    alternatives = [
        alternative
        for index, scores in enumerate(contenders)
        for alternative in _make_alternatives(scores, index, probes, sample)
    ]

    evidence_bits = min(scores[0].evidence_bits for scores in contenders)
    has_few_misses = _has_few_misses(corrupt_frames, counts)
    is_fragment = len(models) == 1 and (may_be_fragment(models[0], sample) or _has_wider_fit(selected[0], search))
    # Two counters in lockstep fit a sum. Evidence rules that out only for a checksum that leaves data uncovered.
    fields = [model.layout.field for model in models]
    has_inner_counter = any(is_counter(sample.get_values(field), field) for field in fields[:-1])
    has_enough_evidence = evidence_bits >= min_evidence_bits and not is_fragment and not has_inner_counter
    is_ambiguous = any(
        alternative.witness and (alternative.is_relocation or alternative.merit_gap <= _AMBIGUITY_MARGIN_BITS)
        for alternative in alternatives
    )
    has_gaps = any(model.explain_undetermined(probe) for model in models for probe in probes[:_PROBE_COUNT])
    status: Status = "found" if has_enough_evidence and not is_ambiguous and not has_gaps else "undecided"
    if not has_few_misses:
        if not has_enough_evidence or 3 * len(corrupt_frames) > len(frames):
            return FrameFormat(status="none", frames=frames)
        status = "exceptions"
    allows_more_checksums = len(models) < constraints.max_count and not constraints.fixes_location
    random_runs = find_random_runs(models, sample) if allows_more_checksums else []
    return FrameFormat(
        status=status,
        frames=frames,
        checksums=models,
        alternatives=alternatives,
        corrupt_frames=corrupt_frames,
        evidence_bits=evidence_bits,
        is_established=has_enough_evidence and has_few_misses,
        limits=describe_limits(models, alternatives, valid_frames, sample, has_enough_evidence, random_runs),
        random_runs=random_runs,
        anomalies=_find_anomalies(valid_frames, corrupt_frames),
    )


def _covers_field(model: FrameChecksum, other: FrameChecksum, sample: Sample) -> bool:
    length = sample.column_count
    return bool(model.layout.make_frame_mask(length) & other.layout.field.make_frame_mask(length))


def _overlaps_field(model: FrameChecksum, other: FrameChecksum, sample: Sample) -> bool:
    length = sample.column_count
    return bool(model.layout.field.make_frame_mask(length) & other.layout.field.make_frame_mask(length))


def _are_exclusive(model: FrameChecksum, other: FrameChecksum, sample: Sample) -> bool:
    """Two checksums of one frame can neither share bits nor cover each other."""
    is_circular = _covers_field(model, other, sample) and _covers_field(other, model, sample)
    return is_circular or _overlaps_field(model, other, sample)


def _has_wider_fit(best: Score, search: Search) -> bool:
    """Return whether a field around that of `best` fits better, and was rejected only for resembling a signal."""
    return any(
        score.evidence_bits == 0
        and score.merit > best.merit + CONCLUSIVE_EVIDENCE_BITS
        and score.model.checksum.is_standard
        and score.model.layout.field.width > best.model.layout.field.width
        and _overlaps_field(score.model, best.model, search.sample)
        for score in search.scores
    )


def _choose_further_checksum(search: Search, selected: list[Score]) -> Score | None:
    is_match = np.logical_and.reduce([score.is_match for score in selected])
    max_miss_count = max(compute_max_corrupt_count(len(is_match)), int((~is_match).sum()))
    for score in search.scores:
        is_compatible = not any(_are_exclusive(score.model, other.model, search.sample) for other in selected)
        has_few_misses = (~(is_match & score.is_match)).sum() <= max_miss_count
        if is_compatible and has_few_misses and score.evidence_bits >= CONCLUSIVE_EVIDENCE_BITS / 2:
            return score
    return None


def _sort_by_dependency(scores: list[Score], sample: Sample) -> list[Score]:
    """A checksum is computed after those that it covers."""
    return sorted(scores, key=lambda score: sum(_covers_field(score.model, other.model, sample) for other in scores))


def _list_contenders(best: Score, search: Search, counts: Counter[Frame], selected: list[Score]) -> list[Score]:
    """Return `best` and the candidates that could replace it, best first."""
    sample = search.sample
    others = [other.model for other in selected if other is not best]
    scores = [best]
    for score in search.scores:
        if score is best or score.merit > best.merit or not _are_exclusive(score.model, best.model, sample):
            continue
        is_relocation = not _overlaps_field(score.model, best.model, sample) and score.miss_count <= best.miss_count
        is_close = best.merit - score.merit <= ALTERNATIVE_MARGIN_BITS
        interferes = any(
            _are_exclusive(score.model, other, sample)
            or _covers_field(score.model, other, sample) > _covers_field(best.model, other, sample)
            for other in others
        )
        if (is_close or is_relocation) and not interferes:
            scores.append(score)
    scores = scores[: 2 * _MAX_ALTERNATIVE_COUNT]
    if len(counts) <= len(sample):
        return scores
    # More frames may decide among the candidates for this field.
    frames = draw_frames(list(counts), _RESCORING_FRAME_COUNT, sample.rng)
    miss_counts = [int((~score.model.verify_frames(frames)).sum()) for score in scores]
    width = best.model.layout.field.width
    penalties = [width * (count - min(miss_counts)) for count in miss_counts]
    rescored = [score._replace(merit=score.merit - penalty) for score, penalty in zip(scores, penalties, strict=True)]
    return sorted(rescored, key=lambda score: -score.merit)


def _make_alternatives(scores: list[Score], index: int, probes: list[Frame], sample: Sample) -> list[Alternative]:
    best = scores[0]
    relocation_margin = _choose_relocation_margin(scores, sample)
    alternatives = []
    repairs = {_PROBE_COUNT: best.model.repair_frames(probes[:_PROBE_COUNT])}
    for score in scores[1:]:
        gap = best.merit - score.merit
        is_relocation = not _overlaps_field(score.model, best.model, sample)
        if gap > ALTERNATIVE_MARGIN_BITS and not is_relocation:
            continue
        witness = None
        if not is_relocation or gap <= relocation_margin:
            is_modular = "carries" in best.model.checksum.kind + score.model.checksum.kind
            count = _RARE_CASE_PROBE_COUNT if is_modular and score.model.layout == best.model.layout else _PROBE_COUNT
            if count not in repairs:
                repairs[count] = best.model.repair_frames(probes[:count])
            pairs = zip(repairs[count], score.model.repair_frames(probes[:count]), strict=True)
            witness = next((pair for pair in pairs if pair[0] != pair[1]), None)
        alternatives.append(Alternative(score.model, index, gap, is_relocation, witness))
    return alternatives


def _choose_relocation_margin(scores: list[Score], sample: Sample) -> float:
    """Return the merit gap within which another position of a symmetric checksum remains plausible.

    If all bytes look random, only convention says that the checksum is last. But among counters and sensors, a first
    byte that looks as random as the last is more likely to be the checksum than data. Fitted weights also reproduce
    an inner checksum that its own family missed, so for them any equally random field remains plausible.
    """
    best = scores[0]
    if best.model.span is not None and count_predictable_bytes(sample):
        return _FITTED_RELOCATION_MARGIN_BITS
    gaps = {
        score.model.layout.field: (best.merit + best.model.cost) - (score.merit + score.model.cost)
        for score in scores
        if not _overlaps_field(score.model, best.model, sample)
    }
    # The search skips the most predictable positions, so `gaps` may not show them.
    predictable_count = max(sum(gap > len(sample) for gap in gaps.values()), count_predictable_bytes(sample))
    has_structure = predictable_count >= min(2, len(gaps) / 2) and len(sample) >= 20
    return ALTERNATIVE_MARGIN_BITS - 0.5 if has_structure else 2.0


def _generate_probes(frames: list[Frame], models: list[FrameChecksum], rng: np.random.Generator) -> list[Frame]:
    """Return frames like `frames`, each byte of which is drawn from a frame of the same identifier and length."""
    groups = defaultdict(list)
    for data, identifier in draw_frames(frames, _RESCORING_FRAME_COUNT, rng):
        groups[identifier, len(data)].append(data)
    total = sum(map(len, groups.values()))
    is_modular = any("carries" in model.checksum.kind or "modulo" in model.checksum.kind for model in models)
    probe_count = _RARE_CASE_PROBE_COUNT if is_modular else _PROBE_COUNT
    probes = []
    for (identifier, length), rows in groups.items():
        matrix = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), length)
        choices = rng.integers(len(rows), size=(probe_count * len(rows) // total + 1, length))
        probes += [Frame(row.tobytes(), identifier) for row in np.take_along_axis(matrix, choices, axis=0)]
    return [probes[index] for index in rng.permutation(len(probes))]


def _has_few_misses(corrupt_frames: frozenset[Frame], counts: Counter[Frame]) -> bool:
    """Valid frames repeat and corrupt ones seldom do, so either the lines or the distinct frames may be counted."""
    corrupt_line_count = sum(counts[frame] for frame in corrupt_frames)
    if len(corrupt_frames) <= compute_max_corrupt_count(len(counts)):
        return True
    repeated_count = sum(count > 1 for count in counts.values())
    has_repeats = 2 * repeated_count >= len(counts) - len(corrupt_frames)
    return has_repeats and corrupt_line_count <= compute_max_corrupt_count(counts.total())


def _find_anomalies(valid_frames: Sequence[Frame], corrupt_frames: frozenset[Frame]) -> list[Anomaly]:
    anomalies = []
    for length in {len(data) for data, _ in corrupt_frames}:
        values = [int.from_bytes(data) for data, _ in valid_frames if len(data) == length]
        if len(values) < max(8, len(valid_frames) / 2):
            continue
        constant_mask = ~reduce(or_, (value ^ values[0] for value in values))
        deviations = [
            ((int.from_bytes(data) ^ values[0]) & constant_mask).to_bytes(length)
            for data, _ in corrupt_frames
            if len(data) == length
        ]
        bit_counts = np.unpackbits(np.frombuffer(b"".join(deviations), np.uint8).reshape(-1, length), axis=1).sum(
            axis=0
        )
        mask = int.from_bytes(np.packbits(4 * bit_counts >= len(corrupt_frames)).tobytes())
        anomalies.append(Anomaly(values[0].to_bytes(length), mask))
    return anomalies
