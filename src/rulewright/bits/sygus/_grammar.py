"""Converting a task's rules into the `Grammar` that the search enumerates."""

from dataclasses import replace
from functools import partial

import numpy as np

from rulewright.bits.formulas import LANE_COUNT, MAX_INPUT_COUNT, OPERATIONS, Term, get_lane_dtype, make_constant
from rulewright.bits.search import Budget, Grammar, Predicate, Production, TermBank
from rulewright.bits.sygus._derivation import TermDeriver
from rulewright.bits.sygus._task import Rule, SygusTask, get_hole_index, is_hole

# Description lengths in bits.
_RULE_COST = 3
_LEAF_COST = 2
_DERIVED_CONSTANT_COST = 6

_MAX_DERIVED_CONSTANTS = 200
_CHEAP_CONSTANT_COUNT = 41  # The derived constants after these cost one bit more.


def build_search_grammar(task: SygusTask, deriver: TermDeriver) -> Grammar | None:
    """Merge the rules of all nonterminals that are a leaf, a single operation, or a conditional on a single operation.

    Returns:
        The grammar, or None if those rules have no leaf or no operation on whole words.
    """
    width = task.width
    rules = [rule for sort, rule_list in task.grammar.values() if sort == width for rule in rule_list]
    leaves = dict.fromkeys(rule.pattern for rule in rules if rule.pattern and not rule.pattern.operands)
    productions = dict.fromkeys(item for rule in rules for item in _convert_to_productions(rule, task))
    conditions = (
        item
        for rule in rules
        for other in _list_conditions(rule, task)
        for item in _convert_to_productions(other, task)
    )
    predicates = [Predicate(name, operand, _RULE_COST) for name, _, operand in dict.fromkeys(conditions)]
    if not leaves or not productions or task.signature.sort != width:
        return None
    predicates += _derive_bit_predicates(predicates, list(productions), width)
    first_leaf = next(iter(leaves))  # The search starts from it, so it must be allowed.
    grammar = Grammar(
        width=width,
        leaves=tuple((leaf, _LEAF_COST) for leaf in leaves),
        productions=tuple(productions),
        predicates=tuple(predicates),
        allows_any_constant=task.allows_any_constant,
        allows_term=lambda term: term is first_leaf or deriver.derive_term(term) is not None,
        simplify_terms=False,
    )
    return _add_derived_constants(grammar, deriver)


def is_covered_by_search(task: SygusTask) -> bool:
    """Return whether the result of `build_search_grammar` has exactly the terms of the task's grammar."""
    for rule in task.grammar[task.start_symbol].rules:
        if rule.pattern is None or not rule.pattern.operands:
            continue
        if conditions := _list_conditions(rule, task):
            branches = rule.pattern.operands[1:]
            if not all(
                is_hole(branch) and rule.holes[get_hole_index(branch)] == task.start_symbol for branch in branches
            ):
                return False
        for operation in conditions or [rule]:
            if not _convert_to_productions(operation, task) or set(operation.holes.values()) != {task.start_symbol}:
                return False
    return True


def _list_conditions(rule: Rule, task: SygusTask) -> list[Rule]:
    """Return rules for the condition of `rule`, or none if it is not a conditional."""
    if rule.pattern is None or rule.pattern.operator != "if":
        return []
    condition = rule.pattern.operands[0]
    if is_hole(condition):
        return task.grammar[rule.holes[get_hole_index(condition)]].rules
    return [rule._replace(pattern=condition)]


def _convert_to_productions(rule: Rule, task: SygusTask) -> list[Production]:
    """Return none unless `rule` is one operation on distinct holes, or on a hole and then a leaf."""
    pattern = rule.pattern
    if pattern is None or pattern.operator == "if" or pattern.depth != 2:
        return []
    operands = pattern.operands
    if OPERATIONS[pattern.operator].is_commutative and not is_hole(operands[0]):
        operands = operands[::-1]
    if not is_hole(operands[0]) or len(set(operands)) < len(operands):
        return []
    if not is_hole(operands[-1]):
        return [Production(pattern.operator, _RULE_COST, operands[-1])]
    # A nonterminal that has only leaves, such as shift amounts, is inlined.
    last_patterns = [other.pattern for other in task.grammar[rule.holes[get_hole_index(operands[-1])]].rules]
    if len(operands) == 2 and all(leaf and not leaf.operands for leaf in last_patterns):
        return [Production(pattern.operator, _RULE_COST, leaf) for leaf in last_patterns]
    return [Production(pattern.operator, _RULE_COST)]


