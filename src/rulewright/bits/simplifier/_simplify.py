"""The simplification loop: algebraic steps until none shortens the term, then a step that needs the prover."""

from dataclasses import replace
from functools import lru_cache
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright import native
from rulewright.bits._result import DEFAULT_TIMEOUT_SECONDS, compute_deadline
from rulewright.bits._sampling import sample_mixed_inputs, sample_uniform_inputs
from rulewright.bits.formulas import MAX_WIDTH, Formula, Syntax, Term, parse_expression
from rulewright.bits.simplifier._graph import EquivalenceGraph
from rulewright.bits.simplifier._length import count_operators
from rulewright.bits.simplifier._prover import (
    CheckResult,
    compare_on_inputs,
    compare_on_samples,
    compare_with_solver,
    prove_by_algebra,
)
from rulewright.bits.simplifier._recombination import Recombiner, add_special_rows
from rulewright.bits.simplifier._result import Simplification
from rulewright.bits.simplifier._synthesis import Synthesizer

_SAMPLE_ROW_COUNT = 32
_UNIFORM_ROW_COUNT = 8
_SCREENING_ROW_COUNT = 1024  # tested before each call of the solver
_CONJECTURE_ROW_COUNT = 1024
_CONJECTURE_BATCH_COUNT = 64
_MAX_ROUNDS_WITHOUT_PROGRESS = 3
_MAX_COUNTEREXAMPLES = 64
_SOLVER_TIME_FRACTION = 0.05  # of the time limit, for each call


def simplify(
    expression: str | Formula,
    width: int = MAX_WIDTH,
    *,
    seconds: float = DEFAULT_TIMEOUT_SECONDS,
    syntax: Syntax | None = None,
    seed: int = 0,
) -> Simplification:
    """Find a short expression that is proved to equal `expression` on every input.

    Args:
        expression: Text in the syntax of C or Python with up to eight variables, or a parsed formula.
        width: The number of bits in each variable, from 4 to 64. A parsed formula keeps its own.
        seconds: The time limit, excluding parsing and compilation. On reaching it, the result so far is returned.
        syntax: `c` or `python`, for text that the two languages would group differently.
        seed: The seed of the sampled inputs.

    Returns:
        The shortest proved result, which is never longer than `expression`. A shorter one that could be neither proved
        nor refuted is its `conjecture`.

    Raises:
        InputError: The text has a syntax error, whose column the message names, or exceeds a limit.
    """
    original = parse_expression(expression, width, syntax) if isinstance(expression, str) else expression
    return _Simplifier(original, seconds, seed).find_simplification()


