"""Reading a SyGuS file, in the syntax of version 1 or 2."""

import re
from dataclasses import dataclass, field
from typing import final

from rulewright.bits.formulas import MAX_INPUT_COUNT
from rulewright.bits.sygus._rules import make_default_grammar, translate_grammar
from rulewright.bits.sygus._script import Script, make_declaration
from rulewright.bits.sygus._sexpressions import Command, SExpression, format_sexpression, parse_commands
from rulewright.bits.sygus._task import BOOLEAN, Signature, Sort, SygusTask
from rulewright.bits.tables import MAX_FILE_MEGABYTES, Table
from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.io.files import PathLike
from rulewright.io.text import read_text

_IGNORED_COMMANDS = ("set-logic", "check-synth", "set-option", "set-options", "set-info", "set-feature")
_LITERAL = re.compile(r"#x[0-9a-fA-F]+|#b[01]+")
_INDEXED_LITERAL = re.compile(r"bv[0-9]{1,20}")


def read_sygus(path: PathLike) -> SygusTask:
    """Read a task that specifies one function of one to eight bit vectors or Booleans.

    Args:
        path: A `.sl` file with one `synth-fun`, and constraints that are examples or any formulas of SMT-LIB.

    Returns:
        The task, for `solve_sygus`.
    """
    text = read_text(path, MAX_FILE_MEGABYTES)
    with add_error_location(path):
        return _build_task(_sort_commands(parse_commands(text)))


@final
@dataclass
class _Sections:
    """A file's commands by role. `definitions` precede `synth_fun`; all but that are valid SMT-LIB."""

    synth_fun: Command | None = None
    definitions: list[Command] = field(default_factory=list)
    later_definitions: list[Command] = field(default_factory=list)
    variables: list[Command] = field(default_factory=list)
    assumptions: list[Command] = field(default_factory=list)
    constraints: list[Command] = field(default_factory=list)


def _sort_commands(commands: list[Command]) -> _Sections:
    sections = _Sections()
    for line, elements in commands:
        match elements:
            case ["synth-fun", str(), list(), _, *grammar_sections] if len(grammar_sections) <= 2:
                if sections.synth_fun:
                    raise InputError("a task must have one synth-fun, got a second one", line=line)
                sections.synth_fun = Command(line, elements)
            case ["define-fun" as keyword, *arguments] if sections.synth_fun:
                sections.later_definitions.append(Command(line, [keyword, *map(_upgrade_sorts, arguments)]))
            case ["define-sort", str(name), sort]:  # Version 1 has no list of parameters.
                sections.definitions.append(Command(line, ["define-sort", name, [], _upgrade_sorts(sort)]))
            case ["define-fun" | "define-sort" as keyword, *arguments]:
                sections.definitions.append(Command(line, [keyword, *map(_upgrade_sorts, arguments)]))
            case ["declare-var", str(name), sort]:
                sections.variables.append(Command(line, ["declare-const", name, _upgrade_sorts(sort)]))
            case ["assume", formula]:
                sections.assumptions.append(Command(line, ["assert", formula]))
            case ["constraint", formula]:
                sections.constraints += [Command(line, ["assert", conjunct]) for conjunct in _list_conjuncts(formula)]
            case [keyword, *_] if keyword in _IGNORED_COMMANDS:
                pass
            case _:
                command_text = quote_truncated(format_sexpression(elements))
                raise InputError(f"the command {command_text} is malformed or not supported", line=line)
    return sections


