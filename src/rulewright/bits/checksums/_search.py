"""The search over fields, layouts and families, in stages from the most common to the least."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple, final

import numpy as np

from rulewright.bits.captures import Frame
from rulewright.bits.checksums import families
from rulewright.bits.checksums._constraints import ChecksumConstraints
from rulewright.bits.checksums._coverage import list_layouts
from rulewright.bits.checksums._evidence import (
    Score,
    covers_minority,
    estimate_cost,
    find_uncovered_bits,
    measure_randomness,
    score_model,
)
from rulewright.bits.checksums._fields import FieldChoice, Tier, list_fields
from rulewright.bits.checksums._layout import Field, Layout
from rulewright.bits.checksums._model import Candidate, FrameChecksum
from rulewright.bits.checksums._sample import Sample

ALTERNATIVE_MARGIN_BITS = 6.0  # A candidate whose merit is within this of the best remains possible.
CONCLUSIVE_EVIDENCE_BITS = 24.0

_SMALL_SAMPLE_SIZE = 48
_LARGE_SAMPLE_SIZE = 256
_MAX_SCORED_PER_FIELD = 16
_MIN_CRC_RANDOMNESS = 0.7
_MIN_SUM_RANDOMNESS = 0.4
_FURTHER_WIDTHS = (4, 8, 16, 24, 32, 64)
_SYMMETRIC_KINDS = ("xor", "negated", "complemented", "affine", "weighted", "check digit")


class _Pass(NamedTuple):
    """One family on the fields of some tiers, with the cheapest `layout_count` layouts of each."""

    family: str
    find_candidates: Callable[[Sample, Sequence[Layout]], Iterator[Candidate]]
    tiers: tuple[Tier, ...]
    layout_count: int
    max_width: int = 64
    needs_large_sample: bool = False
    field_count: int | None = None


_INNER_SUMS = _Pass("sum", families.find_sums, ("inner",), 16, max_width=32)
_INNER_LINEAR_MAPS = _Pass("linear", families.find_linear_maps, ("inner",), 4, needs_large_sample=True)
_WIDER_CRCS = _Pass("crc", families.find_crcs, ("unusual",), 6)
_FURTHER_PASSES = (
    _Pass("sum", families.find_sums, (), 12),
    _Pass("crc", families.find_crcs, (), 12),
    _Pass("fletcher", families.find_fletcher_sums, (), 3),
    _Pass("lfsr", families.find_lfsr_digests, (), 3, max_width=16),
    _Pass("hash", families.find_multiplicative_hashes, (), 2),
    _Pass("hash", families.find_rotating_hashes, (), 2),
    _Pass("linear", families.find_linear_maps, (), 4, max_width=8, needs_large_sample=True, field_count=2),
)
_STAGES = (
    (
        _Pass("sum", families.find_sums, ("edge",), 80),
        _Pass("sum", families.find_folded_sums, ("edge",), 6),
        _Pass("crc", families.find_crcs, ("edge",), 48),
        _Pass("fletcher", families.find_fletcher_sums, ("edge",), 16),
        _Pass("digits", families.find_check_digits, ("edge",), 5),
    ),
    (_Pass("lfsr", families.find_lfsr_digests, ("edge",), 24),),
    (_Pass("crc", families.find_keyed_crcs, ("edge",), 8, needs_large_sample=True),),
    (
        _Pass("hash", families.find_multiplicative_hashes, ("edge",), 24),
        _Pass("hash", families.find_rotating_hashes, ("edge",), 8),
    ),
    (_INNER_SUMS, _Pass("crc", families.find_crcs, ("inner",), 8)),
    (
        _Pass("crc", families.find_crcs, ("unusual",), 8),
        _Pass("sum", families.find_sums, ("unusual",), 10, max_width=16),
        _Pass("sum", families.find_folded_sums, ("inner", "unusual"), 2, max_width=4),
    ),
    (
        _Pass("lfsr", families.find_lfsr_digests, ("inner", "unusual"), 3, max_width=16),
        _Pass("fletcher", families.find_fletcher_sums, ("inner",), 2, max_width=32),
        _Pass("hash", families.find_multiplicative_hashes, ("inner",), 2, max_width=32),
        _Pass("hash", families.find_rotating_hashes, ("inner",), 2, max_width=32),
    ),
    (_Pass("linear", families.find_linear_maps, ("edge",), 4, max_width=32, needs_large_sample=True, field_count=8),),
    (_Pass("linear", families.find_linear_maps, ("inner",), 4, max_width=8, needs_large_sample=True, field_count=4),),
)
QUICK_STAGE_COUNT = 3
ALL_STAGE_COUNT = len(_STAGES)


@final
class Search:
    """A search for the checksums of some frames.

    Args:
        frames: Distinct frames, in the order of capture.
        constraints: What is known about the checksum.
        deadline: The time at which the search stops, on the clock of `native`.
        rng: The source of the samples.
        layouts: The fields to try, each with its layouts. By default they are enumerated.

    Attributes:
        sample: The frames on which candidates are scored.
        scores: The candidates so far, best first.
    """

    def __init__(
        self,
        frames: Sequence[Frame],
        constraints: ChecksumConstraints,
        deadline: float,
        rng: np.random.Generator,
        layouts: dict[FieldChoice, list[Layout]] | None = None,
    ) -> None:
        frames = _drop_truncated_frames(draw_frames(frames, _LARGE_SAMPLE_SIZE, rng))
        self.sample = Sample(frames, deadline, rng)
        self.scores: list[Score] = []
        self._small_sample = Sample(draw_frames(frames, _SMALL_SAMPLE_SIZE, rng), deadline, rng)
        self._constraints = constraints
        self._choices = list_fields(self._small_sample, constraints) if layouts is None else list(layouts)
        self._layouts = layouts or {}
        self._other_layouts: list[Layout] = []
        self._randomness: dict[Field, list[float]] = {}
        self._completed: set[tuple[_Pass, Field]] = set()

    def run_stages(self, stage_count: int = ALL_STAGE_COUNT) -> None:
        """Run stages until the best candidate leaves nothing to explain."""
        for stage in _STAGES[:stage_count]:
            for choice, search_pass in product(self._choices, stage):
                if choice.tier in search_pass.tiers and not self._is_superseded(choice.field):
                    self._run_pass(search_pass, [choice])
            if self._is_conclusive() and not (stage is _STAGES[0] and self._may_hide_suffix()):
                break
        if self.scores and self.scores[0].evidence_bits > 0:
            self._search_related(self.scores[0].model)

    def _search_related(self, model: FrameChecksum) -> None:
        """Try the fields whose checksum would imply the equation that `model` satisfies."""
        field = model.layout.field
        if not (model.checksum.is_catalogued and field.width >= 16):
            self._search_wider(model)
        # If the terms of the equation are interchangeable, any of them may be the checksum.
        covered_mask = model.layout.make_frame_mask(self.sample.column_count) & self.sample.varying_mask
        if _is_symmetric(model) or covered_mask.bit_count() <= field.width:
            choices = [
                choice
                for choice in self._choices
                if choice.tier != "unusual" and choice.field.width in (field.width, 2 * field.width)
            ]
            self._run_pass(_INNER_SUMS if model.span is None else _INNER_LINEAR_MAPS, choices)

    def _search_wider(self, model: FrameChecksum) -> None:
        """The low bits of a hash, or a factor of a polynomial, pass for a narrower checksum."""
        field = model.layout.field
        wider_choices = [choice for choice in self._choices if choice.field.width > field.width]
        choices = [choice for choice in wider_choices if self._overlaps_best(choice.field)]
        if _is_polynomial(model):
            self._run_pass(_WIDER_CRCS, [choice for choice in choices if self._has_nearby_end(choice.field, field)])
        random_choices = [
            choice
            for choice in (wider_choices if field.width < 8 and _is_polynomial(model) else choices)
            if choice.tier == "edge" and min(self._get_randomness(choice.field)) >= _MIN_CRC_RANDOMNESS
        ]
        for search_pass in chain(*_STAGES[1:]):
            if "edge" in search_pass.tiers and (field.width < 8 or search_pass.family in ("lfsr", "hash")):
                self._run_pass(search_pass, random_choices)
            # A hash with a small factor doesn't look random if the data changes slowly.
            if "edge" in search_pass.tiers and field.width < 8 and search_pass.family == "hash":
                self._run_pass(search_pass, [choice for choice in choices if choice.tier == "edge"])

    def _has_nearby_end(self, field: Field, other: Field) -> bool:
        """Return whether the last varying bit of `field` is within a byte of that of `other`."""
        masks = [item.make_frame_mask(self.sample.column_count) & self.sample.varying_mask for item in (field, other)]
        first, second = ((mask & -mask).bit_length() for mask in masks)
        return abs(first - second) <= 8

    def search_beside(self, models: Sequence[FrameChecksum]) -> None:
        """Look for a further checksum at the ends of the frame, and next to the fields of `models`."""
        sample = self._small_sample
        count = sample.column_count
        fields = [model.layout.field for model in models]
        occupied_mask = sum(field.make_frame_mask(count) for field in fields)
        neighbour_mask = occupied_mask << 8 | occupied_mask >> 8
        has_uncovered_bits = find_uncovered_bits(models, sample) != 0
        choices = []
        for choice in self._choices:
            mask = choice.field.make_frame_mask(count)
            is_neighbour = mask & neighbour_mask and choice.tier != "unusual" and choice.field.width in _FURTHER_WIDTHS
            if not mask & occupied_mask and (is_neighbour or self._may_be_at_edge(choice, has_uncovered_bits)):
                choices.append(choice._replace(tier="inner"))
        self._other_layouts = [model.layout for model in models]
        self._layouts.clear()
        self._completed.clear()
        for search_pass in _FURTHER_PASSES:
            self._run_pass(search_pass, choices)
        if has_uncovered_bits:
            self._run_pass(_INNER_SUMS, [choice for choice in self._choices if choice.field.width == 8])

    def _may_be_at_edge(self, choice: FieldChoice, has_uncovered_bits: bool) -> bool:
        """If all bits are covered, a further checksum is an inner one, and only a random field is worth trying."""
        if choice.field.width not in _FURTHER_WIDTHS or has_uncovered_bits:
            return has_uncovered_bits and choice.tier == "edge"
        is_first = not self.sample.varying_columns[: choice.field.offset % self.sample.column_count].any()
        is_random = min(self._get_randomness(choice.field)) >= _MIN_CRC_RANDOMNESS
        return is_first and is_random and choice.tier != "unusual"

    def _run_pass(self, search_pass: _Pass, choices: Sequence[FieldChoice]) -> None:
        if search_pass.family not in self._constraints.families:
            return
        sample = self.sample if search_pass.needs_large_sample else self._small_sample
        for choice in sample.iterate_until_deadline(choices):
            if choice.field.width > search_pass.max_width or (search_pass, choice.field) in self._completed:
                continue
            if self._is_implausible(choice, search_pass.family):
                continue
            if search_pass.field_count and search_pass.field_count <= sum(
                done is search_pass for done, _ in self._completed
            ):
                return
            self._completed.add((search_pass, choice.field))
            if choice not in self._layouts:
                self._layouts[choice] = list_layouts(choice, self._small_sample, self._constraints, self._other_layouts)
            if layouts := self._layouts[choice][: search_pass.layout_count]:
                self._score_candidates(list(search_pass.find_candidates(sample, layouts)), len(sample))

    def _score_candidates(self, candidates: list[Candidate], frame_count: int) -> None:
        """Evaluate those of one field's `candidates` that may be the best or its alternatives."""
        costs = [estimate_cost(*candidate, frame_count) for candidate in candidates]
        ranked_indices = sorted(range(len(costs)), key=costs.__getitem__)[:_MAX_SCORED_PER_FIELD]
        indices = [index for index in ranked_indices if costs[index] <= min(costs) + ALTERNATIVE_MARGIN_BITS + 2]
        # The simplest may miss more frames only because it covers a constant byte that is corrupt in them.
        indices += sorted(range(len(costs)), key=lambda index: candidates[index].model.cost)[:1]
        other_fields = [layout.field for layout in self._other_layouts]
        models = [candidates[index].model for index in dict.fromkeys(indices)]
        self.scores += [score_model(model, self.sample, other_fields) for model in models]
        self.scores.sort(key=lambda score: (score.evidence_bits <= 0, -score.merit))

    def _is_implausible(self, choice: FieldChoice, family: str) -> bool:
        """If the data is rich, a checksum in an unusual position looks random, and a CRC does so in every byte."""
        sample = self._small_sample
        field = choice.field
        data_mask = sample.varying_mask & ~field.make_frame_mask(sample.column_count)
        if len(sample) < 20 or data_mask.bit_count() < 16 or (choice.tier == "edge" and field.width <= 16):
            return False
        # A hash with a small factor and a CRC-64 with a sparse polynomial have some predictable bytes.
        is_likely_position = choice.tier == "edge" or bool(self._other_layouts)
        if is_likely_position and family == "crc" and field.width == 64:
            return sum(value >= _MIN_CRC_RANDOMNESS for value in self._get_randomness(field)) < 2
        if family in ("crc", "lfsr", "linear") or (family == "hash" and not is_likely_position):
            return min(self._get_randomness(field)) < _MIN_CRC_RANDOMNESS
        return max(self._get_randomness(field)) < _MIN_SUM_RANDOMNESS

    def _is_superseded(self, field: Field) -> bool:
        """Once a checksum is conclusive, only a field that overlaps it can be an alternative."""
        return self._is_conclusive() and not self._overlaps_best(field)

    def _overlaps_best(self, field: Field) -> bool:
        count = self.sample.column_count
        return bool(field.make_frame_mask(count) & self.scores[0].model.layout.field.make_frame_mask(count))

    def _get_randomness(self, field: Field) -> list[float]:
        if field not in self._randomness:
            self._randomness[field] = measure_randomness(self._small_sample.get_values(field), field)
        return self._randomness[field]

    def _may_hide_suffix(self) -> bool:
        """A CRC over its own cleared field, with an odd constant, is better explained by the next stage's suffix."""
        layout, checksum, _, _ = self.scores[0].model
        is_inside = layout.field.locate_bytes(self.sample.column_count)[0] in layout.locate_bytes(
            self.sample.column_count
        )
        return checksum.kind == "CRC" and not checksum.is_standard and is_inside and not layout.skips_field

    def _is_conclusive(self) -> bool:
        """Return whether the best candidate is strong, and shows no sign of being a fragment of another checksum."""
        if not self.scores:
            return False
        best = self.scores[0]
        sample = self.sample
        field = best.model.layout.field
        if min(best.evidence_bits, best.merit) < CONCLUSIVE_EVIDENCE_BITS:
            return False
        if max(self._get_randomness(field)) < _MIN_SUM_RANDOMNESS:
            return False  # The field may be a counter that follows another.
        field_mask = field.make_frame_mask(sample.column_count)
        uncovered_mask = find_uncovered_bits([best.model], sample)
        has_loose_bits = uncovered_mask & (field_mask << 4 | field_mask >> 4) or covers_minority(best.model, sample)
        has_constant_bits = _is_polynomial(best.model) and field_mask & ~sample.varying_mask and not field.is_text
        is_predictable = _is_polynomial(best.model) and min(self._get_randomness(field)) < _MIN_CRC_RANDOMNESS
        is_suspect = has_loose_bits or ((has_constant_bits or is_predictable) and not best.model.checksum.is_standard)
        return best.miss_count <= compute_max_corrupt_count(len(sample)) and not is_suspect


