"""A checksum algorithm as formulas: an initial state, a step for each unit of the message, and a final transform."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import final

import numpy as np

from rulewright.bits.checksums._evaluate import build_function
from rulewright.bits.checksums._units import BYTES, ByteOrder, Units
from rulewright.bits.formulas import CPrinter, Formula, PythonPrinter, SmtPrinter, format_smt_literal

_DECIMAL_PARAMETERS = ("width", "modulus", "rotation", "multiplier", "skip_first", "skip_last")


@final
@dataclass(frozen=True, eq=False, kw_only=True)
class Checksum:
    """A checksum algorithm. `str(checksum)` gives its kind and parameters.

    Attributes:
        kind: The family of algorithms, such as "CRC".
        name: The catalogue name, such as "CRC-16/MODBUS", or else a short description.
        parameters: The values that identify the algorithm within its family.
        description_length: The approximate number of bits needed to encode the algorithm.
        is_standard: Whether no constant was fitted to the data, so that the algorithm extends to other lengths.
        width: The number of bits in the checksum.
        state_width: The number of bits in the state.
        start: The initial state.
        step_text: The next state, as a formula of the state `h`, the next `unit` and that unit's `weight`.
        finish_texts: Formulas of `h` that are applied in turn to the final state, to give the checksum.
        units: How a message is split into units.
        weights: The weight of each unit in the order of processing, repeated if the message is longer.
        skipped: The number of bytes that are ignored at the start of a message, and at its end.
        notes: Sentences about equivalent descriptions of the algorithm.
        is_catalogued: Whether it is a CRC of the catalogue.
    """

    kind: str
    name: str
    parameters: dict[str, int | bool | str]
    description_length: float
    is_standard: bool
    width: int
    state_width: int
    start: int
    step_text: str
    finish_texts: tuple[str, ...] = ()
    units: Units = BYTES
    weights: tuple[int, ...] = ()
    skipped: tuple[int, int] = (0, 0)
    notes: tuple[str, ...] = ()
    is_catalogued: bool = False

    @cached_property
    def step(self) -> Formula:
        """The next state, as a formula of `h` and `unit`, and of `weight` if there are weights."""
        return Formula.parse(self.step_text, self.state_width, ("h", "unit", "weight")[: 3 if self.weights else 2])

    @cached_property
    def finish(self) -> Formula:
        """The checksum, as a formula of the final state `h`."""
        return Formula.parse("".join(f"h = {text}; " for text in self.finish_texts) + "h", self.state_width, ("h",))

    @property
    def unit_size(self) -> int:
        """The number of bytes in a unit, rounded up."""
        return self.units.size

    @property
    def byte_order(self) -> ByteOrder:
        """The order of the bytes in a unit."""
        return self.units.order

    def __call__(self, messages: Sequence[bytes]) -> list[int]:
        """Return the checksum of each of `messages`."""
        if any(self.skipped):
            messages = [message[self.skipped[0] : -self.skipped[1] or None] for message in messages]
        units, counts = self.units.split_messages(messages)
        direction = -1 if self.units.is_reversed else 1
        offsets = np.cumsum(counts) - (1 if self.units.is_reversed else counts)
        weights = np.array(self.weights or [0], np.uint64)[:, None]
        step = build_function(self.step.term, self.state_width)

        # Step all messages in parallel, dropping each when it ends.
        states = np.full(len(messages), self.start, np.uint64)
        for start, end in pairwise(sorted({0, *counts.tolist()})):
            active = np.flatnonzero(counts >= end)
            active_offsets = offsets[active]
            active_states = states[active]
            for index in range(start, end):
                active_units = units[active_offsets + direction * index].astype(np.uint64)
                active_states = step((active_states, active_units, weights[index % len(weights)]))
            states[active] = active_states
        checksums: list[int] = build_function(self.finish.term, self.state_width)((states,)).tolist()
        return checksums

    def __str__(self) -> str:
        assignments = []
        for name, value in self.parameters.items():
            is_bit_pattern = type(value) is int and name not in _DECIMAL_PARAMETERS
            assignments.append(f"{name}={value:#x}" if is_bit_pattern else f"{name}={str(value).lower()}")
        return f"{self.kind}: {' '.join(assignments)}"

    def to_python_expression(self) -> str:
        """Return one Python expression whose only free variable is `message`."""
        step = f"lambda {', '.join(self.step.input_names)}: {self.step.to_python_expression()}"
        units = self._format_python_units()
        if self.weights:
            step = f"lambda h, pair: ({step})(h, *pair)"
            units = f"zip({units}, __import__('itertools').cycle({self.weights}))"
        final_state = f"__import__('functools').reduce({step}, {units}, {self.start:#x})"
        return f"(lambda h: {self.finish.to_python_expression()})({final_state})"

    def python(self) -> str:
        """Return Python source code that defines `f(message)`."""
        printer = PythonPrinter(self.state_width)
        return printer.format_program(*self.format_python_functions(printer, "f", ""))

    def c(self) -> str:
        """Return C source code that defines `f(message, size)`."""
        printer = CPrinter(self.state_width)
        return printer.format_program(*self.format_c_functions(printer, "f", ""))

    def smt(self) -> str:
        """Return SMT-LIB definitions of `start`, `step` and `finish`. There is no `f`, as messages vary in length."""
        width = self.state_width
        printer = SmtPrinter(width)
        lines = [f"(define-fun start () (_ BitVec {width}) {format_smt_literal(self.start, width)})"]
        if self.units != BYTES or any(self.skipped) or self.weights:
            lines.append(f"; The units are {self._format_python_units()}")
        if self.weights:
            lines.append(f"; Their weights are {self.weights}, repeated")
        return printer.format_program(*self._format_formulas(printer, ""), "\n".join(lines))

    def format_python_functions(self, printer: PythonPrinter, name: str, suffix: str) -> list[str]:
        """Return the definitions of `name(message)` and of its helpers, whose names end in `suffix`."""
        lines = [f"def {name}(message):", f"    h = {self.start:#x}"]
        if self.weights:
            lines.append(f"    weights = {self.weights}")
            lines.append(f"    for index, unit in enumerate({self._format_python_units()}):")
            lines.append(f"        h = step{suffix}(h, unit, weights[index % {len(self.weights)}])")
        else:
            lines.append(f"    for unit in {self._format_python_units()}:")
            lines.append(f"        h = step{suffix}(h, unit)")
        lines.append(f"    return finish{suffix}(h)")
        return [*self._format_formulas(printer, suffix), "\n".join(lines)]

    def format_c_functions(self, printer: CPrinter, name: str, suffix: str) -> list[str]:
        """Return the definitions of `name(message, size)` and of its helpers, whose names end in `suffix`."""
        word_type = printer.word_type
        body = [f"{word_type} h = {printer.format_number(self.start)};"]
        if skipped_count := sum(self.skipped):
            body.append(f"size = size > {skipped_count} ? size - {skipped_count} : 0;")
            body.append(f"if (size) message += {self.skipped[0]};")
        arguments = "h, unit"
        if self.weights:
            weights = ", ".join(map(printer.format_number, self.weights))
            body += [f"static const {word_type} weights[] = {{{weights}}};", "uint64_t index = 0;"]
            arguments += f", weights[index++ % {len(self.weights)}]"
        body += [*self.units.format_c_loop(word_type), f"    h = step{suffix}({arguments});", "}"]
        body.append(f"return finish{suffix}(h);")
        definition = format_c_function(f"{word_type} {name}(const uint8_t *message, uint64_t size)", body)
        return [*self._format_formulas(printer, suffix), definition]

    def _format_python_units(self) -> str:
        first, last = self.skipped
        return self.units.format_python(f"message[{first or ''}:{-last or ''}]" if first or last else "message")

    def _format_formulas(self, printer: PythonPrinter | CPrinter | SmtPrinter, suffix: str) -> list[str]:
        return [
            printer.format_function(f"step{suffix}", self.step.term, self.step.input_names),
            printer.format_function(f"finish{suffix}", self.finish.term, self.finish.input_names),
        ]


def format_c_function(signature: str, body: Sequence[str]) -> str:
    return "\n".join([f"{signature} {{", *(f"    {line}" for line in body), "}"])


def format_reflection(operand: str, width: int, state_width: int) -> str:
    """Return a formula that reverses the low `width` bits of `operand`."""
    return f"reverse({operand})" if width == state_width else f"(reverse({operand}) >> {state_width - width})"


def compute_constant_cost(value: int, modulus: int) -> float:
    """Return the description length in bits of an additive or xor constant below `modulus`."""
    arbitrary_cost = (modulus - 1).bit_length() + 2.0
    if value == 0:
        return 1.0
    if value == modulus - 1:
        return 2.5
    return min(arbitrary_cost, 4.0 + 2 * min(value, modulus - value).bit_length())
