"""What is remembered of the actor's forms: those that were applied, and those that were refused."""

import secrets
from typing import Any, NamedTuple

from sqlalchemy import delete, select

from grader.services.transaction import Transaction
from grader.storage.schema.sessions import FormReceiptRow, RejectedFormRow

_RETENTION_SECONDS = 14 * 24 * 3600
_MAX_REJECTED_FORM_COUNT = 20  # of one user


class FormReceipt(NamedTuple):
    """The response to a form: what the user is told, and where they are redirected."""

    message: str
    location: str


def find_receipt(transaction: Transaction, request_digest: str) -> FormReceipt | None:
    """Return the response that the actor's request with `request_digest` already had, if any."""
    row = transaction.session.get(FormReceiptRow, (transaction.actor.user_id, request_digest))
    return FormReceipt(row.message, row.location) if row else None


def save_receipt(transaction: Transaction, request_digest: str, receipt: FormReceipt) -> None:
    """Record `receipt` as the response to the actor's request with `request_digest`."""
    expiry = transaction.now - _RETENTION_SECONDS
    transaction.session.execute(delete(FormReceiptRow).where(FormReceiptRow.created_at < expiry))
    row = FormReceiptRow(
        user_id=transaction.actor.user_id,
        request_digest=request_digest,
        message=receipt.message,
        location=receipt.location,
        created_at=transaction.now,
    )
    transaction.session.add(row)


def save_rejected_form(transaction: Transaction, content: dict[str, Any]) -> str:
    """Keep `content` for the actor, and return the token for `find_rejected_form`."""
    user_id = transaction.actor.user_id
    old_tokens = (
        select(RejectedFormRow.token)
        .where(RejectedFormRow.user_id == user_id)
        .order_by(RejectedFormRow.created_at.desc())
        .offset(_MAX_REJECTED_FORM_COUNT - 1)
    )
    transaction.session.execute(
        delete(RejectedFormRow).where(RejectedFormRow.token.in_(old_tokens))
    )
    token = secrets.token_hex(8)
    row = RejectedFormRow(token=token, user_id=user_id, content=content, created_at=transaction.now)
    transaction.session.add(row)
    return token


def find_rejected_form(transaction: Transaction, token: str) -> dict[str, Any] | None:
    """Return the content that was kept under `token`, if it is the actor's."""
    row = transaction.session.get(RejectedFormRow, token)
    return row.content if row and row.user_id == transaction.actor.user_id else None
