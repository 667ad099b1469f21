"""What a student's page says about their deadlines, and about what became of their draft."""

from enum import Enum
from typing import NamedTuple

from sqlalchemy import select

from grader.model.attempts import SubmissionSource
from grader.model.policy import SubmissionPolicy
from grader.services.catalog import CourseAssignment
from grader.services.transaction import Transaction
from grader.services.uploads.submissions import get_student_id, load_open_policy
from grader.storage.schema.jobs import DraftRow
from grader.storage.schema.submissions import SubmissionRow


class DraftState(Enum):
    NONE = "none"  # there is no draft, or the student submitted work after its last edit
    DUE = "due"  # a deadline has passed, and the scheduler has yet to handle it
    SUBMITTED = "submitted"  # for the student, at a deadline
    UNSUBMITTED = "unsubmitted"


class DeadlineStatus(NamedTuple):
    policy: SubmissionPolicy
    draft_state: DraftState
    has_submission: bool


def load_deadline_status(transaction: Transaction, assignment: CourseAssignment) -> DeadlineStatus:
    """Return the actor's status in `assignment`. Raise as `load_open_policy` does."""
    policy = load_open_policy(transaction, assignment, transaction.now)
    key = {"assignment_id": assignment.id, "user_id": get_student_id(transaction)}
    draft = transaction.session.scalar(select(DraftRow).filter_by(**key))
    submissions = transaction.session.execute(
        select(SubmissionRow.source, SubmissionRow.submitted_at).filter_by(**key)
    ).all()
    state = DraftState.NONE
    if draft and draft.edited_at is not None:
        sources = {source for source, time in submissions if (time or 0) >= draft.edited_at}
        if draft.due_at is not None and draft.due_at <= transaction.now:
            state = DraftState.DUE
        elif SubmissionSource.DRAFT in sources:
            state = DraftState.SUBMITTED
        elif not sources:
            state = DraftState.UNSUBMITTED
    return DeadlineStatus(policy, state, bool(submissions))
