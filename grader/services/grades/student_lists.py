"""The staff's lists of assignments and of students, from the stored grades."""

from collections.abc import Callable
from typing import NamedTuple

from sqlalchemy import func, select

from grader.gradebook.course_total import CellStatus, GradeCell
from grader.model.policy import Extension, SubmissionPolicy
from grader.services.access import require_any_section
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.grades.grade_cells import load_cells
from grader.services.grades.student_tables import (
    ListedStudent,
    Pagination,
    StudentQuery,
    create_pagination,
    list_students,
    select_student_ids,
    sort_rows,
)
from grader.services.transaction import Transaction
from grader.storage.policies import load_extensions, load_section_policies
from grader.storage.schema.content import AssignmentRow
from grader.storage.schema.grades import GradeRow
from grader.storage.schema.people import UserRow
from grader.storage.schema.submissions import GradingResultRow, SubmissionRow


class AssignmentSummary(NamedTuple):
    slug: str
    title: str
    policy: SubmissionPolicy  # the course's
    has_section_dates: bool
    submitter_count: int


class StudentSummary(NamedTuple):
    student: ListedStudent
    cell: GradeCell
    extension: Extension | None


class StudentPage(NamedTuple):
    students: list[StudentSummary]
    pagination: Pagination


def list_assignment_summaries(transaction: Transaction) -> list[AssignmentSummary]:
    """Return every assignment in the order that they were added, without compiling any."""
    require_any_section(transaction, Permission.GRADE)
    summaries = []
    for row in transaction.session.scalars(select(AssignmentRow).order_by(AssignmentRow.id)).all():
        policies = load_section_policies(transaction.session, row.id)
        has_section_dates = len(set(policies.values())) > 1
        count = count_submitters(transaction, row.id)
        summaries.append(
            AssignmentSummary(row.slug, row.title, policies[None], has_section_dates, count)
        )
    return summaries


def count_students(transaction: Transaction) -> int:
    """Return the number of enrolled students whom the actor may see."""
    require_any_section(transaction, Permission.GRADE)
    query = select(func.count()).where(UserRow.id.in_(select_student_ids(transaction)))
    return transaction.session.scalar(query) or 0


def count_submitters(transaction: Transaction, assignment_id: int) -> int:
    """Return how many of the students whom the actor may see have work in `assignment_id`."""
    require_any_section(transaction, Permission.GRADE)
    query = select(func.count()).where(
        GradeRow.assignment_id == assignment_id,
        GradeRow.attempt_count > 0,
        GradeRow.user_id.in_(select_student_ids(transaction)),
    )
    return transaction.session.scalar(query) or 0


def count_outdated_grades(transaction: Transaction, assignment: CourseAssignment) -> int:
    """Return how many visible grades count a result from an earlier revision of `assignment`."""
    require_any_section(transaction, Permission.GRADE)
    query = (
        select(func.count())
        .join_from(GradeRow, SubmissionRow, SubmissionRow.id == GradeRow.submission_id)
        .join(GradingResultRow, GradingResultRow.id == SubmissionRow.result_id)
        .where(GradeRow.assignment_id == assignment.id)
        .where(GradeRow.user_id.in_(select_student_ids(transaction)))
        .where(GradingResultRow.fingerprint != assignment.compiled.fingerprint)
    )
    return transaction.session.scalar(query) or 0


def load_student_page(
    transaction: Transaction,
    assignment: CourseAssignment,
    query: StudentQuery,
    status: CellStatus | None = None,
) -> StudentPage:
    """Return the page that `query` asks for, of the enrolled students whom the actor may see.

    If `status` is given, only students whose work in `assignment` has it are listed.
    """
    students = list_students(transaction, query)
    cells = load_cells(transaction, assignment.id, [item.user_id for item in students])
    students = [item for item in students if status in (None, cells[item.user_id].status)]
    sort_functions: dict[str, Callable[[ListedStudent], float | None]] = {
        "attempts": lambda item: cells[item.user_id].attempt_count,
        "score": lambda item: cells[item.user_id].fraction,
    }
    students = sort_rows(students, sort_functions.get(query.sort_key), query.is_descending)
    pagination = create_pagination(len(students), query.page_number)
    page = pagination.select_rows(students)
    user_ids = [item.user_id for item in page]
    extensions = load_extensions(transaction.session, assignment.id, user_ids)
    summaries = [
        StudentSummary(item, cells[item.user_id], extensions.get(item.user_id)) for item in page
    ]
    return StudentPage(summaries, pagination)
