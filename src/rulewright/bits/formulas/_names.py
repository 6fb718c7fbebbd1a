"""Names for a formula's inputs."""

import keyword
import re
from collections.abc import Sequence

from rulewright.bits.formulas._operations import OPERATIONS

DEFAULT_INPUT_NAMES = ("a", "b", "c", "d", "e", "f", "g", "h")
MAX_INPUT_COUNT = len(DEFAULT_INPUT_NAMES)

_IDENTIFIER = re.compile(r"[a-z][a-z0-9_]{0,30}")
# Keywords and predefined names of C and SMT-LIB, and the names that the notation and the printed code use.
_RESERVED_NAME = re.compile(
    r"t\d+|bv.*|.*_t|(auto|bool|case|char|const|default|distinct|do|double|enum|exists|extern|false|float|forall|goto"
    r"|inline|int|ite|len|let|linux|long|map|math|match|par|register|restrict|select|short|signed|sizeof|static|store|str"
    r"|struct|sum|switch|true|typedef|union|unix|unsigned|void|volatile|concat|asm|typeof|f|w|ones|sign)"
)


def sanitize_input_names(names: Sequence[str]) -> tuple[str, ...]:
    """Return `names` in lower case if all are distinct, valid variables in every output language, or else a to h."""
    lowercase_names = tuple(name.lower() for name in names)
    are_distinct = len(set(lowercase_names)) == len(names)
    if are_distinct and all(map(_is_valid_variable, lowercase_names)):
        return lowercase_names
    return DEFAULT_INPUT_NAMES[: len(names)]


def _is_valid_variable(name: str) -> bool:
    if not _IDENTIFIER.fullmatch(name) or keyword.iskeyword(name) or _RESERVED_NAME.fullmatch(name):
        return False
    # Printed helper functions are named after an operation and a width, such as `gcd32`.
    prefix = re.split(r"\d", name)[0]
    return prefix not in OPERATIONS
