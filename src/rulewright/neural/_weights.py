"""Moving an `Automaton`'s weights to and from a model file, where their names start with "automaton."."""

from torch import nn

from rulewright import training
from rulewright.io.model_file import Arrays
from rulewright.neural._model import Automaton


def wrap_automaton(automaton: Automaton) -> nn.Module:
    """Return a module whose `state_dict` has the tensor names of a model file."""
    return nn.ModuleDict({"automaton": automaton})


def get_automaton_weights(automaton: Automaton) -> Arrays:
    return training.get_weights(wrap_automaton(automaton))
