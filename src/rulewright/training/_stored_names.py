"""Keeping a module's `state_dict` keys fixed while its attributes are named freely."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from torch import nn


def register_stored_names(module: nn.Module, **stored_names: str) -> None:
    """Make `state_dict` and `load_state_dict` use the tensor names of the model file format.

    Args:
        module: The module that owns the attributes.
        stored_names: For each parameter, buffer or submodule attribute, the name under which files store it.
    """
    attribute_names = {stored: attribute for attribute, stored in stored_names.items()}
    module.register_state_dict_post_hook(partial(_rename_keys, stored_names))
    module.register_load_state_dict_pre_hook(partial(_rename_keys, attribute_names))


def _rename_keys(names: Mapping[str, str], _module: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    # Every key is reinserted, because `hash_weights` depends on their order.
    entries = [(key, state.pop(key)) for key in list(state) if key.startswith(prefix)]
    for key, tensor in entries:
        name, separator, suffix = key.removeprefix(prefix).partition(".")
        state[f"{prefix}{names.get(name, name)}{separator}{suffix}"] = tensor
