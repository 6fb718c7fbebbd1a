import numpy as np
import pytest

from rulewright.bits.formulas import OPERATIONS, Term, evaluate_term, evaluate_terms, make_constant, make_variable
from rulewright.bits.network.composer._instructions import (
    CONSTANT_COUNT,
    OPCODES,
    decode_instructions,
    encode_instruction,
    execute_instructions,
    make_initial_registers,
)

OPERATION_NAMES = list(dict.fromkeys(opcode.operation for opcode in OPCODES))


@pytest.mark.parametrize("width", [8, 32])
def test_encoded_instructions_compute_their_operations(width, rng):
    inputs = rng.integers(2**width, size=(2, 10), dtype=np.uint32)
    leaves = {3: make_constant(3, width), CONSTANT_COUNT: make_variable(0), CONSTANT_COUNT + 1: make_variable(1)}
    instructions = []
    expected = []
    for name in OPERATION_NAMES:
        for _ in range(6):
            indices = rng.choice(list(leaves), OPERATIONS[name].arity).tolist()
            instructions.append(encode_instruction(name, indices))
            expected.append(evaluate_term(Term(name, *map(leaves.get, indices)), inputs, width))

    registers = make_initial_registers(inputs, 1, width)
    np.testing.assert_array_equal(execute_instructions(registers, np.array([instructions]), width)[0], expected)
    np.testing.assert_array_equal(evaluate_terms(decode_instructions(instructions, width), inputs, width), expected)


def test_result_is_an_operand_of_a_later_instruction():
    a_index = CONSTANT_COUNT
    instructions = [encode_instruction("shr", [a_index, 4]), encode_instruction("sub", [a_index, a_index + 2])]
    _, term = decode_instructions(instructions, 8)
    assert evaluate_term(term, np.array([[200], [0]]), 8).tolist() == [188]
