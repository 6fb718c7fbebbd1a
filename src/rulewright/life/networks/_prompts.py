"""A language model's input: a text prompt, followed by many queries packed into one sequence by an attention mask."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulewright.life._neighbourhoods import CENTRE_BIT, NEIGHBOURHOOD_CELLS, OFFSETS, get_outer_totalistic_family
from rulewright.life._rule import Rule

QUERY_SYMBOL = 2  # the "=" after a neighbourhood; symbols 0 and 1 are the cell states

_CELL_COUNT = 9
_NEIGHBOUR_COUNT = 8


class PackedSequence(NamedTuple):
    """The tokens after the prompt. All of them attend to the prompt."""

    symbols: NDArray[np.intp]  # (tokens,)
    positions: NDArray[np.intp]  # (tokens,) relative to the end of the prompt
    attention_mask: NDArray[np.bool_]  # (tokens, tokens) whether the row's token attends to the column's
    output_count: int  # Logits are read at the last `output_count` tokens.


def build_prompt(rule: Rule, with_rules: bool, is_cell_mode: bool) -> str:
    """The bundled adapter was trained on this exact text, so it must not change."""
    description = _describe_rule(rule) if with_rules else ""
    instruction = "Eight neighbours, the cell, = and its next state:" if is_cell_mode else "Each cell's next state:"
    return f"{description}{instruction}\n"


def _describe_rule(rule: Rule) -> str:
    family = get_outer_totalistic_family()
    outcomes = family.get_group_outcomes(rule.table)
    if outcomes is None:
        return f"The rule is {rule}. "

    live_labels = [label for label, is_alive in zip(family.labels, outcomes, strict=True) if is_alive]
    birth_counts = " or ".join(label[1:] for label in live_labels if label.startswith("B"))
    survival_counts = " or ".join(label[1:] for label in live_labels if label.startswith("S"))
    description = ""
    if birth_counts:
        description += f"A dead cell (0) comes alive (1) with {birth_counts} live neighbours. "
    if survival_counts:
        description += f"A live cell stays alive with {survival_counts} live neighbours. "
    return description + "All others are dead next. "


def pack_prefix_tree(neighbourhood_indices: NDArray[np.intp]) -> PackedSequence:
    """Pack queries for the `cell` mode: each is nine cell tokens and `QUERY_SYMBOL`.

    The tokens are the nodes of a prefix tree, so a prefix that several neighbourhoods have in common appears once.
    """
    # The node at depth d is identified by the low d + 1 bits of a neighbourhood index. The leaves are the queries.
    levels = [np.unique(neighbourhood_indices % (2 << depth)) for depth in range(_CELL_COUNT)]
    levels.append(neighbourhood_indices)
    prefixes = np.concatenate(levels)
    depths = np.repeat(np.arange(len(levels)), [len(level) for level in levels])
    is_query = depths == _CELL_COUNT
    symbols = np.where(is_query, QUERY_SYMBOL, (prefixes >> depths) & 1)

    # Each token attends to itself and its ancestors, and never to another query.
    is_on_path = (depths <= depths[:, None]) & (prefixes[:, None] % (2 << depths) == prefixes)
    attention_mask = is_on_path & (~is_query | np.eye(len(depths), dtype=np.bool_))
    return PackedSequence(symbols, depths, attention_mask, output_count=len(neighbourhood_indices))


def pack_isolated_cells(neighbourhood_indices: NDArray[np.intp], use_positions: bool) -> PackedSequence:
    """Pack queries for the `grid` mode: one token for each cell, which attends to a context token for each neighbour.

    A context token attends only to the prompt and itself, so no information from outside the 3×3 neighbourhood can
    reach a cell. There are just 16 distinct context tokens: a dead and a live one for each neighbour.
    """
    cell_count = len(neighbourhood_indices)
    context_count = 2 * _NEIGHBOUR_COUNT
    neighbourhoods = NEIGHBOURHOOD_CELLS[neighbourhood_indices]
    symbols = np.concatenate([np.tile([0, 1], _NEIGHBOUR_COUNT), neighbourhoods[:, CENTRE_BIT]])

    if use_positions:
        positions = np.concatenate([np.arange(_NEIGHBOUR_COUNT).repeat(2), np.full(cell_count, CENTRE_BIT)])
    else:
        positions = np.zeros(len(symbols), np.intp)

    matches_context = neighbourhoods[:, :_NEIGHBOUR_COUNT, None] == np.arange(2)  # (cells, neighbours, states)
    attention_mask = np.eye(len(symbols), dtype=np.bool_)
    attention_mask[context_count:, :context_count] = matches_context.reshape(cell_count, -1)
    return PackedSequence(symbols, positions, attention_mask, output_count=cell_count)


def pack_published_grid(cells: NDArray[np.uint8]) -> PackedSequence:
    """Pack a torus (height, width) for the `published-grid` mode: each cell's token attends to its neighbours' tokens.

    The receptive field therefore grows by one cell with every layer.
    """
    token_indices = np.arange(cells.size).reshape(cells.shape)
    attention_mask = np.zeros((cells.size, cells.size), np.bool_)
    for offset in OFFSETS:
        attention_mask[token_indices, np.roll(token_indices, offset, axis=(0, 1))] = True
    symbols = cells.ravel().astype(np.intp)
    positions = np.zeros(cells.size, np.intp)
    return PackedSequence(symbols, positions, attention_mask, output_count=cells.size)
