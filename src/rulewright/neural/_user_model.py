"""The model file of `learn`, and running it without PyTorch."""

from collections.abc import Iterator
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError, quote_truncated, validate_integer
from rulewright.io.model_file import ModelFile, translate_settings_errors
from rulewright.neural._config import Design, deserialize_config
from rulewright.neural._firing import derive_keys
from rulewright.neural._stored import StoredAutomaton

AUTOMATON_KIND = "neural/automaton"
EXAMPLE_TENSOR = "example"  # an input from the training data, which an exported page starts from


def read_config(model_file: ModelFile) -> Design:
    """Return the `Design` of a model of any `neural` kind."""
    with translate_settings_errors(model_file.kind):
        return deserialize_config(model_file.settings["design"], model_file.kind)


def restore_stored_automaton(model_file: ModelFile) -> tuple[StoredAutomaton, NDArray[Any]]:
    """Return the automaton of a model of any `neural` kind, and its example input (height, width, channels)."""
    weights = dict(model_file.weights)
    example = weights.pop(EXAMPLE_TENSOR, np.empty(0))
    if example.ndim != 3 or not example.size:
        raise InputError(f"tensor {EXAMPLE_TENSOR!r} must have shape (height, width, channels), got {example.shape}")
    return StoredAutomaton(read_config(model_file), weights), example


def reject_custom_rule(model_file: ModelFile) -> None:
    """Raise `InputError` if the model was trained with user-defined code, which is never stored."""
    if class_name := model_file.settings.get("custom_rule"):
        raise InputError(
            f"has a custom rule ({quote_truncated(str(class_name))}), and model files hold no code; "
            "load it in Python with neural.load(model, automaton=YourClass)"
        )


@final
class StateRunner:
    """A model from `learn` with the built-in rule. A frame is a whole state, and follows the last after one step.

    Attributes:
        example: An initial state from the training data, (height, width, channels).
    """

    def __init__(self, model_file: ModelFile) -> None:
        reject_custom_rule(model_file)
        self.automaton, self.example = restore_stored_automaton(model_file)
        self.automaton.config.validate_state_shape((1, *self.example.shape))

    def iterate_frames(self, state: NDArray[Any], frame_count: int, seed: int = 0) -> Iterator[NDArray[np.float32]]:
        """Yield the `frame_count` states that follow `state` (height, width, channels)."""
        validate_integer("frame_count", frame_count, 1)
        if not np.isfinite(state).all():
            raise InputError("state must be finite, got NaN or infinity")
        states = np.asarray(state[None], np.float32)
        keys = derive_keys(1, seed)
        for step in range(frame_count):
            states = self.automaton(states, 1, keys + step)
            yield states[0]
