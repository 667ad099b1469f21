"""Which grades are locked, by the column "Grade can be changed" of a Moodle worksheet."""

from grader.errors import GraderError
from grader.lms.files.gradebooks.formats import FileFormat
from grader.lms.files.gradebooks.kinds import ColumnRole
from grader.lms.files.gradebooks.localized_headers import NO_WORDS, YES_WORDS, normalize_text
from grader.lms.files.gradebooks.table import Table
from grader.util.text import sanitize_line

_MAX_LISTED_VALUE_COUNT = 3


def find_locked_values(file_format: FileFormat) -> set[str]:
    """Return the values of that column in `file_format` that mean "No", or that may mean it.

    Of several unknown values, any may. One unknown value in every row distinguishes no student,
    so it locks none.
    """
    values = _collect_values(file_format)
    if yes_values := {value for value in values if normalize_text(value) in YES_WORDS}:
        return values - yes_values
    if _is_ambiguous(values):
        return values
    return {value for value in values if normalize_text(value) in NO_WORDS}


def check_lock_values(table: Table, file_format: FileFormat) -> None:
    """Raise GraderError if that column of `table` has several values, and none is a known word."""
    values = _collect_values(file_format)
    if not _is_ambiguous(values):
        return
    heading = sanitize_line(table.header[file_format.roles[ColumnRole.IS_CHANGEABLE]], 80)
    examples = sorted(values)[:_MAX_LISTED_VALUE_COUNT]
    listed = " and ".join(f'"{sanitize_line(value, 40)}"' for value in examples)
    raise GraderError(
        f'{table.name} has {listed} under "{heading}", in a language that the grader does not '
        'know, so it cannot tell which grades are locked. Replace the word that means yes by "Yes" '
        "in that column, or download the worksheet in English."
    )


def _collect_values(file_format: FileFormat) -> set[str]:
    index = file_format.roles.get(ColumnRole.IS_CHANGEABLE)
    return set() if index is None else {row[index] for row in file_format.student_rows} - {""}


def _is_ambiguous(values: set[str]) -> bool:
    return len(values) > 1 and set(map(normalize_text, values)).isdisjoint(YES_WORDS + NO_WORDS)
