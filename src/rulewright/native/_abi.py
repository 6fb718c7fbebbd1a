"""The calling convention between Python and a compiled kernel.

A kernel's entry point has the C signature `int64_t entry(int64_t *words)`. An integer argument occupies one word. An
array occupies one word for its address, followed by one for the length of each axis.
"""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ENTRY_POINT_NAME = "entry"  # The only symbol that a compiled module exports.
EXCEPTION_RESULT = -(2**63)  # Returned by the entry point if the kernel raised an exception.
EXCEPTION_MESSAGE = "a compiled kernel raised an exception"

EntryPoint = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    ndim: int


Argument = int | NDArray[Any]
ArgumentType = ArrayType | None  # None denotes an integer.


def pack_arguments(arguments: Sequence[Argument]) -> tuple[ctypes.Array[ctypes.c_int64], tuple[ArgumentType, ...]]:
    """Return the words to pass to an entry point, and the argument types that it must be compiled for."""
    words: list[int] = []
    argument_types: list[ArgumentType] = []
    for index, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            if not argument.flags.c_contiguous:
                raise TypeError(f"kernel argument {index} must be C-contiguous, got strides {argument.strides}")
            words += argument.ctypes.data, *argument.shape
            argument_types.append(ArrayType(argument.dtype, argument.ndim))
        else:
            words.append(argument)
            argument_types.append(None)
    return (ctypes.c_int64 * len(words))(*words), tuple(argument_types)
