"""The directory in which the studio saves the models that are trained in its pages."""

import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from rulewright.errors import InputError
from rulewright.io.model_file import ModelFile

_TITLE_KEY = "title"  # In `ModelFile.training`.
_MAX_TITLE_LENGTH = 48
_SUFFIX = ".safetensors"


class SavedModel(NamedTuple):
    path: Path
    title: str


def get_default_model_directory() -> Path:
    return user_data_path("rulewright") / "models"


def get_stored_title(model_file: ModelFile) -> str:
    """Return the title that `save_model` stored, or "" for a model that was not trained in a page."""
    return str(model_file.training.get(_TITLE_KEY, ""))


def make_file_stem(title: str) -> str:
    """Return a portable file name without a suffix: "b36-s23-mlp" for "B36/S23 mlp"."""
    return "-".join(re.findall(r"[^\W_]+", title.lower())) or "model"


def list_saved_models(directory: Path) -> Iterator[SavedModel]:
    """Yield the models in `directory`, oldest first. An unreadable file is skipped with a warning."""
    for path in sorted(directory.glob(f"*{_SUFFIX}"), key=lambda path: path.lstat().st_mtime):
        try:
            title = get_stored_title(ModelFile.load(path)) or path.stem
        except InputError as error:
            logging.getLogger(__name__).warning("Skipping %s", error)
        else:
            yield SavedModel(path, title)


def save_model(directory: Path, model_file: ModelFile, name: str, used_titles: Collection[str]) -> SavedModel:
    """Write a model to a new file. A number is appended to `name` if it is in `used_titles` or its file exists."""
    base_title = " ".join(name.split())[:_MAX_TITLE_LENGTH] or "model"
    titles = (base_title if number == 1 else f"{base_title} {number}" for number in count(1))
    candidates = (SavedModel(directory / (make_file_stem(title) + _SUFFIX), title) for title in titles)
    saved_model = next(model for model in candidates if model.title not in used_titles and not model.path.exists())
    replace(model_file, training=model_file.training | {_TITLE_KEY: saved_model.title}).save(saved_model.path)
    return saved_model
