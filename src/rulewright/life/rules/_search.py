"""Finding a `.rule` file by the rule's name."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from rulewright.io.files import PathLike

_GOLLY_DIRECTORIES = (
    "~/.golly",
    "~/.local/share/golly",
    "~/Library/Application Support/Golly",
    "~/AppData/Roaming/Golly",
    "/usr/local/share/golly",
    "/usr/share/golly",
)


def find_rule_file(name: str, directories: Iterable[PathLike]) -> Path | None:
    """Return `<name>.rule` in the first directory that has it, in any letter case but preferably the same."""
    for directory in directories:
        # Names come from pattern files, so they are compared with a listing and never joined to a path.
        paths = sorted(Path(directory).glob("*.rule", case_sensitive=False))
        if matches := [path for path in paths if path.stem.lower() == name.lower()]:
            return min(matches, key=lambda path: path.stem != name)
    return None


def list_golly_rule_directories() -> list[Path]:
    """Return the directories in which Golly keeps the user's rules and its own, whether or not they exist."""
    directories = [Path(directory).expanduser() for directory in _GOLLY_DIRECTORIES]
    # Golly's downloadable builds keep their rules beside the program.
    directories += [Path(program).resolve().parent for program in map(shutil.which, ("golly", "bgolly")) if program]
    return [directory / "Rules" for directory in directories]
