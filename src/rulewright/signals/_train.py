"""Training the student to imitate the reference rule, on single steps or on complete rollouts."""

from abc import ABC
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import final

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from rulewright import training
from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.signals._equations import Medium, reference_rule, roll_out
from rulewright.signals._evaluate import (
    HELD_OUT_SEED_COUNT,
    ROLLOUT_TICKS,
    compare_with_reference,
    compute_rollout_error,
)
from rulewright.signals._initial_states import islands, pulse
from rulewright.signals._model import serialize_student
from rulewright.signals._render import write_run
from rulewright.signals._stored_rule import serialize_medium
from rulewright.signals._student import Student, compute_rollout_jacobian, compute_update
from rulewright.signals.engine import Pair

METHODS = ("published", "through-time", "compensating")

# Training on single steps.
_DEFAULT_ADAM_STEPS = 300
_TRAINING_SAMPLE_COUNT = 1024
_HELD_OUT_SAMPLE_COUNT = 256
_LEARNING_RATE = 0.03  # The publication gives none. At 0.1, some seeds fall back to a linear rule.
_ADAM_BETAS = (0.95, 0.95)
_WARMUP_STEPS = 20
# The (state, mean) weights of the hidden units. From random weights, most runs stall near a linear rule.
_INITIAL_HIDDEN_WEIGHTS = ((0.3, 0), (0.7, 0), (1.2, 0), (2, 0), (0, 0.15), (0, 0.4), (0.3, 0.3), (0.3, -0.3))

# Training on rollouts.
_DEFAULT_ROLLOUT_STEPS = 8
_ISLAND_FIELDS_PER_STEP = 4
_ITERATIONS_PER_STEP = 8
_MIN_GRID_SIZE = 32
_LOSS_TICK_INTERVAL = 4


@final
@dataclass(frozen=True)
class TrainingResult(training.PickledByValue):
    """The result of `learn`.

    Attributes:
        student: The trained network.
        held_out_error: The root mean square error on held-out single steps of the reference rule.
        rollout_error: The mean absolute difference from the target field, over 40 ticks from held-out initial states.
        baseline_error: The `rollout_error` of the published student for "through-time", that of the reference rule
            under delay for "compensating", and None for "published".
        run: The state of the training run.
    """

    student: Student
    held_out_error: float
    rollout_error: float
    baseline_error: float | None
    run: training.RunResult

    def compare_with_reference(self) -> list[dict[str, float]]:
        """Evaluate the reference rule and the student on eight fixed inputs.

        Returns:
            A row per input, with the state "s", the neighbour mean "m", and the updates "reference" and "student".
        """
        return compare_with_reference(self.student.apply_to_arrays)


