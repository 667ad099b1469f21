"""Source rules apply to all code that an answer runs, and to no other. Model-written samples."""

import pytest

from grader.course.compile.assignment import compile_assignment
from grader.course.loader import Course
from grader.engine.grading import Grader
from grader.engine.judge.definition_graph import DefinitionGraph
from grader.model.submission import Submission
from tests.course.courses import write_exercise
from tests.support import grade_to_json, index_exercises

RULES = {
    "loopless": "no-loops",
    "vectorized": "vectorised",
    "iterative": "no-recursion",
    "recursive": "recursion",
}
SPEC = """title: Total
tags: {{outcomes: [LO1]}}
points: 1
signature: {name}(x)
statement: Return the sum.
inputs: {{x: {{shape: [120]}}}}
rules: [{rule}]
groups: [{{name: all, about: any, practice: [{{x: [{ones}]}}], hidden: [{{count: 1}}]}}]
"""
LOOP = "sum([v for v in x])"
NUMPY_SUM = "x.sum()"
LOOP_HELPER = f"def h(x): return {LOOP}\n"
RECURSION = "x[0] + {}(x[1:]) if len(x) else 0"


@pytest.fixture(scope="module")
def grade_answer(pool, tmp_path_factory):
    """Grade a function `exercise_id` that returns `expression`, between `prefix` and `suffix`."""
    root = tmp_path_factory.mktemp("rules")
    for name, rule in RULES.items():
        spec = SPEC.format(name=name, rule=rule, ones="1, " * 120)
        write_exercise(root, name, spec, f"def {name}(x):\n    return x.sum()")
    grader = Grader(compile_assignment(Course(root).load_assignment("a")), pool)

    def grade_answer(exercise_id, prefix, expression, suffix=""):
        files = {
            "a.py": f"{prefix}\ndef {exercise_id}(x):\n    return {expression}\n{suffix}",
            "tools.py": f"{LOOP_HELPER}def sum(x):\n    for v in x: pass",
        }
        return index_exercises(grade_to_json(grader, files))[exercise_id]

    return grade_answer


@pytest.mark.parametrize(
    ("exercise_id", "prefix", "expression", "expected_text"),
    [
        ("loopless", "", f"{NUMPY_SUM} if len(x) else {LOOP}", "comprehension at line 3"),
        ("loopless", LOOP_HELPER + "fs = []\nfs.append(h)", "fs[0](x)", "loop at line 1"),
        (
            "loopless",
            LOOP_HELPER + f"g = h\ndef h(x): return {NUMPY_SUM}",
            "g(x)",
            "loop at line 1",
        ),
        (
            "loopless",
            LOOP_HELPER + f"if False:\n    def h(x): return {NUMPY_SUM}",
            "h(x)",
            "loop at line 1",
        ),
        ("loopless", f"exec({LOOP_HELPER!r})", "h(x)", "loop at line 3"),
        ("loopless", f"class C:\n    def h(self, x): return {LOOP}", "C().h(x)", "loop at line 2"),
        (
            "loopless",
            "from importlib import import_module as i",
            "i('tools').h(x)",
            "1 of tools.py",
        ),
        ("loopless", "from tools import h as g", "g(x)", "1 of tools.py"),
        ("loopless", f"import sys\n{LOOP_HELPER}g = h", "sys.settrace(None) or g(x)", "settrace"),
        ("vectorized", "", "sum(map(float, x))", "for each item"),
        (
            "vectorized",
            "from functools import reduce",
            "reduce(lambda a, b: a + b, x)",
            "for each item",
        ),
        ("vectorized", "", RECURSION.format("vectorized"), "for each item"),
        ("iterative", "def h(x): return iterative(x)", RECURSION.format("h"), "no recursion"),
        (
            "iterative",
            f"d = {{0: lambda x: {RECURSION.format('d[0]')}}}",
            "d[0](x)",
            "no recursion",
        ),
        ("recursive", "", NUMPY_SUM, "calls itself"),
    ],
)
def test_violation_scores_zero(grade_answer, exercise_id, prefix, expression, expected_text):
    result = grade_answer(exercise_id, prefix, expression)
    assert result["score"] == 0, result
    assert expected_text in result["feedback"]


@pytest.mark.parametrize(
    ("exercise_id", "prefix", "expression", "suffix"),
    [
        ("loopless", "", RECURSION.format("loopless"), ""),
        ("loopless", "", "sum(map(lambda v: v, x))", ""),
        ("loopless", LOOP_HELPER + f"h = lambda x: {NUMPY_SUM}", "h(x)", ""),
        ("loopless", "import tools", NUMPY_SUM, ""),
        ("loopless", LOOP_HELPER + "ZERO = h([0, 0])", f"{NUMPY_SUM} + ZERO", ""),
        (
            "loopless",
            f"class C:\n    a = lambda x: {LOOP}\n    b = lambda x: {NUMPY_SUM}",
            "C.b(x)",
            "",
        ),
        ("loopless", f"def fast(x): return {NUMPY_SUM}", LOOP, "loopless = fast"),
        ("vectorized", "", "sum(map(sum, (x[:1], x[1:])))", ""),
        ("iterative", "k = 0\nk = k + 1", f"k * {NUMPY_SUM}", ""),
        ("iterative", "def d(f): return lambda x: f(x)\nh = d(d(sum))", "h(x)", ""),
        (
            "recursive",
            f"def h(x): return {RECURSION.format('g')}\ndef g(x): return h(x)",
            "h(x)",
            "",
        ),
    ],
)
def test_compliant_answer_gets_the_full_score(
    grade_answer, exercise_id, prefix, expression, suffix
):
    result = grade_answer(exercise_id, prefix, expression, suffix)
    assert result["score"] == 1, result


def test_chain_of_helpers_is_analyzed_in_linear_time(monkeypatch):
    source = "".join(f"def f{index}(): return f{index + 1}()\n" for index in range(300))
    graph = DefinitionGraph(Submission(source, "a.py"), set())
    visited_statements = []
    find_references = DefinitionGraph._find_references

    def record_visit(graph, statement):
        visited_statements.append(statement)
        return find_references(graph, statement)

    monkeypatch.setattr(DefinitionGraph, "_find_references", record_visit)
    statements = graph.find_possible_dependencies("f0", "", 1)
    assert len(statements) == 300
    assert not graph.find_recursion(statements, must_be_certain=False)
    assert len(visited_statements) == 600
