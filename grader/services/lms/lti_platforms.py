"""Register LMSs, and keep this tool's signing key and its invitation to register."""

import hmac
import secrets

from sqlalchemy import select

from grader.errors import PermissionDeniedError
from grader.lms.lti.keys import generate_signing_key
from grader.lms.lti.platform import LtiError, Platform, validate_platform
from grader.lms.lti.registration import register_tool
from grader.services.access import require_permission
from grader.services.actors import Permission
from grader.services.course import load_course_settings
from grader.services.offering import Offering
from grader.services.transaction import Transaction
from grader.storage.schema.lms import LtiPlatformRow, LtiToolRow
from grader.util.text import sanitize_line

_INVITATION_LIFETIME_SECONDS = 24 * 3600


def get_or_create_signing_key(offering: Offering) -> str:
    """Return this tool's private key as the JSON of a JWK."""
    with offering.begin_read() as transaction:
        if signing_key := transaction.session.scalar(select(LtiToolRow.signing_key)):
            return signing_key
    new_key = generate_signing_key()  # slow, so outside the write lock
    with offering.begin_write() as transaction:
        tool = _get_or_create_tool_row(transaction)
        tool.signing_key = signing_key = tool.signing_key or new_key
    return signing_key


def convert_platform_row(row: LtiPlatformRow) -> Platform:
    """Return the platform that `row` stores."""
    return Platform(
        issuer=row.issuer,
        client_id=row.client_id,
        login_url=row.login_url,
        token_url=row.token_url,
        keys_url=row.keys_url,
        deployment_ids=tuple(row.deployment_ids.split()),
        audience=row.audience,
    )


def load_platforms(transaction: Transaction) -> dict[int, Platform]:
    """Return the registered platforms by id."""
    rows = transaction.session.scalars(
        select(LtiPlatformRow).filter_by(removed_at=None).order_by(LtiPlatformRow.id)
    )
    return {row.id: convert_platform_row(row) for row in rows}


def find_platform(transaction: Transaction, issuer: str, client_id: str) -> tuple[int, Platform]:
    """Return the id and the platform that has `issuer`, and `client_id` unless that is "".

    Raise LtiError unless there is exactly one.
    """
    matches = [
        (platform_id, platform)
        for platform_id, platform in load_platforms(transaction).items()
        if platform.issuer == issuer and client_id in ("", platform.client_id)
    ]
    if len(matches) != 1:
        raise LtiError(
            f"The LMS `{sanitize_line(issuer, 100)}` with the client id "
            f"`{sanitize_line(client_id, 100)}` is not registered here. Tell your instructor."
        )
    return matches[0]


def save_platform(transaction: Transaction, platform: Platform) -> None:
    """Register `platform`, in place of any with its issuer and client id. Raise LtiError."""
    require_permission(transaction, Permission.ADMINISTER)
    validate_platform(platform)
    key = {"issuer": platform.issuer, "client_id": platform.client_id}
    row = transaction.session.scalar(select(LtiPlatformRow).filter_by(**key))
    row = row or LtiPlatformRow(**key)
    row.login_url = platform.login_url
    row.token_url = platform.token_url
    row.keys_url = platform.keys_url
    row.deployment_ids = " ".join(platform.deployment_ids)
    row.audience = platform.audience
    row.removed_at = None
    transaction.session.add(row)


def create_invitation(transaction: Transaction) -> None:
    """Let one LMS register itself, unless an invitation is already valid."""
    if not find_invitation_token(transaction):
        tool = _get_or_create_tool_row(transaction)
        tool.invitation_token = secrets.token_urlsafe(24)
        tool.invitation_expires_at = transaction.now + _INVITATION_LIFETIME_SECONDS


def find_invitation_token(transaction: Transaction) -> str | None:
    """Return the token of the invitation, if one is valid."""
    require_permission(transaction, Permission.ADMINISTER)
    is_valid = LtiToolRow.invitation_expires_at > transaction.now
    return transaction.session.scalar(select(LtiToolRow.invitation_token).where(is_valid))


def accept_invitation(
    offering: Offering,
    invitation_token: str,
    configuration_url: str,
    registration_token: str,
    base_url: str,
) -> None:
    """Register this tool, at `base_url`, with the LMS of `configuration_url`.

    Raise PermissionDeniedError unless `invitation_token` is valid; a success uses it up. Raise
    LtiError if the exchange, which `registration_token` authorizes, fails.
    """
    with offering.begin_read() as transaction:
        _require_invitation(transaction, invitation_token)
        title = load_course_settings(transaction).title
    if not configuration_url:
        raise LtiError("This address is not for a browser. Paste it into your LMS's settings.")
    platform = register_tool(configuration_url, registration_token, title, base_url)
    with offering.begin_write() as transaction:
        _require_invitation(transaction, invitation_token)
        save_platform(transaction, platform)
        _get_or_create_tool_row(transaction).invitation_token = None


def _require_invitation(transaction: Transaction, token: str) -> None:
    """Raise PermissionDeniedError unless `token` is that of a valid invitation."""
    expected = find_invitation_token(transaction)
    if not (expected and hmac.compare_digest(token.encode(), expected.encode())):
        raise PermissionDeniedError(
            "This address has been used, or is too old. The course's owner can make another."
        )


def _get_or_create_tool_row(transaction: Transaction) -> LtiToolRow:
    row = transaction.session.get(LtiToolRow, 1) or LtiToolRow(id=1)
    transaction.session.add(row)
    return row
