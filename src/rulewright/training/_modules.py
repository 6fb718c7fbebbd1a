"""Exporting and restoring the weights of a `torch.nn.Module`."""

import hashlib
from collections.abc import Callable

import torch
from torch import nn

from rulewright.io.model_file import Arrays, ModelFile, translate_settings_errors, validate_weight_shapes
from rulewright.training._seeding import fork_seeded_rng


def count_parameters(module: nn.Module) -> int:
    """Return the total number of elements in the parameters of `module`, excluding buffers."""
    return sum(parameter.numel() for parameter in module.parameters())


def get_weights(module: nn.Module) -> Arrays:
    """Return a copy of `module.state_dict()` as NumPy arrays."""
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def hash_weights(module: nn.Module) -> str:
    """Return 16 hexadecimal digits that identify the weights, for the settings of a run that starts from them."""
    weight_bytes = b"".join(array.tobytes() for array in get_weights(module).values())
    return hashlib.sha256(weight_bytes).hexdigest()[:16]


def restore_module[Module: nn.Module](model_file: ModelFile, build_module: Callable[[], Module]) -> Module:
    """Build a module and load a model file's weights into it. The global random generator is left unchanged.

    Args:
        model_file: The source of the weights.
        build_module: Constructs the module from `model_file.settings`.

    Returns:
        The module with the weights loaded.

    Raises:
        InputError: If the settings are invalid, or the names or shapes of the weights do not match them.
    """
    with translate_settings_errors(model_file.kind), fork_seeded_rng(0):
        module = build_module()
    expected_shapes = {name: tuple(tensor.shape) for name, tensor in module.state_dict().items()}
    validate_weight_shapes(model_file.weights, expected_shapes)
    module.load_state_dict({name: torch.tensor(array) for name, array in model_file.weights.items()})
    return module
