"""The roster that an LMS lists: whom it adds, and when it removes someone."""

import pytest

from tests.web.fake_platform import CLAIM, MEMBERSHIP, ROSTER_SCOPE, SETTINGS_PATH
from tests.web.support import build_source, is_rejected
from tests.web.test_lti_launches import list_roles
from tests.web.test_lti_scores import set_code_points

STUDENTS = ["Ash", "Bay", "Elm", "Fir", "Yew"]


@pytest.fixture
def roster(platform):
    """The roles by subject in context 1, which the service has read. It has three pages."""
    platform.page_size = 2
    platform.rosters[1] = {"Oak": "Instructor", **dict.fromkeys(STUDENTS, "Learner")}
    platform.launch("Oak", "Instructor")
    platform.refresh_contexts()
    return platform.rosters[1]


def list_students(service):
    rows = service.query(
        "SELECT name FROM user JOIN enrollment ON user_id = user.id "
        "WHERE role = 'student' AND removed_at IS NULL ORDER BY name"
    )
    return [name.split()[0] for (name,) in rows]


def test_a_listed_student_gets_a_score_before_their_first_launch(platform, service, roster):
    assert list_students(service) == STUDENTS
    student = service.reconnect(service.owner)
    ((student.user_id,),) = service.query("SELECT id FROM user WHERE name = 'Yew Sample'")
    set_code_points(service, student, 3)
    platform.wait_for_sync()
    assert platform.scores == {"Yew": (3, 6)}
    assert platform.launch("Yew").user_id == student.user_id


def test_a_student_who_leaves_is_removed_and_returns_with_their_work(platform, service, roster):
    student = platform.launch("Yew")
    student.submit_source(build_source())
    del roster["Yew"]
    platform.refresh_contexts()
    assert list_students(service) == STUDENTS[:-1]
    assert student.get("/").status_code == 401
    roster["Yew"] = "Learner"
    platform.refresh_contexts()
    platform.wait_for_sync()
    assert list_roles(service, student.user_id) == [("student", "Linear algebra")]
    assert platform.scores == {"Yew": (4, 6)}


def test_an_incomplete_listing_removes_nobody(platform, service, roster):
    page = {"members": [{"user_id": "Ash", "roles": ["Learner"]}]}
    other_origin = platform.url.replace("localhost", "127.0.0.1")
    last_pages = {
        "answered 500": ("<html>Down</html>", 500),
        "truncated": '{"members": [{"user_id": "Fir"',
        "`members`": {"id": "no list"},
        "`user_id`": {"members": [{"roles": ["Learner"]}]},
        "do not end": (page, {"Link": f'<{platform.url}/members/1?page=2>; rel="next"'}),
        "another host": (page, {"Link": f'<{other_origin}/members/1?page=4>; rel="Next"'}),
    }
    for expected_error, last_page in last_pages.items():
        platform.before_roster_page = {3: last_page}.get
        platform.refresh_contexts()
        assert list_students(service) == STUDENTS, expected_error
        assert expected_error in service.owner.read_text(SETTINGS_PATH)
    platform.access_tokens.clear()
    platform.refused_scopes.add(ROSTER_SCOPE)
    platform.refresh_contexts()  # which finds the cached token revoked
    platform.refresh_contexts()
    assert "Scope not granted" in service.owner.read_text(SETTINGS_PATH)
    assert list_students(service) == STUDENTS


def test_a_departure_between_two_pages_removes_nobody_else(platform, service, roster):
    def remove_after_first_page(page_number):
        if page_number == 2:
            roster.pop("Ash", None)  # so Bay moves to the page that has been read

    platform.before_roster_page = remove_after_first_page
    platform.refresh_contexts()
    assert "Bay" in list_students(service)
    platform.refresh_contexts()
    assert list_students(service) == STUDENTS[1:]


def test_a_launch_during_the_listing_is_kept(platform, service, roster):
    def launch_newcomer(_page_number):
        platform.before_roster_page = lambda _: None
        platform.launch("Ivy")

    platform.before_roster_page = launch_newcomer
    platform.refresh_contexts()
    assert "Ivy" in list_students(service)


def test_many_departures_wait_for_the_owner(platform, service, roster):
    for subject in STUDENTS[1:]:
        del roster[subject]
    platform.refresh_contexts()
    assert list_students(service) == STUDENTS
    stale_form = service.owner.find_form(SETTINGS_PATH, "/departures")
    del roster["Ash"]
    platform.refresh_contexts()
    assert is_rejected(stale_form.submit())
    assert "no longer lists: 5" in service.owner.read_text(SETTINGS_PATH)
    service.owner.submit_form(SETTINGS_PATH, "/departures")
    assert list_students(service) == []


def test_a_roster_without_students_removes_nobody(platform, service):
    platform.rosters[1] = {"Oak": "Instructor"}
    platform.launch("Yew")
    platform.refresh_contexts()
    assert list_students(service) == ["Yew"]


def test_a_roster_undoes_no_removal_by_staff_and_spares_the_unlisted(platform, service, roster):
    removed = platform.launch("Yew")
    service.owner.post(f"/staff/people/{removed.user_id}/remove")
    test_user_role = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"
    platform.launch("Preview", claims={f"{CLAIM}roles": [MEMBERSHIP + "Learner", test_user_role]})
    administrator = platform.launch("Admin", "Administrator")
    platform.refresh_contexts()
    assert list_students(service) == [*STUDENTS[:-1], "Preview"]
    assert administrator.get("/staff").status_code == 200


def test_a_launch_decides_a_teachers_role_and_the_roster_ends_it(platform, service, roster):
    platform.rules, roster["Ivy"] = "moodle", "TA"
    platform.refresh_contexts()
    assistant = platform.launch("Ivy", "TA")
    platform.refresh_contexts()
    assert list_roles(service, assistant.user_id) == [("ta", "Linear algebra")]
    del roster["Ivy"]
    platform.refresh_contexts()
    assert assistant.get("/staff").status_code == 401


def test_a_student_who_changes_section_is_offered_for_a_merge(platform, service, roster):
    student = platform.launch("Yew")
    student.submit_source(build_source())
    platform.wait_for_sync()
    platform.rosters[2] = {"Oak": "Instructor", "Yew": roster.pop("Yew")}
    platform.admit_context(2)
    platform.launch("Oak", "Instructor", context=2)
    platform.refresh_contexts()
    moved = platform.launch("Yew", context=2)
    merge_path = f"/staff/people/{moved.user_id}/merge/{student.user_id}"
    assert merge_path in service.owner.get("/staff/people").text
    service.owner.submit_form(merge_path, merge_path)
    platform.refresh_contexts()
    platform.wait_for_sync()
    assert list_roles(service, student.user_id) == [("student", "Linear algebra (2)")]
    assert platform.scores_by_line_item[2] == {"Yew": (4, 6)}
