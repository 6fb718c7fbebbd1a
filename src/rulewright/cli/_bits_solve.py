"""The `rulewright bits solve` command."""

import shlex
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import click

from rulewright import bits
from rulewright.cli._options import force_option, json_option, reserve_output_path, seed_option
from rulewright.cli._output import print_result
from rulewright.cli.schemas.bits_solve import (
    serialize_checksum_solution,
    serialize_formula_solution,
    serialize_sygus_solution,
)
from rulewright.errors import InputError
from rulewright.io.files import match_suffix, reject_reserved_input, write_atomic

type _AnySolution = bits.Solution | bits.ChecksumSolution

_LANGUAGES_BY_SUFFIX = {".py": "python", ".c": "c", ".smt2": "smt"}  # The values are keys of the JSON output.
_MAX_WIDTH = 64

width_option = click.option(
    "--width", type=int, metavar="W", help="Bits per value.  [default: no wrapping, unless the rows show it]"
)
base_option = click.option("--base", type=click.Choice([2, 10, 16]), help="The base of values without 0x or 0b.")


class _Options(NamedTuple):
    """The command-line options that affect the search."""

    query_path: str | None
    width: int | None
    base: int | None
    message_encoding: Literal["hex", "text"] | None
    only: str | None
    without: str | None
    oracle: str | None
    input_count: int | None
    seconds: float
    megabytes: int
    seed: int


# An alias is evaluated lazily, whereas a field's annotation would import NumPy at start-up.
type _SygusSolution = bits.SygusSolution


class _Report(NamedTuple):
    solution: _AnySolution
    payload: dict[str, Any]  # The JSON output.
    answer_lines: list[str]
    sygus: _SygusSolution | None = None
    layout: Sequence[str] = ()  # Sentences that say how the columns were read.


@click.command()
@click.argument("examples", required=False)
@click.option("--ask", "query_path", metavar="QUESTIONS", help="Also evaluate the formula on the inputs in this file.")
@width_option
@base_option
@click.option(
    "--messages",
    "message_encoding",
    type=click.Choice(["hex", "text"]),
    help="Read the first column as messages in this encoding.",
)
@click.option("--only", metavar="OPS", help="Use only these comma-separated operations or families, or branch-free.")
@click.option("--without", metavar="OPS", help="Exclude these comma-separated operations or families.")
@click.option(
    "--oracle",
    metavar="COMMAND",
    help="Query this program for outputs: 'prog {a} {b}', or one that reads lines of inputs on stdin.",
)
@click.option(
    "--inputs",
    "input_count",
    type=click.IntRange(1, 8),
    metavar="N",
    help="The oracle's number of inputs, if there is no EXAMPLES file.",
)
@click.option("--seconds", default=10.0, show_default=True, help="The time limit.")
@click.option("--memory", "megabytes", default=1500, show_default=True, metavar="MB", help="The memory limit.")
@click.option("--out", "output_path", metavar="FILE", help="Write the formula as .py, .c or .smt2, if one is found.")
@force_option
@seed_option
@json_option
def solve(examples: str | None, output_path: str | None, force: bool, as_json: bool, **options: Any) -> None:
    """Find the formula for a table of integers, the checksum for a table of messages, or solve a SyGuS task (.sl)."""
    reserve_output_path(output_path, force, _LANGUAGES_BY_SUFFIX)
    report = _run_solver(examples, _Options(**options))
    if output_path is not None and report.solution.found:
        _write_source_file(output_path, report)

    is_reliable = report.solution.found and all(report.payload.get("sure", ()))
    is_interrupted = report.payload["interrupted"]
    # An interrupted search exits with 130 below, rather than with 1 here.
    payload = report.payload | {"layout": report.layout}
    print_result(as_json, payload, _format_report(report, output_path), is_reliable or is_interrupted)
    if is_interrupted:
        raise KeyboardInterrupt


def _run_solver(examples_path: str | None, options: _Options) -> _Report:
    if not examples_path:
        if not options.oracle:
            raise InputError("an EXAMPLES file or --oracle is required")
        return _solve_from_oracle(_create_oracle(options.oracle), options)
    if examples_path.lower().endswith(".sl"):
        return _solve_sygus_task(examples_path, options)
    table, queries, layout = bits.read_examples(
        examples_path, options.query_path, options.width, options.base, options.message_encoding
    )
    if isinstance(table, bits.Messages):
        return _solve_checksum(table, queries, options)._replace(layout=layout)
    return _solve_table(table, queries, options)._replace(layout=layout)


def _create_oracle(command: str) -> bits.CommandOracle:
    """Refuse a command that names the file which `--out` would replace."""
    oracle = bits.CommandOracle(command)
    for word in shlex.split(command):
        reject_reserved_input(word)
    return oracle


