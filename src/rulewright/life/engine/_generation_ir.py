"""Emits one generation of a two-state rule on a window of cells, for the tile engine and for HashLife."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from llvmlite import ir

from rulewright.life._neighbourhoods import OFFSETS
from rulewright.life.engine._circuit import Circuit
from rulewright.life.engine._vector_ir import INT64, Builder, Value, apply_gate, shift_left, shift_right, shuffle_lanes


class _Signal(NamedTuple):
    value: Value
    lane_offset: int  # The signal for the rows of lane i is in lane i + lane_offset.


def emit_generation(builder: Builder, vectors: Sequence[Value], circuit: Circuit) -> list[Value]:
    """Apply `circuit` to every cell of a window. The outermost cells of the result are undefined.

    Each lane of `vectors` is a row of cells, with row `lane * len(vectors) + i` in vector i. A row's vertical
    neighbours are then in the same lane of the adjacent vectors, so only the first and last vector need a shuffle.
    """
    lanes = list(range(vectors[0].type.count))

    def get_row(index: int) -> dict[int, _Signal]:
        """Return the cells at each dx from those of vector `index`, which may be one beyond either end."""
        lane_offset, vector_index = divmod(index, len(vectors))
        rows = vectors[vector_index]
        shifted_rows = {-1: shift_left(builder, rows, 1), 0: rows, 1: shift_right(builder, rows, 1)}
        return {dx: _Signal(value, lane_offset) for dx, value in shifted_rows.items()}

    def align_lanes(signal: _Signal) -> Value:
        rotated_lanes = lanes[signal.lane_offset :] + lanes[: signal.lane_offset]
        return shuffle_lanes(builder, signal.value, signal.value, rotated_lanes)

    def emit_gate(truth_table: int, operands: list[_Signal]) -> _Signal:
        # Postponing the shuffle lets a gate on a single row reuse the same gate of the vector at the other end.
        if len({operand.lane_offset for operand in operands}) == 1:
            value = apply_gate(builder, truth_table, [operand.value for operand in operands])
            return _Signal(value, operands[0].lane_offset)
        return _Signal(apply_gate(builder, truth_table, list(map(align_lanes, operands))), lane_offset=0)

    # LLVM merges the gates that adjacent vectors have in common, such as the adder's row sums.
    outputs = []
    for index in range(len(vectors)):
        rows_by_dy = {dy: get_row(index + dy) for dy in (-1, 0, 1)}
        outputs.append(align_lanes(circuit.evaluate([rows_by_dy[dy][dx] for dy, dx in OFFSETS], emit_gate)))
    return outputs


def emit_generation_loop(
    builder: Builder,
    values: Sequence[Value],
    generation_count: Value,
    parity: Value,
    phases: Sequence[Callable[[list[Value]], list[Value]]],
) -> list[Value]:
    """Emit a loop that updates `values` in each generation, and return them after it.

    `phases` has one function that emits the update, or one each for even and odd generations.
    """
    # The loop variables are stack slots, which LLVM promotes to registers.
    slots = [builder.alloca(value.type) for value in values]

    def store_values(new_values: Sequence[Value]) -> None:
        for value, slot in zip(new_values, slots, strict=True):
            builder.store(value, slot)

    store_values(values)
    generation_slot = builder.alloca(INT64)
    builder.store(INT64(0), generation_slot)
    condition_block = builder.append_basic_block()
    dispatch_block = builder.append_basic_block()
    exit_block = builder.append_basic_block()
    phase_blocks = [builder.append_basic_block() for _ in phases]
    builder.branch(condition_block)

    # Loop while generations remain.
    builder.position_at_end(condition_block)
    generation = builder.load(generation_slot)
    builder.store(builder.add(generation, INT64(1)), generation_slot)
    builder.cbranch(builder.icmp_signed("<", generation, generation_count), dispatch_block, exit_block)

    # Select the phase by parity. With a single phase, both targets are the same block.
    builder.position_at_end(dispatch_block)
    is_odd = builder.trunc(builder.add(generation, parity), ir.IntType(1))
    builder.cbranch(is_odd, phase_blocks[-1], phase_blocks[0])

    for block, emit_update in zip(phase_blocks, phases, strict=True):
        builder.position_at_end(block)
        store_values(emit_update([builder.load(slot) for slot in slots]))
        builder.branch(condition_block)

    builder.position_at_end(exit_block)
    return [builder.load(slot) for slot in slots]
