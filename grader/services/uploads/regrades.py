"""Grade an assignment's submissions again. The results count only once staff apply them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import aliased

from grader import __version__
from grader.errors import ConflictError, InvalidRequestError
from grader.gradebook.grades import compute_grade
from grader.gradebook.manual_grades import iter_answer_keys
from grader.gradebook.record import StudentRecord
from grader.model.attempts import JobState
from grader.model.grades import ChangeCause
from grader.model.people import Person
from grader.model.results import GradingResult
from grader.services.access import require_class_wide_change
from grader.services.catalog import CourseAssignment
from grader.services.grades.class_grades import list_student_ids
from grader.services.grades.grade_refresh import (
    GradeSummary,
    describe_exercise_changes,
    invalidate_grades,
    summarize_grade,
)
from grader.services.grades.records import iter_records
from grader.services.grades.results import ResultState, should_replace_result
from grader.services.transaction import Transaction
from grader.services.uploads.jobs import PENDING_STATES
from grader.storage.bulk import insert_rows, iter_chunks
from grader.storage.manual_grades import load_manual_grade_sheet
from grader.storage.results import load_results, set_current_results
from grader.storage.schema.jobs import GradingJobRow, RegradeRow
from grader.storage.schema.submissions import GradingResultRow, SubmissionRow


class Regrade(NamedTuple):
    id: int
    author: str
    created_at: float
    job_count: int
    pending_count: int
    failed_count: int  # these submissions keep their earlier result
    failure_reason: str  # of one of them
    is_stale: bool  # the assignment was revised after it started, so it cannot be applied


class GradeMove(NamedTuple):
    """How a regrade would change one student's grade."""

    user_id: int
    person: Person
    old: GradeSummary
    new: GradeSummary
    exercise_changes: str  # such as "train 1.5 → 3"


def start_regrade(
    transaction: Transaction, assignment: CourseAssignment, *, only_outdated: bool = False
) -> int:
    """Enqueue the graded submissions to `assignment`, replacing any regrade; return how many.

    With `only_outdated`, skip those that this revision and this release of the grader have graded.
    """
    require_class_wide_change(transaction)
    session, fingerprint = transaction.session, assignment.compiled.fingerprint
    query = (
        select(SubmissionRow.id)
        .join(GradingResultRow, GradingResultRow.id == SubmissionRow.result_id)
        .where(SubmissionRow.assignment_id == assignment.id, SubmissionRow.files_digest != "")
    )
    if only_outdated:
        query = query.where(
            (GradingResultRow.fingerprint != fingerprint)
            | (GradingResultRow.grader_version != __version__)
        )
    submission_ids = session.scalars(query).all()
    session.execute(delete(RegradeRow).where(RegradeRow.assignment_id == assignment.id))
    if submission_ids:
        regrade = RegradeRow(
            assignment_id=assignment.id,
            fingerprint=fingerprint,
            author=transaction.actor.name,
            created_at=transaction.now,
        )
        session.add(regrade)
        session.flush()
        job = {"regrade_id": regrade.id, "state": JobState.QUEUED, "available_at": transaction.now}
        rows = [{**job, "submission_id": submission_id} for submission_id in submission_ids]
        insert_rows(session, GradingJobRow, rows)
    return len(submission_ids)


def find_regrade(transaction: Transaction, assignment: CourseAssignment) -> Regrade | None:
    """Return the progress of the regrade of `assignment`, or None if it has none."""
    require_class_wide_change(transaction)
    row = transaction.session.scalar(select(RegradeRow).filter_by(assignment_id=assignment.id))
    if row is None:
        return None
    has_failed = GradingJobRow.state == JobState.FAILED
    job_count, pending_count, failed_count, failure_reason = transaction.session.execute(
        select(
            func.count(),
            func.count().filter(GradingJobRow.state.in_(PENDING_STATES)),
            func.count().filter(has_failed),
            func.max(GradingJobRow.error).filter(has_failed),
        ).where(GradingJobRow.regrade_id == row.id)
    ).one()
    return Regrade(
        id=row.id,
        author=row.author,
        created_at=row.created_at,
        job_count=job_count,
        pending_count=pending_count,
        failed_count=failed_count,
        failure_reason=failure_reason or "",
        is_stale=row.fingerprint != assignment.compiled.fingerprint,
    )


