import zlib
from functools import cache, reduce
from itertools import count
from operator import xor
from pathlib import Path

import numpy as np
import pytest
from crccheck import crc

from rulewright import bits, native
from support.formulas import evaluate_smt_claims, load_python_function, requires_c_compiler, run_c_program

CHECK_MESSAGE = b"123456789"
UNSEEN_MESSAGES = [b"", CHECK_MESSAGE, np.random.default_rng(1).bytes(200)]


def split_into_units(message, unit_size, byte_order):
    chunks = [message[offset : offset + unit_size] for offset in range(0, len(message), unit_size)]
    return [int.from_bytes(chunk.ljust(unit_size, b"\0"), byte_order) for chunk in chunks]


def compute_internet_checksum(message):
    total = sum(split_into_units(message, 2, "big"))
    while total >> 16:
        total = (total & 0xFFFF) + (total >> 16)
    return total ^ 0xFFFF


def compute_fletcher16(message):
    low = 0
    high = 0
    for byte in message:
        low = (low + byte) % 255
        high = (high + low) % 255
    return high << 8 | low


REFERENCE_CHECKSUMS = {
    "CRC-32": zlib.crc32,
    "CRC-12/UMTS": crc.Crc12Umts.calc,
    "CRC-64/XZ": crc.Crc64Xz.calc,
    "custom CRC": crc.Crc(13, 0x1CF5, 0x0ABC, xor_output=0x1234).calc,
    "byte-swapped Modbus": lambda message: int.from_bytes(crc.Crc16Modbus.calcbytes(message), "little"),
    "sum": lambda message: (sum(message) + 0x55) % 256,
    "xor": lambda message: reduce(xor, message, 0),
    "Internet": compute_internet_checksum,
    "Adler-32": zlib.adler32,
    "Fletcher-16": compute_fletcher16,
    "FNV-1a": lambda message: reduce(lambda state, byte: (state ^ byte) * 0x1000193 % 2**32, message, 0x811C9DC5),
    "djb2": lambda message: reduce(lambda state, byte: (state * 33 + byte) % 2**64, message, 5381),
}


def sample_examples(compute_checksum, rng, lengths):
    messages = [rng.bytes(length) for length in lengths]
    return [(message, compute_checksum(message)) for message in messages]


