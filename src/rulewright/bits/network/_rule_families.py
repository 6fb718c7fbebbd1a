"""A grammar of random training rules, grouped into families."""

import re
from random import Random

# Each capital letter is a nonterminal that expands to a random entry of its list. W expands to a random constant.
_PRODUCTIONS = {
    "V": ["a", "b"],  # variable
    "L": ["&", "|", "^"],  # logical operator
    "A": ["+", "-"],  # arithmetic operator
    "O": ["+", "-", "&", "|", "^"],  # any operator
    "K": ["1", "1", "2", "3", "4", "5", "7", "8", "15"],  # small constant
    "S": ["1", "1", "1", "2", "2", "3", "4", "5"],  # shift count
    "M": ["1", "3", "3", "7", "7", "15"],  # low-bit mask
    "X": ["a O b", "b - a"],  # one operation on both variables
    "U": ["~V", "-V", "V << S", "V >> S", "V A K", "V L K", "V * 3"],  # one operation on one variable
    "E": ["V", "V", "X", "X", "X", "U"],  # at most one operation
    "T": ["X O V", "V O U", "U O V", "X >> S", "X << S", "X A K", "X L K", "~X", "V - X"],  # two operations
    "C": [
        "a < b",
        "a > b",
        "a < b",
        "a > b",
        "V & 1",
        "V & sign",
        "V & 2",
        "X & 1",
        "X & sign",
        "a + b < a",
    ],  # condition
    "P": ["a * b", "a * b", "V * V"],  # product
    "N": ["a", "a", "b", "X", "1", "ones"],  # operand of a variable shift
    "D": ["3", "3", "5", "6", "7", "9", "10", "11", "12", "13"],  # divisor
}
_OPERATOR_NONTERMINALS = "LAO"
_NONTERMINAL = re.compile("[A-Z]")

# The templates of each family. Checkpoints store an error rate for each family, in this order.
RULE_FAMILIES = {
    "logic": ["a L b", "~(a L b)", "a L ~b", "V", "~V"],
    "sums": ["a A b", "b - a", "V A K", "-V", "a A b A K"],
    "small multiples": ["V * K", "a * S A b * S", "V * D A K"],
    "fixed shifts": ["V << S", "V >> S", "rotl(V, S)", "rotr(V, S)", "sar(V, S)", "V >> w / 2"],
    "shifts with logic": ["V L (V << S)", "V L (V >> S)", "V L rotl(V, S)", "(a >> S) L (b << S)"],
    "large constants": ["V O W", "X O W", "(V L W) O V", "(V & W) O E", "V < W ? E : E", "P O W"],
    "two operations": ["T"],
    "three operations": ["X O X", "T O V", "X O U", "U O U", "T >> S"],
    "four operations": ["T O X", "T O U", "(X O X) O V"],
    "five operations": ["T O T"],
    "bit tricks": ["V L (V A 1)", "a L (a A 1)", "a L -a", "~a L (a A 1)", "(a L (a A 1)) O b"],
    "wide sums": ["addshr(a, b, S)", "addshr(E, E, S)", "average(a, b) O V"],
    "extremes": ["min(a, b)", "max(a, b)", "min(E, E)", "max(E, E)", "min(a, b) O V", "max(a, b) O E", "abs(E)"],
    "comparisons": ["C != 0", "E < E", "V A (a < b)", "-(a < b) L E"],
    "choices": ["C ? E : E", "C ? X : X", "C ? E : K", "C ? 0 : E", "C ? ones : E"],
    "choices by size": ["a < b ? X : X", "a > b ? E : E", "a < b ? E : E"],
    "longer choices": ["C ? T : E", "C ? E : T", "(C ? E : E) O V"],
    "nested choices": ["C ? (C ? E : E) : E", "C ? E : (C ? E : E)"],
    "variable shifts": ["N << (b & M)", "N >> (b & M)", "b << (a & M)", "b >> (a & M)"],
    "variable rotations": ["rotl(N, b & M)", "rotr(N, b & M)", "rotl(b, a & M)", "rotr(b, a & M)"],
    "variable shifts with a step": ["(N << (b & M)) O V", "(N >> (b & M)) O V", "rotl(a, b & M) O V"],
    "short products": ["P & M", "P & W", "V * (V >> w - 2)"],
    "products": ["P"],
    "products with a step": [
        "P O V",
        "P O K",
        "P >> S",
        "U * V",
        "P O X",
        "P O U",
        "P O V O K",
        "(P O V) >> S",
        "C ? P : E",
    ],
    "wide products": ["mulshr(a, b, S)", "mulhi(a, b)"],
    "division": ["V / D", "E / D", "(V / D) O E", "V / (V & 7 | 1)", "a / b", "b / a", "a / (b L K)"],
    "remainders": ["V % D", "E % D", "(V % D) O E", "V % (V & 7 | 1)", "a % b", "b % a", "a % (b L K)"],
    "first bits": ["clz(E)", "ctz(E)", "bitlength(E)", "V >> ctz(V)", "1 << bitlength(E) - 1"],
    "counts": ["popcount(E)", "parity(E)", "popcount(V) A popcount(V)", "V O popcount(V)", "popcount(X) A K"],
    "reversals": ["reverse(E)", "reverse(V) L V"],
    "loops": ["ungray(E)", "gcd(E, E)", "gcd(V, D)", "isqrt(V)", "clmul(a, b & M)", "crcr(V, D, S)", "ungray(V) L V"],
}


def sample_rule_text(family: str, width: int, random: Random) -> str:
    """Expand a random template of `family` into a formula whose constants fit in `width` bits."""

    def expand_nonterminal(match: re.Match[str]) -> str:
        nonterminal = match[0]
        if nonterminal == "W":
            return str(random.getrandbits(width))
        expansion = _NONTERMINAL.sub(expand_nonterminal, random.choice(_PRODUCTIONS[nonterminal]))
        return expansion if nonterminal in _OPERATOR_NONTERMINALS else f"({expansion})"

    return _NONTERMINAL.sub(expand_nonterminal, random.choice(RULE_FAMILIES[family]))
