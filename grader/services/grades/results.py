"""Record the results that the engine gives submissions."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from grader.model.grades import ChangeCause
from grader.model.results import FailureCause, GradingResult
from grader.services.catalog import CourseAssignment
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.transaction import Transaction
from grader.storage.bulk import iter_chunks
from grader.storage.results import insert_results, set_current_results
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.submissions import GradingResultRow, SubmissionRow


class ResultState(NamedTuple):
    """The fields of a result that decide whether another may replace it."""

    fingerprint: str
    failure_cause: FailureCause | None


def should_replace_result(old: ResultState, new: ResultState, current_fingerprint: str) -> bool:
    """Return whether the result `new` may take the place of `old`.

    A result with a total is never given up for a failure of the grader. One from the revision
    `current_fingerprint` is never given up for one from another revision.
    """
    if old.failure_cause:
        return True
    is_stale = old.fingerprint == current_fingerprint and new.fingerprint != current_fingerprint
    return not is_stale and new.failure_cause is not FailureCause.GRADER


def record_results(
    transaction: Transaction,
    assignment: CourseAssignment,
    results: Sequence[tuple[int, GradingResult]],
    cause: ChangeCause,
    reason: str = "",
) -> set[int]:
    """Append `results`, each with its submission's id, and make them current where that is allowed.

    The students' grades are invalidated with `cause` and `reason`. Return the ids of the
    submissions that keep their earlier result.
    """
    session = transaction.session
    current_fingerprint = session.get_one(AssignmentRow, assignment.id).fingerprint
    kept_ids = set()
    for chunk in iter_chunks(results):
        rows = session.execute(
            select(
                SubmissionRow.id,
                SubmissionRow.user_id,
                GradingResultRow.fingerprint,
                GradingResultRow.failure_cause,
            )
            .outerjoin(GradingResultRow, GradingResultRow.id == SubmissionRow.result_id)
            .where(SubmissionRow.id.in_([submission_id for submission_id, _ in chunk]))
        )
        submissions = {row.id: row for row in rows}
        result_ids = insert_results(session, chunk, transaction.now)
        current_ids = {}
        for (submission_id, result), result_id in zip(chunk, result_ids, strict=True):
            row = submissions[submission_id]
            old = ResultState(row.fingerprint, row.failure_cause)
            new = ResultState(result.fingerprint, result.failure_cause)
            if row.fingerprint is None or should_replace_result(old, new, current_fingerprint):
                current_ids[submission_id] = result_id
            else:
                kept_ids.add(submission_id)
        set_current_results(session, current_ids)
        user_ids = [submissions[submission_id].user_id for submission_id in current_ids]
        invalidate_grades(transaction, assignment.id, user_ids, cause, reason)
    return kept_ids