def _solve_table(table: bits.Table, queries: Any, options: _Options) -> _Report:
    """`queries` has shape (inputs, rows), or is None."""
    if options.oracle is None:
        solution = bits.solve(table, **_make_search_arguments(options))
    else:
        oracle = _create_oracle(options.oracle)
        solution = bits.solve_with_oracle(oracle, table, queries=queries, **_make_search_arguments(options))
    return _make_formula_report(solution, queries)


def _solve_from_oracle(oracle: bits.CommandOracle, options: _Options) -> _Report:
    input_count = options.input_count or oracle.input_count
    if not input_count:
        raise InputError("--inputs is required if there is no EXAMPLES file and --oracle has no {a}")
    queries, layout = _read_queries(options, input_count, options.width or _MAX_WIDTH)
    if queries is not None and options.width is None:
        queries = queries.view("int64")  # With their signs restored, they may fit a smaller width.
    search_arguments = _make_search_arguments(options)
    solution = bits.solve_with_oracle(oracle, input_count, width=options.width, queries=queries, **search_arguments)
    return _make_formula_report(solution, queries)._replace(layout=layout)


def _read_queries(options: _Options, input_count: int, width: int) -> tuple[Any, Sequence[str]]:
    """Return the unsigned queries of shape (inputs, rows), or None, and sentences that say how they were read."""
    if options.query_path is None:
        return None, ()
    return bits.read_query_file(options.query_path, input_count, width, options.base)


def _solve_checksum(table: bits.Messages, queries: Any, options: _Options) -> _Report:
    """`queries` is a list of messages, or None."""
    _reject_options("checksums", oracle=options.oracle, only=options.only, without=options.without)
    solution = bits.recover(table, seconds=options.seconds, seed=options.seed)
    answers = solution.formula(queries or [])
    doubts = solution.find_doubts(queries or [])
    lines = [f"{answer}  ? {doubts[index]}" if index in doubts else str(answer) for index, answer in enumerate(answers)]
    return _Report(solution, serialize_checksum_solution(solution, answers, doubts), lines)


def _solve_sygus_task(path: str, options: _Options) -> _Report:
    _reject_options(
        "a SyGuS task",
        oracle=options.oracle,
        width=options.width,
        messages=options.message_encoding,
        only=options.only,
        without=options.without,
    )
    task = bits.read_sygus(path)
    queries, layout = _read_queries(options, len(task.signature.parameters), task.width)
    result = bits.solve_sygus(task, seconds=options.seconds, megabytes=options.megabytes, seed=options.seed)
    if queries is None or result.definition is None:
        queries = [[]] * len(task.signature.parameters)
    answers = result.answer_queries(queries)
    answer_lines = _format_answers(result.solution.table, answers)
    return _Report(result.solution, serialize_sygus_solution(result, answers), answer_lines, result, layout)


def _make_search_arguments(options: _Options) -> dict[str, Any]:
    return {
        "seconds": options.seconds,
        "megabytes": options.megabytes,
        "seed": options.seed,
        "operations": None if options.only is None else _split_operations(options.only),
        "without": _split_operations(options.without or ""),
    }


def _split_operations(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _reject_options(input_kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} doesn't apply to {input_kind}")


def _make_formula_report(solution: bits.Solution, queries: Any) -> _Report:
    answers = solution.answer_queries([[]] * len(solution.table.input_names) if queries is None else queries)
    payload = serialize_formula_solution(solution, answers)
    return _Report(solution, payload, _format_answers(solution.table, answers))


def _format_answers(table: bits.Table, answers: bits.FormulaAnswers) -> list[str]:
    lines = bits.format_words(answers.values.tolist(), table.width, table.has_signed_outputs)
    for index, reason in answers.doubts.items():
        lines[index] += f"  ? {reason}"
    return lines


def _write_source_file(path: str, report: _Report) -> None:
    language = _LANGUAGES_BY_SUFFIX[match_suffix(path, _LANGUAGES_BY_SUFFIX)]
    if language == "smt" and report.sygus:
        write_atomic(path, f"{report.sygus.definition}\n")
    else:
        write_atomic(path, report.payload[language])


def _format_report(report: _Report, output_path: str | None) -> list[str]:
    solution, payload, answer_lines, sygus, layout = report
    heading = f"{bits.STATUS_MESSAGES[solution.status]}, in {solution.formula.width} bits:"
    details = (sygus or solution).format_details()
    footer = []
    if answer_lines:
        footer += ["Answers:", *answer_lines]
    if output_path is not None:
        footer.append(f"Wrote {output_path}" if solution.found else f"{output_path} was not written.")

    if sygus:
        # All but the response is a comment, so that a definition is valid SMT-LIB.
        comments = [f"; {line}" for line in [*layout, *details, *footer]]
        if sygus.definition is None:
            return ["infeasible" if sygus.is_infeasible else "fail", *comments]
        return [f"; {heading}", sygus.definition, *comments]
    lines = [*layout, heading, "", f"  {solution.formula}", "", *details]
    if solution.status != "none" and output_path is None:
        lines += ["", "# Python", payload["python"], "/* C */", payload["c"], "; SMT-LIB", payload["smt"]]
    return lines + footer
