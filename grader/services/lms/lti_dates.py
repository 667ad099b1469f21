"""Take an assignment's dates from the LMS: a section's from its column, a student's from a launch.

A section's date is written when the LMS changes it, so staff can still edit it here. A staff
member's launch gives no dates, because Canvas gives staff the latest of anyone's.
"""

from collections.abc import Sequence

from sqlalchemy import select

from grader.model.policy import Dates
from grader.services.grades.schedules import reschedule_work, store_dates
from grader.services.transaction import Transaction
from grader.storage.policies import get_or_create_policy_row
from grader.storage.schema.lms import LineItemRow, LtiContextRow, LtiMembershipRow
from grader.storage.schema.schedules import StudentScheduleRow


def apply_column_dates(transaction: Transaction, line_item_id: int, dates: Dates) -> None:
    """Give the section of `line_item_id` the opening and due times in `dates`, if they are new.

    Students who had the column's earlier times follow, without having to launch again.
    """
    line_item = transaction.session.get_one(LineItemRow, line_item_id)
    if not _accepts_dates(transaction, line_item, dates):
        return
    old_dates = Dates(line_item.opens_at, line_item.due_at, line_item.closes_at)
    # A column has no closing time. The one from launches holds until the due time moves.
    closes_at = line_item.closes_at if dates.due_at == line_item.due_at else None
    changes = {
        name: getattr(dates, name)
        for name in ("opens_at", "due_at")
        if getattr(dates, name) != getattr(old_dates, name)
    }
    if not changes:
        return
    for row in list_student_schedules(transaction, line_item):
        for name, value in changes.items():
            if getattr(row, name) == getattr(old_dates, name):
                setattr(row, name, value)
    line_item.opens_at, line_item.due_at = dates.opens_at, dates.due_at
    line_item.closes_at = closes_at
    _update_section_dates(transaction, line_item, changes)


def apply_launch_dates(
    transaction: Transaction, line_item_id: int, user_id: int, dates: Dates
) -> None:
    """Give the student `user_id` the `dates` of their launch of the link of `line_item_id`.

    The section closes with the earliest student who has the column's own due time.
    """
    line_item = transaction.session.get_one(LineItemRow, line_item_id)
    if not _accepts_dates(transaction, line_item, dates):
        return
    store_dates(transaction, line_item.assignment_id, dates, user_id=user_id)
    has_general_due_time = dates.due_at is not None and dates.due_at == line_item.due_at
    closes_at, known_closes_at = dates.closes_at, line_item.closes_at
    if has_general_due_time and closes_at and (not known_closes_at or closes_at < known_closes_at):
        line_item.closes_at = closes_at
        _update_section_dates(transaction, line_item, {"closes_at": closes_at})


def set_date_source(transaction: Transaction, line_item: LineItemRow, uses_dates: bool) -> None:
    """Start or stop taking dates from `line_item`. Its section keeps the dates that it has."""
    if line_item.uses_dates == uses_dates:
        return
    line_item.uses_dates = uses_dates
    line_item.opens_at = line_item.due_at = line_item.closes_at = None
    transaction.session.get_one(LtiContextRow, line_item.context_id).refresh_at = transaction.now
    for row in list_student_schedules(transaction, line_item):
        row.opens_at = row.due_at = row.closes_at = None
    _update_section_dates(transaction, line_item, {})


def list_student_schedules(
    transaction: Transaction, line_item: LineItemRow
) -> Sequence[StudentScheduleRow]:
    """Return the rows of the members of the context of `line_item` who have dates of their own."""
    row = StudentScheduleRow
    member_ids = select(LtiMembershipRow.user_id).filter_by(context_id=line_item.context_id)
    query = select(row).where(
        row.assignment_id == line_item.assignment_id,
        row.user_id.in_(member_ids),
        row.opens_at.is_not(None) | row.due_at.is_not(None) | row.closes_at.is_not(None),
    )
    return transaction.session.scalars(query).all()


def _accepts_dates(transaction: Transaction, line_item: LineItemRow, dates: Dates) -> bool:
    """Return whether `dates` apply to `line_item`.

    They do not if all precede its context's admission: a copied course keeps last term's dates,
    which would open the assignment and release its keys at once.
    """
    context = transaction.session.get_one(LtiContextRow, line_item.context_id)
    is_outdated = any(dates) and max(filter(None, dates)) < (context.admitted_at or 0)
    return line_item.uses_dates and context.is_admitted and not is_outdated


def _update_section_dates(
    transaction: Transaction, line_item: LineItemRow, changes: dict[str, float | None]
) -> None:
    """Apply `changes` to the dates of the section of `line_item`, and update everyone's work."""
    section_id = transaction.session.get_one(LtiContextRow, line_item.context_id).section_id
    row = get_or_create_policy_row(transaction.session, line_item.assignment_id, section_id)
    for name, value in changes.items():
        setattr(row, name, value)
    reason = "the dates from the LMS changed"
    reschedule_work(transaction, line_item.assignment_id, None, reason, had_due_time=True)
