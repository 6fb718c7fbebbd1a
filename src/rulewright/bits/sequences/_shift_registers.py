"""Generators that are linear over GF(2): xorshift generators and linear-feedback shift registers (LFSRs)."""

import operator
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import islice, pairwise

from rulewright.bits._chains import Chain, ChainSet, hash_columns, list_shift_steps, match_keys, to_words
from rulewright.bits._gf2_span import Span, list_set_bits
from rulewright.bits.formulas import MAX_WIDTH, make_mask
from rulewright.bits.sequences._generator import Candidate, SequenceGenerator, infer_word_width, iterate_recurrence

_MAX_FITTED_VALUES = 2304  # enough for a state of 1,024 bits that is output one bit at a time
_MAX_NARROW_WINDOW = 256
_MAX_PRINTED_LAGS = 12
_MATCHED_VALUE_COUNT = 8
_MIN_MATCHED_BITS = 32
_STATE_WORD_COUNTS = (2, 3, 4, 5, 16)
_SHIFT_SYMBOLS = {"xorshl": "<<", "xorshr": ">>"}
_XORSHIFT_NAMES: dict[tuple[int, ...], str] = {
    (32, 13, -17, 5): "xorshift32",
    (64, 13, -7, 17): "xorshift64",
    (32, 11, -8, -19): "xorshift128",
}


