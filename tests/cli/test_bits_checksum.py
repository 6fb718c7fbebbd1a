from random import Random

import pytest
from crccheck import crc

from support.json_schema import describe_json

CHECKSUM_SCHEMA = {
    "name": "str",
    "kind": "str",
    "parameters": {"width": "int", "start": "int", "units": "str"},
    "position": "int",
    "width": "int",
    "shift": "int",
    "encoding": "str",
    "start": "int",
    "stop": "int",
    "covers_identifier": "bool",
    "table": "NoneType",
}


@pytest.fixture(autouse=True)
def capture_file(tmp_path):
    rng = Random(0)
    messages = [b"\1\3" + rng.randbytes(4) for _ in range(12)]
    frames = [message + crc.Crc16Modbus.calcbytes(message, byteorder="little") for message in messages]
    (tmp_path / "capture.txt").write_text("\n".join(frame.hex(" ") for frame in frames))
    (tmp_path / "edited.txt").write_text("TX: 01 03 00 00 00 0A ?? ??\n")


def test_report_has_name_diagram_and_code(command):
    stdout = command("bits", "checksum", "capture.txt").stdout
    assert "Found: CRC-16/MODBUS" in stdout
    assert "-- -- -- -- -- -- ^^ ^^" in stdout
    assert "def verify_frame(frame):" in stdout
    assert "int verify_frame(const uint8_t *frame, uint64_t size)" in stdout


def test_fixed_frames_keep_their_notation_and_are_not_overwritten(command, tmp_path):
    arguments = ("bits", "checksum", "capture.txt", "--fix", "edited.txt", "--out", "fixed.txt")
    assert command.run_json(*arguments)["frames"] == ["01030000000ac5cd"]
    assert (tmp_path / "fixed.txt").read_text() == "TX: 01 03 00 00 00 0A C5 CD\n"
    assert "already exists" in command.run_expecting_error(*arguments)


def test_code_is_written_only_if_found(command, tmp_path):
    command("bits", "checksum", "capture.txt", "--out", "checksum.c", "--family", "digits", status=1)
    assert not (tmp_path / "checksum.c").exists()
    command("bits", "checksum", "capture.txt", "--out", "checksum.c")
    assert "CRC-16/MODBUS" in (tmp_path / "checksum.c").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fix", "bad.txt"], "bad.txt, line 2: expected"),
        (["--prefix", "xyz"], "--prefix must be hexadecimal bytes"),
        (["--width", "2"], "width must be an integer in [3, 64], got 2"),
        (["--family", "md5"], "families must be some of"),
        (["--id", "123"], "--id must be an identifier in the capture"),
    ],
)
def test_bad_input_is_reported(command, tmp_path, options, message):
    (tmp_path / "bad.txt").write_text("01 03 00 00 00 0A 00 00\n01 03 0O 00 00 0A 00 00")
    assert message in command.run_expecting_error("bits", "checksum", "capture.txt", *options)


def test_json_schema_with_rival_and_corrupt_line(command, tmp_path):
    rng = Random(0)
    messages = [message for message in (rng.randbytes(5) for _ in range(30)) if sum(message) % 255]
    lines = [f"123#{message.hex()}{sum(message) % 255:02x}" for message in messages]
    (tmp_path / "capture.txt").write_text("\n".join([*lines, "123#010101010199"]))
    (tmp_path / "edited.txt").write_text("807f00000000")
    result = command.run_json("bits", "checksum", "capture.txt", "--fix", "edited.txt", status=1)
    assert (result["status"], result["sure"]) == ("undecided", [False])
    assert describe_json(result) == {
        "status": "str",
        "name": "str",
        "frames": ["str"],
        "lines": ["str"],
        "sure": ["bool"],
        "frame_count": "int",
        "corrupt": ["int"],
        "formats": [
            {
                "status": "str",
                "identifiers": ["int"],
                "length": "NoneType",
                "checksums": [CHECKSUM_SCHEMA],
                "evidence": "int",
                "rivals": [CHECKSUM_SCHEMA | {"frames": ["str"]}],
                "limits": ["str"],
                "diagram": ["str"],
            }
        ],
        "timed_out": "bool",
        "python": "str",
        "c": "str",
    }
