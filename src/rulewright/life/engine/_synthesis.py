"""Logic synthesis: a small circuit for a rule's table.

A Boolean function of the nine cells is represented by its truth table, a 512-bit integer. The circuit is a decision
diagram. It splits the care set on one signal after another, and stops as soon as an existing signal, or one gate on
two of them, is correct on all that remains. The candidate signals include the outputs of an adder network, which
keeps outer totalistic rules small. A short seeded local search chooses the order and type of the splits.
"""

import random
from itertools import combinations
from typing import NamedTuple, final

from rulewright.life._neighbourhoods import NEIGHBOURHOOD_COUNT, READING_ORDER
from rulewright.life.engine._circuit import (
    INPUT_COUNT,
    XOR,
    Circuit,
    Gate,
    apply_gate_bitwise,
    map_to_ternary_gates,
    select_ternary_cuts,
)

_TRUE = (1 << NEIGHBOURHOOD_COUNT) - 1  # The constant function; `_TRUE ^ function` is the complement.
_CELL_FUNCTIONS = [
    sum(1 << index for index in range(NEIGHBOURHOOD_COUNT) if index >> bit & 1) for bit in range(INPUT_COUNT)
]
_CELL_LITERALS = _CELL_FUNCTIONS + [_TRUE ^ function for function in _CELL_FUNCTIONS]
_BITS_BY_ROW = [READING_ORDER[start : start + 3] for start in (0, 3, 6)]
_CENTRE_CORNERS_EDGES_ORDER = (8, 0, 2, 5, 7, 1, 3, 4, 6)

# The search is limited by counts rather than time, so that every machine finds the same circuit.
_MAX_VISITED_NODES = 12_000
_MAX_PLANS_WITHOUT_IMPROVEMENT = 400
_MAX_COVER_CANDIDATES = 12


class _Split(NamedTuple):
    """One level of the decision diagram. A plan is a list of these, from the root down."""

    function: int  # the truth table of the signal to split on
    uses_xor: bool  # Davio expansion (XOR a correction into one branch) instead of Shannon (select a branch)


class _Candidate(NamedTuple):
    plan: list[_Split]
    circuit: Circuit
    cost: float
    visited_nodes: int


def synthesise_circuit(table: int, use_ternary_gates: bool) -> Circuit:
    """Return a circuit that computes `table`, a 512-bit truth table whose bit 0 is clear."""
    rng = random.Random(0)
    adder_builder = _CircuitBuilder()
    count_encodings = adder_builder.add_population_counter()

    def evaluate_plan(plan: list[_Split]) -> _Candidate:
        builder = _CircuitBuilder() if plan[0].function in _CELL_LITERALS else adder_builder.copy()
        output = builder.add_function(table, _TRUE ^ table, plan)
        circuit = builder.extract_circuit(output)
        cost = _compute_cost(select_ternary_cuts(circuit) if use_ternary_gates else circuit)
        return _Candidate(plan, circuit, cost, builder.visited_nodes)

    initial_candidates = [evaluate_plan(plan) for plan in _list_initial_plans(count_encodings)]
    best = min(initial_candidates, key=lambda candidate: candidate.cost)
    visited_nodes = sum(candidate.visited_nodes for candidate in initial_candidates)

    # Hill climbing that also accepts plans of equal cost.
    plans_without_improvement = 0
    while visited_nodes < _MAX_VISITED_NODES and plans_without_improvement < _MAX_PLANS_WITHOUT_IMPROVEMENT:
        candidate = evaluate_plan(_mutate_plan(best.plan, rng))
        visited_nodes += candidate.visited_nodes
        plans_without_improvement = 0 if candidate.cost < best.cost else plans_without_improvement + 1
        if candidate.cost <= best.cost:
            best = candidate

    circuit = map_to_ternary_gates(best.circuit) if use_ternary_gates else best.circuit
    if circuit.evaluate(_CELL_FUNCTIONS, apply_gate_bitwise) != table:
        raise AssertionError(f"the synthesised circuit does not compute the table {table:#x}")
    return circuit


