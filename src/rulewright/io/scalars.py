"""Converting NumPy scalars to Python's, since JSON and PyTorch's generators accept only those."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import numpy as np


def convert_scalar_arguments[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Decorate `function` so that it receives a Python scalar for each argument that is a NumPy scalar."""

    @wraps(function)
    def call_function(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        converted_keywords = {name: _convert_scalar(value) for name, value in keywords.items()}
        return function(*map(_convert_scalar, arguments), **converted_keywords)

    return call_function


def convert_scalar_fields(instance: Any) -> None:
    """Replace the NumPy scalars in the fields of a dataclass, which may be frozen. Call it in `__post_init__`."""
    for field in fields(instance):
        object.__setattr__(instance, field.name, _convert_scalar(getattr(instance, field.name)))


def _convert_scalar(value: Any) -> Any:
    is_numpy_scalar = isinstance(value, np.generic | np.ndarray) and value.ndim == 0
    return value.item() if is_numpy_scalar else value
