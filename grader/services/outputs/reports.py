"""Load a class's grades in the form that every report and exported file is made from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from grader import __version__
from grader.engine.submission.files import Files
from grader.gradebook.record import StudentGrade
from grader.gradebook.scores import compute_max_score
from grader.gradebook.version_notices import list_version_notices
from grader.model.attempts import Attempt
from grader.model.grades import AssignmentGrades, Grade, Notice
from grader.model.lms import Lms
from grader.model.people import Person
from grader.model.policy import SubmissionPolicy
from grader.reports.listing import FileLoader
from grader.services.access import require_any_section
from grader.services.accounts.allocations import has_allocations
from grader.services.accounts.identities import find_disputed_students, list_match_notices
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.grades.class_grades import iter_student_grades
from grader.services.grades.records import load_overrides
from grader.services.offering import Offering
from grader.services.outputs.output_runs import load_run_history
from grader.services.transaction import Transaction
from grader.services.uploads.queued_work import list_queued_user_ids
from grader.storage.files import load_file_batch
from grader.storage.schema.people import UserRow


class ClassSnapshot(NamedTuple):
    """An assignment's state for the enrolled students whom the actor may see."""

    assignment: CourseAssignment
    students: list[StudentGrade]  # those who have a grade, in the order of their first submissions
    people: dict[int, Person]  # by user id: all but the excluded, with or without a grade
    absent_user_ids: list[int]
    queued_user_ids: set[int]  # those with work that awaits the grader
    policies: set[SubmissionPolicy]  # those that apply to any of `people`
    summary: AssignmentGrades  # without `grades`, `absent` or `changes`
    has_version_list: bool  # something says which version each student was given

    def to_assignment_grades(self) -> AssignmentGrades:
        return self.summary._replace(
            grades=[student.grade for student in self.students],
            absent=tuple(self.people[user_id] for user_id in self.absent_user_ids),
        )


def load_assignment_grades(
    transaction: Transaction, assignment: CourseAssignment
) -> AssignmentGrades:
    """Return the current grades in `assignment` of the students whom the actor may see.

    Each grade's `feedback_page` is its student's user id, from which a view makes its links. The
    lists of changes name any student, so only staff of the whole course get `history`.
    """
    snapshot = load_class_snapshot(transaction, assignment)
    grades = [
        grade._replace(feedback_page=str(record.user_id)) for record, grade in snapshot.students
    ]
    assignment_grades = snapshot.to_assignment_grades()._replace(grades=grades)
    actor = transaction.actor
    if actor.is_student or not actor.has_permission(Permission.GRADE):
        return assignment_grades._replace(history=())
    return assignment_grades


def load_class_snapshot(transaction: Transaction, assignment: CourseAssignment) -> ClassSnapshot:
    """Return the state of `assignment`. Raise PermissionDeniedError if the actor is not staff."""
    require_any_section(transaction, Permission.GRADE)
    queued_user_ids = list_queued_user_ids(transaction, assignment.id)
    never_absent_ids = queued_user_ids.union(
        transaction.session.scalars(select(UserRow.id).where(UserRow.is_test_student)),
        find_disputed_students(transaction, assignment),
    )
    students, people, absent_user_ids = [], {}, []
    notices = list(map(Notice, list_match_notices(transaction, assignment)))
    policies = set()
    for student in iter_student_grades(transaction, assignment):
        record, grade = student
        if record.exclusion:
            notices.append(Notice(f"{record.person.label} is left out: {record.exclusion.reason}"))
            continue
        people[record.user_id] = record.person
        policies.add(record.policy)
        if record.has_grade:
            students.append(student)
        if not record.attempts and grade.score is None and record.user_id not in never_absent_ids:
            absent_user_ids.append(record.user_id)
    students.sort(key=_get_arrival_order)

    has_version_list = has_allocations(transaction, assignment)
    notices += (notice for student in students for notice in student.grade.notices)
    if assignment.compiled.version_labels:
        for record, grade in students:
            notices += list_version_notices(grade, record.allocated_version, has_version_list)
    notices += _iter_release_notices([student.grade for student in students])
    class_overrides = tuple(load_overrides(transaction, assignment.id))
    summary = AssignmentGrades(
        assignment=assignment.compiled,
        lms=_get_source_lms(students),
        grades=[],
        max_score=compute_max_score(assignment.compiled, class_overrides),
        notices=notices,
        class_overrides=class_overrides,
        history=load_run_history(transaction, assignment.id),
    )
    return ClassSnapshot(
        assignment=assignment,
        students=students,
        people=people,
        absent_user_ids=absent_user_ids,
        queued_user_ids=queued_user_ids,
        policies=policies,
        summary=summary,
        has_version_list=has_version_list,
    )


def create_file_loader(offering: Offering, expected_attempts: Sequence[Attempt] = ()) -> FileLoader:
    """Return a function that loads an attempt's files from `offering`. It checks no permission.

    The files of `expected_attempts` are read in batches, for a caller who asks in about that order.
    """
    expected_ids = [attempt.id for attempt in expected_attempts]
    indices_by_id = {submission_id: index for index, submission_id in enumerate(expected_ids)}
    batch: dict[int, Files] = {}

    def load_attempt_files(attempt: Attempt) -> Files:
        nonlocal batch
        if attempt.id not in batch:
            index = indices_by_id.get(attempt.id)
            submission_ids = [attempt.id] if index is None else expected_ids[index:]
            with offering.begin_read() as transaction:
                batch = load_file_batch(transaction.session, submission_ids)
        return batch[attempt.id]

    return load_attempt_files


def _get_arrival_order(student: StudentGrade) -> tuple[bool, int]:
    attempts = student.record.attempts
    return (False, attempts[0].id) if attempts else (True, student.record.user_id)


def _get_source_lms(students: Sequence[StudentGrade]) -> Lms:
    """Return the first LMS that any work of `students` came from, or else Lms.DIRECTORY."""
    sources = (attempt.lms for student in students for attempt in student.record.attempts)
    return next((lms for lms in sources if lms is not Lms.DIRECTORY), Lms.DIRECTORY)


def _iter_release_notices(grades: Sequence[Grade]) -> Iterator[Notice]:
    """Yield a notice if only some of `grades` are from an earlier release of the grader.

    Work whose files are not stored cannot be graded again when the grader is upgraded.
    """
    releases = [
        grade.result.grader_version
        for grade in grades
        if grade.attempt and not grade.result.failure_cause
    ]
    older_count = len(releases) - releases.count(__version__)
    if 0 < older_count < len(releases):
        subject = "1 mark is" if older_count == 1 else f"{older_count} marks are"
        yield Notice(
            f"{subject} from an earlier release of the grader, which may have marked differently. "
            "Grade their download again to mark everyone alike."
        )
