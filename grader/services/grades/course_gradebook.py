"""The course gradebook: every student by every assignment, with a weighted total."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from sqlalchemy import delete, exists, or_, select

from grader.errors import InvalidRequestError
from grader.gradebook.course_total import CourseTotal, GradeCell, compute_course_total
from grader.services.access import require_any_section, require_class_wide_change
from grader.services.actors import Permission
from grader.services.edits import Edit, merge_edits
from grader.services.grades.grade_cells import load_cells, load_class_max_score
from grader.services.grades.student_tables import (
    ListedStudent,
    StudentQuery,
    list_students,
    sort_rows,
)
from grader.services.transaction import Transaction
from grader.storage.schema.content import AssignmentRow, SubmissionPolicyRow
from grader.storage.schema.gradebook import GradebookWeightRow
from grader.storage.schema.grades import GradeRow
from grader.storage.schema.schedules import StudentScheduleRow

MAX_WEIGHT = 10_000


class GradebookColumn(NamedTuple):
    assignment_id: int
    slug: str
    title: str
    max_score: float
    weight: float | None  # as staff entered it
    share: float  # of the course total, from 0 to 1
    is_shown: bool  # it has an opening time, a grade or a positive weight
    lacks_weight: bool  # it is shown, and only other assignments have a weight
    is_served: bool  # its files can be loaded


class GradebookRow(NamedTuple):
    student: ListedStudent
    cells: list[GradeCell]  # one for each column
    total: CourseTotal


class Gradebook(NamedTuple):
    columns: list[GradebookColumn]
    rows: list[GradebookRow]

    def compute_mean_fractions(self) -> list[float | None]:
        """Return the mean of the totals, and then of each column, over the rows with a score."""
        fractions = [[row.total.fraction for row in self.rows]]
        fractions += [
            [row.cells[index].fraction for row in self.rows] for index in range(len(self.columns))
        ]
        known = ([value for value in values if value is not None] for values in fractions)
        return [fmean(values) if values else None for values in known]


def list_columns(transaction: Transaction) -> list[GradebookColumn]:
    """Return a column for every assignment, shown or not, in the order that they were added."""
    require_any_section(transaction, Permission.GRADE)
    has_grade = select(GradeRow.user_id).filter_by(assignment_id=AssignmentRow.id).exists()
    has_opening_time = or_(
        *(
            exists().where(table.assignment_id == AssignmentRow.id, table.opens_at.is_not(None))
            for table in (SubmissionPolicyRow, StudentScheduleRow)
        )
    )
    rows = transaction.session.execute(
        select(AssignmentRow, GradebookWeightRow.weight, has_grade | has_opening_time)
        .outerjoin(GradebookWeightRow)
        .order_by(AssignmentRow.id)
    ).all()
    has_weights = any(weight is not None for _, weight, _ in rows)
    columns = []
    for row, weight, is_used in rows:
        max_score = load_class_max_score(transaction, row.id)
        columns.append(
            GradebookColumn(
                assignment_id=row.id,
                slug=row.slug,
                title=row.title,
                max_score=max_score,
                weight=weight,
                share=(weight or 0.0) if has_weights else max_score if is_used else 0.0,
                is_shown=bool(is_used or weight),
                lacks_weight=has_weights and bool(is_used) and weight is None,
                is_served=row.slug not in transaction.catalog.problems,
            )
        )
    share_sum = sum(column.share for column in columns) or 1
    return [column._replace(share=column.share / share_sum) for column in columns]


def load_gradebook(transaction: Transaction, query: StudentQuery) -> Gradebook:
    """Return the gradebook of all students who match `query`, in its order.

    It has only students whom the actor may see, and no test student of an LMS.
    """
    students = [item for item in list_students(transaction, query) if not item.is_test_student]
    columns, rows = build_gradebook(transaction, students)
    get_value = _get_sort_function(columns, query.sort_key)
    return Gradebook(columns, sort_rows(rows, get_value, query.is_descending))


def build_gradebook(transaction: Transaction, students: Sequence[ListedStudent]) -> Gradebook:
    """Return the gradebook of `students`. The caller checks that the actor may see them."""
    all_columns = list_columns(transaction)
    columns = [column for column in all_columns if column.is_shown]
    weights = None
    if any(column.weight is not None for column in all_columns):
        weights = [column.weight or 0.0 for column in columns]
    user_ids = [student.user_id for student in students]
    cells_by_column = [load_cells(transaction, item.assignment_id, user_ids) for item in columns]
    rows = []
    for student in students:
        cells = [cells_by_user_id[student.user_id] for cells_by_user_id in cells_by_column]
        rows.append(GradebookRow(student, cells, compute_course_total(cells, weights)))
    return Gradebook(columns, rows)


def update_weights(transaction: Transaction, edits: Mapping[str, Edit]) -> bool:
    """Apply `edits`, named `weight.<assignment id>`, and return whether a weight changed.

    A value of None removes the weight. Raise ConflictError if someone else changed an edited one.
    """
    require_class_wide_change(transaction)
    columns = {f"weight.{column.assignment_id}": column for column in list_columns(transaction)}
    if unknown_names := edits.keys() - columns.keys():
        raise InvalidRequestError(f"`{min(unknown_names)[:40]}` names no assignment.")
    changes = merge_edits({name: column.weight for name, column in columns.items()}, edits)
    for name, weight in changes.items():
        column = columns[name]
        if weight is not None and not 0 <= weight <= MAX_WEIGHT:
            raise InvalidRequestError(f"{column.title}: give a weight from 0 to {MAX_WEIGHT:,}.")
        key = {"assignment_id": column.assignment_id}
        transaction.session.execute(delete(GradebookWeightRow).filter_by(**key))
        if weight is not None:
            transaction.session.add(GradebookWeightRow(**key, weight=round(weight, 4)))
    return bool(changes)


def _get_sort_function(
    columns: Sequence[GradebookColumn], sort_key: str
) -> Callable[[GradebookRow], Any] | None:
    """Return the function that gives a row's value for `sort_key`, or None to sort by name."""
    if sort_key == "total":
        return lambda row: row.total.fraction
    if sort_key == "section":
        return lambda row: row.student.section_names or None
    indices = {f"score.{column.slug}": index for index, column in enumerate(columns)}
    if sort_key in indices:
        return lambda row: row.cells[indices[sort_key]].fraction
    return None
