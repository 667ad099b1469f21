"""Search, sort and page the students of a table that staff see."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Select, select

from grader.gradebook.names import create_search_filter, normalize_name
from grader.model.people import Person, Role
from grader.services.access import build_student_filter, require_any_section
from grader.services.actors import Permission
from grader.services.transaction import Transaction
from grader.storage.schema.people import EnrollmentRow, SectionRow, UserRow

PAGE_SIZE = 100

_Row = TypeVar("_Row")


class StudentQuery(NamedTuple):
    text: str = ""  # each word must be part of the student's name or of one of their ids
    section_id: int | None = None
    sort_key: str = ""  # names a column; the order is by name if the table has no such column
    is_descending: bool = False
    page_number: int = 1


class ListedStudent(NamedTuple):
    user_id: int
    person: Person
    is_test_student: bool
    section_names: list[str]


class Pagination(NamedTuple):
    row_count: int  # on all pages
    page_number: int
    page_count: int

    def select_rows(self, rows: Sequence[_Row]) -> Sequence[_Row]:
        """Return those of `rows` that are on this page."""
        return rows[(self.page_number - 1) * PAGE_SIZE : self.page_number * PAGE_SIZE]


def select_student_ids(transaction: Transaction, section_id: int | None = None) -> Select[Any]:
    """Return a query for the enrolled students whom the actor may see, in `section_id` if given."""
    query = select(EnrollmentRow.user_id).where(
        EnrollmentRow.role == Role.STUDENT,
        EnrollmentRow.removed_at.is_(None),
        build_student_filter(transaction, Permission.GRADE, EnrollmentRow.user_id),
    )
    return query if section_id is None else query.where(EnrollmentRow.section_id == section_id)


def list_students(transaction: Transaction, query: StudentQuery) -> list[ListedStudent]:
    """Return the enrolled students who match `query` and whom the actor may see, by name."""
    require_any_section(transaction, Permission.GRADE)
    rows = transaction.session.execute(
        select(UserRow.id, UserRow.is_test_student, SectionRow.name)
        .add_columns(UserRow.display_id, UserRow.name, UserRow.sis_id, UserRow.login, UserRow.email)
        .join_from(UserRow, EnrollmentRow)
        .outerjoin(SectionRow)
        .where(EnrollmentRow.role == Role.STUDENT, EnrollmentRow.removed_at.is_(None))
        .where(UserRow.id.in_(select_student_ids(transaction, query.section_id)))
        .order_by(SectionRow.name)
    )
    students: dict[int, ListedStudent] = {}
    for user_id, is_test_student, section_name, *details in rows:
        student = ListedStudent(user_id, Person(*details), is_test_student, [])
        students.setdefault(user_id, student).section_names.extend(filter(None, [section_name]))
    is_match = create_search_filter(query.text)
    matches = [item for item in students.values() if is_match(item.person)]
    return sorted(
        matches, key=lambda item: (normalize_name(item.person.name or item.person.id), item.user_id)
    )


def sort_rows(
    rows: list[_Row], get_value: Callable[[_Row], Any] | None, is_descending: bool
) -> list[_Row]:
    """Return `rows`, which are in order of name, sorted by `get_value` unless that is None.

    Rows whose value is None come last in either direction.
    """
    if get_value is None:
        return rows[::-1] if is_descending else rows
    with_value = [row for row in rows if get_value(row) is not None]
    without_value = [row for row in rows if get_value(row) is None]
    return sorted(with_value, key=get_value, reverse=is_descending) + without_value


def create_pagination(row_count: int, page_number: int) -> Pagination:
    """Return the page of `row_count` rows that is nearest to `page_number`."""
    page_count = max(ceil(row_count / PAGE_SIZE), 1)
    return Pagination(row_count, min(max(page_number, 1), page_count), page_count)
