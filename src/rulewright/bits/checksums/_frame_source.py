"""Python and C programs that compute, store and verify the checksums of whole frames."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rulewright.bits.checksums._checksum import format_c_function
from rulewright.bits.checksums._frame_format import FrameFormat
from rulewright.bits.checksums._layout import Field, Layout
from rulewright.bits.checksums._model import FrameChecksum
from rulewright.bits.formulas import CPrinter, PythonPrinter, indent_lines


class _Routine(NamedTuple):
    """One checksum of a program. The names of its functions end in `suffix`."""

    frame_format: FrameFormat
    model: FrameChecksum
    suffix: str


def format_python_program(formats: Sequence[FrameFormat]) -> str:
    """Return a module that defines `compute_checksum`, `fix_frame` and `verify_frame`."""
    routines = _list_routines(formats)
    arguments = "frame, identifier" if _uses_identifier(routines) else "frame"
    printers: dict[int, PythonPrinter] = {}
    functions = []
    fix_body = ["frame = bytearray(frame)"]
    for frame_format, model, suffix in routines:
        width = model.checksum.state_width
        printer = printers.setdefault(width, PythonPrinter(width))
        functions += model.checksum.format_python_functions(printer, f"hash_message{suffix}", suffix)
        body = [f'"""{model.checksum.name}."""', *_format_python_computation(model, suffix)]
        functions.append(_format_python_function(f"compute_checksum{suffix}({arguments})", body))
        statements = [f"value = compute_checksum{suffix}({arguments})", *_format_store(model.layout.field, is_c=False)]
        conditions = [f"len(frame) == {frame_format.length}"] * bool(frame_format.length)
        if identifiers := _list_identifiers(frame_format):
            conditions.append(f"identifier in [{', '.join(identifiers)}]")
        fix_body += [f"if {conditions[0]}:", *indent_lines(statements)] if conditions else statements
    functions.append(_format_python_function(f"fix_frame({arguments})", [*fix_body, "return bytes(frame)"]))
    verification = f"len(frame) >= {_compute_min_length(routines)} and fix_frame({arguments}) == bytes(frame)"
    functions.append(_format_python_function(f"verify_frame({arguments})", [f"return {verification}"]))
    helpers = [printer.format_program().strip() for printer in printers.values()]
    return "\n\n\n".join(filter(None, [*helpers, *functions])) + "\n"


def format_c_program(formats: Sequence[FrameFormat]) -> str:
    """Return C99 source code that defines `compute_checksum`, `fix_frame` and `verify_frame`."""
    routines = _list_routines(formats)
    has_identifier = _uses_identifier(routines)
    parameters = "uint8_t *frame, uint64_t size" + ", uint32_t identifier" * has_identifier
    arguments = "size" + ", identifier" * has_identifier
    printers: dict[int, CPrinter] = {}
    functions = []
    fix_body = ["uint64_t value;"]
    for frame_format, model, suffix in routines:
        width = model.checksum.state_width
        printer = printers.setdefault(width, CPrinter(width))
        functions += model.checksum.format_c_functions(printer, f"hash_message{suffix}", suffix)
        body = ["(void)identifier;"] * has_identifier + _format_c_computation(model, suffix)
        definition = format_c_function(f"uint64_t compute_checksum{suffix}(const {parameters})", body)
        functions.append(f"/* {model.checksum.name} */\n{definition}")
        conditions = [f"size == {frame_format.length}" if frame_format.length else f"size >= {_get_min_length(model)}"]
        if identifiers := _list_identifiers(frame_format):
            conditions.append(f"({' || '.join(f'identifier == {identifier}' for identifier in identifiers)})")
        statements = [f"value = compute_checksum{suffix}(frame, {arguments})", *_format_store(model.layout.field, True)]
        fix_body += [f"if ({' && '.join(conditions)}) {{", *indent_lines([f"{line};" for line in statements]), "}"]
    functions.append(format_c_function(f"void fix_frame({parameters})", fix_body))
    verify_body = [
        f"if (size < {_compute_min_length(routines)}) return 0;",
        "uint8_t fixed[size];",
        "memcpy(fixed, frame, size);",
        f"fix_frame(fixed, {arguments});",
        "return memcmp(fixed, frame, size) == 0;",
    ]
    functions.append(format_c_function(f"int verify_frame(const {parameters})", verify_body))
    helpers = [printer.format_program().removeprefix("#include <stdint.h>").strip() for printer in printers.values()]
    return "\n\n".join(filter(None, ["#include <stdint.h>\n#include <string.h>", *helpers, *functions])) + "\n"


def _list_routines(formats: Sequence[FrameFormat]) -> list[_Routine]:
    pairs = [(frame_format, model) for frame_format in formats for model in frame_format.checksums]
    return [_Routine(*pair, f"_{number}" if len(pairs) > 1 else "") for number, pair in enumerate(pairs, start=1)]


def _list_identifiers(frame_format: FrameFormat) -> list[str]:
    return [hex(identifier) for identifier in sorted(frame_format.identifiers or ())]


def _uses_identifier(routines: list[_Routine]) -> bool:
    return any(routine.frame_format.frames[0].identifier is not None for routine in routines)


def _get_min_length(model: FrameChecksum) -> int:
    layout = model.layout
    fields = [layout.field, *([model.table.selector] if model.table and model.table.selector else [])]
    field_lengths = (max(-field.offset, field.offset + field.size) for field in fields)
    return max(*field_lengths, layout.stop, layout.start - min(layout.stop, 0))


def _compute_min_length(routines: list[_Routine]) -> int:
    return min((_get_min_length(routine.model) for routine in routines), default=1)


def _format_python_function(signature: str, body: Sequence[str]) -> str:
    return "\n".join([f"def {signature}:", *indent_lines(body)])


def _format_c_index(index: int) -> str:
    return f"size - {-index}" if index < 0 else str(index)


def _list_byte_masks(field: Field) -> list[tuple[int, int]]:
    """Return the index of each of the field's bytes, and the field's bits in it."""
    return list(enumerate(field.mask.to_bytes(field.size, field.byte_order), start=field.offset))


def _list_bounds(layout: Layout) -> list[tuple[int, int]]:
    """Return the start and the stop of each covered slice."""
    field = layout.field
    if layout.skips_field:
        return [(layout.start, field.offset), (field.offset + field.size, layout.stop)]
    return [(layout.start, layout.stop)]


def _needs_clearing(layout: Layout) -> bool:
    length = 1000 + max(layout.stop, 0)
    is_inside = set(layout.field.locate_bytes(length)) & set(layout.locate_bytes(length))
    return not layout.skips_field and (bool(is_inside) or (layout.field.offset < 0 < layout.stop))


def _format_store(field: Field, is_c: bool) -> list[str]:
    """Return statements, without semicolons, that store `value` in `frame`."""
    statements = []
    fill_bytes = (field.fill or 0).to_bytes(field.size, field.byte_order)
    for rank, (index, mask) in enumerate(_list_byte_masks(field)):
        target = f"frame[{_format_c_index(index) if is_c else index}]"
        power = rank if field.encoding == "little" else field.size - 1 - rank
        if field.is_text:
            expression = _format_digit(field, power, is_c)
        elif field.encoding == "swapped-nibbles":
            expression = "(value << 4 | value >> 4) & 0xff"
        else:
            shift = 8 * power - field.shift
            shifted = "value" if shift == 0 else f"(value >> {shift})" if shift > 0 else f"(value << {-shift})"
            expression = f"{shifted} & {mask:#04x}"
            if mask != 255 and field.fill is None:
                expression = f"({target} & {mask ^ 255:#04x}) | ({expression})"
            elif fill_bytes[rank]:
                expression = f"{fill_bytes[rank]:#04x} | ({expression})"
        statements.append(f"{target} = {expression}")
    return statements


def _format_digit(field: Field, power: int, is_c: bool) -> str:
    prefix = "" if is_c else "b"
    if field.encoding != "decimal":
        alphabet = "0123456789ABCDEF" if field.encoding == "upper-hex" else "0123456789abcdef"
        return f'{prefix}"{alphabet}"[value >> {4 * power} & 15]'
    if field.size == 1:
        return f'{prefix}"0123456789X"[value]'
    return f"48 + value {'/' if is_c else '//'} {10**power} % 10"


def _format_selector(selector: Field | None, format_index: Callable[[int], str]) -> str:
    if selector is None:
        return "identifier"
    return f"(frame[{format_index(selector.offset)}] >> {selector.shift}) & {(1 << selector.width) - 1}"


def _format_python_computation(model: FrameChecksum, suffix: str) -> list[str]:
    layout = model.layout
    field = layout.field
    lines = []
    source = "frame"
    if _needs_clearing(layout) or layout.padding:
        source = "data"
        lines.append("data = bytearray(frame)")
        lines += [f"data[{index}] &= {mask ^ 255:#04x}" for index, mask in _list_byte_masks(field)]
    if layout.padding:
        lines.append(f'data = (int.from_bytes(data, "big") >> {layout.padding}).to_bytes(len(data), "big")')
    parts = [
        f'bytes.fromhex("{layout.prefix.hex()}")' * bool(layout.prefix),
        f'identifier.to_bytes(4, "big")[-{layout.identifier_size}:]' * bool(layout.identifier_size),
        *(f"{source}[{start or ''}:{stop or ''}]" for start, stop in _list_bounds(layout)),
        f'bytes.fromhex("{layout.suffix.hex()}")' * bool(layout.suffix),
    ]
    value = f"hash_message{suffix}({' + '.join(filter(None, parts))})"
    if (table := model.table) is None:
        return [*lines, f"return {value}"]
    entries = ", ".join(f"{key:#x}: {offset:#x}" for key, offset in table.entries.items())
    lines.append(f"offset = {{{entries}}}.get({_format_selector(table.selector, str)}, 0)")
    return [*lines, f"return ({value} {table.operator} offset) & {(1 << model.checksum.width) - 1:#x}"]


def _format_c_computation(model: FrameChecksum, suffix: str) -> list[str]:
    layout = model.layout
    has_unsent_bytes = layout.prefix or layout.suffix or layout.identifier_size
    if _needs_clearing(layout) or layout.padding or layout.skips_field or has_unsent_bytes:
        lines = _format_c_message(layout)
        value = f"hash_message{suffix}(message, count)"
    else:
        uncovered_count = layout.start - layout.stop
        count = str(-uncovered_count) if layout.stop > 0 else f"size - {uncovered_count}"
        lines = ["(void)size;"] * (layout.stop > 0)
        value = f"hash_message{suffix}(frame{f' + {layout.start}' * bool(layout.start)}, {count})"
    if (table := model.table) is None:
        return [*lines, f"return {value};"]
    lines += ["uint64_t offset = 0;", f"switch ({_format_selector(table.selector, _format_c_index)}) {{"]
    lines += [f"case {key:#x}: offset = {offset:#x}u; break;" for key, offset in table.entries.items()]
    return [*lines, "}", f"return ({value} {table.operator} offset) & {(1 << model.checksum.width) - 1:#x}u;"]


def _format_c_message(layout: Layout) -> list[str]:
    """Return statements that assemble the covered bytes in `message`, and their number in `count`."""
    field = layout.field
    lines = ["uint8_t data[size];", "memcpy(data, frame, size);"]
    lines += [f"data[{_format_c_index(index)}] &= {mask ^ 255:#04x};" for index, mask in _list_byte_masks(field)]
    if layout.padding:
        lines.append("for (uint64_t i = size; i-- > 0;)")
        lines.append(f"    data[i] = ((i ? data[i - 1] << 8 : 0) | data[i]) >> {layout.padding};")
    extra_count = len(layout.prefix) + len(layout.suffix) + layout.identifier_size
    lines += [f"uint8_t message[size + {extra_count}];", "uint64_t count = 0;"]
    lines += [f"message[count++] = {byte:#04x};" for byte in layout.prefix]
    lines += [f"message[count++] = identifier >> {8 * index};" for index in reversed(range(layout.identifier_size))]
    for start, stop in _list_bounds(layout):
        loop = f"uint64_t i = {_format_c_index(start)}; i < {_format_c_index(stop) if stop else 'size'}; i++"
        lines.append(f"for ({loop}) message[count++] = data[i];")
    return lines + [f"message[count++] = {byte:#04x};" for byte in layout.suffix]
