"""What staff do to one user: add, edit, remove, restore and merge, and change roles and links."""

from collections.abc import Mapping

from sqlalchemy import select, update

from grader.errors import ConflictError, InvalidRequestError, NotFoundError, PermissionDeniedError
from grader.model.people import Identity, Person, Role
from grader.services.access import require_any_section
from grader.services.accounts.enrollments import (
    create_missing_links,
    move_students,
    record_enrollment_change,
)
from grader.services.accounts.identity_moves import move_identity
from grader.services.accounts.merging import merge_user_rows
from grader.services.accounts.sections import check_section_exists, load_section_names
from grader.services.accounts.user_access import (
    can_manage_user,
    load_managed_user,
    load_merge_pair,
    load_user,
    require_role_grant,
)
from grader.services.accounts.user_index import UserIndex, list_roster_identities
from grader.services.accounts.users import (
    create_user,
    describe_detail_changes,
    enroll_user,
    generate_link_token,
    log_user_changes,
)
from grader.services.actors import Permission
from grader.services.edits import Edit, merge_edits
from grader.services.sessions import end_user_sessions
from grader.services.transaction import Transaction
from grader.storage.bulk import get_next_id
from grader.storage.people import IdentityKind, StoredIdentity, User, load_users
from grader.storage.schema.people import EnrollmentRow, ExternalIdentityRow, UserRow

ROLE_LABELS = {
    Role.STUDENT: "Student",
    Role.TA: "TA",
    Role.INSTRUCTOR: "Instructor",
    Role.OWNER: "Owner",
}
_ID_FIELDS = ("sis_id", "login", "email")


def describe_role(role: Role, section_id: int | None, section_names: Mapping[int, str]) -> str:
    """Return `role` in `section_id` for reading, such as "TA in Tuesday"."""
    if section_id is not None:
        return f"{ROLE_LABELS[role]} in {section_names[section_id]}"
    return ROLE_LABELS[role] + (" in all sections" if role in (Role.TA, Role.INSTRUCTOR) else "")


def add_staff(
    transaction: Transaction, name: str, email: str, role: Role, section_id: int | None = None
) -> int:
    """Add a user with a link and the staff `role` in `section_id`, and return their id."""
    _check_role(transaction, role, section_id)
    person = Person(f"staff-{get_next_id(transaction.session, UserRow.id)}", name, email=email)
    _refuse_taken_ids(transaction, person, None)
    user_id = create_user(transaction, person, role, section_id, is_listed=True, has_link=True)
    description = describe_role(role, section_id, load_section_names(transaction))
    log_user_changes(transaction, [(user_id, f"Added as {description}")])
    return user_id


def update_details(transaction: Transaction, user_id: int, edits: Mapping[str, Edit]) -> bool:
    """Apply `edits`, to fields of Person, to `user_id`, and return whether anything changed.

    Raise ConflictError if another user edited them, or InvalidRequestError if an id is taken.
    """
    user = _load_managed_or_own_user(transaction, user_id)
    changes = merge_edits(user.person._asdict(), edits)
    if not changes:
        return False
    new_ids = {name: changes[name] for name in _ID_FIELDS if changes.get(name)}
    if new_ids and user_id == transaction.actor.user_id:
        raise InvalidRequestError("You can change your own name. Ask a colleague to change an id.")
    _refuse_taken_ids(transaction, Person("", **new_ids), user_id)
    row = transaction.session.get_one(UserRow, user_id)
    for name, value in changes.items():
        setattr(row, name, value)
    if new_ids and not user.is_unmatched_submitter:
        row.is_listed = True
    # An id that staff replaced must no longer match, and must be free for its real owner.
    for name in set(changes) & set(_ID_FIELDS):
        old_value = getattr(user.person, name)
        is_stale = {"user_id": user_id, name: old_value, "is_trusted": True}
        rows = transaction.session.scalars(select(ExternalIdentityRow).filter_by(**is_stale))
        for identity_row in rows.all() if old_value else ():
            if identity_row.value == old_value and identity_row.namespace.startswith("roster"):
                transaction.session.delete(identity_row)
            else:
                setattr(identity_row, name, "")
    description = describe_detail_changes(user.person, user.person._replace(**changes))
    log_user_changes(transaction, [(user_id, description)])
    return True


