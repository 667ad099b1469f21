"""The small cases, and the failing input that the feedback selects from them."""

import re
import shutil

import numpy as np
import pytest

import grader
from grader.course.compile.small_cases import SmallCaseCompiler
from grader.engine.diagnosis.formatting import format_assignment
from grader.model.assignment import deserialize_assignment, serialize_assignment, strip_secrets

CORRECT_SOLVE = "def solve(A, y):\n    return np.linalg.solve(A, y)"
CLIPPING_SOLVE = "def solve(A, y):\n    return np.linalg.solve(A, y.clip(-9, 9))"


def run_example(result, code=""):
    """Return the namespace after the input in `result`'s feedback is pasted below `code`."""
    example = result.feedback.split("It fails on this input:\n")[1]
    lines = [line[4:] for line in example.splitlines() if line.startswith(" ")]
    namespace = {"np": np, "solve": lambda A, y: None}
    exec("\n".join([code, *lines]), namespace)
    return namespace


def test_small_cases_obey_the_spec_and_are_short(assignment):
    small_cases = assignment.code_exercises["solve"].small_cases
    assert {small.case.group_index for small in small_cases} == {0, 1}
    for small in small_cases:
        A, y = small.case.arguments
        low, high = [(-2, 5), (100, 900)][small.case.group_index]
        assert 2 <= np.linalg.cond(A) <= 8
        assert low <= y.min() <= y.max() <= high
        assert y[0] > y[1]
        assert np.array_equal(A, A.round(2))
        assert np.allclose(A @ small.case.reference_values[0], y)


def test_small_cases_do_not_depend_on_the_secret_seed(assignment, course_directory, tmp_path):
    copy = shutil.copytree(course_directory, tmp_path / "course")
    settings = copy / "exercises/course.yaml"
    settings.write_text(
        re.sub(r"(?m)^seed:.*", "seed: 987654321", settings.read_text("utf-8")), "utf-8"
    )
    first, second = (item.code_exercises["solve"] for item in (assignment, grader.load("a", copy)))
    assert repr(first.hidden_cases) != repr(second.hidden_cases)
    assert repr(first.small_cases) == repr(second.small_cases)


@pytest.mark.parametrize("is_kit", [False, True])
def test_large_failing_input_is_shrunk_and_still_fails(grade_answer, assignment, is_kit):
    unshrunk = grade_answer("solve", CLIPPING_SOLVE, small_cases=[])
    assert run_example(unshrunk)["A"].shape == (9, 9)
    if is_kit:
        assignment = deserialize_assignment(serialize_assignment(strip_secrets(assignment)))
    result = grade_answer("solve", CLIPPING_SOLVE, assignment)
    namespace = run_example(result, CLIPPING_SOLVE)
    A, y = namespace["A"], namespace["y"]
    assert A.shape == (2, 2)
    assert not np.allclose(A @ namespace["solve"](A, y), y)
    assert result.score == unshrunk.score


def test_input_is_kept_if_no_smaller_one_fails(grade_answer):
    code = "def solve(A, y):\n    return np.linalg.solve(A, y) * (len(y) < 9 or y[0] < 50)"
    assert run_example(grade_answer("solve", code))["A"].shape == (9, 9)


def test_input_that_fails_only_after_other_calls_is_not_selected(grade_answer):
    code = (
        "def solve(A, y, calls=[]):\n    calls.append(y)\n"
        "    return np.linalg.solve(A, y) * (len(calls) == 1 or y[0] < 50)"
    )
    assert run_example(grade_answer("solve", code))["A"].shape == (9, 9)


def test_failure_of_hidden_cases_alone_gets_a_public_input(grade_answer, assignment):
    exercise = assignment.code_exercises["solve"]
    ordinary_cases = [case for case in exercise.practice_cases if case.group_index == 0]
    result = grade_answer("solve", CLIPPING_SOLVE, practice_cases=ordinary_cases)
    y = run_example(result)["y"]
    assert any(np.array_equal(y, small.case.arguments[1]) for small in exercise.small_cases)


def test_correct_answer_draws_no_small_case(grade_answer, course_directory, monkeypatch):
    calls = []
    monkeypatch.setattr(SmallCaseCompiler, "compile", lambda self: calls.append(self) or [])
    assignment = grader.load("a", course_directory)
    assert grade_answer("solve", CORRECT_SOLVE, assignment).score == 4
    assert not calls
    grade_answer("solve", CLIPPING_SOLVE, assignment)
    assert len(calls) == 1


def test_long_vector_is_wrapped_and_stays_valid_source():
    vector = np.arange(-30, 30) / 7
    lines = format_assignment("x", vector)
    namespace = {"np": np}
    exec("\n".join(lines), namespace)
    assert max(map(len, lines)) <= 100
    assert np.array_equal(namespace["x"], vector)
