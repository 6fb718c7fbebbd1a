"""An embedded language for writing vector loops as LLVM IR.

Operators on the classes here emit instructions; they compute nothing. A Python loop therefore produces unrolled code,
and `FunctionBuilder.emit_loop` produces a loop at run time.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, final

import numpy as np
from llvmlite import ir

from rulewright.native import ENTRY_POINT_NAME

# llvmlite has no type annotations.
_Builder = Any
_Value = Any
Mask = Any  # An LLVM `i1`, or a vector of them.

WORD_BYTES = 4


@final
class _BfloatType(ir.Type):  # type: ignore[misc]
    """LLVM's `bfloat` type, which llvmlite lacks."""

    def _to_string(self) -> str:
        return "bfloat"


_INT8 = ir.IntType(8)
_INT16 = ir.IntType(16)
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_FLOAT32 = ir.FloatType()
_BFLOAT16 = _BfloatType()

_FLOAT32_MAGNITUDE_BITS = 0x7FFFFFFF


@final
class Integer:
    """A 64-bit integer at run time."""

    def __init__(self, builder: _Builder, value: _Value) -> None:
        self._builder = builder
        self.value = value

    def __add__(self, other: Index) -> Integer:
        return self._wrap_value(self._builder.add(self.value, _to_llvm_value(other), flags=["nsw"]))

    __radd__ = __add__

    def __sub__(self, other: Index) -> Integer:
        return self._wrap_value(self._builder.sub(self.value, _to_llvm_value(other), flags=["nsw"]))

    def __mul__(self, other: Index) -> Integer:
        return self._wrap_value(self._builder.mul(self.value, _to_llvm_value(other), flags=["nsw"]))

    def __floordiv__(self, divisor: int) -> Integer:
        return self._wrap_value(self._builder.udiv(self.value, _to_llvm_value(divisor)))

    def __lt__(self, other: Index) -> Mask:
        return self._builder.icmp_signed("<", self.value, _to_llvm_value(other))

    def where(self, condition: Mask, other: Index) -> Integer:
        """Select `self` if `condition` is true and `other` otherwise, like `Tensor.where`."""
        return self._wrap_value(self._builder.select(condition, self.value, _to_llvm_value(other)))

    def _wrap_value(self, value: _Value) -> Integer:
        return Integer(self._builder, value)


Index = Integer | int  # A Python `int` is a compile-time constant.


