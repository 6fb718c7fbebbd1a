"""The terms that an equation may have, for each radius and delay."""

from functools import cache
from itertools import product
from typing import NamedTuple

from rulewright.signals._stencils import Variable
from rulewright.signals._terms import Factor, Term, create_monomial

_MAX_ORBIT_RADIUS = 8
_SIGMOID_GAINS = (1.7, 3.5)
_EXTENDED_SIGMOID_GAINS = (1.0, 1.7, 2.5, 3.5, 5.0, 8.0)
_UNCOMMON_STENCIL_COST = 0.5


class Structure(NamedTuple):
    """The radius and delay of one channel's equation. An equation that reads no neighbours has radius 0."""

    radius: int
    delay: int

    @property
    def warmup_ticks(self) -> int:
        """The first tick whose update depends neither on an expanding radius nor on frames before the first."""
        return max(self.radius * self.delay, self.radius - 1, 1)

    def is_adjacent(self, other: Structure) -> bool:
        """Whether `other` differs by 1 in either the radius or the delay."""
        return abs(self.radius - other.radius) + abs(self.delay - other.delay) == 1


class Family(NamedTuple):
    """A set of equations with the same structure.

    Attributes:
        initial: The terms that selection starts from.
        optional: The terms that it may add.
        defining: The terms that imply the structure. An equation belongs to the family only if they are significant.
        cost: The negative log prior, in units of the penalty for one term.
    """

    initial: list[Term]
    optional: list[Term]
    defining: list[Term]
    cost: float = 0.0


@cache
def list_families(
    structure: Structure, channel: int, channel_count: int, is_extended: bool, has_nonlinear_mean: bool
) -> list[Family]:
    """Return the families for the equation of `channel`.

    Args:
        structure: The radius and delay.
        channel: The index of the channel.
        channel_count: The number of channels that the equation may read.
        is_extended: Whether to add rarer terms, which take longer to fit.
        has_nonlinear_mean: Whether to add nonlinear functions of the neighbour mean.
    """
    local_terms = _list_local_terms(channel, channel_count, is_extended)
    if not structure.radius:
        return [Family([], local_terms, [])]
    radius, delay = structure
    drift_terms = [_create_difference(channel, shape, 1, delay) for shape in ("x", "y")]
    mean_terms = [_create_difference(channel, "mean", radius, delay)]
    nonlinear_terms = _list_nonlinear_mean_terms(channel, structure, is_extended) if has_nonlinear_mean else []
    families = [Family(mean_terms, local_terms + drift_terms + nonlinear_terms, mean_terms + nonlinear_terms)]
    if sigmoid_terms := [term for term in nonlinear_terms if term[0].function == "tanh"]:
        # Forward selection can miss a sigmoid whose gain lies between those of the terms.
        families.append(families[0]._replace(initial=[*mean_terms, (Factor(Variable(channel)),), *sigmoid_terms]))
    if radius == 1:
        return families + _list_nearest_families(channel, channel_count, delay, local_terms, is_extended)

    shapes = ["inverse-mean", "inverse-square-mean", *(["disk-mean", "diamond-mean"] if is_extended else [])]
    for shape in shapes:
        terms = [_create_difference(channel, shape, radius, delay)]
        families.append(Family(terms, local_terms + drift_terms, terms, _UNCOMMON_STENCIL_COST))
    return [*families, _create_free_family(channel, structure, local_terms + drift_terms, is_extended)]


def create_previous_term(channel: int) -> Term:
    """Return the cell's previous value minus its current value."""
    return (Factor(Variable(channel, "previous", centre="current")),)


def _create_difference(channel: int, shape: str, radius: int, delay: int, minor_offset: int = 0) -> Term:
    """Return a stencil minus the current centre cell. Diffusion, which conserves the total, is then a single term."""
    return (Factor(Variable(channel, shape, radius, delay, "current", minor_offset)),)


def _list_local_terms(channel: int, channel_count: int, is_extended: bool) -> list[Term]:
    """Return a cubic in all channels, higher powers of `channel`, and the other channels' previous values."""
    cells = [Variable(index) for index in range(channel_count)]
    cell = cells[channel]
    cubic_exponents = sorted((row for row in product(range(4), repeat=channel_count) if sum(row) <= 3), key=sum)
    terms = [create_monomial(cells, exponents) for exponents in cubic_exponents]
    terms += [create_monomial([cell], [exponent]) for exponent in (range(4, 10) if is_extended else (5,))]
    return terms + [create_previous_term(index) for index in range(channel_count) if is_extended and index != channel]


