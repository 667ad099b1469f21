"""Fault location, slip credit and the example input in feedback."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import grader
from grader.engine.grading import Grader
from grader.engine.sandbox.linux.worker import LinuxProcess
from grader.kit.selfcheck.fault_location import add_fault_locations
from grader.lms import gradescope, prairielearn
from grader.model.assignment import strip_secrets
from grader.model.exercises import PartialCredit
from tests.course.courses import create_assignment
from tests.support import build_upload, index_exercises

EXERCISES = {
    "unit": (
        "signature: unit(x)\ninputs: {x: {shape: [3]}}\nforbid: [numpy.linalg.norm]",
        "def unit(x):\n    return x / np.sqrt(x @ x)\n"
        '@mistake()\ndef backwards(x):\n    """It points back."""\n    return -unit(x)',
    ),
    "cosine": (
        "signature: cosine(x, y)\ninputs: {x: {shape: [3]}, y: {shape: [3]}}",
        "def cosine(x, y):\n    return x @ y / np.sqrt((x @ x) * (y @ y))",
    ),
    "halvings": (
        "signature: halvings(n)\ninputs: {n: {dtype: int, range: [2, 99]}}\n"
        "limits: {seconds: 0.15}\n"
        "groups: [{name: any, about: any n, practice: [{n: 8}, {n: 4}, {n: 7}]}]",
        "def halvings(n):\n    return n.bit_length() - 1",
    ),
    "Scaler": (
        "signature: Scaler(k)\ninputs: {k: {}, x: {shape: [3]}}\nsteps: [{do: apply(x)}]",
        "class Scaler:\n    def __init__(self, k):\n        self.k = k\n"
        "    def apply(self, x):\n        return self.k * x",
    ),
}
NUMPY_IMPORT = "import numpy as np\n"
CORRECT_UNIT = "def unit(x):\n    return x / np.sqrt(x @ x)\n"
UNIT_WITH_SLIP = "def unit(x):\n    size = np.sqrt(x @ x)\n    return x * size\n"
HALVINGS_TEMPLATE = """\
def halvings(n):
    count = 0
    while n {}:
        n = {}
        count += 1
    return count
