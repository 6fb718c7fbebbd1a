"""Choosing a generator for a sequence, and validating it on withheld values."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Literal, final

from rulewright.bits._lattice import wrap_signed
from rulewright.bits._result import MIN_EVIDENCE_BITS, compute_deadline
from rulewright.bits.sequences._formulas import FormulaFitter
from rulewright.bits.sequences._generator import Candidate, Fitter, SequenceGenerator, infer_word_width
from rulewright.bits.sequences._lagged import fit_glibc_random, fit_lagged_fibonacci
from rulewright.bits.sequences._mersenne import fit_mersenne_twister
from rulewright.bits.sequences._recurrences import fit_linear_recurrence
from rulewright.bits.sequences._scramblers import fit_known_scrambler, fit_unknown_scrambler
from rulewright.bits.sequences._shift_registers import fit_galois_register, fit_gf2_recurrence, fit_xorshift
from rulewright.bits.sequences._truncated import fit_known_congruential, fit_truncated_congruential
from rulewright.errors import InputError, quote_truncated, validate_integer

type SequenceStatus = Literal["found", "undecided", "none"]

MAX_VALUE_COUNT = 1_000_000
_MAX_VALUE_BITS = 1024
_MAX_PREDICTED_BITS = 14_000  # Python refuses to print an integer of over 4,300 digits.
_MAX_TOTAL_PREDICTED_BITS = 1 << 28
_MIN_WITHHELD_BITS = 24
_WITHHELD_FRACTION = 0.2
_MIN_FITTED_VALUES = 2

# The families that need fewer values, have a more specific description or are faster to rule out come first.
_FITTERS: tuple[Fitter, ...] = (
    fit_mersenne_twister,
    fit_known_congruential,
    fit_xorshift,
    fit_galois_register,
    fit_linear_recurrence,
    fit_lagged_fibonacci,
    fit_glibc_random,
    fit_gf2_recurrence,
    fit_known_scrambler,
    fit_unknown_scrambler,
    fit_truncated_congruential,
)


@final
@dataclass(frozen=True)
class SequencePrediction:
    """The generator of a sequence, and its next values. Check `found` before relying on them.

    Attributes:
        status: `found` if the generator predicted the withheld values and the sequence determines all of `values`,
            `undecided` if it only reproduces the sequence, and `none` if no generator does.
        generator: The generator, or None for the status `none`.
        values: The next values, which are empty for the status `none`.
        sure: For each of `values`, whether the sequence determines it.
        known_count: The length of the given sequence.
        withheld_count: The number of final values that were predicted from the earlier ones alone.
    """

    status: SequenceStatus
    generator: SequenceGenerator | None
    values: list[int]
    sure: list[bool]
    known_count: int
    withheld_count: int

    @property
    def found(self) -> bool:
        """Whether all of `values` can be relied on."""
        return self.status == "found"

    def format_details(self) -> list[str]:
        """Return sentences that report the generator and its validation."""
        if self.generator is None:
            return [f"No generator was found that reproduces the {self.known_count:,} values."]
        name = f", known as {self.generator.name}" if self.generator.name else ""
        lines = [f"Generator: {self.generator.kind}{name}.", f"  {self.generator.definition}"]
        fit = f"It reproduces all {self.known_count:,} values"
        if self.withheld_count == 0:
            return [*lines, f"{fit}, but they are too few to validate it on withheld values."]
        lines.append(f"{fit}; the last {self.withheld_count:,} of those were withheld and predicted.")
        if not self.found:
            doubtful_count = self.sure.count(False)
            lines.append(f"Other parameters also fit, and change {doubtful_count:,} of the next values.")
        return lines


def predict_sequence(values: Iterable[int], count: int = 10, *, seconds: float = 5.0) -> SequencePrediction:
    """Recover the generator of consecutive outputs, and predict the next ones.

    Args:
        values: 1 to 1,000,000 integers of up to 1,024 bits, in order and without gaps.
        count: The number of values to predict, at most 1,000,000.
        seconds: The timeout of the formula search, which runs only if no family of generators fits.

    Returns:
        The generator and the next `count` values, with their status.
    """
    validate_integer("count", count, 0, MAX_VALUE_COUNT)
    compute_deadline(seconds)  # Rejects an invalid timeout before any work.
    known_values = _validate_values(values)
    best = SequencePrediction("none", None, [], [], len(known_values), 0)
    for fitter in _list_fitters(known_values, seconds):
        prediction = _run_fitter(fitter, known_values, count)
        if prediction is not None and prediction.withheld_count > 0:
            return prediction
        if prediction is not None and best.generator is None:
            best = prediction
    return best


def _validate_values(values: Iterable[int]) -> list[int]:
    integers = []
    for value in islice(values, MAX_VALUE_COUNT + 1):
        try:
            integers.append(operator.index(value))
        except TypeError:
            raise InputError(f"values must be integers, got {quote_truncated(repr(value))}") from None
    validate_integer("the number of values", len(integers), 1, MAX_VALUE_COUNT)
    validate_integer("the bit length of a value", max(map(int.bit_length, integers)), 0, _MAX_VALUE_BITS)
    return integers


def _list_fitters(values: Sequence[int], seconds: float) -> list[Fitter]:
    fitters: list[Fitter] = [*_FITTERS, FormulaFitter(seconds)]
    if min(values) >= 0:
        return fitters
    width = infer_word_width(values)
    return [fit_linear_recurrence, *(partial(_fit_signed_words, fitter, width) for fitter in fitters)]


def _fit_signed_words(fitter: Fitter, width: int, values: Sequence[int]) -> Iterator[Candidate]:
    modulus = 1 << width
    for generator, outputs, fitted_bit_count in fitter([value % modulus for value in values]):
        signed_outputs = (wrap_signed(output, modulus) for output in outputs)
        yield Candidate(generator.append_clause(f"printed as int{width}"), signed_outputs, fitted_bit_count)


def _run_fitter(fitter: Fitter, values: Sequence[int], count: int) -> SequencePrediction | None:
    """Return the prediction of the first candidate that reproduces `values`, or None if there is none."""
    candidates = _filter_candidates(fitter(values), values) if len(values) >= _MIN_FITTED_VALUES else []
    if not candidates:
        return None
    withheld_count, validated_candidates = _validate_fitter(fitter, values)
    predicted_values = _collect_outputs(candidates[0], count)
    sure = [withheld_count > 0] * count
    for alternative in [*candidates[1:], *validated_candidates]:
        matches = map(operator.eq, predicted_values, alternative.outputs, strict=False)
        sure = list(map(operator.and_, sure, matches, strict=True))
    status: SequenceStatus = "found" if withheld_count > 0 and all(sure) else "undecided"
    return SequencePrediction(status, candidates[0].generator, predicted_values, sure, len(values), withheld_count)


def _validate_fitter(fitter: Fitter, values: Sequence[int]) -> tuple[int, list[Candidate]]:
    """Return how many final `values` are predicted by a fit to the others, and the candidates that predict them."""
    min_count = math.ceil(_MIN_WITHHELD_BITS / _count_bits_per_value(values))
    preferred_count = max(min_count, int(_WITHHELD_FRACTION * len(values)))
    for withheld_count in dict.fromkeys([preferred_count, min_count]):
        if len(values) - withheld_count < _MIN_FITTED_VALUES:
            continue
        if candidates := _filter_candidates(fitter(values[:-withheld_count]), values):
            return withheld_count, candidates
    return 0, []


def _filter_candidates(candidates: Iterable[Candidate], values: Sequence[int]) -> list[Candidate]:
    """Return the `candidates` that reproduce `values` and are smaller than them. Their outputs are advanced."""
    max_bit_count = max(0, len(values) * _count_bits_per_value(values) - MIN_EVIDENCE_BITS)
    return [
        candidate
        for candidate in candidates
        if candidate.fitted_bit_count <= max_bit_count
        and all(map(operator.eq, values, candidate.outputs, strict=False))
    ]


def _count_bits_per_value(values: Sequence[int]) -> int:
    """A common offset, as timestamps have, carries no information. A constant sequence counts as its magnitude."""
    return max(1, (max(values) - min(values) or values[0]).bit_length())


def _collect_outputs(candidate: Candidate, count: int) -> list[int]:
    max_bit_count = min(_MAX_PREDICTED_BITS, _MAX_TOTAL_PREDICTED_BITS // max(count, 1))
    outputs: list[int] = []
    for output in islice(candidate.outputs, count):
        if output.bit_length() > max_bit_count:
            raise InputError(f"count is too large: after {len(outputs):,} values they exceed {max_bit_count:,} bits")
        outputs.append(output)
    return outputs
