"""Find the answers that staff grade by a rubric. Equal answers are one, and it names nobody.

The actor sees an answer that counts for a student whom they may grade. A grade reaches everyone who
gave the answer, so they may change it only if they may grade all of those students.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, exists, func, select
from sqlalchemy.orm import aliased

from grader.errors import NotFoundError
from grader.gradebook.grades import compute_grade
from grader.gradebook.manual_grades import compute_manual_score, resolve_rubric
from grader.model.assignment import Assignment
from grader.model.exercises import ManualExercise
from grader.model.grades import GradeStatus
from grader.model.manual_grades import ManualGrade
from grader.model.overrides import Override, OverrideAction
from grader.model.people import Role
from grader.model.results import Status
from grader.services.access import require_any_section
from grader.services.actors import SYSTEM_ACTOR, Actor, Permission
from grader.services.catalog import CourseAssignment
from grader.services.grades.records import iter_records
from grader.services.transaction import Transaction
from grader.storage.manual_grades import load_manual_grade_sheet
from grader.storage.schema.grades import ExerciseGradeRow, GradeRow
from grader.storage.schema.overrides import OverrideRow
from grader.storage.schema.people import EnrollmentRow
from grader.storage.schema.submissions import ExerciseResultRow, GradingResultRow, SubmissionRow
from grader.util.text import sanitize_line

IS_PENDING = ExerciseGradeRow.status == Status.AWAITING_MANUAL_GRADE


class Answer(NamedTuple):
    key: str
    text: str
    version: str  # the label of one version in which it was given
    student_count: int  # of those whom the actor may grade
    is_pending: bool  # one of those students has no score for it
    is_editable: bool  # by the actor
    grade: ManualGrade | None
    score: float | None  # of `grade`; None if that uses an item which the rubric no longer has


class GradingProgress(NamedTuple):
    """Counts of the answers to `exercise` that the actor sees."""

    exercise: ManualExercise
    student_count: int
    answer_count: int
    pending_count: int
    restricted_count: int  # pending, but not editable by the actor


def list_manual_exercises(compiled: Assignment) -> list[ManualExercise]:
    """Return each exercise of `compiled` that has a rubric, as its first version states it."""
    exercises: dict[str, ManualExercise] = {}
    for version in compiled.all_versions:
        for exercise in version.manual_exercises.values():
            exercises.setdefault(exercise.id, exercise)
    return list(exercises.values())


def get_manual_exercise(compiled: Assignment, exercise_id: str, label: str = "") -> ManualExercise:
    """Return `exercise_id` in the version `label`, or else in the first. Raise NotFoundError."""
    version = compiled.get_version(label)
    exercise = version.manual_exercises.get(exercise_id) or compiled.find_exercise(exercise_id)
    if not isinstance(exercise, ManualExercise):
        name = sanitize_line(exercise_id, 80)
        raise NotFoundError(f"`{name}` is not an exercise that is marked by hand.")
    return exercise


def list_grading_progress(
    transaction: Transaction, assignment: CourseAssignment
) -> list[GradingProgress]:
    """Return the progress of each exercise of `assignment` that has a rubric."""
    require_any_section(transaction, Permission.GRADE)
    progress = []
    for exercise in list_manual_exercises(assignment.compiled):
        query = _select_groups(transaction.actor, assignment.id, exercise.id)
        groups = transaction.session.execute(query).all()
        pending = [group for group in groups if group.is_pending]
        progress.append(
            GradingProgress(
                exercise=exercise,
                student_count=sum(group.student_count for group in groups),
                answer_count=len(groups),
                pending_count=len(pending),
                restricted_count=sum(not group.is_editable for group in pending),
            )
        )
    return progress


def list_answers(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str
) -> list[Answer]:
    """Return the answers to `exercise_id` that the actor sees, in order of their keys."""
    return _load_answers(transaction, assignment, exercise_id)


def load_answer(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str, answer_key: str
) -> Answer:
    """Return the answer `answer_key` to `exercise_id`. Raise NotFoundError if it is not visible."""
    has_key = ExerciseGradeRow.answer_key == answer_key
    answers = _load_answers(transaction, assignment, exercise_id, has_key)
    if not answers:
        raise NotFoundError(
            "This answer does not count for any of your students. Newer work may have replaced it."
        )
    return answers[0]


def list_prevailing_overrides(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str, answer_key: str
) -> list[Override]:
    """Return the active overrides that set the score of `exercise_id`, or the total, by hand.

    They are those of the actor's students who gave the answer `answer_key`.
    """
    require_any_section(transaction, Permission.GRADE)
    exercise_ids = exercise_id, ""
    students = (
        select_visible_keys(transaction.actor, assignment.id, exercise_id)
        .where(ExerciseGradeRow.answer_key == answer_key)
        .with_only_columns(ExerciseGradeRow.user_id)
    )
    has_override = exists().where(
        OverrideRow.assignment_id == assignment.id,
        OverrideRow.user_id == ExerciseGradeRow.user_id,
        OverrideRow.exercise_id.in_(exercise_ids),
    )
    # Any one of the students has the class-wide overrides.
    user_ids = [
        *transaction.session.scalars(students.limit(1)),
        *transaction.session.scalars(students.where(has_override)),
    ]
    overrides = {
        applied.override.id: applied.override
        for record in iter_records(transaction, assignment, sorted(set(user_ids)))
        for applied in compute_grade(assignment.compiled, record).applied_overrides
        if not applied.is_expired
    }
    return [
        override
        for override in overrides.values()
        if override.action is OverrideAction.SCORE and override.exercise_id in exercise_ids
    ]


def select_visible_keys(actor: Actor, assignment_id: int, exercise_id: str) -> Select[Any]:
    """Return a query for the key of the answer to `exercise_id` of each student of `actor`."""
    return select(ExerciseGradeRow.answer_key).where(
        ExerciseGradeRow.assignment_id == assignment_id,
        ExerciseGradeRow.exercise_id == exercise_id,
        ExerciseGradeRow.answer_key.is_not(None),
        _build_student_condition(actor, ExerciseGradeRow),
    )


def build_editable_condition(actor: Actor) -> ColumnElement[bool]:
    """Return the condition that only students of `actor` gave an ExerciseGradeRow's answer."""
    other = aliased(ExerciseGradeRow)
    if None in actor.get_section_ids(Permission.GRADE):
        # This is a primary key lookup, however many students gave the answer.
        is_out_of_scope = other.user_id == actor.user_id
    else:
        is_out_of_scope = (other.user_id == actor.user_id) | (
            _build_student_condition(SYSTEM_ACTOR, other) & ~_build_student_condition(actor, other)
        )
    return ~exists().where(
        other.assignment_id == ExerciseGradeRow.assignment_id,
        other.exercise_id == ExerciseGradeRow.exercise_id,
        other.answer_key == ExerciseGradeRow.answer_key,
        is_out_of_scope,
    )