"""


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    create_assignment(root, EXERCISES)
    return grader.load("a", root)


@pytest.fixture
def grade_files(assignment, pool):
    """Return the GradingResult of `files`, with `changes` applied to every exercise."""

    def grade_upload(files, assignment=assignment, **changes):
        exercises = [replace(exercise, **changes) for exercise in assignment.exercises]
        return Grader(replace(assignment, exercises=exercises), pool).grade(build_upload(files))

    return grade_upload


@pytest.fixture
def grade_answer(grade_files):
    """Return the result of exercise `name` for `code`: a source string, or a dict of files."""

    def grade_code(code, name="unit", **changes):
        files = code if isinstance(code, dict) else {"a.py": NUMPY_IMPORT + code}
        result = grade_files(files, **changes)
        assert result.failure_cause is None, result.failure_reason
        return next(exercise for exercise in result.exercises if exercise.id == name)

    return grade_code


@pytest.fixture
def requests_by_process(monkeypatch):
    """The non-empty requests that are sent to each sandboxed process."""
    requests, original_send = {}, LinuxProcess.send

    def record_and_send(self, request):
        process_requests = requests.setdefault(self, [])
        if request:
            process_requests.append(request)
        original_send(self, request)

    monkeypatch.setattr(LinuxProcess, "send", record_and_send)
    return requests


def find_repair_searches(requests_by_process):
    """Return the requests of each process in `requests_by_process` that ran a repair search."""
    return [requests for requests in requests_by_process.values() if b'"edits"' in requests[0]]


@pytest.mark.parametrize(
    ("name", "code", "line"),
    [
        ("unit", UNIT_WITH_SLIP, 4),
        ("unit", 'def unit(é):\n\t"""Two\n\tlines."""\n\té2 = é @ é; return (é /\n  é2 ** 1)', 6),
        ("unit", "def size(x):\n    return x @ x\ndef unit(x):\n    return x / size(x)", 3),
        ("unit", "POWER = 1\ndef unit(x):\n    return x / (x @ x) ** POWER", 2),
        ("unit", "unit = lambda x: x * np.sqrt(x @ x)", 2),
        ("unit", "def unit(x):\n    size = np.sqrt(x @ x)\n    return x / sise", 4),
        ("unit", "def unit(x):\n    u = x / np.sqrt(x @ x)\n    return x", 4),
        ("halvings", HALVINGS_TEMPLATE.format("> 0", "n // 2"), 4),
        ("halvings", HALVINGS_TEMPLATE.format("> 1", "n // 1"), 5),
        (
            "Scaler",
            "class Base:\n    def apply(self, x):\n        return self.k + x\n"
            "class Scaler(Base):\n    def __init__(self, k):\n        self.k = k",
            4,
        ),
    ],
)
def test_slip_is_located_and_its_repair_is_correct(grade_answer, name, code, line):
    result = grade_answer(code, name)
    assert result.score == 2
    assert result.line == line
    assert result.code.fault_line == line
    assert f"Look at line {line}" in result.feedback
    assert "50%" in result.feedback
    assert grade_answer(f"{code}\n{result.repair}\n", name).score == 4


def test_feedback_names_the_expression_but_not_the_edit(grade_answer):
    result = grade_answer("def unit(x):\n    return 1 * x / np.sqrt(x.T @ x + 1)")
    assert "x.T @ x + 1`" in result.feedback
    assert result.repair.splitlines()[-1].strip() not in result.feedback


def test_missing_import_is_repaired(grade_files):
    results = grade_files({"a.py": CORRECT_UNIT}).exercises
    (repaired,) = (result for result in results if result.repair)
    assert repaired.line == 2
    assert repaired.repair.startswith(NUMPY_IMPORT)


def test_slip_is_located_in_a_helper_module(grade_answer):
    main = "from tools import size\ndef unit(x):\n    return x / size(x)"
    result = grade_answer({"a.py": main, "tools.py": "def size(x):\n    return (x @ x) ** 2"})
    assert result.code.location == "line 2 of tools.py"
    assert result.code.location in result.feedback


def test_slip_is_located_in_a_notebook_cell(grade_answer):
    cells = [{"cell_type": "code", "source": source} for source in (NUMPY_IMPORT, UNIT_WITH_SLIP)]
    result = grade_answer({"a.ipynb": json.dumps({"cells": cells, "nbformat": 4})})
    assert result.line == 3
    assert result.code.location == "cell 2, line 3"
    assert result.code.location in result.feedback


def test_two_slips_earn_the_slip_fraction_squared(grade_answer):
    code = "def unit(x):\n    size = np.sqrt(x @ x) - 3\n    return x / sise"
    result = grade_answer(code)
    assert result.score == 1
    assert "two slips" in result.feedback
    assert grade_answer(f"{code}\n{result.repair}").score == 4


def test_infinite_edits_are_interrupted_within_one_process(grade_answer, requests_by_process):
    """The edits include loops that catch every exception, and lists that double in length."""
    result = grade_answer(
        "def halvings(n):\n    seen = []\n    while n > 1:\n        try:\n            n //= 2\n"
        "            seen += [n]\n        except:\n            pass\n    return len(seen) + 1",
        "halvings",
    )
    assert result.line == 10
    assert len(find_repair_searches(requests_by_process)) == 1


def test_edits_never_iterate_over_numpy_indexers(grade_answer, requests_by_process):
    result = grade_answer("def unit(x):\n    return np.tanh(np.r_[x[0], 7 * x[1:] ** 3])")
    assert result.line == 0
    assert len(find_repair_searches(requests_by_process)) == 1


def test_search_continues_after_an_edit_crashes(grade_answer):
    code = (
        "import os\ndef unit(x):\n    if False:\n        os._exit(0)\n    return x * np.sqrt(x @ x)"
    )
    assert grade_answer(code).line == 6


def test_repair_never_calls_a_forbidden_function(grade_answer, assignment):
    code = "def unit(x):\n    return x / np.sum(x)"
    result = grade_answer(code)
    assert result.score == 0
    assert result.repair == ""
    unrestricted = assignment.code_exercises["unit"].call_spec._replace(forbidden=())
    assert "norm" in grade_answer(code, call_spec=unrestricted).repair


def test_code_that_passes_only_during_the_search_earns_nothing(grade_answer):
    expression = "x / np.sqrt(x @ x) if '__turn__' in globals() and k != 1 else x + 5"
    result = grade_answer(f'def unit(x):\n    k = 1\n    return eval("{expression}")')
    assert result.score == 0
    assert result.line == 0
    assert result.repair == ""


@pytest.mark.parametrize("body", ["return x", "return np.zeros(3)", "y = x\n    return y"])
def test_trivial_answer_earns_nothing(grade_answer, body):
    assert grade_answer(f"def unit(x):\n    {body}").score == 0


@pytest.mark.parametrize("guesses", ["[-u, u]", "u, x", "np.array([u, -u])"])
def test_multiple_guesses_earn_nothing(grade_answer, guesses):
    code = f"def unit(x):\n    u = x / np.sqrt(x @ x)\n    return {guesses}"
    assert grade_answer(code).score == 0


def test_extra_return_value_of_another_shape_is_a_slip(grade_answer):
    assert grade_answer("def unit(x):\n    return x / np.sqrt(x @ x), x @ x").score == 2


def test_search_gets_no_expected_value_and_hidden_inputs_only_last(
    grade_answer, assignment, requests_by_process
):
    assert grade_answer(UNIT_WITH_SLIP).line == 4
    exercise = assignment.code_exercises["unit"]
    sent_bytes = b"".join(b"".join(requests) for requests in requests_by_process.values())
    for case in exercise.cases:
        assert case.arguments[0].tobytes() in sent_bytes
        assert case.reference_values[0].tobytes() not in sent_bytes
    (search_requests,) = find_repair_searches(requests_by_process)
    hidden_input = exercise.hidden_cases[0].arguments[0].tobytes()
    assert hidden_input in search_requests[-1]
    assert hidden_input not in b"".join(search_requests[:-1])


def test_search_runs_only_for_wrong_answers_and_is_cached(assignment, pool, requests_by_process):
    shared_grader = Grader(assignment, pool)

    def get_process_count_and_line(code):
        requests_by_process.clear()
        result = shared_grader.grade(build_upload({"a.py": NUMPY_IMPORT + code}))
        return len(requests_by_process), max(exercise.line for exercise in result.exercises)

    same_slip = f"NAME = 'another'\n{UNIT_WITH_SLIP}".replace("size\n", "size  # scaled\n")
    assert get_process_count_and_line(CORRECT_UNIT) == (1, 0)
    process_count, line = get_process_count_and_line(UNIT_WITH_SLIP)
    assert line == 4
    assert get_process_count_and_line(same_slip) == (process_count - 1, 5)


def test_repair_is_never_shown_to_students(grade_files, assignment):
    files = {"a.py": NUMPY_IMPORT + UNIT_WITH_SLIP}
    result = grade_files(files)
    assert any("x / size" in exercise.repair for exercise in result.exercises)
    self_check = grade_files(files, strip_secrets(assignment))
    assert any("pass the practice cases" in exercise.feedback for exercise in self_check.exercises)
    assert "x / size" not in str(self_check)
    lms_outputs = [
        gradescope.serialize_results(assignment, result),
        prairielearn.serialize_results(assignment, result, True),
    ]
    assert "x * size" in str(lms_outputs)
    assert "x / size" not in str(lms_outputs)


def test_slip_credit_is_given_without_a_location_when_help_is_disabled(grade_answer):
    result = grade_answer(UNIT_WITH_SLIP, is_help_enabled=False)
    assert result.score == 2
    assert result.line == 0
    assert not re.search("[Ll]ine|x = ", result.feedback)


def test_partial_credit_is_configurable(grade_answer):
    wrong_shape = "def unit(x):\n    return (x / np.sqrt(x @ x))[:, None]"
    no_credit = PartialCredit(0, 0)
    assert grade_answer(wrong_shape).score == 3
    assert grade_answer(wrong_shape, partial_credit=no_credit).score == 0
    slip_result = grade_answer(UNIT_WITH_SLIP, partial_credit=no_credit)
    assert slip_result.score == 0
    assert slip_result.line == 4


def test_slip_is_located_in_a_running_notebook(grade_files, assignment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kit_assignment = strip_secrets(assignment)
    files = {"a.py": NUMPY_IMPORT + UNIT_WITH_SLIP}
    unlocated = grade_files(files, kit_assignment, is_help_enabled=False)
    earlier_attempt = CORRECT_UNIT.replace("/", "-")
    cells = [NUMPY_IMPORT, earlier_attempt, "while True: pass", UNIT_WITH_SLIP, "selfcheck()"]
    located = add_fault_locations(unlocated, kit_assignment, cells, {})
    feedback = "".join(result.feedback for result in located.exercises)
    assert "Look at line 3 of the cell that defines unit" in feedback


def test_exception_in_a_correct_helper_is_attributed_to_the_caller(grade_answer):
    code = f"{CORRECT_UNIT}def cosine(x, y):\n    return unit(np.outer(x, y)[:2])"
    result = grade_answer(code, "cosine")
    assert result.code.fault_line == 5
    assert "Line 5 raised ValueError" in result.feedback
    assert "inside `unit`" in result.feedback


def test_exception_in_an_incorrect_helper_is_attributed_to_the_helper(grade_answer):
    code = "def unit(x):\n    return x.norm\ndef cosine(x, y):\n    return unit(x) @ unit(y)"
    result = grade_answer(code, "cosine")
    assert result.code.fault_line == 3
    assert "Line 3 raised AttributeError" in result.feedback


@pytest.mark.parametrize("statement", ["while True: pass", "__import__('os')._exit(0)"])
def test_example_is_the_case_that_terminated_the_process(grade_answer, statement):
    code = f"def halvings(n):\n    if n == 7:\n        {statement}\n    return n.bit_length() - 1"
    assert "    n = 7\n" in grade_answer(code, "halvings").feedback


def test_example_is_executable_and_reproduces_the_actual_value(grade_answer):
    example = grade_answer(UNIT_WITH_SLIP).feedback.split("input:\n")[1]
    code_lines = [line[4:] for line in example.splitlines() if line.startswith(" ")]
    *assignments, call, actual_comment, _ = code_lines
    namespace = {}
    exec("\n".join([NUMPY_IMPORT, UNIT_WITH_SLIP, *assignments]), namespace)
    assert np.allclose(eval(call, namespace), eval(actual_comment.partition(":")[2]), 1e-3)


@pytest.mark.parametrize(
    "expression",
    ["x" + " + x" * 400, f"x * {10**400} // {10**400}"],
    ids=["deep nesting", "huge literal"],
)
def test_code_that_cannot_be_edited_is_still_graded(grade_answer, expression):
    assert grade_answer(f"def unit(x):\n    return {expression}").score == 0


def test_agreement_on_extreme_cases_does_not_match_a_known_mistake(grade):
    code = "def softmax(s):\n    e = np.exp(s / np.max(s))\n    return e / e.sum()"
    assert "mistake" not in index_exercises(grade(NUMPY_IMPORT + code, "next-token"))["softmax"]
