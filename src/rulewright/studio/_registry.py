"""The models and datasets that a studio serves. Requests refer to them by key and never by path."""

import logging
import threading
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, final

from rulewright import bits, life, ring
from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import PathLike
from rulewright.io.model_file import ModelFile, list_offline_models, resolve_model_path
from rulewright.studio._model_store import SavedModel, list_saved_models, save_model
from rulewright.studio._payload import Payload
from rulewright.studio._serialize import read_model_part, serialize_model

_PARTS = ("life", "signals", "ring", "grow", "bits")
_USER_KEY_PREFIX = "user-"
_TRAINED_KEY_PREFIX = "trained-"
_TUNED_TABLE_KEY = "life-llm-table"
_UNTUNED_TABLE_KEY = "life-llm-untuned-table"
# Any other bundled model's title is its name without the part.
_BUNDLED_MODEL_TITLES = {
    _TUNED_TABLE_KEY: "Language model, tuned",
    _UNTUNED_TABLE_KEY: "Language model, untuned",
    "life-mlp": "Perceptron (mlp)",
    "life-bert": "Transformer (bert)",
    "life-stencil": "Local attention (stencil)",
    "life-smallest": "Smallest network",
    "signals-student": "Network trained on single ticks",
    "signals-through-time": "Network trained on whole runs",
    "signals-compensating": "Network trained to cancel the delay",
    "ring-mnist": "Digits",
    "ring-mnist-none": "Digits, no fixed channels",
    "ring-mnist-dual": "Digits, with a fixed copy of the image",
    "ring-mnist-pool": "Digits, stable over long runs",
    "ring-fashion-mnist": "Clothing (Fashion-MNIST)",
    "ring-cifar-10": "Photos (CIFAR-10)",
}


class EvaluationSet(NamedTuple):
    class_names: list[str]
    samples: ring.LabelledImages


