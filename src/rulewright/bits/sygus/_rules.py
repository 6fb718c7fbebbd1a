"""Translating a SyGuS grammar into nonterminals whose rules have terms."""

from typing import final

from rulewright.bits.formulas import MAX_WIDTH, MIN_WIDTH, make_mask, make_variable
from rulewright.bits.sygus._script import Script
from rulewright.bits.sygus._sexpressions import SExpression, format_sexpression, substitute_atoms
from rulewright.bits.sygus._task import (
    BOOLEAN,
    CONSTANT_SYMBOL,
    Nonterminal,
    Rule,
    Signature,
    Sort,
    format_sort,
    format_value,
    get_hole_index,
    get_hole_symbol,
    is_hole,
    make_hole,
)
from rulewright.bits.sygus._translation import WordTooNarrowError, translate_body
from rulewright.errors import InputError, quote_truncated

MAX_RULE_COUNT = 2000

_DEFAULT_UNARY_FUNCTIONS = ("bvnot", "bvneg")
_DEFAULT_BINARY_FUNCTIONS = ("and", "or", "xor", "add", "sub", "mul", "udiv", "urem", "shl", "lshr", "ashr")
_DEFAULT_COMPARISONS = ("=", "bvult", "bvslt")


def make_default_grammar(signature: Signature) -> SExpression:
    """Return the grammar for a task that has none: a nonterminal for each sort of `signature`, and one for Bool."""
    sorts = list(dict.fromkeys([signature.sort, *signature.parameters.values(), BOOLEAN]))
    symbols = {sort: f"|sort {sort}|" for sort in sorts}
    sizes = [sort for sort in sorts if sort != BOOLEAN]
    grammar: list[SExpression] = []
    for sort, symbol in symbols.items():
        rules: list[SExpression] = [["Variable", format_sort(sort)]]
        if sort == BOOLEAN:
            rules += [[function, symbols[size], symbols[size]] for size in sizes for function in _DEFAULT_COMPARISONS]
            if signature.sort == BOOLEAN:
                rules += ["true", "false", ["not", symbol], ["and", symbol, symbol], ["or", symbol, symbol]]
        else:
            rules += [["Constant", format_sort(sort)], ["ite", symbols[BOOLEAN], symbol, symbol]]
            rules += [format_value(value, sort) for value in (0, 1, make_mask(sort))]
            rules += [[function, symbol] for function in _DEFAULT_UNARY_FUNCTIONS]
            rules += [[f"bv{function}", symbol, symbol] for function in _DEFAULT_BINARY_FUNCTIONS]
            rules += [rule for size in sizes for rule in _list_conversions(symbols[size], size, sort)]
        grammar.append([symbol, format_sort(sort), rules])
    return grammar


def _list_conversions(symbol: str, source_size: int, target_size: int) -> list[SExpression]:
    if source_size > target_size:
        return [[["_", "extract", str(target_size - 1), "0"], symbol]]
    functions = ("zero_extend", "sign_extend") if source_size < target_size else ()
    return [[["_", function, str(target_size - source_size)], symbol] for function in functions]


def translate_grammar(grammar: SExpression, signature: Signature, script: Script) -> tuple[dict[str, Nonterminal], int]:
    """Return the nonterminals of a list of `(symbol sort (rule …))`, and the width of their terms."""
    width = max(MIN_WIDTH, signature.sort, *signature.parameters.values())
    try:
        return _GrammarTranslator(grammar, signature, script, width).translate_nonterminals(), width
    except WordTooNarrowError:
        return _GrammarTranslator(grammar, signature, script, MAX_WIDTH).translate_nonterminals(), MAX_WIDTH


