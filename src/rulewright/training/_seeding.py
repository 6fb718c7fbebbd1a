"""Seeding PyTorch's layer initialization without its global generator, which all threads share."""

from collections.abc import Callable
from typing import Any, final

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

# The functions of `torch.nn.init` are not listed, because they always pass a `generator` keyword.
_SAMPLING_FUNCTIONS = (
    Tensor.normal_,
    Tensor.uniform_,
    torch.rand,
    torch.rand_like,
    torch.randint,
    torch.randn,
    torch.randn_like,
    torch.randperm,
)


def fork_seeded_rng(seed: int) -> TorchFunctionMode:
    """Return a context in which this thread initializes CPU layers from a private generator.

    The values equal those after `torch.manual_seed(seed)`. Other threads neither affect them nor are affected.

    Args:
        seed: The seed that applies inside the block.
    """
    return _GeneratorMode(torch.Generator().manual_seed(int(seed)))


@final
class _GeneratorMode(TorchFunctionMode):
    """Passes `generator` to each sampling function that is called without one. PyTorch's modes are thread-local."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self._generator = generator

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        is_sampling = func in _SAMPLING_FUNCTIONS or "generator" in kwargs
        if is_sampling and kwargs.get("generator") is None:
            kwargs = {**kwargs, "generator": self._generator}
        return func(*args, **kwargs)