@final
class ModelRegistry:
    """The user's models and datasets, and the bundled ones that need no download. Each is loaded at most once.

    Attributes:
        titles: For each part, the display titles of its models by key. A bundled model's key is its name, the
            user's models have the keys "user-0", "user-1" and so on, and a model that was trained in a page has
            "trained-" and its file's stem. The dictionaries are replaced, never mutated, so any thread may read them.
        dataset_sources: For each dataset's key, the argument to `ring.read_data`.
    """

    def __init__(
        self, user_models: Sequence[PathLike], user_datasets: Sequence[PathLike], model_directory: Path
    ) -> None:
        self._model_directory = model_directory
        self._write_lock = threading.Lock()
        self.titles: dict[str, dict[str, str]] = {part: {} for part in _PARTS}
        self._model_paths: dict[str, Path] = {}
        for index, model in enumerate(user_models):
            self._register_model(f"{_USER_KEY_PREFIX}{index}", model, f"{Path(model).resolve().name} (yours)")
        for name in list_offline_models():
            self._register_model(name, name, _BUNDLED_MODEL_TITLES.get(name, name.partition("-")[2].capitalize()))

        user_sources = {Path(dataset).resolve().name: str(dataset) for dataset in user_datasets}
        self.dataset_sources = {name: name for name in ring.list_cached_datasets()} | user_sources

        # Decorating the methods instead would keep every registry's models alive until the process exits.
        self.load_payload = cache(self._load_payload)
        self.load_life_network = cache(self._load_life_network)
        self.load_language_model = cache(self._load_language_model)
        self.load_classifier = cache(self._load_classifier)
        self.load_bits_network = cache(self._load_bits_network)
        self.load_evaluation_set = cache(self._load_evaluation_set)

        self._preload_all(user_sources)
        for saved_model in list_saved_models(model_directory):
            try:
                self._register_saved_model(saved_model)
            except InputError as error:
                logging.getLogger(__name__).warning("Skipping %s", error)

    def add_trained_model(self, model_file: ModelFile, name: str) -> Payload:
        """Save a model that a page has trained, and list it under `name`, with a number appended if that is in use.

        Returns:
            Its "key" and "title", which are the argument of `addModel` in static/model-picker.js.
        """
        with self._write_lock:
            used_titles = [title for titles in self.titles.values() for title in titles.values()]
            saved_model = save_model(self._model_directory, model_file, name, used_titles)
            return {"key": self._register_saved_model(saved_model), "title": saved_model.title}

    def delete_trained_model(self, key: str) -> None:
        with self._write_lock:
            path = self.get_model_path(key)
            if not key.startswith(_TRAINED_KEY_PREFIX):
                raise InputError(f"model must be one that was trained in a page, got {quote_truncated(key)}")
            path.unlink(missing_ok=True)
            del self._model_paths[key]
            self.titles = {
                part: {other_key: title for other_key, title in titles.items() if other_key != key}
                for part, titles in self.titles.items()
            }
            # A later model may get the same key.
            for loader in (self.load_payload, self.load_life_network, self.load_classifier, self.load_bits_network):
                loader.cache_clear()

    def get_title(self, key: str) -> str:
        return next(titles[key] for titles in self.titles.values() if key in titles)

    def is_bundled(self, key: str) -> bool:
        return not key.startswith((_USER_KEY_PREFIX, _TRAINED_KEY_PREFIX))

    def _register_saved_model(self, saved_model: SavedModel) -> str:
        key = _TRAINED_KEY_PREFIX + saved_model.path.stem
        if read_model_part(saved_model.path) != "bits":
            serialize_model(saved_model.path)  # A model that its page cannot run must not be listed.
        self._register_model(key, saved_model.path, saved_model.title)
        return key

    def _register_model(self, key: str, model: PathLike, title: str) -> None:
        part = read_model_part(model)
        if part == "neural":
            raise InputError(f"{model}: the studio has no page for a neural model; `rulewright export` makes one")
        if part not in _PARTS:
            raise InputError(f"{model}: the part must be one of {', '.join(_PARTS)}, got {quote_truncated(part)}")
        self._model_paths[key] = resolve_model_path(model)
        self.titles = self.titles | {part: self.titles[part] | {key: title}}

    def _preload_all(self, dataset_keys: Collection[str]) -> None:
        """Fill the caches, so that an invalid model or dataset is rejected at start-up and no page has to wait."""
        for key in dataset_keys:
            self.load_evaluation_set(key)
        for part, titles in self.titles.items():
            for key in titles:
                if part == "bits":  # These run on the server, so they have no payload.
                    self.load_bits_network(key)
                else:
                    self.load_payload(key)

    def get_model_path(self, key: str, part: str | None = None) -> Path:
        valid_keys = self.titles[part] if part else self._model_paths
        if key not in valid_keys:
            raise InputError(f"model must be one of {', '.join(valid_keys)}, got {quote_truncated(key)}")
        return self._model_paths[key]

    def _load_payload(self, key: str) -> Payload:
        payload = serialize_model(self.get_model_path(key))
        base_model: str | None = payload.get("baseModel")
        can_run_live = base_model is not None and life.is_base_model_cached(base_model)
        return payload | {"canRunLive": can_run_live}

    def _load_life_network(self, key: str) -> life.Network:
        return life.load(self.get_model_path(key, "life"))

    def _load_language_model(self, key: str) -> life.Network:
        """Load the language model itself. For a bundled table, that is the model that the table was proved from."""
        payload = self.load_payload(key)
        if not payload["canRunLive"]:
            raise InputError(f"model must be an installed language model, got {quote_truncated(key)}")
        if key == _TUNED_TABLE_KEY:
            return life.load("life-llm")
        if key == _UNTUNED_TABLE_KEY:
            return life.LanguageModel(base=payload["baseModel"])
        return self.load_life_network(key)

    def _load_classifier(self, key: str) -> ring.Classifier:
        return ring.load(self.get_model_path(key, "ring"))

    def _load_bits_network(self, key: str) -> bits.Network:
        return bits.load(self.get_model_path(key, "bits"))

    def _load_evaluation_set(self, key: str) -> EvaluationSet:
        if key not in self.dataset_sources:
            raise InputError(f"dataset must be one of {list(self.dataset_sources)}, got {quote_truncated(key)}")
        dataset = ring.read_data(self.dataset_sources[key])
        return EvaluationSet(dataset.classes, dataset.get_evaluation_set())
