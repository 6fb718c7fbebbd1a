"""The feature benchmark's workloads for `life` and `signals`."""

import subprocess
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from rulewright import life, signals
from rulewright.experiments.baselines import golly, sklearn_mlp
from rulewright.experiments.baselines.signals import simulate_with_fft
from rulewright.experiments.runners import life_recording_rendering as rendering
from rulewright.experiments.runners.feature_jobs import (
    INPUT_SEED,
    Baseline,
    Job,
    JobBuilder,
    create_rng,
    skip_large_input,
)

_LIFE_RULE = "B368/S238"


def _build_life_run_job(directory: Path, is_large: bool) -> Job:
    size = 1620 if is_large else 512
    path = directory / "soup.rle"
    cells = life.make_soup(create_rng(), (size, size))
    life.write(path, life.Pattern.from_array(cells, life.Rule.parse(_LIFE_RULE)))
    golly_arguments = ["bgolly", "-q", "-q", "-i", "2000", "-m", "2000", str(path)]
    run_golly = partial(subprocess.run, golly_arguments, capture_output=True)
    return Job(
        input_description=f"{size}², 2,000 generations",
        command="life run soup.rle -g 2000",
        run_library=lambda: life.run(life.read(path), 2000),
        baseline=Baseline("bgolly", run_golly, is_subprocess=True) if golly.is_available() else None,
    )


def _build_long_run_job(directory: Path, is_large: bool) -> Job:
    size = 100 if is_large else 32
    path = directory / "soup.rle"
    life.write(path, life.Pattern.from_array(life.make_soup(create_rng(), (size, size))))
    generation_count = 2**30
    golly_arguments = ["bgolly", "-q", "-q", "-a", "HashLife", "-i", str(generation_count), "-m", str(generation_count)]
    run_golly = partial(subprocess.run, [*golly_arguments, str(path)], capture_output=True)
    return Job(
        input_description=f"{size}², 2³⁰ generations",
        command=f"life run soup.rle -g {generation_count}",
        run_library=lambda: life.Universe(life.read(path)).advance(generation_count),
        baseline=Baseline("bgolly", run_golly, is_subprocess=True) if golly.is_available() else None,
    )


def _build_life_learn_job() -> Job:
    run_baseline = partial(sklearn_mlp.fit_until_exact, _LIFE_RULE, ThreadpoolController())
    return Job(
        input_description="512 neighbourhoods",
        command=f"life learn {_LIFE_RULE} --out run --force",
        run_library=lambda: life.learn(_LIFE_RULE),
        baseline=Baseline("scikit-learn, L-BFGS", run_baseline),
    )


def _build_life_prove_job() -> Job:
    return Job(
        input_description="512 neighbourhoods",
        command="life prove life-bert",
        run_library=lambda: life.prove("life-bert"),
    )


def _build_life_infer_job(directory: Path, is_large: bool) -> Job:
    frame_count = 100 if is_large else 10
    frames = life.soup_frames(create_rng(), _LIFE_RULE, frame_count, 256)
    np.save(directory / "frames.npy", frames)
    return Job(
        input_description=f"{len(frames)} frames of 256²",
        command="life infer frames.npy",
        run_library=lambda: life.infer(frames),
    )


def _build_noisy_infer_job(directory: Path, is_large: bool) -> Job:
    rng = create_rng()
    exact_frames = life.soup_frames(rng, _LIFE_RULE, 100 if is_large else 10, 256)
    frames = exact_frames ^ life.make_soup(rng, exact_frames.shape, density=0.01)
    np.save(directory / "frames.npy", frames)
    return Job(
        input_description=f"{len(frames)} frames of 256², 1% flipped",
        command="life infer frames.npy",
        run_library=lambda: life.infer(frames),
        exit_status=1,
    )


def _build_recording_infer_job(directory: Path, is_large: bool) -> Job:
    rng = create_rng()
    frames = life.soup_frames(rng, _LIFE_RULE, 100 if is_large else 10, 64)
    images = rendering.render_screen(rng, frames, np.array([(20, 24, 40), (240, 200, 60)], np.uint8))
    path = rendering.save_recording(rng, images, directory / "recording", "gif")
    return Job(
        input_description=f"{len(frames)} frames of 64² cells",
        command=f"life infer {path.name} --alive light",
        run_library=lambda: life.infer(path, alive="light"),
    )


def _build_life_compare_job(_directory: Path, is_large: bool) -> Job:
    size = 256 if is_large else 64
    return Job(
        input_description=f"{size}²",
        command=f"life compare --size {size}",
        run_library=lambda: life.compare(size=size),
    )


def _build_signals_run_job(_directory: Path, is_large: bool) -> Job:
    size = 640 if is_large else 200
    radius = 5
    tick_count = 500
    initial_state = signals.islands(size)

    def run_baseline() -> None:
        # The job runs a delayed and an instant field. With FFTs, the instant one costs no more than one of radius 1.
        for field_radius in (radius, 1):
            states = simulate_with_fft(initial_state, field_radius)
            next(islice(states, tick_count - 1, None))

    return Job(
        input_description=f"{size}², radius {radius}, {tick_count} ticks",
        command=f"signals run --start islands --size {size} --radius {radius} --ticks {tick_count}",
        run_library=lambda: signals.Pair(initial_state, signals.Medium(radius)).advance(tick_count),
        baseline=Baseline("FFT in PyTorch", run_baseline),
    )


def _build_signals_train_job(_directory: Path, is_large: bool) -> Job:
    method = "through-time" if is_large else "published"
    return Job(
        input_description=method,
        command=f"signals train --method {method}",
        run_library=lambda: signals.learn(method),
    )


def _build_signals_fit_job(directory: Path, is_large: bool) -> Job:
    size = 200 if is_large else 64
    initial_state = signals.islands(size, seed=INPUT_SEED)
    exact_frames = np.array(signals.roll_out(initial_state, 59, signals.Medium(radius=4, delay=1)))
    noisy_frames = exact_frames + create_rng().normal(0, 0.01, exact_frames.shape)
    np.save(directory / "field.npy", noisy_frames)
    return Job(
        input_description=f"60 frames of {size}²",
        command="signals fit field.npy",
        run_library=lambda: signals.fit(noisy_frames),
    )


def _build_signals_sweep_job() -> Job:
    return Job(input_description="30 settings", command="signals sweep --force", run_library=signals.sweep)


AUTOMATA_JOB_BUILDERS: dict[str, JobBuilder] = {
    "life run": _build_life_run_job,
    "life run, long": _build_long_run_job,
    "life learn": skip_large_input(_build_life_learn_job),
    "life prove": skip_large_input(_build_life_prove_job),
    "life infer": _build_life_infer_job,
    "life infer, noisy": _build_noisy_infer_job,
    "life infer, a GIF": _build_recording_infer_job,
    "life compare": _build_life_compare_job,
    "signals run": _build_signals_run_job,
    "signals train": _build_signals_train_job,
    "signals fit": _build_signals_fit_job,
    "signals sweep": skip_large_input(_build_signals_sweep_job),
}
