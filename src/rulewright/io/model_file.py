"""The model file format: safetensors, with a JSON object under the metadata key `rulewright`."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialize_safetensors

from rulewright.errors import InputError, add_error_location, quote_truncated
from rulewright.io.files import PathLike, translate_read_errors, write_atomic

FORMAT_VERSION = 1
MODEL_FILE_NAME = "model.safetensors"

_METADATA_KEY = "rulewright"  # One key keeps files reproducible, because safetensors writes several in random order.
_BUNDLED_MODEL_DIRECTORY = Path(__file__).parents[1] / "weights"

# The stored keys of a model's metadata, besides "format_version": (key, `ModelFile` attribute, JSON type).
_METADATA_SCHEMA = (
    ("kind", "kind", str),
    ("settings", "settings", dict),
    ("classes", "classes", list),
    ("training", "training", dict),
)

Arrays = dict[str, NDArray[Any]]


@final
@dataclass(frozen=True, eq=False)
class ModelFile:
    """The content of a model file.

    Attributes:
        kind: The part and the architecture, such as "life/mlp".
        settings: The JSON values that are needed to construct the model.
        weights: The tensors, by their stored names.
        classes: The class names of a classifier.
        training: The seed, hyperparameters and step count of the run that produced the model.
    """

    kind: str
    settings: dict[str, Any]
    weights: Arrays
    classes: list[str] = field(default_factory=list)
    training: dict[str, Any] = field(default_factory=dict)

    def save(self, path: PathLike) -> None:
        """Write the model to `path` atomically, replacing any existing file."""
        metadata = {key: getattr(self, attribute) for key, attribute, _ in _METADATA_SCHEMA}
        write_arrays(path, self.weights, metadata)

    @staticmethod
    def load(model: PathLike, part: str | None = None) -> ModelFile:
        """Read a model file without constructing its model.

        Args:
            model: A model file, a run directory or the name of a bundled model.
            part: The part that the model must belong to, such as "life", or None to accept any.
        """
        with translate_read_errors(resolve_model_path(model, part)) as path:
            weights, metadata = read_arrays(path)
            attributes = {}
            for key, attribute, expected_type in _METADATA_SCHEMA:
                if not isinstance(metadata.get(key), expected_type):
                    raise InputError(f"is not a model file: its metadata has no {expected_type.__name__} {key!r}")
                attributes[attribute] = metadata[key]
            model_file = ModelFile(weights=weights, **attributes)
            if part and not model_file.kind.startswith(f"{part}/"):
                raise InputError(f"is not a {part} model: its kind is {quote_truncated(model_file.kind)}")
        return model_file


def load_model[Model](model: PathLike, part: str, builders: Mapping[str, Callable[[ModelFile], Model]]) -> Model:
    """Read a model file and construct its model. Every part's `load` calls this.

    Args:
        model: A model file, a run directory or the name of a bundled model.
        part: The part that the model must belong to, such as "life".
        builders: For each supported `kind`, such as "life/mlp", the function that constructs the model.
    """
    path = resolve_model_path(model, part)
    with add_error_location(path):
        model_file = ModelFile.load(path, part)
        if model_file.kind not in builders:
            raise InputError(f"kind must be one of {', '.join(builders)}, got {quote_truncated(model_file.kind)}")
        return builders[model_file.kind](model_file)


@contextmanager
def translate_settings_errors(kind: str) -> Iterator[None]:
    """Report a missing key or a wrong type as an `InputError`, while the block constructs a model of `kind`."""
    try:
        yield
    except TypeError, KeyError:
        raise InputError(f"settings are not valid for a {quote_truncated(kind)} model") from None


def validate_weight_shapes(weights: Arrays, expected_shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Raise `InputError` unless `weights` has exactly the names and shapes of `expected_shapes`."""
    actual_shapes = {name: array.shape for name, array in weights.items()}
    for name in sorted(expected_shapes.keys() | actual_shapes.keys()):
        if expected_shapes.get(name) != actual_shapes.get(name):
            raise InputError(
                f"weights do not match the settings: {quote_truncated(name)} must be "
                f"{expected_shapes.get(name, 'absent')}, got {actual_shapes.get(name, 'no tensor')}"
            )


def list_bundled_models(part: str | None = None) -> list[str]:
    """Return the names of the models that are installed with the package, for `part` or for all parts."""
    return sorted(path.stem for path in _BUNDLED_MODEL_DIRECTORY.glob(f"{part or '*'}-*.safetensors"))


def list_offline_models(part: str | None = None) -> list[str]:
    """Return the bundled models that need no download. A model that needs one is bundled with a "-table" model."""
    names = list_bundled_models(part)
    return [name for name in names if f"{name}-table" not in names]


def resolve_model_path(model: PathLike, part: str | None = None) -> Path:
    """Return the file for a path, a run directory or a bundled model's name.

    A bundled model's name may omit the prefix `part`: "mlp" resolves to "life-mlp" if `part` is "life".
    """
    path = Path(model)
    if path.is_file():
        return path
    if (path / MODEL_FILE_NAME).is_file():
        return path / MODEL_FILE_NAME
    for name in (str(model).lower(), f"{part}-{model}".lower()):
        if name in list_bundled_models():
            return _BUNDLED_MODEL_DIRECTORY / f"{name}.safetensors"
    cause = f"is a directory with no {MODEL_FILE_NAME}" if path.is_dir() else "no such file or run directory"
    raise InputError(f"{model}: {cause}; the bundled models are {', '.join(list_bundled_models(part))}")


def write_arrays(path: PathLike, arrays: Arrays, metadata: dict[str, Any]) -> None:
    """Write `arrays` and JSON `metadata` in the versioned container that model files and checkpoints share."""
    metadata_json = json.dumps({"format_version": FORMAT_VERSION, **metadata})
    contiguous_arrays = {name: array.copy(order="C") for name, array in arrays.items()}
    write_atomic(path, serialize_safetensors(contiguous_arrays, {_METADATA_KEY: metadata_json}))


def read_arrays(path: PathLike) -> tuple[Arrays, dict[str, Any]]:
    """Return the arrays and the metadata of a file that `write_arrays` wrote. NaN and infinity are rejected."""
    with translate_read_errors(path):
        try:
            with safe_open(path, "numpy") as file:
                metadata = json.loads((file.metadata() or {})[_METADATA_KEY])
                version = metadata["format_version"]
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        except SafetensorError as error:
            raise InputError(f"is not a safetensors file, or is damaged ({error})") from None
        except KeyError, TypeError, ValueError, RecursionError:
            raise InputError("is a safetensors file without valid Rulewright metadata") from None
        if version != FORMAT_VERSION:
            raise InputError(
                f"format version must be {FORMAT_VERSION}, got {quote_truncated(str(version))}; "
                "a newer Rulewright may read it"
            )
        _validate_finite(arrays)
    return arrays, metadata


def _validate_finite(arrays: Arrays) -> None:
    """Networks compute in float32, so a larger float64 value counts as infinite."""
    for name, array in arrays.items():
        is_finite = np.abs(array) <= np.finfo(np.float32).max
        if not is_finite.all():
            first_value = array[~is_finite][0]
            raise InputError(f"tensor {quote_truncated(name, 80)} must be finite in float32, got {first_value}")
