"""A cell-by-cell implementation of the published equations, independent of the library's."""

from functools import cache

import numpy as np

from rulewright.signals import Medium

TICK_COUNT = 9
INITIAL_STATE = np.random.default_rng(0).uniform(-1, 1, (7, 9))
MEDIA = [Medium(3, 1), Medium(2, 3), Medium(3, 0, expanding=True), Medium(3, 2, expanding=True)]


@cache
def compute_expected_field(medium):
    """Return the field `TICK_COUNT` ticks after `INITIAL_STATE`."""
    history = [INITIAL_STATE]
    for tick in range(TICK_COUNT):
        next_field = np.zeros_like(INITIAL_STATE)
        for cell in np.ndindex(INITIAL_STATE.shape):
            state = history[tick][cell]
            mean = np.mean(_list_neighbour_values(history, tick, cell, medium))
            next_field[cell] = min(max(state + 0.22 * (mean - state) + 0.12 * state * (1 - state**2), -1), 1)
        history.append(next_field)
    return history[-1]


def _list_neighbour_values(history, tick, cell, medium):
    active_radius = min(medium.radius, tick + 1) if medium.expanding else medium.radius
    values = []
    for neighbour in np.ndindex(INITIAL_STATE.shape):
        distance = _compute_torus_distance(cell, neighbour)
        if 1 <= distance <= active_radius:
            source_tick = tick - distance * medium.delay
            values.append(history[source_tick][neighbour] if source_tick >= 0 else 0)
    return values


def _compute_torus_distance(cell, neighbour):
    height, width = INITIAL_STATE.shape
    row_offset = abs(cell[0] - neighbour[0])
    column_offset = abs(cell[1] - neighbour[1])
    return max(min(row_offset, height - row_offset), min(column_offset, width - column_offset))