@convert_scalar_arguments
def learn(
    method: str = "published",
    medium: Medium | None = None,
    *,
    steps: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    out: PathLike | None = None,
    minutes: float | None = None,
    force: bool = False,
) -> TrainingResult:
    """Train a student to imitate the reference rule.

    Args:
        method: "published" fits single steps. "through-time" fine-tunes that student on the reference rule's
            rollouts in `medium`. "compensating" fine-tunes it to reproduce, under delay, the rollouts without delay.
        medium: The medium that the student runs in. Defaults to `Medium()`.
        steps: The number of training steps. Defaults to 300 for "published" and to 8 otherwise.
        seed: The seed of the training data.
        device: A PyTorch device name. It is validated, but 24 weights always train on the CPU, which is faster.
        out: The run directory. An unfinished run in it is resumed. If None, nothing is written.
        minutes: The time limit, or None for no limit.
        force: Whether to replace a run that `out` already holds.

    Returns:
        The student and its errors.
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, got {quote_truncated(method)}")
    options = training.RunOptions(seed, out, minutes, force)
    medium = medium or Medium()
    medium.validate_grid_size(*pulse().shape)  # The evaluation runs on the default grid.
    teacher_medium = replace(medium, delay=0) if method == "compensating" else medium

    training.choose_device(device, prefer_cpu=True)
    student = _create_student()
    inputs = _sample_rule_inputs(seed)
    training_inputs = inputs[:, :_TRAINING_SAMPLE_COUNT]
    held_out_inputs = inputs[:, _TRAINING_SAMPLE_COUNT:]

    if method == "published":
        baseline_error = None
        run = training.train(_SingleStepTask(student, medium, training_inputs, steps), options)
    else:
        pretraining_task = _SingleStepTask(student, medium, training_inputs, steps=None)
        training.train(pretraining_task, training.RunOptions(seed))
        baseline_rule = reference_rule if method == "compensating" else student.apply_to_arrays
        baseline_error = compute_rollout_error(baseline_rule, medium, teacher_medium)
        run = training.train(_RolloutTask(student, medium, teacher_medium, method, steps), options)

    return TrainingResult(
        student=student,
        held_out_error=_compute_single_step_loss(student, held_out_inputs).sqrt().item(),
        rollout_error=compute_rollout_error(student.apply_to_arrays, medium, teacher_medium),
        baseline_error=baseline_error,
        run=run,
    )


@torch.no_grad()
def _create_student() -> Student:
    with training.fork_seeded_rng(0):  # Leaves the global generator unchanged.
        student = Student()
    student.hidden_layer.weight.copy_(torch.tensor(_INITIAL_HIDDEN_WEIGHTS))
    student.output_layer.weight.zero_()
    return student


def _sample_rule_inputs(seed: int) -> Tensor:
    """Return states and neighbour means (2, sample_count), uniform in [-1, 1]."""
    generator = torch.Generator().manual_seed(seed)
    return 2 * torch.rand(2, _TRAINING_SAMPLE_COUNT + _HELD_OUT_SAMPLE_COUNT, generator=generator) - 1


def _compute_single_step_loss(student: Student, inputs: Tensor) -> Tensor:
    """Return the mean squared difference from the reference rule on `inputs` (2, sample_count)."""
    states, means = inputs
    errors: Tensor = student(states, means) - reference_rule(states, means)
    return errors.square().mean()


class _DistillationTask(training.Task, ABC):
    """The settings, model file and preview that all methods share."""

    def __init__(self, student: Student, medium: Medium, method: str, steps: int) -> None:
        self.student = student
        self.medium = medium
        self.steps = steps
        self.checkpoint_every = max(1, steps // 3)
        self.settings = {"method": method, "steps": steps, **serialize_medium(medium)}
        self.parts = {"student": student}

    def to_model_file(self) -> ModelFile:
        return serialize_student(self.student, self.medium)

    def write_preview(self, path: Path) -> None:
        write_run(path, Pair(pulse(), self.medium, self.student.apply_to_arrays), ROLLOUT_TICKS)


@final
class _SingleStepTask(_DistillationTask):
    """The published method: full-batch Adam on random inputs of the rule."""

    def __init__(self, student: Student, medium: Medium, inputs: Tensor, steps: int | None) -> None:
        super().__init__(student, medium, "published", _DEFAULT_ADAM_STEPS if steps is None else steps)
        self._inputs = inputs
        schedule = training.make_warmup_stable_decay_schedule(_LEARNING_RATE, self.steps, _WARMUP_STEPS)
        self._optimizer = training.ScheduledOptimizer(
            torch.optim.Adam(student.parameters(), betas=_ADAM_BETAS), schedule
        )
        self.parts = {"student": student, "optimiser": self._optimizer}

    def run_step(self, step: int, generator: torch.Generator) -> training.Metrics:
        loss = _compute_single_step_loss(self.student, self._inputs)
        self._optimizer.step(loss, step)
        return {"loss": loss.item()}


@final
class _RolloutTask(_DistillationTask):
    """Gauss-Newton on rollouts from new initial states at each step. Gradient descent converges too slowly here."""

    def __init__(
        self, student: Student, medium: Medium, teacher_medium: Medium, method: str, steps: int | None
    ) -> None:
        super().__init__(student, medium, method, _DEFAULT_ROLLOUT_STEPS if steps is None else steps)
        self._teacher_medium = teacher_medium
        self._grid_size = max(_MIN_GRID_SIZE, 2 * medium.radius + 1)

    @torch.no_grad()
    def run_step(self, step: int, generator: torch.Generator) -> training.Metrics:
        initial_states = self._sample_initial_states(step, generator)
        teacher_fields = roll_out(initial_states, ROLLOUT_TICKS, self._teacher_medium)
        targets = torch.stack(teacher_fields[::_LOSS_TICK_INTERVAL])

        def compute_residuals(weights: Tensor) -> Tensor:
            fields = roll_out(initial_states, ROLLOUT_TICKS, self.medium, partial(compute_update, weights))
            return (torch.stack(fields[::_LOSS_TICK_INTERVAL]) - targets).flatten()

        def compute_jacobian(weights: Tensor) -> Tensor:
            jacobians = compute_rollout_jacobian(weights, initial_states, ROLLOUT_TICKS, self.medium)
            return torch.stack(jacobians[::_LOSS_TICK_INTERVAL], dim=1).flatten(1).T  # (residual_count, 24)

        weights = parameters_to_vector(self.student.parameters())
        iterates = training.iterate_gauss_newton(weights, compute_residuals, compute_jacobian)
        for improved_weights in islice(iterates, _ITERATIONS_PER_STEP):
            weights = improved_weights
        vector_to_parameters(weights, self.student.parameters())
        return {"loss": compute_residuals(weights).square().mean().item()}

    def _sample_initial_states(self, step: int, generator: torch.Generator) -> Tensor:
        """Return a pulse and several island fields, stacked to (field_count, grid_size, grid_size)."""
        seeds = torch.randint(HELD_OUT_SEED_COUNT, 2**31, (_ISLAND_FIELDS_PER_STEP,), generator=generator).tolist()
        pulse_radius = 2 + 2 * (step % 3)  # Odd radii are held out.
        fields = [pulse(self._grid_size, pulse_radius)]
        fields += [islands(self._grid_size, seed) for seed in seeds]
        return torch.tensor(np.stack(fields))
