"""Save the manual grade of one answer."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from grader.errors import ConflictError, InvalidRequestError, PermissionDeniedError
from grader.model.grades import ChangeCause
from grader.model.manual_grades import ManualGrade
from grader.services.catalog import CourseAssignment
from grader.services.edits import Edit, merge_edits
from grader.services.grades.grade_refresh import invalidate_grades
from grader.services.manual.manual_answers import load_answer
from grader.services.manual.rubrics import load_rubric, validate_points, validate_text
from grader.services.transaction import Transaction
from grader.storage.manual_grades import insert_manual_grade, load_manual_grade_revision
from grader.storage.schema.grades import ExerciseGradeRow
from grader.util.text import sanitize_line


def save_manual_grade(
    transaction: Transaction, assignment: CourseAssignment, answer_key: str, submitted: ManualGrade
) -> ManualGrade:
    """Grade the answer `answer_key` as `submitted`, and return the grade that it then has.

    `submitted.revision` is the revision that the actor was shown, or 0 if there was none. Only what
    differs from that revision is changed. Raise ConflictError if someone else has changed the same
    part, and PermissionDeniedError if the answer also counts for the actor or another section.
    """
    session, exercise_id = transaction.session, submitted.exercise_id
    answer = load_answer(transaction, assignment, exercise_id, answer_key)
    if not answer.is_editable:
        raise PermissionDeniedError(
            "This answer is also your own, or that of a student outside your sections, so someone "
            "else must mark it."
        )
    submitted = _validate_grade(transaction, assignment, submitted)
    original = load_manual_grade_revision(session, assignment.id, answer_key, submitted.revision)
    grade = _merge_grades(original, submitted, answer.grade) if answer.grade else submitted
    # An unchanged grade is stored again if it is pending for the student who is its author.
    if answer.grade and grade == answer.grade and not answer.is_pending:
        return grade
    grade = replace(
        grade,
        author=transaction.actor.name,
        author_id=transaction.actor.user_id,
        created_at=transaction.now,
        revision=answer.grade.revision + 1 if answer.grade else 1,
    )
    insert_manual_grade(session, assignment.id, answer_key, grade)
    user_ids = session.scalars(
        select(ExerciseGradeRow.user_id).filter_by(
            assignment_id=assignment.id, exercise_id=exercise_id, answer_key=answer_key
        )
    )
    invalidate_grades(transaction, assignment.id, user_ids, ChangeCause.MANUAL_GRADE, exercise_id)
    return grade


def _validate_grade(
    transaction: Transaction, assignment: CourseAssignment, grade: ManualGrade
) -> ManualGrade:
    """Return `grade` in normal form. Raise InvalidRequestError if its rubric does not allow it."""
    rubric = load_rubric(transaction, assignment, grade.exercise_id)
    _check_known_ids(grade.rubric_item_ids, (item.id for item in rubric.items), "rubric item")
    _check_known_ids(grade.comment_ids, (comment.id for comment in rubric.comments), "comment")
    return replace(
        grade,
        rubric_item_ids=tuple(sorted(set(grade.rubric_item_ids))),
        comment_ids=tuple(sorted(set(grade.comment_ids))),
        remark=validate_text(grade.remark, allow_empty=True),
        adjustment=validate_points(grade.adjustment, rubric.exercise),
    )


def _check_known_ids(ids: Iterable[object], known_ids: Iterable[object], kind: str) -> None:
    """Raise InvalidRequestError, naming the `kind` of id, unless all `ids` are in `known_ids`."""
    if unknown_ids := set(ids).difference(known_ids):
        name = sanitize_line(min(map(str, unknown_ids)), 80)
        raise InvalidRequestError(f"There is no {kind} `{name}`. It may have been deleted.")


def _merge_grades(
    original: ManualGrade | None, submitted: ManualGrade, current: ManualGrade
) -> ManualGrade:
    """Return `current` with the parts in which `submitted` differs from `original`.

    Raise ConflictError, for the field `revision`, if `current` differs in one of those parts too.
    """
    original_parts, current_parts = _split_grade(original), _split_grade(current)
    edits = {
        name: Edit(original_parts[name], part) for name, part in _split_grade(submitted).items()
    }
    try:
        parts = current_parts | merge_edits(current_parts, edits)
    except ConflictError:
        author = current.author or "Someone else"
        raise ConflictError(
            f"{author} marked this answer meanwhile. Look at that mark. Save again to replace it.",
            {"revision": current.revision},
        ) from None
    item_ids, adjustment = parts["score"]
    return replace(
        current,
        rubric_item_ids=item_ids,
        adjustment=adjustment,
        comment_ids=parts["comment_ids"],
        remark=parts["remark"],
    )


def _split_grade(grade: ManualGrade | None) -> dict[str, Any]:
    """Return the parts of `grade` that are merged separately.

    The items and the adjustment are one part, so that a merge never makes a score that nobody gave.
    """
    if grade is None:
        return {"score": None, "comment_ids": (), "remark": ""}
    score = grade.rubric_item_ids, grade.adjustment
    return {"score": score, "comment_ids": grade.comment_ids, "remark": grade.remark}
