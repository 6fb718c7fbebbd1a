"""CUDA graph capture and replay.

A training step of a small network launches thousands of short kernels, so Python's launch overhead dominates it.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, cast, final

import torch
from torch import Tensor


@final
@dataclass(frozen=True)
class _CapturedGraph[Output]:
    """A graph, and the tensors at the fixed addresses that it reads and writes."""

    graph: torch.cuda.CUDAGraph
    static_inputs: list[Tensor]
    static_output: Output


@final
class CudaGraphFunction[Output: Tensor | Sequence[Tensor]]:
    """Captures a function as one CUDA graph per combination of input shapes and constants, and replays it later.

    With inputs that are not on a CUDA device, the function is called directly.

    Args:
        function: Takes tensors by position and hashable constants by keyword, and returns a tensor or a tuple of
            tensors. It must not read tensor values on the host, and all other tensors that it reads or writes must
            keep their addresses between calls.
    """

    def __init__(self, function: Callable[..., Output]) -> None:
        self._function = function
        self._graphs: dict[Hashable, _CapturedGraph[Output]] = {}

    def __call__(self, *inputs: Tensor, **constants: Hashable) -> Output:
        if not inputs[0].is_cuda:
            return self._function(*inputs, **constants)
        key = (*(tensor.shape for tensor in inputs), *constants.items())
        with torch.cuda.device_of(inputs[0]):
            if key not in self._graphs:
                static_inputs = [tensor.clone() for tensor in inputs]
                # Capture executes no kernels, and libraries cannot create their execution plans during it. This
                # eager call both computes the result and serves as the warmup.
                output = self._function(*static_inputs, **constants)
                self._graphs[key] = self._capture_graph(static_inputs, constants)
                return output

            captured = self._graphs[key]
            for static_input, tensor in zip(captured.static_inputs, inputs, strict=True):
                static_input.copy_(tensor)
            captured.graph.replay()
            # All graphs use one memory pool, so any replay may overwrite the output.
            if isinstance(captured.static_output, Tensor):
                return cast(Output, captured.static_output.clone())
            return cast(Output, tuple(tensor.clone() for tensor in captured.static_output))

    def _capture_graph(self, static_inputs: list[Tensor], constants: dict[str, Any]) -> _CapturedGraph[Output]:
        memory_pool = next((captured.graph.pool() for captured in self._graphs.values()), None)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, memory_pool, capture_error_mode="thread_local"):
            static_output = self._function(*static_inputs, **constants)
        return _CapturedGraph(graph, static_inputs, static_output)
