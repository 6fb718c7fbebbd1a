"""Shared helpers for the tests of the integer networks."""

from rulewright.bits.network import _task
from rulewright.bits.network.composer import _task as router_task

TINY_SIZES = {"size": 8, "blocks": 1, "left": 4, "right": 4, "own": 4}


def shrink_validation_set(monkeypatch):
    """At its full size, the validation at the end of a run costs far more than a few training steps."""
    monkeypatch.setattr(_task, "_VALIDATION_WIDTH", 6)
    monkeypatch.setattr(_task, "_VALIDATION_EXAMPLE_COUNT", 4)
    monkeypatch.setattr(_task, "_VALIDATION_QUERY_COUNT", 1)
    monkeypatch.setattr(router_task, "_VALIDATION_RULE_COUNT", 2)
