"""Turn a launch or a roster entry into a user and a role, and a launch into a column for scores.

Only the platform's `sub` identifies a user. A name, an email address or an id number in a launch
is a claim that a student may be able to edit, so it joins nobody.
"""

import secrets
from collections.abc import Sequence

from sqlalchemy import delete, select, update

from grader.errors import PermissionDeniedError
from grader.lms.lti.launch import Launch
from grader.lms.lti.members import Member
from grader.lms.lti.platform import LINE_ITEM_SCOPE, RESULT_SCOPE, SCORE_SCOPE, LtiError
from grader.model.lms import DestinationKind
from grader.model.people import Role
from grader.services.accounts.enrollments import record_enrollment_change
from grader.services.accounts.users import enroll_user
from grader.services.lms.lti_contexts import require_admitted_context, revoke_membership_role
from grader.services.lms.lti_dates import apply_launch_dates
from grader.services.lms.lti_deliveries import create_missing_sync_rows
from grader.services.transaction import Transaction
from grader.storage.schema.lms import (
    GradeSyncRow,
    LineItemRow,
    LtiContextRow,
    LtiMembershipRow,
    LtiPlatformRow,
    UsedNonceRow,
)
from grader.storage.schema.people import EnrollmentRow, ExternalIdentityRow, UserRow

_NONCE_RETENTION_SECONDS = 24 * 3600  # far past a ticket's lifetime, in case the clock is set back


def consume_nonce(transaction: Transaction, nonce: str) -> None:
    """Record `nonce` as used. Raise LtiError if it was used before."""
    session = transaction.session
    if session.get(UsedNonceRow, nonce):
        raise LtiError("It has been used already.")
    expiry = transaction.now - _NONCE_RETENTION_SECONDS
    session.execute(delete(UsedNonceRow).where(UsedNonceRow.used_at < expiry))
    session.add(UsedNonceRow(nonce=nonce, used_at=transaction.now))


def enroll_launched_user(transaction: Transaction, context_id: int, launch: Launch) -> int:
    """Return the id of the user of `launch`, who gets its role in the section of `context_id`.

    Raise PermissionDeniedError if the context is not admitted or the launch has no role.
    """
    require_admitted_context(transaction, context_id)
    member = launch.member
    if member.role is None:
        raise PermissionDeniedError(
            "Your LMS lists you as neither a student nor a teacher of this course."
        )
    context = transaction.session.get_one(LtiContextRow, context_id)
    (membership,) = enroll_members(transaction, context, [member], member.role)
    membership.launched_at, membership.is_absent = transaction.now, False
    record_claims(transaction, context, membership.user_id, member)
    # Staff may have just changed the dates or the roster in the LMS.
    if member.role is not Role.STUDENT or context.refresh_at is None:
        context.refresh_at = transaction.now
    return membership.user_id


def enroll_members(
    transaction: Transaction, context: LtiContextRow, members: Sequence[Member], role: Role
) -> list[LtiMembershipRow]:
    """Give `members` the `role` in the section of `context`, and return their memberships.

    Enrollments change only when the LMS's role does, so a removal by staff outlasts this.
    """
    memberships = [_get_or_create_membership(transaction, context, item) for item in members]
    changed_user_ids = []
    for member, membership in zip(members, memberships, strict=True):
        if membership.role is role:
            continue
        revoke_membership_role(transaction, context, membership)
        # The other context may be another course's, and then no work or score may cross.
        is_new_student = role is Role.STUDENT and not membership.has_departed
        if is_new_student and _is_student_elsewhere(transaction, context, membership.user_id):
            membership.user_id = _create_user(transaction, member)
        enroll_user(transaction, membership.user_id, role, context.section_id)
        membership.role, membership.has_departed = role, False
        changed_user_ids.append(membership.user_id)
    if changed_user_ids:
        description = f"Came from {context.title} in the LMS as {role.value}"
        record_enrollment_change(transaction, changed_user_ids, description)
        create_missing_sync_rows(transaction, context.id, changed_user_ids)
    return memberships


def _get_or_create_membership(
    transaction: Transaction, context: LtiContextRow, member: Member
) -> LtiMembershipRow:
    session = transaction.session
    membership = session.get(LtiMembershipRow, (context.id, member.subject))
    if membership is None:
        issuer = session.get_one(LtiPlatformRow, context.platform_id).issuer
        user_id = _find_user_id(transaction, issuer, member.subject)
        membership = LtiMembershipRow(
            context_id=context.id,
            subject=member.subject,
            user_id=user_id or _create_user(transaction, member),
        )
        session.add(membership)
    return membership


