"""Locating the frame in a line of a log or of a pasted listing."""

import re
from collections.abc import Callable
from typing import NamedTuple

from rulewright.bits.captures._capture import Record

# A parser returns a line's frames, none if the line is known to hold no data, or None if it can't read the line.
type LineParser = Callable[[int, str], list[Record] | None]

_TOKEN = r"(?:0x|\\x|\$)?(?:[0-9a-f]{2}(?=0x)|(?:[0-9a-f?]+|xx)h?(?![\w?°%/]|\.\d))"
# An arrow or a name such as "CRC" separates tokens only if a short checksum follows it and ends the line.
_CHECKSUM_MARK = r"\s*(?:[-=]>|=|\b(?:crc|checksum)\s*[:=]?)\s*(?=(?:0x)?(?:[0-9a-f?]{2} ?){1,4}$)"
_SEPARATOR = rf"(?:{_CHECKSUM_MARK}|[ \t]*[,;|][ \t]*|[ \t]+|[:_-]|\] ?\[|> ?<|(?=[0\\]x))"
_HEX_RUN = re.compile(
    rf"(?:(?<![\w.?])|(?=\\x))(?:[0-9a-f]{{2}}(?:\.[0-9a-f]{{2}}){{3,}}|{_TOKEN}(?:{_SEPARATOR}{_TOKEN})*+)",
    re.IGNORECASE,
)
_BARE_HEX = re.compile(r"[0-9a-fA-F]+(?: [0-9a-fA-F]+)*+|\d[\d-]{6,}X")  # An ISBN may end in X.
_COMMENT = re.compile(r"\s(?:#|;\s|--\s|<-+\s|←)|//|/\*")
_TIME = r"\d{1,2}:\d\d:\d\d(?:[.,:]\d{3,9}|\.\d+)?(?: ?[AP]M|Z|[+-]\d\d:?\d\d)?"
_DATE = r"(?:\d{4}[-/.]\d\d[-/.]\d\d|\d\d?[/.]\d\d?[/.]\d{4})"
_TIMESTAMP = re.compile(
    rf"\s*(?:[(\[]\s*(?:{_DATE}[T ])?[\d:.]{{3,}}\s*m?s?[)\]]"
    rf"|(?:{_DATE}[T ,]+)?{_TIME}(?=[\s,;>|\]]|:\s)|\d+\.\d+\s?(?:m?s\b)?)"
    r"[\s,;:|]*(?:->\s*)?"
)
_LABEL = re.compile(r"(?:.*?\S\s*(?::\s|=|->|→)|\s*\d+[.)]\s|\s*:)\s*")
_SHORT_WORDS = ("on", "ok", "up", "tx", "rx", "in", "is", "ms")
_WORD = re.compile(r"[\w?]+")

_CAN_IDENTIFIER = r"(?:0x)?(?P<id>[0-9a-f]{1,8})[xh]?"
_CAN_BYTES = r"(?P<data>(?:(?:0x)?[0-9a-f?x]{2}(?![\w?])[ ,\t]*)*)"
_CANDUMP_LOG = re.compile(
    r"(?<![\w.])(?P<id>[0-9a-f]{3}|[0-9a-f]{8})#(?:#[0-9a-f]|R\d?\b)?(?P<data>\S*)", re.IGNORECASE
)
_CAN_WITH_LENGTH = (
    re.compile(rf"(?<![\w.]){_CAN_IDENTIFIER}\s+\[(?P<length>\d+)\]\s*{_CAN_BYTES}", re.IGNORECASE),
    re.compile(
        rf"\bid\W*\s*{_CAN_IDENTIFIER}\b.*?\b(?:dlc?|len(?:gth)?)\W+(?P<length>\d+)\b\W*(?:data\W*)?{_CAN_BYTES}",
        re.IGNORECASE,
    ),
    re.compile(
        rf"(?<![\w.])(?=(?:0x)?\w{{3}}|\w+\s+[rt]x\s+d\s){_CAN_IDENTIFIER}[\s,]+(?:(?:[rt]x|[d-])\s+)*"
        rf"(?P<length>\d|[1-6]\d(?<![1-6][13579]))[\s,]+{_CAN_BYTES}",
        re.IGNORECASE,
    ),
)
_CAN_LABELLED = re.compile(
    rf"(?:\bid\W*\s*{_CAN_IDENTIFIER}\b\W+(?:data\W+)?)(?P<data>(?:0x)?[0-9a-f?]{{2}}[0-9a-fx? ,]*)", re.IGNORECASE
)
_CAN_WITHOUT_DATA = re.compile(
    r"remote request|error ?frame|triggerblock|start of measurement|statistic:", re.IGNORECASE
)
_RTL_433_ROW = re.compile(
    r"\{\s*(?P<length>\d+)\}\s*(?P<data>(?:0x)?[0-9a-f?]+(?: [0-9a-f?]{1,2}\b(?![.]))*)", re.IGNORECASE
)
_RTL_433_PROPERTY = re.compile(r"[a-zA-Z][\w ]{8,}:\s|bitbuffer::")
_NMEA_SENTENCE = re.compile(r"[$!][A-Z][^*]*\*[0-9A-Fa-f?X]{2}")
_FIRMWARE_RECORD = re.compile(r"\s*(?::|S\d)(?P<data>[0-9A-Fa-f?]{6,})\s*")


class LineFormat(NamedTuple):
    name: str
    parse_line: LineParser
    is_text: bool = False