def _build_student_condition(actor: Actor, row: type[ExerciseGradeRow]) -> ColumnElement[bool]:
    """Return the condition that `actor` may grade the student of `row`, and that their work counts.

    The subqueries are correlated, so their cost does not depend on the size of a section.
    """
    is_enrolled = exists().where(
        EnrollmentRow.user_id == row.user_id,
        EnrollmentRow.role == Role.STUDENT,
        EnrollmentRow.removed_at.is_(None),
    )
    section_ids = actor.get_section_ids(Permission.GRADE)
    if None not in section_ids:
        is_enrolled = is_enrolled.where(EnrollmentRow.section_id.in_(section_ids))
    is_excluded = exists().where(
        GradeRow.assignment_id == row.assignment_id,
        GradeRow.user_id == row.user_id,
        GradeRow.status == GradeStatus.EXCLUDED,
    )
    return (
        row.user_id.is_distinct_from(actor.user_id)
        & is_enrolled.correlate(row)
        & ~is_excluded.correlate(row)
    )


def _select_groups(actor: Actor, assignment_id: int, exercise_id: str) -> Select[Any]:
    """Return a query with one row for each answer to `exercise_id` that `actor` sees."""
    return (
        select_visible_keys(actor, assignment_id, exercise_id)
        .add_columns(
            func.min(ExerciseGradeRow.user_id).label("user_id"),
            func.count().label("student_count"),
            func.max(IS_PENDING).label("is_pending"),
            build_editable_condition(actor).label("is_editable"),
        )
        .group_by(ExerciseGradeRow.answer_key)
    )


def _load_answers(
    transaction: Transaction,
    assignment: CourseAssignment,
    exercise_id: str,
    *conditions: ColumnElement[bool],
) -> list[Answer]:
    """Return the answers to `exercise_id` that the actor sees and that meet `conditions`."""
    require_any_section(transaction, Permission.GRADE)
    exercise = get_manual_exercise(assignment.compiled, exercise_id)
    query = _select_groups(transaction.actor, assignment.id, exercise_id)
    groups = query.where(*conditions).subquery()
    rows: Sequence[Any] = transaction.session.execute(
        select(groups, ExerciseResultRow.text, GradingResultRow.version)
        .select_from(groups)
        .join(GradeRow, GradeRow.user_id == groups.c.user_id)
        .join(SubmissionRow, SubmissionRow.id == GradeRow.submission_id)
        .join(GradingResultRow, GradingResultRow.id == SubmissionRow.result_id)
        .join(ExerciseResultRow, ExerciseResultRow.result_id == GradingResultRow.id)
        .where(GradeRow.assignment_id == assignment.id)
        .where(ExerciseResultRow.exercise_id == exercise_id)
        .order_by(groups.c.answer_key)
    ).all()
    keys = [row.answer_key for row in rows]
    sheet = load_manual_grade_sheet(transaction.session, assignment.id, keys)
    rubric = resolve_rubric(exercise, sheet.rubric_changes)
    answers = []
    for row in rows:
        grade = sheet.grades_by_answer_key.get(row.answer_key)
        answers.append(
            Answer(
                key=row.answer_key,
                text=row.text,
                version=row.version,
                student_count=row.student_count,
                is_pending=bool(row.is_pending),
                is_editable=bool(row.is_editable),
                grade=grade,
                score=compute_manual_score(grade, rubric, exercise.points) if grade else None,
            )
        )
    return answers