def remove_user(transaction: Transaction, user_id: int) -> None:
    """End every role and session of `user_id`. Their work is kept, but counts nowhere."""
    user = load_managed_user(transaction, user_id)
    enrollments = [item for item in user.enrollments if not item.is_removed]
    for item in enrollments:
        require_role_grant(transaction, item.role, item.section_id)
        transaction.session.get_one(EnrollmentRow, item.id).removed_at = transaction.now
    if enrollments:
        end_user_sessions(transaction, user_id)
        record_enrollment_change(transaction, [user_id], "Removed from the course")


def restore_user(transaction: Transaction, user_id: int) -> None:
    """Give the removed user `user_id` the roles that they lost last, and so their work and link."""
    user = load_managed_user(transaction, user_id)
    if not all(item.is_removed for item in user.enrollments):
        return
    rows = [transaction.session.get_one(EnrollmentRow, item.id) for item in user.enrollments]
    last_removed_at = max(row.removed_at or 0 for row in rows)
    for row in rows:
        if row.removed_at == last_removed_at:
            require_role_grant(transaction, row.role, row.section_id)
            row.removed_at = None
    transaction.session.get_one(UserRow, user_id).is_test_student = False
    record_enrollment_change(transaction, [user_id], "Restored")


def grant_role(transaction: Transaction, user_id: int, role: Role, section_id: int | None) -> bool:
    """Give `user_id` the `role` in `section_id`, and return whether their link was replaced.

    A staff role replaces the link, since those who could copy the old one may lack that role.
    """
    user = load_managed_user(transaction, user_id)
    _check_role(transaction, role, section_id)
    if (role, section_id, False) in (item[1:] for item in user.enrollments):
        raise InvalidRequestError(f"{user.person.label} already has that role.")
    if role is Role.STUDENT and user.is_enrolled_student:
        raise InvalidRequestError("They are already a student. Change their section instead.")
    enroll_user(transaction, user_id, role, section_id)
    description = describe_role(role, section_id, load_section_names(transaction))
    record_enrollment_change(transaction, [user_id], f"Given the role {description}")
    if role is Role.STUDENT or not user.has_link:
        return False
    _replace_link(transaction, user_id)
    return True


def revoke_role(transaction: Transaction, user_id: int, enrollment_id: int) -> None:
    """End the role `enrollment_id` of `user_id`. With no role left, their sessions end too."""
    user = load_managed_user(transaction, user_id)
    active = {item.id: item for item in user.enrollments if not item.is_removed}
    enrollment = active.pop(enrollment_id, None)
    if enrollment is None:
        raise ConflictError("Someone else changed this person's roles after you loaded the page.")
    require_role_grant(transaction, enrollment.role, enrollment.section_id)
    transaction.session.get_one(EnrollmentRow, enrollment_id).removed_at = transaction.now
    if not active:
        end_user_sessions(transaction, user_id)
    description = describe_role(
        enrollment.role, enrollment.section_id, load_section_names(transaction)
    )
    record_enrollment_change(transaction, [user_id], f"Lost the role {description}")


def change_section(transaction: Transaction, user_id: int, section_id: Edit) -> bool:
    """Apply the edit `section_id` to the student `user_id`, and return whether they moved."""
    user = load_managed_user(transaction, user_id)
    section_ids = user.student_section_ids
    if not section_ids:
        raise ConflictError("They are no longer a student of this course.")
    changes = merge_edits({"section_id": section_ids[0]}, {"section_id": section_id})
    if not changes:
        return False
    for affected_id in (*section_ids, changes["section_id"]):
        _check_role(transaction, Role.STUDENT, affected_id)
    move_students(transaction, [user_id], changes["section_id"])
    return True


def renew_link(transaction: Transaction, user_id: int) -> None:
    """Give `user_id` a new link, and end their earlier links and all their sessions."""
    user = _load_managed_or_own_user(transaction, user_id)
    if user_id == transaction.actor.user_id and not user.has_link:
        raise PermissionDeniedError(
            "You sign in through your LMS. Only a colleague can add a link."
        )
    _replace_link(transaction, user_id)
    log_user_changes(transaction, [(user_id, "Given a new link")])


