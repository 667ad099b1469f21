"""Import the LTI registrations, keys and accepted scores of a legacy service.sqlite."""

import json
from collections.abc import Mapping
from itertools import count

from msgspec import structs
from sqlalchemy import delete
from sqlalchemy.orm import Session

from grader.model.lms import DestinationKind
from grader.model.people import Role
from grader.storage.migrations.legacy import service_rows as rows
from grader.storage.migrations.legacy.store import LegacyStore
from grader.storage.schema.lms import (
    GradeSyncRow,
    LineItemRow,
    LtiContextRow,
    LtiMembershipRow,
    LtiPlatformRow,
    LtiToolRow,
    UsedNonceRow,
)
from grader.storage.schema.people import EnrollmentRow, SectionRow


def import_lti(
    session: Session,
    store: LegacyStore,
    user_ids: Mapping[str, int],
    assignment_ids: Mapping[str, int],
    now: float,
) -> None:
    """Store the LTI data of `store`. `user_ids` are by account key, `assignment_ids` by slug.

    Each accepted score is due at `now`, when it is compared, and posted only if it has changed.
    """
    _import_tool(session, store)
    contexts = _import_contexts(session, store)
    for member in store.read_entries("Member", rows.LegacyMembership).values():
        if member.context_key in contexts and member.account_key in user_ids:
            context, user_id = contexts[member.context_key], user_ids[member.account_key]
            _import_membership(session, context, user_id, member.subject)
    line_items = {
        key: LineItemRow(
            assignment_id=assignment_ids[item.slug],
            kind=DestinationKind.LTI,
            url=item.url,
            context_id=contexts[item.context_key].id,
            resource_link_id=item.resource_link_id,
            container_url=item.container_url,
        )
        for key, item in store.read_entries("Column", rows.LegacyLineItem).items()
        if item.context_key in contexts and item.slug in assignment_ids
    }
    session.add_all(line_items.values())
    session.flush()
    for delivery in store.read_entries("Delivery", rows.LegacyDelivery).values():
        if delivery.line_item_key in line_items and delivery.account_key in user_ids:
            row = _convert_delivery(delivery)
            row.line_item_id = line_items[delivery.line_item_key].id
            row.user_id = user_ids[delivery.account_key]
            row.due_at = now
            session.add(row)


def _import_tool(session: Session, store: LegacyStore) -> None:
    """Store the signing key, the open invitation and the used nonces of `store`."""
    key = store.read_fact("SigningKey", rows.LegacySigningKey)
    invitation = store.read_fact("Invitation", rows.LegacyInvitation) or rows.LegacyInvitation()
    tool = LtiToolRow(
        signing_key=json.dumps(key.jwk) if key else None,
        invitation_token=invitation.token or None,
        invitation_expires_at=invitation.expires_at or None,
    )
    session.add(tool)
    for nonce, entry in store.read_entries("Used", rows.LegacyNonce).items():
        session.add(UsedNonceRow(nonce=nonce, used_at=entry.used_at))


def _import_contexts(session: Session, store: LegacyStore) -> dict[str, LtiContextRow]:
    """Store the platforms and contexts of `store`, and return the contexts by key.

    An admitted context gets a section. One whose platform was removed is left out.
    """
    platforms = {}
    for key, platform in store.read_entries("Platform", rows.LegacyPlatform).items():
        values = structs.asdict(platform) | {"deployment_ids": " ".join(platform.deployment_ids)}
        platforms[key] = LtiPlatformRow(**values)
    session.add_all(platforms.values())
    session.flush()
    contexts = {}
    section_names: set[str] = set()
    for key, context in store.read_entries("Context", rows.LegacyContext).items():
        if context.platform_key not in platforms:
            continue
        contexts[key] = LtiContextRow(
            key=key,
            platform_id=platforms[context.platform_key].id,
            title=context.title,
            requested_by=context.requested_by,
            is_admitted=context.is_admitted,
        )
        if context.is_admitted:
            contexts[key].section_id = _add_section(session, context.title, section_names)
    session.add_all(contexts.values())
    session.flush()
    return contexts


def _add_section(session: Session, title: str, used_names: set[str]) -> int:
    """Add a section named `title`, numbered if that is in `used_names`, and return its id."""
    candidates = (title if number == 1 else f"{title} ({number})" for number in count(1))
    section = SectionRow(name=next(name for name in candidates if name not in used_names))
    used_names.add(section.name)
    session.add(section)
    session.flush()
    return section.id


def _import_membership(
    session: Session, context: LtiContextRow, user_id: int, subject: str
) -> None:
    """Make `user_id` the student `subject` of `context`, and move them into its section."""
    session.merge(
        LtiMembershipRow(context_id=context.id, subject=subject, user_id=user_id, role=Role.STUDENT)
    )
    if context.section_id is not None:
        session.execute(delete(EnrollmentRow).filter_by(user_id=user_id, section_id=None))
        session.add(
            EnrollmentRow(user_id=user_id, role=Role.STUDENT, section_id=context.section_id)
        )


def _convert_delivery(delivery: rows.LegacyDelivery) -> GradeSyncRow:
    """Return the ledger row for `delivery`, without its user and its destination."""
    row = GradeSyncRow(
        submission_digest=delivery.submission_digest,
        posted_at=delivery.posted_at or None,
        is_final=delivery.is_final,
        failure_count=delivery.failure_count,
        error=delivery.error,
    )
    if score := delivery.accepted:
        row.score, row.max_score, row.comment = score.points, score.max_points, score.comment
    return row
