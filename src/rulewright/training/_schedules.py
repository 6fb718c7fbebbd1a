"""Learning rate schedules."""

import math
from collections.abc import Callable

Schedule = Callable[[int], float]  # Maps a step index, counted from 0, to a learning rate.


def make_cosine_schedule(initial_lr: float, final_lr: float, steps: int, warmup: int = 1) -> Schedule:
    """Create a cosine decay schedule with linear warmup.

    Args:
        initial_lr: The learning rate at step 0, before warmup is applied.
        final_lr: The learning rate at step `steps`.
        steps: The total number of training steps.
        warmup: The number of warmup steps. 1 disables warmup.

    Returns:
        A function from step index to learning rate.
    """

    def compute_lr(step: int) -> float:
        warmup_factor = min(1, (step + 1) / warmup)
        decay_factor = (1 + math.cos(math.pi * step / steps)) / 2
        return warmup_factor * (final_lr + (initial_lr - final_lr) * decay_factor)

    return compute_lr


def make_warmup_stable_decay_schedule(peak_lr: float, steps: int, warmup: int) -> Schedule:
    """Create a schedule that warms up linearly, stays constant, and decays linearly to 0 over the second half.

    Args:
        peak_lr: The learning rate of the constant phase.
        steps: The total number of training steps.
        warmup: The number of warmup steps. 1 disables warmup.

    Returns:
        A function from step index to learning rate.
    """

    def compute_lr(step: int) -> float:
        warmup_factor = (step + 1) / warmup
        decay_factor = 2 * (steps - step) / steps
        return peak_lr * min(1, warmup_factor, decay_factor)

    return compute_lr
