"""The forms for dates, attempts and extensions."""

from datetime import datetime, timezone

import pytest

import grader
from grader.model.people import Role
from grader.services.grades.records import load_record
from tests.services.ready_attempts import add_attempt
from tests.support import LAB
from tests.web.support import STAFF_PATH, extract_text, is_rejected, parse_html


def get_policy(service, student):
    with service.offering.begin_read() as transaction:
        return load_record(transaction, transaction.get_assignment(LAB), student.user_id).policy


def get_timestamp(*fields):
    return datetime(*fields, tzinfo=timezone.utc).timestamp()


def is_closed(service, student):
    return get_policy(service, student).has_closed(service.offering.clock())


def find_extension_form(staff, student):
    return staff.find_form(f"{STAFF_PATH}/students/{student.user_id}", "/extension")


@pytest.fixture
def ash(service):
    return service.add_user("Ash Sample", section_name="A")


def test_invalid_settings_are_refused_and_kept_in_the_form(service, ash):
    policy = get_policy(service, ash)
    for values, message in (
        ({"closes_at": "2019-01-01T00:00"}, "close before it opens"),
        ({"closes_at": "2099-03-01"}, "not a date and a time"),
        ({"closes_at": "2027-03-28T02:30", "time_zone": "Europe/Paris"}, "clocks change"),
        ({"closes_at": "2027-10-31T02:30", "time_zone": "Europe/Paris"}, "clocks change"),
        ({"time_zone": "Europe/Atlantis"}, "no time zone"),
        ({"max_attempts": "1.5"}, "whole number"),
        ({"max_attempts": "0"}, "from 1 to 500"),
    ):
        response = service.set_policy(**values)
        assert message in extract_text(response)
        assert (
            values.items() <= service.owner.find_form(response, "/policy").values.to_dict().items()
        )
    assert get_policy(service, ash) == policy


def test_a_deadline_includes_its_last_minute_in_the_course_time_zone(service, ash):
    service.set_policy(closes_at="2099-01-15T23:59", time_zone="Europe/Paris")
    assert get_policy(service, ash).closes_at == get_timestamp(2099, 1, 15, 23)
    form = service.owner.find_form(STAFF_PATH, "/policy")
    assert form.values["closes_at"] == "2099-01-15T23:59"
    assert "Nothing was changed" in extract_text(form.submit())


def test_a_new_time_zone_does_not_reopen(service, ash):
    service.set_policy(close_now="")
    policy = get_policy(service, ash)
    response = service.set_policy(time_zone="America/Los_Angeles")
    assert "now shown in America/Los_Angeles" in extract_text(response)
    assert get_policy(service, ash) == policy


def test_settings_survive_a_restart_and_leave_the_fingerprint_alone(service, ash):
    service.set_policy(max_attempts="3", attempt_selection="best", show_keys="y", close_now="")
    policy = get_policy(service, ash)
    service.restart()
    assert get_policy(service, ash) == policy
    assert (policy.max_attempts, policy.show_keys) == (3, True)
    fingerprint = grader.load(LAB, service.paths.course_directory).fingerprint
    assert service.query("SELECT fingerprint FROM assignment") == [(fingerprint,)]


def test_an_older_page_saves_its_edit_and_does_not_reopen(service, ash):
    older_form = service.add_user("Iris Sample", Role.INSTRUCTOR).find_form(STAFF_PATH, "/policy")
    service.set_policy(close_now="", show_keys="y")
    assert not is_rejected(older_form.submit(max_attempts="2"))
    assert is_closed(service, ash)
    assert get_policy(service, ash).show_keys
    assert get_policy(service, ash).max_attempts == 2


def test_a_conflict_keeps_what_was_typed_and_a_second_save_replaces(service, ash):
    iris = service.add_user("Iris Sample", Role.INSTRUCTOR)
    older_form = iris.find_form(STAFF_PATH, "/policy")
    service.set_policy(close_now="")
    response = older_form.submit(closes_at="2099-01-01T10:00", max_attempts="2")
    assert parse_html(response).select_one(".conflict")
    assert is_closed(service, ash)
    iris.find_form(response, "/policy").submit()
    assert get_policy(service, ash).closes_at == get_timestamp(2099, 1, 1, 10, 1)
    assert get_policy(service, ash).max_attempts == 2


