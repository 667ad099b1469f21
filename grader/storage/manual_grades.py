"""Load manual grades, rubric changes and reusable comments."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.model.manual_grades import ManualGrade, ManualGradeSheet, RubricChange
from grader.storage.bulk import iter_chunks
from grader.storage.schema.manual_grading import (
    ManualGradeCommentRow,
    ManualGradeItemRow,
    ManualGradeRow,
    ReusableCommentRow,
    RubricItemRow,
)


def load_manual_grade_sheet(
    session: Session, assignment_id: int, answer_keys: Collection[str]
) -> ManualGradeSheet:
    """Return the current manual grades of `answer_keys` in `assignment_id`, and what they use."""
    grades = {}
    for chunk in iter_chunks(sorted(set(answer_keys))):
        grades.update(load_manual_grades(session, assignment_id, chunk))
    if not grades:
        return ManualGradeSheet()
    comments = session.execute(
        select(ReusableCommentRow.id, ReusableCommentRow.text).where(
            ReusableCommentRow.assignment_id == assignment_id
        )
    )
    comment_texts = {comment_id: text for comment_id, text in comments}  # noqa: C416
    return ManualGradeSheet(grades, load_rubric_changes(session, assignment_id), comment_texts)


def load_manual_grades(
    session: Session, assignment_id: int, answer_keys: Sequence[str]
) -> dict[str, ManualGrade]:
    """Return the latest manual grade in `assignment_id` of each of `answer_keys` that has one."""
    revisions = session.scalars(
        select(ManualGradeRow)
        .where(
            ManualGradeRow.assignment_id == assignment_id,
            ManualGradeRow.answer_key.in_(answer_keys),
        )
        .order_by(ManualGradeRow.revision)
    )
    return _convert_grade_rows(session, {row.answer_key: row for row in revisions})


def load_manual_grade_revision(
    session: Session, assignment_id: int, answer_key: str, revision: int
) -> ManualGrade | None:
    """Return `revision` of the manual grade of `answer_key` in `assignment_id`, if it exists."""
    row = session.scalar(
        select(ManualGradeRow).filter_by(
            assignment_id=assignment_id, answer_key=answer_key, revision=revision
        )
    )
    return _convert_grade_rows(session, {answer_key: row})[answer_key] if row else None


def insert_manual_grade(
    session: Session, assignment_id: int, answer_key: str, grade: ManualGrade
) -> None:
    """Store `grade` as a new revision for `answer_key` in `assignment_id`."""
    row = ManualGradeRow(
        assignment_id=assignment_id,
        exercise_id=grade.exercise_id,
        answer_key=answer_key,
        revision=grade.revision,
        remark=grade.remark,
        adjustment=grade.adjustment,
        author=grade.author,
        author_id=grade.author_id,
        created_at=grade.created_at,
    )
    session.add(row)
    session.flush()
    for item_id in grade.rubric_item_ids:
        session.add(ManualGradeItemRow(manual_grade_id=row.id, item_id=item_id))
    for comment_id in grade.comment_ids:
        session.add(ManualGradeCommentRow(manual_grade_id=row.id, comment_id=comment_id))


def _convert_grade_rows(
    session: Session, rows: Mapping[str, ManualGradeRow]
) -> dict[str, ManualGrade]:
    """Return the grade that each of `rows` stores, by the same answer key."""
    item_ids: dict[int, list[str]] = {row.id: [] for row in rows.values()}
    comment_ids: dict[int, list[int]] = {row.id: [] for row in rows.values()}
    for item in session.scalars(
        select(ManualGradeItemRow).where(ManualGradeItemRow.manual_grade_id.in_(item_ids))
    ):
        item_ids[item.manual_grade_id].append(item.item_id)
    for comment in session.scalars(
        select(ManualGradeCommentRow).where(ManualGradeCommentRow.manual_grade_id.in_(comment_ids))
    ):
        comment_ids[comment.manual_grade_id].append(comment.comment_id)
    return {
        answer_key: ManualGrade(
            exercise_id=row.exercise_id,
            rubric_item_ids=tuple(sorted(item_ids[row.id])),
            comment_ids=tuple(sorted(comment_ids[row.id])),
            remark=row.remark,
            adjustment=row.adjustment,
            author=row.author,
            created_at=row.created_at,
            revision=row.revision,
            author_id=row.author_id,
        )
        for answer_key, row in rows.items()
    }


def load_rubric_changes(session: Session, assignment_id: int) -> list[RubricChange]:
    """Return the rubric items that staff added or changed in `assignment_id`, oldest first."""
    rows = session.scalars(
        select(RubricItemRow)
        .where(RubricItemRow.assignment_id == assignment_id)
        .order_by(RubricItemRow.id)
    )
    return [
        RubricChange(
            exercise_id=row.exercise_id,
            item_id=row.item_id,
            points=row.points,
            text=row.text,
            author=row.author,
            spec_points=row.spec_points,
            spec_text=row.spec_text,
        )
        for row in rows
    ]
