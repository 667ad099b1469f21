"""Scores on their way to an LTI column, and what staff are told about those that do not arrive."""

import io
import threading
import time

import pytest
import requests

from grader.lms.lti.platform import PlatformStatusError
from grader.model.overrides import Override, OverrideAction
from grader.services.accounts.enrollments import move_students, remove_students
from grader.services.accounts.merging import merge_user_rows
from grader.services.edits import Edit
from grader.services.grades.overrides import apply_override, withdraw_override
from grader.services.grades.policies import set_extension, update_policy
from grader.services.lms import lti_deliveries
from tests.support import LAB
from tests.web.fake_platform import AGS_CLAIM, CANVAS_SUBMISSION, CLAIM, SETTINGS_PATH
from tests.web.support import STAFF_PATH, build_source, is_rejected, wait_until

SCORES_PATH = f"{STAFF_PATH}/lms"


def add_override(service, student, action=OverrideAction.SCORE, **fields):
    """Apply an override for the browser `student`, and return its id."""
    override = Override(action=action, user_id=student.user_id, reason="On paper", **fields)
    with service.offering.begin_write() as transaction:
        return apply_override(transaction, transaction.get_assignment(LAB), override)


def set_code_points(service, student, points):
    """Give `student` `points` for the one exercise that is not withheld."""
    return add_override(service, student, exercise_id="design_matrix", points=points)


def set_closing_time(service, closes_at):
    with service.offering.begin_write() as transaction:
        assignment = transaction.get_assignment(LAB)
        update_policy(transaction, assignment, {"closes_at": Edit(None, closes_at)})


def list_posted_points(platform):
    return [post["scoreGiven"] for post in platform.posts]


def wait_for_text(service, text):
    wait_until(lambda: text in service.owner.read_text(SCORES_PATH))


@pytest.mark.parametrize("rules", ["canvas", "moodle"])
def test_every_change_arrives_in_order_and_erases_nothing(platform, service, rules):
    platform.rules = rules
    student = platform.launch("Yew")
    platform.launch("Idle")
    for source, points in ((build_source(has_code=False), 0), (build_source(), 4)):
        student.submit_source(source)
        platform.wait_for_sync()
        assert platform.scores == {"Yew": (points, 6)}
    assert "after the assignment closes" in platform.posts[-1]["comment"]
    assert "submittedAt" in platform.posts[-1]["submission"]
    student.submit_source(b"%PDF-1.7", "report.pdf")
    set_closing_time(service, time.time() + 0.5)
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (6, 6)}
    service.restart()
    platform.wait_for_sync()
    assert list_posted_points(platform) == [0, 4, 6]
    is_new_work = [post[CANVAS_SUBMISSION]["new_submission"] for post in platform.posts]
    assert is_new_work == [True, True, False]
    assert not platform.refused_posts


def test_a_partial_score_never_replaces_a_total(platform, service):
    student = platform.launch("Yew")
    student.submit_source(build_source())
    set_closing_time(service, time.time())
    platform.wait_for_sync()
    with service.offering.begin_write() as transaction:
        edits = {"closes_at": Edit(None, time.time() + 86400)}
        set_extension(transaction, transaction.get_assignment(LAB), student.user_id, edits)
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (6, 6)}
    assert "before the assignment was reopened" in service.owner.read_text(SCORES_PATH)


def test_a_change_during_a_post_is_sent_after_it(platform, service):
    student = platform.launch("Yew")
    is_posting, may_respond = threading.Event(), threading.Event()
    platform.before_post = lambda: (is_posting.set(), may_respond.wait(5))
    set_code_points(service, student, 1)
    assert is_posting.wait(30)
    set_code_points(service, student, 2)
    may_respond.set()
    wait_until(lambda: platform.posts)
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (2, 6)}


def test_no_score_goes_to_a_shut_out_context(platform, service):
    student = platform.launch("Yew")
    service.owner.submit_form(SETTINGS_PATH, "/shut-out")
    set_code_points(service, student, 3)
    platform.wait_for_sync()
    assert platform.posts == []
    assert "is shut out: 1" in service.owner.read_text(SCORES_PATH)
    service.owner.submit_form(SETTINGS_PATH, "/admit")
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (3, 6)}


def test_no_score_goes_for_a_removed_student(platform, service):
    student = platform.launch("Yew")
    student.submit_source(build_source())
    platform.wait_for_sync()
    with service.offering.begin_write() as transaction:
        remove_students(transaction, [student.user_id])
    assert platform.launch("Yew").response.status_code == 403
    set_closing_time(service, time.time())
    platform.wait_for_sync()
    assert list_posted_points(platform) == [4]
    assert "No longer a student of this course: 1" in service.owner.read_text(SCORES_PATH)
    with service.offering.begin_write() as transaction:
        move_students(transaction, [student.user_id], None)
    platform.wait_for_sync()
    assert list_posted_points(platform) == [4, 6]


