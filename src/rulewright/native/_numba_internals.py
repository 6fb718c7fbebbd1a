"""The only module that uses Numba's private APIs. Review it when raising the bound on Numba's version.

It depends on:

- the compiler options `_nrt`, `no_cpython_wrapper` and `no_cfunc_wrapper`;
- `Dispatcher.get_call_template`, `Dispatcher.overloads`, and a compile result's `library` and `fndesc`;
- the internal calling convention, `status = function(&result, &exception, arguments...)`;
- `numba.np.arrayobj`, `numba.core.cgutils`, and the code generation context that an intrinsic receives.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, cast

import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array

from rulewright.native._abi import ENTRY_POINT_NAME, EXCEPTION_RESULT, ArgumentType


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """Decorate a kernel, or a function that kernels call.

    The function is compiled without Numba's runtime, which cached machine code cannot link to. It therefore cannot
    allocate arrays, and Python can call it only through `native.Kernel`. Division by zero raises no exception.
    """
    decorator = numba.njit(error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
    dispatcher = decorator(function)
    get_call_template = dispatcher.get_call_template

    # By default, Numba compiles a separate specialization for each literal value that a function is called with.
    def get_nonliteral_call_template(argument_types: Any, keyword_types: Any) -> Any:
        return get_call_template(tuple(map(types.unliteral, argument_types)), keyword_types)

    dispatcher.get_call_template = get_nonliteral_call_template
    return cast(Function, dispatcher)


def define_integer_intrinsic(emit_instructions: Callable[..., Any]) -> Callable[..., int]:
    """Turn `emit_instructions(builder, *operands)` into a function on 64-bit integers that kernels can call."""

    def resolve_signature(_typing_context: Any, *operand_types: Any) -> Any:
        def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            operands = cgutils.unpack_tuple(builder, arguments[0])
            int64_operands = [
                context.cast(builder, operand, operand_type, types.int64)
                for operand, operand_type in zip(operands, operand_types, strict=True)
            ]
            return emit_instructions(builder, *int64_operands)

        return types.int64(types.StarArgTuple(operand_types)), generate_code

    return cast(Callable[..., int], intrinsic(resolve_signature))


def generate_kernel_ir(function: Callable[..., int], argument_types: tuple[ArgumentType, ...]) -> str:
    """Compile a `jit` function to a module of LLVM IR whose entry point follows the convention in `_abi`."""
    unpack_arguments = _define_unpacking_intrinsic(argument_types)

    def call_function(words: Any) -> int:
        return function(*unpack_arguments(words))

    signature = types.int64(types.CPointer(types.int64))
    dispatcher: Any = jit(call_function)
    dispatcher.compile(signature)
    compile_result = dispatcher.overloads[signature.args]
    # Numba's C wrapper reports exceptions through its runtime, so this entry point checks the status itself.
    return f"""{compile_result.library.get_llvm_str()}
define i64 @{ENTRY_POINT_NAME}(ptr %words) {{
    %result_slot = alloca i64
    %exception_slot = alloca ptr
    %status = call i32 @"{compile_result.fndesc.mangled_name}"(ptr %result_slot, ptr %exception_slot, ptr %words)
    %succeeded = icmp eq i32 %status, 0
    %result = load i64, ptr %result_slot
    %return_value = select i1 %succeeded, i64 %result, i64 {EXCEPTION_RESULT}
    ret i64 %return_value
}}"""


def _define_unpacking_intrinsic(argument_types: tuple[ArgumentType, ...]) -> Any:
    """Return the inverse of `_abi.pack_arguments`: an intrinsic from a pointer to words to a tuple of arguments."""
    numba_types = [_to_numba_type(argument_type) for argument_type in argument_types]

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = _emit_word_loads(context, builder, arguments[0])
        values = [
            next(words) if numba_type == types.int64 else _emit_array(context, builder, numba_type, words)
            for numba_type in numba_types
        ]
        return context.make_tuple(builder, signature.return_type, values)

    def resolve_signature(_typing_context: Any, pointer_type: Any) -> Any:
        return types.Tuple(numba_types)(pointer_type), generate_code

    return intrinsic(resolve_signature)


def _to_numba_type(argument_type: ArgumentType) -> Any:
    if argument_type is None:
        return types.int64
    return types.Array(numba.from_dtype(argument_type.dtype), argument_type.ndim, "C")


def _emit_word_loads(context: Any, builder: Any, pointer: Any) -> Iterator[Any]:
    """Emit a load of the next word each time the iterator is advanced."""
    for index in count():
        yield builder.load(builder.gep(pointer, [context.get_constant(types.intp, index)]))


def _emit_array(context: Any, builder: Any, array_type: Any, words: Iterator[Any]) -> Any:
    """Build Numba's descriptor of a C-contiguous array from the next words: its address and its shape."""
    array = make_array(array_type)(context, builder)
    data_pointer = builder.inttoptr(next(words), array.data.type)
    shape = [next(words) for _ in range(array_type.ndim)]
    item_size = context.get_constant(types.intp, context.get_abi_sizeof(context.get_data_type(array_type.dtype)))
    strides = [item_size]
    for axis_length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], axis_length))
    populate_array(array, data=data_pointer, shape=shape, strides=strides, itemsize=item_size, meminfo=None)
    return array._getvalue()
