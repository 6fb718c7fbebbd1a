"""The @TREE section of a `.rule` file: the nodes of a decision tree, children first."""

import re
from collections.abc import Sequence

from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.life.rules._table_section import NumberedLine
from rulewright.life.rules._tree import RuleTree, check_state_count

_PARAMETER_NAMES = ("num_states", "num_neighbors", "num_nodes")


def parse_tree_section(lines: Sequence[NumberedLine]) -> RuleTree:
    """Parse the non-empty lines of a @TREE section, from which comments have been removed."""
    node_lines = lines[len(_PARAMETER_NAMES) :]
    state_count, neighbour_count = _parse_parameters(lines[: len(_PARAMETER_NAMES)], len(node_lines))
    # For each depth, the rows of its nodes, and the row index of each node number. The states have depth 0.
    rows: list[list[list[int]]] = [[] for _ in range(neighbour_count + 2)]
    row_indices: list[dict[int, int]] = [{} for _ in rows]
    row_indices[0] = {state: state for state in range(state_count)}
    for node_number, (line_number, line) in enumerate(node_lines):
        with add_error_location(line=line_number):
            depth, *children = _parse_node(line, state_count, neighbour_count + 1)
            if undefined := set(children) - row_indices[depth - 1].keys():
                expected = f"a state in [0, {state_count - 1}]" if depth == 1 else f"a node of depth {depth - 1}"
                raise InputError(f"each child of a node of depth {depth} must be {expected}, got {min(undefined)}")
        row_indices[depth][node_number] = len(rows[depth])
        rows[depth].append([row_indices[depth - 1][child] for child in children])
    if len(node_lines) - 1 not in row_indices[-1]:
        raise InputError(f"the last node of @TREE must have depth {neighbour_count + 1}")
    return RuleTree.from_levels([rows[-1][-1:], *rows[-2:0:-1]])


def format_tree_section(tree: RuleTree) -> list[str]:
    """Return the lines that `parse_tree_section` converts to `tree`."""
    node_lines: list[str] = []
    first_child_number = 0
    for depth, level in enumerate(reversed(tree.to_golly_levels()), start=1):
        children = (level + first_child_number).tolist()
        first_child_number = len(node_lines)
        node_lines += [" ".join(map(str, [depth, *row])) for row in children]
    values = tree.state_count, len(tree.levels) - 1, len(node_lines)
    return [f"{name}={value}" for name, value in zip(_PARAMETER_NAMES, values, strict=True)] + node_lines


def _parse_parameters(lines: Sequence[NumberedLine], node_count: int) -> tuple[int, int]:
    """Return the numbers of states and neighbours."""
    values = dict(re.findall(r"(\w+)\s*=\s*([0-9]{1,9})\b", " ".join(line.lower() for _, line in lines)))
    with add_error_location(line=lines[0][0] if lines else None):
        if values.keys() != set(_PARAMETER_NAMES):
            raise InputError("@TREE must start with num_states, num_neighbors and num_nodes")
        state_count, neighbour_count, stated_node_count = (int(values[name]) for name in _PARAMETER_NAMES)
        check_state_count(state_count)
        if neighbour_count not in (4, 8):
            raise InputError(f"num_neighbors must be 4 or 8, got {neighbour_count}")
        if stated_node_count != node_count:
            raise InputError(f"num_nodes is {stated_node_count:,}, but @TREE has {node_count:,} nodes")
    return state_count, neighbour_count


def _parse_node(line: str, state_count: int, max_depth: int) -> list[int]:
    numbers = list(map(int, line.split())) if re.fullmatch(r"(?:[0-9]{1,9}+\b\s*+)++", line) else []
    if len(numbers) != state_count + 1 or not 1 <= numbers[0] <= max_depth:
        raise InputError(
            f"a node must be a depth in [1, {max_depth}] and {state_count} integers, got {quote_truncated(line)}"
        )
    return numbers
