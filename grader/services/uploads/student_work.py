"""What a student may see of their own work. Nothing that it returns holds a withheld score."""

from typing import NamedTuple

from grader.errors import NotFoundError, PermissionDeniedError
from grader.gradebook.release import ReleasedGrade, compute_released_grade
from grader.gradebook.scores import compute_max_score
from grader.model.attempts import Attempt
from grader.services.access import require_any_section
from grader.services.accounts.allocations import get_allocated_version, get_or_allocate_version
from grader.services.actors import Actor, Permission
from grader.services.catalog import CourseAssignment
from grader.services.course import list_assignments
from grader.services.grades.records import load_overrides, load_record
from grader.services.grades.student_details import load_attempt_contents
from grader.services.offering import Offering
from grader.services.transaction import Transaction
from grader.services.uploads.handouts import Handout, get_handout
from grader.services.uploads.submissions import (
    AttemptQuota,
    get_student_id,
    load_open_policy,
    load_quota,
)


class StudentWork(NamedTuple):
    assignment: CourseAssignment
    quota: AttemptQuota
    released: ReleasedGrade

    def get_attempt(self, number: int) -> Attempt:
        """Return the attempt `number`, counted from 1. Raise NotFoundError."""
        attempts = self.released.grade.attempts
        if not 1 <= number <= len(attempts):
            raise NotFoundError("There is no such attempt.")
        return attempts[number - 1]


def list_own_work(transaction: Transaction) -> list[StudentWork]:
    """Return the actor's work in each assignment that has an opening time for them."""
    user_id = get_student_id(transaction)
    works = [_load_work(transaction, item, user_id) for item in list_assignments(transaction)]
    return [work for work in works if work.quota.policy.opens_at is not None]


def load_own_work(transaction: Transaction, assignment: CourseAssignment) -> StudentWork:
    """Return the actor's work. Raise PermissionDeniedError unless `assignment` has opened."""
    load_open_policy(transaction, assignment, transaction.now)
    return _load_work(transaction, assignment, get_student_id(transaction))


def has_pending_work(transaction: Transaction, assignment: CourseAssignment) -> bool:
    """Return whether a submission of the actor's to `assignment` awaits its first result."""
    policy = load_open_policy(transaction, assignment, transaction.now)
    user_id = get_student_id(transaction)
    return bool(load_quota(transaction, assignment.id, user_id, policy, ()).pending_count)


def load_own_files(
    transaction: Transaction, assignment: CourseAssignment, attempt_number: int
) -> dict[str, bytes]:
    """Return the contents, by name, of the actor's attempt `attempt_number` in `assignment`."""
    attempt = load_own_work(transaction, assignment).get_attempt(attempt_number)
    return load_attempt_contents(transaction, attempt)


def open_handout(
    offering: Offering, actor: Actor, slug: str, staff_label: str = "", *, is_for_run: bool = False
) -> tuple[CourseAssignment, Handout]:
    """Return the assignment `slug` and the handout of it that `actor` gets.

    A student is allocated a version on first use, and is refused until it opens, even if they are
    also staff. Other staff get the version `staff_label` at any time. If `is_for_run`, a student
    is also refused where runs are switched off.
    """
    with offering.begin_read(actor) as transaction:
        assignment = transaction.get_assignment(slug)
        if not actor.is_student:
            require_any_section(transaction, Permission.GRADE)
            return assignment, get_handout(assignment, staff_label)
        policy = load_open_policy(transaction, assignment, transaction.now)
        if is_for_run and not policy.allow_runs:
            raise PermissionDeniedError("Running code is switched off for this assignment.")
        user_id = get_student_id(transaction)
        label = get_allocated_version(transaction, assignment, user_id).label
    if assignment.compiled.version_labels and not label:
        with offering.begin_write(actor) as transaction:
            label = get_or_allocate_version(transaction, assignment, user_id).label
    return assignment, get_handout(assignment, label)


def load_max_score(
    transaction: Transaction, assignment: CourseAssignment, handout: Handout
) -> float:
    """Return the points of `handout`, without the exercises that are dropped for the actor."""
    user_ids = [get_student_id(transaction)] if transaction.actor.is_student else []
    return compute_max_score(handout.version, load_overrides(transaction, assignment.id, user_ids))


def _load_work(transaction: Transaction, assignment: CourseAssignment, user_id: int) -> StudentWork:
    record = load_record(transaction, assignment, user_id)
    quota = load_quota(transaction, assignment.id, user_id, record.policy, record.attempts)
    is_closed = record.policy.is_released(transaction.now)
    released = compute_released_grade(assignment.compiled, record, is_closed=is_closed)
    return StudentWork(assignment, quota, released)
