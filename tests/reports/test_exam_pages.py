"""The pages of an exam, whose versions shuffle options and whose totals await manual grading."""

import pytest

from grader.course.samples import generate_sample_source
from grader.engine.versions import VersionGrader
from grader.model.attempts import Attempt
from grader.model.grades import AssignmentGrades, Grade
from grader.model.lms import Lms
from grader.model.people import Person
from grader.reports.class_report import render_class_report
from grader.reports.exercise_analysis import analyze_exercises
from grader.reports.feedback_page import FeedbackPageRenderer
from tests.reports.accessibility import find_accessibility_violations
from tests.support import build_upload, load_compiled, load_specs

EXAM_ID = "unit-5-exam"
QUESTION_ID = "q_kind_of_point"
ANSWERS = {QUESTION_ID: "d", "why_least_squares": "It is *linear* in $c$. <img src=x>"}
CHOSEN_OPTION_TEXT = "The Hessian cannot decide"
PHONE_WIDTH = 390


@pytest.fixture(scope="module")
def exam_grades(pool):
    """The grades of two students who gave ANSWERS, one in version A and one in version B."""
    assignment = load_compiled(EXAM_ID)
    grader = VersionGrader(assignment, pool)
    grades = []
    for label in "AB":
        source = generate_sample_source(load_specs(EXAM_ID).get_version(label), ANSWERS)
        result = grader.grade(build_upload({"exam.py": source}))
        grade = Grade.from_result(assignment, result, Person(label))
        grades.append(grade._replace(attempt=Attempt(label, Lms.DIRECTORY, result, label, 1)))
    return AssignmentGrades(assignment, Lms.DIRECTORY, grades, assignment.max_score, [])


def test_one_option_is_one_cause_whatever_its_letter_in_each_version(exam_grades):
    submitted_answers = {
        result.answer
        for grade in exam_grades.grades
        for result in grade.result.exercises
        if result.id == QUESTION_ID
    }
    assert len(submitted_answers) == 2
    analyses = {analysis.exercise.id: analysis for analysis in analyze_exercises(exam_grades)}
    analysis = analyses[QUESTION_ID]
    (cause,) = analysis.causes
    (letter,) = cause.chosen_letters
    assert len(cause.answers) == 2
    assert analysis.option_counts == {letter: 2}
    assert analysis.question.options[letter] == CHOSEN_OPTION_TEXT


def test_a_student_sees_their_version_and_their_free_text_answer(exam_grades, open_page, tmp_path):
    assignment = exam_grades.assignment
    renderer = FeedbackPageRenderer(assignment, show_keys=True)
    for grade in exam_grades.grades:
        (tmp_path / "page.html").write_text(renderer.render(grade), "utf-8")
        page = open_page(tmp_path / "page.html", PHONE_WIDTH)
        card = page.locator(".card", has_text=QUESTION_ID)
        key = assignment.get_version(grade.result.version).questions[QUESTION_ID].key
        assert card.locator(".chosen").inner_text().startswith(CHOSEN_OPTION_TEXT)
        assert key.explanation in card.inner_text()
        assert "so far" in page.inner_text(".big")
    assert page.locator("h3", has_text="12. Why a larger step").count() == 1  # as in the handout
    assert page.inner_text(".written em") == "linear"
    assert page.locator("img").count() == 0
    assert "model answer" not in FeedbackPageRenderer(assignment, show_keys=False).render(grade)


def test_the_report_compares_versions_while_totals_are_incomplete(exam_grades, open_page, tmp_path):
    (tmp_path / "report.html").write_text(render_class_report(exam_grades), "utf-8")
    page = open_page(tmp_path / "report.html", PHONE_WIDTH)
    assert page.locator("#versions tbody th").all_inner_texts() == ["A", "B"]
    assert "2\nwait for marking" in page.inner_text(".figures")
    assert page.locator("#look table").count() == 0
    assert find_accessibility_violations(page) == []
