"""The table of operations, which the evaluator, the printers, the search and the episode generator all read.

A few operations are primitive. The others are defined in terms of those, in the notation that `parse_terms` reads, with
operands `a`, `b` and `c`. Machine code and printed source code are derived from the definition, unless the operation
has a template for the language. Arithmetic wraps as in SMT-LIB.
"""

from dataclasses import KW_ONLY, dataclass
from typing import final


@final
@dataclass(frozen=True)
class Loop:
    """A while loop over up to three state variables `x`, `y` and `z`, whose result is the final `x`.

    Every loop must end within `compute_max_iterations(width)` iterations, so that it can be unrolled.

    Attributes:
        initial: The initial value of each state variable, separated by commas.
        condition: The loop continues while this is nonzero.
        update: The next value of each state variable, separated by commas.
    """

    initial: str
    condition: str
    update: str


@final
@dataclass(frozen=True)
class Operation:
    """One operation on words.

    In the templates, `{a}`, `{b}` and `{c}` are the operands, `{w}` is the width and `{ones}` is the largest value.

    Attributes:
        name: The function name in the notation, and the `operator` of a term.
        arity: The number of operands.
        cost: The description length in bits, which is higher for operations that are rarer in programs.
        family: The group by which users select operations.
        definition: An equivalent expression or loop, or None for a primitive.
        symbol: The prefix or infix operator in the notation, Python and C.
        python_template: A Python expression. `{math}` is the `math` module.
        c_template: A C expression. `{T}` is the word type, and `{WIDE}` is a type of twice its size.
        smt_template: An SMT-LIB expression, or just a function name. `{top}` is the index of the highest bit.
        is_commutative: Whether the first two operands can be swapped.
        is_macro: Whether the operation exists only to speed up the search. Results hold its definition instead.
    """

    name: str
    _: KW_ONLY
    arity: int
    cost: int
    family: str
    definition: str | Loop | None = None
    symbol: str | None = None
    python_template: str | None = None
    c_template: str | None = None
    smt_template: str | None = None
    is_commutative: bool = False
    is_macro: bool = False


def compute_max_iterations(width: int) -> int:
    """Return a bound for every `Loop`. The slowest is Euclid's algorithm, at 1.44 iterations per bit."""
    return width * 3 // 2 + 2


_SMT_FUNCTIONS = {"+": "bvadd", "*": "bvmul", ">>": "bvlshr", "%": "bvurem", "/": "bvudiv"}


def _make_wide_operation(name: str, inner: str, outer: str, *, cost: int, fallback: str) -> Operation:
    """Define `(a inner b) outer c`, computed at twice the width.

    `fallback` is the result for a zero divisor or an oversized shift, which C leaves undefined.
    """
    python_template = f"({{a}} {inner} {{b}}) {outer.replace('/', '//')} {{c}}"
    if outer == ">>":
        c_guard = "{c} < 2 * {w}"
    else:
        c_guard = "{c}"
        python_template += f" if {{c}} else {fallback}"
    a, b, c = (f"((_ zero_extend {{w}}) {{{operand}}})" for operand in "abc")
    return Operation(
        name,
        arity=3,
        cost=cost,
        family="wide",
        python_template=python_template,
        c_template=f"{c_guard} ? ({{T}})((({{WIDE}}){{a}} {inner} {{b}}) {outer} {{c}}) : {fallback}",
        smt_template=f"((_ extract {{top}} 0) ({_SMT_FUNCTIONS[outer]} ({_SMT_FUNCTIONS[inner]} {a} {b}) {c}))",
        is_commutative=True,
    )


