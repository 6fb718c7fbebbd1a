"""Comparing the accuracy and speed of networks with a lookup table and the compiled engine, on the same grids."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.io.files import PathLike
from rulewright.io.model_file import list_offline_models
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.life._evaluate import prove
from rulewright.life._grid import Grid
from rulewright.life._model import choose_network_device, load
from rulewright.life._neighbourhoods import NEIGHBOURHOOD_COUNT
from rulewright.life._pattern import Pattern
from rulewright.life._random import make_soup
from rulewright.life._rule import LIFE, Rule, step
from rulewright.life._universe import Universe
from rulewright.life.networks._base import Network, require_two_states

MIN_GRID_SIZE = 3
MAX_GRID_SIZE = 1024

# The published evaluation protocol.
_GRID_COUNT = 3
_GENERATION_COUNT = 5
_SOUP_DENSITY = 0.28

_GLIDER_TORUS = np.pad(np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]], np.uint8), (0, 5))
_GLIDER_PERIOD = 4
_ENGINE_TIMING_GENERATIONS = 200

type _Cells = NDArray[np.uint8]
type _StepFunction = Callable[[_Cells], _Cells]


class ModelComparison(NamedTuple):
    """One model's row in the result of `compare`.

    Attributes:
        name: The model's name, or "lookup" or "compiled" for the two baselines.
        parameters: The parameter count, which is 0 for a baseline.
        correct: The number of correct neighbourhoods out of 512, or None if the model can't be proved.
        glider: Whether Life's glider has moved one cell down and right after 4 generations.
        wrong_cells: The number of wrong cells, summed over all generations of all grids.
        seconds: The time for one generation of one grid.
    """

    name: str
    parameters: int
    correct: int | None
    glider: bool
    wrong_cells: int
    seconds: float


@convert_scalar_arguments
def compare(
    rungs: Sequence[PathLike] | Mapping[str, Network] = (),
    rule: Rule | str | None = None,
    size: int = 64,
    seed: int = 0,
    device: str = "cpu",
) -> list[ModelComparison]:
    """Run models and two exact baselines for 5 generations on the same 3 random tori.

    Args:
        rungs: The models to compare, as `load` accepts them or as networks by name. The default is every bundled
            model that needs no download.
        rule: The target rule. The default is the rule that the first model was trained on.
        size: The width and height of the tori, in cells.
        seed: The seed of the random tori.
        device: The PyTorch device on which the networks run. "auto" selects a GPU only for a language model.

    Returns:
        A row for the lookup table, one for each model by increasing parameter count, and one for the compiled engine.
    """
    if not MIN_GRID_SIZE <= size <= MAX_GRID_SIZE:
        raise InputError(f"size must be in [{MIN_GRID_SIZE}, {MAX_GRID_SIZE}], got {size}")
    networks = _load_networks(rungs or list_offline_models("life"), device)
    target = require_two_states(rule or next((network.rule for network in networks.values()), LIFE))
    for network in networks.values():
        require_two_states(network.rule)
    grids = make_soup(np.random.default_rng(seed), (_GRID_COUNT, size, size), _SOUP_DENSITY)

    def measure_model(name: str, parameter_count: int, correct: int | None, advance: _StepFunction) -> ModelComparison:
        moves_glider = _moves_glider(advance)
        wrong_cell_count, seconds = _measure_rollouts(advance, grids, target)
        return ModelComparison(name, parameter_count, correct, moves_glider, wrong_cell_count, seconds)

    rows = [measure_model("lookup", 0, NEIGHBOURHOOD_COUNT, partial(step, rule=target))]
    for name, network in sorted(networks.items(), key=lambda item: item[1].parameter_count):
        # Against its own target, a network gets no credit for the cases that its frames left undetermined.
        proof_target = None if rule is None and network.rule == target else target
        correct = prove(network, proof_target).correct if network.is_provable else None
        rows.append(measure_model(name, network.parameter_count, correct, network.predict_next_generation))
    engine_row = measure_model("compiled", 0, NEIGHBOURHOOD_COUNT, partial(_step_with_engine, rule=target))
    rows.append(engine_row._replace(seconds=_time_engine(grids[0], target)))
    return rows


def _load_networks(models: Sequence[PathLike] | Mapping[str, Network], device: str) -> dict[str, Network]:
    networks = models if isinstance(models, Mapping) else {str(model): load(model) for model in models}
    return {name: network.to(choose_network_device(network, device)) for name, network in networks.items()}


def _moves_glider(advance: _StepFunction) -> bool:
    cells = _GLIDER_TORUS
    for _ in range(_GLIDER_PERIOD):
        cells = advance(cells)
    return np.array_equal(cells, np.roll(_GLIDER_TORUS, (1, 1), axis=(0, 1)))


def _measure_rollouts(advance: _StepFunction, grids: _Cells, target: Rule) -> tuple[int, float]:
    """Return the total number of wrong cells, and the median seconds for a generation."""
    wrong_cell_count = 0
    durations = []
    for grid in grids:
        actual = grid
        expected = grid
        for _ in range(_GENERATION_COUNT):
            start_time = time.perf_counter()
            actual = advance(actual)
            durations.append(time.perf_counter() - start_time)
            expected = step(expected, target)
            wrong_cell_count += int((actual != expected).sum())
    return wrong_cell_count, float(np.median(durations))


def _make_torus_universe(cells: _Cells, rule: Rule) -> Universe:
    torus = Grid(len(cells), len(cells), wraps=True)
    return Universe(Pattern.from_array(cells, rule.with_grid(torus)))


def _step_with_engine(cells: _Cells, rule: Rule) -> _Cells:
    # The engine stores cells XOR the background. Under B0 the background is alive after one generation, and under
    # B0 with S8 the engine takes it to be alive from the start.
    next_background = rule.table[0].astype(np.uint8)
    initial_background = next_background & rule.table[-1]
    universe = _make_torus_universe(cells ^ initial_background, rule)
    universe.advance(1)
    return np.asarray(universe.to_pattern().to_array() ^ next_background, np.uint8)


def _time_engine(cells: _Cells, rule: Rule) -> float:
    """Return the seconds for a generation, excluding the packing and unpacking that a real run does only once."""
    universe = _make_torus_universe(cells, rule)
    start_time = time.perf_counter()
    universe.advance(_ENGINE_TIMING_GENERATIONS)
    return (time.perf_counter() - start_time) / _ENGINE_TIMING_GENERATIONS
