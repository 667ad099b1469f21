"""What a card shows to a student, and what it shows only to staff."""

from dataclasses import replace

from grader.model.attempts import Attempt, SubmissionSource
from grader.model.grades import AssignmentGrades, Grade
from grader.model.lms import Lms
from grader.model.people import Person
from grader.model.results import CodeExcerpt, ExerciseResult, GradingResult, Status
from grader.reports.class_report import render_class_report
from grader.reports.exercise_analysis import analyze_exercises
from grader.reports.feedback_page import FeedbackPageRenderer
from grader.reports.staff_page import StaffPageRenderer
from tests.support import build_kit, build_upload, load_compiled

MAX_PAGE_LENGTH = 100_000


def create_grade(student_id="1", **fields):
    """Return a grade that is correct but for the first exercise, whose result has `fields`."""
    assignment = load_compiled()
    results = list(map(ExerciseResult.create_correct, assignment.exercises))
    results[0] = replace(results[0], status=Status.WRONG, score=0, feedback="Not so.", **fields)
    grading_result = GradingResult(tuple(results), assignment.fingerprint, file="lab.py")
    attempt = Attempt(Lms.DIRECTORY, grading_result, student_id, 1, files_digest="key")
    grade = Grade.from_result(assignment, grading_result, Person(student_id))
    return grade._replace(attempt=attempt, attempts=(attempt,))


def create_assignment_grades(grades):
    return AssignmentGrades(load_compiled(), Lms.DIRECTORY, grades, 25, [])


def render_staff_page(grade, files):
    return StaffPageRenderer(load_compiled(), lambda _: build_upload(files)).render(grade)


def test_a_repair_is_shown_only_to_staff():
    grade = create_grade(repair="def design_matrix(t): return repaired", diagnosis="slip")
    assert "repaired" in render_staff_page(grade, {})
    assert "repaired" in render_class_report(create_assignment_grades([grade]))
    assert "repaired" not in FeedbackPageRenderer(load_compiled(), show_keys=True).render(grade)


def test_answers_join_the_most_specific_group_that_they_share():
    code = CodeExcerpt("line 1", ((1, "return a + b"),), 1)
    grades = [
        create_grade("a", behavior_digest="1", diagnosis="off"),
        create_grade("b", behavior_digest="1", diagnosis="off"),
        create_grade("c", behavior_digest="2", diagnosis="off", code=code, repair="return a - b"),
        create_grade("d", behavior_digest="3", diagnosis="off", code=code, repair="return a-b"),
        create_grade("e", behavior_digest="4", diagnosis="off"),
        create_grade("f", behavior_digest="5", diagnosis="off"),
        create_grade("g", behavior_digest="6"),
        create_grade("h"),
    ]
    causes = analyze_exercises(create_assignment_grades(grades))[0].causes
    groups = ["".join(answer.grade.person.id for answer in cause.answers) for cause in causes]
    assert sorted(groups) == ["ab", "cd", "ef", "g", "h"]


def test_every_type_of_file_is_listed():
    files = {
        "lab.py": "first = 1\r\nsecond = '\xe9'".encode("utf-8-sig"),
        "helper.py": "third = 3",
        "plot.png": b"\x89PNG\0",
        "data.csv": "1,2\n" * 10**5,
        "truncated.ipynb": '{"cells": [',
    }
    html = render_staff_page(create_grade(), files)
    for name in files:
        assert name in html
    assert "<i>first = 1</i>\n<i>second = 'é'</i>" in html
    assert "third = 3" in html
    assert '{"cells": [' in html
    assert "This is not text" in html
    assert "too long to show" in html
    assert len(html) < MAX_PAGE_LENGTH


def test_the_kits_notebook_is_listed_without_its_embedded_checker():
    html = render_staff_page(create_grade(), {"lab.py": build_kit()["fixed_hidden_layer.ipynb"]})
    assert "Cell 3" in html
    assert "def shift_gradient" in html
    assert len(html) < MAX_PAGE_LENGTH


def test_a_page_shows_that_results_are_withheld():
    renderer = FeedbackPageRenderer(load_compiled(), show_keys=False)
    html = renderer.render(create_grade(), withheld_notice="Questions wait.")
    assert "out of 25 so far" in html
    assert "Questions wait." in html
    assert "Wherever" not in html


def test_typed_answers_are_not_called_a_notebook():
    grade = create_grade()
    grade = grade._replace(result=replace(grade.result, file="answers.ipynb"))
    renderer = FeedbackPageRenderer(load_compiled(), show_keys=False)
    assert "your notebook" in renderer.render(grade)
    html = renderer.render(
        grade._replace(attempt=replace(grade.attempt, source=SubmissionSource.PAGE))
    )
    assert "answers.ipynb" not in html
    assert "your notebook" not in html
