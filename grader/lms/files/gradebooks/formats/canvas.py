"""Canvas's gradebook export. Its import identifies the leading columns by their position."""

import re
from collections.abc import Collection

from grader.lms.files.gradebooks.columns import GradeColumn
from grader.lms.files.gradebooks.formats.file_format import FileFormat
from grader.lms.files.gradebooks.headings import find_roles
from grader.lms.files.gradebooks.kinds import NAME_ROLES, ColumnRole, GradebookKind, RoleIndices
from grader.lms.files.gradebooks.localized_headers import SECTION_HEADINGS, normalize_text
from grader.lms.files.gradebooks.table import Table
from grader.util.cells import is_number

_GRADE_HEADING = r"(?P<title>.*) [(（](?P<id>\d+)[)）]"
_SKIPPED_TITLE = re.compile(r"(Current|Final) (Score|Points|Grade)|^Override (Score|Grade)")
_ID_HEADINGS = ("ID", "SIS User ID", "SIS Login ID", "Integration ID", "Root Account", "Section")


def parse_export(table: Table) -> FileFormat | None:
    """Return the format of `table` if it is Canvas's. Raise GraderError if it lacks a column."""
    matches = table.match_headings(_GRADE_HEADING)
    points_row = _find_points_row(table, matches)
    name_headings = ("Student",) if table.find_columns("Student") else ("LastName", "FirstName")
    leading_columns = table.find_columns(*name_headings, *_ID_HEADINGS)
    has_translated_section = bool(table.find_columns(*SECTION_HEADINGS[1:]))
    is_english = bool(table.find_columns("Student", "LastName")) and not has_translated_section
    has_canvas_columns = "SIS Login ID" in leading_columns or (
        "Section" in leading_columns and bool(matches)
    )
    roles = find_roles(table.header)
    if is_english and (points_row or has_canvas_columns):
        table.require_column("Canvas", "ID")
        table.require_column("Canvas", "Section")
        if "SIS User ID" in leading_columns:
            table.require_column("Canvas", "SIS Login ID")
    elif points_row and matches and leading_columns.get("ID") in (1, 2):
        id_index, section_columns = leading_columns["ID"], table.find_columns(*SECTION_HEADINGS)
        section_index = min(section_columns.values(), default=min(matches) - 1)
        roles = _assign_roles_by_position(table, roles, id_index, section_index)
        leading_columns = table.select_columns(range(section_index + 1)) | {"ID": id_index}
    else:
        return None
    roles[ColumnRole.LMS_ID] = leading_columns["ID"]
    if roles.get(ColumnRole.SIS_ID) == leading_columns["ID"]:
        del roles[ColumnRole.SIS_ID]
    columns = [
        _create_grade_column(index, match, points_row[index] if points_row else "")
        for index, match in matches.items()
    ]
    student_rows = [row for row in table.rows if row is not points_row]
    return FileFormat(GradebookKind.CANVAS, roles, student_rows, columns, leading_columns)


def _create_grade_column(index: int, match: re.Match[str], points: str) -> GradeColumn:
    """Return the column `index`, whose heading is `match` and whose maximum is `points`."""
    is_skipped = _SKIPPED_TITLE.search(match["title"])
    error = "has a title that Canvas skips on import. Rename it there." if is_skipped else ""
    return GradeColumn(index, match[0], match["title"], points, match["id"], error)


def _find_points_row(table: Table, grade_indices: Collection[int]) -> list[str] | None:
    """Return the row `Points Possible` of `table`, or None.

    In another language it is one of the first two, with a number in `grade_indices` but no id.
    """
    id_index = table.find_columns("ID").get("ID")
    for row_index, row in enumerate(table.rows[:5]):
        if "pointspossible" in map(normalize_text, row):
            return row
        has_empty_id = id_index is not None and not row[id_index]
        if row_index < 2 and has_empty_id and any(is_number(row[index]) for index in grade_indices):
            return row
    return None


def _assign_roles_by_position(
    table: Table, known_roles: RoleIndices, id_index: int, section_index: int
) -> RoleIndices:
    """Return the roles in a translated `table`, keeping the `known_roles` past `section_index`.

    The name comes before `id_index`. The SIS id and the login are between the two indices.
    """
    roles = {
        role: index
        for role, index in known_roles.items()
        if role not in NAME_ROLES and index > section_index
    }
    if id_index == 1:
        roles[ColumnRole.NAME] = 0
    else:
        roles |= {ColumnRole.LAST_NAME: 0, ColumnRole.FIRST_NAME: 1}
    sis_indices = [
        index
        for index in range(id_index + 1, section_index)
        if "SIS" in table.header[index].upper()
    ]
    # If there is only one, it is the login.
    roles |= zip((ColumnRole.LOGIN, ColumnRole.SIS_ID), reversed(sis_indices), strict=False)
    return roles
