"""What staff see of the scores for LTI columns, and their decisions about those that are held."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import func, select, update

from grader.errors import ConflictError, NotFoundError
from grader.model.lms import DestinationKind, HoldReason
from grader.model.people import Role
from grader.model.policy import Dates
from grader.services.access import (
    build_student_filter,
    require_any_section,
    require_class_wide_change,
    require_permission,
    require_student_access,
)
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.grades.records import load_people
from grader.services.lms import lti_dates
from grader.services.lms.sent_scores import SentScores, load_scores_by_sync_id, replace_scores
from grader.services.transaction import Transaction
from grader.storage.policies import load_policies
from grader.storage.schema.grades import GradeRow
from grader.storage.schema.lms import GradeSyncRow, LineItemRow, LtiContextRow
from grader.storage.schema.people import EnrollmentRow

# With these there is no score to send, so an earlier one in the LMS may be wrong.
_STALE_REASONS = (
    HoldReason.NO_SUBMISSION,
    HoldReason.NOT_GRADED,
    HoldReason.INCOMPLETE,
    HoldReason.EXCLUDED,
)


class SyncEntry(NamedTuple):
    """One student's state in one column."""

    user_id: int
    name: str
    score: float | None  # the last that the LMS accepted, if that is known
    max_score: float | None
    error: str
    edited_fraction: float | None


class ColumnStatus(NamedTuple):
    line_item_id: int
    context_title: str
    can_manage: bool  # the actor may remove the column, or replace a score entered in the LMS
    can_read_results: bool
    accepted_count: int
    pending_count: int
    failed: list[SyncEntry]
    stale: list[SyncEntry]  # the LMS has an earlier score, and there is none to replace it
    edited: list[SyncEntry]  # a person entered a score in the LMS
    held: dict[HoldReason, list[SyncEntry]]  # for any other reason
    uses_dates: bool
    dates: Dates  # that the LMS last gave for the whole context
    own_dates_count: int  # students whose launches gave them dates


class SyncStatus(NamedTuple):
    columns: list[ColumnStatus]
    unlinked_names: list[str]  # of the students who have a grade, but no column to send it to


def get_sync_status(transaction: Transaction, assignment: CourseAssignment) -> SyncStatus | None:
    """Return the state of the LTI scores of `assignment` that the actor may see.

    Return None if no section of the actor's has an LTI context.
    """
    require_any_section(transaction, Permission.GRADE)
    session, actor = transaction.session, transaction.actor
    contexts = {
        context.id: context
        for context in session.scalars(select(LtiContextRow))
        if context.section_id and actor.has_permission(Permission.GRADE, context.section_id)
    }
    if not contexts:
        return None
    is_active = (
        (LineItemRow.assignment_id == assignment.id)
        & (LineItemRow.kind == DestinationKind.LTI)
        & LineItemRow.removed_at.is_(None)
    )
    line_items = session.scalars(select(LineItemRow).where(is_active).order_by(LineItemRow.id))
    columns = [
        _summarize_column(transaction, line_item, contexts[line_item.context_id])
        for line_item in line_items.all()
        if line_item.context_id in contexts
    ]
    linked_ids = select(GradeSyncRow.user_id).join(LineItemRow).where(is_active)
    enrolled_ids = select(EnrollmentRow.user_id).filter_by(role=Role.STUDENT, removed_at=None)
    unlinked_ids = session.scalars(
        select(GradeRow.user_id).where(
            GradeRow.assignment_id == assignment.id,
            GradeRow.user_id.not_in(linked_ids),
            GradeRow.user_id.in_(enrolled_ids),
            build_student_filter(transaction, Permission.GRADE, GradeRow.user_id),
        )
    )
    people = load_people(transaction, unlinked_ids.all())
    return SyncStatus(columns, sorted(person.name or person.id for person in people.values()))


def count_unsent_scores(transaction: Transaction) -> dict[int, int]:
    """Return by assignment id how many of the actor's students' LTI scores need attention.

    Those were refused, were edited in the LMS, or stand there though their grade is gone.
    """
    row = GradeSyncRow
    is_stale = row.hold_reason.in_(_STALE_REASONS) & row.score.is_not(None)
    query = (
        select(LineItemRow.assignment_id, func.count())
        .join(row)
        .join(LtiContextRow)
        .where(LineItemRow.removed_at.is_(None))
        .where((row.error != "") | (row.hold_reason == HoldReason.EDITED_IN_LMS) | is_stale)
        .where(build_student_filter(transaction, Permission.GRADE, row.user_id))
        .group_by(LineItemRow.assignment_id)
    )
    return dict(transaction.session.execute(query).all())


def set_date_source(
    transaction: Transaction, assignment: CourseAssignment, line_item_id: int, uses_dates: bool
) -> None:
    """Take the dates of `assignment` from the column `line_item_id` if `uses_dates`, or stop."""
    line_item = _get_line_item(transaction, assignment, line_item_id, Permission.MANAGE)
    context = transaction.session.get_one(LtiContextRow, line_item.context_id)
    require_class_wide_change(transaction, context.section_id)
    lti_dates.set_date_source(transaction, line_item, uses_dates)