def create_student_links(transaction: Transaction) -> int:
    """Give a link to each student who has none and whom the actor manages; return their count."""
    require_any_section(transaction, Permission.MANAGE)
    users = load_users(transaction.session).values()
    students = (user for user in users if user.is_enrolled_student)
    user_ids = [user.id for user in students if can_manage_user(transaction.actor, user)]
    return create_missing_links(transaction, user_ids)


def merge_users(transaction: Transaction, source_id: int, target_id: int) -> None:
    """Give all that `source_id` has to `target_id`, who is the same person."""
    source, _ = load_merge_pair(transaction, source_id, target_id)
    merge_user_rows(transaction, source_id, target_id)
    _clear_match_notices(transaction, source.identities)


def confirm_match(transaction: Transaction, user_id: int, identity_id: int) -> None:
    """Record that the submitter `identity_id` is `user_id`, so that it is no longer listed."""
    _, stored = _load_submitter(transaction, user_id, identity_id)
    _clear_match_notices(transaction, [stored])
    log_user_changes(transaction, [(user_id, f"Confirmed to be {stored.identity.person.label}")])


def detach_submitter(transaction: Transaction, user_id: int, identity_id: int) -> int:
    """Move the submitter `identity_id` and its work from `user_id` to a new user; return its id."""
    user, stored = _load_submitter(transaction, user_id, identity_id)
    section_id = next(iter(user.student_section_ids), None)
    _check_role(transaction, Role.STUDENT, section_id)
    # Listed, so that no later import repeats the match that staff have undone.
    person = stored.identity.person._replace(sis_id="", login="", email="")
    new_user_id = create_user(transaction, person, Role.STUDENT, section_id, is_listed=True)
    move_identity(transaction, stored, user, load_user(transaction, new_user_id))
    return new_user_id


def _load_managed_or_own_user(transaction: Transaction, user_id: int) -> User:
    actor = transaction.actor
    if user_id == actor.user_id and actor.is_staff and not actor.is_student:
        return load_user(transaction, user_id)
    return load_managed_user(transaction, user_id)


def _load_submitter(
    transaction: Transaction, user_id: int, identity_id: int
) -> tuple[User, StoredIdentity]:
    user = load_managed_user(transaction, user_id)
    for stored in user.list_identities(IdentityKind.SUBMITTER):
        if stored.id == identity_id:
            return user, stored
    raise NotFoundError("That work is no longer this person's.")


def _clear_match_notices(transaction: Transaction, identities: list[StoredIdentity]) -> None:
    is_selected = ExternalIdentityRow.id.in_([item.id for item in identities])
    transaction.session.execute(
        update(ExternalIdentityRow).where(is_selected).values(match_notice="")
    )


def _check_role(transaction: Transaction, role: Role, section_id: int | None) -> None:
    """Raise an error unless `role` can be held in `section_id`, and the actor may grant it."""
    require_role_grant(transaction, role, section_id)
    check_section_exists(transaction, section_id)
    if role is Role.OWNER and section_id is not None:
        raise InvalidRequestError("An owner has every section. Choose “All sections”.")


def _refuse_taken_ids(transaction: Transaction, person: Person, user_id: int | None) -> None:
    """Raise InvalidRequestError if a listed user other than `user_id` has an id of `person`."""
    users = (user for user in load_users(transaction.session).values() if user.id != user_id)
    index = UserIndex(users, lambda user: list_roster_identities(user, None))
    for position in index.find_by_id(Identity(None, person._replace(id=""))):
        owner = index.users[position]
        label = owner.person.label if can_manage_user(transaction.actor, owner) else "someone else"
        raise InvalidRequestError(
            f"That id belongs to {label}. If they are one person, merge them, or give that "
            "person another role."
        )


def _replace_link(transaction: Transaction, user_id: int) -> None:
    session = transaction.session
    session.execute(update(UserRow).filter_by(merged_into_id=user_id).values(link_token=None))
    session.get_one(UserRow, user_id).link_token = generate_link_token()
    end_user_sessions(transaction, user_id)
