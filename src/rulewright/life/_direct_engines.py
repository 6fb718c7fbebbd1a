"""Choosing among the engines that compute every generation directly, without HashLife's cache."""

from rulewright.errors import InputError
from rulewright.life._engine import Engine
from rulewright.life._pattern import Pattern
from rulewright.life.rules import LargerThanLife
lazy from rulewright.life.engine import TileEngine
lazy from rulewright.life.larger import LargerThanLifeEngine
lazy from rulewright.life.multistate import MultistateEngine


def create_direct_engine(pattern: Pattern, thread_count: int, max_bytes: int) -> Engine:
    """Return the engine for the rule and grid of `pattern`."""
    rule = pattern.rule
    if not rule.has_stable_background and not (rule.grid.width and rule.grid.height):
        raise InputError(f"empty space changes under {rule}, so it needs a bounded grid, such as --grid T100,100")
    if isinstance(rule.definition, LargerThanLife):
        return LargerThanLifeEngine(pattern, rule.definition, max_bytes)
    if rule.is_life_like and rule.grid.is_simple:
        return TileEngine(pattern, thread_count, max_bytes)
    return MultistateEngine(pattern, max_bytes)
