"""The gradebook file that the service makes for an uploaded export."""

from contextlib import closing

import pytest

from grader.errors import NotFoundError, PermissionDeniedError
from grader.model.overrides import OverrideAction
from grader.model.people import Role
from grader.services.actors import SYSTEM_ACTOR, Actor, RoleGrant
from grader.services.lms.sent_scores import SentScores, load_sent_scores
from grader.services.outputs import gradebook_files
from grader.services.outputs.gradebook_files import load_export_summary, read_export_file
from grader.services.outputs.output_directory import write_output_files
from grader.services.run_options import RunOptions
from grader.storage.schema.content import SubmissionPolicyRow
from grader.storage.schema.jobs import DraftRow
from grader.storage.schema.people import EnrollmentRow
from tests.services.served_class import SLUG, ServedClass

FAR_FUTURE = 4e9
KEY_MARKER = "Answer: "


@pytest.fixture
def served(term):
    with closing(ServedClass(term)) as served:
        yield served


def get_reasons(summary):
    """Return the reason for each omission in `summary`, by the student's id."""
    return {int(item.student[-4:-1]): item.reason for item in summary.omissions}


def load_summary(served, actor=SYSTEM_ACTOR):
    with served.offering.begin_read(actor) as transaction:
        return load_export_summary(transaction, transaction.get_assignment(SLUG))


def test_file_has_the_current_scores(served, term):
    served.submit(101, ["double"])
    served.submit(102)
    summary = served.export_gradebook()
    assert term.gradebook == {101: 60, 102: 100}
    assert summary.row_count == 2
    assert summary.omissions == []
    assert summary.notices == []
    assert [filename for filename, _ in summary.uploads] == ["gradebook.csv"]
    content = read_export_file(served.offering, SYSTEM_ACTOR, SLUG, "gradebook.csv")
    assert content == (term.out / "gradebook.csv").read_bytes()


def test_file_without_scores_reports_no_rows(served):
    assert served.export_gradebook().row_count == 0


def test_export_waits_for_queued_work(served, term, monkeypatch):
    submission_id = served.queue_submission(101)
    monkeypatch.setattr(gradebook_files, "sleep", lambda _: served.finish_job(submission_id))
    summary = served.export_gradebook(queue_timeout_seconds=60)
    assert term.gradebook == {101: 100}
    assert summary.omissions == []


def test_score_that_queued_work_will_replace_is_left_out(served, term):
    served.submit(101, ["double"])
    served.submit(102)
    served.queue_submission(101)
    served.queue_submission(103)
    reasons = get_reasons(served.export_gradebook())
    assert term.gradebook == {102: 100}
    assert reasons == dict.fromkeys([101, 103], "Their latest work is still waiting to be graded.")


@pytest.mark.parametrize(("due_at", "expected_ids"), [(1.0, [101]), (FAR_FUTURE, [])])
def test_draft_is_queued_work_once_it_is_due(served, due_at, expected_ids):
    served.submit(101)
    served.add_row(DraftRow(assignment_id=1, user_id=served.get_user_id(101), due_at=due_at))
    assert list(get_reasons(served.export_gradebook())) == expected_ids


def test_each_omission_has_its_reason(served, term):
    for student in (101, 102, 103, 104):
        served.submit(student)
    export_path = term.write_export({101: "EX", 102: 55}, users=[101, 102, 103])
    summary = served.export_gradebook(export_path)
    reasons = get_reasons(summary)
    assert term.gradebook == {103: 100}
    assert "is excused" in reasons[101]
    assert "has 55 in the export" in reasons[102]
    assert "No row" in reasons[104]
    assert "--" not in str(summary)


def test_score_entered_in_the_lms_is_replaced_only_on_request(served, term):
    served.submit(101)
    served.export_gradebook(term.write_export({101: 55}))
    assert term.gradebook == {}
    served.export_gradebook(term.write_export({101: 55}), replace_marks=True)
    assert term.gradebook == {101: 100}


