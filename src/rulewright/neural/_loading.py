"""Loading the models of `learn`, `learn_dynamics` and `learn_segmentation`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rulewright.errors import InputError
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, load_model
from rulewright.neural._config import Design
from rulewright.neural._user_model import AUTOMATON_KIND, EXAMPLE_TENSOR, StateRunner, read_config, reject_custom_rule
from rulewright.neural.dynamics import DYNAMICS_KIND, Forecaster
from rulewright.neural.segmentation import SEGMENTATION_KIND, Segmenter
lazy from rulewright.neural._model import Automaton
lazy from rulewright.neural._weights import wrap_automaton
lazy from rulewright.training import choose_device, restore_module

StoredModel = StateRunner | Forecaster | Segmenter

_STORED_BUILDERS: dict[str, Callable[[ModelFile], StoredModel]] = {
    AUTOMATON_KIND: StateRunner,
    DYNAMICS_KIND: Forecaster,
    SEGMENTATION_KIND: Segmenter,
}


def load(
    model: PathLike, device: str = "cpu", *, automaton: Callable[[Design], Automaton] | None = None
) -> Automaton | Forecaster | Segmenter:
    """Load a trained automaton. No code is ever read from the file.

    Args:
        model: A model file or a run directory.
        device: The PyTorch device of an `Automaton`, or "auto". The other two types run on the CPU.
        automaton: For a model with a custom rule: its class, or any function from a `Design` to a new instance.

    Returns:
        An `Automaton` for a model from `learn`, a `Forecaster` for dynamics, or a `Segmenter`.

    Raises:
        InputError: If the model has a custom rule and `automaton` is None, or the weights do not fit.
    """
    builders: dict[str, Callable[[ModelFile], Any]] = {
        **_STORED_BUILDERS,
        AUTOMATON_KIND: lambda model_file: _restore_automaton(model_file, automaton).to(choose_device(device)),
    }
    loaded_model: Automaton | Forecaster | Segmenter = load_model(model, "neural", builders)
    return loaded_model


def load_stored(model: PathLike) -> StoredModel:
    """Load a model with the built-in rule to run on NumPy arrays, without importing PyTorch.

    Args:
        model: A model file or a run directory.
    """
    return load_model(model, "neural", _STORED_BUILDERS)


def _restore_automaton(model_file: ModelFile, factory: Callable[[Design], Automaton] | None) -> Automaton:
    if factory is None:
        reject_custom_rule(model_file)
    elif isinstance(factory, Automaton):
        raise InputError("automaton must be a class or a function from a Design to an Automaton, got an instance")
    config = read_config(model_file)
    weights = {name: array for name, array in model_file.weights.items() if name != EXAMPLE_TENSOR}
    build_automaton = factory or Automaton
    module = restore_module(replace(model_file, weights=weights), lambda: wrap_automaton(build_automaton(config)))
    automaton = module.automaton
    assert isinstance(automaton, Automaton)
    return automaton
