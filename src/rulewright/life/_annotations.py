"""Reducing a pattern under a History rule to the two-state pattern that it annotates."""

from contextlib import suppress
from dataclasses import replace

from rulewright.errors import InputError
from rulewright.life._pattern import Pattern
from rulewright.life._rule import Rule
from rulewright.life.rules import ANNOTATION_SUFFIX, BOUNDARY_STATE


def find_base_rule(rule: Rule) -> Rule | None:
    """Return the two-state rule that a History rule annotates, or None if `rule` is not a History rule."""
    name = str(rule)
    with suppress(InputError):  # A rule file's name may have the suffix by chance.
        if ANNOTATION_SUFFIX.search(name) and Rule.parse(name) == rule:
            base_rule = Rule.parse(ANNOTATION_SUFFIX.sub("", name))
            return base_rule if base_rule.definition is None else None
    return None


def remove_annotations(pattern: Pattern) -> Pattern:
    """Return the live cells of a History pattern, under its two-state rule.

    Args:
        pattern: Any pattern.

    Returns:
        `pattern` itself if its rule is not a History rule, or if it has boundary cells, which affect the live ones.
    """
    base_rule = find_base_rule(pattern.rule)
    if base_rule is None or BOUNDARY_STATE in pattern.states:
        return pattern
    return replace(
        Pattern.from_cells(pattern.x, pattern.y, pattern.states % 2, base_rule), generation=pattern.generation
    )
