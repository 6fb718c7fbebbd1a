"""Fields with a propagation delay: a cell reads the ring at distance d as it was d × delay ticks ago.

Exports are imported on first use, so running the reference rule or a fitted rule never imports PyTorch.
"""

lazy from rulewright.signals._equations import Medium, Rule, reference_rule, roll_out
lazy from rulewright.signals._evaluate import compute_rollout_error
lazy from rulewright.signals._initial_states import convert_pattern, islands, pulse, read_initial_state, read_start
lazy from rulewright.signals._model import Model, export_rule_weights, load
lazy from rulewright.signals._render import write_run
lazy from rulewright.signals._stencil_rule import StencilRule
lazy from rulewright.signals._stored_rule import serialize_medium
lazy from rulewright.signals._sweep import front_speed, get_sweep_paths, sweep
lazy from rulewright.signals._train import TrainingResult, learn
lazy from rulewright.signals.engine import Field, FieldStatistics, Pair
lazy from rulewright.signals.inference import Fit, fit

__all__ = [
    "Field",
    "FieldStatistics",
    "Fit",
    "Medium",
    "Model",
    "Pair",
    "Rule",
    "StencilRule",
    "TrainingResult",
    "compute_rollout_error",
    "convert_pattern",
    "export_rule_weights",
    "fit",
    "front_speed",
    "get_sweep_paths",
    "islands",
    "learn",
    "load",
    "pulse",
    "read_initial_state",
    "read_start",
    "reference_rule",
    "roll_out",
    "serialize_medium",
    "sweep",
    "write_run",
]
