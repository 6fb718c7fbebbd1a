"""The optimizer of all `neural` tasks."""

from collections.abc import Iterable

from torch import Tensor

from rulewright import training

_WARMUP_STEPS = 30
_MAX_GRADIENT_NORM = 1.0


def build_optimizer(parameters: Iterable[Tensor], learning_rate: float, steps: int) -> training.ScheduledOptimizer:
    """Return SOAP with clipped gradients, and a learning rate that decays to 0 over the second half of `steps`."""
    schedule = training.make_warmup_stable_decay_schedule(learning_rate, steps, _WARMUP_STEPS)
    return training.ScheduledOptimizer(training.Soap(parameters), schedule, _MAX_GRADIENT_NORM)
