"""A tiny course, and a function that grades one answer to it."""

from dataclasses import replace

import pytest

import grader
from grader.engine.grading import Grader
from tests.course.courses import create_assignment
from tests.support import build_upload

EXERCISES = {
    "affine": (
        "signature: affine(W, h, b)\nsizes: {m: [2, 4], d: [m + 1, 6]}\n"
        "inputs: {W: {shape: [m, d]}, h: {shape: [d]}, b: {shape: [m]}}\nreturns: {shape: [m]}",
        "def affine(W, h, b):\n    return W @ h + b\n"
        '@mistake(credit=0.25)\ndef subtracted(W, h, b):\n    """You subtract b."""\n'
        "    return W @ h - b\n"
        '@mistake()\ndef multiplied(W, h, b):\n    """You multiply."""\n    return W * h + b',
    ),
    "count": (
        "signature: count(x)\ninputs: {x: {shape: [9]}}",
        "def count(x):\n    return int((x > 0).sum())",
    ),
    "eigen": (
        "signature: eigen(H)\ninputs: {H: {shape: [3, 3], structure: symmetric}}\n"
        "returns: [{name: w, shape: [3]}, {name: V, shape: [3, 3]}]\n"
        "compare: [{value: V * w @ V.T, says: Not H.}]",
        "def eigen(H):\n    return np.linalg.eigh(H)",
    ),
    "solve": (
        "signature: solve(A, y)\nsizes: {n: [2, 9]}\nrequire: y[0] > y[1]\n"
        "inputs: {A: {shape: [n, n], condition: [2, 8]}, y: {shape: [n], range: [-2, 5]}}\n"
        "groups:\n- {name: ordinary, about: any, hidden: [{count: 3}, {count: 1, n: 9}]}\n"
        "- {name: large, about: large values, hidden: [{n: 9, y: {range: [100, 900]}}]}",
        "def solve(A, y):\n    return np.linalg.solve(A, y)",
    ),
    "Scaler": (
        "signature: Scaler(k)\ninputs: {k: {}, x: {shape: [3]}}\nsteps: [{do: apply(x)}]",
        "class Scaler:\n    def __init__(self, k):\n        self.k = k\n"
        "    def apply(self, x):\n        return self.k * x",
    ),
}


@pytest.fixture(scope="package")
def course_directory(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    create_assignment(root, EXERCISES)
    return root


@pytest.fixture(scope="package")
def assignment(course_directory):
    return grader.load("a", course_directory)


@pytest.fixture
def grade_answer(assignment, pool):
    """Return the result of exercise `name` for `code`, which starts at line 2 of the file."""

    def grade_code(name, code, assignment=assignment, **changes):
        exercise = replace(assignment.code_exercises[name], **changes)
        upload = build_upload({"a.py": f"import numpy as np\n{code}\n"})
        result = Grader(replace(assignment, exercises=[exercise]), pool).grade(upload)
        assert result.failure_cause is None, result.failure_reason
        return result.exercises[0]

    return grade_code


@pytest.fixture
def grade_affine(grade_answer):
    """Return the result for an `affine` with the given `statements`, the first at line 3."""

    def grade_statements(*statements):
        return grade_answer("affine", "\n    ".join(["def affine(W, h, b):", *statements]))

    return grade_statements
