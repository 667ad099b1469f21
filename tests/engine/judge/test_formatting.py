"""Values and examples as they appear in feedback."""

from dataclasses import replace

import numpy as np

from grader.engine.diagnosis.examples import format_example
from grader.engine.diagnosis.formatting import format_assignment
from tests.support import load_compiled


def test_rows_of_a_3d_array_are_aligned():
    array = np.arange(100.0, 112).reshape(2, 2, 3)
    assert format_assignment("X", array) == [
        "X = np.array([[[100.0, 101.0, 102.0],",
        "               [103.0, 104.0, 105.0]],",
        "              [[106.0, 107.0, 108.0],",
        "               [109.0, 110.0, 111.0]]])",
    ]


def test_example_replaces_self_only_as_a_whole_name():
    exercise = load_compiled().code_exercises["design_matrix"]
    call_spec = exercise.call_spec._replace(steps=["self.self_loops(itself)"])
    lines = format_example(replace(exercise, call_spec=call_spec), exercise.practice_cases[0])
    assert "it.self_loops(itself)" in lines
