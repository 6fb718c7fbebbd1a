"""The experiment on learning segmentation: time to a Dice score, and memory on a large image."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from rulewright import neural, training
from rulewright.experiments._memory import read_peak_megabytes
from rulewright.experiments.baselines.nca_segmentation import ConventionalAutomaton, iterate_training

Images = NDArray[np.uint8]  # (count, side, side, 3)
Masks = NDArray[np.bool_]  # (count, side, side)
Curve = list[tuple[float, float]]  # CPU seconds of training, and the Dice score on the test images

_SCORE_INTERVAL = 25  # steps


def compare_with_baseline(
    output_directory: Path, image_count: int, side: int, steps: int, baseline_steps: int, large_side: int, seed: int
) -> dict[str, Any]:
    """Train both models on `image_count` generated images, and score them on a quarter as many others."""
    rng = np.random.default_rng(seed)
    training_set = draw_cell_images(rng, image_count, side)
    test_set = draw_cell_images(rng, image_count // 4, side)
    run_directory = output_directory / "run"
    result, curve = _train_segmenter(training_set, test_set, steps, run_directory)
    baseline_curve = _train_baseline(training_set, test_set, baseline_steps, seed)
    baseline_seconds, baseline_dice = max(baseline_curve, key=lambda point: point[1])
    return {
        "summary": {
            "Dice": curve[-1][1],
            "CPU seconds, with the U-Net": curve[-1][0],
            "withheld Dice": result.score.mean,
            "U-Net's withheld Dice": result.baseline.mean,
            "baseline's best Dice": baseline_dice,
            "baseline's CPU seconds": baseline_seconds,
            "CPU seconds to the baseline's Dice": next(
                (seconds for seconds, dice in curve if dice >= baseline_dice), None
            ),
            **_segment_large_image(run_directory, test_set[0][0], large_side),
        },
        "curve": curve,
        "baseline_curve": baseline_curve,
    }


def draw_cell_images(rng: np.random.Generator, count: int, side: int) -> tuple[Images, Masks]:
    """Draw round cells among fibres and rings of the same colour, with blur, uneven lighting and noise."""
    images = []
    masks = []
    for _ in range(count):
        mask = Image.new("L", (side, side))
        for x, y, width, height in rng.uniform((0, 0, 9, 9), (side - 9, side - 9, 18, 18), (side**2 // 1000, 4)):
            ImageDraw.Draw(mask).ellipse((x, y, x + width, y + height), 255)
        stain = mask.copy()
        for x, y, x_offset, y_offset in rng.uniform((0, 0, -30, -30), (side, side, 30, 30), (side**2 // 1000, 4)):
            ImageDraw.Draw(stain).line((x, y, x + x_offset, y + y_offset), 255, width=int(rng.integers(2, 5)))
            ImageDraw.Draw(stain).circle((y, x), rng.uniform(5, 9), outline=255, width=2)
        density = np.asarray(stain.filter(ImageFilter.GaussianBlur(0.8)))[..., None] / 255
        lighting = 1 + np.tensordot(rng.uniform(-0.25, 0.25, 2), np.indices((side, side)) / side, 1)[..., None]
        colours = lighting * (rng.normal((190, 160, 180), 12) - density * rng.normal((70, 80, 40), 10))
        images.append(rng.normal(colours, 20).clip(0, 255))
        masks.append(np.asarray(mask) > 0)
    return np.array(images, np.uint8), np.array(masks)


class _CurveRecorder:
    """Scores a model at intervals, and leaves the time of scoring out of the training time."""

    def __init__(self, masks: Masks) -> None:
        self.curve: Curve = []
        self._masks = masks
        self._start_time = time.process_time()

    def record_step(self, step: int, predict_masks: Callable[[], NDArray[Any]]) -> None:
        if step % _SCORE_INTERVAL:
            return
        seconds = time.process_time() - self._start_time
        predictions = predict_masks() > 0
        dice = 2 * np.sum(predictions & self._masks) / (predictions.sum() + self._masks.sum())
        self.curve.append((seconds, float(dice)))
        self._start_time = time.process_time() - seconds


def _train_segmenter(
    training_set: tuple[Images, Masks], test_set: tuple[Images, Masks], steps: int, run_directory: Path
) -> tuple[neural.SegmentationResult, Curve]:
    def record_step(task: training.Task, step: int, _metrics: training.Metrics) -> None:
        def predict_masks() -> NDArray[np.uint8]:
            segmenter = neural.Segmenter(task.to_model_file())
            return np.array([segmenter.predict(image) for image in test_set[0]])

        recorder.record_step(step, predict_masks)

    images, masks = training_set
    neural.learn_segmentation(list(images), list(masks), steps=1, device="cpu")  # Compiles the kernels.
    recorder = _CurveRecorder(test_set[1])
    with training.register_step_callback(record_step):
        result = neural.learn_segmentation(
            list(images), list(masks), steps=steps, device="cpu", out=run_directory, force=True
        )
    return result, recorder.curve


def _train_baseline(training_set: tuple[Images, Masks], test_set: tuple[Images, Masks], steps: int, seed: int) -> Curve:
    means = training_set[0].mean((0, 1, 2))
    deviations = training_set[0].std((0, 1, 2))
    images, test_images = (torch.tensor((pair[0] - means) / deviations).float() for pair in (training_set, test_set))
    model = ConventionalAutomaton(seed)
    torch.optim.Adam(model.parameters())  # The first optimizer imports PyTorch's compiler, which is not training time.
    recorder = _CurveRecorder(test_set[1])
    for step in iterate_training(model, images, torch.tensor(training_set[1]).float(), steps):
        with torch.no_grad():
            recorder.record_step(step, lambda: model(test_images).numpy())
    return recorder.curve


def _segment_large_image(run_directory: Path, tile: NDArray[np.uint8], side: int) -> dict[str, float]:
    """Run the command in a child process. Its peak memory is at least that of this process when it forks."""
    image_path = run_directory.with_name("large.png")
    repeat_count = side // len(tile)
    Image.fromarray(np.tile(tile, (repeat_count, repeat_count, 1))).save(image_path)
    arguments = ["neural", "run", image_path, "--model", run_directory, "--out", image_path.with_stem("large-mask")]
    start_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "rulewright", *map(str, arguments), "--force"], check=True, capture_output=True
    )
    return {
        "large image, CPU seconds": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(start_usage[:2]),
        "large image, peak MB": read_peak_megabytes(resource.RUSAGE_CHILDREN),
    }
