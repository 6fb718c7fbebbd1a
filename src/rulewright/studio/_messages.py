"""The library's errors as the messages that a page displays."""

import re

from rulewright.errors import InputError

# The library's hints name command-line options, which a page does not have. Quoted input never matches.
_OPTION_HINT_REPLACEMENTS = (
    (re.compile(r" \(--[a-z-]+\)(?=[^']*$)"), ""),  # "set syntax (--syntax) to c"
    (re.compile(r", or [a-z ]+ --[a-z][^;']*$"), ""),  # "remove one of them, or pass --rule"
    (re.compile(r"; [^;']* --[a-z][^;']*, or (?=[^;'-]*$)"), "; "),  # "; pass --base 16, or add 0x"
    (re.compile(r"(?:; |, such as )(?:[^;']* )?--[a-z][^;']*$"), ""),  # "; pass --rule"
)


def remove_option_hints(text: str) -> str:
    """Return a message of the library without the clauses that recommend a command-line option."""
    for pattern, replacement in _OPTION_HINT_REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return text


def format_error(error: InputError) -> str:
    """Return a sentence. A leading file name keeps its case."""
    text = remove_option_hints(str(error))
    return f"{text}." if error.file else f"{text[:1].upper()}{text[1:]}."
