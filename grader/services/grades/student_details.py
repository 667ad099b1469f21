"""One student's grade and files, as staff see them."""

from contextlib import suppress
from typing import NamedTuple

from grader.errors import InvalidSubmissionError, NotFoundError
from grader.gradebook.grades import compute_grade
from grader.gradebook.record import StudentRecord
from grader.model.attempts import Attempt
from grader.model.grades import Grade
from grader.services.catalog import CourseAssignment
from grader.services.grades.records import load_record
from grader.services.grades.student_access import check_enrollment
from grader.services.transaction import Transaction
from grader.storage.files import load_files
from grader.util.text import sanitize_line


class StudentDetails(NamedTuple):
    record: StudentRecord
    grade: Grade  # with nothing withheld; its `feedback_page` is the student's user id
    is_enrolled: bool  # False if they were removed from the course


def load_student_details(
    transaction: Transaction, assignment: CourseAssignment, user_id: int
) -> StudentDetails:
    """Return the record and grade of `user_id` in `assignment`, if the actor may grade them."""
    is_enrolled = check_enrollment(transaction, user_id)
    record = load_record(transaction, assignment, user_id)
    grade = compute_grade(assignment.compiled, record)._replace(feedback_page=str(user_id))
    return StudentDetails(record, grade, is_enrolled)


def load_student_files(
    transaction: Transaction, assignment: CourseAssignment, user_id: int, attempt_number: int
) -> dict[str, bytes]:
    """Return the files of the attempt `attempt_number` of `user_id`. Raise NotFoundError."""
    attempts = load_student_details(transaction, assignment, user_id).grade.attempts
    if not 1 <= attempt_number <= len(attempts):
        raise NotFoundError("There is no such attempt.")
    return load_attempt_contents(transaction, attempts[attempt_number - 1])


def load_attempt_contents(transaction: Transaction, attempt: Attempt) -> dict[str, bytes]:
    """Return the readable files of `attempt` by name, with no permission check."""
    if not attempt.files_digest:
        raise NotFoundError("The files of this attempt were not kept.")
    contents = {}
    for name, file in load_files(transaction.session, attempt.id).items():
        with suppress(InvalidSubmissionError):
            contents[sanitize_line(name)] = file.read()
    return contents
