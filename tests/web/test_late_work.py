"""Late work, accommodations and the release of results, through the pages."""

import pytest
from sqlalchemy import update

from grader.model.people import Role
from grader.model.policy import Dates
from grader.services.grades.schedules import store_dates
from grader.services.uploads import workers
from grader.storage.schema.content import SubmissionPolicyRow
from tests.support import LAB
from tests.web.student_support import (
    CHOICE_FIELD,
    CODE_FIELD,
    CORRECT_CODE,
    DAY,
    HOUR,
    FakeClock,
    count_submissions,
    extend_deadline,
    save_draft,
    update_dates,
)
from tests.web.support import STAFF_PATH, STUDENT_PATH, build_source, extract_text, is_rejected

FEEDBACK_PATH = f"{STUDENT_PATH}/feedback"


@pytest.fixture
def ash(service, clock):
    """A student whose work is due in an hour, and then earns 80% for a day and 50% for two."""
    student = service.add_user("Ash Sample")
    due_at = clock.now + HOUR
    update_dates(
        service,
        due_at=due_at,
        closes_at=due_at + 3 * DAY,
        late_percentages=(80, 50),
        show_keys=True,
    )
    return student


def is_released(student):
    text = student.read_text(FEEDBACK_PATH)
    assert ("Answer:" in text) == ("so far" not in text)
    return "Answer:" in text


def set_accommodation(staff, student, **values):
    return staff.submit_form(f"/staff/people/{student.user_id}/accommodation", "ion", **values)


def test_page_states_the_schedule_that_staff_typed(service):
    dates = {"due_at": "2099-03-01T23:59", "closes_at": "2099-03-04T23:59"}
    assert not is_rejected(service.set_policy(late_percentages="90%, 75", **dates))
    text = service.add_user("Ash Sample").read_text(STUDENT_PATH)
    assert "Due Sun 1 Mar 2099, 23:59 UTC. Late work is taken until Wed 4 Mar 2099" in text
    assert "By Mon 2 Mar 2099, 23:59 UTC 90% By Wed 4 Mar 2099, 23:59 UTC 75%" in text
    assert "Nothing was changed" in extract_text(service.set_policy())


def test_invalid_late_settings_are_refused(service):
    due = {"due_at": "2099-03-01T23:59"}
    for values, message in [
        ({**due, "closes_at": "2099-02-01T00:00"}, "close before it is due"),
        ({"due_at": "2019-03-01T23:59"}, "be due before it opens"),
        ({**due, "late_percentages": "10, 20"}, "Later work would earn more"),
        ({**due, "late_percentages": "0.9"}, "not fractions"),
        ({**due, "late_percentages": "-10"}, "Give percentages"),
        ({**due, "late_percentages": "120"}, "from 0 to 100"),
        ({**due, "late_period_hours": "0"}, "from 1 to 720"),
        ({"late_percentages": "90"}, "without a due time"),
        ({"time_limit_minutes": "0"}, "minutes allowed"),
    ]:
        assert message in extract_text(service.set_policy(**values))
    assert service.query("SELECT due_at, late_percentages FROM submission_policy") == [(None, None)]


def test_late_work_is_flagged_penalized_and_then_refused(service, clock, ash):
    clock.advance(HOUR)
    assert "now is late , and earns 80%" in ash.read_text(STUDENT_PATH)
    assert "earns 80% of its mark" in extract_text(ash.submit_source(build_source()))
    assert service.query("SELECT score, is_late, late_penalty FROM grade") == [(4.8, 1, 1.2)]
    assert "late" in service.owner.read_text(f"{STAFF_PATH}/grades.csv").splitlines()[-1]
    clock.advance(3 * DAY - 1)
    assert not is_released(ash)
    clock.advance(1)
    assert is_released(ash)
    assert "has closed" in extract_text(ash.upload(build_source(choice="b")))


def test_late_attempt_counts_only_if_it_earns_more(service, clock, ash):
    ash.submit_source(build_source(has_code=False, choice="b"))
    clock.advance(HOUR)
    ash.submit_source(build_source(choice="b"))
    assert service.get_scores() == {"ash": 4}
    ash.submit_source(build_source(has_code=False))
    clock.advance(DAY)
    ash.submit_source(build_source())
    assert service.get_scores() == {"ash": 4}
    extend_deadline(service, ash, closes_at=clock.now + HOUR)
    assert service.query("SELECT score, is_late FROM grade") == [(6, 0)]


def test_late_attempt_lowers_nothing_if_repeated_or_forgiven(service, clock, ash):
    weak_source = build_source(has_code=False)
    ash.submit_source(weak_source)
    ash.submit_source(build_source())
    clock.advance(HOUR)
    ash.submit_source(weak_source)
    ash.submit_source(build_source())
    ash.submit_source(build_source(choice="b"))
    assert service.get_scores() == {"ash": 6}
    update_dates(service, due_at=None)
    assert service.get_scores() == {"ash": 6}


