"""Scores and feedback for answers to the bundled course."""

import re
from pathlib import Path

import pytest
import yaml

from tests.support import (
    build_sample_source,
    find_assignment_id,
    get_failed_exercises,
    index_exercises,
)

WRONG_ANSWERS = yaml.safe_load(Path(__file__).with_name("wrong_answers.yaml").read_text("utf-8"))


@pytest.fixture
def grade_answer(grade):
    """Return the result of the exercise that `code` defines, appended to a correct submission."""

    def grade_code(code, **choices):
        name = re.search(r"(?:def )?(\w+)", code)[1]
        assignment = find_assignment_id(name)
        source = f"{build_sample_source(assignment, **choices)}\n{code}\n"
        return index_exercises(grade(source, assignment))[name]

    return grade_code


def build_update_source(return_expression):
    """Return a `rank_one_update` that returns `return_expression` of the `expected` value."""
    return (
        "def rank_one_update(W, g, h, alpha):\n"
        "    expected = W - alpha * np.outer(g, h)\n"
        f"    return {return_expression}"
    )


def build_helper_submission(return_expression):
    """Return a correct submission, except that `design_matrix` returns `return_expression`."""
    return f"{build_sample_source()}\ndef design_matrix(t):\n    return {return_expression}"


@pytest.mark.parametrize("case", WRONG_ANSWERS, ids=lambda case: case["cause"])
def test_unlisted_wrong_answer_is_explained(grade_answer, case):
    result = grade_answer(case["code"])
    assert result["score"] < result["max_score"]
    assert re.search(case["says"], result["feedback"])


@pytest.mark.parametrize(
    ("return_expression", "diagnosis"),
    [
        ("expected.T", "transposed"),
        ("expected.ravel()", "right-values-wrong-shape"),
        ("-expected", "wrong-sign"),
        ("3 * expected", "wrong-factor"),
        ("expected[::-1]", "wrong-order"),
        ("expected.astype(int)", "rounded"),
        ("expected.round(2)", "rounded"),
        ("expected * np.nan", "not-finite"),
        ("W", "input-returned"),
        ("None", "nothing-returned"),
        ("str(expected)", "not-numbers"),
        ("expected + 1j", "not-numbers"),
        ("expected + 0.25", "wrong-offset"),
        ("expected.sum()", "reduced"),
    ],
)
def test_general_diagnosis(grade_answer, return_expression, diagnosis):
    result = grade_answer(build_update_source(return_expression))
    assert result.get("diagnosis") == diagnosis
    assert "mistake" not in result


def test_diagnosis_must_fit_every_failed_case(grade_answer):
    result = grade_answer(build_update_source("-expected if W.size < 7 else np.sin(expected)"))
    assert "On the input below, every entry is -1 times" in result["feedback"]
    assert "sign" not in result["feedback"]


@pytest.mark.parametrize("mutation", ["c[:] = 0", "c.dtype = np.int64"])
def test_mutated_argument_earns_form_credit(grade_answer, mutation):
    result = grade_answer(
        f"def predict(c, t):\n    values = design_matrix(t) @ c\n    {mutation}\n    return values"
    )
    assert result["score"] == 1.5
    assert result["diagnosis"] == "argument-changed"
    assert "argument `c`" in result["feedback"]


def test_wrong_parameter_count_is_diagnosed(grade_answer):
    result = grade_answer("def train(t):\n    return t")
    assert result["diagnosis"] == "parameters"
    assert "(t, y)" in result["feedback"]


def test_misspelled_function_name_is_diagnosed(grade):
    source = build_sample_source().replace("def rank_one_update", "def rankOneUpdate")
    result = index_exercises(grade(source))["rank_one_update"]
    assert result["diagnosis"] == "near-miss-name"
    assert "`rankOneUpdate`" in result["feedback"]


def test_hidden_failure_reveals_only_its_group_and_exception_type(grade_without_help):
    result = grade_without_help(
        "import numpy as np\ndef design_matrix(t):\n"
        "    if len(t) > 40:\n        raise ValueError(str(t))\n"
        "    return np.c_[t * 0 + 1, np.tanh(t), np.tanh(t - 1), np.tanh(t + 1)]"
    )
    feedback = index_exercises(result)["design_matrix"]["feedback"]
    assert "floats in no particular order" in feedback
    assert "ValueError." in feedback
    assert not re.search(r"\d\.\d", feedback)


