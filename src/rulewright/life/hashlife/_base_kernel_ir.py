"""Generates the LLVM IR of the two kinds of `BaseKernel`."""

from collections.abc import Sequence
from functools import partial
from itertools import batched, product

from llvmlite import ir

from rulewright import native
from rulewright.life.engine import emit_generation, emit_generation_loop, shuffle_lanes, synthesise_circuit
from rulewright.life.hashlife._layout import BIT_LEAF_LEVEL, BYTE_LEAF_LEVEL, WORD_BYTES
from rulewright.life.rules import Offset

_INT8 = ir.IntType(8)
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_VECTOR_COUNT = 4  # A window of 32 × 32 cells fills four 256-bit vectors.

_Cells = dict[tuple[int, int], ir.Value]  # states by (row, column)


def generate_circuit_ir(tables: Sequence[int]) -> str:
    """Return the kernel of a two-state rule, given the truth table of each phase. It runs up to 8 generations."""
    builder = _create_function()
    *leaf_addresses, output_address, generation_count, parity, _ = builder.function.args
    side = 1 << BIT_LEAF_LEVEL
    leaf_type = ir.VectorType(ir.IntType(side), side)
    rows_type = ir.VectorType(ir.IntType(2 * side), side)

    # Interleaving the rows of two leaves joins them into rows of twice the width.
    leaves = [
        builder.load(builder.inttoptr(address, leaf_type.as_pointer()), align=WORD_BYTES) for address in leaf_addresses
    ]
    interleaved_lanes = [lane for row in range(side) for lane in (row, side + row)]
    north, south = (
        builder.bitcast(shuffle_lanes(builder, west, east, interleaved_lanes), rows_type)
        for west, east in batched(leaves, 2, strict=True)
    )
    vectors = [
        shuffle_lanes(builder, north, south, list(range(index, 2 * side, _VECTOR_COUNT)))
        for index in range(_VECTOR_COUNT)
    ]

    circuits = [synthesise_circuit(table, use_ternary_gates=False) for table in tables]
    phases = [partial(emit_generation, builder, circuit=circuit) for circuit in circuits]
    vectors = emit_generation_loop(builder, vectors, generation_count, parity, phases)

    # Select the central rows, and then their central columns.
    halves = [shuffle_lanes(builder, *pair, list(range(side))) for pair in batched(vectors, 2, strict=True)]
    lane_count = 2 * side // _VECTOR_COUNT
    lanes = [row % _VECTOR_COUNT * lane_count + row // _VECTOR_COUNT for row in range(side // 2, side // 2 + side)]
    rows = builder.lshr(shuffle_lanes(builder, halves[0], halves[1], lanes), ir.Constant(rows_type, side // 2))
    output_pointer = builder.inttoptr(output_address, leaf_type.as_pointer())
    builder.store(builder.trunc(rows, leaf_type), output_pointer, align=WORD_BYTES)
    builder.ret(_INT64(0))
    return str(builder.module)


def generate_tree_ir(offsets: Sequence[Offset]) -> str:
    """Return the kernel of all decision trees that read the cells at `offsets`. It runs up to 2 generations."""
    builder = _create_function()
    *leaf_addresses, output_address, generation_count, _, entries_address = builder.function.args
    entries = builder.inttoptr(entries_address, _INT32.as_pointer())
    side = 1 << BYTE_LEAF_LEVEL

    def get_cell_pointer(leaf_address: ir.Value, row: int, column: int) -> ir.Value:
        return builder.gep(builder.inttoptr(leaf_address, _INT8.as_pointer()), [_INT64(row * side + column)])

    def list_positions(margin: int) -> list[tuple[int, int]]:
        """Return the cells within `margin` of the central leaf."""
        indices = range(side // 2 - margin, side // 2 + side + margin)
        return list(product(indices, indices))

    def look_up_state(cells: _Cells, row: int, column: int) -> ir.Value:
        index = _INT64(0)
        for dy, dx in offsets:
            pointer = builder.gep(entries, [builder.add(index, cells[row + dy, column + dx])])
            index = builder.zext(builder.load(pointer), _INT64)
        return index

    # Each number of generations has straight-line code, in which the lookups of all cells are independent.
    blocks = [builder.append_basic_block() for _ in range(side // 2 + 1)]
    switch = builder.switch(generation_count, blocks[0])
    for count, block in enumerate(blocks):
        switch.add_case(_INT64(count), block)
        builder.position_at_end(block)
        cells: _Cells = {}
        for row, column in list_positions(count):
            pointer = get_cell_pointer(leaf_addresses[row // side * 2 + column // side], row % side, column % side)
            cells[row, column] = builder.zext(builder.load(pointer), _INT64)
        for margin in reversed(range(count)):
            cells = {position: look_up_state(cells, *position) for position in list_positions(margin)}
        for (row, column), state in cells.items():
            pointer = get_cell_pointer(output_address, row - side // 2, column - side // 2)
            builder.store(builder.trunc(state, _INT8), pointer)
        builder.ret(_INT64(0))
    return str(builder.module)


def _create_function() -> ir.IRBuilder:
    function = ir.Function(ir.Module(), ir.FunctionType(_INT64, [_INT64] * 8), native.ENTRY_POINT_NAME)
    return ir.IRBuilder(function.append_basic_block())
