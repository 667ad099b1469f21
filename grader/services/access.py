"""Authorization. Each service function calls one of these guards before it reads or writes."""

from sqlalchemy import ColumnElement, select, true
from sqlalchemy.orm import InstrumentedAttribute

from grader.errors import PermissionDeniedError
from grader.model.people import Role
from grader.services.actors import Actor, Permission, RoleGrant
from grader.services.transaction import Transaction
from grader.storage.schema.people import EnrollmentRow, UserRow


def load_actor(transaction: Transaction, user_id: int) -> Actor:
    """Return `user_id` as an actor, with the roles that they hold now."""
    user = transaction.session.get_one(UserRow, user_id)
    rows = transaction.session.execute(
        select(EnrollmentRow.role, EnrollmentRow.section_id).where(
            EnrollmentRow.user_id == user_id, EnrollmentRow.removed_at.is_(None)
        )
    )
    grants = tuple(RoleGrant(role, section_id) for role, section_id in rows)
    return Actor(user.name or user.display_id, grants, user_id)


def require_permission(
    transaction: Transaction, permission: Permission, section_id: int | None = None
) -> None:
    """Raise PermissionDeniedError unless the actor has `permission` in `section_id`.

    A `section_id` of None requires it for the whole course.
    """
    if not transaction.actor.has_permission(permission, section_id):
        scope = "the whole course" if section_id is None else "this section"
        raise PermissionDeniedError(f"Your role does not allow this for {scope}.")


def require_any_section(transaction: Transaction, permission: Permission) -> None:
    """Raise PermissionDeniedError unless the actor has `permission` in at least one section."""
    if not transaction.actor.get_section_ids(permission):
        raise PermissionDeniedError("Your role does not allow this.")


def require_student_access(transaction: Transaction, permission: Permission, user_id: int) -> None:
    """Raise PermissionDeniedError unless the actor has `permission` over the student `user_id`.

    Nobody has a staff permission over themselves, so nobody changes their own grade.
    """
    if user_id == transaction.actor.user_id:
        raise PermissionDeniedError("You cannot act as staff on your own work.")
    is_accessible = build_student_filter(transaction, permission, UserRow.id)
    query = select(UserRow.id).where(UserRow.id == user_id, is_accessible)
    if transaction.session.scalar(query) is None:
        raise PermissionDeniedError("This student is not in a section where your role allows this.")


def require_class_wide_change(transaction: Transaction, section_id: int | None = None) -> None:
    """Raise PermissionDeniedError unless the actor may change grades or dates for a whole class.

    The class is `section_id`, or the course if that is None. The actor must not be a student in it.
    """
    require_permission(transaction, Permission.MANAGE, section_id)
    for grant in transaction.actor.grants:
        if grant.role is Role.STUDENT and section_id in (None, grant.section_id):
            raise PermissionDeniedError(
                "You are a student here too, so this could change your grade."
            )


def can_change_class(actor: Actor) -> bool:
    """Return whether `require_class_wide_change` allows `actor` to change the whole course."""
    return actor.has_permission(Permission.MANAGE) and not actor.is_student


def build_student_filter(
    transaction: Transaction, permission: Permission, user_id_column: InstrumentedAttribute[int]
) -> ColumnElement[bool]:
    """Return the condition that the actor has `permission` over the student in `user_id_column`.

    It holds for removed students too. It never holds for the actor.
    """
    actor = transaction.actor
    is_other_user = true() if actor.user_id is None else user_id_column != actor.user_id
    section_ids = actor.get_section_ids(permission)
    if None in section_ids:
        return is_other_user
    student_ids = select(EnrollmentRow.user_id).where(
        EnrollmentRow.role == Role.STUDENT, EnrollmentRow.section_id.in_(section_ids)
    )
    return is_other_user & user_id_column.in_(student_ids)
