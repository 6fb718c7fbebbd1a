"""The Triton engine beside PyTorch on a GPU. Every contender's whole rollout is captured as one CUDA graph."""

import gc
import statistics
import time
from itertools import product
from pathlib import Path
from typing import Any

import torch

from rulewright.errors import InputError
from rulewright.experiments.baselines.neural import (
    FUSED_CONTENDERS,
    FUSED_FLOAT32,
    Rollout,
    build_torch_rollout,
    make_initial_state,
)
from rulewright.progress import track_progress

_Result = dict[str, Any]

_REPEAT_COUNT = 7


def time_gpu_rollouts(
    _output_directory: Path,
    batch_sizes: list[int],
    size: int,
    steps: int,
    float32_baselines: list[str],
    bf16_baselines: list[str],
) -> _Result:
    """Measure median milliseconds and peak memory. `×` is the ratio to the best baseline of the same precision."""
    if not torch.cuda.is_available():
        raise InputError("this benchmark needs a CUDA device, and PyTorch finds none")
    cases = list(product(batch_sizes, (*FUSED_CONTENDERS, *float32_baselines, *bf16_baselines)))
    results = {case: _measure_contender(*case, size, steps) for case in track_progress(cases, "rollouts")}

    summary = []
    for batch_size, contender in product(batch_sizes, FUSED_CONTENDERS):
        baseline_names = float32_baselines if contender == FUSED_FLOAT32 else bf16_baselines
        row: _Result = {"case": f"{contender}, batch {batch_size}"}
        for measure, value in results[batch_size, contender].items():
            row[measure] = value
            row[f"{measure} ×"] = min(results[batch_size, name][measure] for name in baseline_names) / value
        summary.append(row)
    rows = [{"batch": batch_size, "contender": name, **result} for (batch_size, name), result in results.items()]
    return {"gpu": torch.cuda.get_device_name(), "torch": torch.__version__, "summary": summary, "rows": rows}


def _measure_contender(batch_size: int, contender: str, size: int, steps: int) -> dict[str, float]:
    torch.compiler.reset()  # PyTorch stops compiling a function after a few variants.
    gc.collect()
    run_rollout = build_torch_rollout(contender, make_initial_state("noise", batch_size, size), "cuda")
    forward_milliseconds, _ = _measure_graph(run_rollout, steps, backpropagate=False)
    training_milliseconds, megabytes = _measure_graph(run_rollout, steps, backpropagate=True)
    return {"forward ms": forward_milliseconds, "training ms": training_milliseconds, "MB": megabytes}


def _measure_graph(run_rollout: Rollout, steps: int, backpropagate: bool) -> tuple[float, float]:
    """Return the median milliseconds of a replay, and the peak megabytes that the rollout allocates."""
    # The warmup compiles, and creates the libraries' workspaces for this stream.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        run_rollout(2, backpropagate)
    torch.cuda.reset_peak_memory_stats()
    initial_bytes = torch.cuda.memory_allocated()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        run_rollout(steps, backpropagate)
    megabytes = (torch.cuda.max_memory_allocated() - initial_bytes) / 2**20

    durations = []
    for _ in range(_REPEAT_COUNT):
        torch.cuda.synchronize()
        start_time = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        durations.append(time.perf_counter() - start_time)
    return 1000 * statistics.median(durations), megabytes
