"""The functions that an expression can call: the operations by name, and the macros that Hex-Rays prints."""

from collections.abc import Sequence

from rulewright.bits.formulas._c_types import IntegerType, TypedTerm, TypeRules
from rulewright.bits.formulas._operations import OPERATIONS
from rulewright.bits.formulas._term import Term, make_constant
from rulewright.errors import InputError, quote_truncated

# The size in bits and the offset of the field that each macro extracts.
_FIELD_MACROS = {
    "LOBYTE": (8, 0),
    "LOWORD": (16, 0),
    "LODWORD": (32, 0),
    "HIDWORD": (32, 32),
    **{f"BYTE{index}": (8, 8 * index) for index in range(1, 8)},
    **{f"WORD{index}": (16, 16 * index) for index in range(1, 4)},
}
_ROTATION_MACROS = {
    f"__{name}{size}__": (operator, 8 * size)
    for name, operator in (("ROL", "rotl"), ("ROR", "rotr"))
    for size in (1, 2, 4, 8)
}


def apply_function(name: str, arguments: Sequence[TypedTerm], rules: TypeRules) -> TypedTerm:
    """Return the value of the call `name(*arguments)`."""
    width = rules.word_type.bits
    if name in _FIELD_MACROS:
        bits, offset = _FIELD_MACROS[name]
        _check_call(name, len(arguments), 1, bits + offset, width)
        term = Term("shr", arguments[0].term, make_constant(offset, width))
        return rules.convert_value(TypedTerm(term, rules.word_type), IntegerType(bits, is_signed=False))
    if name in _ROTATION_MACROS:
        operator, bits = _ROTATION_MACROS[name]
        _check_call(name, len(arguments), 2, bits, width)
        result_type = IntegerType(bits, is_signed=False)
        term = rotate_field(
            operator, rules.convert_value(arguments[0], result_type).term, arguments[1].term, bits, width
        )
        return rules.convert_value(TypedTerm(term, rules.word_type), result_type)
    if name not in OPERATIONS:
        valid_names = ", ".join(operator for operator, operation in OPERATIONS.items() if not operation.symbol)
        raise InputError(f"unknown function {quote_truncated(name)}; expected one of {valid_names}")
    _check_call(name, len(arguments), OPERATIONS[name].arity, width, width)
    return TypedTerm(Term(name, *(argument.term for argument in arguments)), rules.word_type)


def rotate_field(operator: str, term: Term, amount: Term, bits: int, width: int) -> Term:
    """Apply `rotl` or `rotr` to `term`, whose value is below 2^`bits`. Only the result's low `bits` are valid."""
    if bits == width:
        return Term(operator, term, amount)
    size = make_constant(bits, width)
    amount = Term("rem", amount, size)
    forward, backward = ("shl", "shr") if operator == "rotl" else ("shr", "shl")
    return Term("or", Term(forward, term, amount), Term(backward, term, Term("sub", size, amount)))


def _check_call(name: str, argument_count: int, arity: int, min_width: int, width: int) -> None:
    if argument_count != arity:
        raise InputError(f"the number of arguments to {name} must be {arity}, got {argument_count}")
    if width < min_width:
        raise InputError(f"width must be at least {min_width} for {name}, got {width}")
