"""The experiments behind every published figure. Each has a settings file and a recorded result in `experiments/`."""

from rulewright.experiments._catalogue import catalogue, reproduce
from rulewright.io.experiment_records import Experiment

__all__ = ["Experiment", "catalogue", "reproduce"]
