import hashlib
from functools import reduce
from operator import xor
from pathlib import Path
from random import Random

import pytest
from crccheck import crc

from rulewright import InputError, bits
from rulewright.experiments.runners.bits_checksum import score_capture
from rulewright.experiments.runners.checksum_algorithms import (
    compute_ean_digit,
    compute_fletcher_sum,
    compute_isbn_digit,
    compute_lfsr_digest,
    compute_mod_97_digits,
    fold_carries,
    sum_nibbles,
)
from support.formulas import requires_c_compiler, run_c_program

SAMPLE_DIRECTORY = Path(__file__).with_name("samples")
DATA_IDS = Random(1).randbytes(16)
AFFINE_COLUMNS = Random(2).randbytes(16)


def append_byte(data, value):
    return data + bytes([value % 256])


def build_modbus_frame(rng, _index):
    data = b"\1\3" + rng.randbytes(rng.randint(2, 9))
    return (data + crc.Crc16Modbus.calcbytes(data, byteorder="little")).hex(" ")


def build_honda_frame(rng, index):
    identifier = (0x0E4, 0x158, 0x1FA)[index % 3]
    data = rng.randbytes(3 + index % 3)
    counter = index // 3 % 4
    value = (8 - sum_nibbles(identifier.to_bytes(2) + data) - counter) % 16
    return f"can0 {identifier:03X}#{data.hex()}{counter:x}{value:x}"


def build_toyota_log_frame(rng, index):
    identifier = (0x2E4, 0x260, 0x1D2, 0x620)[index % 4]
    data = rng.randbytes(4 + index % 4)
    if identifier == 0x620:
        return "can0 620#1000"
    return f"can0 {identifier:03X}#{append_byte(data, sum(identifier.to_bytes(2) + data) + len(data) + 1).hex()}"


def build_e2e_profile_2_frame(rng, index):
    data = bytes([index % 16]) + rng.randbytes(2) + bytes(4)
    return f"can0 126#{crc.Crc8Autosar.calc(append_byte(data, DATA_IDS[index % 16])):02x}{data.hex()}"


def build_unaligned_frame(rng, _index):
    data = b"\x51" + rng.randbytes(3)
    return f"101{int.from_bytes(append_byte(data, crc.Crc8Maxim.calc(data))):040b}00"


def build_mmc_frame(rng, _index):
    data = b"\x51" + rng.randbytes(4)
    return append_byte(data, crc.Crc7Mmc.calc(data) << 1 | 1).hex()


def build_frame_with_two_checksums(rng, _index):
    data = b"\x24" + rng.randbytes(5)
    data = append_byte(data, crc.Crc8Nrsc5.calc(data))
    return append_byte(data, sum(data)).hex()


def build_frame_with_inner_crc(rng, index):
    header = bytes([7, index])
    data = rng.randbytes(3)
    return (header + crc.Crc16Xmodem.calcbytes(header + data) + data).hex()


def build_ubx_frame(rng, _index):
    data = rng.randbytes(rng.choice([4, 9]))
    return (b"\xb5\x62" + data + compute_fletcher_sum(list(data), 256, 8).to_bytes(2, "little") + b"\r\n").hex()


def build_digest_frame(rng, _index):
    data = b"\x45" + rng.randbytes(4)
    return f"{{48}}{data.hex()}{compute_lfsr_digest(data, 0x98, 0x3E) ^ 0x64:02x}"


def build_affine_frame(rng, _index):
    value = rng.getrandbits(16)
    return f"aa{value:04x}{reduce(xor, (AFFINE_COLUMNS[bit] for bit in range(16) if value >> bit & 1), 0):02x}"


def build_oregon_frame(rng, _index):
    data = b"\x1d" + rng.randbytes(6)
    return data.hex() + f"{sum_nibbles(data):02x}"[::-1]


def build_nmea_sentence(rng, index):
    body = f"GPXYZ,{index},{rng.random():.{rng.randint(2, 5)}f}"
    return f"${body}*{reduce(xor, body.encode()):02X}"


def make_number_builder(length, compute_digits):
    def build_number(rng, _index):
        digits = "".join(rng.choices("0123456789", k=length))
        return digits + compute_digits(digits)

    return build_number