@final
class Vector:
    """A vector of 32-bit words, each a float32 or a pair of bf16 values. The bf16 methods require AVX-512 BF16."""

    def __init__(self, builder: _Builder, value: _Value) -> None:
        self._builder = builder
        self.value = value

    def __add__(self, other: Vector) -> Vector:
        return self._wrap_value(self._builder.fadd(self.value, other.value, flags=["contract"]))

    def __mul__(self, other: Vector) -> Vector:
        return self._wrap_value(self._builder.fmul(self.value, other.value, flags=["contract"]))

    def __neg__(self) -> Vector:
        return self._wrap_value(self._builder.fneg(self.value))

    def __lt__(self, other: Vector) -> Mask:
        return self._builder.fcmp_ordered("<", self.value, other.value)  # False if either operand is NaN.

    def where(self, mask: Mask, other: Vector) -> Vector:
        """Select each lane from `self` where `mask` is true and from `other` elsewhere, like `Tensor.where`."""
        return self._wrap_value(self._builder.select(mask, self.value, other.value))

    def clamp_min(self, minimum: Vector) -> Vector:
        """NaN is propagated, as in PyTorch."""
        return minimum.where(self < minimum, self)

    def clamp_max(self, maximum: Vector) -> Vector:
        """NaN is propagated, as in PyTorch."""
        return maximum.where(maximum < self, self)

    def test_bits(self, bit_mask: int) -> Mask:
        """Return a mask of the lanes in which any bit of `bit_mask` is set."""
        builder = self._builder
        integer_type = ir.VectorType(_INT32, self.value.type.count)
        masked_words = builder.and_(builder.bitcast(self.value, integer_type), integer_type(bit_mask))
        return builder.icmp_unsigned("!=", masked_words, integer_type(None))

    def has_nonzero_lane(self) -> Mask:
        """Return a scalar condition. NaN counts as nonzero, and negative zero does not."""
        lane_mask = self.test_bits(_FLOAT32_MAGNITUDE_BITS)
        lane_bits = self._builder.bitcast(lane_mask, ir.IntType(self.value.type.count))
        return self._builder.icmp_unsigned("!=", lane_bits, lane_bits.type(0))

    def add_bf16_dot_product(self, left: Vector, right: Vector) -> Vector:
        """Add to each float32 lane the dot product of the bf16 pairs in that lane of `left` and `right`."""
        builder = self._builder
        pair_type = ir.VectorType(_BFLOAT16, 32)
        operands = [self.value, builder.bitcast(left.value, pair_type), builder.bitcast(right.value, pair_type)]
        return self._wrap_value(_call_intrinsic(builder, "llvm.x86.avx512bf16.dpbf16ps.512", self.value.type, operands))

    def round_to_bf16(self) -> Vector:
        """Convert 16 float32 lanes to 8 words, each with the bf16 values of two adjacent lanes."""
        result_type = ir.VectorType(_BFLOAT16, 16)
        rounded = _call_intrinsic(self._builder, "llvm.x86.avx512bf16.cvtneps2bf16.512", result_type, [self.value])
        return self._wrap_value(self._builder.bitcast(rounded, ir.VectorType(_FLOAT32, 8)))

    def interleave_bf16(self, other: Vector) -> Vector:
        """Combine two results of `round_to_bf16` into 16 words, each with the same original lane of both."""
        builder = self._builder
        operand_type = ir.VectorType(_INT16, 16)
        source_lanes = [lane + operand_offset for lane in range(16) for operand_offset in (0, 16)]
        interleaved = builder.shuffle_vector(
            builder.bitcast(self.value, operand_type),
            builder.bitcast(other.value, operand_type),
            ir.VectorType(_INT32, 32)(source_lanes),
        )
        return self._wrap_value(builder.bitcast(interleaved, ir.VectorType(_FLOAT32, 16)))

    def _wrap_value(self, value: _Value) -> Vector:
        return Vector(self._builder, value)


@final
class Array:
    """A strided array of 32-bit words in memory. Indexing loads or stores the vector that starts at that word."""

    def __init__(self, function: FunctionBuilder, address: Integer, strides: Sequence[int]) -> None:
        self._function = function
        self._builder = function.builder
        self._address = address
        self._strides = strides

    def __getitem__(self, indices: Index | tuple[Index, ...]) -> Vector:
        pointer = self._get_pointer(indices, self._function.vector_type)
        return Vector(self._builder, self._builder.load(pointer, align=WORD_BYTES))

    def __setitem__(self, indices: Index | tuple[Index, ...], vector: Vector) -> None:
        self._builder.store(vector.value, self._get_pointer(indices, vector.value.type), align=WORD_BYTES)

    def reverse_axes(self) -> Array:
        """Return a transposed view. It supports only scalar loads, since a vector must be contiguous in memory."""
        return Array(self._function, self._address, self._strides[::-1])

    def load_broadcast(self, *indices: Index) -> Vector:
        """Load one word into every lane."""
        builder = self._builder
        zero = self._function.zero.value
        word = builder.load(self._get_pointer(indices, _FLOAT32))
        vector = builder.insert_element(zero, word, _INT32(0))
        source_lanes = ir.VectorType(_INT32, zero.type.count)(None)  # All zero.
        return Vector(builder, builder.shuffle_vector(vector, zero, source_lanes))

    def load_int32(self, *indices: Index) -> Integer:
        word = self._builder.load(self._get_pointer(indices, _INT32))
        return Integer(self._builder, self._builder.sext(word, _INT64))

    def store_int32(self, index: Index, integer: Integer) -> None:
        self._builder.store(self._builder.trunc(integer.value, _INT32), self._get_pointer(index, _INT32))

    def _get_pointer(self, indices: Index | tuple[Index, ...], pointee_type: Any) -> _Value:
        if not isinstance(indices, tuple):
            indices = (indices,)
        pointer = self._builder.inttoptr(self._address.value, _FLOAT32.as_pointer())
        for index, stride in zip(indices, self._strides, strict=True):
            pointer = self._builder.gep(pointer, [_to_llvm_value(index * stride)])
        return self._builder.bitcast(pointer, pointee_type.as_pointer())


