"""Conversion between Golly's rule strings and a rule's table and state count."""

import base64
import re
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from rulewright.errors import InputError
from rulewright.life._neighbourhoods import (
    CENTRE_BIT,
    NEIGHBOUR_BITS,
    NEIGHBOURHOOD_CELLS,
    READING_ORDER,
    RuleFamily,
    get_hensel_family,
    get_outer_totalistic_family,
)

Table = NDArray[np.bool_]  # (512,) whether each neighbourhood produces a live cell

# The keys are in lower case, without spaces and punctuation.
_RULES_BY_NAME = {
    **dict.fromkeys(("life", "conway", "conwayslife", "gameoflife", "conwaysgameoflife"), "b3/s23"),
    **dict.fromkeys(("daynight", "dayandnight"), "b3678/s34678"),
    **dict.fromkeys(("morley", "move"), "b368/s245"),
    **dict.fromkeys(("serviettes", "persianrug"), "b234/s"),
    **dict.fromkeys(("bosco", "boscosrule", "bugs"), "r5,c0,m1,s34..58,b34..45,nm"),
    "2x2": "b36/s125",
    "34life": "b34/s34",
    "amoeba": "b357/s1358",
    "anneal": "b4678/s35678",
    "assimilation": "b345/s4567",
    "briansbrain": "/2/3",
    "coagulations": "b378/s235678",
    "coral": "b3/s45678",
    "diamoeba": "b35678/s5678",
    "dotlife": "b3/s023",
    "drylife": "b37/s23",
    "eightlife": "b3/s238",
    "flock": "b3/s12",
    "fredkin": "b1357/s02468",
    "gnarl": "b1/s1",
    "highlife": "b36/s23",
    "honeylife": "b38/s238",
    "justfriends": "b2-a/s12",
    "lifewithoutdeath": "b3/s012345678",
    "livefreeordie": "b2/s0",
    "longlife": "b345/s5",
    "maze": "b3/s12345",
    "mazectric": "b3/s1234",
    "pedestrianlife": "b38/s23",
    "pseudolife": "b357/s238",
    "replicator": "b1357/s1357",
    "seeds": "b2/s",
    "stains": "b3678/s235678",
    "starwars": "345/2/4",
    "tlife": "b3/s2-i34q",
    "vote": "b5678/s45678",
    "walledcities": "b45678/s2345",
}
RULE_EXAMPLES = "expected a rule string such as B3/S23, B2-a/S12, 345/2/4, W110, MAP… or WireWorld"
_SUFFIX_BY_MAP_LENGTH = {6: "V", 22: "H", 86: ""}

# Neighbour counts, each with optional Hensel letters, such as "2-a34q".
_CONDITIONS = r"(?:\d(?:-?[aceijknqrtwyz]*))*+"
# The state count of a Generations rule, with the neighbourhood suffix before or after it.
_OPTIONS = r"(?P<leading_suffix>[vh]?)(?:/[cg]?(?P<state_count>\d{1,4}))?(?P<trailing_suffix>[vh]?)"
_SUFFIXES = r"(?P<leading_suffix>[vh]?)(?P<trailing_suffix>)"
_BIRTH_SURVIVAL_FORMS = (
    rf"(?P<survival>{_CONDITIONS})[/_](?P<birth>{_CONDITIONS}){_OPTIONS}",  # 23/3
    rf"b(?P<birth>{_CONDITIONS})(?:(?:[/_]?s|[/_])(?P<survival>{_CONDITIONS}))?{_OPTIONS}",  # b3/s23
    rf"s(?P<survival>{_CONDITIONS})(?:(?:[/_]?b|[/_])(?P<birth>{_CONDITIONS}))?{_OPTIONS}",  # s23/b3
    rf"g(?P<state_count>\d{{1,3}})b(?P<birth>{_CONDITIONS})s(?P<survival>{_CONDITIONS}){_SUFFIXES}",  # g4b2s345
    rf"(?P<birth>{_CONDITIONS})[/_]s(?P<survival>{_CONDITIONS}){_OPTIONS}",  # 3/s23
    rf"(?P<survival>{_CONDITIONS})[/_]b(?P<birth>{_CONDITIONS}){_OPTIONS}",  # 23/b3
)

# Shape (512,): the top row of each neighbourhood as a 3-bit number, which selects a bit of a Wolfram number.
_WOLFRAM_BIT_INDICES = NEIGHBOURHOOD_CELLS[:, :3] @ np.array([4, 2, 1])


def find_rule_alias(name: str) -> str | None:
    """Return the rule string of a common name such as HighLife, or None if `name` is not one."""
    return _RULES_BY_NAME.get(re.sub(r"[-_&'’]", "", name.lower()))


def parse_rule_string(text: str) -> tuple[Table, int] | None:
    """Return the table and state count of a rule string without spaces or a grid, or None if it is in no notation.

    The message of an `InputError` gives only the cause; the caller adds the rule string.
    """
    lowercase = text.lower()
    if lowercase.startswith("map") and not re.fullmatch(r"Map[a-z][\w-]*", text):  # "Maple" is a name.
        return _parse_map(text[3:])
    if match := re.fullmatch(r"w(\d{1,4})", lowercase):
        return _build_wolfram_table(int(match[1])), 2
    for form in _BIRTH_SURVIVAL_FORMS:
        match = re.fullmatch(form, lowercase)
        if match and not (match["leading_suffix"] and match["trailing_suffix"]):
            suffix = (match["leading_suffix"] or match["trailing_suffix"]).upper()
            table = _build_birth_survival_table(match["birth"] or "", match["survival"] or "", suffix)
            return table, int(match["state_count"] or 2)
    return None