@cache
def recover_reference(name):
    """Recover one of `REFERENCE_CHECKSUMS` from 20 random messages, once for all tests."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 40, 20).tolist()
    return bits.recover(bits.Messages.of(sample_examples(REFERENCE_CHECKSUMS[name], rng, lengths)))


@pytest.mark.parametrize("name", REFERENCE_CHECKSUMS)
def test_recovered_checksum_matches_reference_in_python_and_smt(name):
    reference = REFERENCE_CHECKSUMS[name]
    expected = [reference(message) for message in UNSEEN_MESSAGES]
    solution = recover_reference(name)
    checksum = solution.formula
    assert solution.found, checksum
    assert checksum(UNSEEN_MESSAGES) == expected, checksum

    function = load_python_function(checksum.python())
    assert [function(message) for message in UNSEEN_MESSAGES] == expected
    assert eval(checksum.to_python_expression(), {}, {"message": CHECK_MESSAGE}) == reference(CHECK_MESSAGE)

    state = "start"
    for unit in split_into_units(CHECK_MESSAGE, checksum.unit_size, checksum.byte_order):
        state = f"(step {state} (_ bv{unit} {checksum.width}))"
    claim = f"(= (finish {state}) (_ bv{reference(CHECK_MESSAGE)} {checksum.width}))"
    assert evaluate_smt_claims(checksum.smt(), [claim])


@requires_c_compiler
@pytest.mark.parametrize("name", REFERENCE_CHECKSUMS)
def test_recovered_checksum_matches_reference_in_c(name, tmp_path):
    call = f'f((const uint8_t *)"{CHECK_MESSAGE.decode()}", {len(CHECK_MESSAGE)})'
    main = f'#include <stdio.h>\nint main(void) {{ printf("%llu", (unsigned long long){call}); }}'
    stdout = run_c_program(recover_reference(name).formula.c() + main, tmp_path)
    assert int(stdout) == REFERENCE_CHECKSUMS[name](CHECK_MESSAGE)


def test_catalogue_parameters_are_recovered_when_all_lengths_differ(rng):
    examples = sample_examples(crc.Crc16SpiFujitsu.calc, rng, lengths=range(1, 21))
    checksum = bits.recover(bits.Messages.of(examples)).formula
    assert str(checksum) == "CRC: width=16 poly=0x1021 init=0x1d0f refin=false refout=false xorout=0x0"


def test_equal_lengths_leave_init_undecided(rng):
    reference = crc.Crc(16, 0x1021, 0x1234, xor_output=0x4321)
    solution = bits.recover(bits.Messages.of(sample_examples(reference.calc, rng, lengths=[8] * 20)))
    assert solution.status == "undecided"
    alternative, message = solution.rivals[0]
    assert alternative([message]) != solution.formula([message])


def test_corrupt_row_is_reported_as_exception(rng):
    examples = sample_examples(zlib.crc32, rng, lengths=range(1, 21))
    message, _ = examples[3]
    examples[3] = (message, 5)
    solution = bits.recover(bits.Messages.of(examples))
    assert solution.status == "exceptions"
    assert solution.missed_rows == [3]


def test_random_checksums_have_no_solution(rng):
    examples = sample_examples(lambda _: int(rng.integers(2**16)), rng, lengths=range(1, 21))
    assert bits.recover(bits.Messages.of(examples)).status == "none"


def test_modular_sum_is_undecided_until_row_excludes_carries(rng):
    examples = sample_examples(lambda message: sum(message) % 255, rng, lengths=range(1, 41))
    examples = [(message, checksum) for message, checksum in examples if checksum != 0]
    assert bits.recover(bits.Messages.of(examples)).status == "undecided"

    solution = bits.recover(bits.Messages.of([*examples, (b"\x01\xfe", 0)]))
    assert solution.found
    assert solution.formula([b"\x80\x7f"]) == [0]


@pytest.mark.parametrize("name", ["CRC-32", "FNV-1a"])
def test_search_stops_at_deadline(rng, monkeypatch, name):
    # The clock advances by a second whenever it is read, so the deadline passes at its first check.
    monkeypatch.setattr(native, "read_compile_free_clock", count().__next__)
    examples = sample_examples(REFERENCE_CHECKSUMS[name], rng, lengths=range(1, 21))
    assert bits.recover(bits.Messages.of(examples), seconds=0.5).status == "none"


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [
        ("crc4.csv", "CRC: width=4 poly=0x3 init=0x0"),
        ("crc5-usb.csv", "CRC: width=5 poly=0x5 init=0x1f"),
        ("crc7.csv", "CRC: width=7 poly=0x9 init=0x0"),
        ("hidden-suffix.csv", "poly=0x1021 init=0xffff refin=false refout=false xorout=0x0 suffix=3c01"),
        ("skip-first-byte.csv", "poly=0x1021 init=0xffff refin=false refout=false xorout=0x0 skip_first=1"),
        ("stm32-crc.csv", "units=32-bit-little-endian"),
        ("lfsr-digest.csv", "generator=0x98 key=0x3e shift=right"),
        ("nibble-sum.csv", "sum: width=4 start=0x0 units=nibbles"),
        ("sum-7-bit.csv", "negated sum modulo 128"),
        ("sum16-little-endian.csv", "sum: width=16 start=0x0 units=bytes swapped=true"),
        ("sum-reflected.csv", "refin=true refout=true"),
        ("ror13.csv", "rotation=13 start=0x0 step=rotr(h)+unit"),
        ("luhn.csv", "scheme=luhn"),
    ],
)
def test_sample_table_is_recovered_with_working_code(file_name, expected):
    table = bits.read_table(Path(__file__).with_name("samples") / file_name)
    solution = bits.recover(table, seconds=300)
    assert solution.found
    assert expected in str(solution.formula)
    assert list(map(load_python_function(solution.formula.python()), table.messages)) == table.checksums
    assert eval(solution.formula.to_python_expression(), {"message": table.messages[0]}) == table.checksums[0]


def test_message_of_another_length_has_a_doubt():
    solution = bits.recover(bits.read_table(Path(__file__).with_name("samples") / "hidden-suffix.csv"), seconds=300)
    assert list(solution.find_doubts([bytes(6), bytes(7)])) == [1]
