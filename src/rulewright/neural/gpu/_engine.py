"""The Triton engine's host code. It never waits for the device, so a CUDA graph can capture a rollout."""

from typing import Any, NamedTuple, final

import torch
import triton
from torch import Tensor
from torch.nn.functional import pad

from rulewright.neural._config import FILTER_COUNT, NEIGHBOUR_COUNT, Design
from rulewright.neural._engine import DEFAULT_TAPE_BYTES, Engine, PaddedWeights
from rulewright.neural._firing import compute_fire_threshold
from rulewright.neural.gpu._backward import mask_backward_kernel, mlp_backward_kernel, perception_backward_kernel
from rulewright.neural.gpu._forward import alive_mask_forward_kernel, update_forward_kernel
from rulewright.neural.gpu._tiles import FEATURE_COUNT
from rulewright.neural.gpu._tiling import MASK_TILING, TILINGS, Tiling

_MIN_MATRIX_SIZE = 16  # that `tl.dot` accepts
_LOW_PRECISION_DTYPE = torch.bfloat16
_TAPE_MEMORY_FRACTION = 0.25
_INTERPRETER_MULTIPROCESSOR_COUNT = 2  # More than one, so that the interpreter sums gradients across programs.


class _Tape(NamedTuple):
    states: Tensor  # (steps + 1, batch, height, width, padded channels)
    flags: list[Tensor]  # for each step, (batch, height, width)


