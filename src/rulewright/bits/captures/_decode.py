"""Converting the digits of records to bytes, in a notation that is chosen for the whole capture."""

import re
from collections.abc import Sequence
from dataclasses import replace
lazy from statistics import mode

from rulewright.bits.captures._capture import Capture, Frame, Notation, Record
from rulewright.errors import InputError, quote_truncated

MAX_FRAME_BYTES = 1 << 14

_DETECTION_RECORD_COUNT = 2000
_PREFIX_OR_SEPARATOR = re.compile(r"0x(?=[\w?])|\\x|crc|checksum|h\b|[\s,;|:_.$\"\[\]<>=-]", re.IGNORECASE)
_HEX_BYTES = re.compile(r"(?:[0-9a-f?x]{2}\s+)+[0-9a-f?x]{1,2}\s*", re.IGNORECASE)
_PLACEHOLDERS = str.maketrans("?xX", "000")
_REPLACEMENT_CHARACTER = "\ufffd"  # What invalid UTF-8 is decoded to.


def trim_bit_strings(records: list[Record]) -> list[Record]:
    """Remove a numeric annotation, such as a temperature, that follows the bits on most lines.

    Hexadecimal bytes that start with a run such as `00 01 00` are not bits with an annotation.
    """
    group_counts = [
        len(match[0].split())
        for record in records[:_DETECTION_RECORD_COUNT]
        if (match := re.match(r"(?:[01]+\s+)+(?=\w*[^01\s])", record.text)) and len(match[0]) > 16
        if not _HEX_BYTES.fullmatch(record.text)
    ]
    if 2 * len(group_counts) <= len(records[:_DETECTION_RECORD_COUNT]):
        return records
    pattern = re.compile(rf"\S+(?:\s+\S+){{0,{mode(group_counts) - 1}}}")
    matches = (pattern.match(record.line, record.start, record.stop) for record in records)
    return [
        record._replace(stop=match.end()) if match else record for record, match in zip(records, matches, strict=True)
    ]


def detect_notation(records: Sequence[Record]) -> Notation:
    """Return the notation of records that consist of hexadecimal tokens."""
    texts = [record.text for record in records[:_DETECTION_RECORD_COUNT]]
    bit_count = sum(re.fullmatch(r"(?:0b|[01?][\s,_|:-]*){8,}", text) is not None for text in texts)
    if 10 * bit_count >= 8 * len(texts) and any(re.search("[01]{3}|^[01] [01] ", text) for text in texts):
        return "bits"
    if any(re.search(r"[^\d\s,;|:?-]", text.removesuffix("X")) for text in texts):
        return "hex"
    tokens = [token for text in texts for token in _split_tokens(text) if token.isdecimal()]
    lengths = set(map(len, tokens))
    if 3 in lengths and max(lengths) == 3 and max(map(int, tokens)) < 256 and len(tokens) >= 2 * len(texts):
        return "decimal"
    return "hex" if max(lengths, default=0) <= 2 or any("," in text for text in texts) else "digits"


def decode_in_best_notation(
    records: list[Record], notation: Notation | None, like: Capture | None, notes: list[str]
) -> Capture:
    """Decode `records` in `notation`, or else in the one that their digits and the capture `like` suggest."""
    selected_notation = notation or detect_notation(records)
    if like is not None and notation is None:
        # A few edited frames may lack the letters that show hexadecimal, but letters and long bit strings are decisive.
        has_letters = any(re.search("[a-fA-F]", record.text) for record in records)
        is_binary = selected_notation == "bits" and len(records[0].text) > 24 and not _fits_hex_length(records[0], like)
        if not (has_letters or is_binary or like.notation == "bits"):
            selected_notation = like.notation
        elif selected_notation == "digits":
            selected_notation = "hex"
    capture = replace(decode_records(records, selected_notation, like is not None), description=notes)
    if selected_notation != "digits" or notation is not None or like is not None:
        return capture
    parities = {sum(map(str.isdigit, record.text)) % 2 for record in records}
    if len(parities) > 1 or any(record.text.endswith("X") for record in records):
        return capture
    description = [f"Read {len(capture):,} frames as hexadecimal.", *notes]
    return replace(capture, other_reading=replace(decode_records(records, "hex"), description=description))


def _fits_hex_length(record: Record, like: Capture) -> bool:
    """Return whether `record`, if it is read as hexadecimal, is no longer than a frame of the capture `like`."""
    digit_count = sum(map(len, _split_tokens(record.text)))
    return like.notation == "hex" and any(digit_count <= 2 * len(data) for data, _ in like.frames)


