"""C's integer types and conversions, for the casts and literal suffixes that decompilers print.

A value of a type narrower than the word is stored in a word, extended according to the type's signedness.
"""

import re
from typing import NamedTuple, final

from rulewright.bits.formulas._term import Term, make_constant
from rulewright.bits.formulas._words import make_mask
from rulewright.errors import InputError, quote_truncated

_INT_BITS = 32
_BITS_BY_TYPE_WORD = {
    **dict.fromkeys(("char", "__int8", "int8_t", "sbyte"), 8),
    **dict.fromkeys(("short", "__int16", "int16_t"), 16),
    **dict.fromkeys(("__int32", "int32_t"), 32),
    **dict.fromkeys(("long", "longlong", "__int64", "int64_t"), 64),
    "__int128": 128,
}
_BITS_BY_UNSIGNED_TYPE_WORD = {
    **dict.fromkeys(("uchar", "byte", "uint8_t", "_BYTE", "BYTE", "undefined1"), 8),
    **dict.fromkeys(("ushort", "uint16_t", "_WORD", "WORD", "undefined2"), 16),
    **dict.fromkeys(("uint", "uint32_t", "_DWORD", "DWORD", "undefined4"), 32),
    **dict.fromkeys(("ulong", "ulonglong", "uint64_t", "_QWORD", "QWORD", "undefined8", "size_t"), 64),
}
_TYPE_WORD = rf"(?:{'|'.join([*_BITS_BY_TYPE_WORD, *_BITS_BY_UNSIGNED_TYPE_WORD])}|int|signed|unsigned|const)\b"
TYPE_NAME_PATTERN = rf"{_TYPE_WORD}(?:\s+{_TYPE_WORD}){{0,4}}"

_LITERAL = re.compile(r"(?P<digits>\w+?)(?P<suffix>u?(?:ll?|i64)?|ll?u)", re.ASCII | re.IGNORECASE)
_SIGNED_OPERATORS = {"shr": "sar", "div": "sdiv", "rem": "srem", "lt": "slt", "le": "sle"}
_COMPARISONS = ("lt", "le", "eq", "ne")
_SHIFTS = ("shl", "shr")


class IntegerType(NamedTuple):
    """An integer type of C.

    Attributes:
        bits: The size, at most that of the word.
        is_signed: Whether values are in two's complement.
        is_implicit: Whether it is the type of an unsuffixed literal or a comparison. An operation on implicit types
            alone is computed on whole unsigned words, so that `1 << 40` means the same as in Python.
    """

    bits: int
    is_signed: bool
    is_implicit: bool = False


class TypedTerm(NamedTuple):
    term: Term
    type: IntegerType