def retry_scores(transaction: Transaction, assignment: CourseAssignment, line_item_id: int) -> None:
    """Make the failed and held scores of `line_item_id` in `assignment` due now."""
    _get_line_item(transaction, assignment, line_item_id, Permission.GRADE)
    is_unsent = (GradeSyncRow.error != "") | GradeSyncRow.hold_reason.is_not(None)
    is_accessible = build_student_filter(transaction, Permission.GRADE, GradeSyncRow.user_id)
    transaction.session.execute(
        update(GradeSyncRow)
        .where(GradeSyncRow.line_item_id == line_item_id, is_unsent, is_accessible)
        .values(due_at=transaction.now, failure_count=0)
    )


def dismiss_score(
    transaction: Transaction, assignment: CourseAssignment, line_item_id: int, user_id: int
) -> None:
    """Stop retrying the failed score of `user_id` for `line_item_id`, until the grade changes."""
    row = _get_sync_row(transaction, assignment, line_item_id, user_id)
    if row.error:
        policy = load_policies(transaction.session, assignment.id, [user_id])[user_id]
        row.due_at = None if policy.is_released(transaction.now) else policy.releases_at
        row.hold_reason, row.error, row.failure_count = HoldReason.DISMISSED, "", 0


def replace_lms_edit(
    transaction: Transaction,
    assignment: CourseAssignment,
    line_item_id: int,
    user_id: int,
    edited_fraction: float | None,
) -> None:
    """Let our score for `user_id` replace `edited_fraction`, which a person entered in the LMS.

    Raise ConflictError if `line_item_id` has since been seen to hold another score.
    """
    row = _get_sync_row(transaction, assignment, line_item_id, user_id)
    if edited_fraction is None or row.edited_fraction != edited_fraction:
        raise ConflictError("The score in the LMS changed after you loaded the page.")
    scores = load_scores_by_sync_id(transaction, [row.id])[row.id]
    replace_scores(transaction, {row.id: scores.concatenate(SentScores((), (edited_fraction,)))})
    row.due_at, row.hold_reason = transaction.now, None


def remove_column(
    transaction: Transaction, assignment: CourseAssignment, line_item_id: int
) -> None:
    """Stop sending scores of `assignment` to `line_item_id`, until a launch names it again."""
    line_item = _get_line_item(transaction, assignment, line_item_id, Permission.MANAGE)
    line_item.removed_at = line_item.removed_at or transaction.now


def _summarize_column(
    transaction: Transaction, line_item: LineItemRow, context: LtiContextRow
) -> ColumnStatus:
    """Return the status of `line_item` in `context`, for the students whom the actor may see."""
    rows = transaction.session.execute(
        select(GradeSyncRow.__table__).where(
            GradeSyncRow.line_item_id == line_item.id,
            build_student_filter(transaction, Permission.GRADE, GradeSyncRow.user_id),
        )
    ).all()
    unsent_rows = [row for row in rows if row.error or row.hold_reason]
    people = load_people(transaction, [row.user_id for row in unsent_rows])
    failed, stale, held = [], [], defaultdict(list)
    for row in sorted(unsent_rows, key=lambda row: people[row.user_id].name.casefold()):
        name = people[row.user_id].name or people[row.user_id].id
        entry = SyncEntry(
            row.user_id, name, row.score, row.max_score, row.error, row.edited_fraction
        )
        if row.error:
            failed.append(entry)
        elif row.hold_reason in _STALE_REASONS and row.score is not None:
            stale.append(entry)
        else:
            held[row.hold_reason].append(entry)
    accepted_count = sum(
        row.score is not None and not (row.error or row.hold_reason) for row in rows
    )
    return ColumnStatus(
        line_item_id=line_item.id,
        context_title=context.title,
        can_manage=transaction.actor.has_permission(Permission.MANAGE, context.section_id),
        can_read_results=line_item.can_read_results,
        accepted_count=accepted_count,
        pending_count=len(rows) - len(unsent_rows) - accepted_count,
        failed=failed,
        stale=stale,
        edited=held.pop(HoldReason.EDITED_IN_LMS, []),
        held={reason: held[reason] for reason in HoldReason if reason in held},
        uses_dates=line_item.uses_dates,
        dates=Dates(line_item.opens_at, line_item.due_at, line_item.closes_at),
        own_dates_count=len(lti_dates.list_student_schedules(transaction, line_item)),
    )


def _get_line_item(
    transaction: Transaction,
    assignment: CourseAssignment,
    line_item_id: int,
    permission: Permission,
) -> LineItemRow:
    """Return the LTI column `line_item_id` of `assignment`, if the actor has `permission` there."""
    require_any_section(transaction, permission)
    line_item = transaction.session.get(LineItemRow, line_item_id)
    if not line_item or line_item.assignment_id != assignment.id or not line_item.context_id:
        raise NotFoundError("There is no such column.")
    context = transaction.session.get_one(LtiContextRow, line_item.context_id)
    require_permission(transaction, permission, context.section_id)
    return line_item


def _get_sync_row(
    transaction: Transaction, assignment: CourseAssignment, line_item_id: int, user_id: int
) -> GradeSyncRow:
    """Return the row of `user_id` for `line_item_id`, if the actor manages both."""
    require_student_access(transaction, Permission.MANAGE, user_id)
    _get_line_item(transaction, assignment, line_item_id, Permission.MANAGE)
    query = select(GradeSyncRow).filter_by(line_item_id=line_item_id, user_id=user_id)
    row = transaction.session.scalar(query)
    if row is None:
        raise NotFoundError("This student has no score for this column.")
    return row
