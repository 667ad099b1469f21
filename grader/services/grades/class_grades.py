"""The current grades of a whole class, from which every report and file is made."""

from collections.abc import Iterator

from sqlalchemy import select

from grader.gradebook.grades import compute_grade
from grader.gradebook.record import StudentGrade
from grader.model.people import Role
from grader.services.access import build_student_filter
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.grades.records import iter_records
from grader.services.transaction import Transaction
from grader.storage.schema.people import EnrollmentRow, UserRow


def list_student_ids(transaction: Transaction) -> list[int]:
    """Return the ids of the enrolled students whose grades the actor may see, oldest first.

    An LMS's test student is left out. It can sign in, but is not a member of the class.
    """
    query = (
        select(EnrollmentRow.user_id)
        .where(EnrollmentRow.role == Role.STUDENT, EnrollmentRow.removed_at.is_(None))
        .where(build_student_filter(transaction, Permission.GRADE, EnrollmentRow.user_id))
        .join(UserRow)
        .where(~UserRow.is_test_student)
        .distinct()
        .order_by(EnrollmentRow.user_id)
    )
    return list(transaction.session.scalars(query))


def iter_student_grades(
    transaction: Transaction, assignment: CourseAssignment
) -> Iterator[StudentGrade]:
    """Yield the record and grade in `assignment` of each student whom the actor may see."""
    for record in iter_records(transaction, assignment, list_student_ids(transaction)):
        yield StudentGrade(record, compute_grade(assignment.compiled, record))
