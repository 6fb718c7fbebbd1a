"""Reading a pattern, with its format detected from the content."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.io.files import PathLike, read_npy, translate_read_errors
from rulewright.io.text import decode_text
from rulewright.life._grid import Grid
from rulewright.life._pattern import Pattern
from rulewright.life._rule import LIFE, Rule
from rulewright.life.formats._apgcode import parse_apgcode
from rulewright.life.formats._macrocell import parse_macrocell
from rulewright.life.formats._mcell import MCELL_HEADER, parse_mcell
from rulewright.life.formats._parsing import NON_COMMENT_LINE, get_line_number
from rulewright.life.formats._plaintext import parse_life_1x, parse_plaintext
from rulewright.life.formats._rle import parse_rle
from rulewright.life.formats._rle_header import RleHeader, find_embedded_header, find_header_line
from rulewright.life.formats._rule_declarations import RuleResolver
from rulewright.life.formats._rule_resolution import RuleOptions, make_rule_resolver, split_embedded_rule

MAX_TEXT_MEGABYTES = 256

_FORMATS_HINT = "the supported formats are RLE, plaintext, Life 1.05 and 1.06, macrocell, MCell, apgcode and .npy"
_GZIP_SIGNATURE = b"\x1f\x8b"
_ERRORS_BY_SIGNATURE = {
    b"PK\x03\x04": "is a zip archive; extract the pattern file from it",
    b"\x89PNG": f"is a PNG image; {_FORMATS_HINT}",
    b"GIF8": f"is a GIF image; {_FORMATS_HINT}",
    b"--": f"is a Lua script; {_FORMATS_HINT}",
}
_MACROCELL_HEADER = re.compile(r"^[ \t]*\[M2\]", re.MULTILINE | re.IGNORECASE)
_MAX_MACROCELL_HEADER_OFFSET = 4096
# The first line of a pattern that has no RLE or macrocell header. The group that matches gives the format.
_FIRST_BODY_LINE = re.compile(
    r"^[ \t]*+(?:(?P<life_1x>#life 1\.0[56].*|#P[ \t]++[-+]?\d.*|[-+]?\d++[ \t,;]++[-+]?\d++[,;]?)"
    r"|(?P<plaintext>[.O*X][.O*X# ]*+|(?:\d*+[hjkl])*+@!)"
    r"|(?P<apgcode>(?:\S*/object/)?x[spq]\d++_.*)"
    r"|(?P<rle>(?=.*[\d$!])(?-i:[\dbo$.A-Xp-y])(?:[\dbo$. \t]|(?-i:[p-y]?[A-X]))*+(?:!.*)?))[ \t]*+$",
    re.MULTILINE | re.IGNORECASE | re.ASCII,
)
# A line that starts with `#` is a comment in every other format, so it is tried last.
_HASH_ROW = re.compile(r"^[ \t]*+(?P<plaintext>#[.# ]*+)$", re.MULTILINE)
_BLOCK_HEADER = re.compile(r"#[Pp][ \t]++[-+]?\d")
_CELL_SYMBOLS = "boOxX_-"
_MAX_PROSE_SYMBOL_FRACTION = 0.7


def read(
    path: PathLike | BinaryIO,
    rule: Rule | str | None = None,
    *,
    grid: Grid | str | None = None,
    keep_grid: bool = False,
    rule_directories: Sequence[PathLike] = (),
    default_rule: Rule | str = LIFE,
) -> Pattern:
    """Read a pattern file. The format is detected from the content.

    Args:
        path: An RLE, plaintext, Life 1.05, Life 1.06, macrocell, MCell or apgcode file, optionally gzipped, or a .npy
            array of shape (height, width). It may also be a binary stream of one of the text formats.
        rule: Replaces the file's rule and grid. If neither states a rule, it is `default_rule`.
        grid: Replaces only the grid, such as `T64,64`.
        keep_grid: Use the file's grid even if `rule` is given.
        rule_directories: Where to look for a `.rule` file, before the pattern's directory and an installed Golly.
        default_rule: The rule of a file that states none.

    Returns:
        The pattern, with the position and generation number that the file states.

    Raises:
        InputError: If the file is unreadable, malformed or unsupported, or exceeds a size limit.
    """
    if not isinstance(path, str | os.PathLike):
        options = RuleOptions(rule, grid, keep_grid, rule_directories, default_rule)
        return _parse_any_format(_decode_stream(path), options)
    options = RuleOptions(rule, grid, keep_grid, [*rule_directories, Path(path).parent], default_rule)
    content = read_text_or_array(path)
    if isinstance(content, str):
        return _parse_any_format(content, options, path)
    resolved_rule = make_rule_resolver(options)(None)
    with add_error_location(path):
        return Pattern.from_array(content, resolved_rule)


def parse(
    text: str,
    rule: Rule | str | None = None,
    *,
    grid: Grid | str | None = None,
    keep_grid: bool = False,
    rule_directories: Sequence[PathLike] = (),
) -> Pattern:
    """Parse a pattern from a string. The format is detected from the content.

    Args:
        text: A pattern in RLE, plaintext, Life 1.05, Life 1.06, macrocell or MCell format, or an apgcode.
        rule: Replaces the text's rule and grid. If neither states a rule, it is B3/S23.
        grid: Replaces only the grid, such as `T64,64`.
        keep_grid: Use the text's grid even if `rule` is given.
        rule_directories: Where to look for a `.rule` file, before an installed Golly.

    Returns:
        The pattern, with the position and generation number that the text states.

    Raises:
        InputError: If the text is malformed or unsupported, or exceeds a size limit.
    """
    return _parse_any_format(text, RuleOptions(rule, grid, keep_grid, rule_directories))


def read_text_or_array(path: PathLike) -> str | NDArray[np.generic]:
    """Return the array in a .npy file, or the text of any other file, decompressed if it is gzipped."""
    with translate_read_errors(path) as source, source.open("rb") as file:
        return read_npy(source) if file.peek(8).startswith(np.lib.format.MAGIC_PREFIX) else _decode_stream(file)


def _decode_stream(source: BinaryIO) -> str:
    file = io.BufferedReader(cast(io.RawIOBase, source))
    prefix = file.peek(8)
    for signature, message in _ERRORS_BY_SIGNATURE.items():
        if prefix.startswith(signature):
            raise InputError(message)
    stream = cast(BinaryIO, gzip.GzipFile(fileobj=file)) if prefix.startswith(_GZIP_SIGNATURE) else file
    try:
        return decode_text(stream, MAX_TEXT_MEGABYTES, _FORMATS_HINT)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"is a corrupt gzip file ({error})") from None
    finally:
        file.close()


def _parse_any_format(text: str, options: RuleOptions, path: PathLike | None = None) -> Pattern:
    text, embedded_rule = split_embedded_rule(_normalize_whitespace(text))
    resolve_rule = make_rule_resolver(options, embedded_rule)
    with add_error_location(path):
        if embedded_rule and not text.strip():
            raise InputError("is a rule table without a pattern; pass it as --rule")
        return _parse_cells(text, resolve_rule)


def _parse_cells(text: str, resolve_rule: RuleResolver) -> Pattern:
    if MCELL_HEADER.match(text):
        return parse_mcell(text, resolve_rule)
    if signature := _MACROCELL_HEADER.search(text, 0, _MAX_MACROCELL_HEADER_OFFSET):
        return parse_macrocell(text, signature.end(), resolve_rule)
    if header := find_header_line(text) or _find_header_after_words(text):
        return parse_rle(text, header, header.end, resolve_rule)

    first_line = _find_first_body_line(text)
    body_offset = first_line.start()
    match first_line.lastgroup:
        case "rle":
            return parse_rle(text, None, body_offset, resolve_rule)
        case "apgcode":
            return parse_apgcode(text, body_offset, resolve_rule)
        case "plaintext" if not _BLOCK_HEADER.search(text):
            return parse_plaintext(text, body_offset, resolve_rule)
        case _:
            return parse_life_1x(text, body_offset, resolve_rule)


def _normalize_whitespace(text: str) -> str:
    text = text.removeprefix("\N{BYTE ORDER MARK}").replace("\N{NO-BREAK SPACE}", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _find_header_after_words(text: str) -> RleHeader | None:
    """Return an RLE header that does not start its line, unless the cells are in another format."""
    first_line = _FIRST_BODY_LINE.search(text)
    if first_line is None:
        return find_embedded_header(text, len(text))
    header = find_embedded_header(text, first_line.start())
    if header and first_line.lastgroup != "rle" and "$" not in text[header.end : first_line.start()]:
        return None
    return header


def _find_first_body_line(text: str) -> re.Match[str]:
    """Return the first line of cells, after checking that only comments and prose precede it."""
    first_line = _FIRST_BODY_LINE.search(text) or _HASH_ROW.search(text)
    preamble_length = first_line.start() if first_line else len(text)
    for match in NON_COMMENT_LINE.finditer(text, 0, preamble_length):
        line = match[0].strip()
        # A title may be skipped, but skipping a corrupt first row would silently change the pattern.
        if not first_line or not _is_prose(line):
            raise InputError(
                f"{quote_truncated(line)} is not the start of a pattern; {_FORMATS_HINT}",
                line=get_line_number(text, match.start()),
            )
    if not first_line:
        raise InputError("contains no pattern")
    return first_line


def _is_prose(line: str) -> bool:
    has_word = re.search(r"[^\W\d]{3}", line)
    resembles_cells = re.search(r"[$*]|\.[.Oo]|[Oo]\.|^[\W\d]|\d[bo]\d|\d[bo]$", line)
    symbol_fraction = sum(map(line.count, _CELL_SYMBOLS)) / len(line.replace(" ", ""))
    return bool(has_word and not resembles_cells and symbol_fraction <= _MAX_PROSE_SYMBOL_FRACTION)
