"""Update what depends on students' dates, after those change. This checks no permission."""

from collections.abc import Sequence
from math import inf

from sqlalchemy import ColumnElement, select

from grader.model.grades import ChangeCause
from grader.model.people import Role
from grader.model.policy import Dates
from grader.services.grades.grade_refresh import invalidate_grades, schedule_grade_sync
from grader.services.transaction import Transaction
from grader.services.uploads.drafts import reschedule_drafts
from grader.storage.bulk import iter_chunks
from grader.storage.policies import (
    find_policy_row,
    get_or_create_policy_row,
    get_or_create_schedule_row,
    has_due_time,
    load_policies,
    load_section_policies,
)
from grader.storage.schema.content import SubmissionPolicyRow
from grader.storage.schema.people import EnrollmentRow
from grader.storage.schema.schedules import AccommodationRow, StudentScheduleRow


def store_dates(
    transaction: Transaction,
    assignment_id: int,
    dates: Dates,
    *,
    section_id: int | None = None,
    user_id: int | None = None,
) -> bool:
    """Replace the dates of `user_id`, of `section_id`, or of the course. Say if they changed.

    A student's accommodation and extension apply on top of `dates`.
    """
    session = transaction.session
    row = (
        get_or_create_policy_row(session, assignment_id, section_id)
        if user_id is None
        else get_or_create_schedule_row(session, assignment_id, user_id)
    )
    if Dates(row.opens_at, row.due_at, row.closes_at) == dates:
        return False
    had_due_time = row.due_at is not None
    user_ids = None if user_id is None else [user_id]
    old_policies = user_ids and load_policies(session, assignment_id, user_ids)
    row.opens_at, row.due_at, row.closes_at = dates
    # Most launches repeat the section's dates, and their time must not grow with the class.
    if user_ids and load_policies(session, assignment_id, user_ids) == old_policies:
        return True
    reschedule_work(transaction, assignment_id, user_ids, "the dates changed", had_due_time)
    return True


def reschedule_work(
    transaction: Transaction,
    assignment_id: int,
    user_ids: Sequence[int] | None,
    reason: str,
    had_due_time: bool = False,
) -> None:
    """Update the drafts, lateness, release time and LMS scores of `user_ids`, or of everyone.

    `reason` goes into the audit log. `had_due_time` says that the change may have removed one.
    """
    reschedule_drafts(transaction, assignment_id, user_ids)
    if had_due_time or has_due_time(transaction.session, assignment_id):
        invalidate_grades(transaction, assignment_id, user_ids, ChangeCause.POLICY, reason)
    row = get_or_create_policy_row(transaction.session, assignment_id)
    student_ids = _list_student_ids(transaction)
    synced_ids = student_ids if user_ids is None else user_ids
    # More time for one student does not withdraw results that the class has already seen.
    if user_ids is None or (row.last_closes_at or inf) > transaction.now:
        last_closes_at = _find_last_closing_time(transaction, assignment_id, student_ids)
        if last_closes_at != row.last_closes_at:
            row.last_closes_at, synced_ids = last_closes_at, student_ids
    for chunk in iter_chunks(synced_ids):
        schedule_grade_sync(transaction, assignment_id, chunk)


def initialize_release_time(transaction: Transaction, assignment_id: int) -> None:
    """Compute the release time of `assignment_id` if it has dates and none, as after an upgrade.

    If the course's closing time has passed, the class has its results, and keeps them.
    """
    row = find_policy_row(transaction.session, assignment_id)
    if row is None or row.last_closes_at is not None:
        return
    if row.closes_at is not None and row.closes_at <= transaction.now:
        row.last_closes_at = row.closes_at
    else:
        student_ids = _list_student_ids(transaction)
        row.last_closes_at = _find_last_closing_time(transaction, assignment_id, student_ids)


def extend_release_times(transaction: Transaction, user_ids: Sequence[int]) -> None:
    """Make each release that is ahead wait for `user_ids`, whose enrollments changed.

    Its time does not grow with the class, so it makes no release earlier.
    """
    query = select(SubmissionPolicyRow).where(SubmissionPolicyRow.last_closes_at > transaction.now)
    student_ids = _list_student_ids(transaction, EnrollmentRow.user_id.in_(user_ids))
    for row in transaction.session.scalars(query).all():
        last_closes_at = _find_last_closing_time(transaction, row.assignment_id, student_ids)
        row.last_closes_at = max(row.last_closes_at or 0, last_closes_at or 0)


def merge_schedules(transaction: Transaction, source_id: int, target_id: int) -> None:
    """Give `target_id` the larger accommodation and the earlier start of the two users.

    It gets the dates of `source_id` where it has none.
    """
    session = transaction.session
    if source := session.get(AccommodationRow, source_id):
        if target := session.get(AccommodationRow, target_id):
            target.time_factor = max(source.time_factor, target.time_factor)
            target.extra_days = max(source.extra_days, target.extra_days)
            session.delete(source)
        else:
            source.user_id = target_id
    for row in session.scalars(select(StudentScheduleRow).filter_by(user_id=source_id)).all():
        kept = get_or_create_schedule_row(session, row.assignment_id, target_id)
        kept.started_at = min(filter(None, (row.started_at, kept.started_at)), default=None)
        if not (kept.opens_at or kept.due_at or kept.closes_at):
            kept.opens_at, kept.due_at, kept.closes_at = row.opens_at, row.due_at, row.closes_at
        session.delete(row)


def _list_student_ids(transaction: Transaction, *conditions: ColumnElement[bool]) -> Sequence[int]:
    query = select(EnrollmentRow.user_id).where(
        EnrollmentRow.role == Role.STUDENT, EnrollmentRow.removed_at.is_(None), *conditions
    )
    return transaction.session.scalars(query.distinct()).all()


def _find_last_closing_time(
    transaction: Transaction, assignment_id: int, user_ids: Sequence[int]
) -> float | None:
    """Return the latest closing time of `user_ids` and of any section; inf if one never closes.

    A section counts even if it is empty, because an LMS adds its students when they first launch.
    If it sends each student's opening time, one who has none yet counts too.
    """
    session = transaction.session
    sections = load_section_policies(session, assignment_id)
    times = [policy.closes_at for key, policy in sections.items() if key and policy.closes_at]
    opening_query = select(StudentScheduleRow.opens_at).where(
        StudentScheduleRow.assignment_id == assignment_id, StudentScheduleRow.opens_at.is_not(None)
    )
    opens_per_student = session.scalar(opening_query.limit(1)) is not None
    for chunk in iter_chunks(user_ids):
        policies = load_policies(session, assignment_id, chunk).values()
        times += [
            policy.closes_at or inf
            for policy in policies
            if policy.opens_at is not None or opens_per_student
        ]
    return max(times, default=None)
