"""Training an automaton to grow an image."""

import os
from dataclasses import dataclass
from typing import final

from rulewright import training
from rulewright.grow._background import BackgroundMode
from rulewright.grow._evaluate import Score, score
from rulewright.grow._model import GrowingAutomaton, restore_model
from rulewright.grow._preprocessing import DEFAULT_SIZE, read_target_image
from rulewright.grow._task import GrowthTask
from rulewright.io.files import PathLike
from rulewright.io.inputs import record_input_file, track_input_files
from rulewright.io.pixels import ImageSource
from rulewright.io.scalars import convert_scalar_arguments

_DEFAULT_STEPS = 8000
_CPU_BATCH_SIZE = 4
_GPU_BATCH_SIZE = 16


@final
@dataclass(frozen=True)
class TrainingResult(training.PickledByValue):
    """The result of `learn`.

    Attributes:
        organism: The trained model, on the CPU.
        score: Its PSNR after growth, after 5,000 steps and after regeneration.
        run: The run's step count, metrics and model file.
    """

    organism: GrowingAutomaton
    score: Score
    run: training.RunResult


@convert_scalar_arguments
@track_input_files()
def learn(
    picture: ImageSource,
    *,
    size: int = DEFAULT_SIZE,
    background: BackgroundMode = "auto",
    steps: int | None = None,
    batch: int | None = None,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    minutes: float | None = None,
    force: bool = False,
) -> TrainingResult:
    """Train an automaton that grows an image from one cell and regenerates it after damage.

    Args:
        picture: The target: an image file, a Pillow image, or an array of shape (height, width) or
            (height, width, 3 or 4) with integers in [0, 255] or floats in [0, 1].
        size: The maximum length of the target's longer side, from 4 to 128 cells.
        background: Whether to "keep" or "remove" the corners' colour. "auto" removes it if it surrounds a subject.
        steps: The number of optimizer steps. The default is 8,000.
        batch: The number of rollouts per step, in each process. The default is 4 on a CPU and 16 on a GPU.
        seed: The seed of the initial weights and of all sampling.
        device: A PyTorch device name, or "auto".
        out: The run directory. An unfinished run in it is resumed. If None, nothing is written.
        minutes: The time limit of this call, or None for no limit.
        force: Whether to replace an existing run in `out`.

    Returns:
        The model, its score and the record of the run.
    """
    run_options = training.RunOptions(seed, out, minutes, force)
    if file_name := getattr(picture, "filename", None):  # Set by `PIL.Image.open`.
        record_input_file(os.fsdecode(file_name))
    image = read_target_image(picture, size, background)
    if steps is None:
        steps = _DEFAULT_STEPS
    torch_device = training.choose_device(device)
    if batch is None:
        batch = training.choose_batch_size(run_options, torch_device, _CPU_BATCH_SIZE, _GPU_BATCH_SIZE)
    with training.fork_seeded_rng(seed):
        model = GrowingAutomaton(image).to(torch_device)
    run = training.train(GrowthTask(model, steps, training.get_global_batch_size(batch)), run_options)
    final_score = score(model, seed)
    return TrainingResult(restore_model(run.model), final_score, run)
