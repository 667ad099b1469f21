"""Change an exercise's rubric and reusable comments while it is graded, and log each change."""

import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.orm import aliased

from grader.errors import ConflictError, InvalidRequestError
from grader.gradebook.manual_grades import resolve_rubric
from grader.model.exercises import ManualExercise, RubricItem
from grader.model.grades import ChangeCause
from grader.model.manual_grades import ReusableComment
from grader.services.access import require_any_section, require_class_wide_change
from grader.services.actors import Permission
from grader.services.catalog import CourseAssignment
from grader.services.edits import Edit, merge_edits
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.manual.manual_answers import get_manual_exercise, select_visible_keys
from grader.services.transaction import Transaction
from grader.storage.manual_grades import load_rubric_changes
from grader.storage.schema.grades import ExerciseGradeRow
from grader.storage.schema.manual_grading import (
    ManualGradeCommentRow,
    ManualGradeItemRow,
    ManualGradeRow,
    ReusableCommentRow,
    RubricChangeRow,
    RubricItemRow,
)
from grader.util.text import format_count, format_number, sanitize_line

MAX_TEXT_LENGTH = 5000


class Rubric(NamedTuple):
    exercise: ManualExercise  # with the spec's rubric
    items: list[RubricItem]
    comments: list[ReusableComment]  # including archived ones

    @property
    def field_values(self) -> dict[str, Any]:
        """The editable values, by the field names that `update_rubric` takes."""
        return {
            **{f"text.{item.id}": item.text.strip() for item in self.items},
            **{f"points.{item.id}": item.points for item in self.items},
            **{f"comment.{comment.id}": comment.text for comment in self.comments},
        }


class RubricLogEntry(NamedTuple):
    exercise_id: str
    description: str
    author: str
    created_at: float


def load_rubric(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str, label: str = ""
) -> Rubric:
    """Return the rubric of `exercise_id`, worded with the numbers of the version `label`."""
    require_any_section(transaction, Permission.GRADE)
    exercise = get_manual_exercise(assignment.compiled, exercise_id, label)
    items = resolve_rubric(exercise, load_rubric_changes(transaction.session, assignment.id))
    rows = transaction.session.scalars(
        select(ReusableCommentRow)
        .filter_by(assignment_id=assignment.id, exercise_id=exercise_id)
        .order_by(ReusableCommentRow.id)
    )
    comments = [ReusableComment(row.id, exercise_id, row.text, row.is_archived) for row in rows]
    return Rubric(exercise, items, comments)


def update_rubric(
    transaction: Transaction,
    assignment: CourseAssignment,
    exercise_id: str,
    edits: Mapping[str, Edit],
) -> None:
    """Apply `edits`, named as in `Rubric.field_values`, to the rubric of `exercise_id`.

    Raise ConflictError if someone else has changed or deleted an edited field.
    """
    require_class_wide_change(transaction)
    rubric = load_rubric(transaction, assignment, exercise_id)
    values = rubric.field_values
    edits = {name: edit for name, edit in edits.items() if edit.submitted != edit.original}
    for name in edits.keys() - values.keys():
        raise ConflictError(
            "Someone else deleted an item that you edited, so nothing was saved. You had typed: "
            f"{sanitize_line(str(edits[name].submitted), MAX_TEXT_LENGTH)}"
        )
    changes = merge_edits(values, edits)
    for item in rubric.items:
        points_name, text_name = f"points.{item.id}", f"text.{item.id}"
        new_item = item
        if points_name in changes:
            points = validate_points(changes[points_name], rubric.exercise)
            new_item = new_item._replace(points=points)
        if text_name in changes:
            new_item = new_item._replace(text=validate_text(changes[text_name]))
        if new_item != item:
            _update_item(transaction, assignment, rubric.exercise, item, new_item)
    for comment in rubric.comments:
        if (name := f"comment.{comment.id}") in changes:
            _update_comment(transaction, assignment, comment, validate_text(changes[name]))


