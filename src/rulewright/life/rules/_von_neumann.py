"""John von Neumann's 29-state rule, and Renato Nobili's extension in which signals cross.

The states are numbered as in Golly:

- 0 is empty, and 1 to 8 are sensitised: under construction by a sequence of pulses.
- 9 to 24 transmit east, north, west or south: ordinary idle, ordinary excited, special idle and special excited.
- 25 to 28 are confluent. They compute the conjunction of their inputs, and output it two generations later.
- 29 to 31 are Nobili's crossings, which carry a horizontal signal, a vertical signal, or both.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.life.rules._named_rule import Colour, NamedRule
from rulewright.life.rules._tree import RuleTree

type _Flags = NDArray[np.bool_]
type _States = NDArray[np.int64]

_DIRECTIONS = ((0, 1), (-1, 0), (0, -1), (1, 0))  # the (dy, dx) of east, north, west and south
_ORDINARY = 9
_SPECIAL = 17
_CONFLUENT = 25
_CROSSING = 29
_EXCITED = 4  # the difference between an excited transmission state and the idle one
# What each of the states 0 to 8 becomes without and with a pulse.
_CONSTRUCTION_STEPS = ((0, 1), (2, 3), (4, 5), (6, 7), (8, 11), (12, 17), (18, 19), (20, 25), (9, 10))
# What a neighbour is to the centre. An input is a transmission state that points at it, and an output any other.
_INERT, _IDLE_INPUT, _ORDINARY_PULSE, _SPECIAL_PULSE, _OUTPUT, _CONFLUENT_PULSE = range(6)


class _Neighbours(NamedTuple):
    """Whether the neighbour in each direction has a role. Each has shape (4, 6, 6, 6, 6)."""

    is_idle_input: _Flags
    is_ordinary_pulse: _Flags
    is_special_pulse: _Flags
    is_output: _Flags
    is_confluent_pulse: _Flags


@cache
def build_von_neumann_rule(has_crossings: bool) -> NamedRule:
    """Return Golly's Nobili32 if `has_crossings`, and otherwise JvN29."""
    states = range(32 if has_crossings else 29)
    roles = np.indices((_CONFLUENT_PULSE + 1,) * 4)
    neighbours = _Neighbours(*(roles == role for role in range(_IDLE_INPUT, _CONFLUENT_PULSE + 1)))
    table = np.stack([_compute_next_states(state, neighbours, has_crossings) for state in states], axis=-1)
    state_classes = [[_get_role(state, direction) for state in states] for direction in range(4)]
    tree = RuleTree.from_table(table, [*_DIRECTIONS, (0, 0)], [*state_classes, list(states)])
    return NamedRule("Nobili32" if has_crossings else "JvN29", tree, tuple(map(_get_colour, states)))


def _get_role(state: int, direction: int) -> int:
    """Return the role of a neighbour that lies in `direction` from the centre."""
    if state < _ORDINARY:
        return _INERT
    if state >= _CROSSING:
        return _CONFLUENT_PULSE if (state - _CROSSING + 1) >> direction % 2 & 1 else _INERT
    if state >= _CONFLUENT:
        return _CONFLUENT_PULSE if (state - _CONFLUENT) & 2 else _INERT
    kind, heading = divmod(state - _ORDINARY, 4)
    return (_IDLE_INPUT, _ORDINARY_PULSE, _INERT, _SPECIAL_PULSE)[kind] if heading == direction ^ 2 else _OUTPUT


def _compute_next_states(state: int, neighbours: _Neighbours, has_crossings: bool) -> _States:
    if state < _ORDINARY:
        has_pulse = (neighbours.is_ordinary_pulse | neighbours.is_special_pulse).any(axis=0)
        return np.take(_CONSTRUCTION_STEPS[state], has_pulse)
    if state < _SPECIAL:
        next_states = _transmit_pulse(state, neighbours.is_ordinary_pulse | neighbours.is_confluent_pulse)
    elif state < _CONFLUENT:
        next_states = _transmit_pulse(state, neighbours.is_special_pulse | neighbours.is_confluent_pulse)
    else:
        next_states = _compute_confluent_states(state, neighbours, has_crossings)
    is_destructive = neighbours.is_ordinary_pulse if _SPECIAL <= state < _CONFLUENT else neighbours.is_special_pulse
    return np.where(is_destructive.any(axis=0), 0, next_states)


def _transmit_pulse(state: int, is_pulse: _Flags) -> _States:
    """A transmission state is excited by a pulse from any side but the one that it points at."""
    kind, heading = divmod(state - _ORDINARY, 4)
    idle_state = state - kind % 2 * _EXCITED
    return np.where(np.delete(is_pulse, heading, axis=0).any(axis=0), idle_state + _EXCITED, idle_state)


def _compute_confluent_states(state: int, neighbours: _Neighbours, has_crossings: bool) -> _States:
    """Bit 0 of a confluent state's index is the delayed signal, and bit 1 the output."""
    is_pulse = neighbours.is_ordinary_pulse
    is_excited = is_pulse.any(axis=0) & ~neighbours.is_idle_input.any(axis=0)
    index = state - _CONFLUENT if state < _CROSSING else 0
    next_states: _States = _CONFLUENT + 2 * (index & 1) + is_excited
    if not has_crossings:
        return next_states
    is_input = is_pulse | neighbours.is_idle_input
    axis_conditions = [flags[axis::2].any(axis=0) for flags in (is_input, neighbours.is_output) for axis in (0, 1)]
    is_crossing = np.all(axis_conditions, axis=0)
    signals = is_pulse[0::2].any(axis=0) + 2 * is_pulse[1::2].any(axis=0)
    crossing_states = np.where(signals, _CROSSING - 1 + signals, _CONFLUENT)
    # Without an output, a confluent state stores its signal until it is excited again.
    next_states = np.where(neighbours.is_output.any(axis=0) | is_excited, next_states, _CONFLUENT + index)
    return np.where(is_crossing, crossing_states, next_states)


def _get_colour(state: int) -> Colour:
    if state < _ORDINARY:
        return (255, 30 * state, 0) if state else (48, 48, 48)
    if state < _CONFLUENT:
        return ((90, 90, 255), (40, 220, 40), (255, 80, 80), (200, 60, 255))[(state - _ORDINARY) // 4]
    return (255, 128, 0) if state == _CONFLUENT else (255, 255, 128)