@final
class TypeRules:
    """Builds the terms for C's operations on words of `width` bits.

    Attributes:
        word_type: The type of a variable.
        boolean_type: The type of a comparison.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._int_bits = min(_INT_BITS, width)
        self.word_type = IntegerType(width, is_signed=False)
        self.boolean_type = IntegerType(self._int_bits, is_signed=True, is_implicit=True)

    def parse_type(self, name: str) -> IntegerType:
        """Return the type for a match of `TYPE_NAME_PATTERN`. `long` has 64 bits, and `char` is signed."""
        words = name.split()
        sizes = _BITS_BY_TYPE_WORD | _BITS_BY_UNSIGNED_TYPE_WORD
        bits = next((sizes[word] for word in words if word in sizes), _INT_BITS)
        if bits > self._width:
            raise InputError(f"a type must have at most width = {self._width} bits, got {' '.join(words)} with {bits}")
        is_unsigned = any(word == "unsigned" or word in _BITS_BY_UNSIGNED_TYPE_WORD for word in words)
        return IntegerType(bits, not is_unsigned)

    def parse_literal(self, token: str, wraps: bool) -> TypedTerm:
        """Parse a literal such as `0xFFu`. If `wraps`, one that exceeds the width is reduced rather than rejected."""
        match = _LITERAL.fullmatch(token)
        digits, suffix = match.groups() if match else ("", "")
        try:
            value = int(digits, 0)
        except ValueError:
            raise InputError(f"{quote_truncated(token)} is not a valid integer") from None
        max_value = make_mask(self._width)
        if value > max_value and not wraps:
            raise InputError(
                f"a constant must be at most {max_value} to fit {self._width} bits, got {quote_truncated(token)}"
            )
        has_unsigned_suffix = "u" in suffix.lower()
        int_limit = 1 << (_INT_BITS - (digits.isdecimal() and not has_unsigned_suffix))
        bits = self._width if suffix.strip("uU") or value >= int_limit else self._int_bits
        is_signed = not has_unsigned_suffix and value >> (bits - 1) == 0
        return TypedTerm(make_constant(value, self._width), IntegerType(bits, is_signed, is_implicit=not suffix))

    def convert_value(self, value: TypedTerm, target: IntegerType) -> TypedTerm:
        source = value.type
        is_widening = source.bits < target.bits and (target.is_signed or not source.is_signed)
        if source == target or (is_widening and not source.is_implicit):
            return TypedTerm(value.term, target)
        return self._truncate_term(value.term, target)

    def apply_unary(self, operator: str, operand: TypedTerm) -> TypedTerm:
        if operator == "neg" and operand.term.is_constant:
            term = make_constant(-operand.term.value, self._width)
        else:
            term = Term(operator, operand.term)
        return self._truncate_term(term, self._promote_type(operand.type))

    def apply_binary(self, operator: str, left: TypedTerm, right: TypedTerm) -> TypedTerm:
        if operator in _SHIFTS:
            result_type = self._promote_type(left.type)
        else:
            result_type = self._find_common_type(left.type, right.type)
            if result_type.bits < self._width:
                left = self.convert_value(left, result_type)
                right = self.convert_value(right, result_type)
        is_signed = result_type.is_signed and not result_type.is_implicit
        term = Term(_SIGNED_OPERATORS.get(operator, operator) if is_signed else operator, left.term, right.term)
        if operator in _COMPARISONS:
            return TypedTerm(term, self.boolean_type)
        return self._truncate_term(term, result_type)

    def apply_conditional(self, condition: TypedTerm, if_true: TypedTerm, if_false: TypedTerm) -> TypedTerm:
        result_type = self._find_common_type(if_true.type, if_false.type)
        branches = [self.convert_value(branch, result_type).term for branch in (if_true, if_false)]
        return TypedTerm(Term("if", condition.term, *branches), result_type)

    def _truncate_term(self, term: Term, target: IntegerType) -> TypedTerm:
        if target.bits < self._width and not target.is_implicit:
            term = Term("and", term, make_constant(make_mask(target.bits), self._width))
            if target.is_signed:
                term = extend_sign(term, target.bits, self._width)
        return TypedTerm(term, target)

    def _promote_type(self, source: IntegerType) -> IntegerType:
        if source.bits >= self._int_bits:
            return source
        return IntegerType(self._int_bits, is_signed=source.is_signed or self._int_bits == _INT_BITS)

    def _find_common_type(self, left: IntegerType, right: IntegerType) -> IntegerType:
        """Apply C's usual arithmetic conversions."""
        if self.word_type in (left, right):
            return self.word_type
        promoted_types = (self._promote_type(left), self._promote_type(right))
        bits = max(promoted.bits for promoted in promoted_types)
        is_signed = all(promoted.is_signed for promoted in promoted_types if promoted.bits == bits)
        return IntegerType(bits, is_signed, left.is_implicit and right.is_implicit)


def extend_sign(term: Term, bits: int, width: int) -> Term:
    """Extend `term`, whose value is below 2^`bits`, from `bits` to `width` bits in two's complement."""
    if bits == width:
        return term
    sign_bit = make_constant(1 << (bits - 1), width)
    return Term("sub", Term("xor", term, sign_bit), sign_bit)