def _build_task(sections: _Sections) -> SygusTask:
    if sections.synth_fun is None or not sections.constraints:
        raise InputError("a task must have one synth-fun and at least one constraint")
    script = Script(sections.definitions)
    # Version 2 declares the nonterminals before the grammar, so in both versions the grammar is last.
    line, (_, name, parameters, sort, *grammar_sections) = sections.synth_fun
    with add_error_location(line=line):
        signature = _parse_signature(str(name), parameters, sort, script)
        grammar_syntax = _upgrade_sorts(grammar_sections[-1]) if grammar_sections else make_default_grammar(signature)
        grammar, width = translate_grammar(grammar_syntax, signature, script)

    variables = {}
    for variable_line, (_, variable, variable_sort) in sections.variables:
        with add_error_location(line=variable_line):
            variables[str(variable)] = script.resolve_sort(variable_sort)
    specification = [*sections.variables, *sections.later_definitions]
    table = None if sections.assumptions else _parse_examples(sections.constraints, signature, width)
    assertions = [] if table else [*sections.assumptions, *sections.constraints]
    script.parse_assertions([make_declaration(signature, line), *specification, *assertions])
    if table is None:
        assumption, constraint = (
            ["and", "true", *(formula for _, (_, formula) in commands)]
            for commands in (sections.assumptions, sections.constraints)
        )
        specification.append(Command(line, ["assert", ["=>", assumption, constraint]]))
    return SygusTask(
        table=table,
        signature=signature,
        width=width,
        definition_prefix=f"(define-fun {name} {format_sexpression(parameters)} {format_sexpression(sort)}",
        grammar=grammar,
        definitions=sections.definitions,
        specification=specification,
        variables=variables,
    )


def _upgrade_sorts(expression: SExpression) -> SExpression:
    """Replace version 1's `(BitVec n)` with `(_ BitVec n)`."""
    match expression:
        case ["BitVec", size]:
            return ["_", "BitVec", size]
        case list():
            return [_upgrade_sorts(element) for element in expression]
    return expression


def _list_conjuncts(formula: SExpression) -> list[SExpression]:
    match formula:
        case ["and", *operands] if operands:
            return [conjunct for operand in operands for conjunct in _list_conjuncts(operand)]
    return [formula]


def _parse_signature(name: str, parameters: SExpression, sort: SExpression, script: Script) -> Signature:
    parameter_sorts = {}
    for parameter in parameters:
        match parameter:
            case [str(parameter_name), parameter_sort]:
                parameter_sorts[parameter_name] = script.resolve_sort(_upgrade_sorts(parameter_sort))
    if not 1 <= len(parameters) <= MAX_INPUT_COUNT or len(parameter_sorts) != len(parameters):
        raise InputError(
            f"the function must have 1 to {MAX_INPUT_COUNT} distinct parameters, each with its sort, "
            f"got {quote_truncated(format_sexpression(parameters))}"
        )
    return Signature(name, parameter_sorts, script.resolve_sort(_upgrade_sorts(sort)))


def _parse_examples(constraints: list[Command], signature: Signature, width: int) -> Table | None:
    """Return the constraints as rows, or None unless each is `(= (f input …) output)` or its mirror image."""
    sorts = [*signature.parameters.values(), signature.sort]
    rows = []
    for _, (_, constraint) in constraints:
        match constraint:
            case ["=", [name, *inputs], output] if name == signature.name:
                literals = [*inputs, output]
            case ["=", output, [name, *inputs]] if name == signature.name:
                literals = [*inputs, output]
            case _:
                return None
        values = [value for value in map(_parse_literal, literals, sorts, strict=False) if value is not None]
        if not len(literals) == len(values) == len(sorts):
            return None
        rows.append(values)
    return Table.of(rows, width, lines=[line for line, _ in constraints])


def _parse_literal(expression: SExpression, sort: Sort) -> int | None:
    """Return the value of `#x0f`, `#b1111`, `(_ bv15 8)` or `true`, or None if `expression` is no literal of `sort`."""
    match expression:
        case "true" | "false" if sort == BOOLEAN:
            return int(expression == "true")
        case str() if _LITERAL.fullmatch(expression):
            bits_per_digit = 4 if expression[1] == "x" else 1
            return int("0" + expression[1:], 0) if len(expression[2:]) * bits_per_digit == sort else None
        case ["_", str(symbol), size] if sort != BOOLEAN and size == str(sort) and _INDEXED_LITERAL.fullmatch(symbol):
            return int(symbol[2:]) % (1 << sort)
    return None
