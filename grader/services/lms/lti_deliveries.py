"""Decide what each due `grade_sync` row sends to its LTI column, and record the outcome.

A row is claimed in one write transaction, posted outside any, and settled in another. These
functions check no permission.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import exists, insert, literal, select, update

from grader.gradebook.record import StudentRecord
from grader.gradebook.release import compute_released_grade
from grader.lms.lti.grade_service import Score
from grader.lms.lti.platform import Platform
from grader.model.assignment import Assignment
from grader.model.attempts import SubmissionSource
from grader.model.lms import HoldReason
from grader.model.people import Role
from grader.services.grades.records import load_record
from grader.services.lms.lti_platforms import convert_platform_row
from grader.services.lms.sent_scores import SentScores, load_scores_by_sync_id, replace_scores
from grader.services.transaction import Transaction
from grader.storage.schema.lms import (
    GradeSyncRow,
    LineItemRow,
    LtiContextRow,
    LtiMembershipRow,
    LtiPlatformRow,
)
from grader.storage.schema.people import EnrollmentRow

FIRST_RETRY_SECONDS = 2.0  # the delay doubles from this to the maximum
MAX_RETRY_SECONDS = 1800.0
_MAX_DOUBLING_COUNT = 20
_LEASE_SECONDS = 120  # after which the row of a killed process is due again


class ReleasedScore(NamedTuple):
    score: Score
    submission_digest: str


class Delivery(NamedTuple):
    """One score on its way to one column."""

    sync_id: int
    lease_ends_at: float
    platform: Platform
    assignment: Assignment
    line_item_id: int
    line_item_url: str  # "" if the column is yet to be found or created in `container_url`
    container_url: str
    can_read_results: bool
    subject: str
    released: ReleasedScore
    timestamp: float
    is_new_work: bool
    earlier_fractions: tuple[float, ...]  # the scores of ours that the column may hold
    next_due_at: float | None  # when the assignment closes for the student, if that is ahead


def create_missing_sync_rows(
    transaction: Transaction, context_id: int | None = None, user_ids: Sequence[int] | None = None
) -> None:
    """Add a due `grade_sync` row for each student and column of a context that has none.

    `context_id` and `user_ids` restrict that, unless they are None.
    """
    has_row = exists().where(
        GradeSyncRow.line_item_id == LineItemRow.id,
        GradeSyncRow.user_id == LtiMembershipRow.user_id,
    )
    pairs = (
        select(LineItemRow.id, LtiMembershipRow.user_id, literal(transaction.now))
        .join(LtiMembershipRow, LtiMembershipRow.context_id == LineItemRow.context_id)
        .where(LtiMembershipRow.role == Role.STUDENT, LineItemRow.removed_at.is_(None), ~has_row)
        .distinct()
    )
    if context_id is not None:
        pairs = pairs.where(LineItemRow.context_id == context_id)
    if user_ids is not None:
        pairs = pairs.where(LtiMembershipRow.user_id.in_(user_ids))
    columns = ["line_item_id", "user_id", "due_at"]
    transaction.session.flush()
    transaction.session.execute(insert(GradeSyncRow).from_select(columns, pairs))


def reschedule_failed_rows(transaction: Transaction) -> None:
    """Make every row that awaits a retry due now."""
    is_failed = (GradeSyncRow.error != "") & GradeSyncRow.due_at.is_not(None)
    transaction.session.execute(
        update(GradeSyncRow).where(is_failed).values(due_at=transaction.now)
    )


def find_due_sync_id(transaction: Transaction) -> int | None:
    """Return the id of the `grade_sync` row that has been due the longest, if any is due."""
    return transaction.session.scalar(
        select(GradeSyncRow.id)
        .where(GradeSyncRow.due_at <= transaction.now)
        .order_by(GradeSyncRow.due_at)
        .limit(1)
    )


def claim_delivery(transaction: Transaction, sync_id: int) -> Delivery | None:
    """Lease the row `sync_id` and return what to post; or settle it, if there is nothing."""
    session, now = transaction.session, transaction.now
    row = session.get_one(GradeSyncRow, sync_id)
    line_item = session.get_one(LineItemRow, row.line_item_id)
    row.due_at = row.hold_reason = None
    if line_item.removed_at is not None:
        return None
    context = session.get_one(LtiContextRow, line_item.context_id)
    if not context.is_admitted:
        _hold_row(row, HoldReason.CONTEXT_SHUT_OUT)
        return None
    subject = _find_subject(transaction, context.id, row.user_id)
    if subject is None or not _is_enrolled(transaction, row.user_id, context.section_id):
        _hold_row(row, HoldReason.STUDENT_REMOVED)
        return None

    assignment = transaction.get_assignment_by_id(line_item.assignment_id)
    record = load_record(transaction, assignment, row.user_id)
    is_closed = record.policy.is_released(now)
    row.due_at = next_due_at = None if is_closed else record.policy.releases_at
    released = compute_released_score(assignment.compiled, record, is_closed)
    if isinstance(released, HoldReason):
        _hold_row(row, released)
        return None
    if released.score.comment and row.is_final:
        _hold_row(row, HoldReason.TOTAL_ALREADY_SENT)
        return None
    if _is_accepted(row, released):
        _hold_row(row, None)
        return None
    # Moodle compares timestamps in whole seconds, and refuses one that it has seen.
    last_second = int(row.posted_at or 0)
    if int(now) == last_second:
        row.due_at = last_second + 1
        return None

    # Write-ahead: until the LMS confirms the post, it may hold this score or an earlier one.
    fractions = load_scores_by_sync_id(transaction, [row.id])[row.id].fractions
    if row.score is not None and row.max_score:
        fractions += (row.score / row.max_score,)
    pending_fractions = tuple(dict.fromkeys([*fractions, released.score.fraction]))
    replace_scores(transaction, {row.id: SentScores(fractions=pending_fractions)})
    row.score = row.edited_fraction = None
    row.posted_at = timestamp = max(int(now), last_second + 1) + now % 1 * 0.999
    row.due_at = lease_ends_at = now + _LEASE_SECONDS
    return Delivery(
        sync_id=row.id,
        lease_ends_at=lease_ends_at,
        platform=convert_platform_row(session.get_one(LtiPlatformRow, context.platform_id)),
        assignment=assignment.compiled,
        line_item_id=line_item.id,
        line_item_url=line_item.url,
        container_url=line_item.container_url,
        can_read_results=line_item.can_read_results,
        subject=subject,
        released=released,
        timestamp=timestamp,
        is_new_work=released.submission_digest != row.submission_digest,
        earlier_fractions=tuple(dict.fromkeys(fractions)),
        next_due_at=next_due_at,
    )


def compute_released_score(
    assignment: Assignment, record: StudentRecord, is_closed: bool
) -> ReleasedScore | HoldReason:
    """Return the score that an LMS may have for `record` in `assignment`, or why there is none.

    Unless `is_closed`, it is the released points out of all the points. An assignment with manual
    exercises has no such partial score.
    """
    if record.exclusion:
        return HoldReason.EXCLUDED
    if not record.has_grade:
        return HoldReason.NO_SUBMISSION
    released = compute_released_grade(assignment, record, is_closed=is_closed)
    grade, withheld_points = released.grade, released.withheld_points or 0
    has_manual_exercises = any(version.manual_exercises for version in assignment.all_versions)
    has_total = grade.score is not None and grade.totals.max_score > 0
    if withheld_points and (has_manual_exercises or not (has_total or grade.result.failure_cause)):
        return HoldReason.WITHHELD
    if grade.score is None or not has_total:
        if withheld_points and not grade.attempts:  # a total that staff set is withheld too
            return HoldReason.WITHHELD
        return HoldReason.INCOMPLETE if grade.is_incomplete else HoldReason.NOT_GRADED
    attempt = grade.attempt
    is_uploaded = attempt is not None and attempt.source is not SubmissionSource.IMPORT
    score = Score(
        points=grade.score,
        max_points=round(grade.totals.max_score + withheld_points, 4),
        comment=released.withheld_message if withheld_points else "",
        submitted_at=attempt.submitted_at if attempt and is_uploaded else "",
    )
    return ReleasedScore(score, attempt.digest if attempt else "")


def save_line_item_url(transaction: Transaction, line_item_id: int, url: str) -> None:
    """Store `url` as that of `line_item_id`, whose column was found or created."""
    transaction.session.get_one(LineItemRow, line_item_id).url = url


def record_acceptance(transaction: Transaction, delivery: Delivery) -> None:
    """Record that the LMS accepted `delivery`."""
    if row := _release_lease(transaction, delivery, delivery.next_due_at):
        score = delivery.released.score
        row.score, row.max_score, row.comment = score.points, score.max_points, score.comment
        row.submission_digest = delivery.released.submission_digest
        row.is_final = not score.comment
        _hold_row(row, None)
        replace_scores(transaction, {row.id: SentScores(fractions=(score.fraction,))})


def record_lms_edit(transaction: Transaction, delivery: Delivery, edited_fraction: float) -> None:
    """Record that `delivery` was not posted, because a person entered `edited_fraction`."""
    if row := _release_lease(transaction, delivery, delivery.next_due_at):
        _hold_row(row, HoldReason.EDITED_IN_LMS)
        row.edited_fraction = edited_fraction
        replace_scores(transaction, {row.id: SentScores()})  # no score of ours is there now


def record_failure(transaction: Transaction, sync_id: int, error: str) -> None:
    """Record that the row `sync_id` failed with `error`, and schedule its retry."""
    row = transaction.session.get(GradeSyncRow, sync_id)
    if row is None or row.hold_reason is HoldReason.DISMISSED:  # merged or dismissed meanwhile
        return
    delay = FIRST_RETRY_SECONDS * 2 ** min(row.failure_count, _MAX_DOUBLING_COUNT)
    row.due_at = transaction.now + min(delay, MAX_RETRY_SECONDS)
    row.failure_count += 1
    row.error = error


def _find_subject(transaction: Transaction, context_id: int, user_id: int) -> str | None:
    """Return the `sub` with which `user_id` last launched from `context_id` as a student."""
    return transaction.session.scalar(
        select(LtiMembershipRow.subject)
        .filter_by(context_id=context_id, user_id=user_id, role=Role.STUDENT)
        .order_by(LtiMembershipRow.launched_at.desc())
        .limit(1)
    )


def _is_enrolled(transaction: Transaction, user_id: int, section_id: int | None) -> bool:
    """Return whether `user_id` is a student of `section_id`, or was moved from it to another."""
    query = select(EnrollmentRow).filter_by(user_id=user_id, role=Role.STUDENT)
    rows = transaction.session.scalars(query).all()
    section_rows = [row for row in rows if row.section_id == section_id]
    return any(row.removed_at is None for row in section_rows or rows)


def _is_accepted(row: GradeSyncRow, released: ReleasedScore) -> bool:
    """Return whether `released` is what the LMS last accepted for `row`."""
    score = released.score
    return (
        row.score == score.points
        and round(row.max_score or 0, 4) == score.max_points
        and row.comment == score.comment
        and row.submission_digest == released.submission_digest
    )


def _hold_row(row: GradeSyncRow, reason: HoldReason | None) -> None:
    """Record that `row` has nothing to send, for `reason` or because the LMS is up to date."""
    row.hold_reason, row.error, row.failure_count, row.edited_fraction = reason, "", 0, None


def _release_lease(
    transaction: Transaction, delivery: Delivery, due_at: float | None
) -> GradeSyncRow | None:
    """Return the row of `delivery`, now due at `due_at` unless a change has made it due already."""
    row = transaction.session.get(GradeSyncRow, delivery.sync_id)
    if row and row.due_at == delivery.lease_ends_at:
        row.due_at = due_at
    return row