def test_a_merge_sends_the_score_of_work_from_before_the_launch(platform, service):
    listed = service.add_user("Ash Sample")
    listed.submit_source(build_source())
    launched = platform.launch("u1", claims={"email": "ash@example.edu"})
    platform.wait_for_sync()
    assert platform.posts == []
    with service.offering.begin_write() as transaction:
        merge_user_rows(transaction, launched.user_id, listed.user_id)
    platform.wait_for_sync()
    assert platform.scores == {"u1": (4, 6)}
    assert platform.launch("u1").user_id == listed.user_id


def test_a_teachers_edit_is_kept_until_staff_replace_it(platform, service):
    student = platform.launch("Yew")
    set_code_points(service, student, 1)
    platform.wait_for_sync()
    platform.scores["Yew"] = (9, 10)
    set_code_points(service, student, 2)
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (9, 10)}
    assert "Yew Sample: 90% in the LMS" in service.owner.read_text(SCORES_PATH)

    stale_form = service.owner.find_form(SCORES_PATH, "/replace")
    platform.scores["Yew"] = (8, 10)
    service.owner.submit_form(SCORES_PATH, "/replace")
    platform.wait_for_sync()
    assert is_rejected(stale_form.submit())
    assert platform.scores == {"Yew": (8, 10)}
    service.owner.submit_form(SCORES_PATH, "/replace")
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (2, 6)}


def test_an_attempt_limit_in_the_lms_blocks_no_score(platform):
    platform.has_attempts_left = False
    platform.launch("Yew").submit_source(build_source())
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (4, 6)}


def test_canvas_records_when_the_work_arrived_not_when_it_was_sent(platform, service):
    platform.is_published = False
    platform.launch("Yew").submit_source(build_source())
    wait_for_text(service, "Yew Sample: The LMS answered 422: This assignment is unpublished")
    platform.is_published = True
    wait_for_text(service, "accepted: 1")
    ((submitted_at,),) = service.query("SELECT submitted_at FROM submission")
    assert platform.submission_times == {(1, "Yew"): pytest.approx(submitted_at, abs=0.001)}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", "Reason"),
        (b"<html><body>Bad gateway</body></html>", "Reason"),
        (b'{"errors": [{"message": "No access"}]}', "No access"),
        (b'{"error": "invalid_scope", "error_description": "Not granted"}', "Not granted"),
        (b'{"errors": {"base": 1}}', "Reason"),
        (b"[]", "Reason"),
    ],
)
def test_a_refusal_is_explained_without_json_or_html(body, expected):
    response = requests.Response()
    response.status_code, response.reason, response.raw = 400, "Reason", io.BytesIO(body)
    assert str(PlatformStatusError(response)) == f"The LMS answered 400: {expected}"


def test_a_link_without_a_column_gets_one(platform, service):
    claims = {AGS_CLAIM: platform.build_endpoint(None, ("score", "lineitem"))}
    platform.launch("Oak", "Instructor", context=2, claims=claims)
    service.owner.submit_form(SETTINGS_PATH, "/admit")
    for subject in ("Yew", "Fir"):
        set_code_points(service, platform.launch(subject, context=2, claims=claims), 3)
        platform.wait_for_sync()
    assert [line_item["tag"] for line_item in platform.created_line_items] == [LAB]
    assert list_posted_points(platform) == [3, 3]


def test_scores_follow_a_links_new_line_item(platform, service):
    student = platform.launch("Yew")
    set_code_points(service, student, 1)
    platform.wait_for_sync()
    platform.launch("Oak", "Instructor", claims={AGS_CLAIM: platform.build_endpoint(2)})
    platform.wait_for_sync()
    assert platform.scores_by_line_item[2] == {"Yew": (1, 6)}
    set_code_points(service, student, 2)
    platform.wait_for_sync()
    assert platform.scores_by_line_item == {1: {"Yew": (1, 6)}, 2: {"Yew": (2, 6)}}


def test_two_links_to_one_line_item_post_once(platform, service):
    platform.launch("Yew")
    student = platform.launch("Yew", claims={f"{CLAIM}resource_link": {"id": "r2"}})
    set_code_points(service, student, 1)
    platform.wait_for_sync()
    assert list_posted_points(platform) == [1]


