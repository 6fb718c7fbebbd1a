"""The files of Mirek's Cellebration (MCell): keyword lines, of which `#L` holds run-length encoded cells."""

import re

from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.life._pattern import Pattern
from rulewright.life.formats._parsing import get_line_number
from rulewright.life.formats._rle_body import decode_runs
from rulewright.life.formats._rule_declarations import RuleResolver

MCELL_HEADER = re.compile(r"\s*+#MCell\b", re.IGNORECASE)

_KEYWORD_LINE = re.compile(r"^[ \t]*+#(?P<keyword>\w++)[ \t]*+(?P<value>.*)", re.MULTILINE)
_GAMES_WITH_GOLLY_NOTATION = ("life", "generations", "larger than life")
_WIREWORLD_TABLE = "1,0,0," + "0," * 10 + "2," * 9 + "0," + "3," * 9 + "0,3,1,1,3,3,3,3,3,3"
# MCell's prefixes for the states above 24, and those of RLE.
_STATE_PREFIXES = str.maketrans("abcdefghij", "pqrstuvwxy")


def parse_mcell(text: str, resolve_rule: RuleResolver) -> Pattern:
    """Parse an MCell file. As in Golly, its board is a bounded grid, on which the cells are centred."""
    values: dict[str, str] = {}
    offsets: dict[str, int] = {}
    for match in _KEYWORD_LINE.finditer(text):
        keyword = match["keyword"].upper()
        if keyword == "DIV" and "act=1" in match["value"].lower():
            raise InputError("MCell's diversities are not supported", line=get_line_number(text, match.start()))
        if keyword in ("GAME", "GOLLY", "RULE", "BOARD", "WRAP"):
            values[keyword] = values.get(keyword, "") + match["value"].strip()
            offsets.setdefault(keyword, match.start())
    with add_error_location(line=get_line_number(text, offsets.get("GOLLY") or offsets.get("RULE", 0))):
        rule = resolve_rule(_get_rule_string(values))
    runs = _extract_runs(text)
    if not runs.strip():
        raise InputError("has no #L line with cells; the file may be truncated")
    pattern = decode_runs(runs, first_line_number=1)
    if rule.grid.is_bounded:
        left, top, width, height = pattern.box
        pattern = pattern.translate(-left - width // 2, -top - height // 2)
    return pattern.with_rule(rule)


def _get_rule_string(values: dict[str, str]) -> str:
    game = values.get("GAME", "Life")
    rule_string = values.get("GOLLY") or values.get("RULE") or "B3/S23"
    if rule_string.rstrip(",") == _WIREWORLD_TABLE:
        rule_string = "WireWorld"
    elif "GOLLY" not in values and game.lower() not in _GAMES_WITH_GOLLY_NOTATION:
        raise InputError(
            f"the MCell game must be Life, Generations, Larger than Life or WireWorld, got {quote_truncated(game)}"
        )
    if "BOARD" not in values or ":" in rule_string:
        return rule_string
    return f"{rule_string}:{'T' if values.get('WRAP') == '1' else 'P'}{values['BOARD']}"


def _extract_runs(text: str) -> str:
    """Return the cells in RLE's symbols, with the line breaks of `text`, so that errors have the right line."""
    lines = []
    for line_number, line in enumerate(text.split("\n"), start=1):
        content = line.strip()
        if content and not content.startswith("#"):
            raise InputError(f"expected a keyword such as #L, got {quote_truncated(content)}", line=line_number)
        lines.append(content[2:] if re.match(r"#[Ll]\b", content) else "")
    # A line may end between a state's prefix and its letter.
    return re.sub(r"([a-j])(\s+)", r"\2\1", "\n".join(lines)).translate(_STATE_PREFIXES)
