"""Running an inferred rule from the first frame of its recording."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rulewright.life._neighbourhoods import Edges, pad_cells
from rulewright.life._rule import Rule, step
from rulewright.life.inference._line_rule import LineRule
from rulewright.life.inference._transitions import dilate_mask
from rulewright.life.recordings import UNKNOWN_STATE, Cells
lazy from rulewright.life.inference._result import Inference


def replay_recording(inference: Inference, frame_count: int | None) -> Cells:
    """See `Inference.replay_recording`."""
    recorded = inference.recording.cells[:frame_count]
    replayed = recorded.copy()
    restart_indices = {*inference.skips, *inference.jumps}
    rng = np.random.default_rng(0)
    for index in range(len(recorded) - 1):
        if index in restart_indices:
            continue
        if np.array_equal(recorded[index], recorded[index + 1]):  # Duplicate frames count as one generation.
            replayed[index + 1] = replayed[index]
            continue
        cells = np.where(replayed[index] == UNKNOWN_STATE, recorded[index], replayed[index])[None]
        for _ in range(inference.generations_per_frame):
            is_updated = rng.random(cells.shape) < inference.update_probability
            cells = np.where(is_updated, _step_known_cells(cells, inference), cells)
        replayed[index + 1] = cells[0]
    return replayed


def _step_known_cells(cells: Cells, inference: Inference) -> Cells:
    """Compute one generation. A cell with an unknown neighbour becomes unknown."""
    rule = inference.rule
    edges = inference.edges or "dead"
    is_unknown = cells == UNKNOWN_STATE
    known_cells = np.where(is_unknown, 0, cells)
    if isinstance(rule, LineRule) or inference.recording.is_one_dimensional:
        next_cells = _step_row(known_cells, rule, edges)
        row_margin = 0
    else:
        next_cells = step(known_cells, rule, edges)
        row_margin = rule.radius
    next_cells[dilate_mask(is_unknown, (row_margin, rule.radius), edges)] = UNKNOWN_STATE
    if inference.edges is None:
        _, height, width = cells.shape
        is_border = np.ones(cells.shape, np.bool_)
        is_border[:, row_margin : height - row_margin, rule.radius : width - rule.radius] = False
        next_cells[is_border] = UNKNOWN_STATE
    return next_cells


def _step_row(cells: Cells, rule: Rule | LineRule, edges: Edges) -> Cells:
    """Compute one generation of a one-dimensional automaton, whose `cells` have shape (1, 1, width)."""
    if isinstance(rule, Rule):  # In Golly's form of the rule, the next generation is born in the row below.
        return step(np.pad(cells, [(0, 0), (0, 2), (0, 0)]), rule, edges)[:, 1:2]
    window_size = 2 * rule.radius + 1
    windows = sliding_window_view(pad_cells(cells, rule.radius, edges)[0, rule.radius], window_size)
    weights = np.ones(window_size, np.int64) if rule.is_totalistic else rule.states ** np.arange(window_size)[::-1]
    digit_indices, inverse = np.unique(windows @ weights, return_inverse=True)
    digits = [rule.number // rule.states**index % rule.states for index in digit_indices.tolist()]
    return np.array(digits, np.uint8)[inverse].reshape(cells.shape)
