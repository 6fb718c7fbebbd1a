"""The evaluator, which runs one compiled routine per operation. The search kernels call the same routines."""

import ctypes
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, final

import numpy as np

from rulewright import native
from rulewright.bits.formulas._operations import OPERATIONS
from rulewright.bits.formulas._term import Term, list_subterms, make_variable
from rulewright.bits.formulas._words import WordArray, get_lane_dtype
from rulewright.cache import hash_package_source
lazy from rulewright.bits.formulas._codegen import RoutineModule

LANE_COUNT = 16  # The length of every array that a routine receives is a multiple of this.

_CHUNK_ROW_COUNT = 1 << 14  # Bounds the buffer of intermediate values, which has a row for each subterm.
_OPERAND_COUNT = 3  # Every operation's routine takes this many arrays, and ignores those beyond its arity.
_OperationRoutine = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * (_OPERAND_COUNT + 2))
_AddressLookup = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class RoutineSpec(NamedTuple):
    """The specification of a compiled `routine(*input_addresses, *output_addresses, element_count)`.

    Attributes:
        input_count: The number of input arrays.
        outputs: The term to store in each output array.
        summed_term: If given, the routine returns this term's sum over all elements, or −1 as soon as its value is all
            ones for any element. Otherwise the routine returns 0.
    """

    input_count: int
    outputs: Sequence[Term]
    summed_term: Term | None = None


def compile_routines(
    cache_name: str, width: int, routine_count: int, build_specs: Callable[[], Iterable[RoutineSpec]]
) -> list[int]:
    """Compile a set of routines, or load them from the cache.

    Args:
        cache_name: Identifies the set in the cache, together with `width` and the package's source code.
        width: The number of bits in a word.
        routine_count: The number of specifications that `build_specs` yields.
        build_specs: Called only on a cache miss.

    Returns:
        The address of each routine.
    """

    def generate_ir() -> str:
        module = RoutineModule(width)
        for spec in build_specs():
            module.add_routine(*spec)
        return module.finalize_ir()

    entry_point = native.load_entry_point((cache_name, width, hash_package_source(__name__)), generate_ir)
    look_up_address = _AddressLookup(entry_point)
    return [look_up_address(index) for index in range(routine_count)]


def get_routine_addresses(width: int) -> dict[str, int]:
    """Map each operation's name to the address of its `routine(a, b, c, output, element_count)`."""
    return _compile_operations(width, native.get_target_cpu())


@cache
def _compile_operations(width: int, _target_cpu: native.TargetCpu) -> dict[str, int]:
    """`_target_cpu` is only part of the cache key."""

    def build_specs() -> Iterator[RoutineSpec]:
        for name, operation in OPERATIONS.items():
            operands = map(make_variable, range(operation.arity))
            yield RoutineSpec(_OPERAND_COUNT, [Term(name, *operands)])

    addresses = compile_routines("operations", width, len(OPERATIONS), build_specs)
    return dict(zip(OPERATIONS, addresses, strict=True))


def evaluate_term(term: Term, inputs: WordArray, width: int) -> WordArray:
    """Evaluate `term` on every row.

    Args:
        term: The term to evaluate.
        inputs: Unsigned values that fit in `width` bits, of shape (inputs, rows).
        width: The number of bits in a word.

    Returns:
        The outputs, of shape (rows,).
    """
    row_count = inputs.shape[1]
    outputs = np.empty(row_count, get_lane_dtype(width))
    evaluator = TermEvaluator(term, min(_CHUNK_ROW_COUNT, row_count), width)
    for start in range(0, row_count, _CHUNK_ROW_COUNT):
        chunk = slice(start, start + _CHUNK_ROW_COUNT)
        outputs[chunk] = evaluator.evaluate_rows(inputs[:, chunk], len(outputs[chunk]))
    return outputs


def evaluate_terms(terms: Sequence[Term], inputs: WordArray, width: int) -> WordArray:
    """Map a few rows of `inputs` (inputs, rows) to outputs of shape (terms, rows), computing shared subterms once."""
    return TermEvaluator(terms, inputs.shape[1], width).evaluate_rows(inputs, inputs.shape[1])


@final
class TermEvaluator:
    """Evaluates one term repeatedly, with its buffer and its sequence of calls prepared once.

    Args:
        term: The term to evaluate, or a sequence of terms.
        max_row_count: The largest number of rows in one call of `evaluate_rows`.
        width: The number of bits in a word.
    """

    def __init__(self, term: Term | Sequence[Term], max_row_count: int, width: int) -> None:
        subterms = list_subterms([term] if isinstance(term, Term) else term)
        routine_addresses = get_routine_addresses(width)
        self._values = np.zeros((len(subterms), _pad_to_lanes(max_row_count)), get_lane_dtype(width))
        base_address = self._values.ctypes.data
        stride = self._values.strides[0]
        value_addresses = {subterm: base_address + index * stride for index, subterm in enumerate(subterms)}
        self._output_rows: int | list[int] = -1
        if not isinstance(term, Term):
            self._output_rows = [(value_addresses[root] - base_address) // stride for root in term]

        self._input_rows: list[tuple[int, int]] = []  # A row of `_values`, and the index of the input that it holds.
        self._calls: list[tuple[Callable[..., int], list[int]]] = []
        for index, subterm in enumerate(subterms):
            if subterm.is_constant:
                self._values[index] = subterm.value
            elif subterm.is_input:
                self._input_rows.append((index, subterm.value))
            else:
                # Repeating the operands fills the unused arguments with valid addresses.
                operands = (subterm.operands * _OPERAND_COUNT)[:_OPERAND_COUNT]
                addresses = [value_addresses[argument] for argument in (*operands, subterm)]
                self._calls.append((_wrap_routine(routine_addresses[subterm.operator]), addresses))

    def evaluate_rows(self, inputs: WordArray | Sequence[WordArray], row_count: int) -> WordArray:
        """Map `inputs` of shape (inputs, rows) to outputs of shape (rows,), or (terms, rows) for a sequence."""
        for index, input_index in self._input_rows:
            self._values[index, :row_count] = inputs[input_index]
        element_count = min(_pad_to_lanes(row_count), self._values.shape[1])
        for routine, addresses in self._calls:
            routine(*addresses, element_count)
        return self._values[self._output_rows, :row_count].copy()


def _pad_to_lanes(row_count: int) -> int:
    return row_count + -row_count % LANE_COUNT


@cache
def _wrap_routine(address: int) -> Callable[..., int]:
    return _OperationRoutine(address)
