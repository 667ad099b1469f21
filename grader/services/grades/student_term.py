"""One student's whole term, as staff see it."""

from typing import NamedTuple

from grader.gradebook.course_total import CourseTotal, GradeCell
from grader.model.policy import Accommodation, SubmissionPolicy
from grader.reports.mastery import OutcomeMastery
from grader.services.accounts.sections import load_section_names
from grader.services.accounts.user_access import load_user
from grader.services.grades.course_gradebook import GradebookColumn, build_gradebook
from grader.services.grades.student_access import check_enrollment
from grader.services.grades.student_tables import ListedStudent
from grader.services.practice.banks import get_practice_outcomes
from grader.services.practice.mastery import load_masteries
from grader.services.transaction import Transaction
from grader.storage.policies import load_accommodations, load_extensions, load_policies


class TermEntry(NamedTuple):
    column: GradebookColumn
    cell: GradeCell
    policy: SubmissionPolicy  # the student's own
    has_extension: bool


class StudentTerm(NamedTuple):
    student: ListedStudent
    is_enrolled: bool
    entries: list[TermEntry]
    total: CourseTotal
    accommodation: Accommodation | None
    masteries: dict[str, OutcomeMastery]  # by tag; empty if the course has no practice bank
    outcome_descriptions: dict[str, str]


def load_student_term(transaction: Transaction, user_id: int) -> StudentTerm:
    """Return the gradebook row and the dates of `user_id`, if the actor may grade them."""
    is_enrolled = check_enrollment(transaction, user_id)
    user, names = load_user(transaction, user_id), load_section_names(transaction)
    section_names = sorted(names[item] for item in user.student_section_ids if item)
    student = ListedStudent(user_id, user.person, user.is_test_student, section_names)
    columns, (row,) = build_gradebook(transaction, [student])
    entries = []
    for column, cell in zip(columns, row.cells, strict=True):
        scope = transaction.session, column.assignment_id, [user_id]
        policy = load_policies(*scope)[user_id]
        entries.append(TermEntry(column, cell, policy, bool(load_extensions(*scope))))
    return StudentTerm(
        student=student,
        is_enrolled=is_enrolled,
        entries=entries,
        total=row.total,
        accommodation=load_accommodations(transaction.session, [user_id]).get(user_id),
        masteries=load_masteries(transaction, [user_id])[user_id],
        outcome_descriptions=get_practice_outcomes(transaction.catalog),
    )
