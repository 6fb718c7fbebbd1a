"""Inferring a rule from observed frames.

A family (`_families`, `_tables`) groups the neighbourhoods, and the transitions are counted by group (`_transitions`).
`_fit` takes each group's outcome from the counts and drops jumps. If frames are several generations apart, `_strides`
searches the rules instead. `_search` tries these in turn, and `_infer` repeats that for each reading of the images.
"""

from rulewright.life.inference._infer import infer
from rulewright.life.inference._line_rule import LineRule
from rulewright.life.inference._result import Inference, Shade
from rulewright.life.inference._writing import INFERENCE_SUFFIXES, write_inference

__all__ = ["INFERENCE_SUFFIXES", "Inference", "LineRule", "Shade", "infer", "write_inference"]
