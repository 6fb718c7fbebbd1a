"""Well-known mixers and their multipliers. Each name credits the author or the project that published it."""

from collections.abc import Iterator
from functools import cache
from itertools import compress, permutations

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._sampling import sample_uniform_inputs
from rulewright.bits.formulas import Formula, Term, WordArray, evaluate_terms, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet

_PROBE_COUNT = 64
_MIN_OUTPUT = 1 << 16
_MIN_NAMED_DEPTH = 4
_MIN_MULTIPLIER_BITS = 24  # Smaller factors stand for a shift and an addition.


def _format_finaliser(first_shift: int, *operands: int, argument: str = "a") -> str:
    """Return the formula of a right xorshift, followed by pairs of a multiplication and a right xorshift."""
    statements = [f"h = {argument}", f"h = h ^ h >> {first_shift}"]
    for multiplier, shift in zip(operands[::2], operands[1::2], strict=True):
        statements += [f"h = h * {multiplier:#x}", f"h = h ^ h >> {shift}"]
    return "; ".join([*statements, "h"])


_SPLITMIX = (30, 0xBF58476D1CE4E5B9, 27, 0x94D049BB133111EB, 31)
_TRIPLE32 = (17, 0xED5AD4BB, 11, 0xAC4C1B51, 15, 0x31848BAB, 14)
_MX3_MULTIPLIER = 0xBEA225F9EB34556D
_PCG_32 = "h = (h >> (h >> 28) + 4 ^ h) * 277803737; h ^ h >> 22"
_XORSHIFT_64 = "h = a ^ a >> 12; h = h ^ h << 25; h = h ^ h >> 27"

_FORMULAS_BY_WIDTH = {
    32: {
        "MurmurHash3 fmix32": _format_finaliser(16, 0x85EBCA6B, 13, 0xC2B2AE35, 16),
        "MurmurHash2 finaliser": _format_finaliser(13, 0x5BD1E995, 15),
        "MurmurHash3 block step": "rotl(a ^ rotl(b * 0xcc9e2d51, 15) * 0x1b873593, 13) * 5 + 0xe6546b64",
        "xxHash32 avalanche": _format_finaliser(15, 0x85EBCA77, 13, 0xC2B2AE3D, 16),
        "xxHash32 round": "rotl(a + b * 0x85ebca77, 13) * 0x9e3779b1",
        "Wellons's lowbias32": _format_finaliser(16, 0x7FEB352D, 15, 0x846CA68B, 16),
        "Wellons's triple32": _format_finaliser(*_TRIPLE32),
        "Wellons's triple32inc": _format_finaliser(*_TRIPLE32, argument="a + 1"),
        "Mueller's integer hash": _format_finaliser(16, 0x45D9F3B, 16, 0x45D9F3B, 16),
        "Wang's hash32shiftmult (wang32)": "h = (a ^ 61 ^ a >> 16) * 9; h = (h ^ h >> 4) * 0x27d4eb2d; h ^ h >> 15",
        "Wang's hash32shift": _format_finaliser(12, 5, 4, 2057, 16, argument="~a + (a << 15)"),
        "Wang's 1997 hash": (
            "h = a + ~(a << 15); h = (h ^ h >> 10) * 9; h = h ^ h >> 6; h = h + ~(h << 11); h ^ h >> 16"
        ),
        "Jenkins's six-shift hash": (
            "h = a + 0x7ed55d16 + (a << 12); h = h ^ 0xc761c23c ^ h >> 19; h = h + 0x165667b1 + (h << 5); "
            "h = h + 0xd3a2646c ^ h << 9; h = h + 0xfd7046c5 + (h << 3); h ^ 0xb55a4f09 ^ h >> 16"
        ),
        "Jenkins's one-at-a-time finaliser": "h = a * 9; (h ^ h >> 11) * 32769",
        "Marsaglia's xorshift32": "h = a ^ a << 13; h = h ^ h >> 17; h ^ h << 5",
        "PCG RXS-M-XS": f"h = a; {_PCG_32}",
        "PCG hash": f"h = a * 747796405 + 2891336453; {_PCG_32}",
        "Mulberry32": (
            "h = a + 0x6d2b79f5; h = (h ^ h >> 15) * (h | 1); h = h ^ h + (h ^ h >> 7) * (h | 61); h ^ h >> 14"
        ),
        "MT19937 tempering": "h = a ^ a >> 11; h = h ^ h << 7 & 0x9d2c5680; h = h ^ h << 15 & 0xefc60000; h ^ h >> 18",
        "Java 7 HashMap hash": "h = a ^ a >> 20 ^ a >> 12; h ^ h >> 7 ^ h >> 4",
    },
    64: {
        "MurmurHash3 fmix64": _format_finaliser(33, 0xFF51AFD7ED558CCD, 33, 0xC4CEB9FE1A85EC53, 33),
        "MurmurHash64A finaliser": _format_finaliser(47, 0xC6A4A7935BD1E995, 47),
        "splitmix64 finaliser": _format_finaliser(*_SPLITMIX),
        "splitmix64": _format_finaliser(*_SPLITMIX, argument="a + 0x9e3779b97f4a7c15"),
        "xxHash64 avalanche": _format_finaliser(33, 0xC2B2AE3D27D4EB4F, 29, 0x165667B19E3779F9, 32),
        "xxHash64 round": "rotl(a + b * 0xc2b2ae3d27d4eb4f, 31) * 0x9e3779b185ebca87",
        "XXH3 avalanche": _format_finaliser(37, 0x165667919E3779F9, 32),
        "Evensen's moremur": _format_finaliser(27, 0x3C79AC492BA7B653, 33, 0x1C69B3F74AC4AE35, 27),
        "Evensen's rrmxmx": (
            "h = (a ^ rotr(a, 49) ^ rotr(a, 24)) * 0x9fb21c651e98df25; "
            "h = (h ^ h >> 28) * 0x9fb21c651e98df25; h ^ h >> 28"
        ),
        "Evensen's NASAM": (
            "h = (a ^ rotr(a, 25) ^ rotr(a, 47)) * 0x9e6c63d0676a9a99; "
            "h = (h ^ h >> 23 ^ h >> 51) * 0x9e6d62d06f6a9a9b; h ^ h >> 23 ^ h >> 51"
        ),
        "Maiga's mx3": _format_finaliser(32, _MX3_MULTIPLIER, 29, _MX3_MULTIPLIER, 32, _MX3_MULTIPLIER, 29),
        "degski64": _format_finaliser(32, 0xD6E8FEB86659FD93, 32, 0xD6E8FEB86659FD93, 32),
        "Lea's mixer": _format_finaliser(32, 0xDABA0B6EB09322E3, 32, 0xDABA0B6EB09322E3, 32),
        "fasthash mix": _format_finaliser(23, 0x2127599BF4325C37, 47),
        "CityHash Hash128to64": (
            "h = (a ^ b) * 0x9ddfea08eb382d69; h = (b ^ h ^ h >> 47) * 0x9ddfea08eb382d69; "
            "(h ^ h >> 47) * 0x9ddfea08eb382d69"
        ),
        "Wang's hash64shift": (
            "h = ~a + (a << 21); h = (h ^ h >> 24) * 265; h = (h ^ h >> 14) * 21; (h ^ h >> 28) * 0x80000001"
        ),
        "Wang's hash6432shift": _format_finaliser(31, 21, 11, 65, 22, argument="~a + (a << 18)") + " & 0xffffffff",
        "Marsaglia's xorshift64": "h = a ^ a << 13; h = h ^ h >> 7; h ^ h << 17",
        "Vigna's xorshift64*": f"{_XORSHIFT_64}; h * 0x2545f4914f6cdd1d",
        "PCG XSH-RR": "h = (a ^ a >> 18) >> 27 & 0xffffffff; (h | h << 32) >> (a >> 59) & 0xffffffff",
        "PCG XSH-RS": "(a ^ a >> 22) >> (a >> 61) + 22 & 0xffffffff",
        "PCG RXS-M-XS": "h = (a >> (a >> 59) + 5 ^ a) * 12605985483714917081; h ^ h >> 43",
        "xoshiro256** scrambler": "rotl(a * 5, 7) * 9",
    },
}

