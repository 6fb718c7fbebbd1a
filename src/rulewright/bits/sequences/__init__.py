"""Recovering the generator of a sequence of integers, and predicting its next values.

Each family of generators has a fitter, which maps values to candidates. A candidate need not be correct: `_predict`
compares it with every value, and validates the fitter on values that it withheld.
"""

from rulewright.bits.sequences._generator import SequenceGenerator
from rulewright.bits.sequences._predict import SequencePrediction, predict_sequence

__all__ = ["SequenceGenerator", "SequencePrediction", "predict_sequence"]
