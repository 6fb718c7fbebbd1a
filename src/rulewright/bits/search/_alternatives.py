"""Local edits of a term: to shorten it, and to find other terms that match the rows equally well."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import sample_mixed_inputs
from rulewright.bits.formulas import (
    OPERATIONS,
    Term,
    compute_description_length,
    make_constant,
    make_mask,
    make_variable,
    simplify_term,
)
from rulewright.bits.search._row_set import RowSet

# The operations in each group agree on many inputs, so a small table may not distinguish them.
_SIMILAR_OPERATIONS = (
    ("add", "or", "xor"),
    ("sub", "xor"),
    ("shr", "sar", "rotr"),
    ("shl", "rotl"),
    ("lt", "le", "slt", "sle"),
    ("div", "sdiv"),
    ("rem", "srem"),
    ("min", "smin", "and"),
    ("max", "smax", "or"),
)
_MAX_EDITED_SUBTERMS = 80  # Larger terms are not edited.
_MAX_THOROUGHLY_EDITED_SUBTERMS = 24
MAX_EXTRA_BITS = 6  # by which an alternative may be longer than the term
_MAX_SMALL_CONSTANT = 32
# `lcm` equals a product whenever one factor is a large prime, and `bswap` needs whole bytes.
_UNLIKELY_REPLACEMENTS = ("lcm", "bswap")
_MIN_MODULUS_BITS = 15
_NATURAL_SIGN_BITS = range(3, 13)


def minimize_term(term: Term, rows: RowSet, allows_term: Callable[[Term], bool]) -> Term:
    """Greedily remove subterms and simplify constants, while `term` still matches the same rows."""
    matched_rows = rows[rows.compute_match_mask(term)]
    while len(matched_rows) > 0 and len(term.list_subterms()) <= _MAX_EDITED_SUBTERMS:
        shorter_term = _find_shorter_term(term, matched_rows, allows_term)
        if shorter_term is None:
            break
        term = shorter_term
    return term


def extend_masks(term: Term, rows: RowSet) -> Term:
    """Set the high bits of each mask that only clears low bits of the values in `rows`: `& 24` becomes `& ~7`."""

    def extend_mask(subterm: Term, operands: tuple[Term, ...]) -> Term:
        if subterm.operator == "and" and operands[1].is_constant:
            operand, mask = operands
            if _has_free_leading_ones(mask.value, int(rows.evaluate_term(operand).max())):
                operands = (operand, _set_high_bits(mask.value, rows.width))
        return subterm.with_operands(operands)

    return term.rewrite_bottom_up(extend_mask)


def hoist_modulus(term: Term, rows: RowSet) -> Term:
    """Rewrite `(x & mask) + y` as `(x + y) & mask` if that matches `rows`, and the mask is a long run of low bits.

    A small `y` rarely carries out of such a mask, so few tables tell the two apart, and the latter is far more common.
    """
    hoisted = _hoist_mask(term)
    if hoisted is None or hoisted.operands[1].value.bit_length() < _MIN_MODULUS_BITS:
        return term
    return hoisted if rows.compute_match_mask(hoisted).all() else term


def find_matching_terms(
    term: Term, candidates: Iterable[Term], rows: RowSet, allows_term: Callable[[Term], bool], is_thorough: bool
) -> list[Term]:
    """Return other short terms that match all `rows`, shortest first.

    Both `candidates` and the single-edit mutations of `term` are considered, and with `is_thorough` many more edits.
    """
    width = rows.width
    candidates = list(candidates)
    subterm_count = len(term.list_subterms())
    if subterm_count <= _MAX_EDITED_SUBTERMS:
        candidates += _generate_mutations(term, rows.input_count, width)
    if is_thorough and subterm_count <= _MAX_THOROUGHLY_EDITED_SUBTERMS:
        candidates += _generate_distant_mutations(term, width)

    max_length = compute_description_length(term, width) + MAX_EXTRA_BITS
    lengths = {}
    for candidate in rows.filter_matching_terms([other for other in dict.fromkeys(candidates) if other is not term]):
        simplified = extend_masks(simplify_term(candidate, width), rows)
        length = compute_description_length(simplified, width)
        if length <= max_length and allows_term(simplified) and term not in _list_natural_versions(simplified, width):
            lengths[simplified] = length
    return sorted(lengths, key=lengths.__getitem__)


def sample_probe_inputs(
    term: Term, input_count: int, row_count: int, width: int, rng: np.random.Generator
) -> NDArray[np.uint64]:
    """Return inputs of shape (input_count, row_count). A quarter of the rows have a value near a constant of `term`."""
    inputs = sample_mixed_inputs(rng, input_count, row_count, width)
    near_count = row_count // 4
    constants = np.array([0, *(subterm.value for subterm in term.list_subterms() if subterm.is_constant)], np.uint64)
    # Signed offsets with a log-uniform magnitude.
    offsets = rng.integers(-(2**63), 2**63, near_count) >> rng.integers(64 - width, 64, near_count)
    near_values = (rng.choice(constants, near_count) + offsets.view(np.uint64)) & np.uint64(make_mask(width))
    inputs[rng.integers(input_count, size=near_count), np.arange(near_count)] = near_values
    return inputs


def _hoist_mask(term: Term) -> Term | None:
    """Return `(x + y) & mask` for `(x & mask) + y`, where `mask` is a run of low bits, or None for another term."""
    if term.operator != "add" or term.operands[0].operator != "and":
        return None
    masked_term, addend = term.operands
    operand, mask = masked_term.operands
    if not mask.is_constant or mask.value & (mask.value + 1) != 0:
        return None
    return Term("and", Term("add", operand, addend), mask)


def _list_natural_versions(term: Term, width: int) -> list[Term]:
    """Return `term`, and `term` with one constant cut to a short signed number: `a + 63` gives `a - 1`."""
    versions = [term]
    for constant in (subterm for subterm in term.list_subterms() if subterm.is_constant):
        sign_bits = (1 << bit for bit in _NATURAL_SIGN_BITS)
        values = {(constant.value + sign_bit) % (2 * sign_bit) - sign_bit for sign_bit in sign_bits}
        replacements = {make_constant(value, width) for value in values} - {constant}
        versions += [simplify_term(term.replace_subterms({constant: other}), width) for other in replacements]
    return versions


def _has_free_leading_ones(mask: int, max_operand: int) -> bool:
    """Return whether `mask` starts with two ones and clears no high bit, unless it selects whole bytes or nibbles."""
    bit_count = mask.bit_length()
    is_field = mask >> (bit_count // 8 * 8 - 4) == 0xF if bit_count % 8 == 0 and mask else False
    return bit_count >= max(2, max_operand.bit_length()) and mask >> (bit_count - 2) == 0b11 and not is_field


def _set_high_bits(value: int, width: int) -> Term:
    return make_constant(value | -1 << value.bit_length(), width)


def _find_shorter_term(term: Term, rows: RowSet, allows_term: Callable[[Term], bool]) -> Term | None:
    length = compute_description_length(term, rows.width)
    for reduction in _generate_reductions(term, rows.width):
        if rows.compute_match_mask(reduction).all():
            simplified = simplify_term(reduction, rows.width)
            if compute_description_length(simplified, rows.width) < length and allows_term(simplified):
                return simplified
    return None


def _generate_reductions(term: Term, width: int) -> Iterator[Term]:
    """Yield `term` with one operation replaced by one of its operands, or one large constant by a cheaper one."""
    all_ones = make_mask(width)
    for subterm in reversed(term.list_subterms()):
        if subterm.operator == "if":
            replacements = list(subterm.operands[1:])
        elif subterm.is_constant and 256 < subterm.value < all_ones - 256:
            value = subterm.value
            top_bit = value.bit_length() - 1
            cheaper_values = (value & 0xFF, value & 0xFFFF, value ^ (1 << top_bit), value | (all_ones << top_bit))
            replacements = [make_constant(cheaper, width) for cheaper in cheaper_values if cheaper != value]
        else:
            replacements = [operand for operand in subterm.operands if not operand.is_constant]
        for replacement in replacements:
            yield term.replace_subterms({subterm: replacement})


def _generate_mutations(term: Term, input_count: int, width: int) -> Iterator[Term]:
    """Yield `term` with one constant, operator or input replaced by a similar one."""
    for subterm in term.list_subterms():
        if subterm.is_constant:
            replacements = _mutate_constant(subterm.value, width)
        elif subterm.operands:
            replacements = _mutate_operator(subterm)
        else:
            replacements = [make_variable(index) for index in range(input_count)]
        for replacement in replacements:
            if replacement is not subterm:
                yield term.replace_subterms({subterm: replacement})


def _generate_distant_mutations(term: Term, width: int) -> Iterator[Term]:
    """Yield `term` with any one operator or small constant replaced, or with one operation inserted."""
    one = make_constant(1, width)
    for subterm in term.list_subterms():
        if subterm.is_constant:
            replacements = [make_constant(value, width) for value in range(_MAX_SMALL_CONSTANT + 1)]
        else:
            replacements = [Term(operator, subterm, one) for operator in ("add", "sub", "or", "xor")]
            replacements += [Term(operator, subterm) for operator in ("not", "neg")]
        for name, operation in OPERATIONS.items():
            if operation.arity == len(subterm.operands) and name not in _UNLIKELY_REPLACEMENTS:
                replacements += [Term(name, *subterm.operands), Term(name, *reversed(subterm.operands))]
        for replacement in dict.fromkeys(replacements):
            yield term.replace_subterms({subterm: replacement})


def _mutate_constant(value: int, width: int) -> list[Term]:
    new_values = [value + 1, value - 1, _set_high_bits(value, width).value]
    if value > 64:
        new_values += [value ^ (1 << bit) for bit in range(width)]
    return [make_constant(new_value, width) for new_value in new_values]


def _mutate_operator(term: Term) -> list[Term]:
    operators = dict.fromkeys(name for group in _SIMILAR_OPERATIONS if term.operator in group for name in group)
    mutations = [Term(operator, *term.operands) for operator in operators]
    if hoisted := _hoist_mask(term):
        mutations.append(hoisted)
    if OPERATIONS[term.operator].family == "comparisons":
        mutations += [Term(operator, *reversed(term.operands)) for operator in operators]
    return mutations
