"""The structure of one export, as its format's parser finds it."""

from collections.abc import Mapping
from typing import NamedTuple

from grader.lms.files.gradebooks.columns import GradeColumn
from grader.lms.files.gradebooks.kinds import GradebookKind, RoleIndices


class FileFormat(NamedTuple):
    kind: GradebookKind
    roles: RoleIndices
    student_rows: list[list[str]]
    grade_columns: list[GradeColumn]
    # The indices of the columns that an import file has before and after the grade, by heading.
    leading_columns: Mapping[str, int]
    trailing_columns: Mapping[str, int] = {}
    notices: tuple[str, ...] = ()
    end_of_line_heading: str = ""  # of Brightspace's last column
