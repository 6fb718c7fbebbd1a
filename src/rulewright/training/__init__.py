"""The training loop that all parts share, with its run directories, optimizers and device helpers."""

from rulewright.training._cuda_graphs import CudaGraphFunction
from rulewright.training._devices import autocast_bf16, choose_device, copy_to_device, get_autocast_dtype
from rulewright.training._distributed import all_gather, get_global_batch_size, get_local_shard
from rulewright.training._gauss_newton import INITIAL_DAMPING, iterate_gauss_newton, run_gauss_newton_step
from rulewright.training._loop import register_step_callback, train
from rulewright.training._modules import count_parameters, get_weights, hash_weights, restore_module
from rulewright.training._optimizers import Optimizer, ScheduledOptimizer
from rulewright.training._pickling import PickledByValue
from rulewright.training._run import RunOptions, RunResult, choose_batch_size
from rulewright.training._schedules import make_cosine_schedule, make_warmup_stable_decay_schedule
from rulewright.training._seeding import fork_seeded_rng
from rulewright.training._soap import Soap
from rulewright.training._stored_names import register_stored_names
from rulewright.training._task import Metrics, State, StepMetrics, Task

__all__ = [
    "INITIAL_DAMPING",
    "CudaGraphFunction",
    "Metrics",
    "Optimizer",
    "PickledByValue",
    "RunOptions",
    "RunResult",
    "ScheduledOptimizer",
    "Soap",
    "State",
    "StepMetrics",
    "Task",
    "all_gather",
    "autocast_bf16",
    "choose_batch_size",
    "choose_device",
    "copy_to_device",
    "count_parameters",
    "fork_seeded_rng",
    "get_autocast_dtype",
    "get_global_batch_size",
    "get_local_shard",
    "get_weights",
    "hash_weights",
    "iterate_gauss_newton",
    "make_cosine_schedule",
    "make_warmup_stable_decay_schedule",
    "register_step_callback",
    "register_stored_names",
    "restore_module",
    "run_gauss_newton_step",
    "train",
]