def test_draft_is_handed_in_at_each_deadline(service, clock, ash):
    save_draft(ash, **{CHOICE_FIELD: "a"})
    clock.advance(HOUR)
    assert service.get_scores() == {"ash": 1}
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    clock.advance(DAY)
    assert service.get_scores() == {"ash": 4}
    clock.advance(2 * DAY)
    assert count_submissions(service) == 2
    assert "Your draft was handed in for you" in ash.read_text(STUDENT_PATH)


def test_late_edit_does_not_overwrite_a_draft_that_is_due(service, clock, ash, monkeypatch):
    monkeypatch.setattr(workers, "list_due_draft_ids", lambda *_: [])
    save_draft(ash, **{CODE_FIELD: CORRECT_CODE})
    clock.now += HOUR
    save_draft(ash, **{CODE_FIELD: "broken("})
    service.wait_for_grading()
    assert service.get_scores() == {"ash": 4}


def test_accommodation_moves_the_dates_and_holds_the_release(service, clock, ash):
    bo = service.add_user("Bo Sample")
    assert not is_rejected(set_accommodation(service.owner, bo, extra_days="2"))
    ash.submit_source(build_source())
    clock.advance(2 * DAY)
    bo.submit_source(build_source())
    assert service.get_scores() == {"ash": 6, "bo": 6}
    clock.advance(2 * DAY)
    assert not is_released(ash)
    assert "Some students have time until" in service.owner.read_text(STAFF_PATH)
    update_dates(service, release_per_student=True)
    assert (is_released(ash), is_released(bo)) == (True, False)
    set_accommodation(service.owner, bo, extra_days="")
    assert service.get_scores()["bo"] == 3
    assert not service.query("SELECT 1 FROM accommodation")


def test_accommodation_is_validated_and_needs_an_instructor(service, ash):
    path = f"/staff/people/{ash.user_id}/accommodation"
    for values in ({"time_factor": "0.5"}, {"time_factor": "150"}, {"extra_days": "-1"}):
        assert is_rejected(set_accommodation(service.owner, ash, **values))
    assert service.add_user("Tam Sample", Role.TA).post(path, extra_days="1").status_code == 403
    assert not service.query("SELECT 1 FROM accommodation")


def test_extension_after_the_release_hides_only_that_students_results(service, clock, ash):
    bo = service.add_user("Bo Sample")
    for student in (ash, bo):
        student.submit_source(build_source())
    clock.advance(4 * DAY)
    extend_deadline(service, bo, closes_at=clock.now + DAY)
    assert (is_released(ash), is_released(bo)) == (True, False)


def test_section_has_its_own_due_time_and_holds_the_release(service, clock, ash):
    bo = service.add_user("Bo Sample", section_name="Evening")
    with service.offering.begin_write() as transaction:
        dates = Dates(closes_at=clock.now + 9 * DAY)
        store_dates(transaction, transaction.get_assignment(LAB).id, dates, section_id=1)
    ash.submit_source(build_source())
    clock.advance(5 * DAY)
    bo.submit_source(build_source())
    assert service.get_scores() == {"ash": 6, "bo": 6}
    assert not is_released(ash)
    clock.advance(4 * DAY)
    assert is_released(ash)


def test_release_waits_for_students_whose_dates_the_lms_has_not_sent(service, clock):
    ash, _ = service.add_user("Ash Sample"), service.add_user("Bo Sample")
    update_dates(service, opens_at=None, show_keys=True)
    with service.offering.begin_write() as transaction:
        dates = Dates(clock.now, None, clock.now + HOUR)
        store_dates(transaction, transaction.get_assignment(LAB).id, dates, user_id=ash.user_id)
    ash.submit_source(build_source())
    clock.advance(HOUR)
    assert not is_released(ash)


def test_student_of_two_sections_gets_the_one_that_is_open(unopened_service):
    service = unopened_service
    ash = service.add_user("Ash Sample", section_name="Morning")
    service.add_role(ash.user_id, Role.STUDENT, "Evening")
    dates = {"opens_at": "2020-01-01T00:00", "closes_at": "2099-01-01T00:00"}
    service.owner.submit_form(STAFF_PATH, "/dates", **dates)
    assert ash.get(STUDENT_PATH).status_code == 200


@pytest.mark.parametrize("has_closed", [False, True])
def test_upgrade_holds_the_release_for_an_extension_unless_it_has_happened(service, has_closed):
    ash, bo = service.add_user("Ash Sample"), service.add_user("Bo Sample")
    ash.submit_source(build_source())
    closes_at = service.offering.clock() + (0 if has_closed else HOUR)
    update_dates(service, closes_at=closes_at, show_keys=True)
    extend_deadline(service, bo, closes_at=closes_at + DAY)
    with service.offering.begin_write() as transaction:
        transaction.session.execute(update(SubmissionPolicyRow).values(last_closes_at=None))
    service.restart()
    FakeClock(service).advance(HOUR)
    assert is_released(service.reconnect(ash)) == has_closed
