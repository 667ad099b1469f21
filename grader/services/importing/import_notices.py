"""Tell staff how the work in one import relates to its students' earlier work."""

from collections.abc import Iterator

from sqlalchemy import select

from grader.gradebook.grades import compute_grade
from grader.model.grades import Grade, Notice
from grader.model.lms import Lms
from grader.services.catalog import CourseAssignment
from grader.services.grades.class_grades import list_student_ids
from grader.services.grades.records import iter_records
from grader.services.importing.import_attempts import StoredAttempts
from grader.services.importing.import_request import ImportRequest
from grader.services.transaction import Transaction
from grader.storage.schema.submissions import SubmissionRow


def list_import_notices(
    transaction: Transaction,
    assignment: CourseAssignment,
    stored: StoredAttempts,
    request: ImportRequest,
) -> list[Notice]:
    """Return the notices about `stored`, which `request` imported into `assignment`."""
    source_path, has_owner = request.source_path, bool(request.options.student)
    notices = []
    user_ids = _list_candidate_ids(transaction, assignment, stored, source_path)
    for record in iter_records(transaction, assignment, user_ids):
        grade = compute_grade(assignment.compiled, record)
        if record.exclusion or not grade.attempt:
            continue
        if reason := stored.failure_reasons.get(grade.attempt.digest):
            notices.append(f"{grade.person.label} keeps their earlier marks. {reason}")
        if imported_digest := stored.digests.get(record.user_id):
            notices += _iter_outranked_notices(grade, imported_digest)
        elif grade.attempt.source_path == source_path and grade.attempt.lms is Lms.DIRECTORY:
            notices += _iter_source_notices(grade, stored, has_owner)
    return list(map(Notice, notices))


def _list_candidate_ids(
    transaction: Transaction, assignment: CourseAssignment, stored: StoredAttempts, source_path: str
) -> list[int]:
    """Return the enrolled students who can have a notice, so that no other grade is computed."""
    rows = transaction.session.execute(
        select(SubmissionRow.user_id, SubmissionRow.digest, SubmissionRow.source_path)
        .where(SubmissionRow.assignment_id == assignment.id)
        .order_by(SubmissionRow.id)
    )
    user_ids = []
    for user_id, digest, path in rows:
        imported_digest = stored.digests.get(user_id)
        is_affected = digest != imported_digest if imported_digest else path == source_path
        if is_affected or digest in stored.failure_reasons:
            user_ids.append(user_id)
    enrolled_ids = set(list_student_ids(transaction)) if user_ids else set()
    return [user_id for user_id in dict.fromkeys(user_ids) if user_id in enrolled_ids]


def _iter_outranked_notices(grade: Grade, imported_digest: str) -> Iterator[str]:
    """Yield a notice if `grade` counts another attempt than the one with `imported_digest`."""
    assert grade.attempt
    digests = [attempt.digest for attempt in grade.attempts]
    imported_index = digests.index(imported_digest)
    counted_index = digests.index(grade.attempt.digest)
    has_own_notice = grade.attempts[imported_index].result.failure_cause is not None
    if imported_index != counted_index and not has_own_notice:
        yield (
            f"{grade.person.label}: this run graded attempt {imported_index + 1}, but attempt "
            f"{counted_index + 1} is the one that counts."
        )


def _iter_source_notices(grade: Grade, stored: StoredAttempts, has_owner: bool) -> Iterator[str]:
    """Yield a notice for `grade`, whose work came from the imported path but not this time."""
    assert grade.attempt
    if not has_owner:
        yield (
            f"{grade.person.label} is no longer in this folder, and keeps their mark. "
            "`remove: true` leaves them out."
        )
    elif grade.attempt.digest in stored.digests.values():
        yield (
            f"This file counts for {grade.person.label} too. If that was a mistake, give them "
            "`use_attempt` or `remove: true`."
        )
