"""Generating the row kernel of a rule as LLVM IR.

`row_kernel(source, target, stride, column_mask, first_sums, second_sums, start, end)` takes the addresses of column 0
of one row in each array. It updates the sums and writes the next states in the columns from `start` to `end`, rounded
up to whole vectors. It returns the span of the nonzero states that it wrote, as `start << 32 | end`.
"""

from itertools import batched
from typing import Any, final

import numpy as np
from llvmlite import ir

from rulewright import native
from rulewright.life.larger._layout import EMPTY_SPAN, LANE_COUNT, TAP_OVERHANG
from rulewright.life.rules import LargerThanLife, Offset

Value = Any  # llvmlite has no type annotations.

_INT64 = ir.IntType(64)
_BYTES = ir.VectorType(ir.IntType(8), LANE_COUNT)
_LANE_INDICES = ir.VectorType(ir.IntType(32), LANE_COUNT)
_ZERO_IS_POISON = ir.IntType(1)(True)
_MAX_TAP_PAIRS_PER_BYTE = 127


def generate_row_ir(rule: LargerThanLife, is_diagonal: bool, sum_bytes: int) -> str:
    """Return a module whose entry point is the row kernel."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(_INT64, [_INT64] * 8), native.ENTRY_POINT_NAME)
    _RowEmitter(function, rule, is_diagonal, sum_bytes).emit_loop()
    return str(module)


def _list_tap_pairs(rule: LargerThanLife, is_diagonal: bool) -> list[tuple[Offset, Offset]]:
    """Return the differences of the mask along the directions of the sums, as cells to add and to subtract."""
    weights = np.pad(rule.mask.astype(np.int8), TAP_OVERHANG)
    for dy, dx in ((1, 1), (1, -1)) if is_diagonal else ((1, 0), (0, 1)):
        weights = weights - np.roll(weights, (-dy, -dx), axis=(0, 1))
    offsets = np.argwhere(weights) - len(weights) // 2
    # Differences sum to 0, so there are as many taps to add as to subtract.
    added, subtracted = (offsets.repeat((sign * weights[weights != 0]).clip(0), axis=0).tolist() for sign in (1, -1))
    return list(zip(added, subtracted, strict=True))


@final
class _RowEmitter:
    def __init__(self, function: Value, rule: LargerThanLife, is_diagonal: bool, sum_bytes: int) -> None:
        self._arguments = function.args
        self._builder = ir.IRBuilder(function.append_basic_block())
        self._rule = rule
        self._is_diagonal = is_diagonal
        self._sum_type = ir.VectorType(ir.IntType(8 * sum_bytes), LANE_COUNT)

    def emit_loop(self) -> None:
        builder = self._builder
        source, target, stride, column_mask, first_sums, second_sums, start, end = self._arguments
        initial_values = start, self._sum_type(None), _INT64(EMPTY_SPAN[0]), _INT64(EMPTY_SPAN[1])
        entry_block = builder.block
        loop_block = builder.append_basic_block()
        builder.branch(loop_block)
        builder.position_at_end(loop_block)
        variables = [builder.phi(value.type) for value in initial_values]
        x, carry, span_start, span_end = variables

        counts = self._add_to_memory(first_sums, x, self._add_taps(source, stride, x))
        if self._is_diagonal:
            counts = self._add_to_memory(second_sums, x, counts)
        else:
            prefix_sums = self._compute_prefix_sums(counts)
            counts = builder.add(prefix_sums, carry)
            carry = builder.add(carry, self._shuffle_lanes(prefix_sums, [LANE_COUNT - 1] * LANE_COUNT))
        next_states = self._compute_next_states(self._load_bytes(source, x), counts)
        next_states = builder.and_(next_states, self._load_bytes(column_mask, x))
        builder.store(next_states, self._get_pointer(target, x, _BYTES), align=1)
        span = self._extend_span(span_start, span_end, x, next_states)

        next_values = builder.add(x, _INT64(LANE_COUNT)), carry, *span
        for variable, initial_value, next_value in zip(variables, initial_values, next_values, strict=True):
            variable.add_incoming(initial_value, entry_block)
            variable.add_incoming(next_value, loop_block)
        exit_block = builder.append_basic_block()
        builder.cbranch(builder.icmp_signed("<", next_values[0], end), loop_block, exit_block)
        builder.position_at_end(exit_block)
        builder.ret(builder.or_(builder.shl(span[0], _INT64(32)), span[1]))

    def _add_taps(self, source: Value, stride: Value, x: Value) -> Value:
        """Return the live cells under the added taps minus those under the subtracted taps."""
        builder = self._builder
        total = self._sum_type(None)
        for pairs in batched(_list_tap_pairs(self._rule, self._is_diagonal), _MAX_TAP_PAIRS_PER_BYTE, strict=False):
            subtotal = _BYTES(None)
            for pair in pairs:
                for (dy, dx), combine in zip(pair, (builder.add, builder.sub), strict=True):
                    row_address = builder.add(source, builder.add(builder.mul(stride, _INT64(dy)), _INT64(dx)))
                    states = self._load_bytes(row_address, x)
                    if self._rule.state_count > 2:
                        states = builder.zext(self._compare_states(states, 1), _BYTES)
                    subtotal = combine(subtotal, states)
            total = builder.add(total, builder.sext(subtotal, self._sum_type))
        return total

    def _compute_prefix_sums(self, values: Value) -> Value:
        """Sum within each half first, because shuffles across the halves of a register are slower."""
        half = LANE_COUNT // 2
        lanes = range(LANE_COUNT)
        shifts = [[lane - step if lane % half >= step else LANE_COUNT for lane in lanes] for step in (1, 2, 4)]
        for lane_indices in (*shifts, [LANE_COUNT] * half + [half - 1] * half):
            values = self._builder.add(values, self._shuffle_lanes(values, lane_indices))
        return values

    def _compute_next_states(self, states: Value, counts: Value) -> Value:
        builder = self._builder
        is_dead = self._compare_states(states, 0)
        is_born = builder.and_(is_dead, self._test_counts(counts, 0))
        survives = builder.and_(self._compare_states(states, 1), self._test_counts(counts, 1))
        decayed_states = _BYTES(None)
        if self._rule.state_count > 2:
            ends_dead = builder.or_(is_dead, self._compare_states(states, self._rule.state_count - 1))
            decayed_states = builder.select(ends_dead, _BYTES(None), builder.add(states, _BYTES(1)))
        return builder.select(builder.or_(is_born, survives), _BYTES(1), decayed_states)

    def _test_counts(self, counts: Value, state: int) -> Value:
        """Return whether a cell in `state`, which is 0 or 1, is alive next."""
        builder = self._builder
        is_alive_next = ir.VectorType(ir.IntType(1), LANE_COUNT)(None)
        edges = np.flatnonzero(np.diff(self._rule.outcomes[state], prepend=False, append=False))
        for low, high in edges.reshape(-1, 2).tolist():
            is_inside = builder.icmp_unsigned("<", builder.sub(counts, counts.type(low)), counts.type(high - low))
            is_alive_next = builder.or_(is_alive_next, is_inside)
        return is_alive_next

    def _extend_span(self, start: Value, end: Value, x: Value, states: Value) -> tuple[Value, Value]:
        builder = self._builder
        is_occupied = builder.not_(self._compare_states(states, 0))
        bits = builder.zext(builder.bitcast(is_occupied, ir.IntType(LANE_COUNT)), _INT64)
        has_cells = builder.icmp_unsigned("!=", bits, _INT64(0))
        is_first = builder.and_(has_cells, builder.icmp_unsigned("==", end, _INT64(EMPTY_SPAN[1])))
        vector_start = builder.add(x, builder.cttz(bits, _ZERO_IS_POISON))
        vector_end = builder.add(x, builder.sub(_INT64(64), builder.ctlz(bits, _ZERO_IS_POISON)))
        return builder.select(is_first, vector_start, start), builder.select(has_cells, vector_end, end)

    def _add_to_memory(self, address: Value, x: Value, increments: Value) -> Value:
        pointer = self._get_pointer(address, x, self._sum_type)
        sums = self._builder.add(self._builder.load(pointer, align=1), increments)
        self._builder.store(sums, pointer, align=1)
        return sums

    def _compare_states(self, states: Value, state: int) -> Value:
        return self._builder.icmp_unsigned("==", states, _BYTES(state))

    def _shuffle_lanes(self, values: Value, lane_indices: list[int]) -> Value:
        """Select lanes by index. The index `LANE_COUNT` gives 0."""
        return self._builder.shuffle_vector(values, values.type(None), _LANE_INDICES(lane_indices))

    def _load_bytes(self, address: Value, x: Value) -> Value:
        return self._builder.load(self._get_pointer(address, x, _BYTES), align=1)

    def _get_pointer(self, address: Value, x: Value, vector_type: Value) -> Value:
        offset = self._builder.mul(x, _INT64(vector_type.element.width // 8))
        return self._builder.inttoptr(self._builder.add(address, offset), vector_type.as_pointer())
