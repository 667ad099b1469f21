"""Keep the students of a context's section equal to its roster in the LMS.

A roster adds students and updates their names. It grants no staff role, since Moodle lists some
teachers as learners and only a launch is reliable. It removes only those who are absent from two
complete listings, since a page that is read by offset can skip someone.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, func, select, update

from grader.errors import ConflictError
from grader.lms.lti.members import Member
from grader.model.people import Role
from grader.services.access import require_permission
from grader.services.accounts.enrollments import record_enrollment_change
from grader.services.actors import Permission
from grader.services.lms.lti_contexts import revoke_membership_role
from grader.services.lms.lti_launches import enroll_members, record_claims
from grader.services.transaction import Transaction
from grader.storage.bulk import iter_chunks
from grader.storage.schema.lms import LtiContextRow, LtiMembershipRow
from grader.storage.schema.people import UserRow

# More departures at once than both of these wait for staff. A concluded course lists no student.
_MAX_DEPARTURE_COUNT = 3
_MAX_DEPARTURE_FRACTION = 0.2


def apply_members(transaction: Transaction, context_id: int, members: Sequence[Member]) -> None:
    """Enroll the new or returning students in `members` in `context_id`, and update the others."""
    session = transaction.session
    context = session.get_one(LtiContextRow, context_id)
    if not context.is_admitted:
        return
    query = select(LtiMembershipRow).where(
        LtiMembershipRow.context_id == context_id,
        LtiMembershipRow.subject.in_([member.subject for member in members]),
    )
    memberships = {row.subject: row for row in session.scalars(query)}
    students = [
        member
        for member in members
        if member.role is Role.STUDENT and not member.is_test_user
        if member.subject not in memberships or memberships[member.subject].has_departed
    ]
    for row in enroll_members(transaction, context, students, Role.STUDENT):
        memberships[row.subject] = row
    for member in members:
        if membership := memberships.get(member.subject):
            membership.was_listed, membership.is_absent = True, False
            record_claims(transaction, context, membership.user_id, member)


def list_expected_subjects(transaction: Transaction, context_id: int, read_at: float) -> set[str]:
    """Return whom a roster of `context_id` has to list, if its reading began at `read_at`."""
    query = select(LtiMembershipRow.subject).where(
        _is_expected(context_id), LtiMembershipRow.launched_at < read_at
    )
    return set(transaction.session.scalars(query))


def apply_absences(
    transaction: Transaction, context_id: int, subjects: Collection[str], has_students: bool
) -> None:
    """Remove `subjects` from `context_id`, or flag them for staff if they are too many.

    `has_students` says whether the roster that lacks them has any student.
    """
    session = transaction.session
    for chunk in iter_chunks(list(subjects)):
        session.execute(
            update(LtiMembershipRow)
            .where(LtiMembershipRow.context_id == context_id, LtiMembershipRow.subject.in_(chunk))
            .values(is_absent=True)
        )
    member_count = session.scalar(select(func.count()).where(_is_expected(context_id))) or 0
    limit = max(_MAX_DEPARTURE_COUNT, _MAX_DEPARTURE_FRACTION * member_count)
    absent = _list_absent_memberships(transaction, context_id)
    if has_students and len(absent) <= limit:
        _remove_memberships(transaction, context_id, absent)


def confirm_departures(transaction: Transaction, context_id: int, expected_count: int) -> None:
    """Remove the people whom the roster of `context_id` no longer lists.

    Raise ConflictError unless they are `expected_count`, as the actor's page showed.
    """
    require_permission(transaction, Permission.ADMINISTER)
    absent = _list_absent_memberships(transaction, context_id)
    if len(absent) != expected_count:
        raise ConflictError("The roster changed after you loaded the page.")
    if absent:
        _remove_memberships(transaction, context_id, absent)


def count_roster_problems(transaction: Transaction) -> int:
    """Return how many contexts could not be read or have departures to confirm, for an owner."""
    if not transaction.actor.has_permission(Permission.ADMINISTER):
        return 0
    has_absences = LtiContextRow.id.in_(
        select(LtiMembershipRow.context_id).filter_by(is_absent=True)
    )
    query = select(func.count()).where(
        LtiContextRow.is_admitted, (LtiContextRow.refresh_error != "") | has_absences
    )
    return transaction.session.scalar(query) or 0


def _is_expected(context_id: int) -> ColumnElement[bool]:
    """Return the condition that a membership must be in the roster of `context_id`.

    An LMS lists neither its preview students nor the administrators who can launch anywhere.
    """
    test_student_ids = select(UserRow.id).where(UserRow.is_test_student)
    return (
        (LtiMembershipRow.context_id == context_id)
        & LtiMembershipRow.role.is_not(None)
        & ((LtiMembershipRow.role == Role.STUDENT) | LtiMembershipRow.was_listed)
        & LtiMembershipRow.user_id.not_in(test_student_ids)
    )


def _list_absent_memberships(
    transaction: Transaction, context_id: int
) -> Sequence[LtiMembershipRow]:
    query = select(LtiMembershipRow).filter_by(context_id=context_id, is_absent=True)
    return transaction.session.scalars(query).all()


def _remove_memberships(
    transaction: Transaction, context_id: int, memberships: Sequence[LtiMembershipRow]
) -> None:
    """End the roles of `memberships` in `context_id`. Their users' work is kept."""
    context = transaction.session.get_one(LtiContextRow, context_id)
    for membership in memberships:
        membership.has_departed, membership.is_absent = membership.role is Role.STUDENT, False
        revoke_membership_role(transaction, context, membership)
    user_ids = [membership.user_id for membership in memberships]
    record_enrollment_change(transaction, user_ids, f"Left {context.title} in the LMS")
