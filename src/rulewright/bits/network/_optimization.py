"""The optimizer and its schedule, which all architectures share."""

import torch
from torch import nn

from rulewright import training
from rulewright.bits.network._config import TrainingConfig


def build_optimizer(network: nn.Module, config: TrainingConfig) -> training.ScheduledOptimizer:
    optimizer: training.Optimizer
    if config.use_soap:
        dtype = training.get_autocast_dtype(next(network.parameters()).device)
        optimizer = training.Soap(network.parameters(), (0.9, 0.99), 25, dtype, max_axis_size=config.max_soap_axis_size)
    else:
        optimizer = torch.optim.AdamW(network.parameters())
    # Without decay, the schedule is so long that the run never reaches its second half.
    schedule_steps = config.steps if config.use_decay else 10**9
    schedule = training.make_warmup_stable_decay_schedule(config.learning_rate, schedule_steps, warmup=50)
    return training.ScheduledOptimizer(optimizer, schedule, clip=1.0)
