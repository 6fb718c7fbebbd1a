"""Compiling HashLife's kernels ahead of a run."""

from rulewright.life._pattern import Pattern
from rulewright.life._rule import LIFE, Rule
from rulewright.life.hashlife._engine import HashLifeEngine


def precompile_hashlife(rule: Rule = LIFE) -> None:
    """Compile and cache HashLife's kernels for `rule`, including the garbage collector, which only long runs call."""
    engine = HashLifeEngine(Pattern.from_cells([0], [0], rule=rule), max_bytes=1 << 20)
    engine.run_slice(1)
    engine.reserve_capacity()
