"""Move, remove and give links to many students at once. These functions check no permission."""

from collections.abc import Sequence

from sqlalchemy import delete, select, update

from grader.model.people import Role
from grader.services.accounts.users import (
    generate_link_token,
    invalidate_user_grades,
    log_user_changes,
)
from grader.services.grades.schedules import extend_release_times
from grader.services.lms.sent_scores import schedule_user_sync
from grader.services.transaction import Transaction
from grader.services.uploads.drafts import reschedule_drafts
from grader.storage.bulk import iter_chunks
from grader.storage.schema.jobs import DraftRow
from grader.storage.schema.lms import GradeSyncRow
from grader.storage.schema.people import EnrollmentRow, SectionRow, UserRow
from grader.storage.schema.sessions import SessionRow

_IS_STUDENT = EnrollmentRow.role == Role.STUDENT


def move_students(
    transaction: Transaction, user_ids: Sequence[int], section_id: int | None
) -> None:
    """Make `section_id` the only section of each of `user_ids` who is not a student in it yet."""
    session = transaction.session
    name = session.get_one(SectionRow, section_id).name if section_id else "no section"
    for chunk in iter_chunks(list(dict.fromkeys(user_ids))):
        present_ids = session.scalars(
            select(EnrollmentRow.user_id)
            .filter_by(section_id=section_id, removed_at=None)
            .where(_IS_STUDENT, EnrollmentRow.user_id.in_(chunk))
        )
        moved_ids = sorted(set(chunk) - set(present_ids))
        # The old row is deleted, since a removed one would keep its section's staff's access.
        session.execute(
            delete(EnrollmentRow).where(_IS_STUDENT, EnrollmentRow.user_id.in_(moved_ids))
        )
        session.add_all(
            EnrollmentRow(user_id=user_id, role=Role.STUDENT, section_id=section_id)
            for user_id in moved_ids
        )
        record_enrollment_change(transaction, moved_ids, f"Placed in {name}")


def remove_students(
    transaction: Transaction, user_ids: Sequence[int], section_id: int | None = None
) -> None:
    """Remove `user_ids` as students of `section_id`, or of every section, and sign them out."""
    for chunk in iter_chunks(user_ids):
        statement = update(EnrollmentRow).where(_IS_STUDENT, EnrollmentRow.user_id.in_(chunk))
        if section_id is not None:
            statement = statement.filter_by(section_id=section_id)
        transaction.session.execute(
            statement.filter_by(removed_at=None).values(removed_at=transaction.now)
        )
        transaction.session.execute(delete(SessionRow).where(SessionRow.user_id.in_(chunk)))
    record_enrollment_change(transaction, user_ids, "Removed from the class")


def create_missing_links(transaction: Transaction, user_ids: Sequence[int]) -> int:
    """Give a sign-in link to each of `user_ids` who has none, and return how many those are."""
    rows = []
    for chunk in iter_chunks(user_ids):
        query = select(UserRow.id).where(UserRow.id.in_(chunk), UserRow.link_token.is_(None))
        for user_id in transaction.session.scalars(query):
            rows.append({"id": user_id, "link_token": generate_link_token()})
    if rows:
        transaction.session.execute(update(UserRow), rows)
    return len(rows)


def record_enrollment_change(
    transaction: Transaction, user_ids: Sequence[int], description: str
) -> None:
    """Log `description` for `user_ids`, and update what follows from a student's section."""
    log_user_changes(transaction, [(user_id, description) for user_id in user_ids])
    invalidate_user_grades(transaction, user_ids, description)
    for chunk in iter_chunks(user_ids):
        schedule_user_work(transaction, chunk)


def schedule_user_work(transaction: Transaction, user_ids: Sequence[int]) -> None:
    """Have the drafts of `user_ids` fall due, and their grades sync, under their current roles."""
    session = transaction.session
    drafted = select(DraftRow.assignment_id).where(DraftRow.user_id.in_(user_ids)).distinct()
    for assignment_id in session.scalars(drafted).all():
        reschedule_drafts(transaction, assignment_id, user_ids)
    extend_release_times(transaction, user_ids)
    synced = select(GradeSyncRow.user_id).where(GradeSyncRow.user_id.in_(user_ids)).distinct()
    for user_id in session.scalars(synced).all():
        schedule_user_sync(transaction, user_id)