def test_ledger_tells_our_score_from_a_persons(served, term):
    served.submit(101, ["double"])
    served.export_gradebook()
    served.submit(101)
    served.export_gradebook(term.write_export({101: 60}))
    assert term.gradebook == {101: 100}
    served.export_gradebook(term.write_export({101: 100}))
    user_id = served.get_user_id(101)
    with served.offering.begin_read() as transaction:
        assert load_sent_scores(transaction, 1, [user_id]) == {user_id: SentScores((100,))}
    assert list(get_reasons(served.export_gradebook(term.write_export({101: 60})))) == [101]


def test_removed_student_gets_no_score_and_is_named(served, term):
    served.submit(101)
    with served.offering.begin_write() as transaction:
        user_id = served.get_user_id(101)
        transaction.session.query(EnrollmentRow).filter_by(user_id=user_id).one().removed_at = 1
    reasons = get_reasons(served.export_gradebook())
    assert term.gradebook == {}
    assert "removed" in reasons[101]


def test_summary_is_stored_and_becomes_stale(served):
    assert load_summary(served) is None
    served.submit(101)
    summary = served.export_gradebook()
    assert load_summary(served) == summary
    assert not summary.is_stale
    served.add_override(101, OverrideAction.BONUS, points=1)
    assert load_summary(served).is_stale


def test_extension_keeps_the_assignment_open(served):
    served.submit(101)
    served.add_row(SubmissionPolicyRow(assignment_id=1, opens_at=1, closes_at=2))
    assert not served.export_gradebook().is_still_open
    user_id = served.get_user_id(104)
    served.add_row(SubmissionPolicyRow(assignment_id=1, user_id=user_id, closes_at=FAR_FUTURE))
    assert served.export_gradebook().is_still_open


@pytest.mark.parametrize("show_keys", [True, False])
def test_export_keeps_the_keys_that_a_command_wrote(served, term, show_keys):
    served.submit(101, ["q_rank"])
    write_output_files(served.offering, SYSTEM_ACTOR, SLUG, RunOptions(show_keys=show_keys))
    for _ in range(2):
        served.export_gradebook()
        assert (KEY_MARKER in term.read_output("feedback/101.html")) == show_keys


def test_released_keys_wait_for_the_last_extension(served, term):
    served.submit(101, ["q_rank"])
    served.add_row(SubmissionPolicyRow(assignment_id=1, opens_at=1, closes_at=2, show_keys=True))
    served.export_gradebook()
    assert KEY_MARKER in term.read_output("feedback/101.html")
    user_id = served.get_user_id(104)
    served.add_row(SubmissionPolicyRow(assignment_id=1, user_id=user_id, closes_at=FAR_FUTURE))
    served.export_gradebook()
    assert KEY_MARKER not in term.read_output("feedback/101.html")


@pytest.mark.parametrize("filename", ["results.json", "../record.sqlite", "feedback.zip"])
def test_only_written_files_for_the_lms_can_be_read(served, filename):
    served.export_gradebook()
    with pytest.raises(NotFoundError):
        read_export_file(served.offering, SYSTEM_ACTOR, SLUG, filename)


@pytest.mark.parametrize(
    "grants",
    [
        (RoleGrant(Role.TA),),
        (RoleGrant(Role.INSTRUCTOR, 1),),
        (RoleGrant(Role.INSTRUCTOR), RoleGrant(Role.STUDENT)),
    ],
)
def test_files_are_for_instructors_of_the_whole_course(served, grants):
    served.export_gradebook()
    actor = Actor("Someone", grants)
    with pytest.raises(PermissionDeniedError):
        served.export_gradebook(actor=actor)
    with pytest.raises(PermissionDeniedError):
        load_summary(served, actor)
    with pytest.raises(PermissionDeniedError):
        read_export_file(served.offering, actor, SLUG, "gradebook.csv")
    with pytest.raises(PermissionDeniedError):
        write_output_files(served.offering, actor, SLUG, RunOptions())