def add_rubric_item(
    transaction: Transaction,
    assignment: CourseAssignment,
    exercise_id: str,
    points: float | None,
    text: str,
) -> RubricItem:
    """Return the item of `exercise_id` with `points` and `text`, adding it if there is none."""
    require_class_wide_change(transaction)
    rubric = load_rubric(transaction, assignment, exercise_id)
    points, text = validate_points(points, rubric.exercise), validate_text(text)
    for item in rubric.items:
        if (item.points, item.text) == (points, text):
            return item
    item = RubricItem(secrets.token_hex(6), points, text)
    row = RubricItemRow(
        assignment_id=assignment.id,
        exercise_id=exercise_id,
        item_id=item.id,
        points=points,
        text=text,
        author=transaction.actor.name,
        added_at=transaction.now,
    )
    transaction.session.add(row)
    _log_change(transaction, assignment, exercise_id, f"Added the item {_describe_item(item)}.")
    return item


def delete_rubric_item(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str, item_id: str
) -> None:
    """Delete the item `item_id` that staff added to `exercise_id`, if it still exists.

    Raise InvalidRequestError if it is the spec's, or if the grade of an answer that counts uses it.
    """
    require_class_wide_change(transaction)
    rubric = load_rubric(transaction, assignment, exercise_id)
    item = next((item for item in rubric.items if item.id == item_id), None)
    if item is None:
        return
    if any(spec_item.id == item_id for spec_item in rubric.exercise.rubric):
        raise InvalidRequestError("This item is in the exercise's file, so delete it there.")
    uses_item = _build_item_condition(item_id)
    if answer_keys := _find_graded_keys(transaction, assignment, exercise_id, uses_item):
        raise InvalidRequestError(
            f"The item {_describe_item(item)} is ticked for "
            f"{format_count(len(answer_keys), 'answer')}. Untick it there first."
        )
    transaction.session.execute(
        delete(RubricItemRow).filter_by(
            assignment_id=assignment.id, exercise_id=exercise_id, item_id=item_id
        )
    )
    # The grade of a removed student may still use it.
    description = f"Deleted the item {_describe_item(item)}."
    _log_change(transaction, assignment, exercise_id, description, uses_item)


def find_keys_graded_before_item(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str, item_id: str
) -> set[str]:
    """Return the keys of the answers whose current grade is older than the added item `item_id`."""
    require_any_section(transaction, Permission.GRADE)
    added_at = select(RubricItemRow.added_at).filter_by(
        assignment_id=assignment.id, exercise_id=exercise_id, item_id=item_id
    )
    is_older = ManualGradeRow.created_at < added_at.scalar_subquery()
    return _find_graded_keys(transaction, assignment, exercise_id, is_older)


def get_or_create_comment(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str, text: str
) -> int:
    """Return the id of the reusable comment `text` of `exercise_id`. Any grader may add one."""
    comments = load_rubric(transaction, assignment, exercise_id).comments
    text = validate_text(text)
    for comment in comments:
        if comment.text == text and not comment.is_archived:
            return comment.id
    row = ReusableCommentRow(assignment_id=assignment.id, exercise_id=exercise_id, text=text)
    transaction.session.add(row)
    transaction.session.flush()
    _log_change(transaction, assignment, exercise_id, f'Added the comment "{text}".')
    return row.id


def archive_comment(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str, comment_id: int
) -> None:
    """Stop offering `comment_id` for `exercise_id`. The grades that use it keep it."""
    require_class_wide_change(transaction)
    for comment in load_rubric(transaction, assignment, exercise_id).comments:
        if comment.id == comment_id and not comment.is_archived:
            transaction.session.get_one(ReusableCommentRow, comment_id).is_archived = True
            description = f'Took the comment "{comment.text}" off the list.'
            _log_change(transaction, assignment, exercise_id, description)


def list_rubric_log(
    transaction: Transaction, assignment: CourseAssignment, exercise_id: str | None = None
) -> list[RubricLogEntry]:
    """Return the changes to the rubric of `exercise_id`, or to all if it is None, newest first."""
    require_any_section(transaction, Permission.GRADE)
    query = select(RubricChangeRow).filter_by(assignment_id=assignment.id)
    if exercise_id is not None:
        query = query.filter_by(exercise_id=exercise_id)
    return [
        RubricLogEntry(row.exercise_id, row.description, row.author, row.created_at)
        for row in transaction.session.scalars(query.order_by(RubricChangeRow.id.desc()))
    ]


def validate_points(points: float | None, exercise: ManualExercise) -> float:
    """Return `points`, rounded. Raise InvalidRequestError beyond ±`exercise.points`."""
    if points is None or not abs(points) <= exercise.points:
        maximum = format_number(exercise.points)
        raise InvalidRequestError(
            f"Give points from −{maximum} to {maximum}, which the exercise is out of."
        )
    return round(float(points), 4)


