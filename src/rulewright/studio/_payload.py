"""The encoding of arrays in the JSON payloads of pages."""

import base64
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

Payload = dict[str, Any]


def encode_array(values: ArrayLike, dtype: DTypeLike = "<f4") -> str:
    """Return the bytes of `values`, cast to `dtype` and in row-major order, as base64."""
    return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def encode_bit_string(flags: ArrayLike) -> str:
    """Return a boolean array as a string of "0" and "1", in row-major order."""
    character_codes = np.asarray(flags).astype(np.uint8) + ord("0")
    return character_codes.tobytes().decode()