def _list_initial_plans(count_encodings: list[list[int]]) -> list[list[_Split]]:
    """Return plans that split on the cells alone, and plans that split on the population count first."""
    orders = [[_CELL_FUNCTIONS[bit] for bit in bits] for bits in (READING_ORDER, _CENTRE_CORNERS_EDGES_ORDER)]
    orders += [[*encoding, *reversed(_CELL_FUNCTIONS)] for encoding in count_encodings]
    return [[_Split(function, uses_xor) for function in order] for order in orders for uses_xor in (False, True)]


def _mutate_plan(plan: list[_Split], rng: random.Random) -> list[_Split]:
    """Return a copy of `plan` in which one to three splits are moved, and possibly negated or changed in type."""
    plan = list(plan)
    for _ in range(rng.choice((1, 1, 2, 3))):
        # The first five splits affect the cost most, so they are selected more often.
        source_index = rng.randrange(len(plan) if rng.random() < 0.5 else 5)
        function, uses_xor = plan.pop(source_index)
        if rng.random() < 0.3:
            function ^= _TRUE
        destination_index = rng.randrange(len(plan) + 1)
        if rng.random() < 0.3:
            uses_xor = not uses_xor
        plan.insert(destination_index, _Split(function, uses_xor))
    return plan


def _compute_cost(circuit: Circuit) -> float:
    """Estimate the gates per cell. A gate that reads a single row counts half, since adjacent rows reuse it."""
    row_masks = {bit: 1 << row for row, bits in enumerate(_BITS_BY_ROW) for bit in bits}
    for signal, gate in circuit.gates.items():
        row_masks[signal] = 0
        for source in gate.inputs:
            row_masks[signal] |= row_masks[source]
    return sum(0.5 if row_masks[signal].bit_count() == 1 else 1 for signal in circuit.gates)


def _normalise_polarity(function: int) -> int:
    """Return whichever of `function` and its complement is 0 on the empty neighbourhood."""
    return function ^ _TRUE if function & 1 else function


