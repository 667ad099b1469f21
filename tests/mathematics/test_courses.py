"""Mathematical questions from spec to report: keys, checks, kits, bundles and staff's answers."""

import json
import re
import subprocess
import sys

import pytest
from bs4 import BeautifulSoup

import grader
from grader.course.loader import Course
from grader.engine.judge.questions import has_answer, judge_question
from grader.errors import SpecError
from grader.kit.build import build_kit_files
from grader.model.assignment import deserialize_assignment, serialize_assignment
from grader.model.results import ExerciseResult, Status
from grader.reports.questions import format_answer_tex
from tests.mathematics.support import ASSIGNMENT, is_accepted, judge_answer, write_course

SPECS = {
    "q_slope": {
        "question": "expression",
        "variables": {"t": [-5, 5]},
        "answer": "7 - 7 tanh(t - 1)^2",
        "wrong": [{"answer": "7 sech(t)^2", "why": "Keep the shift."}],
    },
    "q_direction": {
        "question": "array",
        "equivalence": "scale",
        "answer": ["1/3", "sqrt(2)"],
        "wrong": [{"answer": [1, 0], "why": "That belongs to the other eigenvalue."}],
    },
    "q_kernel": {"question": "array", "equivalence": "basis", "answer": "[1 0 -2; 0 1 3]"},
    "q_factors": {"question": "array", "answer": [[[1, 1], [1, -1]], [[3, 0], [0, 1]]]},
    "q_integral": {"question": "expression", "variables": ["x"], "answer": "x^2"},
}
SOLUTIONS = {
    "q_factors": """
@check
def diagonalises(answer):
    P, D = answer
    assert np.allclose(D, np.diag(np.diag(D))), "D is not diagonal."
    assert np.allclose(P @ D @ np.linalg.inv(P), [[2, 1], [1, 2]]), "P D P^-1 is not A."
""",
    "q_integral": """
@check
def differs_by_a_constant(answer, expected):
    gaps = [answer(x) - expected(x=x) for x in (-2, 0.5, 3)]
    assert np.allclose(gaps, gaps[0]), "Differentiate your answer."
""",
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return write_course(tmp_path_factory.mktemp("course"), SPECS, SOLUTIONS)


@pytest.fixture(scope="module")
def questions(course):
    """The questions as a bundle reads them."""
    return deserialize_assignment(serialize_assignment(grader.load(ASSIGNMENT, course))).questions


def load_question(root, spec, solution=None):
    write_course(root, {"q_one": spec}, solution and {"q_one": solution})
    return grader.load(ASSIGNMENT, root).questions["q_one"]


def test_wrong_answer_matches_up_to_the_equivalence(questions):
    assert judge_answer(questions["q_direction"], "(-5, 0)")[1].mistake == "wrong-answer-1"
    assert judge_answer(questions["q_slope"], "7/cosh^2 t")[1].text == "Keep the shift."


def test_check_judges_in_place_of_the_key(questions):
    factors, integral = questions["q_factors"], questions["q_integral"]
    assert is_accepted(factors, "P = [2 1; -2 1], [1 0; 0 3]")
    assert judge_answer(factors, "[1 1; 1 -1], [1 0; 0 3]")[1].text == "P D P^-1 is not A."
    assert judge_answer(factors, "[0 0; 0 0], [1 0; 0 3]")[0].score == 0
    assert is_accepted(integral, "(x - 1)(x + 1)")
    assert judge_answer(integral, "x/0")[1].text == "Differentiate your answer."


def test_check_adds_to_an_equivalence_and_its_own_bug_costs_no_marks(tmp_path):
    solution = """
@check
def is_unit(answer):
    assert np.isclose(answer @ answer, 1), "Normalise it."
    if answer[0] < 0:
        undefined_name
"""
    spec = {"question": "array", "equivalence": "scale", "answer": [0.6, 0.8]}
    question = load_question(tmp_path, spec, solution)
    assert judge_answer(question, [3, 4])[1].text == "Normalise it."
    assert not is_accepted(question, [1, 0])
    assert judge_question(question, [-0.6, -0.8]).status is Status.NOT_GRADED


def test_computed_key_is_exact_in_every_version(tmp_path):
    spec = {
        "question": "array",
        "exact": True,
        "vary": {"a": [1, 2]},
        "statement": 'Use $<<exact(a / 3)>>$ and $<<exact(f"{a}*x + {-a}", "x")>>$.',
        "answer": ["<<a / 3>>", "<<-a / np.sqrt(5)>>", "<<a>>/<<-7>>"],
    }
    write_course(tmp_path, {"q_one": spec}, versions=2)
    questions = [v.questions["q_one"] for v in grader.load(ASSIGNMENT, tmp_path).all_versions]
    first = min(questions, key=lambda question: question.key.version_parameters["a"])
    assert first.statement == r"Use $\frac{1}{3}$ and $x - 1$."
    assert is_accepted(first, "[1/3, -1/√5, -1/7]")
    expected_tex = r"\frac{1}{3} \\ -\frac{\sqrt{5}}{5} \\ -\frac{1}{7}"
    assert expected_tex in format_answer_tex(first, first.key.answer)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"question": "expression", "answer": "x"}, "needs 1 to 20 `variables`"),
        ({"question": "expression", "variables": ["x"], "answer": "1/2x"}, "ambiguous"),
        ({"question": "expression", "variables": ["x"], "answer": "x y"}, "`y` is not known"),
        ({"question": "expression", "variables": ["sin"], "answer": "1"}, "cannot name"),
        ({"question": "expression", "variables": ["x1", "x_1"], "answer": "1"}, "twice"),
        ({"question": "expression", "variables": {"x": [2, 1]}, "answer": "x"}, "smaller"),
        ({"question": "expression", "variables": ["x"], "answer": "ln(x - 900)"}, "a range"),
        ({"question": "number", "answer": 2, "equivalence": "scale"}, "needs a vector"),
        ({"question": "array", "answer": [0, 0], "equivalence": "scale"}, "nonzero"),
        ({"question": "array", "answer": "1 2; 2 4", "equivalence": "basis"}, "independent"),
        ({"question": "shape", "answer": [1, 2], "exact": True}, "`exact` goes with"),
        ({"question": "number", "answer": 1, "exact": True, "tolerance": 0.1}, "not both"),
        (
            {**SPECS["q_direction"], "wrong": [{"answer": "(1, 3√2)", "why": "No."}]},
            "equals the right one",
        ),
    ],
)
def test_invalid_spec_is_refused_at_its_line(tmp_path, spec, message):
    with pytest.raises(SpecError, match=rf"q_one\.yaml:\d+.*{re.escape(message)}"):
        load_question(tmp_path, spec)


