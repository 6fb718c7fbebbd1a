"""Data-parallel training under `torchrun`. In a single process, every collective operation here is a no-op.

All processes sample the same global batch from the step's generator, and each computes the gradient of its own
shard. N processes therefore make the same update as one process with N times the batch size.
"""

import atexit
import os
from functools import cache
from typing import cast

import torch
from torch import Tensor, distributed

from rulewright.errors import validate_integer

_MAX_LOCAL_BATCH_SIZE = 1024
# Cluster schedulers set some of these for single-process jobs too, so all of them are required.
_TORCHRUN_VARIABLES = frozenset({"WORLD_SIZE", "RANK", "MASTER_PORT"})


def is_main_process() -> bool:
    """Return whether this is rank 0, the only process that writes files."""
    return _get_rank() == 0


def get_global_batch_size(local_batch_size: int) -> int:
    """Return the batch size over all processes.

    Args:
        local_batch_size: The batch size of each process, in [1, 1024].
    """
    validate_integer("batch", local_batch_size, 1, _MAX_LOCAL_BATCH_SIZE)
    return local_batch_size * _get_world_size()


def get_local_shard(batch: Tensor) -> Tensor:
    """Select this process's rows of a global batch.

    Args:
        batch: Shape (global batch size, ...), identical in all processes.

    Returns:
        A view of shape (local batch size, ...).
    """
    return batch.tensor_split(_get_world_size())[_get_rank()]


def all_gather(shard: Tensor) -> Tensor:
    """Concatenate the shards of all processes in rank order. This is the inverse of `get_local_shard`.

    Args:
        shard: Shape (local batch size, ...). The shape must be the same in all processes.

    Returns:
        Shape (global batch size, ...).
    """
    if not _ensure_process_group():
        return shard
    shards = [torch.empty_like(shard) for _ in range(_get_world_size())]
    distributed.all_gather(shards, shard.contiguous(), group=_get_device_group(shard.device))
    return torch.cat(shards)


def all_reduce_mean(tensors: list[Tensor]) -> None:
    """Average each tensor over all processes, in place, with a single collective operation."""
    if not _ensure_process_group():
        return
    buffer = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(buffer, group=_get_device_group(buffer.device))
    totals = buffer.split([tensor.numel() for tensor in tensors])
    for tensor, total in zip(tensors, totals, strict=True):
        tensor.copy_(total.view_as(tensor) / _get_world_size())


def all_reduce_metrics(metrics: dict[str, float]) -> dict[str, float]:
    """Return the mean of each metric over all processes, which must pass the same keys in the same order."""
    if not _ensure_process_group():
        return metrics
    values = torch.tensor(list(metrics.values()), dtype=torch.float64)
    all_reduce_mean([values])
    return dict(zip(metrics, values.tolist(), strict=True))


def all_reduce_any(condition: bool) -> bool:
    """Return whether `condition` is true in at least one process."""
    return all_reduce_metrics({"condition": float(condition)})["condition"] > 0


def _get_world_size() -> int:
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_world_size()
    if all(name in os.environ for name in _TORCHRUN_VARIABLES):
        return int(os.environ["WORLD_SIZE"])
    return 1


def _get_rank() -> int:
    return distributed.get_rank() if _ensure_process_group() else 0


@cache
def _get_device_group(device: torch.device) -> distributed.ProcessGroup | None:
    """Return an NCCL group if each process has its own GPU, as NCCL requires. None selects the default group."""
    if device.type != "cuda" or not distributed.is_nccl_available():
        return None
    gpu_ids: list[str | None] = [None] * _get_world_size()
    distributed.all_gather_object(gpu_ids, str(torch.cuda.get_device_properties(device).uuid))
    if len(set(gpu_ids)) < len(gpu_ids):
        return None
    return cast(distributed.ProcessGroup, distributed.new_group(backend="nccl"))


def _ensure_process_group() -> bool:
    """Initialize the process group on first use. Return False if there is only one process."""
    if _get_world_size() == 1:
        return False
    if not distributed.is_initialized():
        distributed.init_process_group("gloo")
        atexit.register(distributed.destroy_process_group)
    return True