@final
class TritonEngine(Engine):
    def __init__(self, config: Design, weights: PaddedWeights, low_precision: bool) -> None:
        self._config = config
        self._device = weights.filters.device
        self._channel_count, self._hidden_count = self.get_padded_sizes(config)
        self._tilings = TILINGS[self._channel_count, low_precision]
        matmul_dtype = _LOW_PRECISION_DTYPE if low_precision else torch.float32
        self._shared_arguments: dict[str, Any] = {
            "filters": weights.filters.detach().contiguous(),
            "feature_filters": _to_feature_order(weights.filters),
            "hidden_weight": _to_feature_order(weights.hidden_weight.transpose(1, 2)).to(matmul_dtype),
            "hidden_bias": weights.hidden_bias.detach(),
            "output_weight": weights.output_weight.detach().T.to(matmul_dtype).contiguous(),
            "output_bias": weights.output_bias.detach(),
            "fire_threshold": compute_fire_threshold(config.fire_rate),
            "limit": float(config.clamp_limit),
            "writable_channels": config.writable_channels,
            "alive_channel": config.alive_channel or 0,
            "CHANNELS": self._channel_count,
            "HIDDEN": self._hidden_count,
            # Six bf16 products on the tensor cores approximate one in float32. The interpreter lacks this mode.
            "PRECISION": "bf16x6" if self._device.type == "cuda" and not low_precision else None,
            "WRAP": config.wrap,
            "STOCHASTIC": config.fire_rate < 1,
            "ALIVE_MASKING": config.alive_channel is not None,
        }

    @staticmethod
    def get_padded_sizes(config: Design) -> tuple[int, int]:
        channel_count = max(_MIN_MATRIX_SIZE, triton.next_power_of_2(config.channels))
        hidden_count = max(_MIN_MATRIX_SIZE, triton.next_power_of_2(config.hidden))
        return channel_count, hidden_count

    def get_max_tape_bytes(self) -> int:
        if self._device.type != "cuda":
            return DEFAULT_TAPE_BYTES
        return int(_TAPE_MEMORY_FRACTION * torch.cuda.get_device_properties(self._device).total_memory)

    def run_forward(
        self, initial_state: Tensor, keys: Tensor, steps: int, record_tape: bool, share_cells: bool
    ) -> tuple[Tensor, _Tape | None]:
        grid_shape = initial_state.shape[:-1]
        # Without a tape, two states alternate.
        states = initial_state.new_empty((steps + 1 if record_tape else 2, *grid_shape, self._channel_count))
        flags = [states.new_empty(grid_shape, dtype=torch.int8) for _ in range(steps if record_tape else 1)]
        states[0] = self._pad_channels(initial_state)
        unmasked_state = None if self._config.alive_channel is None else torch.empty_like(states[0])
        tiling = self._tilings.update_forward
        update_grid = (_count_tiles(initial_state, tiling),)
        mask_grid = (_count_tiles(initial_state, MASK_TILING),)

        for step in range(steps):
            state = states[step % len(states)]
            next_state = states[(step + 1) % len(states)]
            arguments = {"flags": flags[step % len(flags)], "keys": keys, "step": step}
            updated_state = next_state if unmasked_state is None else unmasked_state
            self._launch_kernel(
                update_forward_kernel, update_grid, tiling, state, next_state=updated_state, **arguments
            )
            if unmasked_state is not None:
                self._launch_kernel(
                    alive_mask_forward_kernel,
                    mask_grid,
                    MASK_TILING,
                    unmasked_state,
                    next_state=next_state,
                    **arguments,
                )
        final_state = states[steps % len(states), ..., : self._config.channels].clone()
        return final_state, _Tape(states, flags) if record_tape else None

    def run_backward(self, tape: _Tape, grad_final_state: Tensor) -> tuple[Tensor, PaddedWeights]:
        states, flags = tape
        grad_state = torch.empty_like(states[0]).copy_(self._pad_channels(grad_final_state))
        mlp_tiling = self._tilings.mlp_backward
        perception_tiling = self._tilings.perception_backward
        chunk_count = triton.cdiv(self._hidden_count, mlp_tiling.chunk_size)
        mlp_grid = (self._count_programs(grad_state, mlp_tiling), chunk_count)
        perception_grid = (self._count_programs(grad_state, perception_tiling),)
        buffers = self._allocate_gradient_buffers(mlp_grid[0], perception_grid[0])
        grad_features = self._shared_arguments["hidden_weight"].new_empty(
            chunk_count * grad_state.numel() * FEATURE_COUNT.value
        )
        arguments = {"grad_state": grad_state, "grad_features": grad_features, "CHUNK_COUNT": chunk_count, **buffers}

        mask_grid = (_count_tiles(grad_state, MASK_TILING),)
        self._launch_kernel(mask_backward_kernel, mask_grid, MASK_TILING, states[-1], flags=flags[-1], **arguments)
        for step in reversed(range(len(flags))):
            arguments |= {"step": step, "flags": flags[step], "previous_flags": flags[step - 1]}
            self._launch_kernel(mlp_backward_kernel, mlp_grid, mlp_tiling, states[step], **arguments)
            self._launch_kernel(
                perception_backward_kernel, perception_grid, perception_tiling, states[step], **arguments
            )
        return grad_state[..., : self._config.channels], _reduce_gradient_buffers(buffers)

    def _allocate_gradient_buffers(self, mlp_programs: int, perception_programs: int) -> dict[str, Tensor]:
        """Return the weight gradient buffers, with a row for each program, by kernel parameter name."""
        shapes = {
            "grad_filters": (perception_programs, NEIGHBOUR_COUNT, self._channel_count, FEATURE_COUNT.value),
            "grad_hidden_weight": (mlp_programs, self._hidden_count, self._channel_count, FEATURE_COUNT.value),
            "grad_output_weight": (mlp_programs, self._hidden_count, self._channel_count),
            "grad_output_bias": (mlp_programs, self._channel_count),
        }
        return {name: torch.zeros(shape, dtype=torch.float32, device=self._device) for name, shape in shapes.items()}

    def _count_programs(self, state: Tensor, tiling: Tiling) -> int:
        """Return the number of programs for a kernel that loops over tiles: enough to fill the device once."""
        multiprocessor_count = _INTERPRETER_MULTIPROCESSOR_COUNT
        if state.is_cuda:
            multiprocessor_count = torch.cuda.get_device_properties(self._device).multi_processor_count
        return min(_count_tiles(state, tiling), multiprocessor_count * tiling.programs_per_multiprocessor)

    def _pad_channels(self, state: Tensor) -> Tensor:
        missing_count = self._channel_count - self._config.channels
        return pad(state, (0, missing_count)) if missing_count else state

    def _launch_kernel(
        self, kernel: Any, grid: tuple[int, ...], tiling: Tiling, state: Tensor, **arguments: Any
    ) -> None:
        """Pass `kernel` those of `arguments` and of the shared arguments that it declares."""
        batch_size, height, width, _ = state.shape
        arguments |= self._shared_arguments
        arguments |= {"state": state, "batch_size": batch_size, "height": height, "width": width}
        arguments |= {"BLOCK_SIZE": tiling.block_size, "CHUNK_SIZE": min(tiling.chunk_size, self._hidden_count)}
        with torch.cuda.device_of(state):
            kernel[grid](
                *[arguments[name] for name in kernel.arg_names],
                num_warps=tiling.warp_count,
                num_stages=1,
                enable_fp_fusion=True,
            )


def _to_feature_order(weight: Tensor) -> Tensor:
    """Rearrange (3, rows, C) as (rows, C × 4), with zero weights for the constant feature."""
    return pad(weight.detach().permute(1, 2, 0), (0, 1)).flatten(1).contiguous()


def _count_tiles(state: Tensor, tiling: Tiling) -> int:
    batch_size, height, width, _ = state.shape
    return batch_size * int(triton.cdiv(height * width, tiling.block_size))


def _reduce_gradient_buffers(buffers: dict[str, Tensor]) -> PaddedWeights:
    grad_feature_weights = buffers["grad_hidden_weight"].sum(0)  # (H, C, 4)
    return PaddedWeights(
        filters=buffers["grad_filters"].sum(0)[..., :FILTER_COUNT].permute(2, 0, 1),
        hidden_weight=grad_feature_weights[..., :FILTER_COUNT].permute(2, 1, 0),
        hidden_bias=grad_feature_weights[:, 0, FILTER_COUNT],
        output_weight=buffers["grad_output_weight"].sum(0),
        output_bias=buffers["grad_output_bias"].sum(0),
    )