def _is_polynomial(model: FrameChecksum) -> bool:
    return model.checksum.kind in ("CRC", "LFSR digest")


def _is_symmetric(model: FrameChecksum) -> bool:
    return model.checksum.kind.startswith(_SYMMETRIC_KINDS)


def compute_max_corrupt_count(frame_count: int) -> int:
    """Return how many of `frame_count` frames may be corrupt: a tenth, with an allowance for chance."""
    return 0 if frame_count < 8 else min(frame_count // 5, int(frame_count / 10 + 0.4 * frame_count**0.5))


def draw_frames(frames: Sequence[Frame], count: int, rng: np.random.Generator) -> Sequence[Frame]:
    """Return at most `count` of `frames`, in their original order."""
    if len(frames) <= count:
        return frames
    return [frames[index] for index in np.sort(rng.choice(len(frames), count, replace=False))]


def _drop_truncated_frames(frames: Sequence[Frame]) -> Sequence[Frame]:
    """Drop the few frames of other lengths if one length predominates, and otherwise a few very short frames."""
    lengths = np.array([len(data) for data, _ in frames])
    modal_length = int(np.bincount(lengths).argmax())
    if len(frames) >= 20 and (lengths != modal_length).sum() <= len(frames) // 10:
        return [frame for frame in frames if len(frame.data) == modal_length]
    min_length = min(int(np.sort(lengths)[len(frames) // 10]), 5)
    return [frame for frame in frames if len(frame.data) >= min_length]
