"""List, add, rename and delete sections."""

from typing import NamedTuple

from sqlalchemy import func, select

from grader.errors import InvalidRequestError, NotFoundError
from grader.model.people import Role
from grader.services.access import require_any_section, require_permission
from grader.services.accounts.users import get_or_create_section
from grader.services.actors import Permission
from grader.services.edits import Edit, merge_edits
from grader.services.transaction import Transaction
from grader.storage.schema.content import SubmissionPolicyRow
from grader.storage.schema.lms import LtiContextRow
from grader.storage.schema.people import EnrollmentRow, SectionRow


class Section(NamedTuple):
    id: int
    name: str
    student_count: int


def load_section_names(transaction: Transaction) -> dict[int, str]:
    """Return the name of each section, by id, in order of name."""
    query = select(SectionRow.id, SectionRow.name).order_by(SectionRow.name)
    return {row.id: row.name for row in transaction.session.execute(query)}


def list_sections(transaction: Transaction) -> list[Section]:
    """Return the sections in which the actor is staff."""
    require_any_section(transaction, Permission.GRADE)
    rows = transaction.session.execute(
        select(EnrollmentRow.section_id, func.count())
        .filter_by(role=Role.STUDENT, removed_at=None)
        .group_by(EnrollmentRow.section_id)
    )
    student_counts = dict(rows.all())
    return [
        Section(section_id, name, student_counts.get(section_id, 0))
        for section_id, name in load_section_names(transaction).items()
        if transaction.actor.has_permission(Permission.GRADE, section_id)
    ]


def check_section_exists(transaction: Transaction, section_id: int | None) -> None:
    """Raise InvalidRequestError unless `section_id` is None or the id of a section."""
    if section_id is not None and section_id not in load_section_names(transaction):
        raise InvalidRequestError("That section no longer exists.")


def add_section(transaction: Transaction, name: str) -> int:
    """Create the section `name` and return its id. Raise InvalidRequestError if it exists."""
    require_permission(transaction, Permission.MANAGE)
    _check_name_is_free(transaction, name)
    return get_or_create_section(transaction, name)


def rename_section(transaction: Transaction, section_id: int, name: Edit) -> None:
    """Apply the edit `name` to `section_id`. Raise ConflictError if another user renamed it."""
    row = _load_managed_section(transaction, section_id)
    if changes := merge_edits({"name": row.name}, {"name": name}):
        _check_name_is_free(transaction, changes["name"])
        row.name = changes["name"]


def delete_section(transaction: Transaction, section_id: int) -> None:
    """Delete `section_id`. Raise InvalidRequestError if it has students, staff or an LMS course."""
    session = transaction.session
    row = _load_managed_section(transaction, section_id)
    enrollments = session.scalars(select(EnrollmentRow).filter_by(section_id=section_id)).all()
    if any(item.removed_at is None for item in enrollments):
        raise InvalidRequestError(f"{row.name} still has students or staff. Move them first.")
    if session.scalar(select(LtiContextRow.id).filter_by(section_id=section_id).limit(1)):
        raise InvalidRequestError(f"{row.name} is a course of your LMS, so it has to stay.")
    for enrollment in enrollments:
        if enrollment.role is Role.STUDENT:
            enrollment.section_id = None
        else:
            session.delete(enrollment)  # with no section, restoring it would cover the course
    for policy in session.scalars(select(SubmissionPolicyRow).filter_by(section_id=section_id)):
        session.delete(policy)
    session.flush()
    session.delete(row)


def _load_managed_section(transaction: Transaction, section_id: int) -> SectionRow:
    require_permission(transaction, Permission.MANAGE)
    if section_id not in load_section_names(transaction):
        raise NotFoundError("There is no such section.")
    return transaction.session.get_one(SectionRow, section_id)


def _check_name_is_free(transaction: Transaction, name: str) -> None:
    if name in load_section_names(transaction).values():
        raise InvalidRequestError(f"There is already a section called {name}.")
