"""Random automata and timings for the test recordings. Only the Hensel rules use the library's own step function."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from rulewright import life

type Cells = NDArray[np.uint8]  # (height, width), or with a leading time axis
type StepFunction = Callable[[Cells], Cells]

_MOORE = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
_VON_NEUMANN = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
_SPARSE_PATTERNS = (
    "bo$2bo$3o!",  # glider
    "b2o$2o$bo!",  # R-pentomino
    "bo5b$3bo3b$2o2b3o!",  # acorn
    "bo2bo$o4b$o3bo$4o!",  # lightweight spaceship
    "2bo4bo2b$2ob4ob2o$2bo4bo!",  # pentadecathlon
    "24bo$22bobo$12b2o6b2o12b2o$11bo3bo4b2o12b2o$2o8bo5bo3b2o$2o8bo3bob2o4bobo$10bo5bo7bo$11bo3bo$12b2o!",  # Gosper gun
)


class Automaton(NamedTuple):
    description: str
    state_count: int
    advance_cells: StepFunction  # on a torus


def count_neighbours(mask: NDArray[np.bool_], kernel: NDArray[np.integer] = _MOORE) -> NDArray[np.int32]:
    """Count the true neighbours of each cell of a torus."""
    counts: NDArray[np.int32] = ndimage.correlate(mask.astype(np.int32), kernel, mode="wrap")
    return counts


def make_counting_automaton(
    births: list[int], survivals: list[int], state_count: int = 2, kernel: NDArray[np.integer] = _MOORE
) -> Automaton:
    """Return a Life-like, Generations or Larger than Life automaton."""

    def advance_cells(cells: Cells) -> Cells:
        counts = count_neighbours(cells == 1, kernel)
        is_alive = (cells == 0) & np.isin(counts, births) | (cells == 1) & np.isin(counts, survivals)
        return np.where(is_alive, 1, np.where(cells == 0, 0, (cells + 1) % state_count)).astype(np.uint8)

    if len(kernel) > 3:
        conditions = f"B{births[0]}-{births[-1]} S{survivals[0]}-{survivals[-1]}"
    else:
        conditions = f"B{''.join(map(str, births))} S{''.join(map(str, survivals))}"
    return Automaton(f"{conditions}, {state_count} states, {kernel.sum()} neighbours", state_count, advance_cells)


def sample_automaton(rng: np.random.Generator, kind: str) -> Automaton:
    """Sample an automaton of `kind`. Those with a quiescent state have it as state 0."""
    births = (1 + np.flatnonzero(rng.random(8) < 0.4)).tolist()
    survivals = np.flatnonzero(rng.random(9) < 0.4).tolist()
    match kind:
        case "Life" | "sparse Life":
            return make_counting_automaton([3], [2, 3])
        case "counting":
            return make_counting_automaton(births, survivals)
        case "Generations":
            return make_counting_automaton(births, survivals, int(rng.integers(3, 9)))
        case "Hensel":
            table = life.make_random_rule(rng, "Hensel").table.copy()
            table[0] = False
            rule = life.Rule.from_table(table)
            return Automaton(str(rule), 2, partial(life.step, rule=rule))
        case "Larger than Life":
            return _sample_range_automaton(rng)
        case "WireWorld":
            return Automaton(kind, 4, _advance_wireworld)
        case "cyclic":
            return _sample_cyclic_automaton(rng)
        case "table":
            return _sample_table_automaton(rng)
        case _:
            return make_elementary_automaton(2 * int(rng.integers(1, 128)))


def _sample_range_automaton(rng: np.random.Generator) -> Automaton:
    side = 2 * int(rng.integers(2, 6)) + 1
    kernel = np.ones((side, side), np.int32)
    kernel[side // 2, side // 2] = 0
    # Near the proportions of Bosco's rule, which neither dies out nor freezes.
    min_birth, max_birth, min_survival, max_survival = (
        round(side**2 * (fraction + rng.uniform(-0.03, 0.03))) for fraction in (0.28, 0.39, 0.27, 0.48)
    )
    births = list(range(min_birth, max_birth + 1))
    return make_counting_automaton(births, list(range(min_survival, max_survival + 1)), 2, kernel)


def _advance_wireworld(cells: Cells) -> Cells:
    is_excited = (cells == 3) & np.isin(count_neighbours(cells == 1), (1, 2))
    return np.where(is_excited, 1, np.array([0, 2, 3, 3])[cells]).astype(np.uint8)


def _sample_cyclic_automaton(rng: np.random.Generator) -> Automaton:
    state_count = int(rng.integers(3, 9))
    kernel = _MOORE if rng.random() < 0.6 else _VON_NEUMANN
    threshold = int(rng.integers(1, 4)) if state_count <= 4 and kernel is _MOORE else 1

    def advance_cells(cells: Cells) -> Cells:
        successors = (cells + 1) % state_count
        counts = np.stack([count_neighbours(cells == state, kernel) for state in range(state_count)])
        return np.where(np.take_along_axis(counts, successors[None], axis=0)[0] >= threshold, successors, cells)

    description = f"cyclic, {state_count} states, threshold {threshold}, {kernel.sum()} neighbours"
    return Automaton(description, state_count, advance_cells)


def _sample_table_automaton(rng: np.random.Generator) -> Automaton:
    """Sample a three-state table, over either the neighbour counts or the ordered von Neumann neighbours."""
    if rng.random() < 0.5:
        description = "table of neighbour counts"
        kernel = _MOORE
        weights = np.array([0, 1, 9])
    else:
        description = "von Neumann table"
        kernel = np.array([[0, 1, 0], [3, 0, 9], [0, 27, 0]])
        weights = np.arange(3)
    table = rng.integers(3, size=(3, 81), dtype=np.uint8)
    table[0, 0] = 0
    return Automaton(description, 3, lambda cells: table[cells, ndimage.correlate(weights[cells], kernel, mode="wrap")])


def make_elementary_automaton(number: int) -> Automaton:
    """Return Wolfram's one-dimensional rule `number`."""

    def advance_cells(cells: Cells) -> Cells:
        return (number >> 4 * np.roll(cells, 1, -1) + 2 * cells + np.roll(cells, -1, -1) & 1).astype(np.uint8)

    return Automaton(f"W{number}", 2, advance_cells)