@final
class _Simplifier:
    def __init__(self, original: Formula, seconds: float, seed: int) -> None:
        self._original = original
        self._width = original.width
        self._input_count = max(len(original.input_names), 1)
        self._deadline = compute_deadline(seconds)
        self._solver_seconds = seconds * _SOLVER_TIME_FRACTION
        self._seed = seed
        self._inputs = _sample_inputs(self._input_count, self._width, seed)
        self._graph = EquivalenceGraph(self._width, self._deadline)
        self._synthesizer = Synthesizer(self._graph)
        self._synthesized_classes: set[int] = set()
        self._root: int | None = None  # The class that is proved to equal the original.
        self._uses_solver = False
        self._check_results: dict[tuple[int, int], CheckResult] = {}
        self._conjectures: dict[int, Term] = {}  # By class.

    def find_simplification(self) -> Simplification:
        timed_out = False
        try:
            self._root = self._graph.add_term(self._original.term)
            while (recombiner := self._shorten_algebraically(self._root)) and self._apply_lemmas(
                self._root, recombiner
            ):
                pass
        except TimeoutError:
            timed_out = True
        term = self._original.term if self._root is None else self._graph.shortest_terms[self._root]
        if compare_on_inputs(self._original.term, term, self._inputs, self._width).outcome == "different":
            raise RuntimeError("internal error: the simplified term differs from the original")
        return Simplification(
            original=self._original,
            formula=replace(self._original, term=term),
            proof="smt" if self._uses_solver else "algebra",
            tested_input_count=self._inputs.shape[1],
            timed_out=timed_out,
            conjecture=self._build_conjecture(term),
        )

    def _shorten_algebraically(self, root: int) -> Recombiner | None:
        """Shorten the term of `root`. Return the classes' final values, or None if no shorter term can exist."""
        graph = self._graph
        # Synthesis is best for a function of the inputs. With further atoms, it is much faster once they are short.
        if graph.normalizer.has_compound_atom(graph.polynomials[root]):
            self._recombine_classes(root)
        self._synthesize_classes(root)
        while recombiner := self._recombine_classes(root):
            length = graph.lengths[root]
            self._synthesize_classes(root)
            if graph.lengths[root] == length:
                return recombiner
        return None

    def _recombine_classes(self, root: int) -> Recombiner | None:
        """Add proposals until they no longer shorten the term of `root`. Return None if that is minimal."""
        graph = self._graph
        rounds_without_progress = 0
        while not _is_minimal(graph.shortest_terms[root]):
            length = graph.lengths[root]
            recombiner = Recombiner(graph, self._inputs)
            if rounds_without_progress == _MAX_ROUNDS_WITHOUT_PROGRESS:
                return recombiner
            proposals = recombiner.propose_terms(length, self._list_classes(root))
            if not proposals:
                return recombiner
            for term in proposals:
                graph.add_term(term)
            rounds_without_progress = 0 if graph.lengths[root] < length else rounds_without_progress + 1
        return None

    def _list_classes(self, root: int) -> list[int]:
        """Return the class of each subterm of the shortest term of `root`, operands first."""
        return list(map(self._graph.get_class, self._graph.shortest_terms[root].list_subterms()))

    def _synthesize_classes(self, root: int) -> None:
        """Rebuild from their normal forms the root, and then the subterms of its shortest term."""
        graph = self._graph
        pending = [root]
        while True:
            for index in pending:
                self._synthesized_classes.add(index)
                if graph.lengths[index] > 1 and (term := self._synthesizer.synthesize_term(graph.polynomials[index])):
                    graph.add_term(term)
            pending = [index for index in self._list_classes(root) if index not in self._synthesized_classes]
            if not pending:
                return

    def _apply_lemmas(self, root: int, recombiner: Recombiner) -> bool:
        """Replace subterms with shorter ones that are proved equal. Return whether a term or the sample changed."""
        graph = self._graph
        row_count = self._inputs.shape[1]
        replacements: dict[Term, Term] = {}
        root_term = graph.shortest_terms[root]
        for subterm in root_term.list_subterms():
            if any(operand in replacements for operand in subterm.operands):
                # With simpler operands, algebra may suffice in the next round.
                operands = tuple(replacements.get(operand, operand) for operand in subterm.operands)
                replacements[subterm] = subterm.with_operands(operands)
            elif (match := recombiner.find_shorter_match(graph.get_class(subterm))) and self._prove_equal(
                subterm, match
            ):
                replacements[subterm] = match
        if replacements:
            self._root = graph.add_term(replacements[root_term])
        return self._root != root or row_count < self._inputs.shape[1] <= _SAMPLE_ROW_COUNT + _MAX_COUNTEREXAMPLES

    def _prove_equal(self, term: Term, match: Term) -> bool:
        graph = self._graph
        graph.check_limits()
        classes = (graph.get_class(term), graph.add_term(match))
        if classes not in self._check_results:
            result = CheckResult("equal") if prove_by_algebra(term, match, graph) else self._compare_terms(term, match)
            self._check_results[classes] = result
            if result.outcome == "different":
                self._inputs = np.column_stack([self._inputs, np.array(result.counterexample, np.uint64)])
            elif result.outcome == "unknown":
                self._conjectures[classes[0]] = match
        return self._check_results[classes].outcome == "equal"

    def _compare_terms(self, term: Term, match: Term) -> CheckResult:
        rng = np.random.default_rng([self._seed, len(self._check_results)])
        result = compare_on_samples(term, match, self._input_count, self._width, _SCREENING_ROW_COUNT, rng)
        if result.outcome == "unknown":
            timeout_seconds = min(self._solver_seconds, self._deadline - native.read_compile_free_clock())
            result = compare_with_solver(term, match, self._input_count, self._width, timeout_seconds)
        self._uses_solver |= result.outcome == "equal"
        return result

    def _build_conjecture(self, proved_term: Term) -> Simplification | None:
        """Apply the undecided lemmas to `proved_term`, and return the result if it is shorter and passes the tests."""
        if not self._conjectures:
            return None
        term = proved_term.rewrite_bottom_up(
            lambda subterm, operands: (
                self._conjectures.get(self._graph.get_class(subterm)) or subterm.with_operands(operands)
            )
        )
        if count_operators(term, self._width) >= count_operators(proved_term, self._width):
            return None
        rng = np.random.default_rng(self._seed)
        for _ in range(_CONJECTURE_BATCH_COUNT):
            result = compare_on_samples(proved_term, term, self._input_count, self._width, _CONJECTURE_ROW_COUNT, rng)
            if result.outcome == "different":
                return None
        tested_input_count = _CONJECTURE_BATCH_COUNT * _CONJECTURE_ROW_COUNT
        return Simplification(self._original, replace(self._original, term=term), None, tested_input_count)


def _is_minimal(term: Term) -> bool:
    """Return whether `term` is a leaf, or one operation on distinct inputs."""
    return all(operand.is_input for operand in term.operands) and len(set(term.operands)) == len(term.operands)


@lru_cache(64)
def _sample_inputs(input_count: int, width: int, seed: int) -> NDArray[np.uint64]:
    rng = np.random.default_rng(seed)
    uniform_inputs = sample_uniform_inputs(rng, input_count, _UNIFORM_ROW_COUNT, width)
    mixed_inputs = sample_mixed_inputs(rng, input_count, _SAMPLE_ROW_COUNT - _UNIFORM_ROW_COUNT, width)
    return add_special_rows(np.hstack([uniform_inputs, mixed_inputs]), width)
