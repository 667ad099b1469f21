"""The bundled exam, through the marking screen to its files and to an LMS."""

import json
from contextlib import closing

import grader
from tests.exams.support import (
    EXAM,
    FREE_TEXT_ID,
    REVIEW_ID,
    VARYING_FREE_TEXT_ID,
    build_correct_source,
)
from tests.support import ROOT
from tests.web.fake_platform import CLAIM, FakePlatform
from tests.web.support import ServiceFixture, is_rejected, parse_html

STUDENT_PATH, STAFF_PATH = f"/assignments/{EXAM}", f"/staff/assignments/{EXAM}"
MARKING_PATH = f"{STAFF_PATH}/marking"
ITEM_IDS = {FREE_TEXT_ID: ["linear", "objective"], REVIEW_ID: ["reuse", "clear"]}


def build_answers(label):
    """Return correct work for version `label`, with one of its two written answers."""
    choices = {FREE_TEXT_ID: "The predictions are $Ac$.", VARYING_FREE_TEXT_ID: None}
    return build_correct_source(label, **choices)


def grade_all_answers(service):
    for exercise_id, item_ids in ITEM_IDS.items():
        page = service.owner.get(f"{MARKING_PATH}/{exercise_id}/next")
        while parse_html(page).select_one("#marking"):
            assert not is_rejected(page)
            action = page.request.path
            page = service.owner.submit_form(page, action, items=item_ids, remark="Clear.")


def test_marks_given_in_a_served_results_directory_reach_its_files(tmp_path, pool, shared_pool):
    submissions, output_directory = tmp_path / "submissions", tmp_path / "results"
    submissions.mkdir()
    for student_id, label in (("ash", "A"), ("elm", "B")):
        (submissions / f"{student_id}.py").write_text(build_answers(label))
    grader.grade(EXAM, submissions, course=ROOT, out=output_directory)

    with closing(ServiceFixture((ROOT, output_directory, EXAM), pool)) as service:
        assert service.get_scores(EXAM) == {"ash": None, "elm": None}
        grade_all_answers(service)
        scores = service.get_scores(EXAM)
    assert scores["ash"] == scores["elm"]
    assert scores["ash"] > 22

    document = grader.grade(EXAM, submissions, course=ROOT, out=output_directory)
    assert {result["student"]: result["score"] for result in document["results"]} == scores
    assert "Clear." in (output_directory / "feedback/elm.html").read_text("utf-8")


def test_lms_gets_an_exams_total_once_it_is_closed_and_fully_graded(tmp_path, pool):
    service = ServiceFixture((ROOT, tmp_path, EXAM), pool)
    platform = FakePlatform(service)
    with closing(service), platform.listen():
        platform.register_manually()
        platform.admit_context()
        service.set_policy(EXAM)
        student = platform.launch("Ash", claims={f"{CLAIM}custom": {"assignment": EXAM}})
        ((label,),) = service.query("SELECT label FROM variant_allocation")
        student.submit_source(build_answers(label), path=STUDENT_PATH)
        service.set_policy(EXAM, close_now="1")
        platform.wait_for_sync()
        assert platform.scores == {}

        grade_all_answers(service)
        platform.wait_for_sync()
        (score,) = service.get_scores(EXAM).values()
        assert platform.scores == {"Ash": (score, 30)}

        rubric_path = f"{MARKING_PATH}/{FREE_TEXT_ID}/rubric"
        service.owner.submit_form(rubric_path, "/rubric", **{"points.objective": "1.5"})
        platform.wait_for_sync()
        assert platform.scores == {"Ash": (score + 0.5, 30)}


def test_second_key_is_typed_in_the_letters_of_a_version(tmp_path, pool):
    exercise_id = "q_kind_of_point"
    letters = grader.load(EXAM, ROOT).get_version("B").questions[exercise_id].key.original_letters
    shown = next(letter for letter in letters if letters[letter] != letter)
    with closing(ServiceFixture((ROOT, tmp_path, EXAM), pool)) as service:
        values = {"exercise": exercise_id, "answer": shown, "version": "B", "reason": "Fair."}
        service.owner.submit_form(STAFF_PATH, "/accept", **values)
        assert service.query("SELECT answer FROM override") == [(json.dumps([letters[shown]]),)]
