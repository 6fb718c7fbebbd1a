"""Reading the experiments' settings files (`NAME.toml`) and recorded results (`NAME.json`)."""

import json
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

# A wheel carries the records inside the package, while a checkout has them at its root.
_PACKAGED_DIRECTORY = Path(__file__).parents[1] / "experiments" / "settings"
_CHECKOUT_DIRECTORY = Path(__file__).parents[3] / "experiments"
_RECORD_DIRECTORY = _PACKAGED_DIRECTORY if _PACKAGED_DIRECTORY.is_dir() else _CHECKOUT_DIRECTORY


class Experiment(NamedTuple):
    """The content of an experiment's settings file.

    Attributes:
        name: The file's name without its suffix.
        title: A one-line description.
        cost: The approximate running time on two cores, such as "9 minutes".
        method: The runner in `rulewright.experiments.runners`, as "module.function".
        settings: The runner's keyword arguments. It is called as `function(output_directory, **settings)`.
        published: The published figures to compare the result with, if there are any.
    """

    name: str
    title: str
    cost: str
    method: str
    settings: dict[str, Any]
    published: str | None = None


def list_experiments() -> list[Experiment]:
    """Return every experiment, sorted by file name."""
    return [_read_experiment(path) for path in sorted(_RECORD_DIRECTORY.glob("*.toml"))]


def load_result(experiment: Experiment) -> dict[str, Any] | None:
    """Return the recorded result of `experiment`, or None if it has none."""
    path = _RECORD_DIRECTORY / f"{experiment.name}.json"
    return json.loads(path.read_text("utf-8")) if path.exists() else None


def _read_experiment(path: Path) -> Experiment:
    return Experiment(name=path.stem, **tomllib.loads(path.read_text("utf-8")))