# The expected name, and a function that returns a line.
PROTOCOLS = {
    "CRC-16/MODBUS": build_modbus_frame,
    "4-bit negated sum of nibbles": build_honda_frame,
    "8-bit sum of bytes and the length": build_toyota_log_frame,
    "CRC-8/AUTOSAR with a table of unsent bytes": build_e2e_profile_2_frame,
    "CRC-8/MAXIM-DOW": build_unaligned_frame,
    "CRC-7/MMC": build_mmc_frame,
    "CRC-8/NRSC-5 + 8-bit sum of bytes": build_frame_with_two_checksums,
    "CRC-16/XMODEM": build_frame_with_inner_crc,
    "Fletcher-16 modulo 256": build_ubx_frame,
    "8-bit LFSR digest with generator 0x98 and key 0x3e": build_digest_frame,
    "8-bit digest that is affine over GF(2)": build_affine_frame,
    "8-bit sum of nibbles": build_oregon_frame,
    "8-bit xor of bytes": build_nmea_sentence,
    "EAN check digit": make_number_builder(12, compute_ean_digit),
    "ISBN-10 check digit": make_number_builder(9, compute_isbn_digit),
    "mod 97 check digits": make_number_builder(12, compute_mod_97_digits),
}


def find_checksum(capture, **constraints):
    """The time limit is generous, so that a busy machine doesn't change the result."""
    return bits.find_checksum(capture, bits.ChecksumConstraints(**constraints), seconds=300)


def generate_lines(build_line, count):
    rng = Random(0)
    return [build_line(rng, index) for index in range(count)]


def generate_frames(compute_checksum, count=40, size=5):
    rng = Random(0)
    return [append_byte(data, compute_checksum(data)) for data in (rng.randbytes(size) for _ in range(count))]


@pytest.fixture(scope="module", params=PROTOCOLS)
def solved_protocol(request):
    """The expected name, the solution, and withheld frames as (identifier, data, data with a wrong checksum)."""
    lines = generate_lines(PROTOCOLS[request.param], 47)
    solution = find_checksum("\n".join(lines[:44]))
    cases = []
    for data, identifier in bits.parse_capture("\n".join(lines[44:]), like=solution.capture).frames:
        edited_data = data
        for model in solution.solved_formats[0].checksums:
            (value,) = model.layout.field.read_values([data])
            edited_data = model.layout.field.write_value(edited_data, 1 if value == 0 else 0)
        cases.append((identifier, data, edited_data))
    return request.param, solution, cases


def test_protocol_is_found_and_withheld_frames_are_repaired(solved_protocol):
    name, solution, cases = solved_protocol
    assert (solution.status, solution.name) == ("found", name)
    lines = [data.hex() if identifier is None else f"{identifier:03x}#{data.hex()}" for identifier, _, data in cases]
    fixed = solution.fix_frames(bits.parse_capture("\n".join(lines), "hex"))
    assert fixed.frames == [data for _, data, _ in cases]
    assert not fixed.doubts


def test_generated_python_repairs_and_verifies(solved_protocol):
    _, solution, cases = solved_protocol
    namespace = {}
    exec(solution.python(), namespace)
    for identifier, data, edited_data in cases:
        arguments = () if identifier is None else (identifier,)
        assert namespace["fix_frame"](edited_data, *arguments) == data
        assert namespace["verify_frame"](data, *arguments)
        assert not namespace["verify_frame"](edited_data, *arguments)


@requires_c_compiler
def test_generated_c_repairs_and_verifies(solved_protocol, tmp_path):
    _, solution, cases = solved_protocol
    blocks = []
    for identifier, data, edited_data in cases:
        arguments = f"frame, {len(data)}" + ("" if identifier is None else f", {identifier}")
        blocks.append(
            f"{{ uint8_t frame[] = {{{', '.join(map(str, edited_data))}}};"
            f'printf("%d ", verify_frame({arguments})); fix_frame({arguments});'
            f'for (int i = 0; i < {len(data)}; i++) printf("%02x", frame[i]);'
            f'printf(" %d\\n", verify_frame({arguments})); }}'
        )
    stdout = run_c_program(f"{solution.c()}#include <stdio.h>\nint main(void) {{ {''.join(blocks)} }}", tmp_path)
    assert stdout.splitlines() == [f"0 {data.hex()} 1" for _, data, _ in cases]


@pytest.mark.parametrize(
    ("file_name", "name"),
    [
        ("frames-spaced.txt", "CRC-16/MODBUS"),
        ("frames-one-column.txt", "CRC-16/MODBUS"),
        ("frames-checksum-first.txt", "CRC-8/SAE-J1850"),
        ("nmea.txt", "8-bit xor of bytes"),
        ("crc5-usb.csv", "CRC-5/USB"),
        ("hidden-suffix.csv", "CRC-16/IBM-3740 with the unsent suffix 3c 01"),
        ("luhn.csv", "Luhn check digit"),
    ],
)
def test_sample_is_found(file_name, name):
    solution = find_checksum(SAMPLE_DIRECTORY / file_name)
    assert (solution.status, solution.name) == ("found", name)


