"""Experiments on inferring rules from rendered recordings."""

import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rulewright import life
from rulewright.errors import InputError
from rulewright.experiments.runners.life_recording_automata import (
    Automaton,
    Cells,
    make_elementary_automaton,
    sample_automaton,
    sample_start,
    simulate_frames,
)
from rulewright.experiments.runners.life_recording_rendering import (
    Colours,
    render_plot,
    render_screen,
    sample_colours,
    save_recording,
)
from rulewright.progress import track_progress

type _Record = dict[str, Any]

_KINDS = (
    *("Life", "sparse Life", "sparse Life", "counting", "counting", "Hensel", "Generations"),
    *("WireWorld", "cyclic", "table", "Larger than Life", "elementary"),
)
_TIMINGS = ("regular", "regular", "duplicates", "restart", "jump", "dropped frames")
_COUNTING_TIMINGS = (*_TIMINGS, "two generations", "three generations", "probabilistic")
_CONTAINERS = ("gif", "gif", "gif", "png", "jpg", "mp4", "mp4", "webm")
_RENDERERS = {"plot": render_plot, "screen": render_screen}
_MIN_CHANGE_COUNT = 4


class Case(NamedTuple):
    """A random recording before it is rendered."""

    labels: dict[str, str]  # the kind of rule, the timing, the style and the container
    automaton: Automaton
    frames: Cells  # (time, height, width)
    colours: Colours


