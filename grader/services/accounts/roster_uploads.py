"""Keep an uploaded roster between its preview and the decision to apply it."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import delete, select

from grader.errors import NotFoundError
from grader.services.access import require_any_section
from grader.services.accounts.roster_plan import RosterRow
from grader.services.actors import Permission
from grader.services.transaction import Transaction
from grader.storage.schema.people import RosterUploadRow

_RETENTION_SECONDS = 24 * 3600


class RosterUpload(NamedTuple):
    file_name: str
    section_id: int | None
    rows: Sequence[RosterRow]


def save_roster_upload(transaction: Transaction, upload: RosterUpload) -> int:
    """Keep `upload` for the actor for a day, and return its id."""
    require_any_section(transaction, Permission.MANAGE)
    row = RosterUploadRow(
        user_id=transaction.actor.user_id,
        section_id=upload.section_id,
        file_name=upload.file_name,
        rows=msgspec.to_builtins(upload.rows),
        created_at=transaction.now,
    )
    transaction.session.add(row)
    transaction.session.flush()
    # This comes second, so that the new row cannot get the id of an expired one.
    is_expired = RosterUploadRow.created_at < transaction.now - _RETENTION_SECONDS
    transaction.session.execute(delete(RosterUploadRow).where(is_expired))
    return row.id


def load_roster_upload(transaction: Transaction, upload_id: int) -> RosterUpload:
    """Return the actor's upload `upload_id`. Raise NotFoundError."""
    require_any_section(transaction, Permission.MANAGE)
    key = {"id": min(upload_id, 2**63 - 1), "user_id": transaction.actor.user_id}
    row = transaction.session.scalar(select(RosterUploadRow).filter_by(**key))
    if row is None:
        raise NotFoundError("This preview has expired. Choose the roster again.")
    return RosterUpload(row.file_name, row.section_id, msgspec.convert(row.rows, list[RosterRow]))
