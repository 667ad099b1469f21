"""Start and reset a student's clock in an assignment that has a time limit."""

from grader.errors import ConflictError, InvalidRequestError, PermissionDeniedError
from grader.services.catalog import CourseAssignment
from grader.services.grades.student_access import require_enrolled_student
from grader.services.transaction import Transaction
from grader.services.uploads.drafts import reschedule_drafts
from grader.services.uploads.submissions import (
    CLOSED_MESSAGE,
    NOT_OPEN_MESSAGE,
    get_student_id,
    load_own_policy,
)
from grader.storage.policies import get_or_create_schedule_row
from grader.storage.schema.schedules import StudentScheduleRow


def start_exam(transaction: Transaction, assignment: CourseAssignment) -> None:
    """Start the actor's clock in `assignment` now, unless it has started or there is no limit.

    Raise PermissionDeniedError before it opens, and InvalidRequestError after it closes.
    """
    policy = load_own_policy(transaction, assignment)
    if not policy.has_opened(transaction.now):
        raise PermissionDeniedError(NOT_OPEN_MESSAGE)
    if not policy.needs_start:
        return
    if policy.has_closed(transaction.now):
        raise InvalidRequestError(CLOSED_MESSAGE)
    user_id = get_student_id(transaction)
    row = get_or_create_schedule_row(transaction.session, assignment.id, user_id)
    row.started_at = transaction.now
    reschedule_drafts(transaction, assignment.id, [user_id])


def reset_exam_clock(
    transaction: Transaction,
    assignment: CourseAssignment,
    user_id: int,
    seen_started_at: float | None,
) -> None:
    """Let `user_id` start `assignment` again, with the whole time limit. Their work is kept.

    Raise ConflictError unless their clock started at `seen_started_at`, as the page showed.
    """
    require_enrolled_student(transaction, user_id)
    row = transaction.session.get(StudentScheduleRow, (assignment.id, user_id))
    if row is None or row.started_at is None:
        return
    if row.started_at != seen_started_at:
        raise ConflictError("This student's clock was started again after you loaded the page.")
    row.started_at = None
    reschedule_drafts(transaction, assignment.id, [user_id])
