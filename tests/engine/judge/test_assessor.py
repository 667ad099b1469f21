"""An exception in a diagnosis changes no status and no score."""

import pytest

from grader.engine import assessor
from grader.engine.diagnosis import code_feedback
from grader.engine.grading import Grader
from tests.support import build_sample_source, grade_to_json, index_exercises, load_compiled

# It has a slip, follow-through credit, form credit, a wrong choice and a failed statement.
SOURCE_SUFFIX = """
def design_matrix(t):
    return np.c_[t * 0 + 1, np.tanh(t), np.tanh(t - 1), np.tanh(t + 2)]
def rank_one_update(W, g, h, alpha):
    return (W - alpha * np.outer(g, h)).ravel()
q_why_rank_one = "c"
1 / 0
"""


def grade_mixed_submission(pool):
    """Return the JSON result of a new Grader, which has no cached feedback."""
    return grade_to_json(Grader(load_compiled(), pool), build_sample_source() + SOURCE_SUFFIX)


def get_verdicts(result):
    return {item["id"]: (item["status"], item["score"]) for item in result["exercises"]}


def raise_error(*args):
    raise RuntimeError("a bug in a diagnosis")


@pytest.fixture(scope="module")
def expected(pool):
    return grade_mixed_submission(pool)


@pytest.mark.parametrize(
    ("module", "function_name"),
    [
        (assessor, "explain_verdict"),
        (assessor, "build_notes"),
        (assessor, "add_fault_location"),
        (code_feedback, "diagnose_values"),
    ],
)
def test_exception_in_diagnosis_changes_no_score(
    pool, expected, monkeypatch, module, function_name
):
    monkeypatch.setattr(module, function_name, raise_error)
    actual = grade_mixed_submission(pool)
    assert actual != expected
    assert get_verdicts(actual) == get_verdicts(expected)
    assert actual["score"] == expected["score"]


def test_exception_in_general_diagnosis_keeps_the_example(pool, monkeypatch):
    monkeypatch.setattr(code_feedback, "diagnose_values", raise_error)
    result = index_exercises(grade_mixed_submission(pool))["rank_one_update"]
    assert "diagnosis" not in result
    assert "rank_one_update(W, g, h, alpha)" in result["feedback"]