@final
class _GrammarTranslator:
    def __init__(self, grammar: SExpression, signature: Signature, script: Script, width: int) -> None:
        self._signature = signature
        self._script = script
        self._width = width
        self._sorts: dict[str, Sort] = {}
        self._rule_syntax: dict[str, list[SExpression]] = {}
        self._generated_rules: dict[str, list[Rule]] = {}  # For each `(Constant …)` and `(Variable …)`.
        for entry in grammar:
            match entry:
                case [str(symbol), sort, list(rules)]:
                    self._sorts[symbol] = script.resolve_sort(sort)
                    self._rule_syntax[symbol] = rules
        if not self._sorts or len(self._sorts) != len(grammar):
            raise InputError("the grammar must be a list of distinct nonterminals, each with its sort and its rules")
        if next(iter(self._sorts.values())) != signature.sort:
            raise InputError(f"the first nonterminal must have the function's sort {format_sort(signature.sort)}")
        _check_rule_count(sum(map(len, self._rule_syntax.values())))

    def translate_nonterminals(self) -> dict[str, Nonterminal]:
        """Return the nonterminals that the start symbol needs, without rules that can't be completed."""
        rules = {
            symbol: [self._translate_rule(rule, self._sorts[symbol]) for rule in rule_list]
            for symbol, rule_list in self._rule_syntax.items()
        }
        rules = _fill_unused_holes(rules | self._generated_rules, self._sorts)
        nonterminals: dict[str, Nonterminal] = {}
        symbols = [next(iter(rules))]
        for symbol in symbols:
            nonterminals[symbol] = Nonterminal(self._sorts[symbol], _inline_unit_rules(symbol, rules))
            used_symbols = (other for rule in nonterminals[symbol].rules for other in rule.holes.values())
            symbols += [other for other in dict.fromkeys(used_symbols) if other not in symbols]
        if not nonterminals[symbols[0]].rules:
            raise InputError(f"the grammar's start symbol {quote_truncated(symbols[0])} derives no term")
        return nonterminals

    def _translate_rule(self, rule: SExpression, sort: Sort) -> Rule:
        holes: dict[int, str] = {}
        syntax = self._insert_holes(rule, holes)
        parameters = self._signature.parameters | {get_hole_symbol(index): self._sorts[holes[index]] for index in holes}
        inputs = [*map(make_variable, range(len(self._signature.parameters))), *map(make_hole, holes)]
        try:
            body, constants = self._script.parse_body(Signature("", parameters, sort), syntax)
            return Rule(translate_body(body, constants, inputs, self._width), syntax, holes)
        except InputError as error:
            raise type(error)(f"in the rule {quote_truncated(format_sexpression(rule))}: {error.cause}") from None

    def _insert_holes(self, rule: SExpression, holes: dict[int, str]) -> SExpression:
        """Replace each nonterminal in `rule` with a new hole, and record it in `holes`."""
        match rule:
            case ["Constant" | "Variable" | "InputVariable" as kind, sort]:
                return self._insert_holes(self._generate_nonterminal(str(kind), self._script.resolve_sort(sort)), holes)
            case ["_", *_]:
                return rule
            case list():
                return [self._insert_holes(element, holes) for element in rule]
            case str() if rule in self._sorts:
                holes[len(holes)] = rule
                return get_hole_symbol(len(holes) - 1)
        return rule

    def _generate_nonterminal(self, kind: str, sort: Sort) -> str:
        symbol = f"({kind} {sort})"
        self._sorts[symbol] = sort
        if kind == "Constant":
            self._generated_rules[symbol] = [Rule(None, CONSTANT_SYMBOL, {})]
        else:
            parameters = enumerate(self._signature.parameters.items())
            self._generated_rules[symbol] = [
                Rule(make_variable(index), name, {}) for index, (name, own_sort) in parameters if own_sort == sort
            ]
        return symbol


def _fill_unused_holes(rules: dict[str, list[Rule]], sorts: dict[str, Sort]) -> dict[str, list[Rule]]:
    """Drop the rules that derive no term, and put any derivable term where a definition ignores an argument."""
    examples: dict[str, SExpression] = {}
    example_count = -1
    while example_count < len(examples):
        example_count = len(examples)
        for symbol, rule_list in rules.items():
            for rule in rule_list:
                if symbol not in examples and all(other in examples for other in rule.holes.values()):
                    replacements = {get_hole_symbol(index): examples[other] for index, other in rule.holes.items()}
                    replacements[CONSTANT_SYMBOL] = format_value(0, sorts[symbol])
                    examples[symbol] = substitute_atoms(rule.syntax, replacements)

    def fill_rule(rule: Rule) -> Rule:
        subterms = rule.pattern.list_subterms() if rule.pattern else []
        holes = {index: symbol for index, symbol in rule.holes.items() if make_hole(index) in subterms}
        fillers = {
            get_hole_symbol(index): examples[symbol] for index, symbol in rule.holes.items() if index not in holes
        }
        return Rule(rule.pattern, substitute_atoms(rule.syntax, fillers), holes)

    return {
        symbol: [fill_rule(rule) for rule in rule_list if all(other in examples for other in rule.holes.values())]
        for symbol, rule_list in rules.items()
    }


def _inline_unit_rules(symbol: str, rules: dict[str, list[Rule]]) -> list[Rule]:
    """Return the rules of `symbol`, with each that computes just a hole replaced by those of the hole's nonterminal."""
    visited_symbols = {symbol}
    pending = rules[symbol][::-1]
    inlined_rules = []
    while pending:
        rule = pending.pop()
        if rule.pattern is None or not is_hole(rule.pattern):
            inlined_rules.append(rule)
        elif (other := rule.holes[get_hole_index(rule.pattern)]) not in visited_symbols:
            visited_symbols.add(other)
            hole_symbol = get_hole_symbol(get_hole_index(rule.pattern))
            pending += [
                inner._replace(syntax=substitute_atoms(rule.syntax, {hole_symbol: inner.syntax}))
                for inner in reversed(rules[other])
            ]
    return inlined_rules


def _check_rule_count(rule_count: int) -> None:
    if rule_count > MAX_RULE_COUNT:
        raise InputError(f"the grammar must have at most {MAX_RULE_COUNT:,} rules, got {rule_count:,}")
