"""Code generation: terms as LLVM IR that processes `LANE_COUNT` words at a time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, final

from llvmlite import ir

from rulewright.bits.formulas._definitions import OPERAND_NAMES, expand_definitions, parse_loop
from rulewright.bits.formulas._evaluate import LANE_COUNT
from rulewright.bits.formulas._term import Term
from rulewright.bits.formulas._words import make_mask
from rulewright.native import ENTRY_POINT_NAME

type _Value = Any  # An `ir.Value`; llvmlite has no type annotations.
type _Instruction = Callable[[_Value, _Value], _Value]

_INT64 = ir.IntType(64)
# The operations that are a single `IRBuilder` method.
_BUILDER_METHODS = {"add": "add", "sub": "sub", "mul": "mul", "and": "and_", "or": "or_", "xor": "xor"}


@final
class RoutineModule:
    """An LLVM module of routines over arrays. Its entry point maps a routine's index to its address."""

    def __init__(self, width: int) -> None:
        self._module = ir.Module()
        self._width = width
        self._lane_width = 32 if width <= 32 else 64
        self._vector_type = ir.VectorType(ir.IntType(self._lane_width), LANE_COUNT)
        self._routines: list[Any] = []
        self._builder: Any = None  # Positioned in the routine that is being added.

    def add_routine(self, input_count: int, outputs: Sequence[Term], summed_term: Term | None) -> None:
        """Add the routine that `RoutineSpec` describes."""
        function_type = ir.FunctionType(_INT64, [_INT64] * (input_count + len(outputs) + 1))
        function = ir.Function(self._module, function_type, f"routine{len(self._routines)}")
        self._routines.append(function)
        *array_addresses, element_count = function.args

        # Start a loop over the vectors.
        entry_block = function.append_basic_block()
        loop_block = function.append_basic_block()
        builder = ir.IRBuilder(entry_block)
        self._builder = builder
        builder.branch(loop_block)
        builder.position_at_end(loop_block)
        index = builder.phi(_INT64)
        total = builder.phi(_INT64)

        # Load the inputs, evaluate the terms and store the outputs.
        byte_offset = builder.mul(index, _INT64(self._lane_width // 8))
        pointer_type = self._vector_type.as_pointer()
        pointers = [builder.inttoptr(builder.add(address, byte_offset), pointer_type) for address in array_addresses]
        inputs = [builder.load(pointer, align=4) for pointer in pointers[:input_count]]
        terms = [*outputs, summed_term] if summed_term else outputs
        values = self._emit_terms(terms, dict(enumerate(inputs)))
        for value, pointer in zip(values, pointers[input_count:], strict=False):
            builder.store(value, pointer, align=4)
        next_total = self._emit_accumulation(total, values[-1]) if summed_term else total

        # Advance to the next vector, or return.
        next_index = builder.add(index, _INT64(LANE_COUNT))
        for phi, next_value in ((index, next_index), (total, next_total)):
            phi.add_incoming(_INT64(0), entry_block)
            phi.add_incoming(next_value, builder.block)
        has_more = builder.icmp_signed("<", next_index, element_count)
        exit_block = function.append_basic_block()
        builder.cbranch(has_more, loop_block, exit_block)
        ir.IRBuilder(exit_block).ret(next_total)

    def finalize_ir(self) -> str:
        """Add the entry point, and return the module as text."""
        entry_point = ir.Function(self._module, ir.FunctionType(_INT64, [_INT64]), ENTRY_POINT_NAME)
        builder = ir.IRBuilder(entry_point.append_basic_block())
        address = _INT64(0)
        for index, routine in enumerate(self._routines):
            is_requested = builder.icmp_signed("==", entry_point.args[0], _INT64(index))
            address = builder.select(is_requested, builder.ptrtoint(routine, _INT64), address)
        builder.ret(address)
        return str(self._module)

    def _emit_accumulation(self, total: _Value, addends: _Value) -> _Value:
        """Add all lanes of `addends` to `total`, or make the routine return −1 if any lane is all ones."""
        builder = self._builder
        is_all_ones = builder.icmp_unsigned("==", addends, self._make_splat(make_mask(self._width)))
        with builder.if_then(self._emit_any(is_all_ones)):
            builder.ret(_INT64(-1))
        lane_sum = self._call_intrinsic("vector.reduce.add", self._vector_type.element, addends)
        return builder.add(total, builder.zext(lane_sum, _INT64))

    def _emit_terms(self, terms: Sequence[Term], inputs: Mapping[int, _Value]) -> list[_Value]:
        """Emit each of `terms`, computing the subterms that they share once."""
        roots = [expand_definitions(term, self._width, lambda _: False) for term in terms]
        values: dict[Term, _Value] = {}
        for root in roots:
            for subterm in root.list_subterms():
                if subterm in values:
                    continue
                if subterm.is_constant:
                    values[subterm] = self._make_splat(subterm.value)
                elif subterm.is_input:
                    values[subterm] = inputs[subterm.value]
                else:
                    operands = [values[operand] for operand in subterm.operands]
                    unmasked = self._emit_operation(subterm.operator, *operands)
                    values[subterm] = self._builder.and_(unmasked, self._make_splat(make_mask(self._width)))
        return [values[root] for root in roots]

    def _emit_operation(self, operator: str, a: _Value, b: _Value = None, c: _Value = None) -> _Value:
        """Emit a primitive or a loop. The result may have bits set above the width."""
        builder = self._builder
        if operator in _BUILDER_METHODS:
            return getattr(builder, _BUILDER_METHODS[operator])(a, b)
        match operator:
            case "lt":
                return builder.zext(builder.icmp_unsigned("<", a, b), self._vector_type)
            case "eq":
                return builder.zext(builder.icmp_unsigned("==", a, b), self._vector_type)
            case "if":
                return builder.select(self._emit_is_nonzero(a), b, c)
            case "shl":
                return self._emit_shift(builder.shl, a, b)
            case "shr":
                return self._emit_shift(builder.lshr, a, b)
            case "div" | "rem":
                return self._emit_division(a, b, return_remainder=operator == "rem")
            case "addshr" | "mulshr" | "addmod" | "mulmod" | "muldiv":
                return self._emit_wide_operation(operator, a, b, c)
            # These three are defined as loops, but LLVM has intrinsics for them.
            case "popcount":
                return self._call_intrinsic("ctpop", a.type, a)
            case "bitlength":
                is_zero_poison = ir.IntType(1)(0)
                leading_zeros = self._call_intrinsic("ctlz", a.type, a, is_zero_poison)
                return builder.sub(self._make_splat(self._lane_width), leading_zeros)
            case "reverse":
                reversed_lanes = self._call_intrinsic("bitreverse", a.type, a)
                return builder.lshr(reversed_lanes, self._make_splat(self._lane_width - self._width))
            case _:
                return self._emit_loop(operator, dict(enumerate((a, b, c))))

    def _emit_wide_operation(self, operator: str, a: _Value, b: _Value, c: _Value) -> _Value:
        """Emit `(a inner b) outer c` on wider lanes. `operator` names the inner step and then the outer one."""
        builder = self._builder
        is_shift = operator.endswith("shr")
        if self._lane_width == 32:
            wide_width = 64
        elif is_shift:
            wide_width = 128
        else:
            wide_width = 192  # LLVM calls a runtime library for 128-bit division, but expands wider ones inline.
        wide_type = ir.VectorType(ir.IntType(wide_width), LANE_COUNT)
        a, b, c = (builder.zext(operand, wide_type) for operand in (a, b, c))
        inner_result = builder.add(a, b) if operator.startswith("add") else builder.mul(a, b)
        if is_shift:
            result = self._emit_shift(builder.lshr, inner_result, c)
        else:
            result = self._emit_division(inner_result, c, return_remainder=operator.endswith("mod"))
        return builder.trunc(result, self._vector_type)

    def _emit_shift(self, shift: _Instruction, value: _Value, amount: _Value) -> _Value:
        """An oversized shift gives 0, whereas LLVM leaves it undefined."""
        lane_width = self._make_splat(value.type.element.width, value.type)
        is_in_range = self._builder.icmp_unsigned("<", amount, lane_width)
        return self._builder.select(is_in_range, shift(value, amount), self._make_splat(0, value.type))

    def _emit_division(self, dividend: _Value, divisor: _Value, *, return_remainder: bool) -> _Value:
        """A zero divisor gives a quotient of all ones, and the dividend as the remainder."""
        builder = self._builder
        vector_type = dividend.type
        is_nonzero = self._emit_is_nonzero(divisor)
        safe_divisor = builder.select(is_nonzero, divisor, self._make_splat(1, vector_type))
        if vector_type.element.width == 32:
            # CPUs have vector division only for floats, and doubles give the exact quotient of 32-bit integers.
            double_type = ir.VectorType(ir.DoubleType(), LANE_COUNT)
            ratio = builder.fdiv(builder.uitofp(dividend, double_type), builder.uitofp(safe_divisor, double_type))
            quotient = builder.fptoui(ratio, vector_type)
        else:
            quotient = self._emit_lane_loop(builder.udiv, dividend, safe_divisor)
        if return_remainder:
            return builder.sub(dividend, builder.mul(quotient, divisor))
        return builder.select(is_nonzero, quotient, self._make_splat(-1, vector_type))

    def _emit_lane_loop(self, instruction: _Instruction, left: _Value, right: _Value) -> _Value:
        """Apply a scalar `instruction` to each lane in turn. Unrolled, a wide division takes seconds to compile."""
        builder = self._builder
        entry_block = builder.block
        loop_block = builder.append_basic_block()
        builder.branch(loop_block)

        builder.position_at_end(loop_block)
        lane = builder.phi(_INT64)
        partial_result = builder.phi(left.type)
        element = instruction(builder.extract_element(left, lane), builder.extract_element(right, lane))
        result = builder.insert_element(partial_result, element, lane)
        next_lane = builder.add(lane, _INT64(1))
        lane.add_incoming(_INT64(0), entry_block)
        lane.add_incoming(next_lane, loop_block)
        partial_result.add_incoming(left, entry_block)
        partial_result.add_incoming(result, loop_block)

        has_more = builder.icmp_signed("<", next_lane, _INT64(LANE_COUNT))
        exit_block = builder.append_basic_block()
        builder.cbranch(has_more, loop_block, exit_block)
        builder.position_at_end(exit_block)
        return result

    def _emit_loop(self, operator: str, operands: dict[int, _Value]) -> _Value:
        """Emit an operation that is defined by a `Loop`."""
        builder = self._builder
        loop = parse_loop(operator, self._width)
        initial_state = self._emit_terms(loop.initial, operands)
        entry_block = builder.block
        condition_block = builder.append_basic_block()
        body_block = builder.append_basic_block()
        exit_block = builder.append_basic_block()
        builder.branch(condition_block)

        # Continue while the condition holds in any lane.
        builder.position_at_end(condition_block)
        state = [builder.phi(self._vector_type) for _ in initial_state]
        inputs = operands | dict(enumerate(state, start=len(OPERAND_NAMES)))
        (condition,) = self._emit_terms([loop.condition], inputs)
        is_active = self._emit_is_nonzero(condition)
        builder.cbranch(self._emit_any(is_active), body_block, exit_block)

        # Update the active lanes. The finished ones keep their state.
        builder.position_at_end(body_block)
        next_state = self._emit_terms(loop.update, inputs)
        for phi, initial_value, next_value in zip(state, initial_state, next_state, strict=True):
            phi.add_incoming(initial_value, entry_block)
            phi.add_incoming(builder.select(is_active, next_value, phi), builder.block)
        builder.branch(condition_block)

        builder.position_at_end(exit_block)
        return state[0]

    def _make_splat(self, value: int, vector_type: Any = None) -> _Value:
        """Return a constant vector that has `value` in every lane."""
        return ir.Constant(vector_type or self._vector_type, [value] * LANE_COUNT)

    def _emit_is_nonzero(self, value: _Value) -> _Value:
        return self._builder.icmp_unsigned("!=", value, self._make_splat(0, value.type))

    def _emit_any(self, flags: _Value) -> _Value:
        """Reduce a vector of booleans with logical or."""
        bitmask_type = ir.IntType(LANE_COUNT)
        return self._builder.icmp_unsigned("!=", self._builder.bitcast(flags, bitmask_type), bitmask_type(0))

    def _call_intrinsic(self, name: str, return_type: Any, *arguments: _Value) -> _Value:
        mangled_name = f"llvm.{name}.v{LANE_COUNT}i{self._lane_width}"
        function = self._module.globals.get(mangled_name)
        if function is None:
            function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
            function = ir.Function(self._module, function_type, mangled_name)
        return self._builder.call(function, arguments)