def _list_nonlinear_mean_terms(channel: int, structure: Structure, is_extended: bool) -> list[Term]:
    cell = Variable(channel)
    mean = Variable(channel, "mean", *structure)
    gains = _EXTENDED_SIGMOID_GAINS if is_extended else _SIGMOID_GAINS
    terms: list[Term] = [(Factor(mean, "tanh", gain),) for gain in gains]
    exponents = [(1, 1), (2, 1)]
    if is_extended:
        exponents += [(0, 2), (0, 3), (0, 4), (0, 5), (1, 2), (2, 2), (3, 1), (1, 3), (4, 1)]
        terms.append((Factor(cell, "abs"), Factor(mean)))
    return terms + [create_monomial([cell, mean], pair) for pair in exponents]


def _list_nearest_families(
    channel: int, channel_count: int, delay: int, local_terms: list[Term], is_extended: bool
) -> list[Family]:
    """Return the families of 3 × 3 stencils with free weights."""
    laplacian = _create_difference(channel, "orbit", 1, delay)
    stencil_terms = [laplacian, _create_difference(channel, "orbit", 1, delay, minor_offset=1)]
    shapes = ["xx", "yy", "x", "y", "xy", *(["x-diagonal", "y-diagonal"] if is_extended else [])]
    stencil_terms += [_create_difference(channel, shape, 1, delay) for shape in shapes]
    other_channels = [index for index in range(channel_count) if index != channel]
    other_shapes = ["orbit", "x", "y", *(["xx", "yy", "ring"] if is_extended else [])]
    stencil_terms += [_create_difference(index, shape, 1, delay) for index in other_channels for shape in other_shapes]
    if is_extended:  # Advection at a velocity that is itself a channel.
        gradients = [_create_difference(channel, shape, 1, delay) for shape in ("x", "y")]
        stencil_terms += [(Factor(Variable(index)), *term) for index in range(channel_count) for term in gradients]
    if not delay:
        return [Family([laplacian], local_terms + stencil_terms, stencil_terms)]

    # The delay may also apply to the stencil's centre, or only to the coupling within a cell.
    delayed_cells: list[Term] = [(Factor(Variable(index, delay=delay)),) for index in other_channels]
    instant_terms = [_create_difference(channel, shape, 1, 0) for shape in ("orbit", "ring")]
    delayed_terms = [_delay_centre(term) for term in stencil_terms]
    families = [
        Family([laplacian], local_terms + stencil_terms + delayed_cells, stencil_terms),
        Family(delayed_terms[:1], local_terms + delayed_terms + delayed_cells, delayed_terms, _UNCOMMON_STENCIL_COST),
    ]
    if delayed_cells:
        families.append(Family(instant_terms[:1] + delayed_cells, local_terms + instant_terms, delayed_cells, 1.0))
    return families


def _delay_centre(term: Term) -> Term:
    *others, stencil = term
    return (*others, stencil._replace(variable=stencil.variable._replace(centre="delayed")))


def _create_free_family(channel: int, structure: Structure, optional_terms: list[Term], is_extended: bool) -> Family:
    """Return the family with a free weight for each ring or, if `is_extended`, for each orbit."""
    radius, delay = structure
    distances = range(1, radius + 1)
    terms = [_create_difference(channel, "ring", distance, delay) for distance in distances]
    extra_terms = [_create_difference(channel, "orbit", distance, delay) for distance in distances[:2]]
    if is_extended and radius <= _MAX_ORBIT_RADIUS:
        orbits = [(distance, index) for distance in distances for index in range(distance)]
        extra_terms = [_create_difference(channel, "orbit", distance, delay, index) for distance, index in orbits]
        shapes = ("x", "y", "xx", "yy")
        extra_terms += [_create_difference(channel, shape, d, delay) for d in distances[:2] for shape in shapes]
    defining_terms = [term for term in terms + extra_terms if term[0].variable.radius == radius]
    return Family(terms, list(dict.fromkeys(optional_terms + extra_terms)), defining_terms, _UNCOMMON_STENCIL_COST)