@pytest.mark.parametrize(("passing_dtype_kind", "score"), [("i", 0), ("f", 3)])
def test_edge_cases_earn_points_only_if_ordinary_cases_pass(
    grade_answer, passing_dtype_kind, score
):
    matrix = "np.c_[t * 0 + 1, np.tanh(t), np.tanh(t - 1), np.tanh(t + 1)]"
    function = f"lambda t: {matrix} * (t.dtype.kind == '{passing_dtype_kind}')"
    # The code is in a string, so that the repair search cannot edit it.
    assert grade_answer(f'design_matrix = eval("{function}")')["score"] == score


@pytest.mark.parametrize(
    "return_expression",
    [
        "expected.tolist()",
        "tuple(map(tuple, expected))",
        "np.matrix(expected)",
        "expected + 0j",
        "expected.astype(object)",
        "expected.astype(np.float32)",
        "expected.astype(np.longdouble)",
        "np.asfortranarray(expected)",
    ],
)
def test_correct_values_are_accepted_in_any_container(grade_answer, return_expression):
    assert grade_answer(build_update_source(return_expression))["status"] == "correct"


def test_follow_through_deducts_points_only_from_the_helper(grade):
    result = grade(build_helper_submission("np.c_[t * 0 + 1, np.tanh(t[:, None] - [0, 2, -1])]"))
    assert get_failed_exercises(result) == {"design_matrix"}
    assert index_exercises(result)["train"]["diagnosis"] == "follow-through"


@pytest.mark.parametrize(
    "return_expression",
    ["np.zeros((len(t), 4))", "np.eye(len(t), 4)", "np.ones((len(t), 4))", "np.c_[t * 0 + 1, t]"],
)
def test_trivial_helper_earns_no_follow_through(grade, return_expression):
    results = index_exercises(grade(build_helper_submission(return_expression)))
    assert results["train"]["score"] == 0
    assert results["predict"]["score"] == 0


def test_singular_helper_loses_follow_through_only_where_a_system_is_solved(grade):
    results = index_exercises(grade(build_helper_submission("np.c_[t, t, t, t]")))
    assert results["predict"]["score"] == 2
    assert results["train"]["score"] == 0
    assert "no follow-through marks, because" in results["train"]["feedback"]


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("q_fixed_entries = ' C '", "correct"),
        ("q_fixed_entries = '(c)'", "correct"),
        ("q_fixed_entries = 'abcd'", "error"),
        ("q_best_learning_rate = ['D', 'b']", "correct"),
        ("q_best_learning_rate = 'b, d'", "correct"),
        ("q_best_learning_rate = {'d', 'b'}", "correct"),
        ("q_best_learning_rate = ['b']", "wrong"),
        ("q_best_learning_rate = list('abcd')", "wrong"),
        ("q_outer_shape = '3 x 7'", "correct"),
        ("q_outer_shape = (7, 3)", "wrong"),
        ("q_updated_weights = np.array([[-2, 1], [7, 1.0]])", "correct"),
        ("q_updated_weights = [[np.nan] * 2] * 2", "error"),
    ],
)
def test_question_answer_formats(grade_answer, code, status):
    assert grade_answer(code)["status"] == status


def test_wrong_option_is_explained_without_the_key(grade_answer):
    result = grade_answer("q_why_rank_one = 'c'")
    assert result["mistake"] == "chose-c"
    assert "inner product" in result["feedback"]
    assert "multiple of" not in result["feedback"]


def test_extensions_are_excluded_from_the_total(grade):
    result = grade(build_sample_source(shift_gradient=None, fit_dependent_columns=None))
    assert result["score"] == 25
    assert result["max_score"] == 25
    assert result["outcomes"]["U5-LO6"] == {"score": 12, "max_score": 12}


@pytest.mark.parametrize(
    ("helper_mistake", "diagnosis", "caused_by"),
    [("no-shift", "raises-IndexError", None), ("no-exponential", "faulty-helper", "softmax")],
)
def test_helper_is_the_cause_only_if_it_fails_ordinary_cases(
    grade_answer, helper_mistake, diagnosis, caused_by
):
    code = "def logit_gradient(scores, target):\n    return softmax(scores)[99]"
    result = grade_answer(code, softmax=helper_mistake)
    assert result["diagnosis"] == diagnosis
    assert result.get("caused_by") == caused_by
    assert ("start there" in result["feedback"]) == bool(caused_by)


def test_error_in_feedback_is_not_repeated_as_a_note(grade):
    assert grade("q_why_rank_one = a\n")["notes"] == []
