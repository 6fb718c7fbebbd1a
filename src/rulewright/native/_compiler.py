"""Compiling LLVM IR to object code, caching it on disk, and linking it into the process."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite
lazy from llvmlite import binding

from rulewright.cache import get_or_create, hash_package_source
from rulewright.native._abi import ENTRY_POINT_NAME
from rulewright.native._clock import pause_clock
from rulewright.native._fork import register_fork_handlers
from rulewright.native._target import get_target_cpu


class _Library(NamedTuple):
    engine: Any  # Owns the machine code, which is unloaded when this is garbage-collected.
    entry_address: int


_libraries: dict[tuple[object, ...], _Library] = {}  # By cache key.
_compiler_lock = threading.RLock()

# A fork waits for any compilation in progress. Otherwise the child would inherit LLVM's and Numba's locks while they
# are held by a thread that it does not have.
register_fork_handlers(
    before=_compiler_lock.acquire, after_in_parent=_compiler_lock.release, after_in_child=_compiler_lock.release
)


def load_entry_point(key: tuple[object, ...], generate_ir: Callable[[], str]) -> int:
    """Load a module of machine code, compiling it only if it is not in the disk cache.

    Args:
        key: Values with a stable `repr` that determine the IR. The target CPU and compiler version are added here.
        generate_ir: Returns a module of LLVM IR that defines a function named `ENTRY_POINT_NAME`.

    Returns:
        The address of that function, valid until the process exits.
    """

    def compile_object_code() -> bytes:
        with pause_clock():
            return _compile_ir(generate_ir())

    cache_key = (*key, get_target_cpu(), llvmlite.__version__, hash_package_source(__name__))
    with _compiler_lock:
        if cache_key not in _libraries:
            object_code = get_or_create(cache_key, compile_object_code)
            _libraries[cache_key] = _link_library(object_code)
    return _libraries[cache_key].entry_address


def _compile_ir(ir_text: str) -> bytes:
    target_machine = _create_target_machine()
    module = binding.parse_assembly(ir_text)
    module.triple = target_machine.triple
    module.data_layout = str(target_machine.target_data)

    # Internal linkage lets the optimizer delete everything that the entry point does not use.
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != ENTRY_POINT_NAME:
            symbol.linkage = "internal"
    module.verify()

    pass_builder = binding.create_pass_builder(target_machine, binding.create_pipeline_tuning_options(speed_level=2))
    pass_builder.getModulePassManager().run(module, pass_builder)
    return bytes(target_machine.emit_object(module))


def _link_library(object_code: bytes) -> _Library:
    """Load an object file with MCJIT, as Numba does.

    On arm64, code can address data only within 4 GB. There, llvmlite gives MCJIT a memory manager that reserves one
    region for all of an object's sections. Its LLJIT maps each separately, and aborts if they are too far apart.
    """
    # Every object defines the same symbol, so each has its own engine.
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _create_target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(object_code))
    return _Library(engine, engine.get_function_address(ENTRY_POINT_NAME))


def _create_target_machine() -> Any:
    """Like Numba, avoid position-independent code: on x86, llvmlite's memory manager aborts on its empty GOT."""
    cpu = get_target_cpu()
    return binding.Target.from_default_triple().create_target_machine(
        cpu=cpu.name, features=cpu.features, opt=3, reloc="default", codemodel="jitdefault", jit=True
    )