def fit_xorshift(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield Marsaglia's generators of up to three xorshifts, by matching the first two against the last.

    With one state word, `x[n] = g(f(x[n-1]))`. With k words, `x[n] = f(x[n-k]) ^ g(x[n-1])`.
    """
    width = infer_word_width(values)
    if width > MAX_WIDTH or max(values).bit_length() <= width // 2 or min(values) == max(values):
        return
    steps = list_shift_steps(width, "xorshl", "xorshr")
    first_chains = ChainSet([steps, steps])
    words = to_words(values[: max(_STATE_WORD_COUNTS) + _MATCHED_VALUE_COUNT], width)
    first_results = first_chains.evaluate_chains(words[:_MATCHED_VALUE_COUNT])
    for lag in (1, *_STATE_WORD_COUNTS):
        outputs = words[lag : lag + _MATCHED_VALUE_COUNT]
        if len(outputs) * width < _MIN_MATCHED_BITS:
            return
        last_chains = ChainSet([steps], is_inverse=lag == 1)
        if lag == 1:
            targets = last_chains.evaluate_chains(outputs)
        else:
            targets = last_chains.evaluate_chains(words[lag - 1 :][: len(outputs)]) ^ outputs[:, None]
        matches = match_keys(hash_columns(first_results[: len(outputs)]), hash_columns(targets))
        for first_index, last_index in islice(matches, _MATCHED_VALUE_COUNT):
            first_chain = first_chains.get_chain(first_index)
            if first_chain:
                yield _make_xorshift(values[:lag], first_chain, last_chains.get_chain(last_index), width)


def _make_xorshift(state: Sequence[int], first_chain: Chain, last_chain: Chain, width: int) -> Candidate:
    def compute_next(history: deque[int]) -> int:
        if len(history) == 1:
            return _apply_xorshifts(first_chain + last_chain, history[0], width)
        return _apply_xorshifts(first_chain, history[0], width) ^ _apply_xorshifts(last_chain, history[-1], width)

    if len(state) == 1:
        definition = f"t = x[n-1]; {_format_xorshifts('t', first_chain + last_chain)}x[n] = t"
    else:
        definition = f"t = x[n-{len(state)}]; {_format_xorshifts('t', first_chain)}"
        definition += f"u = x[n-1]; {_format_xorshifts('u', last_chain)}x[n] = t ^ u"
    shifts = [amount if name == "xorshl" else -amount for name, amount in first_chain + last_chain]
    name = _XORSHIFT_NAMES.get((width, *shifts))
    generator = SequenceGenerator(
        "xorshift",
        f"{definition}, in {width} bits",
        {"width": width, "lag": len(state), "left_shifts": shifts},
        name if name == f"xorshift{width * len(state)}" else None,
    )
    return Candidate(generator, iterate_recurrence(state, compute_next))


def _apply_xorshifts(chain: Chain, word: int, width: int) -> int:
    """This is `apply_chain` for one Python integer, where NumPy would be ten times slower."""
    for name, amount in chain:
        word ^= word << amount & make_mask(width) if name == "xorshl" else word >> amount
    return word


def _format_xorshifts(variable: str, chain: Chain) -> str:
    return "".join(f"{variable} ^= {variable} {_SHIFT_SYMBOLS[name]} {amount}; " for name, amount in chain)


def fit_galois_register(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield the Galois LFSRs whose states are `values`. One step in which a 1 is shifted out shows the taps."""
    width = max(values).bit_length()
    if width <= 1 or min(values) == max(values):
        return
    steps = list(pairwise(values[:_MAX_FITTED_VALUES]))
    right_taps = {state >> 1 ^ successor for state, successor in steps} - {0}
    left_taps = {state << 1 ^ successor for state, successor in steps} - {0}
    if len(right_taps) == 1:
        taps = right_taps.pop()
        definition = f"x[n] = (x[n-1] >> 1) ^ ({taps:#x} if x[n-1] & 1 else 0)"
        outputs = iterate_recurrence(values[:1], lambda history: history[0] >> 1 ^ taps * (history[0] & 1))
        yield Candidate(SequenceGenerator("Galois LFSR", definition, {"width": width, "taps": taps}), outputs)
    if len(left_taps) == 1:
        mask = left_taps.pop()
        definition = f"x[n] = (x[n-1] << 1) ^ ({mask:#x} if x[n-1] >> {width - 1} else 0)"
        outputs = iterate_recurrence(values[:1], lambda history: history[0] << 1 ^ mask * (history[0] >> width - 1))
        yield Candidate(SequenceGenerator("Galois LFSR", definition, {"width": width, "taps": mask}), outputs)


def fit_gf2_recurrence(values: Sequence[int]) -> Iterator[Candidate]:
    """Yield `x[n]` as an xor of earlier values, which holds for every generator that is linear over GF(2)."""
    values = values[:_MAX_FITTED_VALUES]
    width = max(values).bit_length()
    top_bits = [value >> max(0, width - 1) for value in values]
    # A counter fits a recurrence that wraps at the next power of two, but its top bit has changed only once.
    if sum(map(operator.ne, top_bits, top_bits[1:], strict=False)) <= 1:
        return
    for polynomial in find_characteristic_polynomials(values, width):
        yield make_gf2_candidate(values, polynomial, width)


def find_characteristic_polynomials(values: Sequence[int], width: int) -> set[int]:
    """Return polynomials, as bit masks, that annihilate windows of `values`. A window acts as the state."""
    values = values[:_MAX_FITTED_VALUES]
    # The first length balances unknowns and equations if all bits of a value are independent.
    lengths = {len(values) // (width + 1) + 1, min(len(values) // 2, _MAX_NARROW_WINDOW // width + 1) or 1}
    return {polynomial for length in lengths if (polynomial := _find_first_dependency(values, width, length))}


def make_gf2_candidate(values: Sequence[int], polynomial: int, width: int) -> Candidate:
    """Return the recurrence with the characteristic `polynomial`, started from the first of `values`."""
    *exponents, degree = list_set_bits(polynomial)
    lags = [degree - exponent for exponent in reversed(exponents)]
    if len(lags) <= _MAX_PRINTED_LAGS:
        definition = "x[n] = " + " ^ ".join(f"x[n-{lag}]" for lag in lags)
    else:
        definition = f"x[n] = the xor of x[n-{degree}+i] for each set bit i < {degree} of {polynomial:#x}"
    kind = "LFSR" if width == 1 else "linear recurrence over GF(2)"
    generator = SequenceGenerator(kind, definition, {"degree": degree, "polynomial": polynomial, "lags": lags})
    outputs = iterate_recurrence(values[:degree], partial(_xor_entries, exponents))
    return Candidate(generator, outputs, fitted_bit_count=degree * (width + 1))


def _find_first_dependency(values: Sequence[int], width: int, window_length: int) -> int | None:
    span = Span()
    window = 0
    for index, value in enumerate(values, start=1 - window_length):
        window = (window << width | value) & make_mask(window_length * width)
        if index >= 0 and (combination := span.append_vector(window)) is not None:
            return combination | 1 << index if combination else None
    return None


def _xor_entries(indices: Sequence[int], history: deque[int]) -> int:
    return reduce(operator.xor, map(history.__getitem__, indices))
