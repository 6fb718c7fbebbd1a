"""The fused CPU engine.

Numba kernels (`_driver`) iterate over the steps and list the cells that need to be computed. Vector routines
(`_routines`), generated as LLVM IR for the automaton's sizes, pass those cells through both layers in blocks of 48.
The following cells are skipped:

- cells that do not fire or are not alive;
- cells that are still equal in all samples, which are computed for one sample only (outside the light cone of the
  region where the inputs differ);
- in the backward pass, cells whose gradient is zero (outside the light cone of the loss).

Work is divided among threads by sample where possible, and otherwise by bands of rows (`_jobs`). The division is
static, so results are deterministic for a given number of threads.

`ArrayEngine` works on NumPy arrays, so a stored automaton runs without PyTorch. `CpuEngine` adapts it to tensors.
"""

from rulewright.neural.cpu._array_engine import ArrayEngine, ArrayWeights, is_bf16_faster
lazy from rulewright.neural.cpu._engine import CpuEngine

__all__ = ["ArrayEngine", "ArrayWeights", "CpuEngine", "is_bf16_faster"]
