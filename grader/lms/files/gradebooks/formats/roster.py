"""A class list that no LMS made."""

from grader.lms.files.gradebooks.columns import GradeColumn
from grader.lms.files.gradebooks.formats.file_format import FileFormat
from grader.lms.files.gradebooks.headings import find_roles, infer_roles
from grader.lms.files.gradebooks.kinds import ColumnRole, GradebookKind
from grader.lms.files.gradebooks.table import Table

_ROLE_DESCRIPTIONS = {
    ColumnRole.SIS_ID: "student ids",
    ColumnRole.LOGIN: "usernames",
    ColumnRole.EMAIL: "email addresses",
}


def parse_roster(table: Table) -> FileFormat:
    """Return `table` as a roster, in which each column that identifies nobody may hold grades."""
    roles = find_roles(table.header)
    if ColumnRole.PARTICIPANT in roles:
        roles.setdefault(ColumnRole.SIS_ID, roles.pop(ColumnRole.PARTICIPANT))
    inferred_roles = infer_roles(roles, table.rows, len(table.header))
    roles |= inferred_roles
    assumptions = ", ".join(
        f'"{table.header[index]}" to hold {_ROLE_DESCRIPTIONS.get(role, "names")}'
        for role, index in inferred_roles.items()
    )
    notice = f"Going by the cells of {table.name}, the grader took {assumptions}."
    return FileFormat(
        kind=GradebookKind.ROSTER,
        roles=roles,
        student_rows=table.rows,
        grade_columns=[
            GradeColumn(index, heading, heading)
            for index, heading in enumerate(table.header)
            if heading and index not in roles.values()
        ],
        leading_columns=table.select_columns(sorted(roles.values())),
        notices=(notice,) if assumptions else (),
    )
