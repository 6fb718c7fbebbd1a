import pytest

from rulewright import InputError, bits

FRAMES = [bytes.fromhex(digits) for digits in ("0103000a4409", "0203f10b4519", "0304000c4629")]

# `{s}` is a frame with spaces, `{h}` is one without, and `{i}` is its index.
LINE_TEMPLATES = [
    "{s}",
    "{h}",
    "0x{h}",
    '"{h}",',
    ":{h}",
    "S1{h}",
    "{i}. {s}",
    "{i} {s}",
    "0000000{i}: {s}",
    "Temperature 2{i}: {s}",
    "{s}  2{i}.5C on",
    "{s} - power on",
    "{s}  # fan 10 20",
    "{s} -> 21 degrees",
    "169999999{i},{h}",
    "2024-01-02 10:11:1{i},123 {s}",
    "10:11:1{i}.123 -> RX: {s}",
    "[10:11:1{i}][D][uart_debug:114]: <<< {s}",
    "Code      : 0x{h} (48 Bits)",
    "[0{i}] {{48}} {s} : 00000001 00000011",
    "model     : flex\ncodes     : {{48}}{h}",
    '{{"rows" : [{{"len" : 48, "data" : "{h}"}}], "codes" : ["{{48}}{h}"]}}',
]
CAN_TEMPLATES = [
    "(1700000000.{i}) can0 1A3#{h}",
    "(1700000000.{i}) can0 1A3##1{h}",
    "  vcan0  1A3   [6]  {s}   '......'",
    "   0.0{i} 1  1A3  Rx   d 6 {s}  Length = 1 BitCount = 100",
    "     {i})      1059.9  Rx         01A3  6  {s}",
    "Timestamp: 1.5    ID: 01a3    S Rx    DL:  6    {s}     Channel: can0",
    "Standard ID: 0x1A3       DLC: 6  Data: {s}",
    "0x1A3: {s}",
    "1A3 {s}",
]


def format_lines(template):
    return "\n".join(template.format(s=frame.hex(" "), h=frame.hex(), i=index) for index, frame in enumerate(FRAMES))


def parse_data(text, **options):
    return [frame.data for frame in bits.parse_capture(text, **options).frames]


@pytest.mark.parametrize("template", LINE_TEMPLATES)
def test_listing_is_read_and_rewritten(template):
    text = format_lines(template)
    capture = bits.parse_capture(text)
    assert capture.frames == [(frame, None) for frame in FRAMES]
    assert capture.format_line(0, FRAMES[0]) in text
    assert parse_data(capture.format_line(0, FRAMES[1]), like=capture) == [FRAMES[1]]


@pytest.mark.parametrize("template", CAN_TEMPLATES)
def test_can_log_has_identifiers(template):
    assert bits.parse_capture(format_lines(template)).frames == [(frame, 0x1A3) for frame in FRAMES]


@pytest.mark.parametrize(
    "format_frame",
    [
        lambda frame: frame.hex(":"),
        lambda frame: frame.hex("-").upper(),
        lambda frame: frame.hex("."),
        lambda frame: "{" + ", ".join(f"{byte:#04x}" for byte in frame) + "},",
        lambda frame: "".join(f"\\x{byte:02x}" for byte in frame),
        lambda frame: "".join(f"[{byte:02X}]" for byte in frame),
        lambda frame: " ".join(f"{byte:X}" for byte in frame),
        lambda frame: " ".join(f"{byte:08b}" for byte in frame) + "  21C",
        lambda frame: f"{frame[:4].hex(' ')} CRC: {frame[4:].hex()}",
        lambda frame: str(list(frame)),
        lambda frame: f"\x1b[32m{frame.hex()}\x1b[0m",
    ],
)
def test_notation_is_detected(format_frame):
    assert parse_data("\r\n".join(map(format_frame, FRAMES))) == FRAMES


def test_long_listing_is_read_and_checked_like_a_short_one():
    listing = "\n".join([format_lines("10:11:1{i} RX: {s}  # note")] * 2000)
    assert parse_data(listing) == FRAMES * 2000
    with pytest.raises(InputError, match="line 6001: expected"):
        bits.parse_capture(f"{listing}\n10:11:10 RX: 01 03 0g 0a 44 09  # note")


def test_exported_table_is_read_by_its_header():
    rows = [f"12{index},000001A3,false,6,{frame.hex(',')},00,00," for index, frame in enumerate(FRAMES)]
    text = "\n".join(["Time Stamp,ID,Extended,LEN,D1,D2,D3,D4,D5,D6,D7,D8", *rows])
    assert bits.parse_capture(text).frames == [(frame, 0x1A3) for frame in FRAMES]


def test_checksum_column_is_appended_with_one_size():
    assert parse_data("message,crc\n0102,0x5\n0a0b0c,0x1234") == [b"\1\2\0\5", b"\x0a\x0b\x0c\x12\x34"]


def test_title_headings_and_comments_are_ignored():
    capture = bits.parse_capture("Captured 2024-01-02 from a heater\n\n# off\n01 02 0a\nMode 2 (face):\n// x\n03 04 0b")
    assert capture.line_numbers == [4, 7]
    assert "line 1, 5" in capture.description[-1]


def test_partial_byte_is_padded_and_keeps_its_digit_count():
    capture = bits.parse_capture("{12}abc\n{12}123")
    assert capture.frames[0].data == b"\xab\xc0"
    assert capture.format_hex(0, b"\xab\xd0") == "abd"


def test_nmea_sentence_is_text_without_its_timestamp():
    assert parse_data("12:00:01 $GPXYZ,1,N*17\n$GPXYZ,2,N*14") == [b"$GPXYZ,1,N*17", b"$GPXYZ,2,N*14"]


def test_leading_zero_bytes_are_not_read_as_bits():
    assert parse_data("00 01 00 00 10 00 00 ad 5e") == [bytes.fromhex("00010000100000ad5e")]


@pytest.mark.parametrize("line", ["0000 0000 0000 0000 0000 0000 00ad", "0000000000000000000000000110"])
def test_edited_frame_with_zeroed_checksum_stays_hexadecimal(line):
    capture = bits.parse_capture("e2fc1367957771830082ab5e95f5")
    assert parse_data(line, like=capture) == [bytes.fromhex(line)]


def test_edited_frames_follow_the_capture():
    capture = bits.parse_capture(format_lines(CAN_TEMPLATES[0]))
    assert bits.parse_capture("10 11 00 01 ?? ??", like=capture).frames == [(b"\x10\x11\0\1\0\0", 0x1A3)]


@pytest.mark.parametrize(
    "line", ["01 03 0G 0A 44 09", "01 03 00 0A 44 0", "0103000A44Z9", "01 03 00 0A ?? 09", "this is a bad line"]
)
def test_unreadable_line_is_reported(line):
    listing = format_lines("{s}")
    with pytest.raises(InputError, match="line 4: expected"):
        bits.parse_capture(f"{listing}\n{line}\n{listing}")


@pytest.mark.parametrize(
    ("text", "message"),
    [("# nothing\n", "no frames"), ("message,crc", "no frames"), ("ab" * 20_000, "1 to 16,384 bytes")],
)
def test_size_limits_are_reported(text, message):
    with pytest.raises(InputError, match=message):
        bits.parse_capture(text)