def record_line_item(
    transaction: Transaction, context_id: int, assignment_id: int, user_id: int, launch: Launch
) -> None:
    """Store where `launch`, from `context_id`, says that the scores of `assignment_id` go.

    If `user_id`, its user, is a student, they get its dates.
    """
    endpoint = launch.ags_endpoint
    if not (endpoint and launch.resource_link and SCORE_SCOPE in endpoint.scope):
        return
    url = endpoint.lineitem or ""
    container_url = (endpoint.lineitems or "") if LINE_ITEM_SCOPE in endpoint.scope else ""
    if not (url or container_url):
        return
    link_id = str(launch.resource_link.id)
    query = select(LineItemRow).filter_by(context_id=context_id).order_by(LineItemRow.id)
    rows = transaction.session.scalars(query).all()
    row = next((row for row in rows if _matches_line_item(row, assignment_id, url)), None)
    if row is None:
        row = LineItemRow(
            assignment_id=assignment_id,
            kind=DestinationKind.LTI,
            url=url,
            context_id=context_id,
            uses_dates=True,
        )
        transaction.session.add(row)
    for other in rows:
        is_superseded = other.resource_link_id == link_id or (url and other.url == url)
        if other is not row and is_superseded:
            other.removed_at = other.removed_at or transaction.now
    is_activated = row not in rows or row.removed_at is not None
    if url or is_activated:
        row.resource_link_id, row.container_url = link_id, container_url
    row.can_read_results = RESULT_SCOPE in endpoint.scope
    if is_activated:
        row.removed_at = None
        create_missing_sync_rows(transaction, context_id)
        transaction.session.execute(
            update(GradeSyncRow).filter_by(line_item_id=row.id).values(due_at=transaction.now)
        )
        transaction.session.get_one(LtiContextRow, context_id).refresh_at = transaction.now
    # A link without a column of its own is not an assignment in the LMS, and has no dates there.
    if url and launch.member.role is Role.STUDENT and (dates := launch.dates) is not None:
        apply_launch_dates(transaction, row.id, user_id, dates)


def _matches_line_item(row: LineItemRow, assignment_id: int, url: str) -> bool:
    """Return whether `row` is the column `url` of `assignment_id`, or for "" any that is in use."""
    is_same_column = row.url == url if url else row.removed_at is None
    return row.assignment_id == assignment_id and is_same_column


def _find_user_id(transaction: Transaction, issuer: str, subject: str) -> int | None:
    """Return the first user who has launched as `subject` from any context of `issuer`."""
    return transaction.session.scalar(
        select(LtiMembershipRow.user_id)
        .join(LtiContextRow)
        .join(LtiPlatformRow)
        .where(LtiMembershipRow.subject == subject, LtiPlatformRow.issuer == issuer)
        .order_by(LtiMembershipRow.user_id)
        .limit(1)
    )


def _is_student_elsewhere(transaction: Transaction, context: LtiContextRow, user_id: int) -> bool:
    """Return whether `user_id` has been a student in a context other than `context`."""
    is_other_context = LtiContextRow.id != context.id
    memberships = (
        select(LtiContextRow.id)
        .join(LtiMembershipRow)
        .where(LtiMembershipRow.user_id == user_id, LtiMembershipRow.role == Role.STUDENT)
    )
    enrollments = (
        select(LtiContextRow.id)
        .join(EnrollmentRow, EnrollmentRow.section_id == LtiContextRow.section_id)
        .where(EnrollmentRow.user_id == user_id, EnrollmentRow.role == Role.STUDENT)
    )
    return any(
        transaction.session.scalar(query.where(is_other_context).limit(1))
        for query in (memberships, enrollments)
    )


def _create_user(transaction: Transaction, member: Member) -> int:
    """Add an unlisted user with the name of `member`, and return their id."""
    user = UserRow(
        display_id=f"lti-{secrets.token_hex(5)}",
        name=member.person.name,
        is_test_student=member.is_test_user,
    )
    transaction.session.add(user)
    transaction.session.flush()
    return user.id


def record_claims(
    transaction: Transaction, context: LtiContextRow, user_id: int, member: Member
) -> None:
    """Store the details of `member` as an untrusted identity of `user_id` in `context`.

    The user's name follows the claim, unless a roster or staff have set it.
    """
    session, person = transaction.session, member.person
    key = {"namespace": f"lti:{context.key}", "value": member.subject}
    user = session.get_one(UserRow, user_id)
    identity = session.scalar(select(ExternalIdentityRow).filter_by(**key))
    if identity is None:
        identity = ExternalIdentityRow(**key, name=user.name, is_trusted=False)
    if person.name and not user.is_listed and user.name in ("", identity.name):
        user.name = person.name
    identity.user_id = user_id
    identity.name, identity.sis_id, identity.email = person.name, person.sis_id, person.email
    session.add(identity)
