"""List from the audit log the grades that changed between two writes of an output directory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, func, select

from grader.gradebook.record import StudentGrade
from grader.model.grades import ChangeCause, Grade, GradeStatus, RunChanges
from grader.model.overrides import OverrideAction
from grader.reports.text import format_person
from grader.services.grades.records import load_people
from grader.services.transaction import Transaction
from grader.storage.schema.exports import OutputRunRow
from grader.storage.schema.grades import GradeChangeRow
from grader.util.text import format_number, format_score
from grader.util.times import format_local_minute

_CAUSE_PHRASES = {
    ChangeCause.SUBMISSION: "a new submission",
    ChangeCause.REGRADE: "graded again",
    ChangeCause.REVISION: "the assignment changed",
    ChangeCause.OVERRIDE: "an override",
    ChangeCause.WITHDRAWAL: "an override no longer applies",
    ChangeCause.MANUAL_GRADE: "marking by hand",
    ChangeCause.RUBRIC: "the rubric changed",
    ChangeCause.POLICY: "the assignment's settings changed",
    ChangeCause.ROSTER: "the roster changed",
    ChangeCause.UPGRADE: "a new grader",
    ChangeCause.MERGE: "two students were merged",
}
_UNLISTED_STATUSES = (None, GradeStatus.EXCLUDED)


class NewChanges(NamedTuple):
    lines: list[str]  # one for each student whose grade differs from the last written one
    last_change_id: int


def load_new_changes(
    transaction: Transaction, assignment_id: int, students: Sequence[StudentGrade]
) -> NewChanges:
    """Return the net changes in `assignment_id` since its files were last written.

    Grades that a migration brought count as written. The first grades of a class are not listed.
    The current grades, in `students`, show which overrides a new submission made expire.
    """
    last_run = _find_last_run(transaction, assignment_id)
    baseline_id = last_run.last_change_id if last_run else 0
    last_change_id = get_last_change_id(transaction, assignment_id)
    is_ours = GradeChangeRow.assignment_id == assignment_id
    is_migration = GradeChangeRow.cause == ChangeCause.MIGRATION
    migration_query = select(GradeChangeRow.id).where(is_ours, is_migration).limit(1)
    if not baseline_id and transaction.session.scalar(migration_query) is None:
        return NewChanges([], last_change_id)
    rows_by_user_id = defaultdict(list)
    for row in transaction.session.execute(
        select(GradeChangeRow.__table__)
        .where(is_ours, ~is_migration, GradeChangeRow.id > baseline_id)
        .order_by(GradeChangeRow.id)
    ):
        rows_by_user_id[row.user_id].append(row)
    people = load_people(transaction, sorted(rows_by_user_id))
    grades = {record.user_id: grade for record, grade in students}
    lines = [
        f"{format_person(people[user_id])}: {description}"
        for user_id in sorted(rows_by_user_id)
        if (description := _describe_net_change(rows_by_user_id[user_id], grades.get(user_id)))
    ]
    return NewChanges(lines, last_change_id)


def get_last_change_id(transaction: Transaction, assignment_id: int) -> int:
    """Return the id of the audit log's last entry for `assignment_id`, or 0."""
    query = select(func.max(GradeChangeRow.id)).where(GradeChangeRow.assignment_id == assignment_id)
    return transaction.session.scalar(query) or 0


def load_run_history(transaction: Transaction, assignment_id: int) -> tuple[RunChanges, ...]:
    """Return the changes that earlier writes of `assignment_id` listed, newest first."""
    rows = transaction.session.scalars(
        select(OutputRunRow)
        .where(OutputRunRow.assignment_id == assignment_id)
        .order_by(OutputRunRow.id.desc())
    )
    return tuple(RunChanges(row.timestamp, row.changes) for row in rows if row.changes)