def decode_records(records: Sequence[Record], notation: Notation, allows_placeholders: bool = False) -> Capture:
    """Return the frames of `records`. If `allows_placeholders`, the digits `?` and `x` are read as 0."""
    if notation in ("text", "digits"):
        decoded = [_encode_text(record, notation == "digits") for record in records]
    else:
        token_lists = [_split_tokens(record.text) for record in records]
        if allows_placeholders:
            token_lists = [[token.translate(_PLACEHOLDERS) for token in tokens] for tokens in token_lists]
        if notation == "hex":
            token_lists = _restore_leading_zeros(token_lists, records)
        decoded = [
            _decode_tokens(tokens, record, notation) for tokens, record in zip(token_lists, records, strict=True)
        ]
        if notation == "hex":
            _check_digit_counts([bit_count for _, bit_count in decoded], records)
    for (data, _), record in zip(decoded, records, strict=True):
        if not 0 < len(data) <= MAX_FRAME_BYTES:
            message = f"a frame must have 1 to {MAX_FRAME_BYTES:,} bytes, got {len(data):,}"
            raise InputError(message, line=record.line_number)
    return Capture(
        frames=[Frame(data, record.identifier) for (data, _), record in zip(decoded, records, strict=True)],
        records=[Record(*record[:5], bit_count) for (_, bit_count), record in zip(decoded, records, strict=True)],
        notation=notation,
    )


def _split_tokens(text: str) -> list[str]:
    return _PREFIX_OR_SEPARATOR.sub(" ", text).split()


def _encode_text(record: Record, is_number: bool) -> tuple[bytes, int]:
    if _REPLACEMENT_CHARACTER in record.text:
        raise InputError("the frame is not UTF-8 text; write its bytes in hexadecimal", line=record.line_number)
    data = (record.text.replace("?", "0") if is_number else record.text).encode()
    return data, 8 * len(data)


def _restore_leading_zeros(token_lists: list[list[str]], records: Sequence[Record]) -> list[list[str]]:
    """Pad tokens that were printed as numbers: bytes such as `1 3 0 A`, or whole frames such as `0x3FA0`."""
    sampled_lists = token_lists[:_DETECTION_RECORD_COUNT]
    if all(len(tokens) == 1 for tokens in sampled_lists):
        lengths = {len(tokens[0]) for tokens in token_lists if tokens}
        is_number = records[0].text.lower().startswith("0x") and "{" not in records[0].line
        if is_number and max(lengths) - min(lengths) <= 3 and any(length % 2 for length in lengths):
            return [[token.zfill(max(lengths)) for token in tokens] for tokens in token_lists]
        return token_lists
    tokens = [token for token_list in sampled_lists for token in token_list]
    is_unpadded = max(map(len, tokens)) == 2 and not any(len(token) == 2 and token[0] == "0" for token in tokens)
    ends_with_nibble = all(len(token) == 2 for token_list in sampled_lists for token in token_list[:-1])
    if is_unpadded and not (ends_with_nibble and all(len(token_list[-1]) == 1 for token_list in sampled_lists)):
        return [[token.zfill(2) for token in token_list] for token_list in token_lists]
    return token_lists


def _decode_tokens(tokens: list[str], record: Record, notation: Notation) -> tuple[bytes, int]:
    """Return the bytes, and the number of bits in them that are not padding."""
    try:
        if notation == "decimal":
            return bytes(map(int, tokens)), 8 * len(tokens)
        if notation == "hex":
            digits = "".join(tokens)
            return bytes.fromhex(digits + "0" * (len(digits) % 2)), 4 * len(digits)
        digits = "".join(token.removeprefix("0b") for token in tokens)
        return (int(digits, 2) << -len(digits) % 8).to_bytes((len(digits) + 7) // 8), len(digits)
    except ValueError:
        expected = {"hex": "hexadecimal digits", "bits": "binary digits", "decimal": "decimal bytes"}[notation]
        raise InputError(f"expected {expected}, got {quote_truncated(record.text)}", line=record.line_number) from None


def _check_digit_counts(bit_counts: list[int], records: Sequence[Record]) -> None:
    """Frames may end in half a byte, but if only a few do, a digit is missing from them."""
    odd_records = [record for bit_count, record in zip(bit_counts, records, strict=True) if bit_count % 8]
    if 0 < 3 * len(odd_records) <= len(records) and "{" not in odd_records[0].line:
        record = odd_records[0]
        message = f"expected an even number of digits as in the other frames, got {quote_truncated(record.text)}"
        raise InputError(message, line=record.line_number)
