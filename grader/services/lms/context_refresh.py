"""Read the roster and the dates of each admitted context from its LMS, when that is due."""

from collections.abc import Callable
from time import sleep
from typing import NamedTuple

from sqlalchemy import select

from grader.errors import GraderError
from grader.lms.lti.grade_service import GradeServiceClient
from grader.lms.lti.platform import LtiError, Platform
from grader.lms.lti.roster_service import fetch_members
from grader.model.people import Role
from grader.services.course import list_assignment_ids
from grader.services.lms import lti_rosters
from grader.services.lms.lti_contexts import require_admitted_context
from grader.services.lms.lti_dates import apply_column_dates
from grader.services.offering import Offering
from grader.services.transaction import Transaction
from grader.storage.schema.lms import LineItemRow, LtiContextRow

REFRESH_INTERVAL_SECONDS = 900
_DEADLINE_MARGIN_SECONDS = 60  # dates are also read this long before one of them falls
_MEMBER_BATCH_SIZE = 20  # in one write transaction
_PAUSE_SECONDS = 0.002  # between those, so that a waiting upload can take the write lock


class _Refresh(NamedTuple):
    """What to read for one context."""

    context_id: int
    started_at: float
    platform: Platform
    roster_url: str
    line_item_urls: dict[int, str]  # by line item id


def refresh_next_context(
    offering: Offering, get_client: Callable[[Platform], GradeServiceClient]
) -> None:
    """Refresh the context of `offering` that is due first, if any, through `get_client`."""
    with offering.begin_read() as transaction:
        if _find_due_context(transaction) is None:
            return
    with offering.begin_write() as transaction:
        refresh = _claim_refresh(transaction)
    if refresh is None:
        return
    client, errors = get_client(refresh.platform), []
    for line_item_id, url in refresh.line_item_urls.items():
        try:
            dates = client.fetch_dates(url)
        except LtiError as error:
            errors.append(f"A column's dates could not be read. {error}")
        else:
            with offering.begin_write() as transaction:
                apply_column_dates(transaction, line_item_id, dates)
    if refresh.roster_url:
        try:
            _refresh_roster(offering, client, refresh)
        except GraderError as error:
            errors.append(f"The roster could not be read, so nobody was removed. {error}")
    with offering.begin_write() as transaction:
        context = transaction.session.get_one(LtiContextRow, refresh.context_id)
        context.refreshed_at = transaction.now
        context.refresh_error = " ".join(dict.fromkeys(errors))
        for line_item in _list_dated_line_items(transaction, context):
            for time in filter(None, (line_item.opens_at, line_item.due_at, line_item.closes_at)):
                if transaction.now < (refresh_at := time - _DEADLINE_MARGIN_SECONDS):
                    context.refresh_at = min(context.refresh_at or refresh_at, refresh_at)


def _find_due_context(transaction: Transaction) -> LtiContextRow | None:
    return transaction.session.scalar(
        select(LtiContextRow)
        .where(LtiContextRow.is_admitted, LtiContextRow.refresh_at <= transaction.now)
        .order_by(LtiContextRow.refresh_at)
        .limit(1)
    )


def _claim_refresh(transaction: Transaction) -> _Refresh | None:
    """Schedule the next refresh of the context that is due, and return this one."""
    context = _find_due_context(transaction)
    if context is None:
        return None
    context.refresh_at = transaction.now + REFRESH_INTERVAL_SECONDS
    return _Refresh(
        context_id=context.id,
        started_at=transaction.now,
        platform=require_admitted_context(transaction, context.id),
        roster_url=context.roster_url,
        line_item_urls={row.id: row.url for row in _list_dated_line_items(transaction, context)},
    )


def _list_dated_line_items(transaction: Transaction, context: LtiContextRow) -> list[LineItemRow]:
    """Return the columns of `context` whose dates are used, and that this tool may read."""
    query = (
        select(LineItemRow)
        .filter_by(context_id=context.id, removed_at=None, uses_dates=True)
        .where(LineItemRow.url != "", LineItemRow.container_url != "")
        .where(LineItemRow.assignment_id.in_(list_assignment_ids(transaction)))
    )
    return list(transaction.session.scalars(query))


def _refresh_roster(offering: Offering, client: GradeServiceClient, refresh: _Refresh) -> None:
    """Read the roster of `refresh` through `client`, and apply it. Raise LtiError."""
    context_id, started_at = refresh.context_id, refresh.started_at
    members = fetch_members(client, refresh.roster_url)
    with offering.begin_read() as transaction:
        expected_subjects = lti_rosters.list_expected_subjects(transaction, context_id, started_at)
    if expected_subjects - members.keys():
        members |= fetch_members(client, refresh.roster_url)
    listed = list(members.values())
    for start in range(0, len(listed), _MEMBER_BATCH_SIZE):
        with offering.begin_write() as transaction:
            batch = listed[start : start + _MEMBER_BATCH_SIZE]
            lti_rosters.apply_members(transaction, context_id, batch)
        sleep(_PAUSE_SECONDS)
    has_students = any(item.role is Role.STUDENT and not item.is_test_user for item in listed)
    with offering.begin_write() as transaction:
        expected_subjects &= lti_rosters.list_expected_subjects(transaction, context_id, started_at)
        absent_subjects = expected_subjects - members.keys()
        lti_rosters.apply_absences(transaction, context_id, absent_subjects, has_students)
