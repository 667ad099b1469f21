"""Detect which LMS made an export, in any language, and which columns its import needs."""

from grader.lms.files.gradebooks.formats import (
    blackboard,
    brightspace,
    canvas,
    moodle_export,
    moodle_worksheet,
    roster,
)
from grader.lms.files.gradebooks.formats.file_format import FileFormat
from grader.lms.files.gradebooks.table import Table

__all__ = ["FileFormat", "detect_format"]

# Each returns None for a table that is not in its format.
_PARSERS = (
    canvas.parse_export,
    moodle_worksheet.parse_worksheet,
    blackboard.parse_export,
    brightspace.parse_export,
    moodle_export.parse_export,
)


def detect_format(table: Table) -> FileFormat:
    """Return the format of `table`. Raise GraderError for an export that cannot be imported."""
    for parse in _PARSERS:
        if file_format := parse(table):
            return file_format
    return roster.parse_roster(table)
