"""Integer networks in model files: the stored settings, saving and loading."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from rulewright import training
from rulewright.bits.network._base import Network
from rulewright.bits.network._config import TrainingConfig, serialize_config
from rulewright.bits.network._feature_regression import FeatureRegressionNetwork
from rulewright.bits.network._teenie import TeenieNetwork
from rulewright.bits.network.composer._network import ComposerNetwork
from rulewright.bits.network.composer._rollout import Wiring
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, load_model

DEFAULT_MODEL = "bits-composer"
_REGRESSION_SETTING_NAMES = {
    "size": "hidden_size",
    "blocks": "block_count",
    "left": "left_feature_count",
    "right": "right_feature_count",
    "own": "per_bit_feature_count",
}
_WIRING_SETTING_NAMES = {"rounds": "round_count", "heads": "head_count", "feedback": "feedback"}

# Each architecture's stored settings: the key in the file -> the constructor parameter and attribute.
ARCHITECTURES: dict[str, dict[str, str]] = {
    FeatureRegressionNetwork.name: _REGRESSION_SETTING_NAMES,
    ComposerNetwork.name: _REGRESSION_SETTING_NAMES | _WIRING_SETTING_NAMES,
    TeenieNetwork.name: {},
}


def load(model: PathLike = DEFAULT_MODEL, device: str = "cpu") -> Network:
    """Load an integer network.

    Args:
        model: A model file, a run directory or the name of a bundled model.
        device: A PyTorch device name, or "auto".

    Returns:
        The network, on `device`.
    """
    torch_device = training.choose_device(device)
    builders = {f"bits/{name}": partial(restore_network, name) for name in ARCHITECTURES}
    return load_model(model, "bits", builders).to(torch_device)


def build_network(name: str, settings: Mapping[str, int]) -> Network:
    """Build a randomly initialized network from `settings`, which has the keys of a model file."""
    if unknown_keys := settings.keys() - ARCHITECTURES[name].keys():
        raise TypeError(f"the {name} network has no setting {', '.join(sorted(unknown_keys))}")
    if name == TeenieNetwork.name:
        return TeenieNetwork()
    regression = FeatureRegressionNetwork(**_select_arguments(settings, _REGRESSION_SETTING_NAMES))
    if name == FeatureRegressionNetwork.name:
        return regression
    return ComposerNetwork(regression, Wiring(**_select_arguments(settings, _WIRING_SETTING_NAMES)))


def add_router(regression: FeatureRegressionNetwork, settings: Mapping[str, int]) -> Network:
    """Return a composer with the weights of `regression`, and a randomly initialized router."""
    network = build_network(ComposerNetwork.name, {**settings, **serialize_settings(regression)})
    network.set_submodule("regression", regression)
    return network


def restore_network(name: str, model_file: ModelFile) -> Network:
    """Build a network on the CPU from the settings and weights in `model_file`."""
    return training.restore_module(model_file, lambda: build_network(name, model_file.settings))


def serialize_settings(network: Network) -> dict[str, int]:
    if isinstance(network, ComposerNetwork):
        wiring_settings = {key: getattr(network.wiring, field) for key, field in _WIRING_SETTING_NAMES.items()}
        return serialize_settings(network.regression) | wiring_settings
    return {key: getattr(network, attribute) for key, attribute in ARCHITECTURES[network.name].items()}


def serialize_run_settings(network: Network, config: TrainingConfig) -> dict[str, Any]:
    """Return the content of a run's `settings.json`."""
    global_batch_size = training.get_global_batch_size(config.batch_size)
    return {"net": network.name, **serialize_settings(network), **serialize_config(config, global_batch_size)}


def serialize_network(network: Network) -> ModelFile:
    return ModelFile(f"bits/{network.name}", serialize_settings(network), training.get_weights(network))


def _select_arguments(settings: Mapping[str, int], parameter_names: dict[str, str]) -> dict[str, Any]:
    return {parameter: settings[key] for key, parameter in parameter_names.items() if key in settings}
