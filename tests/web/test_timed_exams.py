"""An assignment with a time limit, whose clock the server keeps."""

import pytest

from grader.services.accounts.merging import merge_user_rows
from tests.web.student_support import (
    CODE_FIELD,
    CORRECT_CODE,
    HOUR,
    MINUTE,
    count_submissions,
    extend_deadline,
    open_tab,
    save_draft,
    update_dates,
)
from tests.web.support import STAFF_PATH, STUDENT_PATH, build_source, extract_text


@pytest.fixture
def ash(service, clock):
    """A student of an exam that allows an hour, and closes in three."""
    student = service.add_user("Ash Sample")
    update_dates(service, time_limit_minutes=60, closes_at=clock.now + 3 * HOUR, show_keys=True)
    return student


def start_exam(student):
    return student.submit_form(STUDENT_PATH, "/start")


def get_remaining_minutes(student):
    return round(student.get(f"{STUDENT_PATH}/deadlines").json["end_seconds"] / MINUTE)


def test_no_route_gives_anything_of_the_exam_before_the_start(service, clock, ash):
    rules = [
        rule
        for rule in service.app.url_map.iter_rules()
        if rule.rule.startswith("/assignments/<slug>/") and not rule.rule.endswith("/start")
    ]
    assert len(rules) > 8
    for _ in ("open", "closed"):
        for path in ("/", STUDENT_PATH):
            assert "design_matrix" not in ash.get(path).text
        for rule in rules:
            values = dict.fromkeys(rule.arguments, 1) | {"slug": STUDENT_PATH.split("/")[-1]}
            _, path = rule.build(values)
            if path.endswith("/upload"):
                response = ash.upload(build_source())
            else:
                response = ash.post(path) if "POST" in rule.methods else ash.get(path)
            assert response.status_code in (403, 404), path
        clock.advance(3 * HOUR)
    assert "has closed" in extract_text(ash.post(f"{STUDENT_PATH}/start"))
    assert count_submissions(service) == 0


def test_clock_starts_once_and_hands_in_the_draft(service, clock, ash):
    second_tab = ash.find_form(STUDENT_PATH, "/start")
    clock.advance(HOUR)
    assert "design_matrix" in start_exam(ash).text
    clock.advance(59 * MINUTE)
    second_tab.submit()
    assert get_remaining_minutes(service.reconnect(ash)) == 1
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    tab = open_tab(ash)
    clock.advance(MINUTE)
    assert service.get_scores() == {"ash": 4}
    assert "Time is up. Your draft was handed in for you." in ash.read_text(STUDENT_PATH)
    assert tab.submit(formaction=f"{STUDENT_PATH}/autosave", **{CODE_FIELD: "x"}).status_code == 410
    assert "Your time is up" in extract_text(ash.upload(build_source()))
    assert "Answer:" not in ash.read_text(f"{STUDENT_PATH}/feedback")
    clock.advance(HOUR)
    assert "Answer:" in ash.read_text(f"{STUDENT_PATH}/feedback")


def test_closing_time_cuts_a_late_start_short(clock, ash):
    clock.advance(2.5 * HOUR)
    assert "only 30 minutes if you start now" in ash.read_text(STUDENT_PATH)
    start_exam(ash)
    assert get_remaining_minutes(ash) == 30


def test_accommodation_and_extension_lengthen_the_limit_and_the_window(service, clock, ash):
    path = f"/staff/people/{ash.user_id}/accommodation"
    service.owner.submit_form(path, path, time_factor="1,5", extra_days="2")
    clock.advance(2 * HOUR)
    start_exam(ash)
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    assert get_remaining_minutes(ash) == 90
    extend_deadline(service, ash, extra_minutes=10)
    clock.advance(99 * MINUTE)
    assert count_submissions(service) == 0
    clock.advance(MINUTE)
    assert count_submissions(service) == 1
    assert "Closed" in ash.read_text("/")


def test_staff_reset_a_clock_once(service, clock, ash):
    start_exam(ash)
    clock.advance(HOUR)
    path = f"{STAFF_PATH}/students/{ash.user_id}"
    first_tab, second_tab = (service.owner.find_form(path, "/clock") for _ in range(2))
    first_tab.submit()
    start_exam(ash)
    assert "started again after you loaded" in extract_text(second_tab.submit())
    assert get_remaining_minutes(ash) == 60


def test_merged_user_keeps_the_earlier_start_and_the_accommodation(service, clock, ash):
    twin = service.add_user("Twin Sample")
    path = f"/staff/people/{twin.user_id}/accommodation"
    service.owner.submit_form(path, path, time_factor="2")
    start_exam(twin)
    clock.advance(20 * MINUTE)
    start_exam(ash)
    with service.offering.begin_write() as transaction:
        merge_user_rows(transaction, twin.user_id, ash.user_id)
    assert get_remaining_minutes(ash) == 100
