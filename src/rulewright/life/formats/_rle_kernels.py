"""Kernels that encode and decode the body of an RLE file.

A run is an optional count and a symbol: `$` for the end of a row, `b` or `.` for state 0, `o` for state 1, `A` to `X`
for states 1 to 24, and `pA` to `yO` for states 25 to 255. Kernels can't allocate, so each is called twice: first with
empty output arrays to get the size, and then to fill them.
"""

from typing import Any

from rulewright.native.jit import jit

Array = Any  # a Numba array

_NEWLINE = ord("\n")
_SPACE = ord(" ")
_END_OF_PATTERN = ord("!")
_END_OF_ROW = ord("$")
_DIGIT_ZERO = ord("0")
_DIGIT_NINE = ord("9")
_DEAD = ord("b")
_ALIVE = ord("o")
_MULTI_STATE_DEAD = ord(".")
_FIRST_LETTER = ord("A")
_LAST_LETTER = ord("X")
_FIRST_PREFIX = ord("p")
_LAST_PREFIX = ord("y")
_NO_PREFIX = 0

_LETTER_COUNT = 24
_MAX_STATE = 255
_MAX_RUN_LENGTH = 1 << 59
_MAX_LINE_LENGTH = 70


@jit
def decode_rle(body: Array, x: Array, y: Array, states: Array) -> int:
    """Decode the bytes `body` into `x`, `y` and `states`, unless those are empty.

    `body` excludes comments and the terminating `!`. Returns the population, or −1 − the offset of the first
    invalid byte.
    """
    population = 0
    column = 0
    row = 0
    run_length = 0
    offset = 0  # of the next byte, so `-offset` reports the byte just read
    last_digit_end = 0
    while offset < len(body):
        byte = body[offset]
        offset += 1
        if _DIGIT_ZERO <= byte <= _DIGIT_NINE:
            # Accumulate the run count.
            if run_length > _MAX_RUN_LENGTH // 10:
                return -offset
            run_length = 10 * run_length + byte - _DIGIT_ZERO
            last_digit_end = offset
        elif byte > _SPACE:
            # Decode the symbol.
            state = 0
            is_prefix = _FIRST_PREFIX <= byte <= _LAST_PREFIX
            if is_prefix and offset < len(body) and _FIRST_LETTER <= body[offset] <= _LAST_LETTER:
                state = _LETTER_COUNT * (byte - _FIRST_PREFIX + 1) + body[offset] - _FIRST_LETTER + 1
                offset += 1
            elif byte == _ALIVE or is_prefix:  # Old collections write live cells as x, y and similar letters.
                state = 1
            elif _FIRST_LETTER <= byte <= _LAST_LETTER:
                state = byte - _FIRST_LETTER + 1
            elif byte != _DEAD and byte != _MULTI_STATE_DEAD and byte != _END_OF_ROW:
                return -offset
            if state > _MAX_STATE or max(column, row, population) > _MAX_RUN_LENGTH:
                return -offset

            # Output the run's cells.
            run_length = max(run_length, 1)
            if state:
                if len(x):
                    for index in range(run_length):
                        x[population + index] = column + index
                        y[population + index] = row
                        states[population + index] = state
                population += run_length

            # Advance the position.
            if byte == _END_OF_ROW:
                column = 0
                row += run_length
            else:
                column += run_length
            run_length = 0
    if run_length:  # The input ends after a count.
        return -last_digit_end
    return population


@jit
def append_run(body: Array, length: int, line_start: int, run_length: int, prefix: int, symbol: int) -> tuple[int, int]:
    """Write one run at `body[length]`, unless `body` is empty. Return the new `length` and `line_start`."""
    # Measure the run. A count of 1 is omitted.
    digit_count = 0
    remaining = run_length if run_length > 1 else 0
    while remaining:
        digit_count += 1
        remaining //= 10
    byte_count = digit_count + (prefix != _NO_PREFIX) + 1

    # Start a new line if the run doesn't fit.
    if length - line_start + byte_count > _MAX_LINE_LENGTH:
        if len(body):
            body[length] = _NEWLINE
        length += 1
        line_start = length

    # Write the digits from last to first. If there is no prefix, the symbol overwrites it.
    if len(body):
        for digit_index in range(digit_count):
            body[length + digit_count - 1 - digit_index] = _DIGIT_ZERO + run_length % 10
            run_length //= 10
        body[length + digit_count] = prefix
        body[length + byte_count - 1] = symbol
    return length + byte_count, line_start


@jit
def encode_rle(x: Array, y: Array, states: Array, left: int, top: int, is_two_state: int, body: Array) -> int:
    """Encode cells in row-major order into `body`, unless it is empty. Return the number of bytes."""
    dead_symbol = _DEAD if is_two_state else _MULTI_STATE_DEAD
    length = 0
    line_start = 0
    column = left
    row = top
    start = 0
    while start < len(x):
        # Skip to the next cell's row and column.
        if y[start] > row:
            length, line_start = append_run(body, length, line_start, y[start] - row, _NO_PREFIX, _END_OF_ROW)
            column = left
            row = y[start]
        if x[start] > column:
            length, line_start = append_run(body, length, line_start, x[start] - column, _NO_PREFIX, dead_symbol)

        # Extend the run over adjacent cells in the same state.
        state = states[start]
        end = start + 1
        while end < len(x) and x[end] == x[end - 1] + 1 and y[end] == row and states[end] == state:
            end += 1
        run_length = end - start

        # Write the run.
        prefix_number = (state - 1) // _LETTER_COUNT
        prefix = _FIRST_PREFIX + prefix_number - 1 if prefix_number else _NO_PREFIX
        symbol = _ALIVE if is_two_state else _FIRST_LETTER + (state - 1) % _LETTER_COUNT
        length, line_start = append_run(body, length, line_start, run_length, prefix, symbol)
        column = x[start] + run_length
        start = end
    length, _ = append_run(body, length, line_start, 1, _NO_PREFIX, _END_OF_PATTERN)
    return length