def format_rule_string(table: Table, state_count: int) -> str:
    """Format a rule in the first notation that can express it: outer totalistic, Wolfram, Hensel, or MAP."""
    for suffix in NEIGHBOUR_BITS:
        if text := _format_birth_survival(table, state_count, get_outer_totalistic_family(suffix), suffix):
            return text
    # In neighbourhoods 0 to 7, only cells of the top row are alive.
    wolfram_number = sum(1 << int(bit) for bit in _WOLFRAM_BIT_INDICES[:8][table[:8]])
    if state_count == 2 and wolfram_number % 2 == 0 and np.array_equal(table, _build_wolfram_table(wolfram_number)):
        return f"W{wolfram_number}"
    return _format_birth_survival(table, state_count, get_hensel_family(), "") or _format_map(table, state_count)


def _build_birth_survival_table(birth: str, survival: str, suffix: str) -> Table:
    has_letters = not all(character.isdigit() for character in birth + survival)
    if has_letters and suffix:
        raise InputError(f"Hensel letters require the Moore neighbourhood, got the suffix {suffix}")
    family = get_hensel_family() if has_letters else get_outer_totalistic_family(suffix)
    live_labels: set[str] = set()
    for prefix, conditions in (("B", birth), ("S", survival)):
        for count, negation, letters in re.findall(r"(\d)(-?)([a-z]*)", conditions):
            valid_labels = {label for label in family.labels if label.startswith(prefix + count)}
            listed_labels = {prefix + count + letter for letter in letters}
            if not valid_labels:
                raise InputError(f"neighbour count must be in [0, {len(NEIGHBOUR_BITS[suffix])}], got {count}")
            if invalid_labels := listed_labels - valid_labels:
                raise InputError(f"{min(invalid_labels)[1:]} is not a valid condition in Hensel notation")
            live_labels |= listed_labels if letters and not negation else valid_labels - listed_labels
    group_outcomes = np.array([label in live_labels for label in family.labels])
    return group_outcomes[family.groups]


def _format_birth_survival(table: Table, state_count: int, family: RuleFamily, suffix: str) -> str | None:
    """Format `table` in the notation of `family`, or return None if it is not in that family."""
    outcomes = family.get_group_outcomes(table)
    if outcomes is None:
        return None
    conditions = {"B": "", "S": ""}
    # A label such as "S2a" consists of a prefix, a neighbour count and an optional Hensel letter.
    labelled_outcomes = zip(family.labels, outcomes, strict=True)
    for (prefix, count), group in groupby(labelled_outcomes, key=lambda item: (item[0][0], item[0][1])):
        outcome_by_letter = {label[2:]: is_alive for label, is_alive in group}
        if any(outcome_by_letter.values()):
            conditions[prefix] += count + _format_hensel_letters(outcome_by_letter)
    if state_count > 2:
        return f"{conditions['S']}/{conditions['B']}/{state_count}{suffix}"
    return f"B{conditions['B']}/S{conditions['S']}{suffix}"


def _format_hensel_letters(outcome_by_letter: dict[str, bool]) -> str:
    """Return the shorter of the included letters and "-" with the excluded ones; empty if none is excluded."""
    included = "".join(letter for letter, is_alive in outcome_by_letter.items() if is_alive)
    excluded = "".join(letter for letter, is_alive in outcome_by_letter.items() if not is_alive)
    return min(included, f"-{excluded}", key=len) if excluded else ""


def _build_wolfram_table(number: int) -> Table:
    if number > 254 or number % 2:
        raise InputError(f"the Wolfram number must be even and in [0, 254], as in Golly, got {number}")
    is_born = number >> _WOLFRAM_BIT_INDICES & 1
    return np.asarray(is_born | NEIGHBOURHOOD_CELLS[:, CENTRE_BIT], np.bool_)


def _compute_map_bit_indices(suffix: str) -> NDArray[np.intp]:
    """Return the index of each neighbourhood's bit in a decoded MAP string, shape (512,)."""
    cell_bits = [bit for bit in READING_ORDER if bit == CENTRE_BIT or bit in NEIGHBOUR_BITS[suffix]]
    weights = 1 << np.arange(len(cell_bits))[::-1]
    return np.asarray(NEIGHBOURHOOD_CELLS[:, cell_bits] @ weights, np.intp)


def _parse_map(text: str) -> tuple[Table, int]:
    """Parse the part of a rule string that follows "MAP"."""
    match = re.fullmatch(r"(?P<data>[\w+/]{86}|[\w+/]{22}|[\w+/]{6})(?:==)?(?:/(?P<state_count>\d{1,3}))?", text)
    if not match or "_" in text:
        raise InputError("MAP must be followed by 86, 22 or 6 base64 characters")
    packed = np.frombuffer(base64.b64decode(match["data"] + "=="), np.uint8)
    bits = np.unpackbits(packed).astype(np.bool_)
    suffix = _SUFFIX_BY_MAP_LENGTH[len(match["data"])]
    return bits[_compute_map_bit_indices(suffix)], int(match["state_count"] or 2)


def _format_map(table: Table, state_count: int) -> str:
    # Use the smallest neighbourhood that determines the outcome. The last one, Moore's, always does.
    for suffix in _SUFFIX_BY_MAP_LENGTH.values():
        bit_indices = _compute_map_bit_indices(suffix)
        bits = np.zeros(bit_indices.max() + 1, np.bool_)
        bits[bit_indices] = table
        if np.array_equal(bits[bit_indices], table):
            break
    data = base64.b64encode(np.packbits(bits).tobytes()).decode().rstrip("=")
    return f"MAP{data}/{state_count}" if state_count > 2 else f"MAP{data}"