def test_corrupt_lines_are_named():
    lines = generate_lines(build_modbus_frame, 40)
    lines[0] = f"41{lines[0][2:]}"
    lines[1] = lines[1][:-6]
    lines[17] = f"01 07{lines[17][5:]}"
    lines[39] = f"{lines[39][:-5]}00 00"
    solution = find_checksum("\n".join(["# A comment", *lines]))
    assert (solution.status, solution.corrupt_lines) == ("found", [2, 3, 19, 41])


def test_too_many_mismatches_are_exceptions():
    frames = generate_frames(sum)
    frames[::5] = [frame[:-1] + bytes([frame[-1] ^ index + 1]) for index, frame in enumerate(frames[::5])]
    assert find_checksum(frames).status == "exceptions"


def test_sum_with_carries_is_undecided_and_witness_separates_it():
    frames = [frame for frame in generate_frames(lambda data: fold_carries(sum(data), 8)) if frame[-1] != 255]
    solution = find_checksum(frames)
    assert solution.status == "undecided"
    first, second = (frame.data for frame in solution.formats[0].distinct_alternatives[0].witness)
    assert first[:-1] == second[:-1]
    assert {first[-1], second[-1]} == {0, 255}
    assert list(solution.fix_frames([frames[0], first]).doubts) == [1]


def test_counter_alone_gives_result_for_its_length_only():
    def build_frame(counter):
        data = bytes([counter, 0, 0xFE, 0xFF])
        return bytes([crc.Crc8GsmA.calc(b"\x12\x03" + data)]) + data

    solution = find_checksum([build_frame(counter) for counter in range(12)])
    fixed = solution.fix_frames([b"\0" + build_frame(13)[1:], bytes(9)])
    assert solution.found
    assert "holds only for that length" in solution.formats[0].limits[0]
    assert fixed.frames[0] == build_frame(13)
    assert list(fixed.doubts) == [1]


def test_factor_of_polynomial_is_not_mistaken_for_the_crc():
    def build_line(rng, _index):
        data = rng.randbytes(4)
        return f"{int.from_bytes(data):032b}{crc.Crc17CanFd.calc(data):017b}"

    assert find_checksum("\n".join(generate_lines(build_line, 30))).name == "CRC-17/CAN-FD"


