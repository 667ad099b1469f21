"""Read the audit log, which `grade_refresh` writes, and the history of overrides."""

from typing import NamedTuple

from sqlalchemy import select

from grader.model.grades import ChangeCause
from grader.model.overrides import Override
from grader.model.people import Person
from grader.services.access import build_student_filter, require_any_section, require_student_access
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.grades.grade_refresh import GradeSummary
from grader.services.grades.records import convert_override_row, load_people
from grader.services.transaction import Transaction
from grader.storage.schema.grades import GradeChangeRow
from grader.storage.schema.overrides import OverrideRow


class GradeChange(NamedTuple):
    id: int
    user_id: int
    person: Person
    old: GradeSummary  # without exercise scores, as is `new`
    new: GradeSummary
    exercise_changes: str  # such as "train 1.5 → 3"
    cause: ChangeCause
    reason: str
    author: str
    created_at: float


class OverrideHistoryEntry(NamedTuple):
    override: Override
    created_at: float
    withdrawn_at: float | None  # None while it is active
    withdrawn_by: str


def list_grade_changes(
    transaction: Transaction,
    assignment: CourseAssignment,
    *,
    user_id: int | None = None,
    cause: ChangeCause | None = None,
    before_id: int | None = None,
    max_count: int | None = None,
) -> list[GradeChange]:
    """Return the changes in `assignment` to grades that the actor may see, newest first.

    Each of `user_id`, `cause`, `before_id` and `max_count` that is given narrows the list.
    """
    require_any_section(transaction, Permission.GRADE)
    query = (
        select(GradeChangeRow.__table__)
        .where(GradeChangeRow.assignment_id == assignment.id)
        .where(build_student_filter(transaction, Permission.GRADE, GradeChangeRow.user_id))
        .order_by(GradeChangeRow.id.desc())
        .limit(max_count)
    )
    if user_id is not None:
        query = query.where(GradeChangeRow.user_id == user_id)
    if cause is not None:
        query = query.where(GradeChangeRow.cause == cause)
    if before_id is not None:
        query = query.where(GradeChangeRow.id < before_id)
    rows = transaction.session.execute(query).all()
    people = load_people(transaction, sorted({row.user_id for row in rows}))
    return [
        GradeChange(
            id=row.id,
            user_id=row.user_id,
            person=people[row.user_id],
            old=GradeSummary(row.old_status, row.old_score, row.old_max_score),
            new=GradeSummary(row.new_status, row.new_score, row.new_max_score),
            exercise_changes=row.exercise_changes,
            cause=row.cause,
            reason=row.reason,
            author=row.author,
            created_at=row.created_at,
        )
        for row in rows
    ]


def list_override_history(
    transaction: Transaction, assignment: CourseAssignment, user_id: int | None = None
) -> list[OverrideHistoryEntry]:
    """Return the overrides ever made in `assignment` for `user_id` or the class, oldest first."""
    if user_id is None:
        require_any_section(transaction, Permission.GRADE)
    else:
        require_student_access(transaction, Permission.GRADE, user_id)
    query = select(OverrideRow).filter_by(assignment_id=assignment.id, user_id=user_id)
    return [
        OverrideHistoryEntry(
            convert_override_row(row), row.created_at, row.withdrawn_at, row.withdrawn_by
        )
        for row in transaction.session.scalars(query.order_by(OverrideRow.id))
    ]
