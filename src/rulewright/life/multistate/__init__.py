"""The engine for decision trees: any rule on the 3×3 neighbourhood, on any grid.

A cell can change only if its neighbourhood changed in the last generation. The engine keeps a bit for each such cell
and walks the tree only for those, so a generation costs time in proportion to the activity, not to the population.
"""

from rulewright.life.multistate._engine import MultistateEngine

__all__ = ["MultistateEngine"]