def _add_derived_constants(grammar: Grammar, deriver: TermDeriver) -> Grammar:
    """Add the constants that the grammar can compute from its own as fallback leaves.

    A mask can take many rules to build. Few distinct values can be built at all, so each can be a cheap leaf.
    """
    constant_leaves = tuple((leaf, cost) for leaf, cost in grammar.leaves if leaf.is_constant)
    if not constant_leaves:
        return grammar
    unused_inputs = np.zeros((MAX_INPUT_COUNT, LANE_COUNT), get_lane_dtype(grammar.width))
    budget = Budget(work_units=1 << 20, memory_bytes=1 << 20, rng=np.random.default_rng(0))
    constant_grammar = replace(grammar, leaves=constant_leaves)
    bank = TermBank(constant_grammar, unused_inputs, _MAX_DERIVED_CONSTANTS, budget, drop_constants=False)

    terms_by_constant = {
        make_constant(bank.values[index, 0], grammar.width): bank.get_term(index) for index in range(len(bank))
    }
    deriver.register_equivalents(terms_by_constant)
    fallback_leaves = tuple(
        (constant, _DERIVED_CONSTANT_COST if index < _CHEAP_CONSTANT_COUNT else _DERIVED_CONSTANT_COST + 1)
        for index, constant in enumerate(terms_by_constant)
    )
    return replace(grammar, fallback_leaves=fallback_leaves)


def _derive_bit_predicates(predicates: list[Predicate], productions: list[Production], width: int) -> list[Predicate]:
    """Return tests of single bits and of high bits, if the grammar can shift right and compare with 0 or 1."""
    comparand = _find_comparand(predicates, width)
    if comparand is None:
        return []
    free_operators = {production.name for production in productions if production.fixed_operand is None}

    bit_predicates = []
    for bit, shifts in _find_shift_sequences(productions, width).items():
        power_of_two = make_constant(1 << bit, width)
        cost = _RULE_COST * (3 + len(shifts))  # The conditional, the operation, its constant and the shifts.
        build_condition = partial(_build_bit_condition, shifts=shifts, comparand=comparand, width=width)
        if "and" in free_operators:  # x & 2^bit is nonzero exactly if (x >> bit) & 1 is 1.
            bit_predicates.append(Predicate("and", power_of_two, cost, partial(build_condition, operator="and")))
        if "xor" in free_operators:  # x < 2^bit exactly if (x >> bit) ^ 1 is 1.
            bit_predicates.append(Predicate("lt", power_of_two, cost, partial(build_condition, operator="xor")))
    return bit_predicates


def _find_comparand(predicates: list[Predicate], width: int) -> Term | None:
    """Return the constant 0 or 1 if the grammar can test a term for equality with it."""
    true_value = make_constant(1, width)
    for predicate in predicates:
        if predicate.name == "eq" and predicate.right_operand in (None, make_constant(0, width), true_value):
            return predicate.right_operand or true_value
    return None


def _find_shift_sequences(productions: list[Production], width: int) -> dict[int, tuple[Term, ...]]:
    """Map each reachable distance to the shortest sequence of the grammar's constant right shifts that sums to it."""
    amounts = [
        production.fixed_operand
        for production in productions
        if production.name == "shr" and production.fixed_operand and production.fixed_operand.is_constant
    ]
    sequences: dict[int, tuple[Term, ...]] = {0: ()}
    for distance in range(1, width):
        candidates = [
            (*sequences[distance - amount.value], amount) for amount in amounts if distance - amount.value in sequences
        ]
        if candidates:
            sequences[distance] = min(candidates, key=len)
    return sequences


def _build_bit_condition(term: Term, *, shifts: tuple[Term, ...], operator: str, comparand: Term, width: int) -> Term:
    """Return `((term >> shifts) operator 1) == comparand`, or `(term >> shifts) == 0` where that does the same job."""
    for amount in shifts:
        term = Term("shr", term, amount)
    if operator == "xor" and comparand.value == 0:
        return Term("eq", term, comparand)
    return Term("eq", Term(operator, term, make_constant(1, width)), comparand)