_OPERATION_TABLE = (
    Operation("add", arity=2, cost=3, family="arithmetic", symbol="+", smt_template="bvadd", is_commutative=True),
    Operation("sub", arity=2, cost=4, family="arithmetic", symbol="-", smt_template="bvsub"),
    Operation("neg", arity=1, cost=5, family="arithmetic", definition="0 - a", symbol="-", smt_template="bvneg"),
    Operation("mul", arity=2, cost=4, family="products", symbol="*", smt_template="bvmul", is_commutative=True),
    Operation(
        "div",
        arity=2,
        cost=6,
        family="division",
        symbol="/",
        python_template="{a} // {b} if {b} else {ones}",
        c_template="{b} ? {a} / {b} : {ones}",
        smt_template="bvudiv",
    ),
    Operation(
        "rem",
        arity=2,
        cost=6,
        family="division",
        symbol="%",
        python_template="{a} % {b} if {b} else {a}",
        c_template="{b} ? {a} % {b} : {a}",
        smt_template="bvurem",
    ),
    Operation(
        "sdiv",
        arity=2,
        cost=8,
        family="division",
        definition="q = abs(a) / abs(b); (a ^ b) & sign ? -q : q",
        smt_template="bvsdiv",
    ),
    Operation(
        "srem",
        arity=2,
        cost=8,
        family="division",
        definition="r = abs(a) % abs(b); a & sign ? -r : r",
        smt_template="bvsrem",
    ),
    Operation("and", arity=2, cost=4, family="logic", symbol="&", smt_template="bvand", is_commutative=True),
    Operation("or", arity=2, cost=4, family="logic", symbol="|", smt_template="bvor", is_commutative=True),
    Operation("xor", arity=2, cost=4, family="logic", symbol="^", smt_template="bvxor", is_commutative=True),
    Operation("not", arity=1, cost=4, family="logic", definition="a ^ ones", symbol="~", smt_template="bvnot"),
    Operation(
        "shl",
        arity=2,
        cost=5,
        family="shifts",
        symbol="<<",
        python_template="{a} << min({b}, {w})",
        c_template="{b} < {w} ? {a} << {b} : 0",
        smt_template="bvshl",
    ),
    Operation(
        "shr",
        arity=2,
        cost=5,
        family="shifts",
        symbol=">>",
        python_template="{a} >> {b}",
        c_template="{b} < {w} ? {a} >> {b} : 0",
        smt_template="bvlshr",
    ),
    Operation(
        "sar",
        arity=2,
        cost=6,
        family="shifts",
        definition="k = min(b, w - 1); ((a ^ sign) >> k) - (sign >> k)",
        smt_template="bvashr",
    ),
    Operation("xorshl", arity=2, cost=8, family="shifts", definition="a ^ a << b", is_macro=True),
    Operation("xorshr", arity=2, cost=8, family="shifts", definition="a ^ a >> b", is_macro=True),
    Operation("rotl", arity=2, cost=6, family="rotations", definition="k = b % w; a << k | a >> w - k"),
    Operation("rotr", arity=2, cost=7, family="rotations", definition="k = b % w; a >> k | a << w - k"),
    Operation(
        "bswap",
        arity=1,
        cost=7,
        family="reversals",
        definition=Loop(initial="0, a, w / 8", condition="z", update="x << 8 | y & 255, y >> 8, z - 1"),
    ),
    Operation(
        "reverse",
        arity=1,
        cost=7,
        family="reversals",
        definition=Loop(initial="0, a, w", condition="z", update="x << 1 | y & 1, y >> 1, z - 1"),
    ),
    _make_wide_operation("addshr", "+", ">>", cost=8, fallback="0"),
    _make_wide_operation("mulshr", "*", ">>", cost=6, fallback="0"),
    _make_wide_operation("addmod", "+", "%", cost=8, fallback="{a} + {b}"),
    _make_wide_operation("mulmod", "*", "%", cost=8, fallback="{a} * {b}"),
    _make_wide_operation("muldiv", "*", "/", cost=9, fallback="{ones}"),
    Operation("average", arity=2, cost=7, family="wide", definition="addshr(a, b, 1)", is_commutative=True),
    Operation("mulhi", arity=2, cost=7, family="wide", definition="mulshr(a, b, w)", is_commutative=True),
    Operation(
        "smulhi",
        arity=2,
        cost=10,
        family="wide",
        definition="mulhi(a, b) - (sar(a, w) & b) - (sar(b, w) & a)",
        is_commutative=True,
    ),
    Operation("lt", arity=2, cost=6, family="comparisons", symbol="<", smt_template="bvult"),
    Operation("le", arity=2, cost=7, family="comparisons", definition="(b < a) ^ 1", symbol="<=", smt_template="bvule"),
    Operation("eq", arity=2, cost=6, family="comparisons", symbol="==", smt_template="=", is_commutative=True),
    Operation(
        "ne",
        arity=2,
        cost=7,
        family="comparisons",
        definition="(a == b) ^ 1",
        symbol="!=",
        smt_template="distinct",
        is_commutative=True,
    ),
    Operation("slt", arity=2, cost=8, family="comparisons", definition="a ^ sign < b ^ sign", smt_template="bvslt"),
    Operation("sle", arity=2, cost=9, family="comparisons", definition="a ^ sign <= b ^ sign", smt_template="bvsle"),
    Operation("if", arity=3, cost=5, family="conditionals"),
    Operation(
        "min",
        arity=2,
        cost=6,
        family="conditionals",
        definition="a < b ? a : b",
        python_template="min({a}, {b})",
        is_commutative=True,
    ),
    Operation(
        "max",
        arity=2,
        cost=6,
        family="conditionals",
        definition="a < b ? b : a",
        python_template="max({a}, {b})",
        is_commutative=True,
    ),
    Operation("smin", arity=2, cost=8, family="conditionals", definition="slt(a, b) ? a : b", is_commutative=True),
    Operation("smax", arity=2, cost=8, family="conditionals", definition="slt(a, b) ? b : a", is_commutative=True),
    Operation("abs", arity=1, cost=7, family="conditionals", definition="a & sign ? -a : a"),
    Operation(
        "distance",
        arity=2,
        cost=9,
        family="conditionals",
        definition="a < b ? b - a : a - b",
        python_template="abs({a} - {b})",
        is_commutative=True,
    ),
    Operation(
        "popcount",
        arity=1,
        cost=6,
        family="counts",
        definition=Loop(initial="0, a", condition="y", update="x + 1, y & y - 1"),
        python_template="int.bit_count({a})",
    ),
    Operation(
        "bitlength",
        arity=1,
        cost=7,
        family="counts",
        definition=Loop(initial="0, a", condition="y", update="x + 1, y >> 1"),
        python_template="int.bit_length({a})",
    ),
    Operation("clz", arity=1, cost=7, family="counts", definition="w - bitlength(a)"),
    Operation("ctz", arity=1, cost=7, family="counts", definition="popcount(~a & a - 1)"),
    Operation("parity", arity=1, cost=8, family="counts", definition="popcount(a) & 1"),
    Operation(
        "gcd",
        arity=2,
        cost=7,
        family="loops",
        definition=Loop(initial="a, b", condition="y", update="y, x % y"),
        python_template="{math}.gcd({a}, {b})",
        is_commutative=True,
    ),
    Operation("lcm", arity=2, cost=9, family="loops", definition="a / gcd(a, b) * b", is_commutative=True),
    Operation(
        "isqrt",
        arity=1,
        cost=8,
        family="loops",
        definition=Loop(
            initial="0, 1 << (w - 1) / 2", condition="y", update="x | y <= a / (x | y) ? x | y : x, y >> 1"
        ),
        python_template="{math}.isqrt({a})",
    ),
    Operation(
        "pow",
        arity=2,
        cost=9,
        family="loops",
        definition=Loop(initial="1, a, b", condition="z", update="z & 1 ? x * y : x, y * y, z >> 1"),
        python_template="pow({a}, {b}, 1 << {w})",
    ),
    Operation(
        "clmul",
        arity=2,
        cost=9,
        family="loops",
        definition=Loop(initial="0, a, b", condition="z", update="z & 1 ? x ^ y : x, y << 1, z >> 1"),
        is_commutative=True,
    ),
    Operation(
        "digitsum",
        arity=1,
        cost=9,
        family="loops",
        definition=Loop(initial="0, a", condition="y", update="x + y % 10, y / 10"),
        python_template="sum(map(int, str({a})))",
    ),
    Operation(
        "digits",
        arity=1,
        cost=10,
        family="loops",
        definition=Loop(initial="1, a / 10", condition="y", update="x + 1, y / 10"),
        python_template="len(str({a}))",
    ),
    Operation(
        "backwards",
        arity=1,
        cost=11,
        family="loops",
        definition=Loop(initial="0, a", condition="y", update="x * 10 + y % 10, y / 10"),
    ),
    Operation(
        "ungray",
        arity=1,
        cost=10,
        family="loops",
        definition=Loop(initial="a, 1", condition="y < w", update="x ^ x >> y, y * 2"),
    ),
    Operation(
        "pdep",
        arity=2,
        cost=11,
        family="loops",
        definition=Loop(initial="0, a, b", condition="z", update="y & 1 ? x | z & -z : x, y >> 1, z & z - 1"),
    ),
    Operation(
        "pext",
        arity=2,
        cost=11,
        family="loops",
        definition=Loop(initial="0, 1, b", condition="z", update="a & z & -z ? x | y : x, y << 1, z & z - 1"),
    ),
    Operation(
        "crcr",
        arity=3,
        cost=10,
        family="loops",
        definition=Loop(initial="a, min(c, w)", condition="y", update="x & 1 ? x >> 1 ^ b : x >> 1, y - 1"),
    ),
    Operation(
        "crcl",
        arity=3,
        cost=10,
        family="loops",
        definition=Loop(initial="a, min(c, w)", condition="y", update="x & sign ? x << 1 ^ b : x << 1, y - 1"),
    ),
)

OPERATIONS = {operation.name: operation for operation in _OPERATION_TABLE}
FAMILIES = tuple(dict.fromkeys(operation.family for operation in _OPERATION_TABLE))
ASSOCIATIVE_OPERATORS = ("add", "mul", "and", "or", "xor")
