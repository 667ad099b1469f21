"""Stored results, stored grades and the audit log."""

from contextlib import closing
from dataclasses import replace

import pytest
from sqlalchemy import select

from grader.model.attempts import SubmissionSource
from grader.model.grades import ChangeCause
from grader.model.lms import Lms
from grader.model.overrides import OverrideAction
from grader.model.results import (
    CodeExcerpt,
    ExerciseResult,
    FailureCause,
    GradingResult,
    Note,
    Status,
    create_not_graded_result,
)
from grader.services import offering as offering_module
from grader.services.actors import SYSTEM_ACTOR
from grader.services.assignments import activate_assignment
from grader.services.catalog import AssignmentContent
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.grades.records import load_record
from grader.services.grades.results import record_results
from grader.services.offering import REFRESH_BATCH_SIZE, Offering
from grader.storage.files import attach_files, load_files, store_blobs
from grader.storage.schema.grades import GradeChangeRow, GradeRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import UserRow
from grader.storage.schema.submissions import BlobRow, SubmissionRow
from tests.support import LAB, ROOT, build_upload, load_compiled, load_specs


@pytest.fixture
def offering(tmp_path):
    with closing(Offering(tmp_path, ROOT)) as offering:
        with offering.begin_write() as transaction:
            activate_assignment(transaction, AssignmentContent(load_specs(), load_compiled()), ".")
        yield offering


def create_result(wrong_count=0):
    """Return a result for the lab whose first `wrong_count` exercises are wrong."""
    exercises = tuple(
        ExerciseResult.from_exercise(exercise, Status.WRONG, 0.0, "Wrong.")
        if index < wrong_count
        else ExerciseResult.create_correct(exercise)
        for index, exercise in enumerate(load_compiled().exercises)
    )
    return GradingResult(exercises, load_compiled().fingerprint)


def add_students(offering, count, result):
    """Add users 1 to `count`, each with a submission of the same id that has `result`."""
    with offering.begin_write() as transaction:
        assignment, user_ids = transaction.get_assignment(LAB), range(1, count + 1)
        transaction.session.add_all(UserRow(id=key, display_id=str(key)) for key in user_ids)
        transaction.session.flush()
        for user_id in user_ids:
            submission = SubmissionRow(
                id=user_id,
                assignment_id=assignment.id,
                user_id=user_id,
                source=SubmissionSource.IMPORT,
                lms=Lms.DIRECTORY,
                digest="digest",
                rank=1,
            )
            transaction.session.add(submission)
        results = [(user_id, result) for user_id in user_ids]
        record_results(transaction, assignment, results, ChangeCause.SUBMISSION)


def regrade_first_submission(offering, result):
    with offering.begin_write(SYSTEM_ACTOR._replace(name="Regrader")) as transaction:
        assignment = transaction.get_assignment(LAB)
        return record_results(transaction, assignment, [(1, result)], ChangeCause.REGRADE)


def give_class_bonus(offering):
    with offering.begin_write() as transaction:
        assignment_id = transaction.get_assignment(LAB).id
        bonus = OverrideRow(
            assignment_id=assignment_id,
            action=OverrideAction.BONUS,
            points=1,
            reason="A reason.",
            author="Staff",
            created_at=0,
        )
        transaction.session.add(bonus)
        invalidate_grades(transaction, assignment_id, None, ChangeCause.OVERRIDE)


def query_rows(offering, *columns):
    with offering.begin_read() as transaction:
        return [tuple(row) for row in transaction.session.execute(select(*columns))]


def test_every_field_of_a_result_is_stored(offering):
    excerpt = CodeExcerpt("line 2", ((1, "def f():"), (2, "    pass")), 2)
    texts = dict.fromkeys(["mistake", "diagnosis", "caused_by", "answer", "repair", "text"], "é")
    first, *others = create_result(1).exercises
    result = replace(
        create_result(1),
        exercises=(replace(first, code=excerpt, line=2, is_diagnosis_final=True, **texts), *others),
        notes=(Note("A note.", needs_review=True),),
        file="undecodable \udcff.py",
        curve=(0.5, 1.5),
        stated_versions=("A", "?"),
    )
    add_students(offering, 1, result)
    with offering.begin_read() as transaction:
        record = load_record(transaction, transaction.get_assignment(LAB), 1)
    assert [attempt.result for attempt in record.attempts] == [result]


def test_change_is_logged_with_its_cause_and_author(offering):
    add_students(offering, 1, create_result(1))
    regrade_first_submission(offering, create_result())
    regrade_first_submission(offering, create_result())
    max_score = load_compiled().max_score
    first_score = max_score - load_compiled().exercises[0].points
    log = GradeChangeRow
    assert query_rows(offering, log.old_score, log.new_score, log.cause, log.author) == [
        (None, first_score, ChangeCause.SUBMISSION, SYSTEM_ACTOR.name),
        (first_score, max_score, ChangeCause.REGRADE, "Regrader"),
    ]


def test_stale_result_never_replaces_a_current_one(offering):
    add_students(offering, 1, create_result())
    kept_ids = regrade_first_submission(offering, replace(create_result(3), fingerprint="older"))
    assert kept_ids == {1}
    assert query_rows(offering, GradeRow.score) == [(load_compiled().max_score,)]


def test_grader_failure_never_replaces_a_total(offering):
    add_students(offering, 1, create_result())
    failure = create_not_graded_result(load_compiled(), FailureCause.GRADER, "No sandbox.")
    regrade_first_submission(offering, failure)
    assert query_rows(offering, GradeRow.score) == [(load_compiled().max_score,)]


def test_class_wide_change_reaches_every_grade(offering):
    student_count = 2 * REFRESH_BATCH_SIZE + 1
    add_students(offering, student_count, create_result())
    give_class_bonus(offering)
    expected = [(load_compiled().max_score + 1,)] * student_count
    assert query_rows(offering, GradeRow.score) == expected


def test_interrupted_refresh_is_completed_later(offering, monkeypatch):
    add_students(offering, REFRESH_BATCH_SIZE + 1, create_result())
    with monkeypatch.context() as patch:
        patch.setattr(offering_module, "has_invalidated_grades", lambda transaction: False)
        give_class_bonus(offering)
    assert len(set(query_rows(offering, GradeRow.score))) == 2
    offering.refresh_remaining_grades()
    assert set(query_rows(offering, GradeRow.score)) == {(load_compiled().max_score + 1,)}


def test_long_quoted_text_is_stored_once(offering):
    add_students(offering, 2, create_result())
    checker = b"x" * 100_000
    contents = [b'["first", "%s", "end"]' % checker, b'["second", "%s"]' % checker]
    with offering.begin_write() as transaction:
        uploads = [build_upload({"lab.ipynb": content}) for content in contents]
        attach_files(
            transaction.session, dict(enumerate(store_blobs(transaction.session, uploads), 1))
        )
        loaded = [load_files(transaction.session, key)["lab.ipynb"].read() for key in (1, 2)]
    assert loaded == contents
    assert sum(len(blob or b"") for (blob,) in query_rows(offering, BlobRow.content)) < 101_000
