"""Statements in the feedback that must be true of the student's code."""

import pytest

from grader.engine.grading import Grader
from grader.engine.judge import code_exercises, known_mistakes
from grader.engine.judge.checks import BrokenCheckError
from grader.engine.judge.code_exercises import CodeJudge
from grader.model.results import Status
from tests.support import build_upload


@pytest.mark.parametrize("expression", ["W + h + b", "W * h + b"])
def test_equal_exception_names_no_mistake(grade_affine, expression):
    result = grade_affine(f"return {expression}")
    assert result.mistake == ""
    assert "multiply" not in result.feedback
    assert "entry by entry" not in result.feedback


def test_constant_result_is_claimed_only_for_the_test_cases(grade_answer):
    code = "def solve(A, y):\n    return np.zeros(len(y)) if len(y) < 20 else np.linalg.solve(A, y)"
    assert "all zeros on every test case." in grade_answer("solve", code).feedback


@pytest.mark.parametrize(
    ("statement", "claim"),
    [
        ("x[1:] = 0", "only the entry at index 1 is wrong: yours is 0."),
        ("x = x * np.where(len(y) > 2, np.cos(y), 3)", "every entry is 3 times the right one."),
    ],
)
def test_entries_are_compared_on_the_input_that_is_shown(grade_answer, statement, claim):
    code = f"def solve(A, y):\n    x = np.linalg.solve(A, y)\n    {statement}\n    return x"
    assert f"On the input below, {claim}" in grade_answer("solve", code).feedback


@pytest.mark.parametrize(
    ("name", "code", "is_suggested"),
    [
        ("affine", "def Affine(A, x, c):\n    return A @ x + c", True),
        ("affine", "affine_map = lambda W, h, b: W @ h + b", True),
        ("affine", "def affine_loss(W):\n    return W.sum()", False),
        ("affine", "def affine_old(W, h, b):\n    raise NotImplementedError", False),
        ("Scaler", "def scaler(k):\n    return 2 * k", False),
    ],
)
def test_rename_is_suggested_only_for_a_possible_answer(grade_answer, name, code, is_suggested):
    assert ("rename" in grade_answer(name, code).feedback) == is_suggested


@pytest.mark.parametrize(
    ("statement", "relative_path"),
    [
        ("open(__import__('os').path.abspath('data.csv'))", "directory: 'data.csv'"),
        ("from numpy import no_such_name", "(numpy/__init__.py)"),
    ],
)
def test_exception_shows_no_path_of_the_sandbox(grade_affine, statement, relative_path):
    assert relative_path in grade_affine(statement).feedback


def raise_broken_check(*arguments):
    raise BrokenCheckError("the check is broken")


def test_check_that_breaks_on_a_mistake_only_rules_it_out(grade_affine, monkeypatch):
    monkeypatch.setattr(known_mistakes, "judge_case", raise_broken_check)
    result = grade_affine("return W @ h - b")
    assert (result.mistake, result.score) == ("", 2)


def test_failure_to_match_mistakes_gives_no_score(grade_affine, monkeypatch):
    monkeypatch.setattr(code_exercises, "find_known_mistake", lambda evaluation: 1 / 0)
    with pytest.raises(AssertionError, match="The grader failed"):
        grade_affine("return W @ h - b")


def test_check_that_breaks_in_a_revision_affects_only_its_exercise(assignment, pool, monkeypatch):
    monkeypatch.setattr(CodeJudge, "revise_verdict", raise_broken_check)
    source = "import numpy as np\nsolve = np.linalg.solve\ndef affine(W, h, b):\n    return b"
    result = Grader(assignment, pool).grade(build_upload({"a.py": source}))
    statuses = {exercise.id: exercise.status for exercise in result.exercises}
    assert (statuses["affine"], statuses["solve"]) == (Status.NOT_GRADED, Status.CORRECT)


def test_integer_that_is_off_by_one_is_not_called_rounded(grade_answer):
    result = grade_answer("count", "def count(x):\n    return int(np.sum(x > 0)) - 1")
    assert "round" not in result.feedback
    assert "every value is off by -1" in result.feedback