@final
class _CircuitBuilder:
    """A growing set of two-input gates. The `add_*` methods take and return truth tables.

    A function and its complement use the same gate: the one that outputs 0 on the empty neighbourhood.
    """

    def __init__(self) -> None:
        self.signal_by_function = {function: bit for bit, function in enumerate(_CELL_FUNCTIONS)}
        self.gates: dict[int, Gate] = {}
        self.visited_nodes = 0

    def copy(self) -> _CircuitBuilder:
        duplicate = _CircuitBuilder()
        duplicate.signal_by_function = dict(self.signal_by_function)
        duplicate.gates = dict(self.gates)
        return duplicate

    def extract_circuit(self, function: int) -> Circuit:
        """Return the circuit whose output is `function`, which must have been added."""
        if function == 0:  # There are no constant signals, so XOR a cell with itself.
            return Circuit({INPUT_COUNT: Gate((0, 0), XOR)}, output=INPUT_COUNT)
        return Circuit(self.gates, self.signal_by_function[function]).remove_unused_gates()

    def add_and(self, first: int, second: int) -> int:
        # The gate reads normalised signals, so the row in which both operands are true depends on their polarity.
        complemented_inputs = (first & 1) | (second & 1) << 1
        truth_table = 1 << (0b11 ^ complemented_inputs)
        if truth_table & 1:
            truth_table ^= 0b1111
        return self._add_gate(first & second, first, second, truth_table)

    def add_or(self, first: int, second: int) -> int:
        return _TRUE ^ self.add_and(_TRUE ^ first, _TRUE ^ second)

    def add_xor(self, first: int, second: int) -> int:
        return self._add_gate(first ^ second, first, second, XOR)

    def add_full_adder(self, first: int, second: int, third: int) -> tuple[int, int]:
        """Return the sum bit and the carry bit of three operands."""
        outer_sum = self.add_xor(first, third)
        sum_bit = self.add_xor(outer_sum, second)
        carry_bit = self.add_or(self.add_and(first, third), self.add_and(outer_sum, second))
        return sum_bit, carry_bit

    def add_population_counter(self) -> list[list[int]]:
        """Add adders over the nine cells, and return the bits of their count in carry-save form and in binary."""
        row_adders = [self.add_full_adder(*(_CELL_FUNCTIONS[bit] for bit in bits)) for bits in _BITS_BY_ROW]
        row_sums, row_carries = zip(*row_adders, strict=True)
        ones, carry_from_ones = self.add_full_adder(*row_sums)
        twos, fours = self.add_full_adder(*row_carries)
        carry_save_bits = [fours, twos, carry_from_ones, ones]

        carry_from_twos = self.add_and(carry_from_ones, twos)
        binary_bits = [
            self.add_and(carry_from_twos, fours),
            self.add_xor(carry_from_twos, fours),
            self.add_xor(carry_from_ones, twos),
            ones,
        ]
        return [carry_save_bits, binary_bits]

    def add_function(self, on_set: int, off_set: int, plan: list[_Split]) -> int:
        """Add and return a function that is 1 on the neighbourhoods in `on_set` and 0 on those in `off_set`."""
        self.visited_nodes += 1
        if not on_set or not off_set:
            return _TRUE if on_set else 0
        care_set = on_set | off_set
        available = self._index_by_restriction(care_set)

        # Reuse an existing signal, or the XOR of two.
        if on_set in available:
            return available[on_set]
        for restriction, function in available.items():
            if restriction ^ on_set in available:
                return self.add_xor(function, available[restriction ^ on_set])

        # Try an AND of signals that cover the on-set, then the complement of an AND that covers the off-set.
        for included, excluded, polarity in ((on_set, off_set, 0), (off_set, on_set, _TRUE)):
            covers = [restriction for restriction in available if restriction & included == included]
            covers = sorted(covers, key=int.bit_count)[:_MAX_COVER_CANDIDATES]
            for first, second in combinations(covers, 2):
                if first & second == included:
                    return polarity ^ self.add_and(available[first], available[second])
            # One gate that decides at least a third of `excluded` is cheaper than a split.
            if covers and 3 * (covers[0] & excluded).bit_count() <= 2 * excluded.bit_count():
                remainder = self.add_function(included, excluded & covers[0], plan)
                return polarity ^ self.add_and(available[covers[0]], remainder)

        # Split on the first signal of the plan that exists and is not constant on the care set.
        while (restriction := plan[0].function & care_set) in (0, care_set) or restriction not in available:
            plan = plan[1:]
        return self._add_split(on_set, off_set, available[restriction], plan[0].uses_xor, plan[1:])

    def _index_by_restriction(self, care_set: int) -> dict[int, int]:
        """Return the existing functions and their complements, keyed by their values on `care_set`.

        Among functions that agree on `care_set`, the earliest one is used.
        """
        available = {function & care_set: function for function in reversed(self.signal_by_function)}
        complements = {
            restriction ^ care_set: function ^ _TRUE
            for restriction, function in available.items()
            if restriction ^ care_set not in available
        }
        available.update(complements)
        return available

    def _add_split(self, on_set: int, off_set: int, selector: int, uses_xor: bool, plan: list[_Split]) -> int:
        low_branch = self.add_function(on_set & ~selector, off_set & ~selector, plan)
        if uses_xor:
            high_care_set = (on_set | off_set) & selector
            mismatches = (on_set ^ low_branch) & high_care_set
            correction = self.add_function(mismatches, high_care_set ^ mismatches, plan)
            return self.add_xor(low_branch, self.add_and(selector, correction))
        high_branch = self.add_function(on_set & selector, off_set & selector, plan)
        return self.add_or(self.add_and(_TRUE ^ selector, low_branch), self.add_and(selector, high_branch))

    def _add_gate(self, function: int, first: int, second: int, truth_table: int) -> int:
        normalised = _normalise_polarity(function)
        if normalised and normalised not in self.signal_by_function:
            signal = len(self.signal_by_function)
            first_signal = self.signal_by_function[_normalise_polarity(first)]
            second_signal = self.signal_by_function[_normalise_polarity(second)]
            self.gates[signal] = Gate((first_signal, second_signal), truth_table)
            self.signal_by_function[normalised] = signal
        return function
