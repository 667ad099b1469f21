"""Dates that come from an LMS: a column's for its section, and a launch's for its student."""

import time

import pytest

from grader.lms.lti.dates import parse_dates
from grader.model.policy import Dates
from grader.storage.policies import load_policies
from tests.web.fake_platform import AGS_CLAIM
from tests.web.support import STAFF_PATH, STUDENT_PATH, build_source

DAY = 86400
NOW = time.time() // 1


def launch_link(platform, subject, role="Learner"):
    return platform.launch(subject, role, claims=platform.build_link_claims(1, subject))


def launch_without_dates(platform, subject):
    """Launch by a link that was made before links requested dates."""
    claims = {AGS_CLAIM: platform.build_link_claims(1, subject)[AGS_CLAIM]}
    return platform.launch(subject, claims=claims)


def get_deadline_days(service, student):
    """Return the last seconds at which `student` is on time and can submit, in days from NOW."""
    with service.offering.begin_read() as transaction:
        policy = load_policies(transaction.session, 1, [student.user_id])[student.user_id]
    return [end and (end - 1 - NOW) / DAY for end in (policy.due_at, policy.closes_at)]


def set_dates(platform, key, **days):
    platform.dates[key] = {name: NOW + DAY * count for name, count in days.items()}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2027-03-01T23:59:59.000Z", 1803945600),
        ("2027-03-01T16:59:59.999-07:00", 1803945600),
        *((value, None) for value in ("$ResourceLink.submission.endDateTime", "", None, 7, [])),
        ("2027-03-01T23:59:59", None),
        ("0001-01-01T00:00:00+01:00", None),
    ],
)
def test_a_deadline_includes_its_second_and_needs_an_offset(value, expected):
    assert parse_dates({"due_at": value}) == Dates(due_at=expected)


def test_a_student_gets_their_own_dates_and_the_section_the_general_ones(platform, service):
    set_dates(platform, 1, due_at=1, closes_at=3)
    set_dates(platform, (1, "Fir"), due_at=5, closes_at=7)
    set_dates(platform, (1, "Oak"), due_at=5, closes_at=7)  # Canvas gives staff the latest
    launch_link(platform, "Oak", "Instructor")
    platform.refresh_contexts()
    extended, ordinary = launch_link(platform, "Fir"), launch_link(platform, "Yew")
    absent = launch_without_dates(platform, "Elm")
    students = extended, ordinary, absent
    assert [get_deadline_days(service, item) for item in students] == [[5, 7], [1, 3], [1, 3]]
    assert "have their dates from your LMS: 2" in service.owner.read_text(STAFF_PATH)

    set_dates(platform, 1, due_at=4)
    platform.refresh_contexts()
    assert [get_deadline_days(service, item) for item in students] == [[5, 7], [4, 4], [4, 4]]

    service.owner.submit_form(f"{STAFF_PATH}/lms", "/1/dates")
    assert get_deadline_days(service, launch_link(platform, "Fir")) == [4, 4]


def test_a_date_that_staff_set_here_lasts_until_the_lms_changes_its_own(platform, service):
    set_dates(platform, 1, due_at=1)
    launch_link(platform, "Oak", "Instructor")
    platform.refresh_contexts()
    student = launch_without_dates(platform, "Elm")
    service.owner.submit_form(STAFF_PATH, "/sections/1/dates", due_at="2099-01-01T00:00")
    platform.refresh_contexts()
    assert get_deadline_days(service, student)[0] > 1000
    set_dates(platform, 1, due_at=2)
    platform.refresh_contexts()
    assert get_deadline_days(service, student)[0] == 2


def test_a_copied_courses_old_dates_release_nothing(platform, service):
    set_dates(platform, 1, opens_at=-200, due_at=-190, closes_at=-189)
    student = launch_link(platform, "Yew")
    platform.refresh_contexts()
    assert get_deadline_days(service, student) == [None, None]
    assert "out of 4 so far" in student.submit_source(build_source()).text


def test_the_opening_time_of_the_lms_holds_on_every_route(platform, service):
    set_dates(platform, 1, opens_at=1, due_at=2)
    launch_link(platform, "Oak", "Instructor")
    platform.refresh_contexts()
    assert platform.launch("Elm").get(f"{STUDENT_PATH}/kit.zip").status_code in (403, 404)
    set_dates(platform, (1, "Fir"), opens_at=-1)
    assert launch_link(platform, "Fir").get(f"{STUDENT_PATH}/kit.zip").status_code == 200


def test_moodle_sends_no_dates_so_those_set_here_stay(platform, service):
    platform.rules = "moodle"
    service.set_policy(closes_at="2099-01-01T00:00")
    set_dates(platform, 1, due_at=1, closes_at=3)
    student = launch_link(platform, "Yew")
    platform.refresh_contexts()
    due_days, closing_days = get_deadline_days(service, student)
    assert due_days is None
    assert closing_days > 1000
