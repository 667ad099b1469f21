"""Admit an LMS's course as a section of this term, or shut it out."""

from collections import defaultdict
from itertools import count
from typing import NamedTuple

from sqlalchemy import select, update

from grader.errors import ConflictError, NotFoundError, PermissionDeniedError
from grader.lms.lti.launch import Launch, compute_context_key
from grader.lms.lti.platform import Platform
from grader.model.people import Role
from grader.services.access import require_permission
from grader.services.accounts.users import get_or_create_section
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.course import list_assignments
from grader.services.lms.lti_platforms import convert_platform_row, load_platforms
from grader.services.sessions import end_context_sessions
from grader.services.transaction import Transaction
from grader.storage.policies import load_section_policies
from grader.storage.schema.lms import (
    GradeSyncRow,
    LineItemRow,
    LtiContextRow,
    LtiMembershipRow,
    LtiPlatformRow,
    PastContextRow,
)
from grader.storage.schema.people import EnrollmentRow, SectionRow, UserRow


class ContextSummary(NamedTuple):
    id: int
    platform_id: int
    title: str
    requested_by: str
    is_admitted: bool
    section_name: str | None  # None until it is first admitted
    past_term_name: str | None  # of the earlier term that it belonged to
    has_roster: bool
    refreshed_at: float | None
    refresh_error: str
    absent_names: list[str]  # of those whom its roster lacks, and whose removal awaits staff


class LmsSettings(NamedTuple):
    platforms: dict[int, Platform]  # by id
    contexts: list[ContextSummary]
    unlinked_sections: list[tuple[int, str]]  # the id and name of each that has no context


class LinkChoice(NamedTuple):
    assignment: CourseAssignment
    has_opening_time: bool


def load_lms_settings(transaction: Transaction) -> LmsSettings:
    """Return the registered platforms and their contexts."""
    require_permission(transaction, Permission.MANAGE)
    absent_names = defaultdict(list)
    for context_id, name in transaction.session.execute(
        select(LtiMembershipRow.context_id, UserRow.name)
        .join(UserRow)
        .where(LtiMembershipRow.is_absent)
        .order_by(UserRow.name)
    ):
        absent_names[context_id].append(name)
    rows = transaction.session.execute(
        select(LtiContextRow, SectionRow.name, PastContextRow.term_name)
        .outerjoin(SectionRow)
        .outerjoin(PastContextRow, PastContextRow.key == LtiContextRow.key)
        .order_by(LtiContextRow.id)
    )
    contexts = [
        ContextSummary(
            id=row.id,
            platform_id=row.platform_id,
            title=row.title,
            requested_by=row.requested_by,
            is_admitted=row.is_admitted,
            section_name=section_name,
            past_term_name=past_term_name,
            has_roster=bool(row.roster_url),
            refreshed_at=row.refreshed_at,
            refresh_error=row.refresh_error,
            absent_names=absent_names[row.id],
        )
        for row, section_name, past_term_name in rows
    ]
    return LmsSettings(load_platforms(transaction), contexts, _list_unlinked_sections(transaction))


def get_or_create_context(
    transaction: Transaction, platform_id: int, platform: Platform, launch: Launch
) -> int:
    """Return the id of the context of `launch` on `platform`. A new one is not admitted."""
    key = compute_context_key(platform, launch)
    row = transaction.session.scalar(select(LtiContextRow).filter_by(key=key))
    if row is None:
        row = LtiContextRow(
            key=key,
            platform_id=platform_id,
            title=launch.context_title,
            requested_by=launch.member.person.name,
        )
        transaction.session.add(row)
        transaction.session.flush()
    if launch.roster_endpoint and launch.roster_endpoint.context_memberships_url:
        row.roster_url = launch.roster_endpoint.context_memberships_url
    return row.id


def require_admitted_context(transaction: Transaction, context_id: int) -> Platform:
    """Return the platform of `context_id`. Raise PermissionDeniedError unless it is admitted."""
    context = transaction.session.get_one(LtiContextRow, context_id)
    if not context.is_admitted:
        past_context = transaction.session.get(PastContextRow, context.key)
        if past_context and context.section_id is None:
            raise PermissionDeniedError(
                f"This course of your LMS belongs to {past_context.term_name}, which has ended. "
                "Open the link in this term's course."
            )
        raise PermissionDeniedError(
            "This course of your LMS has not been admitted. The owner of this service admits it on "
            "the LMS page, which they reach by their own link."
        )
    return convert_platform_row(transaction.session.get_one(LtiPlatformRow, context.platform_id))


