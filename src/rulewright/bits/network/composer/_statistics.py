"""What the router sees: hand-designed statistics of how a register relates to a rule's outputs on the examples.

Each is a mean over the examples, scaled to about unit size. The number of examples must be even, because words are
counted two at a time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rulewright.bits.formulas import make_mask
from rulewright.bits.network.composer._instructions import Words, apply_operation

type Statistics = NDArray[np.float32]

RESIDUAL_COUNT = 4
REGISTER_STATISTIC_COUNT = 194
OUTPUT_STATISTIC_COUNT = 140

_PAIR_COUNT = 32  # for each notion of closeness
_MAX_ROTATION = 16
_PAIRWISE_EXAMPLE_COUNT = 16
_PERMUTATION_EXAMPLE_COUNT = 32
_NEWTON_STEP_COUNT = 4  # Each doubles the correct low bits of an inverse, from 3.
_WALSH_MATRIX = 1 - 2 * (np.bitwise_count(np.arange(64)[:, None] & np.arange(64)) % 2).astype(np.float32)


class ExampleInputs(NamedTuple):
    """The inputs that all rules of a batch share."""

    words: Words  # (2, examples)
    width: int
    # (2, 7, pairs) indices of examples that are close in the low bits of a, of b and of both, then that are arbitrary,
    # and then that are close in the high bits of a, of b and of both.
    pair_indices: NDArray[np.intp]


def prepare_inputs(words: Words, width: int) -> ExampleInputs:
    """Find the closest pairs of examples, between which a word that depends on few input bits changes little."""
    pairs = np.array(np.triu_indices(words.shape[1], 1))
    distances = []
    for keys in (apply_operation("reverse", [words], width), words):
        differences = keys[:, pairs[0]] ^ keys[:, pairs[1]]
        distances += [*differences, differences.max(0)]
    distances.insert(3, (pairs[1] - pairs[0]).astype(np.uint32))
    closest_indices = np.argsort(distances, kind="stable")[:, :_PAIR_COUNT]
    # A repeated pair makes the count even for three examples or fewer.
    return ExampleInputs(words, width, pairs[:, closest_indices[:, np.arange(_PAIR_COUNT) % pairs.shape[1]]])


def compute_residuals(registers: Words, outputs: Words, width: int) -> Words:
    """Return what remains of outputs (rules, examples) if each register is an operand of a final ^, +, − or ×.

    `registers` is (rules, registers, examples), and the result is (rules, registers, residuals, examples).
    """
    outputs = outputs[:, None]
    trailing_zeros = _count_trailing_zeros(registers, width - 1)
    odd_parts = registers >> trailing_zeros | 1
    inverses = odd_parts
    for _ in range(_NEWTON_STEP_COUNT):
        inverses = inverses * (2 - odd_parts * inverses)
    quotients = (outputs >> trailing_zeros) * inverses
    residuals = np.stack([outputs ^ registers, outputs - registers, outputs + registers, quotients], axis=2)
    return np.asarray(residuals & np.uint32(make_mask(width)), np.uint32)


def describe_outputs(outputs: Words, inputs: ExampleInputs) -> Statistics:
    """Map outputs (rules, examples) to (rules, OUTPUT_STATISTIC_COUNT)."""
    width = inputs.width
    a, b = inputs.words
    # Bit k of a sum or product depends on the inputs' low k + 1 bits alone, so its spectrum is short.
    low_indices = sum((a >> bit & 1) << 2 * bit | (b >> bit & 1) << 2 * bit + 1 for bit in range(3))
    high_indices = a >> width - 2 | b >> width - 2 << 2
    spectra = [_extract_signs(outputs, bit) @ _WALSH_MATRIX[low_indices, : 4 ** (bit + 1)] for bit in range(3)]
    spectra += [_extract_signs(outputs, width - depth) @ _WALSH_MATRIX[high_indices, :16] for depth in (1, 2)]
    sizes = np.broadcast_to(np.log2([width / 16, len(a) / 64], dtype=np.float32), (len(outputs), 2))
    return np.hstack([2 * np.hstack(spectra) / len(a), _describe_words(outputs, inputs), sizes])


def describe_registers(registers: Words, residuals: Words, outputs: Words, inputs: ExampleInputs) -> Statistics:
    """Map registers (rules, registers, examples) to (rules, registers, REGISTER_STATISTIC_COUNT)."""
    width = inputs.width
    outputs = outputs[:, None]
    words = np.concatenate([registers[:, :, None], residuals], axis=2)
    output_signs = np.stack([_extract_signs(outputs, bit) for bit in range(4)], axis=2)
    low_spectra = output_signs @ _WALSH_MATRIX[:8, :8][registers & 7] * (2 / registers.shape[-1])

    statistics = [
        _describe_words(words, inputs),
        low_spectra,
        _correlate_permutations(
            registers[..., :_PERMUTATION_EXAMPLE_COUNT], outputs[..., :_PERMUTATION_EXAMPLE_COUNT], width
        ),
        _compare_words(registers, outputs, width),
        _describe_dependence(registers, outputs, width),
    ]
    return np.concatenate([group.reshape(*registers.shape[:2], -1) for group in statistics], axis=-1, dtype=np.float32)


def correlate_residuals(residuals: Words, registers: Words, width: int) -> Statistics:
    """Map (rules, m, residuals, examples) and (rules, n, examples) to bit correlations (rules, residuals, m, n)."""
    rule_count, register_count = residuals.shape[:2]
    left = (
        residuals[..., :_PAIRWISE_EXAMPLE_COUNT].swapaxes(1, 2).reshape(rule_count, RESIDUAL_COUNT * register_count, -1)
    )
    correlations = _correlate_all_pairs(registers[..., :_PAIRWISE_EXAMPLE_COUNT], left, width)
    return correlations.mT.reshape(rule_count, RESIDUAL_COUNT, register_count, -1)


def _correlate_all_pairs(left: Words, right: Words, width: int) -> Statistics:
    """Map (rules, m, examples) and (rules, n, examples) to bit correlations (rules, m, n)."""
    # With the examples first, the sum over them is a few additions of whole arrays.
    left_pairs, right_pairs = (np.moveaxis(words.view(np.uint64), -1, 0).copy() for words in (left, right))
    counts = np.bitwise_count(left_pairs[..., None] ^ right_pairs[:, :, None]).sum(0, dtype=np.uint16)
    return np.asarray(1 - counts.astype(np.float32) / (len(left_pairs) * width), np.float32)


def _describe_words(words: Words, inputs: ExampleInputs) -> Statistics:
    """Map (..., examples) to (..., 22): the distribution, and the dependence on each input."""
    width = inputs.width
    first_words, second_words = (words.take(indices, axis=-1) for indices in inputs.pair_indices)
    changes = first_words ^ second_words  # (..., 7, pairs)
    bits = (0, 1, 2, 3, width - 1)
    statistics: list[ArrayLike] = [
        np.stack([2 * _average_bit_count(words & np.uint32(1 << bit)) - 1 for bit in bits], axis=-1),
        _correlate_bits(words[..., None, :], np.vstack([inputs.words, np.zeros_like(inputs.words[:1])]), width),
        _average_log_magnitude(words[..., None, :], width),
        np.log2(0.1 + _count_trailing_zeros(changes[..., :4, :], width).mean(-1, dtype=np.float32)) / 2,
        _average_log_magnitude(first_words[..., 3:, :] - second_words[..., 3:, :], width),
        _scale_correlations(1 - 2 / width * _average_bit_count(changes[..., 3:, :])),
        _scale_correlations((changes[..., 3:4, :] == 0).mean(-1, dtype=np.float32)),
    ]
    return np.concatenate(statistics, axis=-1, dtype=np.float32)


def _correlate_permutations(registers: Words, outputs: Words, width: int) -> Statistics:
    """Return (rules, registers, 34): the correlation with each rotation and reversal of the outputs' bits."""
    offsets = (np.arange(1 - _MAX_ROTATION, 1 + _MAX_ROTATION)[:, None] % width).astype(np.uint32)
    rotations = (outputs << offsets | outputs >> width - offsets) & np.uint32(make_mask(width))
    reversals = [apply_operation(name, [outputs], width) for name in ("reverse", "bswap")]
    permutations = np.concatenate([rotations, *reversals], axis=1)
    return _scale_correlations(_correlate_all_pairs(registers, permutations, width))


