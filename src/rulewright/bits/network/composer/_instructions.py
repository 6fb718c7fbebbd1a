"""The instruction set: the operations of the formula notation, applied exactly to a file of registers.

A register holds one word for each row. The constants come first, then a and b, and then the results in order. An
instruction is four integers: its primary operand, which is the one with the highest index; an opcode; and its other
operands in order, or 0 where the operation has none.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import OPERATIONS, Term, evaluate_term, make_constant, make_mask, make_variable

type Words = NDArray[np.uint32]
type Instructions = NDArray[np.int64]  # (..., 4)

MAX_ARITY = 3
_SMALL_CONSTANT_COUNT = 17
CONSTANT_COUNT = _SMALL_CONSTANT_COUNT + 2  # and the sign bit, and all ones


class Opcode(NamedTuple):
    operation: str
    primary_position: int  # which of the operation's arguments is the primary operand


# The router has weights for each opcode, so a stored model fixes this list, whatever the notation gains later.
_OPERATION_NAMES = """
    add sub neg mul div rem sdiv srem and or xor not shl shr sar rotl rotr bswap reverse addshr mulshr addmod mulmod
    muldiv average mulhi smulhi lt le eq ne slt sle if min max smin smax abs distance popcount bitlength clz ctz parity
    gcd lcm isqrt pow clmul digitsum digits backwards ungray pdep pext crcr crcl
"""
OPCODES = tuple(
    Opcode(name, position)
    for name in _OPERATION_NAMES.split()
    for position in range(OPERATIONS[name].arity)
    if position != 1 or not OPERATIONS[name].is_commutative
)
OPCODE_ARITIES = tuple(OPERATIONS[opcode.operation].arity for opcode in OPCODES)
_OPCODE_INDICES = {opcode: index for index, opcode in enumerate(OPCODES)}


def encode_instruction(operation: str, operand_indices: Sequence[int]) -> tuple[int, ...]:
    """Return the one instruction that applies `operation` to the registers `operand_indices`."""
    operands = list(operand_indices)
    if OPERATIONS[operation].is_commutative:
        operands[:2] = sorted(operands[:2], reverse=True)
    position = operands.index(max(operands))
    primary = operands.pop(position)
    return primary, _OPCODE_INDICES[Opcode(operation, position)], *operands, *[0] * (MAX_ARITY - 1 - len(operands))


def decode_instructions(instructions: Sequence[Sequence[int]], width: int) -> list[Term]:
    """Return what each instruction's register computes from a and b."""
    terms = [*(make_constant(value, width) for value in _list_constants(width)), make_variable(0), make_variable(1)]
    for primary, opcode_index, *operand_indices in instructions:
        operation, operand_indices = _order_operands(opcode_index, primary, operand_indices)
        terms.append(Term(operation, *(terms[index] for index in operand_indices)))
    return terms[CONSTANT_COUNT + 2 :]


def apply_operation(name: str, operands: Sequence[Words], width: int) -> Words:
    """Apply an operation elementwise to arrays of one shape."""
    term = Term(name, *map(make_variable, range(len(operands))))
    return evaluate_term(term, np.reshape(operands, (len(operands), -1)), width).reshape(operands[0].shape)


def make_initial_registers(inputs: Words, rule_count: int, width: int) -> Words:
    """Map inputs (2, rows) to the registers (rules, constants + 2, rows) before the first instruction."""
    constants = np.array(_list_constants(width), np.uint32)
    registers = np.vstack([np.repeat(constants[:, None], inputs.shape[1], axis=1), inputs])
    return np.broadcast_to(registers, (rule_count, *registers.shape))


def execute_instructions(registers: Words, instructions: Instructions, width: int) -> Words:
    """Map registers (rules, registers, rows) and instructions (rules, heads, 4) to results (rules, heads, rows)."""
    opcode_indices = instructions[..., 1]
    results = np.empty((*opcode_indices.shape, registers.shape[-1]), np.uint32)
    for opcode_index in np.unique(opcode_indices):
        rule_indices, head_indices = np.nonzero(opcode_indices == opcode_index)
        primary, _, *operand_indices = instructions[rule_indices, head_indices].T
        operation, operand_indices = _order_operands(opcode_index, primary, operand_indices)
        operands = [registers[rule_indices, indices] for indices in operand_indices]
        results[rule_indices, head_indices] = apply_operation(operation, operands, width)
    return results


def _list_constants(width: int) -> list[int]:
    return [value & make_mask(width) for value in (*range(_SMALL_CONSTANT_COUNT), 1 << width - 1, -1)]


def _order_operands[Operand](opcode_index: int, primary: Operand, others: list[Operand]) -> tuple[str, list[Operand]]:
    """Return an instruction's operation and its arguments."""
    operation, position = OPCODES[opcode_index]
    return operation, [*others[:position], primary, *others[position:]][: OPCODE_ARITIES[opcode_index]]
