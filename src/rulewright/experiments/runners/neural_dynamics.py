"""The experiment on learning dynamics. Every system trains with the default settings, up to `steps`."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from rulewright import neural
from rulewright.experiments.runners.dynamics_systems import simulate_system


def score_systems(
    output_directory: Path,
    systems: list[str],
    side: int,
    frame_count: int,
    steps: int,
    horizon: int,
    long_frame_count: int,
    seed: int,
    start_count: int,
) -> dict[str, Any]:
    """Train on one trajectory of each system, and forecast from `start_count` other initial states."""
    rows = []
    for name in systems:
        frames = simulate_system(name, seed, frame_count, side)
        start_time = time.process_time()
        result = neural.learn_dynamics(frames, steps=steps, out=output_directory / name, force=True)
        cpu_seconds = time.process_time() - start_time

        model = result.forecaster
        history = model.format.history
        trajectories = [
            simulate_system(name, seed + 1 + index, history + horizon, side) for index in range(start_count)
        ]
        skills = [neural.score_forecast(model, trajectory).skill for trajectory in trajectories]
        long_rollout = model.predict(trajectories[0][:history], long_frame_count)
        spans = np.ptp(long_rollout, axis=(0, 1, 2)) / np.ptp(frames, axis=(0, 1, 2))
        rows.append(
            {
                "system": name,
                "median skill": float(np.median(skills)),
                "lowest skill": min(skills),
                "long rollout's range / data's": float(spans.max()),
                "steps": result.run.step,
                "CPU seconds": round(cpu_seconds),
            }
        )
    return {"summary": rows}