@final
class Variable[Operand: (Integer, Vector)]:
    """A mutable value, for use in run-time loops. LLVM promotes its stack slot to a register."""

    def __init__(self, builder: _Builder, initial_value: Operand) -> None:
        self._builder = builder
        self._value_class: type[Operand] = type(initial_value)
        with builder.goto_entry_block():
            self._slot = builder.alloca(initial_value.value.type)
        self.store_value(initial_value)

    def load_value(self) -> Operand:
        return self._value_class(self._builder, self._builder.load(self._slot))

    def store_value(self, value: Operand) -> None:
        self._builder.store(value.value, self._slot)


@final
class FunctionBuilder:
    """Builds a module with one entry point, which takes `argument_count` 64-bit integers and returns one."""

    def __init__(self, argument_count: int, lane_count: int) -> None:
        function_type = ir.FunctionType(_INT64, [_INT64] * argument_count)
        function = ir.Function(ir.Module(), function_type, ENTRY_POINT_NAME)
        entry_block = function.append_basic_block()  # Reserved for the variables' stack slots.
        body_block = function.append_basic_block()
        ir.IRBuilder(entry_block).branch(body_block)
        self.builder = ir.IRBuilder(body_block)
        self.arguments = [Integer(self.builder, argument) for argument in function.args]
        self.vector_type = ir.VectorType(_FLOAT32, lane_count)
        self.zero = Vector(self.builder, self.vector_type(None))

    def view_array(self, address: Integer, *row_shape: int) -> Array:
        """Interpret `address` as a C-contiguous array of shape (any length, *row_shape)."""
        strides = [math.prod(row_shape[axis:]) for axis in range(len(row_shape) + 1)]
        return Array(self, address, strides)

    def view_record(self, address: Integer, dtype: np.dtype[Any]) -> dict[str, Array]:
        """Interpret `address` as a record whose fields are arrays of 32-bit words."""
        return {
            name: self.view_array(address + byte_offset, *field_dtype.shape[1:])
            for name, (field_dtype, byte_offset, *_) in (dtype.fields or {}).items()
        }

    def is_byte_zero(self, address: Integer) -> Mask:
        byte = self.builder.load(self.builder.inttoptr(address.value, _INT8.as_pointer()))
        return self.builder.icmp_unsigned("==", byte, _INT8(0))

    def create_counter(self) -> Variable[Integer]:
        """Return an integer variable that starts at 0."""
        return Variable(self.builder, Integer(self.builder, _INT64(0)))

    def create_accumulator(self, initial_value: Vector) -> Variable[Vector]:
        return Variable(self.builder, initial_value)

    @contextmanager
    def emit_loop(self, stop: Index, step: int = 1) -> Iterator[Integer]:
        """Emit `for index in range(0, stop, step)` around the instructions of the `with` block."""
        builder = self.builder
        counter = self.create_counter()
        condition_block = builder.append_basic_block()
        body_block = builder.append_basic_block()
        exit_block = builder.append_basic_block()

        builder.branch(condition_block)
        builder.position_at_end(condition_block)
        index = counter.load_value()
        builder.cbranch(index < stop, body_block, exit_block)

        builder.position_at_end(body_block)
        yield index
        counter.store_value(index + step)

        # Unrolling is disabled because LLVM would then hoist whole matrices out of the outer loops, and spill them.
        # A loop ID must be a unique metadata node that refers to itself, so it is created with a unique placeholder.
        loop_id = builder.module.add_metadata([f"loop {len(builder.function.blocks)} {condition_block.name}"])
        loop_id.operands = (loop_id, builder.module.add_metadata(["llvm.loop.unroll.disable"]))
        builder.branch(condition_block).set_metadata("llvm.loop", loop_id)
        builder.position_at_end(exit_block)

    def finish_module(self, return_value: Index = 0) -> str:
        """Emit the return instruction, and return the module's IR."""
        self.builder.ret(_to_llvm_value(return_value))
        return str(self.builder.module)


def _to_llvm_value(index: Index) -> _Value:
    return index.value if isinstance(index, Integer) else _INT64(index)


def _call_intrinsic(builder: _Builder, name: str, result_type: Any, operands: Sequence[_Value]) -> _Value:
    function_type = ir.FunctionType(result_type, [operand.type for operand in operands])
    intrinsic = builder.module.globals.get(name) or ir.Function(builder.module, function_type, name)
    return builder.call(intrinsic, operands)