def sample_start(rng: np.random.Generator, kind: str, state_count: int, shape: tuple[int, int]) -> Cells:
    """Sample the first generation."""
    height, width = shape
    cells = np.zeros(shape, np.uint8)
    if kind == "sparse Life":
        pattern = life.parse(str(rng.choice(_SPARSE_PATTERNS))).to_array()
        top, left = (rng.integers(2, side - size - 1) for side, size in zip(shape, pattern.shape, strict=True))
        cells[top : top + len(pattern), left : left + pattern.shape[1]] = pattern
    elif kind == "elementary" and rng.random() < 0.5:
        cells[:, width // 2] = 1
    elif kind == "WireWorld":
        cells[rng.random(height) < 0.2] = 3
        cells[:, rng.random(width) < 0.2] = 3
        cells[(cells == 3) & (rng.random(shape) < 0.05)] = 1
    elif kind in ("cyclic", "table"):
        cells = rng.integers(state_count, size=shape, dtype=np.uint8)
    else:
        cells = life.make_soup(rng, shape, rng.uniform(0.2, 0.5))
    return cells


def simulate_frames(
    rng: np.random.Generator, automaton: Automaton, start: Cells, frame_count: int, timing: str
) -> Cells:
    """Return the frames (time, height, width) that a recording with `timing` shows."""
    frames = [start]
    for index in range(1, frame_count):
        cells = frames[-1]
        for _ in range(_sample_generation_count(rng, timing, index == frame_count // 2)):
            cells = automaton.advance_cells(cells)
        if timing == "probabilistic":
            cells = np.where(rng.random(cells.shape) < 0.3 + 0.1 * (int(start.sum()) % 6), cells, frames[-1])
        if timing == "restart" and index == 2 * frame_count // 3:
            cells = start
        frames.append(cells)
    return np.stack(frames)


def _sample_generation_count(rng: np.random.Generator, timing: str, is_middle_frame: bool) -> int:
    match timing:
        case "two generations":
            return 2
        case "three generations":
            return 3
        case "duplicates":
            return int(rng.random() < 0.6)
        case "dropped frames":
            return 1 + int(rng.random() < 0.2)
        case "jump":
            return 25 if is_middle_frame else 1
        case _:
            return 1
