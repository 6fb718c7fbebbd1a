"""The fused GPU rollout, in Triton. With TRITON_INTERPRET=1 it runs on CPU tensors, slowly.

A step is one kernel forward (two with alive masking) and two backward. The hidden layer never reaches device memory:
the backward pass recomputes it from the recorded states.

A program works on tiles of BLOCK_SIZE consecutive cells of one sample. In all kernels:

- states and their gradients are (batch, cells, CHANNELS) float32;
- a cell's features are (CHANNELS, 4), flattened: three filter responses and the constant 1. The constant makes the
  width a power of two, and its weight gradient is the gradient of the hidden bias;
- `flags` (batch, cells) int8 record which cells a step updated, and which it left alive;
- upper-case parameters are compile-time constants.
"""

from rulewright.neural.gpu._engine import TritonEngine

__all__ = ["TritonEngine"]
