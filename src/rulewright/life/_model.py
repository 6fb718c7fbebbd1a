"""Life networks in model files: the stored settings, saving and loading."""

from functools import partial
from typing import Any

import torch

from rulewright import training
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, load_model
from rulewright.life._enumeration import parse_stored_rule, serialize_rule
from rulewright.life._undetermined import UndeterminedCases, parse_undetermined_cases, serialize_undetermined_cases
from rulewright.life.networks._architectures import Bert, Mlp, ProvedTable, ShallowMlp, Stencil
from rulewright.life.networks._base import Network
from rulewright.life.networks._language_model import LanguageModel

_COMMON_SETTING_NAMES = ("rule", "rule_file", "undetermined")
# Each architecture's stored settings besides those: the key in the file -> the constructor parameter and attribute.
_SETTING_NAMES: dict[type[Network], dict[str, str]] = {
    Mlp: {},
    Bert: {},
    Stencil: {"offsets": "use_offsets"},
    ShallowMlp: {"hidden": "hidden_size", "tied": "tied"},
    LanguageModel: {"base": "base", "mode": "mode", "with_rules": "with_rules"},
    ProvedTable: {"of": "base", "stands_for": "source_parameter_count"},
}


def load(model: PathLike, device: str = "cpu") -> Network:
    """Load a Life network.

    Args:
        model: A model file, a run directory or the name of a bundled model, such as "life-mlp".
        device: A PyTorch device name, or "auto" for a GPU only if the network is a language model.

    Returns:
        The network, on `device`.
    """
    builders = {f"life/{architecture.name}": partial(restore_network, architecture) for architecture in _SETTING_NAMES}
    network = load_model(model, "life", builders)
    return network.to(choose_network_device(network, device))


def choose_network_device(network: Network, name: str) -> torch.device:
    """Resolve a device name. Only a language model is large enough for "auto" to select a GPU."""
    return training.choose_device(name, prefer_cpu=not isinstance(network, LanguageModel))


def serialize_network(network: Network) -> ModelFile:
    """Convert a network to its stored form.

    Args:
        network: A network of any built-in architecture.

    Returns:
        Its settings and weights, ready for `ModelFile.save`.
    """
    settings: dict[str, Any] = serialize_rule(network.rule)
    for key, attribute in _SETTING_NAMES[type(network)].items():
        settings[key] = getattr(network, attribute)
    if network.undetermined.labels:
        settings["undetermined"] = serialize_undetermined_cases(network.undetermined)
    classes = ["dead", "alive"] if network.rule.states == 2 else [str(state) for state in range(network.rule.states)]
    return ModelFile(f"life/{network.name}", settings, training.get_weights(network), classes=classes)


def restore_network(architecture: type[Network], model_file: ModelFile) -> Network:
    """Build a network on the CPU from the settings and weights in `model_file`."""

    def build_network() -> Network:
        rule = parse_stored_rule(model_file.settings)
        settings = {key: value for key, value in model_file.settings.items() if key not in _COMMON_SETTING_NAMES}
        parameter_names = _SETTING_NAMES[architecture]
        return architecture(rule, **{parameter_names[key]: value for key, value in settings.items()})

    network = training.restore_module(model_file, build_network)
    network.undetermined = get_undetermined_cases(model_file, network.rule.states)
    return network


def get_undetermined_cases(model_file: ModelFile, state_count: int) -> UndeterminedCases:
    """Return the cases that `model_file` records as undetermined."""
    if "undetermined" not in model_file.settings:
        return UndeterminedCases()
    return parse_undetermined_cases(model_file.settings["undetermined"], state_count)
