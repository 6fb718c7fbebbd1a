"""Training an automaton to continue frames."""

import os
from dataclasses import dataclass
from typing import final

from numpy.typing import ArrayLike

from rulewright import training
from rulewright.errors import add_error_location, validate_integer
from rulewright.io.files import PathLike
from rulewright.io.frames import arrange_frames, read_frames
from rulewright.io.inputs import track_input_files
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.neural.dynamics._data import Trajectory
from rulewright.neural.dynamics._encoding import MAX_STEPS_PER_FRAME
from rulewright.neural.dynamics._evaluate import ForecastScore, find_divergence, score_forecast
from rulewright.neural.dynamics._forecaster import Forecaster
from rulewright.neural.dynamics._task import DynamicsTask

_DEFAULT_STEPS = 3000
_CPU_BATCH_SIZE = 2
_GPU_BATCH_SIZE = 16


@final
@dataclass(frozen=True)
class DynamicsResult:
    """The result of `learn_dynamics`.

    Attributes:
        forecaster: The trained model.
        score: Its error at the last withheld frame, from the last training frame, beside persistence's.
        divergence_frame: The frame at which a rollout of 500 frames left the range of the data, or None.
        run: The run's step count, metrics and model file.
    """

    forecaster: Forecaster
    score: ForecastScore
    divergence_frame: int | None
    run: training.RunResult


@convert_scalar_arguments
@track_input_files()
def learn_dynamics(
    frames: PathLike | ArrayLike,
    *,
    time_axis: int = 0,
    history: int | None = None,
    boundary: str | tuple[str, str] | None = None,
    steps_per_frame: int | None = None,
    steps: int | None = None,
    batch: int | None = None,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    minutes: float | None = None,
    force: bool = False,
) -> DynamicsResult:
    """Train an automaton that continues one trajectory. Its last fifth, and at most 20 frames, are withheld.

    Args:
        frames: An array (time, height, width[, channels]) in any units, or a file or directory of frames.
        time_axis: The axis of the array that is time.
        history: The number of frames that determine the next, 1 or 2. By default it is inferred.
        boundary: "periodic", "insulated", "mirrored", "fixed", "zero" or "open", or a pair of these for the row axis
            and the column axis. By default it is inferred.
        steps_per_frame: The number of automaton steps per frame, which limits how many cells a signal can travel, from
            1 to 64. The default is 8, or 16 if that fits much better.
        steps: The maximum number of training steps. The default is 3,000.
        batch: The number of patches per step, in each process. The default is 2 on a CPU and 16 on a GPU.
        seed: The seed of the initial weights and of all sampling.
        device: A PyTorch device name, or "auto".
        out: The run directory. An unfinished run in it is resumed. If None, nothing is written.
        minutes: The time limit of this call, or None for no limit.
        force: Whether to replace an existing run in `out`.

    Returns:
        The model, its withheld score and the record of the run.
    """
    run_options = training.RunOptions(seed, out, minutes, force)
    if steps is None:
        steps = _DEFAULT_STEPS
    validate_integer("steps", steps, 1)
    if steps_per_frame is not None:
        validate_integer("steps_per_frame", steps_per_frame, 1, MAX_STEPS_PER_FRAME)
    torch_device = training.choose_device(device)
    if batch is None:
        batch = training.choose_batch_size(run_options, torch_device, _CPU_BATCH_SIZE, _GPU_BATCH_SIZE)
    batch_size = training.get_global_batch_size(batch)

    boundaries = (boundary, boundary) if isinstance(boundary, str) else boundary
    if isinstance(frames, str | os.PathLike):
        with add_error_location(frames):
            trajectory = Trajectory(read_frames(frames, time_axis), history, boundaries)
    else:
        trajectory = Trajectory(arrange_frames(frames, time_axis), history, boundaries)

    run = training.train(DynamicsTask(trajectory, steps_per_frame, steps, batch_size, seed, torch_device), run_options)
    forecaster = Forecaster(run.model)
    scored_frames = trajectory.frames[len(trajectory.training_frames) - trajectory.format.history :]
    score = score_forecast(forecaster, scored_frames)
    return DynamicsResult(forecaster, score, find_divergence(forecaster, trajectory.frames), run)
