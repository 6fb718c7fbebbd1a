"""Drawing test rules from the whole operation grammar, so that no person chooses them."""

from random import Random
from typing import final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import sample_uniform_inputs
from rulewright.bits.formulas import (
    Formula,
    Term,
    evaluate_term,
)
from rulewright.bits.network._auxiliary_targets import ALL_TARGETS
from rulewright.bits.network._episodes import MIN_HELD_OUT_AGREEMENT, PROBE_COUNT, evaluate_rules, parse_rule
from rulewright.bits.network._grammar import GRAMMAR_WIDTH, assign_splits, sample_term
from rulewright.bits.network._rule_families import RULE_FAMILIES, sample_rule_text
from rulewright.bits.network._splits import get_split
from rulewright.errors import validate_integer
from rulewright.progress import track_progress

_MAX_OPERATION_COUNT = 16
_MAX_RULE_COUNT = 200  # A split has not many more probable rules of two operations.
_MAX_MODAL_FRACTION = 0.6  # A rule with a more frequent output is nearly constant.


def generate_rules(
    counts_by_size: dict[int, int], seed: int, holdout: str = "development", training_sample_count: int = 100_000
) -> dict[int, list[str]]:
    """Draw random 32-bit rules of a and b that behave like no training rule, auxiliary target or other drawn rule.

    Args:
        counts_by_size: For each number of operations, the number of rules to draw.
        seed: The seed of all sampling.
        holdout: "development" (for validation) or "sealed" (for testing). Each is a sixteenth of all functions, chosen
            by a hash of their outputs, on which no router is trained.
        training_sample_count: The number of the regression's training rules to sample for the comparison. It is a
            sample because those rules have random constants, so a rare one can be missed.

    Returns:
        The formulas for each number of operations. None is nearly constant or has an operation that does nothing.
    """
    for size, count in counts_by_size.items():
        validate_integer("the number of operations", size, 2, _MAX_OPERATION_COUNT)
        validate_integer("the number of rules", count, 1, _MAX_RULE_COUNT)
    get_split(holdout)
    generator = _RuleGenerator(seed, holdout, training_sample_count)
    return {size: [generator.draw_rule(size) for _ in range(count)] for size, count in counts_by_size.items()}


@final
class _RuleGenerator:
    def __init__(self, seed: int, holdout: str, training_sample_count: int) -> None:
        self._holdout = holdout
        self._random = Random(seed)
        self._probes = sample_uniform_inputs(np.random.default_rng(seed), 2, PROBE_COUNT, GRAMMAR_WIDTH)
        families = self._random.choices(list(RULE_FAMILIES), k=training_sample_count)
        texts = {*ALL_TARGETS, *(sample_rule_text(family, GRAMMAR_WIDTH, self._random) for family in families)}
        rules = [parse_rule(text, GRAMMAR_WIDTH) for text in track_progress(sorted(texts), "training rules")]
        self._known_outputs = evaluate_rules(rules, self._probes).outputs  # (rules, probes)

    def draw_rule(self, operation_count: int) -> str:
        while True:
            term = sample_term(self._random, operation_count)
            if assign_splits([term]) != [self._holdout] or self._has_needless_operation(term):
                continue
            outputs = self._evaluate_term(term)
            swapped_outputs = evaluate_term(term, self._probes[::-1], GRAMMAR_WIDTH)
            if not (_matches_any(outputs, self._known_outputs) or _matches_any(swapped_outputs, self._known_outputs)):
                self._known_outputs = np.vstack([self._known_outputs, outputs])
                return str(Formula(term, GRAMMAR_WIDTH))

    def _has_needless_operation(self, term: Term) -> bool:
        """Return whether an operation is nearly constant, or can be replaced by one of its operands."""
        outputs = self._evaluate_term(term)
        for subterm in term.list_subterms():
            if not subterm.operands:
                continue
            _, value_counts = np.unique(self._evaluate_term(subterm), return_counts=True)
            reductions = [term.replace_subterms({subterm: operand}) for operand in subterm.operands]
            if value_counts.max() > _MAX_MODAL_FRACTION * PROBE_COUNT:
                return True
            if _matches_any(outputs, np.array([self._evaluate_term(reduction) for reduction in reductions])):
                return True
        return False

    def _evaluate_term(self, term: Term) -> NDArray[np.uint64]:
        return evaluate_term(term, self._probes, GRAMMAR_WIDTH).astype(np.uint64)


def _matches_any(outputs: NDArray[np.uint64], other_outputs: NDArray[np.uint64]) -> bool:
    return bool((other_outputs == outputs).mean(axis=1).max() >= MIN_HELD_OUT_AGREEMENT)
