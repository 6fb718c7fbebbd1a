"""Choosing the rule to run, from the pattern's text and the caller's overrides."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rulewright.io.files import PathLike
from rulewright.life._grid import Grid
from rulewright.life._rule import LIFE, Rule
from rulewright.life.formats._rle_header import HEADER_LINE
from rulewright.life.formats._rule_declarations import RuleResolver

_RULE_HEADING = re.compile(r"^[ \t]*+@RULE[ \t]++(?P<name>\S++)", re.MULTILINE)


class RuleOptions(NamedTuple):
    """The arguments of `read` that concern the rule."""

    rule: Rule | str | None
    grid: Grid | str | None
    keep_grid: bool
    rule_directories: Sequence[PathLike]
    default_rule: Rule | str = LIFE


class EmbeddedRule(NamedTuple):
    """A `.rule` file that is pasted before or after a pattern. Blank lines keep the line numbers of `text`."""

    name: str
    text: str


def split_embedded_rule(text: str) -> tuple[str, EmbeddedRule | None]:
    """Return `text` with the lines of a pasted `.rule` file made blank, and that file if there is one."""
    heading = _RULE_HEADING.search(text) if "@RULE" in text else None
    if heading is None:
        return text, None
    start = heading.start()
    # A rule's description may contain example patterns, so its end is sought after its last section heading.
    header = None if HEADER_LINE.search(text, 0, start) else HEADER_LINE.search(text, text.rfind("\n@") + 1)
    end = header.start() if header else len(text)
    while header and (line_start := text.rfind("\n", 0, end - 1) + 1) > start and text.startswith("#C", line_start):
        end = line_start
    rule_text = "\n" * text.count("\n", 0, start) + text[start:end]
    pattern_text = text[:start] + "\n" * text.count("\n", start, end) + text[end:]
    return pattern_text, EmbeddedRule(heading["name"], rule_text)


def make_rule_resolver(options: RuleOptions, embedded_rule: EmbeddedRule | None = None) -> RuleResolver:
    """Return the function that maps the rule string in a file to the rule to run."""

    def parse_rule(rule: Rule | str) -> Rule:
        name, _, grid_string = str(rule).partition(":")
        if embedded_rule and isinstance(rule, str) and name.strip().lower() == embedded_rule.name.lower():
            return Rule.from_rule_file(embedded_rule.text).with_grid(grid_string)
        return Rule.parse(rule, options.rule_directories)

    def resolve_rule(declared: str | None) -> Rule:
        # Overridden parts are never parsed, so a file with an unsupported rule can still run under another rule.
        declared_rule, _, declared_grid = (declared or "").partition(":")
        default_rule = embedded_rule.name if embedded_rule else options.default_rule
        resolved = rule_override or parse_rule(declared_rule or default_rule)
        if grid_override is not None:
            return resolved.with_grid(grid_override)
        if rule_override is not None and not options.keep_grid:
            return resolved
        return resolved.with_grid(declared_grid)

    rule_override = None if options.rule is None else parse_rule(options.rule)
    grid_override = Grid.parse(options.grid) if isinstance(options.grid, str) else options.grid
    return resolve_rule
