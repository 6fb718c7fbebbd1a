"""The `rulewright precompile` command."""

import click
lazy import torch

from rulewright import bits, life, progress, ring, signals


@click.command("precompile")
def precompile_kernels() -> None:
    """Compile and cache all CPU kernels. Otherwise each part spends several seconds on this at its first run."""
    # A kernel is compiled at its first call, so each of these runs a minimal job.
    jobs = [_compile_life_kernels, _compile_signals_kernels, _compile_neural_kernels, bits.precompile_search]
    for run_job in progress.track_progress(jobs, "compiling"):
        run_job()


def _compile_life_kernels() -> None:
    r_pentomino = life.parse("b2o$2o$bo!")
    life.to_rle(life.run(r_pentomino, 100))
    for rule in ("LifeHistory:T64,64", "Bugs"):  # one for each of the other engines
        life.run(r_pentomino, 1, rule)
    life.precompile_hashlife()


def _compile_signals_kernels() -> None:
    signals.Pair(signals.pulse()).advance(1)
    signals.fit(signals.roll_out(signals.islands(), 12, signals.Medium(radius=1, delay=0)), most_radius=2, most_delay=1)


def _compile_neural_kernels() -> None:
    automaton = ring.load("ring-mnist").automaton  # `grow` uses the same kernels.
    for low_precision in (False, True):
        state = torch.rand(1, 8, 8, automaton.config.channels)
        automaton(state, 2, low_precision=low_precision).sum().backward()
