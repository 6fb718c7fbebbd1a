"""Training an automaton on a user's own batches and loss."""

import math
from dataclasses import dataclass
from typing import final

from rulewright import training
from rulewright.errors import InputError, validate_integer, validate_number
from rulewright.io.files import PathLike
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.neural._batches import Batches, BatchSource
from rulewright.neural._config import Design
from rulewright.neural._model import Automaton
from rulewright.neural._task import Hyperparameters, Loss, UserTask


@final
@dataclass(frozen=True)
class TrainingResult(training.PickledByValue):
    """The result of `learn`.

    Attributes:
        automaton: The trained automaton, on the training device.
        run: The run's step count, metrics and model file.
    """

    automaton: Automaton
    run: training.RunResult


@convert_scalar_arguments
def learn(
    automaton: Automaton | Design,
    batches: Batches,
    loss: Loss,
    *,
    rollout: int | tuple[int, int] = 16,
    steps: int = 1000,
    batch: int = 8,
    pool: int = 0,
    learning_rate: float = 2e-3,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    minutes: float | None = None,
    force: bool = False,
) -> TrainingResult:
    """Train an automaton to minimise a loss on the final states of its rollouts.

    Args:
        automaton: The module to train in place, which may be a subclass, or the `Design` of a new one.
        batches: A pair of initial states (count, height, width, channels) and targets (count, ...) to sample from, or
            a function of (batch_size, generator) that returns such a pair. It must draw all of its random numbers
            from the generator, so that resumed and distributed runs see the same data.
        loss: Maps final states and targets to a scalar tensor, or to a tensor that is then averaged.
        rollout: The number of automaton steps, or the inclusive range from which each batch draws it.
        steps: The number of optimizer steps.
        batch: The number of rollouts per step, in each process.
        pool: If not 0, the number of final states to keep. Three quarters of the rollouts then continue from these,
            which trains the automaton to stay at its result.
        learning_rate: The peak learning rate of the SOAP optimizer.
        seed: The seed of all sampling, and of the initial weights if `automaton` is a `Design`.
        device: A PyTorch device name, or "auto".
        out: The run directory. An unfinished run in it is resumed. If None, nothing is written.
        minutes: The time limit of this call, or None for no limit.
        force: Whether to replace an existing run in `out`.

    Returns:
        The automaton and the record of the run.
    """
    run_options = training.RunOptions(seed, out, minutes, force)
    global_batch_size = training.get_global_batch_size(batch)
    validate_integer("steps", steps, 1)
    validate_number("learning_rate", learning_rate, 0, math.inf, exclude_minimum=True, exclude_maximum=True)
    if pool:
        validate_integer("pool", pool, global_batch_size)
    options = Hyperparameters(steps, _parse_rollout_range(rollout), global_batch_size, pool, learning_rate)
    if isinstance(automaton, Design):
        with training.fork_seeded_rng(seed):
            automaton = Automaton(automaton)
    if not isinstance(automaton, Automaton):
        raise InputError(f"automaton must be an Automaton or a Design, got {type(automaton).__name__}")
    automaton.to(training.choose_device(device))
    task = UserTask(automaton, BatchSource(batches, automaton.config), loss, options)
    return TrainingResult(automaton, training.train(task, run_options))


def _parse_rollout_range(rollout: int | tuple[int, int]) -> tuple[int, int]:
    match rollout:
        case (shortest, longest):
            pass
        case _:
            shortest = rollout
            longest = rollout
    validate_integer("rollout", shortest, 1)
    validate_integer("rollout", longest, shortest)
    return shortest, longest
