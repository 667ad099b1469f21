"""Brightspace's grade export: `#` before each id, and at the end of each row."""

from grader.lms.files.gradebooks.columns import GradeColumn
from grader.lms.files.gradebooks.formats.file_format import FileFormat
from grader.lms.files.gradebooks.headings import find_roles, infer_roles
from grader.lms.files.gradebooks.kinds import ColumnRole, GradebookKind
from grader.lms.files.gradebooks.localized_headers import POINTS_GRADE_WORDS, normalize_text
from grader.lms.files.gradebooks.table import Table

_END_OF_LINE_HEADING = "End-of-Line Indicator"
_ID_HEADINGS = ("OrgDefinedId", "Username")
_ID_ROLES = (ColumnRole.SIS_ID, ColumnRole.LOGIN)
_ENGLISH_GRADE_HEADING = (
    r"(?P<title>.*) Points Grade(?: <(?:[^<>]*?\bMax ?Points: ?(?P<points>[\d.,]+))?[^<>]*>)?"
)
_TRANSLATED_GRADE_HEADING = r"(?P<title>[^<]*) <[^<>:]*:\s?(?P<points>[\d.,]+)[^<>]*>"


def parse_export(table: Table) -> FileFormat | None:
    """Return the format of `table` if it is Brightspace's. Raise GraderError if it has no ids."""
    matches = table.match_headings(_ENGLISH_GRADE_HEADING)
    if not (matches or table.find_columns(_END_OF_LINE_HEADING)):
        return _parse_translated_export(table)
    table.require_column("Brightspace", *_ID_HEADINGS)
    return FileFormat(
        kind=GradebookKind.BRIGHTSPACE,
        roles=find_roles(table.header),
        student_rows=table.rows,
        grade_columns=[
            GradeColumn(index, match[0], match["title"], match["points"] or "")
            for index, match in matches.items()
        ],
        leading_columns=table.find_columns(*_ID_HEADINGS),
        end_of_line_heading=_END_OF_LINE_HEADING,
    )


def _parse_translated_export(table: Table) -> FileFormat | None:
    """Return the format of `table` if each row ends in `#`. The ids are found by their `#` too."""
    last_index = max(index for index, heading in enumerate(table.header) if heading)
    if table.collect_values(last_index) != {"#"}:
        return None
    matches = table.match_headings(_TRANSLATED_GRADE_HEADING)
    id_indices = [
        index
        for index in range(last_index)
        if any(cell.startswith("#") for cell in table.collect_values(index))
    ]
    is_login_only = (
        len(id_indices) == 1 and not min(table.collect_values(id_indices[0]))[1:].isdigit()
    )
    roles = {
        role: index for role, index in find_roles(table.header).items() if index not in id_indices
    }
    roles |= zip((ColumnRole.LOGIN,) if is_login_only else _ID_ROLES, id_indices, strict=False)
    roles |= infer_roles(roles, table.rows, min(matches, default=last_index))
    leading_columns = table.select_columns(roles[role] for role in _ID_ROLES if role in roles)
    if not leading_columns:
        table.require_column("Brightspace", *_ID_HEADINGS)
    return FileFormat(
        kind=GradebookKind.BRIGHTSPACE,
        roles=roles,
        student_rows=table.rows,
        grade_columns=[
            GradeColumn(index, match[0], _strip_grade_suffix(match["title"]), match["points"])
            for index, match in matches.items()
        ],
        leading_columns=leading_columns,
        end_of_line_heading=table.header[last_index],
    )


def _strip_grade_suffix(title: str) -> str:
    """Return `title` without the translation of "Points Grade" at its end."""
    words = title.split()
    while len(words) > 1 and normalize_text(words[-1]) in POINTS_GRADE_WORDS:
        words.pop()
    return " ".join(words)
