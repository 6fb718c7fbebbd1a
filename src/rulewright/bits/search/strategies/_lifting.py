"""Formulas with several arbitrary constants, solved by Hensel lifting.

In a formula made of sums, products and bitwise operations, bit b of the result depends only on bits 0 to b of the
operands (a T-function). Its constants can therefore be found one bit at a time, starting from the lowest, with a few
evaluations per bit.

Right shifts and rotations break this property, so they are allowed only directly on an input and as the last
operation. The strategy has two stages:

1. Find the possible signatures: which inputs, possibly shifted, determine the low 3 bits of the output, possibly after
   a last operation is undone.
2. For each signature, try the sketches of 2 to 4 operations and solve each for its constants.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits.formulas import LANE_COUNT, Term, WordArray, make_constant, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.strategies._output_transforms import IDENTITY, OutputTransform, list_output_transforms
from rulewright.bits.search.strategies._sketch import SketchSolver, list_sketches

_OPERATION_COUNTS = (2, 3, 4)
_MAX_ARGUMENT_COUNT = 3
_SKETCH_SAMPLE_SIZE = 2 * LANE_COUNT
_SUFFICIENT_ACCURACY = 0.9

_LOW_BIT_COUNT = 3
_LOW_BIT_MASK = (1 << _LOW_BIT_COUNT) - 1
_MAX_DEPENDENCY_TEST_ROWS = 256
_WORK_UNITS_PER_DEPENDENCY_TEST = 1500


class _Signature(NamedTuple):
    """The hypothesis that the output is `output_function(f(*arguments))` for some T-function f."""

    arguments: Sequence[Term]
    output_function: Term


def lift_constants(rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield solved sketches, smallest first, until one matches most of `rows` or the budget is spent."""
    sample = rows.sample_informative_rows(budget.rng, _SKETCH_SAMPLE_SIZE)
    test_rows = rows
    if len(rows) > _MAX_DEPENDENCY_TEST_ROWS:
        test_rows = rows.sample_informative_rows(budget.rng, _MAX_DEPENDENCY_TEST_ROWS)
    signatures = list(_SignatureFinder(test_rows).generate_signatures(budget))
    if not signatures:
        return

    transforms = {transform.function: transform for transform in list_output_transforms(sample)}
    work_left = np.array([budget.work_units], np.int64)
    for operation_count, signature in product(_OPERATION_COUNTS, signatures):
        transform = transforms[signature.output_function]
        for sketch in list_sketches(operation_count, len(signature.arguments)):
            if work_left[0] < 0 or budget.is_cancelled:
                return
            solver = SketchSolver(sketch, signature.arguments)
            for solution in solver.generate_solutions(sample, transform.preimages, work_left):
                term = transform.apply_to(solution)
                yield term
                if rows.compute_match_mask(term).mean() > _SUFFICIENT_ACCURACY:
                    return


@final
class _SignatureFinder:
    """Tests which terms determine the low bits of the outputs, a necessary condition for a T-function of them."""

    def __init__(self, rows: RowSet) -> None:
        self._rows = rows
        self._inputs = [make_variable(index) for index in range(rows.input_count)]
        self._input_subsets = [
            subset for size in range(1, _MAX_ARGUMENT_COUNT + 1) for subset in combinations(self._inputs, size)
        ]
        self._low_bits_cache: dict[Term, NDArray[np.intp]] = {}

    def generate_signatures(self, budget: Budget) -> Iterator[_Signature]:
        """Yield the signatures that are consistent with the rows, simplest first."""
        rows = self._rows
        if unshifted_signatures := list(self._match_input_subsets(OutputTransform(IDENTITY, rows.outputs))):
            yield from unshifted_signatures
            return

        # High bits affect low bits, so the formula has a right shift or a rotation.
        shifted_inputs = [
            Term(operator, variable, make_constant(amount, rows.width))
            for operator in ("shr", "xorshr", "rotl")
            for variable in self._inputs
            for amount in range(1, rows.width)
        ]
        if budget.work_units < len(shifted_inputs) * len(self._input_subsets) * _WORK_UNITS_PER_DEPENDENCY_TEST:
            return
        _, *transforms = list_output_transforms(rows)
        for transform in transforms:
            yield from self._match_input_subsets(transform)
        yield from self._match_shifted_inputs(shifted_inputs)
        yield from self._match_input_and_output_shifts(shifted_inputs, transforms)

    def _match_input_subsets(self, transform: OutputTransform) -> Iterator[_Signature]:
        """Yield signatures whose arguments are unshifted inputs."""
        for subset in self._input_subsets:
            if self._determines_low_bits(subset, transform.preimages):
                yield _Signature(subset, transform.function)

    def _match_shifted_inputs(self, shifted_inputs: Sequence[Term]) -> Iterator[_Signature]:
        """Yield, for each shifted input, the signature that needs the fewest unshifted inputs beside it."""
        subsets = [subset for subset in [(), *self._input_subsets] if len(subset) < _MAX_ARGUMENT_COUNT]
        for shifted_input in shifted_inputs:
            for subset in subsets:
                arguments = (shifted_input, *subset)
                if self._determines_low_bits(arguments, self._rows.outputs):
                    yield _Signature(arguments, IDENTITY)
                    break

    def _match_input_and_output_shifts(
        self, shifted_inputs: Sequence[Term], transforms: Sequence[OutputTransform]
    ) -> Iterator[_Signature]:
        """Yield signatures with one shifted input and an output transform.

        Testing every pair would be slow. Assuming that f preserves or flips the lowest bit, that bit identifies the
        input and the shift amount by a dictionary lookup.
        """
        term_by_pattern = {_encode_lowest_bits(self._get_low_bits(term)): term for term in shifted_inputs}
        for transform in transforms:
            matching_term = term_by_pattern.get(_encode_lowest_bits(transform.preimages))
            if matching_term is None:
                continue
            for term in shifted_inputs:
                if term.operands == matching_term.operands and self._determines_low_bits([term], transform.preimages):
                    yield _Signature((term,), transform.function)

    def _determines_low_bits(self, arguments: Sequence[Term], values: WordArray) -> bool:
        """Return whether rows that agree on the low bits of `arguments` also agree on the low bits of `values`."""
        keys = sum(self._get_low_bits(term) << (_LOW_BIT_COUNT * index) for index, term in enumerate(arguments))
        low_bits = values & _LOW_BIT_MASK
        # Rows with the same key overwrite each other, so reading the table back reveals any conflict.
        lookup_table = np.zeros(1 << (_LOW_BIT_COUNT * _MAX_ARGUMENT_COUNT), values.dtype)
        lookup_table[keys] = low_bits
        return bool((lookup_table[keys] == low_bits).all())

    def _get_low_bits(self, term: Term) -> NDArray[np.intp]:
        if term not in self._low_bits_cache:
            self._low_bits_cache[term] = (self._rows.evaluate_term(term) & _LOW_BIT_MASK).astype(np.intp)
        return self._low_bits_cache[term]


def _encode_lowest_bits(values: NDArray[np.integer]) -> bytes:
    """Return the lowest bit of each value as a dictionary key, which is unchanged if every bit is flipped."""
    return np.asarray((values ^ values[0]) & 1, np.uint8).tobytes()
