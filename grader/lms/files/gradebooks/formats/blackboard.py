"""Blackboard's Grade Center download: `HW1 [Total Pts: 20 Score] |701`, in any language."""

import re

from grader.lms.files.gradebooks.columns import CommentColumns, GradeColumn
from grader.lms.files.gradebooks.formats.file_format import FileFormat
from grader.lms.files.gradebooks.headings import find_roles
from grader.lms.files.gradebooks.kinds import NAME_ROLES, ColumnRole, GradebookKind, RoleIndices
from grader.lms.files.gradebooks.localized_headers import NON_POINT_DISPLAY_TYPES, normalize_text
from grader.lms.files.gradebooks.table import Table

# Only a calculated total has text, such as "up to", before its points.
_GRADE_HEADING = (
    r"(?P<title>.*?) ?\[(?P<label>[^\[\]:：]*)[:：]\s?(?P<up_to>[^\d\[\]]*)(?P<points>\d[\d.,]*)"
    r"\s?(?P<display_type>[^\[\]]*)\](?: ?\|(?P<id>\d+))?"
)
_COMMENT_HEADINGS = ("Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format")
_COMMENT_FORMATS = {"SMART_TEXT", "PLAIN_TEXT", "HTML"}
# The leading columns have this order in every language.
_LEADING_ROLES = (ColumnRole.LAST_NAME, ColumnRole.FIRST_NAME, ColumnRole.LOGIN, ColumnRole.SIS_ID)
_LOGIN_INDEX = _LEADING_ROLES.index(ColumnRole.LOGIN)


def parse_export(table: Table) -> FileFormat | None:
    """Return the format of `table` if it is Blackboard's. Raise GraderError if it has no login."""
    matches = table.match_headings(_GRADE_HEADING)
    is_english = any(normalize_text(match["label"]) == "totalpts" for match in matches.values())
    has_item_id = any(match["id"] for match in matches.values())
    access_columns = table.find_columns("Last Access", "Availability")
    if not (is_english or has_item_id or len(access_columns) == 2):
        return None
    roles = find_roles(table.header)
    leading_columns = table.find_columns("Last Name", "First Name", "Username", "Student ID")
    has_english_identity = len(leading_columns) >= 3
    if not (access_columns or has_english_identity):
        roles = _assign_roles_by_position(table, roles, min(matches))
    if ColumnRole.LOGIN not in roles:
        table.require_column("Blackboard", "Username")
    if not (has_english_identity and "Username" in leading_columns):
        indices = [index for role, index in roles.items() if role is not ColumnRole.GROUP]
        leading_columns = table.select_columns(sorted(indices))
    roles[ColumnRole.LMS_ID] = roles[ColumnRole.LOGIN]
    columns = [
        _create_grade_column(table, index, match, is_english)
        for index, match in matches.items()
        if not match["up_to"].strip()
    ]
    return FileFormat(GradebookKind.BLACKBOARD, roles, table.rows, columns, leading_columns)


def _assign_roles_by_position(table: Table, roles: RoleIndices, column_count: int) -> RoleIndices:
    """Return `roles` with _LEADING_ROLES for the first `column_count` columns, if those fit."""
    if column_count <= _LOGIN_INDEX:
        return roles
    if ColumnRole.LOGIN in roles:
        may_be_login = roles[ColumnRole.LOGIN] == _LOGIN_INDEX
    else:
        may_be_login = _LOGIN_INDEX not in roles.values()
    if not may_be_login or any(" " in cell for cell in table.collect_values(_LOGIN_INDEX)):
        return roles
    leading_roles = {role: index for index, role in enumerate(_LEADING_ROLES[:column_count])}
    return leading_roles | {
        role: index
        for role, index in roles.items()
        if role not in NAME_ROLES and index >= len(leading_roles)
    }


def _create_grade_column(
    table: Table, index: int, match: re.Match[str], is_english: bool
) -> GradeColumn:
    """Return the column `index` of `table`, whose heading is `match`."""
    display_type, import_error = normalize_text(match["display_type"]), ""
    if not match["id"]:
        import_error = "has lost its |number, so Blackboard would add a column. Download it again."
    elif (
        display_type in NON_POINT_DISPLAY_TYPES
        or (is_english and display_type not in ("score", "points", ""))
        or any(cell.endswith("%") for cell in table.collect_values(index))
    ):
        import_error = (
            f"is shown as {match['display_type']}. Set its display to Score and download it again."
        )
    return GradeColumn(
        index_in_file=index,
        heading=match[0],
        title=match["title"],
        points=match["points"],
        lms_id=match["id"] or "",
        import_error=import_error,
        comments=_find_comment_columns(table, index, is_english),
    )


def _find_comment_columns(
    table: Table, grade_index: int, is_english: bool
) -> CommentColumns | None:
    """Return the four comment columns that follow `grade_index` if they were downloaded.

    If they were not, an import can still name them in English. Otherwise return None.
    """
    indices = range(grade_index + 1, len(table.header))[: len(_COMMENT_HEADINGS)]
    indices_by_heading = {normalize_text(table.header[index]): index for index in indices}
    english_headings = list(map(normalize_text, _COMMENT_HEADINGS))
    if next(iter(indices_by_heading), "") in english_headings:
        notes, notes_format, text, _ = map(indices_by_heading.get, english_headings)
        return CommentColumns(_COMMENT_HEADINGS, text, notes, notes_format)
    if is_english:
        return CommentColumns(_COMMENT_HEADINGS)
    headings = tuple(table.header[index] for index in indices)
    if len(headings) < len(_COMMENT_HEADINGS) or any("[" in heading for heading in headings):
        return None
    notes, notes_format, text, text_format = indices
    if table.collect_values(notes_format) | table.collect_values(text_format) <= _COMMENT_FORMATS:
        return CommentColumns(headings, text, notes, notes_format)
    return None
