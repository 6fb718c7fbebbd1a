"""Training an automaton to segment images."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import final

from rulewright import training
from rulewright.errors import InputError, add_error_location, validate_integer
from rulewright.io.files import PathLike
from rulewright.io.inputs import track_input_files
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.neural.segmentation._data import SegmentationData, Source
from rulewright.neural.segmentation._evaluate import DiceScore
from rulewright.neural.segmentation._pairing import pair_files
from rulewright.neural.segmentation._segmenter import Segmenter
from rulewright.neural.segmentation._task import SegmentationTask

_DEFAULT_STEPS = 2000
_CPU_BATCH_SIZE = 4
_GPU_BATCH_SIZE = 32


@final
@dataclass(frozen=True)
class SegmentationResult:
    """The result of `learn_segmentation`.

    Attributes:
        segmenter: The trained model.
        score: Its Dice score on the withheld images.
        baseline: That of a U-Net of about the same size, trained on the same batches.
        withheld_count: The number of withheld images.
        run: The run's step count, metrics and model file.
    """

    segmenter: Segmenter
    score: DiceScore
    baseline: DiceScore
    withheld_count: int
    run: training.RunResult


@convert_scalar_arguments
@track_input_files()
def learn_segmentation(
    images: PathLike | Sequence[Source],
    masks: PathLike | Sequence[Source] | None = None,
    *,
    downscale: int | None = None,
    binary: bool = False,
    steps: int | None = None,
    batch: int | None = None,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    minutes: float | None = None,
    force: bool = False,
) -> SegmentationResult:
    """Train an automaton that labels each pixel. A fifth of the images, and at most 100, are withheld.

    Args:
        images: A directory of images, or a sequence of files or arrays (height, width[, channels]) of any sizes.
            Without `masks`, a directory with the subdirectories "images" and "masks".
        masks: A directory with a mask of the same name for each image, or a sequence in the order of `images`. Each
            value or colour is a class, and the smallest is the background.
        downscale: The number of pixels along the side of a cell, from 1 to 64. The automaton sees 12 cells in each
            direction. By default it is chosen from the thickness of the masks' regions.
        binary: Whether all mask values above 0 are one class, as when they number objects.
        steps: The number of optimizer steps. The default is 2,000.
        batch: The number of crops per step, in each process. The default is 4 on a CPU and 32 on a GPU.
        seed: The seed of the initial weights and of all sampling.
        device: A PyTorch device name, or "auto".
        out: The run directory. An unfinished run in it is resumed. If None, nothing is written.
        minutes: The time limit of this call, or None for no limit.
        force: Whether to replace an existing run in `out`.

    Returns:
        The model, its withheld score beside the baseline's, and the record of the run.
    """
    run_options = training.RunOptions(seed, out, minutes, force)
    if steps is None:
        steps = _DEFAULT_STEPS
    validate_integer("steps", steps, 1)
    torch_device = training.choose_device(device)
    if batch is None:
        batch = training.choose_batch_size(run_options, torch_device, _CPU_BATCH_SIZE, _GPU_BATCH_SIZE)
    batch_size = training.get_global_batch_size(batch)
    with add_error_location(images if isinstance(images, str | os.PathLike) else None):
        data = SegmentationData(_pair_sources(images, masks), downscale, binary)
    task = SegmentationTask(data, steps, batch_size, seed, torch_device)
    run = training.train(task, run_options)
    return SegmentationResult(Segmenter(run.model), *task.score_models(), len(data.withheld_samples), run)


def _pair_sources(
    images: PathLike | Sequence[Source], masks: PathLike | Sequence[Source] | None
) -> Sequence[tuple[Source, Source]]:
    if isinstance(images, str | os.PathLike):
        if masks is None or isinstance(masks, str | os.PathLike):
            return pair_files(images, masks)
    elif not (masks is None or isinstance(masks, str | os.PathLike)) and len(images) == len(masks):
        return list(zip(images, masks, strict=True))
    raise InputError("images and masks must both be directories, or be sequences of the same length")
