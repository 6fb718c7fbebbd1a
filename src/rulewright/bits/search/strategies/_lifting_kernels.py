"""The kernel that solves a sketch for its constants, one bit at a time from the lowest."""

from typing import Any

from rulewright.native.jit import call_address, jit

_WORK_UNITS_PER_EVALUATION = 4


@jit
def solve_sketch(
    operand_registers: Any,
    operator_choices: Any,
    choice_counts: Any,
    registers: Any,
    targets: Any,
    initial_constants: Any,
    bit_offsets: Any,
    constants: Any,
    assignments: Any,
    work_left: Any,
    first_combination: int,
    width: int,
) -> int:
    """Find a combination of operators, and constants for it, with which a sketch computes `targets`.

    A combination is a mixed-radix number with one digit per instruction, which selects that instruction's operator.

    Args:
        operand_registers: (instructions, 2). The registers that each instruction reads.
        operator_choices: (instructions, choices, 2). A routine address, and 1 if the operands are swapped.
        choice_counts: (instructions,). The number of valid choices of each instruction.
        registers: (registers, lanes). Instruction i writes register i. The holes come next, and then the inputs.
        targets: (lanes,). The values that the last instruction must produce.
        initial_constants: (holes,). The low `bit_offsets` bits of each constant, which are already known.
        bit_offsets: (holes,). Result bit b depends on the bits of each constant up to b + its offset.
        constants: Output, (holes,).
        assignments: Scratch space, (width + 1,). For each result bit, the current bit of every hole, as a bit set.
        work_left: (1,). The work budget, which is decreased in place.
        first_combination: The combination to start from.
        width: The word size in bits.

    Returns:
        The first combination from `first_combination` on that has a solution, or -1.
    """
    instruction_count = len(operand_registers)
    hole_count = len(constants)
    combination_count = 1
    for choice_count in choice_counts:
        combination_count *= choice_count

    for combination in range(first_combination, combination_count):
        # Depth-first search over the result bits. The limit stops it from backtracking exponentially when many
        # assignments of the low bits are equivalent.
        evaluations_left = (4 * width) << hole_count
        bit = 0
        assignments[0] = -1
        while 0 <= bit < width and evaluations_left:
            # Take the next assignment at this bit, or backtrack after the last one.
            assignments[bit] += 1
            if assignments[bit] >> hole_count:
                bit -= 1
                continue
            if not _assign_constant_bits(constants, initial_constants, bit_offsets, assignments[bit], bit, width):
                continue

            # Evaluate the sketch with these constants in every lane.
            for hole in range(hole_count):
                for lane in range(len(targets)):
                    registers[instruction_count + hole, lane] = constants[hole]
            _run_instructions(operand_registers, operator_choices, choice_counts, registers, combination)
            evaluations_left -= 1
            work_left[0] -= _WORK_UNITS_PER_EVALUATION

            # Advance if the result is correct up to this bit in every lane.
            error_bits = 0
            for lane in range(len(targets)):
                error_bits |= registers[instruction_count - 1, lane] ^ targets[lane]
            if error_bits << (63 - bit) == 0:
                bit += 1
                assignments[bit] = -1
        if bit == width:
            return combination
    return -1


@jit
def _assign_constant_bits(
    constants: Any, initial_constants: Any, bit_offsets: Any, assignment: int, bit: int, width: int
) -> bool:
    """Set the bit of each constant that result bit `bit` newly depends on, and clear the bits above it.

    Returns False if `assignment` sets a bit beyond `width`.
    """
    is_valid = True
    for hole in range(len(constants)):
        position = bit + bit_offsets[hole]
        bit_value = (assignment >> hole) & 1
        if bit == 0:
            constants[hole] = initial_constants[hole]
        if position < width:
            lower_bits = constants[hole] & ((1 << position) - 1)
            constants[hole] = lower_bits | (bit_value << position)
        elif bit_value:
            is_valid = False
    return is_valid


@jit
def _run_instructions(
    operand_registers: Any, operator_choices: Any, choice_counts: Any, registers: Any, combination: int
) -> None:
    base_address = registers.ctypes.data
    stride = registers.strides[0]
    lane_count = registers.shape[1]
    remaining_digits = combination
    for instruction in range(len(operand_registers)):
        choice = remaining_digits % choice_counts[instruction]
        remaining_digits //= choice_counts[instruction]
        routine = operator_choices[instruction, choice, 0]
        is_swapped = operator_choices[instruction, choice, 1]
        left_address = base_address + operand_registers[instruction, is_swapped] * stride
        right_address = base_address + operand_registers[instruction, 1 - is_swapped] * stride
        result_address = base_address + instruction * stride
        # Every routine takes three operands, and binary operations ignore the third.
        call_address(routine, left_address, right_address, base_address, result_address, lane_count)
