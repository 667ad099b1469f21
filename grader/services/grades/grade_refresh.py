"""Keep the stored grades equal to `compute_grade`, and log each change.

Whatever writes an input of a grade calls `invalidate_grades` in the same transaction.
`Offering.begin_write` then calls `refresh_grades`, which is the only writer of the grade tables
and of the audit log, and which schedules the changed grades for their LMS.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import delete, select, union, update

from grader.gradebook.grades import compute_grade
from grader.gradebook.manual_grades import iter_answer_keys
from grader.gradebook.record import StudentRecord
from grader.model.grades import ChangeCause, Grade, GradeStatus
from grader.model.lms import DestinationKind
from grader.services.catalog import CourseAssignment
from grader.services.grades.records import iter_records
from grader.services.transaction import Transaction
from grader.storage.bulk import insert_rows, iter_chunks
from grader.storage.schema import Base
from grader.storage.schema.grades import (
    ExerciseGradeRow,
    GradeChangeRow,
    GradeInvalidationRow,
    GradeRow,
    OutcomeGradeRow,
)
from grader.storage.schema.lms import GradeSyncRow, LineItemRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.submissions import SubmissionRow
from grader.util.text import format_number

_Rows = dict[type[Base], list[dict[str, Any]]]


class GradeSummary(NamedTuple):
    """The parts of a grade whose changes are logged. The default is no grade."""

    status: GradeStatus | None = None
    score: float | None = None
    max_score: float | None = None
    exercise_scores: tuple[tuple[str, float | None], ...] = ()  # sorted by exercise id


def invalidate_grades(
    transaction: Transaction,
    assignment_id: int,
    user_ids: Iterable[int] | None,
    cause: ChangeCause,
    reason: str = "",
) -> None:
    """Have the grades of `user_ids` in `assignment_id` recomputed; everyone's if that is None.

    `cause`, `reason` and the actor go into the audit log for each grade that changes.
    """
    if user_ids is None:
        tables = GradeRow, SubmissionRow, OverrideRow
        queries = [
            select(table.user_id).where(table.assignment_id == assignment_id) for table in tables
        ]
        user_ids = filter(None, transaction.session.scalars(union(*queries)).all())
    event = {
        "assignment_id": assignment_id,
        "cause": cause,
        "reason": reason,
        "author": transaction.actor.name,
        "created_at": transaction.now,
    }
    rows = [{**event, "user_id": user_id} for user_id in dict.fromkeys(user_ids)]
    insert_rows(transaction.session, GradeInvalidationRow, rows)
    transaction.invalidation_count += len(rows)


def has_invalidated_grades(transaction: Transaction) -> bool:
    return transaction.session.scalar(select(GradeInvalidationRow.id).limit(1)) is not None


def refresh_grades(transaction: Transaction, max_count: int | None = None) -> None:
    """Recompute the `max_count` grades that were invalidated last, or all if that is None."""
    rows = transaction.session.execute(
        select(GradeInvalidationRow.assignment_id, GradeInvalidationRow.user_id)
        .order_by(GradeInvalidationRow.id.desc())
        .limit(max_count)
    ).all()
    user_ids_by_assignment_id = defaultdict(set)
    for assignment_id, user_id in rows:
        user_ids_by_assignment_id[assignment_id].add(user_id)
    for assignment_id, user_ids in user_ids_by_assignment_id.items():
        assignment = transaction.get_assignment_by_id(assignment_id)
        for chunk in iter_chunks(sorted(user_ids)):
            _refresh_chunk(transaction, assignment, chunk)
    transaction.invalidation_count = max(transaction.invalidation_count - len(rows), 0)


def summarize_grade(record: StudentRecord, grade: Grade) -> GradeSummary:
    """Return the summary of `grade`, which was computed from `record`."""
    if not record.has_grade:
        return GradeSummary()
    status = GradeStatus.EXCLUDED if record.exclusion else grade.status
    scores = sorted((exercise.id, exercise.score) for exercise in grade.result.exercises)
    return GradeSummary(status, grade.score, grade.totals.max_score, tuple(scores))


def load_grade_summaries(
    transaction: Transaction, assignment_id: int, user_ids: Sequence[int]
) -> dict[int, GradeSummary]:
    """Return the summary of the stored grade in `assignment_id` of each of `user_ids`."""
    scores = defaultdict(list)
    for user_id, exercise_id, score in transaction.session.execute(
        select(
            ExerciseGradeRow.user_id, ExerciseGradeRow.exercise_id, ExerciseGradeRow.score
        ).where(
            ExerciseGradeRow.assignment_id == assignment_id, ExerciseGradeRow.user_id.in_(user_ids)
        )
    ):
        scores[user_id].append((exercise_id, score))
    summaries = dict.fromkeys(user_ids, GradeSummary())
    for user_id, status, score, max_score in transaction.session.execute(
        select(GradeRow.user_id, GradeRow.status, GradeRow.score, GradeRow.max_score).where(
            GradeRow.assignment_id == assignment_id, GradeRow.user_id.in_(user_ids)
        )
    ):
        summaries[user_id] = GradeSummary(status, score, max_score, tuple(sorted(scores[user_id])))
    return summaries


def describe_exercise_changes(old: GradeSummary, new: GradeSummary) -> str:
    """Return the exercise scores that differ from `old` to `new`, such as "train 1.5 → 3"."""
    old_scores = dict(old.exercise_scores)
    changes = []
    for exercise_id, new_score in new.exercise_scores:
        old_score = old_scores.get(exercise_id)
        if old_score is not None and new_score is not None and old_score != new_score:
            changes.append(f"{exercise_id} {format_number(old_score)} → {format_number(new_score)}")
    return ", ".join(changes)


def schedule_grade_sync(
    transaction: Transaction, assignment_id: int, user_ids: Sequence[int]
) -> None:
    """Have the grades of `user_ids` in `assignment_id` compared with what each LTI column holds."""
    line_item_ids = select(LineItemRow.id).where(
        LineItemRow.assignment_id == assignment_id, LineItemRow.kind == DestinationKind.LTI
    )
    transaction.session.execute(
        update(GradeSyncRow)
        .where(GradeSyncRow.user_id.in_(user_ids), GradeSyncRow.line_item_id.in_(line_item_ids))
        .values(due_at=transaction.now)
    )


def _refresh_chunk(
    transaction: Transaction, assignment: CourseAssignment, user_ids: Sequence[int]
) -> None:
    """Replace the stored grades of `user_ids` in `assignment`, and log those that change."""
    session = transaction.session
    old_summaries = load_grade_summaries(transaction, assignment.id, user_ids)
    events = _load_last_invalidations(transaction, assignment.id, user_ids)
    rows: _Rows = defaultdict(list)
    for record in iter_records(transaction, assignment, user_ids):
        grade = compute_grade(assignment.compiled, record)
        old, new = old_summaries[record.user_id], summarize_grade(record, grade)
        if new.status:
            _add_grade_rows(rows, assignment, record.user_id, grade, new.status)
        if new != old:
            rows[GradeChangeRow].append({**events[record.user_id], **_describe_change(old, new)})
    for table in (GradeInvalidationRow, GradeRow, ExerciseGradeRow, OutcomeGradeRow):
        is_replaced = (table.assignment_id == assignment.id) & table.user_id.in_(user_ids)
        session.execute(delete(table).where(is_replaced))
    for new_table, new_rows in rows.items():
        insert_rows(session, new_table, new_rows)
    schedule_grade_sync(transaction, assignment.id, user_ids)


def _load_last_invalidations(
    transaction: Transaction, assignment_id: int, user_ids: Sequence[int]
) -> dict[int, dict[str, Any]]:
    """Return, for each of `user_ids`, the audit log's columns that say who changed it and why.

    Several invalidations give the cause of the last, and the reasons and authors of all.
    """
    rows = transaction.session.execute(
        select(GradeInvalidationRow.__table__)
        .where(
            GradeInvalidationRow.assignment_id == assignment_id,
            GradeInvalidationRow.user_id.in_(user_ids),
        )
        .order_by(GradeInvalidationRow.id)
    )
    rows_by_user_id = defaultdict(list)
    for row in rows:
        rows_by_user_id[row.user_id].append(row)
    return {
        user_id: {
            "assignment_id": assignment_id,
            "user_id": user_id,
            "cause": user_rows[-1].cause,
            "reason": "; ".join(dict.fromkeys(row.reason for row in user_rows if row.reason)),
            "author": ", ".join(dict.fromkeys(row.author for row in user_rows)),
            "created_at": user_rows[-1].created_at,
        }
        for user_id, user_rows in rows_by_user_id.items()
    }


def _describe_change(old: GradeSummary, new: GradeSummary) -> dict[str, Any]:
    """Return the audit log's columns that say how a grade went from `old` to `new`."""
    return {
        "old_status": old.status,
        "old_score": old.score,
        "old_max_score": old.max_score,
        "new_status": new.status,
        "new_score": new.score,
        "new_max_score": new.max_score,
        "exercise_changes": describe_exercise_changes(old, new),
    }


def _add_grade_rows(
    rows: _Rows, assignment: CourseAssignment, user_id: int, grade: Grade, status: GradeStatus
) -> None:
    """Add to `rows` those that store `grade`, with `status`, for `user_id` in `assignment`."""
    key = {"assignment_id": assignment.id, "user_id": user_id}
    rows[GradeRow].append(
        {
            **key,
            "status": status,
            "score": grade.score,
            "max_score": grade.totals.max_score,
            "is_set_by_hand": grade.total_override is not None,
            "attempt_count": len(grade.attempts),
            "is_late": grade.is_late,
            "late_penalty": grade.late_penalty,
            "submission_id": grade.attempt.id if grade.attempt else None,
        }
    )
    answer_keys = dict(iter_answer_keys(assignment.compiled, grade.result))
    for exercise in grade.result.exercises:
        rows[ExerciseGradeRow].append(
            {
                **key,
                "exercise_id": exercise.id,
                "status": exercise.status,
                "score": exercise.score,
                "max_score": exercise.max_score,
                "answer_key": answer_keys.get(exercise.id),
            }
        )
    for tag, subtotal in grade.subtotals.items():
        rows[OutcomeGradeRow].append({**key, "tag": tag, **subtotal._asdict()})
