import contextlib
import re

import pytest
import z3
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rulewright import bits
from rulewright.errors import InputError
from support.sygus import SMALL_TASK, SORT

BYTE_SORT = "(define-sort W () (_ BitVec 8))"
ATOM_PATTERN = r"[^\s()]+"
INNERMOST_LIST_PATTERN = r"\([^()]*\)"
TASK_ATOMS = sorted(set(re.findall(ATOM_PATTERN, SMALL_TASK)))
REPLACEMENTS = [*TASK_ATOMS, "()", "(())", SORT, "(Constant S)", "(Variable S)", "", "|hole 0|", "²"]

# The arguments of `replace_match`, after the text.
mutation_strategy = st.tuples(
    st.sampled_from([ATOM_PATTERN, INNERMOST_LIST_PATTERN]), st.integers(0, 999), st.sampled_from(REPLACEMENTS)
)


def replace_match(text, pattern, match_index, replacement):
    matches = list(re.finditer(pattern, text))
    start, end = matches[match_index % len(matches)].span()
    return text[:start] + replacement + text[end:]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(mutations=st.lists(mutation_strategy, min_size=1, max_size=2))
def test_mutated_task_gives_correct_status_or_input_error(tmp_path, mutations):
    text = SMALL_TASK
    for mutation in mutations:
        text = replace_match(text, *mutation)

    with contextlib.suppress(InputError):
        result = solve_text(tmp_path, text, seconds=0.05)
        assert result.solution.found == (result.definition is not None)
        assert not (result.solution.found and result.solution.missed_rows)


def solve_text(tmp_path, text, seconds=60):
    task_path = tmp_path / "task.sl"
    task_path.write_text(text, "utf-8")
    return bits.solve_sygus(bits.read_sygus(task_path), seconds=seconds)


def solve_specification(tmp_path, grammar, constraint, sort="W"):
    """Solve for `(f x y)` on bytes. In `grammar`, the start symbol is `S`."""
    declarations = " ".join(f"({symbol} {own_sort})" for symbol, own_sort, _ in grammar)
    rules = " ".join(f"({symbol} {own_sort} ({rule_list}))" for symbol, own_sort, rule_list in grammar)
    sections = f"({declarations}) ({rules})" if grammar else ""
    synth_fun = f"(synth-fun f ((x W) (y W)) {sort} {sections})"
    return solve_text(tmp_path, f"{BYTE_SORT}{synth_fun}(declare-var x W)(declare-var y W)(constraint {constraint})")


def is_valid(definition, constraint):
    solver = z3.Solver()
    solver.from_string(f"{BYTE_SORT}{definition}(declare-const x W)(declare-const y W)(assert (not {constraint}))")
    return solver.check() == z3.unsat


@pytest.mark.parametrize(
    ("grammar", "constraint", "body_pattern"),
    [
        pytest.param([("S", "W", "x y (bvnand S S)")], "(= (f x y) (bvxor x y))", r"(bvnand|[xy() ])+", id="bvnand"),
        pytest.param(
            [("S", "W", "x ((_ rotate_left 3) S) ((_ rotate_right 1) S)")],
            "(= (f x y) ((_ rotate_left 2) x))",
            r"(_ rotate_left 3|_ rotate_right 1|[x() ])+",
            id="rotations",
        ),
        pytest.param(
            [("S", "W", "x (bvsub #x05 S) (bvshl #x01 S)")],
            "(and (= (f #x01 #x00) #x03) (= (f #x02 #x00) #x01) (= (f #x00 #x00) #x04))",
            r"\(bvsub #x05 \(bvshl #x01 x\)\)",
            id="leaf first, conjunction of examples",
        ),
        pytest.param(
            [("S", "W", "(Variable W) (bvadd S C) (bvand S C)"), ("C", "W", "(Constant W)")],
            "(= (f x y) (bvadd (bvand x #x5a) #x33))",
            r"(\((bvadd|bvand) )+x( #x..\))+",
            id="constants",
        ),
        pytest.param(
            [("S", "W", "(bvor A B)"), ("A", "W", "x (bvshl A #x01)"), ("B", "W", "A y (bvnot B)")],
            "(= (f x y) (bvor (bvnot y) (bvmul x #x04)))",
            r"\(bvor \(bvshl \(bvshl x #x01\) #x01\) \(bvnot y\)\)",
            id="nonterminals",
        ),
        pytest.param(
            [("S", "W", "x y (ite B S S)"), ("B", "Bool", "(bvule S S)")],
            "(and (bvuge (f x y) x) (bvuge (f x y) y) (or (= (f x y) x) (= (f x y) y)))",
            r"\(ite \(bvule . .\) . .\)",
            id="implicit function",
        ),
        pytest.param(
            [("S", "W", "x y (bvadd S S) (bvand S S)")],
            "(and (= (f x y) (f y x)) (bvule (f x y) x))",
            r"\(bvand . .\)",
            id="relation",
        ),
        pytest.param(
            [("S", "W", "x #x01 (bvadd S S) (bvnot S)")],
            "(and (= (f (f x y) y) x) (distinct (f x y) x))",
            r"\(bvnot x\)",
            id="nested calls",
        ),
        pytest.param(
            [("S", "W", "x (concat N N)"), ("N", "(_ BitVec 4)", "((_ extract 3 0) S) ((_ extract 7 4) S)")],
            "(= (f x y) ((_ rotate_left 4) x))",
            r"\(concat .*",
            id="two widths",
        ),
        pytest.param(
            [("S", "W", "x (Constant W) (ite (= S S) S S)")],
            "(= (f x y) (ite (= x #x77) #x21 x))",
            ".*#x77.*",
            id="one special input",
        ),
        pytest.param([], "(= (f x y) (bvadd (bvmul x #x25) #x71))", ".*", id="default grammar"),
    ],
)
def test_definition_follows_grammar_and_satisfies_constraint(tmp_path, grammar, constraint, body_pattern):
    definition = solve_specification(tmp_path, grammar, constraint).definition
    assert re.fullmatch(rf"\(define-fun f \(\(x W\) \(y W\)\) W {body_pattern}\)", definition)
    assert is_valid(definition, constraint)


def test_predicate_is_synthesized(tmp_path):
    grammar = [("B", "Bool", "(= S S) (not B)"), ("S", "W", "x #x00 #x01 (bvand S S) (bvsub S S)")]
    constraint = "(= (f x y) (= x (bvand x (bvneg x))))"
    assert is_valid(solve_specification(tmp_path, grammar, constraint, "Bool").definition, constraint)


def test_assumption_restricts_inputs(tmp_path):
    synth_fun = "(synth-fun f ((x W)) W ((S W)) ((S W (x #x01))))"
    specification = "(declare-var v W)(assume (bvult v #x10))(constraint (= (f v) (bvand v #x0f)))"
    assert solve_text(tmp_path, BYTE_SORT + synth_fun + specification).definition.endswith(" x)")


@pytest.mark.parametrize(("constraint", "is_infeasible"), [("(= (f x y) (bvnot x))", False), ("(= (f x x) y)", True)])
def test_unsolvable_task_has_no_definition(tmp_path, constraint, is_infeasible):
    result = solve_specification(tmp_path, [("S", "W", "x (bvnand #x00 S)")], constraint)
    assert (result.definition, result.is_infeasible, result.solution.found) == (None, is_infeasible, False)