def was_show_keys_given(transaction: Transaction, assignment_id: int) -> bool:
    """Return whether the last write of `assignment_id` had the option `show_keys`."""
    last_run = _find_last_run(transaction, assignment_id)
    return last_run is not None and last_run.show_keys


def record_run(
    transaction: Transaction, assignment_id: int, changes: NewChanges, *, show_keys: bool
) -> None:
    """Record that the files of `assignment_id` were written, and that they list `changes`."""
    last_run = _find_last_run(transaction, assignment_id)
    if last_run and not last_run.changes:
        transaction.session.delete(last_run)
    row = OutputRunRow(
        assignment_id=assignment_id,
        timestamp=format_local_minute(transaction.now),
        last_change_id=changes.last_change_id,
        changes=changes.lines,
        show_keys=show_keys,
    )
    transaction.session.add(row)


def _find_last_run(transaction: Transaction, assignment_id: int) -> OutputRunRow | None:
    return transaction.session.scalar(
        select(OutputRunRow)
        .where(OutputRunRow.assignment_id == assignment_id)
        .order_by(OutputRunRow.id.desc())
        .limit(1)
    )


def _describe_net_change(rows: Sequence[Row[Any]], grade: Grade | None) -> str:
    """Return the sum of the audit log `rows` that led to `grade`, or "" if they cancel out."""
    first, last = rows[0], rows[-1]
    old_total = _format_total(first.old_status, first.old_score, first.old_max_score)
    new_total = _format_total(last.new_status, last.new_score, last.new_max_score)
    if first.old_status in _UNLISTED_STATUSES:
        return "" if last.new_status in _UNLISTED_STATUSES else f"new, {new_total}"
    change = f"{old_total} → {new_total}"
    if last.new_status in _UNLISTED_STATUSES:
        return change
    exercise_changes = _combine_exercise_changes([row.exercise_changes for row in rows])
    if old_total == new_total and not exercise_changes:
        return ""
    causes = list(map(_describe_cause, rows))
    if grade and _has_lost_override(grade, exercise_changes):
        causes.append(_CAUSE_PHRASES[ChangeCause.WITHDRAWAL])
    moves = [f"{key} {old} → {new}" for key, (old, new) in exercise_changes.items()]
    details = ", ".join(moves), ", ".join(dict.fromkeys(causes))
    return f"{change} ({'; '.join(filter(None, details))})"


def _has_lost_override(grade: Grade, exercise_changes: Mapping[str, tuple[str, str]]) -> bool:
    """Return whether one of `exercise_changes` is from a score that an expired override had set."""
    return any(
        exercise_changes[override.exercise_id][0] == format_number(override.points)
        for override, _, is_expired in grade.applied_overrides
        if is_expired
        and override.action is OverrideAction.SCORE
        and override.exercise_id in exercise_changes
    )


def _describe_cause(row: Row[Any]) -> str:
    # The reason for a regrade is what made it necessary.
    if row.cause is ChangeCause.REGRADE and row.reason:
        return str(row.reason)
    return _CAUSE_PHRASES[row.cause]


def _format_total(status: GradeStatus | None, score: float | None, max_score: float) -> str:
    if status in _UNLISTED_STATUSES:
        return "not listed"
    return "incomplete" if status is GradeStatus.INCOMPLETE else format_score(score, max_score)


def _combine_exercise_changes(descriptions: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return the first and last score of each exercise that `descriptions` change in all.

    Each description is like "a 1 → 2, b 0 → 1".
    """
    old_scores: dict[str, str] = {}
    new_scores: dict[str, str] = {}
    for description in filter(None, descriptions):
        for change in description.split(", "):
            exercise_id, old_score, _, new_score = change.rsplit(" ", 3)
            old_scores.setdefault(exercise_id, old_score)
            new_scores[exercise_id] = new_score
    return {
        exercise_id: (old_score, new_scores[exercise_id])
        for exercise_id, old_score in old_scores.items()
        if old_score != new_scores[exercise_id]
    }