def preview_regrade(transaction: Transaction, assignment: CourseAssignment) -> list[GradeMove]:
    """Return the grades of enrolled students that the regrade of `assignment` would change."""
    require_class_wide_change(transaction)
    replacements = _find_replacements(transaction, assignment)
    user_ids = [user_id for user_id in list_student_ids(transaction) if user_id in replacements]
    moves = []
    for chunk in iter_chunks(user_ids):
        result_ids = {key: value for item in chunk for key, value in replacements[item].items()}
        results = load_results(transaction.session, list(result_ids.values()))
        new_results = {key: results[result_id] for key, result_id in result_ids.items()}
        records = list(iter_records(transaction, assignment, chunk))
        new_records = _replace_results(transaction, assignment, records, new_results)
        for record, new_record in zip(records, new_records, strict=True):
            old = summarize_grade(record, compute_grade(assignment.compiled, record))
            new = summarize_grade(new_record, compute_grade(assignment.compiled, new_record))
            if new != old:
                changes = describe_exercise_changes(old, new)
                moves.append(GradeMove(record.user_id, record.person, old, new, changes))
    return moves


def apply_regrade(
    transaction: Transaction, assignment: CourseAssignment, regrade_id: int, reason: str = ""
) -> None:
    """Make the results of the regrade `regrade_id` current, with `reason` in the audit log.

    Raise ConflictError if it was replaced or is stale, and InvalidRequestError if it is unfinished.
    """
    regrade = _get_regrade(transaction, assignment, regrade_id)
    if regrade.is_stale:
        raise ConflictError("The assignment has changed since. Grade everyone again.")
    if regrade.pending_count:
        raise InvalidRequestError("Some work is still being graded. Wait for the whole preview.")
    replacements = _find_replacements(transaction, assignment)
    result_ids = {key: value for item in replacements.values() for key, value in item.items()}
    set_current_results(transaction.session, result_ids)
    invalidate_grades(transaction, assignment.id, replacements, ChangeCause.REGRADE, reason)
    discard_regrade(transaction, assignment, regrade_id)


def discard_regrade(
    transaction: Transaction, assignment: CourseAssignment, regrade_id: int
) -> None:
    """Delete the regrade `regrade_id` and its jobs. Raise ConflictError if it was replaced."""
    _get_regrade(transaction, assignment, regrade_id)
    transaction.session.execute(delete(RegradeRow).where(RegradeRow.id == regrade_id))


def _get_regrade(
    transaction: Transaction, assignment: CourseAssignment, regrade_id: int
) -> Regrade:
    regrade = find_regrade(transaction, assignment)
    if regrade is None or regrade.id != regrade_id:
        raise ConflictError("Someone else has applied, discarded or restarted this regrade.")
    return regrade


def _find_replacements(
    transaction: Transaction, assignment: CourseAssignment
) -> dict[int, dict[int, int]]:
    """Return, by user id and submission id, the regrade's results that may become current."""
    old, new = aliased(GradingResultRow), aliased(GradingResultRow)
    rows = transaction.session.execute(
        select(SubmissionRow.user_id, SubmissionRow.id, new.id)
        .add_columns(old.fingerprint, old.failure_cause, new.fingerprint, new.failure_cause)
        .join_from(RegradeRow, GradingJobRow)
        .join(SubmissionRow, SubmissionRow.id == GradingJobRow.submission_id)
        .join(old, old.id == SubmissionRow.result_id)
        .join(new, new.id == GradingJobRow.result_id)
        .where(RegradeRow.assignment_id == assignment.id)
    )
    replacements: dict[int, dict[int, int]] = defaultdict(dict)
    for user_id, submission_id, result_id, *states in rows:
        old_state, new_state = ResultState(*states[:2]), ResultState(*states[2:])
        if should_replace_result(old_state, new_state, assignment.compiled.fingerprint):
            replacements[user_id][submission_id] = result_id
    return replacements


def _replace_results(
    transaction: Transaction,
    assignment: CourseAssignment,
    records: list[StudentRecord],
    new_results: dict[int, GradingResult],
) -> Iterator[StudentRecord]:
    """Yield each of `records` as it would be with `new_results`, which are by submission id."""
    results = {item.id: item.result for record in records for item in record.attempts} | new_results
    answer_keys = [
        answer_key
        for result in results.values()
        for _, answer_key in iter_answer_keys(assignment.compiled, result)
    ]
    manual_grades = load_manual_grade_sheet(transaction.session, assignment.id, answer_keys)
    for record in records:
        attempts = [replace(attempt, result=results[attempt.id]) for attempt in record.attempts]
        yield record._replace(attempts=attempts, manual_grades=manual_grades)
