"""Keep an ended term's database read-only, and build the database of the next term."""

import re
import sqlite3
from collections.abc import Collection
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, event, insert, select, true, update
from sqlalchemy.orm import Session

from grader.errors import PermissionDeniedError
from grader.model.people import Role
from grader.model.policy import Dates
from grader.storage.database import BUSY_TIMEOUT_SECONDS, Database
from grader.storage.schema import Base
from grader.storage.schema.content import AssignmentRow, CourseRow, OutcomeRow, SubmissionPolicyRow
from grader.storage.schema.gradebook import GradebookWeightRow
from grader.storage.schema.lms import (
    LineItemRow,
    LtiContextRow,
    LtiPlatformRow,
    LtiToolRow,
    PastContextRow,
)
from grader.storage.schema.manual_grading import ReusableCommentRow, RubricItemRow
from grader.storage.schema.people import EnrollmentRow, SectionRow, UserRow
from grader.storage.schema.sessions import ServiceSecretRow
from grader.storage.schema.terms import TermEndRow

_WRITTEN_TABLE = re.compile(r'\s*(?:INSERT[A-Z ]* INTO|UPDATE|DELETE FROM) "?(\w+)')
_SESSION_TABLES = {"session", "rejected_form", "service_secret"}


def find_term_end(session: Session) -> TermEndRow | None:
    return session.get(TermEndRow, 1)


def protect_ended_term(session: Session) -> None:
    """If its term has ended, make `session` raise PermissionDeniedError at any write.

    Signing in and out still works.
    """
    connection = session.connection()
    term_name = connection.exec_driver_sql("SELECT name FROM term_end").scalar()
    if term_name is None:
        return

    @event.listens_for(connection, "before_cursor_execute", named=True)
    def refuse_write(statement: str, **_: Any) -> None:
        match = _WRITTEN_TABLE.match(statement)
        if match and match[1] not in _SESSION_TABLES:
            raise PermissionDeniedError(f"{term_name} has ended, so it can only be read.")


def shift_time(time: float, day_count: int, zone: ZoneInfo) -> float:
    """Return `time` plus `day_count` days, at the same time of day in `zone`."""
    return (datetime.fromtimestamp(time, zone) + timedelta(days=day_count)).timestamp()


def build_kept_policy_filter() -> ColumnElement[bool]:
    """Return the condition that the next term starts with a `submission_policy` row.

    An extension is not kept, and nor are a section's dates from an LMS, which sends the new ones.
    """
    policy = SubmissionPolicyRow
    dated_line_items = (
        select(LineItemRow.id)
        .join(LtiContextRow)
        .where(LineItemRow.assignment_id == policy.assignment_id)
        .where(LtiContextRow.section_id == policy.section_id)
        .where(LineItemRow.opens_at.is_not(None) | LineItemRow.due_at.is_not(None))
    )
    return policy.user_id.is_(None) & ~dated_line_items.exists()


def copy_course_rows(source: Session, target: Session, slugs: Collection[str]) -> None:
    """Fill the empty `target` with what the term after the ended term in `source` starts with.

    Of the assignments, only `slugs` are kept. A table that is not named here stays empty.
    """
    assignment_ids = select(AssignmentRow.id).where(AssignmentRow.slug.in_(slugs))
    is_owner = (EnrollmentRow.role == Role.OWNER) & EnrollmentRow.removed_at.is_(None)
    owner_ids = select(EnrollmentRow.user_id).where(is_owner)
    policy = SubmissionPolicyRow
    is_kept_policy = build_kept_policy_filter() & policy.assignment_id.in_(assignment_ids)
    has_dates = (
        policy.opens_at.is_not(None) | policy.due_at.is_not(None) | policy.closes_at.is_not(None)
    )
    section_ids = select(policy.section_id).where(is_kept_policy, has_dates)
    conditions: dict[type[Base], ColumnElement[bool]] = {
        CourseRow: true(),
        ServiceSecretRow: true(),
        LtiToolRow: true(),
        LtiPlatformRow: LtiPlatformRow.removed_at.is_(None),
        PastContextRow: true(),
        UserRow: UserRow.id.in_(owner_ids) | UserRow.merged_into_id.in_(owner_ids),
        EnrollmentRow: is_owner,
        SectionRow: SectionRow.id.in_(section_ids),
        AssignmentRow: AssignmentRow.id.in_(assignment_ids),
        policy: is_kept_policy & (policy.section_id.is_(None) | policy.section_id.in_(section_ids)),
    }
    for table in (OutcomeRow, RubricItemRow, ReusableCommentRow, GradebookWeightRow):
        conditions[table] = table.assignment_id.in_(assignment_ids)
    target.connection().exec_driver_sql("PRAGMA defer_foreign_keys = ON")
    for row_class, condition in conditions.items():
        if rows := source.execute(select(row_class.__table__).where(condition)).mappings().all():
            target.connection().execute(insert(row_class), [dict(row) for row in rows])

    term_end = source.get_one(TermEndRow, 1)
    for key in source.scalars(select(LtiContextRow.key).where(LtiContextRow.section_id > 0)):
        target.merge(PastContextRow(key=key, term_name=term_end.name))
    target.execute(update(CourseRow).values(seed_digest=""))
    _shift_dates(target, term_end.shift_days)


def replace_contents(database: Database, source_path: Path) -> None:
    """Replace all of `database` by the file `source_path`, in one transaction."""
    with (
        closing(sqlite3.connect(source_path)) as source,
        closing(sqlite3.connect(database.path, timeout=BUSY_TIMEOUT_SECONDS)) as target,
    ):
        source.backup(target)


def _shift_dates(session: Session, day_count: int) -> None:
    """Move every date in `session` by `day_count` days."""
    zone = ZoneInfo(session.get_one(CourseRow, 1).time_zone or "UTC")
    for row in session.scalars(select(SubmissionPolicyRow)):
        row.last_closes_at = None  # loading the assignment computes it
        for name in Dates._fields:
            if (time := getattr(row, name)) is not None:
                setattr(row, name, shift_time(time, day_count, zone))
