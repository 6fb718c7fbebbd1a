"""Calling a Numba function through cached machine code.

Importing Numba and opening its own cache takes longer than most commands, and that cache is not invalidated when an
imported helper changes. A kernel is therefore compiled to an object file, cached under a hash of its whole package.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, final

from rulewright.cache import hash_package_source
from rulewright.native._abi import (
    EXCEPTION_MESSAGE,
    EXCEPTION_RESULT,
    Argument,
    ArgumentType,
    EntryPoint,
    pack_arguments,
)
from rulewright.native._compiler import load_entry_point
from rulewright.native._target import TargetCpu, get_target_cpu
lazy from rulewright.native._numba_internals import generate_kernel_ir


@final
@dataclass(frozen=True)
class BoundKernel:
    """A kernel with packed arguments. Calling it releases the GIL."""

    entry_point: Any  # An `EntryPoint`.
    words: ctypes.Array[ctypes.c_int64]
    arguments: tuple[Argument, ...]  # Keeps the arrays alive, since `words` contains only their addresses.

    @property
    def entry_address(self) -> int | None:
        return ctypes.cast(self.entry_point, ctypes.c_void_p).value

    def __call__(self) -> int:
        result: int = self.entry_point(self.words)
        if result == EXCEPTION_RESULT:
            raise RuntimeError(EXCEPTION_MESSAGE)
        return result


@final
class Kernel:
    """A callable reference to a function decorated with `native.jit.jit`.

    The function takes integers and C-contiguous arrays, returns an integer, and must not allocate memory. It is
    compiled once for each combination of argument types and target CPU.

    Args:
        module_name: The module that defines the function. It is imported only on a cache miss.
        function_name: The name of the function in that module.
    """

    def __init__(self, module_name: str, function_name: str) -> None:
        self._module_name = module_name
        self._function_name = function_name
        self._entry_points: dict[tuple[tuple[ArgumentType, ...], TargetCpu], Callable[[Any], int]] = {}

    def __call__(self, *arguments: Argument) -> int:
        return self.bind(*arguments)()

    def bind(self, *arguments: Argument) -> BoundKernel:
        """Pack the arguments once, for a call that is repeated or runs on several threads.

        Args:
            arguments: Integers and C-contiguous arrays. The arrays are not copied.

        Returns:
            A function without parameters that runs the kernel and returns its result.
        """
        words, argument_types = pack_arguments(arguments)
        return BoundKernel(self._get_entry_point(argument_types), words, arguments)

    def _get_entry_point(self, argument_types: tuple[ArgumentType, ...]) -> Callable[[Any], int]:
        def generate_ir() -> str:
            function = getattr(import_module(self._module_name), self._function_name)
            return generate_kernel_ir(function, argument_types)

        specialization = (argument_types, get_target_cpu())
        if specialization not in self._entry_points:
            source_hash = hash_package_source(self._module_name)
            cache_key = (self._module_name, self._function_name, argument_types, source_hash)
            self._entry_points[specialization] = EntryPoint(load_entry_point(cache_key, generate_ir))
        return self._entry_points[specialization]
