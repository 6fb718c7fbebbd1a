"""Rulewright learns a small rule from examples, checks it, and runs it fast."""

from rulewright import progress
from rulewright.errors import InputError

__all__ = ["InputError", "progress"]