def test_key_must_pass_its_checks(tmp_path):
    spec = SPECS["q_factors"] | {"answer": "[1 0; 0 1], [3 0; 0 1]"}
    with pytest.raises(SpecError, match="fails the check `diagonalises`"):
        load_question(tmp_path, spec, SOLUTIONS["q_factors"])


def test_verify_notes_a_tolerance_that_admits_zero(tmp_path):
    specs = {
        "q_wide": {"question": "number", "answer": 0.004, "tolerance": 0.01},
        "q_small": {"question": "number", "answer": 4e-9},
    }
    findings = grader.verify(ASSIGNMENT, course=write_course(tmp_path, specs))
    subjects = [finding.subject for finding in findings if "0 is accepted" in finding.message]
    assert subjects == [f"{ASSIGNMENT}/q_wide"]


def test_staff_alternative_matches_a_stored_answer_in_another_spelling(questions):
    question = questions["q_slope"]
    stored = judge_question(question, "sech²(t − 1)").answer
    result = ExerciseResult.create_correct(question, answer=stored)
    assert has_answer(question, result, "1 - tanh(t-1)^2")
    assert not has_answer(question, result, "1 - tanh(t)^2")


def test_self_check_reads_answers_and_holds_no_key(course, tmp_path):
    files = Course(course).load_assignment(ASSIGNMENT)
    for name, content in build_kit_files(files, grader.load(ASSIGNMENT, course)).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (public,) = tmp_path.rglob("assignment.json")
    assert not re.search("tanh|diagonalises", public.read_text())
    assert deserialize_assignment(public.read_text()).questions["q_kernel"].shape == [3]
    (tmp_path / f"{ASSIGNMENT}.py").write_text('q_slope = "1/2t"\nq_kernel = "[1 1 1]"\n')
    process = subprocess.run([sys.executable, "check.py"], cwd=tmp_path, capture_output=True)
    output = " ".join(process.stdout.decode().split())
    assert "`1/2t` is ambiguous" in output
    assert "span" not in output


def test_class_report_groups_equivalent_wrong_answers(course, tmp_path, shared_pool):
    answers = [
        ("t^2 + 1", "(1, 2)", "1 1 1"),
        ("1 + t t", "(-2, -4)", "0 2 6"),
        ("(t^4 - 1)/(t^2 - 1)", "(1/2, 1)", "1 0 -2"),
        ("t", "(1, 3)", "1 0 -2; 1 1 1"),
    ]
    (tmp_path / "work").mkdir()
    for index, (slope, direction, kernel) in enumerate(answers):
        source = f"q_slope = {slope!r}\nq_direction = {direction!r}\nq_kernel = {kernel!r}\n"
        (tmp_path / "work" / f"s{index}.py").write_text(source)
    grader.grade(ASSIGNMENT, tmp_path / "work", course=course, out=tmp_path / "out")
    results = json.loads(next((tmp_path / "out").rglob("results.json")).read_text())["results"]
    for question_id in ("q_slope", "q_direction", "q_kernel"):
        exercises = [e for result in results for e in result["exercises"] if e["id"] == question_id]
        causes = [exercise.get("behaviour") or exercise.get("diagnosis") for exercise in exercises]
        assert causes[0] == causes[1] == causes[2] != causes[3]
    report = tmp_path / "out" / "report.html"
    page = BeautifulSoup(report.read_text("utf-8"), "html.parser")
    assert "Answered t^2 + 1" in " ".join(page.text.split())
    assert page.select(".key mfrac")
    assert page.select(".key msqrt")