def _compare_words(registers: Words, outputs: Words, width: int) -> Statistics:
    """Return (rules, registers, 12): how often each of some relations holds."""
    register_counts = np.bitwise_count(registers)
    output_counts = np.bitwise_count(outputs)
    register_zeros = _count_trailing_zeros(registers, width)
    output_zeros = _count_trailing_zeros(outputs, width)
    relations = [
        registers == outputs,
        registers < outputs,
        registers & outputs == outputs,
        registers & outputs == registers,
        register_counts == output_counts,
        register_zeros == output_zeros,
        register_zeros <= output_zeros,
        outputs % np.maximum(registers, 1) == 0,
    ]
    statistics = [2 * relation.mean(-1, dtype=np.float32) for relation in relations]
    statistics += [4 / width * _average_bit_count(bits) for bits in (registers & ~outputs, outputs & ~registers)]
    statistics += [_correlate_values(registers, outputs), _correlate_values(register_counts, outputs)]
    return np.stack(statistics, axis=-1)


def _describe_dependence(registers: Words, outputs: Words, width: int) -> Statistics:
    """Return (rules, registers, 6): how little the output changes between examples whose registers are adjacent."""
    example_count = outputs.shape[-1]
    row_offsets = np.arange(0, outputs.size, example_count)[:, None, None]
    statistics: list[ArrayLike] = []
    for keys in (registers, apply_operation("reverse", [registers], width)):
        # Sorting each key with its index is a stable argsort, and several times faster.
        order = np.sort(keys.astype(np.int64) << 8 | np.arange(example_count)) & 255
        sorted_outputs = outputs.take(order + row_offsets)
        previous_outputs = np.roll(sorted_outputs, 1, axis=-1)
        changes = sorted_outputs ^ previous_outputs
        statistics += [
            np.log2(0.1 + _count_trailing_zeros(changes, width).mean(-1, dtype=np.float32)) / 2,
            _average_log_magnitude(sorted_outputs - previous_outputs, width),
            _scale_correlations(1 - 2 / width * _average_bit_count(changes)),
        ]
    return np.stack(statistics, axis=-1)