def _parse_can_line(number: int, line: str) -> list[Record] | None:
    if match := _CANDUMP_LOG.search(line):
        return [Record(number, line, *match.span("data"), int(match["id"], 16))] if match["data"] else []
    if _CAN_WITHOUT_DATA.search(line):
        return []
    for pattern in _CAN_WITH_LENGTH:
        for match in pattern.finditer(line):
            data = match["data"].rstrip(" ,\t")
            if len(_WORD.findall(data)) == int(match["length"]) and (data or pattern is not _CAN_WITH_LENGTH[-1]):
                start = match.start("data")
                return [Record(number, line, start, start + len(data), int(match["id"], 16))] if data else []
    if (match := _CAN_LABELLED.search(line)) and not line[match.end() :].strip():
        return [Record(number, line, *match.span("data"), int(match["id"], 16))]
    return None


def _parse_rtl_433_line(number: int, line: str) -> list[Record] | None:
    records = []
    for match in _RTL_433_ROW.finditer(line):
        digit_count = len(match["data"].removeprefix("0x").replace(" ", ""))
        bit_count = int(match["length"])
        if 4 * digit_count < bit_count or line[match.end() : match.end() + 1].isalnum():
            return None
        if bit_count >= 8:  # Shorter rows are fragments between repeats.
            records.append(Record(number, line, *match.span("data")))
    return records if records or _RTL_433_ROW.search(line) or _RTL_433_PROPERTY.match(line) else None


def _parse_nmea_line(number: int, line: str) -> list[Record] | None:
    match = _NMEA_SENTENCE.search(line)
    return None if match is None else [Record(number, line, *match.span())]


def _parse_firmware_line(number: int, line: str) -> list[Record] | None:
    match = _FIRMWARE_RECORD.fullmatch(line, 0, _find_comment(line))
    return None if match is None else [Record(number, line, *match.span("data"))]


def _parse_hex_line(number: int, line: str) -> list[Record] | None:
    """Take the longest run of hexadecimal tokens, unless the text around it looks like a damaged part of it."""
    if _BARE_HEX.fullmatch(line):
        return [Record(number, line, 0, len(line))]
    start = 0 if _HEX_RUN.fullmatch(line) and " " not in line else _skip_timestamps(line)
    stop = _find_comment(line)
    runs = list(_HEX_RUN.finditer(line, start, stop))
    if not runs:
        return None
    run = max(runs, key=lambda run: len(run[0]))
    if (label := _LABEL.match(line, run.start(), run.end())) and 2 * label.end() < run.start() + run.end():
        return [Record(number, line, label.end(), run.end())]
    before = line[start : run.start()]
    after = line[run.end() : stop]
    if (
        _is_prose(run[0], before + after)
        or _is_damaged(before[::-1], is_reversed=True)
        or _is_damaged(after, is_reversed=False)
    ):
        return None
    return [Record(number, line, *run.span())]


def _parse_text_line(number: int, line: str) -> list[Record] | None:
    start = _skip_timestamps(line) if re.match(rf"[(\[]|{_DATE}[T ]{_TIME}\s|{_TIME}\s", line) else 0
    return [Record(number, line, start, len(line))]


def _skip_timestamps(line: str) -> int:
    match = _TIMESTAMP.match(line)
    return match.end() if match and match.end() < len(line) else 0


def _find_comment(line: str) -> int:
    match = _COMMENT.search(line)
    return match.start() if match and not _HEX_RUN.fullmatch(line.strip()) else len(line)


def _is_prose(run: str, context: str) -> bool:
    """Return whether `run` is a word such as "face", or a short number or a date, in a sentence."""
    is_in_sentence = len(re.findall("[a-zA-Z]{2,}", context)) >= 2 and not re.search("[:=]", context)
    is_word_or_date = re.fullmatch(r"[a-zA-Z ]{,7}|\d{,5}|\d{4}-\d\d-\d\d.*", run) is not None
    return len(run) < 4 or (is_in_sentence and is_word_or_date)


def _is_damaged(text: str, is_reversed: bool) -> bool:
    """Return whether `text`, which leads away from a run of tokens, starts with a mistyped token."""
    match = re.match(r"[ ,:-]?([^\s,:;()\[\]{}<>=|'\"*-]+)", text)
    if match is None:
        return False
    word = match[1][::-1] if is_reversed else match[1]
    if word.lower() in _SHORT_WORDS or re.fullmatch(r"[\d.]+(?:[°%]\w?|\.\d+\w*)|[.]|b|\d+\.", word):
        return False
    hex_count = sum(character in "0123456789abcdefABCDEF" for character in word)
    is_followed_by_bytes = re.match(r"(?:[ ,:-]+[0-9a-fA-F]{2}\b){2}", text[match.end() :]) is not None
    has_digit = any(map(str.isdigit, word))
    return (
        len(word) <= 2
        or is_followed_by_bytes
        or word.startswith("0x")
        or (has_digit and 3 * hex_count >= 2 * len(word))
    )


HEX_FORMAT = LineFormat("", _parse_hex_line)
TEXT_FORMAT = LineFormat("", _parse_text_line, is_text=True)
LINE_FORMATS = (
    LineFormat("NMEA sentences", _parse_nmea_line, is_text=True),
    LineFormat("rtl_433 rows", _parse_rtl_433_line),
    LineFormat("a CAN log", _parse_can_line),
    LineFormat("Intel HEX, Modbus ASCII or S-records", _parse_firmware_line),
    HEX_FORMAT,
)
