"""Functions that emit LLVM IR for operations on vectors of words."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from llvmlite import ir

from rulewright.life.engine._circuit import AND, FIRST_AND_NOT_SECOND, OR, SECOND_AND_NOT_FIRST, XOR

# llvmlite has no type annotations.
Builder = Any
Value = Any

LANE_COUNT = 8
INT32 = ir.IntType(32)
INT64 = ir.IntType(64)


def shuffle_lanes(builder: Builder, first: Value, second: Value, lane_indices: list[int]) -> Value:
    """Select lanes by index: those of `first`, followed by those of `second`."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(lane_indices)), lane_indices))


def broadcast_word(builder: Builder, word: Value | int, vector_type: Value) -> Value:
    """Return a vector of `vector_type` with `word`, a constant or a 64-bit value, in every lane."""
    if isinstance(word, int):
        return ir.Constant(vector_type, word)
    return build_vector(builder, [word] * vector_type.count, vector_type)


def build_vector(builder: Builder, words: Sequence[Value], vector_type: Value) -> Value:
    """Return a vector of `vector_type` with one of the 64-bit `words` in each lane."""
    vector = vector_type(None)
    for lane, word in enumerate(words):
        vector = builder.insert_element(vector, builder.trunc(word, vector_type.element), INT32(lane))
    return vector


def shift_left(builder: Builder, vector: Value, bit_count: Value | int) -> Value:
    return builder.shl(vector, broadcast_word(builder, bit_count, vector.type))


def shift_right(builder: Builder, vector: Value, bit_count: Value | int) -> Value:
    return builder.lshr(vector, broadcast_word(builder, bit_count, vector.type))


def combine_lanes(builder: Builder, vector: Value) -> Value:
    """Return the bitwise OR of all lanes."""
    return reduce(builder.or_, [builder.extract_element(vector, INT32(lane)) for lane in range(vector.type.count)])


def make_low_bit_mask(builder: Builder, bit_count: Value) -> Value:
    """Return a word whose lowest `bit_count` bits are set, for `bit_count` in [0, 64]."""
    # A single shift by 64 is undefined, so shift in two steps.
    half_count = builder.lshr(bit_count, INT64(1))
    partially_shifted = builder.shl(INT64(-1), half_count)
    return builder.not_(builder.shl(partially_shifted, builder.sub(bit_count, half_count)))


def transpose_vectors(builder: Builder, vectors: Sequence[Value]) -> list[Value]:
    """Transpose an 8 × 8 matrix of words, by swapping off-diagonal blocks of size 1, 2 and 4."""
    result = list(vectors)
    for block_size in (1, 2, 4):
        low_lanes = [lane - block_size + LANE_COUNT if lane & block_size else lane for lane in range(LANE_COUNT)]
        high_lanes = [lane + block_size for lane in low_lanes]
        for index in range(LANE_COUNT):
            if not index & block_size:
                first = result[index]
                second = result[index + block_size]
                result[index] = shuffle_lanes(builder, first, second, low_lanes)
                result[index + block_size] = shuffle_lanes(builder, first, second, high_lanes)
    return result


def apply_gate(builder: Builder, truth_table: int, operands: list[Value]) -> Value:
    """Apply a two- or three-input gate to every bit of `operands`. Three inputs require AVX-512."""
    if len(operands) == 3:
        signature = ir.FunctionType(operands[0].type, [*(operand.type for operand in operands), INT32])
        intrinsic = builder.module.declare_intrinsic("llvm.x86.avx512.pternlog.q.512", fnty=signature)
        # The instruction's first operand is the most significant bit of its truth table's row index.
        return builder.call(intrinsic, [*reversed(operands), INT32(truth_table)])
    first, second = operands
    if truth_table == FIRST_AND_NOT_SECOND:
        return builder.and_(first, builder.not_(second))
    if truth_table == SECOND_AND_NOT_FIRST:
        return builder.and_(second, builder.not_(first))
    emit_instruction = {AND: builder.and_, OR: builder.or_, XOR: builder.xor}[truth_table]
    return emit_instruction(first, second)