def test_open_now_on_an_older_page_does_not_undo_a_closing(unopened_service):
    service = unopened_service
    ash = service.add_user("Ash Sample")
    older_form = service.owner.find_form(STAFF_PATH, "/policy")
    service.set_policy(close_now="")
    response = older_form.submit(open_now="")
    assert is_rejected(response)
    assert is_closed(service, ash)
    service.owner.find_form(response, "/policy").submit(open_now="")
    assert not is_closed(service, ash)


def test_close_now_on_an_older_page_keeps_the_earlier_closing(service, ash):
    older_form = service.owner.find_form(STAFF_PATH, "/policy")
    service.set_policy(closes_at="2021-01-01T00:00")
    older_form.submit(close_now="")
    assert get_policy(service, ash).closes_at == get_timestamp(2021, 1, 1, 0, 1)


def test_counting_the_best_attempt_is_logged(service, ash):
    add_attempt(service.offering, ash.user_id)
    add_attempt(service.offering, ash.user_id, ["design_matrix"])
    service.set_policy(attempt_selection="best")
    statement = "SELECT old_score, new_score, author FROM grade_change WHERE cause = 'policy'"
    assert service.query(statement) == [(2, 6, "Owner Sample")]


def test_a_section_instructor_sets_only_their_section_dates(service, ash):
    elm = service.add_user("Elm Sample", section_name="B")
    iris = service.add_user("Iris Sample", Role.INSTRUCTOR, "A")
    iris.submit_form(STAFF_PATH, "/dates", close_now="")
    assert iris.post(f"{STAFF_PATH}/policy", close_now="").status_code == 403
    assert iris.post(f"{STAFF_PATH}/sections/2/dates", close_now="").status_code == 403
    assert is_closed(service, ash)
    assert not is_closed(service, elm)
    iris.submit_form(STAFF_PATH, "/dates", open_now="")
    assert not is_closed(service, ash)


def test_an_extension_never_shortens(service, ash):
    service.set_policy(closes_at="2098-01-01T00:00")
    response = find_extension_form(service.owner, ash).submit(closes_at="2097-01-01T00:00")
    assert "has to end after" in extract_text(response)
    find_extension_form(service.owner, ash).submit(closes_at="2098-06-01T00:00")
    assert get_policy(service, ash).closes_at == get_timestamp(2098, 6, 1, 0, 1)
    service.set_policy(closes_at="2099-01-01T00:00")
    assert get_policy(service, ash).closes_at == get_timestamp(2099, 1, 1, 0, 1)
    service.set_policy(closes_at="")
    assert get_policy(service, ash).closes_at is None


def test_an_extension_that_changes_nothing_is_not_saved(service, ash):
    for values, message in (
        ({}, "Nothing was changed"),
        ({"closes_at": "2099-01-01T00:00"}, "no closing time"),
        ({"extra_attempts": "2"}, "not limited"),
    ):
        assert message in extract_text(find_extension_form(service.owner, ash).submit(**values))
    assert service.query("SELECT 1 FROM submission_policy WHERE user_id IS NOT NULL") == []


def test_two_tabs_edit_one_extension_and_then_remove_it(service, ash):
    service.set_policy(closes_at="2098-01-01T00:00", max_attempts="1")
    base_policy = get_policy(service, ash)
    forms = [find_extension_form(service.owner, ash) for _ in range(3)]
    forms[0].submit(closes_at="2099-01-01T00:00")
    forms[1].submit(extra_attempts="2")
    assert is_rejected(forms[2].submit(closes_at="2098-02-01T00:00"))
    assert get_policy(service, ash).closes_at == get_timestamp(2099, 1, 1, 0, 1)
    assert get_policy(service, ash).max_attempts == 3
    find_extension_form(service.owner, ash).submit(closes_at="", extra_attempts="")
    assert get_policy(service, ash) == base_policy


def test_nobody_extends_their_own_deadline(service, ash):
    service.set_policy(close_now="")
    service.add_role(ash.user_id, Role.INSTRUCTOR)
    path = f"{STAFF_PATH}/students/{ash.user_id}/extension"
    assert ash.post(path, closes_at="2099-01-01T00:00").status_code == 403
    assert ash.post(f"{STAFF_PATH}/policy", open_now="").status_code == 403
    assert is_closed(service, ash)
