"""The @TABLE section of a `.rule` file: transitions with variables and symmetries."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import final

import numpy as np

from rulewright.cache import get_or_create, hash_package_source
from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.life.rules._table_compiler import Transition, compile_transitions
from rulewright.life.rules._tree import Offset, RuleTree, check_state_count, list_tree_offsets

type NumberedLine = tuple[int, str]

MAX_TRANSITION_COUNT = 1_000_000

_CLOCKWISE_OFFSETS: tuple[Offset, ...] = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))
# The neighbours in the order in which a transition lists them, and the symmetries other than "none" and "permute".
_NEIGHBOURHOODS = {
    "moore": (_CLOCKWISE_OFFSETS, ("rotate4", "rotate8", "reflect_horizontal", "rotate4reflect", "rotate8reflect")),
    "vonneumann": (_CLOCKWISE_OFFSETS[::2], ("rotate4", "reflect_horizontal", "rotate4reflect")),
    "hexagonal": (
        tuple(offset for offset in _CLOCKWISE_OFFSETS if offset[0] * offset[1] >= 0),
        ("rotate2", "rotate3", "rotate6", "rotate6reflect"),
    ),
    "onedimensional": (((0, -1), (0, 1)), ("reflect",)),
}
_DESCRIPTOR = re.compile(r"(n_states|neighbou?rhood|symmetries)\s*[:=]\s*(\S+)", re.IGNORECASE)
_VARIABLE = re.compile(r"var\s+([^\s=]+)\s*=?\s*(.*)")
_TOKEN = re.compile(r"\{[^{}]*\}|[^\s,]+")


def parse_table_section(lines: Sequence[NumberedLine]) -> RuleTree:
    """Parse the non-empty lines of a @TABLE section, from which comments have been removed."""

    def compile_table() -> bytes:
        parser = _TableParser()
        for line_number, line in lines:
            with add_error_location(line=line_number):
                parser.parse_line(line)
        return json.dumps([level.tolist() for level in parser.build_tree().levels]).encode()

    # Compiling a large table takes longer than most runs.
    cache_key = __name__, hash_package_source(__name__), [line for _, line in lines]
    return RuleTree(tuple(np.array(level, np.int32) for level in json.loads(get_or_create(cache_key, compile_table))))


@final
class _TableParser:
    def __init__(self) -> None:
        self._state_count = 0
        self._neighbourhood = ""
        self._symmetries = ""
        self._variables: dict[str, list[int]] = {}
        self._transitions: list[Transition] = []

    def parse_line(self, line: str) -> None:
        if descriptor := _DESCRIPTOR.match(line):
            self._set_descriptor(descriptor[1].lower(), descriptor[2].lower())
            return
        self._check_descriptors()
        if variable := _VARIABLE.fullmatch(line):
            self._variables[variable[1]] = self._parse_states(variable[2])
        else:
            self._add_transitions(self._split_transition(line))

    def build_tree(self) -> RuleTree:
        self._check_descriptors()
        return compile_transitions(self._transitions, self._state_count, len(self._get_tree_offsets()))

    def _set_descriptor(self, name: str, value: str) -> None:
        if name == "symmetries":
            self._symmetries = value
        elif self._transitions or self._variables:
            raise InputError(f"{name} must precede all variables and transitions")
        elif name == "n_states":
            if not re.fullmatch(r"[0-9]{1,9}", value):
                raise InputError(f"n_states must be an integer, got {quote_truncated(value)}")
            self._state_count = int(value)
            check_state_count(self._state_count)
        elif value in _NEIGHBOURHOODS:
            self._neighbourhood = value
        else:
            raise InputError(
                f"neighborhood must be Moore, vonNeumann, hexagonal or oneDimensional, got {quote_truncated(value)}"
            )

    def _check_descriptors(self) -> None:
        if not (self._state_count and self._neighbourhood and self._symmetries):
            raise InputError("@TABLE must start with n_states, neighborhood and symmetries")
        names = ("none", *_NEIGHBOURHOODS[self._neighbourhood][1], "permute")
        if self._symmetries not in names:
            raise InputError(f"symmetries must be one of {', '.join(names)}, got {quote_truncated(self._symmetries)}")

    def _get_tree_offsets(self) -> tuple[Offset, ...]:
        has_corners = self._neighbourhood in ("moore", "hexagonal")
        return list_tree_offsets(9 if has_corners else 5)

    def _parse_states(self, text: str) -> list[int]:
        """Return the states of a number, a variable, or a list of these in braces."""
        states = []
        for token in re.findall(r"[^\s,{}]+", text):
            if token in self._variables:
                states += self._variables[token]
            elif re.fullmatch(r"[0-9]{1,9}", token) and int(token) < self._state_count:
                states.append(int(token))
            else:
                raise InputError(
                    f"expected a state in [0, {self._state_count - 1}] or a defined variable, "
                    f"got {quote_truncated(token)}"
                )
        if not states:
            raise InputError(f"expected at least one state, got {quote_truncated(text)}")
        return list(dict.fromkeys(states))

    def _split_transition(self, line: str) -> list[str]:
        expected_count = len(_NEIGHBOURHOODS[self._neighbourhood][0]) + 2
        tokens = _TOKEN.findall(line)
        if "," not in line and len(tokens) < expected_count and self._state_count <= 10:
            tokens = list("".join(tokens))
        # As in Golly, words after the last entry are a remark.
        surplus_entries = [
            token for token in tokens[expected_count:][:1] if token.isdigit() or token in self._variables
        ]
        if len(tokens) < expected_count or surplus_entries:
            raise InputError(f"a transition must have {expected_count} entries, got {quote_truncated(line)}")
        return tokens[:expected_count]

    def _add_transitions(self, tokens: list[str]) -> None:
        """Add a transition for each orientation, and for each value of the variables that occur more than once."""
        # The order matters where orientations overlap. In Golly, the alphabetically first variable changes fastest.
        bound_names = sorted({name for name in tokens if name in self._variables and tokens.count(name) > 1})[::-1]
        states_by_token = {token: self._parse_states(token) for token in tokens}
        if tokens[-1] not in bound_names and len(states_by_token[tokens[-1]]) > 1:
            raise InputError(f"the next state must be a state or one of the inputs, got {quote_truncated(tokens[-1])}")
        masks = {token: sum(1 << state for state in states) for token, states in states_by_token.items()}
        bound_states = [states_by_token[name] for name in bound_names]
        _check_transition_count(math.prod(map(len, bound_states)))
        offsets = ((0, 0), *_NEIGHBOURHOODS[self._neighbourhood][0])
        # A cell outside the neighbourhood takes the last mask, which allows every state.
        mask_indices = [offsets.index(offset) if offset in offsets else -1 for offset in self._get_tree_offsets()]
        for states in product(*bound_states):
            masks |= {name: 1 << state for name, state in zip(bound_names, states, strict=True)}
            centre, *neighbours, next_mask = (masks[token] for token in tokens)
            for oriented in _list_orientations(tuple(neighbours), self._symmetries):
                cell_masks = (centre, *oriented, (1 << self._state_count) - 1)
                tree_masks = tuple(map(cell_masks.__getitem__, mask_indices))
                self._transitions.append(Transition(tree_masks, next_mask.bit_length() - 1))
            _check_transition_count(len(self._transitions))


def _check_transition_count(count: int) -> None:
    if count > MAX_TRANSITION_COUNT:
        raise InputError(f"the table must expand to at most {MAX_TRANSITION_COUNT:,} transitions, got {count:,}")


def _list_orientations(masks: tuple[int, ...], symmetries: str) -> list[tuple[int, ...]]:
    """Return the arrangements of the neighbours' `masks`, which are in clockwise order from north."""
    if symmetries in ("permute", "reflect"):
        return list(_iterate_distinct_permutations(masks))
    rotation = re.match(r"rotate(\d)", symmetries)
    stride = len(masks) // int(rotation[1]) if rotation else len(masks)
    orientations = [masks[start:] + masks[:start] for start in range(0, len(masks), stride)]
    if "reflect" in symmetries:
        orientations += [(first, *reversed(others)) for first, *others in orientations]
    return orientations


def _iterate_distinct_permutations(masks: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    if len(set(masks)) == 1:
        yield masks
        return
    for mask in set(masks):
        index = masks.index(mask)
        for others in _iterate_distinct_permutations(masks[:index] + masks[index + 1 :]):
            yield mask, *others
