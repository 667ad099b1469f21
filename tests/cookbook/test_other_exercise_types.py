"""Types of exercise that public courses use and the cookbook does not."""

import numpy as np
import pytest

import grader
from grader.engine.grading import Grader
from tests.course.courses import write_exercise
from tests.support import grade_to_json, index_exercises

SPEC_HEADER = "title: T\ntags: {outcomes: [LO1]}\npoints: 4\nstatement: S\ncredit: {slip: 0}\n"
EXERCISES = {
    "nearest": (
        "signature: nearest(x, c)\ninputs: {x: {shape: [24]}, c: {shape: [3]}}",
        "from grader.authoring import check\n"
        "def nearest(x, c):\n    return abs(x[:, None] - c).argmin(1)\n"
        "@check\ndef is_near(x, c, answer, expected):\n"
        "    assert (abs(x - c[answer]) <= abs(x - c[expected])).all()\n",
    ),
    "step": (
        "signature: step(f, y)\ninputs: {f: {function: 'lambda y: y * y'}, y: {}}\n"
        "groups: [{name: a, about: b, practice: [{f: 'lambda y: -y', y: 2}]}]",
        "def step(f, y):\n    return y + f(y) / 4\n",
    ),
    "line": (
        "signature: line(a, b)\ninputs: {a: {}, b: {}, t: {}}\nsteps: [{do: self(t)}]",
        "def line(a, b):\n    return lambda t: a + b * t\n",
    ),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    for exercise_id, (spec, solution) in EXERCISES.items():
        write_exercise(root, exercise_id, SPEC_HEADER + spec, solution)
    return root


@pytest.mark.parametrize(("offset", "expected_score"), [(0.0, 4), (0.25, 0)])
def test_check_can_index_with_integer_valued_floats(course, pool, offset, expected_score):
    source = f"def nearest(x, c):\n    return abs(x[:, None] - c).argmin(1) + {offset}\n"
    result = grade_to_json(Grader(grader.load("a", course), pool), source)
    assert index_exercises(result)["nearest"]["score"] == expected_score


def test_practice_case_can_override_a_function_input(course):
    case = grader.load("a", course).find_exercise("step").practice_cases[0]
    assert case.reference_values == [1.5]


def test_long_generated_practice_input_is_rounded(course):
    x = grader.load("a", course).find_exercise("nearest").practice_cases[0].arguments[0]
    assert np.array_equal(x, x.round(5))


def test_higher_order_function_has_a_function_stub(course, tmp_path):
    grader.release("a", tmp_path, course=course)
    assert "def line(a: float, b: float) -> Callable:" in (tmp_path / "a.py").read_text()
