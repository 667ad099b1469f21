"""Moodle's offline grading worksheet, which is for one assignment."""

import re
from typing import NamedTuple

from grader.errors import GraderError
from grader.lms.files.gradebooks.columns import CommentColumns, GradeColumn
from grader.lms.files.gradebooks.formats.file_format import FileFormat
from grader.lms.files.gradebooks.headings import find_qualified_headings, find_roles, infer_roles
from grader.lms.files.gradebooks.kinds import NAME_ROLES, ColumnRole, GradebookKind, RoleIndices
from grader.lms.files.gradebooks.localized_headers import STATUS_HEADINGS
from grader.lms.files.gradebooks.table import Table
from grader.util.cells import is_number

_MAXIMUM_HEADING, _MODIFIED_HEADING = "Maximum grade", "Last modified (grade)"
_LEADING_ROLES = (ColumnRole.LMS_ID, ColumnRole.NAME, ColumnRole.EMAIL)


class _ColumnIndices(NamedTuple):
    grade: int
    maximum: int | None
    is_changeable: int | None
    modified_at: int
    comments: int | None


def parse_worksheet(table: Table) -> FileFormat | None:
    """Return the format of `table` if it is a worksheet. Raise GraderError if it was rearranged."""
    if table.find_columns("Identifier") and table.find_columns(_MAXIMUM_HEADING, _MODIFIED_HEADING):
        indices, roles = _find_english_columns(table), find_roles(table.header)
    elif translated_indices := _find_translated_columns(table):
        indices, roles = translated_indices, _find_translated_roles(table, translated_indices.grade)
    else:
        _check_not_rearranged(table)
        return None
    # Under an unknown heading, the status follows the last column that identifies the student.
    next_index = 1 + max(index for role, index in roles.items() if role is not ColumnRole.GROUP)
    status_columns = table.find_columns(*STATUS_HEADINGS)
    status_index = min(status_columns.values(), default=next_index)
    if (status_columns or status_index < indices.grade) and status_index not in roles.values():
        roles[ColumnRole.STATUS] = status_index
    if indices.is_changeable is not None:
        roles[ColumnRole.IS_CHANGEABLE] = indices.is_changeable
    roles[ColumnRole.LMS_ID] = roles[ColumnRole.PARTICIPANT]
    student_rows = [row for row in table.rows if row[roles[ColumnRole.LMS_ID]][-1:].isdigit()]
    trailing_indices = (indices.maximum, indices.modified_at)
    return FileFormat(
        kind=GradebookKind.MOODLE_WORKSHEET,
        roles=roles,
        student_rows=student_rows,
        grade_columns=[_create_grade_column(table, indices, student_rows)],
        leading_columns=table.select_columns(
            roles[role] for role in _LEADING_ROLES if role in roles
        ),
        trailing_columns=table.select_columns(
            index for index in trailing_indices if index is not None
        ),
    )


def _create_grade_column(
    table: Table, indices: _ColumnIndices, student_rows: list[list[str]]
) -> GradeColumn:
    """Return the one grade column of `table`, with the maximum that `student_rows` state."""
    maxima = set()
    if indices.maximum is not None:
        maxima = {row[indices.maximum] for row in student_rows} - {""}
    import_error = ""
    if table.find_columns("Scale") or not all(cell[0].isdigit() for cell in maxima):
        import_error = "is marked on a scale. Set the assignment's grade type to Point."
    elif len(maxima) > 1:
        import_error = "has several different maximum grades. Download the worksheet again."
    comments = None
    if indices.comments is not None:
        comments = CommentColumns((table.header[indices.comments],), indices.comments)
    return GradeColumn(
        index_in_file=indices.grade,
        heading=table.header[indices.grade],
        title=table.header[indices.grade],
        points=min(maxima, default=""),
        import_error=import_error,
        comments=comments,
    )


def _find_english_columns(table: Table) -> _ColumnIndices:
    """Return the columns of `table` by heading. Raise GraderError if a required one is absent."""
    table.require_column("Moodle", "Grade")
    table.require_column("Moodle", _MODIFIED_HEADING)
    columns = table.find_columns(
        "Grade", _MAXIMUM_HEADING, "Grade can be changed", _MODIFIED_HEADING, "Feedback comments"
    )
    return _ColumnIndices(
        grade=columns["Grade"],
        maximum=columns.get(_MAXIMUM_HEADING),
        is_changeable=columns.get("Grade can be changed"),
        modified_at=columns[_MODIFIED_HEADING],
        comments=columns.get("Feedback comments"),
    )


def _find_translated_columns(table: Table) -> _ColumnIndices | None:
    """Return the columns of `table` by their order, or None if it is not a worksheet.

    In every language that is: grade, maximum, "Grade can be changed", two dates, comments.
    """
    date_headings = list(find_qualified_headings(table.header).items())[-2:]
    student_rows = [row for row in table.rows if re.fullmatch(r"\D+\d+", row[0])]
    if len(date_headings) < 2 or not student_rows:
        return None
    (submitted_index, submitted_stem), (modified_index, modified_stem) = date_headings
    changeable_index = submitted_index - 1
    if changeable_index < 3 or any(is_number(row[changeable_index]) for row in student_rows):
        return None
    # On some sites the marking workflow is between the maximum and "Grade can be changed".
    candidates = [index for index in (changeable_index - 1, changeable_index - 2) if index > 1]
    numeric_indices = [
        index for index in candidates if all(is_number(row[index]) for row in student_rows)
    ]
    if not numeric_indices and submitted_stem != modified_stem:
        return None
    maximum_index, comments_index = (numeric_indices or candidates)[0], modified_index + 1
    has_comments = comments_index < len(table.header) and bool(table.header[comments_index])
    return _ColumnIndices(
        grade=maximum_index - 1,
        maximum=maximum_index,
        is_changeable=changeable_index,
        modified_at=modified_index,
        comments=comments_index if has_comments else None,
    )


def _find_translated_roles(table: Table, grade_index: int) -> RoleIndices:
    """Return the roles of the columns before `grade_index`. The first is the participant's."""
    known_roles = find_roles(table.header)
    roles = {role: index for role, index in known_roles.items() if 0 < index < grade_index}
    roles[ColumnRole.PARTICIPANT] = 0
    inferred_roles = infer_roles(roles, table.rows, grade_index)
    if ColumnRole.EMAIL in inferred_roles:
        roles[ColumnRole.EMAIL] = inferred_roles[ColumnRole.EMAIL]
    # Under blind marking there is no email, and the second column is not a name.
    if roles.get(ColumnRole.EMAIL, 0) > 1 or inferred_roles.get(ColumnRole.NAME) == 1:
        roles = {role: index for role, index in roles.items() if role not in NAME_ROLES}
        roles[ColumnRole.NAME] = 1
    return roles


def _check_not_rearranged(table: Table) -> None:
    """Raise GraderError if `table` has a worksheet's two dates and its numbered participants.

    It must not be read as a plain roster, whose grades are not scaled.
    """
    stems = list(find_qualified_headings(table.header).values())
    if len(set(stems)) == len(stems) or not table.rows:
        return
    for index, cell in enumerate(table.rows[0]):
        word = cell.rstrip("0123456789")
        is_participant = word != cell and word[:1].isupper() and len(word) > 4
        numbers = (value.removeprefix(word) for value in table.collect_values(index))
        if is_participant and all(map(str.isdigit, numbers)):
            raise GraderError(
                f"{table.name} looks like a Moodle worksheet whose columns were moved or "
                "removed. Download it again."
            )
