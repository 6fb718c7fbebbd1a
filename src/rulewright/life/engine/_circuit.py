"""Boolean circuits over the nine cells of a neighbourhood, and their mapping to three-input gates."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

INPUT_COUNT = 9

# The truth tables of the two-input gates.
AND = 0b1000
OR = 0b1110
XOR = 0b0110
FIRST_AND_NOT_SECOND = 0b0010
SECOND_AND_NOT_FIRST = 0b0100

# The value of each input of a three-input gate in the eight rows of its truth table.
_TERNARY_INPUT_COLUMNS = (0b10101010, 0b11001100, 0b11110000)


class Gate(NamedTuple):
    inputs: tuple[int, ...]  # Signal indices: 0 to 8 are the cells by neighbourhood bit, and the rest are gates.
    truth_table: int  # Bit i is the output when the inputs, least significant first, equal i.


class Circuit(NamedTuple):
    gates: dict[int, Gate]  # keyed by output signal, in topological order
    output: int

    def evaluate[Value](self, cells: Sequence[Value], apply_gate: Callable[[int, list[Value]], Value]) -> Value:
        """Evaluate the circuit on nine `cells` of any type, calling `apply_gate(truth_table, operands)` per gate."""
        values = dict(enumerate(cells))
        for signal, gate in self.gates.items():
            values[signal] = apply_gate(gate.truth_table, [values[source] for source in gate.inputs])
        return values[self.output]

    def remove_unused_gates(self) -> Circuit:
        """Return the circuit without the gates that its output does not depend on."""
        used_signals = {self.output}
        for signal in reversed(self.gates):
            if signal in used_signals:
                used_signals.update(self.gates[signal].inputs)
        used_gates = {signal: gate for signal, gate in self.gates.items() if signal in used_signals}
        return Circuit(used_gates, self.output)


def apply_gate_bitwise(truth_table: int, operands: Sequence[int]) -> int:
    """Apply a gate to integers used as bit vectors.

    Row 0 of `truth_table` is skipped: every gate maps all-zero inputs to 0, which keeps the result non-negative.
    """
    result = 0
    for row in range(1, 1 << len(operands)):
        if truth_table >> row & 1:
            minterm = -1
            for position, operand in enumerate(operands):
                minterm &= operand if row >> position & 1 else ~operand
            result |= minterm
    return result


def select_ternary_cuts(circuit: Circuit) -> Circuit:
    """Cover a circuit of two-input gates with cuts of at most three inputs, minimising area flow.

    The result has only the structure. Its truth tables are 0, because the search needs only the gate count.
    """
    fanout = Counter(source for gate in circuit.gates.values() for source in gate.inputs)
    cuts = {signal: [frozenset([signal])] for signal in range(INPUT_COUNT)}
    area_flow = dict.fromkeys(range(INPUT_COUNT), 0.0)  # the cost of a signal to each gate that reads it
    selected_gates = {}
    for signal, gate in circuit.gates.items():
        first, second = gate.inputs
        unions = (first_cut | second_cut for first_cut in cuts[first] for second_cut in cuts[second])
        feasible_cuts = {cut for cut in unions if len(cut) <= 3}
        cost, inputs = min((sum(area_flow[leaf] for leaf in cut), sorted(cut)) for cut in feasible_cuts)
        cuts[signal] = [*feasible_cuts, frozenset([signal])]
        area_flow[signal] = (1 + cost) / max(fanout[signal], 1)
        selected_gates[signal] = Gate(tuple(inputs), truth_table=0)
    return Circuit(selected_gates, circuit.output).remove_unused_gates()


def map_to_ternary_gates(circuit: Circuit) -> Circuit:
    """Return an equivalent circuit of three-input gates, each of which is one AVX-512 instruction."""

    def compute_truth_table(signal: int, leaf_columns: dict[int, int]) -> int:
        if signal in leaf_columns:
            return leaf_columns[signal]
        gate = circuit.gates[signal]
        operands = [compute_truth_table(source, leaf_columns) for source in gate.inputs]
        return apply_gate_bitwise(gate.truth_table, operands)

    gates = {}
    for signal, cut in select_ternary_cuts(circuit).gates.items():
        leaf_columns = dict(zip(cut.inputs, _TERNARY_INPUT_COLUMNS, strict=False))
        # A cut with fewer than three leaves repeats its first one, which the truth table ignores.
        padding = (cut.inputs[0],) * (3 - len(cut.inputs))
        gates[signal] = Gate(cut.inputs + padding, compute_truth_table(signal, leaf_columns))
    return Circuit(gates, circuit.output)
