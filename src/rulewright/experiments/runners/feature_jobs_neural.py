"""The feature benchmark's workloads for `ring`, `grow` and `neural`."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_digits, load_sample_image

from rulewright import grow, neural, ring, training
from rulewright.experiments.runners.dynamics_systems import simulate_system
from rulewright.experiments.runners.feature_jobs import INPUT_SEED, Baseline, Job, JobBuilder, skip_large_input

_RING_MODEL = "ring-mnist"


def _write_digit_images(directory: Path, image_count: int) -> list[Path]:
    """Write scikit-learn's handwritten digits as 200 × 200 dark-on-light images, at `digits/LABEL/INDEX.png`."""
    digits = load_digits()
    paths = []
    for index in range(image_count):
        path = directory / f"digits/{digits.target[index]}/{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = (255 - 15 * digits.images[index]).astype(np.uint8)
        Image.fromarray(pixels).resize((200, 200)).save(path)
        paths.append(path)
    return paths


def _load_eager_classifier() -> ring.Classifier:
    classifier = ring.load(_RING_MODEL)
    classifier.engine = "plain"
    return classifier


def _make_eager_baseline(function: Callable[[], object]) -> Baseline:
    """Run `function`, which must select the reference engine, under bf16 autocast if the CPU supports that."""

    def run_with_autocast() -> object:
        with training.autocast_bf16(torch.device("cpu")):
            return function()

    return Baseline("eager PyTorch", run_with_autocast)


def _build_ring_classify_job(directory: Path, is_large: bool) -> Job:
    paths = _write_digit_images(directory, 10 if is_large else 1)
    relative_paths = " ".join(str(path.relative_to(directory)) for path in paths)
    return Job(
        input_description=f"{len(paths)} of 200²",
        command=f"ring classify {relative_paths}",
        run_library=partial(ring.classify, ring.load(_RING_MODEL), paths),
        baseline=_make_eager_baseline(partial(ring.classify, _load_eager_classifier(), paths)),
    )


def _build_ring_eval_job(directory: Path, is_large: bool) -> Job:
    image_count = 300 if is_large else 30
    _write_digit_images(directory, image_count)

    def evaluate_directory(classifier: ring.Classifier, low_precision: bool = False) -> object:
        dataset = ring.read_data(directory / "digits", classifier.preprocessor)
        return ring.evaluate(classifier, dataset.get_evaluation_set(), low_precision=low_precision)

    # With `low_precision`, the baseline does not pay for a second pass over ambiguous images.
    evaluate_eagerly = partial(evaluate_directory, _load_eager_classifier(), low_precision=True)
    return Job(
        input_description=f"{image_count:,} files",
        command="ring eval digits",
        run_library=partial(evaluate_directory, ring.load(_RING_MODEL)),
        baseline=None if is_large else _make_eager_baseline(evaluate_eagerly),
    )


def _build_ring_train_job(directory: Path, is_large: bool) -> Job:
    image_count = 1500 if is_large else 150
    _write_digit_images(directory, image_count)
    train_classifier = partial(ring.learn, directory / "digits", ring.Recipe(steps=10))
    return Job(
        input_description=f"{image_count:,} files, 10 steps",
        command="ring train digits --steps 10 --out run --force",
        run_library=train_classifier,
        baseline=None if is_large else _make_eager_baseline(partial(train_classifier, engine="plain")),
    )


def _build_grow_job(directory: Path, is_large: bool) -> Job:
    size = 128 if is_large else 40
    step_count = 4 if is_large else 40
    path = directory / "flower.jpg"
    Image.fromarray(load_sample_image("flower.jpg")).save(path)
    return Job(
        input_description=f"{size} cells, {step_count} steps",
        command=f"grow flower.jpg --size {size} --steps {step_count} --out run --force",
        run_library=partial(grow.learn, path, size=size, steps=step_count),
    )


def _write_field_frames(directory: Path, side: int) -> Path:
    path = directory / "frames.npy"
    np.save(path, simulate_system("advection", INPUT_SEED, 30, side))
    return path


def _build_dynamics_train_job(directory: Path, is_large: bool) -> Job | None:
    if is_large:
        return None  # Training reads patches of a fixed size.
    return Job(
        input_description="30 frames of 64², 3 steps",
        command="neural train frames.npy --steps 3 --out run --force",
        run_library=partial(neural.learn_dynamics, _write_field_frames(directory, 64), steps=3),
        exit_status=None,
    )


def _build_forecast_job(directory: Path, is_large: bool) -> Job:
    side = 200 if is_large else 64
    neural.learn_dynamics(_write_field_frames(directory, 32), steps=2, out=directory / "run")
    path = _write_field_frames(directory, side)
    return Job(
        input_description=f"100 frames of {side}²",
        command="neural run frames.npy --model run --frames 100 --out forecast.npy --force",
        run_library=partial(
            neural.run_on_files, directory / "run", path, directory / "forecast.npy", frame_count=100, force=True
        ),
        exit_status=None,
    )


def _build_segmentation_job(directory: Path, is_large: bool) -> Job | None:
    if is_large:
        return None  # Training reads crops of a fixed size.
    paths = _write_digit_images(directory, 10)
    for name in ("images", "masks"):
        (directory / "data" / name).mkdir(parents=True)
    for path in paths:
        shutil.copy(path, directory / "data/images")
        Image.fromarray(np.asarray(Image.open(path)) < 128).save(directory / "data/masks" / path.name)
    return Job(
        input_description=f"{len(paths)} of 200², 10 steps",
        command="neural train data --steps 10 --out run --force",
        run_library=partial(neural.learn_segmentation, directory / "data", steps=10),
        exit_status=None,
    )


def _build_export_job() -> Job:
    """There is no library call, since `experiments` must not import `studio`."""
    return Job(input_description="a grow model", command="export grow-ladybird --html page.html --force")


NEURAL_JOB_BUILDERS: dict[str, JobBuilder] = {
    "ring classify": _build_ring_classify_job,
    "ring eval": _build_ring_eval_job,
    "ring train": _build_ring_train_job,
    "grow": _build_grow_job,
    "neural train, dynamics": _build_dynamics_train_job,
    "neural train, masks": _build_segmentation_job,
    "neural run": _build_forecast_job,
    "export": skip_large_input(_build_export_job),
}