def _scale_correlations(correlations: Statistics) -> Statistics:
    """Expand small correlations, which are the usual sign of a useful register."""
    return np.asarray(np.arcsinh(8 * correlations) / 2, np.float32)


def _correlate_bits(left: Words, right: Words, width: int) -> Statistics:
    return _scale_correlations(1 - 2 / width * _average_bit_count(left ^ right))


def _correlate_values(left: NDArray[np.unsignedinteger], right: Words) -> Statistics:
    left_deviations, right_deviations = (values - values.mean(-1, keepdims=True) for values in (left, right))
    norms = np.linalg.norm(left_deviations, axis=-1) * np.linalg.norm(right_deviations, axis=-1)
    correlations: Statistics = 2 * np.vecdot(left_deviations, right_deviations) / (norms + 1e-6)
    return correlations


def _average_bit_count(words: Words) -> Statistics:
    counts = np.bitwise_count(np.ascontiguousarray(words).view(np.uint64))
    return np.asarray(_sum_last_axis(counts, np.uint16) / np.float32(words.shape[-1]), np.float32)


def _average_log_magnitude(words: Words, width: int) -> Statistics:
    """Read `words` as signed, and return the logarithm of their mean number of leading sign bits."""
    magnitudes = np.abs((words << 32 - width).view(np.int32).astype(np.float32)) + np.float32(2 ** (32 - width))
    mean_logarithms = _sum_last_axis(np.log2(magnitudes), np.float32) / words.shape[-1]
    return np.asarray(np.log2(32 - mean_logarithms) / 2 - 0.6, np.float32)


def _sum_last_axis(values: NDArray[Any], dtype: type[np.number]) -> NDArray[Any]:
    """On a short axis, this is faster than `sum`."""
    return np.asarray(np.einsum("...i->...", values, dtype=dtype))


def _count_trailing_zeros(words: Words, limit: int) -> NDArray[np.uint8]:
    return np.bitwise_count((words - 1) & ~words & np.uint32(make_mask(limit)))


def _extract_signs(words: Words, bit: int) -> Statistics:
    return 1 - 2 * (words >> bit & 1).astype(np.float32)
