"""Who may see and change which users."""

from grader.errors import InvalidRequestError, NotFoundError, PermissionDeniedError
from grader.model.people import Role
from grader.services.actors import Actor, Permission
from grader.services.transaction import Transaction
from grader.storage.people import Enrollment, User, load_users


def can_grant_role(actor: Actor, role: Role, section_id: int | None) -> bool:
    """Return whether `actor` may give or take `role` in `section_id`, which is None for all.

    Instructors appoint the TAs of their sections, except where they are students themselves.
    All other staff are the owner's to appoint.
    """
    if role is Role.STUDENT:
        return actor.has_permission(Permission.MANAGE, section_id)
    if (
        role is Role.TA
        and section_id is not None
        and (Role.STUDENT, section_id) not in actor.grants
    ):
        return actor.has_permission(Permission.MANAGE, section_id)
    return actor.has_permission(Permission.ADMINISTER)


def can_manage_user(actor: Actor, user: User) -> bool:
    """Return whether `actor` may change `user` and have their link, which carries all their roles.

    That takes the right to grant each of their staff roles, and one of their student roles.
    """
    if user.id == actor.user_id:
        return False
    enrollments = list_current_enrollments(user)
    student_rights: list[bool] = []
    staff_rights: list[bool] = []
    for item in enrollments:
        rights = student_rights if item.role is Role.STUDENT else staff_rights
        rights.append(can_grant_role(actor, item.role, item.section_id))
    return bool(enrollments) and all(staff_rights) and (any(student_rights) or not student_rights)


def can_see_user(actor: Actor, user: User) -> bool:
    """Return whether `actor` may see the page of `user`."""
    if user.id == actor.user_id or can_manage_user(actor, user):
        return actor.is_staff
    return any(
        item.role is Role.STUDENT and actor.has_permission(Permission.GRADE, item.section_id)
        for item in user.enrollments
    )


def list_current_enrollments(user: User) -> list[Enrollment]:
    """Return the active roles of `user`. A former student's are included, since the work stays."""
    active = [item for item in user.enrollments if not item.is_removed]
    if not active:
        return user.enrollments
    if user.is_enrolled_student:
        return active
    return active + [item for item in user.enrollments if item.role is Role.STUDENT]


def load_user(transaction: Transaction, user_id: int) -> User:
    """Return `user_id`. Raise NotFoundError if there is no such user, or they were merged."""
    user = load_users(transaction.session, [user_id]).get(user_id) if user_id < 2**63 else None
    if user is None:
        raise NotFoundError("There is no such person. They may have been merged with another.")
    return user


def load_managed_user(transaction: Transaction, user_id: int) -> User:
    """Return `user_id`. Raise PermissionDeniedError unless the actor may change that user."""
    if user_id == transaction.actor.user_id:
        raise PermissionDeniedError("You cannot do this to yourself. Ask a colleague.")
    user = load_user(transaction, user_id)
    if not can_manage_user(transaction.actor, user):
        raise PermissionDeniedError("Your role does not allow you to change this person.")
    return user


def require_role_grant(transaction: Transaction, role: Role, section_id: int | None) -> None:
    """Raise PermissionDeniedError unless the actor may give or take `role` in `section_id`."""
    if not can_grant_role(transaction.actor, role, section_id):
        raise PermissionDeniedError("Your role does not allow you to give or take this role there.")


def load_merge_pair(transaction: Transaction, source_id: int, target_id: int) -> tuple[User, User]:
    """Return both users, if the actor may merge them. Staff may merge their own two accounts."""
    if source_id == target_id:
        raise InvalidRequestError("Choose two different people.")
    source = load_managed_user(transaction, source_id)
    if target_id != transaction.actor.user_id:
        return source, load_managed_user(transaction, target_id)
    target = load_user(transaction, target_id)
    if source.is_student or target.is_student:
        raise PermissionDeniedError("This could change your own grade. Ask a colleague.")
    return source, target
