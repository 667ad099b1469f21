"""Moodle's grade export, which is for the whole course: `Assignment: HW 1 (Real)`."""

import re

from grader.errors import GraderError
from grader.lms.files.gradebooks.columns import GradeColumn
from grader.lms.files.gradebooks.formats.file_format import FileFormat
from grader.lms.files.gradebooks.headings import find_roles, infer_roles
from grader.lms.files.gradebooks.kinds import NAME_ROLES, ColumnRole, GradebookKind, RoleIndices
from grader.lms.files.gradebooks.localized_headers import (
    ASSIGNMENT_WORDS,
    NON_POINT_DISPLAY_TYPES,
    QUIZ_WORDS,
    normalize_text,
)
from grader.lms.files.gradebooks.table import Table
from grader.util.cells import is_number

_GRADE_HEADING = r"(?P<item>.*?) ?[(（](?P<display_type>[^\d()（）]+)[)）]"
_TIMESTAMP_HEADING = "Last downloaded from this course"
_ENGLISH_DISPLAY_TYPES = ("real", "percentage", "letter")
_ID_HEADINGS = ("ID number", "Email address", "Username")
_LEADING_HEADINGS = ("First name", "Last name", "Surname", "Username", "ID number", "Email address")
_NAME_COLUMN_COUNT = 2

_HeadingMatches = dict[int, re.Match[str]]  # of _GRADE_HEADING, by column index


def parse_export(table: Table) -> FileFormat | None:
    """Return the format of `table` if it is a grade export. Raise GraderError if it is unusable."""
    matches = table.match_headings(_GRADE_HEADING)
    timestamp_column = _find_timestamp_column(table, matches)
    activities = {_get_activity(match) for match in matches.values()}
    is_english = _TIMESTAMP_HEADING in timestamp_column or (
        not timestamp_column and activities.isdisjoint(ASSIGNMENT_WORDS[1:])
    )
    if is_english:
        matches = {
            index: match
            for index, match in matches.items()
            if _get_display_type(match) in _ENGLISH_DISPLAY_TYPES
        }
        if not matches and not timestamp_column:
            return None
        table.require_column("Moodle", *_ID_HEADINGS)
        roles, leading_columns = find_roles(table.header), table.find_columns(*_LEADING_HEADINGS)
    else:
        # A name's heading can have brackets too, as Spanish "Apellido(s)" does.
        matches = {index: match for index, match in matches.items() if index >= _NAME_COLUMN_COUNT}
        roles = _find_translated_roles(table, min(matches, default=0))
        indices = [index for role, index in roles.items() if role is not ColumnRole.GROUP]
        leading_columns = table.select_columns(sorted(indices))
    columns = _create_grade_columns(table, matches, is_english)
    if matches and not columns:
        raise GraderError(f"{table.name} has no points. Export it with the display type Real.")
    return FileFormat(
        GradebookKind.MOODLE_EXPORT, roles, table.rows, columns, leading_columns, timestamp_column
    )


def _find_timestamp_column(table: Table, matches: _HeadingMatches) -> dict[str, int]:
    """Return, by heading, the index of the column that says when the export was made; else {}.

    In another language it follows the first of `matches`, and has one Unix time in most rows.
    """
    if english_column := table.find_columns(_TIMESTAMP_HEADING):
        return english_column
    for index in range(min(matches, default=len(table.header)), len(table.header)):
        times = [row[index] for row in table.rows if re.fullmatch("1[0-9]{9}", row[index])]
        if len(set(times)) == 1 and 2 * len(times) > len(table.rows):
            return table.select_columns([index])
    return {}


def _find_translated_roles(table: Table, column_count: int) -> RoleIndices:
    """Return the roles in `table`, inferring those among the first `column_count` from their cells.

    Unless both name headings are known, the first two columns are the first and the last name.
    """
    roles = find_roles(table.header)
    if len(NAME_ROLES & roles.keys()) < _NAME_COLUMN_COUNT:
        roles = {role: index for role, index in roles.items() if index >= _NAME_COLUMN_COUNT}
        roles |= {ColumnRole.FIRST_NAME: 0, ColumnRole.LAST_NAME: 1}
    id_roles = {role: index for role, index in roles.items() if role not in NAME_ROLES}
    return roles | {
        role: index
        for role, index in infer_roles(id_roles, table.rows, column_count).items()
        if role not in NAME_ROLES and index >= _NAME_COLUMN_COUNT
    }


def _create_grade_columns(
    table: Table, matches: _HeadingMatches, is_english: bool
) -> list[GradeColumn]:
    """Return those of `matches` that show points, titled without their prefix "Assignment:".

    A quiz keeps its prefix, so it is never taken for the assignment.
    """
    # The last column of each display type is the course's total, which shows what the type is.
    total_indices = {_get_display_type(match): index for index, match in matches.items()}
    point_types = {
        display_type
        for display_type, index in total_indices.items()
        if display_type not in NON_POINT_DISPLAY_TYPES
        and (is_english or all(map(is_number, table.collect_values(index) - {"-"})))
    }
    matches = {
        index: match for index, match in matches.items() if _get_display_type(match) in point_types
    }
    activities = {_get_activity(match) for match in matches.values()}
    assignment_activities = activities.intersection(ASSIGNMENT_WORDS)
    if not assignment_activities and not is_english:
        assignment_activities = activities.difference(QUIZ_WORDS)
    columns = []
    for index, match in matches.items():
        is_assignment = _get_activity(match) in assignment_activities
        title = _split_item(match)[-1].strip() if is_assignment else match["item"]
        columns.append(GradeColumn(index, table.header[index], title))
    return columns


def _split_item(match: re.Match[str]) -> list[str]:
    """Return the heading `match` as its activity and its title, or as one part with no colon."""
    return re.split("[:：]", match["item"], maxsplit=1)


def _get_activity(match: re.Match[str]) -> str:
    return normalize_text(_split_item(match)[0])


def _get_display_type(match: re.Match[str]) -> str:
    return normalize_text(match["display_type"])