def test_the_failures_of_a_deleted_column_can_be_dismissed_and_retried(platform, service):
    scores = platform.scores_by_line_item.pop(1)
    set_code_points(service, platform.launch("Yew"), 1)
    wait_for_text(service, "Yew Sample: The LMS answered 404")
    assert "In need of attention: 1" in service.owner.read_text(STAFF_PATH)
    service.owner.submit_form(SCORES_PATH, "/dismiss")
    platform.wait_for_sync()
    assert "Dismissed after the LMS refused it: 1" in service.owner.read_text(SCORES_PATH)
    assert "attention" not in service.owner.read_text(STAFF_PATH)
    platform.scores_by_line_item[1] = scores
    service.owner.submit_form(SCORES_PATH, "/retry")
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (1, 6)}


def test_a_removed_column_gets_nothing_until_its_link_is_opened(platform, service):
    student = platform.launch("Yew")
    service.owner.submit_form(SCORES_PATH, "/remove")
    set_code_points(service, student, 1)
    platform.wait_for_sync()
    assert platform.posts == []
    platform.launch("Oak", "Instructor")
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (1, 6)}


def test_each_score_that_is_not_sent_says_why(platform, service):
    platform.launch("Idle")
    add_override(service, platform.launch("Yew"), points=1)
    add_override(service, platform.launch("Fir"), OverrideAction.REMOVE)
    set_code_points(service, service.add_user("Ash Sample"), 1)
    platform.wait_for_sync()
    text = service.owner.read_text(SCORES_PATH)
    assert "Nothing is handed in: 1 Idle Sample" in text
    assert "results are released: 1 Yew Sample" in text
    assert "Left out of this assignment: 1 Fir Sample" in text
    assert "links to this assignment: 1 Ash Sample" in text
    assert platform.posts == []


def test_staff_are_told_of_a_score_whose_grade_is_withdrawn(platform, service):
    override_id = set_code_points(service, platform.launch("Yew"), 1)
    platform.wait_for_sync()
    assert "accepted: 1" in service.owner.read_text(STAFF_PATH)
    with service.offering.begin_write() as transaction:
        withdraw_override(transaction, transaction.get_assignment(LAB), override_id)
    platform.wait_for_sync()
    assert "Yew Sample: 1 of 6" in service.owner.read_text(SCORES_PATH)
    assert platform.scores == {"Yew": (1, 6)}


def test_staff_see_and_change_only_their_own_sections_scores(platform, service):
    platform.admit_context(2)
    student = platform.launch("Yew")
    platform.launch("Elm", context=2)
    platform.wait_for_sync()
    outsider, assistant = (
        platform.launch("Ivy", "Instructor", context=2),
        platform.launch("Bay", "TA"),
    )
    text = outsider.read_text(SCORES_PATH)
    assert "Elm Sample" in text
    assert "Yew Sample" not in text
    column_path = service.owner.find_form(SCORES_PATH, "/remove").action.removesuffix("/remove")
    student_path = f"students/{student.user_id}"
    for action in ("remove", f"{student_path}/dismiss", f"{student_path}/replace"):
        assert outsider.post(f"{column_path}/{action}").status_code == 403
        assert assistant.post(f"{column_path}/{action}").status_code == 403
    assert outsider.post(f"{column_path}/retry").status_code == 403
    assert assistant.post(f"{column_path}/retry").status_code == 200


def test_a_failed_score_is_retried_after_a_restart(platform, service, monkeypatch):
    monkeypatch.setattr(lti_deliveries, "FIRST_RETRY_SECONDS", 1000)
    monkeypatch.setattr(lti_deliveries, "MAX_RETRY_SECONDS", 1000)
    platform.rules, platform.faults = "moodle", [503]
    set_code_points(service, platform.launch("Yew"), 4)
    wait_for_text(service, "Yew Sample: The LMS answered 503: Down for now")
    service.restart()
    wait_for_text(service, "accepted: 1")
    assert platform.scores == {"Yew": (4, 6)}


def test_a_revoked_access_token_is_replaced(platform, service):
    set_code_points(service, platform.launch("Yew"), 4)
    platform.wait_for_sync()
    platform.access_tokens.clear()
    set_code_points(service, platform.launch("Fir"), 4)
    wait_for_text(service, "accepted: 2")


def test_a_score_whose_response_was_lost_is_still_ours(platform, service):
    student = platform.launch("Yew")
    set_code_points(service, student, 1)
    platform.wait_for_sync()
    platform.rules, platform.faults = "moodle", [-504] * 100
    set_code_points(service, student, 2)
    wait_for_text(service, "answered 504")
    set_code_points(service, student, 1)
    platform.faults = []
    wait_for_text(service, "accepted: 1")
    assert platform.scores == {"Yew": (1, 6)}
    assert not platform.refused_posts
