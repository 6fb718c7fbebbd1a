"""Well-known rules, which complete undetermined cases and are tried when frames are many generations apart."""

from functools import cache
from typing import NamedTuple

import numpy as np

from rulewright.life._neighbourhoods import get_hensel_family, get_outer_totalistic_family
from rulewright.life._rule import Rule
from rulewright.life.inference._families import Family, GroupMask, LifeLikeFamily, LineFamily, Outcomes
from rulewright.life.inference._tables import Feature, TableFamily

_LIFE_LIKE_NAMES = (
    *("Life", "HighLife", "Day & Night", "Seeds", "Life without Death", "Maze", "Mazectric", "Coral", "Anneal"),
    *("Diamoeba", "2x2", "34 Life", "Morley", "Replicator", "Serviettes", "Long Life", "DryLife", "Pedestrian Life"),
    *("tlife", "Brian's Brain", "Star Wars"),
)
_ELEMENTARY_NUMBERS = (30, 90, 110, 184, 150, 54)
_CYCLIC_THRESHOLDS = {"": (1, 2, 3, 4), "V": (1, 2)}


class KnownRule(NamedTuple):
    name: str
    family: Family
    outcomes: Outcomes

    def build_rule(self) -> Rule:
        if isinstance(self.family, TableFamily):
            return self.family.build_rule(self.outcomes, self.name)
        return Rule.parse(self.name)


@cache
def list_known_rules(state_count: int) -> tuple[KnownRule, ...]:
    """Return the known rules with `state_count` states, the best known first."""
    rules = {name: Rule.parse(name) for name in _LIFE_LIKE_NAMES}
    known_rules = [_describe_life_like_rule(name, rule) for name, rule in rules.items() if rule.states == state_count]
    if state_count == 4:
        constant = Feature("constant", state_count)
        family = TableFamily([constant, constant, constant, Feature("count", state_count, counted_state=1)])
        known_rules.append(KnownRule("WireWorld", family, np.array([0, 2, 3, 3, 1, 1, 3, 3, 3, 3, 3, 3], np.uint8)))
    if state_count > 2:
        for suffix, thresholds in _CYCLIC_THRESHOLDS.items():
            known_rules += [_make_cyclic_rule(state_count, suffix, threshold) for threshold in thresholds]
    return tuple(known_rules)


def find_known_rule(family: Family, outcomes: Outcomes, is_decided: GroupMask) -> KnownRule | None:
    """Return the first known rule that has `outcomes` in every decided group, with its outcomes in `family`."""
    is_line = isinstance(family, LineFamily)
    for known_rule in _list_elementary_rules() if is_line else list_known_rules(family.state_count):
        known_outcomes = _convert_outcomes(known_rule, family)
        if known_outcomes is not None and np.array_equal(known_outcomes[is_decided], outcomes[is_decided]):
            return KnownRule(known_rule.name, family, known_outcomes)
    return None


def _convert_outcomes(known_rule: KnownRule, family: Family) -> Outcomes | None:
    """Return the outcomes of `known_rule` in the groups of `family`, or None if it is not in that family."""
    match known_rule.family, family:
        case LifeLikeFamily() as known_family, LifeLikeFamily():
            table = known_rule.outcomes[known_family.partition.groups] == 1
            is_alive_next = family.partition.get_group_outcomes(table)
            return None if is_alive_next is None else family.encode_liveness(is_alive_next)
        case LineFamily() as known_family, LineFamily() if np.array_equal(known_family.centres, family.centres):
            return known_rule.outcomes
        case TableFamily() as known_family, TableFamily():
            feature_pairs = zip(known_family.features, family.features, strict=True)
            if all(np.array_equal(first.weights, second.weights) for first, second in feature_pairs):
                return known_rule.outcomes
    return None


def _list_elementary_rules() -> tuple[KnownRule, ...]:
    family = LineFamily(radius=1, state_count=2, is_totalistic=False)
    tables = np.unpackbits(np.array(_ELEMENTARY_NUMBERS, np.uint8)[:, None], axis=1, bitorder="little")
    return tuple(
        KnownRule(f"W{number}", family, table) for number, table in zip(_ELEMENTARY_NUMBERS, tables, strict=True)
    )


def _describe_life_like_rule(name: str, rule: Rule) -> KnownRule:
    for partition in (get_outer_totalistic_family(), get_hensel_family()):
        if (is_alive_next := partition.get_group_outcomes(rule.table)) is not None:
            family = LifeLikeFamily(partition, rule.states)
            return KnownRule(name, family, family.encode_liveness(is_alive_next))
    raise AssertionError(f"the known rule {name} must be isotropic")


def _make_cyclic_rule(state_count: int, suffix: str, threshold: int) -> KnownRule:
    """Return Griffeath's rule: a cell takes the next state if at least `threshold` neighbours have that state."""
    successors = (np.arange(state_count) + 1) % state_count
    family = TableFamily([Feature("count", state_count, suffix, int(successor)) for successor in successors])
    counts = np.concatenate([feature.values for feature in family.features])
    outcomes = np.where(counts >= threshold, successors[family.centres], family.centres).astype(np.uint8)
    return KnownRule(f"Cyclic{state_count}T{threshold}{suffix}", family, outcomes)