def sample_case(seed: int) -> Case:
    """Sample a rule and its frames. A run that dies or freezes in its first half is drawn again."""
    rng = np.random.default_rng(seed)
    kind = _KINDS[seed % len(_KINDS)]
    timings = _COUNTING_TIMINGS if kind in ("Life", "sparse Life", "counting", "Generations") else _TIMINGS
    labels = {
        "kind": kind,
        "timing": "regular" if kind == "elementary" else str(rng.choice(timings)),
        "style": str(rng.choice(list(_RENDERERS))),
        "container": str(rng.choice(("png", "jpg", "gif") if kind == "elementary" else _CONTAINERS)),
    }
    while True:
        automaton = sample_automaton(rng, kind)
        height = int(rng.integers(24, 101))
        width = max(42, int(height * rng.uniform(1, 1.4)))
        start = sample_start(rng, kind, automaton.state_count, (1 if kind == "elementary" else height, width))
        frame_count = height if kind == "elementary" else int(rng.integers(16, 31))
        frames = simulate_frames(rng, automaton, start, frame_count, labels["timing"])
        middle_frame = frames[frame_count // 2]
        if (automaton.advance_cells(middle_frame) != middle_frame).sum() >= _MIN_CHANGE_COUNT:
            return Case(labels, automaton, frames, sample_colours(rng, automaton.state_count))


def render_case(case: Case, seed: int, directory: Path) -> Path:
    """Write the recording of `case` in `directory`, and return its path."""
    rng = np.random.default_rng([seed, 1])
    frames = case.frames.swapaxes(0, 1) if case.labels["kind"] == "elementary" else case.frames
    images = _RENDERERS[case.labels["style"]](rng, frames, case.colours)
    return save_recording(rng, images, directory / str(seed), case.labels["container"])


def score_case(case: Case, path: Path) -> _Record:
    """Infer the rule of a recording, and compare it with the true automaton.

    It is `correct` if it agrees on every neighbourhood in the recording. It is `wrong_with_exit_0` if it is reported
    as conclusive, and disagrees there or on random cells.
    """
    try:
        inference = life.infer(path)
    except InputError as error:
        return {"correct": False, "conclusive": False, "wrong_with_exit_0": False, "result": error.cause}
    is_correct = _agrees_on_frames(case, inference, case.frames[:-1])
    rng = np.random.default_rng(0)
    state_weights = rng.dirichlet(np.ones(case.automaton.state_count), size=16)
    soups = [rng.choice(len(weights), case.frames.shape[1:], p=weights) for weights in state_weights]
    is_equal = is_correct and _agrees_on_frames(case, inference, np.array(soups, np.uint8))
    return {
        "correct": is_correct,
        "conclusive": inference.is_conclusive,
        "wrong_with_exit_0": inference.is_conclusive and not is_equal,
        "result": str(inference.rule)[:60],
    }


def _agrees_on_frames(case: Case, inference: life.Inference, frames: Cells) -> bool:
    """Compare the two rules on `frames`. More than two states are matched by colour; two must have their meanings."""
    if inference.states != case.automaton.state_count:
        return False
    distances = np.linalg.norm(case.colours[:, None] - np.array(inference.recording.colours), axis=2)
    inferred_states = (distances.argmin(axis=1) if inference.states > 2 else np.arange(2)).astype(np.uint8)
    if case.labels["kind"] == "elementary":
        match = re.fullmatch(r"W(\d+)", str(inference.rule))
        predicted = make_elementary_automaton(int(match[1])).advance_cells(frames) if match else None
    else:
        predicted = (
            life.step(inferred_states[frames], inference.rule) if isinstance(inference.rule, life.Rule) else None
        )
    expected = np.stack([case.automaton.advance_cells(cells) for cells in frames])
    return predicted is not None and np.array_equal(predicted, inferred_states[expected])


def score_recordings(_output_directory: Path, first_seed: int, case_count: int) -> _Record:
    """Render and score `case_count` recordings, one for each seed from `first_seed`."""
    rows = []
    for seed in track_progress(range(first_seed, first_seed + case_count), "recordings"):
        case = sample_case(seed)
        with tempfile.TemporaryDirectory() as directory:
            score = score_case(case, render_case(case, seed, Path(directory)))
        rows.append({"seed": seed, **case.labels, "rule": case.automaton.description, **score})

    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for label in (None, "kind", "timing", "style", "container"):
        for row in rows:
            counter = counts["all" if label is None else f"{label}: {row[label]}"]
            counter.update(
                recordings=1, **{key: int(row[key]) for key in ("correct", "conclusive", "wrong_with_exit_0")}
            )
    summary = [{"subset": subset, **counter} for subset, counter in counts.items()]
    return {"summary": summary, "misses": [row for row in rows if not row["correct"] or row["wrong_with_exit_0"]]}


def benchmark_recordings(_output_directory: Path, containers: list[str], video_frame_counts: list[int]) -> _Record:
    """Time 100 plots of 640 × 480 pixels in each container, and measure the memory for videos of several lengths."""
    rng = np.random.default_rng(0)
    frames = life.soup_frames(rng, "B3/S23", 100, 75)
    images = list(render_plot(rng, frames, sample_colours(rng, 2)))
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for container in track_progress(containers, "containers"):
            path = save_recording(rng, images, Path(directory, container), container)
            rows.append({"input": f"100 frames, {container}", **_time_inference(path)})
        for frame_count in track_progress(video_frame_counts, "videos"):
            thumbnails = [image.resize((320, 240)) for image in images]
            looped_images = (thumbnails[index % len(images)] for index in range(frame_count))
            path = save_recording(rng, looped_images, Path(directory, "long"), "mp4")
            rows.append({"input": f"{frame_count} frames of 320 × 240, mp4", **_measure_memory(path)})
    return {"summary": rows}


def _time_inference(path: Path) -> _Record:
    life.infer(path)  # The first call imports the image libraries, which the command's time includes.
    start_time = time.perf_counter()
    inference = life.infer(path)
    library_end_time = time.perf_counter()
    subprocess.run([sys.executable, "-m", "rulewright", "life", "infer", path], capture_output=True, check=False)
    command_seconds = time.perf_counter() - library_end_time
    return {"rule": str(inference.rule), "library s": library_end_time - start_time, "command s": command_seconds}


def _measure_memory(path: Path) -> _Record:
    tracemalloc.start()
    try:
        inference = life.infer(path)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return {"rule": str(inference.rule), "peak allocated MB": peak_bytes / 2**20}
