"""Invertible operations that may be the last step of a formula, such as the final xorshift of a hash function."""

from typing import NamedTuple

from rulewright.bits.formulas import Term, WordArray, evaluate_term, make_constant, make_variable
from rulewright.bits.search._row_set import RowSet

IDENTITY = make_variable(0)


class OutputTransform(NamedTuple):
    function: Term  # of variable 0
    preimages: WordArray  # (rows,), the values that `function` maps to the outputs

    def apply_to(self, term: Term) -> Term:
        return self.function.replace_subterms({IDENTITY: term})


def list_output_transforms(rows: RowSet) -> list[OutputTransform]:
    """Return the identity, followed by every right xorshift and every rotation."""
    width = rows.width
    transforms = [OutputTransform(IDENTITY, rows.outputs)]
    for amount in list_shift_amounts(width):
        amount_term = make_constant(amount, width)
        before_xorshift = _invert_right_xorshift(rows.outputs, amount, width)
        transforms.append(OutputTransform(Term("xorshr", IDENTITY, amount_term), before_xorshift))
        before_rotation = evaluate_term(Term("rotr", IDENTITY, amount_term), rows.outputs[None], width)
        transforms.append(OutputTransform(Term("rotl", IDENTITY, amount_term), before_rotation))
    return transforms


def list_shift_amounts(width: int) -> list[int]:
    """Return 1 to `width - 1`, starting with the amounts near `width / 2`, which hash functions use most."""
    return sorted(range(1, width), key=lambda amount: abs(amount - width // 2))


def _invert_right_xorshift(values: WordArray, amount: int, width: int) -> WordArray:
    while amount < width:
        values = values ^ (values >> amount)
        amount *= 2
    return values
