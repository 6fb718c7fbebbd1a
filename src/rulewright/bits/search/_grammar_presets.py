"""The grammars that `solve` enumerates.

The general grammar has every operation. The others each have a few, so the same work enumerates longer terms.
All take the word size, the number of inputs and the names of the allowed operations.
"""

from collections.abc import Mapping, Sequence
from functools import cache

from rulewright.bits.formulas import (
    INPUT_COST,
    OPERATIONS,
    Term,
    compute_constant_cost,
    make_constant,
    make_mask,
    make_variable,
)
from rulewright.bits.search._grammar import Grammar, Predicate, Production


@cache
def make_general_grammar(width: int, input_count: int, operation_names: frozenset[str]) -> Grammar:
    """Return a grammar with every operation, at its cost in `OPERATIONS`."""
    variables = [make_variable(index) for index in range(input_count)]
    leaves = [(variable, INPUT_COST) for variable in variables]
    leaves += [(constant, compute_constant_cost(constant.value, width)) for constant in _list_common_constants(width)]

    productions = [
        Production(name, operation.cost)
        for name, operation in OPERATIONS.items()
        if operation.arity < 3 and not operation.is_macro and (name != "bswap" or width % 8 == 0)
    ]
    for name in ("shl", "shr", "sar", "rotl", "xorshl", "xorshr", "mulshr"):
        productions += _make_shift_productions(name, OPERATIONS[name].cost, width)
    # A production has at most two free operands, so a ternary operation needs a fixed third operand.
    productions += [Production("addshr", 12, make_constant(amount, width)) for amount in (2, 3, 4)]
    for name in ("addmod", "mulmod", "muldiv", "mulshr"):
        productions += [Production(name, OPERATIONS[name].cost + 4, variable) for variable in variables[1:]]
    productions += [Production("muldiv", 16, make_constant(divisor, width)) for divisor in (3, 10, 100, 255, 1000)]

    predicates = [Predicate(name, None, OPERATIONS[name].cost) for name in ("lt", "eq", "slt")]
    for bit in range(width):
        bit_mask = make_constant(1 << bit, width)
        predicates.append(Predicate("and", bit_mask, 4 + compute_constant_cost(bit_mask.value, width)))
    return _make_restricted_grammar(width, leaves, productions, predicates, operation_names)


@cache
def make_basic_grammar(width: int, input_count: int, operation_names: frozenset[str]) -> Grammar:
    """Return a grammar with the most common operations, in which small constants have equal costs."""
    productions = [Production(name, 3) for name in ("add", "sub", "mul", "and", "or", "xor")]
    productions += [Production(name, 4) for name in ("not", "neg", "shl", "shr")]
    for name in ("shl", "shr"):
        productions += _make_shift_productions(name, 1, width)
    constant_costs = dict.fromkeys(range(1, 17), 5) | {1: 3, 255: 5}
    leaves = _make_leaves(width, input_count, constant_costs)
    return _make_restricted_grammar(width, leaves, productions, (), operation_names)


@cache
def make_hash_grammar(width: int, input_count: int, operation_names: frozenset[str]) -> Grammar:
    """Return a grammar of the mixing steps in hash functions."""
    operation_costs = {"add": 2, "xor": 2, "sub": 3, "mul": 4, "not": 4, "and": 5, "or": 6, "rotr": 6, "shr": 6}
    productions = [Production(name, cost) for name, cost in operation_costs.items()]
    shift_costs = {"xorshl": 0, "xorshr": 0, "rotl": 1, "shl": 1, "shr": 1}
    for name, cost in shift_costs.items():
        productions += _make_shift_productions(name, cost, width)
    # x + (x << k), (x << k) - x and x - (x << k) are each one multiplication.
    for amount in range(1, width):
        factors = (1 + 2**amount, 2**amount - 1, 1 - 2**amount)
        productions += [Production("mul", 7, make_constant(factor, width)) for factor in factors]
    leaves = _make_leaves(width, input_count, constant_costs={255: 4, 1: 4, 0xFFFF: 6})
    return _make_restricted_grammar(width, leaves, productions, (), operation_names)


@cache
def make_xorshift_grammar(width: int, input_count: int, operation_names: frozenset[str]) -> Grammar:
    """Return a grammar for long chains of xorshift steps."""
    productions = [Production("xor", 3)]
    for name in ("xorshl", "xorshr"):
        productions += [Production(name, 4, make_constant(amount, width)) for amount in range(1, width)]
    leaves = _make_leaves(width, input_count, constant_costs={})
    return _make_restricted_grammar(width, leaves, productions, (), operation_names)


@cache
def make_bit_trick_grammar(width: int, input_count: int, operation_names: frozenset[str]) -> Grammar:
    """Return a grammar for bit tricks, which are long but use few operations and constants."""
    productions = [Production(name, 3) for name in ("add", "sub", "and", "or", "xor", "not", "neg")]
    productions += [Production(name, 5) for name in ("shl", "shr", "mul")]
    productions += [Production(name, 6) for name in ("div", "lt", "ctz", "clz", "popcount")]
    shift_costs = {("shr", 1): 4, ("shl", 1): 4, ("shr", 2): 6, ("sar", width - 1): 5, ("shr", width - 1): 6}
    for (name, amount), cost in shift_costs.items():
        productions.append(Production(name, cost, make_constant(amount, width)))
    leaves = _make_leaves(width, input_count, constant_costs={1: 2, -1: 4})
    return _make_restricted_grammar(width, leaves, productions, (), operation_names)


def _list_common_constants(width: int) -> list[Term]:
    all_ones = make_mask(width)
    values = [*range(256), 1000]
    values += [all_ones // divisor for divisor in (3, 5, 17, 257, 255)]  # 0x5555, 0x3333, 0x0f0f, 0x00ff, 0x0101
    values.append(all_ones // 3 * 2)  # 0xaaaa
    values += [(1 << bit) - decrement for bit in range(width + 1) for decrement in (0, 1, 2)]
    values += [-(1 << bit) for bit in range(width)]
    values += [255 << bit for bit in range(0, width, 8)]
    return list(dict.fromkeys(make_constant(value, width) for value in values))


def _make_leaves(width: int, input_count: int, constant_costs: Mapping[int, int]) -> list[tuple[Term, int]]:
    leaves = [(make_variable(index), 1) for index in range(input_count)]
    leaves += [(make_constant(value, width), cost) for value, cost in constant_costs.items()]
    return leaves


def _make_shift_productions(name: str, operation_cost: int, width: int) -> list[Production]:
    """Return one production for each shift amount. An amount adds 4 to 6 bits to `operation_cost`."""
    productions = []
    for amount in range(1, width):
        amount_cost = min(6, max(4, compute_constant_cost(amount, width)))
        productions.append(Production(name, operation_cost + amount_cost, make_constant(amount, width)))
    return productions


def _make_restricted_grammar(
    width: int,
    leaves: Sequence[tuple[Term, int]],
    productions: Sequence[Production],
    predicates: Sequence[Predicate],
    operation_names: frozenset[str],
) -> Grammar:
    """Return a grammar without the productions and predicates that `operation_names` excludes."""

    def allows_term(term: Term) -> bool:
        return all(subterm.operator in operation_names for subterm in term.list_subterms() if subterm.operands)

    if "if" not in operation_names:
        predicates = ()
    return Grammar(
        width=width,
        leaves=tuple(leaves),
        productions=tuple(production for production in productions if production.name in operation_names),
        predicates=tuple(predicate for predicate in predicates if predicate.name in operation_names),
        allows_any_constant=True,
        allows_term=allows_term,
    )