def validate_text(text: str, *, allow_empty: bool = False) -> str:
    """Return `text` without control characters. Raise InvalidRequestError if too long or empty."""
    if len(text) > MAX_TEXT_LENGTH:
        raise InvalidRequestError(
            f"This text is longer than the limit of {MAX_TEXT_LENGTH:,} characters."
        )
    text = "\n".join(sanitize_line(line, MAX_TEXT_LENGTH) for line in text.splitlines()).strip()
    if not (text or allow_empty):
        raise InvalidRequestError("A rubric item or a saved comment needs some text.")
    return text


def _update_item(
    transaction: Transaction,
    assignment: CourseAssignment,
    exercise: ManualExercise,
    old: RubricItem,
    new: RubricItem,
) -> None:
    """Store `new` in place of the item `old` of `exercise`, with the spec's current values."""
    key = {"assignment_id": assignment.id, "exercise_id": exercise.id, "item_id": new.id}
    row = transaction.session.scalar(select(RubricItemRow).filter_by(**key)) or RubricItemRow(**key)
    row.points, row.text, row.author = new.points, new.text, transaction.actor.name
    for spec_item in exercise.rubric:
        if spec_item.id == new.id:
            row.spec_points, row.spec_text = spec_item.points, spec_item.text
    transaction.session.add(row)
    description = f"Changed the item {_describe_item(old)} to {_describe_item(new)}."
    _log_change(transaction, assignment, exercise.id, description, _build_item_condition(new.id))


def _update_comment(
    transaction: Transaction, assignment: CourseAssignment, comment: ReusableComment, text: str
) -> None:
    """Reword `comment` as `text` in every grade that uses it."""
    transaction.session.get_one(ReusableCommentRow, comment.id).text = text
    uses_comment = exists().where(
        ManualGradeCommentRow.manual_grade_id == ManualGradeRow.id,
        ManualGradeCommentRow.comment_id == comment.id,
    )
    description = f'Changed the comment "{comment.text}" to "{text}".'
    _log_change(transaction, assignment, comment.exercise_id, description, uses_comment)


def _log_change(
    transaction: Transaction,
    assignment: CourseAssignment,
    exercise_id: str,
    description: str,
    is_affected: ColumnElement[bool] | None = None,
) -> None:
    """Log `description`, and invalidate the grades whose ManualGradeRow meets `is_affected`."""
    row = RubricChangeRow(
        assignment_id=assignment.id,
        exercise_id=exercise_id,
        description=description,
        author=transaction.actor.name,
        created_at=transaction.now,
    )
    transaction.session.add(row)
    if is_affected is None:
        return
    user_ids = transaction.session.scalars(
        select(ExerciseGradeRow.user_id)
        .filter_by(assignment_id=assignment.id, exercise_id=exercise_id)
        .where(_build_current_grade_condition(is_affected))
    )
    invalidate_grades(transaction, assignment.id, user_ids, ChangeCause.RUBRIC, description)


def _find_graded_keys(
    transaction: Transaction,
    assignment: CourseAssignment,
    exercise_id: str,
    condition: ColumnElement[bool],
) -> set[str]:
    """Return the keys of the actor's answers whose current ManualGradeRow meets `condition`."""
    query = select_visible_keys(transaction.actor, assignment.id, exercise_id)
    return set(transaction.session.scalars(query.where(_build_current_grade_condition(condition))))


def _build_current_grade_condition(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """Return the condition that an ExerciseGradeRow's current ManualGradeRow meets `condition`."""
    later = aliased(ManualGradeRow)
    is_superseded = exists().where(
        later.assignment_id == ManualGradeRow.assignment_id,
        later.answer_key == ManualGradeRow.answer_key,
        later.revision > ManualGradeRow.revision,
    )
    return exists().where(
        ManualGradeRow.assignment_id == ExerciseGradeRow.assignment_id,
        ManualGradeRow.answer_key == ExerciseGradeRow.answer_key,
        ~is_superseded,
        condition,
    )


def _build_item_condition(item_id: str) -> ColumnElement[bool]:
    """Return the condition that a ManualGradeRow selects the rubric item `item_id`."""
    return exists().where(
        ManualGradeItemRow.manual_grade_id == ManualGradeRow.id,
        ManualGradeItemRow.item_id == item_id,
    )


def _describe_item(item: RubricItem) -> str:
    return f'"{item.text.strip()}" ({item.points:+g})'