def list_link_choices(transaction: Transaction, context_id: int) -> list[LinkChoice]:
    """Return the assignments that a link in `context_id` may name, if that is admitted."""
    require_admitted_context(transaction, context_id)
    section_id = transaction.session.get_one(LtiContextRow, context_id).section_id
    choices = []
    for assignment in list_assignments(transaction):
        policies = load_section_policies(transaction.session, assignment.id)
        policy = policies.get(section_id, policies[None])
        choices.append(LinkChoice(assignment, policy.opens_at is not None))
    return choices


def admit_context(transaction: Transaction, context_id: int, section_id: int | None = None) -> str:
    """Admit `context_id`, and return its title.

    On its first admission it becomes the section `section_id`, or a new one if that is None.
    Raise ConflictError if that section has a context already.
    """
    context = _get_context(transaction, context_id)
    if context.platform_id not in load_platforms(transaction):
        raise ConflictError("The LMS of this course is no longer registered.")
    if context.section_id is None:
        if section_id is not None and section_id not in dict(_list_unlinked_sections(transaction)):
            raise ConflictError("That section is gone, or belongs to another course of your LMS.")
        context.section_id = section_id or _create_section(transaction, context.title)
        context.admitted_at = transaction.now
    context.is_admitted, context.refresh_at = True, transaction.now
    _schedule_context_sync(transaction, context_id)
    return context.title


def schedule_refresh(transaction: Transaction, context_id: int) -> None:
    """Have the roster and the dates of `context_id` read now."""
    _get_context(transaction, context_id).refresh_at = transaction.now


def shut_out_context(transaction: Transaction, context_id: int) -> str:
    """Stop launches from `context_id` and scores to it, and return its title.

    Its sessions end, and so do the staff roles that its launches granted. Students keep their work.
    """
    context = _get_context(transaction, context_id)
    context.is_admitted = False
    end_context_sessions(transaction, context_id)
    staff_memberships = select(LtiMembershipRow).where(
        LtiMembershipRow.context_id == context_id, LtiMembershipRow.role != Role.STUDENT
    )
    for membership in transaction.session.scalars(staff_memberships).all():
        revoke_membership_role(transaction, context, membership)
    _schedule_context_sync(transaction, context_id)
    return context.title


def remove_platform(transaction: Transaction, platform_id: int) -> None:
    """Unregister `platform_id`, and shut out each of its contexts."""
    require_permission(transaction, Permission.ADMINISTER)
    row = transaction.session.get(LtiPlatformRow, platform_id)
    if row is None:
        raise NotFoundError("There is no such LMS.")
    row.removed_at = transaction.now
    query = select(LtiContextRow.id).filter_by(platform_id=platform_id)
    for context_id in transaction.session.scalars(query).all():
        shut_out_context(transaction, context_id)


def revoke_membership_role(
    transaction: Transaction, context: LtiContextRow, membership: LtiMembershipRow
) -> None:
    """End the role that launches gave the user of `membership` in the section of `context`."""
    if membership.role is None:
        return
    transaction.session.execute(
        update(EnrollmentRow)
        .filter_by(user_id=membership.user_id, role=membership.role, removed_at=None)
        .filter_by(section_id=context.section_id)
        .values(removed_at=transaction.now)
    )
    membership.role = None


def _get_context(transaction: Transaction, context_id: int) -> LtiContextRow:
    """Return the context `context_id`, if the actor is an owner."""
    require_permission(transaction, Permission.ADMINISTER)
    context = transaction.session.get(LtiContextRow, context_id)
    if context is None:
        raise NotFoundError("There is no such course.")
    return context


def _list_unlinked_sections(transaction: Transaction) -> list[tuple[int, str]]:
    query = (
        select(SectionRow.id, SectionRow.name)
        .outerjoin(LtiContextRow)
        .where(LtiContextRow.id.is_(None))
        .order_by(SectionRow.name)
    )
    return [(section_id, name) for section_id, name in transaction.session.execute(query)]


def _create_section(transaction: Transaction, title: str) -> int:
    """Add a section named `title`, with a number if that name is taken, and return its id."""
    taken_names = {name.casefold() for name in transaction.session.scalars(select(SectionRow.name))}
    candidates = (f"{title} ({number})" if number > 1 else title for number in count(1))
    free_name = next(name for name in candidates if name.casefold() not in taken_names)
    return get_or_create_section(transaction, free_name)


def _schedule_context_sync(transaction: Transaction, context_id: int) -> None:
    line_item_ids = select(LineItemRow.id).filter_by(context_id=context_id)
    transaction.session.execute(
        update(GradeSyncRow)
        .where(GradeSyncRow.line_item_id.in_(line_item_ids))
        .values(due_at=transaction.now)
    )
