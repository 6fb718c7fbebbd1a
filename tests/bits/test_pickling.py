import multiprocessing
import pickle
import zlib

from rulewright import bits
from support.bits_search import make_rows
from support.sygus import BASIC_RULES, SORT, format_task


def round_trip(value):
    return pickle.loads(pickle.dumps(value))


def test_solutions_return_from_process_pool(rng):
    tables = [bits.Table.of(make_rows(text, rng, row_count=50), 32) for text in ("a + b", "a ^ b")]
    expected_terms = [bits.solve(table).formula.term for table in tables]
    with multiprocessing.Pool(1) as pool:
        solutions = pool.map_async(bits.solve, tables).get(timeout=120)
    assert [solution.formula.term for solution in solutions] == expected_terms


def test_formula_deeper_than_recursion_limit_is_picklable():
    formula = bits.Formula.parse("a" + "+b" * 5000)
    assert round_trip(formula) == formula


def test_checksum_solution_is_picklable(rng):
    messages = [rng.bytes(length) for length in range(1, 13)]
    solution = bits.recover(bits.Messages.of([(message, zlib.crc32(message)) for message in messages]))
    assert round_trip(solution).formula([b"hello"]) == [zlib.crc32(b"hello")]


def test_sygus_task_and_solution_are_picklable(tmp_path):
    claims = [f"(= (g #x{value:04x}) #x{2 * value:04x})" for value in range(1, 9)]
    path = tmp_path / "task.sl"
    path.write_text(format_task(SORT, f"((S {SORT})) ((S {SORT} ({BASIC_RULES})))", claims))
    result = bits.solve_sygus(round_trip(bits.read_sygus(path)))
    assert round_trip(result).solution.formula(21) == 42


def test_answers_are_picklable(rng):
    answers = bits.look_up(bits.Table.of(make_rows("a & b", rng, row_count=50), 32), [[6], [3]])
    assert round_trip(answers).values.tolist() == answers.values.tolist()
