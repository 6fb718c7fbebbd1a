"""Running stored weights on the CPU engine with NumPy arrays. Importing PyTorch would take several seconds."""

from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright import native
from rulewright.errors import InputError, validate_integer
from rulewright.io.model_file import Arrays, validate_weight_shapes
from rulewright.neural._config import FILTER_COUNT, MAX_SEGMENT_VALUES, Design
from rulewright.neural._firing import derive_keys
from rulewright.neural.cpu import ArrayEngine, ArrayWeights


@final
class StoredAutomaton:
    """The built-in rule with fixed weights. It computes the same as an `Automaton` on the CPU, without gradients.

    Args:
        config: The sizes and options.
        weights: The tensors of a model file, whose names start with "automaton.".

    Attributes:
        filters: (3, channels, 3, 3).
        hidden_weight: (hidden, 3 × channels).
        hidden_bias: (hidden,).
        output_weight: (channels, hidden).
        output_bias: (channels,).
    """

    def __init__(self, config: Design, weights: Arrays) -> None:
        expected_shapes = {
            "automaton.filters": (FILTER_COUNT, config.channels, 3, 3),
            "automaton.first.weight": (config.hidden, FILTER_COUNT * config.channels),
            "automaton.first.bias": (config.hidden,),
            "automaton.second.weight": (config.channels, config.hidden),
            "automaton.second.bias": (config.channels,),
        }
        validate_weight_shapes(weights, expected_shapes)
        self.config = config
        self.filters, self.hidden_weight, self.hidden_bias, self.output_weight, self.output_bias = (
            weights[name].astype(np.float32) for name in expected_shapes
        )

    @property
    def parameter_count(self) -> int:
        """The number of trained values."""
        layer_arrays = (self.hidden_weight, self.hidden_bias, self.output_weight, self.output_bias)
        filter_count = self.filters.size if self.config.learned_perception else 0
        return filter_count + sum(array.size for array in layer_arrays)

    def __call__(
        self,
        state: NDArray[np.float32],
        steps: int,
        keys: NDArray[np.int64] | None = None,
        *,
        low_precision: bool = False,
    ) -> NDArray[np.float32]:
        """Run a rollout on all CPUs.

        Args:
            state: The initial state, (batch, height, width, channels).
            steps: The number of steps.
            keys: (batch,) seeds that decide which cells fire; by default `derive_keys(batch)`.
            low_precision: Lets the engine round the inputs of both layers to bf16 where that is faster.

        Returns:
            The final state.
        """
        self.config.validate_state_shape(state.shape)
        validate_integer("steps", steps, 0)
        if keys is None:
            keys = derive_keys(len(state))
        if keys.shape != (len(state),) or keys.dtype != np.int64:
            raise InputError(f"keys must be int64 of shape ({len(state)},), got {keys.dtype} {keys.shape}")
        engine = ArrayEngine(self.config, self._transpose_weights(), low_precision, native.get_cpu_count())
        segment_length = 1 + MAX_SEGMENT_VALUES // state.size
        for start in range(0, steps, segment_length):
            step_count = min(segment_length, steps - start)
            state, _ = engine.run_forward(state, keys + start, step_count, record_tape=False, share_cells=True)
        return state

    def _transpose_weights(self) -> ArrayWeights:
        config = self.config
        return ArrayWeights(
            filters=self.filters.reshape(FILTER_COUNT, config.channels, -1).transpose(0, 2, 1),
            hidden_weight=self.hidden_weight.T.reshape(FILTER_COUNT, config.channels, config.hidden),
            hidden_bias=self.hidden_bias,
            output_weight=self.output_weight[: config.writable_channels].T,
            output_bias=self.output_bias[: config.writable_channels],
        )