def test_symmetric_checksum_is_located_by_its_randomness():
    payloads = [bytes([index, 200 - index // 3, Random(index).randrange(40), 7, index // 5]) for index in range(40)]
    solution = find_checksum([data[:2] + bytes([reduce(xor, data)]) + data[2:] for data in payloads])
    assert solution.formats[0].checksums[0].layout.field.offset == 2


def generate_payloads():
    """Return 40 payloads of a counter, a constant and two random bytes."""
    rng = Random(0)
    return [bytes([index, 7]) + rng.randbytes(2) for index in range(40)]


@pytest.mark.parametrize("seed", range(6))
def test_lfsr_digest_is_found_with_a_tenth_of_the_frames_corrupt(seed):
    rng = Random(seed)
    frames = generate_frames(lambda data: compute_lfsr_digest(data, 0x98, 0x3E))
    for index in rng.sample(range(40), 4):
        frames[index] = append_byte(frames[index][:-1], frames[index][-1] + rng.randrange(1, 256))
    assert find_checksum(frames, families=("lfsr",)).name == "8-bit LFSR digest with generator 0x98 and key 0x3e"


def test_affine_digest_with_ambiguous_position_is_doubtful():
    frames = [data[:2] + bytes([crc.Crc8Maxim.calc(data)]) + data[2:] for data in generate_payloads()]
    solution = find_checksum(frames, families=("linear",))
    assert solution.formats[0].is_established
    assert "also fits" in solution.fix_frames([frames[0][:2] + bytes([frames[0][2] ^ 1]) + frames[0][3:]]).doubts[0]


def compute_hash(data, size):
    return (reduce(lambda state, byte: state * 33 + byte, data, 5381) % 256**size).to_bytes(size)


INNER_FRAME_BUILDERS = {
    "CRC-64": lambda data: data + crc.Crc64Xz.calcbytes(data),
    "sparse CRC-64": lambda data: data + crc.Crc64GoIso.calcbytes(data),
    "CRC-24": lambda data: data + crc.Crc24OpenPgp.calcbytes(data),
    "CRC over words": lambda data: data + crc.Crc32Mpeg2.calcbytes(data[::-1]),
    "first": lambda data: crc.Crc16Xmodem.calcbytes(data) + data,
    "hash wider than the varying data": lambda data: data + compute_hash(data, 4),
    "hash with a predictable high byte": lambda data: data + compute_hash(data, 2),
}


@pytest.mark.parametrize("build_inner_frame", INNER_FRAME_BUILDERS.values(), ids=INNER_FRAME_BUILDERS)
def test_inner_checksum_is_found_with_the_outer_one(build_inner_frame):
    payloads = generate_payloads()
    frames = [append_byte(data, sum(data)) for data in map(build_inner_frame, payloads)]
    size = len(frames[0]) - len(payloads[0]) - 1
    solution = find_checksum(frames)
    assert solution.found
    assert [model.layout.field.size for model in solution.formats[0].checksums] == [size, 1]


def test_edited_constant_trailer_is_doubtful():
    frames = [append_byte(data, crc.Crc8Maxim.calc(data)) for data in generate_frames(crc.Crc8Maxim.calc)]
    doubts = find_checksum(frames).fix_frames([frames[0], frames[0][:-1] + b"\x5a"]).doubts
    assert doubts == {1: "its trailer 5a is not in the capture, and may be another checksum"}


def test_constraints_fix_position_and_unsent_bytes():
    frames = generate_frames(lambda data: reduce(xor, data))
    assert find_checksum(frames, position=2).fix_frames([bytes([1, 2, 0, 4, 8, 16])]).hex_frames == ["01021f040810"]
    frames = generate_frames(lambda data: crc.Crc8Autosar.calc(b"\x12\x34" + data))
    assert find_checksum(frames, prefix=b"\x12\x34").name == "CRC-8/AUTOSAR"
    with pytest.raises(InputError, match=r"position must be an integer in \[-6, 5\], got 6"):
        find_checksum(frames, position=6)


def test_counters_in_lockstep_are_not_a_checksum():
    rng = Random(0)
    assert find_checksum([rng.randbytes(3) + bytes([index + 9, index]) for index in range(40)]).status == "none"


def test_diagram_marks_field_and_coverage():
    solution = find_checksum([b"\xaa" + frame + b"\x03" for frame in generate_frames(sum, size=2)])
    assert solution.draw_diagram(solution.formats[0]) == [" 0  1  2  3  4", "aa 2c d8 04 03", "   -- -- ^^"]


def test_low_nibble_of_a_hash_is_not_reported_as_a_sum():
    """The factor 33 is 1 modulo 16, and a slowly changing payload makes the whole byte look predictable."""
    assert score_capture(seed=6_000_024, frame_count=40)["name"] == "8-bit djb2"


MISLEADING_SEEDS = {
    "equal nibbles": 7_000_195,
    "half a hash": 7_000_254,
    "half a Fletcher sum": 7_000_494,
    "xor factor of a digest": 7_000_566,
    "counters in lockstep under a CRC": 7_000_674,
    "first xor with a random last byte": 7_000_877,
}


@pytest.mark.parametrize("seed", MISLEADING_SEEDS.values(), ids=MISLEADING_SEEDS)
def test_misleading_fit_is_not_accepted(seed):
    result = score_capture(seed, 40)
    assert result["right"] or not result["sure"]


def test_frame_with_a_stale_or_missing_mac_is_doubtful():
    payloads = [bytes([0xA5, 1, index, 100 + index % 3]) for index in range(40)]
    messages = [payload + hashlib.sha256(payload).digest()[:4] for payload in payloads]
    frames = [message + crc.Crc16Modbus.calcbytes(message, byteorder="little") for message in messages]
    solution = bits.find_checksum(frames)
    assert solution.found and "bytes 4 to 7 may be a MAC" in "".join(solution.format_report())

    stale_line = (b"\xa5\1\x63" + frames[0][3:]).hex()
    lines = [messages[0].hex() + "????", stale_line, "a5016364????????????", "a501636401020304????"]
    doubts = solution.fix_frames("\n".join(lines)).doubts
    assert doubts.keys() == {1, 2} and "MAC" in doubts[1] and "placeholder" in doubts[2]
    assert not bits.find_checksum(frames, bits.ChecksumConstraints(max_count=1)).fix_frames(stale_line).doubts
