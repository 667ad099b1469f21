"""Give each grader an answer that no other has, and retrace the answers that they have graded."""

from typing import Any, NamedTuple

from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import aliased

from grader.services.access import require_any_section
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.manual.manual_answers import (
    IS_PENDING,
    build_editable_condition,
    get_manual_exercise,
    list_manual_exercises,
    select_visible_keys,
)
from grader.services.transaction import Transaction
from grader.storage.schema.grades import ExerciseGradeRow
from grader.storage.schema.manual_grading import GradingLeaseRow, ManualGradeRow

LEASE_SECONDS = 600
MAX_PENDING_COUNT = 50  # counting stops here, so that its time does not grow with the class


class AdjacentKeys(NamedTuple):
    """The answers that the actor last graded just before and just after one answer."""

    previous: str | None
    next: str | None


def lease_next_answer(
    transaction: Transaction,
    assignment: CourseAssignment,
    exercise_id: str,
    holder: str,
    after_key: str = "",
) -> str | None:
    """Lease a pending answer to `exercise_id` to `holder`, and return its key, or None.

    `holder` identifies a browser session, since two people may share one link. The search starts
    past `after_key`, and wraps around.
    """
    key_column = ExerciseGradeRow.answer_key
    query = (
        _select_pending_keys(transaction, assignment, exercise_id)
        .where(key_column.not_in(load_other_leases(transaction, assignment, holder)))
        .order_by(key_column)
        .limit(1)
    )
    session = transaction.session
    answer_key: str | None = session.scalar(query.where(key_column > after_key))
    answer_key = answer_key or session.scalar(query.where(key_column <= after_key))
    if answer_key:
        lease = GradingLeaseRow(
            assignment_id=assignment.id,
            holder=holder,
            holder_name=transaction.actor.name,
            answer_key=answer_key,
            created_at=transaction.now,
        )
        session.merge(lease)
    return answer_key


def load_other_leases(
    transaction: Transaction, assignment: CourseAssignment, holder: str
) -> dict[str, str]:
    """Return, by answer key, the name on each unexpired lease of a session other than `holder`."""
    require_any_section(transaction, Permission.GRADE)
    rows = transaction.session.execute(
        select(GradingLeaseRow.answer_key, GradingLeaseRow.holder_name).where(
            GradingLeaseRow.assignment_id == assignment.id,
            GradingLeaseRow.holder != holder,
            GradingLeaseRow.created_at > transaction.now - LEASE_SECONDS,
        )
    )
    return {row.answer_key: row.holder_name for row in rows}


def list_pending_keys(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str
) -> list[str]:
    """Return up to MAX_PENDING_COUNT keys of answers to `exercise_id` that await the actor."""
    query = _select_pending_keys(transaction, assignment, exercise_id)
    query = query.distinct().order_by(ExerciseGradeRow.answer_key).limit(MAX_PENDING_COUNT)
    return list(transaction.session.scalars(query))


def count_pending_answers(transaction: Transaction, assignment: CourseAssignment) -> int:
    """Return how many distinct answers in `assignment` await the actor."""
    count = func.count(ExerciseGradeRow.answer_key.distinct())
    queries = (
        _select_pending_keys(transaction, assignment, exercise.id).with_only_columns(count)
        for exercise in list_manual_exercises(assignment.compiled)
    )
    return sum(transaction.session.scalar(query) or 0 for query in queries)


def find_adjacent_keys(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str, answer_key: str
) -> AdjacentKeys:
    """Return the neighbors of `answer_key` in the order in which the actor graded `exercise_id`.

    An answer that the actor has not graded comes after all that they have.
    """
    require_any_section(transaction, Permission.GRADE)
    session, actor = transaction.session, transaction.actor
    later = aliased(ManualGradeRow)
    is_superseded = exists().where(
        later.assignment_id == assignment.id,
        later.answer_key == ManualGradeRow.answer_key,
        later.revision > ManualGradeRow.revision,
        later.author_id == actor.user_id,
    )
    is_visible = (
        select_visible_keys(actor, assignment.id, exercise_id)
        .where(ExerciseGradeRow.answer_key == ManualGradeRow.answer_key)
        .exists()
    )
    history = (
        select(ManualGradeRow.answer_key)
        .filter_by(author_id=actor.user_id, assignment_id=assignment.id, exercise_id=exercise_id)
        .where(~is_superseded, is_visible)
        .limit(1)
    )
    row_id = session.scalar(
        select(func.max(ManualGradeRow.id).filter(ManualGradeRow.author_id == actor.user_id)).where(
            ManualGradeRow.assignment_id == assignment.id, ManualGradeRow.answer_key == answer_key
        )
    )
    newest_first = history.order_by(ManualGradeRow.id.desc())
    if row_id is None:
        return AdjacentKeys(session.scalar(newest_first), None)
    return AdjacentKeys(
        session.scalar(newest_first.where(ManualGradeRow.id < row_id)),
        session.scalar(history.where(ManualGradeRow.id > row_id).order_by(ManualGradeRow.id)),
    )


def _select_pending_keys(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str
) -> Select[Any]:
    """Return a query for the keys of the answers to `exercise_id` that await the actor."""
    require_any_section(transaction, Permission.GRADE)
    get_manual_exercise(assignment.compiled, exercise_id)
    query = select_visible_keys(transaction.actor, assignment.id, exercise_id)
    return query.where(IS_PENDING, build_editable_condition(transaction.actor))
