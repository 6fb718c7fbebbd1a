"""Inferring the radius, delay and rule from recorded frames."""

from rulewright.signals.inference._fit import Fit, fit

__all__ = ["Fit", "fit"]
