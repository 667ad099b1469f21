"""Store a download's graded uploads as attempts. Work that is already stored stays one attempt."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import func, select, update

from grader.gradebook.attempt_ranking import (
    find_equal_attempts,
    merge_attempt_details,
    rank_attempt,
)
from grader.model.attempts import Attempt, SubmissionSource
from grader.model.grades import ChangeCause
from grader.model.results import FailureCause, GradingResult
from grader.services.catalog import CourseAssignment
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.grades.results import ResultState, record_results, should_replace_result
from grader.services.importing.import_grading import GradedUpload
from grader.services.transaction import Transaction
from grader.storage.bulk import get_next_id, insert_rows, iter_chunks
from grader.storage.files import StoredFile, attach_files
from grader.storage.results import load_attempts
from grader.storage.schema.submissions import SubmissionRow


class IncomingAttempt(NamedTuple):
    """One upload, for one of the students whose work it is."""

    user_id: int
    attempt: Attempt  # not yet ranked
    upload: GradedUpload


class StoredAttempts(NamedTuple):
    digests: dict[int, str]  # of each student's upload, by user id
    failure_reasons: dict[str, str]  # by digest: why the earlier result was kept


@dataclass
class _Changes:
    """The rows to write, by submission id."""

    next_id: int
    inserted: dict[int, dict[str, Any]] = field(default_factory=dict)
    updated: dict[int, dict[str, Any]] = field(default_factory=dict)
    files: dict[int, list[StoredFile]] = field(default_factory=dict)
    results: dict[int, GradingResult] = field(default_factory=dict)
    changed_user_ids: list[int] = field(default_factory=list)
    failure_reasons: dict[str, str] = field(default_factory=dict)


def store_attempts(
    transaction: Transaction,
    assignment: CourseAssignment,
    incoming: Sequence[IncomingAttempt],
    is_single_submission: bool,
) -> StoredAttempts:
    """Rank and store `incoming` in `assignment`, in order, with their files and results."""
    session = transaction.session
    user_ids = list(dict.fromkeys(item.user_id for item in incoming))
    attempts_by_user_id: dict[int, list[Attempt]] = {}
    max_ranks = dict.fromkeys(user_ids, 0)  # also of the submissions that await grading
    for chunk in iter_chunks(user_ids):
        attempts_by_user_id |= load_attempts(session, assignment.id, chunk)
        query = (
            select(SubmissionRow.user_id, func.max(SubmissionRow.rank))
            .where(SubmissionRow.assignment_id == assignment.id, SubmissionRow.user_id.in_(chunk))
            .group_by(SubmissionRow.user_id)
        )
        for user_id, max_rank in session.execute(query):
            max_ranks[user_id] = max_rank

    changes = _Changes(get_next_id(session, SubmissionRow.id))
    digests = {}
    for item in incoming:
        stored = attempts_by_user_id[item.user_id]
        hashes = item.attempt.result.submission_hash, item.upload.legacy_hash
        equal = find_equal_attempts(stored, item.upload.files_digest, hashes)
        next_rank = max_ranks[item.user_id] + 1
        rank = rank_attempt(
            item.attempt, stored, equal, next_rank, is_single_submission=is_single_submission
        )
        max_ranks[item.user_id] = max(max_ranks[item.user_id], rank)
        ranked = item._replace(attempt=replace(item.attempt, rank=rank))
        digests[item.user_id] = _plan_attempt(changes, assignment, ranked, equal)
    _write_changes(transaction, assignment, changes)
    return StoredAttempts(digests, changes.failure_reasons)


def _plan_attempt(
    changes: _Changes, assignment: CourseAssignment, item: IncomingAttempt, equal: Sequence[Attempt]
) -> str:
    """Add to `changes` the rows that store `item`, and return the digest of its attempt.

    `equal` are the student's stored submissions of the same work, which all get one result.
    """
    new = item.attempt
    if equal:
        result = _select_result(changes, assignment, equal[0], new.result)
        new = replace(new, digest=equal[0].digest, result=result)
        changes.results |= {attempt.id: result for attempt in equal if attempt.result != result}
    previous = next((attempt for attempt in reversed(equal) if _is_same_route(attempt, new)), None)
    if previous:
        new = merge_attempt_details(new, previous)
    values = _get_column_values(new)
    # Stored files are never replaced, so the same work under other file names gets its own row.
    if previous and previous.files_digest in ("", new.files_digest):
        if values != _get_column_values(previous):
            changes.updated[previous.id] = values
            changes.changed_user_ids.append(item.user_id)
        if not previous.files_digest:
            changes.files[previous.id] = item.upload.files
        return new.digest
    submission_id = changes.next_id + len(changes.inserted)
    changes.inserted[submission_id] = {
        "assignment_id": assignment.id,
        "user_id": item.user_id,
        "source": SubmissionSource.IMPORT,
        "digest": new.digest,
        **values,
    }
    changes.files[submission_id] = item.upload.files
    changes.results[submission_id] = new.result
    return new.digest


def _is_same_route(stored: Attempt, new: Attempt) -> bool:
    """Return whether `stored` was imported under the identity of `new`."""
    return stored.source is SubmissionSource.IMPORT and stored.identity_id == new.identity_id


def _select_result(
    changes: _Changes, assignment: CourseAssignment, stored: Attempt, new: GradingResult
) -> GradingResult:
    """Return `new` if it may replace the result of `stored`; else that result."""
    old = stored.result
    old_state = ResultState(old.fingerprint, old.failure_cause)
    new_state = ResultState(new.fingerprint, new.failure_cause)
    if should_replace_result(old_state, new_state, assignment.compiled.fingerprint):
        return new
    if new.failure_cause is FailureCause.GRADER:
        changes.failure_reasons[stored.digest] = new.failure_reason
    return old


def _get_column_values(attempt: Attempt) -> dict[str, Any]:
    """Return the submission's columns that a later import of `attempt` may update."""
    return {
        "identity_id": attempt.identity_id,
        "source_path": attempt.source_path,
        "lms": attempt.lms,
        "files_digest": attempt.files_digest,
        "rank": attempt.rank,
        "lms_timestamp": attempt.submitted_at,
        "is_late": attempt.is_late,
        "lms_attempt_number": attempt.lms_attempt_number,
        "feedback_path": attempt.feedback_path,
        "manual_points": attempt.manual_points,
        "is_manual_grading_done": attempt.is_manual_grading_done,
    }


def _write_changes(
    transaction: Transaction, assignment: CourseAssignment, changes: _Changes
) -> None:
    """Write `changes` to the submissions of `assignment`, and invalidate the grades they affect."""
    session = transaction.session
    inserted = [{"id": row_id, **values} for row_id, values in changes.inserted.items()]
    insert_rows(session, SubmissionRow, inserted)
    if updated := [{"id": row_id, **values} for row_id, values in changes.updated.items()]:
        session.execute(update(SubmissionRow), updated)
    attach_files(session, changes.files)
    invalidate_grades(transaction, assignment.id, changes.changed_user_ids, ChangeCause.SUBMISSION)
    regraded = [item for item in changes.results.items() if item[0] not in changes.inserted]
    record_results(transaction, assignment, regraded, ChangeCause.REGRADE)
    new_results = [item for item in changes.results.items() if item[0] in changes.inserted]
    record_results(transaction, assignment, new_results, ChangeCause.SUBMISSION)
