"""The mathematics of the bundled course."""

from itertools import count

import numpy as np
import pytest

from grader.course.compile.assignment import compile_assignment, load_assignment_solutions
from grader.course.verify.in_process_grader import InProcessGrader
from tests.support import (
    ASSIGNMENTS,
    build_kit,
    build_sample_source,
    get_failed_exercises,
    load_compiled,
    load_specs,
)

SOLUTIONS = {
    exercise_id: solution
    for assignment_id in ASSIGNMENTS
    for exercise_id, solution in load_assignment_solutions(load_specs(assignment_id)).items()
}


def call_reference(exercise_id, *arguments):
    return SOLUTIONS[exercise_id].reference(*arguments)


def estimate_gradient(function, x):
    """Return the gradient of `function` at `x` by central differences."""
    steps = 1e-6 * np.eye(len(x))
    return np.array([(function(x + step) - function(x - step)) / 2e-6 for step in steps])


def assert_close(actual, expected):
    assert actual == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_references_reproduce_the_worked_example_of_the_lesson():
    t = np.arange(-2, 3)
    y = np.array([4.0, 1, 0, 1, 4])
    c = call_reference("train", t, y)
    prediction = call_reference("predict", c, t)
    left_half = [3.82603079499464, 1.40126727850283, -0.454596146994953]
    assert c == pytest.approx([4.60089025839317, 0, 3.31901601781839, -3.31901601781839], abs=1e-12)
    assert prediction == pytest.approx(left_half + left_half[1::-1], abs=1e-12)
    assert np.linalg.norm(y - prediction) == pytest.approx(0.76760607282459, abs=1e-12)
    assert np.linalg.cond(call_reference("design_matrix", t)) == pytest.approx(12.09, abs=0.005)


@pytest.mark.parametrize("seed", range(5))
def test_gradients_match_finite_differences(seed):
    draw = np.random.RandomState(seed).standard_normal
    A, c, y, t, s, h = draw((6, 4)), draw(4), draw(6), draw(6), draw(3), draw(4)
    H = A.T @ A

    def compute_token_loss(scores):
        return call_reference("next_token_loss", scores[None], np.array([0, 2]))

    def compute_quadratic(x):
        return x @ H @ x / 2 + c @ x

    expected = estimate_gradient(lambda c: np.sum((A @ c - y) ** 2), c)
    assert_close(call_reference("loss_gradient", A, c, y), expected)

    expected = estimate_gradient(
        lambda s: np.sum((c[0] + np.tanh(t[:, None] - s) @ c[1:] - y) ** 2), s
    )
    assert_close(call_reference("shift_gradient", c, s, t, y), expected)

    assert_close(call_reference("logit_gradient", y, 2), estimate_gradient(compute_token_loss, y))

    expected = estimate_gradient(lambda w: compute_token_loss(w.reshape(6, 4) @ h), A.ravel())
    update = A - call_reference("train_last_layer", A, h[None], [2], 1.0)
    assert_close(update, expected.reshape(6, 4))

    direction = h / np.linalg.norm(h)
    expected = estimate_gradient(lambda r: compute_quadratic(r * direction), np.zeros(1))
    assert_close(call_reference("directional_derivative", c, h), expected[0])

    critical_point = call_reference("critical_point", H, c)
    assert_close(estimate_gradient(compute_quadratic, critical_point), np.zeros(4))

    approximation = call_reference("quadratic_approximation", 0, c, H, h)
    assert approximation == pytest.approx(compute_quadratic(h))


@pytest.mark.parametrize("assignment_id", ASSIGNMENTS)
def test_alternative_solutions_pass_thousands_of_cases(assignment_id):
    files = load_specs(assignment_id)
    solutions = {
        exercise_id: solution._replace(mistakes=[])
        for exercise_id, solution in load_assignment_solutions(files).items()
    }
    case_count = 0
    for seed in count():
        if case_count > 2000:
            break
        assignment = compile_assignment(files, solutions, f"test {seed}")
        for exercise in assignment.code_exercises.values():
            grader = InProcessGrader(assignment, exercise)
            case_count += len(exercise.hidden_cases)
            for name, function in solutions[exercise.id].alternatives.items():
                assert grader.is_correct(function), (seed, exercise.id, name)


@pytest.mark.parametrize("assignment_id", ASSIGNMENTS)
def test_references_get_the_full_score(grade, assignment_id):
    assert not get_failed_exercises(grade(build_sample_source(assignment_id), assignment_id))


@pytest.mark.parametrize("assignment_id", ASSIGNMENTS)
def test_stub_scores_zero(grade, assignment_id):
    stub = build_kit(assignment_id)[f"{load_compiled(assignment_id).module_name}.py"]
    result = grade(stub.decode(), assignment_id)
    assert result["score"] == 0
    assert {exercise["status"] for exercise in result["exercises"]} == {"missing"}


def test_every_outcome_is_covered():
    outcomes = {outcome for name in ASSIGNMENTS for outcome in load_compiled(name).outcomes}
    assert outcomes == {f"U5-LO{number}" for number in range(1, 8)}


def test_every_function_has_alternatives_and_known_mistakes():
    for exercise_id, solution in SOLUTIONS.items():
        assert len(solution.alternatives) >= 2, exercise_id
        assert len(solution.mistakes) >= 3, exercise_id
