"""Facts about an offering that every page needs."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import select

from grader.services.catalog import CourseAssignment
from grader.services.transaction import Transaction
from grader.storage.schema.content import AssignmentRow, CourseRow
from grader.storage.schema.terms import TermEndRow


class CourseSettings(NamedTuple):
    title: str
    time_zone_name: str  # "" until staff choose one
    ended_term_name: str | None = None  # set once the term has ended

    @property
    def time_zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone_name or "UTC")


def load_course_settings(transaction: Transaction) -> CourseSettings:
    ended_term_name = select(TermEndRow.name).scalar_subquery()
    query = select(CourseRow.title, CourseRow.time_zone, ended_term_name)
    return CourseSettings(*transaction.session.execute(query).one())


def list_assignments(transaction: Transaction) -> list[CourseAssignment]:
    """Return the assignments of `list_assignment_ids`."""
    return list(map(transaction.get_assignment_by_id, list_assignment_ids(transaction)))


def list_assignment_ids(transaction: Transaction) -> list[int]:
    """Return the ids of the offering's assignments, oldest first, except those with a problem."""
    query = select(AssignmentRow.id, AssignmentRow.slug).order_by(AssignmentRow.id)
    rows = transaction.session.execute(query)
    return [row.id for row in rows if row.slug not in transaction.catalog.problems]
