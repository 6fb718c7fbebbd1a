"""Random rules and soups."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rulewright.life._neighbourhoods import Edges, get_hensel_family, get_map_family, get_outer_totalistic_family
from rulewright.life._rule import Rule, step


def make_random_rule(rng: np.random.Generator, family: Literal["counting", "Hensel", "MAP"] = "counting") -> Rule:
    """Sample a two-state rule uniformly from a family. Half of all samples are B0 rules.

    Args:
        rng: The random number generator.
        family: "counting" for outer totalistic rules, "Hensel" for isotropic rules, or "MAP" for all rules.

    Returns:
        The rule, on the unbounded plane.
    """
    if family == "counting":
        groups = get_outer_totalistic_family().groups
    elif family == "Hensel":
        groups = get_hensel_family().groups
    else:
        groups = get_map_family().groups
    group_outcomes = rng.random(groups.max() + 1) < 0.5
    return Rule.from_table(group_outcomes[groups])


def make_soup(rng: np.random.Generator, shape: tuple[int, ...], density: float = 0.5) -> NDArray[np.uint8]:
    """Sample an array of independent random cells.

    Args:
        rng: The random number generator.
        shape: The shape of the array.
        density: The probability that a cell is alive.

    Returns:
        States of 0 and 1, with shape `shape`.
    """
    return (rng.random(shape) < density).astype(np.uint8)


def soup_frames(
    rng: np.random.Generator, rule: Rule | str, count: int = 10, size: int = 64, edges: Edges = "wrap"
) -> NDArray[np.uint8]:
    """Generate consecutive generations, starting from a soup of density 0.5.

    Args:
        rng: The random number generator for the soup.
        rule: A rule or rule string.
        count: The number of frames, including the soup.
        size: The width and height of a frame, in cells.
        edges: "wrap" for a torus, or "dead" for a dead border.

    Returns:
        The states, shape (count, size, size).
    """
    frames = [make_soup(rng, (size, size))]
    while len(frames) < count:
        frames.append(step(frames[-1], rule, edges))
    return np.stack(frames)
