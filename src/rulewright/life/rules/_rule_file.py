"""Golly's `.rule` files: a name, a table or a tree, and colours."""

import re
from functools import lru_cache

import numpy as np

from rulewright.errors import InputError
from rulewright.io.files import PathLike, translate_read_errors
from rulewright.io.text import decode_text
from rulewright.life.rules._named_rule import Colour, NamedRule
from rulewright.life.rules._table_section import NumberedLine, parse_table_section
from rulewright.life.rules._tree_section import format_tree_section, parse_tree_section

MAX_RULE_FILE_MEGABYTES = 64

_SECTION_PARSERS = {"@TABLE": parse_table_section, "@TREE": parse_tree_section}
# Golly's colours for states that @COLORS omits: a grey background, and a gradient from red to yellow.
_DEFAULT_BACKGROUND = (48, 48, 48)
_DEFAULT_GRADIENT = (255, 0, 0, 255, 255, 0)


def read_rule_file(path: PathLike) -> NamedRule:
    """Read a `.rule` file."""
    with translate_read_errors(path) as source, source.open("rb") as file:
        return parse_rule_file(decode_text(file, MAX_RULE_FILE_MEGABYTES, "expected a Golly .rule file"))


@lru_cache(maxsize=16)
def parse_rule_file(text: str) -> NamedRule:
    """Parse the text of a `.rule` file. Sections other than @RULE, @TABLE, @TREE and @COLORS are ignored."""
    sections = _split_sections(text)
    name_lines = sections.get("@RULE")
    if not name_lines:
        raise InputError("a rule file must start with @RULE and the rule's name")
    name = name_lines[0][1].split()[0]
    heading = next((heading for heading in sections if heading in _SECTION_PARSERS), None)
    if heading is None:
        raise InputError(f"the rule {name} has no @TABLE or @TREE section")
    tree = _SECTION_PARSERS[heading](sections[heading])
    colours = _parse_colours(sections["@COLORS"], tree.state_count) if "@COLORS" in sections else None
    return NamedRule(name, tree, colours)


def format_rule_file(rule: NamedRule) -> str:
    """Return the text of a `.rule` file with a @TREE section. Golly requires the file name `<rule.name>.rule`."""
    lines = [f"@RULE {rule.name}", "", "@TREE", "", *format_tree_section(rule.tree)]
    if rule.colours is not None:
        lines += ["", "@COLORS", ""]
        lines += [f"{state} {red} {green} {blue}" for state, (red, green, blue) in enumerate(rule.colours)]
    return "\n".join(lines) + "\n"


def _split_sections(text: str) -> dict[str, list[NumberedLine]]:
    """Return the non-empty lines of each section, without comments. Of sections with one heading, the first counts."""
    sections: dict[str, list[NumberedLine]] = {}
    lines: list[NumberedLine] = []
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        content = line.partition("#")[0].strip()
        if heading := re.match(r"@[A-Za-z]+", content):
            lines = []
            sections.setdefault(heading[0].upper(), lines)
            content = content[heading.end() :].strip() if heading[0].upper() == "@RULE" else ""
        if content:
            lines.append((line_number, content))
    return sections


def _parse_colours(lines: list[NumberedLine], state_count: int) -> tuple[Colour, ...]:
    """Apply the lines `state red green blue`, and gradients of six numbers. As in Golly, others are ignored."""
    colours = np.array([_DEFAULT_BACKGROUND] * state_count)
    number_lists = [re.findall(r"[0-9]{1,9}", re.split(r"[^\d\s,]", line)[0]) for _, line in lines]
    for numbers in [list(_DEFAULT_GRADIENT), *([int(number) for number in numbers] for numbers in number_lists)]:
        if len(numbers) >= 6:
            colours[1:] = np.linspace(numbers[:3], numbers[3:6], state_count - 1)
        elif len(numbers) >= 4 and numbers[0] < state_count:
            colours[numbers[0]] = numbers[1:4]
    return tuple((red, green, blue) for red, green, blue in colours.clip(0, 255).tolist())