# 2^width divided by the golden ratio
GOLDEN_INCREMENTS = {32: 0x9E3779B9, 64: 0x9E3779B97F4A7C15}


def propose_known_mixers(rows: RowSet, budget: Budget) -> Iterator[Term]:
    """Yield each well-known mixer, applied to any of the inputs, that matches at least half of a sample of `rows`."""
    if rows.width not in _FORMULAS_BY_WIDTH or int(rows.outputs.max()) < _MIN_OUTPUT:
        return
    terms = list(_list_known_terms(rows.width, rows.input_count))
    sample = rows.sample_informative_rows(budget.rng)
    yield from compress(terms, _compute_accuracies(terms, sample.inputs, sample.outputs, rows.width) >= 1 / 2)


def find_mixer_name(formula: Formula) -> str | None:
    """Return the name of the well-known mixer that agrees with `formula` on random inputs, or None."""
    if formula.width not in _FORMULAS_BY_WIDTH or formula.term.depth < _MIN_NAMED_DEPTH:
        return None
    input_count = len(formula.input_names)
    names = _list_known_terms(formula.width, input_count)
    probes = sample_uniform_inputs(np.random.default_rng(0), input_count, _PROBE_COUNT, formula.width)
    accuracies = _compute_accuracies(list(names), probes, formula(*probes), formula.width)
    return next(compress(names.values(), accuracies == 1), None)


@cache
def list_known_multipliers(width: int) -> list[int]:
    """Return the large odd factors in the well-known mixers of `width` bits."""
    if width not in GOLDEN_INCREMENTS:
        return []
    subterms = [subterm for formula in _parse_known_mixers(width).values() for subterm in formula.term.list_subterms()]
    factors = [subterm.operands[1].value for subterm in subterms if subterm.operator == "mul"]
    return sorted({GOLDEN_INCREMENTS[width], *(factor for factor in factors if factor >> _MIN_MULTIPLIER_BITS)})


@cache
def _parse_known_mixers(width: int) -> dict[str, Formula]:
    return {name: Formula.parse(text, width) for name, text in _FORMULAS_BY_WIDTH.get(width, {}).items()}


@cache
def _list_known_terms(width: int, input_count: int) -> dict[Term, str]:
    """Return the name of each well-known mixer, for each choice of its arguments among the inputs."""
    variables = list(map(make_variable, range(input_count)))
    return {
        formula.term.replace_subterms(dict(zip(variables, arguments, strict=False))): name
        for name, formula in _parse_known_mixers(width).items()
        for arguments in permutations(variables, len(formula.input_names))
    }


def _compute_accuracies(terms: list[Term], inputs: WordArray, outputs: WordArray, width: int) -> NDArray[np.float64]:
    return np.asarray((evaluate_terms(terms, inputs, width) == outputs).mean(axis=1))
