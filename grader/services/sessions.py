"""Sign-in sessions. They are kept in the database, so that they end when the right to them does."""

import hashlib
import secrets
from typing import NamedTuple

from sqlalchemy import delete, select

from grader.errors import NotFoundError, PermissionDeniedError
from grader.services.access import load_actor
from grader.services.actors import Actor
from grader.services.transaction import Transaction
from grader.storage.schema.people import UserRow
from grader.storage.schema.sessions import ServiceSecretRow, SessionRow

SESSION_LIFETIME_SECONDS = 14 * 24 * 3600


class SignedInUser(NamedTuple):
    actor: Actor
    session_id: int


def get_or_create_secret_key(transaction: Transaction) -> str:
    """Return the key that signs this service's cookies and tickets."""
    row = transaction.session.get(ServiceSecretRow, 1)
    if row is None:
        row = ServiceSecretRow(secret_key=secrets.token_hex())
        transaction.session.add(row)
    return row.secret_key


def find_link_owner(transaction: Transaction, link_token: str) -> int:
    """Return the id of the user whom `link_token` signs in. Raise NotFoundError."""
    user = transaction.session.scalar(select(UserRow).where(UserRow.link_token == link_token))
    if user is None:
        raise NotFoundError(
            "This link is not valid, or has been replaced. Ask your instructor for yours."
        )
    return user.merged_into_id or user.id


def start_session(transaction: Transaction, user_id: int, lti_context_id: int | None = None) -> str:
    """Sign `user_id` in, by a launch from `lti_context_id` if given, and return the token.

    Raise PermissionDeniedError if the user has no role.
    """
    if not load_actor(transaction, user_id).grants:
        raise PermissionDeniedError("You are no longer in this course. Ask your instructor.")
    transaction.session.execute(
        delete(SessionRow).where(
            SessionRow.user_id == user_id, SessionRow.expires_at <= transaction.now
        )
    )
    token = secrets.token_urlsafe(24)
    session_row = SessionRow(
        token_digest=_hash_token(token),
        user_id=user_id,
        lti_context_id=lti_context_id,
        expires_at=transaction.now + SESSION_LIFETIME_SECONDS,
    )
    transaction.session.add(session_row)
    return token


def find_signed_in_user(transaction: Transaction, token: str) -> SignedInUser | None:
    """Return whose session `token` is, or None if it has ended or its user has no role now."""
    row = transaction.session.scalar(
        select(SessionRow).where(
            SessionRow.token_digest == _hash_token(token), SessionRow.expires_at > transaction.now
        )
    )
    if row is None:
        return None
    actor = load_actor(transaction, row.user_id)
    return SignedInUser(actor, row.id) if actor.grants else None


def end_session(transaction: Transaction, token: str) -> None:
    transaction.session.execute(
        delete(SessionRow).where(SessionRow.token_digest == _hash_token(token))
    )


def end_user_sessions(transaction: Transaction, user_id: int) -> None:
    transaction.session.execute(delete(SessionRow).where(SessionRow.user_id == user_id))


def end_context_sessions(transaction: Transaction, lti_context_id: int) -> None:
    """End every session that a launch from `lti_context_id` started."""
    transaction.session.execute(
        delete(SessionRow).where(SessionRow.lti_context_id == lti_context_id)
    )


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
