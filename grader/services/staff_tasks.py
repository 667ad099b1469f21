"""What needs doing, among the students whom a member of staff may see."""

from enum import Enum
from typing import Any, NamedTuple

from sqlalchemy import Select, func, select

from grader.model.grades import GradeStatus
from grader.services.access import can_change_class, require_any_section
from grader.services.accounts.duplicates import list_likely_duplicates
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.course import list_assignments
from grader.services.grades.course_gradebook import list_columns
from grader.services.grades.regrade_requests import IS_OPEN
from grader.services.grades.student_tables import select_student_ids
from grader.services.lms.grade_sync_status import count_unsent_scores
from grader.services.lms.lti_rosters import count_roster_problems
from grader.services.manual.manual_grading_queue import count_pending_answers
from grader.services.transaction import Transaction
from grader.services.uploads.jobs import list_failed_jobs
from grader.storage.people import load_users
from grader.storage.schema.gradebook import RegradeRequestRow
from grader.storage.schema.grades import GradeRow
from grader.storage.schema.jobs import RegradeRow


class TaskKind(Enum):
    """In the order in which the home page lists them."""

    FAILED_JOBS = "failed_jobs"  # the grader failed on every try
    UNSENT_SCORES = "unsent_scores"  # refused by the LMS, edited there, or stale
    LMS_ROSTERS = "lms_rosters"
    REGRADE_PREVIEW = "regrade_preview"
    REGRADE_REQUESTS = "regrade_requests"
    UNMARKED_ANSWERS = "unmarked_answers"
    UNGRADED_WORK = "ungraded_work"  # the attempt that counts has no total, for another reason
    DUPLICATE_USERS = "duplicate_users"
    MISSING_WEIGHTS = "missing_weights"


class Task(NamedTuple):
    kind: TaskKind
    item_count: int
    assignment: CourseAssignment | None = None


def list_tasks(transaction: Transaction) -> list[Task]:
    """Return each kind of task that awaits the actor, for each assignment that has any."""
    require_any_section(transaction, Permission.GRADE)
    tasks = [Task(TaskKind.LMS_ROSTERS, count_roster_problems(transaction))]
    unsent_counts = count_unsent_scores(transaction)
    for assignment in list_assignments(transaction):
        counts = _count_assignment_tasks(transaction, assignment)
        counts[TaskKind.UNSENT_SCORES] = unsent_counts.get(assignment.id, 0)
        tasks += [Task(kind, count, assignment) for kind, count in counts.items()]
    if transaction.actor.get_section_ids(Permission.MANAGE):
        users = list(load_users(transaction.session).values())
        tasks.append(
            Task(TaskKind.DUPLICATE_USERS, len(list_likely_duplicates(transaction, users)))
        )
    if can_change_class(transaction.actor):
        count = sum(column.lacks_weight for column in list_columns(transaction))
        tasks.append(Task(TaskKind.MISSING_WEIGHTS, count))
    return [task for kind in TaskKind for task in tasks if task.kind is kind and task.item_count]


def _count_assignment_tasks(
    transaction: Transaction, assignment: CourseAssignment
) -> dict[TaskKind, int]:
    """Return how many items of each kind await the actor in `assignment`."""
    student_ids = select_student_ids(transaction)
    failed_jobs = list_failed_jobs(transaction, assignment.id)
    queries: dict[TaskKind, Select[Any]] = {
        TaskKind.REGRADE_REQUESTS: select(func.count()).where(
            RegradeRequestRow.assignment_id == assignment.id,
            RegradeRequestRow.user_id.in_(student_ids),
            IS_OPEN,
        ),
        TaskKind.UNGRADED_WORK: select(func.count()).where(
            GradeRow.assignment_id == assignment.id,
            GradeRow.status == GradeStatus.NOT_GRADED,
            GradeRow.attempt_count > 0,
            GradeRow.user_id.in_(student_ids),
            GradeRow.user_id.not_in({job.user_id for job in failed_jobs}),
        ),
    }
    if can_change_class(transaction.actor):
        has_preview = RegradeRow.assignment_id == assignment.id
        queries[TaskKind.REGRADE_PREVIEW] = select(func.count()).where(has_preview)
    return {
        TaskKind.FAILED_JOBS: len(failed_jobs),
        TaskKind.UNMARKED_ANSWERS: count_pending_answers(transaction, assignment),
        **{kind: transaction.session.scalar(query) or 0 for kind, query in queries.items()},
    }
