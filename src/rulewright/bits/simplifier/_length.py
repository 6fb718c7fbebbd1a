"""The length of a term: the number of operators in it, when it is written without temporaries."""

from rulewright.bits.formulas import OPERATIONS, Term, is_small_negative, list_subterms

_FUNCTION_LENGTH = 2  # So `x * x` is preferred to `pow(x, 2)`.


def get_root_length(term: Term, width: int) -> int:
    """Return the length of `term` without its operands. The sign of a negative literal is an operator."""
    if not term.operands:
        return int(term.is_constant and is_small_negative(term.value, width))
    return 1 if OPERATIONS[term.operator].symbol or term.operator == "if" else _FUNCTION_LENGTH


def count_operators(term: Term, width: int, lengths: dict[Term, int] | None = None) -> int:
    """Return the length of `term`, counting a shared subterm at each use.

    Args:
        term: The term to measure.
        width: The number of bits in a word.
        lengths: A cache of the lengths of subterms, which is updated.
    """
    lengths = {} if lengths is None else lengths
    for subterm in list_subterms([term], lengths):
        lengths[subterm] = get_root_length(subterm, width) + sum(map(lengths.__getitem__, subterm.operands))
    return lengths[term]
