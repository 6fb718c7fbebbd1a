"""Rules with many states or a large neighbourhood: decision trees, `.rule` files and Larger than Life.

`life.Rule` wraps these with a grid, and converts any rule on the 3×3 neighbourhood to a `RuleTree`.
"""

from rulewright.life.rules._built_in import get_built_in_rule
from rulewright.life.rules._generations import apply_decay, build_generations_tree
from rulewright.life.rules._history import ANNOTATION_SUFFIX, BOUNDARY_STATE, build_history_rule
from rulewright.life.rules._larger_than_life import LargerThanLife, parse_larger_than_life
from rulewright.life.rules._named_rule import Colour, NamedRule
from rulewright.life.rules._rule_file import format_rule_file, parse_rule_file, read_rule_file
from rulewright.life.rules._search import find_rule_file, list_golly_rule_directories
from rulewright.life.rules._tree import (
    MAX_STATE_COUNT,
    MOORE_OFFSETS,
    VON_NEUMANN_OFFSETS,
    Offset,
    RuleTree,
    check_state_count,
)

__all__ = [
    "ANNOTATION_SUFFIX",
    "BOUNDARY_STATE",
    "MAX_STATE_COUNT",
    "MOORE_OFFSETS",
    "VON_NEUMANN_OFFSETS",
    "Colour",
    "LargerThanLife",
    "NamedRule",
    "Offset",
    "RuleTree",
    "apply_decay",
    "build_generations_tree",
    "build_history_rule",
    "check_state_count",
    "find_rule_file",
    "format_rule_file",
    "get_built_in_rule",
    "list_golly_rule_directories",
    "parse_larger_than_life",
    "parse_rule_file",
    "read_rule_file",
]
