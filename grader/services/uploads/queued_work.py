"""Find the work that the service has accepted, and that no grade reflects yet."""

from sqlalchemy import select, union

from grader.model.attempts import JobState
from grader.services.transaction import Transaction
from grader.storage.schema.jobs import DraftRow, GradingJobRow
from grader.storage.schema.submissions import SubmissionRow


def list_queued_user_ids(transaction: Transaction, assignment_id: int) -> set[int]:
    """Return the users with a queued submission to `assignment_id`, or a draft that is due."""
    with_submission = (
        select(SubmissionRow.user_id)
        .join(GradingJobRow, GradingJobRow.submission_id == SubmissionRow.id)
        .where(
            GradingJobRow.state.in_((JobState.QUEUED, JobState.RUNNING)),
            GradingJobRow.regrade_id.is_(None),
            SubmissionRow.assignment_id == assignment_id,
        )
    )
    with_draft = select(DraftRow.user_id).where(
        DraftRow.assignment_id == assignment_id, DraftRow.due_at <= transaction.now
    )
    return set(transaction.session.scalars(union(with_submission, with_draft)))
