"""The compiled simulation of delayed fields."""

from rulewright.signals.engine._field import Field
from rulewright.signals.engine._pair import FieldStatistics, Pair
from rulewright.signals.engine._stencil_field import StencilField

__all__ = ["Field", "FieldStatistics", "Pair", "StencilField"]
